//! Finds a table's header, and from it what the columns mean.

use itertools::Itertools;

use super::{Row, documents, triples, wide};
use crate::{
    formats::{FormatError, ReadOptions},
    text::fold_relation,
};

/// The usual headers of subjects, relations and objects, folded, and the least ambiguous first.
const USUAL: [&[&str]; 3] = [
    &[
        "subject",
        "subj",
        "s",
        "head",
        "h",
        "subjectid",
        "headentity",
        "entity1",
        "node1",
        "entity",
        "from",
        "src",
        "source",
        "start",
    ],
    &[
        "relation",
        "predicate",
        "pred",
        "p",
        "rel",
        "r",
        "relationship",
        "relationid",
        "relationtype",
        "relationshiptype",
        "property",
        "attribute",
        "edge",
        "type",
        "label",
    ],
    &[
        "object",
        "obj",
        "o",
        "tail",
        "t",
        "objectid",
        "tailentity",
        "entity2",
        "node2",
        "to",
        "dst",
        "target",
        "end",
        "value",
    ],
];
/// Under one of these the rows are surely triples, whatever other columns there are.
const SURE_RELATIONS: [&str; 5] = ["relation", "predicate", "relationship", "relationtype", "relationshiptype"];
const TEXTS: [&str; 4] = ["text", "body", "content", "contents"];
const TITLES: [&str; 5] = ["title", "headline", "heading", "subject", "name"];
const DOCUMENT_IDS: [&str; 7] = ["id", "docid", "documentid", "slug", "url", "path", "filename"];
const FLAGS: [&str; 3] = ["--subject", "--relation", "--object"];

pub fn is_usual_header(cell: &str) -> bool {
    let folded = fold_relation(cell);
    USUAL.into_iter().flatten().chain(&TEXTS).chain(&TITLES).chain(&DOCUMENT_IDS).any(|name| *name == folded)
}

pub struct Header {
    pub row: Row,
    /// A table saved from a data frame starts with a column of row numbers, and no name for it.
    has_row_numbers: bool,
}

pub enum Layout {
    Triples(triples::Columns),
    Wide(wide::Columns),
    Documents(documents::Columns),
}

impl Header {
    /// Removes the header from a table's first rows, with any titles above it.
    pub fn take_from(rows: &mut Vec<Row>, options: &ReadOptions) -> Result<(Self, Layout), FormatError> {
        let flags = [&options.subject, &options.relation, &options.object];
        let header = if options.no_header {
            let mut cells = if flags == [&None; 3] { USUAL.map(|names| names[0].into()).to_vec() } else { Vec::new() };
            cells.extend(
                (cells.len()..rows[0].filled().last().map_or(0, |last| last + 1))
                    .map(|column| (column + 1).to_string()),
            );
            Row { place: rows[0].place.clone(), cells }
        } else {
            let titles = if options.header_line.is_some() { 0 } else { titles(rows, options.id.as_deref()) };
            let header = rows.drain(..=titles).next_back().expect("the range is not empty");
            if titles > 0 {
                tracing::info!("{} is taken as the header, and what is above it as titles", header.place);
            }
            header
        };
        let header =
            Self { row: header, has_row_numbers: rows.first().is_some_and(|row| matches!(row.text(0), "0" | "1")) };
        if flags == [&None; 3]
            && let Some(columns) = header.documents(options)?
        {
            return Ok((header, Layout::Documents(columns)));
        }
        let layout = match header.triples(flags)?.filter(|_| options.id.is_none()) {
            Some(columns) => {
                Layout::Triples(header.confirm_triples(columns, flags != [&None; 3] || options.no_header)?)
            }
            None => Layout::Wide(header.wide(options.id.as_deref(), rows)?),
        };
        Ok((header, layout))
    }

    /// Files that were joined end to end repeat their header.
    pub fn is_repeated_by(&self, row: &Row) -> bool {
        let same = |column| row.text(column).trim_start_matches('\u{feff}') == self.row.text(column);
        self.row.filled().nth(1).is_some() && self.row.filled().all(same)
    }

    /// Refuses a row with a cell that belongs to no column.
    pub fn check(&self, row: Row) -> Result<Row, FormatError> {
        let is_row_number = |column| column == 0 && self.has_row_numbers;
        let stray = row.filled().find(|&column| self.row.text(column).is_empty() && !is_row_number(column));
        match stray {
            None => Ok(row),
            Some(column) => Err(row.place.fault(format_args!(
                "{:?} is in column {}, which the header on line {} does not name. Name the column, put quotes around a text that holds the separator, or pass --header-line",
                row.text(column),
                column + 1,
                self.row.place.line,
            ))),
        }
    }

    /// The column under the first of these folded names that the header has.
    fn find(&self, names: &[&str]) -> Option<usize> {
        names.iter().find_map(|name| self.row.filled().find(|&column| fold_relation(self.row.text(column)) == *name))
    }

    fn chosen(&self, flag: &str, name: &str) -> Result<usize, FormatError> {
        let by_number = || self.row.filled().find(|column| name.parse() == Ok(column + 1));
        self.find(&[&fold_relation(name)]).or_else(by_number).ok_or_else(|| {
            let names = self.row.filled().map(|column| self.row.text(column)).collect_vec();
            self.row.place.fault(format_args!("{flag} {name:?} is not a column. Choose one of {names:?}"))
        })
    }

