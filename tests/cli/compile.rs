//! `compile` and `disasm` on good input.

use serde_json::Value;

use crate::sandbox::{Sandbox, module, shader};

fn project() -> Sandbox {
    Sandbox::new()
        .with("in/saxpy.comp.spv", &shader("saxpy"))
        .with("in/notes.txt", b"not a shader")
        .with("in/math/fft.spv", &shader("fft"))
        .with("in/math/matmul.spv", &shader("matmul"))
        .with("in/math/two.spv", &module(&["first", "second"], &[]))
}

fn column(rows: &[Value], name: &str) -> Vec<Value> {
    rows.iter().map(|row| row[name].clone()).collect()
}

#[test]
fn outputs_mirror_the_input() {
    let sandbox = project();
    let before = sandbox.files("");
    sandbox.wavesmith("compile in", 0).says(&[&["5 compiled"]]);
    assert_eq!(sandbox.files(""), before);

    sandbox.wavesmith("compile in -o out", 0);
    let stems = ["math/fft.main", "math/matmul.main", "math/two.first", "math/two.second", "saxpy.comp.main"];
    assert_eq!(sandbox.files("out"), stems.map(|stem| format!("{stem}.elf")));
}

#[test]
fn files_of_one_name_do_not_collide() {
    let main = module(&["main"], &[]);
    let sandbox = Sandbox::new().with("a/x.spv", &main).with("b/x.spv", &main).with("b/x", &main);
    sandbox.wavesmith("compile a b/../b/x.spv b/x -o out", 0);
    assert_eq!(sandbox.files("out"), ["a/x.main.elf", "b/x+main.elf", "b/x.main.elf"]);
}

#[test]
fn any_entry_point_name_gives_its_own_file_and_stays_text() {
    let names = ["../../up", "/root", "=1+1", "a,\"b\"\n", "main", "MAIN", &"long".repeat(100)];
    let sandbox = Sandbox::new().with("x.spv", &module(&names, &[]));
    sandbox.wavesmith("compile x.spv -o deep/out --stats stats.csv", 0).says(&[&["7 compiled"]]);
    assert_eq!((sandbox.files("deep/out").len(), sandbox.files("").len()), (names.len(), names.len() + 2));

    let table = sandbox.read("stats.csv");
    let entries: Vec<_> =
        csv::Reader::from_reader(&table[..]).records().map(|row| row.unwrap()[1].to_owned()).collect();
    assert_eq!(entries, names.map(|name| name.replace('=', "'=")));
}

#[test]
fn threads_change_nothing() {
    let sandbox = project().with("in/bad.spv", b"text").with("in/worse.spv", b"more text");
    let [one, four] = [1, 4].map(|jobs| {
        let mut output = sandbox.wavesmith(&format!("compile in -j {jobs} -o {jobs} --stats {jobs}.json"), 1);
        output.messages.pop();
        let mut rows = sandbox.rows(&format!("{jobs}.json"));
        rows.iter_mut().for_each(|row| row["compile_us"] = Value::Null);
        let files = sandbox.files(&jobs.to_string()).into_iter().map(|name| sandbox.read(&format!("{jobs}/{name}")));
        (output.messages, rows, files.collect::<Vec<_>>())
    });
    assert_eq!(one.2.len(), 5);
    assert!(one == four);
}

#[test]
fn statistics_have_the_documented_columns() {
    let sandbox = project();
    sandbox.wavesmith("compile in/math/matmul.spv --wave 64 --stats stats.json -o out", 0);
    let row = &sandbox.rows("stats.json")[0];
    let texts = ["shader", "entry", "stage", "gpu"].map(|name| row[name].as_str().unwrap());
    assert_eq!(texts, ["in/math/matmul.spv", "main", "compute", "gfx1100"]);
    let object = wavesmith::object::read(&sandbox.read("out/matmul.main.elf")).unwrap();
    let numbers = ["wave", "lds_size", "code_size", "vgprs_used"].map(|name| row[name].as_u64().unwrap());
    assert_eq!(numbers, [64, 9216, 4 * object.code.len() as u64, object.kernel.vgprs.into()]);
    for name in ["compile_us", "instructions", "valu", "salu", "vmem", "smem", "branches", "waves_per_simd"] {
        assert!(row[name].as_f64().unwrap() > 0.0, "{name}");
    }

    sandbox.wavesmith("compile in --stats stats.csv", 0);
    let table = String::from_utf8(sandbox.read("stats.csv")).unwrap();
    let header: Vec<_> = table.lines().next().unwrap().split(',').collect();
    assert!(row.as_object().unwrap().keys().eq(&header));
    for name in header {
        assert!(include_str!("../../docs/cli.md").contains(&format!("`{name}`")), "{name} is not documented");
    }
    assert_eq!(sandbox.wavesmith("compile in --stats -", 0).stdout.lines().count(), table.lines().count());
}

