//! Float operations that merge into one instruction, those that Vulkan's tables of precision lack, and float controls.

use super::bounds::Bounded;
use super::precision::{either_neighbour, nearest};
use super::scalar::Domain::{Ordinary, Special, Subnormal, Within};
use super::scalar::Ty::{Bool, Signed};
use super::scalar::{F16, F32, F64, FLOATS, I32, Ty, U32, U64};
use super::shader::{Shader, expect_y};
use super::table::Want::{Exactly, Near};
use super::table::{Table, Want, instruction};
use std::cmp::Ordering::{Equal, Greater, Less};

/// The result of a short formula whose terms are no larger than `magnitude`.
fn formula(ty: Ty, value: f64, magnitude: f64) -> Want {
    let epsilon = 2f64.powi(-ty.float_format().0.min(23));
    Near(value, 8.0 * (epsilon * magnitude.abs() + ty.least_normal()))
}

#[test]
fn modifiers_and_fused_forms() {
    let mut t = Table::default();
    for ty in FLOATS {
        let (x, small) = (Ordinary(ty), Within(ty, -8.0, 8.0));
        t.floats("-abs(a) - b", ty, [x; 2], move |[a, b]| nearest(ty, -a.abs() - b));
        t.floats("a * -b", ty, [x; 2], move |[a, b]| nearest(ty, a * -b));
        t.like("c - a * b", &[[small; 3]], |[a, b, c]| c - a * b);
        t.like("sqrt(abs(a))", &[[x]], |[a]| a.map(f64::abs).sqrt());
        t.floats("max(max(a, -b), c)", ty, [x; 3], |[a, b, c]| Near(a.max(-b).max(c), 0.0));
        t.floats("clamp(a + b, $T(0), $T(1))", ty, [small; 2], move |[a, b]| nearest(ty, (a + b).clamp(0.0, 1.0)));
        t.like("(a + b) * $T(2)", &[[small; 2]], |[a, b]| (a + b) * a.constant(2.0));
    }
    t.check("modifiers");
}

#[test]
fn without_a_bound_in_vulkan() {
    let mut t = Table::default();
    for ty in [F16, F32] {
        // Its formula overflows here, but neural networks rely on the result.
        t.floats("tanh(a)", ty, [Within(ty, -1000.0, 1000.0)], move |[a]| formula(ty, a.tanh(), 10.0));
    }
    for ty in FLOATS {
        let (unit, positive) = (Within(ty, -0.5, 0.5), Within(ty, 0.5, 2.0));
        // Triangular factors give matrices whose determinant and inverse are easy to state.
        for size in 2..=4 {
            let last = size - 1;
            let build = format!(
                "$M{size} l = $M{size}(1), u = l; l[0][{last}] = c; u[{last}][0] = d; u[0][0] = a; u[{last}][{last}] = b;"
            );
            let (operands, about) = ([positive, positive, unit, unit], move |value| formula(ty, value, 8.0));
            t.floats(&format!("{build} determinant(l * u)"), ty, operands, move |[a, b, ..]| about(a * b));
            t.floats(&format!("{build} inverse(l * u)[0][{last}]"), ty, operands, move |[_, b, c, _]| about(-c / b));
        }
    }
    t.check("unbounded");
}

