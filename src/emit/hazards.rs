//! The hazards of the ALUs. `docs/hazards.md` gives each with its trigger and cure.

use super::flow::Analysis;
use super::operands::{is_exec, is_narrow, scalar_bits, vgpr_bits};
use crate::isa::{Depctr, Features, Flags, Inst, Machine, Op, Reg, Traits, WaveSize};

bitflags::bitflags! {
    /// What must precede an instruction: fields of `s_waitcnt_depctr` at zero, a `v_nop`, or its [`idle_move`].
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Cures: u8 {
        const VA_VDST = 1;
        const VA_SDST = 1 << 1;
        const VA_VCC = 1 << 2;
        const SA_SDST = 1 << 3;
        const V_NOP = 1 << 4;
        const VM_VSRC = 1 << 5;
        const V_MOV = 1 << 6;
    }
}

/// Moves a permlane's source onto itself. LLVM holds that a `v_nop` is dropped too early to part it from a `v_cmpx`.
pub(super) fn idle_move(permlane: &Inst) -> Inst {
    Inst::new(Op::v_mov_b32, permlane.src[0], [permlane.src[0]])
}

impl Cures {
    pub fn depctr(self) -> Option<Depctr> {
        let field = |cure, any| if self.contains(cure) { 0 } else { any };
        let none = Depctr::NONE;
        (!(self - Cures::V_NOP - Cures::V_MOV).is_empty()).then(|| Depctr {
            va_vdst: field(Cures::VA_VDST, none.va_vdst),
            va_sdst: field(Cures::VA_SDST, none.va_sdst),
            va_vcc: field(Cures::VA_VCC, none.va_vcc),
            sa_sdst: field(Cures::SA_SDST, none.sa_sdst),
            vm_vsrc: field(Cures::VM_VSRC, none.vm_vsrc),
            ..none
        })
    }
}

/// The VGPRs of a result; after a join, a range that covers those of all paths. As sets modulo 64, a matrix product's
/// sums would often seem to meet the next factors.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Written {
    start: u16,
    end: u16,
}

impl Written {
    const ALL: Self = Self { start: 0, end: u16::MAX };

    fn by(inst: &Inst, wave: WaveSize) -> Self {
        Self { start: inst.dst.code(), end: inst.dst.code() + inst.dst_dwords(wave) as u16 }
    }

    fn overlaps(self, first: Reg, length: u32) -> bool {
        first.code() < self.end && self.start < first.code() + length as u16
    }

