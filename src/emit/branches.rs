//! Branch clean-up. It works on blocks, and looks only at the few instructions that a skip jumps over.

use super::code::{Block, Code, Exit, LONGEST_UNSKIPPED, inverse};
use super::operands::is_exec;
use crate::Result;
use crate::error::ensure;
use crate::isa::{Format, Inst, Op, Traits, WaveSize};
use std::ops::Range;

/// A run of instructions that stays, entered only at its start.
#[derive(Clone, Copy)]
pub(super) struct Span {
    start: u32,
    end: u32,
    /// The span that the last instruction branches to.
    pub target: Option<u32>,
    pub falls_through: bool,
    pub is_target: bool,
    /// The last span that branches back to this one.
    pub last_latch: Option<u32>,
    pub loop_depth: u32,
    /// Whether an outermost loop ends with this span.
    pub ends_nest: bool,
}

impl Span {
    pub fn insts(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Default)]
pub(super) struct Layout {
    pub spans: Vec<Span>,
    /// For each block, the block where the work of a wave that enters it begins.
    landing: Vec<u32>,
    /// For each block, the number of branches to it.
    entries: Vec<u32>,
    reached: Vec<bool>,
    work: Vec<u32>,
    span_of_block: Vec<u32>,
}

impl Layout {
    pub fn build(&mut self, code: &mut Code, wave: WaveSize) -> Result<()> {
        let Code { insts, blocks, labels, .. } = code;
        for block in blocks.iter_mut().filter(|block| block.exit.branches()) {
            block.target = labels[block.target as usize];
        }
        self.thread_jumps(blocks, insts);
        self.drop_unreachable(blocks)?;
        self.drop_branches(blocks, insts, wave);
        self.collect_spans(blocks);
        self.find_loops();
        Ok(())
    }

    fn thread_jumps(&mut self, blocks: &mut [Block], insts: &mut [Inst]) {
        self.landing.clear();
        self.landing.extend(0..blocks.len() as u32);
        let land = |landing: &[u32], block: u32| landing.get(block as usize).copied().unwrap_or(block);
        for (index, block) in blocks.iter().enumerate().rev().filter(|(_, block)| is_only(block, Exit::Jump)) {
            self.landing[index] = land(&self.landing, block.target);
        }
        for index in 0..blocks.len() {
            let Block { exit, target, end, .. } = blocks[index];
            if exit.branches() {
                let target = land(&self.landing, target);
                blocks[index].target = target;
                if exit == Exit::Jump && blocks.get(target as usize).is_some_and(|block| is_only(block, Exit::End)) {
                    blocks[index].exit = Exit::End;
                    insts[end as usize - 1].op = Op::s_endpgm;
                }
            }
        }
    }

    /// Empties the blocks that no path reaches, and counts the branches of the others.
    fn drop_unreachable(&mut self, blocks: &mut [Block]) -> Result<()> {
        refill(&mut self.entries, blocks.len(), 0);
        refill(&mut self.reached, blocks.len(), false);
        refill(&mut self.work, 1, 0);
        while let Some(index) = self.work.pop() {
            ensure!((index as usize) < blocks.len(), Internal, "a path reaches an unbound label or the code's end");
            let block = blocks[index as usize];
            if std::mem::replace(&mut self.reached[index as usize], true) {
                continue;
            }
            if block.exit.branches() {
                self.work.push(block.target);
                if let Some(entries) = self.entries.get_mut(block.target as usize) {
                    *entries += 1;
                }
            }
            if block.exit.falls_through() {
                self.work.push(index + 1);
            }
        }
        for (block, _) in blocks.iter_mut().zip(&self.reached).filter(|(_, reached)| !**reached) {
            (block.end, block.exit) = (block.start, Exit::Next);
        }
        Ok(())
    }

    /// Walks backwards, so that everything a forward branch jumps over is final. Behind the walk, `landing` leads past
    /// empty blocks, and their `entries` have moved on with it.
    fn drop_branches(&mut self, blocks: &mut [Block], insts: &mut [Inst], wave: WaveSize) {
        self.landing.clear();
        self.landing.extend(0..=blocks.len() as u32);
        for index in (0..blocks.len()).rev() {
            if blocks[index].exit.branches() && blocks[index].target as usize > index {
                self.simplify_forward_branch(index, blocks, insts, wave);
            }
            if blocks[index].start == blocks[index].end {
                let next = self.landing[index + 1];
                self.landing[index] = next;
                let entries = std::mem::take(&mut self.entries[index]);
                if entries > 0 {
                    self.entries[next as usize] += entries;
                }
            }
        }
    }

    fn simplify_forward_branch(&mut self, index: usize, blocks: &mut [Block], insts: &mut [Inst], wave: WaveSize) {
        let target = self.land(blocks[index].target as usize);
        let is_needless = target == self.land(index + 1)
            || blocks[index].exit == Exit::Skip && self.absorb_skip(index, target, blocks, insts, wave);
        if is_needless {
            self.entries[target] -= 1;
            drop_branch(&mut blocks[index]);
        } else if blocks[index].exit != Exit::Jump {
            self.invert_over_jump(index, blocks, insts);
        }
    }

