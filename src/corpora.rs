//! The shaders of `corpora/`, for unit tests.

use std::fs;

use crate::isa::WaveSize;
use crate::{Compiler, Options};

/// Compiles each shader in both wave sizes, with and without spilling, and hands on its name, its IR and its compiler.
pub fn for_each(mut action: impl FnMut(&str, &str, &Compiler, &Options)) {
    let folder = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/corpora")).expect("the folder");
    let mut paths: Vec<_> = folder.map(|entry| entry.expect("an entry").path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "spv"));
    paths.sort();
    assert!(!paths.is_empty());
    let mut compiler = Compiler::new();
    for path in paths {
        let spirv = fs::read(&path).expect("the shader");
        for wave in [Some(WaveSize::W32), Some(WaveSize::W64)] {
            for (max_vgprs, max_sgprs) in [(None, None), (Some(24), Some(32))] {
                let name = format!("{} in {wave:?} with {max_vgprs:?} VGPRs", path.display());
                let options = Options { wave, max_vgprs, max_sgprs, keep_ir: true, verify: true, ..Options::default() };
                let compiled = compiler.compile(&spirv, 0, &options).unwrap_or_else(|error| panic!("{name}: {error}"));
                let ir = compiled.ir.to_owned();
                action(&name, &ir, &compiler, &options);
            }
        }
    }
}

/// The text of the SSA IR, and that of the machine IR.
pub fn split(ir: &str) -> (&str, &str) {
    ir.trim_start_matches("; SSA IR\n").split_once("\n; machine IR\n").expect("two IRs")
}
