//! What the answerer makes of a text, for the other tasks: the entities that it names, and the
//! relations that it seems to ask for.

use itertools::Itertools;

use super::{
    Heads,
    choice::Disguise,
    inquiry::{Inquiry, Link},
    question::Question,
    search::search,
};
use crate::{
    memory::{Edge, Snapshot},
    store::EntityId,
};

pub struct Survey<'a> {
    pub memory: &'a Snapshot,
    pub question: &'a Question,
    /// Likeliest subject first.
    pub links: Vec<&'a Link>,
    chains: Vec<Chain>,
}

struct Chain {
    subject: EntityId,
    edges: Vec<Edge>,
    ending: f32,
    /// The chance that it goes on by an edge that was not read.
    continuing: f32,
}

impl<'a> Survey<'a> {
    pub(super) fn new(heads: &Heads, inquiry: &Inquiry<'a>) -> Self {
        let chains = search(&heads.reader, inquiry, &Disguise::default()).into_iter().map(|turn| Chain {
            subject: turn.from.subject.mention.entity,
            edges: turn.from.edges().chain([turn.edge]).collect(),
            ending: turn.ending,
            continuing: turn.continuing,
        });
        let links = inquiry.links.all().unique_by(|link| link.mention.entity).collect();
        Self { memory: inquiry.memory, question: inquiry.question, links, chains: chains.collect() }
    }

    /// The chances that the text asks for just these edges from a subject, and for these and more.
    pub fn asks_for(&self, subject: EntityId, edges: &[Edge]) -> [f32; 2] {
        let along = self.chains.iter().filter(|chain| chain.subject == subject && chain.edges.starts_with(edges));
        along.fold([0.0; 2], |[here, beyond], chain| match chain.edges.len() == edges.len() {
            true => [here + chain.ending, beyond + chain.continuing],
            false => [here, beyond + chain.ending + chain.continuing],
        })
    }

    /// The chance that some stored fact answers the text.
    pub fn answerable(&self) -> f32 {
        self.chains.iter().map(|chain| chain.ending).sum()
    }
}
