//! Feeds the project's own parsers mutated files. Each gets a thousand, or with `FACTMEM_FUZZ_SECONDS` as many as there is time for.

use std::{
    collections::HashSet,
    fs,
    io::{Cursor, Read, Write},
    panic::{AssertUnwindSafe, catch_unwind},
    time::Instant,
};

use factmem::{
    formats::{Format, ReadOptions, Reader, read_verbnet, read_wordnet, writer},
    service::Keys,
    store, text,
};
use indicatif::ProgressBar;
use itertools::Itertools;
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;
use zip::{CompressionMethod, ZipArchive, ZipWriter, write::SimpleFileOptions};

use crate::{formats::fixture, harness::SAMPLE};

const QUICK_CASES: u64 = 1000;
const MOST_BYTES: usize = 16 << 10;
#[rustfmt::skip]
const PIECES: &[&str] = &[
    "\n", "\r\n", "\r", "\t", ",", ";", "|", "\"", "\"\"", "'", " ", "\0", "\u{feff}", "\u{a0}", "\u{202e}", "\u{301}", "İ", "ß", "ǅ", "ﬃ",
    "。", "…", "“", "”", "😀", "{", "}", "[", "]", "(", ")", "<", ">", "\\", "#", "---\n", "```", "=", "-", ".", ":", "@", "_:b", "&amp;", "&#0;",
    "null", "0", "-1", "1e999", "18446744073709551616", "1,000.5", "2026-02-30", "%", "%ff", "id", "name", "subject", "text", " not ", " said ",
];

const PROSE: &str = "---\ntitle: \"Pumps\"\ntags: [a, b]\nowner: {name: Ines}\n---\n# Oiling\n\nDr. Okafor said that the pump isn't \
    oiled (e.g. in Jan. 2026).\nIt costs $1.5 million, “they\nclaim”. 日本語です。\n\n```sh\nrm x. Y\n```\n\n- one\n- two\n\n| a | b |\n|---|---|\n";

/// Each case is one of the inputs so far, changed a little. One whose outcome is of a new kind joins those inputs.
fn fuzz(name: &str, seeds: &[&[u8]], mut parse: impl FnMut(&[u8], &mut ChaCha8Rng) -> String) {
    let seconds: Option<u64> = std::env::var("FACTMEM_FUZZ_SECONDS").ok().map(|seconds| seconds.parse().unwrap());
    let (mut rng, start) = (ChaCha8Rng::seed_from_u64(10), Instant::now());
    let (mut inputs, mut kinds) = (seeds.iter().map(|seed| seed.to_vec()).collect_vec(), HashSet::new());
    for case in
        (1..).take_while(|&case| seconds.map_or(case <= QUICK_CASES, |seconds| start.elapsed().as_secs() < seconds))
    {
        let mut input = inputs.choose(&mut rng).unwrap().clone();
        (0..rng.random_range(1..4)).for_each(|_| mutate(&mut input, &inputs, &mut rng));
        let outcome = catch_unwind(AssertUnwindSafe(|| parse(&input, &mut rng)));
        let outcome = outcome.unwrap_or_else(|_| panic!("{name} panicked on b\"{}\"", input.escape_ascii()));
        if kinds.insert(outcome.chars().take(32).collect::<String>()) && inputs.len() < 2000 {
            inputs.push(input);
        }
        if case % 10_000 == 0 {
            println!("{name}: {case} cases, {} kinds of outcome", kinds.len());
        }
    }
    assert!(kinds.len() > 1, "every case of {name} ended alike: {kinds:?}");
}

