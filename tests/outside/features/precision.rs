//! Each row of Vulkan's tables of precision. With `--nocapture`, these print the figures of `docs/precision.md`.

use super::bounds::Bounded;
use super::scalar::Domain::{self, Ordinary, Positive, Within};
use super::scalar::{F16, F32, FLOATS, I32, Ty};
use super::table::Want::{self, Near};
use super::table::{Table, instruction};
use std::f64::consts::PI;

fn exponent(value: f64) -> i32 {
    (value.to_bits() >> 52 & 0x7ff) as i32 - 1023
}

pub fn nearest(ty: Ty, value: f64) -> Want {
    Near(ty.round(value), 0.0)
}

/// What is correctly rounded may round either way unless a rounding mode is set.
pub fn either_neighbour(ty: Ty, value: f64) -> Want {
    let ulp = f64::from(exponent(value) - ty.float_format().0).exp2().max(ty.float(1));
    let is_exact = ty.round(value) == value && value.abs() < 2f64.powi(53);
    Near(value, if is_exact { 0.0 } else { ulp })
}

impl Table {
    /// Adds an expression that must be as precise as `formula`, once for each list of domains.
    pub fn like<const N: usize>(
        &mut self,
        glsl: &str,
        domains: &[[Domain; N]],
        formula: impl Fn([Bounded; N]) -> Bounded + Copy + 'static,
    ) {
        for &operands in domains {
            let ty = operands[0].ty();
            self.floats(glsl, ty, operands, move |values| formula(values.map(|value| Bounded::new(ty, value))));
        }
    }
}

#[test]
fn correctly_rounded() {
    let mut t = Table::default();
    for ty in FLOATS {
        let (x, name) = (Ordinary(ty), ty.name());
        let exact = |value| Near(value, 0.0);
        t.floats("a + b", ty, [x; 2], move |[a, b]| nearest(ty, a + b));
        t.floats("a - b", ty, [x; 2], move |[a, b]| nearest(ty, a - b));
        t.floats("a * b", ty, [x; 2], move |[a, b]| nearest(ty, a * b));
        t.floats("($V2(a, b) * c).y", ty, [x; 3], move |[_, b, c]| nearest(ty, b * c));
        t.floats("($M2(a, b, b, a) * c)[1][0]", ty, [x; 3], move |[_, b, c]| nearest(ty, b * c));
        t.floats("outerProduct($V2(a, b), $V3(b, c, d))[2][0]", ty, [x; 4], move |[a, _, _, d]| nearest(ty, a * d));
        t.floats("floor(a)", ty, [x], move |[a]| exact(a.floor()));
        t.floats("ceil(a)", ty, [x], move |[a]| exact(a.ceil()));
        t.floats("trunc(a)", ty, [x], move |[a]| exact(a.trunc()));
        t.floats("roundEven(a)", ty, [x], move |[a]| exact(a.round_ties_even()));
        t.floats("round(a)", ty, [x], move |[a]| exact(a.round()).provided(a.fract().abs() != 0.5));
        // The fraction of a tiny negative number lies between one and the float below it.
        t.floats("fract(a)", ty, [x], move |[a]| match a - a.floor() {
            1.0 => Near(1.0, 1.0 - ty.float(ty.float_bits(1.0) - 1)),
            fraction => either_neighbour(ty, fraction),
        });
        t.floats("abs(a)", ty, [x], move |[a]| exact(a.abs()));
        t.floats("sign(a)", ty, [x], move |[a]| exact(if a == 0.0 { 0.0 } else { a.signum() }));
        t.floats("min(a, b)", ty, [x; 2], move |[a, b]| exact(a.min(b)));
        t.floats("max(a, b)", ty, [x; 2], move |[a, b]| exact(a.max(b)));
        t.floats("clamp(a, b, c)", ty, [x; 3], move |[a, b, c]| exact(a.max(b).min(c)).provided(b <= c));
        t.floats("step(a, b)", ty, [x; 2], move |[a, b]| exact(f64::from(b >= a)));
        t.floats("$T whole; modf(a, whole)", ty, [x], move |[a]| exact(a.fract()));
        t.floats("$T whole; modf(a, whole); whole", ty, [x], move |[a]| exact(a.trunc()));
        let power = |a: f64| if a == 0.0 { 0 } else { exponent(a) + 1 };
        t.floats("int power; frexp(a, power)", ty, [x], move |[a]| exact(a / 2f64.powi(power(a) - 1) / 2.0));
        t.floats("int power; frexp(a, power); power", I32, [x], move |[a]| i128::from(power(a)));
        let reach = f64::from(ty.float_format().1);
        let scale = Within(I32, 1.0 - reach, reach);
        t.floats("ldexp(a, b)", ty, [x, scale], move |[a, b]| nearest(ty, a * b.exp2()));

        // `OpFmaKHR` rounds once, so it finds what a product has lost.
        let qualifiers = r#"extensions = ["SPV_KHR_fma"], capabilities = [6030], id = 4427"#;
        t.declare(&instruction(qualifiers, "fused", &name, &[&*name; 3]));
        let factor = Within(ty, 4.0, 64.0);
        t.floats("fused(a, b, c)", ty, [factor, factor, Within(ty, -512.0, -16.0)], move |[a, b, c]| {
            nearest(ty, a.mul_add(b, c))
        });
        let (b, c) = (1.0 + 2f64.powi(-ty.float_format().0), 1.5);
        t.floats(&format!("fused($T({b:?}lf), $T({c:?}lf), -a)"), ty, [Within(ty, 1.0, 2.0)], move |[a]| {
            nearest(ty, b.mul_add(c, -a))
        });
    }
    // The sum is just over a tie, by less than 32 bits can hold.
    t.floats("fused(1.5hf * 32.0hf, 683.0hf, 0.00006103515625hf) + a", F16, [Within(F16, 0.0, 0.0)], |_| {
        Near(32800.0, 0.0)
    });
    t.check("correctly-rounded");
}

