//! The generated memory: things that are moved from depot to depot, and a ledger of where each must be.

use std::{
    ops::RangeInclusive,
    sync::atomic::{AtomicU64, Ordering::SeqCst},
};

use heck::ToTitleCase;
use itertools::chain;
use tokio::sync::Mutex;
use tonic::Status;

use crate::api::*;

const DEPOTS: u64 = 61;
/// Its ids meet none of a user's.
const PREFIX: &str = "factmem-bench/";
const SYLLABLES: [&str; 16] =
    ["bra", "dor", "fen", "gal", "hol", "kir", "lum", "mar", "nes", "ost", "pel", "quin", "ros", "tav", "ul", "ver"];
const KINDS: [&str; 7] = ["pump", "crane", "drill", "boiler", "scanner", "trailer", "lathe"];
const QUESTIONS: [[&str; 2]; 3] =
    [["Where is the ", " stored?"], ["In which depot is the ", " stored?"], ["The ", " is stored in [MASK]."]];

pub struct World {
    pub namespace: String,
    things: Vec<Thing>,
    /// The newest revision that a write was acknowledged with.
    revision: AtomicU64,
}

/// Its moves are numbered, and each takes it to the next depot.
#[derive(Default)]
struct Thing {
    /// The newest move that was sent, and the newest that was acknowledged.
    sent: AtomicU64,
    acknowledged: AtomicU64,
    moving: Mutex<()>,
}

/// How an answer compares with the ledger.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Freshness {
    Fresh,
    /// It is from before a write that had been acknowledged.
    Stale,
    /// It is of the present revision, and the model did not find the fact.
    Missed,
    /// No write of the test bears on it.
    Unchecked,
}

impl World {
    pub fn new(namespace: String, things: u32) -> Self {
        Self { namespace, things: (0..things).map(|_| Thing::default()).collect(), revision: AtomicU64::new(0) }
    }

    pub fn size(&self) -> usize {
        self.things.len()
    }

    pub fn revision(&self) -> u64 {
        self.revision.load(SeqCst)
    }

    /// With a document on each of the first things.
    pub async fn create(&self, client: &mut Client, documents: usize) -> Result<(), Status> {
        let entity = |id, name| Record::from(Entity { id, name, ..Entity::default() });
        let relation =
            Relation { id: relation_id(), name: "stored in".into(), single_valued: Some(true), ..Relation::default() };
        let report =
            |thing| Document { id: thing_id(thing), title: name(thing), text: passage(thing), ..Document::default() };
        let records = chain!(
            [relation.into()],
            (0..DEPOTS)
                .map(|depot| entity(depot_id(depot as usize, 0), format!("{} Depot", word(depot as usize + 4096)))),
            (0..self.size()).flat_map(move |thing| [entity(thing_id(thing), name(thing)), fact(thing, 0).into()]),
            (0..self.size().min(documents)).map(move |thing| report(thing).into()),
        );
        let first = ImportRequest { namespace: self.namespace.clone(), ..ImportRequest::default() };
        self.revision.store(client.import_all(first, records.collect()).await?.revision, SeqCst);
        Ok(())
    }

    /// Overwrites the fact that says where a thing is.
    pub async fn relocate(&self, client: &mut Client, thing: usize) -> Result<(), Status> {
        let Thing { sent, acknowledged, moving } = &self.things[thing];
        let _turn = moving.lock().await;
        let number = sent.fetch_add(1, SeqCst) + 1;
        let operations = vec![Operation::put(fact(thing, number))];
        let reply = client
            .memory
            .write(WriteRequest { namespace: self.namespace.clone(), operations, expected_revision: None })
            .await?;
        acknowledged.store(number, SeqCst);
        self.revision.fetch_max(reply.get_ref().revision, SeqCst);
        Ok(())
    }

    /// Asks where a thing is, in one of several ways.
    pub async fn ask(&self, client: &mut Client, thing: usize, way: usize) -> Result<Freshness, Status> {
        let (Thing { sent, acknowledged, .. }, revision) = (&self.things[thing], self.revision());
        let oldest = acknowledged.load(SeqCst);
        let request =
            AskRequest { namespace: self.namespace.clone(), question: question(thing, way), ..AskRequest::default() };
        let reply = client.query.ask(request).await?.into_inner();
        Ok(judge(&reply, revision, thing, oldest..=sent.load(SeqCst)))
    }
}

/// The reply must be of at least this `revision`, and show the thing after one of these `moves`.
fn judge(reply: &AskResponse, revision: u64, thing: usize, mut moves: RangeInclusive<u64>) -> Freshness {
    match reply.answers.iter().flat_map(|answer| &answer.facts).find(|fact| fact.subject == thing_id(thing)) {
        _ if reply.revision < revision => Freshness::Stale,
        None => Freshness::Missed,
        Some(fact) if moves.any(|number| fact.object == depot_id(thing, number)) => Freshness::Fresh,
        Some(_) => Freshness::Stale,
    }
}

pub fn question(thing: usize, way: usize) -> String {
    QUESTIONS[way % QUESTIONS.len()].join(&name(thing))
}

pub fn claim(thing: usize) -> String {
    format!("The {} passed its inspection.", name(thing))
}

/// About 60 tokens.
pub fn passage(thing: usize) -> String {
    let (name, inspector, outcome) = (name(thing), word(thing / 3), ["passed", "failed"][thing % 2]);
    format!(
        "The {name} was bought in {} and has been in daily use since. It {outcome} its inspection, which {inspector} Engineering \
         carried out last spring. Spare parts take {} weeks to arrive, so the crew keeps a small stock of them.",
        1990 + thing % 35,
        2 + thing % 9,
    )
}

fn fact(thing: usize, number: u64) -> Fact {
    Fact::new(thing_id(thing), relation_id(), depot_id(thing, number))
}

fn relation_id() -> String {
    format!("{PREFIX}stored-in")
}

fn thing_id(thing: usize) -> String {
    format!("{PREFIX}thing-{thing}")
}

/// Where a thing is after a move.
fn depot_id(thing: usize, number: u64) -> String {
    format!("{PREFIX}depot-{}", (thing as u64 + number) % DEPOTS)
}

fn name(thing: usize) -> String {
    format!("{} {}", word(thing), KINDS[thing % KINDS.len()])
}

/// Each number has a word of its own.
fn word(number: usize) -> String {
    let digits = format!("{number:02x}");
    digits
        .chars()
        .rev()
        .filter_map(|digit| digit.to_digit(16))
        .map(|digit| SYLLABLES[digit as usize])
        .collect::<String>()
        .to_title_case()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// No real server gives a stale answer, so the check is shown some here.
    #[test]
    fn an_answer_from_before_an_acknowledged_move_is_stale() {
        let reply = |revision, number| AskResponse {
            answers: vec![Answer { facts: vec![fact(7, number)], ..Answer::default() }],
            revision,
            ..AskResponse::default()
        };
        let judged =
            [reply(5, 2), reply(6, 3), reply(5, 1), reply(4, 2), AskResponse { revision: 5, ..AskResponse::default() }];
        let expected = [Freshness::Fresh, Freshness::Fresh, Freshness::Stale, Freshness::Stale, Freshness::Missed];
        assert_eq!(judged.map(|reply| judge(&reply, 5, 7, 2..=3)), expected);
    }
}
