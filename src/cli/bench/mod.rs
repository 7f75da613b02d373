//! `factmem bench`: a load test of any running server.

mod call;
mod driver;
mod plot;
mod report;
mod workload;
mod world;

use std::{io::Write, path::PathBuf, sync::Arc, time::Duration};

use futures_util::future::try_join_all;
use itertools::Itertools;

use super::{CliError, new_file::NewFile, remote::Remote, serve::stop_signal};
use crate::api::{Client, DropNamespaceRequest};
use call::Call;
use driver::{Bounds, Driver, Load, within};
use report::Report;
use workload::{Kind, Workload};
use world::World;

/// One connection carries a few hundred calls at once, and is read by one thread.
const CONNECTIONS: usize = 8;

/// Load-tests a running server with reads and live writes, and checks that no answer is stale
#[derive(clap::Args)]
pub struct Bench {
    /// Your own reads, of --namespace: a question on each line, or a request such as {"rerank": {...}}
    #[arg(long, value_name = "FILE")]
    requests: Option<PathBuf>,
    /// The weight of each kind of call: file, ask, write, search, rerank, verify or embed [default: ask=9,write=1, or with --requests file=9,write=1]
    #[arg(long, value_name = "KIND=WEIGHT", value_delimiter = ',', value_parser = workload::weighted)]
    mix: Vec<(Kind, f64)>,
    /// Closed loop: so many clients, each of which waits for its reply. Each number is a step
    #[arg(long, value_name = "COUNT", value_delimiter = ',', default_value = "1,8,64", value_parser = clap::value_parser!(u16).range(1..=4096))]
    clients: Vec<u16>,
    /// Open loop: so many calls a second, however slow the replies. Each number is a step
    #[arg(long, value_name = "PER_SECOND", value_delimiter = ',', conflicts_with = "clients", value_parser = positive)]
    rate: Vec<f64>,
    /// The most time for which a step sends calls
    #[arg(long, default_value_t = 5.0, value_parser = positive)]
    seconds: f64,
    /// The most calls of a step
    #[arg(long, default_value_t = 1_000_000, value_parser = clap::value_parser!(u64).range(1..))]
    count: u64,
    /// After so many seconds a call is given up
    #[arg(long, default_value_t = 30.0, value_name = "SECONDS", value_parser = positive)]
    timeout: f64,
    /// The size of the generated memory
    #[arg(long, default_value_t = 1000, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    facts: u32,
    /// For each generated rerank
    #[arg(long, default_value_t = 20, value_name = "COUNT", value_parser = clap::value_parser!(u16).range(1..))]
    passages: u16,
    /// Puts the generated memory in --namespace, where it stays, and not in a temporary namespace. Use a copy
    #[arg(long)]
    allow_writes: bool,
    /// Draws latency against load
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    remote: Remote,
}

impl Bench {
    pub async fn run(self) -> Result<(), CliError> {
        let namespace = &self.remote.namespace;
        let calls = self.requests.as_deref().map(|file| Call::read(file, namespace)).transpose()?;
        let own = if self.allow_writes { namespace.clone() } else { format!("bench-{:016x}", rand::random::<u64>()) };
        let workload = Arc::new(Workload::new(&self.mix, calls, World::new(own, self.facts), self.passages.into())?);
        let plot = self.plot.as_deref().map(NewFile::create).transpose()?;
        let clients = try_join_all((0..CONNECTIONS).map(|_| self.remote.connect())).await?;

        let mut report = Report::default();
        let measured = unless_stopped(self.measure(&workload, &clients, &mut report)).await;
        let shown = if report.steps.is_empty() { Ok(()) } else { self.show(&report, plot) };
        if workload.generates() && !self.allow_writes {
            let (namespace, mut memory) = (&workload.world.namespace, clients[0].memory.clone());
            let dropping = memory.drop_namespace(DropNamespaceRequest { namespace: namespace.clone() });
            if let Err(error) = unless_stopped(async { Ok(within(self.timeout(), dropping).await?) }).await {
                tracing::warn!("the namespace {namespace} may be left: {error}");
            }
        }
        measured.and(shown).and(report.verdict())
    }

    async fn measure(&self, workload: &Arc<Workload>, clients: &[Client], report: &mut Report) -> Result<(), CliError> {
        workload.prepare(&mut clients[0].clone()).await?;
        let loads = match self.rate.is_empty() {
            true => self.clients.iter().map(|&count| Load::Clients(count.into())).collect_vec(),
            false => self.rate.iter().copied().map(Load::Rate).collect(),
        };
        for load in loads {
            tracing::info!("{load}");
            let bounds =
                Bounds { duration: Duration::from_secs_f64(self.seconds), timeout: self.timeout(), count: self.count };
            report.steps.push(Driver::new(Arc::clone(workload), clients.to_vec(), bounds).run(load).await);
        }
        Ok(())
    }

    fn show(&self, report: &Report, plot: Option<NewFile>) -> Result<(), CliError> {
        self.remote.print(report, Report::table)?;
        let Some(mut plot) = plot else { return Ok(()) };
        plot.file.write_all(plot::draw(report).map_err(std::io::Error::other)?.as_bytes())?;
        plot.keep()
    }

    fn timeout(&self) -> Duration {
        Duration::from_secs_f64(self.timeout)
    }
}

async fn unless_stopped<T>(work: impl Future<Output = Result<T, CliError>>) -> Result<T, CliError> {
    let stop = stop_signal()?;
    tokio::select! {
        done = work => done,
        () = stop => Err(CliError::Refused("it was stopped".into())),
    }
}

fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number| (1e-3..=1e6).contains(number)).ok_or("it must be a number from 0.001 to 1000000")
}
