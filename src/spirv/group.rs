//! Subgroup operations.

use spirv::{GroupOperation, Op as SpirvOp};

use super::types::{Class, Scalar};
use super::values::Scalars;
use super::words::Inst;
use super::{Translator, unsupported};
use crate::Result;
use crate::error::{ensure, error};
use crate::ir::{Op, Relation, Scan, ScanKind, Type, Value, WITH_HELPERS};

const NONE: Value = Value::NONE;

/// The instruction of SPIR-V 1.3 that an older extension's stands for. The older ones have no scope operand.
fn successor(op: SpirvOp) -> Option<SpirvOp> {
    use SpirvOp::*;
    Some(match op {
        SubgroupBallotKHR => GroupNonUniformBallot,
        SubgroupFirstInvocationKHR => GroupNonUniformBroadcastFirst,
        SubgroupReadInvocationKHR => GroupNonUniformBroadcast,
        SubgroupAllKHR => GroupNonUniformAll,
        SubgroupAnyKHR => GroupNonUniformAny,
        SubgroupAllEqualKHR => GroupNonUniformAllEqual,
        GroupNonUniformQuadAllKHR | GroupNonUniformQuadAnyKHR => op,
        _ => return None,
    })
}

#[inline]
pub fn is_group_operation(op: SpirvOp) -> bool {
    use SpirvOp::*;
    op as u32 >= GroupNonUniformElect as u32
        && (op as u32 <= GroupNonUniformQuadSwap as u32 || op == GroupNonUniformRotateKHR || successor(op).is_some())
}

fn scan_operation(op: SpirvOp) -> Option<(Class, Op)> {
    use SpirvOp::*;
    Some(match op {
        GroupNonUniformIAdd => (Class::Int, Op::Add),
        GroupNonUniformIMul => (Class::Int, Op::Mul),
        GroupNonUniformSMin => (Class::Int, Op::SMin),
        GroupNonUniformUMin => (Class::Int, Op::UMin),
        GroupNonUniformSMax => (Class::Int, Op::SMax),
        GroupNonUniformUMax => (Class::Int, Op::UMax),
        GroupNonUniformBitwiseAnd => (Class::Int, Op::And),
        GroupNonUniformBitwiseOr => (Class::Int, Op::Or),
        GroupNonUniformBitwiseXor => (Class::Int, Op::Xor),
        GroupNonUniformFAdd => (Class::Float, Op::FAdd),
        GroupNonUniformFMul => (Class::Float, Op::FMul),
        GroupNonUniformFMin => (Class::Float, Op::FMin),
        GroupNonUniformFMax => (Class::Float, Op::FMax),
        GroupNonUniformLogicalAnd => (Class::Bool, Op::And),
        GroupNonUniformLogicalOr => (Class::Bool, Op::Or),
        GroupNonUniformLogicalXor => (Class::Bool, Op::Xor),
        _ => return None,
    })
}

