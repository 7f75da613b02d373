//! What a write may ask for. Things are named by reference: an id, a name or an alias.

use std::sync::Arc;

use serde::Serialize;

use crate::store::{Document, Labels};

/// Something to put. An entity or a relation keeps the fields that are left empty.
#[derive(Debug, Clone, Serialize)]
pub enum Record {
    Entity(Labels),
    Relation {
        labels: Labels,
        single_valued: Option<bool>,
        literal: Option<bool>,
    },
    Fact(Fact),
    /// With a blank vector.
    Document(Arc<Document>),
}

impl Record {
    pub(super) fn has_id(&self) -> bool {
        matches!(self, Self::Entity(labels) | Self::Relation { labels, .. } if !labels.id.is_empty())
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct Fact {
    pub subject: String,
    pub relation: String,
    pub object: String,
    pub sources: Vec<String>,
}

/// An unset field matches anything.
#[derive(Debug, Clone, Default)]
pub struct Filter {
    pub subject: Option<String>,
    pub relation: Option<String>,
    pub object: Option<String>,
}

#[derive(Debug, Clone)]
pub enum Operation {
    Put(Record),
    Replace { subject: String, relation: String, objects: Vec<String> },
    DeleteFacts(Filter),
    DeleteEntity(String),
    DeleteDocument(String),
    RemoveLabels { from: Thing, aliases: Vec<String>, description: bool },
}

impl Operation {
    pub fn puts_fact(&self) -> bool {
        matches!(self, Self::Put(Record::Fact(_)))
    }

    pub(super) fn deleted_document(&self) -> Option<&str> {
        if let Self::DeleteDocument(id) = self { Some(id) } else { None }
    }
}

/// A reference, and what kind of thing it means.
#[derive(Debug, Clone)]
pub enum Thing {
    Entity(String),
    Relation(String),
}
