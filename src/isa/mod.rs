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
