//! All that the reader is told for one hop: the question as read from each mention, and the choices.

use std::ops::Range;

use itertools::Itertools;

use super::{
    affinity::{Affinity, Wording},
    choice::{Choice, Disguise, WORD_CHOICE_FEATURES, choices},
    inquiry::Inquiry,
    trail::Trail,
};
use crate::{
    index::Vector,
    memory::Edge,
    tasks::feed::{flag, joined, magnitude},
};

pub const MOST_HOPS: usize = 4;
pub const TOKEN_FEATURES: usize = 12 + MOST_HOPS;
pub const PAIR_FEATURES: usize = WORD_CHOICE_FEATURES + 4;
/// Words further from the mention than this share a position.
pub const FURTHEST: usize = 20;
/// A row for each two letters that can end a word.
pub const ENDINGS: usize = 27 * 27;

pub struct Hop<'a> {
    /// One for each mention that has choices.
    pub readings: Vec<Reading<'a>>,
    pub anonymous: bool,
}

/// The question, with one mention drawn together into a single token.
pub struct Reading<'a> {
    pub tokens: Vec<Token>,
    pub choices: Vec<Choice<'a>>,
}

pub struct Token {
    /// `None` for the mention.
    word: Option<usize>,
    pub in_context: Vector,
    /// For the mention, what the entity memory gave.
    pub alone: Vector,
    /// [`FURTHEST`] at the mention.
    pub position: usize,
    pub ending: usize,
    pub features: [f32; TOKEN_FEATURES],
    /// The two highest affinities of any relation to this word.
    leaders: [f32; 2],
}

impl<'a> Hop<'a> {
    /// The trails are of one length. `None` if no fact leads on from any.
    pub fn new(inquiry: &Inquiry<'a>, trails: &[Trail], disguise: &Disguise) -> Option<Self> {
        let readings = trails.iter().unique_by(|trail| trail.mention()).filter_map(|first| {
            let alike = trails.iter().enumerate().filter(|(_, trail)| trail.mention() == first.mention());
            let choices = alike.flat_map(|(number, trail)| choices(inquiry, number, trail, disguise)).collect_vec();
            (!choices.is_empty()).then(|| Reading::new(inquiry, first, choices, disguise))
        });
        Some(Self { readings: readings.collect(), anonymous: disguise.anonymous })
            .filter(|hop| !hop.readings.is_empty())
    }

    pub fn choices(&self) -> impl Iterator<Item = &Choice<'a>> {
        self.readings.iter().flat_map(|reading| &reading.choices)
    }
}

impl<'a> Reading<'a> {
    fn new(inquiry: &Inquiry, trail: &Trail, choices: Vec<Choice<'a>>, disguise: &Disguise) -> Self {
        let Inquiry { memory, question, .. } = inquiry;
        let mention = trail.mention();
        let affinities =
            |edge: Edge| Wording::new(&memory.relations[edge.relation], disguise.bare).affinities(question);
        let followed: Vec<Vec<Affinity>> = trail.edges().rev().map(affinities).collect();
        let hop: [f32; MOST_HOPS] = std::array::from_fn(|hop| flag(hop == followed.len()));
        let relations = choices.iter().unique_by(|choice| choice.edge.relation).collect_vec();

        let token = |word: Option<usize>| {
            let Range { start, end } = word.map_or(mention.clone(), |word| word..word + 1);
            let offered = relations.iter().filter_map(|choice| Some(choice.affinities[word?].strongest));
            let leaders =
                offered.fold([0.0_f32; 2], |[first, second], next| [first.max(next), second.max(first.min(next))]);
            let used =
                |hops_ago: usize| word.zip(followed.get(hops_ago)).map_or(0.0, |(word, hop)| hop[word].strongest);
            let own = [
                flag(word.is_none()),
                flag(start == 0),
                flag(end == question.words.len()),
                flag(question.is_blank(start)),
                flag(question.is_capitalised(start)),
                flag(question.gap_after(end - 1).contains([',', ';', ':', '.', '?', '('])),
                flag(word.is_some_and(|word| inquiry.is_in_clue(word))),
                magnitude(question.meanings[start].tokens - 1),
                2.0 * leaders[0],
                2.0 * used(0),
                2.0 * used(1),
                2.0 * used(2),
            ];
            let (in_context, alone, ending) = match word {
                Some(word) => (
                    question.meanings[word].in_context.clone(),
                    question.meanings[word].alone.clone(),
                    ending(&question.words[word].key),
                ),
                None => (question.within(mention), inquiry.entity_memory(mention), 0),
            };
            let position = (FURTHEST + start.saturating_sub(mention.end - 1).min(FURTHEST))
                .saturating_sub(mention.start.saturating_sub(start));
            Token { word, in_context, alone, position, ending, features: joined(&[&own, &hop]), leaders }
        };
        let words = (0..mention.start).map(Some).chain([None]).chain((mention.end..question.words.len()).map(Some));
        Self { tokens: words.map(token).collect(), choices }
    }

    /// The mention's place among the tokens.
    pub fn mention(&self) -> usize {
        self.tokens.iter().take_while(|token| token.word.is_some()).count()
    }

    /// How a choice fits the token at this place.
    pub fn pair(&self, choice: &Choice, at: usize) -> [f32; PAIR_FEATURES] {
        let strongest = |at: usize| {
            self.tokens.get(at).and_then(|token| token.word).map_or(0.0, |word| choice.affinities[word].strongest)
        };
        let Some(&Token { word: Some(word), leaders: [first, second], .. }) = self.tokens.get(at) else {
            return [0.0; PAIR_FEATURES];
        };
        let own = strongest(at);
        let lead = own - if own < first { first } else { second };
        let nearby = [own, lead, strongest(at.wrapping_sub(1)), strongest(at + 1)];
        joined::<PAIR_FEATURES>(&[&choice.by_word[word], &nearby]).map(|feature| 2.0 * feature)
    }
}

/// A word's last two letters, which tell `owner` from `owned` and `owns`.
pub fn ending(word: &str) -> usize {
    let letters = word.bytes().rev().take(2);
    letters
        .fold(0, |row, letter| 27 * row + if letter.is_ascii_lowercase() { usize::from(letter - b'a') + 1 } else { 0 })
}
