//! Opens a file or standard input as bytes or as text.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::Path,
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use indicatif::ProgressBar;
use itertools::Itertools;

use super::{FormatError, Place, bounds};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// An open file, already unzipped.
pub struct Input {
    pub place: Place,
    pub bytes: Box<dyn Read + Send>,
}

impl Input {
    /// `-` is standard input. `progress` counts the bytes as they are stored.
    pub fn open(path: &Path, progress: &ProgressBar) -> Result<Self, FormatError> {
        let is_piped = path == Path::new("-");
        let place =
            Place { source: if is_piped { "standard input".into() } else { path.to_string_lossy().into() }, line: 0 };
        let unreadable = |cause: io::Error| place.fault(format_args!("cannot read it: {cause}"));
        let stored: Box<dyn Read + Send> =
            if is_piped { Box::new(io::stdin()) } else { Box::new(File::open(path).map_err(unreadable)?) };
        let mut stored = BufReader::with_capacity(1 << 16, progress.wrap_read(stored));
        let is_zipped = stored.fill_buf().map_err(unreadable)?.starts_with(&GZIP_MAGIC);
        Ok(Self { place, bytes: if is_zipped { Box::new(MultiGzDecoder::new(stored)) } else { Box::new(stored) } })
    }

    /// As UTF-8. A byte-order mark is removed, and UTF-16 is decoded by it.
    pub fn text(self) -> (Place, impl BufRead + Send + use<>) {
        let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(self.bytes);
        (self.place, BufReader::with_capacity(1 << 16, bounds::FILE.on(decoded)))
    }
}

pub fn read_text(path: &Path) -> Result<String, FormatError> {
    let (file, text) = Input::open(path, &ProgressBar::hidden())?.text();
    io::read_to_string(text).map_err(|cause| file.fault(unreadable(&cause)))
}

/// The lines of a file that are not blank.
pub fn read_lines(path: &Path) -> Result<Vec<(Place, String)>, FormatError> {
    let (file, text) = Input::open(path, &ProgressBar::hidden())?.text();
    filled_lines(file, text).collect()
}

pub(super) fn filled_lines(
    file: Place,
    text: impl BufRead,
) -> impl Iterator<Item = Result<(Place, String), FormatError>> {
    lines(file, text).filter_ok(|(_, line)| !line.trim().is_empty())
}

/// The lines of a text, each with its place.
pub(super) fn lines(file: Place, mut text: impl BufRead) -> impl Iterator<Item = Result<(Place, String), FormatError>> {
    let lines = std::iter::from_fn(move || bounds::LINE.on(&mut text).lines().next());
    (1..).zip(lines).map(move |(number, line)| {
        let place = file.at(number);
        line.map(|line| (place.clone(), line)).map_err(|cause| place.fault(unreadable(&cause)))
    })
}

pub(super) const NOT_UTF8: &str = "the text is not UTF-8. Save the file as UTF-8, or as UTF-16 with a byte-order mark";

pub(super) fn unreadable(cause: &io::Error) -> String {
    match cause.kind() {
        io::ErrorKind::InvalidData => NOT_UTF8.into(),
        io::ErrorKind::FileTooLarge => cause.to_string(),
        _ => format!("cannot read it: {cause}. Check that the file is whole"),
    }
}
