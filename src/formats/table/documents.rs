//! A table with a document in each row.

use super::{Header, Row};
use crate::{
    api::Document,
    formats::{FormatError, Reader},
};

/// The other columns are metadata.
pub struct Columns {
    pub id: usize,
    pub title: Option<usize>,
    pub text: usize,
}

pub fn read(
    reader: &mut Reader,
    Header { row: header, .. }: &Header,
    &Columns { id, title, text }: &Columns,
    rows: impl Iterator<Item = Result<Row, FormatError>>,
) -> Result<(), FormatError> {
    for row in rows {
        let row = row?;
        let cell = |column| row.text(column).replace("\r\n", "\n");
        let others = header.filled().filter(|&column| ![Some(id), title, Some(text)].contains(&Some(column)));
        let metadata = others.map(|column| (header.text(column).into(), cell(column)));
        let metadata = metadata.filter(|(_, value)| !value.is_empty()).collect();
        let title = title.map(cell).unwrap_or_default();
        reader.put(&row.place, Document { id: cell(id), title, text: cell(text), metadata });
    }
    Ok(())
}
