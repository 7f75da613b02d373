//! A table with an entity in each row, and a relation in each column.

use foldhash::HashMap;
use itertools::Itertools;

use super::{Header, Row, apply_flags, cell};
use crate::{
    api::{Entity, Fact},
    formats::{FormatError, Reader},
    text::fold,
};

/// It has an id or a name, or both.
pub struct Columns {
    pub id: Option<usize>,
    pub name: Option<usize>,
    pub aliases: Option<usize>,
    pub description: Option<usize>,
    pub relations: Vec<usize>,
}

pub fn read(
    reader: &mut Reader,
    Header { row: header, .. }: &Header,
    columns: &Columns,
    rows: impl Iterator<Item = Result<Row, FormatError>>,
) -> Result<(), FormatError> {
    let mut with_flags =
        |column: usize| (column, apply_flags(reader, &header.place, header.text(column), Some(column + 1)));
    let relations = columns.relations.iter().copied().map(&mut with_flags).collect_vec();
    let has_alias_lists = columns
        .aliases
        .map(with_flags)
        .is_some_and(|(column, is_list)| is_list || fold(header.text(column)) == "aliases");
    let key_column = columns.id.or(columns.name).unwrap_or_default();
    let mut lines_by_key: HashMap<String, u64> = HashMap::default();

    for row in rows {
        let row = row?;
        let (key, key_name) = (row.text(key_column), header.text(key_column));
        if key.is_empty() {
            return Err(row
                .place
                .fault(format_args!("{key_name}: it is blank. Give it a value, or choose another column with --id")));
        }
        if let Some(earlier) =
            lines_by_key.insert(if columns.id.is_some() { key.into() } else { fold(key) }, row.place.line)
        {
            return Err(row.place.fault(format_args!(
                "the {key_name} {key:?} is also on line {earlier}. Keep one row for it, or tell the two apart by another column with --id"
            )));
        }
        let [id, name, aliases, description] = [columns.id, columns.name, columns.aliases, columns.description]
            .map(|column| column.map_or("", |column| row.text(column)));
        // Two sheets that each number their rows from 1 would otherwise blend their entities.
        if !id.is_empty()
            && !name.is_empty()
            && let Some((other, place)) = reader.tables.names.insert(id.into(), (name.into(), row.place.clone()))
            && fold(&other) != fold(name)
        {
            return Err(row.place.fault(format_args!(
                "the id {id:?} is {name:?} here, and {other:?} in {place}. Give them different ids, or pass --id name"
            )));
        }
        let aliases = cell::members(aliases, has_alias_lists).map(String::from).collect();
        reader.put(&row.place, Entity { id: id.into(), name: name.into(), aliases, description: description.into() });
        reader.literals.note_id(id);
        for &(column, is_list) in &relations {
            for object in cell::members(row.text(column), is_list) {
                reader.literals.note_cell(header.text(column), object);
                reader.put(&row.place, Fact::new(key, header.text(column), object));
            }
        }
    }
    Ok(())
}
