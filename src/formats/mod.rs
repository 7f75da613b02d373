//! Files in and out.

mod bounds;
mod claim_review;
mod corpus;
mod error;
mod input;
mod json_lines;
mod literals;
mod mcp;
mod prose;
mod rdf;
mod reader;
mod table;
mod thesaurus;
mod writer;

use std::path::Path;

pub use error::{FormatError, Place};
pub use input::{Input, read_lines, read_text};
pub use json_lines::{parse_row, read_rows};
pub use reader::{ReadOptions, Reader};
pub use thesaurus::{read_verbnet, read_wordnet};
pub use writer::{Writer, writer};

/// A kind of file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Native records, a BEIR corpus, ClaimReview, or the MCP memory server's lines
    Jsonl,
    /// Separated by commas, semicolons, tabs or bars
    Csv,
    /// Separated by tabs
    Tsv,
    /// An Excel or OpenDocument workbook. Import only
    Xlsx,
    /// N-Triples
    Nt,
    /// Turtle
    Ttl,
    /// Text or Markdown, a document in each file. Import only
    #[value(aliases = ["md", "txt"])]
    Text,
}

impl Format {
    /// What a file's name says it is, whether or not that ends in `.gz`.
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?.to_lowercase();
        Some(match name.trim_end_matches(".gz").rsplit_once('.')?.1 {
            "jsonl" | "ndjson" | "json" | "jsonld" => Self::Jsonl,
            "csv" => Self::Csv,
            "txt" | "text" | "md" | "markdown" | "mdx" | "rst" => Self::Text,
            "tsv" | "tab" => Self::Tsv,
            "xlsx" | "xlsm" | "xlsb" | "xls" | "ods" => Self::Xlsx,
            "nt" => Self::Nt,
            "ttl" => Self::Ttl,
            _ => return None,
        })
    }
}
