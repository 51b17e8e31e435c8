//! The timed waves as a Chrome trace, which Perfetto opens. A microsecond there stands for a cycle.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use anyhow::Result;
use wavesmith::timing::WaveTimeline;

use super::{Run, listing};
use crate::cli::{
    messages,
    outputs::trace::{Trace, Track},
};

/// With their stalls, these take about 30 MB. Later waves are drawn without their instructions.
const MOST_INSTRUCTIONS: usize = 200_000;

/// A SIMD is a process, and each of its slots a thread.
fn track(wave: &WaveTimeline) -> Track {
    Track { process: 1 + wave.simd, thread: 100 * (1 + wave.simd) + wave.slot }
}

pub fn write(path: &Path, runs: &[Run]) -> Result<()> {
    let (mut trace, mut base, mut named) = (Trace::new(), 0, BTreeSet::new());
    (0..4).try_for_each(|simd| trace.name_process(1 + simd, &format!("SIMD {simd}")))?;
    for run in runs {
        let texts: HashMap<_, _> =
            listing::rows(&run.timing).into_iter().map(|row| (row.at as u32, row.text)).collect();
        let horizon = horizon(&run.timing.timelines, MOST_INSTRUCTIONS / runs.len());
        if horizon < u64::MAX {
            messages::report(format_args!("the timeline has instructions up to cycle {horizon} of {}", run.title()));
        }
        for wave in &run.timing.timelines {
            let (track, end) = (track(wave), wave.issues.last().map_or(wave.start, |issue| issue.cycle + 1));
            if named.insert(track.thread) {
                trace.name_track(track, &format!("slot {}", wave.slot))?;
            }
            let mut slice = |kind, name: &str, from: u64, until: u64| {
                trace.slice(track, kind, name, (base + from) as f64, (until - from) as f64)
            };
            slice("wave", &format!("{}, sample {}", run.title(), wave.group), wave.start, end)?;
            let mut free = wave.start;
            for issue in wave.issues.iter().take_while(|issue| issue.cycle < horizon) {
                if issue.cycle > free {
                    slice("stall", issue.stall.name(), free, issue.cycle)?;
                }
                free = issue.cycle + 1;
                let text = texts.get(&issue.at).map_or("?", String::as_str);
                slice("instruction", text, issue.cycle, free)?;
            }
        }
        base += run.timing.timed_cycles;
    }
    trace.save(path)
}

/// The cycle before which at most `most` instructions issue.
fn horizon(waves: &[WaveTimeline], most: usize) -> u64 {
    let mut cycles: Vec<u64> = waves.iter().flat_map(|wave| wave.issues.iter().map(|issue| issue.cycle)).collect();
    if cycles.len() > most { *cycles.select_nth_unstable(most).1 } else { u64::MAX }
}
