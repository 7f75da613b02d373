//! Sources that quote a document, as in `notes/outage.md#"The disk filled up."`.

use itertools::Itertools;

use crate::{store::Document, text::sentences};

/// What parts a document's id from the quoted text.
const MARK: &str = "#\"";

/// The source that quotes some text of a document. How the text is wrapped makes no difference.
pub fn quote(document: &str, text: &str) -> String {
    format!("{document}{MARK}{}\"", text.split_whitespace().format(" "))
}

/// The id of the document that a source quotes. There are several only if the id or the text holds the mark too.
pub(super) fn quoted(source: &str) -> impl Iterator<Item = &str> {
    source.strip_suffix('"').into_iter().flat_map(|open| open.match_indices(MARK)).map(|(at, _)| &source[..at])
}

/// The ids of the documents that a source may cite, as a whole or by a quote.
pub(super) fn cited(source: &str) -> impl Iterator<Item = &str> {
    [source].into_iter().chain(quoted(source))
}

/// The quotes of each of its sentences, and of each two that follow one another.
pub(super) fn quotes(Document { id, text, .. }: &Document) -> impl Iterator<Item = String> {
    let singles = sentences(text);
    let pairs = singles.iter().tuple_windows().map(|(first, second)| first.start..second.end).collect_vec();
    singles.into_iter().chain(pairs).map(|span| quote(id, &text[span]))
}
