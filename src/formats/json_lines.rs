//! JSON Lines: one value a line.

use std::{io::BufRead, path::Path};

use serde::de::{DeserializeOwned, IgnoredAny};

use super::{FormatError, Place, Reader, corpus, input::filled_lines, mcp, read_lines};
use crate::api::Record;

/// Every row of a file.
pub fn read_rows<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>, FormatError> {
    read_lines(path)?.iter().map(|(place, line)| parse_row(place, line)).collect()
}

/// Native records, documents with no wrapper, and the lines of the MCP memory server, which have a `type`.
pub(super) fn read(reader: &mut Reader, file: Place, text: impl BufRead) -> Result<(), FormatError> {
    for line in filled_lines(file, text) {
        let (place, line) = line?;
        match parse_row::<Record>(&place, &line) {
            Ok(record) => reader.put(&place, record),
            Err(_) if let Some(document) = parse_row(&place, &line).ok().and_then(corpus::document) => {
                reader.put(&place, document)
            }
            Err(_) if parse_row::<mcp::Tagged>(&place, &line).is_ok() => {
                mcp::put(reader, &place, parse_row(&place, &line)?)
            }
            // A line that is not JSON at all is refused as that, whichever kind it was to be.
            Err(error) => return parse_row::<IgnoredAny>(&place, &line).and(Err(error)),
        }
    }
    Ok(())
}

pub fn parse_row<T: DeserializeOwned>(place: &Place, line: &str) -> Result<T, FormatError> {
    // Files that were joined end to end keep their byte-order marks.
    serde_json::from_str(line.trim_start_matches('\u{feff}')).map_err(|error| {
        let problem = error.to_string().replace(" at line 1 column ", " at column ");
        place.fault(format_args!("{problem}. Each line must be one whole JSON object"))
    })
}
