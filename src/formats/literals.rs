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
    /// The subjects that look like values, such as numeric ids.
    subjects: HashSet<String>,
}

struct Objects {
    relation: String,
    /// Those that may be ids, and `None` once any was not a value.
    values: Option<HashSet<String>>,
}

impl Literals {
    /// Notes an object that is known to be a value, or known not to be.
    pub fn note(&mut self, relation: &str, is_value: bool) {
        let objects = self.objects(relation);
        objects.values.take_if(|_| !is_value);
    }

    /// Notes a fact of a table of triples. In `1,knows,2`, the object is an id if it is also a subject.
    pub fn note_triple(&mut self, subject: &str, relation: &str, object: &str) {
        self.note_subject(subject);
        self.note_object(relation, object, true);
    }

    /// Notes a cell of a wide table. An age of 7 is not row 7, but a `manager_id` of 7 is.
    pub fn note_cell(&mut self, column: &str, cell: &str) {
        self.note_object(column, cell, spell_out(column).ends_with(" id"));
    }

    pub fn note_subject(&mut self, subject: &str) {
        if VALUE.is_match(subject) {
            self.subjects.insert(subject.into());
        }
    }

    /// The relations whose objects were all values.
    pub fn relations(&self) -> impl Iterator<Item = &str> {
        let are_ids = |values: &HashSet<String>| 2 * values.intersection(&self.subjects).count() > values.len();
        let literal = self
            .relations
            .values()
            .filter(move |objects| objects.values.as_ref().is_some_and(|values| !are_ids(values)));
        literal.map(|objects| objects.relation.as_str())
    }

    fn note_object(&mut self, relation: &str, object: &str, may_be_id: bool) {
        let values = &mut self.objects(relation).values;
        values.take_if(|_| !VALUE.is_match(object));
        if let Some(values) = values.as_mut().filter(|_| may_be_id) {
            values.insert(object.into());
        }
    }

    fn objects(&mut self, relation: &str) -> &mut Objects {
        let new = || Objects { relation: relation.into(), values: Some(HashSet::default()) };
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
