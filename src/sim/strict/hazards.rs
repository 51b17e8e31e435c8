//! The instruction sequences that the hardware gets wrong.
//!
//! Mesa and LLVM draw the edges of a hazard a little differently. A sequence is refused where both avoid it.

use super::footprint::{Footprint, RegSet};
use super::sgpr_reads::SgprReads;
use crate::isa::{
    Depctr, Features, Format, Generation, Inst, MESSAGE_DEALLOC_VGPRS, Machine, Op, Reg, Traits, WaveSize,
};
use crate::sim::{Cause, Hazard};

/// No hazard reaches further back, in vector instructions.
const WINDOW: usize = 8;
const SGPRS: u128 = (1 << Reg::VCC.0) - 1;
const VCC: u128 = 3 << Reg::VCC.0;
const EXEC: u128 = 3 << Reg::EXEC.0;

/// A vector instruction whose results may still be on their way to the register file.
#[derive(Clone, Copy, Default)]
struct InFlight {
    writes: RegSet,
    half: Option<usize>,
    is_transcendental: bool,
    /// A scalar instruction wrote `exec` between this one and the next.
    precedes_exec_write: bool,
}

/// What a clause may hold: instructions of one kind.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ClauseKind {
    Valu,
    Smem,
    Lds,
    AnyVectorMemory,
    VectorLoad,
    VectorStore,
    VectorAtomic,
    Sample,
    ImageLoad,
    ImageStore,
    ImageAtomic,
}

#[derive(Clone)]
pub struct Hazards {
    machine: Machine,
    /// Whether it is a wave64 with the hazards of one.
    is_wide: bool,
    sgpr_reads: Option<SgprReads>,
    /// What the last vector instruction wrote, if it multiplied matrices.
    matrix: Option<RegSet>,
    /// A ring, with the newest at `issued - 1`.
    ring: [InFlight; WINDOW],
    /// Vector instructions since all were last known to be finished.
    issued: usize,
    /// The values of `issued` just after the last transcendental, and at the last scalar write of `exec`.
    last_transcendental: Option<usize>,
    last_exec_write: Option<usize>,
    after_cmpx: bool,
    after_nop: bool,
    /// Scalar registers that a vector instruction may still be reading as a mask, and those of them since rewritten.
    masks: u128,
    rewritten_by_salu: u128,
    rewritten_by_valu: u128,
    clause_left: u32,
    clause_kind: Option<ClauseKind>,
}

impl Hazards {
    pub fn new(machine: Machine) -> Self {
        Self {
            machine,
            is_wide: machine.wave == WaveSize::W64 && machine.has(Features::WAVE64_HAZARDS),
            sgpr_reads: machine.has(Features::SGPR_READ_HAZARD).then(SgprReads::default),
            matrix: None,
            ring: Default::default(),
            issued: 0,
            last_transcendental: None,
            last_exec_write: None,
            after_cmpx: false,
            after_nop: false,
            masks: 0,
            rewritten_by_salu: 0,
            rewritten_by_valu: 0,
            clause_left: 0,
            clause_kind: None,
        }
    }

    /// Whether a product, a sum, a wait, a hint or an LDS access cannot go wrong now.
    #[inline]
    pub fn is_quiet(&self) -> bool {
        !self.is_wide && self.matrix.is_none() && self.clause_left == 0 && self.last_transcendental.is_none()
    }

    /// [`Hazards::issue`] for such an instruction.
    #[inline]
    pub fn pass_quietly(&mut self, is_vector: bool) {
        self.after_nop = false;
        self.after_cmpx &= !is_vector;
    }

    #[inline]
    pub fn issue(&mut self, inst: &Inst, footprint: &Footprint) -> Result<(), Cause> {
        if self.clause_left > 0 {
            self.continue_clause(inst.op)?;
        }
        if let Some(reads) = &mut self.sgpr_reads {
            reads.issue(inst, footprint)?;
        }
        let after_nop = std::mem::replace(&mut self.after_nop, inst.op == Op::s_nop);
        match inst.op {
            op if op.is_valu() => self.vector(inst, footprint)?,
            Op::s_waitcnt_depctr => self.wait(Depctr::unpack(inst.mods.imm)),
            Op::s_wait_idle => self.wait(Depctr::unpack(0)),
            Op::s_clause => (self.clause_left, self.clause_kind) = ((inst.mods.imm as u32 & 63) + 1, None),
            Op::s_sendmsg if inst.mods.imm == MESSAGE_DEALLOC_VGPRS && !after_nop => Err(Hazard::DeallocWithoutNop)?,
            Op::lds_param_load if inst.wait_vdst() == 0 => self.finish_vector_writes(),
            Op::exp => self.finish_vector_writes(),
            op if matches!(op.format(), Format::Sopp | Format::Ldsdir) => {}
            op if op.is_salu() => self.scalar(footprint)?,
            // A memory instruction waits by itself for the kinds of registers that it can read.
            op => {
                if !op.is_smem() {
                    self.finish_vector_writes();
                }
                if !op.is_lds() {
                    (self.rewritten_by_salu, self.rewritten_by_valu) = (0, 0);
                }
            }
        }
        Ok(())
    }

