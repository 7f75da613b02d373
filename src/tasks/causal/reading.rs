//! What the frozen model makes of a sentence, and the first layers of the heads that read it.

use std::{iter::zip, ops::Range};

use burn::{
    nn::Linear,
    prelude::*,
    tensor::activation::{gelu, relu},
};
use itertools::Itertools;

use crate::{
    encoder::{CrossEncoder, Tokens, end_to_end},
    tasks::{TaskError, feed::Feed, layers::linear},
};

/// The states of a sentence's tokens, and of the special ones around them.
pub struct Reading {
    states: Vec<f32>,
    tokens: Tokens,
    /// The rows of the sentence's own tokens.
    place: Range<usize>,
    rows: usize,
}

impl Reading {
    /// Of each text, as much is read as the model has room for.
    pub async fn of(model: &CrossEncoder, texts: Vec<&str>) -> Result<Vec<Self>, TaskError> {
        let mut tokens: Vec<Tokens> = texts.into_iter().map(|text| model.tokenize(text)).try_collect()?;
        tokens.iter_mut().for_each(|tokens| tokens.truncate(model.room()));
        let (sequences, places): (Vec<_>, Vec<_>) = tokens.iter().map(|tokens| model.single(&tokens.ids)).unzip();
        // The last third of the layers is given over to the model's own task, and tells less about the words.
        let states = model.states_before((2 * model.layers()).div_ceil(3), sequences).await?;
        let readings = zip(states, zip(tokens, places));
        Ok(readings
            .map(|(states, (tokens, place))| Self { rows: states.len() / model.width(), states, tokens, place })
            .collect())
    }

    /// The rows that stand for these bytes. None, if they were not read.
    pub fn rows_of(&self, bytes: &Range<usize>) -> Range<usize> {
        let tokens = self.tokens.within(bytes);
        self.place.start + tokens.start..self.place.start + tokens.end.max(tokens.start)
    }
}

/// Narrows each token's state, and lets it see its neighbours'.
#[derive(Module, Debug)]
pub struct Context {
    narrow: Linear,
    neighbours: Linear,
}

impl Context {
    pub const WIDTH: usize = 96;

    pub fn new(width: usize) -> Self {
        Self { narrow: linear(width, Self::WIDTH), neighbours: linear(3 * Self::WIDTH, Self::WIDTH) }
    }

    /// `[all the readings' rows, WIDTH]`, and the rows that each takes. Training drops `dropout` of the states' values.
    pub fn forward(&self, readings: &[&Reading], dropout: f32, feed: &mut Feed) -> (Tensor<2>, Vec<Range<usize>>) {
        let places = end_to_end(readings.iter().map(|reading| reading.rows));
        let states = readings.iter().map(|reading| reading.states.as_slice()).collect_vec().concat();
        let width = readings[0].states.len() / readings[0].rows;
        let own = gelu(self.narrow.forward(feed.thinned(states, width, dropout)));
        let around = |rows: Range<usize>| {
            rows.clone().flat_map(move |row| [row.max(rows.start + 1) - 1, row, (row + 1).min(rows.end - 1)])
        };
        let around =
            feed.select(own.clone(), places.iter().cloned().flat_map(around)).reshape([own.dims()[0], 3 * Self::WIDTH]);
        (own + relu(self.neighbours.forward(around)), places)
    }
}
