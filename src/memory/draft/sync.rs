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
    memory::{MemoryError, Record, Refusal},
    store::{Change, Claim, EntityId, Labels, Origin, Provenance, RelationId, Triple},
    text::fold_relation,
};

type HeadPair = (EntityId, RelationId);

/// How a source differs from its last sync. Each key is a [`topic`].
struct Difference {
    /// The indices of the records that are new, or say something else.
    changed: BTreeMap<u128, Vec<usize>>,
    /// What the source said that it no longer says.
    outdated: BTreeMap<u128, Arc<Claim>>,
    /// The facts that it says as before.
    standing: HashSet<Triple>,
}

impl Draft {
    pub fn sync(&mut self, import: &Import, source: &str) -> Result<(), MemoryError> {
        let (records, source) = (&import.records, Arc::<str>::from(source));
        let Difference { changed, outdated, standing } = self.compare(records, &source);
        self.refuse_others_documents(records, &changed, &source)?;
        self.asserted.extend(&standing);
        let rivals = self.rival_claims(&source, outdated.values());
        for (&key, claim) in &outdated {
            self.withdraw(claim, &source, &standing, &rivals);
            self.change(Change::Claim((Arc::clone(&source), key).into(), None));
        }

        // An entity that was merged into another is not made again.
        let known: HashMap<u128, EntityId> =
            changed.keys().filter_map(|key| Some((*key, outdated.get(key)?.entity?))).collect();
        let is_merged = |key: &u128, labels: &Labels| {
            let now = known.get(key).and_then(|&id| self.state.entities.get(id));
            !labels.id.is_empty() && now.is_some_and(|entity| entity.labels.id != labels.id)
        };
        let chosen = changed
            .iter()
            .filter(|(key, members)| !matches!(&records[members[0]], Record::Entity(labels) if is_merged(key, labels)));
        let chosen = chosen.flat_map(|(_, members)| members).copied().sorted_unstable();
        let mut facts: HashMap<usize, Triple> = HashMap::default();
        self.import_some(import, chosen, Some(&source), |index, fact| facts.extend([(index, fact)]))?;

        for (key, members) in changed {
            let texts = members.iter().flat_map(|&index| texts(&records[index]));
            let claim = Claim {
                digest: digest(records, &members),
                facts: members.iter().filter_map(|index| facts.get(index).copied()).collect(),
                entity: match &records[members[0]] {
                    Record::Entity(labels) => {
                        self.state.entities.meant_by(labels).ok().flatten().or(known.get(&key).copied())
                    }
                    _ => None,
                },
                texts: texts.map(|text| xxh3_64(text.as_bytes())).unique().collect(),
            };
            self.change(Change::Claim((Arc::clone(&source), key).into(), Some(Arc::new(claim))));
        }
        self.restore_overwritten(rivals);
        self.remove_dropped_documents(outdated.keys().copied().collect());
        self.remove_dropped_entities(outdated.values().filter_map(|claim| claim.entity).collect());
        Ok(())
    }

    fn compare(&mut self, records: &[Record], source: &Arc<str>) -> Difference {
        let mut outdated: BTreeMap<u128, Arc<Claim>> = self.claims_of(source).collect();
        if outdated.is_empty() {
            outdated.insert(0, Arc::new(self.adopt(source)));
        }
        let topics = (0..records.len()).into_group_map_by(|&index| topic(&records[index]));
        let is_same = |(key, members): &(u128, Vec<usize>)| {
            outdated.get(key).is_some_and(|claim| claim.digest == digest(records, members))
        };
        let (same, mut changed): (BTreeMap<_, _>, BTreeMap<_, _>) = topics.into_iter().partition(is_same);

        // A deleted entity that a changed fact brings back gets its labels back too.
        let facts = changed
            .values()
            .flatten()
            .filter_map(|&index| if let Record::Fact(fact) = &records[index] { Some(fact) } else { None });
        let missing = facts
            .flat_map(|fact| [&fact.subject, &fact.object])
            .filter(|name| matches!(self.state.entities.resolve("", name), Ok(None)));
        let revived: HashSet<u128> = missing.map(|name| hash(&[name.trim(), ""])).collect();
        let mut standing = HashSet::default();
        for (key, members) in same {
            if revived.contains(&key) {
                changed.insert(key, members);
            } else {
                if let Record::Document(document) = &records[members[0]] {
                    self.asserted_documents.push(Arc::clone(&document.id));
                }
                standing.extend(outdated.remove(&key).iter().flat_map(|claim| &claim.facts));
            }
        }
        Difference { changed, outdated, standing }
    }

