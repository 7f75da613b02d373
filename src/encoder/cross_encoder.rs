//! A model that classifies a pair of texts.

use std::{ops::Deref, sync::Arc};

use burn::prelude::*;
use tokio::sync::OnceCell;

use super::{
    Checkpoint, Encoder, EncoderError, EncoderIdentity, PairEncoder,
    classifier::{Classifier, TopLayers},
    tokens::{Output, Sequence},
};

pub struct CrossEncoder {
    pairs: PairEncoder,
    classifier: Classifier,
    checkpoint: Checkpoint,
    identity: EncoderIdentity,
}

impl Deref for CrossEncoder {
    type Target = PairEncoder;

    fn deref(&self) -> &PairEncoder {
        &self.pairs
    }
}

impl CrossEncoder {
    fn load(checkpoint: Checkpoint, name: String, beside: &Encoder) -> Result<Self, EncoderError> {
        let weights = checkpoint.weights()?;
        let pairs = PairEncoder::new(weights.transformer()?, checkpoint.tokenizer(None)?, beside)?;
        tracing::info!("loaded {name}");
        let identity = EncoderIdentity { name, fingerprint: weights.fingerprint()? };
        Ok(Self { classifier: weights.classifier()?, pairs, checkpoint, identity })
    }

    pub fn identity(&self) -> &EncoderIdentity {
        &self.identity
    }

    /// The names of its outputs, in order.
    pub fn labels(&self) -> impl ExactSizeIterator<Item = &String> {
        self.config.id2label.values()
    }

    /// Each pair's logits, end to end.
    pub async fn classify(&self, pairs: Vec<Sequence>) -> Result<Vec<f32>, EncoderError> {
        let firsts = self.run(pairs, Output::First).await?;
        if firsts.is_empty() {
            return Ok(Vec::new());
        }
        let firsts = Tensor::from_data(TensorData::new(firsts.concat(), [firsts.len(), self.width()]), &Device::flex());
        self.classifier.forward(firsts).try_into_vec_as().map_err(EncoderError::failed)
    }

    /// The layers from this one on, read again from the checkpoint.
    pub fn layers_from(&self, layer: usize) -> Result<TopLayers, EncoderError> {
        Ok(TopLayers::new(self.checkpoint.weights()?.transformer()?, self.classifier.clone(), layer))
    }
}

/// A cross-encoder that is downloaded and loaded when it is first needed. Clones share it.
#[derive(Clone)]
pub struct LazyCrossEncoder {
    name: String,
    flag: &'static str,
    beside: Encoder,
    loaded: Arc<OnceCell<Arc<CrossEncoder>>>,
}

impl LazyCrossEncoder {
    /// It shares the encoder's queue and device. `flag` is the one that chose it, for messages.
    pub fn new(name: &str, flag: &'static str, beside: &Encoder) -> Self {
        Self { name: name.into(), flag, beside: beside.clone(), loaded: Arc::default() }
    }

    /// A load that failed is tried again by the next call.
    pub async fn get(&self) -> Result<Arc<CrossEncoder>, EncoderError> {
        if let Some(model) = self.loaded.get() {
            return Ok(Arc::clone(model));
        }
        let Self { name, flag, beside, loaded } = self.clone();
        let load = async move || {
            let checkpoint = Checkpoint::fetch(&name, flag).await?;
            let loading = tokio::task::spawn_blocking(move || CrossEncoder::load(checkpoint, name, &beside));
            loading.await.map_err(EncoderError::failed)?.map(Arc::new)
        };
        // A task of its own, so that a caller's deadline does not throw a download away.
        tokio::spawn(async move { loaded.get_or_try_init(load).await.cloned() }).await.map_err(EncoderError::failed)?
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::encoder::{DeviceChoice, EncoderOptions, Precision};

    /// No call gives an entailment model's logits as they are, so they are checked here.
    #[tokio::test]
    async fn deberta_matches_the_reference_on_both_cpu_paths() {
        #[derive(serde::Deserialize)]
        struct Row {
            premise: String,
            hypothesis: String,
            logits: Vec<f32>,
        }
        let rows: Vec<Row> =
            serde_json::from_str(include_str!("../../tests/fixtures/reference-entailment.json")).unwrap();
        for (precision, tolerance) in [(Precision::F32, 0.002), (Precision::Int8, 0.4)] {
            let encoder = Encoder::load(&EncoderOptions { device: DeviceChoice::Cpu, precision, ..Default::default() })
                .await
                .unwrap();
            let model = LazyCrossEncoder::new("cross-encoder/nli-deberta-v3-xsmall", "", &encoder).get().await.unwrap();
            let ids = |text: &str| model.tokenize(text).unwrap().ids;
            let pairs = rows.iter().map(|row| model.pair(&ids(&row.premise), &ids(&row.hypothesis)).0).collect();
            let (logits, expected) = (model.classify(pairs).await.unwrap(), rows.iter().flat_map(|row| &row.logits));
            let errors: Vec<f32> =
                itertools::zip_eq(logits, expected).map(|(got, expected)| (got - expected).abs()).collect();
            assert!(errors.iter().all(|&error| error < tolerance), "{precision:?}: {errors:?}");
        }
    }
}
