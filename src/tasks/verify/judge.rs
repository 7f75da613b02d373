//! Weighs what the entailment model makes of the selected sentences, alone and together.

use std::iter::zip;

use burn::{nn::Linear, prelude::*};
use itertools::{Itertools, iproduct};

use super::{
    Entailment, Evidence, Finding, Odds, Source, Verdict,
    sentences::{Candidate, RESTATING, Selection},
};
use crate::{
    tasks::{
        TaskError,
        feed::{Feed, best, flag, joined, magnitude, numbers},
        layers::{Perceptron, linear, softmax},
    },
    text::{is_negated, shares_subject},
};

const FEATURES: usize = 5 * 3 + 9;
/// A sentence whose relevance is within this of the best one's is about as good.
const NEAR: f32 = 3.0;
const MOST_ALONE: usize = 3;
/// Sentences are judged together only if they are this near, and have about 110 tokens at most.
const JOINT_MARGIN: f32 = 8.0;
const JOINT_BYTES: usize = 520;
/// Beside the best sentence, one that is less relevant by this much is not worth showing.
const IRRELEVANT: f32 = 17.0;
const SURE: f32 = 0.95;
/// The most that a verdict is worth when two texts disagree.
const DISPUTED: f32 = 0.7;

/// The selected sentences, and all that is known of them.
pub struct Hearing {
    evidence: Vec<(Evidence, f32)>,
    is_on_subject: bool,
    /// What the model makes of the sentences together, if they have all the claim's words and surely entail it.
    proof: Option<Odds>,
    pub features: [f32; FEATURES],
}

impl Hearing {
    pub async fn hold(entailment: &Entailment, claim: &str, selection: Selection) -> Result<Option<Self>, TaskError> {
        let Selection { candidates, overlap } = selection;
        let Some(first) = candidates.first() else { return Ok(None) };
        // Another text that has the claim's words may disagree with the best sentence.
        let is_echo = |other: &Candidate| {
            !other.is_linked
                && other.source.text() != first.source.text()
                && overlap.share(&other.premise()) >= RESTATING
        };
        let rivals = [0].into_iter().chain(candidates.iter().positions(is_echo)).take(MOST_ALONE).collect_vec();
        let mut premises = rivals.iter().map(|&at| candidates[at].premise()).collect_vec();
        let (alone, joint) = (premises.len(), together(&candidates));
        let joint_at = premises.iter().position(|premise| *premise == joint).unwrap_or(alone);
        premises.extend((joint_at == alone).then(|| joint.clone()));
        // The longest goes first, so that the cores finish together.
        let mut odds =
            entailment.judge(premises.iter().rev().map(|premise| [premise.as_str(), claim]).collect()).await?;
        odds.reverse();

        let (singles, jointly) = (&odds[..alone], odds[joint_at]);
        let strongest = Odds(Verdict::ALL.map(|verdict| best(singles.iter().map(|odds| odds[verdict]))));
        let logs = [jointly, odds[0], strongest].map(|odds| odds.0.map(|chance| (chance + 1e-4).ln() / 4.0));
        let is_near = |other: &&Candidate| !other.is_linked && other.relevance > first.relevance - NEAR;
        let all = candidates.iter().map(Candidate::premise).join(" ");
        let others = [
            first.relevance / 5.0,
            candidates
                .get(1)
                .filter(|second| !second.is_linked)
                .map_or(0.0, |second| (second.relevance - first.relevance + 12.0).max(0.0) / 10.0),
            overlap.share(&premises[0]),
            overlap.share(&joint),
            overlap.share(&all),
            magnitude(candidates.iter().take(MOST_ALONE).filter(is_near).count()),
            flag(is_negated(claim)),
            flag(first.topic.as_ref().is_some_and(|topic| overlap.share(topic) > 0.1)),
            flag(matches!(first.source, Source::Passage(..))),
        ];
        let features = joined(&[logs.as_flattened(), &jointly.0, &strongest.0, &others]);
        let floor = first.relevance - IRRELEVANT;
        let stances =
            (0..).map(|at| zip(&rivals, singles).find(|&(&rival, _)| rival == at).map(|(_, odds)| odds.likeliest()));
        let proof = Some(jointly).filter(|odds| odds[Verdict::Supports] > SURE && overlap.share(&joint) > SURE);
        let is_on_subject = shares_subject(claim, &joint);
        let shown =
            zip(candidates, stances).filter(|(candidate, _)| candidate.is_linked || candidate.relevance > floor);
        let evidence = shown.map(|(one, stance)| {
            (Evidence { source: one.source, stance }, if one.is_linked { f32::MIN } else { one.relevance })
        });
        Ok(Some(Self { evidence: evidence.collect(), is_on_subject, proof, features }))
    }
}