impl Translator<'_> {
    pub(super) fn group_operation(&mut self, inst: Inst) -> Result<()> {
        use SpirvOp::*;
        let (op, first) = successor(inst.op).map_or((inst.op, 3), |op| (op, 2));
        let operands = Inst { op, at: inst.at, operands: inst.from(first) };
        self.b.exactness = 0;
        let result = match op {
            _ if let Some((class, op)) = scan_operation(op) => self.scan(operands, class, op)?,
            GroupNonUniformBroadcast
            | GroupNonUniformBroadcastFirst
            | GroupNonUniformShuffle
            | GroupNonUniformShuffleXor
            | GroupNonUniformShuffleUp
            | GroupNonUniformShuffleDown
            | GroupNonUniformQuadBroadcast
            | GroupNonUniformQuadSwap
            | GroupNonUniformRotateKHR => self.exchange(operands)?,
            GroupNonUniformBallot => {
                let (condition, _) = self.scalar(operands.word(0), Class::Bool)?;
                let mask = self.b.ballot(condition);
                self.mask_to_vector(mask)
            }
            GroupNonUniformBallotBitCount | GroupNonUniformBallotFindLSB | GroupNonUniformBallotFindMSB => {
                let (number, to) = (self.group_scalar(operands)?, self.t.types[self.result_type(inst)?].scalar.ir);
                Scalars::from_iter([self.b.resize(number, 32, false, to)])
            }
            _ => Scalars::from_iter([self.group_scalar(operands)?]),
        };
        self.set_scalars(inst, &result)
    }

    pub(super) fn numbers_or_booleans(&mut self, id: u32) -> Result<(Scalars, Scalar)> {
        let operand = self.operand(id)?;
        let class = self.t.types[operand.ty].scalar.class;
        self.scalars(id, if class == Class::Other { Class::Int } else { class })
    }

    /// A ballot's bits that stand for lanes.
    fn ballot_operand(&mut self, id: u32) -> Result<Value> {
        let (words, scalar) = self.scalars(id, Class::Int)?;
        ensure!(words.len() == 4 && scalar.width == 32, Invalid, "id {id} is no ballot");
        let high = if self.b.env.lanes == 64 { words[1] } else { self.b.int(0) };
        Ok(self.b.join(words[0], high))
    }

    fn group_scalar(&mut self, inst: Inst) -> Result<Value> {
        use SpirvOp::*;
        Ok(match inst.op {
            GroupNonUniformElect => self.b.place(Op::Elect, Type::Bool, [NONE; 3], 0),
            GroupNonUniformAll | GroupNonUniformAny | GroupNonUniformQuadAllKHR | GroupNonUniformQuadAnyKHR => {
                let (condition, _) = self.scalar(inst.word(0), Class::Bool)?;
                match inst.op {
                    GroupNonUniformAll => self.b.all(condition),
                    GroupNonUniformAny => self.b.any(condition),
                    GroupNonUniformQuadAllKHR => {
                        self.b.scan(Scan { op: Op::And, kind: ScanKind::Reduce(4) }, condition, 32)
                    }
                    _ => self.b.scan(Scan { op: Op::Or, kind: ScanKind::Reduce(4) }, condition, 32),
                }
            }
            GroupNonUniformAllEqual => {
                let (values, scalar) = self.numbers_or_booleans(inst.word(0))?;
                let (b, mut same) = (&mut *self.b, NONE);
                for value in values {
                    let value = if scalar.class == Class::Bool { b.bool_to_int(value) } else { value };
                    let value = if scalar.class == Class::Int { b.extend(value, scalar.width, false) } else { value };
                    let first = b.exchange(Op::ReadFirst, value, NONE, 0);
                    let equal = if scalar.class == Class::Float {
                        b.compare_floats(Relation::EQ, value, first)
                    } else {
                        b.compare(Relation::EQ, value, first)
                    };
                    same = if same == NONE { equal } else { b.binary(Op::And, same, equal) };
                }
                b.all(same)
            }
            GroupNonUniformBallotBitCount => {
                let mask = self.ballot_operand(inst.word(1))?;
                if inst.word(0) == GroupOperation::Reduce as u32 {
                    return Ok(self.b.bit_count(mask));
                }
                let below = self.b.lanes_below(mask);
                if inst.word(0) == GroupOperation::ExclusiveScan as u32 {
                    return Ok(below);
                }
                let lane = self.b.lane();
                let own = self.b.test_bit(mask, lane);
                let own = self.b.bool_to_int(own);
                self.b.binary(Op::Add, below, own)
            }
            op => {
                let mask = self.ballot_operand(inst.word(0))?;
                let bit = match op {
                    GroupNonUniformBallotFindLSB => return Ok(self.b.count_zeros(Op::TrailingZeros, mask)),
                    GroupNonUniformBallotFindMSB => return Ok(self.b.highest_bit(mask)),
                    GroupNonUniformInverseBallot => self.b.lane(),
                    GroupNonUniformBallotBitExtract => self.index(inst.word(1))?,
                    _ => return Err(unsupported(op)),
                };
                self.b.test_bit(mask, bit)
            }
        })
    }

    fn cluster_size(&mut self, id: u32) -> Result<u32> {
        let size = self.constant_integer(id)?;
        ensure!(size.is_power_of_two(), Invalid, "a cluster of {size} lanes");
        Ok(size.min(self.b.env.lanes.into()) as u32)
    }

    fn exchange(&mut self, inst: Inst) -> Result<Scalars> {
        use SpirvOp::*;
        let (values, _) = self.numbers_or_booleans(inst.word(0))?;
        if inst.op == GroupNonUniformBroadcastFirst {
            return Ok(values
                .into_iter()
                .map(|value| self.b.exchange(Op::ReadFirst, value, NONE, WITH_HELPERS))
                .collect());
        }
        let (given, own) = (self.index(inst.word(1))?, self.b.lane());
        let lane = match inst.op {
            GroupNonUniformBroadcast => self.b.unary(Op::Uniform, given),
            GroupNonUniformShuffle => given,
            GroupNonUniformShuffleXor => self.b.binary(Op::Xor, own, given),
            GroupNonUniformShuffleUp => self.b.binary(Op::Sub, own, given),
            GroupNonUniformShuffleDown => self.b.binary(Op::Add, own, given),
            GroupNonUniformQuadSwap => {
                let mask = self.b.with_constant(Op::Add, given, 1);
                self.b.binary(Op::Xor, own, mask)
            }
            _ => {
                let (cluster, within) = match (inst.op, inst.word(2)) {
                    (GroupNonUniformQuadBroadcast, _) => (4, given),
                    (_, 0) => (self.b.env.lanes, self.b.binary(Op::Add, own, given)),
                    (_, size) => (self.cluster_size(size)?, self.b.binary(Op::Add, own, given)),
                };
                let inside = u64::from(cluster - 1);
                let (first, within) =
                    (self.b.with_constant(Op::And, own, !inside), self.b.with_constant(Op::And, within, inside));
                self.b.binary(Op::Or, first, within)
            }
        };
        Ok(values.into_iter().map(|value| self.b.exchange(Op::Shuffle, value, lane, 0)).collect())
    }

    fn scan(&mut self, inst: Inst, class: Class, op: Op) -> Result<Scalars> {
        let kind = match GroupOperation::from_u32(inst.word(0)) {
            Some(GroupOperation::Reduce) => ScanKind::Reduce(self.b.env.lanes as u8),
            Some(GroupOperation::ClusteredReduce) => ScanKind::Reduce(self.cluster_size(inst.word(2))? as u8),
            Some(GroupOperation::InclusiveScan) => ScanKind::Inclusive,
            Some(GroupOperation::ExclusiveScan) => ScanKind::Exclusive,
            _ => return Err(error!(Unsupported, "group operation {}", inst.word(0))),
        };
        let (values, scalar) = self.scalars(inst.word(1), class)?;
        let scan_one = |value| {
            let compares = matches!(op, Op::SMin | Op::SMax | Op::UMin | Op::UMax);
            let value =
                if compares { self.b.extend(value, scalar.width, matches!(op, Op::SMin | Op::SMax)) } else { value };
            self.b.scan(Scan { op, kind }, value, scalar.width)
        };
        Ok(values.into_iter().map(scan_one).collect())
    }
}
