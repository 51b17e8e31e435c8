//! `join`.

use crate::sandbox::{Sandbox, module, shader};

/// Its names need quoting, look like formulas, and sort otherwise as text than as paths.
fn project() -> Sandbox {
    let entries = module(&["z", "=1+1", "'=1", "'x", "a,\"b\";\n", " é "], &[]);
    let paths = ["in/a/b.spv", "in/a.spv", "in/a-b.spv", "in/ü, x.spv", "early/z.spv"];
    paths.iter().fold(Sandbox::new(), |sandbox, path| sandbox.with(path, &entries)).with("saxpy.spv", &shader("saxpy"))
}

fn text(sandbox: &Sandbox, name: &str) -> String {
    String::from_utf8(sandbox.read(name)).unwrap()
}

fn without_times(sandbox: &Sandbox, name: &str) -> Vec<serde_json::Value> {
    let mut rows = sandbox.rows(name);
    rows.iter_mut().for_each(|row| assert!(row["compile_us"].take().as_f64().unwrap() > 0.0));
    rows
}

#[test]
fn shards_join_into_the_table_of_the_whole() {
    let (sandbox, compile) = (project(), "compile saxpy.spv in early");
    sandbox.wavesmith(&format!("{compile} --stats whole.json"), 0);
    // Eight shards of six modules: some are empty.
    let parts = Vec::from_iter((1..=8).map(|shard| format!("{shard}.{}", ["csv", "json"][shard % 2])));
    for (shard, part) in (1..).zip(&parts) {
        sandbox.wavesmith(&format!("{compile} --shard {shard}/8 --stats {part}"), 0);
    }
    sandbox.wavesmith(&format!("join {} -o joined.json", parts.join(" ")), 0).says(&[]);
    assert_eq!(sandbox.rows("whole.json").len(), 31);
    assert_eq!(without_times(&sandbox, "joined.json"), without_times(&sandbox, "whole.json"));
    assert_eq!(sandbox.wavesmith("join joined.json", 0).stdout.lines().count(), 32);
}

#[test]
fn nothing_is_lost_between_the_formats() {
    let sandbox = project();
    for (first, other) in [("csv", "json"), ("json", "csv")] {
        sandbox.wavesmith(&format!("compile in --stats first.{first}"), 0);
        sandbox.wavesmith(&format!("join first.{first} -o between.{other}"), 0);
        sandbox.wavesmith(&format!("join between.{other} -o last.{first}"), 0);
        assert_eq!(text(&sandbox, &format!("last.{first}")), text(&sandbox, &format!("first.{first}")));
    }
}

fn plain() -> (Sandbox, String) {
    let sandbox = Sandbox::new().with("é.spv", &shader("saxpy"));
    sandbox.wavesmith("compile é.spv --stats plain.csv", 0);
    let table = text(&sandbox, "plain.csv");
    (sandbox, table)
}

#[test]
fn tables_as_spreadsheets_save_them_read_the_same() {
    let (mut sandbox, table) = plain();
    let reversed = table.lines().map(|line| line.rsplit(',').collect::<Vec<_>>().join(",") + "\n").collect();
    let texts = [
        format!("\u{feff}{}", table.replace('\n', "\r\n").trim_end()),
        table.replace(',', ";"),
        table.replace(',', ", "),
        table.replace('\n', ",,\n,,,\n"),
        format!("Nightly build\n\n{}", table.replace("shader,", " Shader ,")),
        reversed,
    ];
    let utf16 = format!("\u{feff}{}", table.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        sandbox = sandbox.with("saved.csv", &bytes);
        sandbox.wavesmith("join saved.csv -o out.csv", 0);
        assert_eq!(text(&sandbox, "out.csv"), table);
    }
    sandbox = sandbox.with("noted.csv", table.replace('\n', ",note\n").as_bytes());
    sandbox.wavesmith("join noted.csv -o out.csv", 0).says(&[&["noted.csv", "\"note\" is left out"]]);
    assert_eq!(text(&sandbox, "out.csv"), table);
}

#[test]
fn what_cannot_be_joined_is_named() {
    let (mut sandbox, table) = plain();
    let latin1 = table.chars().map(|character| character as u8).collect();
    for (bytes, parts) in [
        (Vec::new(), &["no line has the header"][..]),
        (latin1, &["save it as UTF-8"]),
        (table[..table.len() - 4].into(), &["line 2", "code_hash"]),
        (table[..table.len() - 30].into(), &["line 2", "cells"]),
        (table.replace(",valu,", ",alu,").into(), &["no column \"valu\""]),
        (table.replace('\n', "\r\n\r\n").replace(",0x", ",").into(), &["line 3", "code_hash"]),
        (table.replace(",main,", ",main,more,").into(), &["line 2", "29 cells"]),
        (table.replace(',', ";").replace('.', ",").into(), &["line 2", "compile_us", "1234.5"]),
        (b"[{\"shader\": 1}]".into(), &["row 1", "no column \"entry\""]),
        (b"[{".into(), &["array of objects"]),
        (table.clone().into(), &["plain.csv and bad.csv both have \"é.spv\""]),
    ] {
        sandbox = sandbox.with("bad.csv", &bytes);
        sandbox.wavesmith("join plain.csv bad.csv -o out.csv", 1).says(&[&[&["bad.csv"], parts].concat()]);
        assert!(!sandbox.path().join("out.csv").exists());
    }
    sandbox.wavesmith("join gone.csv", 1).says(&[&["cannot read gone.csv"]]);
    sandbox.wavesmith("join plain.csv -o plain.csv", 1).says(&[&["is an input"]]);
}

#[test]
fn doubled_rows_are_kept_with_a_note() {
    let (sandbox, table) = plain();
    let sandbox = sandbox.with("thrice.csv", table.repeat(3).as_bytes());
    sandbox.wavesmith("join thrice.csv -o out.json", 0).says(&[&["thrice.csv: note", "doubled", "2,", "é.spv"]]);
    assert_eq!(sandbox.rows("out.json").len(), 3);
}
