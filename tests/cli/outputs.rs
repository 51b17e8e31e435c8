//! No slip on the command line costs the user a file.

use crate::sandbox::{Sandbox, shader};

#[test]
fn nothing_is_saved_over_a_shader() {
    let files = ["s/a.spv", "s/b.spv", "s/b.comp", "s/game.foz", "s/list.toml", "s/nameless"];
    let sandbox = files.iter().fold(Sandbox::new(), |sandbox, name| sandbox.with(name, &shader("saxpy")));
    for command in ["compile --stats", "compile --fossilize-stats", "report -o", "profile --trace"] {
        for file in files {
            sandbox.wavesmith(&format!("{command} {file} s/b.spv"), 1).says(&[&[file, "cannot be saved to"]]);
            assert_eq!(sandbox.read(file), shader("saxpy"));
        }
    }
    sandbox.wavesmith("compile s/a.spv --stats t.csv --fossilize-stats ./t.csv", 1).says(&[&["two outputs"]]);
}

#[test]
fn a_mistyped_input_leaves_the_earlier_results() {
    let sandbox = Sandbox::new().with("shaders/a.spv", &shader("saxpy"));
    for command in ["compile --stats", "compile --fossilize-stats", "report -o", "profile --trace"] {
        sandbox.wavesmith(&format!("{command} result shaders"), 0);
        let earlier = sandbox.read("result");
        sandbox.wavesmith(&format!("{command} result shadres"), 1);
        assert_eq!(sandbox.read("result"), earlier);
    }
}

#[test]
fn an_extension_counts_in_either_letter_case() {
    let sandbox = Sandbox::new().with("s/A.SPV", &shader("saxpy")).with("s/b.spv", &shader("fft"));
    sandbox.wavesmith("compile s -o out --stats t.csv", 0).says(&[&["2 compiled"]]);
    assert_eq!(sandbox.files("out"), ["A.SPV+main.elf", "b.main.elf"]);
    sandbox.wavesmith("diff t.csv s --fail-on LOST,VGPRS+0", 0);
    sandbox.wavesmith("diff t.csv s --shard 1/2", 1).says(&[&["--shard", "t.csv"]]);
}