    /// Two folders may each have a README.md. One sync must not overwrite the other's.
    fn refuse_others_documents(
        &self,
        records: &[Record],
        changed: &BTreeMap<u128, Vec<usize>>,
        source: &str,
    ) -> Result<(), MemoryError> {
        let has_documents = self.state.documents.count() > 0;
        for ((sync, topic), claim) in
            self.state.claims.iter().take_while(|_| has_documents).filter(|((sync, _), _)| **sync != *source)
        {
            if let Some(members) = changed.get(topic)
                && let Record::Document(document) = &records[members[0]]
                && self.state.documents.get(&document.id).is_some()
                && claim.digest != digest(records, members)
            {
                let refusal = Refusal::SyncedElsewhere { id: document.id.to_string(), sync: sync.to_string() };
                return Err(MemoryError::Refused { index: members[0], refusal });
            }
        }
        Ok(())
    }

    /// A first sync takes over the facts that already cite it, as those of an imported export do.
    fn adopt(&mut self, source: &Arc<str>) -> Claim {
        let facts = self.state.facts.clone();
        let citing = facts.iter().filter(|(_, provenance)| provenance.sources.contains(source)).collect_vec();
        for (fact, provenance) in citing.iter().filter(|(_, provenance)| provenance.sources.len() == 1) {
            let provenance = Provenance { origin: Origin::Synced, sources: provenance.sources.clone() };
            self.change(Change::Fact(*fact, Some(Arc::new(provenance))));
        }
        Claim { facts: citing.into_iter().map(|(fact, _)| fact).collect(), ..Claim::default() }
    }

    fn claims_of(&self, source: &Arc<str>) -> impl Iterator<Item = (u128, Arc<Claim>)> {
        let claims = self.state.claims.range((Arc::clone(source), 0)..=(Arc::clone(source), u128::MAX));
        claims.map(|((_, key), claim)| (*key, Arc::clone(claim)))
    }

