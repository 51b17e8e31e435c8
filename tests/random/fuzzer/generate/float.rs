//! Floats that are small whole numbers. Their arithmetic is exact, however it is fused or reordered.

use spirv::{GlslStd450Op, GroupOperation, Op};

use super::super::ast::*;
use super::Generator;
use super::expression::Shape;

/// No float variable has a greater magnitude.
pub const VARIABLE_LIMIT: u32 = 32;

const COMPARISONS: [Op; 12] = {
    use Op::*;
    [
        FOrdEqual,
        FOrdNotEqual,
        FOrdLessThan,
        FOrdLessThanEqual,
        FOrdGreaterThan,
        FOrdGreaterThanEqual,
        FUnordEqual,
        FUnordNotEqual,
        FUnordLessThan,
        FUnordLessThanEqual,
        FUnordGreaterThan,
        FUnordGreaterThanEqual,
    ]
};

/// Every whole number up to this is exact.
fn exact_limit(ty: Type) -> u32 {
    if ty == Type::F16 { 1 << 11 } else { 1 << 24 }
}

fn number(ty: Type, value: impl Into<f64>) -> Expr {
    Expr::constant(ty, ty.float_bits(value.into()))
}

fn glsl<const N: usize>(op: GlslStd450Op, args: [Expr; N]) -> Expr {
    Expr::new(args[0].ty, Operation::Glsl(op), args)
}

/// As many of an integer's top bits as `limit` allows, with their sign.
pub fn from_top_bits(integer: Expr, ty: Type, limit: u32) -> Expr {
    let count = integer.ty.bits().saturating_sub(limit.ilog2() + 1);
    Expr::core(ty, Op::ConvertSToF, [integer.with_constant(Op::ShiftRightArithmetic, count.into())])
}

impl Generator {
    /// A whole number whose magnitude is at most `limit`.
    pub(super) fn float(&mut self, ty: Type, limit: u32, shape: Shape) -> Expr {
        use {GlslStd450Op::*, Op::*};
        if shape.depth == 0 || limit < 2 {
            return self.float_leaf(ty, limit, shape);
        }
        let inner = Shape { depth: shape.depth - 1, ..shape };
        let pair = |this: &mut Self, limit| [(); 2].map(|()| this.float(ty, limit, inner));
        if self.wants_subgroup_operation() {
            let op = self.pick(&[GroupNonUniformFAdd, GroupNonUniformFMin, GroupNonUniformFMax]);
            let kind = self.pick(&[GroupOperation::Reduce, GroupOperation::InclusiveScan]);
            let value = self.float(ty, if op == GroupNonUniformFAdd { limit / 64 } else { limit }, inner);
            return Expr::new(ty, Operation::Scan(op, kind, None), [value]);
        }
        match self.rng.u32(..14) {
            0..3 => Expr::core(ty, self.pick(&[FAdd, FSub]), pair(self, limit / 2)),
            3 | 4 => Expr::core(ty, FMul, pair(self, limit.isqrt())),
            5 => {
                let [a, b] = pair(self, (limit / 2).isqrt());
                glsl(Fma, [a, b, self.float(ty, limit / 2, inner)])
            }
            6 => Expr::core(ty, FNegate, [self.float(ty, limit, inner)]),
            7 => glsl(self.pick(&[FAbs, FAbs, FSign]), [self.float(ty, limit, inner)]),
            8 => glsl(self.pick(&[FMin, FMax]), pair(self, limit)),
            9 => {
                let factor = number(ty, self.pick(&[0.5, -0.5, 0.25]));
                glsl(self.pick(&[Floor, Ceil, Trunc, RoundEven]), [self.float(ty, limit, inner).with(FMul, factor)])
            }
            10 => {
                let [a, b] = pair(self, limit);
                Expr::core(ty, Select, [self.value(Type::Bool, inner), a, b])
            }
            11 => {
                let other = if ty == Type::F16 { Type::F32 } else { Type::F16 };
                Expr::core(ty, FConvert, [self.float(other, limit.min(exact_limit(Type::F16)), inner)])
            }
            _ => {
                let [low, high] = self.pick(&[[0.0, 1.0], [-f64::from(limit), limit.into()], [0.0, limit.into()]]);
                glsl(FClamp, [self.float(ty, exact_limit(ty), shape), number(ty, low), number(ty, high)])
            }
        }
    }

    fn float_leaf(&mut self, ty: Type, limit: u32, shape: Shape) -> Expr {
        if limit == 0 || self.chance(25) {
            let most = self.pick(&[1, 4, limit]).min(limit) as i32;
            return number(ty, self.rng.i32(-most..=most));
        }
        if limit >= VARIABLE_LIMIT
            && self.chance(85)
            && let Some(variable) = self.readable(ty, shape.is_uniform)
        {
            return variable;
        }
        let from = self.integer_type();
        let integer = self.value(from, Shape { depth: 0, ..shape });
        if self.rng.bool() {
            return from_top_bits(integer, ty, limit);
        }
        Expr::core(ty, Op::ConvertUToF, [integer.with_constant(Op::BitwiseAnd, (1 << (limit + 1).ilog2()) - 1)])
    }

    pub(super) fn float_comparison(&mut self, ty: Type, shape: Shape) -> Expr {
        let limit = self.pick(&[2, VARIABLE_LIMIT, exact_limit(ty)]);
        Expr::core(Type::Bool, self.pick(&COMPARISONS), [(); 2].map(|()| self.float(ty, limit, shape)))
    }

    pub(super) fn integer_from_floats(&mut self, ty: Type, from: Type, shape: Shape) -> Expr {
        // An odd number is no zero, whose sign would show in its bits.
        let odd = |this: &mut Self| {
            let half = this.float(from, exact_limit(from) / 4, shape);
            half.with(Op::FMul, number(from, 2)).with(Op::FAdd, number(from, 1))
        };
        match ty.bits() / from.bits() {
            1 if self.rng.bool() => Expr::core(ty, Op::Bitcast, [odd(self)]),
            count @ (2 | 4) if self.rng.bool() => {
                Expr::new(ty, Operation::Pack, (0..count).map(|_| odd(self)).collect::<Vec<_>>())
            }
            _ => {
                let value = self.float(from, u64::from(exact_limit(from)).min(ty.ones() / 2) as u32, shape);
                if self.chance(70) {
                    return Expr::core(ty, Op::ConvertFToS, [value]);
                }
                Expr::core(ty, Op::ConvertFToU, [glsl(GlslStd450Op::FAbs, [value])])
            }
        }
    }
}
