//! Gives the spilled temporaries their slots, and streams the program with its stores and reloads into new columns.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use bumpalo::Bump;
use bumpalo::collections::Vec;

use super::next_use::Uses;
use super::{Added, Decisions};
use crate::arena::{Handle, Span};
use crate::isa::{Mods, Op, Traits};
use crate::mir::{Bank, Block, Class, Edge, EdgeKind, Inst, Instructions, Operand, Program, Temp};
use crate::regalloc::Liveness;

/// A temporary's own slot, and the one that its arguments arrive in.
const OWN: usize = 0;
const INBOX: usize = 1;

type Slots = [Option<u32>; 2];

/// Slots whose ranges of positions do not overlap are shared. Returns the end of the last one, and the count.
fn assign_slots(
    program: &Program,
    liveness: &Liveness,
    uses: &Uses,
    decisions: &Decisions,
    first: u32,
    slots: &mut [Slots],
    bump: &Bump,
) -> (u32, u32) {
    let mut ranges = Vec::new_in(bump);
    for temp in program.class.handles() {
        let is_parameter = decisions.is_memory_parameter[temp.index()];
        if !is_parameter && (!decisions.is_reloaded[temp.index()] || decisions.recipe[temp.index()].is_some()) {
            continue;
        }
        let range = liveness.ranges[temp];
        let info = &program.blocks[range.first];
        let end = match uses.of(temp).last() {
            Some(&last_use) if liveness.bit(temp).is_none() => last_use + 1,
            _ => program.blocks[range.last].insts.end,
        };
        let first_edge = program
            .incoming(range.first)
            .map(|edge| program.blocks[program.edges[edge].from].insts.end.saturating_sub(1))
            .min();
        let passed_from = first_edge.unwrap_or(0);
        match info.loop_end {
            Some(last) if is_parameter => {
                ranges.push((passed_from, program.blocks[last].insts.end, temp, INBOX));
                ranges.extend(decisions.is_reloaded[temp.index()].then_some((info.insts.start, end, temp, OWN)));
            }
            _ => ranges.push((if is_parameter { passed_from } else { uses.defined[temp.index()] }, end, temp, OWN)),
        }
    }
    ranges.sort_unstable();
    let mut taken: [BinaryHeap<Reverse<(u32, u32)>>; Class::COUNT] = Default::default();
    let (mut next, mut count) = (first, 0);
    for (start, end, temp, which) in ranges {
        let class = program.class[temp];
        let taken = &mut taken[class as usize];
        let slot = match taken.peek() {
            Some(&Reverse((free_after, slot))) if free_after < start => {
                taken.pop();
                slot
            }
            _ => {
                let size = if class.bank() == Bank::Scalar { class.units().into() } else { 4 };
                next += size;
                next - size
            }
        };
        taken.push(Reverse((end, slot)));
        slots[temp.index()][which] = Some(slot);
        count += if class.bank() == Bank::Scalar { class.units().into() } else { 1 };
    }
    (next, count)
}

struct Rewriter<'a> {
    program: &'a mut Program,
    old: &'a Instructions,
    decisions: &'a Decisions<'a>,
    slots: &'a [Slots],
}

pub fn rewrite(
    program: &mut Program,
    old: &mut Instructions,
    liveness: &Liveness,
    uses: &Uses,
    decisions: &Decisions,
    bank: Bank,
    bump: &Bump,
) -> u32 {
    let (slots, lanes) = (bump.alloc_slice_fill_copy(program.class.len(), [None; 2]), program.wave.lanes());
    let first = if bank == Bank::Scalar { u32::from(program.wave_wide) * lanes } else { program.scratch_bytes };
    let (end, count) = assign_slots(program, liveness, uses, decisions, first, slots, bump);
    match bank {
        Bank::Scalar => program.wave_wide = end.div_ceil(lanes).try_into().unwrap_or(u16::MAX),
        Bank::Vector => program.scratch_bytes = end,
    }
    std::mem::swap(&mut program.insts, old);
    program.insts.clear();
    let mut rewriter = Rewriter { program, old, decisions, slots };
    let mut insertions = decisions.insertions.iter().peekable();
    for block in rewriter.program.blocks.handles() {
        let (info, first) = (rewriter.program.blocks[block], rewriter.program.insts.len());
        let stores_params_at =
            if bank == Bank::Vector { rewriter.after_exec_is_restored(block) } else { info.insts.start };
        for inst in (info.insts.start..=info.insts.end).map(Inst) {
            if inst.0 == stores_params_at {
                rewriter.store_definitions(info.params, |temp| !decisions.is_memory_parameter[temp.index()]);
            }
            while let Some(insertion) = insertions.next_if(|next| (next.block, next.before) == (block, inst)) {
                rewriter.add(insertion.what);
            }
            if inst.0 < info.insts.end && rewriter.old.op[inst] != Program::DELETED {
                let (op, shape) = (rewriter.old.op[inst], rewriter.old.shape[inst]);
                rewriter.program.insts.push(op, rewriter.old.mods[inst], shape);
                rewriter.store_definitions(shape.defs(), |_| op != Op::p_undef);
            }
        }
        rewriter.program.blocks[block].insts = Span::new(first, rewriter.program.insts.len());
        rewriter.drop_memory_parameters(block);
    }
    count
}

