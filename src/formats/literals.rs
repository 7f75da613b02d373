//! Works out which relations hold values, for the formats that do not say.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use regex::Regex;

use crate::text::{fold_relation, spell_out};

/// Numbers with their signs, separators, currency or percent; dates and times; URLs.
static VALUE: LazyLock<Regex> = LazyLock::new(|| {
    let month = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?";
    let number = r"[-+−(]?\p{Sc}?\s?-?[.,]?\d[\d\s.,'’]*(e[-+]?\d+)?\s?[\p{Sc}%]?\)?";
    let date = format!(r"\d+([-/.]\d+){{1,2}}|(\d+[-\s])?{month}[-\s](\d+,?\s)?\d+");
    let time = r"\d+(:\d\d){1,2}(\.\d+)?\s?([ap]m|z|[-+]\d\d:?\d\d)?";
    let url = r"([a-z][a-z\d+.-]*://|www\.)\S+";
    Regex::new(&format!(r"(?i)^({number}|({date})([t\s]{time})?|{time}|{url})$")).expect("the pattern is valid")
});

#[derive(Default)]
pub struct Literals {
    /// By folded name.
    relations: HashMap<String, Objects>,
    /// The ids that look like values.
    ids: HashSet<String>,
}

#[derive(Default)]
struct Objects {
    relation: String,
    /// How many more look like values than do not. A few `n/a` do not make numbers into entities.
    majority: i64,
    /// Those that look like values.
    values: HashSet<String>,
    may_be_ids: bool,
    /// The format says that one of them is an entity.
    has_entity: bool,
}

impl Literals {
    /// Notes an object that is known to be a value, or known not to be.
    pub fn note(&mut self, relation: &str, is_value: bool) {
        let objects = self.objects(relation);
        objects.majority += 1;
        objects.has_entity |= !is_value;
    }

    /// Notes a fact of a table of triples. In `1,knows,2`, the object is an id if it is also a subject.
    pub fn note_triple(&mut self, subject: &str, relation: &str, object: &str) {
        self.note_id(subject);
        self.note_object(relation, object).may_be_ids = true;
    }

    /// Notes a cell of a wide table. An age of 7 is not row 7, but a `manager_id` of 7 is.
    pub fn note_cell(&mut self, column: &str, cell: &str) {
        self.note_object(column, cell).may_be_ids |= spell_out(column).ends_with(" id");
    }

    pub fn note_id(&mut self, id: &str) {
        if VALUE.is_match(id) {
            self.ids.insert(id.into());
        }
    }

    /// The relations whose objects are values.
    pub fn relations(&self) -> impl Iterator<Item = &str> {
        let is_literal = |Objects { majority, values, may_be_ids, has_entity, .. }: &&Objects| {
            let ids = values.intersection(&self.ids).count();
            !has_entity && if *may_be_ids { *majority > 0 && 2 * ids <= values.len() } else { *majority > 0 || ids > 0 }
        };
        self.relations.values().filter(is_literal).map(|objects| objects.relation.as_str())
    }

    fn note_object(&mut self, relation: &str, object: &str) -> &mut Objects {
        let (objects, is_value) = (self.objects(relation), VALUE.is_match(object));
        objects.majority += if is_value { 1 } else { -1 };
        objects.values.extend(is_value.then(|| object.into()));
        objects
    }

    fn objects(&mut self, relation: &str) -> &mut Objects {
        let new = || Objects { relation: relation.into(), ..Objects::default() };
        self.relations.entry(fold_relation(relation)).or_insert_with(new)
    }
}

#[cfg(test)]
mod tests {
    use super::VALUE;

    #[test]
    fn values_are_numbers_dates_and_urls() {
        let values = [
            "007",
            "-1.50",
            "1 200,5 €",
            "$3,000",
            "12%",
            "1e-3",
            "2024-02-29",
            "29.2.2024 10:30",
            "3 March 1999",
            "Mar 3, 1999",
            "09:15",
            "https://example.org/a?b",
        ];
        assert_eq!(values.iter().find(|text| !VALUE.is_match(text)), None);
        let names = ["pg-eu-7", "3M", "Apollo 11", "May", "Marvel 1602", "-", "C#"];
        assert_eq!(names.iter().find(|text| VALUE.is_match(text)), None);
    }
}
