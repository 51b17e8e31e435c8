//! An offline optimizing compiler from Vulkan SPIR-V to AMD RDNA machine code, and a simulator to run that code.

mod error;
pub mod isa;

pub use error::{Error, ErrorKind, Result};
