//! Keeps the pressure on one bank within a budget, by keeping some temporaries in memory.
//!
//! A spilled temporary is stored where it is defined, so evicting it costs nothing later. A reload defines the same
//! temporary again. At a merge, only what all predecessors have in registers stays there, so no reload lies on an edge.

mod choose;
mod next_use;
mod rewrite;

use bumpalo::Bump;
use bumpalo::collections::Vec;

use super::Liveness;
use crate::Result;
use crate::mir::{Bank, Block, Inst, Instructions, Program, Temp};

/// Code to add before an instruction of a block, or at the block's end.
#[derive(Clone, Copy)]
struct Insertion {
    block: Block,
    before: Inst,
    what: Added,
}

#[derive(Clone, Copy)]
enum Added {
    Reload(Temp),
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
    insertions: Vec<'a, Insertion>,
    /// For each temporary.
    is_reloaded: &'a mut [bool],
    is_memory_parameter: &'a mut [bool],
    /// The instruction that can compute it again.
    recipe: &'a mut [Option<Inst>],
}

/// Returns how many registers' worth of temporaries got a slot. `spare` lends its memory.
pub fn spill(
    program: &mut Program,
    spare: &mut Instructions,
    liveness: &Liveness,
    bank: Bank,
    units: u32,
    remat: bool,
    bump: &Bump,
) -> Result<u32> {
    let uses = next_use::Uses::new(program, bank, bump);
    let decisions = choose::choose(program, liveness, &uses, bank, units, remat, bump)?;
    Ok(rewrite::rewrite(program, spare, liveness, &uses, &decisions, bank, bump))
}
