//! Puts records whose order means nothing.

use foldhash::HashMap;
use itertools::Itertools;

use super::Draft;
use crate::{
    memory::{MemoryError, Record, Refusal, Snapshot},
    store::Triple,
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
            self.put(record).ok();
        }

        let refused = |index| move |refusal| MemoryError::Refused { index, refusal };
        refuse_shared_ids(records, &others)?;
        others.into_iter().try_for_each(|index| self.put(&records[index]).map_err(refused(index)))?;
        let mut resolved = Vec::with_capacity(facts.len());
        for index in facts {
            if let Record::Fact(fact) = &records[index] {
                resolved.push((self.triple(fact).map_err(refused(index))?, index, &fact.sources));
            }
        }
        // In order, rivals are neighbours, and each insertion finds its path in the cache.
        resolved.sort_unstable();
        for (&(one, first, _), &(other, second, _)) in resolved.iter().tuple_windows() {
            let are_rivals = (one.subject, one.relation) == (other.subject, other.relation) && one != other;
            if are_rivals && self.state.relations[one.relation].single_valued {
                let [subject, relation] =
                    [&self.state.entities[one.subject].labels, &self.state.relations[one.relation].labels]
                        .map(|labels| labels.name.clone());
                return Err(refused(first.max(second))(Refusal::Contradiction {
                    subject,
                    relation,
                    earlier: first.min(second),
                }));
            }
        }
        for (fact, index, sources) in resolved {
            self.put_fact(fact, sources, sync);
            stored(index, fact);
        }
        Ok(())
    }

    fn lacks(&self, record: &Record) -> bool {
        let Snapshot { entities, relations, .. } = &self.state;
        match record {
            Record::Entity(labels) => matches!(entities.meant_by(labels), Ok(None)),
            Record::Relation { labels, .. } => matches!(relations.meant_by(labels), Ok(None)),
            Record::Fact(_) | Record::Document(_) => false,
        }
    }
}

/// The later of two documents would silently replace the earlier.
fn refuse_shared_ids(records: &[Record], chosen: &[usize]) -> Result<(), MemoryError> {
    let mut seen = HashMap::default();
    for &index in chosen {
        if let Record::Document(document) = &records[index]
            && let Some((earlier, other)) = seen.insert(&document.id, (index, document))
            && other != document
        {
            return Err(MemoryError::Refused {
                index,
                refusal: Refusal::SharedId { id: document.id.to_string(), earlier },
            });
        }
    }
    Ok(())
}
