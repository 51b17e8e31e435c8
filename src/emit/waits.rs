//! Wait counts: the largest count that is safe, before the first instruction that needs a result.
//!
//! Vector loads complete in order, and so do LDS accesses. Each gets a ticket, and the count to wait for is the number
//! of younger tickets. Scalar loads complete in any order and need a count of zero. They share their counter with LDS
//! accesses, but can only raise it, so an LDS count stays safe beside them. On RDNA4, they and the samples have
//! counters of their own.

use super::code::{Accesses, FENCE};
use super::flow::Analysis;
use super::operands::{codes, is_narrow, scalar_bits};
use crate::isa::{Action, Counters, Features, Format, Inst, Machine, Op, Reg, Waitcnt, WaveSize};

/// The queues that complete in order, as indices.
pub(super) const VECTOR: usize = 0;
pub(super) const LDS: usize = 1;
pub(super) const SAMPLES: usize = 2;
pub(super) const QUEUES: [usize; 3] = [VECTOR, LDS, SAMPLES];

/// For each queue, how many accesses may stay outstanding.
type Counts = [u8; 3];
/// The fourth is unused, and makes them one vector.
type Tickets = [u32; 4];

/// The count that waits for nothing.
const ANY: u8 = Waitcnt::NONE.vm;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(8))]
pub(super) struct Wait {
    pub counts: Counts,
    pub exp: u8,
    pub for_stores: bool,
    pub for_scalars: bool,
}

impl Default for Wait {
    fn default() -> Self {
        Self { counts: [ANY; 3], exp: Waitcnt::NONE.exp, for_stores: false, for_scalars: false }
    }
}

impl From<Counters> for Wait {
    fn from(Counters { loads, samples, stores, lds, scalars, exports }: Counters) -> Self {
        Self { counts: [loads, lds, samples], exp: exports, for_stores: stores == 0, for_scalars: scalars == 0 }
    }
}

impl Wait {
    /// One comparison, where `!=` would take four.
    #[inline]
    pub fn is_needed(self) -> bool {
        let bits = |Wait { counts: [loads, lds, samples], exp, for_stores, for_scalars }| {
            u64::from_le_bytes([loads, lds, samples, exp, u8::from(for_stores), u8::from(for_scalars), 0, 0])
        };
        bits(self) != bits(Wait::default())
    }

    pub fn and(self, other: Wait) -> Wait {
        Wait {
            counts: stricter(self.counts, other.counts),
            exp: self.exp.min(other.exp),
            for_stores: self.for_stores | other.for_stores,
            for_scalars: self.for_scalars | other.for_scalars,
        }
    }

    pub fn waitcnt(self) -> Option<Waitcnt> {
        Some(Waitcnt { vm: self.counts[VECTOR], lgkm: self.counts[LDS], exp: self.exp })
            .filter(|&wait| wait != Waitcnt::NONE)
    }
}

fn stricter(a: Counts, b: Counts) -> Counts {
    [a[0].min(b[0]), a[1].min(b[1]), a[2].min(b[2])]
}

/// The kind of access that `inst` starts, if any.
#[inline]
pub(super) fn access_of(inst: &Inst) -> Accesses {
    match inst.op.format() {
        Format::Smem => Accesses::SCALAR_LOADS,
        Format::Ds => Accesses::LDS,
        _ if !inst.op.is_vmem() => Accesses::empty(),
        _ if inst.writes_dst() => Accesses::VECTOR_LOADS,
        _ if inst.op.info().src_count > 0 => Accesses::VECTOR_STORES,
        _ => Accesses::empty(),
    }
}

#[inline]
pub(super) fn queue_of(inst: &Inst, access: Accesses, is_split: bool) -> Option<usize> {
    match access {
        Accesses::VECTOR_LOADS if is_split && inst.op.is_sample() => Some(SAMPLES),
        Accesses::VECTOR_LOADS => Some(VECTOR),
        Accesses::LDS => Some(LDS),
        _ => None,
    }
}

