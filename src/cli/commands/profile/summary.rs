//! Sums the laps of a batch by pass, and finds the shaders that cost most.

use wavesmith::{Lap, Pass};

use super::{Sample, growth::Growth, slowest, work};

/// Of the runs of one pass.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub runs: u64,
    pub nanoseconds: u64,
    pub instructions_in: u64,
    pub instructions_out: u64,
    work: u64,
    /// The most, not the sum.
    pub arena_bytes: u32,
}

impl Totals {
    fn by_pass<'a>(laps: impl Iterator<Item = &'a Lap>) -> [Self; Pass::ALL.len()] {
        let mut all = [Self::default(); Pass::ALL.len()];
        for lap in laps {
            let totals = &mut all[lap.pass as usize];
            totals.runs += 1;
            totals.nanoseconds += lap.nanoseconds;
            totals.instructions_in += u64::from(lap.instructions_in);
            totals.instructions_out += u64::from(lap.instructions_out);
            totals.work += u64::from(work(lap));
            totals.arena_bytes = totals.arena_bytes.max(lap.arena_bytes);
        }
        all
    }

    pub fn ns_per_instruction(&self) -> f64 {
        ratio(self.nanoseconds, self.work)
    }
}

pub struct PassCost {
    pub pass: Pass,
    pub totals: Totals,
    pub growth: Option<Growth>,
}

pub struct SlowShader<'a> {
    pub sample: &'a Sample<'a>,
    /// The pass that took longest.
    pub pass: Pass,
    pub share: f64,
    /// That pass's time for each instruction, over the same in the whole batch.
    pub against_batch: f64,
}

pub struct Summary<'a> {
    pub shaders: usize,
    pub instructions: u64,
    pub nanoseconds: u64,
    /// Those that ran.
    pub passes: Vec<PassCost>,
    pub slowest: Vec<SlowShader<'a>>,
}

impl<'a> Summary<'a> {
    pub fn new(samples: &'a [Sample], slowest_count: usize) -> Self {
        let batch = Totals::by_pass(samples.iter().flat_map(|sample| &sample.laps));
        let cost = |&pass: &Pass| {
            let largest =
                |sample: &'a Sample| sample.laps.iter().filter(|lap| lap.pass == pass).max_by_key(|lap| work(lap));
            let runs = samples.iter().filter_map(largest).map(|lap| (work(lap), lap.nanoseconds));
            PassCost { pass, totals: batch[pass as usize], growth: Growth::fit(runs.collect()) }
        };
        let blame = |sample: &'a Sample| {
            let own = Pass::ALL.iter().zip(Totals::by_pass(sample.laps.iter()));
            let (&pass, totals) = own.max_by_key(|(_, totals)| totals.nanoseconds)?;
            let against_batch = totals.ns_per_instruction() / batch[pass as usize].ns_per_instruction();
            Some(SlowShader { sample, pass, share: ratio(totals.nanoseconds, sample.nanoseconds), against_batch })
        };
        Self {
            shaders: samples.len(),
            instructions: samples.iter().map(|sample| u64::from(sample.instructions)).sum(),
            nanoseconds: samples.iter().map(|sample| sample.nanoseconds).sum(),
            passes: Pass::ALL.iter().map(cost).filter(|cost| cost.totals.runs > 0).collect(),
            slowest: slowest(samples, slowest_count).into_iter().filter_map(blame).collect(),
        }
    }

    pub fn in_passes(&self) -> u64 {
        self.passes.iter().map(|cost| cost.totals.nanoseconds).sum()
    }

    pub fn share(&self, nanoseconds: u64) -> f64 {
        ratio(nanoseconds, self.nanoseconds)
    }
}

pub fn ratio(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}
