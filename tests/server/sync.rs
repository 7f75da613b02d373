//! `import --sync`

use factmem::api::Operation;

use crate::harness::*;

fn sync(server: &Server, source: &str, rows: &str) -> String {
    server.import_file("source.csv", format!("subject,relation,object\n{rows}"), &["--sync", source]).unwrap()
}

#[tokio::test]
async fn a_correction_stands_until_the_source_changes_its_head_pair() {
    let mut server = Server::start().await;
    let rows = "api,owner,Harbour\ndb,owner,Bedrock\n";
    sync(&server, "wiki", rows);
    server.write([Operation::replace("api", "owner", ["Lantern"])]).await.unwrap();
    server.restart().await;
    assert_mentions(&sync(&server, "wiki", rows), &["revision 2: 0 added, 0 removed"]);
    assert_mentions(&sync(&server, "wiki", "api,owner,Harbour\n"), &["0 added, 1 removed"]);
    assert_eq!(server.facts().await, ["api|owner|Lantern"]);
    sync(&server, "wiki", "api,owner,Quarry\n");
    assert_eq!(server.facts().await, ["api|owner|Quarry"]);
}

#[tokio::test]
async fn other_sources_are_left_alone() {
    let mut server = Server::start().await;
    server.write([put("api", "uses", "Go")]).await.unwrap();
    sync(&server, "wiki", "api,uses,Go\napi,uses,Rust\napi,uses,Zig\napi,uses,C\n");
    sync(&server, "scanner", "api,uses,Rust\n");
    server.write([put("api", "uses", "C"), put("api", "uses", "Lua")]).await.unwrap();
    sync(&server, "wiki", "db,uses,SQL\n");
    assert_eq!(server.facts().await, ["api|uses|C", "api|uses|Go", "api|uses|Lua", "api|uses|Rust", "db|uses|SQL"]);
    assert_eq!(server.run(&["facts", "api", "uses", "Rust"]).unwrap(), "api | uses | Rust  [scanner]\n");
    sync(&server, "scanner", "db,uses,SQL\n");
    assert_eq!(server.run(&["facts", "--object", "Rust"]).unwrap(), "");
}

#[tokio::test]
async fn rows_of_a_wide_table_come_and_go_with_their_labels() {
    let mut server = Server::start().await;
    let sync = |server: &Server, rows: &str| {
        server.import_file("staff.csv", format!("id,name,aliases,town\n{rows}"), &["--sync", "hr"]).unwrap()
    };
    sync(&server, "e1,Ines,Nes;Inês,Tarn\ne2,Mei,,Umber\ne3,Tom,,Oskeld\ne4,Thomas,,Lisbon\n");
    server.run(&["delete", "--entity", "Mei"]).unwrap();
    server.run(&["merge", "e4", "--into", "e1"]).unwrap();
    sync(&server, "e1,Ines,Nes,Tarn\ne2,Mei,,Umber\n");
    assert_eq!(server.facts().await, ["e1|town|Tarn"]);
    assert!(server.run(&["entity", "Nes"]).is_ok());
    assert!(["Inês", "Tom", "Mei"].iter().all(|gone| server.run(&["entity", gone]).is_err()));
}

#[tokio::test]
async fn an_overwritten_value_returns_and_a_shared_correction_stays() {
    let mut server = Server::start().await;
    server.write([single_valued("team")]).await.unwrap();
    sync(&server, "a", "Al,team,Red\nAl,desk,East\n");
    sync(&server, "b", "Al,team,Pink\nAl,desk,West\n");
    server.write([Operation::replace("Al", "desk", ["North"])]).await.unwrap();
    sync(&server, "b", "Bo,desk,West\n");
    assert_eq!(server.facts().await, ["Al|desk|North", "Al|team|Red", "Bo|desk|West"]);
}

#[tokio::test]
async fn a_sync_goes_on_after_an_export_a_merge_and_a_deletion() {
    let mut server = Server::start().await;
    let sync = |server: &Server, rows: &str| {
        server.import_file("staff.csv", format!("id,name,town\n{rows}"), &["--sync", "hr"]).unwrap()
    };
    sync(&server, "e1,Robert,Tarn\n");
    server.run(&["export", "all.jsonl"]).unwrap();
    server.within("copy").run(&["import", "all.jsonl"]).unwrap();
    sync(&server, "e1,Robert,Umber\ne2,Bob,Umber\ne3,Mei,Tarn\n");
    server.run(&["merge", "Bob", "--into", "Robert"]).unwrap();
    server.run(&["delete", "--entity", "Mei"]).unwrap();
    sync(&server, "e1,Robert,Umber\ne2,Bobby,Oskeld\ne3,Mei,Lisbon\n");
    assert_eq!(server.facts().await, ["e1|town|Oskeld", "e1|town|Umber", "e3|town|Lisbon"]);
    assert!(server.run(&["entity", "Mei"]).is_ok());
}
