//! RDF, as N-Triples or Turtle. An IRI is an id.

mod reader;
mod vocabulary;
mod writer;

pub use reader::{Graph, read};
pub use writer::RdfWriter;