/// The best sentences that fit, as one premise: each text's in their own order, under its topic.
fn together(candidates: &[Candidate]) -> String {
    let mut room = JOINT_BYTES.max(candidates[0].text.len());
    let bears = |one: &&Candidate| one.is_linked || one.relevance > candidates[0].relevance - JOINT_MARGIN;
    let linked_early =
        candidates.iter().filter(bears).enumerate().sorted_by_key(|(at, one)| if one.is_linked { 2 } else { *at });
    let fitting = linked_early
        .map(|(_, one)| one)
        .filter(|one| room.checked_sub(one.text.len()).inspect(|&left| room = left).is_some());
    let fitting = fitting.collect_vec();
    let texts = fitting.iter().map(|one| one.source.text()).unique().map(|text| {
        let own = fitting.iter().filter(|one| one.source.text() == text).sorted_by_key(|one| one.source.start());
        own.enumerate().map(|(at, one)| if at == 0 { one.premise() } else { one.text.clone() }).join(" ")
    });
    texts.collect_vec().join(" ")
}

#[derive(Module, Debug)]
pub struct Judge {
    direct: Linear,
    hidden: Perceptron,
}

impl Judge {
    pub fn new() -> Self {
        Self { direct: linear(FEATURES, 3), hidden: Perceptron::new(&[FEATURES, 32, 3]) }
    }

    /// `[hearings, verdicts]`
    pub fn forward<'a>(&self, hearings: impl Iterator<Item = &'a Hearing>, feed: &Feed) -> Tensor<2> {
        let features = feed.rows(hearings.map(|hearing| hearing.features));
        // It starts from what the entailment model makes of the sentences together.
        features.clone().narrow(1, 0, 3) * 2.0 + self.direct.forward(features.clone()) + self.hidden.forward(features)
    }

    pub fn decide(&self, hearing: Hearing) -> Finding {
        let mut odds = Odds(joined(&[&softmax(&numbers(self.forward([&hearing].into_iter(), &Feed::inference())))]));
        // The head has learnt to distrust a claim that no one sentence bears out, even where several prove it.
        if let Some(proof) = hearing.proof.filter(|_| odds.likeliest() == Verdict::NotEnoughInfo) {
            odds = Odds(Verdict::ALL.map(|verdict| (odds[verdict] + 2.0 * proof[verdict]) / 3.0));
        }
        // The model takes a like statement about something else for a contradiction.
        if !hearing.is_on_subject {
            odds = Odds([odds[Verdict::Supports], 0.0, 1.0 - odds[Verdict::Supports]]);
        }
        let verdict = odds.likeliest();
        let said = |stance| {
            hearing
                .evidence
                .iter()
                .map(|(one, _)| one)
                .filter(move |one| one.stance == Some(stance))
                .map(|one| one.source.text())
        };
        let is_disputed =
            iproduct!(said(Verdict::Supports), said(Verdict::Refutes).collect_vec()).any(|(one, other)| one != other);
        let probability = if is_disputed { odds[verdict].min(DISPUTED) } else { odds[verdict] };
        // With no verdict to account for, only what is on the subject is shown.
        let shown = hearing
            .evidence
            .into_iter()
            .filter(|(_, relevance)| verdict != Verdict::NotEnoughInfo || *relevance > -5.0);
        Finding { verdict, probability, evidence: shown.map(|(evidence, _)| evidence).collect() }
    }
}
