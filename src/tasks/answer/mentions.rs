//! Gathers the entities that a question may mention, and describes how each fits it.

use std::{iter::zip, ops::Range};

use itertools::Itertools;
use ordered_float::OrderedFloat;

use super::{
    alignment::{Alignment, spelt_alike},
    question::Question,
};
use crate::{
    index::Reach,
    memory::Snapshot,
    store::EntityId,
    tasks::feed::{best, flag, joined, magnitude},
    text::{Word, run_together, stem, words},
};

const OWN_FEATURES: usize = 28;
pub const MENTION_FEATURES: usize = OWN_FEATURES + 9;

const MOST_SPELT: usize = 192;
const BY_SHARED_WORDS: usize = 12;
const BY_VECTOR: usize = 8;
const MOST_PLACED: usize = 4;
const MOST_NAMES: usize = 16;
const MOST_NAME_WORDS: usize = 32;

/// An entity, and the words that may stand for it.
#[derive(Debug, Clone)]
pub struct Mention {
    pub entity: EntityId,
    pub span: Range<usize>,
    /// The rarity-weighted share of the name that the question has.
    pub coverage: f32,
    /// A longer mention that is no worse holds these words.
    pub is_part_of_another: bool,
    pub features: [f32; MENTION_FEATURES],
}

/// The candidates of the entity memory: by spelling, and with a `search`, also by shared or misspelt words and by vector.
pub fn mentions(memory: &Snapshot, question: &Question, search: Option<Reach>) -> Vec<Mention> {
    let entities = &memory.entities;
    let spelt = question.spelt.iter().sorted_by_key(|(span, _)| std::cmp::Reverse(question.typed(span).len()));
    let spelt = spelt.take(MOST_SPELT).map(|(span, entity)| (*entity, Some(span.clone())));
    let sharing = search.map(|_| entities.names().overlapping(&question.words, BY_SHARED_WORDS));
    let near = search.filter(|_| has_unplaced_name(question));
    let near = near.map(|search| entities.nearest(&question.sentence, BY_VECTOR, search));
    let inexact = sharing.into_iter().chain(near).flatten().map(|entity| (entity, None));
    let candidates = spelt.chain(inexact).unique_by(|(entity, _)| *entity);
    let fits = candidates.filter_map(|(entity, spelt)| Fit::new(memory, question, entity, spelt)).collect_vec();
    fits.iter().map(|fit| fit.among(memory, &fits)).collect()
}

/// A vector search takes as long as the encoder, so it is left out if the question spells a name,
/// and every word that is strange to the encoder belongs to one.
fn has_unplaced_name(question: &Question) -> bool {
    let mut strange = question.meanings.iter().positions(|meaning| meaning.tokens > 1);
    question.spelt.is_empty() || strange.any(|word| !question.spelt.iter().any(|(span, _)| span.contains(&word)))
}

struct Fit {
    entity: EntityId,
    span: Range<usize>,
    coverage: f32,
    /// The summed rarity of the matched words.
    evidence: f32,
    /// How much of its description the question repeats.
    description: f32,
    head_pairs: usize,
    features: [f32; OWN_FEATURES],
}

impl Fit {
    fn new(memory: &Snapshot, question: &Question, id: EntityId, spelt: Option<Range<usize>>) -> Option<Self> {
        let entity = &memory.entities[id];
        let rarity = |word: &str| memory.entities.names().rarity(word);
        let weigh = |name: &[Word], alignment: &Alignment| {
            let rarities = name.iter().map(|part| rarity(&part.key)).collect_vec();
            let evidence: f32 = zip(&rarities, &alignment.matches).map(|(rarity, matched)| rarity * matched).sum();
            (evidence, evidence / rarities.iter().sum::<f32>().max(f32::EPSILON))
        };
        let id_if_spelt = spelt.as_ref().map(|_| entity.labels.id.as_str());
        let mut names =
            entity.labels.names().chain(id_if_spelt).enumerate().map(|(rank, name)| (rank, name, words(name)));
        let ((rank, name, parts), alignment) = if let Some(span) = &spelt {
            let spelling = run_together(&question.words[span.clone()]);
            let name = names.find(|(_, _, parts)| run_together(parts) == spelling)?;
            let alignment = Alignment::exact(span.clone(), &name.2);
            (name, alignment)
        } else {
            let names = names
                .take(MOST_NAMES)
                .filter(|(_, _, parts)| (1..=MOST_NAME_WORDS).contains(&parts.len()))
                .collect_vec();
            let aligned = names.iter().filter_map(|name| Some((name, Alignment::by_words(question, &name.2, rarity)?)));
            let aligned = aligned.max_by_key(|(name, alignment)| {
                let (evidence, coverage) = weigh(&name.2, alignment);
                OrderedFloat(evidence * coverage)
            });
            let by_meaning = || Some((names.first()?, Alignment::by_meaning(question, &names[0].2, &entity.vector)?));
            let (name, alignment) = aligned.or_else(by_meaning)?;
            (name.clone(), alignment)
        };
        let span = alignment.span.clone();
        if span.clone().any(|word| question.is_blank(word)) || alignment.names_another(question, &parts) {
            return None;
        }

        let (evidence, coverage) = weigh(&parts, &alignment);
        let Alignment { matches, strays, .. } = alignment;
        let typed = question.typed(&span);
        let description = shared_words(memory, question, &span, &entity.labels.description);
        let (before, after) = (span.start.checked_sub(1), Some(span.end).filter(|&end| end < question.words.len()));
        let (head_pairs, facts) = memory.facts.degree(id);
        let features = [
            flag(spelt.is_some()),
            flag(typed == name),
            flag(rank > 0),
            flag(entity.is_value),
            coverage,
            evidence / 10.0,
            if spelt.is_some() {
                1.0
            } else {
                spelt_alike(&run_together(&question.words[span.clone()]), &run_together(&parts))
            },
            matches.first().copied().unwrap_or_default(),
            matches.last().copied().unwrap_or_default(),
            magnitude(matches.iter().filter(|&&matched| matched == 0.0).count()),
            magnitude(matches.iter().filter(|&&matched| matched > 0.0 && matched < 1.0).count()),
            magnitude(strays),
            magnitude(span.len()),
            magnitude(typed.chars().count()),
            span.len() as f32 / question.words.len() as f32,
            flag(question.is_capitalised(span.start)),
            flag((1..question.words.len()).any(|word| question.is_capitalised(word))),
            flag(
                before.is_some_and(|word| word > 0 && question.is_capitalised(word) && question.gap_after(word) == " "),
            ),
            flag(after.is_some_and(|word| question.is_capitalised(word) && question.gap_after(word - 1) == " ")),
            flag(before.is_some_and(|word| question.is_glued_to_next(word))),
            flag(question.is_glued_to_next(span.end - 1)),
            question.within(&span).cosine(&entity.vector),
            question.sentence.cosine(&entity.vector),
            best(question.outside(&span).map(|word| question.meanings[word].alone.cosine(&entity.vector))),
            description,
            magnitude(head_pairs),
            magnitude(facts) / 2.0,
            magnitude(memory.entities.count()) / 4.0,
        ];
        Some(Self { entity: id, span, coverage, evidence, description, head_pairs, features })
    }

