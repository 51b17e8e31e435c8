//! Integer arithmetic in every width, and conversions between all scalar types.

use super::scalar::Domain::{Ordinary, Within};
use super::scalar::Ty::{Bool, Signed, Unsigned};
use super::scalar::{FLOATS, I32, INTEGERS, Ty, U32, U64};
use super::table::{Table, Want, instruction};

/// The remainder with the sign of the divisor.
fn modulo(a: i128, b: i128) -> i128 {
    (a % b + b) % b
}

/// Divides unless the divisor is zero or the quotient overflows.
fn divide(ty: Ty, a: i128, b: i128, operation: fn(i128, i128) -> i128) -> Option<i128> {
    (b != 0 && a / b <= ty.limits().1).then(|| operation(a, b))
}

/// Splits a value into `count` parts of the type, lowest first.
fn parts(value: i128, ty: Ty, count: u32) -> impl Iterator<Item = i128> {
    (0..count).map(move |part| ty.int((value >> (part * ty.bits())) as u64))
}

#[test]
fn arithmetic_and_comparisons() {
    let mut t = Table::default();
    for ty in INTEGERS {
        let x = Ordinary(ty);
        let wrap = move |value| ty.int(ty.int_bits(value));
        t.ints("a + b", ty, [x; 2], |[a, b]| a + b);
        t.ints("a - b", ty, [x; 2], |[a, b]| a - b);
        t.ints("a * b", ty, [x; 2], |[a, b]| a.wrapping_mul(b));
        t.ints("a * b + c", ty, [x; 3], |[a, b, c]| a.wrapping_mul(b).wrapping_add(c));
        t.ints("a + b + c - d", ty, [x; 4], |[a, b, c, d]| a + b + c - d);
        t.ints("-a", ty, [x], |[a]| -a);
        t.ints("min(a, b)", ty, [x; 2], |[a, b]| a.min(b));
        t.ints("max(max(a, b), c)", ty, [x; 3], |[a, b, c]| a.max(b).max(c));
        t.ints("clamp(a, b, c)", ty, [x; 3], |[a, b, c]| (b <= c).then(|| a.clamp(b, c)));
        t.ints("min(max(a, b), c)", ty, [x; 3], |[a, b, c]| a.max(b).min(c));
        t.ints("a == b", Bool, [x; 2], |[a, b]| a == b);
        t.ints("a != b", Bool, [x; 2], |[a, b]| a != b);
        t.ints("a < b", Bool, [x; 2], |[a, b]| a < b);
        t.ints("a <= b", Bool, [x; 2], |[a, b]| a <= b);
        t.ints("a > b ? c : d", ty, [x; 4], |[a, b, c, d]| if a > b { c } else { d });
        t.ints("mix(c, d, a >= b)", ty, [x; 4], |[a, b, c, d]| if a >= b { d } else { c });
        // Whatever a narrow operation leaves above its width must not reach the next one.
        t.ints("$T(a + b) < $T(c * d)", Bool, [x; 4], move |[a, b, c, d]| wrap(a + b) < wrap(c.wrapping_mul(d)));
        t.ints("$T(a - b) >> 1", Signed(64), [x; 2], move |[a, b]| wrap(a - b) >> 1);
        if let Signed(_) = ty {
            t.ints("abs(a)", ty, [x], |[a]| a.abs());
            t.ints("sign(a)", ty, [x], |[a]| a.signum());
        }
    }
    t.check("arithmetic");
}

#[test]
fn division() {
    let mut t = Table::default();
    for ty in INTEGERS {
        let (x, name) = (Ordinary(ty), ty.name());
        t.ints("a / b", ty, [x; 2], move |[a, b]| divide(ty, a, b, |a, b| a / b));
        t.ints("a % b", ty, [x; 2], move |[a, b]| divide(ty, a, b, modulo));
        if let Signed(_) = ty {
            t.declare(&instruction("id = 138", "srem", &name, &[&name, &name]));
            t.ints("srem(a, b)", ty, [x; 2], move |[a, b]| divide(ty, a, b, |a, b| a % b));
        }
    }
    t.check("division");
}

#[test]
fn division_by_constants() {
    let mut t = Table::default();
    for ty in INTEGERS {
        let (least, greatest) = ty.limits();
        for divisor in [1, 3, 7, 14, 16, 641, -1, -5, -8, least, greatest, greatest / 2 + 2, (1 << 32) + 1] {
            if divisor != 0 && (least..=greatest).contains(&divisor) {
                let (x, b) = (Ordinary(ty), format!("$T({:#x}ul)", divisor as u64));
                t.ints(&format!("a / {b}"), ty, [x], move |[a]| divide(ty, a, divisor, |a, b| a / b));
                t.ints(&format!("a % {b}"), ty, [x], move |[a]| divide(ty, a, divisor, modulo));
            }
        }
    }
    t.check("constant-division");
}

