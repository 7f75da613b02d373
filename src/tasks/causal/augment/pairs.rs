//! Finds new events for labelled pairs. A new pair takes over the entities of a sentence in which it fits.

use std::ops::Range;

use foldhash::HashMap;
use itertools::{Itertools, iproduct};
use ordered_float::OrderedFloat;
use rand::seq::{IndexedRandom, SliceRandom};
use rand_chacha::ChaCha8Rng;

use super::knowledge::{Knowledge, Thesaurus};
use crate::{
    encoder::{Cloze, MaskedModel},
    tasks::causal::{identifier::Direction, training::Case},
    text::{Word, is_function_word, stem},
};

/// A labelled pair that new sentences are made from.
pub struct Seed<'a> {
    pub case: &'a Case,
    pub events: [usize; 2],
    pub direction: Direction,
    pub heads: [Word; 2],
}

impl<'a> Seed<'a> {
    /// Every linked pair, and half as many others.
    pub fn choose(cases: &'a [Case], thesaurus: &Thesaurus, rng: &mut ChaCha8Rng) -> Vec<Self> {
        let seed = |case: &'a Case, events: [usize; 2]| {
            let [first, last] = events.map(|event| thesaurus.head(&case.example.text, &case.example.events[event]));
            Some(Self { case, events, direction: case.example.direction(events), heads: [first?, last?] })
        };
        let all = cases.iter().flat_map(|case| case.pairs.events().filter_map(|events| seed(case, events)));
        let (mut seeds, mut others): (Vec<_>, Vec<_>) = all.partition(|seed| seed.direction != Direction::Neither);
        others.shuffle(rng);
        others.truncate(seeds.len().div_ceil(2));
        seeds.append(&mut others);
        seeds
    }

    pub fn places(&self) -> [Range<usize>; 2] {
        self.heads.each_ref().map(|head| head.span.clone())
    }

    pub fn cloze(&self) -> Cloze {
        Cloze { text: self.case.example.text.clone(), blanks: self.places().into() }
    }

    pub fn own_words(&self) -> [String; 2] {
        self.heads.each_ref().map(|head| head.key.clone())
    }
}

/// The words that the masked model can write, by their stems.
pub struct Forms<'a> {
    groups: Vec<Vec<&'a (usize, String)>>,
    by_stem: HashMap<String, usize>,
    /// Known pairs of groups: those with a link, and those with none.
    known: [Vec<[usize; 2]>; 2],
    thesaurus: &'a Thesaurus,
}

impl<'a> Forms<'a> {
    pub fn new(model: &'a MaskedModel, knowledge: &'a Knowledge) -> Self {
        let words = model.words().iter().filter(|(_, word)| word.len() > 2 && !is_function_word(word));
        let (stems, groups): (Vec<_>, _) = words.into_group_map_by(|(_, word)| stem(word)).into_iter().sorted().unzip();
        let by_stem: HashMap<_, _> = stems.into_iter().zip(0..).collect();
        let known = [&knowledge.causal, &knowledge.apart].map(|pairs| {
            let pairs = pairs.iter().filter_map(|[one, other]| Some([*by_stem.get(one)?, *by_stem.get(other)?]));
            pairs.filter(|[one, other]| one != other).sorted().dedup().collect()
        });
        Self { groups, by_stem, known, thesaurus: &knowledge.thesaurus }
    }

    /// The `count` new pairs that fit a seed's sentence best, by turns from the thesaurus and from the known pairs.
    /// `guesses` are for its two blanks, and choose each word's sense and inflection.
    pub fn fitting(&self, seed: &Seed, guesses: &[Vec<f32>], count: usize) -> Vec<[String; 2]> {
        let form = |end: usize, group: usize| {
            let forms = self.groups[group].iter().map(|(id, word)| (OrderedFloat(guesses[end][*id]), word.as_str()));
            forms.max().unwrap_or_default()
        };
        let best = |pairs: &mut dyn Iterator<Item = [usize; 2]>| {
            let pairs = pairs.map(|[first, last]| [form(0, first), form(1, last)]);
            pairs
                .k_largest_by_key(count, |[first, last]| first.0 + last.0)
                .map(|pair| pair.map(|(_, word)| word.to_owned()))
        };
        let [firsts, lasts] = [0, 1]
            .map(|end| self.related(&seed.heads[end]).k_largest_by_key(count, |&group| form(end, group)).collect_vec());
        let lexical = best(&mut iproduct!(firsts, lasts).map(Into::into));
        let known = self.known[usize::from(seed.direction == Direction::Neither)].iter();
        let known = best(&mut known.map(|&pair| seed.direction.order(pair).unwrap_or(pair)));
        lexical.interleave(known).filter(|pair| *pair != seed.own_words()).unique().take(count).collect()
    }

    /// Related words at random, with no regard to sense or inflection.
    pub fn substitutes(&self, seed: &Seed, rng: &mut ChaCha8Rng) -> [String; 2] {
        seed.heads.each_ref().map(|head| {
            let group = self.related(head).collect_vec().choose(rng).map(|&group| &self.groups[group]);
            group.and_then(|forms| forms.choose(rng)).map_or(&head.key, |(_, word)| word).clone()
        })
    }

    fn related(&self, word: &Word) -> impl Iterator<Item = usize> {
        self.thesaurus.related(&word.key).iter().filter_map(|stem| self.by_stem.get(stem).copied()).unique()
    }
}
