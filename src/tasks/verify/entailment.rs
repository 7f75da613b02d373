//! The model that says whether a premise shows a claim to be true, false or neither.

use std::{ops::Index, sync::Arc};

use itertools::Itertools;

use super::Verdict;
use crate::{
    encoder::{CrossEncoder, LazyCrossEncoder},
    tasks::{TaskError, layers::softmax},
};

pub const DEFAULT_ENTAILMENT: &str = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli";

/// How a checkpoint's labels may start, for each of [`Verdict::ALL`].
const LABELS: [[&str; 2]; 3] = [["entail", "support"], ["contradict", "refute"], ["neutral", "not"]];

/// It is loaded on first use.
pub struct Entailment(LazyCrossEncoder);

/// A probability for each of [`Verdict::ALL`].
#[derive(Debug, Clone, Copy)]
pub struct Odds(pub [f32; 3]);

impl Odds {
    pub fn likeliest(self) -> Verdict {
        Verdict::ALL.into_iter().max_by(|&a, &b| self[a].total_cmp(&self[b])).unwrap_or(Verdict::NotEnoughInfo)
    }
}

impl Index<Verdict> for Odds {
    type Output = f32;

    fn index(&self, verdict: Verdict) -> &f32 {
        &self.0[verdict as usize]
    }
}

impl Entailment {
    pub fn new(model: LazyCrossEncoder) -> Self {
        Self(model)
    }

    /// For each premise and hypothesis. Of either, half the model's window is read.
    pub async fn judge(&self, pairs: Vec<[&str; 2]>) -> Result<Vec<Odds>, TaskError> {
        if pairs.is_empty() {
            return Ok(Vec::new());
        }
        let (model, order) = self.model().await?;
        let sequences = pairs.into_iter().map(|texts| {
            let [premise, hypothesis] = texts.map(|text| model.opening(text, usize::MAX));
            Ok::<_, TaskError>(model.pair(&premise?, &hypothesis?).0)
        });
        let logits = model.classify(sequences.try_collect()?).await?;
        Ok(logits
            .chunks_exact(order.len())
            .map(softmax)
            .map(|chances| Odds(order.map(|label| chances[label])))
            .collect())
    }

    pub(super) async fn reads_whole(&self, text: &str) -> Result<bool, TaskError> {
        let (model, _) = self.model().await?;
        Ok(model.tokenize(text)?.ids.len() <= model.room() / 2)
    }

    /// With the place of each verdict among its outputs.
    async fn model(&self) -> Result<(Arc<CrossEncoder>, [usize; 3]), TaskError> {
        let model = self.0.get().await?;
        let place = |starts: &[&str; 2]| {
            model.labels().position(|label| starts.iter().any(|start| label.to_lowercase().starts_with(start)))
        };
        let order = LABELS.iter().filter_map(place).collect_array().filter(|_| model.labels().len() == LABELS.len());
        let order = order.ok_or_else(|| TaskError::NotEntailment { model: model.identity().name.clone() })?;
        Ok((model, order))
    }
}
