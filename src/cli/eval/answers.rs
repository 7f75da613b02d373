//! Accuracy, abstention and calibration.

use foldhash::HashSet;
use tonic::Status;

use super::{
    Report,
    examinee::{Examinee, is_among},
};
use crate::tasks::{
    answer::training::Example,
    metrics::{Calibration, f1},
};

pub async fn measure(server: &mut Examinee, examples: &[Example], trained_on: &[Example]) -> Result<Report, Status> {
    let seen: HashSet<&String> = trained_on.iter().flat_map(|example| &example.answers).collect();
    let (mut report, mut by_kind, mut calibration) = (Report::default(), Report::default(), Calibration::default());
    for Example { question, answers: expected, kind, .. } in examples {
        let (given, guess) = (server.ask(question).await?.answers, server.guess(question).await?);
        let is_hit = is_among(guess.as_ref(), expected);
        guess.iter().for_each(|guess| calibration.add(guess.probability, is_hit));
        let is_right = if expected.is_empty() { given.is_empty() } else { is_among(given.first(), expected) };
        kind.iter().for_each(|kind| by_kind.add(&format!("right by default: {kind}"), is_right));
        if expected.is_empty() {
            report.add("unanswerable, left unanswered", is_right);
            continue;
        }
        report.add("Hits@1", is_hit);
        report.add("answerable, right by default", is_right);
        report.add("answerable, left unanswered", given.is_empty());
        let right = given.iter().filter(|answer| is_among(Some(answer), expected)).count();
        report.add("F1 of the answer set", f1(right.min(expected.len()), given.len(), expected.len()));
        if !seen.is_empty() && !expected.iter().any(|answer| seen.contains(answer)) {
            report.add("Hits@1, answer not in training", is_hit);
        }
    }
    report.0.extend((!examples.is_empty()).then(|| ("calibration error".into(), calibration.error())));
    report.0.append(&mut by_kind.0);
    Ok(report)
}
