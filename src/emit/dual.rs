//! Makes dual-issue pairs of neighbouring vector instructions, where their registers allow it.

use super::branches::Span;
use crate::isa::{Features, Flags, Generation, Inst, Mods, Op, Reg, Traits, WaveSize, can_be_x, can_pair};

/// RDNA4 has the short dot product only as a half.
#[cold]
fn dot_as_half(&(mut inst): &Inst) -> Option<Inst> {
    inst.shrink(Generation::Rdna3);
    (inst.op != Op::v_dot2_f32_f16).then_some(inst)
}

#[inline]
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
        let is_near = vgprs.iter().any(|vgpr| vgpr.0.wrapping_sub(inst.dst.0) < 16);
        let length = if is_near && inst.writes_dst() { inst.dst_dwords(WaveSize::W32) } else { 0 };
        let [first, second] = vgprs.map(|vgpr| u8::from(u32::from(vgpr.0.wrapping_sub(inst.dst.0)) < length));
        let written = first | second << 1;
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
fn may_lose_interlock([x, y]: &[Inst; 2], earlier: &[Inst]) -> bool {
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
    if (first.dst.0 ^ second.dst.0) & 1 == 0 || second.src.contains(&first.dst) {
        return None;
    }
    let as_half = |inst: &Inst| if inst.op == Op::v_dot2_f32_f16 { dot_as_half(inst) } else { Some(*inst) };
    let (first, second) = (as_half(first)?, as_half(second)?);
    let [x, y] = if can_be_x(first.op)? { [first, second] } else { [second, first] };
    let commuted = |inst: Inst| inst.commuted().filter(|other| other.fits_short_form());
    let fits = |pair: &[Inst; 2]| {
        can_pair(&pair[0], &pair[1], generation).is_ok()
            && !(generation.has(Features::PAIR_INTERLOCK_HAZARD) && may_lose_interlock(pair, earlier))
    };
    let with_x = |x: Inst| Some([x, y]).filter(fits).or_else(|| Some([x, commuted(y)?]).filter(fits));
    with_x(x).or_else(|| with_x(commuted(x)?))
}

/// Marks the first of each pair. It is X, unless it may only be Y.
pub(super) fn pair_up(insts: &mut [Inst], spans: &[Span], generation: Generation) {
    for span in spans {
        let (insts, mut is_waiting) = (&mut insts[span.insts()], false);
        for index in 0..insts.len() {
            let follows = std::mem::replace(&mut is_waiting, can_be_half(&insts[index]));
            let Some([x, y]) = (follows && is_waiting)
                .then(|| pair(&insts[..index - 1], &insts[index - 1], &insts[index], generation))
                .flatten()
            else {
                continue;
            };
            // The analyses go by the order of the program, in which the second may overwrite a source of the first.
            let (mut first, second) = if x.dst == insts[index].dst { (y, x) } else { (x, y) };
            first.mods.flags = Flags::DUAL;
            (insts[index - 1], insts[index], is_waiting) = (first, second, false);
        }
    }
}
