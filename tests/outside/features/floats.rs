//! Float arithmetic and GLSL.std.450 within the precision that Vulkan asks for, and float controls.

use super::scalar::Domain::{Ordinary, Special, Within};
use super::scalar::Ty::{Bool, Signed};
use super::scalar::{F16, F32, F64, FLOATS, I32, Ty, U32, U64};
use super::table::Want::{Exactly, Near};
use super::table::{Table, Want, instruction};
use std::cmp::Ordering::{Equal, Greater, Less};
use std::f64::consts::PI;

fn exponent(value: f64) -> i32 {
    (value.to_bits() >> 52 & 0x7ff) as i32 - 1023
}

/// The relative error of one inexact operation. Vulkan asks no more of doubles than of floats.
fn epsilon(ty: Ty) -> f64 {
    2f64.powi(-ty.float_format().0.min(23))
}

fn ulps(ty: Ty, value: f64, count: f64) -> Want {
    Near(value, count * epsilon(ty) * 2f64.powi(exponent(value)).max(ty.least_normal()))
}

fn nearest(ty: Ty, value: f64) -> Want {
    Near(ty.round(value), 0.0)
}

/// A conversion may round either way unless a rounding mode is set.
pub fn either_neighbour(ty: Ty, value: f64) -> Want {
    let ulp = 2f64.powi(exponent(value) - ty.float_format().0).max(ty.float(1));
    let is_exact = ty.round(value) == value && value.abs() < 2f64.powi(53);
    Near(value, if is_exact { 0.0 } else { ulp })
}

/// The result of a short formula whose terms are no larger than `magnitude`.
fn formula(ty: Ty, value: f64, magnitude: f64) -> Want {
    Near(value, 8.0 * (epsilon(ty) * magnitude.abs() + ty.least_normal()))
}

