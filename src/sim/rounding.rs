//! Float arithmetic in each rounding mode, for three widths, with only the host's round-to-nearest `f64`.
//!
//! An operation gives its nearest `f64` and the error of that. For an `f64` result the error's sign decides directed
//! rounding. For a narrower one the pair is first *rounded to odd*, after which a second rounding is still correct.

use crate::isa::Type;
use crate::object::RoundMode;

/// A real number, as the nearest `f64` and a remainder of which only the sign counts.
#[derive(Clone, Copy)]
pub struct Exact {
    nearest: f64,
    error: f64,
}

impl Exact {
    #[inline]
    pub fn sum(a: f64, b: f64) -> Self {
        let nearest = a + b;
        let b_part = nearest - a;
        Self { nearest, error: (a - (nearest - b_part)) + (b - b_part) }
    }

    pub fn product(a: f64, b: f64) -> Self {
        Self { nearest: a * b, error: a.mul_add(b, -(a * b)) }
    }

    /// Boldo and Muller's error of a fused multiply-add.
    pub fn fused(a: f64, b: f64, c: f64) -> Self {
        let (nearest, product) = (a.mul_add(b, c), Self::product(a, b));
        let low = Self::sum(c, product.error);
        let high = Self::sum(product.nearest, low.nearest);
        Self { nearest, error: ((high.nearest - nearest) + high.error) + low.error }
    }

    /// Of the two `f64`s around the number, the one whose last bit is set.
    #[inline]
    pub fn to_odd(self) -> f64 {
        let bits = self.nearest.to_bits();
        // Next to an infinity the error is NaN, which counts as exact.
        let inexact = u64::from(self.error.abs() > 0.0);
        let overshot = (bits ^ self.error.to_bits()) >> 63 & inexact;
        f64::from_bits((bits - overshot) | inexact)
    }

    /// The nearest `f64` to the number times `2^exponent`. Where that is denormal, the error breaks a tie.
    pub fn scaled(self, exponent: i32) -> f64 {
        let result = ldexp(self.nearest, exponent);
        let lost = self.nearest - ldexp(result, -exponent);
        let is_past_tie = lost != 0.0 && lost.abs() == ldexp(1.0, -1075 - exponent) && self.error / lost > 0.0;
        if is_past_tie { result + f64::from_bits(1).copysign(lost) } else { result }
    }

    /// `finite_inputs` tells an overflow from a true infinity.
    pub fn round(self, mode: RoundMode, finite_inputs: bool) -> f64 {
        let overflowed = self.nearest.is_infinite() && finite_inputs;
        let error = if overflowed { -self.nearest } else { self.error };
        if mode == RoundMode::NearestEven || error == 0.0 || error.is_nan() {
            return self.nearest;
        }
        let negative = self.nearest.is_sign_negative();
        f64::from_bits(redirect(self.nearest.to_bits(), negative, (error < 0.0) != negative, mode))
    }
}

/// Turns the nearest float to an inexact number into the one that a directed mode picks.
fn redirect(bits: u64, negative: bool, overshot: bool, mode: RoundMode) -> u64 {
    let away_from_zero = mode == if negative { RoundMode::TowardNegative } else { RoundMode::TowardPositive };
    bits + u64::from(away_from_zero) - u64::from(overshot)
}

/// The value of the bits of an `F16` or `F32`.
#[inline]
pub fn widen(bits: u32, ty: Type) -> f64 {
    f32::from_bits(if ty == Type::F16 { half_to_single(bits) } else { bits }).into()
}

/// Unlike the `half` crate's conversions, this and [`nearest_half`] are inlined and vectorized.
#[inline]
fn half_to_single(bits: u32) -> u32 {
    let magnitude = bits & 0x7fff;
    let denormal = (magnitude as i32 as f32 / (1 << 24) as f32).to_bits();
    let rebiased = (magnitude << 13) + (if magnitude >= 0x7c00 { 255 - 31 } else { 127 - 15 } << 23);
    (bits & 0x8000) << 16 | if magnitude < 0x400 { denormal } else { rebiased }
}

#[inline]
fn nearest_half(value: f64) -> u32 {
    let (high, magnitude) = ((value.to_bits() >> 32) as u32, if value.abs() < 65536.0 { value.abs() } else { 65536.0 });
    let exponent = ((magnitude.to_bits() >> 52) as i32 - 1023).max(-14);
    // The last place of this sum is that of the result, so the addition rounds, and the low bits count those places.
    let places = (magnitude + power_of_two(exponent + 42)).to_bits() as u32;
    let nan = if value.is_nan() { 0x200 | high >> 10 & 0x1ff } else { 0 };
    high >> 16 & 0x8000 | ((((exponent + 14) as u32) << 10) + places) | nan
}

/// Rounds to the bits of an `F16` or `F32`.
#[inline]
pub fn narrow(value: f64, ty: Type, mode: RoundMode) -> u32 {
    let nearest = if ty == Type::F16 { nearest_half(value) } else { (value as f32).to_bits() };
    if mode == RoundMode::NearestEven || value.is_nan() || widen(nearest, ty) == value {
        return nearest;
    }
    redirect(nearest.into(), value < 0.0, widen(nearest, ty).abs() > value.abs(), mode) as u32
}

