//! The way from a SPIR-V module to a code object.

use crate::{Options, Result, Statistics, error::error, object::Kernel};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EntryPoint {
    pub name: String,
    pub stage: &'static str,
}

/// Lists a module's entry points. It reads only the start of the module.
pub fn entry_points(_spirv: &[u8]) -> Result<Vec<EntryPoint>> {
    Err(error!(Unsupported, "reading SPIR-V"))
}

/// A reusable context: keep one for each thread, and replace it after a panic.
#[derive(Default)]
pub struct Compiler {}

/// A compiled entry point. It borrows the [`Compiler`]'s buffers.
pub struct Compiled<'a> {
    /// The ELF code object.
    pub object: &'a [u8],
    pub code: &'a [u32],
    pub kernel: &'a Kernel,
    pub statistics: Statistics,
    /// Empty without [`Options::keep_ir`].
    pub ir: &'a str,
}

impl Compiler {
    pub fn new() -> Self {
        Self::default()
    }

    /// Compiles the entry point that has index `entry` in [`entry_points`].
    pub fn compile(&mut self, _spirv: &[u8], _entry: usize, _options: &Options) -> Result<Compiled<'_>> {
        Err(error!(Unsupported, "compiling SPIR-V"))
    }
}
