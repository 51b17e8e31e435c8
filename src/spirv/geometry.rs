//! Functions of whole vectors and matrices.

use spirv::{GlslStd450Op as Glsl, Op as SpirvOp};

use super::Translator;
use super::types::Class;
use super::values::Scalars;
use super::words::Inst;
use crate::Result;
use crate::builder::Builder;
use crate::error::ensure;
use crate::ir::{Op, Relation, Value};

fn sum_of_products(b: &mut Builder, mut pairs: impl Iterator<Item = (Value, Value)>) -> Value {
    let (x, y) = pairs.next().expect("a vector has components");
    let first = b.binary(Op::FMul, x, y);
    pairs.fold(first, |sum, (x, y)| b.multiply_add(x, y, sum))
}

fn dot(b: &mut Builder, xs: &[Value], ys: &[Value]) -> Value {
    sum_of_products(b, xs.iter().copied().zip(ys.iter().copied()))
}

fn length(b: &mut Builder, xs: &[Value]) -> Value {
    if let [x] = *xs {
        return b.change_sign(Op::FAbs, x);
    }
    let square = dot(b, xs, xs);
    b.square_root(square)
}

fn scaled(b: &mut Builder, xs: &[Value], factor: Value) -> Scalars {
    xs.iter().map(|&x| b.binary(Op::FMul, x, factor)).collect()
}

/// The determinant of the rows and columns that two masks pick from a square matrix. Equal minors are shared.
fn minor(b: &mut Builder, matrix: &[Value], rows: u32, columns: u32) -> Value {
    let size = matrix.len().isqrt();
    let column = columns.trailing_zeros() as usize;
    let picked = (0..size).filter(|row| rows >> row & 1 != 0);
    if rows.is_power_of_two() {
        return matrix[column * size + rows.trailing_zeros() as usize];
    }
    let mut terms = arrayvec::ArrayVec::<_, 4>::new();
    for (position, row) in picked.enumerate() {
        let element = matrix[column * size + row];
        let element = if position % 2 == 0 { element } else { b.unary(Op::FNeg, element) };
        terms.push((element, minor(b, matrix, rows & !(1 << row), columns & (columns - 1))));
    }
    sum_of_products(b, terms.into_iter())
}

fn inverse(b: &mut Builder, matrix: &[Value], determinant: Value) -> Scalars {
    let size = matrix.len().isqrt();
    let (all, one) = ((1 << size) - 1, b.float(b.ty(determinant), 1.0));
    let factor = b.divide_floats(one, determinant);
    let cofactors: Scalars = (0..size * size)
        .map(|index| {
            let (column, row) = (index / size, index % size);
            let minor = minor(b, matrix, all & !(1 << column), all & !(1 << row));
            if (row + column) % 2 == 0 { minor } else { b.unary(Op::FNeg, minor) }
        })
        .collect();
    scaled(b, &cofactors, factor)
}

fn refract(b: &mut Builder, incident: &[Value], normal: &[Value], ratio: Value) -> Scalars {
    let ty = b.ty(incident[0]);
    let (ratio, one, zero) = (b.convert_float(ratio, ty), b.float(ty, 1.0), b.float(ty, 0.0));
    let cosine = dot(b, normal, incident);
    let minus_one = b.unary(Op::FNeg, one);
    let (minus_sine_squared, ratio_squared) =
        (b.multiply_add(cosine, cosine, minus_one), b.binary(Op::FMul, ratio, ratio));
    let k = b.multiply_add(ratio_squared, minus_sine_squared, one);
    let (reflects, root) = (b.compare_floats(Relation::LT, k, zero), b.square_root(k));
    let along_normal = b.multiply_add(ratio, cosine, root);
    let along_normal = b.unary(Op::FNeg, along_normal);
    let bent = scaled(b, incident, ratio).into_iter().zip(normal).map(|(i, &n)| {
        let component = b.multiply_add(along_normal, n, i);
        b.select(reflects, zero, component)
    });
    bent.collect()
}

