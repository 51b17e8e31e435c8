//! The RDNA instruction set: one table of facts, and the encoder, decoder and printer that read it.

mod constant;
mod info;
mod inst;
mod op;
mod operands;
mod table;
mod wait;

pub use info::{Action, Atomic, Format, OpInfo, Traits, Type, WaveSize, Width, condition};
pub use inst::{Flags, Inst, Mods, Reg};
pub use table::Op;
pub use wait::{Depctr, Waitcnt};