    fn continue_clause(&mut self, op: Op) -> Result<(), Cause> {
        self.clause_left -= 1;
        let kind = match op {
            Op::s_nop | Op::s_sleep | Op::s_delay_alu if self.clause_kind.is_some() => return Ok(()),
            _ if op.is_salu() || matches!(op, Op::exp | Op::lds_param_load) => {
                return Err(Cause::Illegal("it cannot be part of a clause"));
            }
            _ if op.is_valu() => ClauseKind::Valu,
            _ if op.is_smem() => ClauseKind::Smem,
            _ if op.is_lds() => ClauseKind::Lds,
            _ if self.machine.generation == Generation::Rdna2 => ClauseKind::AnyVectorMemory,
            _ if op.takes_sampler() => ClauseKind::Sample,
            _ if op.format() == Format::Mimg && op.has(Traits::LOAD) => ClauseKind::ImageLoad,
            _ if op.format() == Format::Mimg && op.has(Traits::STORE) => ClauseKind::ImageStore,
            _ if op.format() == Format::Mimg => ClauseKind::ImageAtomic,
            _ if op.has(Traits::LOAD) => ClauseKind::VectorLoad,
            _ if op.has(Traits::STORE) => ClauseKind::VectorStore,
            _ => ClauseKind::VectorAtomic,
        };
        if *self.clause_kind.get_or_insert(kind) == kind {
            Ok(())
        } else {
            Err(Cause::Illegal("its clause is of another kind"))
        }
    }

    fn wait(&mut self, counts: Depctr) {
        if counts.va_vdst == 0 {
            self.finish_vector_writes();
        }
        if counts.sa_sdst == 0 {
            (self.masks, self.rewritten_by_salu) = (0, 0);
        }
        if counts.va_sdst == 0 {
            self.rewritten_by_valu &= VCC;
        }
        if counts.va_vcc == 0 {
            self.rewritten_by_valu &= !VCC;
        }
    }

    fn finish_vector_writes(&mut self) {
        (self.issued, self.last_transcendental, self.last_exec_write) = (0, None, None);
        self.rewritten_by_valu = 0;
    }

    fn scalar(&mut self, footprint: &Footprint) -> Result<(), Hazard> {
        if !self.is_wide {
            return Ok(());
        }
        // It waits by itself for vector instructions' writes to the kinds of registers that it touches.
        let is_idle = |kind: u128| u8::from(footprint.touched.scalars() & kind == 0);
        self.wait(Depctr { va_sdst: is_idle(SGPRS), va_vcc: is_idle(VCC), ..Depctr::NONE });
        self.check_mask_write(footprint)?;
        self.rewritten_by_salu |= footprint.writes.scalars() & self.masks;
        if footprint.writes.scalars() & EXEC != 0 && self.issued > 0 {
            self.ring[(self.issued - 1) % WINDOW].precedes_exec_write = true;
            self.last_exec_write = Some(self.issued);
        }
        Ok(())
    }

    #[inline]
    fn vector(&mut self, inst: &Inst, footprint: &Footprint) -> Result<(), Hazard> {
        if std::mem::replace(&mut self.after_cmpx, inst.op.has(Traits::WRITES_EXEC))
            && inst.op.is_permlane()
            && self.machine.has(Features::CMPX_PERMLANE_HAZARD)
        {
            return Err(Hazard::CmpxPermlane);
        }
        if self.matrix.is_some() || inst.op.has(Traits::MATRIX) {
            self.check_matrices(inst, footprint)?;
        }
        let is_transcendental = inst.op.has(Traits::TRANSCENDENTAL);
        // In wave32, only what follows a transcendental can go wrong.
        if !self.is_wide && !is_transcendental && !self.is_recent(self.last_transcendental) {
            (self.issued, self.last_transcendental) = (0, None);
            return Ok(());
        }
        self.follow_vector(inst, footprint)
    }

