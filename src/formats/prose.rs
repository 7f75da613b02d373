//! Text and Markdown files, each a document, and folders of them.

use std::{collections::BTreeMap, io::BufRead, path::Path};

use indicatif::ProgressBar;
use itertools::Itertools;
use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use unicode_normalization::UnicodeNormalization;
use walkdir::{DirEntry, WalkDir};
use yaml_rust2::{ScanError, Yaml, YamlLoader};

use super::{Format, FormatError, Input, Place, Reader, input};
use crate::api::Document;

/// Every text and Markdown file under a folder, but for hidden ones. Links are not followed out of it.
pub fn read_folder(reader: &mut Reader, folder: &Path, progress: &ProgressBar) -> Result<(), FormatError> {
    let place = Place { source: folder.to_string_lossy().into(), line: 0 };
    let is_shown = |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.');
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_shown);
    let files: Vec<DirEntry> = entries
        .filter_ok(|entry| !entry.path().is_dir() || entry.depth() > 0 && entry.path_is_symlink())
        .try_collect()
        .map_err(|cause| place.fault(format_args!("cannot read it: {cause}")))?;
    let (texts, others): (Vec<_>, Vec<_>) =
        files.iter().partition(|file| file.file_type().is_file() && Format::of(file.path()) == Some(Format::Text));
    if let Some(first) = others.first() {
        tracing::warn!(
            "{place}: only plain text and Markdown files are read. {} left out, such as {:?}",
            others.len(),
            first.path()
        );
    }
    if texts.is_empty() && !others.is_empty() {
        return Err(place.fault("it holds no .txt or .md files. Name the files to import"));
    }
    texts.into_iter().try_for_each(|file| {
        let (place, text) = Input::open(file.path(), progress)?.text();
        read(reader, place, text, file.path().strip_prefix(folder).unwrap_or(file.path()))
    })
}

/// `path` gives its id, and its title if the text has none.
pub fn read(reader: &mut Reader, file: Place, text: impl BufRead, path: &Path) -> Result<(), FormatError> {
    let lines: Vec<_> = input::lines(file.clone(), text).map_ok(|(_, line)| line).try_collect()?;
    let whole = lines.join("\n").replace('\r', "\n");
    if whole.contains('\0') {
        return Err(file.fault(input::NOT_UTF8));
    }
    let (mut metadata, text) = front_matter(&whole).map_err(|error| {
        let problem = format_args!("the front matter is not YAML: {}. Put quotes around the value", error.info());
        file.at(error.marker().line() as u64 + 1).fault(problem)
    })?;
    // macOS saves names decomposed.
    let id: String = path.iter().map(|part| part.to_string_lossy()).join("/").nfc().collect();
    let name = || Path::new(id.trim_end_matches(".gz")).file_stem().unwrap_or_default().to_string_lossy().into();
    let title = metadata.remove("title").or_else(|| heading(text)).unwrap_or_else(name);
    reader.put(&file, Document { id, title, text: text.trim_start_matches('\n').trim_end().into(), metadata });
    Ok(())
}

/// The values in a YAML block at the start, and the text after it.
fn front_matter(text: &str) -> Result<(BTreeMap<String, String>, &str), ScanError> {
    let mut events = Parser::new_ext(text, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS).into_offset_iter();
    if let Some((Event::Start(Tag::MetadataBlock(_)), block)) = events.next()
        && let Some((Event::Text(yaml), _)) = events.next()
        && let Some(Yaml::Hash(pairs)) = YamlLoader::load_from_str(&yaml)?.pop()
    {
        let pairs = pairs.iter().filter_map(|(key, value)| plain(key).zip(plain(value)));
        return Ok((pairs.collect(), &text[block.end..]));
    }
    Ok((BTreeMap::new(), text))
}

fn plain(value: &Yaml) -> Option<String> {
    match value {
        Yaml::String(text) | Yaml::Real(text) => Some(text.clone()),
        Yaml::Integer(number) => Some(number.to_string()),
        Yaml::Boolean(flag) => Some(flag.to_string()),
        Yaml::Array(members) => Some(members.iter().filter_map(plain).join(", ")),
        Yaml::Hash(pairs) => {
            Some(pairs.iter().filter_map(|(key, value)| Some(format!("{}: {}", plain(key)?, plain(value)?))).join(", "))
        }
        _ => None,
    }
}

/// The first heading of the top level.
fn heading(text: &str) -> Option<String> {
    let events = Parser::new(text)
        .skip_while(|event| !matches!(event, Event::Start(Tag::Heading { level: HeadingLevel::H1, .. })))
        .take_while(|event| !matches!(event, Event::End(TagEnd::Heading(_))));
    let parts = events.filter_map(|event| match event {
        Event::Text(part) | Event::Code(part) => Some(part.into_string()),
        Event::SoftBreak => Some(" ".into()),
        _ => None,
    });
    Some(parts.collect::<String>()).filter(|heading| !heading.is_empty())
}
