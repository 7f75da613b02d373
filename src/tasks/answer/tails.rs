//! Tail attention: the head that says which members of a tail set the question describes.

use burn::{nn::Linear, prelude::*};
use itertools::Itertools;

use super::{inquiry::Inquiry, mentions::shared_words, trail::Trail};
use crate::{
    index::Vector,
    store::EntityId,
    tasks::{
        feed::{Feed, best, flag, joined, magnitude},
        layers::{Perceptron, linear},
    },
};

/// The signs that a member is described. Each is also given against the set's best and its mean.
const SIGNS: usize = 7;
const MEMBER_FEATURES: usize = 3 * SIGNS + 6;
const RANK: usize = 16;

/// The ends of a trail, described for [`TailAttention`].
pub struct TailSet {
    context: Vector,
    members: Vec<(Vector, [f32; MEMBER_FEATURES])>,
}

impl TailSet {
    pub fn new(inquiry: &Inquiry, trail: &Trail) -> Self {
        let Inquiry { memory, question, .. } = inquiry;
        let (mention, ends) = (trail.mention(), trail.ends());
        let context = question.around(mention);
        let signs = |&end: &EntityId| -> [f32; SIGNS] {
            let entity = &memory.entities[end];
            let [rare, common] = inquiry.shared_facts(mention, end, true);
            [
                2.0 * entity.vector.cosine(&context),
                2.0 * best(question.outside(mention).map(|word| question.meanings[word].alone.cosine(&entity.vector))),
                shared_words(memory, question, mention, &entity.labels.name),
                shared_words(memory, question, mention, &entity.labels.description),
                2.0 * magnitude(rare),
                2.0 * magnitude(common),
                magnitude(memory.facts.degree(end).1) / 2.0,
            ]
        };
        let signs = ends.iter().map(signs).collect_vec();
        let highest: [f32; SIGNS] = std::array::from_fn(|sign| best(signs.iter().map(|signs| signs[sign])));
        let mean: [f32; SIGNS] =
            std::array::from_fn(|sign| signs.iter().map(|signs| signs[sign]).sum::<f32>() / ends.len() as f32);
        let members = ends.iter().zip(&signs).map(|(&end, signs)| {
            let [behind, above] = [highest, mean]
                .map(|level| std::array::from_fn::<_, SIGNS, _>(|sign| 2.0 * (signs[sign] - level[sign])));
            let standing = [
                flag(end == trail.subject.mention.entity),
                flag(inquiry.clues(mention).contains(&end)),
                flag(memory.entities[end].is_value),
                magnitude(ends.len()),
                magnitude(trail.edges().len()),
                magnitude(question.outside(mention).count()),
            ];
            (memory.entities[end].vector.clone(), joined(&[signs, &behind, &above, &standing]))
        });
        Self { members: members.collect(), context }
    }
}

#[derive(Module, Debug)]
pub struct TailAttention {
    query: Linear,
    member: Linear,
    score: Perceptron,
}

impl TailAttention {
    pub fn new(encoder_width: usize) -> Self {
        let [query, member] = [(); 2].map(|()| linear(encoder_width, RANK));
        Self { query, member, score: Perceptron::new(&[MEMBER_FEATURES + RANK, 64, 32, 1]) }
    }

    /// `[members, 1]`: for each member of each set, the logit that it is an answer.
    pub fn forward(&self, sets: &[&TailSet], feed: &mut Feed) -> Tensor<2> {
        let width = self.query.weight.dims()[0];
        let members = sets.iter().flat_map(|set| &set.members);
        let queries = self.query.forward(feed.vectors(sets.iter().map(|set| &set.context), width));
        let queries = feed
            .select(queries, sets.iter().enumerate().flat_map(|(number, set)| set.members.iter().map(move |_| number)));
        let keys = self.member.forward(feed.vectors(members.clone().map(|(vector, _)| vector), width));
        self.score.forward(Tensor::cat(vec![feed.rows(members.map(|(_, features)| *features)), queries * keys], 1))
    }
}
