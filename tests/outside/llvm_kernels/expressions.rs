//! Single expressions over edge values and noise, with uniform and with divergent operands.

use std::fmt::Write;

use half::f16;

use super::{WAVES, compile, noise, run};

const INVOCATIONS: usize = 768;

/// A Rust type that mirrors an LLVM one.
trait Value: Copy {
    const LLVM: &str;
    const BITS: u32;
    fn from_raw(raw: u64) -> Self;
    /// The bits, with all NaNs made one.
    fn raw(self) -> u64;
    /// Bit patterns at the edges of the type.
    fn edges() -> Vec<u64>;
}

macro_rules! integers {
    ($($ty:ty = $llvm:literal),*) => {$(
        impl Value for $ty {
            const LLVM: &str = $llvm;
            const BITS: u32 = <$ty>::BITS;
            fn from_raw(raw: u64) -> Self {
                raw as $ty
            }
            fn raw(self) -> u64 {
                self as u64 & u64::MAX >> (64 - <$ty>::BITS)
            }
            fn edges() -> Vec<u64> {
                let sign = 1 << (<$ty>::BITS - 1);
                vec![0, 1, 2, 7, 31, 255, 0x8000, sign - 1, sign, sign + 1, !0, !6]
            }
        }
    )*};
}
integers!(u16 = "i16", i16 = "i16", u32 = "i32", i32 = "i32", u64 = "i64", i64 = "i64");

macro_rules! floats {
    ($($ty:ty = $llvm:literal from $narrow:expr),*) => {$(
        impl Value for $ty {
            const LLVM: &str = $llvm;
            const BITS: u32 = 8 * size_of::<$ty>() as u32;
            fn from_raw(raw: u64) -> Self {
                <$ty>::from_bits(raw as _)
            }
            fn raw(self) -> u64 {
                (if self.is_nan() { <$ty>::NAN } else { self }).to_bits().into()
            }
            fn edges() -> Vec<u64> {
                let plain = [0.0, -0.0, 1.0, -2.5, 3.5, 0.1, 1000.75, f64::INFINITY, f64::NAN].map($narrow);
                let extreme = [<$ty>::MAX, <$ty>::MIN, <$ty>::MIN_POSITIVE, <$ty>::from_bits(3)];
                plain.into_iter().chain(extreme).map(Self::raw).collect()
            }
        }
    )*};
}
floats!(f16 = "half" from f16::from_f64, f32 = "float" from |x| x as f32, f64 = "double" from |x| x);

/// Two values in a register.
impl<T: Value> Value for [T; 2] {
    const LLVM: &str = if T::LLVM.len() == "half".len() { "<2 x half>" } else { "<2 x i16>" };
    const BITS: u32 = 32;
    fn from_raw(raw: u64) -> Self {
        [raw, raw >> 16].map(T::from_raw)
    }
    fn raw(self) -> u64 {
        self[0].raw() | self[1].raw() << 16
    }
    fn edges() -> Vec<u64> {
        T::edges().into_iter().zip(T::edges().into_iter().rev()).map(|(low, high)| low & 0xffff | high << 16).collect()
    }
}

