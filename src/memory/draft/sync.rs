//! Applies only what a source has changed since its last sync.
//!
//! The source's records are compared with what it said last time, not with the memory. So a live
//! correction stands until the source itself changes that head pair.

use std::{collections::BTreeMap, sync::Arc};

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::{Draft, Import};
use crate::{
    memory::{MemoryError, Record},
    store::{Change, Claim, EntityId, Labels, Origin, Provenance, Triple},
    text::fold_relation,
};

impl Draft {
    pub fn sync(&mut self, import: &Import, source: &str) -> Result<(), MemoryError> {
        let (records, name) = (&import.records, Arc::<str>::from(source));
        let mut outdated: BTreeMap<u128, Arc<Claim>> = self.claims_of(&name).collect();
        let mut changed = Vec::new();
        for (key, members) in (0..records.len()).into_group_map_by(|&index| topic(&records[index])) {
            let digest = members.iter().map(|&index| hash(&records[index])).unique().fold(0, u128::wrapping_add);
            match outdated.get(&key).filter(|claim| claim.digest == digest) {
                Some(_) => self.asserted.extend(outdated.remove(&key).iter().flat_map(|claim| &claim.facts)),
                None => changed.push((key, digest, members)),
            }
        }

        let standing: HashSet<Triple> = self.asserted.iter().copied().collect();
        for (&key, claim) in &outdated {
            self.withdraw(claim, source, &standing);
            self.change(Change::Claim((Arc::clone(&name), key), None));
        }
        let mut facts: HashMap<usize, Triple> = HashMap::default();
        let chosen = changed.iter().flat_map(|(_, _, members)| members).copied().sorted_unstable();
        self.import_some(import, chosen, Some(source), |index, fact| facts.extend([(index, fact)]))?;

        let mut declared = HashSet::default();
        for (key, digest, members) in changed {
            let entity = match &records[members[0]] {
                Record::Entity(labels) => self.state.entities.meant_by(labels).ok().flatten(),
                _ => None,
            };
            declared.extend(entity);
            let texts = members
                .iter()
                .flat_map(|&index| texts(&records[index]))
                .map(|text| xxh3_64(text.as_bytes()))
                .unique()
                .collect();
            let facts = members.iter().filter_map(|index| facts.get(index).copied()).collect();
            self.change(Change::Claim(
                (Arc::clone(&name), key),
                Some(Arc::new(Claim { digest, facts, entity, texts })),
            ));
        }
        self.remove_dropped_entities(
            outdated.values().filter_map(|claim| claim.entity).filter(|entity| !declared.contains(entity)).collect(),
        );
        Ok(())
    }

    fn claims_of(&self, source: &Arc<str>) -> impl Iterator<Item = (u128, Arc<Claim>)> {
        let claims = self.state.claims.range((Arc::clone(source), 0)..=(Arc::clone(source), u128::MAX));
        claims.map(|((_, key), claim)| (*key, Arc::clone(claim)))
    }

    /// Takes back what a source said, and the corrections of it. What others said stays.
    fn withdraw(&mut self, claim: &Claim, source: &str, standing: &HashSet<Triple>) {
        let is_claimed = |text: &str| claim.texts.contains(&xxh3_64(text.as_bytes()));
        let head_pairs = claim.facts.iter().map(|fact| (fact.subject, fact.relation)).unique();
        for fact in head_pairs
            .flat_map(|(subject, relation)| self.facts_of(subject, relation))
            .filter(|fact| !standing.contains(fact))
            .collect_vec()
        {
            let Some(Provenance { mut sources, origin }) =
                self.state.facts.get(fact).map(|known| Provenance::clone(known))
            else {
                continue;
            };
            if sources.iter().any(|known| **known == *source) {
                sources.retain(|known| **known != *source && (origin == Origin::Stated || !is_claimed(known)));
            }
            let stays = origin == Origin::Stated || sources.iter().any(|other| self.claims_of(other).next().is_some());
            self.change(Change::Fact(fact, stays.then(|| Arc::new(Provenance { sources, origin }))));
        }
        if let Some((id, entity)) = claim.entity.and_then(|id| Some((id, self.state.entities.get(id)?))) {
            let mut labels = entity.labels.clone();
            labels.aliases.retain(|alias| !is_claimed(alias));
            if is_claimed(&labels.description) {
                labels.description.clear();
            }
            self.set_entity(id, labels, false);
        }
    }

    /// Of the entities that the source no longer declares, removes those that nobody else speaks of.
    fn remove_dropped_entities(&mut self, mut dropped: HashSet<EntityId>) {
        if !dropped.is_empty() {
            self.state.claims.values().filter_map(|claim| claim.entity).for_each(|entity| _ = dropped.remove(&entity));
        }
        for id in dropped {
            let is_bare = |Labels { aliases, description, .. }: &Labels| aliases.is_empty() && description.is_empty();
            if self.state.entities.get(id).is_some_and(|entity| is_bare(&entity.labels))
                && self.state.facts.head_pairs(id).next().is_none()
            {
                self.change(Change::Entity(id, None));
            }
        }
    }
}

/// The same for all the records about one head pair, entity or relation.
fn topic(record: &Record) -> u128 {
    let reference = |Labels { id, name, .. }: &Labels| if id.is_empty() { name.clone() } else { id.clone() };
    hash(&match record {
        Record::Entity(labels) => [reference(labels), String::new()],
        Record::Relation { labels, .. } => [String::new(), reference(labels)],
        Record::Fact(fact) => [fact.subject.trim().into(), fold_relation(&fact.relation)],
    })
}

fn hash(value: &impl serde::Serialize) -> u128 {
    xxh3_128(&postcard::to_stdvec(value).expect("records have a postcard form"))
}

/// What a later sync may have to take back.
fn texts(record: &Record) -> Vec<&String> {
    match record {
        Record::Entity(labels) => labels.aliases.iter().chain([&labels.description]).collect(),
        Record::Relation { .. } => Vec::new(),
        Record::Fact(fact) => fact.sources.iter().collect(),
    }
}
