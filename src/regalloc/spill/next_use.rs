//! How far away each temporary's next use is.

use bumpalo::Bump;

use crate::arena::{Handle, Span};
use crate::mir::{Bank, Inst, Program, Temp};

/// Leaving a loop counts as so many instructions.
pub const LOOP_EXIT: u32 = 1 << 24;

/// The positions of each temporary's uses, in order. An edge's arguments count for the block's last instruction.
pub struct Uses<'a> {
    starts: &'a [u32],
    positions: &'a [u32],
    /// The position of the first definition.
    pub defined: &'a [u32],
}

impl<'a> Uses<'a> {
    pub fn new(program: &Program, bank: Bank, bump: &'a Bump) -> Self {
        let for_each_use = |visit: &mut dyn FnMut(Temp, u32)| {
            for block in program.blocks.handles() {
                let insts = program.blocks[block].insts;
                let of_insts = insts.handles().map(|inst: Inst| (program.insts.shape[inst].uses(), inst.0));
                let of_edges =
                    program.outgoing(block).map(|edge| (edge.args, insts.end.saturating_sub(1).max(insts.start)));
                for (operands, position) in of_insts.chain(of_edges) {
                    program
                        .temps(operands)
                        .filter(|&temp| program.class[temp].bank() == bank)
                        .for_each(|temp| visit(temp, position));
                }
            }
        };
        let starts = bump.alloc_slice_fill_copy(program.class.len() + 2, 0u32);
        for_each_use(&mut |temp, _| starts[temp.index() + 2] += 1);
        (1..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
        let positions = bump.alloc_slice_fill_copy(starts[starts.len() - 1] as usize, 0);
        for_each_use(&mut |temp, position| {
            positions[starts[temp.index() + 1] as usize] = position;
            starts[temp.index() + 1] += 1;
        });
        let defined = bump.alloc_slice_fill_copy(program.class.len(), 0);
        for info in program.blocks.iter().rev() {
            for inst in info.insts.handles::<Inst>().rev() {
                program.temps(program.insts.shape[inst].defs()).for_each(|temp| defined[temp.index()] = inst.0);
            }
            program.temps(info.params).for_each(|temp| defined[temp.index()] = info.insts.start);
        }
        Self { starts, positions, defined }
    }

    pub fn of(&self, temp: Temp) -> &[u32] {
        &self.positions[self.starts[temp.index()] as usize..self.starts[temp.index() + 1] as usize]
    }

    /// `loops` are the instructions of the loops around `position`, outermost first.
    pub fn distance(&self, temp: Temp, position: u32, loops: &[Span]) -> u32 {
        let uses = self.of(temp);
        let (earlier, later) = uses.split_at(uses.partition_point(|&at| at < position));
        let next = later.first().copied().unwrap_or(u32::MAX);
        let mut exits = 0u32;
        for body in loops.iter().rev().take_while(|body| next >= body.end) {
            let on_next_turn = earlier.get(earlier.partition_point(|&at| at < body.start));
            if let Some(&at) = on_next_turn.filter(|_| self.defined[temp.index()] < body.start) {
                return exits.saturating_add(body.end - position + at - body.start);
            }
            exits = exits.saturating_add(LOOP_EXIT);
        }
        exits.saturating_add(next - position)
    }
}
