//! Latencies as HDR histograms, and what is reported of them.

use std::{collections::BTreeMap, time::Duration};

use hdrhistogram::Histogram;
use heck::ToShoutySnakeCase;
use serde::Serialize;
use tonic::Status;

use super::{driver::Load, world::Freshness};
use crate::cli::{CliError, show};

/// Microseconds, to three significant figures.
struct Times(Histogram<u64>);

impl Default for Times {
    fn default() -> Self {
        Self(Histogram::new(3).expect("three figures are allowed"))
    }
}

impl Times {
    fn record(&mut self, time: Duration) {
        self.0.record(time.as_micros() as u64).expect("the histogram grows to fit");
    }

    fn latency(&self) -> Option<Latency> {
        let [p50_ms, p99_ms, p999_ms] = [0.5, 0.99, 0.999].map(|share| self.0.value_at_quantile(share) as f64 / 1000.0);
        (!self.0.is_empty()).then(|| Latency { count: self.0.len(), p50_ms, p99_ms, p999_ms })
    }
}

#[derive(Default)]
struct Outcomes {
    answered: Times,
    failed: Times,
    errors: BTreeMap<String, u64>,
    first_error: Option<String>,
}

#[derive(Default)]
pub struct Recorder {
    calls: BTreeMap<&'static str, Outcomes>,
    write_to_answer: Times,
    writes_not_followed: u64,
    checked: u64,
    stale: u64,
    missed: u64,
}

impl Recorder {
    pub fn record(&mut self, name: &'static str, time: Duration, outcome: &Result<Freshness, Status>) {
        let Outcomes { answered, failed, errors, first_error } = self.calls.entry(name).or_default();
        match outcome {
            Ok(freshness) => {
                answered.record(time);
                self.count(*freshness);
            }
            Err(status) => {
                failed.record(time);
                *errors.entry(format!("{:?}", status.code()).to_shouty_snake_case()).or_default() += 1;
                first_error.get_or_insert_with(|| status.message().into());
            }
        }
    }

    pub fn record_probe(&mut self, since_write: Duration, outcome: &Result<Freshness, Status>) {
        match *outcome {
            Ok(Freshness::Fresh) => self.write_to_answer.record(since_write),
            Err(_) => self.writes_not_followed += 1,
            Ok(_) => {}
        }
        outcome.iter().for_each(|&freshness| self.count(freshness));
    }

    pub fn step(&self, load: Load, elapsed: Duration) -> Step {
        let seconds = elapsed.as_secs_f64();
        let summary = |Outcomes { answered, failed, errors, first_error }: &Outcomes| Calls {
            ok: answered.0.len(),
            per_second: answered.0.len() as f64 / seconds,
            latency: answered.latency(),
            errors: errors.clone(),
            error_latency: failed.latency(),
            first_error: first_error.clone(),
        };
        let calls: BTreeMap<_, _> = self.calls.iter().map(|(&name, outcomes)| (name, summary(outcomes))).collect();
        Step {
            load: load.to_string(),
            clients: if let Load::Clients(count) = load { Some(count) } else { None },
            rate: if let Load::Rate(rate) = load { Some(rate) } else { None },
            seconds,
            per_second: calls.values().map(|calls| calls.per_second).sum(),
            writes_not_followed: self.writes_not_followed,
            checked: self.checked,
            stale: self.stale,
            missed: self.missed,
            write_to_answer: self.write_to_answer.latency(),
            calls,
        }
    }

    fn count(&mut self, freshness: Freshness) {
        self.checked += u64::from(freshness != Freshness::Unchecked);
        self.stale += u64::from(freshness == Freshness::Stale);
        self.missed += u64::from(freshness == Freshness::Missed);
    }
}

#[derive(Clone, Copy, Serialize)]
pub struct Latency {
    count: u64,
    pub p50_ms: f64,
    pub p99_ms: f64,
    p999_ms: f64,
}

#[derive(Serialize)]
pub struct Calls {
    ok: u64,
    per_second: f64,
    /// Of those that succeeded.
    pub latency: Option<Latency>,
    pub errors: BTreeMap<String, u64>,
    error_latency: Option<Latency>,
    first_error: Option<String>,
}

#[derive(Serialize)]
pub struct Step {
    #[serde(skip)]
    load: String,
    pub clients: Option<usize>,
    pub rate: Option<f64>,
    /// Until the last reply.
    seconds: f64,
    per_second: f64,
    /// The answers that were compared with what had been written.
    checked: u64,
    stale: u64,
    missed: u64,
    write_to_answer: Option<Latency>,
    /// Of the sampled writes, those whose question failed.
    writes_not_followed: u64,
    pub calls: BTreeMap<&'static str, Calls>,
}

#[derive(Default, Serialize)]
pub struct Report {
    pub steps: Vec<Step>,
}

impl Report {
    pub fn table(&self) -> Vec<String> {
        let mut lines = vec![format!(
            "{:<16}{:<26}{:>9}{:>10}{:>10}{:>10}{:>10}",
            "load", "call", "count", "a second", "p50 ms", "p99 ms", "p99.9 ms"
        )];
        for step in &self.steps {
            let row = |name: &str, Latency { count, p50_ms, p99_ms, p999_ms }| {
                let rate = count as f64 / step.seconds;
                format!("{:<16}{name:<26}{count:>9}{rate:>10.1}{p50_ms:>10.2}{p99_ms:>10.2}{p999_ms:>10.2}", step.load)
            };
            for (name, calls) in &step.calls {
                lines.extend(calls.latency.map(|latency| row(name, latency)));
                lines.extend(calls.error_latency.map(|latency| row(&format!("{name}, failed"), latency)));
                lines.extend(calls.errors.iter().map(|(status, count)| format!("{:18}{count} {status}", "")));
                lines.extend(
                    calls.first_error.iter().map(|message| format!("{:18}such as: {}", "", show::text(message))),
                );
            }
            lines.extend(step.write_to_answer.map(|latency| row("write to answer, sampled", latency)));
            let lost = step.writes_not_followed;
            lines.extend((lost > 0).then(|| format!("{:18}the question after {lost} sampled writes failed", "")));
        }
        lines.push(format!(
            "answers checked against the writes: {}; stale: {}; fact not found: {}",
            self.sum(|step| step.checked),
            self.sum(|step| step.stale),
            self.sum(|step| step.missed)
        ));
        lines
    }

    pub fn verdict(&self) -> Result<(), CliError> {
        let mut names = self.steps.iter().flat_map(|step| step.calls.keys());
        let hopeless = names.find(|&name| self.sum(|step| step.calls.get(name).map_or(0, |calls| calls.ok)) == 0);
        match (self.sum(|step| step.stale), hopeless) {
            (0, None) => Ok(()),
            (0, Some(name)) => Err(CliError::Refused(format!("no {name} call succeeded. The report says why"))),
            (stale, _) => {
                Err(CliError::Refused(format!("{stale} answers were older than a write that had been acknowledged")))
            }
        }
    }

    fn sum(&self, of: impl Fn(&Step) -> u64) -> u64 {
        self.steps.iter().map(of).sum()
    }
}
