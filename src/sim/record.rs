//! Records the paths that waves take and the memory that they touch, for the timing model.

use super::access::{address_lanes, value_dwords};
use super::registers::{LANES, Registers, active_lanes};
use super::{Counts, Device};
use crate::isa::Inst;
use crate::object::CodeObject;

/// The size of a line in every cache.
pub const LINE_BYTES: u64 = 128;
const LDS_BANKS: usize = 32;
const MOST_DRAW_SAMPLES: u64 = 1024;
/// Scratch memory gets lines of its own, above every address.
const SCRATCH_LINES: u64 = 1 << 58;

/// One executed instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Executed(u32);

impl Executed {
    #[inline]
    pub fn new(at: u32, exec: u64) -> Self {
        Self(at << 2 | (u32::from(exec as u32 != 0) + u32::from(exec >> LANES != 0)))
    }

    /// In dwords, from the start of the code object's image.
    #[inline]
    pub fn at(self) -> u32 {
        self.0 >> 2
    }

    /// How many halves of a wave64 had an active lane.
    #[inline]
    pub fn active_halves(self) -> u32 {
        self.0 & 3
    }
}

/// What one memory instruction touched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Touched {
    /// Distinct cache lines.
    pub lines: u32,
    /// In LDS, the turns that the busiest bank takes. Elsewhere, the separate accesses: texels, or an atomic's lanes.
    pub work: u32,
}

impl Touched {
    fn pack(self) -> u64 {
        u64::from(self.work) << 32 | u64::from(self.lines)
    }

    #[inline]
    pub fn unpack(word: u64) -> Self {
        Self { lines: word as u32, work: (word >> 32) as u32 }
    }
}

/// The life of one wave.
#[derive(Clone, Debug, Default)]
pub struct Stream {
    pub steps: Vec<Executed>,
    /// For each scalar, vector and LDS memory instruction: a packed [`Touched`], then the numbers of its lines.
    pub accesses: Vec<u64>,
}

impl Stream {
    pub fn bytes(&self) -> usize {
        size_of_val(&self.steps[..]) + size_of_val(&self.accesses[..])
    }
}

/// The bytes that the current instruction has touched, as an address and a length each.
pub type Spans = Vec<(u64, u32)>;

/// Writes one wave's [`Stream`].
#[derive(Clone)]
pub struct Tape {
    pub stream: Stream,
    /// Empty; kept for its memory.
    pub spans: Spans,
    /// Among the recorded waves.
    number: u64,
}

impl Tape {
    pub fn note_lines(&mut self, mut spans: Spans) {
        let work = spans.len() as u32;
        let ends = spans.drain(..).flat_map(|(address, length)| [address, address + u64::from(length.max(1)) - 1]);
        self.note_distinct(ends.map(|address| address / LINE_BYTES), work);
        self.spans = spans;
    }

    /// The hardware interleaves the lanes' scratch memory by dwords.
    pub fn note_scratch(&mut self, regs: &Registers, inst: &Inst) {
        let base = (regs.scalar(inst.src[1], 1) as u32).wrapping_add_signed(inst.mods.imm);
        let (offsets, own) = (address_lanes(regs, inst.src[0], 0), SCRATCH_LINES + (self.number << 24));
        let lines = (0..value_dwords(inst)).flat_map(|dword| {
            let line = move |lane: usize| 2 * (base.wrapping_add(offsets[lane]) / 4 + dword) + (lane / LANES) as u32;
            active_lanes(regs.exec()).map(move |lane| own + u64::from(line(lane)))
        });
        self.note_distinct(lines, 0);
    }

    fn note_distinct(&mut self, lines: impl Iterator<Item = u64>, work: u32) {
        let accesses = &mut self.stream.accesses;
        let (header, mut last) = (accesses.len(), u64::MAX);
        accesses.push(0);
        for line in lines {
            if std::mem::replace(&mut last, line) != line && !accesses[header + 1..].contains(&line) {
                accesses.push(line);
            }
        }
        accesses[header] = Touched { lines: (accesses.len() - header - 1) as u32, work }.pack();
    }

    /// A bank serves one dword at a time, to all the lanes that want it. Atomics on one dword take turns too.
    pub fn note_banks(&mut self, mut spans: Spans, is_atomic: bool) {
        // For each row of dwords, the banks that are asked for it.
        let (mut rows, mut turns) = ([0u32; (64 << 10) / 4 / LDS_BANKS], [0u32; LDS_BANKS]);
        let mut ask = |row: usize, banks: u32| {
            let asked = &mut rows[row % rows.len()];
            active_lanes((if is_atomic { banks } else { banks & !*asked }).into())
                .for_each(|bank| turns[bank % LDS_BANKS] += 1);
            *asked |= banks;
        };
        for (address, length) in spans.drain(..) {
            let (first, end) = (address as usize / 4, (address as usize + length as usize).div_ceil(4));
            let banks = ((1u64 << (end - first)) - 1) << (first % LDS_BANKS);
            ask(first / LDS_BANKS, banks as u32);
            if banks >> LDS_BANKS != 0 {
                ask(first / LDS_BANKS + 1, (banks >> LDS_BANKS) as u32);
            }
        }
        self.stream.accesses.push(Touched { lines: 0, work: turns.into_iter().fold(0, u32::max) }.pack());
        self.spans = spans;
    }
}

