//! Normalising names and splitting text into sentences and words.

mod names;
mod sentences;
mod words;
mod wrapping;

pub use names::{fold, fold_relation, spell_out};
pub use sentences::{opening, sentences};
pub use words::{Word, run_together, stem, terms, words};