/// The parameters of a float type.
#[derive(Clone, Copy)]
pub struct Layout {
    pub bits: u32,
    pub fraction_bits: u32,
}

impl Layout {
    #[inline]
    pub fn of(ty: Type) -> Self {
        let fraction_bits = match ty {
            Type::F16 => 10,
            Type::F32 => 23,
            _ => 52,
        };
        Self { bits: ty.bits(), fraction_bits }
    }

    pub fn bias(self) -> i32 {
        (1 << (self.bits - self.fraction_bits - 2)) - 1
    }

    pub fn smallest_normal(self) -> f64 {
        power_of_two(1 - self.bias())
    }

    /// The exponent field of a value of this type.
    pub fn exponent(self, value: f64) -> i32 {
        ((value.to_bits() >> 52 & 0x7ff) as i32 - 1023 + self.bias()).clamp(0, 2 * self.bias() + 1)
    }

    #[inline]
    pub fn sign_bit(self) -> u64 {
        1 << (self.bits - 1)
    }

    #[inline]
    pub fn exponent_mask(self) -> u64 {
        self.sign_bit() - (1 << self.fraction_bits)
    }

    /// Makes a denormal a zero of its sign.
    #[inline]
    pub fn flush(self, bits: u64) -> u64 {
        if bits & self.exponent_mask() == 0 { bits & self.sign_bit() } else { bits }
    }

    /// As [`Layout::flush`], in lanes of the width that the host vectorizes best.
    #[inline]
    pub fn flush_narrow(self, bits: u32) -> u32 {
        if bits & self.exponent_mask() as u32 == 0 { bits & self.sign_bit() as u32 } else { bits }
    }
}

/// For an exponent in the normal range.
#[inline]
pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// A fraction of magnitude in [0.5, 1) and its exponent; zeros, infinities and NaNs stay, with exponent 0.
pub fn frexp(value: f64) -> (f64, i32) {
    if value == 0.0 || !value.is_finite() {
        return (value, 0);
    }
    let lift = if value.is_normal() { 0 } else { 64 };
    let bits = (value * power_of_two(lift)).to_bits();
    (f64::from_bits(bits & !(0x7ff << 52) | 1022 << 52), (bits >> 52 & 0x7ff) as i32 - 1022 - lift)
}

/// `value * 2^exponent`, rounded once.
pub fn ldexp(value: f64, exponent: i32) -> f64 {
    let (fraction, own) = frexp(value);
    let total = own.saturating_add(exponent).clamp(-1100, 1100);
    fraction * power_of_two(total / 2) * power_of_two(total - total / 2)
}

#[cfg(test)]
mod tests {
    use super::*;
    use RoundMode::*;

    const MODES: [RoundMode; 4] = [NearestEven, TowardPositive, TowardNegative, TowardZero];

    #[test]
    fn halves_convert_as_in_the_half_crate() {
        for bits in 0..=u16::MAX {
            let single = half::f16::from_bits(bits).to_f32();
            assert_eq!(widen(bits.into(), Type::F16).to_bits(), f64::from(single).to_bits());
            for offset in [0, 0xfff, 0x1000, 0x1001, 0x40_0000] {
                let near = f32::from_bits(single.to_bits().wrapping_add(offset));
                assert_eq!(nearest_half(near.into()), u32::from(half::f16::from_f32(near).to_bits()), "{near}");
            }
        }
    }

    #[test]
    fn narrowing_follows_the_mode() {
        let halves = |value: f64| MODES.map(|mode| narrow(value, Type::F16, mode));
        let just_past_a_tie = 1.0 + power_of_two(-11) + power_of_two(-50);
        assert_eq!(halves(just_past_a_tie), [0x3c01, 0x3c01, 0x3c00, 0x3c00]);
        assert_eq!(halves(-1e9), [0xfc00, 0xfbff, 0xfc00, 0xfbff]);
        assert_eq!(halves(1e-300), [0, 1, 0, 0]);
        assert_eq!(halves(f64::INFINITY), [0x7c00; 4]);
    }

    #[test]
    fn a_sum_is_rounded_only_once() {
        let tie = 1.0 + power_of_two(-24);
        let single = |addend: f64| narrow(Exact::sum(tie, addend).to_odd(), Type::F32, NearestEven);
        assert_eq!([-1e-30, 0.0, 1e-30].map(single), [0x3f80_0000, 0x3f80_0000, 0x3f80_0001]);
    }

    #[test]
    fn doubles_follow_the_mode() {
        let in_each_mode = |exact: Exact| MODES.map(|mode| exact.round(mode, true));
        let below = 1f64.next_down();
        assert_eq!(in_each_mode(Exact::sum(1.0, -1e-40)), [1.0, 1.0, below, below]);
        assert_eq!(in_each_mode(Exact::fused(1e-20, 1e-20, -1.0)), [-1.0, -below, -1.0, -below]);
        assert_eq!(in_each_mode(Exact::product(1e200, 1e200)), [f64::INFINITY, f64::INFINITY, f64::MAX, f64::MAX]);
    }
}
