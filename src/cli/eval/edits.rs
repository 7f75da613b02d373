//! The experiments that change the memory: the paper's injection and update tests, and edited chains.

use std::slice;

use itertools::Itertools;
use serde::Deserialize;
use tonic::Status;

use super::{
    Report,
    examinee::{Examinee, is_among},
};
use crate::{
    api::{Answer, Fact, FactFilter},
    tasks::answer::training::{Example, Route},
};

/// How many other questions are asked under each update, to see whether it changes their answers.
const BYSTANDERS: usize = 4;

/// A question of several hops, and edits to the facts along them.
#[derive(Deserialize)]
pub struct Case {
    /// Wordings of one question.
    questions: Vec<String>,
    answer_after: String,
    edits: Vec<Edit>,
}

#[derive(Deserialize)]
struct Edit {
    subject: String,
    relation: String,
    object: String,
    question: String,
}

/// A route's first head pair.
struct HeadPair<'a> {
    entity: &'a str,
    relation: &'a str,
    inverse: bool,
}

impl<'a> HeadPair<'a> {
    fn of(route: &'a Route) -> Option<Self> {
        route.steps().next().map(|(relation, inverse)| Self { entity: &route.subject, relation, inverse })
    }

    fn filter(&self) -> FactFilter {
        let (entity, relation) = (Some(self.entity.into()), Some(self.relation.into()));
        if self.inverse {
            FactFilter { subject: None, relation, object: entity }
        } else {
            FactFilter { subject: entity, relation, object: None }
        }
    }

    fn fact(&self, tail: &str) -> Fact {
        if self.inverse {
            Fact::new(tail, self.relation, self.entity)
        } else {
            Fact::new(self.entity, self.relation, tail)
        }
    }
}

pub async fn injection(server: &mut Examinee, examples: &[Example]) -> Result<Report, Status> {
    let mut report = Report::default();
    for Example { question, answers, routes, .. } in examples.iter().filter(|example| !example.routes.is_empty()) {
        let facts = facts_of(server, routes.iter().filter_map(HeadPair::of)).await?;
        report.add("Hits@1 before", is_among(server.guess(question).await?.as_ref(), answers));
        server.swap(&facts, &[]).await?;
        let without = server.ask(question).await;
        server.swap(&[], &facts).await?;
        report.add("unanswered without its facts", without?.answers.is_empty());
        report.add("Hits@1 with them back", is_among(server.guess(question).await?.as_ref(), answers));
    }
    Ok(report)
}

pub async fn update(server: &mut Examinee, examples: &[Example]) -> Result<Report, Status> {
    let is_one_hop =
        |example: &&Example| !example.routes.is_empty() && example.routes.iter().all(|route| route.path.len() == 1);
    let examples = examples.iter().filter(is_one_hop).collect_vec();
    let mut before = Vec::new();
    for example in &examples {
        before.push(ids(&server.ask(&example.question).await?.answers));
    }

    let mut report = Report::default();
    for (number, Example { question, answers, routes, .. }) in examples.iter().enumerate() {
        let head_pairs = || routes.iter().filter_map(HeadPair::of);
        let old = facts_of(server, head_pairs()).await?;
        let is_involved = |entity: &String| old.iter().any(|fact| fact.subject == *entity || fact.object == *entity);
        let others = (number + 1..examples.len()).chain(0..number);
        // Another answer along the same relation is of the same type.
        let alike = others.clone().map(|other| examples[other]).filter(|other| other.routes[0].path == routes[0].path);
        let Some(answer) = alike.flat_map(|other| &other.answers).find(|answer| !is_involved(answer)) else { continue };
        let new = head_pairs().map(|head_pair| head_pair.fact(answer)).collect_vec();
        // A question about either end of a changed fact may rightly change its answer.
        let is_bystander = |&other: &usize| {
            examples[other].routes.iter().all(|route| !is_involved(&route.subject) && route.subject != *answer)
        };

        server.swap(&old, &new).await?;
        let asking = async {
            let given = server.ask(question).await?.answers;
            report.add("gives the new answer", is_among(given.first(), slice::from_ref(answer)));
            report.add("gives an old answer", given.iter().any(|given| is_among(Some(given), answers)));
            for other in others.filter(is_bystander).take(BYSTANDERS) {
                report.add(
                    "changes an answer on another subject",
                    ids(&server.ask(&examples[other].question).await?.answers) != before[other],
                );
            }
            Ok(())
        };
        let asked: Result<(), Status> = asking.await;
        server.swap(&new, &old).await.and(asked)?;
    }
    Ok(report)
}

pub async fn chains(server: &mut Examinee, cases: &[Case]) -> Result<Report, Status> {
    let mut report = Report::default();
    for Case { questions, answer_after, edits } in cases {
        let head_pairs =
            edits.iter().map(|edit| HeadPair { entity: &edit.subject, relation: &edit.relation, inverse: false });
        let old = facts_of(server, head_pairs).await?;
        let new = edits.iter().map(|edit| Fact::new(&edit.subject, &edit.relation, &edit.object)).collect_vec();
        server.swap(&old, &new).await?;
        let asking = async {
            for Edit { question, object, .. } in edits {
                report.add(
                    "edited fact, Hits@1",
                    is_among(server.guess(question).await?.as_ref(), slice::from_ref(object)),
                );
            }
            let mut any = false;
            for question in questions {
                let is_hit = is_among(server.guess(question).await?.as_ref(), slice::from_ref(answer_after));
                report.add("chain after its edits, Hits@1", is_hit);
                any |= is_hit;
            }
            report.add("chain after its edits, in any wording", any);
            Ok(())
        };
        let asked: Result<(), Status> = asking.await;
        server.swap(&new, &old).await.and(asked)?;
    }
    Ok(report)
}

async fn facts_of(server: &mut Examinee, head_pairs: impl Iterator<Item = HeadPair<'_>>) -> Result<Vec<Fact>, Status> {
    let mut facts = Vec::new();
    for head_pair in head_pairs {
        facts.extend(server.facts(head_pair.filter()).await?);
    }
    Ok(facts)
}

fn ids(answers: &[Answer]) -> Vec<String> {
    answers.iter().filter_map(|answer| answer.entity.as_ref()).map(|entity| entity.id.clone()).sorted().collect()
}
