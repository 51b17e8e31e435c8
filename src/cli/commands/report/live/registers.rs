//! Sets of registers, and those that an instruction reads and writes.

use std::ops::{BitAnd, BitOr, Sub};

use wavesmith::isa::{Action, Decoded, Format, Inst, Op, Reg, Traits, Type, WaveSize, Width};

const LOW: u8 = 1;
const HIGH: u8 = 2;
const BOTH: u8 = LOW | HIGH;

/// Two words for the low halves of the VGPRs, two for their high halves, and one for the SGPRs and `vcc`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Registers([u128; 5]);

impl Registers {
    pub const SCALARS: Self = Self([0, 0, 0, 0, u128::MAX]);

    /// What may hold a value when a wave starts.
    pub fn launched(vgprs: u16) -> Self {
        let mut registers = Self::SCALARS;
        registers.add(Reg::vgpr(0), vgprs.into(), BOTH);
        registers
    }

    /// Adds `more`, and says whether any was new.
    pub fn grow(&mut self, more: Self) -> bool {
        let grown = *self | more;
        std::mem::replace(self, grown) != grown
    }

    pub fn vgprs(self) -> u32 {
        (self.0[0] | self.0[2]).count_ones() + (self.0[1] | self.0[3]).count_ones()
    }

    pub fn sgprs(self) -> u32 {
        self.0[4].count_ones()
    }

    /// With both halves of each VGPR.
    pub fn whole(self) -> Self {
        let (first, second) = (self.0[0] | self.0[2], self.0[1] | self.0[3]);
        Self([first, second, first, second, self.0[4]])
    }

    fn add(&mut self, first: Reg, count: u32, halves: u8) {
        for index in (usize::from(first.index())..256).take(count as usize) {
            let (word, bit) = (index / 128, 1 << (index % 128));
            if first.is_vgpr() {
                self.0[word] |= if halves & LOW != 0 { bit } else { 0 };
                self.0[2 + word] |= if halves & HIGH != 0 { bit } else { 0 };
            } else if index <= Reg::VCC_HI.0.into() {
                self.0[4] |= bit;
            }
        }
    }

    fn zip(self, other: Self, join: impl Fn(u128, u128) -> u128) -> Self {
        Self(std::array::from_fn(|word| join(self.0[word], other.0[word])))
    }
}

impl BitOr for Registers {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.zip(other, |a, b| a | b)
    }
}

impl BitAnd for Registers {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        self.zip(other, |a, b| a & b)
    }
}

impl Sub for Registers {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.zip(other, |a, b| a & !b)
    }
}

#[derive(Clone, Copy, Default)]
pub struct Effect {
    pub reads: Registers,
    pub writes: Registers,
}

impl Effect {
    pub fn of(decoded: &Decoded, wave: WaveSize) -> Self {
        let mut effect = Self::default();
        for inst in decoded.halves() {
            inst.for_each_read(wave, |reg, count| effect.reads.add(reg, count, halves_read(inst, reg, count)));
            inst.for_each_write(wave, |reg, count| effect.writes.add(reg, count, halves_written(inst)));
        }
        effect
    }

    /// What is live before the instruction.
    pub fn before(&self, live: Registers) -> Registers {
        (live - self.writes) | self.reads
    }
}

/// The VGPRs that hold spilled SGPRs in their lanes. They belong to the wave, whatever `exec` is.
pub fn wave_wide<'a>(program: impl Iterator<Item = &'a Decoded>) -> Registers {
    let mut registers = Registers::SCALARS;
    program
        .filter(|found| found.inst.op == Op::v_writelane_b32)
        .for_each(|found| registers.add(found.inst.dst, 1, BOTH));
    registers
}

fn half(is_high: bool) -> u8 {
    if is_high { HIGH } else { LOW }
}

fn halves_written(inst: &Inst) -> u8 {
    let info = inst.op.info();
    if info.has(Traits::WRITES_HALF) || info.dst.is_16_bit() {
        let is_high = matches!(info.action, Action::MoveHigh(_) | Action::FormattedHigh);
        half(is_high || inst.op == Op::v_fma_mixhi_f16 || inst.dst.is_high_half())
    } else {
        BOTH
    }
}

fn halves_read(inst: &Inst, reg: Reg, count: u32) -> u8 {
    let info = inst.op.info();
    let of_source = |index: usize| {
        let [low, high] = [inst.mods.opsel, inst.mods.opsel_hi].map(|mask| mask >> index & 1 != 0);
        let is_stored = info.has(Traits::STORE) && index + 1 == info.sources().len();
        match (info.src[index], info.action) {
            (ty, _) if ty.is_16_bit() => half(inst.src[index].is_high_half()),
            (Type::PkB16 | Type::PkF16, _) if info.format == Format::Vop3p => half(low) | half(high),
            _ if info.has(Traits::MIX) && high => half(low),
            (_, Action::Move(Width::U8 | Width::U16)) if is_stored => LOW,
            (_, Action::MoveHigh(_)) if is_stored => HIGH,
            _ => BOTH,
        }
    };
    let named = (0..info.sources().len()).filter(|&index| count == 1 && inst.src[index].code() == reg.0);
    named.map(of_source).reduce(u8::bitor).unwrap_or(BOTH)
}
