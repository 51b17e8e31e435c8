//! The order in which the workgroups of a dispatch run: one by one, as a recorded sample, or on several cores.

use std::num::NonZero;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::record::{Recorder, Recording, Tape};
use super::{Counts, Device, Fault, Stream};
use crate::isa::{Op, Traits, decode};
use crate::object::CodeObject;

/// Threads pay from about this many instructions.
const PARALLEL_FROM: u64 = 1_000_000;
/// A parallel dispatch is cut into this many parts, however many cores there are.
const PARTS: u64 = 256;

/// The workgroups of a dispatch, numbered with x first.
pub trait Workgroups: Sync {
    fn object(&self) -> &CodeObject;
    fn count(&self) -> u64;
    /// With a source of tapes, it records each wave.
    fn run(&self, device: &mut Device, index: u64, tapes: Option<&mut dyn FnMut() -> Tape>) -> Outcome;
}

pub type Outcome = Result<(Counts, Vec<Stream>), Box<Fault>>;

pub fn run(device: &mut Device, groups: &impl Workgroups) -> Result<Counts, Box<Fault>> {
    if let Some(mut recorder) = device.recorder.take() {
        let counts = run_recorded(device, groups, &mut recorder);
        device.recorder = Some(recorder);
        return counts;
    }
    let mut counts = in_order(device, groups, 0..groups.count().min(1))?;
    let rest = 1..groups.count();
    let pays = counts.instructions.saturating_mul(rest.end.saturating_sub(1)) >= PARALLEL_FROM && rest.end > 2;
    let parallel = (pays && !communicates(groups.object())).then(|| in_parallel(device, groups, rest.clone()));
    // A fault is found again in order, so that the same one is reported on every run.
    counts += parallel.flatten().map_or_else(|| in_order(device, groups, rest), Ok)?;
    Ok(counts)
}

/// Whether a workgroup could see what another wrote. That takes an atomic or a load that goes past the caches.
fn communicates(object: &CodeObject) -> bool {
    let mut code = &object.code[..];
    while !code.is_empty() {
        let Ok(decoded) = decode(code, object.kernel.gpu.generation()) else { return true };
        let op = decoded.inst.op;
        let is_coherent = op.has(Traits::ATOMIC | Traits::SIDE_EFFECTS) && op != Op::buffer_gl0_inv
            || op.has(Traits::LOAD) && decoded.inst.is_coherent();
        if (op.is_vmem() || op.is_smem()) && is_coherent || matches!(op, Op::s_setpc_b64 | Op::s_swappc_b64) {
            return true;
        }
        code = &code[decoded.words..];
    }
    false
}

fn in_order(device: &mut Device, groups: &impl Workgroups, indices: Range<u64>) -> Result<Counts, Box<Fault>> {
    let mut counts = Counts::default();
    for index in indices {
        counts += groups.run(device, index, None)?.0;
    }
    Ok(counts)
}

/// Each part sees memory as it was before, with its own stores. Their changes are then applied in their order, so the
/// result does not depend on the threads. `None`, with memory untouched, if a workgroup faults.
fn in_parallel(device: &mut Device, groups: &impl Workgroups, indices: Range<u64>) -> Option<Counts> {
    let size = (indices.end - indices.start).div_ceil(PARTS);
    let threads = std::thread::available_parallelism().map_or(1, NonZero::get).min(PARTS as usize);
    let (next, failed) = (AtomicU64::new(indices.start), AtomicBool::new(false));
    let work = |mut fork: Device| {
        let mut parts = Vec::new();
        loop {
            let first = next.fetch_add(size, Relaxed);
            if first >= indices.end || failed.load(Relaxed) {
                return parts;
            }
            match in_order(&mut fork, groups, first..first.saturating_add(size).min(indices.end)) {
                Ok(counts) => parts.push((first, counts, fork.take_changes())),
                Err(_) => failed.store(true, Relaxed),
            }
        }
    };
    let mut parts: Vec<_> = device.with_forks(threads, |forks| {
        std::thread::scope(|scope| {
            let workers: Vec<_> = forks.into_iter().map(|fork| scope.spawn(|| work(fork))).collect();
            let joined = workers.into_iter().map(|worker| worker.join());
            joined.flat_map(|parts| parts.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
        })
    });
    if failed.into_inner() {
        return None;
    }
    parts.sort_by_key(|&(first, ..)| first);
    let mut total = Counts::default();
    for (_, counts, changes) in parts {
        total += counts;
        device.apply(changes);
    }
    Some(total)
}

fn run_recorded(device: &mut Device, groups: &impl Workgroups, recorder: &mut Recorder) -> Result<Counts, Box<Fault>> {
    let (mut recording, mut counts) = (Recording::new(device, groups.object(), groups.count()), Counts::default());
    let (mut sample, mut skips) = (Vec::from_iter(0..groups.count().min(1)), false);
    let (mut next, mut recorded, mut bytes) = (0, 0, 0);
    while let Some(&index) = sample.get(recording.samples.len()) {
        if !skips {
            counts += in_order(device, groups, next..index)?;
        }
        let (own, streams) = groups.run(device, index, Some(&mut || recorder.tape()))?;
        bytes += streams.iter().map(Stream::bytes).sum::<usize>();
        recording.samples.push(streams);
        counts += own;
        if index == 0 {
            let (others, may_skip) = recorder.choose(&recording, own.instructions, communicates(groups.object()));
            sample.extend(others);
            skips = may_skip;
        }
        (next, recorded) = (index + 1, recorded + own.instructions);
        if recorded > Recorder::MOST_INSTRUCTIONS || bytes > Recorder::MOST_BYTES {
            sample.truncate(recording.samples.len());
        }
    }
    if !skips {
        counts += in_order(device, groups, next..groups.count())?;
    }
    recording.count(if skips { sample.len() as u64 } else { groups.count() }, counts);
    recorder.keep(recording);
    Ok(counts)
}
