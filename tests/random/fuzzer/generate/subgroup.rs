//! Operations across lanes. What comes from an inactive lane is never used.

use spirv::{BuiltIn, GroupOperation, Op};

use super::super::ast::*;
use super::Generator;
use super::expression::{Shape, below, built_in};

const SCAN_KINDS: [GroupOperation; 3] =
    [GroupOperation::Reduce, GroupOperation::InclusiveScan, GroupOperation::ExclusiveScan];

fn ballot(query: BallotQuery, condition: Expr) -> Expr {
    Expr::new(Type::U32, Operation::Ballot(query), [condition])
}

pub fn broadcast_first(value: Expr) -> Expr {
    Expr::new(value.ty, Operation::Subgroup(Op::GroupNonUniformBroadcastFirst), [value])
}

impl Generator {
    pub(super) fn wants_subgroup_operation(&mut self) -> bool {
        self.place.may_cross_lanes && self.chance(self.style.subgroup)
    }

    pub(super) fn subgroup_operation(&mut self, ty: Type, shape: Shape) -> Expr {
        use Op::*;
        let operand = Shape { is_uniform: self.chance(20), ..shape };
        let subgroup = |op, args: &[Expr]| Expr::new(ty, Operation::Subgroup(op), args);
        let kind = if shape.is_uniform { GroupOperation::Reduce } else { self.pick(&SCAN_KINDS) };
        match (self.rng.u32(..10), ty) {
            (0..2, _) => broadcast_first(self.value(ty, operand)),
            (2, _) => {
                let end = self.pick(&[BallotQuery::Lowest, BallotQuery::Highest]);
                subgroup(
                    GroupNonUniformBroadcast,
                    &[self.value(ty, operand), ballot(end, Expr::constant(Type::Bool, 1))],
                )
            }
            (3 | 4, _) if !shape.is_uniform => self.shuffle(ty, operand),
            (3..6, Type::Bool) => {
                subgroup(self.pick(&[GroupNonUniformAll, GroupNonUniformAny]), &[self.value(ty, operand)])
            }
            (6, Type::Bool) => {
                let compared = self.any_type();
                let compared = if compared.is_float() { Type::Bool } else { compared };
                subgroup(GroupNonUniformAllEqual, &[self.value(compared, operand)])
            }
            (7, Type::Bool) if !shape.is_uniform => subgroup(GroupNonUniformElect, &[]),
            (5 | 6, Type::U32) => ballot(BallotQuery::Count(kind), self.value(Type::Bool, operand)),
            (7, Type::U32) => ballot(BallotQuery::Word(self.pick(&[0, 0, 1, 1, 2])), self.value(Type::Bool, operand)),
            _ => self.scan(ty, kind, operand),
        }
    }

    fn scan(&mut self, ty: Type, kind: GroupOperation, shape: Shape) -> Expr {
        use Op::*;
        let op = self.pick(match ty {
            Type::Bool => &[GroupNonUniformLogicalAnd, GroupNonUniformLogicalOr, GroupNonUniformLogicalXor],
            _ => &[
                GroupNonUniformIAdd,
                GroupNonUniformIAdd,
                GroupNonUniformIMul,
                GroupNonUniformUMin,
                GroupNonUniformUMax,
                GroupNonUniformSMin,
                GroupNonUniformSMax,
                GroupNonUniformBitwiseAnd,
                GroupNonUniformBitwiseOr,
                GroupNonUniformBitwiseXor,
            ],
        });
        let cluster = self.chance(20).then(|| 1 << self.rng.u32(..=self.wave_size.ilog2()));
        let kind = if cluster.is_some() { GroupOperation::ClusteredReduce } else { kind };
        Expr::new(ty, Operation::Scan(op, kind, cluster), [self.value(ty, shape)])
    }

    fn shuffle(&mut self, ty: Type, shape: Shape) -> Expr {
        use Op::*;
        let (own, lanes) = (built_in(BuiltIn::SubgroupLocalInvocationId, None), self.wave_size);
        let word = |value: u32| Expr::constant(Type::U32, value.into());
        let (distance, in_quad) =
            (self.value_below(Type::U32, lanes, Shape { depth: 0, is_uniform: true }), self.rng.u32(..4));
        let distance = if distance.args.is_empty() { distance } else { broadcast_first(distance) };
        let (op, given, source) = match self.rng.u32(..7) {
            0 => (GroupNonUniformShuffleXor, distance.clone(), own.with(BitwiseXor, distance)),
            1 => (GroupNonUniformShuffleUp, distance.clone(), own.with(ISub, distance)),
            2 => (GroupNonUniformShuffleDown, distance.clone(), own.with(IAdd, distance)),
            3 => (GroupNonUniformQuadSwap, word(in_quad % 3), own.with(BitwiseXor, word(in_quad % 3 + 1))),
            4 => {
                (GroupNonUniformQuadBroadcast, word(in_quad), own.with(BitwiseAnd, word(!3)).with(IAdd, word(in_quad)))
            }
            _ => {
                let source = below(self.value(Type::U32, shape.shallow()), lanes);
                (GroupNonUniformShuffle, source.clone(), source)
            }
        };
        let exists = Expr::core(Type::Bool, ULessThan, [source.clone(), word(lanes)]);
        let bit = [Expr::constant(Type::Bool, 1), below(source, lanes)];
        let is_active = exists.with(LogicalAnd, Expr::new(Type::Bool, Operation::Ballot(BallotQuery::Bit), bit));
        let shuffled = Expr::new(ty, Operation::Subgroup(op), [self.value(ty, shape), given]);
        Expr::core(ty, Select, [is_active, shuffled, self.value(ty, Shape { depth: 0, ..shape })])
    }
}
