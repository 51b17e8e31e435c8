//! No name of a file, an entry point or a listed shader leads out of `-o`, breaks a table or steers a terminal.

use std::{ffi::OsStr, fs, os::unix::ffi::OsStrExt, process::Command};

use crate::sandbox::{Output, Sandbox, module};

/// Expects that nothing but line ends and tabs steers the terminal.
#[track_caller]
fn plainly(sandbox: &Sandbox, command: &str, names: &[&OsStr], status: i32) -> Output {
    let mut program = Command::new(env!("CARGO_BIN_EXE_wavesmith"));
    let output = sandbox.finish(program.args(command.split(' ')).arg("--").args(names), command, status);
    let text = output.messages.concat() + &output.stdout;
    assert!(!text.contains(|c: char| c.is_control() && !matches!(c, '\n' | '\t')), "{command}: {text:?}");
    output
}

/// Runs each command that prints or writes names on a file with `shaders` entry points.
#[track_caller]
fn every_command_takes(sandbox: &Sandbox, name: &OsStr, shaders: usize) {
    for command in ["compile --stats - --emit asm,ir", "run", "bench --listing", "profile", "report -o page.html"] {
        plainly(sandbox, command, &[name], 0);
    }
    for command in ["bench --json --timeline trace.json", "profile --json --trace trace.json"] {
        let printed = plainly(sandbox, command, &[name], 0).stdout;
        for json in [printed.into_bytes(), sandbox.read("trace.json")] {
            assert!(serde_json::from_slice::<serde_json::Value>(&json).unwrap().is_object());
        }
    }
    plainly(sandbox, "compile -o deep/out --stats t.csv", &[name], 0);
    plainly(sandbox, "join -o t.json", &["t.csv".as_ref()], 0).says(&[]);
    assert_eq!(sandbox.rows("t.json").len(), shaders);
    let compared = plainly(sandbox, "diff", &["t.csv".as_ref(), name], 0).stdout;
    assert!(compared.contains("0 affected, 0 added, 0 lost"), "{compared}");
    let list = |folder| Vec::from_iter(fs::read_dir(sandbox.path().join(folder)).unwrap().map(|it| it.unwrap().path()));
    // The input, the page, the trace, two tables and `deep`.
    assert_eq!([list("").len(), list("deep").len(), list("deep/out").len()], [6, 1, shaders]);
    for object in list("deep/out") {
        plainly(sandbox, "disasm", &[object.as_os_str()], 0);
    }
}

#[test]
fn a_file_may_have_any_name() {
    let long = "n".repeat(240);
    for stem in [&b"\xff\xfe"[..], b"two\nlines", b"\"it's\", <b>", b"-o", b"\x1b[2J\r", b"..", b".", long.as_bytes()] {
        let (sandbox, name) = (Sandbox::new(), [stem, b".spv"].concat());
        let name = OsStr::from_bytes(&name);
        plainly(&sandbox, "compile", &[name], 1).says(&[&["cannot read it"], &["1 failed"]]);
        fs::write(sandbox.path().join(name), bytemuck::cast_slice(&module(&["main"], &[]))).unwrap();
        every_command_takes(&sandbox, name, 1);
    }
}

#[test]
fn an_entry_point_may_have_any_name() {
    let names = ["../../\x1b[2J\"up'", "/root", "..", "a\\b\n</script>", &"n".repeat(5000)];
    every_command_takes(&Sandbox::new().with("a.spv", &module(&names, &[])), "a.spv".as_ref(), names.len());
}

#[test]
fn a_name_too_long_for_its_output_fails_alone() {
    let (long, spirv) = (format!("in/{}.spv", "n".repeat(251)), module(&["main"], &[]));
    let sandbox = Sandbox::new().with(&long, &spirv).with("in/a.spv", &spirv);
    sandbox.wavesmith("compile in -o out", 1).says(&[&["cannot write", "too long"], &["1 compiled, 1 failed"]]);
    assert_eq!(sandbox.files("out"), ["a.main.elf"]);
}

#[test]
fn no_name_in_a_manifest_leads_out_of_the_output_folder() {
    let sandbox = Sandbox::new().with("a.spv", &module(&["main"], &[]));
    let absolute = sandbox.path().join("absolute");
    let listing = |name: &str| format!("[[shader]]\npath = '../a.spv'\nname = {name:?}\n");
    let names = ["../../up", "x/../../../round", "..\\..\\back", "it's \"quoted\"", absolute.to_str().unwrap()];
    let mut sandbox = sandbox.with("in/m.toml", names.map(listing).concat().as_bytes());
    sandbox.wavesmith("compile in/m.toml -o deep/er/out", 0).says(&[&["5 compiled"]]);
    assert_eq!([sandbox.files("").len(), sandbox.files("deep/er/out").len()], [7, 5]);
    for (name, cause) in [("x/..", "does not end in"), ("/", "does not end in"), ("a\nb", "control character")] {
        sandbox = sandbox.with("in/m.toml", listing(name).as_bytes());
        sandbox.wavesmith("compile in/m.toml -o deep/er/out", 1).says(&[&["m.toml: line", cause], &["1 failed"]]);
    }
}
