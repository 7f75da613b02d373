//! Trains the head that weighs the evidence. The entailment model and the cross-encoder stay frozen.

use std::sync::Arc;

use burn::prelude::*;
use rand_chacha::ChaCha8Rng;
use serde::Deserialize;

use super::{
    Grounds, VERIFY_HEADS, Verdict, Verifier,
    judge::{Hearing, Judge},
};
use crate::{
    memory::Snapshot,
    store::Metadata,
    tasks::{
        TaskError,
        feed::{Feed, flag},
        layers::cross_entropy,
        training::{Course, Groups, Objective, Plan, overlapped},
        weights,
    },
};

/// A claim with its verdict.
#[derive(Debug, Clone, Deserialize)]
pub struct Example {
    pub claim: String,
    pub label: Verdict,
    /// Sets of lines, each of which is enough. Only evaluation reads them.
    #[serde(default)]
    pub evidence: Vec<Vec<Line>>,
    /// If given, the claim is checked against these alone.
    #[serde(default)]
    pub passages: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Deserialize)]
pub struct Line {
    pub document: String,
    /// From 0.
    pub line: usize,
}

/// Returns the weights file.
pub async fn train(verifier: &Verifier, courses: &[Course<Example>], plan: &Plan) -> Result<Vec<u8>, TaskError> {
    let cases = Groups::read(courses, async |memory, examples| cases(verifier, memory, examples).await).await?;
    if cases.training.is_empty() {
        return Err(TaskError::NoExamples("labelled claims, with documents or passages to check them against"));
    }
    tracing::info!("training on {} claims", cases.training.len());
    Device::flex().seed(plan.schedule.seed);
    let judge = plan.start.as_ref().map_or_else(|| Ok(Judge::new()), |file| VERIFY_HEADS.fill(Judge::new(), file))?;
    weights::save(&cases.fit(&Judging, judge, plan.schedule), verifier.readers.answerer.encoder().identity(), None)
}

async fn cases(
    verifier: &Verifier,
    memory: &Arc<Snapshot>,
    examples: &[Example],
) -> Result<Vec<(Hearing, Verdict)>, TaskError> {
    let case = async |Example { claim, label, passages, .. }: &Example| {
        let grounds = match passages.is_empty() {
            true => Grounds::Memory(Arc::clone(memory), Metadata::new()),
            false => Grounds::Passages(passages.iter().map(|passage| passage.as_str().into()).collect()),
        };
        let found = verifier.retrieve(claim, &grounds).await?;
        Ok(verifier.hear_sentences(claim, &grounds, found.as_ref()).await?.map(|hearing| (hearing, *label)))
    };
    overlapped(examples, case).await
}

struct Judging;

impl Objective for Judging {
    type Head = Judge;
    type Example = (Hearing, Verdict);
    const NAME: &'static str = "judge";
    const BATCH: usize = 16;
    const WEIGHT_DECAY: f32 = 0.1;

    fn loss(&self, judge: &Judge, batch: &[&Self::Example], feed: &mut Feed, _: &mut ChaCha8Rng) -> Option<Tensor<1>> {
        let logits = judge.forward(batch.iter().map(|(hearing, _)| hearing), feed);
        let labels = feed.rows(batch.iter().map(|(_, label)| Verdict::ALL.map(|verdict| flag(verdict == *label))));
        Some(cross_entropy(logits, labels))
    }
}
