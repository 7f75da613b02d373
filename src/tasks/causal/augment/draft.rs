//! A sentence in the making: new events among a labelled sentence's entities, and blanks for the words that join them.

use std::{iter::zip, ops::Range};

use itertools::Itertools;
use ordered_float::OrderedFloat;
use rand::seq::{IndexedRandom, SliceRandom};
use rand_chacha::ChaCha8Rng;

use super::pairs::Seed;
use crate::{
    encoder::{Cloze, MaskedModel},
    index::Vector,
    tasks::causal::{
        identifier::Direction,
        training::{Case, Example},
    },
    text::words,
};

/// How many of the masked model's guesses a blank keeps.
pub const CHOICES: usize = 8;
const MOST_BLANKS: usize = 4;
/// How many words before the first event, and after the second, may be written anew.
const MARGIN: usize = 2;
const SAMPLES: usize = 3;

pub struct Draft<'a> {
    pub source: &'a Case,
    pub events: [usize; 2],
    pub direction: Direction,
    /// Of the events' words, and of those that they replace.
    pub vectors: [Vector; 2],
    pub source_vectors: [Vector; 2],
    pub blanks: Vec<Blank>,
    /// Each way of filling the blanks that was drawn, with the sentence that it gives.
    pub fillings: Vec<(Filling, Case)>,
}

pub struct Blank {
    /// The ids of the source's word and then of the masked model's best other guesses, with their log-probabilities.
    pub choices: [(usize, f32); CHOICES],
}

/// A choice for each blank.
pub type Filling = Vec<usize>;

/// A sentence with its new events, before the masked model has seen it.
pub struct Frame<'s, 'a> {
    pub seed: &'s Seed<'a>,
    pub words: [String; 2],
    example: Example,
    /// Their bytes, and the ids of the words there.
    blanks: Vec<(Range<usize>, usize)>,
}

impl<'s, 'a> Frame<'s, 'a> {
    pub fn new(seed: &'s Seed<'a>, words: [String; 2]) -> Self {
        let example = seed.case.example.reworded(zip(seed.places(), words.iter().map(String::as_str)));
        Self { seed, words, example, blanks: Vec::new() }
    }

    /// Leaves out common words in and around the stretch between the events. Names, numbers and other events stay,
    /// and no two blanks touch, so that each can be filled alone.
    pub fn open_blanks(&mut self, model: &MaskedModel, rng: &mut ChaCha8Rng) {
        let (Example { text, events, .. }, all) = (&self.example, words(&self.example.text));
        let [first, last] = self.seed.events.map(|event| &events[event]);
        let from = all.partition_point(|word| word.span.end <= first.start).saturating_sub(MARGIN);
        let to = all.len().min(all.partition_point(|word| word.span.start < last.end) + MARGIN);
        let is_free = |span: &Range<usize>| {
            let stands_apart = text[..span.start].ends_with(' ') && !text[span.end..].starts_with(['\'', '’', '-']);
            stands_apart && events.iter().all(|event| event.end <= span.start || span.end <= event.start)
        };
        let free = (from..to).filter(|&at| is_free(&all[at].span));
        let mut free = free.filter_map(|at| Some((at, model.id(&text[all[at].span.clone()])?))).collect_vec();
        free.shuffle(rng);
        let mut chosen: Vec<(usize, usize)> = Vec::new();
        for (at, id) in free {
            chosen.extend(
                (chosen.len() < MOST_BLANKS && chosen.iter().all(|(other, _)| other.abs_diff(at) > 1))
                    .then_some((at, id)),
            );
        }
        self.blanks = chosen.into_iter().sorted().map(|(at, id)| (all[at].span.clone(), id)).collect();
    }

    pub fn cloze(&self) -> Cloze {
        Cloze { text: self.example.text.clone(), blanks: self.blanks.iter().map(|(span, _)| span.clone()).collect() }
    }

    /// Its blanks, and some fillings drawn from the masked model's `guesses`, each with its sentence.
    pub fn fill(
        &self,
        model: &MaskedModel,
        guesses: &[Vec<f32>],
        rng: &mut ChaCha8Rng,
    ) -> (Vec<Blank>, Vec<(Filling, Example)>) {
        let blank = |(&(_, own), guesses): (&(_, usize), &Vec<f32>)| {
            let ids = model.words().iter().map(|&(id, _)| id).filter(|&id| id != own);
            let mut ids = [own].into_iter().chain(ids.k_largest_by_key(CHOICES - 1, |&id| OrderedFloat(guesses[id])));
            Blank { choices: std::array::from_fn(|_| ids.next().map_or((own, f32::MIN), |id| (id, guesses[id]))) }
        };
        let blanks = zip(&self.blanks, guesses).map(blank).collect_vec();
        let places: [usize; CHOICES] = std::array::from_fn(|choice| choice);
        let mut draw = |blank: &Blank| places.choose_weighted(rng, |&at| blank.choices[at].1.exp()).map_or(0, |&at| at);
        let fillings = (0..SAMPLES).map(|_| blanks.iter().map(&mut draw).collect_vec()).unique().map(|filling| {
            let chosen = zip(&blanks, &filling).map(|(blank, &choice)| model.word(blank.choices[choice].0));
            let example = self.example.reworded(zip(self.blanks.iter().map(|(span, _)| span.clone()), chosen));
            (filling, example)
        });
        let fillings = fillings.filter(|(_, example)| example.text != self.seed.case.example.text).collect();
        (blanks, fillings)
    }
}

impl Draft<'_> {
    /// Where its pair stands among those of a sentence that was made from it.
    pub fn place_in(&self, sentence: &Case) -> Option<usize> {
        sentence.pairs.events().position(|events| events == self.events)
    }

    /// A sentence with just its own pair marked: the labels of the others may no longer hold.
    pub fn example(&self, sentence: &Case) -> Example {
        let events = self.events.map(|event| sentence.example.events[event].clone()).into();
        Example { events, causal: self.direction.order([0, 1]).into_iter().collect(), ..sentence.example.clone() }
    }
}
