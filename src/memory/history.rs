//! What an entity and its facts, or a document, have been, read from the journal.

use foldhash::HashMap;
use itertools::Itertools;

use super::{Refusal, Snapshot, snapshot::the_only};
use crate::{
    store::{Change, Commit, CommitKind, EntityId, Labels, RelationId, Triple},
    text::{fold, fold_relation},
};

/// A stretch of revisions over which a fact, a document or an entity's labels stood unchanged.
pub struct Period<'a> {
    pub state: &'a Change,
    pub began: &'a Commit,
    pub ended: Option<&'a Commit>,
}

#[derive(PartialEq, Eq, Hash)]
enum Topic {
    Entity(EntityId),
    Fact(Triple),
    Document,
}

impl Snapshot {
    /// Of one head pair, or with no relation, of an entity and all its facts. By when they began.
    pub fn history(&self, subject: &str, relation: Option<&str>) -> Result<Vec<Period<'_>>, Refusal> {
        let entities = self.incarnations("subject", subject)?;
        let relations = relation.map(|relation| self.relation_incarnations(relation)).transpose()?;
        let topic = |change: &Change| match (change, &relations) {
            (&Change::Entity(id, _), None) => entities.contains(&id).then_some(Topic::Entity(id)),
            (&Change::Fact(fact, _), None) => {
                (entities.contains(&fact.subject) || entities.contains(&fact.object)).then_some(Topic::Fact(fact))
            }
            (&Change::Fact(fact, _), Some(relations)) => {
                (entities.contains(&fact.subject) && relations.contains(&fact.relation)).then_some(Topic::Fact(fact))
            }
            _ => None,
        };
        Ok(self.periods(topic))
    }

    /// Each version of a document, oldest first.
    pub fn document_history(&self, id: &str) -> Result<Vec<Period<'_>>, Refusal> {
        let periods = self.periods(|change| {
            matches!(change, Change::Document(other, _) if **other == *id).then_some(Topic::Document)
        });
        Some(periods)
            .filter(|periods| !periods.is_empty())
            .ok_or_else(|| Refusal::NoSuchDocument { field: "document", id: id.into() })
    }

    fn periods(&self, topic: impl Fn(&Change) -> Option<Topic>) -> Vec<Period<'_>> {
        let (mut periods, mut open) = (Vec::<Period>::new(), HashMap::<Topic, usize>::default());
        for entry in self.journal.entries() {
            for (state, replaced) in entry.steps() {
                let Some(topic) = topic(state).filter(|_| state.is_visible_after(&replaced)) else { continue };
                if let Some(last) = open.remove(&topic) {
                    periods[last].ended = Some(&entry.commit);
                }
                if !state.is_removal() {
                    open.insert(topic, periods.len());
                    periods.push(Period { state, began: &entry.commit, ended: None });
                }
            }
        }
        periods
    }

    /// The numbers that an entity has had: deleted and put again, it gets a new one, and it has
    /// those of the entities that were merged into it.
    pub(super) fn incarnations(&self, field: &'static str, reference: &str) -> Result<Vec<EntityId>, Refusal> {
        let deleted = self.journal.deleted_entities.iter().filter(|(_, entity)| !entity.is_value);
        let present = self.entities.require(field, reference).map(|id| (id, &self.entities[id].labels));
        let mut numbers =
            incarnations(field, reference, present, deleted.map(|(&id, entity)| (id, &entity.labels)).collect(), fold)?;
        for Commit { kind, changes, .. } in self.journal.entries().rev().map(|entry| &entry.commit) {
            if matches!(kind, CommitKind::Merge(survivor) if numbers.contains(survivor)) {
                // One that a rollback brought back is its own again.
                numbers.extend(changes.iter().filter_map(|change| match *change {
                    Change::Entity(id, None) if self.entities.get(id).is_none() => Some(id),
                    _ => None,
                }));
            }
        }
        Ok(numbers)
    }

    fn relation_incarnations(&self, reference: &str) -> Result<Vec<RelationId>, Refusal> {
        let deleted = self.journal.deleted_relations.iter().map(|(&id, relation)| (id, &relation.labels));
        let present = self.relations.require("relation", reference).map(|id| (id, &self.relations[id].labels));
        incarnations("relation", reference, present, deleted.collect(), fold_relation)
    }
}

/// An exact id comes first, as in any reference; then a present name; then a deleted one.
fn incarnations<Id: Copy>(
    field: &'static str,
    reference: &str,
    present: Result<(Id, &Labels), Refusal>,
    deleted: Vec<(Id, &Labels)>,
    fold: fn(&str) -> String,
) -> Result<Vec<Id>, Refusal> {
    let id = match &present {
        _ if deleted.iter().any(|(_, labels)| labels.id == reference) => reference,
        Ok((_, labels)) => &labels.id,
        Err(unknown @ Refusal::Unknown { .. }) => {
            let folded = fold(reference);
            let named = deleted
                .iter()
                .map(|&(_, labels)| labels)
                .filter(|labels| labels.names().any(|name| fold(name) == folded));
            the_only(field, reference, named.unique_by(|labels| &labels.id).map(|labels| (&labels.id, labels)))?
                .ok_or_else(|| unknown.clone())?
        }
        Err(ambiguous) => return Err(ambiguous.clone()),
    };
    Ok(deleted.iter().chain(&present).filter(|(_, labels)| labels.id == id).map(|&(number, _)| number).collect())
}