    fn triples(&self, flags: [&Option<String>; 3]) -> Result<Option<[usize; 3]>, FormatError> {
        let mut found = USUAL.map(|names| self.find(names));
        for (part, name) in flags.iter().enumerate().filter_map(|(part, name)| Some((part, name.as_ref()?))) {
            found[part] = Some(self.chosen(FLAGS[part], name)?);
        }
        let is_meant =
            flags != [&None; 3] || USUAL.iter().filter(|names| self.find(&names[..2]).is_some()).count() >= 2;
        match found.iter().position(Option::is_none) {
            Some(part) if is_meant => Err(self.row.place.fault(format_args!(
                "the header has no {:?} column. Add it, or choose it with {}",
                USUAL[part][0], FLAGS[part]
            ))),
            _ => Ok(found.into_iter().flatten().collect_array()),
        }
    }

    fn confirm_triples(&self, parts: [usize; 3], is_asked_for: bool) -> Result<triples::Columns, FormatError> {
        let source = self.find(&["sources", "provenance", "source"]).filter(|column| !parts.contains(column));
        let others = self
            .row
            .filled()
            .filter(|column| !parts.contains(column) && Some(*column) != source)
            .map(|column| self.row.text(column));
        let others = others.collect_vec();
        if !others.is_empty() {
            if !is_asked_for && self.find(&SURE_RELATIONS).is_none() {
                let [subject, relation, object] = parts.map(|column| self.row.text(column));
                return Err(self.row.place.fault(format_args!(
                    "each row may be a fact or an entity. For facts, pass --subject {subject:?} --relation {relation:?} --object {object:?}; for entities, pass --id COLUMN"
                )));
            }
            tracing::warn!("{}: the columns {others:?} are not part of a fact, and are left out", self.row.place);
        }
        Ok(triples::Columns { parts, source })
    }

    /// A table that names its rows, or their relations, holds documents only if `--text` says so.
    fn documents(&self, options: &ReadOptions) -> Result<Option<documents::Columns>, FormatError> {
        let chosen = |flag, name: &Option<String>| name.as_ref().map(|name| self.chosen(flag, name)).transpose();
        let usual = || self.find(&TEXTS).filter(|_| self.find(&["name"]).or(self.find(&SURE_RELATIONS)).is_none());
        let Some(text) = chosen("--text", &options.text)?.or_else(usual) else { return Ok(None) };
        let title = self.find(&TITLES).filter(|&title| title != text);
        let id = chosen("--id", &options.id)?.or_else(|| self.find(&DOCUMENT_IDS)).or(title).ok_or_else(|| {
            self.row.place.fault("each row is a document, but has no id. Add an \"id\" column, or choose one with --id")
        })?;
        self.refuse_repeated_names()?;
        Ok(Some(documents::Columns { id, title, text }))
    }

    fn refuse_repeated_names(&self) -> Result<(), FormatError> {
        let twice =
            self.row.filled().map(|column| self.row.text(column)).duplicates_by(|name| fold_relation(name)).next();
        twice.map_or(Ok(()), |twice| {
            Err(self
                .row
                .place
                .fault(format_args!("two columns are named {twice:?}. Rename one, or join them and pass --split")))
        })
    }

    fn wide(&self, id: Option<&str>, rows: &[Row]) -> Result<wide::Columns, FormatError> {
        let (header, filled) = (&self.row, self.row.filled().collect_vec());
        let (id, name) =
            (id.map(|id| self.chosen("--id", id)).transpose()?.or_else(|| self.find(&["id"])), self.find(&["name"]));
        self.refuse_repeated_names()?;
        match filled[..] {
            _ if id.or(name).is_some() => {}
            [_] => {
                return Err(header.place.fault(
                    "the table has one column, and so no facts. Check its separator, or head a list of entities with \"name\"",
                ));
            }
            [_, middle, _]
                if rows.iter().any(|row| row.text(middle) == header.text(middle))
                    || is_verb_phrase(header.text(middle), rows, middle) =>
            {
                return Err(header.place.fault(
                    "this looks like a fact, not a header. Pass --no-header, or if it is a header, --id COLUMN",
                ));
            }
            _ => {}
        }
        let name = name.or(id.is_none().then_some(filled[0]));
        let (aliases, description) = (self.find(&["aliases", "alias"]), self.find(&["description"]));
        let relations =
            filled.into_iter().filter(|&column| ![id, name, aliases, description].contains(&Some(column))).collect();
        Ok(wide::Columns { id, name, aliases, description, relations })
    }
}

/// Whether a column is written as relations are, header and all: `owned_by`, `depends_on`.
fn is_verb_phrase(header: &str, rows: &[Row], column: usize) -> bool {
    let is_snake_case =
        |text: &str| text.contains('_') && text.chars().all(|letter| letter.is_lowercase() || letter == '_');
    is_snake_case(header) && rows.iter().all(|row| is_snake_case(row.text(column)))
}

/// How many rows come before the header: single cells, and rows that stand apart from the table.
fn titles(rows: &[Row], id: Option<&str>) -> usize {
    let width = |row: &Row| row.filled().count();
    let holds =
        |row: &Row, names: &[&str]| row.filled().any(|column| names.contains(&&*fold_relation(row.text(column))));
    let is_after_gap = |at: usize| at > 0 && rows[at].place.line > rows[at - 1].place.line + 1;
    let is_wider = |at: usize| rows[..at].iter().all(|above| width(above) < width(&rows[at]));
    let id = fold_relation(id.unwrap_or("id"));

    let of_triples = rows.iter().position(|row| USUAL.iter().all(|names| holds(row, &names[..2])));
    let keyed =
        || rows.iter().position(|row| holds(row, &[&id, "name"])).filter(|&at| is_after_gap(at) || is_wider(at));
    let first_wide = rows.iter().position(|row| width(row) > 1).unwrap_or_default();
    let set_apart = || (first_wide + 1..rows.len()).find(|&at| is_after_gap(at)).filter(|&at| is_wider(at));
    of_triples.or_else(keyed).or_else(set_apart).unwrap_or(first_wide)
}
