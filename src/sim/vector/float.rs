//! What the vector instructions on floats compute. Every width is computed in `f64`.

use std::array::from_fn;
use std::f64::consts::TAU;

use super::integer::pack;
use super::pass::{Pass, of_lane};
use crate::isa::{Action, Op, Type};
use crate::object::RoundMode;
use crate::sim::registers::{Lanes, each_lane};
use crate::sim::rounding::{Exact, Layout, frexp, ldexp, narrow, power_of_two, widen};
use crate::sim::scalar::{compare, sign_extend};

/// A NaN loses, and -0 is less than +0.
#[inline]
pub fn min(a: f64, b: f64) -> f64 {
    if a < b || b.is_nan() || (a == b && a.is_sign_negative()) { a } else { b }
}

#[inline]
pub fn max(a: f64, b: f64) -> f64 {
    -min(-a, -b)
}

fn median([a, b, c]: [f64; 3]) -> f64 {
    if a.is_nan() || b.is_nan() || c.is_nan() { min(min(a, b), c) } else { max(min(a, b), min(max(a, b), c)) }
}

/// The sine of an angle in turns, exact at the quarter turns.
fn sine(turns: f64) -> f64 {
    let reduced = if turns.abs() <= 0.5 { turns } else { turns - turns.round() };
    (TAU * if reduced.abs() > 0.25 { 0.5f64.copysign(reduced) - reduced } else { reduced }).sin()
}

/// The face of a cube that a direction points at, the two coordinates on it, and twice the major axis.
fn cube([x, y, z]: [f64; 3]) -> [f64; 4] {
    let by_sign = |axis: f64, positive: [f64; 3], negative: [f64; 3]| {
        let [face, s, t] = if axis < 0.0 { negative } else { positive };
        [face, s, t, 2.0 * axis]
    };
    if z.abs() >= x.abs() && z.abs() >= y.abs() {
        by_sign(z, [4.0, x, -y], [5.0, -x, -y])
    } else if y.abs() >= x.abs() {
        by_sign(y, [2.0, x, z], [3.0, x, -z])
    } else {
        by_sign(x, [0.0, -z, -y], [1.0, z, -y])
    }
}

/// The bit of a `v_cmp_class` mask that stands for a value.
fn class(bits: u64, layout: Layout) -> u32 {
    let (magnitude, infinity) = (bits & (layout.sign_bit() - 1), layout.exponent_mask());
    if magnitude > infinity {
        return (bits >> (layout.fraction_bits - 1) & 1) as u32;
    }
    let rank = u32::from(magnitude != 0) + u32::from(magnitude & infinity != 0) + u32::from(magnitude == infinity);
    if bits & layout.sign_bit() != 0 { 5 - rank } else { 6 + rank }
}

fn snorm16(value: f64) -> u32 {
    (value.clamp(-1.0, 1.0) * 32767.0).round_ties_even() as i32 as u32
}

fn unorm16(value: f64) -> u32 {
    (value.clamp(0.0, 1.0) * 65535.0).round_ties_even() as u32
}