#[test]
fn shifts_and_logic() {
    let mut t = Table::default();
    for ty in INTEGERS {
        let x = Ordinary(ty);
        let count = |of| Within(of, 0.0, f64::from(ty.bits() - 1));
        for of in [Unsigned(8), I32, U64] {
            t.ints("a << b", ty, [x, count(of)], |[a, b]| a << b);
            t.ints("a >> b", ty, [x, count(of)], |[a, b]| a >> b);
        }
        t.ints("(a >> b) & c", ty, [x, count(U32), x], |[a, b, c]| a >> b & c);
        t.ints("(a >> b) & $T(15)", ty, [x, count(U32)], |[a, b]| a >> b & 15);
        t.ints("(a << b) | c", ty, [x, count(U32), x], |[a, b, c]| a << b | c);
        t.ints("(a << b) + c", ty, [x, count(U32), x], |[a, b, c]| (a << b).wrapping_add(c));
        t.ints("(a << b) >> c", ty, [x, count(U32), count(U32)], move |[a, b, c]| ty.int((a << b) as u64) >> c);
        t.ints("(a & b) | (~a & c)", ty, [x; 3], |[a, b, c]| a & b | !a & c);
        t.ints("~(a ^ b) | c", ty, [x; 3], |[a, b, c]| !(a ^ b) | c);
    }
    let x = Ordinary(Bool);
    t.ints("a && b || !c", Bool, [x; 3], |[a, b, c]| a & b | 1 ^ c);
    t.ints("(a ^^ b) == c", Bool, [x; 3], |[a, b, c]| a ^ b == c);
    t.ints("mix(a, b, c)", Bool, [x; 3], |[a, b, c]| if c == 1 { b } else { a });
    t.ints("any(bvec3(a, b, c)) != all(bvec2(c, d))", Bool, [x; 4], |[a, b, c, d]| a | b | c != c & d);
    t.check("logic");
}

#[test]
fn bit_fields_and_extended_arithmetic() {
    let mut t = Table::default();
    for ty in [U32, I32] {
        let (x, position) = (Ordinary(ty), Within(I32, 0.0, 32.0));
        t.ints("bitCount(a)", I32, [x], |[a]| i128::from((a as u32).count_ones()));
        t.ints("bitfieldReverse(a)", ty, [x], |[a]| i128::from((a as u32).reverse_bits()));
        t.ints("findLSB(a)", I32, [x], |[a]| if a == 0 { -1 } else { i128::from(a.trailing_zeros()) });
        t.ints("findMSB(a)", I32, [x], |[a]| a.max(!a).checked_ilog2().map_or(-1, i128::from));
        t.ints("bitfieldExtract(a, b, c)", ty, [x, position, position], move |[a, offset, count]| {
            let field = if ty == I32 { Signed(count as u32) } else { Unsigned(count as u32) };
            (offset + count <= 32).then(|| if count == 0 { 0 } else { field.int((a >> offset) as u64) })
        });
        t.ints("bitfieldInsert(a, b, c, d)", ty, [x, x, position, position], |[a, b, offset, count]| {
            let mask = ((1 << count) - 1) << offset;
            (offset + count <= 32).then(|| a & !mask | b << offset & mask)
        });
        let multiply = if ty == U32 { "umulExtended" } else { "imulExtended" };
        let glsl = format!("$T high, low; {multiply}(a, b, high, low); pack64(uvec2(low, high))");
        t.ints(&glsl, U64, [x; 2], |[a, b]| a * b);
        t.ints("int64_t(a) * int64_t(b) + c", U64, [x, x, Ordinary(Signed(64))], |[a, b, c]| a * b + c);
        t.ints("(a & 0xffffff) * (b & 0xffffff)", ty, [x; 2], |[a, b]| (a & 0xff_ffff) * (b & 0xff_ffff));
    }
    let x = Ordinary(U32);
    t.ints("uint carry, sum = uaddCarry(a, b, carry); pack64(uvec2(sum, carry))", U64, [x; 2], |[a, b]| a + b);
    let glsl = "uint borrow, rest = usubBorrow(a, b, borrow); pack64(uvec2(rest, borrow))";
    t.ints(glsl, U64, [x; 2], |[a, b]| (a - b) & 0x1_ffff_ffff);
    t.check("bit-fields");
}

