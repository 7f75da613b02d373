//! Makes several entities one.

use std::sync::Arc;

use itertools::Itertools;

use super::Draft;
use crate::{
    memory::{MemoryError, Refusal},
    store::{Change, Claim, CommitKind, EntityId, Triple},
    text::fold,
};

impl Draft {
    pub fn merge(&mut self, into: &str, others: &[String]) -> Result<(), MemoryError> {
        let survivor = self.state.entities.require("into", into)?;
        let others: Vec<_> = others.iter().map(|other| self.state.entities.require("entities", other)).try_collect()?;
        self.kind = CommitKind::Merge(survivor);
        // After a merge the old names mean the survivor, so repeating it changes nothing.
        Ok(others
            .into_iter()
            .unique()
            .filter(|&other| other != survivor)
            .try_for_each(|other| self.absorb(survivor, other))?)
    }

    fn absorb(&mut self, survivor: EntityId, other: EntityId) -> Result<(), Refusal> {
        let moved = |entity| if entity == other { survivor } else { entity };
        let moved_fact = |fact: &Triple| Triple { subject: moved(fact.subject), object: moved(fact.object), ..*fact };
        let before = self.state.clone();
        self.remove_facts(before.facts.touching(other).collect());
        for (old, provenance) in before.facts.touching(other).filter_map(|fact| Some((fact, before.facts.get(fact)?))) {
            let (new, relation) = (moved_fact(&old), &before.relations[old.relation]);
            if new.subject == new.object && old.subject != old.object {
                continue;
            }
            if relation.single_valued && self.facts_of(new.subject, new.relation).any(|fact| fact != new) {
                return Err(Refusal::MergeConflict { relation: relation.labels.name.clone() });
            }
            self.assert(new, provenance.sources.iter().map(AsRef::as_ref), provenance.origin);
        }
        // So that a sync still finds what it said.
        for (key, claim) in &before.claims {
            if claim.entity == Some(other) || claim.facts.iter().any(|fact| moved_fact(fact) != *fact) {
                let (facts, entity) = (claim.facts.iter().map(moved_fact).collect(), claim.entity.map(moved));
                self.change(Change::Claim(
                    key.clone().into(),
                    Some(Arc::new(Claim { facts, entity, ..Claim::clone(claim) })),
                ));
            }
        }

        let (mut labels, absorbed) = (before.entities[survivor].labels.clone(), &before.entities[other].labels);
        let names = labels.names().chain(absorbed.names()).chain([absorbed.id.as_str()]);
        labels.aliases = names.unique_by(|name| fold(name)).skip(1).map(String::from).collect();
        if labels.description.is_empty() {
            labels.description.clone_from(&absorbed.description);
        }
        self.change(Change::Entity(other, None));
        self.set_entity(survivor, labels, false);
        Ok(())
    }
}