/// What was recorded of one dispatch or one stage of a draw. There, the waves that start together are a workgroup.
#[derive(Clone, Debug)]
pub struct Recording {
    pub object: CodeObject,
    pub groups: u64,
    pub executed_groups: u64,
    /// Of the executed workgroups.
    pub instructions: u64,
    /// All that the device had mapped.
    pub memory_bytes: u64,
    /// The waves of some workgroups.
    pub samples: Vec<Vec<Stream>>,
}

type SampleSize = dyn Fn(&CodeObject, u64, u64) -> u64 + Send + Sync;

pub struct Recorder {
    sample_size: Box<SampleSize>,
    may_skip: bool,
    waves: u64,
    recordings: Vec<Recording>,
}

impl Recorder {
    /// A sample ends early once it has so many bytes, and one workgroup may not take more.
    pub const MOST_BYTES: usize = 1 << 30;
    /// It also ends once it has this many.
    pub const MOST_INSTRUCTIONS: u64 = 100_000_000;
    /// A dispatch that would execute more than this is cut down to its sample, where that is allowed.
    const LONG_DISPATCH: u64 = 4_000_000;

    /// `sample_size` gets the number of workgroups and the instructions of the first, and says how many to record.
    /// With `may_skip`, a long dispatch executes no others.
    pub fn new(sample_size: impl Fn(&CodeObject, u64, u64) -> u64 + Send + Sync + 'static, may_skip: bool) -> Self {
        Self { sample_size: Box::new(sample_size), may_skip, waves: 0, recordings: Vec::new() }
    }

    pub(super) fn tape(&mut self) -> Tape {
        self.waves += 1;
        Tape { stream: Stream::default(), spans: Vec::new(), number: self.waves }
    }

    /// The workgroups to record after the first, which executed `instructions`; and whether the others can be skipped.
    ///
    /// The dispatch is cut into equal parts that give one each. Where workgroups may wait for earlier ones, skipping
    /// is safe only after the first few.
    pub(super) fn choose(&self, recording: &Recording, instructions: u64, communicates: bool) -> (Vec<u64>, bool) {
        let groups = recording.groups;
        let size = (self.sample_size)(&recording.object, groups, instructions).clamp(1, groups);
        let skips = self.may_skip && instructions.saturating_mul(groups) > Self::LONG_DISPATCH;
        let bound = |part: u64| (u128::from(part) * u128::from(groups) / u128::from(size)) as u64;
        // The place within a part varies, lest the sample fall on one column of a grid.
        let place = |part: u64| (part.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 16) % (bound(part + 1) - bound(part));
        ((1..size).map(|part| if skips && communicates { part } else { bound(part) + place(part) }).collect(), skips)
    }

    pub(super) fn keep(&mut self, recording: Recording) {
        self.recordings.push(recording);
    }
}

impl Recording {
    pub(super) fn new(device: &Device, object: &CodeObject, groups: u64) -> Self {
        let (object, memory_bytes) = (object.clone(), device.mapped_bytes());
        Self { object, groups, executed_groups: 0, instructions: 0, memory_bytes, samples: Vec::new() }
    }

    /// For a stage of a draw, whose size is not known ahead: how far apart the recorded groups now lie. The sample is
    /// thinned as it grows.
    pub(super) fn stride(&mut self) -> u64 {
        let stride = (self.groups / MOST_DRAW_SAMPLES + 1).next_power_of_two();
        if self.samples.len() as u64 > self.groups.div_ceil(stride) {
            let mut is_kept = false;
            self.samples.retain(|_| {
                is_kept = !is_kept;
                is_kept
            });
        }
        stride
    }

    pub(super) fn is_full(&self) -> bool {
        self.samples.iter().flatten().map(Stream::bytes).sum::<usize>() > Recorder::MOST_BYTES
    }

    pub(super) fn count(&mut self, groups: u64, counts: Counts) {
        self.executed_groups += groups;
        self.instructions += counts.instructions;
    }
}

impl Device {
    /// From now on, each dispatch and draw leaves [`Recording`]s.
    pub fn start_recording(&mut self, recorder: Recorder) {
        self.recorder = Some(recorder);
    }

    pub fn finish_recording(&mut self) -> Vec<Recording> {
        self.recorder.take().map_or_else(Vec::new, |recorder| recorder.recordings)
    }
}
