//! Operands, and the register classes of temporaries.

use super::Temp;
use crate::isa::{Reg, WaveSize};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bank {
    Scalar,
    Vector,
}

impl Bank {
    pub const ALL: [Bank; 2] = [Bank::Scalar, Bank::Vector];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Half a VGPR.
    V16,
    V32,
    S32,
    S64,
    S128,
    S256,
}

impl Class {
    pub const COUNT: usize = 6;
    /// The size of each, as [`Class::units`] in the place of its [`Bank`].
    pub const UNITS_BY_BANK: [[i16; 2]; Class::COUNT] = [[0, 1], [0, 2], [1, 0], [2, 0], [4, 0], [8, 0]];

    pub fn mask(wave: WaveSize) -> Class {
        if wave == WaveSize::W64 { Class::S64 } else { Class::S32 }
    }

    #[inline]
    pub fn bank(self) -> Bank {
        if self as u8 <= Class::V32 as u8 { Bank::Vector } else { Bank::Scalar }
    }

    /// Its size, in halves of VGPRs or whole SGPRs.
    #[inline]
    pub fn units(self) -> u16 {
        static UNITS: [u8; Class::COUNT] = [1, 2, 1, 2, 4, 8];
        UNITS[self as usize].into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Temp,
    /// A special register, an inline constant or [`Reg::NONE`].
    Fixed,
    Literal,
    /// An argument whose value does not matter.
    Undefined,
    /// One of the VGPRs that are set aside for all lanes, active or not.
    WaveWide,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct OperandFlags: u8 {
        /// A use is the temporary's last; a definition has no use.
        const DIES = 1;
        /// Lies right after the operand before it, in one tuple.
        const JOINED = 1 << 1;
        /// Reads the upper half of a 32-bit temporary.
        const HIGH = 1 << 2;
        /// A definition that must not share a register with a use.
        const EARLY = 1 << 3;
        /// A definition that takes the registers of the last tuple of uses, which dies there.
        const TIED = 1 << 4;
        /// The first result of a load from memory that does not change, or of a read of a value that all lanes share.
        const STEADY = 1 << 5;
        /// The result of an instruction that could issue together with the one before.
        const PAIRED = 1 << 6;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub value: u32,
    pub kind: Kind,
    pub flags: OperandFlags,
}

impl Operand {
    pub const NONE: Operand = Operand::fixed(Reg::NONE);
    pub const EXEC: Operand = Operand::fixed(Reg::EXEC);
    pub const NULL: Operand = Operand::fixed(Reg::NULL);
    pub const ZERO: Operand = Operand::fixed(Reg::ZERO);
    /// The inline constant -1, which also fills a 64-bit mask.
    pub const ONES: Operand = Operand::fixed(Reg::ONES);
    pub const UNDEFINED: Operand = Operand::new(Kind::Undefined, 0);

    pub const fn new(kind: Kind, value: u32) -> Self {
        Self { value, kind, flags: OperandFlags::empty() }
    }

    pub const fn fixed(reg: Reg) -> Self {
        Self::new(Kind::Fixed, reg.0 as u32)
    }

    #[inline]
    pub fn with(self, flags: OperandFlags) -> Self {
        Self { flags: self.flags | flags, ..self }
    }

    #[inline]
    pub fn has(self, flags: OperandFlags) -> bool {
        self.flags.intersects(flags)
    }

    #[inline]
    pub fn set_dies(&mut self, dies: bool) {
        self.flags = (self.flags - OperandFlags::DIES)
            | OperandFlags::from_bits_retain(u8::from(dies) * OperandFlags::DIES.bits());
    }

    pub fn is_inline_constant(self) -> bool {
        self.kind == Kind::Fixed && Reg(self.value as u16).is_inline_constant()
    }

    #[inline]
    pub fn temp(self) -> Option<Temp> {
        (self.kind == Kind::Temp).then_some(Temp(self.value))
    }
}

impl From<Temp> for Operand {
    #[inline]
    fn from(temp: Temp) -> Self {
        Self::new(Kind::Temp, temp.0)
    }
}
