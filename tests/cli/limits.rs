//! No input and no number in a flag makes the program run away with memory, threads or stack.

use std::fs::File;

use crate::sandbox::{Sandbox, shader};

/// Less than the limit for a module, so that no test passes by reading up to it.
const LITTLE_MEMORY: &str = "ulimit -v 250000";

/// A command, the file that it takes next, and that file's limit.
const READERS: [(&str, &str, &str); 17] = [
    ("compile ", "x.spv", "256 MiB"),
    ("compile ", "x.comp", "16 MiB"),
    ("compile ", "x.wgsl", "16 MiB"),
    ("compile ", "x.toml", "64 MiB"),
    ("compile --link ", "x.spv", "256 MiB"),
    ("profile ", "x.spv", "256 MiB"),
    ("report -o page ", "x.spv", "256 MiB"),
    ("run ", "x.spv", "256 MiB"),
    ("run ", "x.amber", "64 MiB"),
    ("run a.spv --buffer 0:0=", "x.bin", "4096 MiB"),
    ("run a.spv --push ", "x.bin", "4096 MiB"),
    ("run a.spv --address push+0=", "x.bin", "4096 MiB"),
    ("bench ", "x.elf", "256 MiB"),
    ("bench ", "x.amber", "64 MiB"),
    ("disasm ", "x.elf", "256 MiB"),
    ("join ", "x.csv", "1024 MiB"),
    ("diff a.spv ", "x.json", "1024 MiB"),
];

#[track_caller]
fn refuses(sandbox: &Sandbox, command: &str, parts: &[&str]) {
    let messages = sandbox.shell(&format!("{LITTLE_MEMORY}; $W {command}"), 1).messages;
    assert!(messages.iter().any(|line| parts.iter().all(|part| line.contains(part))), "{command}: {messages:?}");
}

fn with_sparse_file(name: &str, length: u64) -> Sandbox {
    let sandbox = Sandbox::new().with("a.spv", &shader("saxpy"));
    File::create(sandbox.path().join(name)).unwrap().set_len(length).unwrap();
    sandbox
}

#[test]
fn a_huge_file_is_refused_before_it_is_read() {
    for (command, file, limit) in READERS.into_iter().chain([("compile ", "x.foz", "not a Fossilize archive")]) {
        refuses(&with_sparse_file(file, 100 << 30), &format!("{command}{file}"), &[file, limit]);
    }
}

#[test]
fn an_endless_device_is_refused() {
    for (command, file, _) in READERS.into_iter().chain([("compile ", "x.foz", "")]) {
        let sandbox = Sandbox::new().with("a.spv", &shader("saxpy"));
        std::os::unix::fs::symlink("/dev/zero", sandbox.path().join(file)).unwrap();
        refuses(&sandbox, &format!("{command}{file}"), &[file, "a device"]);
    }
}

#[test]
fn an_endless_pipe_is_read_up_to_the_limit() {
    let output = Sandbox::new().shell("ln -s /dev/stdin x.comp; cat /dev/zero 2> /dev/null | $W compile x.comp", 1);
    output.says(&[&["x.comp", "16 MiB, the limit for a source"], &["1 failed"]]);
}

#[test]
fn a_file_of_just_the_limit_is_read() {
    with_sparse_file("x.glsl", 16 << 20).wavesmith("run x.glsl", 1).says(&[&["does not tell its stage"]]);
    with_sparse_file("x.glsl", (16 << 20) + 1).wavesmith("run x.glsl", 1).says(&[&["the limit for a source"]]);
}

#[test]
fn a_buffer_that_memory_cannot_hold_is_an_error() {
    refuses(&with_sparse_file("x.bin", 1 << 30), "run a.spv --buffer 0:0=x.bin", &["x.bin", "out of memory"]);
}

