//! What each pure operation computes, for constant arguments.

use crate::ir::{Function, Op, Relation, Type, Value};

/// Whether a float operation on constants could depend on the rounding or denormal mode.
pub fn rounds(func: &Function, op: Op, args: [Value; 3]) -> bool {
    let widens = op == Op::FConvert && func.ty[args[0]] == Type::B16 && func.imm[args[0]] & 0x7c00 != 0;
    !widens && !matches!(op, Op::FToU | Op::FToS)
}

fn signed(bits: u64, ty: Type) -> i64 {
    let unused = 64 - ty.bits();
    (bits << unused) as i64 >> unused
}

/// `None` for what depends on the lane, or is better left to the hardware.
pub fn evaluate(op: Op, ty: Type, source: Type, [a, b, c]: [u64; 3], imm: u64) -> Option<u64> {
    use Op::*;
    let count = b as u32 & (source.bits() - 1);
    let holds = |order: Option<std::cmp::Ordering>| imm >> order.map_or(3, |order| order as i8 + 1) & 1;
    let bits = match op {
        Add => a.wrapping_add(b),
        Sub => a.wrapping_sub(b),
        Mul | UMulWide => a.wrapping_mul(b),
        UMulHi => (a * b) >> 32,
        SMulHi => ((signed(a, ty) * signed(b, ty)) >> 32) as u64,
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Not => !a,
        Shl => a << count,
        LShr => a >> count,
        AShr => (signed(a, ty) >> count) as u64,
        UMin => a.min(b),
        UMax => a.max(b),
        SMin => signed(a, ty).min(signed(b, ty)) as u64,
        SMax => signed(a, ty).max(signed(b, ty)) as u64,
        BitCount => a.count_ones().into(),
        BitReverse => (a as u32).reverse_bits().into(),
        TrailingZeros | LeadingZeros if a == 0 => u64::MAX,
        TrailingZeros => a.trailing_zeros().into(),
        LeadingZeros => (a as u32).leading_zeros().into(),
        UBitField => a >> b & ((1 << c) - 1),
        SBitField => ((a << (64 - b - c)) as i64 >> (64 - c)) as u64,
        ICmp if Relation::from_imm(imm).contains(Relation::SIGNED) => {
            holds(Some(signed(a, source).cmp(&signed(b, source))))
        }
        ICmp => holds(Some(a.cmp(&b))),
        FCmp => holds(normal(source, a)?.partial_cmp(&normal(source, b)?)),
        Derivative => 0,
        Select => [c, b][a as usize],
        Low32 | Low16 | Uniform => a,
        High32 => a >> 32,
        High16 => a >> 16,
        Pack64 => a | b << 32,
        Pack32 => a | b << 16,
        FNeg => a ^ ty.sign_bit(),
        FAbs => a & !ty.sign_bit(),
        FToU => (source.float_value(a) as u32).into(),
        FToS => source.float_value(a) as i32 as u64,
        UToF => ty.float_bits(a as f64),
        SToF => ty.float_bits(signed(a, source) as f64),
        FConvert => ty.float_bits(source.float_value(a)),
        _ => return arithmetic(op, ty, [normal(source, a)?, normal(source, b)?, normal(source, c)?]),
    };
    Some(bits & ty.ones())
}

/// The hardware may flush a 32-bit denormal, so we leave those to it.
fn normal(ty: Type, bits: u64) -> Option<f64> {
    (ty != Type::B32 || !f32::from_bits(bits as u32).is_subnormal()).then(|| ty.float_value(bits))
}

/// Gathers a double's low dword in the bit above it. A conversion to 16 bits may drop that dword or round it first.
fn with_sticky_bit(value: f64) -> f64 {
    let (bits, low) = (value.to_bits(), u64::from(u32::MAX));
    f64::from_bits((bits | ((bits & low) + low)) & !low)
}

fn arithmetic(op: Op, ty: Type, [a, b, c]: [f64; 3]) -> Option<u64> {
    let result = match op {
        Op::FAdd => a + b,
        Op::FMul => a * b,
        Op::Fma if ty == Type::B32 => (a as f32).mul_add(b as f32, c as f32).into(),
        Op::Fma => a.mul_add(b, c),
        Op::FMin if a != b => a.min(b),
        Op::FMax if a != b => a.max(b),
        Op::Saturate => {
            if a > 0.0 {
                a.min(1.0)
            } else {
                0.0
            }
        }
        Op::Fract if a.is_finite() && ty.float_value(ty.float_bits(a - a.floor())) < 1.0 => a - a.floor(),
        Op::Sin if a.abs() < 256.0 => (a * std::f64::consts::TAU).sin(),
        Op::Cos if a.abs() < 256.0 => (a * std::f64::consts::TAU).cos(),
        Op::Floor => a.floor(),
        Op::Ceil => a.ceil(),
        Op::Trunc => a.trunc(),
        Op::RoundEven => a.round_ties_even(),
        Op::Rcp => a.recip(),
        Op::Sqrt => a.sqrt(),
        Op::Rsq => a.sqrt().recip(),
        Op::Exp2 if ty != Type::B64 => a.exp2(),
        Op::Log2 if ty != Type::B64 => a.log2(),
        _ => return None,
    };
    let bits = ty.float_bits(if ty == Type::B16 { with_sticky_bit(result) } else { result });
    normal(ty, bits).filter(|value| !value.is_nan()).map(|_| bits)
}
