//! Gives the spilled temporaries their slots. Those whose ranges of positions do not overlap share one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use bumpalo::Bump;
use bumpalo::collections::Vec;

use super::next_use::Uses;
use super::{Decisions, SpillLimits};
use crate::arena::Handle;
use crate::mir::{Bank, Class, Program, Temp};
use crate::regalloc::Liveness;

/// The immediates of `p_spill` and `p_reload`. For a VGPR that is an offset in scratch memory. For an SGPR it counts
/// the lanes of the wave-wide registers, or is the complement of such an offset.
pub struct Slots<'a> {
    pub own: &'a mut [Option<i32>],
    /// Where the arguments for a loop's parameter arrive.
    pub inbox: &'a mut [Option<i32>],
    /// In registers.
    pub count: u32,
}

/// The first and last position, the temporary, and whether this is for its inbox.
type Range = (u32, u32, Temp, bool);

fn ranges<'a>(
    program: &Program,
    liveness: &Liveness,
    uses: &Uses,
    decisions: &Decisions,
    bump: &'a Bump,
) -> Vec<'a, Range> {
    let mut ranges = Vec::new_in(bump);
    for temp in program.class.handles() {
        let (is_parameter, is_reloaded) =
            (decisions.is_memory_parameter[temp.index()], decisions.is_reloaded[temp.index()]);
        if !is_parameter && !is_reloaded {
            continue;
        }
        let range = liveness.ranges[temp];
        let info = &program.blocks[range.first];
        let end = match uses.of(temp).last() {
            Some(&last_use) if liveness.bit(temp).is_none() => last_use + 1,
            _ => program.blocks[range.last].insts.end,
        };
        let passed_from = || {
            program.incoming(range.first).map(|edge| program.logical_end(program.edges[edge].from).0).min().unwrap_or(0)
        };
        match info.loop_end {
            Some(last) if is_parameter => {
                ranges.push((passed_from(), program.blocks[last].insts.end, temp, true));
                ranges.extend(is_reloaded.then_some((info.insts.start, end, temp, false)));
            }
            _ => ranges.push((if is_parameter { passed_from() } else { uses.defined[temp.index()] }, end, temp, false)),
        }
    }
    ranges.sort_unstable();
    ranges
}

impl<'a> Slots<'a> {
    /// Also claims the wave-wide registers and the scratch memory.
    pub fn assign(
        program: &mut Program,
        liveness: &Liveness,
        uses: &Uses,
        decisions: &Decisions,
        limits: SpillLimits,
        bump: &'a Bump,
    ) -> Self {
        let empty = || bump.alloc_slice_fill_copy(program.class.len(), None);
        let mut slots = Self { own: empty(), inbox: empty(), count: 0 };
        let mut taken: [BinaryHeap<Reverse<(u32, i32)>>; Class::COUNT] = Default::default();
        let lanes = program.wave.lanes();
        let mut next_lane = u32::from(program.wave_wide) * lanes;
        let (last_lane, mut overflows) = (next_lane + u32::from(limits.lane_registers) * lanes, false);
        for (start, end, temp, is_inbox) in ranges(program, liveness, uses, decisions, bump) {
            let class = program.class[temp];
            let (taken, registers) =
                (&mut taken[class as usize], if class.bank() == Bank::Scalar { class.units().into() } else { 1 });
            let slot = match taken.peek() {
                Some(&Reverse((free_after, slot))) if free_after < start => {
                    taken.pop();
                    slot
                }
                _ if class.bank() == Bank::Scalar && next_lane + registers <= last_lane => {
                    next_lane += registers;
                    (next_lane - registers) as i32
                }
                _ => {
                    let offset = program.scratch_bytes as i32;
                    program.scratch_bytes += 4 * registers;
                    overflows = class.bank() == Bank::Scalar;
                    if overflows { !offset } else { offset }
                }
            };
            taken.push(Reverse((end, slot)));
            let column = if is_inbox { &mut *slots.inbox } else { &mut *slots.own };
            column[temp.index()] = Some(slot);
            slots.count += registers;
        }
        program.wave_wide = next_lane.div_ceil(lanes) as u16 + if overflows { Program::TRANSIT_REGISTERS } else { 0 };
        slots
    }
}