/// A bit for each half of its registers that a load writes.
fn halves_of(inst: &Inst) -> u8 {
    match inst.op.info().action {
        Action::MoveLow(_) => 1,
        Action::MoveHigh(_) => 2,
        _ => 3,
    }
}

/// What may be outstanding at a label.
#[derive(Clone, Copy, Default)]
pub(super) struct Outstanding {
    sgprs: u128,
    accesses: Accesses,
    is_sampling: bool,
    /// A range of [`Scoreboard::pool`].
    vgprs: (u32, u32),
}

pub(super) struct Scoreboard {
    /// For each VGPR and queue, the ticket of the last load into either of its halves.
    tickets: [Tickets; 256],
    /// For each VGPR that awaits loads, the halves that they write.
    halves: [u8; 256],
    is_split: bool,
    /// For each queue: the last ticket, the last of a load, and the last that is known to be complete.
    issued: Tickets,
    last_load: Tickets,
    complete: Tickets,
    /// Includes every VGPR that awaits a load.
    candidates: [u64; 4],
    sgprs: u128,
    /// By operand code: includes every register that awaits a load.
    suspects: [bool; 512],
    /// The kinds that may be outstanding, of those in `fenced`. Tracking others would only cost sweeps.
    accesses: Accesses,
    fenced: Accesses,
    /// Whether a vector load that passes the sampler may be outstanding.
    is_sampling: bool,
    /// VGPRs with the counts that wait for them.
    pool: Vec<(u8, Counts)>,
}

impl Default for Scoreboard {
    fn default() -> Self {
        Self {
            tickets: [[0; _]; 256],
            halves: [0; 256],
            is_split: false,
            issued: [0; _],
            last_load: [0; _],
            complete: [0; _],
            candidates: [0; 4],
            sgprs: 0,
            suspects: [false; 512],
            accesses: Accesses::empty(),
            fenced: Accesses::empty(),
            is_sampling: false,
            pool: Vec::new(),
        }
    }
}

impl Scoreboard {
    pub fn reset(&mut self, fenced: Accesses, machine: Machine) {
        self.pool.clear();
        let is_split = machine.has(Features::SPLIT_COUNTERS);
        *self = Self { fenced, is_split, pool: std::mem::take(&mut self.pool), ..Self::default() };
    }

    fn counts_for(&self, tickets: Tickets) -> Counts {
        std::array::from_fn(|queue| match tickets[queue] {
            ticket if ticket <= self.complete[queue] => ANY,
            ticket => (self.issued[queue] - ticket).min(u32::from(ANY) - 1) as u8,
        })
    }

    fn awaits_vgprs(&self) -> bool {
        QUEUES.iter().any(|&queue| self.last_load[queue] > self.complete[queue])
    }

    #[inline]
    fn wait_for_operands(&self, inst: &Inst, access: Accesses, wave: WaveSize) -> Wait {
        let (mut read, mut written, mut awaits_sgpr) = ([0; _], [0; _], false);
        let mut note = |latest: &mut Tickets, reg: Reg, length: u32| {
            if reg.is_vgpr() {
                for vgpr in 0..length as usize {
                    let tickets = self.tickets[(usize::from(reg.index()) + vgpr) % 256];
                    *latest = std::array::from_fn(|queue| latest[queue].max(tickets[queue]));
                }
            } else if self.sgprs != 0 {
                awaits_sgpr |= self.sgprs & scalar_bits(reg, length) != 0;
            }
        };
        inst.for_each_read(wave, |reg, length| note(&mut read, reg, length));
        inst.for_each_write(wave, |reg, length| note(&mut written, reg, length));
        if let Some(queue) = queue_of(inst, access, self.is_split).filter(|&queue| self.overtakes_none(inst, queue)) {
            written[queue] = 0;
        }
        let counts = self.counts_for(std::array::from_fn(|queue| read[queue].max(written[queue])));
        Wait { counts, for_scalars: awaits_sgpr, ..Wait::default() }
    }