    /// Whether a fact joins it to something that the question names elsewhere, as in "Smith of Smileco".
    fn shares_fact(&self, memory: &Snapshot, all: &[Self]) -> bool {
        let others = all.iter().filter(|other| {
            other.coverage > 0.99 && (other.span.end <= self.span.start || self.span.end <= other.span.start)
        });
        let others = others.map(|other| other.entity).take(MOST_PLACED).collect_vec();
        memory
            .facts
            .head_pairs(self.entity)
            .take(MOST_NAMES)
            .any(|(_, tails)| others.iter().any(|&other| tails.contains(other)))
    }

    /// Adds how it compares with its rivals.
    fn among(&self, memory: &Snapshot, all: &[Self]) -> Mention {
        let overlaps = |other: &&Self| other.span.start < self.span.end && self.span.start < other.span.end;
        let rivals = all.iter().filter(|other| other.entity != self.entity).filter(overlaps);
        let equals = rivals.clone().filter(|other| other.span == self.span && other.coverage >= self.coverage - 0.2);
        let is_part_of_another =
            rivals.clone().any(|other| other.span.len() > self.span.len() && other.coverage > 0.99);
        let has_namesakes = equals.clone().next().is_some();
        let is_placed = |fit: &Self| flag(has_namesakes && fit.shares_fact(memory, all));
        let compared = [
            flag(has_namesakes) * 2.0 * (self.description - best(equals.clone().map(|other| other.description))),
            is_placed(self),
            best(equals.clone().take(MOST_PLACED).map(is_placed)),
            flag(is_part_of_another),
            self.coverage - best(rivals.clone().map(|other| other.coverage)),
            (self.evidence - best(rivals.map(|other| other.evidence))) / 10.0,
            (self.evidence - best(all.iter().map(|other| other.evidence * other.coverage))) / 10.0,
            magnitude(equals.clone().count()),
            magnitude(self.head_pairs) - best(equals.map(|other| magnitude(other.head_pairs))),
        ];
        let Self { entity, coverage, .. } = *self;
        Mention {
            entity,
            span: self.span.clone(),
            coverage,
            is_part_of_another,
            features: joined(&[&self.features, &compared]),
        }
    }
}

/// How much of `text` the question repeats outside a mention, rare words counting most.
pub fn shared_words(memory: &Snapshot, question: &Question, mention: &Range<usize>, text: &str) -> f32 {
    if text.is_empty() {
        return 0.0;
    }
    let parts = words(&text[..text.floor_char_boundary(400)]);
    let is_repeated = |&at: &usize| {
        let (asked, meaning) = (&question.words[at].key, &question.meanings[at]);
        let may_share_stem = |part: &Word| part.key.get(..3).is_some_and(|start| asked.starts_with(start));
        parts.iter().any(|part| part.key == *asked || may_share_stem(part) && stem(&part.key) == meaning.stem)
    };
    let names = memory.entities.names();
    let weight = |word: &Word| {
        let is_telling = word.key.len() > 3 || !word.key.bytes().all(|byte| byte.is_ascii_alphabetic());
        names.rarity(&word.key) / names.rarity("") * if is_telling { 1.0 } else { 0.25 }
    };
    let repeated = question.outside(mention).filter(is_repeated).map(|at| &question.words[at]);
    repeated.unique_by(|word| &word.key).map(weight).sum::<f32>().ln_1p()
}
