//! How alike a question's words and a relation's are. These features are all that the reader
//! knows of a relation it was never trained on.

use std::iter::zip;

use itertools::Itertools;

use super::question::{Meaning, Question};
use crate::{
    index::Vector,
    store::Relation,
    tasks::feed::{best, flag},
    text::{Word, stem},
};

pub const AFFINITY_FEATURES: usize = 11;

/// A relation's words and vectors.
pub struct Wording<'a> {
    pub name: &'a Vector,
    /// The name's words, one by one.
    pub words: &'a [Vector],
    pub aliases: &'a [Vector],
    pub description: Option<&'a Vector>,
    pub spellings: Vec<String>,
}

/// One word of a question against one relation.
#[derive(Clone, Copy, Default)]
pub struct Affinity {
    pub features: [f32; AFFINITY_FEATURES],
    /// The strongest sign that the word stands for the relation.
    pub strongest: f32,
}

impl<'a> Wording<'a> {
    /// A `bare` relation shows only its name, as most users' do.
    pub fn new(relation: &'a Relation, bare: bool) -> Self {
        let [name, words, aliases, description] = relation.vectors_by_kind();
        let (aliases, description) = if bare { (&[][..], None) } else { (aliases, description.first()) };
        let spellings = relation.phrase().split(' ').take(words.len()).map(String::from).collect();
        Self { name: &name[0], words, aliases, description, spellings }
    }

    /// One for each word of the question.
    pub fn affinities(&self, question: &Question) -> Vec<Affinity> {
        let stems = self.spellings.iter().map(|spelling| stem(spelling)).collect_vec();
        let affinity = |(word, meaning): (&Word, &Meaning)| {
            let nearest = |vectors: &[Vector], to: &Vector| best(vectors.iter().map(|vector| vector.cosine(to)));
            let (alone, in_context) = (&meaning.alone, &meaning.in_context);
            let shares_stem = flag(stems.contains(&meaning.stem));
            let [name, part, alias] =
                [self.name.cosine(alone), nearest(self.words, alone), nearest(self.aliases, alone)];
            let features = [
                name,
                part,
                alias,
                shares_stem,
                flag(self.spellings.contains(&word.key)),
                nearest(&self.words[..1], alone),
                nearest(&self.words[self.words.len() - 1..], alone),
                self.name.cosine(in_context),
                nearest(self.words, in_context),
                nearest(self.aliases, in_context),
                self.description.map_or(0.0, |description| description.cosine(in_context)),
            ];
            Affinity { features, strongest: best([name, part, alias, 0.9 * shares_stem]) }
        };
        zip(&question.words, &question.meanings).map(affinity).collect()
    }

    /// The cosines of the name, the nearest alias and the description to a vector.
    pub fn cosines(&self, to: &Vector) -> [f32; 3] {
        let alias = best(self.aliases.iter().map(|alias| alias.cosine(to)));
        [self.name.cosine(to), alias, self.description.map_or(0.0, |description| description.cosine(to))]
    }

    /// How well these words have the relation's: on average, at worst and at best, long words
    /// counting most.
    pub fn coverage(&self, question: &Question, words: impl Iterator<Item = usize> + Clone) -> [f32; 3] {
        let found = |part: &Vector| best(words.clone().map(|word| question.meanings[word].alone.cosine(part)));
        let longest = self.spellings.iter().map(String::len).max().unwrap_or_default();
        let telling = zip(self.words, &self.spellings).filter(|(_, spelling)| spelling.len() >= longest.min(4));
        let found = telling.map(|(part, _)| found(part)).collect_vec();
        [found.iter().sum::<f32>() / found.len().max(1) as f32, found.iter().copied().fold(1.0, f32::min), best(found)]
    }
}
