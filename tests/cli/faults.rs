//! Full disks, closed pipes, signals and odd files around a command. None costs an earlier result or leaves a file behind.

use std::os::unix::{fs::MetadataExt, process::CommandExt, process::ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::{fs, io, thread};

use signal_hook::consts::{SIGINT, SIGTERM};

use crate::sandbox::{Sandbox, module, shader};
use crate::scripts::{self, DRAW};

/// Each takes the path of a file next.
const WRITERS: [&str; 9] = [
    "compile a.spv --stats ",
    "compile a.spv --fossilize-stats ",
    "run a.spv --buffer 0:0=data --save 0:0=",
    "run a.spv --save-code ",
    "run a.amber --png ",
    "bench a.spv --timeline ",
    "profile a.spv --trace ",
    "report a.spv -o ",
    "join a.csv -o ",
];

const PRINTERS: [&str; 12] = [
    "compile a.spv --stats -",
    "compile a.spv --fossilize-stats -",
    "compile a.spv --emit asm",
    "run a.amber",
    "bench a.spv",
    "profile a.spv",
    "diff a.csv a.spv",
    "report a.spv -o -",
    "join a.csv",
    "disasm a.main.elf",
    "gpus",
    "completions bash",
];

fn project() -> Sandbox {
    let sandbox = scripts::sandbox(DRAW).with("a.spv", &module(&["main"], &[])).with("data", b"data");
    sandbox.shell("$W compile a.spv -o . --stats a.csv", 0);
    sandbox
}

/// Expects that a script fails with a message that has all `parts`, and adds no file.
#[track_caller]
fn refuses(sandbox: &Sandbox, script: &str, parts: &[&str]) {
    let before = sandbox.files("");
    let messages = sandbox.shell(script, 1).messages;
    assert!(messages.iter().any(|line| parts.iter().all(|part| line.contains(part))), "{script}: {messages:?}");
    assert_eq!(sandbox.files(""), before, "{script}");
}

#[test]
fn a_full_disk_leaves_the_earlier_file_even_behind_a_link() {
    let sandbox = project().with("old", b"earlier").with("out/a.main.elf", b"earlier");
    sandbox.shell("ln -s old link", 0);
    for writer in WRITERS {
        for path in ["old", "link", "new"] {
            refuses(&sandbox, &format!("ulimit -f 0; $W {writer}{path}"), &["cannot write", path, "too large"]);
        }
    }
    // One block lets the write start.
    for command in ["compile a.spv -o out", "run a.amber --save-code out", "report a.spv -o old"] {
        refuses(&sandbox, &format!("ulimit -f 1; $W {command}"), &["cannot write", "too large"]);
    }
    assert_eq!([sandbox.read("old"), sandbox.read("out/a.main.elf")], [b"earlier"; 2]);
}

#[test]
fn a_full_disk_behind_the_standard_output_is_a_failure() {
    let sandbox = project().with("printed", b"");
    for printer in PRINTERS {
        refuses(&sandbox, &format!("ulimit -f 0; $W {printer} > printed"), &["cannot write to the standard output"]);
    }
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let sandbox = project();
    for printer in PRINTERS.into_iter().chain(["join a.csv -o /dev/stdout"]) {
        let writer = io::pipe().unwrap().1;
        let mut command = Command::new(env!("CARGO_BIN_EXE_wavesmith"));
        command.args(printer.split(' ')).stdout(writer.try_clone().unwrap()).stderr(writer);
        assert_eq!(command.current_dir(sandbox.path()).status().unwrap().code(), Some(0), "{printer}");
    }
}

#[test]
fn a_folder_that_cannot_be_written_is_named() {
    const NOBODY: u32 = 65534;
    let sandbox = project();
    // Root may write anywhere, so it becomes a user, who needs a copy of the program in reach.
    sandbox.shell("cp $W program && mkdir shut && chmod -R a+rX . && chmod a-w shut", 0);
    for writer in WRITERS.into_iter().chain(["compile a.spv -o "]) {
        let path = if writer.starts_with("compile a.spv -o") { "shut" } else { "shut/file" };
        let mut shell = Command::new("sh");
        if sandbox.path().metadata().unwrap().uid() == 0 {
            shell.uid(NOBODY).gid(NOBODY);
        }
        let output = sandbox.finish(shell.args(["-c", &format!("./program {writer}{path}")]), writer, 1);
        assert!(output.messages[0].contains("cannot write shut/"), "{:?}", output.messages);
        assert!(output.messages[0].contains("Permission denied"), "{:?}", output.messages);
    }
    assert!(sandbox.files("shut").is_empty());
}

#[test]
fn an_output_goes_through_a_link_but_not_round_a_loop() {
    let sandbox = project();
    sandbox.shell("ln -s loop loop && mkdir links && ln -s ../target links/dangling", 0);
    for writer in WRITERS {
        refuses(&sandbox, &format!("$W {writer}loop"), &["cannot write loop", "symbolic links"]);
        sandbox.shell(&format!("$W {writer}links/dangling && test -L links/dangling -a -s target && rm target"), 0);
    }
    for folder in ["loop", "links/dangling"] {
        refuses(&sandbox, &format!("$W compile a.spv -o {folder}"), &["cannot make the folder", folder]);
    }
}

#[test]
fn a_link_below_the_output_folder_is_replaced_and_not_followed() {
    let sandbox = project();
    sandbox.shell("mkdir out && ln -s ../data out/a.main.elf && $W compile a.spv -o out", 0);
    assert_eq!(sandbox.read("data"), b"data");
    assert_eq!(sandbox.read("out/a.main.elf"), sandbox.read("a.main.elf"));
}

#[test]
fn an_output_may_be_a_pipe_or_an_open_file() {
    let sandbox = project();
    sandbox.shell("mkfifo pipe; cat pipe > piped & $W join a.csv -o pipe && wait && test -p pipe", 0);
    sandbox.shell(": > open; ln open same; $W join a.csv -o /dev/stdout > open", 0);
    assert!(sandbox.read("piped") == sandbox.read("a.csv") && sandbox.read("same") == sandbox.read("a.csv"));
}

#[test]
fn an_input_that_is_a_broken_link_is_named() {
    let sandbox = project().with("in/a.spv", &shader("saxpy"));
    sandbox.shell("ln -s loop.spv in/loop.spv && ln -s gone in/dangling.spv && ln -s gone in/other", 0);
    let output = sandbox.wavesmith("compile in", 1);
    output.says(&[&["dangling.spv", "No such file"], &["loop.spv", "symbolic links"], &["1 compiled, 2 failed"]]);
    for command in ["compile", "run", "bench", "profile", "diff a.csv", "report -o page", "join", "disasm"] {
        refuses(&sandbox, &format!("$W {command} in/loop.spv"), &["loop.spv", "symbolic links"]);
        refuses(&sandbox, &format!("$W {command} in/dangling.spv"), &["dangling.spv", "No such file"]);
    }
}

#[test]
fn a_search_passes_over_pipes_and_devices() {
    let sandbox = Sandbox::new().with("in/a.spv", &shader("saxpy"));
    sandbox.shell("mkfifo in/b.spv in/c.comp in/d.foz && ln -s /dev/zero in/e.spv", 0);
    sandbox.wavesmith("compile in", 0).says(&[&["1 compiled"]]);
}

/// Puts a script on `PATH` in the place of the compiler of GLSL.
const FAKE_COMPILER: &str = "chmod +x bin/glslc; mkdir -p tmp; export PATH=\"$PWD/bin:$PATH\" TMPDIR=\"$PWD/tmp\"";

#[test]
fn a_pipe_that_is_named_is_read_once_or_refused() {
    let copies = "#!/bin/sh\nwhile [ $# -gt 3 ]; do shift; done; grep -q main \"$1\" && cp a.spv \"$3\"";
    let sandbox = project().with("bin/glslc", copies.as_bytes());
    sandbox.shell("mkfifo p.spv p.comp p.foz", 0);
    sandbox.shell("cat a.spv > p.spv & $W compile p.spv", 0).says(&[&["1 compiled"]]);
    sandbox.shell(&format!("{FAKE_COMPILER}; echo main > p.comp & $W compile p.comp"), 0).says(&[&["1 compiled"]]);
    for command in ["compile p.foz", "profile p.spv --runs 2", "bench a.spv --wave 32,64 --buffer 0:0=p.spv"] {
        refuses(&sandbox, &format!("$W {command}"), &["is a pipe", "more than once"]);
    }
}

#[test]
fn a_signal_while_a_compiler_runs_leaves_no_temporary_folder() {
    for signal in [SIGINT, SIGTERM] {
        let signals = format!("#!/bin/sh\nkill -{signal} $PPID");
        let sandbox = Sandbox::new().with("bin/glslc", signals.as_bytes()).with("a.comp", "\u{feff}".as_bytes());
        sandbox.shell(&format!("{FAKE_COMPILER}; $W compile a.comp; exit $?"), 128 + signal);
        assert_eq!(fs::read_dir(sandbox.path().join("tmp")).unwrap().count(), 0);
    }
}

fn start(sandbox: &Sandbox, arguments: &str) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wavesmith"));
    command.args(arguments.split(' ')).current_dir(sandbox.path()).stderr(Stdio::null()).spawn().unwrap()
}

