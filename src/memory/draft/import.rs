//! Puts records whose order means nothing.

use std::collections::hash_map::Entry;

use foldhash::HashMap;

use super::Draft;
use crate::{
    memory::{MemoryError, Record, Refusal, Snapshot},
    store::{EntityId, RelationId, Triple},
};

/// The contents of some files.
#[derive(Default)]
pub struct Import {
    pub records: Vec<Record>,
    /// Entities and relations that are put only if they are new. Records override them.
    pub defaults: Vec<Record>,
}

impl Draft {
    pub fn import(&mut self, import: &Import) -> Result<(), MemoryError> {
        self.import_some(import, 0..import.records.len(), None, |_, _| {})
    }

    /// Puts the `chosen` records, and tells `stored` the fact that each became. Facts go last, and
    /// two of them may not compete for a single-valued head pair.
    pub(super) fn import_some(
        &mut self,
        Import { records, defaults }: &Import,
        chosen: impl Iterator<Item = usize>,
        sync: Option<&str>,
        mut stored: impl FnMut(usize, Triple),
    ) -> Result<(), MemoryError> {
        let (facts, mut others): (Vec<_>, Vec<_>) =
            chosen.partition(|&index| matches!(records[index], Record::Fact(_)));
        // What goes by name may mean a thing that a later record declares.
        others.sort_by_key(|&index| !records[index].has_id());
        let (by_id, by_name): (Vec<_>, Vec<_>) =
            defaults.iter().filter(|default| self.lacks(default)).partition(|default| default.has_id());
        let declared = others
            .iter()
            .map(|&index| &records[index])
            .filter(|record| matches!(record, Record::Relation { .. }) && record.has_id());
        for record in by_id.into_iter().chain(declared).chain(by_name) {
            // A record that is refused here is refused again below, by its number.
            self.put(record, None).ok();
        }

        let mut first_objects: HashMap<(EntityId, RelationId), (EntityId, usize)> = HashMap::default();
        for index in others.into_iter().chain(facts) {
            let refused = |refusal| MemoryError::Refused { index, refusal };
            let Some(fact) = self.put(&records[index], sync).map_err(refused)? else { continue };
            stored(index, fact);
            let relation = &self.state.relations[fact.relation];
            if relation.single_valued {
                match first_objects.entry((fact.subject, fact.relation)) {
                    Entry::Occupied(first) if first.get().0 != fact.object => {
                        let subject = self.state.entities[fact.subject].labels.name.clone();
                        return Err(refused(Refusal::Contradiction {
                            subject,
                            relation: relation.labels.name.clone(),
                            earlier: first.get().1,
                        }));
                    }
                    first => drop(first.or_insert((fact.object, index))),
                }
            }
        }
        Ok(())
    }

    fn lacks(&self, record: &Record) -> bool {
        let Snapshot { entities, relations, .. } = &self.state;
        match record {
            Record::Entity(labels) => matches!(entities.meant_by(labels), Ok(None)),
            Record::Relation { labels, .. } => matches!(relations.meant_by(labels), Ok(None)),
            Record::Fact(_) => false,
        }
    }
}
