//! Streams out the instructions with their waits, cures and hints, and counts them.

use std::ops::Range;

use super::branches::Span;
use super::code::{Code, FENCE};
use super::hazards::{Cures, idle_move};
use super::operands::is_exec;
use super::output::Output;
use super::timing::{Clock, Delay, Estimate, Totals};
use super::waits::Wait;
use crate::isa::{
    Features, Flags, Format, Inst, MESSAGE_DEALLOC_VGPRS, Machine, Op, Reg, Traits, Type, WaveSize, can_be_x, encode,
    encode_dual, encode_valu,
};
use crate::origins::Origins;
use crate::{Result, Statistics, object};

/// The field allows 63, but longer clauses are known to misbehave.
const LONGEST_CLAUSE: usize = 32;
/// How many instructions after its first dependency an `s_delay_alu` can place its second.
const FARTHEST_DELAY_SKIP: u32 = 5;

#[derive(Default)]
pub(super) struct Assembler {
    output: Output,
    machine: Machine,
    pub origins: Origins,
    clock: Clock,
    counts: Statistics,
    frees_vgprs: bool,
    /// The word of an `s_delay_alu` with room for a second dependency, and the number of the instruction it delays.
    open_delay: Option<(usize, u32)>,
    /// The word that each `s_getpc_b64` points at, and the literal that gets the distance from there to the data.
    data_references: Vec<(usize, usize)>,
}

impl Assembler {
    pub fn words(&self) -> &[u32] {
        &self.output.words
    }

    pub fn count(&self, statistics: &mut Statistics) {
        let Statistics { instructions, hints, moves, branches, valu, salu, vmem, smem, .. } = self.counts;
        let Statistics { latency, inverse_throughput, .. } = self.counts;
        *statistics = Statistics {
            instructions: instructions + self.output.relays,
            branches: branches + self.output.relays,
            hints,
            moves,
            valu,
            salu,
            vmem,
            smem,
            latency,
            inverse_throughput,
            ..*statistics
        };
    }

    pub fn run(&mut self, code: &Code, spans: &[Span], waits: &[Wait], cures: &[Cures]) -> Result<()> {
        let wave = code.machine.wave;
        self.machine = code.machine;
        self.output.reset(spans.len());
        self.origins.reset(code.origins.is_kept());
        self.clock.start(code.machine.generation);
        self.counts = Statistics::default();
        self.data_references.clear();
        (self.open_delay, self.frees_vgprs) = (None, code.frees_vgprs);
        let mut totals = Totals::new(&self.clock);
        for (index, span) in (0..).zip(spans) {
            self.output.begin_span(index, span);
            if span.is_target {
                self.open_delay = None;
            }
            self.span(code, span.insts(), waits, cures, wave);
            if let Some(target) = span.target {
                self.output.link(target);
                self.open_delay = None;
            }
            if !span.falls_through {
                self.clock.jump();
            }
            totals.add(&self.clock, span.loop_depth as usize);
        }
        Estimate { latency: self.counts.latency, inverse_throughput: self.counts.inverse_throughput } =
            totals.estimate(wave);

        let data = object::data_offset(size_of_val(self.words()));
        for &(pc, literal) in &self.data_references {
            self.output.words[literal] = (data - 4 * pc) as u32;
        }
        self.output.finish()
    }

