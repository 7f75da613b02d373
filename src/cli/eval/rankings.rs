//! How well documents and passages are ordered.

use itertools::Itertools;
use serde::Deserialize;
use tonic::Status;

use super::{Report, examinee::Examinee};
use crate::tasks::{
    metrics::{average_precision, ndcg, reciprocal_rank},
    rerank::training::Example,
};

/// A query, and the ids of the documents that answer it.
#[derive(Deserialize)]
pub struct Need {
    #[serde(alias = "claim")]
    query: String,
    relevant: Vec<String>,
}

pub async fn search(server: &mut Examinee, needs: &[Need]) -> Result<Report, Status> {
    let mut report = Report::default();
    for Need { query, relevant } in needs.iter().filter(|need| !need.relevant.is_empty()) {
        let hits = server.search(query).await?.iter().map(|found| relevant.contains(&found.document)).collect_vec();
        report.add("MAP@5", average_precision(&hits, relevant.len(), 5));
        report.add("MRR@10", reciprocal_rank(&hits));
        for depth in [1, 5, 10] {
            report.add(&format!("HIT@{depth}"), hits.iter().take(depth).any(|&is_hit| is_hit));
        }
    }
    Ok(report)
}

pub async fn rerank(server: &mut Examinee, examples: &[Example]) -> Result<Report, Status> {
    let (mut report, mut by_kind) = (Report::default(), Report::default());
    for example in examples.iter().filter(|example| example.judged().iter().any(|&grade| grade > 0.0)) {
        for (label, without_knowledge) in [("", false), (" without knowledge", true)] {
            let results = server.rerank(&example.query, &example.passages, without_knowledge).await?;
            let grades = results.iter().map(|result| example.grades[result.index as usize]).collect_vec();
            let gain = ndcg(&grades, example.judged(), 10);
            report.add(&format!("nDCG@10{label}"), gain);
            report.add(&format!("MRR{label}"), reciprocal_rank(&grades.iter().map(|&grade| grade > 0.0).collect_vec()));
            example.kind.iter().for_each(|kind| by_kind.add(&format!("nDCG@10{label}: {kind}"), gain));
            let with_knowledge = results.iter().filter(|_| !without_knowledge);
            with_knowledge
                .for_each(|result| report.add("passages that facts join to the query", !result.facts.is_empty()));
        }
    }
    report.0.append(&mut by_kind.0);
    Ok(report)
}