    /// Whether a wave without lanes can run on to `target` in place of skipping there. On its way, a jump back to a
    /// loop's header is made conditional.
    fn absorb_skip(
        &self,
        skip: usize,
        target: usize,
        blocks: &mut [Block],
        insts: &mut [Inst],
        wave: WaveSize,
    ) -> bool {
        let (mut index, mut length, mut writes_scalars) = (self.land(skip + 1), 0, false);
        while index != target {
            let block = blocks[index];
            let body = &insts[block.start as usize..block.end as usize - usize::from(block.exit == Exit::Jump)];
            length += body.iter().map(|inst| weight(inst.op)).sum::<usize>();
            if self.entries[index] > 0 || length > LONGEST_UNSKIPPED {
                return false;
            }
            for inst in body {
                let mut writes_exec = false;
                writes_scalars |= inst.op.is_salu();
                inst.for_each_write(wave, |reg, _| {
                    writes_exec |= is_exec(reg);
                    writes_scalars |= reg.is_scalar();
                });
                if writes_exec || !is_harmless_without_lanes(inst.op) {
                    return false;
                }
            }
            let next = self.land(index + 1);
            if block.exit == Exit::Jump {
                if self.land(block.target as usize) == target {
                    return true;
                }
                // Scalar copies for the next turn could overwrite what is live after the loop.
                let closes_loop = block.target as usize <= skip && next == target && !writes_scalars;
                if closes_loop {
                    blocks[index].exit = Exit::Conditional;
                    insts[block.end as usize - 1].op = Op::s_cbranch_execnz;
                }
                return closes_loop;
            }
            index = next;
        }
        true
    }

    /// Turns a conditional branch over a lone jump into the inverse branch.
    fn invert_over_jump(&mut self, index: usize, blocks: &mut [Block], insts: &mut [Inst]) {
        let (jump, target) = (self.land(index + 1), self.land(blocks[index].target as usize));
        if is_only(&blocks[jump], Exit::Jump) && self.entries[jump] == 0 && self.land(jump + 1) == target {
            let branch = &mut insts[blocks[index].end as usize - 1];
            branch.op = inverse(branch.op);
            (blocks[index].exit, blocks[index].target) = (Exit::Conditional, blocks[jump].target);
            drop_branch(&mut blocks[jump]);
            self.entries[target] -= 1;
            self.landing[index + 1..=jump].fill(target as u32);
        }
    }

    fn land(&self, block: usize) -> usize {
        self.landing[block] as usize
    }

    fn collect_spans(&mut self, blocks: &[Block]) {
        self.spans.clear();
        self.span_of_block.clear();
        for (block, &entries) in blocks.iter().zip(&self.entries) {
            self.span_of_block.push(self.spans.len() as u32);
            if block.start == block.end {
                continue;
            }
            let mut span = Span {
                start: block.start,
                end: block.end,
                target: block.exit.branches().then_some(block.target),
                falls_through: block.exit.falls_through(),
                is_target: entries > 0,
                last_latch: None,
                loop_depth: 0,
                ends_nest: false,
            };
            let continues = |last: &mut Span| last.end == block.start && last.falls_through && last.target.is_none();
            if let Some(last) = self.spans.pop_if(|last| entries == 0 && continues(last)) {
                (span.start, span.is_target) = (last.start, last.is_target);
            }
            self.spans.push(span);
        }
        for index in 0..self.spans.len() {
            if let Some(block) = self.spans[index].target {
                let target = self.span_of_block[block as usize];
                self.spans[index].target = Some(target);
                if target as usize <= index {
                    self.spans[target as usize].last_latch = Some(index as u32);
                }
            }
        }
    }

    fn find_loops(&mut self) {
        let open_loop_ends = &mut self.work;
        for (index, span) in (0..).zip(&mut self.spans) {
            open_loop_ends.extend(span.last_latch);
            span.loop_depth = open_loop_ends.len() as u32;
            while open_loop_ends.pop_if(|end| *end <= index).is_some() {
                span.ends_nest = open_loop_ends.is_empty();
            }
        }
    }
}

pub(super) fn refill<T: Clone>(column: &mut Vec<T>, length: usize, value: T) {
    column.clear();
    column.resize(length, value);
}

fn is_only(block: &Block, exit: Exit) -> bool {
    block.exit == exit && block.end == block.start + 1
}

fn drop_branch(block: &mut Block) {
    block.end -= 1;
    block.exit = Exit::Next;
}

/// An LDS access takes its turn on the bus even without lanes, and a load is then waited for.
fn weight(op: Op) -> usize {
    match op.is_lds() {
        true if op.has(Traits::LOAD) => LONGEST_UNSKIPPED,
        true => 3,
        false => 1,
    }
}

fn is_harmless_without_lanes(op: Op) -> bool {
    let ignores_exec = op.has(Traits::SCALAR_DST | Traits::SIDE_EFFECTS | Traits::MATRIX) || op == Op::v_writelane_b32;
    !ignores_exec
        && (op.is_valu() || op.is_lds() || op == Op::lds_param_load || op.is_salu() && op.format() != Format::Sopp)
}
