//! An export imports back unchanged, in every format.

use std::fs;

use factmem::api::*;
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;

use crate::harness::*;

const AWKWARD: [&str; 26] = [
    "Tarn",
    "tarn",
    "=1+1",
    "'=1+1",
    "'tis",
    "@home",
    "+44 20",
    "-5",
    "-A1",
    " padded ",
    "a,b;c\td",
    "say \"so\"",
    "two\r\nlines",
    "007",
    "7",
    "北京",
    "a;=cmd",
    "factmem:name",
    "subject",
    "http://example.org/a",
    "http://www.w3.org/2000/01/rdf-schema#label",
    "urn:factmem:entity:x",
    "_:b0",
    "100%",
    "owned_by",
    "ownedBy",
];

/// Entities, relations and facts whose every text is awkward.
fn awkward_memory(seed: u64) -> Vec<Record> {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    let some = |rng: &mut ChaCha8Rng, most| {
        let count = rng.random_range(0..=most);
        AWKWARD.sample(rng, count).map(|text| text.to_string()).collect::<Vec<_>>()
    };
    let (entities, relations): (Vec<_>, Vec<_>) = (AWKWARD.sample(rng, 14).collect(), AWKWARD.sample(rng, 8).collect());
    let mut records = Vec::new();
    for id in &entities {
        records.push(
            Entity {
                id: id.to_string(),
                name: some(rng, 1).concat(),
                aliases: some(rng, 1),
                description: some(rng, 1).concat(),
            }
            .into(),
        );
    }
    for (number, id) in relations.iter().enumerate() {
        let (single_valued, literal) = (Some(number == 0), Some(rng.random_bool(0.3)));
        let name = some(rng, 1).concat();
        records.push(
            Relation {
                id: id.to_string(),
                name,
                aliases: some(rng, 1),
                description: String::new(),
                single_valued,
                literal,
            }
            .into(),
        );
        for subject in entities.sample(rng, number % 3 + 1) {
            records.push(
                Fact { sources: some(rng, 2), ..Fact::new(**subject, **id, **entities.choose(rng).unwrap()) }.into(),
            );
        }
    }
    records
}

#[tokio::test]
async fn every_format_keeps_the_whole_state() {
    let mut server = Server::start().await;
    for seed in 0..12 {
        let original = format!("seed {seed}");
        server
            .within(&original)
            .import(ImportRequest { records: awkward_memory(seed), ..Default::default() })
            .await
            .unwrap();
        let expected = server.export();
        for file in ["all.jsonl.gz", "all.csv", "all.tsv", "all.nt", "all.ttl"] {
            server.within(&original).run(&["export", file]).unwrap();
            server.within(&format!("{seed} {file}")).run(&["import", file]).unwrap();
            assert_eq!(server.export(), expected, "{file} of seed {seed}");
        }
        for row in csv::Reader::from_path(server.path("all.csv")).unwrap().records() {
            assert!(
                row.unwrap().iter().all(|cell| cell == "-5" || !cell.starts_with(['=', '+', '-', '@', '\t', '\r']))
            );
        }
    }
}

#[tokio::test]
async fn a_plain_memory_exports_as_a_row_for_each_fact() {
    let server = Server::with_sample().await;
    assert_eq!(
        server.run(&["export", "--format", "csv"]).unwrap().lines().count(),
        fs::read_to_string(SAMPLE).unwrap().lines().count()
    );
}

#[cfg(unix)]
#[tokio::test]
async fn an_export_writes_through_a_link() {
    let server = Server::with_sample().await;
    fs::write(server.path("target"), "old").unwrap();
    std::os::unix::fs::symlink(server.path("target"), server.path("link")).unwrap();
    server.run(&["export", "link"]).unwrap();
    assert_eq!(fs::read_to_string(server.path("target")).unwrap(), server.run(&["export"]).unwrap());
}
