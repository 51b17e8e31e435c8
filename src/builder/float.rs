//! Float arithmetic and conversions that the IR lacks, in terms of those that it has.

use super::{Builder, NONE};
use crate::ir::{EXACT, Op, Relation, Type, Value};

const TWO_TO_32: f64 = 4_294_967_296.0;

impl Builder {
    pub fn float(&mut self, ty: Type, value: f64) -> Value {
        self.constant(ty, ty.float_bits(value))
    }

    pub fn with_float(&mut self, op: Op, a: Value, value: f64) -> Value {
        let b = self.float(self.ty(a), value);
        self.binary(op, a, b)
    }

    pub fn compare_floats(&mut self, relation: Relation, a: Value, b: Value) -> Value {
        self.op(Op::FCmp, Type::Bool, [a, b, NONE], relation.imm())
    }

    pub fn compare_with_float(&mut self, relation: Relation, a: Value, value: f64) -> Value {
        let b = self.float(self.ty(a), value);
        self.compare_floats(relation, a, b)
    }

    /// For a result that no arithmetic has made, but that must follow `DenormFlushToZero` all the same.
    pub fn flushed(&mut self, x: Value) -> Value {
        if self.env.strict_floats { self.with_float(Op::FMul, x, 1.0) } else { x }
    }

    /// `FNeg` or `FAbs` as an instruction's result, not as a step of a formula.
    pub fn change_sign(&mut self, op: Op, x: Value) -> Value {
        let changed = self.unary(op, x);
        self.flushed(changed)
    }

    pub fn subtract_floats(&mut self, a: Value, b: Value) -> Value {
        let negated = self.unary(Op::FNeg, b);
        self.binary(Op::FAdd, a, negated)
    }

    pub fn fma(&mut self, a: Value, b: Value, c: Value) -> Value {
        self.op(Op::Fma, self.ty(a), [a, b, c], self.exactness)
    }

    /// `a * b + c`, fused unless the result must be exact.
    pub fn multiply_add(&mut self, a: Value, b: Value, c: Value) -> Value {
        if self.exactness == EXACT {
            let product = self.binary(Op::FMul, a, b);
            return self.binary(Op::FAdd, product, c);
        }
        self.fma(a, b, c)
    }

    /// `c - a * b`, fused.
    fn residual(&mut self, a: Value, b: Value, c: Value) -> Value {
        let negated = self.unary(Op::FNeg, a);
        self.fma(negated, b, c)
    }

    pub fn divide_floats(&mut self, a: Value, b: Value) -> Value {
        match self.ty(a) {
            // The reciprocal of a 16-bit float may be out of its range, where Vulkan asks for no precision.
            Type::B16 if self.exactness == EXACT || self.env.strict_floats => {
                self.in_32_bits([a, b], |builder, [a, b]| builder.divide_floats(a, b))
            }
            Type::B16 | Type::B32 => {
                let reciprocal = self.unary(Op::Rcp, b);
                self.binary(Op::FMul, a, reciprocal)
            }
            ty => {
                // On the mantissas alone, no step can overflow.
                let (x, y) = (self.unary(Op::Mantissa, a), self.unary(Op::Mantissa, b));
                let one = self.float(ty, 1.0);
                let mut reciprocal = self.unary(Op::Rcp, y);
                for _ in 0..2 {
                    let error = self.residual(y, reciprocal, one);
                    reciprocal = self.fma(reciprocal, error, reciprocal);
                }
                let estimate = self.binary(Op::FMul, x, reciprocal);
                let error = self.residual(y, estimate, x);
                let quotient = self.fma(error, reciprocal, estimate);
                let [above, below] = [a, b].map(|value| self.convert(Op::Exponent, Type::B32, value));
                let exponent = self.binary(Op::Sub, above, below);
                let quotient = self.binary(Op::Ldexp, quotient, exponent);
                self.op(Op::DivFixup, ty, [quotient, b, a], self.exactness)
            }
        }
    }

    pub fn square_root(&mut self, x: Value) -> Value {
        if self.ty(x) != Type::B64 {
            return self.unary(Op::Sqrt, x);
        }
        // The hardware gives half of a double's bits.
        let inverse = self.unary(Op::Rsq, x);
        let half_inverse = self.with_float(Op::FMul, inverse, 0.5);
        let mut root = self.binary(Op::FMul, x, inverse);
        for _ in 0..2 {
            let error = self.residual(root, root, x);
            root = self.fma(error, half_inverse, root);
        }
        let [zero, infinite] = [0.0, f64::INFINITY].map(|value| self.compare_with_float(Relation::EQ, x, value));
        let is_own_root = self.binary(Op::Or, zero, infinite);
        self.select(is_own_root, x, root)
    }

    pub fn inverse_square_root(&mut self, x: Value) -> Value {
        if self.ty(x) != Type::B64 {
            return self.unary(Op::Rsq, x);
        }
        let (one, root) = (self.float(Type::B64, 1.0), self.square_root(x));
        self.divide_floats(one, root)
    }

    /// Computes a function of floats of any width in 32 bits.
    pub fn in_32_bits<const N: usize>(
        &mut self,
        args: [Value; N],
        function: impl FnOnce(&mut Self, [Value; N]) -> Value,
    ) -> Value {
        let ty = self.ty(args[0]);
        let args = args.map(|arg| self.convert_float(arg, Type::B32));
        let result = function(self, args);
        self.convert_float(result, ty)
    }

