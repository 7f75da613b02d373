//! Trained heads as a safetensors file that records the models beneath them.

use burn::{
    module::{ModuleVisitor, Param},
    prelude::{Module, Tensor},
    store::{ModuleSnapshot, SafetensorsStore},
};
use safetensors::SafeTensors;

use super::TaskError;
use crate::encoder::EncoderIdentity;

/// Its value lists the encoder, and then any cross-encoder.
const MODELS: &str = "encoder";
/// Training gives none near this. Larger ones can overflow, and make every score NaN.
const LARGEST_WEIGHT: f32 = 1e4;

/// One task's heads.
#[derive(Debug, Clone, Copy)]
pub struct HeadsFile {
    /// As `factmem train` calls it.
    pub task: &'static str,
    /// The flag by which `factmem serve` takes them.
    pub flag: &'static str,
    /// Those that were trained for the default models.
    pub shipped: &'static [u8],
}

impl HeadsFile {
    /// Fills `heads` from a file, unless that was trained on another encoder.
    pub(super) fn load<M: Module>(self, heads: M, file: &[u8], encoder: &EncoderIdentity) -> Result<M, TaskError> {
        let Self { task, flag, .. } = self;
        let trained_on = self.trained_on(file)?;
        if trained_on.fingerprint != encoder.fingerprint {
            return Err(TaskError::OtherEncoder {
                trained_on: trained_on.name,
                given: encoder.name.clone(),
                task,
                flag,
            });
        }
        self.fill(heads, file)
    }

    /// The encoder that a file names.
    pub(super) fn trained_on(self, file: &[u8]) -> Result<EncoderIdentity, TaskError> {
        Ok(models(file).map_err(|cause| TaskError::Weights { cause, task: self.task })?.swap_remove(0))
    }

    /// For heads that read none of the encoder's vectors.
    pub(super) fn fill<M: Module>(self, mut heads: M, file: &[u8]) -> Result<M, TaskError> {
        let unreadable = |cause| TaskError::Weights { cause, task: self.task };
        let filled = heads.load_from(&mut SafetensorsStore::from_bytes(Some(file.to_vec())));
        filled.map_err(|cause| unreadable(cause.to_string()))?;
        let mut plausible = Plausible(true);
        heads.visit(&mut plausible);
        plausible.0.then_some(heads).ok_or_else(|| unreadable(format!("one is not a number within ±{LARGEST_WEIGHT}")))
    }
}

/// Whether all the weights that it has visited are.
struct Plausible(bool);

impl ModuleVisitor for Plausible {
    fn visit_float<const D: usize>(&mut self, weights: &Param<Tensor<D>>) {
        let values: Result<Vec<f32>, _> = weights.val().try_into_vec_as();
        self.0 &= values.is_ok_and(|values| values.iter().all(|value| value.abs() <= LARGEST_WEIGHT));
    }
}

pub fn save(
    heads: &impl Module,
    encoder: &EncoderIdentity,
    cross_encoder: Option<&EncoderIdentity>,
) -> Result<Vec<u8>, TaskError> {
    let unsaved = |cause: &dyn std::error::Error| TaskError::Unsaved(cause.to_string());
    let models = [encoder].into_iter().chain(cross_encoder).map(serde_json::to_string);
    let models = models.collect::<Result<String, _>>().map_err(|cause| unsaved(&cause))?;
    // One key: several would be written in any order, and the same heads would not give the same file.
    let mut store = SafetensorsStore::from_bytes(None).clear_metadata().metadata(MODELS, models);
    heads.save_into(&mut store).and_then(|()| store.get_bytes()).map_err(|cause| unsaved(&cause))
}

pub fn was_trained_in(file: &[u8], cross_encoder: &EncoderIdentity) -> bool {
    models(file).is_ok_and(|models| models.get(1).is_some_and(|model| model.fingerprint == cross_encoder.fingerprint))
}

/// At least one.
fn models(file: &[u8]) -> Result<Vec<EncoderIdentity>, String> {
    let (_, header) = SafeTensors::read_metadata(file).map_err(|cause| cause.to_string())?;
    let recorded = header.metadata().as_ref().and_then(|metadata| metadata.get(MODELS)).map_or("", String::as_str);
    let models: Vec<_> = serde_json::Deserializer::from_str(recorded).into_iter().map_while(Result::ok).collect();
    Some(models).filter(|models| !models.is_empty()).ok_or_else(|| "they do not name their encoder".into())
}
