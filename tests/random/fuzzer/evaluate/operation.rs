//! What the operations of one invocation mean. `None` is an undefined or an inexact result.

use spirv::{GlslStd450Op, Op};

use super::super::ast::{Expr, Operation, Type};

fn signed(ty: Type, bits: u64) -> i64 {
    let unused = 64 - ty.bits();
    (bits << unused) as i64 >> unused
}

fn exact(ty: Type, value: f64) -> Option<u64> {
    Some(ty.float_bits(value)).filter(|&bits| value.is_finite() && ty.float_value(bits) == value)
}

/// The sign of a float's zero is the compiler's choice, so nothing may look at it.
fn visible_bits(ty: Type, bits: u64) -> Option<u64> {
    (!ty.is_float() || ty.float_value(bits) != 0.0).then_some(bits)
}

pub fn apply(expr: &Expr, args: [u64; 4]) -> Option<u64> {
    let (ty, from) = (expr.ty, expr.args[0].ty);
    let result = match expr.operation {
        Operation::Core(op) => return core(op, ty, from, args),
        Operation::Glsl(op) if from.is_float() => return float_function(op, ty, args.map(|arg| ty.float_value(arg))),
        Operation::Glsl(op) => integer_function(op, ty, args)?,
        Operation::SecondResult(op) => second_result(op, ty, args[0], args[1]),
        Operation::Pack => {
            let mut parts = args[..expr.args.len()].iter().rev();
            parts.try_fold(0, |high, &part| Some(high << from.bits() | visible_bits(from, part)?))?
        }
        Operation::Part(index) => args[0] >> (index * ty.bits()),
        other => unreachable!("{other:?} needs more than its arguments"),
    };
    Some(result & ty.ones())
}

/// `from` is the type of the first argument.
pub fn core(op: Op, ty: Type, from: Type, args: [u64; 4]) -> Option<u64> {
    let [a, b, c, d] = args;
    let (x, y) = (signed(from, a), signed(from, b));
    let count = || (b < from.bits().into()).then_some(b);
    let signed_divisor = || (y != 0 && (y != -1 || a != from.ones() / 2 + 1)).then_some(y);
    let field = |offset: u64, width: u64| (offset + width <= 32).then(|| ((1 << width) - 1) << offset);
    let result = match op {
        Op::Bitcast => visible_bits(from, a)?,
        _ if from.is_float() => return float(op, ty, from.float_value(a), from.float_value(b)),
        Op::IAdd => a.wrapping_add(b),
        Op::ISub => a.wrapping_sub(b),
        Op::IMul => a.wrapping_mul(b),
        Op::SNegate => a.wrapping_neg(),
        Op::UDiv => a.checked_div(b)?,
        Op::UMod => a.checked_rem(b)?,
        Op::SDiv => (x / signed_divisor()?) as u64,
        Op::SRem => (x % signed_divisor()?) as u64,
        Op::SMod => {
            let rest = x % signed_divisor()?;
            (if rest != 0 && (rest < 0) != (y < 0) { rest + y } else { rest }) as u64
        }
        Op::BitwiseAnd | Op::LogicalAnd => a & b,
        Op::BitwiseOr | Op::LogicalOr => a | b,
        Op::BitwiseXor | Op::LogicalNotEqual => a ^ b,
        Op::Not | Op::LogicalNot => !a,
        Op::ShiftLeftLogical => a << count()?,
        Op::ShiftRightLogical => a >> count()?,
        Op::ShiftRightArithmetic => (x >> count()?) as u64,
        Op::BitCount => a.count_ones().into(),
        Op::BitReverse => a.reverse_bits() >> (64 - ty.bits()),
        Op::BitFieldUExtract => (a & field(b, c)?) >> b,
        Op::BitFieldSExtract => {
            let bits = (a & field(b, c)?) >> b;
            if c > 0 && bits >> (c - 1) == 1 { bits | u64::MAX << c } else { bits }
        }
        Op::BitFieldInsert => a & !field(c, d)? | b << c & field(c, d)?,
        Op::UConvert => a,
        Op::SConvert => x as u64,
        Op::ConvertUToF => exact(ty, a as f64)?,
        Op::ConvertSToF => exact(ty, x as f64)?,
        Op::IEqual | Op::LogicalEqual => (a == b).into(),
        Op::INotEqual => (a != b).into(),
        Op::ULessThan => (a < b).into(),
        Op::ULessThanEqual => (a <= b).into(),
        Op::UGreaterThan => (a > b).into(),
        Op::UGreaterThanEqual => (a >= b).into(),
        Op::SLessThan => (x < y).into(),
        Op::SLessThanEqual => (x <= y).into(),
        Op::SGreaterThan => (x > y).into(),
        Op::SGreaterThanEqual => (x >= y).into(),
        _ => unreachable!("{op:?} of integers"),
    };
    Some(result & ty.ones())
}