impl Rewriter<'_> {
    /// Where lanes come together again, `exec` is right only after the instruction that says so.
    fn after_exec_is_restored(&self, block: Block) -> u32 {
        let (program, insts) = (&*self.program, self.program.blocks[block].insts);
        let is_divergent = program.incoming(block).any(|edge| !program.edges[edge].kind.contains(EdgeKind::BOTH));
        let writes_exec = |&inst: &Inst| {
            self.old.op[inst].has(Traits::WRITES_EXEC)
                || program.operands(self.old.shape[inst].defs()) == [Operand::EXEC]
        };
        insts.handles().find(writes_exec).filter(|_| is_divergent).map_or(insts.start, |inst| inst.0 + 1)
    }

    fn access(&mut self, op: Op, temp: Temp, slot: Option<u32>) {
        let (mods, temp) = (Mods { imm: slot.expect("a slot") as i32, ..Mods::default() }, [temp.into()]);
        if op == Op::p_spill {
            self.program.push(op, mods, &[], &temp)
        } else {
            self.program.push(op, mods, &temp, &[])
        }
    }

    fn store(&mut self, temp: Temp) {
        if let slot @ Some(_) = self.slots[temp.index()][OWN] {
            self.access(Op::p_spill, temp, slot);
        }
    }

    fn store_definitions(&mut self, defs: Span, has_value: impl Fn(Temp) -> bool) {
        for index in defs.range() {
            self.program.operands[index]
                .temp()
                .filter(|&temp| has_value(temp))
                .into_iter()
                .for_each(|temp| self.store(temp));
        }
    }

    fn add(&mut self, what: Added) {
        match what {
            Added::Reload(temp) => match self.decisions.recipe[temp.index()] {
                Some(recipe) => {
                    let source = self.program.operands(self.old.shape[recipe].uses())[0];
                    self.program.push(self.old.op[recipe], self.old.mods[recipe], &[temp.into()], &[source]);
                }
                None => self.access(Op::p_reload, temp, self.slots[temp.index()][OWN]),
            },
            Added::Pass { argument, parameter } => {
                let [own, inbox] = self.slots[parameter.index()];
                self.access(Op::p_spill, argument, inbox.or(own));
            }
            Added::Receive(parameter) => {
                self.access(Op::p_reload, parameter, self.slots[parameter.index()][INBOX]);
                self.store(parameter);
            }
        }
    }

    fn drop_memory_parameters(&mut self, block: Block) {
        let (program, is_memory) = (&mut *self.program, &self.decisions.is_memory_parameter);
        let params = program.blocks[block].params;
        if !program.temps(params).any(|param| is_memory[param.index()]) {
            return;
        }
        let kept = |operands: &mut std::vec::Vec<Operand>, list: Span| {
            let first = operands.len();
            for (param, item) in params.range().zip(list.range()) {
                if !is_memory[operands[param].value as usize] {
                    operands.push(operands[item]);
                }
            }
            Span::new(first, operands.len())
        };
        let mut edge = program.blocks[block].incoming;
        while edge != Edge::NONE {
            program.edges[edge].args = kept(&mut program.operands, program.edges[edge].args);
            edge = program.edges[edge].next_incoming;
        }
        program.blocks[block].params = kept(&mut program.operands, params);
    }
}
