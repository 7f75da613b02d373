//! WordNet's database files, and VerbNet's classes as JSON Lines.

use std::path::Path;

use foldhash::HashMap;
use itertools::Itertools;

use super::{FormatError, read_lines, read_rows};
use crate::tasks::causal::augment::Thesaurus;

/// Relates each noun and verb to its synonyms and its hypernyms.
pub fn read_wordnet(folder: &Path, thesaurus: &mut Thesaurus) -> Result<(), FormatError> {
    for name in ["data.noun", "data.verb"] {
        let mut lines = read_lines(&folder.join(name))?;
        // The licence at the top is indented.
        lines.retain(|(_, line)| !line.starts_with(' '));
        let synsets = lines.iter().map(|(place, line)| {
            Synset::parse(line)
                .ok_or_else(|| place.fault("it is no synset. Pass the folder of WordNet 3's database files"))
        });
        let synsets: Vec<Synset> = synsets.try_collect()?;
        let by_offset: HashMap<_, _> = synsets.iter().map(|synset| (synset.offset, &synset.words)).collect();
        for Synset { words, hypernyms, .. } in &synsets {
            let broader = hypernyms.iter().filter_map(|offset| by_offset.get(offset).copied()).flatten();
            thesaurus.relate(words, words.iter().chain(broader).copied());
        }
    }
    Ok(())
}

/// Relates the members of each class.
pub fn read_verbnet(file: &Path, thesaurus: &mut Thesaurus) -> Result<(), FormatError> {
    #[derive(serde::Deserialize)]
    struct Class {
        members: Vec<String>,
    }
    for Class { members } in read_rows(file)? {
        let members = members.iter().map(String::as_str).collect_vec();
        thesaurus.relate(&members, members.iter().copied());
    }
    Ok(())
}

struct Synset<'a> {
    offset: &'a str,
    words: Vec<&'a str>,
    hypernyms: Vec<&'a str>,
}

impl<'a> Synset<'a> {
    /// Its offset, two more fields, a count and two fields for each word, then a count and four for each pointer.
    fn parse(line: &'a str) -> Option<Self> {
        let mut fields = line.split(' ');
        let (offset, _, _, count) = fields.next_tuple()?;
        let words = fields.by_ref().take(2 * usize::from(u8::from_str_radix(count, 16).ok()?)).step_by(2).collect_vec();
        let pointers = line.split(' ').skip(4 + 2 * words.len()).collect_vec();
        let (count, pointers) = pointers.split_first()?;
        let hypernyms =
            pointers.as_chunks::<4>().0.iter().take(count.parse().ok()?).filter(|pointer| pointer[0] == "@");
        Some(Self { offset, words, hypernyms: hypernyms.map(|pointer| pointer[1]).collect() })
    }
}
