//! Chooses where and how the transformer runs.

use std::{fmt, thread::available_parallelism};

use burn::{prelude::*, tensor::DeviceType};

use super::{
    EncoderError,
    config::TransformerConfig,
    fused::{FusedTransformer, Kernel},
    gpu::GpuTransformer,
    tokens::Batch,
    transformer::Transformer,
    word_table::WordTable,
};

/// A core is fastest on a batch that stays in its cache, a GPU on one that fills it.
const CPU_BATCH_TOKENS: usize = 256;
const GPU_BATCH_TOKENS: usize = 8192;

/// Where the encoder runs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum DeviceChoice {
    /// A real GPU if there is one that can run the model, else the CPU
    #[default]
    Auto,
    /// Any wgpu adapter, a software one included
    Gpu,
    /// The CPU
    Cpu,
}

/// The encoder's arithmetic.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Precision {
    /// Fused layers: quantised on the CPU, and in f16 on a GPU that has it
    #[default]
    Int8,
    /// The plain burn model
    F32,
}

pub(super) struct Engine {
    path: Path,
    /// Its name, if the model is on one.
    gpu: Option<String>,
}

enum Path {
    Fused(Box<FusedTransformer>),
    Gpu(Box<GpuTransformer>),
    Plain(Box<Transformer>),
}

impl Engine {
    pub fn new(model: Transformer, choice: DeviceChoice, precision: Precision) -> Result<Self, EncoderError> {
        match find_gpu(choice)?.map(|gpu| EncoderError::catching(|| Self::on_gpu(&model, &gpu, precision))) {
            Some(Err(error)) if choice == DeviceChoice::Auto => {
                tracing::warn!("the GPU cannot run a model, so the CPU does: {error}");
                Self::on_cpu(model, precision)
            }
            Some(outcome) => outcome,
            None => Self::on_cpu(model, precision),
        }
    }

    fn on_gpu(model: &Transformer, gpu: &Device, precision: Precision) -> Result<Self, EncoderError> {
        let path = if precision == Precision::Int8 && GpuTransformer::supports(model.config()) {
            let model = GpuTransformer::new(model, gpu);
            model.warm_up().map(|()| Path::Gpu(model.into()))?
        } else {
            Path::Plain(model.clone().to_device(gpu).into())
        };
        Ok(Self { path, gpu: Some(gpu.identity().map(|identity| identity.name).unwrap_or_default()) })
    }

    fn on_cpu(model: Transformer, precision: Precision) -> Result<Self, EncoderError> {
        let path = if precision == Precision::Int8 && FusedTransformer::supports(model.config()) {
            Path::Fused(FusedTransformer::new(&model, Kernel::fastest())?.into())
        } else {
            Path::Plain(model.into())
        };
        Ok(Self { path, gpu: None })
    }

    pub fn config(&self) -> &TransformerConfig {
        match &self.path {
            Path::Fused(model) => model.config(),
            Path::Gpu(model) => model.config(),
            Path::Plain(model) => model.config(),
        }
    }

    /// The word embeddings, if it keeps them in this form.
    pub fn words(&self) -> Option<&WordTable> {
        if let Path::Fused(model) = &self.path { Some(model.words()) } else { None }
    }

    pub fn is_on_gpu(&self) -> bool {
        self.gpu.is_some()
    }

    /// How many batches run at once.
    pub fn workers(&self) -> usize {
        if self.is_on_gpu() { 1 } else { available_parallelism().map_or(1, usize::from) }
    }

    pub fn batch_tokens(&self) -> usize {
        if self.is_on_gpu() { GPU_BATCH_TOKENS } else { CPU_BATCH_TOKENS }
    }

    /// Whether so many texts can share a batch with one of this length. The plain model pads, and a GPU limits a buffer's size.
    pub fn can_batch(&self, texts: usize, length: usize) -> bool {
        matches!(self.path, Path::Fused(_)) || texts * length <= 2 * self.batch_tokens()
    }

    /// The multiplications in its linear layers.
    pub fn work_per_token(&self) -> usize {
        let config = self.config();
        config.num_hidden_layers * config.hidden_size * (4 * config.hidden_size + 2 * config.intermediate_size)
    }

    /// Returns the batch's output, row by row. `between_layers` says how many other workers are idle.
    pub fn forward(&self, batch: &Batch, between_layers: &mut dyn FnMut() -> usize) -> Result<Vec<f32>, EncoderError> {
        match &self.path {
            Path::Fused(model) => Ok(model.forward(batch, between_layers)),
            Path::Gpu(model) => model.forward(batch, &mut || _ = between_layers()),
            Path::Plain(model) => model.forward(batch, &mut || _ = between_layers()),
        }
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.path, self.gpu.as_deref().unwrap_or("CPU")) {
            (Path::Fused(model), cpu) => write!(f, "{cpu}, int8, {:?} kernel", model.kernel()),
            (Path::Gpu(model), gpu) => write!(f, "{gpu}, {}, fused", model.dtype().name()),
            (Path::Plain(_), device) => write!(f, "{device}, f32"),
        }
    }
}

pub(super) fn find_gpu(choice: DeviceChoice) -> Result<Option<Device>, EncoderError> {
    if choice == DeviceChoice::Cpu {
        return Ok(None);
    }
    let adapters = Device::enumerate(DeviceType::Wgpu).into_vec();
    let first = |kind| Some(Device::wgpu(kind)).filter(|device| adapters.contains(device));
    let hardware = [DeviceKind::DiscreteGpu(0), DeviceKind::IntegratedGpu(0), DeviceKind::VirtualGpu(0)];
    match (hardware.into_iter().find_map(first), choice) {
        (None, DeviceChoice::Gpu) => first(DeviceKind::Cpu).map(Some).ok_or(EncoderError::NoGpu),
        (found, _) => Ok(found),
    }
}
