//! The cross-encoder that says how well a text answers a query. Three tasks share it.

use std::sync::Arc;

use itertools::Itertools;

use super::TaskError;
use crate::encoder::{CrossEncoder, Encoder, LazyCrossEncoder};

pub const DEFAULT_RERANKER: &str = "cross-encoder/ms-marco-MiniLM-L6-v2";

/// Clones share the model, which is loaded on first use.
#[derive(Clone)]
pub struct Relevance(LazyCrossEncoder);

impl Relevance {
    pub fn new(model: &str, beside: &Encoder) -> Self {
        Self(LazyCrossEncoder::new(model, "--reranker", beside))
    }

    pub(super) async fn model(&self) -> Result<Arc<CrossEncoder>, TaskError> {
        let model = self.0.get().await?;
        let labels = model.labels().len();
        if labels > 1 {
            return Err(TaskError::NotAReranker { model: model.identity().name.clone(), labels });
        }
        Ok(model)
    }

    /// A logit for each text. Of the query and of each text, `most` tokens are read.
    pub(super) async fn logits(&self, query: &str, texts: Vec<&str>, most: usize) -> Result<Vec<f32>, TaskError> {
        if texts.is_empty() {
            return Ok(Vec::new());
        }
        let model = self.model().await?;
        let query = model.opening(query, most)?;
        let pairs = texts
            .into_iter()
            .map(|text| model.opening(text, most).map(|text| model.pair(&query, &text).0))
            .try_collect()?;
        Ok(model.classify(pairs).await?)
    }
}
