//! What an earlier build stored opens, whole. Each folder of `fixtures/format-N` was written by a build of that format.

use std::{fs, io, path::PathBuf};

use flate2::read::GzDecoder;
use itertools::Itertools;

use crate::harness::*;

pub fn fixture(format: u32, name: &str) -> PathBuf {
    format!("{}/tests/fixtures/format-{format}/{name}", env!("CARGO_MANIFEST_DIR")).into()
}

async fn assert_whole(server: &mut Server, format: u32) {
    let said = |command: &[&str]| server.run(command).unwrap();
    let found = [
        said(&["namespaces"]),
        said(&["export"]),
        said(&["history", "Velmora"]),
        said(&["history", "--document", "guide"]),
    ];
    let expected = fs::read_to_string(fixture(format, "expected.txt")).unwrap();
    assert_eq!(found.concat().lines().sorted().collect_vec(), expected.lines().sorted().collect_vec());
    // The sync's claims are there too, so the correction of its fact stands.
    said(&["import", "--sync", "atlas", fixture(format, "atlas.csv").to_str().unwrap()]);
    assert_eq!(server.ask("What is the capital of Velmora?").await, ["Oskel"]);
    assert_eq!(server.search("ferry").await[0].document, "guide");
    assert_eq!(server.within("gone").write([put("a", "b", "c")]).await.unwrap().revision, 3);
}

#[tokio::test]
async fn every_formats_folder_and_backup_open_whole() {
    let mut server = Server::start().await;
    let data = server.path("data");
    for format in 1..=factmem::store::FORMAT {
        let unpack = || {
            let mut stored = GzDecoder::new(fs::File::open(fixture(format, "memory.redb.gz")).unwrap());
            io::copy(&mut stored, &mut fs::File::create(data.join("memory.redb")).unwrap()).unwrap();
        };
        let restore = || {
            outcome(factmem().arg("restore").arg(fixture(format, "backup")).arg("--data").arg(&data).output().unwrap())
                .unwrap();
        };
        for fill in [&unpack as &dyn Fn(), &restore] {
            fs::remove_dir_all(&data).and_then(|()| fs::create_dir(&data)).unwrap();
            fill();
            server.restart().await;
            assert_whole(server.within("default"), format).await;
        }
    }
}
