//! Each kind of bad input costs one line that names the file and the cause, and the batch goes on.

use spirv::{Op, StorageClass};

use crate::sandbox::{Sandbox, module, shader};

/// Compiles `bad` before a good module, and returns the sandbox.
#[track_caller]
fn refuses(bad: &[u8], cause: &str, counted_as: &str) -> Sandbox {
    let sandbox = Sandbox::new().with("in/bad.spv", bad).with("in/good.spv", &shader("saxpy"));
    let output = sandbox.wavesmith("compile in -j 1 -o out --stats stats.json", 1);
    output.says(&[&["bad.spv: ", cause], &["1 compiled", counted_as]]);
    assert_eq!(sandbox.files("out"), ["good.main.elf"]);
    assert_eq!(sandbox.rows("stats.json").len(), 1);
    sandbox
}

#[test]
fn not_spirv() {
    refuses(b"", "SPIR-V", "1 invalid");
    refuses(b"#version 450\nvoid main() {}\n", "SPIR-V", "1 invalid");
}

#[test]
fn cut_short_anywhere() {
    let whole = shader("saxpy");
    let cuts = (0..whole.len()).filter(|length| length % 4 == 0 || length % 101 == 0);
    let sandbox = cuts.clone().fold(Sandbox::new(), |sandbox, cut| sandbox.with(&format!("{cut}.spv"), &whole[..cut]));
    let messages = sandbox.wavesmith("compile .", 1).messages;
    assert_eq!(messages.len(), cuts.clone().count() + 1);
    assert!(messages.last().unwrap().starts_with(&format!("0 compiled, {} invalid", cuts.count())), "{messages:#?}");
}

#[test]
fn invalid() {
    let undefined_ids = module(&["main"], &[(Op::Store, &[100, 101])]);
    let sandbox = refuses(bytemuck::cast_slice(&undefined_ids), "invalid SPIR-V", "1 invalid");
    sandbox.wavesmith("compile in --skip-unsupported", 1);
    refuses(bytemuck::cast_slice(&module(&[], &[])), "entry point", "1 invalid");
}

#[test]
fn a_cycle_that_is_no_loop() {
    let cycle = [(Op::Branch, &[100][..]), (Op::Label, &[100]), (Op::Branch, &[100]), (Op::Label, &[101])];
    refuses(bytemuck::cast_slice(&module(&["main"], &cycle)), "block 100 are not structured", "1 invalid");
}

#[test]
fn a_variable_in_the_wrong_place() {
    let late =
        [(Op::Branch, &[100][..]), (Op::Label, &[100]), (Op::Variable, &[1, 101, StorageClass::Function as u32])];
    let shared = [(Op::Variable, &[1, 101, StorageClass::Workgroup as u32][..])];
    for body in [&late[..], &shared] {
        refuses(bytemuck::cast_slice(&module(&["main"], body)), "101 is declared in the wrong place", "1 invalid");
    }
}

#[test]
fn unsupported() {
    let sandbox = refuses(&shader("ray_query"), "RayQuery", "1 unsupported");
    sandbox.wavesmith("compile in --skip-unsupported", 0).says(&[&["bad.spv"], &["1 compiled, 1 unsupported"]]);
}

#[test]
fn more_lds_than_the_gpu_has() {
    refuses(&shader("too_much_lds"), "80000", "1 failed");
}

#[test]
fn more_scratch_than_a_wave_can_have() {
    refuses(&shader("too_much_scratch"), "10240000 bytes of scratch", "1 failed");
}

#[test]
fn a_specialization_value_of_the_wrong_type() {
    let sandbox = Sandbox::new().with("x.spv", &shader("reduce"));
    sandbox.wavesmith("compile x.spv --spec 0=1.5", 1).says(&[&["x.spv", "constant 0", "1.5"], &["1 failed"]]);
}

#[test]
fn a_budget_too_small_for_one_instruction() {
    let sandbox = Sandbox::new().with("x.spv", &shader("matmul"));
    sandbox
        .wavesmith("compile x.spv --max-vgprs 2", 1)
        .says(&[&["x.spv", "budget of VGPRs is too small"], &["1 failed"]]);
    sandbox
        .wavesmith("compile x.spv --max-sgprs 8", 1)
        .says(&[&["x.spv", "budget of SGPRs is too small"], &["1 failed"]]);
}

#[test]
fn missing_input() {
    let sandbox = Sandbox::new().with("empty/notes.txt", b"");
    sandbox.wavesmith("compile line\nbreak.spv", 1).says(&[&["line\\nbreak.spv", "cannot read"], &["1 failed"]]);
    sandbox.wavesmith("compile empty", 1).says(&[&["no *.spv", "empty"]]);
}

#[test]
fn an_output_that_cannot_be_written_leaves_nothing_behind() {
    let sandbox = Sandbox::new().with("x.spv", &shader("saxpy")).with("out/x.main.elf/in-the-way", b"");
    sandbox.wavesmith("compile x.spv -o out", 1).says(&[&["x.spv", "cannot write"], &["1 failed"]]);
    sandbox.wavesmith("compile x.spv -o x.spv", 1).says(&[&["cannot make the folder"]]);
    sandbox.wavesmith("compile x.spv --stats x.spv/stats.csv", 1).says(&[&["cannot write", "stats.csv"]]);
    assert_eq!(sandbox.files(""), ["out/x.main.elf/in-the-way", "x.spv"]);
}

#[test]
fn not_a_code_object() {
    let sandbox = Sandbox::new().with("x.spv", &shader("saxpy"));
    sandbox.wavesmith("disasm x.spv", 1).says(&[&["x.spv", "not a usable code object"]]);
}

#[test]
fn the_help_of_each_command_starts_with_its_summary() {
    let sandbox = Sandbox::new();
    let overview = sandbox.wavesmith("--help", 0).stdout;
    for command in ["compile", "run", "bench", "profile", "join", "disasm"] {
        let summary = overview.lines().find_map(|line| line.trim().strip_prefix(command)).map(str::trim);
        assert_eq!(sandbox.wavesmith(&format!("{command} --help"), 0).stdout.lines().next(), summary);
    }
}

#[test]
fn wrong_usage() {
    for (arguments, hint) in [
        ("compile", "INPUT"),
        ("compile x --gpu gfx9", "the nearest are"),
        ("compile x --wave 16", "32 or 64"),
        ("compile x --disable everything", "phi-affinity"),
        ("compile x --spec 1", "ID=VALUE"),
        ("compile x --spec 1=many", "many"),
        ("compile x --shard 4/3", "from 1 to N"),
        ("compile x --emit wasm", "asm"),
        ("run x --groups 1,2", "X,Y,Z"),
        ("run x --buffer 0=x", "SET:BINDING"),
        ("run x --address push=x", "WHERE+OFFSET"),
    ] {
        let messages = Sandbox::new().wavesmith(arguments, 2).messages.join("\n");
        assert!(messages.contains(hint), "{arguments}: {messages}");
    }
}

#[test]
fn run_and_bench_take_no_list_of_shaders() {
    let sandbox = Sandbox::new().with("a.foz", b"").with("a.toml", b"");
    for command in ["run", "bench"] {
        sandbox.wavesmith(&format!("{command} a.foz"), 1).says(&[&["a.foz: it is a Fossilize archive", "one shader"]]);
        sandbox.wavesmith(&format!("{command} a.toml"), 1).says(&[&["a.toml: it is a manifest", "one shader"]]);
    }
}