    pub fn convert_float(&mut self, value: Value, to: Type) -> Value {
        match (self.ty(value), to) {
            (from, _) if from == to => value,
            (Type::B16, Type::B64) => {
                let single = self.convert(Op::FConvert, Type::B32, value);
                self.convert(Op::FConvert, to, single)
            }
            (Type::B64, Type::B16) => {
                let single = self.round_to_odd(value);
                self.convert(Op::FConvert, to, single)
            }
            _ => self.convert(Op::FConvert, to, value),
        }
    }

    /// A 32-bit float that rounds to 16 bits as the 64-bit one would: the bits that it drops stick to its lowest.
    fn round_to_odd(&mut self, double: Value) -> Value {
        const DROPPED: u64 = (1 << 29) - 1;
        let (low, high) = self.halves(double);
        let dropped = self.with_constant(Op::And, low, DROPPED);
        let sticky = self.with_constant(Op::Add, dropped, DROPPED);
        let low = self.binary(Op::Or, low, sticky);
        let low = self.with_constant(Op::And, low, !DROPPED);
        let exact = self.join(low, high);
        self.convert(Op::FConvert, Type::B32, exact)
    }

    /// To 16 bits, toward zero whatever the shader's mode.
    pub fn truncate_to_half(&mut self, mut x: Value) -> Value {
        if self.ty(x) == Type::B16 {
            return x;
        }
        if self.ty(x) == Type::B64 {
            // A finite double must not overflow on its way through 32 bits.
            let (single, magnitude) = (self.round_to_odd(x), self.unary(Op::FAbs, x));
            let is_finite = self.compare_with_float(Relation::LT, magnitude, f64::INFINITY);
            let limited = self.clamp_float(single, -TWO_TO_32, TWO_TO_32);
            x = self.select(is_finite, limited, single);
        }
        self.convert(Op::FTruncate, Type::B16, x)
    }

    /// From an integer of 32 or 64 bits.
    pub fn int_to_float(&mut self, value: Value, signed: bool, to: Type) -> Value {
        let op = if signed { Op::SToF } else { Op::UToF };
        match (self.ty(value), to) {
            // What 32 bits cannot hold exactly is beyond the range of 16.
            (_, Type::B16) => {
                let single = self.int_to_float(value, signed, Type::B32);
                self.convert_float(single, to)
            }
            (Type::B32, _) => self.convert(op, to, value),
            (_, Type::B64) => {
                let (low, high) = self.halves(value);
                let (low, high) = (self.convert(Op::UToF, to, low), self.convert(op, to, high));
                let scale = self.float(to, TWO_TO_32);
                self.fma(high, scale, low)
            }
            _ if signed => {
                let sign = self.with_constant(Op::AShr, value, 63);
                let magnitude = self.apply_sign(value, sign);
                let magnitude = self.int_to_float(magnitude, false, to);
                let (_, sign) = self.halves(sign);
                let sign = self.with_constant(Op::And, sign, to.sign_bit());
                self.binary(Op::Or, magnitude, sign)
            }
            _ => {
                // The top 32 significant bits, with a sticky bit for the rest, round as the whole would.
                let (_, high) = self.halves(value);
                let zeros = self.unary(Op::LeadingZeros, high);
                let zeros = self.with_constant(Op::UMin, zeros, 32);
                let normalized = self.binary(Op::Shl, value, zeros);
                let (rest, top) = self.halves(normalized);
                let sticky = self.with_constant(Op::UMin, rest, 1);
                let top = self.binary(Op::Or, top, sticky);
                let top = self.convert(Op::UToF, to, top);
                let width = self.int(32);
                let exponent = self.binary(Op::Sub, width, zeros);
                self.binary(Op::Ldexp, top, exponent)
            }
        }
    }

    pub fn float_to_int(&mut self, value: Value, signed: bool, to: Type) -> Value {
        let op = if signed { Op::FToS } else { Op::FToU };
        if to == Type::B32 {
            let value = if self.ty(value) == Type::B16 { self.convert_float(value, Type::B32) } else { value };
            return self.convert(op, to, value);
        }
        let double = self.convert_float(value, Type::B64);
        let whole = self.unary(Op::Trunc, double);
        let scaled = self.with_float(Op::FMul, whole, TWO_TO_32.recip());
        let high = self.unary(Op::Floor, scaled);
        let scale = self.float(Type::B64, TWO_TO_32);
        let low = self.residual(high, scale, whole);
        let (low, high) = (self.convert(Op::FToU, Type::B32, low), self.convert(op, Type::B32, high));
        self.join(low, high)
    }

    /// Rounds to 16 bits and back, with zeros for what is too small to be normal there.
    pub fn quantize_to_half(&mut self, value: Value) -> Value {
        let half = self.op(Op::FConvert, Type::B16, [value, NONE, NONE], EXACT);
        let mut rounded = self.op(Op::FConvert, Type::B32, [half, NONE, NONE], EXACT);
        let magnitude = self.unary(Op::FAbs, value);
        if self.env.strict_floats {
            // Rounding toward zero stops at the greatest half, but this must overflow in any mode.
            let huge = self.compare_with_float(Relation::GT, magnitude, half::f16::MAX.to_f64());
            let infinite = self.with_float(Op::FMul, value, f64::INFINITY);
            rounded = self.select(huge, infinite, rounded);
        }
        // As integers, so that a specialization constant folds even if it is a denormal.
        let tiny = self.compare_constant(Relation::LT, magnitude, Type::B32.float_bits(half::f16::MIN_POSITIVE.into()));
        let zero = self.with_constant(Op::And, value, Type::B32.sign_bit());
        self.select(tiny, zero, rounded)
    }

    /// The bits of a 16-bit float, as a narrow integer.
    pub fn half_to_bits(&mut self, half: Value) -> Value {
        let upper = self.undef(Type::B16);
        self.op(Op::Pack32, Type::B32, [half, upper, NONE], 0)
    }
}