#[test]
fn arithmetic_and_rounding() {
    let mut t = Table::default();
    for ty in FLOATS {
        let (x, small, name) = (Ordinary(ty), Within(ty, -8.0, 8.0), ty.name());
        let exact = |value| Near(value, 0.0);
        let is_moderate = move |value: f64| exponent(value).abs() < ty.float_format().1.min(127) - 1;
        t.floats("a + b", ty, [x; 2], move |[a, b]| nearest(ty, a + b));
        t.floats("-abs(a) - b", ty, [x; 2], move |[a, b]| nearest(ty, -a.abs() - b));
        t.floats("a * -b", ty, [x; 2], move |[a, b]| nearest(ty, a * -b));
        t.floats("a / b", ty, [x; 2], move |[a, b]| ulps(ty, a / b, 2.5).provided(is_moderate(b)));
        t.floats("fma(a, b, c)", ty, [small; 3], move |[a, b, c]| formula(ty, a * b + c, (a * b).abs() + c.abs()));
        t.floats("c - a * b", ty, [small; 3], move |[a, b, c]| formula(ty, c - a * b, (a * b).abs() + c.abs()));
        t.floats("sqrt(abs(a))", ty, [x], move |[a]| ulps(ty, a.abs().sqrt(), 6.5));
        t.floats("inversesqrt(abs(a))", ty, [x], move |[a]| ulps(ty, a.abs().sqrt().recip(), 2.0));
        t.floats("floor(a)", ty, [x], move |[a]| exact(a.floor()));
        t.floats("ceil(a)", ty, [x], move |[a]| exact(a.ceil()));
        t.floats("trunc(a)", ty, [x], move |[a]| exact(a.trunc()));
        t.floats("roundEven(a)", ty, [x], move |[a]| exact(a.round_ties_even()));
        t.floats("round(a)", ty, [x], move |[a]| exact(a.round()).provided(a.fract().abs() != 0.5));
        t.floats("fract(a)", ty, [x], move |[a]| ulps(ty, a - a.floor(), 1.0));
        t.floats("sign(a)", ty, [x], move |[a]| exact(if a == 0.0 { 0.0 } else { a.signum() }));
        t.floats("min(a, b)", ty, [x; 2], move |[a, b]| exact(a.min(b)));
        t.floats("max(max(a, -b), c)", ty, [x; 3], move |[a, b, c]| exact(a.max(-b).max(c)));
        t.floats("clamp(a, b, c)", ty, [x; 3], move |[a, b, c]| exact(a.max(b).min(c)).provided(b <= c));
        t.floats("clamp(a + b, $T(0), $T(1))", ty, [small; 2], move |[a, b]| nearest(ty, (a + b).clamp(0.0, 1.0)));
        t.floats("(a + b) * $T(2)", ty, [small; 2], move |[a, b]| formula(ty, (a + b) * 2.0, a.abs() + b.abs()));
        t.floats("step(a, b)", ty, [x; 2], move |[a, b]| exact(f64::from(b >= a)));
        t.floats("mix(a, b, c)", ty, [small; 3], move |[a, b, c]| {
            formula(ty, a * (1.0 - c) + b * c, (a.abs() + b.abs()) * (1.0 + c.abs()))
        });
        let edges = [Within(ty, -4.0, -1.0), Within(ty, 1.0, 4.0), small];
        t.floats("smoothstep(a, b, c)", ty, edges, move |[a, b, c]| {
            let along = ((c - a) / (b - a)).clamp(0.0, 1.0);
            formula(ty, along * along * (3.0 - 2.0 * along), 2.0)
        });
        t.declare(&instruction("id = 140", "frem", &name, &[&name, &name]));
        for (glsl, whole) in [("mod(a, b)", f64::floor as fn(f64) -> f64), ("frem(a, b)", f64::trunc)] {
            // Near a whole quotient the division's error decides the result.
            t.floats(glsl, ty, [small; 2], move |[a, b]| {
                let is_clear = b.abs() > 0.5 && (a / b - (a / b).round()).abs() > 0.1;
                formula(ty, a - b * whole(a / b), a.abs() + b.abs()).provided(is_clear)
            });
        }
        t.floats("$T whole; modf(a, whole)", ty, [x], move |[a]| exact(a.fract()));
        t.floats("$T whole; modf(a, whole); whole", ty, [x], move |[a]| exact(a.trunc()));
        let power = |a: f64| if a == 0.0 { 0 } else { exponent(a) + 1 };
        t.floats("int power; frexp(a, power)", ty, [x], move |[a]| exact(a / 2.0 / 2f64.powi(power(a) - 1)));
        t.floats("int power; frexp(a, power); power", I32, [x], move |[a]| i128::from(power(a)));
        let scale = Within(I32, -14.0, 15.0);
        t.floats("ldexp(a, b)", ty, [x, scale], move |[a, b]| either_neighbour(ty, a * b.exp2()));
    }
    t.check("float-arithmetic");
}

