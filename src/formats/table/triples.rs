//! A table with a fact in each row.

use foldhash::HashMap;

use super::{Row, apply_flags, cell, property};
use crate::{
    api::Fact,
    formats::{FormatError, Reader},
};

pub struct Columns {
    /// Subject, relation and object.
    pub parts: [usize; 3],
    pub source: Option<usize>,
}

pub fn read(
    reader: &mut Reader,
    columns: &Columns,
    rows: impl Iterator<Item = Result<Row, FormatError>>,
) -> Result<(), FormatError> {
    let mut lists: HashMap<String, bool> = HashMap::default();
    for row in rows {
        let row = row?;
        let parts @ [subject, relation, object] = columns.parts.map(|column| row.text(column));
        if let Some(blank) = parts.iter().position(|part| part.is_empty()) {
            let field = ["subject", "relation", "object"][blank];
            return Err(row.place.fault(format_args!("{field}: it is blank. Give it a value, or remove the row")));
        }
        if let Some(property) = row.cells[columns.parts[1]].trim().strip_prefix(property::PREFIX) {
            let unknown = || {
                row.place.fault(format_args!(
                    "{relation} {object:?} is not a property that exports have. Check its spelling"
                ))
            };
            reader.put(&row.place, property::record(subject, property, object).ok_or_else(unknown)?);
            continue;
        }
        if !lists.contains_key(relation) {
            lists.insert(relation.into(), apply_flags(reader, &row.place, relation, None));
        }
        let source = columns.source.map(|column| row.text(column)).filter(|source| !source.is_empty());
        for object in cell::members(object, lists[relation]) {
            reader.literals.note_triple(subject, relation, object);
            reader.put(
                &row.place,
                Fact {
                    sources: source.into_iter().map(String::from).collect(),
                    ..Fact::new(subject, relation, object)
                },
            );
        }
    }
    Ok(())
}
