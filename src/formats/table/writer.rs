//! Writes a table of triples that imports back unchanged, with as few rows besides facts as it can.

use std::{
    collections::BTreeMap,
    io::{self, Write},
};

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::{cell, property};
use crate::{
    api::{Entity, Fact, Record, Relation, record::Kind},
    formats::{Writer, literals::Literals},
    text::{fold, fold_relation},
};

pub struct TableWriter<W: Write> {
    rows: csv::Writer<W>,
    entities: Implied,
    relations: Implied,
    /// What an import would infer, and what is so.
    inferred: Literals,
    literal: HashSet<String>,
}

/// Things of one kind whose only property is a name like their id. A fact that names one implies it.
#[derive(Default)]
struct Implied {
    /// Their ids, each with its folded form and whether a fact has named it.
    bare: BTreeMap<String, (String, bool)>,
    /// How many things of the kind go by each folded name.
    names: HashMap<String, usize>,
}

impl Implied {
    /// Returns whether the thing is bare.
    fn add(&mut self, id: &str, properties: &[(&str, &str)], fold: fn(&str) -> String) -> bool {
        properties.iter().for_each(|(_, value)| *self.names.entry(fold(value)).or_default() += 1);
        let is_bare = matches!(properties, [(_, name)] if *name == id && id.trim() == id);
        if is_bare {
            self.bare.insert(id.into(), (fold(id), false));
        }
        is_bare
    }

    fn mention(&mut self, id: &str) {
        self.bare.get_mut(id).into_iter().for_each(|(_, is_named)| *is_named = true);
    }

    /// The bare things that an import would not make: no fact names them, or their name fits another.
    fn unimplied(self) -> impl Iterator<Item = String> {
        self.bare
            .into_iter()
            .filter(move |(_, (folded, is_named))| !is_named || self.names[folded] > 1)
            .map(|(id, _)| id)
    }
}

impl<W: Write> TableWriter<W> {
    pub fn new(mut out: W, delimiter: u8) -> io::Result<Self> {
        // Without a byte-order mark, Excel does not read the text as UTF-8.
        out.write_all("\u{feff}".as_bytes())?;
        // Quoted throughout, a text stays one cell where a spreadsheet expects another separator.
        let mut rows =
            csv::WriterBuilder::new().delimiter(delimiter).quote_style(csv::QuoteStyle::Always).from_writer(out);
        rows.write_record(["subject", "relation", "object", "source"])?;
        Ok(Self {
            rows,
            entities: Implied::default(),
            relations: Implied::default(),
            inferred: Literals::default(),
            literal: HashSet::default(),
        })
    }

    fn properties(&mut self, id: &str, properties: &[(&str, &str)]) -> io::Result<()> {
        for (name, value) in properties {
            self.rows.write_record([
                &*cell::write(id),
                &format!("{}{name}", property::PREFIX),
                &cell::write(value),
                "",
            ])?;
        }
        Ok(())
    }

    fn entity(&mut self, entity: &Entity) -> io::Result<()> {
        let properties = property::of_entity(entity);
        if self.entities.add(&entity.id, &properties, fold) { Ok(()) } else { self.properties(&entity.id, &properties) }
    }

    fn relation(&mut self, relation: &Relation) -> io::Result<()> {
        self.literal.extend(relation.literal().then(|| relation.id.clone()));
        let properties = property::of_relation(relation);
        if self.relations.add(&relation.id, &properties, fold_relation) {
            Ok(())
        } else {
            self.properties(&relation.id, &properties)
        }
    }

    /// A row for each of its sources.
    fn fact(&mut self, Fact { subject, relation, object, sources, .. }: &Fact) -> io::Result<()> {
        self.entities.mention(subject);
        self.relations.mention(relation);
        if !self.literal.contains(relation) {
            self.entities.mention(object);
        }
        for source in sources.iter().map(String::as_str).pad_using(1, |_| "") {
            self.inferred.note_triple(subject, relation, object);
            self.rows.write_record(
                [subject, relation, object, source].map(cell::write).iter().map(|cell| cell.as_bytes()),
            )?;
        }
        Ok(())
    }
}

impl<W: Write> Writer for TableWriter<W> {
    fn write(&mut self, record: Record) -> io::Result<()> {
        match &record.kind {
            Some(Kind::Entity(entity)) => self.entity(entity),
            Some(Kind::Relation(relation)) => self.relation(relation),
            Some(Kind::Fact(fact)) => self.fact(fact),
            Some(Kind::Document(document)) => {
                self.properties(&document.id, &[(property::DOCUMENT, &serde_json::to_string(document)?)])
            }
            None => Ok(()),
        }
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        for id in std::mem::take(&mut self.entities).unimplied() {
            self.properties(&id, &[("name", &id)])?;
        }
        for id in std::mem::take(&mut self.relations).unimplied() {
            self.properties(&id, &[("relation-name", &id)])?;
        }
        for id in self.inferred.relations().filter(|id| !self.literal.contains(*id)).map(String::from).sorted() {
            self.properties(&id, &[("relation-literal", "false")])?;
        }
        self.rows.flush()
    }
}