#[test]
fn transcendentals() {
    let mut t = Table::default();
    for ty in [F16, F32] {
        let by_width = move |half: f64, single: f64| if ty == F16 { half } else { single };
        let (angle, unit, small) = (Within(ty, -PI, PI), Within(ty, -1.0, 1.0), Within(ty, -8.0, 8.0));
        let (wave_error, arc_ulps) = (by_width(-7.0, -11.0).exp2(), by_width(5.0, 4096.0));
        let power = move |value, x: f64| ulps(ty, value, by_width(1.0, 3.0) + 2.0 * x.abs());
        let logarithm = move |value, x: f64| match x {
            0.5..=2.0 => Near(value, by_width(-7.0, -21.0).exp2()),
            _ => ulps(ty, value, 3.0),
        };
        t.floats("radians(a)", ty, [small], move |[a]| ulps(ty, a.to_radians(), 2.0));
        t.floats("degrees(a)", ty, [small], move |[a]| ulps(ty, a.to_degrees(), 2.0));
        t.floats("sin(a)", ty, [angle], move |[a]| Near(a.sin(), wave_error));
        t.floats("cos(a)", ty, [angle], move |[a]| Near(a.cos(), wave_error));
        t.floats("tan(a)", ty, [angle], move |[a]| {
            Near(a.tan(), 3.0 * wave_error / a.cos().powi(2)).provided(a.cos().abs() > 0.1)
        });
        t.floats("atan(a)", ty, [Ordinary(ty)], move |[a]| ulps(ty, a.atan(), arc_ulps));
        t.floats("atan(a, b)", ty, [small; 2], move |[a, b]| {
            ulps(ty, a.atan2(b), arc_ulps).provided(a != 0.0 || b > 0.0)
        });
        // These inherit the error of an arc tangent and of the square root inside it.
        t.floats("asin(a)", ty, [unit], move |[a]| Near(a.asin(), 2.0 * arc_ulps * epsilon(ty)));
        t.floats("acos(a)", ty, [unit], move |[a]| Near(a.acos(), 3.0 * arc_ulps * epsilon(ty)));
        t.floats("exp(a)", ty, [small], move |[a]| power(a.exp(), a));
        let reach = f64::from(ty.float_format().1 - 1);
        t.floats("exp2(a)", ty, [Within(ty, -reach, reach)], move |[a]| power(a.exp2(), a));
        t.floats("log(abs(a))", ty, [Ordinary(ty)], move |[a]| logarithm(a.abs().ln(), a.abs()));
        t.floats("log2(abs(a))", ty, [Ordinary(ty)], move |[a]| logarithm(a.abs().log2(), a.abs()));
        t.floats("pow(a, b)", ty, [Within(ty, 0.125, 8.0), Within(ty, -3.0, 3.0)], move |[a, b]| {
            ulps(ty, a.powf(b), 3.0 + 16.0 * b.abs() + 8.0 * (b * a.log2()).abs())
        });
        t.floats("sinh(a)", ty, [small], move |[a]| formula(ty, a.sinh(), a.cosh() * (1.0 + a.abs())));
        t.floats("cosh(a)", ty, [small], move |[a]| formula(ty, a.cosh(), a.cosh() * (1.0 + a.abs())));
        t.floats("tanh(a)", ty, [small], move |[a]| formula(ty, a.tanh(), 2.0 + a.abs()));
        // Not Vulkan's rule, but neural networks rely on it.
        t.floats("tanh(a)", ty, [Within(ty, -1000.0, 1000.0)], move |[a]| formula(ty, a.tanh(), 10.0));
        t.floats("asinh(a)", ty, [Within(ty, -2.0, 8.0)], move |[a]| formula(ty, a.asinh(), 8.0));
        t.floats("acosh(a)", ty, [Within(ty, 1.25, 8.0)], move |[a]| formula(ty, a.acosh(), 4.0));
        t.floats("atanh(a)", ty, [Within(ty, -0.9, 0.9)], move |[a]| formula(ty, a.atanh(), 2.0));
    }
    t.check("transcendentals");
}