#[test]
fn a_signal_amid_a_batch_leaves_whole_outputs_and_the_earlier_table() {
    let copies = (0..200).map(|index| format!("in/{index}.spv"));
    let sandbox = copies.fold(project(), |sandbox, name| sandbox.with(&name, &module(&["main"], &[])));
    // As nothing writes to it, the batch cannot end before the signal comes.
    sandbox.shell("mkfifo in/never", 0);
    let (table, object) = (sandbox.read("a.csv"), sandbox.read("a.main.elf"));
    for (round, signal) in [SIGINT, SIGTERM].repeat(8).into_iter().enumerate() {
        let folder = format!("out{round}");
        let mut batch = start(&sandbox, &format!("compile in in/never -j 4 -o {folder} --stats a.csv"));
        while fs::read_dir(sandbox.path().join(&folder)).map_or(0, Iterator::count) <= round {
            assert_eq!(batch.try_wait().unwrap(), None);
            thread::yield_now();
        }
        sandbox.shell(&format!("kill -{signal} {}", batch.id()), 0);
        assert_eq!(batch.wait().unwrap().signal(), Some(signal));
        for name in sandbox.files(&folder) {
            assert!(name.ends_with(".main.elf") && sandbox.read(&format!("{folder}/{name}")) == object, "{name}");
        }
    }
    assert_eq!(sandbox.read("a.csv"), table);
}
