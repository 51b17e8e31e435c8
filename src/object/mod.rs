//! Code objects: ELF files that hold a shader's code and say how to launch it. `docs/abi.md` has the contract.

mod descriptor;
mod graphics;
mod kernel;
mod metadata;
mod moved;
mod pal;
mod read;
pub mod registers;
mod state;
mod write;

pub use descriptor::KernelDescriptor;
pub(crate) use descriptor::{PADDED_USER_SGPRS, user_sgprs};
pub use graphics::{
    ColorTarget, DepthChange, ExportFormat, FragmentFlags, FragmentState, Graphics, Meaning, PixelInputs, Stage,
    UserData, Varying, VertexInputs, VertexState,
};
pub use kernel::{Argument, ArgumentKind, DenormalMode, DescriptorKind, FloatMode, Foreign, Kernel, RoundMode};
pub use read::{CodeObject, ReadError, read};
pub use registers::RegisterMap;
pub use write::{data_offset, write};

/// What turns a kernel's name into the symbol of its descriptor.
const DESCRIPTOR_SUFFIX: &str = ".kd";
const NOTE_OWNER: &[u8] = b"AMDGPU";
const NT_AMDGPU_METADATA: object::elf::NoteType = object::elf::NoteType(32);
const ELFOSABI_AMDGPU_HSA: object::elf::OsAbi = object::elf::OsAbi(64);
const ELFOSABI_AMDGPU_PAL: object::elf::OsAbi = object::elf::OsAbi(65);
const LE: object::LittleEndian = object::LittleEndian;

#[cfg(test)]
mod tests;