fn float(op: Op, ty: Type, a: f64, b: f64) -> Option<u64> {
    match op {
        Op::FAdd => exact(ty, a + b),
        Op::FSub => exact(ty, a - b),
        Op::FMul => exact(ty, a * b),
        Op::FNegate => exact(ty, -a),
        Op::FConvert => exact(ty, a),
        Op::ConvertFToS => Some(a as i64 as u64 & ty.ones()).filter(|&bits| signed(ty, bits) == a as i64),
        Op::ConvertFToU => (a >= 0.0 && a as u64 <= ty.ones()).then_some(a as u64),
        Op::FOrdEqual | Op::FUnordEqual => Some((a == b).into()),
        Op::FOrdNotEqual | Op::FUnordNotEqual => Some((a != b).into()),
        Op::FOrdLessThan | Op::FUnordLessThan => Some((a < b).into()),
        Op::FOrdLessThanEqual | Op::FUnordLessThanEqual => Some((a <= b).into()),
        Op::FOrdGreaterThan | Op::FUnordGreaterThan => Some((a > b).into()),
        Op::FOrdGreaterThanEqual | Op::FUnordGreaterThanEqual => Some((a >= b).into()),
        _ => unreachable!("{op:?} of floats"),
    }
}

fn float_function(op: GlslStd450Op, ty: Type, [a, b, c, _]: [f64; 4]) -> Option<u64> {
    use GlslStd450Op::*;
    let result = match op {
        FAbs => a.abs(),
        FSign => f64::from(i8::from(a > 0.0) - i8::from(a < 0.0)),
        Floor => a.floor(),
        Ceil => a.ceil(),
        Trunc => a.trunc(),
        RoundEven => a.round_ties_even(),
        FMin => a.min(b),
        FMax => a.max(b),
        FClamp => (b <= c).then(|| a.clamp(b, c))?,
        Fma => exact(ty, a * b).map(|_| a * b + c)?,
        _ => unreachable!("{op:?} of floats"),
    };
    exact(ty, result)
}

fn integer_function(op: GlslStd450Op, ty: Type, args: [u64; 4]) -> Option<u64> {
    use GlslStd450Op::*;
    let ([a, b, c, _], [x, y, z, _]) = (args, args.map(|arg| signed(ty, arg)));
    let highest_bit = |bits: u64| bits.checked_ilog2().map_or(u64::MAX, u64::from);
    Some(match op {
        UMin => a.min(b),
        UMax => a.max(b),
        SMin => x.min(y) as u64,
        SMax => x.max(y) as u64,
        UClamp => (b <= c).then(|| a.clamp(b, c))?,
        SClamp => (y <= z).then(|| x.clamp(y, z))? as u64,
        SAbs => x.unsigned_abs(),
        SSign => x.signum() as u64,
        FindILsb => highest_bit(a & a.wrapping_neg()),
        FindUMsb => highest_bit(a),
        FindSMsb => highest_bit(x.max(!x) as u64),
        _ => unreachable!("{op:?} of integers"),
    })
}

fn second_result(op: Op, ty: Type, a: u64, b: u64) -> u64 {
    match op {
        Op::IAddCarry => ((u128::from(a) + u128::from(b)) >> ty.bits()) as u64,
        Op::ISubBorrow => (a < b).into(),
        Op::UMulExtended => ((u128::from(a) * u128::from(b)) >> ty.bits()) as u64,
        Op::SMulExtended => ((i128::from(signed(ty, a)) * i128::from(signed(ty, b))) >> ty.bits()) as u64,
        _ => unreachable!("{op:?} has one result"),
    }
}

/// One step of a scan, or the update of an atomic operation.
pub fn combine(op: Op, ty: Type, a: u64, b: u64) -> Option<u64> {
    use Op::*;
    let args = [a, b, 0, 0];
    let plain = |op| core(op, ty, ty, args);
    let integer = |op| integer_function(op, ty, args).map(|bits| bits & ty.ones());
    let float = |op| float_function(op, ty, args.map(|arg| ty.float_value(arg)));
    match op {
        GroupNonUniformIAdd | AtomicIAdd => plain(IAdd),
        AtomicISub => plain(ISub),
        GroupNonUniformIMul => plain(IMul),
        GroupNonUniformBitwiseAnd | GroupNonUniformLogicalAnd | AtomicAnd => plain(BitwiseAnd),
        GroupNonUniformBitwiseOr | GroupNonUniformLogicalOr | AtomicOr => plain(BitwiseOr),
        GroupNonUniformBitwiseXor | GroupNonUniformLogicalXor | AtomicXor => plain(BitwiseXor),
        GroupNonUniformUMin | AtomicUMin => integer(GlslStd450Op::UMin),
        GroupNonUniformUMax | AtomicUMax => integer(GlslStd450Op::UMax),
        GroupNonUniformSMin | AtomicSMin => integer(GlslStd450Op::SMin),
        GroupNonUniformSMax | AtomicSMax => integer(GlslStd450Op::SMax),
        GroupNonUniformFAdd => plain(FAdd),
        GroupNonUniformFMin => float(GlslStd450Op::FMin),
        GroupNonUniformFMax => float(GlslStd450Op::FMax),
        AtomicExchange | AtomicCompareExchange => Some(b),
        _ => unreachable!("{op:?} combines nothing"),
    }
}