    /// Whether a load is sure to write after the earlier ones of its queue, or beside them.
    #[inline]
    fn overtakes_none(&self, load: &Inst, queue: usize) -> bool {
        match queue {
            LDS => true,
            _ if self.is_split => {
                halves_of(load) & self.halves[usize::from(load.dst.index())] == 0 && halves_of(load) != 3
            }
            _ => !(self.is_sampling || load.op.is_sample()),
        }
    }

    fn wait_for_fence(&self, fence: &Inst) -> Wait {
        let due = self.accesses & Accesses::from_bits_truncate(fence.mods.imm as u8);
        let count = |kinds| if due.intersects(kinds) { 0 } else { ANY };
        Wait {
            counts: [
                count(Accesses::VECTOR_LOADS),
                count(Accesses::LDS),
                if self.is_split && self.is_sampling { count(Accesses::VECTOR_LOADS) } else { ANY },
            ],
            for_scalars: due.contains(Accesses::SCALAR_LOADS),
            for_stores: due.contains(Accesses::VECTOR_STORES),
            ..Wait::default()
        }
    }

    fn pass(&mut self, wait: Wait) {
        for queue in QUEUES.into_iter().filter(|&queue| wait.counts[queue] != ANY) {
            let oldest_left = self.issued[queue].saturating_sub(wait.counts[queue].into());
            self.complete[queue] = self.complete[queue].max(oldest_left);
        }
        self.is_sampling &= wait.counts[if self.is_split { SAMPLES } else { VECTOR }] != 0;
        if wait.counts[VECTOR] == 0 && !self.is_sampling {
            self.accesses -= Accesses::VECTOR_LOADS;
        }
        if wait.counts[LDS] == 0 {
            self.accesses -= Accesses::LDS;
        }
        if wait.for_scalars {
            self.accesses -= Accesses::SCALAR_LOADS;
            self.sgprs = 0;
        }
        if wait.for_stores {
            self.accesses -= Accesses::VECTOR_STORES;
        }
    }

    fn issue(&mut self, inst: &Inst, access: Accesses, wave: WaveSize) {
        self.accesses |= access & self.fenced;
        let Some(queue) = queue_of(inst, access, self.is_split) else {
            return inst.for_each_write(wave, |reg, length| {
                self.sgprs |= scalar_bits(reg, length);
                self.suspects[reg.0.into()..][..length as usize].fill(true);
            });
        };
        self.issued[queue] += 1;
        self.is_sampling |= inst.op.is_sample();
        inst.for_each_write(wave, |reg, length| {
            for vgpr in (usize::from(reg.index())..256).take(length as usize) {
                if self.is_split {
                    let is_awaited = self.tickets[vgpr][VECTOR] > self.complete[VECTOR];
                    self.halves[vgpr] = halves_of(inst) | if is_awaited { self.halves[vgpr] } else { 0 };
                }
                self.await_load(vgpr, queue, self.issued[queue]);
            }
        });
    }

    fn await_load(&mut self, vgpr: usize, queue: usize, ticket: u32) {
        self.tickets[vgpr][queue] = ticket;
        self.last_load[queue] = self.last_load[queue].max(ticket);
        self.candidates[vgpr / 64] |= 1 << (vgpr % 64);
        self.suspects[256 + vgpr] = true;
    }

    #[inline(never)]
    fn step_in_full(&mut self, inst: &Inst, wave: WaveSize) -> Wait {
        let access = access_of(inst);
        let mut wait = if inst.op == FENCE {
            self.wait_for_fence(inst)
        } else if self.sgprs != 0 || self.awaits_vgprs() {
            self.wait_for_operands(inst, access, wave)
        } else {
            Wait::default()
        };
        if wait.is_needed() {
            if !self.is_split && (wait.for_scalars || wait.counts[LDS] == 0) {
                (wait.for_scalars, wait.counts[LDS]) = (true, 0);
            }
            self.pass(wait);
        }
        if !access.is_empty() {
            self.issue(inst, access, wave);
        } else if inst.op == Op::global_inv {
            // It counts as a load, and the other waves of the workgroup may rely on it after the next fence.
            self.accesses |= Accesses::VECTOR_LOADS & self.fenced;
        }
        wait
    }