    /// For each head pair of these claims that holds facts now, what another sync says of it.
    fn rival_claims<'a>(
        &self,
        source: &str,
        claims: impl Iterator<Item = &'a Arc<Claim>>,
    ) -> HashMap<HeadPair, (Arc<str>, Triple)> {
        let held = claims
            .flat_map(|claim| &claim.facts)
            .filter(|fact| self.facts_of(fact.subject, fact.relation).next().is_some());
        let head_pairs: HashSet<HeadPair> = held.map(|fact| (fact.subject, fact.relation)).collect();
        let others = self
            .state
            .claims
            .iter()
            .take_while(|_| !head_pairs.is_empty())
            .filter(|((other, _), _)| **other != *source);
        let facts = others.flat_map(|((other, _), claim)| {
            claim.facts.iter().map(move |fact| ((fact.subject, fact.relation), (other, *fact)))
        });
        facts
            .filter(|(head_pair, _)| head_pairs.contains(head_pair))
            .map(|(head_pair, (other, fact))| (head_pair, (Arc::clone(other), fact)))
            .collect()
    }

    /// Takes back what a source said, and the corrections of it alone. What others said stays.
    fn withdraw(
        &mut self,
        claim: &Claim,
        source: &str,
        standing: &HashSet<Triple>,
        rivals: &HashMap<HeadPair, (Arc<str>, Triple)>,
    ) {
        let is_claimed = |text: &str| claim.texts.contains(&xxh3_64(text.as_bytes()));
        let head_pairs = claim.facts.iter().map(|fact| (fact.subject, fact.relation)).unique();
        let facts = head_pairs.flat_map(|(subject, relation)| self.facts_of(subject, relation));
        for fact in facts.filter(|fact| !standing.contains(fact)).collect_vec() {
            let Provenance { mut sources, origin } =
                self.state.facts.get(fact).map(|known| Provenance::clone(known)).unwrap_or_default();
            if sources.iter().any(|known| **known == *source) {
                sources.retain(|known| **known != *source && (origin.is_stated() || !is_claimed(known)));
            }
            let stays = match origin {
                Origin::Stated | Origin::Vouched => true,
                Origin::Synced => sources.iter().any(|other| self.claims_of(other).next().is_some()),
                Origin::Correction => rivals.contains_key(&(fact.subject, fact.relation)),
            };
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

    /// Where the source had overwritten another's single value and now says nothing, that value returns.
    fn restore_overwritten(&mut self, rivals: HashMap<HeadPair, (Arc<str>, Triple)>) {
        for ((subject, relation), (other, fact)) in rivals {
            let is_vacant =
                self.state.relations[relation].single_valued && self.facts_of(subject, relation).next().is_none();
            if is_vacant && self.state.entities.get(fact.object).is_some() {
                self.assert(fact, [&*other], Origin::Synced);
            }
        }
    }

    /// Of the documents on these topics, removes those that no sync has any more.
    fn remove_dropped_documents(&mut self, mut dropped: HashSet<u128>) {
        let documents = self.state.documents.clone();
        if !dropped.is_empty() && documents.count() > 0 {
            self.state.claims.keys().for_each(|(_, topic)| _ = dropped.remove(topic));
            let ids = documents.iter().map(|document| &*document.id);
            self.remove_documents(ids.filter(|id| dropped.contains(&document_topic(id))));
        }
    }

    /// Of the entities whose records went, removes those that nobody says any more of.
    fn remove_dropped_entities(&mut self, mut dropped: HashSet<EntityId>) {
        if !dropped.is_empty() {
            self.state.claims.values().filter_map(|claim| claim.entity).for_each(|entity| _ = dropped.remove(&entity));
        }
        for id in dropped {
            let only_named = self
                .state
                .entities
                .get(id)
                .is_some_and(|entity| entity.labels.aliases.is_empty() && entity.labels.description.is_empty());
            if only_named && self.state.facts.head_pairs(id).next().is_none() {
                self.change(Change::Entity(id, None));
            }
        }
    }
}

/// The same for all the records about one head pair, entity, relation or document.
fn topic(record: &Record) -> u128 {
    let reference = |Labels { id, name, .. }: &Labels| if id.is_empty() { name } else { id }.trim().to_owned();
    hash(&match record {
        Record::Entity(labels) => [reference(labels), String::new()],
        Record::Relation { labels, .. } => [String::new(), reference(labels)],
        Record::Fact(fact) => [fact.subject.trim().into(), fold_relation(&fact.relation)],
        Record::Document(document) => return document_topic(&document.id),
    })
}

fn document_topic(id: &str) -> u128 {
    hash(&["", "", id])
}

/// Of what some records on one topic say, in any order.
fn digest(records: &[Record], members: &[usize]) -> u128 {
    let said = members.iter().map(|&index| match &records[index] {
        Record::Fact(fact) => hash(&(&fact.object, &fact.sources)),
        other => hash(other),
    });
    said.unique().fold(0, u128::wrapping_add)
}

fn hash(value: &impl serde::Serialize) -> u128 {
    xxh3_128(&postcard::to_vec(value).expect("records have a postcard form"))
}

/// What a later sync may have to take back.
fn texts(record: &Record) -> Vec<&String> {
    match record {
        Record::Entity(labels) => labels.aliases.iter().chain([&labels.description]).collect(),
        Record::Relation { .. } | Record::Document(_) => Vec::new(),
        Record::Fact(fact) => fact.sources.iter().collect(),
    }
}
