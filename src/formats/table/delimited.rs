//! Rows from CSV and its kin.

use std::io::{Cursor, Read};

use csv::{ReaderBuilder, Terminator};
use itertools::Itertools;

use super::{Row, SAMPLED_ROWS};
use crate::formats::{
    Format, FormatError, Place, Reader,
    input::{NOT_UTF8, unreadable},
};

/// Those that are rarer inside a text come last, and win a tie.
const DELIMITERS: [u8; 4] = *b",|;\t";
const SAMPLED_BYTES: u64 = 1 << 16;
/// Read after the file's last line. Only a quote that was never closed can take it in.
const END: &str = "\0";

pub fn read_delimited(
    reader: &mut Reader,
    file: Place,
    mut text: impl Read,
    format: Format,
) -> Result<(), FormatError> {
    let mut sample = Vec::new();
    text.by_ref().take(SAMPLED_BYTES).read_to_end(&mut sample).map_err(|cause| file.fault(unreadable(&cause)))?;
    let line_end = if sample.contains(&b'\n') { b'\n' } else { b'\r' };
    let likeliest = || DELIMITERS.into_iter().max_by_key(|&delimiter| regularity(&file, &sample, delimiter, line_end));
    let delimiter = (format == Format::Csv).then(likeliest).flatten().unwrap_or(b'\t');
    super::read(reader, &file, rows(&file, Cursor::new(sample).chain(text), delimiter, line_end))
}

/// How many of the sample's rows have the commonest width of several cells.
fn regularity(file: &Place, sample: &[u8], delimiter: u8, line_end: u8) -> usize {
    let widths =
        rows(file, sample, delimiter, line_end).take(SAMPLED_ROWS).map_while(Result::ok).map(|row| row.cells.len());
    widths.filter(|&width| width > 1).counts().into_values().max().unwrap_or_default()
}

fn rows(file: &Place, text: impl Read, delimiter: u8, line_end: u8) -> impl Iterator<Item = Result<Row, FormatError>> {
    let text = text.chain(Cursor::new([&[line_end], END.as_bytes()].concat()));
    // With `\r\n` as the terminator, the parser's line numbers lag.
    let mut parser = ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .terminator(Terminator::Any(line_end))
        .from_reader(text);
    let (mut record, mut last_line) = (csv::ByteRecord::new(), 0);
    std::iter::from_fn(move || {
        if let Err(error) = parser.read_byte_record(&mut record) {
            return Some(Err(file.at(last_line + 1).fault(unreadable(&error.into()))));
        }
        let bytes = record.as_slice();
        if record.is_empty() || bytes == END.as_bytes() {
            return None;
        }
        let breaks = bytes.iter().filter(|&&byte| byte == line_end).count() as u64;
        let is_unclosed = bytes.ends_with(&[line_end, 0]);
        last_line =
            if line_end == b'\n' { parser.position().line() - u64::from(!is_unclosed) } else { last_line + 1 + breaks };
        let place = file.at(last_line - breaks);
        if is_unclosed {
            return Some(Err(
                place.fault("a quote is opened and never closed. Close it, or double it if it is part of the text")
            ));
        }
        let cells = record.iter().with_position().map(|(position, cell)| {
            let text =
                str::from_utf8(cell).ok().filter(|text| !text.contains(END)).ok_or_else(|| place.fault(NOT_UTF8))?;
            Ok(text.strip_suffix('\r').filter(|_| position.is_last()).unwrap_or(text).into())
        });
        Some(cells.try_collect().map(|cells| Row { place: place.clone(), cells }))
    })
}