    fn span(&mut self, code: &Code, range: Range<usize>, waits: &[Wait], cures: &[Cures], wave: WaveSize) {
        let (insts, waits, cures) = (&code.insts[range.clone()], &waits[range.clone()], &cures[range.clone()]);
        // A fence's wait is held back to be merged with the next instruction's.
        let (mut held, mut clause_end, mut pc) = (None::<Wait>, 0, None);
        let mut steps = insts.iter().zip(waits).zip(cures).enumerate();
        while let Some((index, ((inst, &(mut wait)), &(mut cures)))) = steps.next() {
            self.origins.inherit(self.output.words.len(), &code.origins, (range.start + index).wrapping_sub(1));
            let mut partner = None;
            if inst.mods.flags == Flags::DUAL
                && inst.op.is_valu()
                && let Some((_, ((second, &its_wait), &its_cures))) = steps.next()
            {
                (partner, wait, cures) = (Some(second), wait.and(its_wait), cures | its_cures);
            }
            if self.output.may_need_relays() && index >= clause_end {
                self.open_delay = None;
                self.output.place_relays(self.machine.generation);
            }
            if inst.op == FENCE {
                held = Some(held.unwrap_or_default().and(wait));
                continue;
            }
            if held.is_some() || wait.is_needed() {
                self.wait(held.take().unwrap_or_default().and(wait), inst.op.format() == Format::Vinterp);
            }
            if !cures.is_empty() {
                self.cure(inst, cures, wave);
            }
            if let Some(second) = partner {
                self.pair(inst, second);
                continue;
            }
            if inst.op.is_valu() {
                self.valu(inst, wave);
                continue;
            }
            if index >= clause_end && inst.op.has(Traits::LOAD) && !inst.op.is_lds() {
                clause_end = index + self.begin_clause(&insts[index..], &waits[index..]);
            }
            if inst.op == Op::s_endpgm && self.frees_vgprs {
                self.other(&Inst::immediate(Op::s_nop, 0));
                self.other(&Inst::immediate(Op::s_sendmsg, MESSAGE_DEALLOC_VGPRS));
            }
            self.other(inst);
            let end = self.words().len();
            if let Some(pc) = pc {
                self.data_references.push((pc, end - 1));
            }
            pc = (inst.op == Op::s_getpc_b64).then_some(end);
        }
        self.wait(held.unwrap_or_default(), false);
        self.origins.inherit(self.output.words.len(), &code.origins, range.end.wrapping_sub(1));
    }

    #[inline(always)]
    fn put(&mut self, inst: &Inst) {
        encode(inst, self.machine.generation, &mut self.output.words);
        self.counts.instructions += 1;
    }

    #[inline(never)]
    fn put_immediate(&mut self, op: Op, imm: i32) {
        encode(&Inst::immediate(op, imm), self.machine.generation, &mut self.output.words);
        self.counts.instructions += 1;
    }

    fn wait(&mut self, mut wait: Wait, next_holds_expcnt: bool) {
        if wait.is_needed() {
            self.clock.wait(wait);
        }
        if next_holds_expcnt {
            wait.exp = Wait::default().exp;
        }
        if self.machine.has(Features::SPLIT_COUNTERS) {
            return self.wait_for_each(wait);
        }
        if let Some(waitcnt) = wait.waitcnt() {
            self.put_immediate(Op::s_waitcnt, waitcnt.pack());
        }
        if wait.for_stores {
            self.put(&Inst::new(Op::s_waitcnt_vscnt, Reg::NONE, [Reg::NULL]));
        }
    }

    fn wait_for_each(&mut self, Wait { counts: [loads, lds, samples], exp, for_stores, for_scalars }: Wait) {
        let count = |count: u8| Some(i32::from(count)).filter(|_| count != Wait::default().counts[0]);
        let (mut lds, zero_if) = (count(lds), |is_awaited: bool| is_awaited.then_some(0));
        for (count, alone, with_lds) in [
            (count(loads), Op::s_wait_loadcnt, Op::s_wait_loadcnt_dscnt),
            (zero_if(for_stores), Op::s_wait_storecnt, Op::s_wait_storecnt_dscnt),
        ] {
            match count.map(|count| (count, lds.take())) {
                Some((count, Some(lds))) => self.put_immediate(with_lds, count << 8 | lds),
                Some((count, None)) => self.put_immediate(alone, count),
                None => {}
            }
        }
        for (count, op) in [
            (lds, Op::s_wait_dscnt),
            (count(samples), Op::s_wait_samplecnt),
            (zero_if(for_scalars), Op::s_wait_kmcnt),
            (Some(exp.into()).filter(|_| exp != Wait::default().exp), Op::s_wait_expcnt),
        ] {
            count.into_iter().for_each(|count| self.put_immediate(op, count));
        }
    }

    #[cold]
    fn cure(&mut self, inst: &Inst, cures: Cures, wave: WaveSize) {
        if cures.contains(Cures::V_MOV) {
            // The move reads the source too, so it may be the one that needs the other cures.
            self.cure(inst, cures - Cures::V_MOV, wave);
            self.valu(&idle_move(inst), wave);
        }
        if cures.contains(Cures::V_NOP) {
            self.valu(&Inst::immediate(Op::v_nop, 0), wave);
        }
        if let Some(depctr) = cures.depctr() {
            self.put_immediate(Op::s_waitcnt_depctr, depctr.pack());
        }
        if cures.intersects(Cures::VA_VDST | Cures::VA_SDST | Cures::VA_VCC) {
            self.clock.finish_valu();
        }
    }

