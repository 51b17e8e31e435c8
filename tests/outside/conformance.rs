//! Khronos' compute cases and the hard inputs give the right results, from code that LLVM accepts.

use std::process::Command;

use crate::{machine_code, shared, support::WAVESMITH};

/// A script that runs `$0 run`, and leaves each dispatch's code object beside its module.
const RUNNER: &str =
    r#"for word; do case $word in *.spv) code=$word.elf; esac; done; exec "$0" run --verify --save-code "$code" "$@""#;

/// `skipped` counts the cases that have nothing to compare.
fn passes(cases: &str, wave: u32, skipped: usize) {
    let folder = shared::workspace(&format!("{}-wave{wave}", cases.replace('/', "-")));
    let mut checker = Command::new(shared::path("conformance/check"));
    checker.arg("--runner").arg(format!("sh -c '{RUNNER}' '{WAVESMITH}' --wave {wave}"));
    checker.arg("--keep").arg(&folder).arg(shared::path(cases));
    let output = checker.output().expect("the checker needs Python 3.11");
    let report = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let total = report.lines().find_map(|line| line.split_once(&format!(" passed, 0 failed, {skipped} skipped")));
    let Some((passed, _)) = total.filter(|_| output.status.success()) else { panic!("{report}") };
    assert!(machine_code::check_folder(&folder) >= passed.parse::<usize>().unwrap().max(1));
}

#[test]
fn cases_in_wave32() {
    passes("conformance/cases", 32, 1);
}

#[test]
fn cases_in_wave64() {
    passes("conformance/cases", 64, 1);
}

#[test]
fn hard_inputs_in_wave32() {
    passes("hard-inputs", 32, 0);
}

#[test]
fn hard_inputs_in_wave64() {
    passes("hard-inputs", 64, 0);
}
