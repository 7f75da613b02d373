//! Normalising names and splitting text into sentences and words.

mod attribution;
mod english;
mod names;
mod sentences;
mod words;
mod wrapping;

pub use attribution::{is_about_speech, reported};
pub use english::{is_function_word, is_negated, state};
pub use names::{fold, fold_relation, spell_out};
pub use sentences::{opening, sentences};
pub use words::{Word, run_together, stem, terms, words};
