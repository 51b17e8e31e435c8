//! The RDNA instruction set: one table of facts, and the encoder, decoder and printer that read it.

mod inst;

pub use inst::{Flags, Inst, Mods, Reg};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(non_camel_case_types)]
pub enum Op {
    s_endpgm,
}
