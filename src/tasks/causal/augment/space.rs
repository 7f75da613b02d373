//! The causal embedding space, in which a cause plus the causal translation lies near its effect.

use std::marker::PhantomData;

use burn::{
    nn::{Embedding, Linear},
    prelude::*,
    tensor::activation::relu,
};
use itertools::Itertools;
use ordered_float::OrderedFloat;
use rand_chacha::ChaCha8Rng;

use super::draft::Draft;
use crate::{
    index::Vector,
    tasks::{
        Schedule,
        causal::identifier::Direction,
        feed::{Feed, numbers},
        layers::{linear, table},
        training::{Groups, Objective},
    },
};

const WIDTH: usize = 32;
const MARGIN: f32 = 1.0;
/// The share of the new pairs that is kept, of those with a link and of those with none.
const KEPT: f32 = 0.7;

/// A cause and an effect, or two events in the order of their text.
type Events<'a> = ([&'a Vector; 2], Direction);

#[derive(Module, Debug)]
struct Space {
    events: Linear,
    /// For pairs with a link, and for those with none.
    translations: Embedding,
}

impl Space {
    /// `[pairs, 1]`: by how much each pair is nearer under its own relation than under the other.
    fn agreement(&self, pairs: &[Events], feed: &mut Feed) -> Tensor<2> {
        let width = self.events.weight.dims()[0];
        let [from, to] = [0, 1].map(|end| {
            let ends = pairs.iter().map(|&(vectors, direction)| direction.order(vectors).unwrap_or(vectors)[end]);
            self.events.forward(feed.vectors(ends, width)).tanh()
        });
        let [own, other] = [false, true].map(|flipped| {
            let relations =
                pairs.iter().map(|(_, direction)| usize::from((*direction == Direction::Neither) != flipped));
            let gaps = from.clone() + feed.select(self.translations.weight.val(), relations) - to.clone();
            gaps.abs().sum_dim(1)
        });
        other - own
    }
}

/// Learns the space from the labelled pairs behind some drafts, and keeps the drafts whose new pairs agree with it best.
pub fn rank<'d, 'a>(drafts: Vec<&'d Draft<'a>>, seed: u64) -> Vec<&'d Draft<'a>> {
    let Some(width) = drafts.first().map(|draft| draft.vectors[0].bytes().len()) else { return drafts };
    let labelled = drafts.iter().map(|draft| (draft.source_vectors.each_ref(), draft.direction)).collect();
    let space = Space { events: linear(width, WIDTH), translations: table(2, WIDTH) };
    let space =
        Groups::of(labelled).fit(&Translating(PhantomData), space, Schedule { epochs: 3, learning_rate: 0.01, seed });
    let new = drafts.iter().map(|draft| (draft.vectors.each_ref(), draft.direction)).collect_vec();
    let ranked = numbers(space.agreement(&new, &mut Feed::inference())).into_iter().zip(drafts);
    let ranked = ranked.sorted_by_key(|&(agreement, _)| OrderedFloat(-agreement)).map(|(_, draft)| draft);
    let kinds: (Vec<_>, Vec<_>) = ranked.partition(|draft| draft.direction == Direction::Neither);
    let best = |kind: Vec<_>| kind[..(kind.len() as f32 * KEPT).ceil() as usize].to_vec();
    [best(kinds.0), best(kinds.1)].concat()
}

struct Translating<'a>(PhantomData<Events<'a>>);

impl<'a> Objective for Translating<'a> {
    type Head = Space;
    type Example = Events<'a>;
    const NAME: &'static str = "causal space";
    const BATCH: usize = 64;
    const WEIGHT_DECAY: f32 = 0.1;

    fn loss(&self, space: &Space, batch: &[&Events], feed: &mut Feed, _: &mut ChaCha8Rng) -> Option<Tensor<1>> {
        Some(relu(-space.agreement(&batch.iter().map(|&&pair| pair).collect_vec(), feed) + MARGIN).mean())
    }
}
