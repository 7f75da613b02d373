//! Rows from CSV and its kin.

use std::io::{self, Read};

use csv::{ReaderBuilder, StringRecord};
use itertools::Itertools;

use super::{Row, SAMPLED_ROWS, header::is_usual_header};
use crate::formats::{
    Format, FormatError, Place, Reader, bounds,
    input::{NOT_UTF8, unreadable},
};

/// Those that are rarer inside a text come last, and win a tie.
const DELIMITERS: [u8; 4] = *b",|;\t";

/// `sample` is the start of the text.
pub fn read_delimited(
    reader: &mut Reader,
    file: Place,
    sample: &[u8],
    text: impl Read,
    format: Format,
) -> Result<(), FormatError> {
    let delimiter = if format == Format::Tsv && sample.contains(&b'\t') { b'\t' } else { likeliest_delimiter(sample) };
    super::read(reader, &file, rows(&file, text, delimiter))
}

/// Whether a text that starts so is a table, and not prose. Prose has commas too, so without tabs it takes a usual header.
pub fn is_tabular(sample: &[u8]) -> bool {
    let delimiter = likeliest_delimiter(sample);
    let rows = parser(sample, delimiter).into_records().take(SAMPLED_ROWS).flatten().collect_vec();
    let is_label = |cell: &str| {
        cell.split(' ').count() <= 5 && !cell.ends_with(['.', '!', '?', '。']) && !cell.starts_with(char::is_numeric)
    };
    let is_header =
        |row: &StringRecord| row.iter().all(is_label) && (delimiter == b'\t' || row.iter().any(is_usual_header));
    rows.iter().find(|row| row.len() > 1).is_some_and(is_header) && 2 * regularity(sample, delimiter) > rows.len()
}

fn likeliest_delimiter(sample: &[u8]) -> u8 {
    DELIMITERS.into_iter().max_by_key(|&delimiter| regularity(sample, delimiter)).unwrap_or(b',')
}

fn parser<R: Read>(text: R, delimiter: u8) -> csv::Reader<R> {
    ReaderBuilder::new().has_headers(false).flexible(true).delimiter(delimiter).from_reader(text)
}

/// How many of the sample's rows have the commonest width of several cells.
fn regularity(sample: &[u8], delimiter: u8) -> usize {
    let widths = parser(sample, delimiter).into_byte_records().take(SAMPLED_ROWS).flatten().map(|row| row.len());
    widths.filter(|&width| width > 1).counts().into_values().max().unwrap_or_default()
}

/// The parser forgives any quoting and miscounts lines that end in `\r\n`, so each row's bytes are kept to check it by.
struct Recorded<R> {
    text: R,
    unparsed: Vec<u8>,
}

impl<R: Read> Read for Recorded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        bounds::ROW.check(self.unparsed.len() as u64)?;
        self.text.read(buffer).inspect(|&count| self.unparsed.extend(&buffer[..count]))
    }
}

fn rows(file: &Place, text: impl Read, delimiter: u8) -> impl Iterator<Item = Result<Row, FormatError>> {
    let mut parser = parser(Recorded { text, unparsed: Vec::new() }, delimiter);
    let (mut record, mut line, mut last_end) = (StringRecord::new(), 1, String::new());
    std::iter::from_fn(move || {
        let start = parser.position().byte();
        let outcome = parser.read_record(&mut record);
        let length = (parser.position().byte() - start) as usize;
        let typed = last_end.clone() + &String::from_utf8_lossy(parser.get_mut().unparsed.drain(..length).as_slice());
        let row = typed.trim_matches(['\r', '\n']);
        let (before, after) = typed.split_once(row).unwrap_or_default();
        let place = file.at(line + line_breaks(before));
        (line, last_end) = (place.line + line_breaks(row), after.into());
        match outcome.map_err(csv::Error::into_kind) {
            Ok(false) => None,
            Ok(true) if !row.contains('\0') => Some(cells(&record, row).map(|cells| Row { place: place.clone(), cells }).ok_or_else(|| {
                place.fault("a quote is never closed, or has text after it. Put the whole cell in quotes, and double those inside it")
            })),
            Err(csv::ErrorKind::Io(cause)) => Some(Err(place.fault(unreadable(&cause)))),
            _ => Some(Err(place.fault(NOT_UTF8))),
        }
    })
}

fn line_breaks(text: &str) -> u64 {
    (text.matches(['\r', '\n']).count() - text.matches("\r\n").count()) as u64
}

/// `None` unless each cell was typed as it is, or wholly in quotes.
fn cells(record: &StringRecord, mut typed: &str) -> Option<Vec<String>> {
    let cells = record.iter().map(|cell| {
        let is_quoted = typed.starts_with('"');
        if is_quoted {
            let written = |text: &str| typed.strip_prefix(&format!("\"{}\"", text.replace('"', "\"\"")));
            written(cell).or_else(|| written(cell.trim_end_matches(' ')))?;
        }
        let length = cell.len() + if is_quoted { 2 + cell.matches('"').count() } else { 0 };
        typed = typed.get(length + 1..).unwrap_or_default();
        // As in `a, "b"`.
        let padded = cell.trim().strip_prefix('"').and_then(|text| text.strip_suffix('"')).filter(|_| !is_quoted);
        Some(padded.unwrap_or(cell).into())
    });
    cells.collect()
}