#[test]
fn vectors_and_matrices() {
    let mut t = Table::default();
    for ty in FLOATS {
        let (x, unit, positive) = (Within(ty, -2.0, 2.0), Within(ty, -0.5, 0.5), Within(ty, 0.5, 2.0));
        let about = move |value| formula(ty, value, 8.0);
        let matrix = |glsl: &str| glsl.replace("$M", &format!("f{}mat", ty.bits()));
        t.floats("dot($V4(a, b, c, d), $V4(b, c, d, d))", ty, [x; 4], move |[a, b, c, d]| {
            about(a * b + b * c + c * d + d * d)
        });
        t.floats("length($V3(a, b, c))", ty, [positive, x, x], move |[a, b, c]| about(a.hypot(b).hypot(c)));
        t.floats("length(a)", ty, [x], move |[a]| about(a.abs()));
        t.floats("distance($V2(a, b), $V2(c, d))", ty, [x; 4], move |[a, b, c, d]| about((a - c).hypot(b - d)));
        t.floats("normalize($V3(a, b, c)).y", ty, [positive, x, x], move |[a, b, c]| about(b / a.hypot(b).hypot(c)));
        for k in 0..3 {
            t.floats(&format!("cross($V3(a, b, c), $V3(d, a, b))[{k}]"), ty, [x; 4], move |[a, b, c, d]| {
                about([b * b - c * a, c * d - a * b, a * a - b * d][k])
            });
        }
        t.floats("faceforward($V2(a, b), $V2(a, c), $V2(b, d)).y", ty, [x; 4], move |[a, b, c, d]| {
            let facing = a * b + c * d;
            Near(-b * facing.signum(), 0.0).provided(facing.abs() > 0.05)
        });
        t.floats("reflect($V2(a, b), $V2(c, d)).x", ty, [x, x, unit, unit], move |[a, b, c, d]| {
            about(a - 2.0 * (a * c + b * d) * c)
        });
        t.floats("refract($V2(a, b), $V2(c, c), d).y", ty, [unit, unit, unit, positive], move |[a, b, c, eta]| {
            let cosine = a * c + b * c;
            let k = 1.0 - eta * eta * (1.0 - cosine * cosine);
            about(if k < 0.0 { 0.0 } else { eta * b - (eta * cosine + k.sqrt()) * c }).provided(k.abs() > 0.1)
        });
        t.floats(&matrix("($M2(a, b, c, d) * $V2(d, a)).y"), ty, [x; 4], move |[a, b, _, d]| about(b * d + d * a));
        t.floats(&matrix("($V2(d, a) * $M2(a, b, c, d)).y"), ty, [x; 4], move |[a, _, c, d]| about(d * c + a * d));
        let glsl = matrix("$M2x3 m = $M2x3(a, b, c, d, a, b); (m * transpose(m) * a)[2][0]");
        t.floats(&glsl, ty, [x; 4], move |[a, b, c, d]| about((a * c + d * b) * a));
        t.floats("outerProduct($V2(a, b), $V3(b, c, d))[2][0]", ty, [x; 4], move |[a, _, _, d]| about(a * d));
        // Triangular factors give matrices whose determinant and inverse are easy to state.
        for size in 2..=4 {
            let last = size - 1;
            let build = format!(
                "$M{size} l = $M{size}(1), u = l; l[0][{last}] = c; u[{last}][0] = d; u[0][0] = a; u[{last}][{last}] = b;"
            );
            let operands = [positive, positive, unit, unit];
            t.floats(&matrix(&format!("{build} determinant(l * u)")), ty, operands, move |[a, b, ..]| about(a * b));
            t.floats(&matrix(&format!("{build} inverse(l * u)[0][{last}]")), ty, operands, move |[_, b, c, _]| {
                about(-c / b)
            });
        }
    }
    t.check("geometry");
}

