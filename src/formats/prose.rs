//! Text and Markdown files, each a document, and folders of them.

use std::{collections::BTreeMap, io::BufRead, path::Path};

use indicatif::ProgressBar;
use itertools::Itertools;
use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use unicode_normalization::UnicodeNormalization;
use walkdir::{DirEntry, WalkDir};
use yaml_rust2::{ScanError, parser as yaml};

use super::{Format, FormatError, Input, Place, Reader, bounds, input};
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
    let lines = input::lines(file.clone(), bounds::PROSE.on(text));
    let whole = lines.process_results(|lines| lines.map(|(_, line)| line).join("\n"))?.replace('\r', "\n");
    if whole.contains('\0') {
        return Err(file.fault(input::NOT_UTF8));
    }
    let is_markdown =
        path.to_string_lossy().to_lowercase().rsplit('.').take(2).any(|end| end.starts_with("md") || end == "markdown");
    let split = if is_markdown { front_matter(&whole) } else { Ok((BTreeMap::new(), &*whole)) };
    let (mut metadata, text) = split.map_err(|error| {
        let problem = format_args!("the front matter is not YAML: {}. Put quotes around the value", error.info());
        file.at(error.marker().line() as u64 + 1).fault(problem)
    })?;
    // macOS saves names decomposed.
    let id: String = path.iter().map(|part| part.to_string_lossy()).join("/").nfc().collect();
    let name = || Path::new(id.trim_end_matches(".gz")).file_stem().unwrap_or_default().to_string_lossy().into();
    let title = metadata.remove("title").or_else(|| heading(text).filter(|_| is_markdown)).unwrap_or_else(name);
    reader.put(&file, Document { id, title, text: text.trim_start_matches('\n').trim_end().into(), metadata });
    Ok(())
}

/// The values in a YAML block at the start, and the text after it.
fn front_matter(text: &str) -> Result<(BTreeMap<String, String>, &str), ScanError> {
    let mut events = Parser::new_ext(text, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS).into_offset_iter();
    if let Some((Event::Start(Tag::MetadataBlock(_)), block)) = events.next()
        && let Some((Event::Text(yaml), _)) = events.next()
        && let values = mapping(&yaml)?
        && !values.is_empty()
    {
        return Ok((values, &text[block.end..]));
    }
    Ok((BTreeMap::new(), text))
}

/// Read from the parser's events, so that `01234` stays as typed and no alias is expanded. What is nested becomes a list.
fn mapping(yaml: &str) -> Result<BTreeMap<String, String>, ScanError> {
    let (mut parser, mut depth, mut nodes) = (yaml::Parser::new_from_str(yaml), 0, Vec::<Vec<String>>::new());
    loop {
        let (event, _) = parser.next_token()?;
        let is_node = !matches!(event, yaml::Event::MappingEnd | yaml::Event::SequenceEnd);
        nodes.extend((depth == 1 && is_node).then(Vec::new));
        match event {
            yaml::Event::SequenceStart(..) if depth == 0 => break,
            yaml::Event::MappingStart(..) | yaml::Event::SequenceStart(..) => depth += 1,
            yaml::Event::MappingEnd | yaml::Event::SequenceEnd => depth -= 1,
            yaml::Event::Scalar(text, ..) => {
                nodes.last_mut().into_iter().for_each(|node| node.push(text.trim().into()))
            }
            yaml::Event::DocumentEnd | yaml::Event::StreamEnd => break,
            _ => {}
        }
    }
    Ok(nodes.into_iter().map(|parts| parts.join(", ")).tuples().filter(|(_, value)| !value.is_empty()).collect())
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
