//! Copies a struct between buffers of different layouts, and checks where each scalar and the padding end up.

use super::scalar::Ty::{Signed, Unsigned};
use super::scalar::{F16, F32, F64, Ty, U32, U64};
use super::shader::Shader;
use std::ops::Range;

const ELEMENTS: usize = 6;

enum Shape {
    /// A scalar if its length is 1.
    Vector(Ty, usize),
    /// Columns, then rows.
    Matrix(Ty, usize, usize),
    Array(&'static Shape, usize),
    Struct(&'static str, &'static [Shape]),
}

use Shape::{Array, Matrix, Struct, Vector};

const INNER: Shape = Struct("Inner", &[Vector(Signed(8), 1), Vector(F16, 3), Matrix(F32, 2, 2)]);
const OUTER: Shape = Struct(
    "Outer",
    &[
        Vector(Unsigned(8), 3),
        Vector(Signed(16), 1),
        Vector(F32, 3),
        Vector(U32, 1),
        Array(&Vector(Unsigned(8), 1), 5),
        Matrix(F32, 3, 2),
        Vector(F64, 3),
        Array(&INNER, 2),
        Array(&Array(&Vector(Unsigned(16), 2), 3), 2),
        Matrix(F16, 2, 3),
        Array(&Vector(U32, 4), 2),
        Matrix(F64, 2, 2),
        Vector(U64, 1),
    ],
);

#[derive(Clone, Copy, Debug)]
struct Layout {
    rule: &'static str,
    row_major: bool,
}

/// A shape's size and alignment, and the bytes of its scalars in the order of GLSL's indices.
struct Placed {
    size: usize,
    align: usize,
    scalars: Vec<Range<usize>>,
}

impl Layout {
    fn qualifiers(self) -> String {
        format!("{}, {}", self.rule, if self.row_major { "row_major" } else { "column_major" })
    }

    fn place(self, shape: &Shape) -> Placed {
        match *shape {
            Vector(ty, length) => {
                let width = ty.bits() as usize / 8;
                let align = width * if self.rule == "scalar" { 1 } else { length.next_power_of_two() };
                Placed {
                    size: width * length,
                    align,
                    scalars: (0..length).map(|k| k * width..(k + 1) * width).collect(),
                }
            }
            Matrix(ty, columns, rows) if self.row_major => {
                let placed = self.array(&Vector(ty, columns), rows);
                let transposed = (0..columns * rows).map(|k| placed.scalars[k % rows * columns + k / rows].clone());
                Placed { scalars: transposed.collect(), ..placed }
            }
            Matrix(ty, columns, rows) => self.array(&Vector(ty, rows), columns),
            Array(element, length) => self.array(element, length),
            Struct(_, members) => self.sequence(members.iter(), 1),
        }
    }

    fn least_aggregate_alignment(self) -> usize {
        if self.rule == "std140" { 16 } else { 1 }
    }

    fn array(self, element: &Shape, length: usize) -> Placed {
        self.sequence(std::iter::repeat_n(element, length), self.least_aggregate_alignment())
    }

    fn sequence<'a>(self, parts: impl Iterator<Item = &'a Shape>, part_alignment: usize) -> Placed {
        let mut whole = Placed { size: 0, align: self.least_aggregate_alignment(), scalars: Vec::new() };
        for part in parts.map(|part| self.place(part)) {
            let start = whole.size.next_multiple_of(part.align.max(part_alignment));
            whole.scalars.extend(part.scalars.iter().map(|bytes| start + bytes.start..start + bytes.end));
            (whole.size, whole.align) = (start + part.size, whole.align.max(part.align));
        }
        Placed { size: whole.size.next_multiple_of(whole.align), ..whole }
    }
}

impl Shape {
    fn name(&self) -> String {
        match self {
            Vector(ty, 1) => ty.name(),
            Vector(ty, length) => format!("{}{length}", ty.vector()),
            Matrix(ty, columns, rows) => format!("f{}mat{columns}x{rows}", ty.bits()),
            Array(element, length) => {
                let name = element.name();
                let (base, inner) = name.split_at(name.find('[').unwrap_or(name.len()));
                format!("{base}[{length}]{inner}")
            }
            Struct(name, _) => (*name).into(),
        }
    }