#[test]
fn large_numbers_in_flags_are_capped_or_refused() {
    let sandbox = Sandbox::new().with("a.spv", &shader("saxpy")).with("b.spv", &shader("saxpy"));
    sandbox.wavesmith("compile . -j 65535", 0).says(&[&["2 compiled"]]);
    for command in
        ["profile . -j 1 --slowest", "diff a.spv b.spv --top", "diff a.spv b.spv --context", "bench a.spv --sample"]
    {
        sandbox.shell(&format!("{LITTLE_MEMORY}; $W {command} {}", u64::MAX), 0);
    }
    for command in ["compile . -j 65536", "profile . --runs 65536", "bench a.spv --processors 1025"] {
        assert!(sandbox.wavesmith(command, 2).messages[0].contains("is not in"), "{command}");
    }
    let sweep = String::from_iter((0..64).map(|id| format!(" --spec {id}=0,1")));
    refuses(&sandbox, &format!("bench a.spv{sweep}"), &["at most 1024 variants"]);
}

#[test]
fn deep_nesting_in_a_manifest_or_a_table_is_an_error() {
    let nested = |open: &str, close: &str| open.repeat(100_000) + "1" + &close.repeat(100_000);
    for text in [format!("a = {}", nested("[", "]")), format!("a = {}", nested("{a=", "}")), nested("a.", "") + "=1"] {
        let sandbox = Sandbox::new().with("m.toml", text.as_bytes());
        sandbox.wavesmith("compile m.toml", 1).says(&[&["m.toml: line 1", "recursion"], &["1 failed"]]);
    }
    let sandbox = Sandbox::new().with("t.json", format!("[{}]", nested("{\"shader\":", "}")).as_bytes());
    sandbox.wavesmith("join t.json", 1).says(&[&["t.json: row 1", "recursion"]]);
}

/// Sources in which naga recurses once or more for each of `levels`.
#[cfg(feature = "wgsl")]
fn chains(levels: usize) -> [String; 8] {
    let main = |body: String| format!("@compute @workgroup_size(1) fn main() {{ var x = 1; var b = true; {body} }}");
    let each = |line: fn(usize, usize) -> String| String::from_iter((0..levels).map(|level| line(level, level + 1)));
    [
        main(format!("b = {}b;", "!".repeat(levels))),
        main(format!("x = x{};", "+ /* ; /* ; */ ; */ x // ;\r".repeat(levels))),
        main(format!("b = b{};", "&& b".repeat(levels / 2))),
        main(format!("x = x{};", "+ array<i32, 1>(1)[0]".repeat(levels / 5))),
        main(format!("var v = vec2(1); v = v{};", ".xy".repeat(levels))),
        main(format!("if b {{}}{}", "/**/ else if b {}".repeat(levels))),
        each(|this, next| format!("alias a{this} = a{next};")) + &format!("alias a{levels} = u32;") + &main("".into()),
        each(|this, next| format!("fn f{this}() {{ f{next}(); }}"))
            + &format!("fn f{levels}() {{}}")
            + &main("".into()),
    ]
}

#[cfg(feature = "wgsl")]
#[test]
fn long_chains_in_wgsl_are_translated_or_refused() {
    // Asking for another entry point ends the work once naga is done.
    let ends_with = |source: &str, cause| {
        let sandbox = Sandbox::new().with("a.wgsl", source.as_bytes());
        sandbox.wavesmith("compile a.wgsl --entry other", 1).says(&[&[cause], &["1 failed"]]);
    };
    chains(10_100).iter().for_each(|source| ends_with(source, "more than 10000"));
    // naga's time is quadratic in a chain's length, so only one goes near the limit.
    chains(3_000).iter().chain(&chains(9_900)[..1]).for_each(|source| ends_with(source, "no entry point is named"));
}

#[cfg(feature = "wgsl")]
#[test]
fn long_lists_in_wgsl_are_no_chains() {
    let (items, statements) =
        ("vec4<f32>(-1.0, -2.0, 3.0, 4.0).xy.yx,".repeat(2_000), "if true {} _ = -1;".repeat(11_000));
    let source =
        format!("const a = array({items}); fn f() {{ {statements} }} @compute @workgroup_size(1) fn main() {{}}");
    Sandbox::new().with("a.wgsl", source.as_bytes()).wavesmith("compile a.wgsl", 0).says(&[&["1 compiled"]]);
}