    #[inline(always)]
    fn valu(&mut self, inst: &Inst, wave: WaveSize) {
        let delay = self.clock.issue_valu(inst, wave);
        if delay != Delay::default() {
            self.delay(delay);
        }
        encode_valu(inst, self.machine.generation, &mut self.output.words);
        self.counts.instructions += 1;
        self.counts.valu += 1;
        self.count_move(inst);
    }

    fn pair(&mut self, first: &Inst, second: &Inst) {
        let delay = self.clock.issue_pair(first, second);
        if delay != Delay::default() {
            self.delay(delay);
        }
        let (x, y) = if can_be_x(first.op) == Some(true) { (first, second) } else { (second, first) };
        encode_dual(x, y, &mut self.output.words);
        self.counts.instructions += 1;
        self.counts.valu += 1;
        [x, y].into_iter().for_each(|half| self.count_move(half));
    }

    #[inline]
    fn count_move(&mut self, inst: &Inst) {
        let is_move = matches!(inst.op, Op::v_mov_b32 | Op::v_mov_b16 | Op::v_swap_b32 | Op::v_swap_b16);
        self.counts.moves += u32::from(
            is_move && !inst.is_dpp() && (!inst.is_sdwa() || inst.parts()[0].keeps_rest()) && !is_exec(inst.src[0]),
        );
    }

    fn delay(&mut self, Delay { valu, transcendental }: Delay) {
        const SKIP_SHIFT: u32 = 4;
        const SECOND_SHIFT: u32 = 7;
        if !Op::s_delay_alu.exists_on(self.machine.generation) {
            return;
        }
        let is_single = valu == 0 || transcendental == 0;
        let code = if is_single {
            u32::from(valu | transcendental)
        } else {
            u32::from(transcendental) | u32::from(valu) << SECOND_SHIFT
        };
        let open = self.open_delay.take().map(|(word, first)| (word, self.counts.instructions - first));
        if let Some((word, skip)) = open.filter(|&(_, skip)| is_single && skip <= FARTHEST_DELAY_SKIP) {
            self.output.words[word] |= skip << SKIP_SHIFT | code << SECOND_SHIFT;
            return;
        }
        self.put_immediate(Op::s_delay_alu, code as i32);
        self.counts.hints += 1;
        self.open_delay = is_single.then_some((self.words().len() - 1, self.counts.instructions));
    }

    /// Starts a clause if like loads follow the first with no wait between, and returns their number.
    fn begin_clause(&mut self, insts: &[Inst], waits: &[Wait]) -> usize {
        let first = &insts[0];
        // Loads through different descriptors are unlikely to share cache lines.
        let descriptor = |inst: &Inst| matches!(inst.op.info().src[0], Type::B128 | Type::B256).then_some(inst.src[0]);
        let kind = |inst: &Inst| (inst.op.format(), inst.op.takes_sampler(), inst.op.is_sample());
        let is_alike = |inst: &Inst| {
            inst.op.has(Traits::LOAD) && kind(inst) == kind(first) && descriptor(inst) == descriptor(first)
        };
        let followers = insts.iter().zip(waits).take(LONGEST_CLAUSE).skip(1);
        let followers = followers.take_while(|&(inst, &wait)| is_alike(inst) && !wait.is_needed()).count();
        if followers > 0 {
            self.put_immediate(Op::s_clause, followers as i32);
            self.counts.hints += 1;
        }
        1 + followers
    }

    #[inline]
    fn other(&mut self, inst: &Inst) {
        if inst.op != Op::s_waitcnt_depctr
            && let Some(delay) = self.clock.issue_other(inst)
        {
            self.delay(delay);
        }
        let mut short = *inst;
        short.shrink(self.machine.generation);
        self.put(&short);
        let (counts, info) = (&mut self.counts, inst.op.info());
        match info.format {
            Format::Sopp => {
                counts.branches += u32::from(info.has(Traits::BRANCH));
                counts.hints += u32::from(inst.op == Op::s_nop);
            }
            Format::Smem => counts.smem += u32::from(info.src_count > 0),
            Format::Ds | Format::Ldsdir | Format::Exp => {}
            _ if inst.op.is_vmem() => counts.vmem += u32::from(info.src_count > 0),
            _ => {
                let is_move = matches!(inst.op, Op::s_mov_b32 | Op::s_mov_b64 | Op::s_movk_i32);
                counts.moves += u32::from(is_move && !is_exec(inst.dst) && !is_exec(inst.src[0]));
                counts.salu += 1;
            }
        }
    }
}
