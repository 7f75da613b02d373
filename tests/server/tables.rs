//! Tables as people save them.

use rust_xlsxwriter::{ExcelDateTime, Format, Workbook};

use crate::harness::*;

const TRIPLES: &str = "subject,relation,object\nZoë,lives_in,\"Tarn, Velmora\"\nZoë,badge,007\n";
const WIDE: &str = "name,lives_in,badge\nZoë,\"Tarn, Velmora\",007\n";

#[tokio::test]
async fn an_untidy_table_gives_the_same_memory_as_a_clean_one() {
    let mut server = Server::start().await;
    server.import_file("clean.csv", TRIPLES, &[]).unwrap();
    assert_eq!(server.facts().await, ["Zoë|badge|007", "Zoë|lives_in|Tarn, Velmora"]);
    let expected = server.export();

    let mut variants: Vec<(Vec<u8>, &[&str])> = Vec::new();
    for clean in [TRIPLES, WIDE] {
        let parted_by =
            |delimiter| clean.replace(", ", "\0").replace('"', "").replace(',', delimiter).replace('\0', ", ");
        let (header, rows) = clean.split_once('\n').unwrap();
        let texts = [
            parted_by(";"),
            parted_by("\t"),
            format!("sep=;\n{}", parted_by(";")),
            format!("\u{feff}{}", clean.replace('\n', "\r\n")),
            clean.replace('\n', "\r"),
            format!("{}\n{rows}", header.replace("subject", " Subject ").replace("name", "NAME ")),
            format!("Staff list,,\nExported,2026-03-01\n\n{clean}"),
            format!("\n{header},,\n,,,,\n\n{}", rows.replace('\n', ",,\n")),
            format!("Report date,2026-03-01,draft\n\n{clean}"),
            clean.replace("007", " \"007\""),
            clean.trim_end().into(),
        ];
        variants.extend(texts.map(|text| (text.into_bytes(), &[][..])));
        variants
            .push((format!("\u{feff}{}", parted_by("\t")).encode_utf16().flat_map(u16::to_le_bytes).collect(), &[]));
    }
    variants.push((TRIPLES.replace("subject,relation,object", "Head,Predicate,Tail").into(), &[]));
    variants.push((TRIPLES.replace("subject,relation,object\n", "").into(), &["--no-header"]));
    variants.push((
        TRIPLES.replace("subject,relation,object", "who,how,what").into(),
        &["--subject", "who", "--relation", "2", "--object", "What"],
    ));
    for (number, (bytes, flags)) in variants.into_iter().enumerate() {
        server.within(&number.to_string()).import_file("variant.csv", &bytes, flags).unwrap();
        assert_eq!(server.export(), expected, "{}", String::from_utf8_lossy(&bytes));
    }
}

#[tokio::test]
async fn an_ambiguous_table_is_refused_by_cause_and_line() {
    let mut server = Server::start().await;
    let cases: [(&[u8], &[&str], &[&str]); 14] = [
        (b"name,size\nTV,\"55 inch\nPhone,6\nTab,\"10 inch\n", &[], &["line 2", "quote"]),
        (b",team,age\n1001,Red,3\n", &[], &["line 2", "column 1"]),
        (b"name\nAl\nSmith, John\nCy\n", &[], &["line 3", "column 2"]),
        (b"subject,relation,object\r\n\r\na,b,\"c\r\nd\"\r\n,b,c\r\n", &[], &["line 5", "subject"]),
        (b"subject,relation,object\na,b,Tarn, Velmora\n", &[], &["line 2", "column 4"]),
        (b"subject,relation,object\na,b,\"c\nd,e,f\n", &[], &["line 2", "never closed"]),
        (b"subject,relation,object\nZo\xeb,b,c\n", &[], &["line 2", "UTF-8"]),
        (b"subject,relation,thing\na,b,c\n", &[], &["line 1", "--object"]),
        (b"a,likes,b\nc,likes,d\n", &[], &["line 1", "--no-header"]),
        (b"from,to,type,price\na,b,c,1\n", &[], &["line 1", "--id"]),
        (b"name,town\nInes,Tarn\nMei,Umber\nines,Oskeld\n", &[], &["line 4", "line 2"]),
        (b"name,town,Town\nInes,Tarn,Umber\n", &[], &["line 1", "two columns"]),
        (b"name,town\nInes,Tarn\n", &["--single", "twon"], &["\"twon\""]),
        (
            b"subject,relation,object\na,capital,b\nc,capital,d\na,capital,e\n",
            &["--single", "capital"],
            &["line 2", "line 4", "single-valued"],
        ),
    ];
    for (bytes, flags, causes) in cases {
        assert_mentions(&server.import_file("table.csv", bytes, flags).unwrap_err(), causes);
    }
    assert_eq!(server.revision().await, 0);
}

