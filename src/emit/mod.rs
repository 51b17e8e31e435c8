//! The last stage: from instructions with their final registers to machine words.
//!
//! Nothing is inserted into the list of instructions. Branch clean-up picks the ranges that stay, the analyses
//! note in a column what must precede each instruction, and the assembler streams it all out.
//! `docs/hazards.md` states the hardware's rules.

mod assemble;
mod branches;
mod code;
mod dual;
mod estimate;
mod flow;
mod graphics;
mod hazards;
mod operands;
mod output;
#[cfg(test)]
mod tests;
mod timing;
mod waits;

pub use code::{Accesses, Code, Label};
pub use estimate::estimate;
pub use timing::Estimate;

use crate::{Result, Statistics};
use flow::Flow;

/// Turns [`Code`] into words. Call [`Emitter::emit`], or its four steps in their order. It allocates only to grow.
#[derive(Default)]
pub struct Emitter {
    roles: Vec<dual::Role>,
    layout: branches::Layout,
    /// For each instruction of the code, the wait and the cures that precede it.
    waits: Vec<waits::Wait>,
    cures: Vec<hazards::Cures>,
    wait_flow: Flow<waits::Scoreboard>,
    hazard_flow: Flow<hazards::Pipeline>,
    graphics_needs: Vec<graphics::Need>,
    graphics_flow: Flow<graphics::InFlight>,
    assembler: assemble::Assembler,
}

impl Emitter {
    pub fn emit(&mut self, code: &mut Code, verify: bool) -> Result<&[u32]> {
        self.clean_branches(code)?;
        self.insert_waits(code);
        self.cure_hazards(code);
        self.assemble(code, verify)
    }

    /// Drops unreachable code and needless branches. It rewrites the branches of `code`, so it runs once.
    #[inline(never)]
    pub fn clean_branches(&mut self, code: &mut Code) -> Result<()> {
        self.layout.build(code, code.machine.wave)
    }

    /// For wave32, after the branches. It is optional.
    #[inline(never)]
    pub fn pair_up(&mut self, code: &mut Code) {
        dual::pair_up(code, &self.layout.spans, &mut self.roles);
    }

    #[inline(never)]
    pub fn insert_waits(&mut self, code: &Code) {
        self.wait_flow.analysis.reset(code.fenced, code.machine);
        self.wait_flow.run(&code.insts, &self.layout.spans, code.machine, &mut self.waits);
    }

    /// Also finds the waits for exports and parameter loads, and writes the counts that instructions hold into `code`.
    #[inline(never)]
    pub fn cure_hazards(&mut self, code: &mut Code) {
        self.hazard_flow.run(&code.insts, &self.layout.spans, code.machine, &mut self.cures);
        if code.uses_expcnt {
            self.graphics_flow.run(&code.insts, &self.layout.spans, code.machine, &mut self.graphics_needs);
            graphics::apply(
                &mut code.insts,
                &self.layout.spans,
                &self.graphics_needs,
                &mut self.waits,
                &mut self.cures,
            );
        }
    }

    /// Adds clauses and delays, and encodes. With `verify`, an instruction that the hardware refuses is an error.
    #[inline(never)]
    pub fn assemble(&mut self, code: &Code, verify: bool) -> Result<&[u32]> {
        if verify {
            code.verify()?;
        }
        self.assembler.run(code, &self.layout.spans, &self.waits, &self.cures)?;
        Ok(self.words())
    }

    /// The result of the last [`Emitter::assemble`].
    pub fn words(&self) -> &[u32] {
        self.assembler.words()
    }

    /// For each of those words.
    pub fn origins(&self) -> &[u32] {
        self.assembler.origins.all()
    }

    /// Completes [`Statistics::new`] with the counts of instructions and cycles in [`Emitter::words`].
    pub fn count(&self, statistics: &mut Statistics) {
        self.assembler.count(statistics);
    }
}
