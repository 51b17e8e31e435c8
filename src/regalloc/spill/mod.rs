//! Keeps the pressure on one bank within a budget, by keeping some temporaries in memory.
//!
//! A spilled temporary is stored where it is defined, so evicting it costs nothing later. A reload defines the same
//! temporary again. At a merge, only what all predecessors have in registers stays there, so no reload lies on an edge.

mod choose;
mod next_use;
mod recipes;
mod rewrite;
mod slots;

use bumpalo::Bump;
use bumpalo::collections::Vec;

use super::Liveness;
use crate::Result;
use crate::mir::{Bank, Block, Inst, Instructions, Program, Temp};

/// Code to add before an instruction of a block, or at the block's end.
#[derive(Clone, Copy)]
struct Step {
    block: Block,
    before: Inst,
    what: Added,
}

#[derive(Clone, Copy)]
enum Added {
    Reload(Temp),
    Recompute(Temp),
    /// Hands an argument to a parameter that has no register.
    Pass {
        argument: Temp,
        parameter: Temp,
    },
    /// Defines such a parameter of a loop. The next turn's value has a slot apart, so passing it disturbs nothing.
    Receive(Temp),
}

/// What the spiller has decided.
struct Decisions<'a> {
    steps: Vec<'a, Step>,
    /// For each temporary.
    is_reloaded: &'a mut [bool],
    is_memory_parameter: &'a mut [bool],
}

#[derive(Clone, Copy)]
pub struct SpillLimits {
    pub bank: Bank,
    pub units: u32,
    /// How many VGPRs may hold spilled SGPRs in their lanes. Any more go to scratch memory.
    pub lane_registers: u16,
    pub remat: bool,
}

/// Returns how many registers' worth of temporaries got a slot. `spare` lends its memory.
#[inline(never)]
pub fn spill(
    program: &mut Program,
    spare: &mut Instructions,
    liveness: &Liveness,
    limits: SpillLimits,
    bump: &Bump,
) -> Result<u32> {
    let uses = next_use::Uses::new(program, limits.bank, bump);
    let mut recipes = recipes::Recipes::none(program, bump);
    if limits.remat {
        recipes.find(program, limits.bank, bump);
    }
    let decisions = choose::choose(program, liveness, &uses, &recipes, limits, bump)?;
    let slots = slots::Slots::assign(program, liveness, &uses, &decisions, limits, bump);
    rewrite::rewrite(program, spare, &decisions, &recipes, &slots, limits.bank, bump);
    Ok(slots.count)
}
