//! The most that a call may bring or hold. Each is set above what users really bring.

use std::collections::BTreeMap;

use super::admission::MOST_CALLS;
use crate::{
    api::{MOST_MESSAGE_BYTES, MOST_MESSAGE_ITEMS},
    memory::MOST_NAMESPACES,
    tasks::answer::MOST_WORDS,
};

pub const MOST_NAMESPACE_BYTES: usize = 128;
/// For an id, a name, a value, a description or a question.
pub const MOST_TEXT_BYTES: usize = 16 << 10;
/// With its metadata, a document fits a message that stock clients accept.
pub const MOST_DOCUMENT_BYTES: usize = 2 << 20;
/// For the aliases, the sources or the metadata of one record together.
pub const MOST_LIST_BYTES: usize = 256 << 10;
pub const MOST_OPERATIONS: usize = 1_000_000;
/// For all imports together, as each is held in memory until it is whole.
pub const MOST_IMPORT_BYTES: u64 = 4 << 30;
pub const MOST_PASSAGES: usize = 10_000;
/// For a call's passages together: a few minutes' work for two cores.
pub const MOST_PASSAGE_BYTES: usize = 8 << 20;
/// So many embeddings of the default encoder fit a message that stock clients accept.
pub const MOST_EMBEDDINGS: usize = 2048;
pub const MOST_RESULTS: usize = 1000;
pub const LARGEST_PAGE: usize = 10_000;
/// Watches, exports and backups together.
pub const MOST_STREAMS: usize = 1024;

/// As `Info` lists them.
pub fn by_name() -> BTreeMap<String, u64> {
    let limits = [
        ("calls", MOST_CALLS as usize),
        ("document_bytes", MOST_DOCUMENT_BYTES),
        ("embed_texts", MOST_EMBEDDINGS),
        ("list_bytes", MOST_LIST_BYTES),
        ("message_bytes", MOST_MESSAGE_BYTES),
        ("message_items", MOST_MESSAGE_ITEMS),
        ("namespace_bytes", MOST_NAMESPACE_BYTES),
        ("namespaces", MOST_NAMESPACES),
        ("operations", MOST_OPERATIONS),
        ("page_items", LARGEST_PAGE),
        ("passage_bytes", MOST_PASSAGE_BYTES),
        ("passages", MOST_PASSAGES),
        ("question_words", MOST_WORDS),
        ("results", MOST_RESULTS),
        ("streams", MOST_STREAMS),
        ("text_bytes", MOST_TEXT_BYTES),
    ];
    let limits = limits.into_iter().map(|(name, most)| (name, most as u64));
    limits.chain([("import_bytes", MOST_IMPORT_BYTES)]).map(|(name, most)| (name.into(), most)).collect()
}