impl Translator<'_> {
    pub(super) fn matrix_product(&mut self, inst: Inst) -> Result<()> {
        self.choose_exactness(inst);
        let ((left, scalar), (right, other)) =
            (self.scalars(inst.word(2), Class::Float)?, self.scalars(inst.word(3), Class::Float)?);
        let inner = match inst.op {
            SpirvOp::OuterProduct => 1,
            SpirvOp::Dot | SpirvOp::VectorTimesMatrix => left.len(),
            _ => {
                let matrix = self.operand(inst.word(2))?;
                self.t.types[matrix.ty].length.max(1) as usize
            }
        };
        let (rows, columns) = (left.len() / inner, right.len() / inner);
        ensure!(
            scalar == other && columns * inner == right.len() && rows * columns <= 16,
            Invalid,
            "the operands do not fit together"
        );
        let element = |index: usize| {
            let (column, row) = (index / rows, index % rows);
            sum_of_products(self.b, (0..inner).map(|k| (left[k * rows + row], right[column * inner + k])))
        };
        let product: Scalars = (0..rows * columns).map(element).collect();
        self.set_scalars(inst, &product)
    }

    pub(super) fn geometric(&mut self, inst: Inst, function: Glsl) -> Result<()> {
        let (xs, scalar) = self.scalars(inst.word(4), Class::Float)?;
        let mut alike = |index| {
            let (values, other) = self.scalars(inst.word(index), Class::Float)?;
            ensure!(values.len() == xs.len() && other == scalar, Invalid, "the operands differ in type");
            Ok(values)
        };
        let single = |value| Scalars::from_iter([value]);
        let result = match function {
            Glsl::Length => single(length(self.b, &xs)),
            Glsl::Distance => {
                let differences: Scalars =
                    alike(5)?.into_iter().zip(&xs).map(|(y, &x)| self.b.subtract_floats(x, y)).collect();
                single(length(self.b, &differences))
            }
            Glsl::Normalize if xs.len() == 1 => single(self.b.float_sign(xs[0])),
            Glsl::Normalize => {
                let square = dot(self.b, &xs, &xs);
                let factor = self.b.inverse_square_root(square);
                scaled(self.b, &xs, factor)
            }
            Glsl::Cross => {
                let ys = alike(5)?;
                ensure!(xs.len() == 3, Invalid, "a cross product needs three components");
                let component = |(i, j): (usize, usize)| {
                    let negated = self.b.unary(Op::FNeg, ys[i]);
                    dot(self.b, &[negated, xs[i]], &[xs[j], ys[j]])
                };
                [(1, 2), (2, 0), (0, 1)].into_iter().map(component).collect()
            }
            Glsl::FaceForward => {
                let (incident, reference) = (alike(5)?, alike(6)?);
                let cosine = dot(self.b, &reference, &incident);
                let faces = self.b.compare_with_float(Relation::LT, cosine, 0.0);
                let turn = |&x| {
                    let negated = self.b.unary(Op::FNeg, x);
                    let turned = self.b.select(faces, x, negated);
                    self.b.flushed(turned)
                };
                xs.iter().map(turn).collect()
            }
            Glsl::Reflect => {
                let normal = alike(5)?;
                let cosine = dot(self.b, &normal, &xs);
                let factor = self.b.with_float(Op::FMul, cosine, -2.0);
                xs.iter().zip(normal).map(|(&i, n)| self.b.multiply_add(factor, n, i)).collect()
            }
            Glsl::Refract => {
                let (normal, (ratio, _)) = (alike(5)?, self.scalar(inst.word(6), Class::Float)?);
                refract(self.b, &xs, &normal, ratio)
            }
            _ => {
                ensure!(matches!(xs.len(), 4 | 9 | 16), Invalid, "the matrix is not square");
                let all = (1 << xs.len().isqrt()) - 1;
                let determinant = minor(self.b, &xs, all, all);
                if function == Glsl::Determinant { single(determinant) } else { inverse(self.b, &xs, determinant) }
            }
        };
        self.set_scalars(inst, &result)
    }
}
