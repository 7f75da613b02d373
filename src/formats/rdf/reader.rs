//! Facts are passed on as they are parsed. Names wait for the end, where the best label is known.

use std::{collections::BTreeMap, io::BufRead};

use foldhash::HashMap;
use itertools::Itertools;
use oxrdf::{BlankNode, Literal, NamedNodeRef, Term, Triple};
use oxttl::TurtleParser;
use xxhash_rust::xxh3::Xxh3;

use super::vocabulary::{self as words, id, local_name};
use crate::{
    api::{Document, Entity, Fact, Record, Relation},
    formats::{FormatError, Place, Reader, input},
};

/// What the files of one import have said of each IRI.
#[derive(Default)]
pub struct Graph {
    nodes: BTreeMap<String, Node>,
}

struct Node {
    place: Place,
    /// Each with how fit it is to be the name, lowest first.
    labels: Vec<(u8, String)>,
    descriptions: Vec<(u8, String)>,
    aliases: Vec<String>,
    is_entity: bool,
    /// `Some` for a relation.
    flags: Option<Relation>,
}

/// N-Triples is a part of Turtle, so one parser reads both.
pub fn read(reader: &mut Reader, file: Place, text: impl BufRead) -> Result<(), FormatError> {
    // Lenient, for the relative IRIs of files that people type.
    let mut parser = TurtleParser::new().lenient().low_level();
    let (mut lines, mut place, mut with_blanks) = (input::lines(file.clone(), text), file.clone(), Vec::new());
    while !parser.is_end() {
        match lines.next().transpose()? {
            Some((here, line)) => {
                place = here;
                parser.extend_from_slice((line + "\n").as_bytes());
            }
            None => parser.end(),
        }
        while let Some(triple) = parser.parse_next() {
            let triple = triple.map_err(|error| {
                file.at(error.location().start.line + 1).fault(format_args!("{}. Mend the statement", error.message()))
            })?;
            if triple.subject.is_blank_node() || triple.object.is_blank_node() {
                with_blanks.push((place.clone(), triple));
            } else if triple.predicate == words::DOCUMENT {
                let document = serde_json::from_str::<Document>(&self::text(&triple.object));
                reader.put(
                    &place,
                    document.map_err(|cause| {
                        place.fault(format_args!("the document is damaged: {cause}. Export it again"))
                    })?,
                );
            } else {
                put(reader, &place, Term::from(triple.subject), triple.predicate.as_ref(), triple.object);
            }
        }
    }
    connected(with_blanks).for_each(|group| put_with_blanks(reader, group));
    Ok(())
}

/// Groups the triples whose blank nodes lead to one another.
fn connected(triples: Vec<(Place, Triple)>) -> impl Iterator<Item = Vec<(Place, Triple)>> {
    let blanks = |triple: &Triple| {
        [triple.subject.clone().into(), triple.object.clone()].into_iter().filter(Term::is_blank_node)
    };
    let mut holders =
        (0..triples.len()).flat_map(|at| blanks(&triples[at].1).map(move |node| (node, at))).into_group_map();
    let mut ungrouped = triples.into_iter().map(Some).collect_vec();
    (0..ungrouped.len()).filter_map(move |first| {
        let (mut open, mut group) = (vec![first], Vec::new());
        while let Some(at) = open.pop() {
            if let Some((place, triple)) = ungrouped[at].take() {
                open.extend(blanks(&triple).filter_map(|node| holders.remove(&node)).flatten());
                group.push((place, triple));
            }
        }
        Some(group).filter(|group| !group.is_empty())
    })
}

/// A blank node's label means nothing outside its file. Naming it by all that its group says keeps
/// files apart, and lets the same file import twice with no change.
fn put_with_blanks(reader: &mut Reader, triples: Vec<(Place, Triple)>) {
    let (mut numbers, mut hasher) = (HashMap::<BlankNode, usize>::default(), Xxh3::new());
    let mut parts: HashMap<(Term, NamedNodeRef), &Term> = HashMap::default();
    for (_, Triple { subject, predicate, object }) in &triples {
        parts.insert((subject.clone().into(), predicate.as_ref()), object);
        for term in [subject.clone().into(), predicate.clone().into(), object.clone()] {
            let next = numbers.len();
            match term {
                Term::BlankNode(node) => hasher.update(&(*numbers.entry(node).or_insert(next) as u64).to_le_bytes()),
                named => hasher.update(named.to_string().as_bytes()),
            }
        }
    }
    let named = |term: Term| match term {
        Term::BlankNode(node) => {
            words::wrapped(words::ENTITY, &format!("_:{:x}-{}", hasher.digest(), numbers[&node])).into()
        }
        other => other,
    };
    for (place, Triple { subject, predicate, object }) in &triples {
        let part = |part| parts.get(&(subject.clone().into(), part)).map(|&term| text(&named(term.clone())));
        match [words::SUBJECT, words::PREDICATE, words::OBJECT, words::SOURCE].map(part) {
            [Some(subject), Some(relation), Some(value), Some(_)] if *predicate == words::SOURCE => {
                reader.put(place, Fact { sources: vec![text(object)], ..Fact::new(subject, relation, value) });
            }
            [Some(_), Some(_), Some(_), Some(_)] => {}
            _ => put(reader, place, named(subject.clone().into()), predicate.as_ref(), named(object.clone())),
        }
    }
}

