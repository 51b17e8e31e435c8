//! The shaders of `corpora/`, for unit tests.

use std::fs;

use crate::isa::WaveSize;
use crate::{Compiler, Options};

/// The name and the text of both IRs of each shader, in both wave sizes, with and without spilling.
pub fn texts() -> Vec<(String, [String; 2])> {
    let folder = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/corpora")).expect("the folder");
    let paths = folder.map(|entry| entry.expect("an entry").path());
    let (mut compiler, mut texts) = (Compiler::new(), Vec::new());
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "spv")) {
        let spirv = fs::read(&path).expect("the shader");
        for wave in [WaveSize::W32, WaveSize::W64] {
            for (max_vgprs, max_sgprs) in [(None, None), (Some(24), Some(32))] {
                let name = format!("{} in {wave:?} with {max_vgprs:?} VGPRs", path.display());
                let options = Options { wave: Some(wave), max_vgprs, max_sgprs, keep_ir: true, ..Options::default() };
                let ir = compiler.compile(&spirv, 0, &options).unwrap_or_else(|error| panic!("{name}: {error}")).ir;
                let (ssa, machine) = ir.split_once("\n; machine IR\n").expect("two IRs");
                texts.push((name, [ssa.trim_start_matches("; SSA IR\n"), machine].map(String::from)));
            }
        }
    }
    assert!(!texts.is_empty());
    texts
}