#[test]
fn packed_and_mixed_precision() {
    type Operation = fn(f64, f64) -> f64;
    let mut t = Table::default();
    let (x, whole) = (Within(F16, 0.25, 8.0), Within(Signed(8), 1.0, 30.0));
    let pair = |low, high| i128::from(F16.float_bits(low) | F16.float_bits(high) << 16);
    let operations: [(&str, Operation); 5] = [
        ("x + y", |x, y| x + y),
        ("x * -y", |x, y| x * -y),
        ("min(x, y)", f64::min),
        ("max(-x, -y)", |x, y| -x.min(y)),
        ("x * 2.0hf + y", |x, y| x * 2.0 + y),
    ];
    for (glsl, operation) in operations {
        let glsl = format!("f16vec2 x = f16vec2(a, b), y = f16vec2(c, d).yx; packFloat2x16({glsl})");
        t.floats(&glsl, U32, [x; 4], move |[a, b, c, d]| pair(operation(a, d), operation(b, c)));
    }
    let glsl = "packFloat2x16(fma(f16vec2(a, b), f16vec2(c), f16vec2(d, a)))";
    t.floats(glsl, U32, [whole; 4], move |[a, b, c, d]| pair(a * c + d, b * c + a));
    let single = Within(F32, -8.0, 8.0);
    t.floats("float(a) * b - float(c)", F32, [x, single, x], |[a, b, c]| formula(F32, a * b - c, (a * b).abs() + c));
    t.floats("a * b + float(c)", F16, [single, single, x], |[a, b, c]| formula(F16, a * b + c, (a * b + c).abs()));

    let single = Within(F32, -1.25, 1.25);
    for (name, ty) in [
        ("Unorm4x8", Ty::Unsigned(8)),
        ("Snorm4x8", Signed(8)),
        ("Unorm2x16", Ty::Unsigned(16)),
        ("Snorm2x16", Signed(16)),
    ] {
        let (count, scale) = (32 / ty.bits(), ty.limits().1 as f64);
        let least = ty.limits().0.signum() as f64;
        t.floats(&format!("pack{name}(vec{count}(vec4(a, b, c, d)))"), U32, [single; 4], move |values| {
            let scaled = (0..count).map(|k| values[k as usize].clamp(least, 1.0) * scale);
            let packed = scaled.clone().rev().fold(0, |word, part| word << ty.bits() | ty.float_bits(part.round()));
            Want::Int(packed.into()).provided(scaled.clone().all(|part| (part.fract().abs() - 0.5).abs() > 0.01))
        });
        for k in [0, count - 1] {
            t.ints(&format!("unpack{name}(a)[{k}]"), F32, [Ordinary(U32)], move |[a]| {
                ulps(F32, (ty.float((a >> (k * ty.bits())) as u64) / scale).max(-1.0), 2.5)
            });
        }
    }
    t.floats("packHalf2x16(vec2(a, b))", U32, [Ordinary(F16); 2], move |[a, b]| {
        Want::Int(pair(a, b)).provided(a != 0.0 && b != 0.0)
    });
    t.ints("unpackHalf2x16(a).y", F32, [Ordinary(U32)], |[a]| {
        let value = F16.float((a >> 16) as u64);
        Near(value, 0.0).provided(value.abs() >= F16.least_normal())
    });
    t.floats("packDouble2x32(unpackDouble2x32(a) ^ uvec2(0, 1u << 31))", F64, [Ordinary(F64)], |[a]| Near(-a, 0.0));
    t.declare(&instruction("id = 116", "quantize", "float", &["float"]));
    t.floats("quantize(a)", F32, [Ordinary(F32)], |[a]| match a.abs() {
        65536.0.. => Exactly(a * f64::INFINITY),
        size if size < F16.least_normal() / 2.0 => Near(0.0, 0.0),
        size => either_neighbour(F16, a).provided((F16.least_normal()..=65504.0).contains(&size)),
    });
    t.check("packed-floats");
}

#[test]
fn no_contraction() {
    let mut t = Table::default();
    for ty in FLOATS {
        let x = Within(ty, 0.5, 8.0);
        t.floats("precise $T r = a * b - c; r", ty, [x; 3], move |[a, b, c]| nearest(ty, ty.round(a * b) - c));
        t.floats("precise $T r = (a + b) - a; r", ty, [x; 2], move |[a, b]| nearest(ty, ty.round(a + b) - a));
        t.floats("precise $T r = a * b * c; r", ty, [x; 3], move |[a, b, c]| nearest(ty, ty.round(a * b) * c));
        t.floats("precise $T r = a + $T(1000) - $T(1000); r", ty, [x], move |[a]| {
            nearest(ty, ty.round(a + 1000.0) - 1000.0)
        });
    }
    t.check("no-contraction");
}

