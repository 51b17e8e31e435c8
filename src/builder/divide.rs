//! Integer division, which the hardware lacks.

use super::Builder;
use crate::ir::{EXACT, Op, Relation, Type, Value};

impl Builder {
    /// The quotient and the remainder; pruning drops the one that nothing reads.
    pub fn divide_unsigned(&mut self, dividend: Value, divisor: Value) -> (Value, Value) {
        if let Some(known) = self.func.constant(divisor) {
            if known.is_power_of_two() {
                let quotient = self.with_constant(Op::LShr, dividend, known.trailing_zeros().into());
                return (quotient, self.with_constant(Op::And, dividend, known - 1));
            }
            let quotient = if known == 0 { divisor } else { self.divide_by_constant(dividend, known) };
            return (quotient, self.remainder_of(dividend, divisor, quotient));
        }
        let exactness = std::mem::replace(&mut self.exactness, EXACT);
        let inverse = self.inverse(divisor);
        self.exactness = exactness;

        // The inverse is never too large, and leaves the quotient at most two short.
        let mut quotient = self.high_product(dividend, inverse, false);
        let mut remainder = self.remainder_of(dividend, divisor, quotient);
        for _ in 0..2 {
            let short = self.compare(Relation::GE, remainder, divisor);
            let (more, less) = (self.with_constant(Op::Add, quotient, 1), self.binary(Op::Sub, remainder, divisor));
            (quotient, remainder) = (self.select(short, more, quotient), self.select(short, less, remainder));
        }
        (quotient, remainder)
    }

    fn remainder_of(&mut self, dividend: Value, divisor: Value, quotient: Value) -> Value {
        let product = self.binary(Op::Mul, quotient, divisor);
        self.binary(Op::Sub, dividend, product)
    }

    /// A little under `2^width / divisor`: a float estimate, then Newton steps that each double its good bits.
    fn inverse(&mut self, divisor: Value) -> Value {
        let ty = self.ty(divisor);
        let (scale, steps) = if ty == Type::B32 { (4_294_966_784.0, 1) } else { (2f64.powi(64) - 2f64.powi(42), 2) };
        let approximate = self.int_to_float(divisor, false, ty);
        let reciprocal = self.unary(Op::Rcp, approximate);
        let scaled = self.with_float(Op::FMul, reciprocal, scale);
        let mut inverse = self.float_to_int(scaled, false, ty);
        let negated = self.negate(divisor);
        for _ in 0..steps {
            let error = self.binary(Op::Mul, negated, inverse);
            let correction = self.high_product(inverse, error, false);
            inverse = self.binary(Op::Add, inverse, correction);
        }
        inverse
    }

    /// Multiplies by a rounded-up reciprocal (Granlund and Montgomery, 1994).
    fn divide_by_constant(&mut self, dividend: Value, divisor: u64) -> Value {
        let ty = self.ty(dividend);
        let width = ty.bits();
        let largest = u128::from(if ty == Type::B32 { self.func.bits[dividend].into() } else { u64::MAX });
        let divisor = u128::from(divisor);
        let rounded_up = |shift: u32| {
            let factor = (1u128 << shift) / divisor + 1;
            (factor, (factor * divisor - (1 << shift)) * largest < 1 << shift)
        };
        // A small dividend needs only the low half of a product, which is the quicker one.
        if let Some((shift, factor)) = (1..width).find_map(|shift| {
            let (factor, exact) = rounded_up(shift);
            (exact && (factor * largest) >> width == 0).then_some((shift, factor))
        }) {
            let product = self.with_constant(Op::Mul, dividend, factor as u64);
            return self.with_constant(Op::LShr, product, shift.into());
        }
        let log = divisor.ilog2();
        let exact_shift = (0..=log).find(|&shift| rounded_up(width + shift).1);
        let factor = exact_shift
            .map_or_else(|| (((2 << log) - divisor) << width) / divisor + 1, |shift| rounded_up(width + shift).0);
        let factor = self.constant(ty, factor as u64);
        let mut high = self.high_product(dividend, factor, false);
        if exact_shift.is_none() {
            // The factor has one bit too many; this adds its share without overflow.
            let rest = self.binary(Op::Sub, dividend, high);
            let half = self.with_constant(Op::LShr, rest, 1);
            high = self.binary(Op::Add, half, high);
        }
        self.with_constant(Op::LShr, high, exact_shift.unwrap_or(log).into())
    }

    /// The quotient towards zero, and the remainder with the dividend's sign.
    pub fn divide_signed(&mut self, dividend: Value, divisor: Value) -> (Value, Value) {
        let top = u64::from(self.ty(dividend).bits() - 1);
        let [dividend_sign, divisor_sign] = [dividend, divisor].map(|value| self.with_constant(Op::AShr, value, top));
        let (dividend, divisor) = (self.apply_sign(dividend, dividend_sign), self.apply_sign(divisor, divisor_sign));
        let (quotient, remainder) = self.divide_unsigned(dividend, divisor);
        let sign = self.binary(Op::Xor, dividend_sign, divisor_sign);
        (self.apply_sign(quotient, sign), self.apply_sign(remainder, dividend_sign))
    }

    /// Negates a value where `sign` is all ones.
    pub(super) fn apply_sign(&mut self, value: Value, sign: Value) -> Value {
        let flipped = self.binary(Op::Xor, value, sign);
        self.binary(Op::Sub, flipped, sign)
    }

    /// The remainder with the divisor's sign.
    pub fn signed_modulo(&mut self, dividend: Value, divisor: Value) -> Value {
        if let Some(known) =
            self.func.constant(divisor).filter(|&known| known.is_power_of_two() && known != self.ty(divisor).sign_bit())
        {
            return self.with_constant(Op::And, dividend, known - 1);
        }
        let (_, remainder) = self.divide_signed(dividend, divisor);
        let signs = self.binary(Op::Xor, dividend, divisor);
        let differ = self.compare_constant(Relation::LT | Relation::SIGNED, signs, 0);
        let inexact = self.compare_constant(Relation::NE, remainder, 0);
        let adjust = self.binary(Op::And, differ, inexact);
        let wrapped = self.binary(Op::Add, remainder, divisor);
        self.select(adjust, wrapped, remainder)
    }
}