fn put(reader: &mut Reader, place: &Place, subject: Term, predicate: NamedNodeRef, object: Term) {
    let (Term::NamedNode(subject), graph) = (subject, &mut reader.rdf) else { return };
    let node = graph.node(subject.as_str(), place);
    let class = (predicate == words::TYPE).then_some(&object);
    let is_a = |wanted: NamedNodeRef| class.is_some_and(|class| class.as_ref() == wanted.into());
    match (predicate, &object) {
        (_, Term::Literal(value)) if value.value().trim().is_empty() => {}
        (words::LABEL | words::PREFERRED_LABEL, Term::Literal(label)) => node.labels.push(ranked(label)),
        (words::COMMENT, Term::Literal(description)) => node.descriptions.push(ranked(description)),
        (words::ALIAS, Term::Literal(alias)) => node.aliases.push(alias.value().into()),
        _ if is_a(words::PROPERTY) => drop(node.flags.get_or_insert_default()),
        _ if is_a(words::SINGLE_VALUED) => node.flags.get_or_insert_default().single_valued = Some(true),
        _ if is_a(words::LITERAL_VALUED) => node.flags.get_or_insert_default().literal = Some(true),
        _ if is_a(words::ENTITY_VALUED) => node.flags.get_or_insert_default().literal = Some(false),
        _ => {
            node.is_entity = true;
            graph.node(predicate.as_str(), place).flags.get_or_insert_default();
            if let Term::NamedNode(object) = &object {
                graph.node(object.as_str(), place).is_entity = true;
            }
            let fact = Fact::new(id(subject.as_str()), id(predicate.as_str()), text(&object));
            reader.literals.note(&fact.relation, object.is_literal());
            reader.put(place, fact);
        }
    }
}

impl Graph {
    /// Puts what has a label, and returns the rest as defaults, which rename nothing.
    pub fn finish(self, reader: &mut Reader) -> Vec<Record> {
        let mut defaults = Vec::new();
        for (iri, Node { place, labels, descriptions, aliases, is_entity, flags }) in self.nodes {
            let mut labels = labels.into_iter().sorted_by_key(|(rank, _)| *rank).map(|(_, label)| label);
            let (id, name) = (id(&iri), labels.next().unwrap_or_default());
            let aliases = aliases.into_iter().chain(labels).collect_vec();
            let description =
                descriptions.into_iter().min_by_key(|(rank, _)| *rank).map(|(_, text)| text).unwrap_or_default();
            let default_name = name.is_empty().then(|| local_name(&iri));
            if is_entity || flags.is_none() {
                defaults.extend(
                    default_name.clone().map(|name| Entity { id: id.clone(), name, ..Entity::default() }.into()),
                );
                reader.put(
                    &place,
                    Entity {
                        id: id.clone(),
                        name: name.clone(),
                        aliases: aliases.clone(),
                        description: description.clone(),
                    },
                );
            }
            if let Some(flags) = flags {
                defaults
                    .extend(default_name.map(|name| Relation { id: id.clone(), name, ..Relation::default() }.into()));
                reader.put(&place, Relation { id, name, aliases, description, ..flags });
            }
        }
        defaults
    }

    fn node(&mut self, iri: &str, place: &Place) -> &mut Node {
        let new = || Node {
            place: place.clone(),
            labels: Vec::new(),
            descriptions: Vec::new(),
            aliases: Vec::new(),
            is_entity: false,
            flags: None,
        };
        self.nodes.entry(iri.into()).or_insert_with(new)
    }
}

/// No language comes first, then English, which the default encoder reads.
fn ranked(text: &Literal) -> (u8, String) {
    let rank = text.language().map_or(0, |language| if language.split('-').next() == Some("en") { 1 } else { 2 });
    (rank, text.value().into())
}

fn text(term: &Term) -> String {
    match term {
        Term::Literal(value) => value.value().into(),
        Term::NamedNode(node) => id(node.as_str()),
        Term::BlankNode(node) => node.to_string(),
    }
}