    fn join(self, other: Self) -> Self {
        match (self.end, other.end) {
            (0, _) => other,
            (_, 0) => self,
            _ => Self { start: self.start.min(other.start), end: self.end.max(other.end) },
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct TransResult {
    written: Written,
    /// How many more VALU instructions must not read it.
    unsafe_for: u8,
}

impl TransResult {
    const WINDOW: u8 = 6;

    fn overlaps(self, first: Reg, length: u32) -> bool {
        self.unsafe_for > 0 && self.written.overlaps(first, length)
    }

    fn join(self, other: Self) -> Self {
        match (self.unsafe_for, other.unsafe_for) {
            (_, 0) => self,
            (0, _) => other,
            (a, b) => Self { written: self.written.join(other.written), unsafe_for: a.max(b) },
        }
    }
}

/// The latest VGPR writes and the scalar writes of `exec` between them.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Forwarding {
    /// What each of the last VALU instructions wrote, youngest first, as a set of VGPR numbers modulo 64.
    writes: [u64; Self::SECOND_WRITE_AGES + Self::FIRST_WRITE_DISTANCE],
    /// Bit `n`: `exec` was written right after the instruction of age `n`.
    exec_writes: u8,
}

impl Forwarding {
    const SECOND_WRITE_AGES: usize = 5;
    const FIRST_WRITE_DISTANCE: usize = 3;

    #[inline]
    fn push(&mut self, vgprs: u64) {
        let older = self.writes;
        self.writes = std::array::from_fn(|age| if age == 0 { vgprs } else { older[age - 1] });
        self.exec_writes <<= 1;
    }

    fn is_partial_for(&self, inst: &Inst) -> bool {
        // For each age, which of the registers that `inst` reads were written then.
        let (mut sources, mut seen, mut count) = ([0u16; 8], [Reg::NONE; 16], 0);
        inst.for_each_read(WaveSize::W64, |first, length| {
            for reg in (first.0..).take(length as usize).map(Reg).filter(|reg| reg.is_vgpr()) {
                if !seen[..count].contains(&reg) {
                    for (sources, written) in sources.iter_mut().zip(self.writes) {
                        *sources |= u16::from(written & vgpr_bits(reg, 1) != 0) << count;
                    }
                    seen[count] = reg;
                    count += 1;
                }
            }
        });
        (0..Self::SECOND_WRITE_AGES).filter(|&second| sources[second] != 0).any(|second| {
            (second + 1..=second + Self::FIRST_WRITE_DISTANCE).any(|first| {
                let between = (2u16 << first) - (2 << second);
                let reads_both = sources[first] != 0 && (sources[first] | sources[second]).count_ones() > 1;
                reads_both && u16::from(self.exec_writes) & between != 0
            })
        })
    }
}

/// Sets of SGPRs that the VALU has read, and of those that were written after that. Before RDNA4, only a wave64's read
/// of a lane mask counts.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Masks {
    read: u128,
    written_by_salu: u128,
    written_by_valu: u128,
}

impl Masks {
    const VCC: u128 = 3 << Reg::VCC.0;

    /// The cures for reading `sgprs`, which then count as applied.
    fn cure_read(&mut self, sgprs: u128) -> Cures {
        let mut cures = Cures::empty();
        if sgprs & self.written_by_salu != 0 {
            cures |= Cures::SA_SDST;
            self.written_by_salu = 0;
        }
        for (group, cure) in [(Self::VCC, Cures::VA_VCC), (!Self::VCC, Cures::VA_SDST)] {
            if sgprs & self.written_by_valu & group != 0 {
                cures |= cure;
                self.written_by_valu &= !group;
            }
        }
        cures
    }

    /// The registers that a write of the tuple puts at risk.
    fn endangered_by(&self, first: Reg, length: u32) -> u128 {
        Some(scalar_bits(first, length)).filter(|tuple| tuple & self.read != 0).unwrap_or(0)
    }
}

/// The recent history of a wave. `forwarding` matters only in wave64.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Pipeline {
    /// The last two, youngest first: a third makes the oldest safe.
    trans: [TransResult; 2],
    follows_cmpx: bool,
    /// What the last VALU instruction wrote, if it multiplied matrices.
    matrix: Written,
    forwarding: Forwarding,
    masks: Masks,
}

impl Pipeline {
    fn finish_vgpr_writes(&mut self) {
        self.trans = Default::default();
        self.forwarding = Forwarding::default();
    }

