//! What the operations between the active lanes of a wave mean.

use spirv::{GroupOperation, Op};

use super::super::ast::{BallotQuery, Expr, Operation, Type};
use super::operation::combine;
use super::{Lanes, Mask, lanes_of, per_lane};

pub fn apply(expr: &Expr, args: &[Lanes], active: Mask) -> Lanes {
    match expr.operation {
        Operation::Subgroup(op) => exchange(op, args, active),
        Operation::Scan(op, kind, cluster) => scan(op, kind, cluster.unwrap_or(64) as usize, expr.ty, &args[0], active),
        Operation::Ballot(query) => {
            let ballot = lanes_of(active).try_fold(0, |ballot, lane| Some(ballot | args[0][lane]? << lane));
            per_lane(active, |lane| ask_ballot(query, ballot?, lane, args))
        }
        other => unreachable!("{other:?} stays in its lane"),
    }
}

fn ask_ballot(query: BallotQuery, ballot: Mask, lane: usize, args: &[Lanes]) -> Option<u64> {
    let count = |mask: Mask| Some((ballot & mask).count_ones().into());
    match query {
        BallotQuery::Word(index) => Some((u128::from(ballot) >> (32 * index)) as u32 as u64),
        BallotQuery::Count(GroupOperation::Reduce) => count(!0),
        BallotQuery::Count(GroupOperation::InclusiveScan) => count(!(!1 << lane)),
        BallotQuery::Count(_) => count(!(!0 << lane)),
        BallotQuery::Bit => Some(ballot.checked_shr(args[1][lane]? as u32)? & 1),
        BallotQuery::Lowest => lanes_of(ballot).next().map(|lane| lane as u64),
        BallotQuery::Highest => ballot.checked_ilog2().map(u64::from),
    }
}

fn exchange(op: Op, args: &[Lanes], active: Mask) -> Lanes {
    use Op::*;
    let first = active.trailing_zeros() as usize;
    let all_equal = |values: &Lanes, wanted: Option<u64>| {
        lanes_of(active).try_fold(true, |equal, lane| Some(equal & (values[lane]? == wanted?)))
    };
    let vote = match op {
        GroupNonUniformElect => return per_lane(active, |lane| Some((lane == first).into())),
        GroupNonUniformBroadcastFirst => return per_lane(active, |_| args[0][first]),
        GroupNonUniformAll => all_equal(&args[0], Some(1)),
        GroupNonUniformAny => all_equal(&args[0], Some(0)).map(|none| !none),
        GroupNonUniformAllEqual => all_equal(&args[0], args[0][first]),
        _ => {
            let is_defined = op == GroupNonUniformShuffle || all_equal(&args[1], args[1][first]) == Some(true);
            return per_lane(active, |lane| {
                let source = source_lane(op, lane, args[1][lane].filter(|_| is_defined)? as usize)?;
                *args[0].get(source).filter(|_| active >> source & 1 == 1)?
            });
        }
    };
    per_lane(active, |_| vote.map(u64::from))
}

fn source_lane(op: Op, lane: usize, given: usize) -> Option<usize> {
    match op {
        Op::GroupNonUniformShuffle | Op::GroupNonUniformBroadcast => Some(given),
        Op::GroupNonUniformShuffleXor => Some(lane ^ given),
        Op::GroupNonUniformShuffleUp => lane.checked_sub(given),
        Op::GroupNonUniformShuffleDown => Some(lane + given),
        Op::GroupNonUniformQuadBroadcast => (given < 4).then_some(lane & !3 | given),
        Op::GroupNonUniformQuadSwap => (given < 3).then_some(lane ^ (given + 1)),
        _ => unreachable!("{op:?} reads no other lane"),
    }
}

fn identity(op: Op, ty: Type) -> u64 {
    use Op::*;
    match op {
        GroupNonUniformIMul => 1,
        GroupNonUniformBitwiseAnd | GroupNonUniformLogicalAnd | GroupNonUniformUMin => ty.ones(),
        GroupNonUniformSMin => ty.ones() / 2,
        GroupNonUniformSMax => ty.ones() / 2 + 1,
        GroupNonUniformFMin => ty.float_bits(f64::INFINITY),
        GroupNonUniformFMax => ty.float_bits(f64::NEG_INFINITY),
        _ => 0,
    }
}

fn scan(op: Op, kind: GroupOperation, cluster: usize, ty: Type, values: &Lanes, active: Mask) -> Lanes {
    let mut totals = [Some(identity(op, ty)); 64];
    let prefixes = per_lane(active, |lane| {
        let before = totals[lane / cluster];
        let after = before.zip(values[lane]).and_then(|(total, value)| combine(op, ty, total, value));
        totals[lane / cluster] = after;
        if kind == GroupOperation::ExclusiveScan { before } else { after }
    });
    match kind {
        GroupOperation::InclusiveScan | GroupOperation::ExclusiveScan => prefixes,
        _ => per_lane(active, |lane| totals[lane / cluster]),
    }
}
