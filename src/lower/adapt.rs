//! The passes speak RDNA3. This says the same to the other generations, and adds what they need around it.

use super::{Lowering, SHARED_VGPRS};
use crate::isa::{FLAT_SCRATCH, Features, Flags, Format, Generation, Inst, Mods, Op, Reg, WaveSize, export};
use crate::object::{Kernel, Stage};

/// On RDNA3.5, a wave that exports must run above the lowest priority.
const EXPORTING_PRIORITY: i32 = 2;

impl Lowering<'_> {
    /// Before all else, while the registers are as the hardware has set them.
    pub(super) fn prologue(&mut self, kernel: &Kernel) {
        if self.code.machine.has(Features::EXPORT_PRIORITY_HAZARD) && kernel.stage != Stage::Compute {
            self.code.push(Inst::immediate(Op::s_setprio, EXPORTING_PRIORITY));
        }
        if !self.code.machine.has(Features::SCRATCH_IS_SET_UP) && self.program.scratch_bytes > 0 {
            let [base, offset] = kernel.scratch_sgprs();
            self.out.sgprs = self.out.sgprs.max(base.0 + 2).max(offset.0 + 1);
            for (half, (op, addend)) in [(Op::s_add_u32, offset), (Op::s_addc_u32, Reg::ZERO)].into_iter().enumerate() {
                let sum = Reg(base.0 + half as u16);
                self.code.push(Inst::new(op, sum, [sum, addend]));
                self.code.push(with_imm(Inst::new(Op::s_setreg_b32, Reg::NONE, [sum]), FLAT_SCRATCH[half]));
            }
        }
    }

    #[inline(always)]
    pub(super) fn push(&mut self, inst: Inst) {
        match self.code.machine.generation {
            Generation::Rdna3 => self.code.push(inst),
            generation => self.adapt(inst, generation),
        }
    }

    #[inline(never)]
    fn adapt(&mut self, mut inst: Inst, generation: Generation) {
        if generation.has(Features::EXPORT_PRIORITY_HAZARD) {
            self.yield_after_exports(inst.op);
        }
        match (generation, inst.op.format()) {
            (Generation::Rdna2, _) if inst.op == Op::v_permlane64_b32 => return self.exchange_halves(inst),
            (Generation::Rdna2, _)
                if inst.op.is_valu() && !(inst.op.exists_on(generation) && inst.halves_suit(generation)) =>
            {
                inst = self.without_literal(inst).with_halves_as_parts()
            }
            (Generation::Rdna2, Format::Exp)
                if inst.mods.imm < export::POSITION0 && inst.mods.flags.contains(Flags::DONE) =>
            {
                inst.mods.flags |= Flags::VALID_MASK;
                if inst.exported_channels() == 0 {
                    inst.mods.imm = export::NULL;
                }
            }
            (Generation::Rdna4, Format::Mubuf | Format::Mtbuf) => match inst.op {
                Op::buffer_gl0_inv => return,
                Op::buffer_gl1_inv => {
                    inst = Inst::immediate(Op::global_inv, 0);
                    inst.mods.flags = Flags::DEVICE_SCOPE;
                }
                _ if inst.src[2] == Reg::ZERO => inst.src[2] = Reg::NULL,
                _ => {}
            },
            (Generation::Rdna4, _) if inst.writes_scalar_float_to_vcc() => {
                let holder = self.scratch_sgprs();
                self.code.push(Inst { dst: holder, ..inst });
                inst = Inst::new(Op::s_mov_b32, inst.dst, [holder]);
            }
            (Generation::Rdna4, Format::Mimg) => inst.mods.flags -= Flags::UNORM,
            (Generation::Rdna4, Format::Sopp) if inst.op == Op::s_barrier => {
                // The workgroup's barrier has the number -1.
                self.code.push(Inst::new(Op::s_barrier_signal, Reg::NONE, [Reg::ONES]));
                inst = Inst::immediate(Op::s_barrier_wait, 0xffff);
            }
            _ => {}
        }
        self.code.push(inst);
    }

    /// SDWA has no room for one.
    fn without_literal(&mut self, inst: Inst) -> Inst {
        if !inst.has_literal() {
            return inst;
        }
        let holder = self.scratch_sgprs();
        self.code.push(Inst { literal: inst.literal, ..Inst::new(Op::s_mov_b32, holder, [Reg::LITERAL]) });
        Inst { src: inst.src.map(|source| if source == Reg::LITERAL { holder } else { source }), ..inst }
    }

    /// Each half of a wave64 writes one shared VGPR, and reads the other's.
    fn exchange_halves(&mut self, inst: Inst) {
        debug_assert_eq!(self.program.wave, WaveSize::W64);
        self.out.vgprs = self.out.vgprs.next_multiple_of(SHARED_VGPRS / 2);
        self.out.shared_vgprs = SHARED_VGPRS;
        let ([first, second], [lower, upper]) =
            ([0, 1].map(|index| Reg::vgpr(self.out.vgprs + index)), [0b0011, 0b1100]);
        for (to, from, rows) in [
            (first, inst.src[0], lower),
            (second, inst.src[0], upper),
            (inst.dst, second, lower),
            (inst.dst, first, upper),
        ] {
            self.code.push(Inst { mods: Mods::dpp(Mods::SAME_LANE, rows), ..Inst::new(Op::v_mov_b32, to, [from]) });
        }
    }

    /// Where a run of exports ends, the wave must give way until they are out.
    pub(super) fn yield_after_exports(&mut self, next: Op) {
        if next == Op::exp || self.code.last_in_block().is_none_or(|last| last.op != Op::exp) {
            return;
        }
        let goes_on = next != Op::s_endpgm;
        let steps = [
            Some(Inst::immediate(Op::s_setprio, 0)),
            goes_on.then(|| Inst::new(Op::s_waitcnt_expcnt, Reg::NONE, [Reg::NULL])),
            Some(Inst::immediate(Op::s_nop, 0)),
            Some(Inst::immediate(Op::s_nop, 0)),
            goes_on.then(|| Inst::immediate(Op::s_setprio, EXPORTING_PRIORITY)),
        ];
        steps.into_iter().flatten().for_each(|step| self.code.push(step));
    }
}

fn with_imm(inst: Inst, imm: i32) -> Inst {
    Inst { mods: Mods { imm, ..inst.mods }, ..inst }
}