    fn step_valu(&mut self, inst: &Inst, machine: Machine) -> Cures {
        let (mut cures, wave) = (Cures::empty(), machine.wave);
        let reads_sums = |index: usize| self.matrix.overlaps(inst.src[index], inst.src_dwords(index, wave));
        let is_matrix = inst.op.has(Traits::MATRIX);
        if self.follows_cmpx && inst.op.is_permlane() {
            cures = Cures::V_MOV | self.step_filler(&idle_move(inst), machine);
        } else if is_matrix && (0..2).any(reads_sums) {
            cures = Cures::V_NOP | self.step_filler(&Inst::immediate(Op::v_nop, 0), machine);
        }
        self.follows_cmpx = inst.op.has(Traits::WRITES_EXEC) && machine.has(Features::CMPX_PERMLANE_HAZARD);
        self.matrix = if is_matrix { Written::by(inst, wave) } else { Written::default() };

        let mut must_finish =
            wave == WaveSize::W64 && self.forwarding.exec_writes > 1 && self.forwarding.is_partial_for(inst);
        if self.trans.iter().any(|result| result.unsafe_for > 0) {
            inst.for_each_read(wave, |first, length| {
                must_finish |= self.trans.iter().any(|result| result.overlaps(first, length));
            });
            let issues = u8::from(!inst.mods.flags.contains(Flags::DUAL));
            self.trans.iter_mut().for_each(|result| result.unsafe_for = result.unsafe_for.saturating_sub(issues));
        }
        if must_finish {
            cures |= Cures::VA_VDST;
            self.finish_vgpr_writes();
        }
        if inst.op.has(Traits::TRANSCENDENTAL) && machine.has(Features::TRANS_USE_HAZARD) {
            self.trans =
                [TransResult { written: Written::by(inst, wave), unsafe_for: TransResult::WINDOW }, self.trans[0]];
        }
        if wave == WaveSize::W64 && machine.has(Features::WAVE64_HAZARDS) {
            cures |= self.step_wide_valu(inst);
        }
        cures
    }

    #[cold]
    fn step_filler(&mut self, filler: &Inst, machine: Machine) -> Cures {
        self.step_valu(filler, machine)
    }

    fn step_wide_valu(&mut self, inst: &Inst) -> Cures {
        let Self { masks, forwarding, .. } = self;
        let mut sgprs = 0;
        inst.for_each_read(WaveSize::W64, |first, length| {
            if first.is_scalar() && !is_exec(first) {
                sgprs |= scalar_bits(first, length);
            }
        });
        let mut cures = Cures::empty();
        if sgprs != 0 {
            cures = masks.cure_read(sgprs);
            masks.read = 0;
        }
        let mut vgprs = 0;
        inst.for_each_write(WaveSize::W64, |first, length| {
            vgprs |= vgpr_bits(first, length);
            if first.is_scalar() {
                masks.written_by_valu |= masks.endangered_by(first, length);
            }
        });
        let sources = inst.op.info().sources();
        if sgprs != 0 && sources.last().is_some_and(|ty| ty.is_mask()) {
            let mask = inst.src[sources.len() - 1];
            if mask.is_register() && !is_exec(mask) {
                masks.read = scalar_bits(mask, 2);
            }
        }
        forwarding.push(vgprs);
        cures
    }

    /// The quick way of a wave64 for an instruction without tuples or masks, if nothing recent is at risk.
    #[inline]
    fn step_narrow(&mut self, inst: &Inst) -> bool {
        let Self { masks, forwarding, .. } = self;
        let is_safe = forwarding.exec_writes <= 1 && masks.written_by_salu | masks.written_by_valu == 0;
        if !is_safe || !is_narrow(inst, WaveSize::W64) || !inst.dst.is_vgpr() {
            return false;
        }
        if masks.read != 0 && inst.src.iter().any(|&reg| reg.is_scalar() && reg.is_register() && !is_exec(reg)) {
            masks.read = 0;
        }
        forwarding.push(vgpr_bits(inst.dst, 1));
        true
    }

