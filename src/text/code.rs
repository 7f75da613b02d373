//! Tells code from prose.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

/// The bytes of Markdown's fenced blocks, in order. Indented ones are left out: plain text is often indented.
pub fn fenced_code(text: &str) -> Vec<Range<usize>> {
    let blocks = Parser::new(text).into_offset_iter();
    blocks
        .filter(|(event, _)| matches!(event, Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_)))))
        .map(|(_, bytes)| bytes)
        .collect()
}
