//! Writes records as triples that import back unchanged.

use std::io::{self, Write};

use foldhash::{HashMap, HashSet};
use oxrdf::{BlankNode, Literal, NamedNode, NamedNodeRef, NamedOrBlankNodeRef, Term, TermRef, TripleRef};
use oxttl::{
    NTriplesSerializer, TurtleSerializer, ntriples::LowLevelNTriplesSerializer, turtle::LowLevelTurtleSerializer,
};

use super::vocabulary::{self as words, ENTITY, RELATION, iri, wrapped};
use crate::{
    api::{Entity, Fact, Record, Relation, record::Kind},
    formats::Writer,
};

pub struct RdfWriter<W> {
    out: W,
    syntax: Syntax,
    /// Whether each relation is literal.
    relations: HashMap<String, bool>,
    /// The ids that both an entity and a relation have. One IRI would blend their labels.
    shared_ids: HashSet<String>,
    statements: u128,
}

enum Syntax {
    NTriples(LowLevelNTriplesSerializer),
    Turtle(Box<LowLevelTurtleSerializer>),
}

impl<W: Write> RdfWriter<W> {
    pub fn n_triples(out: W) -> Self {
        Self::new(out, Syntax::NTriples(NTriplesSerializer::new().low_level()))
    }

    pub fn turtle(out: W) -> Self {
        Self::new(out, Syntax::Turtle(Box::new(TurtleSerializer::new().low_level())))
    }

    fn new(out: W, syntax: Syntax) -> Self {
        Self { out, syntax, relations: HashMap::default(), shared_ids: HashSet::default(), statements: 0 }
    }

    fn triple<'a>(
        &mut self,
        subject: impl Into<NamedOrBlankNodeRef<'a>>,
        predicate: NamedNodeRef<'a>,
        object: impl Into<TermRef<'a>>,
    ) -> io::Result<()> {
        let triple = TripleRef::new(subject, predicate, object);
        match &mut self.syntax {
            Syntax::NTriples(serializer) => serializer.serialize_triple(triple, &mut self.out),
            Syntax::Turtle(serializer) => serializer.serialize_triple(triple, &mut self.out),
        }
    }

    fn labels(&mut self, node: &NamedNode, name: String, aliases: Vec<String>, description: String) -> io::Result<()> {
        let aliases = aliases.into_iter().map(|alias| (words::ALIAS, alias));
        let mut labels = [(words::LABEL, name), (words::COMMENT, description)]
            .into_iter()
            .chain(aliases)
            .filter(|(_, text)| !text.is_empty());
        labels.try_for_each(|(predicate, text)| self.triple(node, predicate, &Literal::from(text)))
    }

    fn entity_iri(&self, id: &str) -> NamedNode {
        if self.shared_ids.contains(id) { wrapped(ENTITY, id) } else { iri(ENTITY, id) }
    }

    fn fact(&mut self, Fact { subject, relation, object, sources, .. }: Fact) -> io::Result<()> {
        let object: Term = if self.relations.get(&relation) == Some(&true) {
            Literal::from(object).into()
        } else {
            self.entity_iri(&object).into()
        };
        let (subject, relation) = (self.entity_iri(&subject), iri(RELATION, &relation));
        self.triple(&subject, relation.as_ref(), &object)?;
        if sources.is_empty() {
            return Ok(());
        }
        self.statements += 1;
        let statement = BlankNode::new_unchecked(format!("s{}", self.statements));
        let parts = [(words::SUBJECT, subject.into()), (words::PREDICATE, relation.into()), (words::OBJECT, object)];
        let sources = sources.into_iter().map(|source| (words::SOURCE, Literal::from(source).into()));
        parts
            .into_iter()
            .chain(sources)
            .try_for_each(|(predicate, object): (_, Term)| self.triple(&statement, predicate, &object))
    }
}

impl<W: Write> Writer for RdfWriter<W> {
    fn write(&mut self, record: Record) -> io::Result<()> {
        match record.kind {
            Some(Kind::Relation(Relation { id, name, aliases, description, single_valued, literal })) => {
                let (node, is_literal) = (iri(RELATION, &id), literal == Some(true));
                self.relations.insert(id, is_literal);
                self.triple(&node, words::TYPE, if is_literal { words::LITERAL_VALUED } else { words::ENTITY_VALUED })?;
                if single_valued == Some(true) {
                    self.triple(&node, words::TYPE, words::SINGLE_VALUED)?;
                }
                self.labels(&node, name, aliases, description)
            }
            Some(Kind::Entity(Entity { id, name, aliases, description })) => {
                self.shared_ids.extend(self.relations.contains_key(&id).then(|| id.clone()));
                self.labels(&self.entity_iri(&id), name, aliases, description)
            }
            Some(Kind::Fact(fact)) => self.fact(fact),
            Some(Kind::Document(document)) => {
                let node = wrapped("urn:factmem:document:", &document.id);
                self.triple(&node, words::DOCUMENT, &Literal::from(serde_json::to_string(&document)?))
            }
            None => Ok(()),
        }
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        match &mut self.syntax {
            Syntax::NTriples(_) => Ok(()),
            Syntax::Turtle(serializer) => serializer.finish(&mut self.out),
        }
    }
}