    /// RDNA4 remembers for good which pairs of SGPRs the VALU has read.
    fn step_sgpr_reads(&mut self, inst: &Inst, wave: WaveSize) -> Cures {
        let (masks, is_valu) = (&mut self.masks, inst.op.is_valu());
        if inst.op.is_vmem() || inst.op.is_smem() {
            (masks.written_by_salu, masks.written_by_valu) = (0, 0);
        } else if inst.op.has(Traits::BRANCH) && inst.op.has(Traits::READS_SCC | Traits::READS_VCC) {
            masks.written_by_salu = 0;
        }
        let names_none =
            [inst.dst, inst.sdst, inst.src[0], inst.src[1], inst.src[2]].iter().all(|reg| reg.0 >= Reg::NULL.0);
        if !is_valu && !inst.op.is_salu() || names_none && !inst.op.has(Traits::READS_VCC) {
            return Cures::empty();
        }
        const LOWER_OF_EACH_PAIR: u128 = ((1 << (Reg::VCC.0 + 2)) - 1) / 3;
        let mut sgprs = 0;
        inst.for_each_read(wave, |first, length| {
            sgprs |= if first.is_scalar() { scalar_bits(first, length) } else { 0 }
        });
        let cures = masks.cure_read(if is_valu { sgprs } else { sgprs & masks.written_by_salu });
        masks.read |= if is_valu { ((sgprs | sgprs >> 1) & LOWER_OF_EACH_PAIR) * 3 } else { 0 };
        inst.for_each_write(wave, |first, length| {
            let endangered = if first.is_scalar() { masks.endangered_by(first, length) } else { 0 };
            *(if is_valu { &mut masks.written_by_valu } else { &mut masks.written_by_salu }) |= endangered;
        });
        cures
    }

    fn step_wide_salu(&mut self, inst: &Inst) -> Cures {
        let Self { masks, forwarding, .. } = self;
        let mut cures = Cures::empty();
        if masks.written_by_salu | masks.written_by_valu != 0 {
            inst.for_each_read(WaveSize::W64, |first, length| cures |= masks.cure_read(scalar_bits(first, length)));
        }
        inst.for_each_write(WaveSize::W64, |first, length| {
            forwarding.exec_writes |= u8::from(is_exec(first));
            masks.written_by_salu |= masks.endangered_by(first, length);
        });
        cures
    }
}

impl Analysis for Pipeline {
    type State = Pipeline;
    type Need = Cures;

    #[inline]
    fn step(&mut self, inst: &Inst, machine: Machine) -> Cures {
        let is_wide = machine.wave == WaveSize::W64 && machine.has(Features::WAVE64_HAZARDS);
        let cures = if machine.has(Features::SGPR_READ_HAZARD) {
            self.step_sgpr_reads(inst, machine.wave)
        } else {
            Cures::empty()
        };
        if inst.op.is_valu() {
            // The older result is never unsafe for longer than the younger.
            let is_quiet = self.trans[0].unsafe_for == 0 && !self.follows_cmpx && self.matrix.end == 0;
            let is_plain = !inst.op.has(Traits::TRANSCENDENTAL | Traits::WRITES_EXEC | Traits::MATRIX);
            if is_quiet && is_plain && (!is_wide || self.step_narrow(inst)) {
                return cures;
            }
            return cures | self.step_valu(inst, machine);
        }
        if inst.op.awaits_vector_results() {
            self.finish_vgpr_writes();
        } else if is_wide && inst.op.is_salu() {
            return self.step_wide_salu(inst);
        }
        cures
    }

    fn join_into(&mut self, state: &mut Pipeline) -> bool {
        let before = *state;
        state.trans = std::array::from_fn(|age| before.trans[age].join(self.trans[age]));
        state.follows_cmpx |= self.follows_cmpx;
        state.matrix = state.matrix.join(self.matrix);
        state.forwarding.writes.iter_mut().zip(self.forwarding.writes).for_each(|(joined, ours)| *joined |= ours);
        state.forwarding.exec_writes |= self.forwarding.exec_writes;
        state.masks.read |= self.masks.read;
        state.masks.written_by_salu |= self.masks.written_by_salu;
        state.masks.written_by_valu |= self.masks.written_by_valu;
        *state != before
    }

    fn resume(&mut self, state: &Pipeline) {
        *self = *state;
    }

    fn worst(&mut self) -> Pipeline {
        Pipeline {
            trans: [TransResult { written: Written::ALL, unsafe_for: TransResult::WINDOW }; 2],
            follows_cmpx: true,
            matrix: Written::ALL,
            forwarding: Forwarding { writes: [u64::MAX; _], exec_writes: u8::MAX },
            masks: Masks { read: u128::MAX, written_by_salu: u128::MAX, written_by_valu: u128::MAX },
        }
    }
}
