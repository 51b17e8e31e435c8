//! Proves that a spilled and allocated program computes what the program before did.
//!
//! # Why it is right
//!
//! Run both programs side by side. They have the same blocks and edges, and [`steps`] shows that the instructions of
//! the second are those of the first in the same order, less some without effects, plus spills, reloads and copies of
//! pure instructions. So they do the same if each instruction reads the same values in both.
//!
//! For each point, [`values`] finds facts "this place holds the value that this temporary has now in the first
//! program". Nothing is known at the start. A definition takes back all facts about its temporary, and a write all
//! about its place; a move, spill or reload carries facts along; a parameter takes those of its argument; and where
//! paths meet, only what holds on each remains. Each rule keeps true facts true, so by induction over the run the fixed
//! point is true. Each use must find its temporary in its registers. An undefined value counts as being everywhere.
//!
//! The run of an SGPR is that of the wave, along linear edges. The run of one lane of a VGPR, or of its scratch memory,
//! is along logical edges, provided that it is written exactly when the lane is in the block; [`lanes`] shows that.
//! [`places`] shows that the places exist, are apart from everything else, and suit the hardware.
//!
//! Of the allocator, only the meaning of its output is used: no liveness, no flag of a last use, no dominator.

mod facts;
mod lanes;
mod places;
mod recompute;
mod steps;
#[cfg(test)]
mod tests;
mod values;

use crate::Result;
use crate::arena::{Column, Span};
use crate::error::ensure;
use crate::mir::{Bank, Block, Edge, Inst, Program};
use crate::regalloc::{Allocation, Budget, Move};
use steps::Step;

struct Checker<'a> {
    original: &'a Program,
    program: &'a Program,
    allocation: &'a Allocation,
    steps: Column<Block, Vec<Step>>,
    copies_before: Column<Inst, Span>,
}

/// `original` is `program` before liveness and spilling, and has passed [`verify`](crate::mir::verify).
#[inline(never)]
pub fn check_allocation(original: &Program, program: &Program, allocation: &Allocation, budget: Budget) -> Result<()> {
    let is_complete = (allocation.units.len(), allocation.edges.len()) == (program.operands.len(), program.edges.len());
    ensure!(is_complete, Internal, "the allocation is not of this program");
    let is_ordered = allocation.before.is_sorted_by(|a, b| a.0 < b.0);
    ensure!(is_ordered, Internal, "the copies before instructions are out of order");
    let mut copies_before = Column::default();
    copies_before.reset(program.insts.len(), Span::default());
    allocation.before.iter().for_each(|&(inst, moves)| copies_before[inst] = moves);

    let checker = Checker { original, program, allocation, steps: steps::pair(original, program)?, copies_before };
    checker.check_places(budget)?;
    checker.check_lanes()?;
    Bank::ALL.into_iter().try_for_each(|bank| checker.check_values(bank))
}

impl Checker<'_> {
    fn moves_before(&self, inst: Inst) -> &[Move] {
        &self.allocation.moves[self.copies_before[inst].range()]
    }

    fn moves_on(&self, edge: Edge) -> &[Move] {
        &self.allocation.moves[self.allocation.edges[edge].moves.range()]
    }

    fn at(&self, block: Block, inst: Inst, result: Result<()>) -> Result<()> {
        result.map_err(|error| error.with_note(self.program.locate(block, inst)))
    }

    fn on(&self, edge: Edge, result: Result<()>) -> Result<()> {
        let info = &self.program.edges[edge];
        result.map_err(|error| error.with_note(format_args!("on the edge from {} to {}", info.from, info.to)))
    }
}
