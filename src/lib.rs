//! An offline optimizing compiler from Vulkan SPIR-V to AMD RDNA machine code, and a simulator to run that code.

mod compiler;
pub mod emit;
mod error;
pub mod isa;
pub mod object;
mod options;
pub mod sim;
mod stats;
pub mod target;

pub use compiler::{Compiled, Compiler, EntryPoint, entry_points};
pub use error::{Error, ErrorKind, Result};
pub use options::{Optimizations, Options, SpecType, SpecValue};
pub use stats::Statistics;
pub use target::Gpu;
