//! How many registers are live along machine code, and which instructions made those at the peak.

mod flow;
mod masks;
mod registers;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use wavesmith::isa::{Decoded, WaveSize};

use flow::Block;
use registers::{Effect, Registers};

pub struct Pressure {
    /// For each instruction: those that are live before it, or after it with its results, whichever are more.
    pub vgprs: Vec<u32>,
    pub sgprs: Vec<u32>,
    /// The first instruction with the most VGPRs.
    pub peak: usize,
    /// How many of the VGPRs there each instruction wrote. The launch set the rest.
    pub writers: Vec<(usize, u32)>,
}

struct Analysis {
    blocks: Vec<Block>,
    effects: Vec<Effect>,
    /// The registers that follow the wave's paths. The others follow a lane's.
    wave_wide: Registers,
    /// For each block: those that lead to it, and whether they do so for a lane.
    sources: Vec<Vec<(usize, bool)>>,
}

impl Pressure {
    /// `program` has each instruction after its position in dwords. The launch sets the first `input_vgprs`.
    pub fn of(program: &[(usize, Decoded)], wave: WaveSize, input_vgprs: u16) -> Self {
        let analysis = Analysis::new(program, wave);
        let (mut vgprs, mut sgprs) = (vec![0; program.len()], vec![0; program.len()]);
        // The registers at the peak, their block, and the instruction before which they were written.
        let (mut peak, mut at_peak) = (0, (Registers::default(), 0, 0));
        let (live_at_ends, set_at_starts) = (analysis.live_at_ends(), analysis.set_at_starts(input_vgprs));
        for (number, block) in analysis.blocks.iter().enumerate().rev() {
            let (mut live, mut set) = (live_at_ends[number], set_at_starts[number]);
            let set_before = |index: usize| {
                let after = set | analysis.effects[index].writes;
                std::mem::replace(&mut set, after)
            };
            let set_before = Vec::from_iter(block.instructions.clone().map(set_before));
            for (index, set) in block.instructions.clone().zip(set_before).rev() {
                let effect = &analysis.effects[index];
                // A read of what nothing has set, such as the padding of a wide store, keeps no value alive.
                let (before, after) = (effect.before(live) & set, (live & set) | effect.writes);
                (vgprs[index], sgprs[index]) = (before.vgprs().max(after.vgprs()), before.sgprs().max(after.sgprs()));
                if vgprs[index] >= at_peak.0.vgprs() {
                    let (registers, end) =
                        if after.vgprs() >= before.vgprs() { (after, index + 1) } else { (before, index) };
                    (peak, at_peak) = (index, (registers, number, end));
                }
                live = before;
            }
        }
        Self { vgprs, sgprs, peak, writers: analysis.writers(at_peak.0, at_peak.1, at_peak.2) }
    }
}

impl Analysis {
    fn new(program: &[(usize, Decoded)], wave: WaveSize) -> Self {
        let blocks = flow::blocks(program, wave);
        let mut sources = vec![Vec::new(); blocks.len()];
        for (from, block) in blocks.iter().enumerate() {
            block.next_for_wave.iter().for_each(|&to| sources[to].push((from, false)));
            block.next_for_lane.iter().for_each(|&to| sources[to].push((from, true)));
        }
        let instructions = program.iter().map(|instruction| &instruction.1);
        let effects = instructions.clone().map(|decoded| Effect::of(decoded, wave)).collect();
        Self { blocks, effects, wave_wide: registers::wave_wide(instructions), sources }
    }

    /// Which of `live` each block before `block` has to hand on.
    fn handed_on(&self, block: usize, live: Registers) -> impl Iterator<Item = (usize, Registers)> {
        let part = move |for_lane| if for_lane { live - self.wave_wide } else { live & self.wave_wide };
        self.sources[block].iter().map(move |&(from, for_lane)| (from, part(for_lane)))
    }

    /// The registers that may have been written.
    fn set_at_starts(&self, input_vgprs: u16) -> Vec<Registers> {
        let mut at_starts = vec![Registers::launched(input_vgprs); self.blocks.len()];
        let mut pending = BTreeSet::from_iter(0..self.blocks.len());
        while let Some(number) = pending.pop_first() {
            let block = &self.blocks[number];
            let effects = &self.effects[block.instructions.clone()];
            let set = effects.iter().fold(at_starts[number], |set, effect| set | effect.writes);
            let for_wave = block.next_for_wave.iter().map(|&to| (to, set & self.wave_wide));
            for (to, set) in for_wave.chain(block.next_for_lane.iter().map(|&to| (to, set))) {
                pending.extend(at_starts[to].grow(set).then_some(to));
            }
        }
        at_starts
    }

    fn live_at_ends(&self) -> Vec<Registers> {
        let mut at_ends = vec![Registers::default(); self.blocks.len()];
        let mut pending = BTreeSet::from_iter(0..self.blocks.len());
        while let Some(block) = pending.pop_last() {
            let effects = &self.effects[self.blocks[block].instructions.clone()];
            let live = effects.iter().rfold(at_ends[block], |live, effect| effect.before(live));
            for (from, live) in self.handed_on(block, live) {
                pending.extend(at_ends[from].grow(live).then_some(from));
            }
        }
        at_ends
    }

    /// Walks back from before instruction `end` of `block`, and credits each VGPR to the nearest write that reaches it.
    fn writers(&self, live: Registers, block: usize, end: usize) -> Vec<(usize, u32)> {
        let (mut writers, mut uncredited) = (Vec::new(), (live - Registers::SCALARS).whole());
        let mut searched = vec![Registers::default(); self.blocks.len()];
        // The last block first: in a loop, what a turn writes says more than the value that the loop starts with.
        let mut pending = BTreeMap::new();
        let mut visit = self.blocks.get(block).map(|found| (block, found.instructions.start..end, live));
        while let Some((number, instructions, wanted)) = visit {
            for index in instructions.rev() {
                let written = (self.effects[index].writes & wanted & uncredited).whole();
                writers.extend((written.vgprs() > 0).then_some((index, written.vgprs())));
                uncredited = uncredited - written;
            }
            for (from, wanted) in self.handed_on(number, wanted & uncredited) {
                if searched[from].grow(wanted) {
                    pending.insert(from, searched[from]);
                }
            }
            visit = pending.pop_last().map(|(from, wanted)| (from, self.blocks[from].instructions.clone(), wanted));
        }
        writers
    }
}
