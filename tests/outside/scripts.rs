//! Amber scripts pass through `wavesmith run`: Khronos' that draw or use images, and our own.

use std::{path::PathBuf, process::Command};

use crate::{shared, support::WAVESMITH};

/// These scripts need formats that the hardware lacks, and that Vulkan leaves optional.
const SRGB_TEXEL_BUFFERS: usize = 4;

pub fn own_scripts() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/scripts")
}

fn pass(flags: &str) {
    let scripts = [shared::path("graphics/cases"), own_scripts()].map(|folder| shared::files(&folder, "amber"));
    assert!(scripts.iter().all(|scripts| !scripts.is_empty()));
    let scripts = scripts.concat();
    let output =
        Command::new(WAVESMITH).args(["run", "--verify"]).args(flags.split(' ')).args(&scripts).output().unwrap();
    let report = String::from_utf8_lossy(&output.stderr);
    let refused =
        report.lines().filter(|line| line.contains("/texel_buffer/uniform/srgb/") && line.contains("no buffer format"));
    assert_eq!(refused.count(), SRGB_TEXEL_BUFFERS, "{report}");
    let summary = format!("\n{} passed, {SRGB_TEXEL_BUFFERS} failed", scripts.len() - SRGB_TEXEL_BUFFERS);
    assert!(report.contains(&summary), "{report}");
}

#[test]
fn the_conformance_cases_in_amberscript_pass_without_their_checker() {
    let mut scripts = shared::files(&shared::path("conformance/cases"), "amber");
    scripts.retain(|script| std::fs::read(script).unwrap().trim_ascii_start().starts_with(b"#!amber"));
    assert!(scripts.len() > 100);
    let output = Command::new(WAVESMITH).arg("run").args(&scripts).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn in_wave32() {
    pass("--wave 32");
}

#[test]
fn in_wave64() {
    pass("--wave 64");
}

#[test]
fn linked_in_wave32() {
    pass("--wave 32 --link");
}

#[test]
fn linked_in_wave64() {
    pass("--wave 64 --link");
}

#[test]
fn with_few_registers() {
    pass("--max-vgprs 24 --max-sgprs 32");
}

#[test]
fn on_rdna2() {
    ["--wave 32", "--wave 64 --link", "--max-vgprs 24 --max-sgprs 32"]
        .iter()
        .for_each(|flags| pass(&format!("--gpu gfx1030 {flags}")));
}

#[test]
fn on_rdna35() {
    ["--wave 32", "--wave 64 --link", "--max-vgprs 24 --max-sgprs 32"]
        .iter()
        .for_each(|flags| pass(&format!("--gpu gfx1151 {flags}")));
}

#[test]
fn on_rdna4() {
    ["--wave 32", "--wave 64 --link", "--max-vgprs 24 --max-sgprs 32"]
        .iter()
        .for_each(|flags| pass(&format!("--gpu gfx1201 {flags}")));
}