#[test]
fn arithmetic() {
    let mut t = Table::default();
    for ty in FLOATS {
        let (x, small, name) = (Ordinary(ty), Within(ty, -8.0, 8.0), ty.name());
        t.like("a / b", &[[x; 2], [small; 2]], |[a, b]| a / b);
        t.declare(&instruction("id = 140", "frem", &name, &[&name, &name]));
        t.like("frem(a, b)", &[[x; 2], [small; 2]], |[a, b]| a - b * (a / b).map(f64::trunc));
        t.like("mod(a, b)", &[[x; 2], [small; 2]], |[a, b]| a - b * (a / b).map(f64::floor));
        t.like("fma(a, b, c)", &[[x; 3], [small; 3]], |[a, b, c]| a * b + c);
        t.like("sqrt(a)", &[[Positive(ty)]], |[a]| a.sqrt());
        t.like("inversesqrt(a)", &[[Positive(ty)]], |[a]| a.inverse_sqrt());
        t.like("mix(a, b, c)", &[[x; 3], [small, small, Within(ty, 0.0, 1.0)]], |[a, b, c]| {
            (a * (a.constant(1.0) - c) + b * c).or(a - a * c + b * c)
        });
        t.like("mix($T(2), $T(5), a)", &[[x], [small]], |[c]| {
            let [one, a, b] = [1.0, 2.0, 5.0].map(|value| c.constant(value));
            (a * (one - c) + b * c).or(a + (b - a) * c)
        });
        let edges = [Within(ty, -4.0, -1.0), Within(ty, 1.0, 4.0), small];
        let smooth_step = |[low, high, x]: [Bounded; 3]| {
            let t = ((x - low) / (high - low)).map(|ratio| ratio.clamp(0.0, 1.0));
            t * t * (t.constant(3.0) - t.constant(2.0) * t)
        };
        t.like("smoothstep(a, b, c)", &[edges], smooth_step);
        t.like("smoothstep(-a, b, c)", &[[Positive(ty), Positive(ty), x]], move |[a, b, c]| smooth_step([-a, b, c]));
    }
    t.check("arithmetic");
}

