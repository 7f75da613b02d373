//! Splits text into sentences.

use unicode_segmentation::UnicodeSegmentation;

/// By Unicode's rules, under which a line break also ends a sentence.
pub fn sentences(text: &str) -> impl Iterator<Item = &str> {
    text.unicode_sentences().map(str::trim)
}
