//! Normalising names and splitting text into sentences and words.

mod names;
mod sentences;
mod words;

pub use names::{fold, fold_relation, spell_out};
pub use sentences::sentences;
pub use words::{Word, run_together, stem, words};