/// GLSL.std.450 has these for 16 and 32 bits alone.
#[test]
fn transcendentals() {
    let mut t = Table::default();
    for ty in [F16, F32] {
        let (x, small, unit) = (Ordinary(ty), Within(ty, -8.0, 8.0), Within(ty, -1.0, 1.0));
        let (angle, positive, greatest) = (Within(ty, -PI, PI), Positive(ty), ty.greatest_finite());
        let [natural, binary] = [greatest.ln(), greatest.log2()].map(|reach| Within(ty, -reach, reach));
        t.like("radians(a)", &[[x]], |[a]| a * a.constant(PI / 180.0));
        t.like("degrees(a)", &[[x]], |[a]| a * a.constant(180.0 / PI));
        t.like("sin(a)", &[[angle]], |[a]| a.wave(f64::sin));
        t.like("cos(a)", &[[angle]], |[a]| a.wave(f64::cos));
        t.like("tan(a)", &[[angle]], |[a]| a.wave(f64::sin) / a.wave(f64::cos));

        let other_leg = |a: Bounded| (a.constant(1.0) - a * a).sqrt();
        t.like("asin(a)", &[[unit], [x]], move |[a]| a.atan2(other_leg(a)));
        t.like("acos(a)", &[[unit], [x]], move |[a]| other_leg(a).atan2(a));
        t.like("atan(a)", &[[x], [small]], |[a]| a.atan2(a.constant(1.0)));
        let (huge, tiny) = (Within(ty, -greatest, greatest), Within(ty, ty.least_normal(), 8.0 * ty.least_normal()));
        t.like("atan(a, b)", &[[x; 2], [small; 2], [huge; 2], [tiny; 2]], |[a, b]| a.atan2(b));

        t.like("exp(a)", &[[natural], [x]], |[a]| a.exp());
        t.like("exp2(a)", &[[binary], [x]], |[a]| a.exp2());
        let near_one = Within(ty, 0.25, 4.0);
        t.like("log(a)", &[[positive], [near_one]], |[a]| a.log());
        t.like("log2(a)", &[[positive], [near_one]], |[a]| a.log2());
        t.like("pow(a, b)", &[[positive, x], [near_one, small]], |[a, b]| (b * a.log2()).exp2());
        for power in [0.5, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0] {
            t.like(&format!("pow(a, $T({power}))"), &[[positive]], move |[a]| (a.constant(power) * a.log2()).exp2());
        }

        let sinh = |a: Bounded| (a.exp() - (-a).exp()) * a.constant(0.5);
        let cosh = |a: Bounded| (a.exp() + (-a).exp()) * a.constant(0.5);
        t.like("sinh(a)", &[[natural], [x]], move |[a]| sinh(a));
        t.like("cosh(a)", &[[natural], [x]], move |[a]| cosh(a));
        t.like("tanh(a)", &[[natural], [x]], move |[a]| sinh(a) / cosh(a));
        t.like("asinh(a)", &[[small], [x]], |[a]| (a + (a * a + a.constant(1.0)).sqrt()).log());
        t.like("acosh(a)", &[[Within(ty, 1.0, 4.0)], [positive]], |[a]| (a + (a * a - a.constant(1.0)).sqrt()).log());
        t.like("atanh(a)", &[[unit], [x]], |[a]| {
            ((a.constant(1.0) + a) / (a.constant(1.0) - a)).log() * a.constant(0.5)
        });
    }
    t.check("transcendentals");
}

fn dot<const N: usize>(xs: [Bounded; N], ys: [Bounded; N]) -> Bounded {
    (1..N).fold(xs[0] * ys[0], |sum, k| sum + xs[k] * ys[k])
}

fn length<const N: usize>(xs: [Bounded; N]) -> Bounded {
    dot(xs, xs).sqrt()
}

#[test]
fn geometry() {
    let mut t = Table::default();
    for ty in FLOATS {
        let (x, small, unit) = (Ordinary(ty), Within(ty, -2.0, 2.0), Within(ty, -0.5, 0.5));
        let (threes, fours) = (&[[x; 3], [small; 3]], &[[x; 4], [small; 4]]);
        t.like("dot($V4(a, b, c, d), $V4(b, c, d, d))", fours, |[a, b, c, d]| dot([a, b, c, d], [b, c, d, d]));
        t.like("($M2(a, b, c, d) * $V2(d, a)).y", &[[small; 4]], |[a, b, _, d]| dot([b, d], [d, a]));
        t.like("($V2(d, a) * $M2(a, b, c, d)).y", &[[small; 4]], |[a, _, c, d]| dot([d, a], [c, d]));
        t.like("$M2x3 m = $M2x3(a, b, c, d, a, b); (m * transpose(m))[2][0]", &[[small; 4]], |[a, b, c, d]| {
            dot([a, d], [c, b])
        });
        t.like("length(a)", &[[x]], length);
        t.like("length($V3(a, b, c))", threes, length);
        t.like("distance($V2(a, b), $V2(c, d))", fours, |[a, b, c, d]| length([a - c, b - d]));
        t.like("normalize(a)", &[[x]], |[a]| a * (a * a).inverse_sqrt());
        t.like("normalize($V3(a, b, c)).y", threes, |xs| xs[1] * dot(xs, xs).inverse_sqrt());
        for (k, domain) in [x, small, small].into_iter().enumerate() {
            t.like(&format!("cross($V3(a, b, c), $V3(d, a, b))[{k}]"), &[[domain; 4]], move |[a, b, c, d]| {
                [b * b - c * a, c * d - a * b, a * a - b * d][k]
            });
        }
        t.like("faceforward($V2(a, b), $V2(a, c), $V2(b, d)).y", fours, |[a, b, c, d]| {
            dot([b, d], [a, c]).if_negative(b, -b)
        });
        t.like("reflect($V2(a, b), $V2(c, d)).x", fours, |[a, b, c, d]| a - a.constant(2.0) * dot([c, d], [a, b]) * c);
        let rays = [[x; 4], [unit, unit, unit, Within(ty, 0.5, 2.0)]];
        t.like("refract($V2(a, b), $V2(c, c), d).y", &rays, |[a, b, c, eta]| {
            let (cosine, one) = (dot([c, c], [a, b]), a.constant(1.0));
            let k = one - eta * eta * (one - cosine * cosine);
            k.if_negative(a.constant(0.0), eta * b - (eta * cosine + k.sqrt()) * c)
        });
    }
    t.check("geometry");
}
