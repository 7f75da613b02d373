//! Rows from the sheets of a workbook.

use std::io::{self, Cursor, Read};

use calamine::{Data, DataRef, Dimensions, ExcelDateTime, Reader as _, SheetType, SheetVisible, Sheets};
use itertools::Itertools;
use zip::ZipArchive;

use super::Row;
use crate::{
    formats::{
        FormatError, Input, Place, Reader,
        bounds::{self, MOST_CELLS},
        input::unreadable,
    },
    text::fold,
};

type Workbook<'a> = Sheets<Cursor<&'a [u8]>>;

/// A workbook is an archive, which cannot be streamed.
pub fn read_workbook(reader: &mut Reader, Input { place: file, bytes }: Input) -> Result<(), FormatError> {
    let mut archive = Vec::new();
    let reading = bounds::WORKBOOK.on(bytes).read_to_end(&mut archive);
    reading
        .and_then(|_| bounds::WORKBOOK.check(unpacked_bytes(&archive)))
        .map_err(|cause| file.fault(unreadable(&cause)))?;
    let damaged = |cause: calamine::Error| {
        file.fault(format_args!("cannot read the workbook: {cause}. Check that it is whole, and has no password"))
    };
    let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(archive.as_slice())).map_err(damaged)?;

    for name in sheets(&workbook, &reader.options.sheet, &file)? {
        if spanned_cells(&mut workbook, &name).map_err(damaged)? > MOST_CELLS {
            return Err(file.fault(format_args!("the sheet {name:?} may span {MOST_CELLS} cells. Clear any stray ones far from its table, or save it as CSV")));
        }
        let mut cells = workbook.worksheet_range(&name).map_err(damaged)?;
        for Dimensions { start, end } in merged_cells(&mut workbook, &name).map_err(damaged)? {
            // Merged downwards, a cell belongs to each of its rows.
            let (value, last) =
                (cells.get_value(start).cloned().unwrap_or_default(), cells.end().unwrap_or_default().0);
            if value != Data::Empty {
                (start.0..=end.0.min(last)).for_each(|row| cells.set_value((row, start.1), value.clone()));
            }
        }
        let sheet = Place { source: format!("{}, sheet {name:?}", file.source).into(), line: 0 };
        let formulas = workbook.worksheet_formula(&name).map_err(damaged)?;
        let (first, mut computed) = (formulas.start().unwrap_or_default(), formulas.used_cells().peekable());
        let has_result = |(row, column, _): (usize, usize, _)| {
            cells.get_value((first.0 + row as u32, first.1 + column as u32)).is_some_and(|cell| *cell != Data::Empty)
        };
        if computed.peek().is_some() && !computed.any(has_result) {
            return Err(sheet
                .at(u64::from(first.0) + 1)
                .fault("its formulas have no saved results. Open the workbook in a spreadsheet, and save it"));
        }
        let is_list =
            cells.used_cells().next().is_some_and(|(_, _, head)| ["name", "id"].contains(&&*fold(&head.to_string())));
        if cells.width() == 1 && !is_list {
            tracing::warn!("{sheet} has one column, and so no facts. It is left out");
            continue;
        }
        let (top, left) = cells.start().unwrap_or_default();
        let rows = (u64::from(top) + 1..).zip(cells.rows()).map(|(line, row)| {
            let place = sheet.at(line);
            let margin = (0..left).map(|_| Ok(String::new()));
            Ok(Row { cells: margin.chain(row.iter().map(|cell| text(&place, cell))).try_collect()?, place })
        });
        super::read(reader, &sheet, rows)?;
    }
    Ok(())
}

/// Counted up to just past the limit, as an archive's own sizes may be false. What is unreadable is left to the reader.
fn unpacked_bytes(archive: &[u8]) -> u64 {
    let Ok(mut archive) = ZipArchive::new(Cursor::new(archive)) else { return 0 };
    let mut room = bounds::WORKBOOK.1 + 1;
    for number in 0..archive.len() {
        if let Ok(mut part) = archive.by_index(number).map(|part| part.take(room)) {
            io::copy(&mut part, &mut io::sink()).ok();
            room = part.limit();
        }
    }
    bounds::WORKBOOK.1 + 1 - room
}

/// A sheet is read as one rectangle. The size that it declares counts cells that are only formatted, so it is trusted only if small.
fn spanned_cells(workbook: &mut Workbook, sheet: &str) -> Result<u64, calamine::Error> {
    let Sheets::Xlsx(workbook) = workbook else { return Ok(0) };
    let (mut cells, mut last) = (workbook.worksheet_cells_reader(sheet)?, (0, 0));
    let area = |(row, column): (u32, u32)| (u64::from(row) + 1).saturating_mul(u64::from(column) + 1);
    if (2..=MOST_CELLS).contains(&area(cells.dimensions().end)) {
        return Ok(area(cells.dimensions().end));
    }
    while let Some(cell) = cells.next_cell()? {
        let (row, column) = if *cell.get_value() == DataRef::Empty { last } else { cell.get_position() };
        last = (last.0.max(row), last.1.max(column));
    }
    Ok(area(last))
}

fn sheets(workbook: &Workbook, chosen: &[String], file: &Place) -> Result<Vec<String>, FormatError> {
    let all = workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    if chosen.is_empty() {
        return Ok(all
            .filter(|sheet| sheet.visible == SheetVisible::Visible)
            .map(|sheet| sheet.name.clone())
            .collect());
    }
    let names = all.map(|sheet| sheet.name.clone()).collect_vec();
    let find = |wanted: &String| {
        let found = names.iter().find(|name| fold(name) == fold(wanted)).cloned();
        found.ok_or_else(|| file.fault(format_args!("--sheet {wanted:?} is not a sheet. Choose from {names:?}")))
    };
    chosen.iter().map(find).collect()
}

fn merged_cells(workbook: &mut Workbook, sheet: &str) -> Result<Vec<Dimensions>, calamine::Error> {
    Ok(match workbook {
        Sheets::Xlsx(workbook) => workbook.merge_cells_by_sheet_name(sheet)?,
        Sheets::Xlsb(workbook) => workbook.merge_cells_by_sheet_name(sheet)?,
        Sheets::Xls(workbook) => workbook.merge_cells_by_sheet_name(sheet)?,
        Sheets::Ods(_) => Vec::new(),
    })
}

fn text(place: &Place, cell: &Data) -> Result<String, FormatError> {
    Ok(match cell {
        Data::Error(error) => {
            return Err(place.fault(format_args!("a cell shows the error {error}. Mend its formula, or clear it")));
        }
        // A spreadsheet shows 15 digits, and hides the noise of its arithmetic past them.
        Data::Float(number) if number.fract() != 0.0 => format!("{number:.14e}").parse().unwrap_or(*number).to_string(),
        Data::Bool(holds) => holds.to_string().to_uppercase(),
        Data::DateTime(moment) => iso_8601(moment),
        other => other.to_string(),
    })
}

fn iso_8601(moment: &ExcelDateTime) -> String {
    if moment.is_duration() {
        let seconds = (moment.as_f64() * 86_400.0).round() as i64;
        return format!("PT{}H{}M{}S", seconds / 3600, seconds / 60 % 60, seconds % 60);
    }
    let (year, month, day, hour, minute, second, _) = moment.to_ymd_hms_milli();
    let (date, time) = (format!("{year:04}-{month:02}-{day:02}"), format!("{hour:02}:{minute:02}:{second:02}"));
    match (hour, minute, second) {
        _ if moment.as_f64() < 1.0 => time,
        (0, 0, 0) => date,
        _ => format!("{date}T{time}"),
    }
}
