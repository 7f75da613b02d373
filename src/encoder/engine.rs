//! Chooses where and how the transformer runs.

use std::{fmt, thread::available_parallelism};

use burn::{
    prelude::*,
    tensor::{DeviceType, FloatDType},
};
use itertools::iproduct;

use super::{
    EncoderError,
    config::TransformerConfig,
    fused::{FusedTransformer, Kernel},
    padding::Shape,
    tokens::{Batch, Output},
    transformer::Transformer,
};

/// The texts and tokens of the batches whose kernels a GPU compiles before it serves: a question, its words, some passages.
const WARM_UP: [(usize, usize); 4] = [(1, 16), (8, 16), (32, 32), (32, 128)];

/// Where the encoder runs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum DeviceChoice {
    /// A real GPU if there is one, else the CPU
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
    /// Fused, quantised layers. On a GPU, f16 products if it has them
    #[default]
    Int8,
    /// The plain burn model
    F32,
}

pub(super) enum Engine {
    Fused(FusedTransformer),
    Cpu(Transformer),
    /// With its arithmetic and its name.
    Gpu(Transformer, String),
}

impl Engine {
    pub fn new(transformer: Transformer, choice: DeviceChoice, precision: Precision) -> Result<Self, EncoderError> {
        if let Some(gpu) = find_gpu(choice)? {
            return Self::on_gpu(transformer.to_device(&gpu), &gpu, precision);
        }
        Ok(if precision == Precision::Int8 && FusedTransformer::supports(transformer.config()) {
            Self::Fused(FusedTransformer::new(&transformer, Kernel::fastest())?)
        } else {
            Self::Cpu(transformer)
        })
    }

    fn on_gpu(model: Transformer, gpu: &Device, precision: Precision) -> Result<Self, EncoderError> {
        let name = gpu.identity().map(|identity| identity.name).unwrap_or_default();
        let engine = match precision != Precision::F32 && gpu.supports_dtype(FloatDType::F16) {
            true => Self::Gpu(model.with_half_products(), format!("f16, {name}")),
            false => Self::Gpu(model, format!("f32, {name}")),
        };
        for ((texts, length), output) in iproduct!(WARM_UP, [Output::Sum, Output::First]) {
            engine.forward(&Batch::blank(texts, length.min(engine.config().window()), output), &mut || 0)?;
        }
        Ok(engine)
    }

    pub fn config(&self) -> &TransformerConfig {
        match self {
            Self::Fused(model) => model.config(),
            Self::Cpu(model) | Self::Gpu(model, _) => model.config(),
        }
    }

    /// How many batches run at once.
    pub fn workers(&self) -> usize {
        match self {
            Self::Fused(_) | Self::Cpu(_) => available_parallelism().map_or(1, usize::from),
            Self::Gpu(..) => 1,
        }
    }

    /// A core is fastest on a batch that stays in its cache, a GPU on one that fills it.
    pub fn batch_tokens(&self) -> usize {
        match self {
            Self::Fused(_) | Self::Cpu(_) => 256,
            Self::Gpu(..) => 8192,
        }
    }

    /// Whether so many texts can share a batch with one of this length. The fused layers pad nothing.
    pub fn can_pad(&self, texts: usize, length: usize) -> bool {
        matches!(self, Self::Fused(_)) || texts * length <= 2 * self.batch_tokens()
    }

    /// The multiplications in its linear layers.
    pub fn work_per_token(&self) -> usize {
        let config = self.config();
        config.num_hidden_layers * config.hidden_size * (4 * config.hidden_size + 2 * config.intermediate_size)
    }

    /// Returns the batch's output, row by row. `between_layers` says how many other workers are idle.
    pub fn forward(&self, batch: &Batch, between_layers: &mut dyn FnMut() -> usize) -> Result<Vec<f32>, EncoderError> {
        let (model, shape) = match self {
            Self::Fused(model) => return Ok(model.forward(batch, between_layers)),
            Self::Cpu(model) => (model, Shape::snug(&batch.texts)),
            Self::Gpu(model, _) => (model, Shape::snug(&batch.texts).bucketed()),
        };
        model.states(batch, shape, &mut || _ = between_layers()).try_into_vec_as().map_err(EncoderError::failed)
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Fused(model) => write!(f, "CPU, int8, {:?} kernel", model.kernel()),
            Self::Cpu(_) => write!(f, "CPU, f32"),
            Self::Gpu(_, name) => write!(f, "wgpu, {name}"),
        }
    }
}

fn find_gpu(choice: DeviceChoice) -> Result<Option<Device>, EncoderError> {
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
