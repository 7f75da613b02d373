//! The readers of the memory: each a model, its pipeline and its training.

pub mod answer;
mod error;
mod feed;
mod layers;
pub mod metrics;
mod training;
mod weights;

pub use error::TaskError;
