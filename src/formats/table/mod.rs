//! Tables, from delimited text or a workbook: a fact, an entity or a document in each row.

mod cell;
mod delimited;
mod documents;
mod header;
mod property;
mod triples;
mod wide;
mod workbook;
mod writer;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

pub use delimited::{is_tabular, read_delimited};
pub use workbook::read_workbook;
pub use writer::TableWriter;

use super::{FormatError, Place, ReadOptions, Reader};
use crate::{api::Relation, text::fold_relation};
use header::{Header, Layout};

/// How many rows are looked at to find the header.
const SAMPLED_ROWS: usize = 64;

/// A row's cells as they were saved.
#[derive(Debug, Clone)]
struct Row {
    place: Place,
    cells: Vec<String>,
}

impl Row {
    /// Empty past the row's end.
    fn text(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |saved| cell::read(saved))
    }

    fn filled(&self) -> impl Iterator<Item = usize> {
        (0..self.cells.len()).filter(|&column| !self.text(column).is_empty())
    }
}

/// What the tables of one import have held so far.
#[derive(Default)]
pub struct Seen {
    /// The last table, if there was any.
    table: Option<Place>,
    /// The names and numbers of columns, and the relations, folded.
    relations: HashSet<String>,
    /// The name that each id was given, and where.
    names: HashMap<String, (String, Place)>,
}

impl Seen {
    /// A misspelt flag would otherwise do nothing, unseen.
    pub fn check_flags(&self, options: &ReadOptions) -> Result<(), FormatError> {
        let unused = options
            .single
            .iter()
            .chain(&options.split)
            .chain(&options.literal)
            .find(|name| !self.relations.contains(&fold_relation(name)));
        let Some(name) = unused else { return Ok(()) };
        let place = self
            .table
            .clone()
            .unwrap_or(Place { source: "--single, --split and --literal are for tables".into(), line: 0 });
        Err(place.fault(format_args!("no column or relation is named {name:?}. Check --single, --split and --literal")))
    }
}

fn read(
    reader: &mut Reader,
    table: &Place,
    rows: impl Iterator<Item = Result<Row, FormatError>>,
) -> Result<(), FormatError> {
    reader.tables.table = Some(table.clone());
    let first_line = reader.options.header_line.unwrap_or_default();
    let mut rows = rows.filter_ok(|row| row.place.line >= first_line && row.filled().next().is_some());
    let mut sample: Vec<Row> = rows.by_ref().take(SAMPLED_ROWS).try_collect()?;
    if sample.is_empty() {
        return Ok(());
    }
    let (header, layout) = Header::take_from(&mut sample, reader.options)?;
    let rows = sample.into_iter().map(Ok).chain(rows).filter_ok(|row| !header.is_repeated_by(row));
    let rows = rows.map(|row| row.and_then(|row| header.check(row)));
    match layout {
        Layout::Triples(columns) => triples::read(reader, &columns, rows),
        Layout::Documents(columns) => documents::read(reader, &header, &columns, rows),
        Layout::Wide(columns) => wide::read(reader, &header, &columns, rows),
    }
}

/// Applies `--single` and `--literal` to a relation that goes by these names, and returns whether `--split` names it.
fn apply_flags(reader: &mut Reader, place: &Place, relation: &str, number: Option<usize>) -> bool {
    let options = reader.options;
    let names = [fold_relation(relation)].into_iter().chain(number.map(|number| number.to_string())).collect_vec();
    let is_among = |flags: &[String]| flags.iter().any(|flag| names.contains(&fold_relation(flag)));
    let [single_valued, literal] = [&options.single, &options.literal].map(|flags| is_among(flags).then_some(true));
    if single_valued.or(literal).is_some() {
        reader.put(place, Relation { name: relation.into(), single_valued, literal, ..Relation::default() });
    }
    let is_list = is_among(&options.split);
    reader.tables.relations.extend(names);
    is_list
}
