//! Reads files of any format into one stream of records.

use std::{io::Read, path::Path};

use indicatif::ProgressBar;
use itertools::Itertools;

use super::{
    Format, FormatError, Input, Place, claim_review, input::unreadable, json_lines, literals::Literals, prose, rdf,
    table,
};
use crate::api::{Record, Relation, record::Kind};

/// How much of a file is looked at to tell its layout.
const SAMPLED_BYTES: u64 = 1 << 16;

/// How to read files that do not explain themselves. A column is given by its header or its number.
#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "Reading files")]
pub struct ReadOptions {
    /// [default: by the file's name; for a pipe, jsonl if it starts with `{`, else csv]
    #[arg(long, value_enum)]
    pub format: Option<Format>,
    /// The column of subjects, in a table of triples
    #[arg(long, value_name = "COLUMN", conflicts_with = "id")]
    pub subject: Option<String>,
    /// The column of relations, in a table of triples
    #[arg(long, value_name = "COLUMN", conflicts_with = "id")]
    pub relation: Option<String>,
    /// The column of objects, in a table of triples
    #[arg(long, value_name = "COLUMN", conflicts_with = "id")]
    pub object: Option<String>,
    /// The table is subjects, relations and objects from its first line on
    #[arg(long, conflicts_with = "id")]
    pub no_header: bool,
    /// The line of a table's header, where titles above it mislead
    #[arg(long, value_name = "LINE", conflicts_with = "no_header")]
    pub header_line: Option<u64>,
    /// The column of each row's id, in a table of entities or documents [default: id, else name, else the first]
    #[arg(long, value_name = "COLUMN")]
    pub id: Option<String>,
    /// The column of texts, in a table with a document in each row [default: text, body or content]
    #[arg(long, value_name = "COLUMN", conflicts_with_all = ["subject", "relation", "object", "no_header"])]
    pub text: Option<String>,
    /// Goes before each document's id, to keep collections apart
    #[arg(long, value_name = "PREFIX", default_value = "", hide_default_value = true)]
    pub id_prefix: String,
    /// Columns or relations that hold one value, which a new one replaces
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    pub single: Vec<String>,
    /// Columns or relations whose cells are lists, parted by line breaks, semicolons, bars or else commas
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    pub split: Vec<String>,
    /// Columns or relations that hold values, kept as typed, though they are not numbers, dates or URLs
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    pub literal: Vec<String>,
    /// Reads only these sheets of a workbook [default: every visible one]
    #[arg(long, value_name = "NAME")]
    pub sheet: Vec<String>,
}

/// Reads the files of one import.
pub struct Reader<'a> {
    pub(super) options: &'a ReadOptions,
    pub(super) literals: Literals,
    pub(super) tables: table::Seen,
    pub(super) rdf: rdf::Graph,
    receive: &'a mut dyn FnMut(&Place, Record),
}

impl<'a> Reader<'a> {
    /// Hands each record of the files to `receive`, and returns the import's `defaults`.
    pub fn read(
        files: &[impl AsRef<Path>],
        options: &'a ReadOptions,
        progress: &ProgressBar,
        receive: &'a mut dyn FnMut(&Place, Record),
    ) -> Result<Vec<Record>, FormatError> {
        let mut reader = Self {
            options,
            literals: Literals::default(),
            tables: table::Seen::default(),
            rdf: rdf::Graph::default(),
            receive,
        };
        for file in files {
            reader.read_file(file.as_ref(), progress)?;
        }
        reader.tables.check_flags(options)?;
        let mut defaults = std::mem::take(&mut reader.rdf).finish(&mut reader);
        let literal = |name: &str| Relation { name: name.into(), literal: Some(true), ..Relation::default() }.into();
        defaults.extend(reader.literals.relations().sorted().map(literal));
        Ok(defaults)
    }

    pub(super) fn put(&mut self, place: &Place, record: impl Into<Record>) {
        let mut record = record.into();
        if let Some(Kind::Document(document)) = &mut record.kind
            && !document.id.trim().is_empty()
        {
            document.id.insert_str(0, &self.options.id_prefix);
        }
        (self.receive)(place, record);
    }

    fn read_file(&mut self, path: &Path, progress: &ProgressBar) -> Result<(), FormatError> {
        if path.is_dir() {
            return prose::read_folder(self, path, progress);
        }
        let input = Input::open(path, progress)?;
        let format = self.options.format.or_else(|| Format::of(path));
        if format == Some(Format::Xlsx) {
            return table::read_workbook(self, input);
        }
        if format.is_none() && path.extension().is_some_and(|extension| extension != "gz") {
            return Err(input.place.fault("its name does not say what format it is. Pass --format"));
        }
        let (file, mut text) = input.text();
        let mut sample = Vec::new();
        text.by_ref().take(SAMPLED_BYTES).read_to_end(&mut sample).map_err(|cause| file.fault(unreadable(&cause)))?;
        let (start, text) = (sample.trim_ascii_start(), sample.as_slice().chain(text));
        if start.starts_with(b"PK\x03\x04") {
            return Err(file.fault("it is a workbook or another archive. Pass --format xlsx, or unpack it"));
        }
        if format.is_none_or(|format| format == Format::Jsonl) && claim_review::starts(start) {
            return claim_review::read(self, &file, text);
        }
        // Spreadsheets save tab-separated text as `.txt`.
        let is_txt = path.to_string_lossy().to_lowercase().trim_end_matches(".gz").ends_with(".txt");
        let ReadOptions { subject, id, text: column, no_header, header_line, .. } = self.options;
        let has_table_flags =
            subject.is_some() || id.is_some() || column.is_some() || *no_header || header_line.is_some();
        let is_table = is_txt && self.options.format.is_none() && (has_table_flags || table::is_tabular(start));
        let format = if is_table { Some(Format::Csv) } else { format };
        match format.unwrap_or(if start.starts_with(b"{") { Format::Jsonl } else { Format::Csv }) {
            Format::Jsonl => json_lines::read(self, file, text),
            Format::Nt | Format::Ttl => rdf::read(self, file, text),
            Format::Text if path == Path::new("-") => {
                Err(file.fault("a document's id is its file's name. Save it as a file, or send a JSON line"))
            }
            Format::Text => prose::read(self, file, text, path.file_name().unwrap_or_default().as_ref()),
            delimited => table::read_delimited(self, file, &sample, text, delimited),
        }
    }
}
