//! All that a GPU needs to know of a batch, as one list of numbers, so that it travels in one transfer.

use std::iter::repeat_n;

use super::launch::Lists;
use crate::encoder::{
    config::TransformerConfig,
    tokens::{Batch, Output},
};

pub struct Plan {
    pub numbers: Vec<i32>,
    /// For each token, its row among the embeddings.
    pub words: Lists,
    /// For each token, the rows of its position and its type.
    pub places: Lists,
    /// Where the first and the end row of each token's text are.
    pub texts: usize,
    /// For each row of the output, the tokens whose states it sums.
    pub output: Lists,
}

impl Plan {
    /// `positions` and `types` are the first rows of those embeddings, if the model has them.
    pub fn new(batch: &Batch, config: &TransformerConfig, [positions, types]: [Option<usize>; 2]) -> Self {
        let mut numbers = Vec::new();
        let place = |[_, position, kind]: [usize; 3]| {
            [positions.map(|first| first + config.first_position() + position), types.map(|first| first + kind)]
        };
        let words = add_lists(&mut numbers, batch.tokens().map(|[word, ..]| [word]));
        let places = add_lists(&mut numbers, batch.tokens().map(|token| place(token).into_iter().flatten()));
        let output = match batch.output {
            Output::Before(_) => add_lists(&mut numbers, (0..batch.len()).map(Some)),
            Output::Sum => add_lists(&mut numbers, batch.texts.iter().cloned()),
            Output::First => add_lists(&mut numbers, batch.texts.iter().map(|text| Some(text.start))),
        };
        let (texts, own) = (numbers.len(), batch.texts.iter().flat_map(|text| repeat_n(text.clone(), text.len())));
        numbers.extend(own.flat_map(|text| [text.start as i32, text.end as i32]));
        Self { numbers, words, places, texts, output }
    }
}

/// Adds the lists, and after them where each starts and the last ends.
fn add_lists(numbers: &mut Vec<i32>, lists: impl Iterator<Item: IntoIterator<Item = usize>>) -> Lists {
    let mut bounds = vec![numbers.len() as i32];
    for list in lists {
        numbers.extend(list.into_iter().map(|row| row as i32));
        bounds.push(numbers.len() as i32);
    }
    let lists = Lists { at: numbers.len(), count: bounds.len() - 1 };
    numbers.extend(bounds);
    lists
}
