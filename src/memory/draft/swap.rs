//! Makes a namespace hold just what an import does. What the two share keeps its history and vectors.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{Draft, Import};
use crate::{
    memory::{MemoryError, Snapshot},
    store::{Change, Triple},
};

impl Draft {
    pub fn swap(&mut self, import: &Import) -> Result<(), MemoryError> {
        let mut aside = Self::new(&Snapshot::default());
        aside.import(import)?;
        let (old, new) = (self.state.clone(), aside.state);

        let mut relations = HashMap::default();
        for (number, relation) in new.relations.iter() {
            let id = old.relations.with_id(&relation.labels.id).unwrap_or(self.state.relations.next_id());
            self.change(Change::Relation(id, Some(Arc::clone(relation))));
            relations.insert(number, id);
        }
        let mut entities = HashMap::default();
        for (number, entity) in new.entities.iter() {
            let known = if entity.is_value {
                old.entities.with_value(&entity.labels.id)
            } else {
                old.entities.with_id(&entity.labels.id)
            };
            let id = known.unwrap_or(self.state.entities.next_id());
            if known.is_none_or(|known| old.entities[known].labels != entity.labels) {
                self.change(Change::Entity(id, Some(Arc::clone(entity))));
            }
            entities.insert(number, id);
        }
        for (Triple { subject, relation, object }, provenance) in new.facts.iter() {
            let fact =
                Triple { subject: entities[&subject], relation: relations[&relation], object: entities[&object] };
            self.change(Change::Fact(fact, Some(Arc::clone(provenance))));
            self.asserted.push(fact);
        }
        new.documents.iter().for_each(|document| self.put_document(document));

        let facts: HashSet<Triple> = self.asserted.iter().copied().collect();
        let (entities, relations): (HashSet<_>, HashSet<_>) =
            (entities.into_values().collect(), relations.into_values().collect());
        let gone = itertools::chain!(
            old.facts.iter().filter(|(fact, _)| !facts.contains(fact)).map(|(fact, _)| Change::Fact(fact, None)),
            old.entities.iter().filter(|(id, _)| !entities.contains(id)).map(|(id, _)| Change::Entity(id, None)),
            old.relations.iter().filter(|(id, _)| !relations.contains(id)).map(|(id, _)| Change::Relation(id, None)),
            old.documents
                .iter()
                .filter(|document| new.documents.get(&document.id).is_none())
                .map(|document| Change::Document(document.id.clone(), None)),
            old.claims.keys().map(|key| Change::Claim(key.clone().into(), None)),
        );
        gone.for_each(|change| self.change(change));
        Ok(())
    }
}
