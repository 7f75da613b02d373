//! Short ways to build the messages that wrap a `oneof`.

use super::{Document, Entity, Fact, FactFilter, Operation, Record, Relation, TailSet, operation, record};

impl Fact {
    pub fn new(subject: impl Into<String>, relation: impl Into<String>, object: impl Into<String>) -> Self {
        Self { subject: subject.into(), relation: relation.into(), object: object.into(), ..Self::default() }
    }
}

impl Operation {
    pub fn put(record: impl Into<Record>) -> Self {
        operation::Kind::Put(record.into()).into()
    }

    pub fn replace(
        subject: impl Into<String>,
        relation: impl Into<String>,
        objects: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let objects = objects.into_iter().map(Into::into).collect();
        operation::Kind::Replace(TailSet { subject: subject.into(), relation: relation.into(), objects }).into()
    }

    /// Deletes just this fact.
    pub fn delete(Fact { subject, relation, object, .. }: Fact) -> Self {
        operation::Kind::DeleteFacts(FactFilter {
            subject: Some(subject),
            relation: Some(relation),
            object: Some(object),
        })
        .into()
    }
}

impl From<operation::Kind> for Operation {
    fn from(kind: operation::Kind) -> Self {
        Self { kind: Some(kind) }
    }
}

impl From<Entity> for Record {
    fn from(entity: Entity) -> Self {
        Self { kind: Some(record::Kind::Entity(entity)) }
    }
}

impl From<Relation> for Record {
    fn from(relation: Relation) -> Self {
        Self { kind: Some(record::Kind::Relation(relation)) }
    }
}

impl From<Fact> for Record {
    fn from(fact: Fact) -> Self {
        Self { kind: Some(record::Kind::Fact(fact)) }
    }
}

impl From<Document> for Record {
    fn from(document: Document) -> Self {
        Self { kind: Some(record::Kind::Document(document)) }
    }
}
