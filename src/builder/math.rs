//! Elementary functions, to the precision that Vulkan asks for.

use std::f64::consts::{FRAC_PI_2, LN_2, LOG2_E, PI, TAU};

use super::{Builder, NONE};
use crate::ir::{EXACT, Op, Relation, Type, Value};

impl Builder {
    pub fn clamp(&mut self, [max, min]: [Op; 2], x: Value, low: Value, high: Value) -> Value {
        let raised = self.binary(max, x, low);
        self.binary(min, raised, high)
    }

    pub fn clamp_float(&mut self, x: Value, low: f64, high: f64) -> Value {
        let raised = self.with_float(Op::FMax, x, low);
        self.with_float(Op::FMin, raised, high)
    }

    /// One, minus one or zero.
    pub fn float_sign(&mut self, x: Value) -> Value {
        if self.ty(x) == Type::B32 && !self.env.keeps_special_floats {
            // This takes even the least denormal to one.
            let scaled = self.with_constant(Op::Ldexp, x, 149);
            return self.clamp_float(scaled, -1.0, 1.0);
        }
        // The comparisons may take a denormal for zero, and it must not be its own sign.
        let zero = self.with_float(Op::FMul, x, 0.0);
        [(Relation::GT, 1.0), (Relation::LT, -1.0)].into_iter().fold(zero, |result, (relation, sign)| {
            let (holds, sign) = (self.compare_with_float(relation, x, 0.0), self.float(self.ty(x), sign));
            self.select(holds, sign, result)
        })
    }

    /// `x - y * round(x / y)`, for `Floor` or `Trunc`.
    pub fn float_remainder(&mut self, x: Value, y: Value, round: Op) -> Value {
        let quotient = self.divide_floats(x, y);
        let whole = self.unary(round, quotient);
        let negated = self.unary(Op::FNeg, y);
        self.multiply_add(negated, whole, x)
    }

    pub fn mix(&mut self, x: Value, y: Value, amount: Value) -> Value {
        let is_known = |value| self.func.constant(value).is_some();
        if is_known(x) && is_known(y) && self.exactness == 0 {
            let distance = self.subtract_floats(y, x);
            let (end, wanted) = (self.binary(Op::FAdd, distance, x), self.func.imm[y]);
            if self.func.constant(end) == Some(wanted) {
                return self.fma(amount, distance, x);
            }
        }
        // This form gives each end exactly.
        let negated = self.unary(Op::FNeg, amount);
        let rest = self.multiply_add(negated, x, x);
        self.multiply_add(y, amount, rest)
    }

    pub fn smooth_step(&mut self, low: Value, high: Value, x: Value) -> Value {
        let (past, range) = (self.subtract_floats(x, low), self.subtract_floats(high, low));
        let ratio = self.divide_floats(past, range);
        let t = self.clamp_float(ratio, 0.0, 1.0);
        let (slope, square) = (self.polynomial(t, &[-2.0, 3.0]), self.binary(Op::FMul, t, t));
        self.binary(Op::FMul, square, slope)
    }

    /// The coefficients stand highest first.
    fn polynomial(&mut self, x: Value, coefficients: &[f64]) -> Value {
        let ty = self.ty(x);
        let first = self.float(ty, coefficients[0]);
        coefficients[1..].iter().fold(first, |sum, &coefficient| {
            let coefficient = self.float(ty, coefficient);
            self.fma(sum, x, coefficient)
        })
    }

    /// `Sin` or `Cos`, of radians.
    pub fn circular(&mut self, op: Op, x: Value) -> Value {
        let turns = self.with_float(Op::FMul, x, TAU.recip());
        self.unary(op, turns)
    }

    pub fn tan(&mut self, x: Value) -> Value {
        let (sin, cos) = (self.circular(Op::Sin, x), self.circular(Op::Cos, x));
        self.divide_floats(sin, cos)
    }

    pub fn exp(&mut self, x: Value) -> Value {
        let scaled = self.with_float(Op::FMul, x, LOG2_E);
        self.unary(Op::Exp2, scaled)
    }

