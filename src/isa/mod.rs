//! The RDNA instruction set: one table of facts, and the encoder, decoder and printer that read it.

mod check;
mod constant;
mod decode;
mod dpp;
mod dual;
mod encode;
mod info;
mod inst;
mod op;
mod operands;
mod print;
mod shrink;
mod table;
mod wait;

pub use decode::{DecodeError, Decoded, decode};
pub use dpp::Dpp;
pub use dual::{check_dual, encode_dual};
pub use encode::encode;
pub use info::{Action, Atomic, Format, OpInfo, Traits, Type, WaveSize, Width, condition};
pub use inst::{Flags, Inst, Mods, Reg};
pub use print::{DisassembleError, disassemble};
pub use table::Op;
pub use wait::{Depctr, Waitcnt};

/// The `s_sendmsg` immediate with which a wave gives up its VGPRs before its stores have finished.
pub const MESSAGE_DEALLOC_VGPRS: i32 = 3;

/// The largest immediate offset of a buffer, a global or scratch, an LDS and a scalar access.
pub const BUFFER_OFFSET: u32 = 0xfff;
pub const FLAT_OFFSET: u32 = 0xfff;
pub const LDS_OFFSET: u32 = 0xffff;
pub const SCALAR_OFFSET: u32 = 0xf_ffff;
