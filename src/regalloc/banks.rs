//! Steers the results and sources of dual-issue pairs into different banks of VGPRs.

use bumpalo::Bump;

use super::assign::Allocator;
use super::file::{FIRST_VECTOR, NO_UNIT, Unit};
use crate::arena::Handle;
use crate::isa::Features;
use crate::mir::{Class, Inst, Operand, OperandFlags, Program, Temp};

/// A bit for each of the four banks.
pub const ANY_BANK: u8 = 0xf;

/// The temporaries that each should not share a bank with. It stands for none itself.
#[derive(Clone, Copy)]
pub struct Rivals {
    /// They are written along with it, so even the parity must differ.
    result: Temp,
    sources: [Temp; 2],
}

fn is_paired(program: &Program, inst: Inst) -> bool {
    let shape = program.insts.shape[inst];
    shape.defs == 1 && program.operands[shape.first as usize].has(OperandFlags::PAIRED)
}

/// Empty if there is no pair.
pub fn find_rivals<'a>(program: &Program, bump: &'a Bump) -> &'a mut [Rivals] {
    let mut rivals: &mut [Rivals] = &mut [];
    let vgpr = |operand: Option<&Operand>| operand?.temp().filter(|&temp| program.class[temp] == Class::V32);
    for second in program.insts.op.handles().rev().filter(|&inst| is_paired(program, inst)) {
        if rivals.is_empty() {
            let alone = |index| Rivals { result: Temp::new(index), sources: [Temp::new(index); 2] };
            rivals = bump.alloc_slice_fill_with(program.class.len(), alone);
        }
        let [x, y] = [Inst(second.0 - 1), second].map(|inst| {
            let shape = program.insts.shape[inst];
            let (result, uses) = (vgpr(program.operands(shape.defs()).first()), program.operands(shape.uses()));
            // The short form of a fused sum has its result where its addend is, and a scalar factor first.
            let addend = vgpr(uses.get(2)).filter(|_| program.insts.op[inst].accumulating() != program.insts.op[inst]);
            let sources = [vgpr(uses.first()), vgpr(uses.get(1))];
            (result, addend, if sources[1].is_none() && uses.len() > 1 { [None, sources[0]] } else { sources })
        });
        // Going backwards, the wish of a chain of sums reaches the product that starts it.
        for (a, b) in [(x.0, y.1.or(y.0)), (y.0, x.0), (x.1, y.1), (y.1, x.1)] {
            a.zip(b).into_iter().for_each(|(a, b)| rivals[a.index()].result = b);
        }
        let is_crossed = (0..2).any(|place| x.2[place].is_some() && x.2[place] == y.2[place]);
        for place in 0..2 {
            if let Some((a, b)) = x.2[place].zip(y.2[place ^ usize::from(is_crossed)]) {
                for (own, other) in [(a, b), (b, a)] {
                    let sources = &mut rivals[own.index()].sources;
                    *sources = [other, sources[0]];
                }
            }
        }
    }
    rivals
}

impl Allocator<'_> {
    /// The banks that suit a temporary's partners, as far as those have registers.
    #[inline]
    pub(super) fn good_banks(&self, temp: Temp) -> u8 {
        let Some(rivals) = self.rivals.get(temp.index()) else { return ANY_BANK };
        let bank = |rival: Temp, banks: u8| match self.unit[rival.index()] {
            NO_UNIT => 0,
            unit => (banks * 0x11).rotate_left(u32::from((unit - FIRST_VECTOR) / 2 % 4)) & ANY_BANK,
        };
        if rivals.result == temp && rivals.sources[0] == temp {
            return ANY_BANK;
        }
        let needed = ANY_BANK & !bank(rivals.result, 0b0101);
        let avoid = |banks: u8, taken: u8| Some(banks & !taken).filter(|&left| left != 0).unwrap_or(banks);
        let taken = rivals.sources.map(|rival| bank(rival, 1));
        let apart = taken.into_iter().fold(needed, avoid);
        if !self.program.generation.has(Features::PAIR_INTERLOCK_HAZARD) {
            return apart;
        }
        taken.map(|bank| bank << 2 | bank >> 2).into_iter().fold(apart, avoid)
    }
}

/// The units that start a VGPR of one of the banks, in any word of a set of units.
#[inline]
pub fn units_of_banks(banks: u8) -> u64 {
    let byte: Unit = (0..4).map(|bank| Unit::from(banks >> bank & 1) << (2 * bank)).sum();
    u64::from(byte) * 0x0101_0101_0101_0101
}