    /// A product of matrices cannot take a factor straight from the one before.
    fn check_matrices(&mut self, inst: &Inst, footprint: &Footprint) -> Result<(), Hazard> {
        let previous = self.matrix.take().unwrap_or_default();
        if !inst.op.has(Traits::MATRIX) {
            return Ok(());
        }
        let mut factors = RegSet::default();
        (0..2).for_each(|index| factors.insert(inst.src[index], inst.src_dwords(index, self.machine.wave)));
        self.matrix = Some(footprint.writes);
        (factors & previous).first().map_or(Ok(()), |reg| Err(Hazard::MatrixFactor(reg)))
    }

    fn follow_vector(&mut self, inst: &Inst, footprint: &Footprint) -> Result<(), Hazard> {
        if self.is_recent(self.last_transcendental) && self.machine.has(Features::TRANS_USE_HAZARD) {
            (0..2).try_for_each(|half| self.check_trans_use(footprint.reads_by_half[half], half))?;
        }
        if self.is_recent(self.last_exec_write) {
            self.check_partial_forwarding(inst)?;
        }
        if self.is_wide {
            // One that writes a scalar register waits by itself for the scalar unit's writes.
            if footprint.writes.scalars() != 0 {
                self.masks &= !std::mem::take(&mut self.rewritten_by_salu);
            }
            self.check_mask_write(footprint)?;
            // Another scalar operand takes the mask's place in the vector unit.
            if footprint.reads.scalars() & !EXEC != 0 || footprint.has_literal {
                self.masks = 0;
            }
            self.rewritten_by_valu |= footprint.writes.scalars() & self.masks;
            self.masks |= footprint.masks & !EXEC;
        }
        let (writes, is_transcendental) = (footprint.writes & RegSet::VGPRS, inst.op.has(Traits::TRANSCENDENTAL));
        self.ring[self.issued % WINDOW] =
            InFlight { writes, half: footprint.written_half, is_transcendental, precedes_exec_write: false };
        self.issued += 1;
        if is_transcendental {
            self.last_transcendental = Some(self.issued);
        }
        Ok(())
    }

    #[inline]
    fn is_recent(&self, event: Option<usize>) -> bool {
        event.is_some_and(|at| self.issued - at < WINDOW)
    }

    /// Newest first, so an instruction's position is the number of vector instructions since.
    fn in_flight(&self) -> impl Iterator<Item = &InFlight> {
        (self.issued.saturating_sub(WINDOW)..self.issued).rev().map(|at| &self.ring[at % WINDOW])
    }

    /// A transcendental's result is safe after six more vector instructions, or two more transcendentals.
    fn check_trans_use(&self, mut wanted: RegSet, half: usize) -> Result<(), Hazard> {
        let mut transcendentals = 0;
        for earlier in self.in_flight().take(6) {
            let writes = if earlier.half.is_none_or(|only| only == half) { earlier.writes } else { RegSet::default() };
            if earlier.is_transcendental && transcendentals < 2 {
                (writes & wanted).first().map_or(Ok(()), |reg| Err(Hazard::TransUse(reg)))?;
                transcendentals += 1;
            }
            wanted = wanted.without(writes);
        }
        Ok(())
    }

    /// In wave64: one source is written, then `exec`, then another source, with at most two vector instructions
    /// between the writes of the sources and at most four after them.
    fn check_partial_forwarding(&self, inst: &Inst) -> Result<(), Hazard> {
        let mut ages = Vec::new();
        inst.for_each_read(self.machine.wave, |first, dwords| {
            let mut source = RegSet::default();
            source.insert(first, dwords);
            ages.extend(self.in_flight().position(|earlier| !(earlier.writes & source).is_empty()));
        });
        let Some(&newest) = ages.iter().min().filter(|&&age| age <= 4) else { return Ok(()) };
        let before_exec =
            self.in_flight().enumerate().position(|(age, earlier)| age > newest && earlier.precedes_exec_write);
        let is_too_close = |before_exec| ages.iter().any(|age| (before_exec..=newest + 3).contains(age));
        if before_exec.is_some_and(is_too_close) { Err(Hazard::PartialForwarding) } else { Ok(()) }
    }

    /// In wave64: a register that was read as a mask and then rewritten cannot be read until that write is waited for.
    #[inline]
    fn check_mask_write(&self, footprint: &Footprint) -> Result<(), Hazard> {
        match footprint.reads.scalars() & (self.rewritten_by_salu | self.rewritten_by_valu) {
            0 => Ok(()),
            stale => Err(Hazard::MaskWrite(Reg(stale.trailing_zeros() as u16))),
        }
    }
}