#[test]
fn special_values_are_preserved() {
    let mut t = Table::under(&["DenormPreserve", "SignedZeroInfNanPreserve", "RoundingModeRTE"]);
    for ty in FLOATS {
        let (x, name) = (Special(ty), ty.name());
        t.floats("a + b", ty, [x; 2], |[a, b]| Exactly(a + b));
        t.floats("a * b", ty, [x; 2], |[a, b]| Exactly(a * b));
        t.floats("a + $T(0)", ty, [x], |[a]| Exactly(a + 0.0));
        t.floats("$T(0) - a", ty, [x], |[a]| Exactly(0.0 - a));
        t.floats("a * $T(0)", ty, [x], |[a]| Exactly(a * 0.0));
        t.floats("a - a", ty, [x], |[a]| Exactly(if a.is_finite() { 0.0 } else { f64::NAN }));
        t.floats("-a", ty, [x], |[a]| Exactly(-a));
        t.floats("isnan(a)", Bool, [x], |[a]| a.is_nan());
        t.floats("isinf(a)", Bool, [x], |[a]| a.is_infinite());
        t.floats("a != a", Bool, [x], |[a]| a.is_nan());
        for to in FLOATS {
            t.floats("a", to, [x], |[a]| Exactly(a));
        }
        // Each ordered comparison is followed by its unordered twin.
        let relations: [&[_]; 6] = [&[Equal], &[Less, Greater], &[Less], &[Greater], &[Less, Equal], &[Greater, Equal]];
        for opcode in 180..192 {
            let holds = move |a: f64, b| {
                a.partial_cmp(&b).map_or(opcode % 2 == 1, |order| relations[(opcode - 180) / 2].contains(&order))
            };
            t.declare(&instruction(&format!("id = {opcode}"), &format!("compare{opcode}"), "bool", &[&name, &name]));
            t.floats(&format!("compare{opcode}(a, b)"), Bool, [x; 2], move |[a, b]| holds(a, b));
            t.floats(&format!("!compare{opcode}(a, b)"), Bool, [x; 2], move |[a, b]| !holds(a, b));
        }
        for (id, function, count) in [(79, "nmin", 2), (80, "nmax", 2), (81, "nclamp", 3)] {
            t.declare(&instruction(
                &format!(r#"set = "GLSL.std.450", id = {id}"#),
                function,
                &name,
                &vec![&*name; count],
            ));
        }
        let any_zero = |value: f64| if value == 0.0 { Near(0.0, 0.0) } else { Exactly(value) };
        t.floats("nmin(a, b)", ty, [x; 2], move |[a, b]| any_zero(a.min(b)));
        t.floats("nmax(a, b)", ty, [x; 2], move |[a, b]| any_zero(a.max(b)));
        t.floats("nclamp(a, b, c)", ty, [x; 3], move |[a, b, c]| any_zero(a.max(b).min(c)).provided(b <= c));
    }
    for ty in [F16, F32] {
        t.ints("a", ty, [Ordinary(I32)], |[a]| Exactly(a as f64));
    }
    t.ints("a", F32, [Ordinary(U64)], |[a]| Exactly((a as f32).into()));
    t.ints("a", F64, [Ordinary(Signed(64))], |[a]| Exactly(a as f64));
    t.check("preserve");
}

#[test]
fn subnormal_results_are_flushed() {
    let mut t = Table::under(&["DenormFlushToZero"]);
    for ty in FLOATS {
        let tiny = ty.least_normal();
        let flushed = move |value: f64| Near(if value.abs() < tiny { 0.0 } else { ty.round(value) }, 0.0);
        let x = Within(ty, tiny, 3.0 * tiny);
        t.floats("a - b", ty, [x; 2], move |[a, b]| flushed(a - b));
        t.floats("a * b", ty, [x, Within(ty, 0.125, 0.25)], move |[a, b]| flushed(a * b));
    }
    t.floats("a", F32, [Within(F64, 1e-40, 1e-39)], |_| Near(0.0, 0.0));
    t.floats("a", F16, [Within(F32, 1e-6, 1e-5)], |_| Near(0.0, 0.0));
    t.check("flush");
}

#[test]
fn rounding_toward_zero() {
    /// The exact result is `value + rest`, where `rest` is what a double cannot hold.
    fn truncated(ty: Ty, value: f64, rest: f64) -> Want {
        let bits = ty.float_bits(value);
        let rounded_away = (ty.float(bits) - value - rest) * value > 0.0;
        Near(ty.float(bits - u64::from(rounded_away)), 0.0)
    }
    let mut t = Table::under(&["RoundingModeRTZ"]);
    for ty in FLOATS {
        let (x, large) = (Within(ty, -8.0, -0.5), Within(ty, 8.0, 64.0));
        t.floats("a + b", ty, [large, x], move |[a, b]| truncated(ty, a + b, b - (a + b - a)));
        t.floats("a * b", ty, [large, x], move |[a, b]| truncated(ty, a * b, a.mul_add(b, -(a * b))));
        for to in FLOATS {
            t.floats("a", to, [x], move |[a]| truncated(to, a, 0.0));
        }
    }
    t.check("toward-zero");
}