/// `OpQuantizeToF16` is the same in every rounding mode.
fn add_quantization(t: &mut Table) {
    t.declare(&instruction("id = 116", "quantize", "float", &["float"]));
    t.floats("quantize(a)", F32, [Ordinary(F32)], |[a]| match a.abs() {
        65536.0.. => Exactly(a * f64::INFINITY),
        size if size < F16.least_normal() / 2.0 => Near(0.0, 0.0),
        size => either_neighbour(F16, a).provided((F16.least_normal()..=65504.0).contains(&size)),
    });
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
                let field = Bounded::new(F32, ty.float((a >> (k * ty.bits())) as u64));
                (field / field.constant(scale)).map(|value| value.clamp(-1.0, 1.0))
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
    add_quantization(&mut t);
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
        let subnormal = [Subnormal(ty)];
        t.floats("sign(a)", ty, subnormal, |[a]| Exactly(a.signum()));
        t.floats("abs(a)", ty, subnormal, |[a]| Exactly(a.abs()));
        t.floats("clamp(a, $T(0), $T(1))", ty, subnormal, |[a]| Exactly(a.max(0.0)));
        t.floats("fma(a, $T(2), -a)", ty, subnormal, |[a]| Exactly(a));
        t.floats("dot($V2(a), $V2(1))", ty, subnormal, |[a]| Exactly(a + a));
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

/// Adds the conversion of a specialization constant, which is an `OpSpecConstantOp`.
fn add_specialized(t: &mut Table, from: Ty, value: f64, to: Ty, want: Want) {
    let (id, [from_name, to_name]) = (t.case_count(), [from, to].map(Ty::name));
    t.declare(&format!("layout(constant_id = {id}) const {from_name} given{id} = {from_name}({value:e}lf);"));
    t.floats(&format!("{to_name}(given{id})"), to, [Ordinary(from)], move |_| want);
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
        let subnormal = [Subnormal(ty)];
        for glsl in [
            "-a",
            "abs(a)",
            "length(a)",
            "distance(a, $T(0))",
            "a + $T(0)",
            "a * $T(1)",
            "a / $T(1)",
            "min(a, a)",
            "max(a, -a)",
            "clamp(a, $T(-1), $T(1))",
            "clamp(a, $T(0), $T(1))",
            "mix(a, a, $T(0))",
            "trunc(a)",
            "fract(abs(a))",
            "mod(abs(a), $T(1))",
            "$T whole; modf(a, whole)",
            "faceforward(a, $T(1), $T(-1))",
            "reflect(a, $T(0))",
        ] {
            t.floats(glsl, ty, subnormal, |_| Near(0.0, 0.0));
        }
        // The sign may be that of the operand or of zero, but not the operand itself.
        t.floats(&format!("{} != {}", ty.pack("sign(a)"), ty.pack("a")), Bool, subnormal, |_| true);
        for glsl in ["pow(abs(a), $T(1))", "sin(a)", "atan(a)", "asin(a)"].iter().filter(|_| ty != F64) {
            t.floats(glsl, ty, subnormal, |_| Near(0.0, 0.0));
        }
    }
    t.floats("a", F32, [Within(F64, 1e-40, 1e-39)], |_| Near(0.0, 0.0));
    t.floats("a", F16, [Within(F32, 1e-6, 1e-5)], |_| Near(0.0, 0.0));
    add_specialized(&mut t, F64, 1e-40, F32, Near(0.0, 0.0));
    add_specialized(&mut t, F32, 1e-5, F16, Near(0.0, 0.0));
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
    add_quantization(&mut t);
    for (from, value, to) in [(F64, 0.1, F32), (F64, -0.3, F16), (F32, 0.3, F16), (F32, 1e6, F16)] {
        add_specialized(&mut t, from, value, to, truncated(to, value, 0.0));
    }
    t.check("toward-zero");
}

/// The compiler folds no subnormal number, and under a rounding mode nothing at all.
#[test]
fn constants_that_do_not_fold() {
    for (mut t, name) in [(Table::default(), "unfolded"), (Table::under(&["RoundingModeRTZ"]), "unfolded-toward-zero")]
    {
        let (tiny, x) = ([Subnormal(F32); 3], Within(F32, 1.0, 2.0));
        t.floats("min(min(a, b), c)", F32, tiny, |[a, b, c]| Near(a.min(b).min(c), 0.0));
        t.floats("max(max(a, b), c)", F32, [x; 3], |[a, b, c]| Near(a.max(b).max(c), 0.0));
        t.check(name);
    }
}

#[test]
fn a_store_that_rounds_toward_zero_never_overflows() {
    let shader = Shader::assembly("truncating-store", include_str!("truncating_store.spvasm"));
    let doubles = [1e300, -1e39, 1e38, 65535.0, f64::INFINITY, f64::NEG_INFINITY, 1.0 - 1e-12, -1e-300];
    let halves: [u16; 8] = [0x7bff, 0xfbff, 0x7bff, 0x7bff, 0x7c00, 0xfc00, 0x3bff, 0x8000];
    expect_y(shader.dispatch(1).buffer(0, &doubles), bytemuck::pod_collect_to_vec(&halves));
}