    pub fn log(&mut self, x: Value) -> Value {
        let binary = self.unary(Op::Log2, x);
        self.with_float(Op::FMul, binary, LN_2)
    }

    pub fn pow(&mut self, x: Value, y: Value) -> Value {
        match self.func.constant(y).map(|bits| self.ty(y).float_value(bits)) {
            Some(1.0) => self.flushed(x),
            Some(0.5) => self.square_root(x),
            Some(power @ (2.0 | 4.0 | 6.0 | 8.0)) => {
                let (square, half) = (self.binary(Op::FMul, x, x), self.float(self.ty(y), power / 2.0));
                self.pow(square, half)
            }
            Some(power @ (3.0 | 5.0)) => {
                let even = self.float(self.ty(y), power - 1.0);
                let rest = self.pow(x, even);
                self.binary(Op::FMul, rest, x)
            }
            _ => {
                let log = self.unary(Op::Log2, x);
                let scaled = self.binary(Op::FMul, log, y);
                self.unary(Op::Exp2, scaled)
            }
        }
    }

    /// `(e^x + sign * e^-x) / 2`
    pub fn hyperbolic(&mut self, x: Value, sign: f64) -> Value {
        let negated = self.unary(Op::FNeg, x);
        let (rising, falling) = (self.exp(x), self.exp(negated));
        let (rising, weight) = (self.with_float(Op::FMul, rising, 0.5), self.float(self.ty(x), 0.5 * sign));
        self.fma(falling, weight, rising)
    }

    pub fn tanh(&mut self, x: Value) -> Value {
        // `1 - 2 / (e^2x + 1)` needs no clamp: an overflow gives exactly one.
        let scaled = self.with_float(Op::FMul, x, 2.0 * LOG2_E);
        let power = self.unary(Op::Exp2, scaled);
        let sum = self.with_float(Op::FAdd, power, 1.0);
        let reciprocal = self.unary(Op::Rcp, sum);
        self.polynomial(reciprocal, &[-2.0, 1.0])
    }

    /// `log(x + sqrt(x^2 + offset))`
    pub fn inverse_hyperbolic(&mut self, x: Value, offset: f64) -> Value {
        let (magnitude, offset) = (self.unary(Op::FAbs, x), self.float(self.ty(x), offset));
        let square = self.fma(x, x, offset);
        let root = self.square_root(square);
        let sum = self.binary(Op::FAdd, magnitude, root);
        let log = self.log(sum);
        self.with_sign_of(log, x)
    }

    pub fn atanh(&mut self, x: Value) -> Value {
        let (above, below) = (self.with_float(Op::FAdd, x, 1.0), self.polynomial(x, &[-1.0, 1.0]));
        let ratio = self.divide_floats(above, below);
        let log = self.unary(Op::Log2, ratio);
        self.with_float(Op::FMul, log, 0.5 * LN_2)
    }

    /// For 32-bit floats, of which the first is not negative.
    fn with_sign_of(&mut self, magnitude: Value, other: Value) -> Value {
        let sign = self.with_constant(Op::And, other, Type::B32.sign_bit());
        self.binary(Op::Xor, magnitude, sign)
    }

    /// For 32-bit floats, as are the other inverse functions.
    pub fn atan2(&mut self, y: Value, x: Value) -> Value {
        self.angle(y, x, |builder, small, large| {
            // The reciprocal of a number over 2^126 is flushed, but not that of its root. No regrouping may square it.
            let root = builder.unary(Op::Rsq, large);
            let partial = builder.op(Op::FMul, Type::B32, [small, root, NONE], EXACT);
            builder.binary(Op::FMul, partial, root)
        })
    }

    pub fn atan(&mut self, x: Value) -> Value {
        let one = self.float(Type::B32, 1.0);
        self.angle(x, one, Self::divide_floats)
    }

    pub fn asin(&mut self, x: Value) -> Value {
        let leg = self.other_leg(x);
        self.angle(x, leg, Self::divide_floats)
    }