struct Case {
    /// Instructions from `%a`, `%b` and `%c` to `%r`, apart by `;`. `T` is the operands' type.
    text: &'static str,
    operand: (&'static str, u32),
    result_type: &'static str,
    edges: Vec<u64>,
    /// Whether the result is right for the operands.
    accepts: Box<dyn Fn([u64; 3], u64) -> bool>,
}

/// A case that is undefined where `expected` gives `None`.
fn partial<T: Value, R: Value>(text: &'static str, expected: impl Fn(T, T, T) -> Option<R> + 'static) -> Case {
    judged(text, move |a, b, c, found: R| expected(a, b, c).is_none_or(|value| value.raw() == found.raw()))
}

fn case<T: Value, R: Value>(text: &'static str, expected: impl Fn(T, T, T) -> R + 'static) -> Case {
    partial(text, move |a, b, c| Some(expected(a, b, c)))
}

fn judged<T: Value, R: Value>(text: &'static str, accepts: impl Fn(T, T, T, R) -> bool + 'static) -> Case {
    let accepts = move |operands: [u64; 3], found| {
        let [a, b, c] = operands.map(T::from_raw);
        accepts(a, b, c, R::from_raw(found))
    };
    Case { text, operand: (T::LLVM, T::BITS), result_type: R::LLVM, edges: T::edges(), accepts: Box::new(accepts) }
}

/// Every pair of edges, then noise of every size.
fn operands(case: &Case, index: usize) -> [u64; 3] {
    let edges = &case.edges;
    if index < edges.len().pow(2) {
        return [index, index / edges.len(), noise(index) as usize].map(|at| edges[at % edges.len()]);
    }
    [0, 1, 2]
        .map(|place| noise(3 * index + place) >> if index.is_multiple_of(3) { noise(index + place) % 64 } else { 0 })
}

/// Case `k` reads and writes the `k`th part of the buffers.
fn body(cases: &[Case], index: &str) -> String {
    let mut body = String::new();
    for (k, Case { text, operand: (ty, _), result_type, .. }) in cases.iter().enumerate() {
        let mut lines = format!("%at = add i32 INDEX, {};", k * INVOCATIONS);
        for (place, name) in ["a", "b", "c"].into_iter().enumerate() {
            write!(lines, "%p{name} = getelementptr [3 x i64], ptr addrspace(1) IN, i32 %at, i32 {place};").unwrap();
            write!(lines, "%{name} = load T, ptr addrspace(1) %p{name}, align 8;").unwrap();
        }
        write!(lines, "{text}; %pr = getelementptr i64, ptr addrspace(1) OUT, i32 %at;").unwrap();
        write!(lines, "store {result_type} %r, ptr addrspace(1) %pr;").unwrap();
        let lines = lines.replace('%', &format!("%k{k}.")).replace("INDEX", index).replace("OUT", "%out");
        body += &lines.replace("IN", "%in").replace('T', ty).replace(';', "\n");
    }
    body
}

fn check(cases: &[Case], features: &str) {
    let all = || cases.iter().flat_map(|case| (0..INVOCATIONS).map(move |index| (case, operands(case, index))));
    let input: Vec<u8> = all().flat_map(|(_, operands)| operands).flat_map(u64::to_le_bytes).collect();
    let mut wrong = Vec::new();
    for (wave, (index, size)) in WAVES.into_iter().flat_map(|wave| [(wave, ("%id", 96)), (wave, ("%group", 1))]) {
        let object = compile("", &body(cases, index), [size, 1, 1], wave, features);
        let output = run(&object, [INVOCATIONS as u32 / size, 1, 1], input.clone(), input.len() / 3);
        for ((case, operands), found) in all().zip(output.as_chunks().0.iter().copied().map(u64::from_le_bytes)) {
            if !(case.accepts)(operands, found) {
                let operands = operands.map(|raw| raw & u64::MAX >> (64 - case.operand.1));
                wrong
                    .push((case.text, format!("{wave:?} by {index}: {} {operands:x?} gave {found:x}", case.operand.0)));
            }
        }
    }
    wrong.dedup_by_key(|(text, _)| *text);
    assert!(wrong.is_empty(), "{wrong:#?}");
}

macro_rules! integer_cases {
    ($u:ty, $i:ty) => {
        vec![
            case("%r = add T %a, %b", |a: $u, b, _| a.wrapping_add(b)),
            case("%r = sub T %a, %b", |a: $u, b, _| a.wrapping_sub(b)),
            case("%r = sub T 1000, %b", |_: $u, b, _| (1000 as $u).wrapping_sub(b)),
            case("%m = mul T %a, %b; %r = add T %m, %c", |a: $u, b, c| a.wrapping_mul(b).wrapping_add(c)),
            partial("%r = udiv T %a, %b", |a: $u, b, _| a.checked_div(b)),
            partial("%r = urem T %a, %b", |a: $u, b, _| a.checked_rem(b)),
            partial("%r = sdiv T %a, %b", |a: $i, b, _| a.checked_div(b)),
            partial("%r = srem T %a, %b", |a: $i, b, _| a.checked_rem(b)),
            case("%r = sdiv T %a, 7", |a: $i, _, _| a / 7),
            case("%s = and T %b, 15; %r = shl T %a, %s", |a: $u, b, _| a << (b & 15)),
            case("%s = and T %b, 15; %r = lshr T %a, %s", |a: $u, b, _| a >> (b & 15)),
            case("%s = and T %b, 15; %r = ashr T %a, %s", |a: $i, b, _| a >> (b & 15)),
            case("%s = lshr T %a, 3; %r = and T %s, 63", |a: $u, _, _| a >> 3 & 63),
            case("%s = shl T %a, 3; %r = ashr T %s, 9", |a: $i, _, _| a << 3 >> 9),
            case("%s = shl T %a, 3; %r = add T %s, %b", |a: $u, b, _| (a << 3).wrapping_add(b)),
            case("%s = shl T %a, 5; %r = or T %s, %b", |a: $u, b, _| a << 5 | b),
            case("%s = add T %a, %b; %r = shl T %s, 2", |a: $u, b, _| a.wrapping_add(b) << 2),
            case("%s = xor T %a, %b; %r = add T %s, %c", |a: $u, b, c| (a ^ b).wrapping_add(c)),
            case("%x = xor T %b, %c; %m = and T %a, %x; %r = xor T %m, %c", |a: $u, b, c| a & b | !a & c),
            case("%n = xor T %b, -1; %m = and T %a, %n; %r = or T %m, %c", |a: $u, b, c| a & !b | c),
            case("%x = xor T %a, %b; %r = xor T %x, -1", |a: $u, b, _| !(a ^ b)),
            case("%r = call T @llvm.fshr(T %a, T %a, T %c)", |a: $u, _, c| a.rotate_right(c as u32)),
            case("%r = call T @llvm.bswap(T %a)", |a: $u, _, _| a.swap_bytes()),
            case("%r = call T @llvm.bitreverse(T %a)", |a: $u, _, _| a.reverse_bits()),
            case("%r = call T @llvm.ctpop(T %a)", |a: $u, _, _| a.count_ones() as $u),
            case("%r = call T @llvm.ctlz(T %a, i1 0)", |a: $u, _, _| a.leading_zeros() as $u),
            case("%r = call T @llvm.cttz(T %a, i1 0)", |a: $u, _, _| a.trailing_zeros() as $u),
            case("%r = call T @llvm.abs(T %a, i1 0)", |a: $i, _, _| a.wrapping_abs()),
            case("%r = call T @llvm.uadd.sat(T %a, T %b)", |a: $u, b, _| a.saturating_add(b)),
            case("%r = call T @llvm.usub.sat(T %a, T %b)", |a: $u, b, _| a.saturating_sub(b)),
            case("%r = call T @llvm.sadd.sat(T %a, T %b)", |a: $i, b, _| a.saturating_add(b)),
            case("%r = call T @llvm.ssub.sat(T %a, T %b)", |a: $i, b, _| a.saturating_sub(b)),
            case("%m = call T @llvm.smin(T %a, T %b); %r = call T @llvm.smax(T %m, T %c)", |a: $i, b, c| {
                a.min(b).max(c)
            }),
            case("%m = call T @llvm.umax(T %a, T %b); %r = call T @llvm.umin(T %m, T %c)", |a: $u, b, c| {
                a.max(b).min(c)
            }),
            case("%m = call T @llvm.umin(T %a, T %b); %r = call T @llvm.umin(T %m, T %c)", |a: $u, b, c| {
                a.min(b).min(c)
            }),
            case("%m = call T @llvm.smax(T %a, T -9); %r = call T @llvm.smin(T %m, T 300)", |a: $i, _, _| {
                a.clamp(-9, 300)
            }),
            case("%t = icmp slt T %a, %b; %r = select i1 %t, T %c, T 77", |a: $i, b, c| if a < b { c } else { 77 }),
            case("%t = icmp uge T %a, 255; %r = select i1 %t, T %b, T %c", |a: $u, b, c| if a >= 255 { b } else { c }),
            case("%t = icmp ne T %a, %b; %z = zext i1 %t to T; %r = add T %c, %z", |a: $u, b, c| {
                c.wrapping_add((a != b).into())
            }),
            case("%r = uitofp T %a to float", |a: $u, _, _| a as f32),
            case("%r = sitofp T %a to float", |a: $i, _, _| a as f32),
            case("%r = sitofp T %a to double", |a: $i, _, _| a as f64),
            case("%t = trunc T %a to i8; %r = sext i8 %t to i32", |a: $u, _, _| i32::from(a as i8)),
            case("%s = lshr T %a, 8; %t = and T %s, 255; %r = uitofp T %t to float", |a: $u, _, _| {
                f32::from((a >> 8) as u8)
            }),
        ]
    };
}

/// LLVM has two ways with 16-bit values: whole registers, and named halves.
const HALF_REGISTER_MODES: [&str; 2] = [",-real-true16", ",+real-true16"];

#[test]
fn integers_of_16_bits() {
    HALF_REGISTER_MODES.into_iter().for_each(|mode| check(&integer_cases!(u16, i16), mode));
}

#[test]
fn integers_of_32_bits() {
    check(&integer_cases!(u32, i32), "");
}

#[test]
fn integers_of_64_bits() {
    check(&integer_cases!(u64, i64), "");
}

/// Arithmetic is done in `f64` and narrowed, which is exact for all but `fma`.
macro_rules! float_cases {
    ($f:ty, $narrow:expr, $fma:expr) => {{
        let on =
            |text, function: fn(f64, f64) -> f64| case(text, move |a: $f, b, _| $narrow(function(a.into(), b.into())));
        let test =
            |text, holds: fn(f64, f64) -> bool| case(text, move |a: $f, b, _| u32::from(holds(a.into(), b.into())));
        vec![
            on("%r = fadd T %a, %b", |a, b| a + b),
            on("%r = fsub T %a, %b", |a, b| a - b),
            on("%r = fdiv T %a, %b", |a, b| a / b),
            on("%m = call T @llvm.fabs(T %a); %n = fneg T %m; %r = fmul T %n, %b", |a, b| -a.abs() * b),
            on("%r = fmul T %a, 4.0", |a, _| a * 4.0),
            on("%r = fadd T %a, 100.0", |a, _| a + 100.0),
            on("%r = call T @llvm.floor(T %a)", |a, _| a.floor()),
            on("%r = call T @llvm.ceil(T %a)", |a, _| a.ceil()),
            on("%r = call T @llvm.trunc(T %a)", |a, _| a.trunc()),
            on("%r = call T @llvm.roundeven(T %a)", |a, _| a.round_ties_even()),
            on("%r = call T @llvm.round(T %a)", |a, _| a.round()),
            on("%r = call T @llvm.sqrt(T %a)", |a, _| a.sqrt()),
            on("%r = call T @llvm.ldexp(T %a, i32 -9)", |a, _| a / 512.0),
            on("%r = call T @llvm.copysign(T %a, T %b)", f64::copysign),
            on("%r = call T @llvm.minimumnum(T %a, T %b)", |a, b| {
                if a == b && b.is_sign_negative() {
                    b
                } else if a == b {
                    a
                } else {
                    a.min(b)
                }
            }),
            on("%r = call T @llvm.maximumnum(T %a, T %b)", |a, b| {
                if a == b && a.is_sign_negative() {
                    b
                } else if a == b {
                    a
                } else {
                    a.max(b)
                }
            }),
            case("%r = call T @llvm.fma(T %a, T %b, T %c)", $fma),
            test("%t = fcmp olt T %a, %b; %r = zext i1 %t to i32", |a, b| a < b),
            test("%t = fcmp one T %a, %b; %r = zext i1 %t to i32", |a, b| {
                a.partial_cmp(&b).is_some_and(|order| order.is_ne())
            }),
            test("%t = fcmp ule T %a, %b; %r = zext i1 %t to i32", |a, b| {
                a.partial_cmp(&b).is_none_or(|order| order.is_le())
            }),
            case("%t = call i1 @llvm.is.fpclass(T %a, i32 148); %r = zext i1 %t to i32", |a: $f, _, _| {
                u32::from(a.classify() == std::num::FpCategory::Subnormal || a == <$f>::NEG_INFINITY)
            }),
            case("%r = call i32 @llvm.fptosi.sat.i32(T %a)", |a: $f, _, _| f64::from(a) as i32),
            case("%r = call i64 @llvm.fptoui.sat.i64(T %a)", |a: $f, _, _| f64::from(a) as u64),
        ]
    }};
}

/// `f16::from_f64` rounds twice.
fn nearest_half(value: f64) -> f16 {
    let near = f16::from_f64(value);
    let distance = |half: f16| (if half.is_infinite() { 65536f64.copysign(value) } else { half.into() } - value).abs();
    let neighbours = [near.to_bits().wrapping_sub(1), near.to_bits().wrapping_add(1)].map(f16::from_bits);
    neighbours.into_iter().find(|&other| value.is_finite() && distance(other) < distance(near)).unwrap_or(near)
}

fn half_fma(a: f16, b: f16, c: f16) -> f16 {
    nearest_half(a.to_f64().mul_add(b.into(), c.into()))
}

#[test]
fn floats_of_16_bits() {
    HALF_REGISTER_MODES.into_iter().for_each(|mode| check(&float_cases!(f16, nearest_half, half_fma), mode));
}

#[test]
fn floats_of_32_bits() {
    check(&float_cases!(f32, |value| value as f32, f32::mul_add), "");
}

#[test]
fn floats_of_64_bits() {
    check(&float_cases!(f64, |value: f64| value, f64::mul_add), "");
}

#[test]
fn transcendentals_are_close() {
    let close = |text, limit: f32, function: fn(f64) -> f64| {
        judged(text, move |a: f32, _, _, found: f32| {
            let exact = function(a.into());
            a.abs() > limit
                || (exact as f32).raw() == found.raw()
                || (f64::from(found) - exact).abs() <= 1e-6 * exact.abs().max(1.0)
        })
    };
    let cases = [
        close("%r = call T @llvm.exp2(T %a)", f32::MAX, f64::exp2),
        close("%r = call T @llvm.exp(T %a)", f32::MAX, f64::exp),
        close("%r = call T @llvm.log(T %a)", f32::MAX, f64::ln),
        close("%r = call T @llvm.sin(T %a)", 4.0, f64::sin),
        close("%r = call T @llvm.cos(T %a)", 4.0, f64::cos),
    ];
    check(&cases, "");
}

#[test]
fn packed_mixed_and_wide_operations() {
    fn each<T: Copy>(a: [T; 2], b: [T; 2], function: fn(T, T) -> T) -> [T; 2] {
        [function(a[0], b[0]), function(a[1], b[1])]
    }
    fn dot(a: i32, b: i32, element: fn(u8) -> i64) -> i64 {
        a.to_le_bytes().into_iter().zip(b.to_le_bytes()).map(|(a, b)| i64::from(a as i8) * element(b)).sum()
    }
    let toward_zero = |value: f32| match f16::from_f32(value) {
        near if near.to_f32().abs() > value.abs() => f16::from_bits(near.to_bits() - 1),
        near => near,
    };
    let cases = [
        case("%r = sub T %a, %b", |a: [u16; 2], b, _| each(a, b, u16::wrapping_sub)),
        case("%r = mul T %a, %b", |a: [u16; 2], b, _| each(a, b, u16::wrapping_mul)),
        case("%r = add T %a, <i16 -3, i16 -3>", |a: [i16; 2], _, _| each(a, [-3; 2], i16::wrapping_add)),
        case("%r = ashr T %a, <i16 3, i16 9>", |a: [i16; 2], _, _| [a[0] >> 3, a[1] >> 9]),
        case("%r = call T @llvm.smin(T %a, T %b)", |a: [i16; 2], b, _| each(a, b, i16::min)),
        case("%r = call T @llvm.sadd.sat(T %a, T %b)", |a: [i16; 2], b, _| each(a, b, i16::saturating_add)),
        case("%r = fsub T %a, %b", |a: [f16; 2], b, _| each(a, b, |a, b| a - b)),
        case("%r = fmul T %a, <half 2.0, half 2.0>", |a: [f16; 2], _, _| a.map(|half| half + half)),
        case(
            "%s = shufflevector T %b, T %b, <2 x i32> <i32 1, i32 0>; %r = call T @llvm.fma(T %a, T %s, T %c)",
            |a: [f16; 2], b, c| [half_fma(a[0], b[1], c[0]), half_fma(a[1], b[0], c[1])],
        ),
        case(
            "%h = extractelement T %a, i32 1; %l = extractelement T %b, i32 0; %x = fpext half %h to float;
             %y = fpext half %l to float; %z = bitcast T %c to float; %r = call float @llvm.fma(float %x, float %y, float %z)",
            |a: [f16; 2], b, c| {
                let addend = u32::from(c[0].to_bits()) | u32::from(c[1].to_bits()) << 16;
                a[1].to_f32().mul_add(b[0].into(), f32::from_bits(addend))
            },
        ),
        case("%r = fptrunc T %a to half", |a: f32, _, _| f16::from_f32(a)),
        case("%r = fptrunc T %a to half", |a: f64, _, _| nearest_half(a)),
        case("%r = fptrunc T %a to float", |a: f64, _, _| a as f32),
        case("%r = call half @llvm.fptrunc.round.f16.f32(T %a, metadata !\"round.towardzero\")", move |a: f32, _, _| toward_zero(a)),
        case("%r = call <2 x half> @llvm.amdgcn.cvt.pkrtz(T %a, T %b)", move |a: f32, b, _| [a, b].map(toward_zero)),
        case("%r = call T @llvm.amdgcn.sudot4(i1 1, T %a, i1 0, T %b, T %c, i1 0)", |a: i32, b, c| {
            c.wrapping_add(dot(a, b, i64::from) as i32)
        }),
        case("%r = call T @llvm.amdgcn.sudot4(i1 1, T %a, i1 1, T %b, T %c, i1 1)", |a: i32, b, c| {
            c.saturating_add(dot(a, b, |byte| (byte as i8).into()) as i32)
        }),
        case("%x = sext T %a to i64; %y = sext T %b to i64; %m = mul i64 %x, %y; %r = add i64 %m, %y", |a: i32, b, _| {
            i64::from(a) * i64::from(b) + i64::from(b)
        }),
        case("%x = ashr T %a, 8; %y = ashr T %b, 8; %m = mul T %x, %y; %r = add T %m, %c", |a: i32, b, c| {
            (a >> 8).wrapping_mul(b >> 8).wrapping_add(c)
        }),
    ];
    HALF_REGISTER_MODES.into_iter().for_each(|mode| check(&cases, mode));
}
