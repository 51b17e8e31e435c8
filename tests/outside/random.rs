//! The fuzzer's modules are valid, so a failure on one is the compiler's.

use std::{fs, process::Command};

use crate::tools;

#[expect(dead_code, reason = "only the generator is needed")]
#[path = "../random/fuzzer/mod.rs"]
mod fuzzer;

#[test]
fn random_modules_are_valid() {
    let folder = tempfile::tempdir().unwrap();
    for seed in 0..300 {
        let file = folder.path().join(format!("seed-{seed}.spv"));
        fs::write(&file, fuzzer::encode(&fuzzer::generate(seed).program)).unwrap();
        tools::run(Command::new("spirv-val").args(["--target-env", "vulkan1.2"]).arg(file));
    }
}
