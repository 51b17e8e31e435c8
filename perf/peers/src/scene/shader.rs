//! An entry point of a module.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use wavesmith::format::Format;
use wavesmith::object::{self, CodeObject};
use wavesmith::workload::Interface;
use wavesmith::{Compiler, Options, SpecValue, WaveSize};

#[derive(Clone)]
pub struct Shader {
    pub spirv: Vec<u8>,
    entry: usize,
    pub specialization: Vec<(u32, SpecValue)>,
    pub interface: Interface,
}

impl Shader {
    /// The module's first entry point.
    pub fn new(spirv: Vec<u8>) -> wavesmith::Result<Self> {
        Self::specialized(spirv, 0, Vec::new())
    }

    pub fn specialized(spirv: Vec<u8>, entry: usize, specialization: Vec<(u32, SpecValue)>) -> wavesmith::Result<Self> {
        let options = Options { specialization, ..Options::default() };
        Ok(Self {
            interface: Interface::read(&spirv, entry, &options)?,
            spirv,
            entry,
            specialization: options.specialization,
        })
    }

    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self::new(fs::read(path).with_context(|| format!("cannot read {}", path.display()))?)?)
    }

    pub fn compile(&self, options: &Options) -> Result<CodeObject> {
        Ok(object::read(Compiler::new().compile(&self.spirv, self.entry, options)?.object)?)
    }

    /// How far the floats of two compilations may differ.
    pub fn tolerance(&self) -> f64 {
        if self.interface.capabilities.contains(&spirv::Capability::Float16) { 2e-2 } else { 1e-3 }
    }

    /// Makes every derivative a fine one.
    pub fn pin_derivatives(&mut self) {
        use spirv::Op::*;
        const HEADER_WORDS: usize = 5;
        let (words, mut at) = (self.spirv.as_chunks_mut().0, HEADER_WORDS);
        while let Some(word) = words.get_mut(at) {
            let first = u32::from_le_bytes(*word);
            let fine = match spirv::Op::from_u32(first & 0xffff) {
                Some(DPdx | DPdxCoarse) => DPdxFine as u32,
                Some(DPdy | DPdyCoarse) => DPdyFine as u32,
                Some(Fwidth | FwidthCoarse) => FwidthFine as u32,
                _ => first & 0xffff,
            };
            *word = (first & !0xffff | fine).to_le_bytes();
            at += (first >> 16).max(1) as usize;
        }
    }

    pub fn targets(&self) -> Vec<Target> {
        let target = |(location, declared): (u32, Format)| {
            let attachment = Format::plain(4, 32, declared.numeric()).expect("a format of four dwords");
            Target { location, declared, attachment, mask: (1 << declared.channels()) - 1 }
        };
        wavesmith::workload::formats(&self.interface.outputs).into_iter().map(target).collect()
    }

    /// For each input location, the 32-bit format of its declared type.
    pub fn vertex_formats(&self) -> Vec<(u32, Format)> {
        wavesmith::workload::formats(&self.interface.inputs)
    }
}

/// ggml requires a wave size of the kernels whose names end in one. Its other matrix kernels assume 64 lanes.
pub fn required_wave(name: &str) -> Option<WaveSize> {
    [("_sg32.", WaveSize::W32), ("_sg64.", WaveSize::W64), ("_cm1", WaveSize::W64)]
        .into_iter()
        .find(|it| name.contains(it.0))
        .map(|it| it.1)
}

/// Whether wavesmith refused a shader for a feature that it lacks.
pub fn is_unsupported(error: &anyhow::Error) -> bool {
    error.downcast_ref::<wavesmith::Error>().is_some_and(|it| it.kind() == wavesmith::ErrorKind::Unsupported)
}

/// An output of a fragment shader.
pub struct Target {
    pub location: u32,
    /// The 32-bit format of its type.
    pub declared: Format,
    /// The same with four components, and a bit for each that is declared.
    pub attachment: Format,
    pub mask: u8,
}
