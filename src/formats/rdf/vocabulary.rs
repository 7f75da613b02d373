//! The IRIs that mean more than a fact, and the IRIs of ids that are none.

use oxrdf::{NamedNode, NamedNodeRef};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

pub use oxrdf::vocab::{
    rdf::{OBJECT, PREDICATE, PROPERTY, SUBJECT, TYPE},
    rdfs::{COMMENT, LABEL},
};

pub const PREFERRED_LABEL: NamedNodeRef = NamedNodeRef::new_unchecked("http://www.w3.org/2004/02/skos/core#prefLabel");
pub const ALIAS: NamedNodeRef = NamedNodeRef::new_unchecked("http://www.w3.org/2004/02/skos/core#altLabel");
pub const SINGLE_VALUED: NamedNodeRef = NamedNodeRef::new_unchecked("http://www.w3.org/2002/07/owl#FunctionalProperty");
pub const LITERAL_VALUED: NamedNodeRef = NamedNodeRef::new_unchecked("http://www.w3.org/2002/07/owl#DatatypeProperty");
pub const ENTITY_VALUED: NamedNodeRef = NamedNodeRef::new_unchecked("http://www.w3.org/2002/07/owl#ObjectProperty");
/// Of a reified statement.
pub const SOURCE: NamedNodeRef = NamedNodeRef::new_unchecked("urn:factmem:source");
/// Its object is a whole document, as JSON.
pub const DOCUMENT: NamedNodeRef = NamedNodeRef::new_unchecked("urn:factmem:document");

pub const ENTITY: &str = "urn:factmem:entity:";
pub const RELATION: &str = "urn:factmem:relation:";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// The id under a prefix, which is [`ENTITY`] or [`RELATION`].
pub fn wrapped(prefix: &str, id: &str) -> NamedNode {
    NamedNode::new_unchecked(format!("{prefix}{}", utf8_percent_encode(id, ESCAPED)))
}

/// The id itself, if it is an IRI that [`id`] gives back and that an import takes for no more.
pub fn iri(prefix: &str, id: &str) -> NamedNode {
    let special = [LABEL, PREFERRED_LABEL, ALIAS, COMMENT, PROPERTY, SINGLE_VALUED, LITERAL_VALUED, ENTITY_VALUED];
    let is_plain = |iri: &NamedNode| !special.contains(&iri.as_ref()) && !id.starts_with("urn:factmem:");
    NamedNode::new(id).ok().filter(is_plain).unwrap_or_else(|| wrapped(prefix, id))
}

pub fn id(iri: &str) -> String {
    let wrapped = iri.strip_prefix(ENTITY).or_else(|| iri.strip_prefix(RELATION));
    wrapped.map_or_else(|| iri.into(), |id| percent_decode_str(id).decode_utf8_lossy().into())
}

/// A name for a thing with no label: the last part of its IRI.
pub fn local_name(iri: &str) -> String {
    let last = iri.rsplit(['/', '#', ':']).find(|part| !part.is_empty()).unwrap_or(iri);
    percent_decode_str(last).decode_utf8_lossy().into()
}