#[test]
fn vectors_of_narrow_integers() {
    type Operation = fn(i128, i128) -> i128;
    let operations: [(&str, Operation); 7] = [
        ("x + y", |x, y| x + y),
        ("x - y.yx.yx", |x, y| x - y),
        ("x * y", |x, y| x * y),
        ("min(x, y)", i128::min),
        ("max(x, y)", i128::max),
        ("x << (y & $T(7))", |x, y| x << (y & 7)),
        ("x >> (y & $T(7))", |x, y| x >> (y & 7)),
    ];
    let mut t = Table::default();
    for ty in [Unsigned(8), Signed(8), Unsigned(16), Signed(16)] {
        let (x, bits) = (Ordinary(ty), ty.bits());
        let pair = move |low, high| i128::from(ty.int_bits(low) | ty.int_bits(high) << bits);
        for (glsl, operation) in operations {
            let glsl = format!("$V2 x = $V2(a, b), y = $V2(c, d); pack{}(u{bits}vec2({glsl}))", 2 * bits);
            t.ints(&glsl, U32, [x; 4], move |[a, b, c, d]| pair(operation(a, c), operation(b, d)));
        }
        let glsl = format!("{}{}(unpack{bits}(a))[b]", ty.vector(), 32 / bits);
        let index = Within(I32, 0.0, f64::from(32 / bits - 1));
        t.ints(&glsl, I32, [Ordinary(U32), index], move |[a, b]| parts(a, ty, 4).nth(b as usize));
    }
    t.ints("pack32(unpack8(a).wzyx)", U32, [Ordinary(U32)], |[a]| i128::from((a as u32).swap_bytes()));
    t.ints("pack64(unpack16(a).yzwx)", U64, [Ordinary(U64)], |[a]| i128::from((a as u64).rotate_right(16)));
    t.check("narrow-vectors");
}

#[test]
fn dot_products() {
    let mut t = Table::default();
    let needs = r#"extensions = ["SPV_KHR_integer_dot_product"], capabilities = [6016, 6017, 6018, 6019]"#;
    type Kind = fn(u32) -> Ty;
    let kinds: [(u32, Kind, Kind); 3] = [(4450, Signed, Signed), (4451, Unsigned, Unsigned), (4452, Signed, Unsigned)];
    for (opcode, left, right) in kinds {
        for (packed, part, count, width) in [
            (true, 8, 4, 32),
            (true, 8, 4, 16),
            (false, 8, 4, 32),
            (false, 8, 4, 8),
            (false, 16, 2, 32),
            (false, 16, 2, 64),
        ] {
            let (result, left, right) = (left(width), left(part), right(part));
            let name = format!("dot{opcode}_{packed}_{part}_{width}");
            let vector = |ty: Ty| if packed { "uint".into() } else { format!("{}{count}", ty.vector()) };
            let operand = |ty, x: &str| if packed { x.into() } else { format!("{}(unpack{part}({x}))", vector(ty)) };
            let operands = format!("{}, {}", operand(left, "a"), operand(right, "b"));
            let (format, value) = if packed { (", spirv_literal int format", ", 0") } else { ("", "") };
            let (ty, inputs) = (result.name(), format!("{} x, {} y", vector(left), vector(right)));
            let declare =
                |id, name: &str, rest: String| instruction(&format!("{needs}, id = {id}"), name, &ty, &[&rest]);
            t.declare(&declare(opcode, &name, format!("{inputs}{format}")));
            t.declare(&declare(opcode + 3, &format!("{name}_sat"), format!("{inputs}, {ty} sum{format}")));

            let products = move |a, b| parts(a, left, count).zip(parts(b, right, count)).map(|(a, b)| a * b);
            let (x, (least, greatest)) = (Ordinary(U32), result.limits());
            t.ints(&format!("{name}({operands}{value})"), result, [x; 2], move |[a, b]| products(a, b).sum::<i128>());
            t.ints(&format!("{name}_sat({operands}, c{value})"), result, [x, x, Ordinary(result)], move |[a, b, c]| {
                // Only the last addition saturates; an overflow before it is undefined.
                let fits = products(a, b).map(i128::abs).sum::<i128>() <= greatest;
                fits.then(|| (products(a, b).sum::<i128>() + c).clamp(least, greatest))
            });
        }
    }
    t.check("dot-products");
}

#[test]
fn conversions() {
    let mut t = Table::default();
    for from in INTEGERS.into_iter().chain([Bool]) {
        for to in INTEGERS {
            t.ints("a", to, [Ordinary(from)], |[a]| a);
        }
        t.ints("a", Bool, [Ordinary(from)], |[a]| a != 0);
        for to in FLOATS {
            t.floats("a", to, [Ordinary(from)], move |[a]| super::precision::either_neighbour(to, a));
        }
    }
    for from in FLOATS {
        for to in INTEGERS {
            let (least, greatest) = to.limits();
            let truncate = move |[a]: [i128; 1]| Want::Int(a).provided((least..=greatest).contains(&a));
            let end = |limit: i128| (limit as f64).clamp(-from.greatest_finite(), from.greatest_finite());
            t.ints("a", to, [Ordinary(from)], truncate);
            t.ints("a", to, [Within(from, end(least), end(greatest))], truncate);
        }
        t.floats("a", Bool, [Ordinary(from)], |[a]| a != 0.0);
        for to in FLOATS {
            t.floats("a", to, [Ordinary(from)], move |[a]| super::precision::either_neighbour(to, a));
        }
    }
    t.check("conversions");
}
