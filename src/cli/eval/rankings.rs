//! How well documents and passages are ordered.

use itertools::Itertools;
use tonic::Status;

use super::{Report, examinee::Examinee};
use crate::{
    api::DocumentMatch,
    tasks::{
        matching::training::Need,
        metrics::{area_under_curve, average_precision, ndcg, reciprocal_rank},
        rerank::training::Example,
    },
};

pub async fn search(server: &mut Examinee, needs: &[Need]) -> Result<Report, Status> {
    let mut report = Report::default();
    for Need { claim, relevant } in needs.iter().filter(|need| !need.relevant.is_empty()) {
        add_ranking(&mut report, &server.search(claim).await?, relevant);
    }
    Ok(report)
}

pub async fn matches(server: &mut Examinee, needs: &[Need], may_write: bool) -> Result<Report, Status> {
    let (mut report, mut checked, mut unchecked) = (Report::default(), Vec::new(), Vec::new());
    for Need { claim, relevant } in needs {
        let reply = server.match_claim(claim).await?;
        if relevant.is_empty() {
            unchecked.push(reply.unchecked_probability);
            continue;
        }
        add_ranking(&mut report, &reply.matches, relevant);
        checked.push(reply.unchecked_probability);
        if may_write {
            server.delete_documents(relevant).await?;
            let without = server.match_claim(claim).await;
            server.roll_back(reply.revision).await?;
            unchecked.push(without?.unchecked_probability);
        }
    }
    let area = area_under_curve(&unchecked, &checked);
    report.0.extend((area.count > 0).then(|| ("AUC of unchecked_probability".into(), area)));
    Ok(report)
}

fn add_ranking(report: &mut Report, found: &[DocumentMatch], relevant: &[String]) {
    let hits = found.iter().map(|found| relevant.contains(&found.document)).collect_vec();
    report.add("MAP@5", average_precision(&hits, relevant.iter().unique().count(), 5));
    report.add("MRR@10", reciprocal_rank(&hits));
    for depth in [1, 3, 5, 10] {
        report.add(&format!("HIT@{depth}"), hits.iter().take(depth).any(|&is_hit| is_hit));
    }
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
