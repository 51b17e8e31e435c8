//! `repair-ssa`: phis that make each SGPR's definition dominate its uses in the linear graph too.
//!
//! The wave can skip a definition that every *lane* on the way to a use has passed: it skips when no lane is there. On
//! such a path the value is undefined, and no lane reads it. Without the phis, the value crosses in VGPRs.

use arrayvec::ArrayVec;
use bumpalo::Bump;
use bumpalo::collections::Vec;

use crate::arena::{Handle, Span};
use crate::isa::{Mods, Op};
use crate::mir::{
    Bank, Block, Class, Dominators, Edge, EdgeKind, Insertion, Inst, Instructions, Operand, OperandFlags, Program, Temp,
};

/// What stands for a temporary from some block on: a phi, or the first of its VGPRs.
struct StandIn {
    block: Block,
    original: Temp,
    result: Temp,
    /// The original's next one.
    next: Option<usize>,
}

struct Repair<'a> {
    program: &'a mut Program,
    logical: Dominators<'a>,
    linear: Dominators<'a>,
    with_phis: bool,
    defined_in: &'a mut [Option<Block>],
    newest: &'a mut [Option<usize>],
    stand_ins: Vec<'a, StandIn>,
    insertions: Vec<'a, Insertion>,
}

#[inline(never)]
pub fn repair_ssa(program: &mut Program, spare: &mut Instructions, with_phis: bool, bump: &Bump) {
    if !program.has_partial_definitions && program.edges.iter().all(|edge| edge.kind.contains(EdgeKind::BOTH)) {
        return;
    }
    let (logical, linear) =
        (Dominators::new(program, EdgeKind::LOGICAL, bump), Dominators::new(program, EdgeKind::LINEAR, bump));
    // Up to the first block where the two trees differ, every use is right.
    let may_be_broken =
        |&block: &Block| program.has_partial_definitions || !linear.dominates(logical.parent(block), block);
    let Some(first) = program.blocks.handles().find(may_be_broken) else { return };
    let temps = program.class.len();
    let (defined_in, newest) = (bump.alloc_slice_fill_copy(temps, None), bump.alloc_slice_fill_copy(temps, None));
    let (stand_ins, insertions) = (Vec::new_in(bump), Vec::new_in(bump));
    let mut repair = Repair { program, logical, linear, with_phis, defined_in, newest, stand_ins, insertions };
    for block in repair.program.blocks.handles() {
        repair.visit(block, block >= first);
    }
    if with_phis {
        let mut done = 0;
        while done < repair.stand_ins.len() {
            repair.connect(done);
            done += 1;
        }
    } else {
        repair.program.splice(&mut repair.insertions, spare);
    }
}

impl Repair<'_> {
    fn visit(&mut self, block: Block, may_be_broken: bool) {
        let info = self.program.blocks[block];
        self.define(info.params, block);
        for inst in info.insts.handles::<Inst>() {
            let shape = self.program.insts.shape[inst];
            if may_be_broken {
                self.rename(shape.uses(), block, inst);
            }
            self.define(shape.defs(), block);
        }
        if may_be_broken {
            info.outgoing
                .handles::<Edge>()
                .for_each(|edge| self.rename(self.program.edges[edge].args, block, self.program.logical_end(block)));
        }
    }

    fn define(&mut self, defs: Span, block: Block) {
        for temp in self.program.temps(defs).filter(|&temp| self.program.class[temp].bank() == Bank::Scalar) {
            self.defined_in[temp.index()].get_or_insert(block);
        }
    }

    fn rename(&mut self, uses: Span, block: Block, at: Inst) {
        for index in uses.range() {
            let Some(temp) = self.program.operands[index].temp() else { continue };
            if self.defined_in[temp.index()].is_some_and(|definition| !self.linear.dominates(definition, block)) {
                let new = if self.with_phis {
                    self.value_in(temp, block).unwrap_or(temp)
                } else {
                    self.cross_in_vgprs(temp, block, at)
                };
                self.program.operands[index].value = new.0;
            }
        }
    }

    fn stand_in(&mut self, original: Temp, block: Block, make: impl FnOnce(&mut Self) -> Temp) -> Temp {
        let mut known = std::iter::successors(self.newest[original.index()], |&index| self.stand_ins[index].next);
        known
            .find(|&index| self.stand_ins[index].block == block)
            .map(|index| self.stand_ins[index].result)
            .unwrap_or_else(|| {
                let (result, next) = (make(self), self.newest[original.index()].replace(self.stand_ins.len()));
                self.stand_ins.push(StandIn { block, original, result, next });
                result
            })
    }

    /// The temporary that holds a value at the end of a block, if any path there defines it.
    fn value_in(&mut self, original: Temp, mut block: Block) -> Option<Temp> {
        let definition = self.defined_in[original.index()].filter(|&definition| definition <= block)?;
        if self.linear.dominates(definition, block) {
            return Some(original);
        }
        // One phi serves all that its block dominates, so it goes as high as it can.
        while self.linear.parent(block) > definition {
            block = self.linear.parent(block);
        }
        Some(self.stand_in(original, block, |this| this.program.class.push(this.program.class[original])))
    }

    /// Makes a phi a parameter of its block, and gives each edge there its argument.
    fn connect(&mut self, phi: usize) {
        let StandIn { block, original, result, .. } = self.stand_ins[phi];
        let params = self.program.blocks[block].params;
        self.program.blocks[block].params = self.extended(params, params.len(), result.into());
        let mut edge = self.program.blocks[block].incoming;
        while edge != Edge::NONE {
            let info = self.program.edges[edge];
            let value = if info.kind.contains(EdgeKind::LINEAR) { self.value_in(original, info.from) } else { None };
            self.program.edges[edge].args =
                self.extended(info.args, params.len(), value.map_or(Operand::UNDEFINED, Operand::from));
            edge = info.next_incoming;
        }
    }

    /// A copy of a list, filled up to `len`, with one more operand.
    fn extended(&mut self, list: Span, len: usize, last: Operand) -> Span {
        let operands = &mut self.program.operands;
        let first = operands.len();
        operands.extend_from_within(list.range());
        operands.resize(first + len, Operand::UNDEFINED);
        operands.push(last);
        Span::new(first, operands.len())
    }

    fn insert(&mut self, block: Block, before: Inst, op: Op, defs: &[Operand], uses: &[Operand]) {
        let shape = self.program.add_operands(defs, uses);
        self.insertions.push(Insertion { block, before, op, mods: Mods::default(), shape });
    }

    /// Copies the value to VGPRs in the last block where it is still sound, and reads it back before the use.
    fn cross_in_vgprs(&mut self, original: Temp, block: Block, at: Inst) -> Temp {
        let (class, definition) = (self.program.class[original], self.defined_in[original.index()].unwrap_or(block));
        let mut sound = block;
        while !self.linear.dominates(definition, sound) {
            sound = self.logical.parent(sound);
        }
        let tuple = |first: Temp| -> ArrayVec<Operand, 4> {
            let flags = |index| if index == 0 { OperandFlags::empty() } else { OperandFlags::JOINED };
            (0..class.units().into()).map(|index| Operand::from(Temp(first.0 + index)).with(flags(index))).collect()
        };
        let first = self.stand_in(original, sound, |this| {
            let first = this.program.class.next_handle();
            (0..class.units()).for_each(|_| _ = this.program.class.push(Class::V32));
            this.insert(sound, this.program.logical_end(sound), Op::p_broadcast, &tuple(first), &[original.into()]);
            first
        });
        let result = self.program.class.push(class);
        self.insert(block, at, Op::p_read_first, &[result.into()], &tuple(first));
        result
    }
}
