//! Makes dual-issue pairs of nearby vector instructions, where their registers allow it.

use super::Code;
use super::branches::Span;
use super::operands::{codes, is_narrow};
use crate::isa::{Features, Flags, Generation, Inst, Mods, Op, Reg, Traits, WaveSize, can_be_x, can_pair};

/// How far on a partner is looked for. The scheduler has put one next in line, but its registers may not suit.
const REACH: usize = 5;

/// RDNA4 has the short dot product only as a half.
#[cold]
fn dot_as_half(&(mut inst): &Inst) -> Option<Inst> {
    inst.shrink(Generation::Rdna3);
    (inst.op != Op::v_dot2_f32_f16).then_some(inst)
}

#[inline(always)]
fn can_be_half(inst: &Inst) -> bool {
    can_be_x(inst.op).is_some() && inst.mods == Mods::default() && inst.fits_short_form()
        || inst.op == Op::v_dot2_f32_f16 && dot_as_half(inst).is_some()
}

/// The hardware counts no more vector instructions than this in flight.
const MOST_IN_FLIGHT: usize = 15;

/// Whether a vector instruction may still be computing one of these VGPRs after `earlier`, the start of a block.
#[inline(never)]
fn may_be_in_flight(vgprs: [Reg; 2], earlier: &[Inst]) -> bool {
    let (mut issued, mut unknown) = (0, 0b11);
    for inst in earlier.iter().rev().take(8 * MOST_IN_FLIGHT) {
        let distances = vgprs.map(|vgpr| u32::from(vgpr.0.wrapping_sub(inst.dst.code())));
        let mut written = 0;
        if distances[0].min(distances[1]) < 16 && inst.writes_dst() {
            let length = if is_narrow(inst, WaveSize::W32) { 1 } else { inst.dst_dwords(WaveSize::W32) };
            written = u8::from(distances[0] < length) | u8::from(distances[1] < length) << 1;
        }
        if inst.op.is_valu() {
            if written & unknown != 0 || inst.op.has(Traits::SWAPS) {
                return true;
            }
            issued += usize::from(!inst.mods.flags.contains(Flags::DUAL));
        } else if inst.op.has(Traits::LOAD) && !inst.op.has(Traits::WRITES_HALF) {
            unknown &= !written;
        }
        if unknown == 0 || issued > MOST_IN_FLIGHT {
            return false;
        }
    }
    true
}

/// Of two VGPRs of like parity in the same place, RDNA3 and 3.5 may read one before its result has arrived.
#[inline]
fn may_lose_interlock(x: &Inst, y: &Inst, earlier: &[Inst]) -> bool {
    let alike = |place: usize| {
        let (a, b) = (x.src[place], y.src[place]);
        (a.is_vgpr() && b.is_vgpr() && (a.0 ^ b.0) & 1 == 0).then_some([a, b])
    };
    (0..2).filter_map(alike).any(|vgprs| may_be_in_flight(vgprs, earlier))
}

/// Before RDNA4, both read before either writes, so they can stand in either order.
/// Exchanging sources may part their banks.
#[inline]
fn pair(earlier: &[Inst], first: &Inst, second: &Inst, generation: Generation) -> Option<[Inst; 2]> {
    let as_half = |inst: &Inst| if inst.op == Op::v_dot2_f32_f16 { dot_as_half(inst) } else { Some(*inst) };
    let (first, second) = (as_half(first)?, as_half(second)?);
    let [x, y] = if can_be_x(first.op)? { [first, second] } else { [second, first] };
    let commuted = |inst: Inst| inst.commuted().filter(|other| other.fits_short_form());
    let has_hazard = generation.has(Features::PAIR_INTERLOCK_HAZARD);
    let fits =
        |x: &Inst, y: &Inst| can_pair(x, y, generation).is_ok() && !(has_hazard && may_lose_interlock(x, y, earlier));
    let with_x =
        |x: Inst| if fits(&x, &y) { Some([x, y]) } else { commuted(y).filter(|y| fits(&x, y)).map(|y| [x, y]) };
    with_x(x).or_else(|| with_x(commuted(x)?))
}

/// Whether a half may go before a vector instruction that can be passed.
#[inline]
fn is_independent(half: &Inst, other: &Inst) -> bool {
    let [result, mask, sources @ ..] = codes(other);
    let is_written = |source: &Reg| *source != Reg::NONE && [result, mask].contains(&source.code().into());
    let own = half.dst.code().into();
    result != own && !sources.contains(&own) && !half.src.iter().any(is_written)
}

bitflags::bitflags! {
    /// What an instruction is to the search for a partner.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(super) struct Role: u8 {
        const EVEN_HALF = 1;
        const ODD_HALF = 1 << 1;
        const HALF = Self::EVEN_HALF.bits() | Self::ODD_HALF.bits();
        const PASSABLE = 1 << 2;
    }
}

#[inline(always)]
fn role(inst: &Inst) -> Role {
    if !inst.op.is_valu() {
        return Role::empty();
    }
    let half = u8::from(can_be_half(inst)) << (inst.dst.0 & 1);
    Role::from_bits_retain(half) | if is_narrow(inst, WaveSize::W32) { Role::PASSABLE } else { Role::empty() }
}

/// Pairs the first of `insts` with the last, if that may pass those between.
#[inline(never)]
fn try_partner(earlier: &[Inst], insts: &[Inst], generation: Generation) -> Option<[Inst; 2]> {
    let [first, between @ .., second] = insts else { return None };
    // It should not come to wait for a result, which would hold up the first too.
    let is_ready = || earlier.iter().rev().take(2).all(|other| !second.src.contains(&other.dst));
    let can_move = || between.is_empty() || is_ready() && between.iter().all(|other| is_independent(second, other));
    (!second.src.contains(&first.dst) && can_move()).then(|| pair(earlier, first, second, generation))?
}

/// Marks the first of each pair. It is X, unless it may only be Y.
pub(super) fn pair_up(code: &mut Code, spans: &[Span], roles: &mut Vec<Role>) {
    let generation = code.machine.generation;
    roles.clear();
    roles.extend(code.insts.iter().map(role));
    for span in spans {
        let (insts, roles) = (&mut code.insts[span.insts()], &mut roles[span.insts()]);
        for index in 0..roles.len() {
            // The results must differ in parity.
            let wanted = Role::HALF - roles[index];
            if wanted == Role::HALF {
                continue;
            }
            for later in index + 1..roles.len().min(index + 1 + REACH) {
                if roles[later].intersects(wanted)
                    && let Some([x, y]) = try_partner(&insts[..index], &insts[index..=later], generation)
                {
                    // The analyses go by the order of the program, in which the second may overwrite a source of the first.
                    let (mut first, second) = if x.dst == insts[index].dst { (x, y) } else { (y, x) };
                    first.mods.flags = Flags::DUAL;
                    for place in (index + 1..later).rev() {
                        (insts[place + 1], roles[place + 1]) = (insts[place], roles[place]);
                    }
                    code.origins.move_back(span.insts().start + index + 1, later - index - 1);
                    (insts[index], insts[index + 1], roles[index + 1]) = (first, second, Role::empty());
                    break;
                }
                if !roles[later].contains(Role::PASSABLE) {
                    break;
                }
            }
        }
    }
}
