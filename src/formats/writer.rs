//! Writes an export in any format.

use std::io::{self, Write};

use super::{Format, rdf::RdfWriter, table::TableWriter};
use crate::api::Record;

/// Takes records in the order of an export: relations, entities, facts, then documents.
pub trait Writer {
    fn write(&mut self, record: Record) -> io::Result<()>;

    /// Writes whatever was held back.
    fn finish(self: Box<Self>) -> io::Result<()> {
        Ok(())
    }
}

pub fn writer<'a>(format: Format, out: impl Write + 'a) -> io::Result<Box<dyn Writer + 'a>> {
    Ok(match format {
        Format::Jsonl => Box::new(JsonLines(out)),
        Format::Csv => Box::new(TableWriter::new(out, b',')?),
        Format::Tsv => Box::new(TableWriter::new(out, b'\t')?),
        Format::Nt => Box::new(RdfWriter::n_triples(out)),
        Format::Ttl => Box::new(RdfWriter::turtle(out)),
        Format::Text => {
            return Err(io::Error::other("text files are only imported. Export JSON Lines, or pass --format"));
        }
        Format::Xlsx => {
            return Err(io::Error::other("workbooks are only imported. Export CSV, which spreadsheets open"));
        }
    })
}

struct JsonLines<W>(W);

impl<W: Write> Writer for JsonLines<W> {
    fn write(&mut self, record: Record) -> io::Result<()> {
        serde_json::to_writer(&mut self.0, &record)?;
        writeln!(self.0)
    }
}