impl Pass<'_> {
    pub fn float(&mut self) {
        use Op::*;
        let (op, ty) = (self.operation.op, self.operation.ty);
        if let Action::Compare(holds) = op.info().action {
            let (a, b) = (self.floats(0), self.floats(1));
            return self.set_mask(|lane| compare(holds, a[lane], b[lane]));
        }
        match op {
            v_add_f16 | v_add_f32 | v_add_f64 => self.multiply_add(|[a, b]| [a, 1.0, b]),
            v_sub_f16 | v_sub_f32 => self.multiply_add(|[a, b]| [a, 1.0, -b]),
            v_subrev_f16 | v_subrev_f32 => self.multiply_add(|[a, b]| [b, 1.0, -a]),
            v_fma_f16 | v_fma_f32 | v_fma_f64 | v_fmac_f16 | v_fmac_f32 | v_fmaak_f16 | v_fmaak_f32 | v_fmamk_f16
            | v_fmamk_f32 | v_fma_mix_f32 => self.multiply_add(|terms| terms),
            v_fma_dx9_zero_f32 | v_fmac_dx9_zero_f32 => {
                self.multiply_add(|[a, b, c]| if a == 0.0 || b == 0.0 { [0.0, 0.0, c] } else { [a, b, c] })
            }
            v_fma_mixlo_f16 | v_fma_mixhi_f16 => {
                let rounding = self.regs.mode.rounding(Type::F32);
                self.exact(|[a, b, c]| widen(narrow(Exact::sum(a * b, c).to_odd(), Type::F32, rounding), Type::F32))
            }
            v_mul_f16 | v_mul_f32 => self.exact(|[a, b]| a * b),
            v_mul_dx9_zero_f32 => self.exact(|[a, b]| if a == 0.0 || b == 0.0 { 0.0 } else { a * b }),
            v_mul_f64 => {
                let rounding = self.regs.mode.rounding(ty);
                self.exact(|[a, b]| Exact::product(a, b).round(rounding, a.is_finite() && b.is_finite()))
            }
            v_dot2_f32_f16 | v_dot2acc_f32_f16 | v_dot2_f16_f16 => {
                self.exact(|[a, b, c, d, addend]| Exact::sum(a * b + c * d, addend).to_odd())
            }

            v_min_f16 | v_min_f32 | v_min_f64 => self.exact(|[a, b]| min(a, b)),
            v_max_f16 | v_max_f32 | v_max_f64 => self.exact(|[a, b]| max(a, b)),
            v_min3_f16 | v_min3_f32 => self.exact(|[a, b, c]| min(min(a, b), c)),
            v_max3_f16 | v_max3_f32 => self.exact(|[a, b, c]| max(max(a, b), c)),
            v_minmax_f16 | v_minmax_f32 => self.exact(|[a, b, c]| max(min(a, b), c)),
            v_maxmin_f16 | v_maxmin_f32 => self.exact(|[a, b, c]| min(max(a, b), c)),
            v_med3_f16 | v_med3_f32 => self.exact(median),

            v_trunc_f16 | v_trunc_f32 | v_trunc_f64 => self.exact(|[a]| a.trunc()),
            v_ceil_f16 | v_ceil_f32 | v_ceil_f64 => self.exact(|[a]| a.ceil()),
            v_floor_f16 | v_floor_f32 | v_floor_f64 => self.exact(|[a]| a.floor()),
            v_rndne_f16 | v_rndne_f32 | v_rndne_f64 => self.exact(|[a]| a.round_ties_even()),
            v_fract_f16 | v_fract_f32 | v_fract_f64 => {
                let below_one = 1.0 - power_of_two(-1 - Layout::of(ty).fraction_bits as i32);
                self.exact(|[a]| (a - a.floor()).clamp(0.0, below_one))
            }
            v_frexp_mant_f16 | v_frexp_mant_f32 | v_frexp_mant_f64 => self.exact(|[a]| frexp(a).0),
            v_frexp_exp_i16_f16 | v_frexp_exp_i32_f32 | v_frexp_exp_i32_f64 => self.convert(|[a]| frexp(a).1 as u32),
            v_ldexp_f16 | v_ldexp_f32 | v_ldexp_f64 => {
                // A narrow result must stay within the range of `f64`, for directed rounding to see its size.
                let (values, exponents, limit) = (self.floats(0), self.bits(1), 4 * Layout::of(ty).bias());
                self.set_floats(&mut from_fn(|i| ldexp(values[i], (exponents[i] as i32).clamp(-limit, limit))));
            }

            v_rcp_f16 | v_rcp_f32 | v_rcp_iflag_f32 | v_rcp_f64 => self.approximate(|a| 1.0 / a),
            v_rsq_f16 | v_rsq_f32 | v_rsq_f64 => self.approximate(|a| 1.0 / a.sqrt()),
            v_sqrt_f16 | v_sqrt_f32 | v_sqrt_f64 => self.approximate(f64::sqrt),
            v_exp_f16 | v_exp_f32 => self.approximate(f64::exp2),
            v_log_f16 | v_log_f32 => self.approximate(f64::log2),
            v_sin_f16 | v_sin_f32 => self.approximate(sine),
            v_cos_f16 | v_cos_f32 => self.approximate(|a| sine(0.25 - (a - a.round()).abs())),
            v_div_scale_f32 | v_div_scale_f64 => self.division_scale(),
            v_div_fmas_f32 | v_div_fmas_f64 => self.division_fma(),
            v_div_fixup_f16 | v_div_fixup_f32 | v_div_fixup_f64 => self.division_fixup(),
            v_trig_preop_f64 => self.segment_of_two_over_pi(),
            v_cubeid_f32 => self.exact(|direction| cube(direction)[0]),
            v_cubesc_f32 => self.exact(|direction| cube(direction)[1]),
            v_cubetc_f32 => self.exact(|direction| cube(direction)[2]),
            v_cubema_f32 => self.exact(|direction| cube(direction)[3]),

            v_cmp_class_f16 | v_cmp_class_f32 | v_cmp_class_f64 | v_cmpx_class_f16 | v_cmpx_class_f32
            | v_cmpx_class_f64 => {
                let (values, classes, layout) = (self.wide(0), self.bits(1), Layout::of(self.source_type(0)));
                self.set_mask(|lane| classes[lane] >> class(values[lane], layout) & 1 != 0);
            }
            _ => self.conversion(),
        }
    }

    fn conversion(&mut self) {
        use Op::*;
        let (op, mode, half) = (self.operation.op, self.regs.mode, Layout::of(Type::F16));
        let flush_half = |bits: u32| if mode.flushes_outputs(Type::F16) { half.flush_narrow(bits) } else { bits };
        match op {
            v_cvt_f16_f32 | v_cvt_f32_f16 | v_cvt_f32_f64 | v_cvt_f64_f32 => self.exact(|[a]| a),
            v_cvt_f16_i16 | v_cvt_f32_i32 | v_cvt_f64_i32 => self.convert_integer(|a| (a as i32).into()),
            v_cvt_f16_u16 | v_cvt_f32_u32 | v_cvt_f64_u32 => self.convert_integer(f64::from),
            v_cvt_f32_ubyte0 => self.convert_integer(|a| (a as u8).into()),
            v_cvt_f32_ubyte1 => self.convert_integer(|a| ((a >> 8) as u8).into()),
            v_cvt_f32_ubyte2 => self.convert_integer(|a| ((a >> 16) as u8).into()),
            v_cvt_f32_ubyte3 => self.convert_integer(|a| (a >> 24).into()),
            v_cvt_off_f32_i4 => self.convert_integer(|a| sign_extend(a.into(), 4) as f64 / 16.0),

            // Like the hardware, `as` saturates and takes NaN to 0.
            v_cvt_i32_f32 | v_cvt_i32_f64 => self.convert(|[a]| a as i32 as u32),
            v_cvt_u32_f32 | v_cvt_u32_f64 => self.convert(|[a]| a as u32),
            v_cvt_i16_f16 => self.convert(|[a]| a as i16 as u32),
            v_cvt_u16_f16 => self.convert(|[a]| (a as u16).into()),
            v_cvt_nearest_i32_f32 => self.convert(|[a]| (a + 0.5).floor() as i32 as u32),
            v_cvt_floor_i32_f32 => self.convert(|[a]| a.floor() as i32 as u32),
            v_cvt_norm_i16_f16 => self.convert(|[a]| snorm16(a)),
            v_cvt_norm_u16_f16 => self.convert(|[a]| unorm16(a)),

            v_cvt_pk_i16_f32 => self.convert_pair(|a| a as i16 as u32),
            v_cvt_pk_u16_f32 => self.convert_pair(|a| (a as u16).into()),
            v_cvt_pk_norm_i16_f16 | v_cvt_pk_norm_i16_f32 => self.convert_pair(snorm16),
            v_cvt_pk_norm_u16_f16 | v_cvt_pk_norm_u16_f32 => self.convert_pair(unorm16),
            v_cvt_pk_rtz_f16_f32 => self.convert_pair(|a| flush_half(narrow(a, Type::F16, RoundMode::TowardZero))),
            v_pack_b32_f16 => {
                let (a, b) = (self.bits(0), self.bits(1));
                self.set_bits(|lane| pack(flush_half(a[lane]), flush_half(b[lane])));
            }
            v_cvt_pk_u8_f32 => {
                let (values, bytes, old) = (self.floats(0), self.bits(1), self.bits(2));
                self.set_bits(|lane| {
                    let mut result = old[lane].to_le_bytes();
                    result[bytes[lane] as usize & 3] = values[lane].round_ties_even() as u8;
                    u32::from_le_bytes(result)
                });
            }
            _ => unreachable!("{op:?} is not a float operation"),
        }
    }

    #[inline]
    pub fn on_floats<const N: usize, T: Copy + Default>(&self, compute: impl Fn([f64; N]) -> T) -> Lanes<T> {
        let sources: [Lanes<f64>; N] = from_fn(|index| self.floats(index));
        each_lane(|lane| compute(of_lane(&sources, lane)))
    }

    /// For a function whose `f64` value needs only the final rounding.
    #[inline]
    pub fn exact<const N: usize>(&mut self, compute: impl Fn([f64; N]) -> f64) {
        self.set_floats(&mut self.on_floats(compute));
    }

    /// The hardware's 64-bit transcendentals are only about as precise as its 32-bit ones, and so are these.
    fn approximate(&mut self, function: fn(f64) -> f64) {
        let kept = if self.operation.ty == Type::F64 { u64::MAX << 26 } else { u64::MAX };
        self.exact(|[a]| f64::from_bits(function(a).to_bits() & kept));
    }

    #[inline]
    fn multiply_add<const N: usize>(&mut self, terms: impl Fn([f64; N]) -> [f64; 3]) {
        self.set_floats(&mut self.fused(terms));
    }

    /// `a * b + c`, for the three `terms` made of the sources; ready for [`Pass::set_floats`].
    #[inline]
    pub fn fused<const N: usize>(&self, terms: impl Fn([f64; N]) -> [f64; 3]) -> Lanes<f64> {
        let (ty, rounding) = (self.operation.ty, self.regs.mode.rounding(self.operation.ty));
        // The product of two narrower floats is exact.
        let narrow = |[a, b, c]: [f64; 3]| Exact::sum(a * b, c).to_odd();
        if ty != Type::F64 && rounding != RoundMode::TowardNegative {
            return self.on_floats(|sources| narrow(terms(sources)));
        }
        self.on_floats(|sources| {
            let [a, b, c] = terms(sources);
            let finite = a.is_finite() && b.is_finite() && c.is_finite();
            let sum = if ty == Type::F64 { Exact::fused(a, b, c).round(rounding, finite) } else { narrow([a, b, c]) };
            // Terms that cancel give -0 when rounding down.
            if sum == 0.0 && rounding == RoundMode::TowardNegative { -(-a).mul_add(b, -c) } else { sum }
        })
    }

    fn convert_integer(&mut self, value: impl Fn(u32) -> f64) {
        self.set_floats(&mut self.bits(0).map(value));
    }

    fn convert<const N: usize>(&mut self, bits: impl Fn([f64; N]) -> u32) {
        self.out.low = self.on_floats(bits);
    }

    fn convert_pair(&mut self, bits: impl Fn(f64) -> u32) {
        self.convert(|[a, b]| pack(bits(a), bits(b)));
    }
}