fn mutate(input: &mut Vec<u8>, others: &[Vec<u8>], rng: &mut ChaCha8Rng) {
    let mut stretch = |length: usize| {
        let (start, longest) = (rng.random_range(0..=length), 1 << rng.random_range(0..7));
        start..length.min(start + rng.random_range(0..longest))
    };
    let (place, other) = (stretch(input.len()), &others[stretch(others.len() - 1).start]);
    let borrowed = other[stretch(other.len())].to_vec();
    let new = match rng.random_range(0..8) {
        0 => Vec::new(),
        1 => place.clone().map(|_| rng.random()).collect(),
        2 => input[place.clone()].repeat(rng.random_range(2..40)),
        3 | 4 => borrowed,
        _ => PIECES.choose(rng).unwrap().as_bytes().into(),
    };
    input.splice(place, new);
    input.truncate(MOST_BYTES);
}

/// Imports each case under one of these names, and exports what it held in every format.
fn fuzz_files(names: &[&str], seeds: &[&[u8]], pack: impl Fn(&[u8]) -> Vec<u8>) {
    let folder = tempfile::tempdir().unwrap();
    fuzz(names[0], seeds, |input, rng| {
        let path = folder.path().join(names.choose(rng).unwrap());
        fs::write(&path, pack(input)).unwrap();
        let (options, mut records) =
            (ReadOptions { no_header: rng.random_ratio(1, 8), ..ReadOptions::default() }, Vec::new());
        if let Err(error) =
            Reader::read(&[path], &options, &ProgressBar::hidden(), &mut |_, record| records.push(record))
        {
            return error.problem;
        }
        for format in [Format::Jsonl, Format::Csv, Format::Ttl] {
            let mut writer = writer(format, std::io::sink()).unwrap();
            records.iter().try_for_each(|record| writer.write(record.clone())).and_then(|()| writer.finish()).ok();
        }
        format!("{} records", records.len())
    });
}

#[test]
fn tables() {
    let wide = "Staff list\n\nid;name;aliases;born;team\n1;\"Okafor; Ines\";Ini|IO;1990-01-02;Lantern\n2;Tomás;;3,5;\"two\nlines\"\n";
    let documents = "id\ttitle\ttext\nd1\tPumps\t\"Oil it, \"\"monthly\"\".\"\n";
    fuzz_files(
        &["a.csv", "a.tsv", "a.txt"],
        &[&fs::read(SAMPLE).unwrap(), wide.as_bytes(), documents.as_bytes()],
        <[u8]>::to_vec,
    );
}

#[test]
fn workbooks() {
    const SHEET: &str = "xl/worksheets/sheet1.xml";
    let mut workbook = rust_xlsxwriter::Workbook::new();
    let (sheet, date) = (workbook.add_worksheet(), rust_xlsxwriter::Format::new().set_num_format("yyyy-mm-dd"));
    sheet.write_row(0, 0, ["name", "team", "joined"]).unwrap().write_column(1, 0, ["Ines", "Tomás"]).unwrap();
    sheet.merge_range(1, 1, 2, 1, "Lantern", &date).unwrap().write_with_format(1, 2, 45_000.5, &date).unwrap();
    sheet.write_formula(2, 2, "=1+1").unwrap();
    let mut archive = ZipArchive::new(Cursor::new(workbook.save_to_buffer().unwrap())).unwrap();
    let parts = (0..archive.len()).map(|number| {
        let (mut part, mut bytes) = (archive.by_index(number).unwrap(), Vec::new());
        part.read_to_end(&mut bytes).unwrap();
        (String::from_utf8_lossy(part.name_raw()).into_owned(), bytes)
    });
    let parts = parts.collect_vec();
    let seed = parts.iter().find(|(name, _)| name == SHEET).unwrap();
    fuzz_files(&["a.xlsx"], &[&seed.1], |sheet| {
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        for (name, bytes) in &parts {
            archive
                .start_file(name, SimpleFileOptions::default().compression_method(CompressionMethod::Stored))
                .unwrap();
            archive.write_all(if name == SHEET { sheet } else { bytes }).unwrap();
        }
        archive.finish().unwrap().into_inner()
    });
}

