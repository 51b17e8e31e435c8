//! The helpers of the sequences for correctly rounded division, and for reducing large angles.

use std::array::from_fn;

use super::pass::Pass;
use crate::isa::Type;
use crate::sim::rounding::{Exact, Layout, ldexp};

/// The first 1201 bits of the fraction of 2/π.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9_836e_4e44_1529,
    0xfc27_57d1_f534_ddc0,
    0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0,
    0x0649_2eea_09d1_921c,
    0xfe1d_eb1c_b129_a73e,
    0xe882_35f5_2ebb_4484,
    0xe99c_7026_b45f_7e41,
    0x3991_d639_8353_39f4,
    0x9c84_5f8b_bdf9_283b,
    0x1ff8_97ff_de05_980f,
    0xef2f_118b_5a0a_6d1f,
    0x6d36_7ecf_27cb_09b7,
    0x4f46_3f66_9e5f_ea2d,
    0x7527_bac7_ebe5_f17b,
    0x3d07_39f7_8a52_92ea,
    0x6bfb_5fb1_1f8d_5d08,
    0x5603_3046_fc7b_0000,
];

/// The power of two by which a division moves its operands away from the ends of their range.
fn scale_step(ty: Type) -> i32 {
    if ty == Type::F64 { 128 } else { 64 }
}

/// The exponents to add to the numerator and to the denominator, so that no step of the iteration is denormal.
fn scales(numerator: f64, denominator: f64, ty: Type) -> (i32, i32) {
    let (layout, step) = (Layout::of(ty), scale_step(ty));
    let is_tiny = |value: f64| value.abs() < layout.smallest_normal();
    if layout.exponent(numerator) - layout.exponent(denominator) >= 3 * (layout.bias() + 1) / 4 {
        return (0, step);
    }
    match (is_tiny(1.0 / denominator), is_tiny(numerator / denominator)) {
        _ if is_tiny(denominator) => (step, step),
        (true, true) => (0, -step),
        (true, false) => (-step, -step),
        (false, true) => (step, 0),
        _ if layout.exponent(numerator) <= if ty == Type::F64 { 53 } else { 23 } => (step, step),
        _ => (0, 0),
    }
}

impl Pass<'_> {
    /// Scales the first source, which repeats one of the others. The mask says that the quotient is scaled too.
    pub fn division_scale(&mut self) {
        let ty = self.operation.ty;
        let scaled = self.on_floats(|[value, denominator, numerator]| {
            if numerator == 0.0 || denominator == 0.0 {
                return (f64::NAN, false);
            }
            let (above, below) = scales(numerator, denominator, ty);
            (ldexp(value, if value == denominator { below } else { above }), above != below)
        });
        self.set_mask(|lane| scaled[lane].1);
        self.set_floats(&mut scaled.map(|(value, _)| value));
    }

    /// The last step of the iteration. It undoes the scaling: a large quotient was scaled down, a small one up.
    pub fn division_fma(&mut self) {
        let step = scale_step(self.operation.ty);
        let (sums, terms, is_scaled) = (self.fused(|terms| terms), self.on_floats(|terms| terms), self.mask(3));
        let is_double = self.operation.ty == Type::F64;
        self.set_floats(&mut from_fn(|lane| match terms[lane] {
            _ if !is_scaled[lane] => sums[lane],
            [_, _, quotient] if quotient.abs() >= 2.0 => ldexp(sums[lane], step),
            [a, b, c] if is_double => Exact::fused(a, b, c).scaled(-step),
            _ => ldexp(sums[lane], -step),
        }));
    }

    /// Gives a quotient its sign, and replaces it where the operands are special.
    pub fn division_fixup(&mut self) {
        let layout = Layout::of(self.operation.ty);
        let underflow = -layout.bias() - layout.fraction_bits as i32;
        self.exact(|[quotient, denominator, numerator]| {
            let (plain, is_special) = (numerator / denominator, |value: f64| value == 0.0 || !value.is_finite());
            match quotient {
                _ if is_special(numerator) || is_special(denominator) => plain,
                _ if layout.exponent(numerator) - layout.exponent(denominator) < underflow => 0f64.copysign(plain),
                _ if quotient.is_nan() => f64::INFINITY.copysign(plain),
                _ => quotient.copysign(plain),
            }
        });
    }

    /// The 53 bits of 2/π that the second source selects, past those that the first one's size makes irrelevant.
    pub fn segment_of_two_over_pi(&mut self) {
        let (angles, segments) = (self.floats(0), self.bits(1));
        let bit = |at: usize| TWO_OVER_PI.get(at / 64).map_or(0, |word| word >> (63 - at % 64) & 1);
        self.set_floats(&mut from_fn(|lane| {
            let exponent = Layout::of(Type::F64).exponent(angles[lane]);
            let skipped = (segments[lane] & 31) as i32 * 53 + (exponent - 1077).max(0);
            let segment = (0..53).fold(0, |bits, at| bits << 1 | bit(skipped as usize + at));
            ldexp(segment as f64, -53 - skipped + if exponent >= 1968 { 128 } else { 0 })
        }));
    }
}
