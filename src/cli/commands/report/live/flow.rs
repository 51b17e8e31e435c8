//! The paths through machine code: those of the wave, and those of a lane.
//!
//! A lane that `exec` switches off skips to where it is switched on again, so a write in between does not end the
//! life of its VGPRs. To find those places, one lane's bit is followed through the masks that the code computes.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use wavesmith::isa::{Decoded, Op, Reg, WaveSize};

use super::masks::{Bits, Step};

/// Instructions that a lane runs either all or not at all: only the last may branch or write `exec`.
#[derive(Default)]
pub struct Block {
    pub instructions: Range<usize>,
    pub next_for_wave: Vec<usize>,
    pub next_for_lane: BTreeSet<usize>,
    /// Where the wave can go on while the lane is on.
    next_if_on: Vec<usize>,
    steps: Vec<Step>,
}

/// `program` has each instruction after its position in dwords.
pub fn blocks(program: &[(usize, Decoded)], wave: WaveSize) -> Vec<Block> {
    let target = |&(at, decoded): &(usize, Decoded)| {
        program.binary_search_by_key(&decoded.branch_target(at)?, |other| other.0 as isize).ok()
    };
    let mut starts = BTreeSet::from([0, program.len()]);
    for (index, instruction) in program.iter().enumerate() {
        let inst = &instruction.1.inst;
        let mut ends_block = inst.op == Op::s_endpgm || target(instruction).is_some();
        inst.for_each_write(wave, |reg, _| ends_block |= reg == Reg::EXEC);
        starts.extend(target(instruction).into_iter().chain(ends_block.then_some(index + 1)));
    }
    let starts = Vec::from_iter(starts);
    let block_at = |index| starts[..starts.len() - 1].binary_search(&index).ok();
    let block = |&[start, end]: &[usize; 2]| {
        let (last, mut steps) = (&program[end - 1], Vec::new());
        program[start..end].iter().for_each(|(_, decoded)| Step::push(&decoded.inst, wave, &mut steps));
        let op = last.1.inst.op;
        let taken = target(last).and_then(block_at);
        let falls = block_at(end).filter(|_| !matches!(op, Op::s_branch | Op::s_endpgm));
        let if_on = [taken.filter(|_| op != Op::s_cbranch_execz), falls.filter(|_| op != Op::s_cbranch_execnz)];
        Block {
            instructions: start..end,
            next_for_wave: taken.into_iter().chain(falls).collect(),
            next_if_on: if_on.into_iter().flatten().collect(),
            steps,
            ..Block::default()
        }
    };
    let mut blocks: Vec<_> = starts.array_windows().map(block).collect();
    follow_lanes(&mut blocks);
    blocks
}

/// A lane at the start of a block. Lanes that are off are told apart by the masks that hold them, since those say
/// where they will be switched on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Lane {
    block: usize,
    waits_in: Option<u128>,
}

/// Past so many kinds of lanes at one block, the further ones are taken together.
const MOST_KINDS: usize = 64;

/// For each lane: those that it can have been one block earlier.
fn find_lanes(blocks: &[Block]) -> BTreeMap<Lane, BTreeSet<Lane>> {
    let (deciding, mut kinds) = (deciding_masks(blocks), vec![0; blocks.len()]);
    let first = Lane { block: 0, waits_in: None };
    let mut known = BTreeMap::from([(first, Bits::default().with(Reg::EXEC, Some(true)))]);
    let mut pending = BTreeSet::from_iter(blocks.first().map(|_| first));
    let mut earlier = BTreeMap::<_, BTreeSet<_>>::new();
    while let Some(lane) = pending.pop_first() {
        let block = &blocks[lane.block];
        // A lane that is borrowed goes on waiting, though its bit of `exec` is set.
        let resumes = block.writes_exec() && !block.steps.last().is_some_and(|step| step.borrows_lanes());
        for bits in block.outcomes(known[&lane]) {
            let is_on = bits.get(Reg::EXEC) == Some(true) && (lane.waits_in.is_none() || resumes);
            for &to in if is_on { &block.next_if_on } else { &block.next_for_wave } {
                let bits = bits.without(!deciding[to]);
                let mut next = Lane { block: to, waits_in: (!is_on).then_some(bits.ones()) };
                if !is_on && !known.contains_key(&next) {
                    kinds[to] += 1;
                    next.waits_in = Some(if kinds[to] > MOST_KINDS { u128::MAX } else { bits.ones() });
                }
                let met = known.get(&next).map_or(bits, |known| known.meet(bits));
                pending.extend((known.insert(next, met) != Some(met)).then_some(next));
                earlier.entry(next).or_default().insert(lane);
            }
        }
    }
    earlier
}

/// At the start of each block: the registers that can still decide whether a lane is on.
fn deciding_masks(blocks: &[Block]) -> Vec<u128> {
    let mut masks = vec![0; blocks.len()];
    loop {
        let mut has_changed = false;
        for (number, block) in blocks.iter().enumerate().rev() {
            let at_end = block.next_for_wave.iter().fold(1 << Reg::EXEC.0, |all, &to| all | masks[to]);
            let at_start = block.steps.iter().rfold(at_end, |later, step| step.needs(later)) | 1 << Reg::EXEC.0;
            has_changed |= std::mem::replace(&mut masks[number], at_start) != at_start;
        }
        if !has_changed {
            return masks;
        }
    }
}

/// From each block that a lane runs, goes back through its waiting to the block that it ran before.
fn follow_lanes(blocks: &mut [Block]) {
    let earlier = find_lanes(blocks);
    for (lane, direct) in earlier.iter().filter(|(lane, _)| lane.waits_in.is_none()) {
        let (mut seen, mut pending) = (direct.clone(), Vec::from_iter(direct));
        while let Some(before) = pending.pop() {
            match before.waits_in {
                None => drop(blocks[before.block].next_for_lane.insert(lane.block)),
                Some(_) => pending.extend(earlier[before].iter().filter(|&&further| seen.insert(further))),
            }
        }
    }
}

impl Block {
    fn writes_exec(&self) -> bool {
        self.steps.last().is_some_and(|step| step.writes(Reg::EXEC))
    }

    /// The bits at the end, for each value of the condition that narrows `exec`. The cases are kept apart from where
    /// the condition is made, because the masks of waiting lanes are computed from it too.
    fn outcomes(&self, bits: Bits) -> Vec<Bits> {
        let run = |bits, steps: &[Step]| steps.iter().copied().fold(bits, Bits::after);
        let cases = |bits: Bits, reg| {
            let possible = [false, true].into_iter().filter(move |&bit| bits.get(reg) != Some(!bit));
            possible.map(move |bit| bits.with(reg, Some(bit)))
        };
        let condition = self.steps.last().filter(|_| self.writes_exec()).and_then(|step| step.condition());
        let Some(condition) = condition else { return cases(run(bits, &self.steps), Reg::EXEC).collect() };
        let made = self.steps[..self.steps.len() - 1].iter().rposition(|step| step.writes(condition));
        let (before, after) = self.steps.split_at(made.map_or(0, |made| made + 1));
        cases(run(bits, before), condition).flat_map(|bits| cases(run(bits, after), Reg::EXEC)).collect()
    }
}
