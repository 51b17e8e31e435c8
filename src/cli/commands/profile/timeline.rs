//! The batch as a trace: a track for each worker, with its shaders and their passes.

use std::{collections::BTreeSet, path::Path};

use anyhow::Result;

use super::{Sample, slowest};
use crate::cli::{
    messages,
    outputs::trace::{Trace, Track},
};

/// Their passes take about 30 MB. Faster shaders are drawn without theirs.
const MOST_DETAILED: usize = 10_000;
const PROCESS: usize = 1;

pub fn write(path: &Path, samples: &[Sample]) -> Result<()> {
    let track = |worker| Track { process: PROCESS, thread: PROCESS + 1 + worker };
    let mut trace = Trace::new();
    trace.name_process(PROCESS, "wavesmith")?;
    for worker in samples.iter().map(|sample| sample.worker).collect::<BTreeSet<_>>() {
        trace.name_track(track(worker), &format!("worker {worker}"))?;
    }
    if samples.len() > MOST_DETAILED {
        messages::report(format_args!("the trace has the passes of the {MOST_DETAILED} slowest shaders"));
    }
    let origin = samples.iter().map(|sample| sample.start).min();
    for (rank, sample) in slowest(samples, samples.len()).into_iter().enumerate() {
        let base = origin.map_or(0, |origin| (sample.start - origin).as_nanos() as u64);
        let mut slice = |kind, name: &str, start_ns: u64, nanoseconds: u64| {
            trace.slice(track(sample.worker), kind, name, (base + start_ns) as f64 / 1e3, nanoseconds as f64 / 1e3)
        };
        slice("shader", &sample.title(), 0, sample.nanoseconds)?;
        if rank < MOST_DETAILED {
            sample.laps.iter().try_for_each(|lap| slice("pass", lap.pass.name(), lap.start_ns, lap.nanoseconds))?;
        }
    }
    trace.save(path)
}