    fn declaration(&self) -> String {
        let Struct(name, members) = self else { panic!("not a struct") };
        let members: String =
            members.iter().enumerate().map(|(k, member)| format!("{} m{k}; ", member.name())).collect();
        format!("struct {name} {{ {members}}};")
    }

    /// The access paths down to vectors, or to scalars. Each index is added to `base`.
    fn paths(&self, to_scalars: bool, base: &str) -> Vec<String> {
        let below =
            |step: String, part: &Shape| part.paths(to_scalars, base).into_iter().map(move |rest| step.clone() + &rest);
        let each = |part: &Shape, length| (0..length).flat_map(|k| below(format!("[{base} + {k}]"), part)).collect();
        match *self {
            Vector(ty, length) if to_scalars && length > 1 => each(&Vector(ty, 1), length),
            Vector(..) => vec![String::new()],
            Matrix(ty, columns, rows) => each(&Vector(ty, rows), columns),
            Array(element, length) => each(element, length),
            Struct(_, members) => {
                members.iter().enumerate().flat_map(|(k, member)| below(format!(".m{k}"), member)).collect()
            }
        }
    }
}

fn check(from: Layout, to: Layout) {
    let [source, target] = [from, to].map(|layout| layout.array(&OUTER, ELEMENTS));
    // Any float made of these bytes is normal.
    let mut random = fastrand::Rng::with_seed(1);
    let input: Vec<u8> = (0..source.size).map(|_| random.u8(0x10..0x70)).collect();
    let mut expected = vec![u8::MAX; target.size];
    for (from, to) in source.scalars.into_iter().zip(target.scalars) {
        expected[to].copy_from_slice(&input[from]);
    }
    let piecewise = |to_scalars, base| -> String {
        OUTER.paths(to_scalars, base).iter().map(|path| format!("to[i]{path} = from[i]{path};\n")).collect()
    };
    let copies = [
        ("whole", "Outer value = from[i]; to[i] = value;".into()),
        ("vectors", piecewise(false, "0")),
        ("scalars", piecewise(true, "0")),
        ("dynamic", piecewise(true, "i / 64")),
    ];
    let storage = if from.rule == "std140" { "uniform" } else { "readonly buffer" };
    for (way, copy) in copies {
        for (spread, lanes) in [("divergent", ELEMENTS), ("uniform", 1)] {
            let index = if lanes == 1 { "gl_WorkGroupID.x" } else { "gl_LocalInvocationIndex" };
            let source = format!(
                "layout(local_size_x = {lanes}) in;
                {} {}
                layout(binding = 0, {}) {storage} From {{ Outer from[{ELEMENTS}]; }};
                layout(binding = 1, {}) buffer To {{ Outer to[]; }};
                void main() {{ uint i = {index}; {copy} }}",
                INNER.declaration(),
                OUTER.declaration(),
                from.qualifiers(),
                to.qualifiers()
            );
            let shader = Shader::glsl(&format!("layout-{}-{}-{way}-{spread}", from.rule, from.row_major), &source);
            let dispatch = shader.dispatch(ELEMENTS / lanes).buffer(0, &input).output(1, expected.len() / 4);
            dispatch.expect_exactly("0:1", &bytemuck::pod_collect_to_vec(&expected));
        }
    }
}

fn check_both_orders(from: &'static str, to: &'static str) {
    for row_major in [false, true] {
        check(Layout { rule: from, row_major }, Layout { rule: to, row_major: !row_major });
    }
}

#[test]
fn std140_to_std430() {
    check_both_orders("std140", "std430");
}

#[test]
fn std430_to_scalar() {
    check_both_orders("std430", "scalar");
}

#[test]
fn scalar_to_std140() {
    check_both_orders("scalar", "std140");
}
