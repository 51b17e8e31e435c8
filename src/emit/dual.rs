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
        let is_near = vgprs.iter().any(|vgpr| vgpr.0.wrapping_sub(inst.dst.code()) < 16);
        let length = if is_near && inst.writes_dst() { inst.dst_dwords(WaveSize::W32) } else { 0 };
        let [first, second] = vgprs.map(|vgpr| u8::from(u32::from(vgpr.0.wrapping_sub(inst.dst.code())) < length));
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

/// Whether a half may go before a vector instruction that can be passed.
#[inline]
fn is_independent(half: &Inst, other: &Inst) -> bool {
    let [result, mask, sources @ ..] = codes(other);
    let is_written = |source: &Reg| *source != Reg::NONE && [result, mask].contains(&source.code().into());
    let own = half.dst.code().into();
    result != own && !sources.contains(&own) && !half.src.iter().any(is_written)
}

/// For the first of `insts`: how far on its partner lies, and the pair.
#[inline]
fn find_partner(earlier: &[Inst], insts: &[Inst], generation: Generation) -> Option<(usize, [Inst; 2])> {
    for (distance, inst) in insts.iter().enumerate().take(REACH + 1).skip(1) {
        // It should not come to wait for a result, which would hold up the first too.
        let is_ready = || earlier.iter().rev().take(2).all(|other| !inst.src.contains(&other.dst));
        let can_move = || distance == 1 || insts[1..distance].iter().all(|it| is_independent(inst, it)) && is_ready();
        if can_be_half(inst)
            && can_move()
            && let Some(pair) = pair(earlier, &insts[0], inst, generation)
        {
            return Some((distance, pair));
        }
        if !(inst.op.is_valu() && is_narrow(inst, WaveSize::W32)) {
            break;
        }
    }
    None
}

/// Marks the first of each pair. It is X, unless it may only be Y.
pub(super) fn pair_up(code: &mut Code, spans: &[Span]) {
    let generation = code.machine.generation;
    for span in spans {
        let (insts, mut index) = (&mut code.insts[span.insts()], 0);
        while index + 1 < insts.len() {
            let (earlier, rest) = insts.split_at(index);
            index += 1;
            let partner = can_be_half(&rest[0]).then(|| find_partner(earlier, rest, generation));
            let Some((distance, [x, y])) = partner.flatten() else { continue };
            // The analyses go by the order of the program, in which the second may overwrite a source of the first.
            let (mut first, second) = if x.dst == rest[0].dst { (x, y) } else { (y, x) };
            first.mods.flags = Flags::DUAL;
            if distance > 1 {
                insts[index..index + distance].rotate_right(1);
                code.origins.move_back(span.insts().start + index, distance - 1);
            }
            (insts[index - 1], insts[index]) = (first, second);
            index += 1;
        }
    }
}