#[tokio::test]
async fn flags_name_ids_lists_and_single_values() {
    let mut server = Server::start().await;
    let flags = ["--id", "No", "--split", "skills", "--single", "town"];
    let table = "No,Name,skills,town,manager_id,desk,rate\n1,Ines,\"Rust, Go\",Tarn,,2,1.50\n2,Ines,\"C; Salt, smoked\",,1,1,\n";
    server.import_file("staff.csv", table, &flags).unwrap();
    server.write([put("1", "town", "Oskeld")]).await.unwrap();
    let expected = [
        "1|desk|2",
        "1|rate|1.50",
        "1|skills|Go",
        "1|skills|Rust",
        "1|town|Oskeld",
        "2|desk|1",
        "2|manager_id|1",
        "2|skills|C",
        "2|skills|Salt, smoked",
    ];
    assert_eq!(server.facts().await, expected);
    let literal: Vec<_> = server.export().into_iter().filter(|line| line.contains(r#""literal":true"#)).collect();
    assert!(literal.len() == 2 && literal[0].contains("desk") && literal[1].contains("rate"), "{literal:?}");

    server.import_file("floors.csv", "id,floor\n1,2\n2,G\n3,n/a\n", &[]).unwrap();
    assert_eq!(server.run(&["facts", "1", "floor"]).unwrap(), "Ines (1) | floor | 2\n");

    // A relation that the memory has keeps its kind.
    server.import_file("more.csv", "id,skills\n1,6502\n", &[]).unwrap();
    assert_mentions(&server.run(&["entity", "6502"]).unwrap(), &["facts: 1"]);
}

#[tokio::test]
async fn every_visible_sheet_is_read() {
    let mut server = Server::start().await;
    let (mut workbook, plain) = (Workbook::new(), Format::new());
    let staff = workbook.add_worksheet().set_name("Staff").unwrap();
    staff
        .merge_range(0, 1, 0, 3, "Staff list", &plain)
        .unwrap()
        .write_row(2, 1, ["Name", "Team", "Joined", "Badge", "Rate"])
        .unwrap();
    staff.write_column(3, 1, ["Ines", "Mei"]).unwrap().merge_range(3, 2, 4, 2, "Harbour", &plain).unwrap();
    staff
        .write_with_format(
            3,
            3,
            ExcelDateTime::from_ymd(2024, 2, 29).unwrap(),
            &Format::new().set_num_format("dd/mm/yyyy"),
        )
        .unwrap();
    staff.write(3, 4, "007").unwrap().write(4, 4, 12).unwrap().write(4, 5, 0.1 + 0.2).unwrap();
    workbook
        .add_worksheet()
        .write_row_matrix(0, 0, [["subject", "relation", "object"], ["Harbour", "owns", "checkout-api"]])
        .unwrap();
    workbook.add_worksheet().set_hidden(true).write_row_matrix(0, 0, [["name", "salary"], ["Ines", "secret"]]).unwrap();
    workbook.add_worksheet();
    workbook.add_worksheet().write_column(0, 0, ["Read me", "Ask Ines about changes"]).unwrap();
    server.import_file("book.xlsx", workbook.save_to_buffer().unwrap(), &[]).unwrap();
    let expected = [
        "Harbour|owns|checkout-api",
        "Ines|Badge|007",
        "Ines|Joined|2024-02-29",
        "Ines|Team|Harbour",
        "Mei|Badge|12",
        "Mei|Rate|0.3",
        "Mei|Team|Harbour",
    ];
    assert_eq!(server.facts().await, expected);

    workbook.worksheet_from_name("Staff").unwrap().write(5, 1, "Ines").unwrap();
    assert_mentions(
        &server.import_file("book.xlsx", workbook.save_to_buffer().unwrap(), &[]).unwrap_err(),
        &["sheet \"Staff\", line 6", "line 4"],
    );
}

#[tokio::test]
async fn flagged_triples_may_have_a_text_column() {
    let mut server = Server::start().await;
    let flags = ["--subject", "who", "--relation", "how", "--object", "text"];
    server.import_file("notes.csv", "who,how,text\nZoë,motto,Slow and steady\n", &flags).unwrap();
    assert_eq!(server.facts().await, ["Zoë|motto|Slow and steady"]);
}

#[tokio::test]
async fn a_stray_cell_far_from_the_table_is_refused_by_its_limit() {
    let (server, mut workbook) = (Server::start().await, rust_xlsxwriter::Workbook::new());
    workbook.add_worksheet().write(0, 0, "name").unwrap().write(1_048_575, 94, "stray").unwrap();
    assert_mentions(
        &server.import_file("far.xlsx", workbook.save_to_buffer().unwrap(), &[]).unwrap_err(),
        &["32000000 cells"],
    );
}