    /// Appends to the pool the union of one of its ranges with the VGPRs that await a load now, in ascending order.
    fn append_union(&mut self, (start, end): (u32, u32)) {
        let mut earlier = start as usize..end as usize;
        for word in 0..self.candidates.len() {
            let mut rest = self.candidates[word];
            while rest != 0 {
                let bit = rest.trailing_zeros() as usize;
                rest &= rest - 1;
                let vgpr = (word * 64 + bit) as u8;
                let mut counts = self.counts_for(self.tickets[usize::from(vgpr)]);
                if counts == [ANY; 3] {
                    self.candidates[word] &= !(1 << bit);
                    continue;
                }
                while let Some(&other) = self.pool[earlier.clone()].first().filter(|other| other.0 <= vgpr) {
                    earlier.start += 1;
                    if other.0 == vgpr { counts = stricter(counts, other.1) } else { self.pool.push(other) }
                }
                self.pool.push((vgpr, counts));
            }
        }
        self.pool.extend_from_within(earlier);
    }
}

impl Analysis for Scoreboard {
    type State = Outstanding;
    type Need = Wait;

    #[inline]
    fn step(&mut self, inst: &Inst, Machine { wave, .. }: Machine) -> Wait {
        if is_narrow(inst, wave) && inst.op != FENCE {
            let codes = codes(inst);
            if !codes.iter().fold(false, |any, &code| any | self.suspects[code]) {
                return Wait::default();
            }
            // The wait that follows clears them all.
            codes.iter().for_each(|&code| self.suspects[code] = false);
        }
        self.step_in_full(inst, wave)
    }

    fn join_into(&mut self, state: &mut Outstanding) -> bool {
        let mut grew = self.sgprs & !state.sgprs != 0 || !state.accesses.contains(self.accesses);
        grew |= self.is_sampling && !std::mem::replace(&mut state.is_sampling, true);
        state.sgprs |= self.sgprs;
        state.accesses |= self.accesses;
        if self.awaits_vgprs() {
            let start = self.pool.len();
            self.append_union(state.vgprs);
            if self.pool[start..] == self.pool[state.vgprs.0 as usize..state.vgprs.1 as usize] {
                self.pool.truncate(start);
            } else {
                state.vgprs = (start as u32, self.pool.len() as u32);
                grew = true;
            }
        }
        grew
    }

    fn resume(&mut self, state: &Outstanding) {
        // Every ticket so far counts as complete, and a fresh range has room for any count.
        self.complete = self.issued;
        self.issued = self.issued.map(|ticket| ticket + u32::from(ANY));
        self.candidates = [0; 4];
        let mut new_sgprs = state.sgprs & !self.sgprs;
        while new_sgprs != 0 {
            self.suspects[new_sgprs.trailing_zeros() as usize] = true;
            new_sgprs &= new_sgprs - 1;
        }
        (self.sgprs, self.accesses, self.is_sampling) = (state.sgprs, state.accesses, state.is_sampling);
        for index in state.vgprs.0..state.vgprs.1 {
            let (vgpr, counts) = self.pool[index as usize];
            self.halves[usize::from(vgpr)] = 3;
            for queue in QUEUES {
                self.await_load(vgpr.into(), queue, self.issued[queue] - u32::from(counts[queue]));
            }
        }
    }

    fn worst(&mut self) -> Outstanding {
        let start = self.pool.len() as u32;
        self.pool.extend((0..=u8::MAX).map(|vgpr| (vgpr, [0, 0, if self.is_split { 0 } else { ANY }])));
        Outstanding {
            sgprs: u128::MAX,
            accesses: self.fenced,
            is_sampling: true,
            vgprs: (start, self.pool.len() as u32),
        }
    }
}
