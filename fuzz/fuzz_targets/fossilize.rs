//! Reads every stage of every pipeline of an archive.

#![no_main]

use std::{io::Cursor, sync::LazyLock};

use wavesmith::Options;
use wavesmith::fossilize::{Archive, Pipeline, Reader};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(archive) = Archive::scan(Cursor::new(bytes)) else { return };
    let (mut reader, mut spirv) = (Reader::new(&archive, Cursor::new(bytes)), Vec::new());
    let robust = reader.is_robust();
    for &key in &archive.pipelines {
        let Ok(pipeline) = Pipeline::read(&mut reader, key) else { continue };
        for stage in pipeline.stages() {
            let mut options = Options { robust, ..Options::default() };
            if pipeline.load(&mut reader, &stage, &mut options, &mut spirv).is_ok() {
                let _ = stage.check_layout(&mut reader, &KERNEL);
            }
        }
    }
});

/// Layouts are read only for the resources of a kernel.
static KERNEL: LazyLock<wavesmith::object::Kernel> = LazyLock::new(|| {
    let mut compiler = wavesmith::Compiler::new();
    let compiled = compiler.compile(include_bytes!("../../corpora/knot.frag.spv"), 0, &Options::default());
    compiled.expect("a shader of the corpus").kernel.clone()
});