#[test]
fn json() {
    let lines = r#"{"fact": {"subject": "a", "relation": "b", "object": "c", "sources": ["d"]}}
{"relation": {"name": "b", "singleValued": true}}
{"_id": 7, "title": "T", "text": "Some text.", "metadata": {"year": 2026, "tags": ["x"]}}
{"type": "entity", "name": "Ines", "entityType": "person", "observations": ["Likes tea"]}
{"type": "relation", "from": "Ines", "to": "Lantern", "relationType": "leads"}"#;
    let review = r##"{"@context": "https://schema.org", "@graph": [{"@type": "ClaimReview", "url": "https://example.org/a",
"claimReviewed": "Tea &amp; <b>milk</b> cure colds", "datePublished": "2026-01-02", "author": {"@id": "#org"},
"reviewRating": {"ratingValue": 1, "bestRating": 5, "alternateName": "False"}}, {"@id": "#org", "name": "Checkers"}]}"##;
    fuzz_files(&["a.jsonl"], &[lines.as_bytes(), review.as_bytes()], <[u8]>::to_vec);
}

#[test]
fn rdf() {
    let turtle = r#"@prefix : <http://example.org/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:Tarn a :City ; rdfs:label "Tarn"@en, "Тарн"@ru ; rdfs:comment """A
port""" ; :population 48000 ; :mayor [ :name "Ilse" ; :knows _:b ] ; :rivers ( :Oske :Vel%20a ) .
_:b :knows _:b . <urn:x> <http://example.org/p#q> "1.5"^^<http://www.w3.org/2001/XMLSchema#decimal> ."#;
    fuzz_files(&["a.ttl"], &[turtle.as_bytes()], <[u8]>::to_vec);
}

#[test]
fn prose_and_its_sentences() {
    fuzz_files(&["a.md", "a.txt"], &[PROSE.as_bytes()], |input| {
        let whole = String::from_utf8_lossy(input);
        for sentence in text::sentences(&whole) {
            let piece = &whole[sentence.clone()];
            assert!(
                text::reported(&whole, &sentence, "the pump is oiled")
                    .into_iter()
                    .all(|part| piece.get(part).is_some())
            );
            assert!(text::words(piece).into_iter().all(|word| piece.get(word.span).is_some()));
            std::hint::black_box((
                text::affirmed(piece),
                text::spell_out(piece),
                text::spoken(piece),
                text::terms(piece),
            ));
            std::hint::black_box((
                text::same_number(piece, "1500000"),
                text::is_part_of("2026", piece),
                text::opening(piece, 9),
            ));
        }
        input.into()
    });
}

#[test]
fn backups_keys_and_word_lists() {
    let (backup, folder) = (fs::read(fixture(1, "backup")).unwrap(), tempfile::tempdir().unwrap());
    let keys = "[[key]]\nsecret = \"0123456789abcdef\"\naccess = \"read\"\nnamespaces = [\"a\"]\n";
    let synsets = "001 03 n 02 flood 0 deluge 0 001 @ 002 n 0000 | water\n002 03 n 01 disaster 0 000 | harm\n";
    let classes = r#"{"members": ["cause", "trigger"]}"#;
    fuzz(
        "backups, keys and word lists",
        &[&backup, keys.as_bytes(), synsets.as_bytes(), classes.as_bytes()],
        |input, _| {
            let (noun, verb) = (folder.path().join("data.noun"), folder.path().join("data.verb"));
            fs::write(&noun, input).and_then(|()| fs::write(verb, "")).unwrap();
            let words =
                [read_wordnet(folder.path(), &mut Default::default()), read_verbnet(&noun, &mut Default::default())];
            let commits = store::read_backup(input)
                .map(|whole| whole.namespaces.values().map(|one| one.commits.len()).sum::<usize>());
            let keys = Keys::parse(&String::from_utf8_lossy(input)).err();
            format!("{:?} {:?} {keys:?}", words.map(|read| u8::from(read.is_ok())), commits.ok())
        },
    );
}
