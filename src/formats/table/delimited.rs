//! Rows from CSV and its kin.

use std::io::{self, Cursor, Read};

use csv::{ReaderBuilder, StringRecord};
use itertools::Itertools;

use super::{Row, SAMPLED_ROWS};
use crate::formats::{
    Format, FormatError, Place, Reader,
    input::{NOT_UTF8, unreadable},
};

/// Those that are rarer inside a text come last, and win a tie.
const DELIMITERS: [u8; 4] = *b",|;\t";
const SAMPLED_BYTES: u64 = 1 << 16;

pub fn read_delimited(
    reader: &mut Reader,
    file: Place,
    mut text: impl Read,
    format: Format,
) -> Result<(), FormatError> {
    let mut sample = Vec::new();
    text.by_ref().take(SAMPLED_BYTES).read_to_end(&mut sample).map_err(|cause| file.fault(unreadable(&cause)))?;
    let likeliest = || DELIMITERS.into_iter().max_by_key(|&delimiter| regularity(&sample, delimiter));
    let delimiter = if format == Format::Tsv && sample.contains(&b'\t') { b'\t' } else { likeliest().unwrap_or(b',') };
    super::read(reader, &file, rows(&file, Cursor::new(sample).chain(text), delimiter))
}

/// Whether the start of a text is a table, and not prose: most lines have the same number of cells, and end in no full stop.
pub fn is_tabular(sample: &[u8]) -> bool {
    let lines = sample.split(|byte| b"\r\n".contains(byte)).map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
    let lines = lines.take(SAMPLED_ROWS).collect_vec();
    let is_regular = |&delimiter: &u8| {
        let rows = parser(sample, delimiter).into_byte_records().take(SAMPLED_ROWS).count();
        3 * regularity(sample, delimiter) >= 2 * rows.max(2 - usize::from(delimiter == b'\t'))
    };
    let header = lines.iter().find(|line| line.iter().any(|byte| DELIMITERS.contains(byte)));
    let is_header = |line: &&&[u8]| {
        line.contains(&b'\t')
            || !line.ends_with(b".")
                && line.split(|&byte| byte == b' ').count() <= 3 * line.split(|byte| DELIMITERS.contains(byte)).count()
    };
    header.filter(is_header).is_some() && DELIMITERS.iter().any(is_regular)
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
