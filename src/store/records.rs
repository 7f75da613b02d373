//! The things that a memory holds. Their fields, in order, are the stored format.

use std::{collections::BTreeMap, iter::once, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{
    index::{Vector, Worded},
    text::{opening, spell_out},
};

/// An entity's number within its namespace. Never reused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct EntityId(pub u32);

/// A relation's number within its namespace. Never reused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RelationId(pub u32);

/// A fact.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Triple {
    pub subject: EntityId,
    pub relation: RelationId,
    pub object: EntityId,
}

/// What people call an entity or a relation.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Labels {
    /// The id that clients see.
    pub id: String,
    pub name: String,
    pub aliases: Vec<String>,
    pub description: String,
}

impl Labels {
    /// Whether it says no more than a reference in a fact does.
    pub fn is_bare(&self) -> bool {
        self.id == self.name && self.aliases.is_empty() && self.description.is_empty()
    }

    /// The name, then the aliases.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        once(&self.name).chain(&self.aliases).map(String::as_str)
    }
}

/// An entity, or a value of a literal relation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entity {
    pub labels: Labels,
    /// A value is named by its text alone, and lives only while some fact holds it.
    pub is_value: bool,
    /// The embedding of [`Self::text`].
    pub vector: Vector,
}

impl Entity {
    /// What the encoder reads of it.
    pub fn text(&self) -> String {
        match &self.labels {
            Labels { name, description, .. } if description.is_empty() => name.clone(),
            Labels { name, description, .. } => format!("{name}, {description}"),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Relation {
    pub labels: Labels,
    pub single_valued: bool,
    pub literal: bool,
    /// The embeddings of [`Self::texts`].
    pub vectors: Vec<Vector>,
}

impl Relation {
    const MOST_WORDS: usize = 8;
    const MOST_ALIASES: usize = 32;

    /// The name in plain words.
    pub fn phrase(&self) -> String {
        Some(spell_out(&self.labels.name))
            .filter(|phrase| !phrase.is_empty())
            .unwrap_or_else(|| self.labels.name.clone())
    }

    /// What the encoder reads of it: the name, its words one by one, the aliases, the description.
    pub fn texts(&self) -> Vec<String> {
        let Labels { aliases, description, .. } = &self.labels;
        let phrase = self.phrase();
        let words = phrase.split(' ').take(Self::MOST_WORDS).map(String::from);
        let aliases = aliases.iter().take(Self::MOST_ALIASES).map(|alias| spell_out(alias));
        let description = Some(description.clone()).filter(|text| !text.is_empty());
        once(phrase.clone()).chain(words).chain(aliases).chain(description).collect()
    }

    /// [`Self::vectors`] by kind: the name's, its words', the aliases', and the description's if any.
    pub fn vectors_by_kind(&self) -> [&[Vector]; 4] {
        let aliases = self.labels.aliases.len().min(Self::MOST_ALIASES);
        let described = usize::from(!self.labels.description.is_empty());
        let (rest, description) = self.vectors.split_at(self.vectors.len() - described);
        let (rest, aliases) = rest.split_at(rest.len() - aliases);
        let (name, words) = rest.split_at(1);
        [name, words, aliases, description]
    }
}

pub type Metadata = BTreeMap<String, String>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Document {
    pub id: Arc<str>,
    pub title: String,
    pub text: Arc<str>,
    pub metadata: Metadata,
    /// The embedding of [`Self::lead`].
    pub vector: Vector,
}

impl Document {
    const TITLE_BYTES: usize = 256;
    /// About a hundred tokens. Keywords find the rest.
    const LEAD_BYTES: usize = 512;

    /// The claim that it reviews, if it is a fact-check.
    pub fn claim(&self) -> Option<&str> {
        self.field("claim")
    }

    /// A metadata value that is not blank, by its key in any case.
    pub fn field(&self, key: &str) -> Option<&str> {
        let value = self.metadata.iter().find(|(own, _)| own.eq_ignore_ascii_case(key)).map(|(_, value)| value.trim());
        value.filter(|value| !value.is_empty())
    }

    /// What the encoder reads of it: the title, any claim, and the start of the text.
    pub fn lead(&self) -> String {
        let title = opening(&self.title, Self::TITLE_BYTES);
        let claim = self.claim().filter(|claim| !self.text.starts_with(claim)).map(|claim| format!("{claim}\n"));
        let rest = claim.unwrap_or_default() + opening(self.text.trim_start(), Self::LEAD_BYTES);
        format!("{title}\n{}", opening(&rest, Self::LEAD_BYTES - title.len()))
    }

    /// Whether it has each of these keys, with that value.
    pub fn has(&self, wanted: &Metadata) -> bool {
        wanted.iter().all(|(key, value)| self.metadata.get(key) == Some(value))
    }

    /// What a client put.
    pub fn stated(&self) -> (&str, &str, &Metadata) {
        (&self.title, &self.text, &self.metadata)
    }
}

impl Worded for Document {
    /// The title and any claim count twice.
    fn wording(&self) -> String {
        let heading = [&self.title, self.claim().unwrap_or_default()].join("\n");
        [&heading, &heading, &*self.text].join("\n")
    }
}

/// Where a fact came from.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Provenance {
    /// Sorted, and each once.
    pub sources: Vec<Arc<str>>,
    pub origin: Origin,
}

/// What may remove a fact unasked.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Origin {
    /// A write or a plain import put it, so no sync removes it.
    #[default]
    Stated,
    /// Only syncs put it, and it goes with its last source.
    Synced,
    /// It replaced a synced fact, and goes when a sync changes its head pair.
    Correction,
    /// As [`Self::Stated`], and it was also put with no source, so it outlasts the documents that it cites.
    Vouched,
}

impl Origin {
    pub fn is_stated(self) -> bool {
        matches!(self, Self::Stated | Self::Vouched)
    }
}

/// A sync's name, and a hash of how it refers to a head pair, an entity, a relation or a document.
pub type ClaimKey = (Arc<str>, u128);

/// What a sync last said of one thing. It holds hashes in place of names, so that no purge need look here.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    /// Of the records.
    pub digest: u128,
    pub facts: Vec<Triple>,
    pub entity: Option<EntityId>,
    /// Of the facts' sources, or of the entity's aliases and description.
    pub texts: Vec<u64>,
}
