//! Normalising names and splitting text into sentences and words.

mod attribution;
mod code;
mod english;
mod errors;
mod names;
mod sentences;
mod values;
mod words;
mod wrapping;

pub use attribution::reported;
pub use code::fenced_code;
pub use english::{affirmed, is_function_word, is_negated, points_back, shares_subject, starts_with_pronoun, state};
pub use errors::root_cause;
pub use names::{fold, fold_relation, spell_out};
pub use sentences::{opening, sentences};
pub use values::{is_part_of, is_scale, same_number, spoken};
pub use words::{Word, run_together, stem, terms, words};