    pub fn acos(&mut self, x: Value) -> Value {
        let leg = self.other_leg(x);
        self.angle(leg, x, Self::divide_floats)
    }

    /// The angle of a point. `divide` gets the lesser of its distances from the axes, and the greater.
    fn angle(&mut self, y: Value, x: Value, divide: fn(&mut Self, Value, Value) -> Value) -> Value {
        // Abramowitz and Stegun, 4.4.47: within 1e-5 up to one.
        const SERIES: [f64; 5] = [0.020_835_1, -0.085_133, 0.180_141, -0.330_299_5, 0.999_866];
        let (height, width) = (self.unary(Op::FAbs, y), self.unary(Op::FAbs, x));
        let (small, large) = (self.binary(Op::FMin, height, width), self.binary(Op::FMax, height, width));
        let large = self.with_float(Op::FMax, large, f32::MIN_POSITIVE.into());
        let ratio = divide(self, small, large);
        let square = self.binary(Op::FMul, ratio, ratio);
        let series = self.polynomial(square, &SERIES);
        let mut angle = self.binary(Op::FMul, series, ratio);
        let steep = self.compare_floats(Relation::GT, height, width);
        let backwards = self.compare_with_float(Relation::LT, x, 0.0);
        for (condition, axis) in [(steep, FRAC_PI_2), (backwards, PI)] {
            let axis = self.float(Type::B32, axis);
            let mirrored = self.subtract_floats(axis, angle);
            angle = self.select(condition, mirrored, angle);
        }
        self.with_sign_of(angle, y)
    }

    /// `sqrt(1 - x^2)`
    fn other_leg(&mut self, x: Value) -> Value {
        let (negated, one) = (self.unary(Op::FNeg, x), self.float(self.ty(x), 1.0));
        let square = self.fma(negated, x, one);
        self.square_root(square)
    }

    /// The fraction and the whole part, both with the sign of `x`.
    pub fn split_fraction(&mut self, x: Value) -> (Value, Value) {
        let whole = self.unary(Op::Trunc, x);
        let fraction = self.subtract_floats(x, whole);
        // The difference would be a NaN for an infinity, and would lose the sign of a zero.
        let is_whole = self.compare_floats(Relation::EQ, x, whole);
        let (negative, zero) = (self.compare_with_float(Relation::LT, x, 0.0), self.float(self.ty(x), 0.0));
        let negative_zero = self.unary(Op::FNeg, zero);
        let signed_zero = self.select(negative, negative_zero, zero);
        (self.select(is_whole, signed_zero, fraction), whole)
    }

    /// The mantissa and the exponent.
    pub fn split_exponent(&mut self, x: Value) -> (Value, Value) {
        let ty = self.ty(x);
        let wide = if ty == Type::B16 { self.convert_float(x, Type::B32) } else { x };
        let mantissa = self.unary(Op::Mantissa, wide);
        (self.convert_float(mantissa, ty), self.convert(Op::Exponent, Type::B32, wide))
    }

    /// For an extended exponent of either size.
    pub fn scale_by_power(&mut self, x: Value, mut exponent: Value) -> Value {
        if self.ty(exponent) == Type::B64 {
            let (low, high) =
                (self.constant(Type::B64, i64::from(i32::MIN) as u64), self.constant(Type::B64, i32::MAX as u64));
            let clamped = self.clamp([Op::SMax, Op::SMin], exponent, low, high);
            exponent = self.narrow(clamped);
        }
        if self.ty(x) == Type::B16 {
            // Clamped, so that the result leaves the range of 16 bits only in the last step, which rounds it.
            let (low, high) = (self.int(-64i32 as u32), self.int(64));
            let exponent = self.clamp([Op::SMax, Op::SMin], exponent, low, high);
            return self.in_32_bits([x], |builder, [x]| builder.binary(Op::Ldexp, x, exponent));
        }
        self.binary(Op::Ldexp, x, exponent)
    }
}