#[test]
fn the_listing_is_that_of_the_code_object() {
    let sandbox = project();
    sandbox.wavesmith("compile in/math/fft.spv --emit elf,asm,ir -o out", 0);
    let listing = sandbox.wavesmith("disasm out/fft.main.elf", 0).stdout;
    assert!(listing.contains("s_endpgm") && listing.contains("buffer 0:0"), "{listing}");
    assert_eq!(listing.as_bytes(), sandbox.read("out/fft.main.s"));
    assert!(!sandbox.read("out/fft.main.ir").is_empty());
    assert!(sandbox.wavesmith("compile in/math/fft.spv --emit asm", 0).stdout.ends_with(&listing));
}

#[test]
fn entry_selects_by_name() {
    let sandbox = project();
    sandbox.wavesmith("compile in/math/two.spv --entry second -o out", 0);
    assert_eq!(sandbox.files("out"), ["two.second.elf"]);
    let output = sandbox.wavesmith("compile in/math/two.spv --entry third", 1);
    output.says(&[&["two.spv", "third", "first", "second"], &["0 compiled"]]);
}

#[test]
fn shards_part_the_batch_wherever_it_lies() {
    let main = module(&["main"], &[]);
    let sandbox = (0..20).fold(Sandbox::new(), |sandbox, i| sandbox.with(&format!("in/{i:02}.spv"), &main));
    let mut all = Vec::new();
    for shard in 1..=3 {
        sandbox.wavesmith(&format!("compile in --shard {shard}/3 -o near{shard}"), 0);
        sandbox.wavesmith(&format!("compile ./in/../in --shard {shard}/3 -o far{shard}"), 0);
        let files = sandbox.files(&format!("near{shard}"));
        assert!(!files.is_empty() && files == sandbox.files(&format!("far{shard}")));
        all.extend(files);
    }
    all.sort();
    assert_eq!(all, Vec::from_iter((0..20).map(|i| format!("{i:02}.main.elf"))));
}

#[test]
fn code_options_reach_the_compiler() {
    let sandbox = project();
    let figure = |flags: &str, name: &str| {
        sandbox.wavesmith(&format!("compile in/math/matmul.spv --stats stats.json --verify {flags}"), 0);
        column(&sandbox.rows("stats.json"), name).remove(0)
    };
    assert!(figure("--max-vgprs 24", "vgprs_used").as_u64().unwrap() <= 24);
    assert!(figure("--max-sgprs 32", "sgprs_used").as_u64().unwrap() <= 32);
    assert_ne!(figure("--wave 32 --disable unroll,remat", "code_hash"), figure("--wave 32", "code_hash"));
}

#[test]
fn a_shader_that_sees_the_wave_size_gets_64() {
    let sandbox = Sandbox::new().with("scan.spv", &shader("prefix_sum"));
    sandbox.wavesmith("compile scan.spv --stats stats.json", 0);
    assert_eq!(column(&sandbox.rows("stats.json"), "wave"), [64]);
}

#[cfg(unix)]
#[test]
fn the_search_follows_links_but_not_in_circles() {
    use std::os::unix::fs::symlink;
    let sandbox = Sandbox::new().with("in/a.spv", &shader("saxpy")).with("elsewhere/b.spv", &shader("saxpy"));
    for (link, target) in [("in/circle", "."), ("in/more", "../elsewhere"), ("in/dangling.spv", "gone")] {
        symlink(target, sandbox.path().join(link)).unwrap();
    }
    sandbox.wavesmith("compile in -o out", 1).says(&[&["dangling.spv", "cannot read"], &["2 compiled"]]);
    assert_eq!(sandbox.files("out"), ["a.main.elf", "more/b.main.elf"]);
}
