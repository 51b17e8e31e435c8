//! Arithmetic, logic, comparisons and conversions, one component at a time.

use spirv::{Decoration, ExecutionMode, FPRoundingMode, Op as SpirvOp};

use super::types::{Class, Scalar};
use super::values::{Operand, Scalars};
use super::words::Inst;
use super::{Translator, unsupported};
use crate::Result;
use crate::builder::Builder;
use crate::error::ensure;
use crate::ir::{EXACT, Op, Relation, Type, Value};
use crate::object::RoundMode;

/// How an instruction is computed.
#[derive(Clone, Copy)]
enum Form {
    Unary(Op),
    Binary(Op),
    Compare(Relation),
    /// By [`compute`], from so many operands, of which so many have the type of the first.
    Other(usize, usize),
}

#[inline(always)]
fn form(op: SpirvOp) -> Option<(Class, Form)> {
    use Class::{Bool, Float, Int};
    use Form::*;
    use Relation as R;
    use SpirvOp::*;
    Some(match op {
        IAdd => (Int, Binary(Op::Add)),
        ISub => (Int, Binary(Op::Sub)),
        IMul => (Int, Binary(Op::Mul)),
        BitwiseAnd => (Int, Binary(Op::And)),
        BitwiseOr => (Int, Binary(Op::Or)),
        BitwiseXor => (Int, Binary(Op::Xor)),
        Not => (Int, Unary(Op::Not)),
        FAdd => (Float, Binary(Op::FAdd)),
        FMul | VectorTimesScalar | MatrixTimesScalar => (Float, Binary(Op::FMul)),
        FNegate => (Float, Unary(Op::FNeg)),
        LogicalAnd => (Bool, Binary(Op::And)),
        LogicalOr => (Bool, Binary(Op::Or)),
        LogicalNotEqual => (Bool, Binary(Op::Xor)),
        LogicalNot => (Bool, Unary(Op::Not)),
        LogicalEqual => (Bool, Other(2, 2)),
        IEqual => (Int, Compare(R::EQ)),
        INotEqual => (Int, Compare(R::NE)),
        ULessThan => (Int, Compare(R::LT)),
        ULessThanEqual => (Int, Compare(R::LE)),
        UGreaterThan => (Int, Compare(R::GT)),
        UGreaterThanEqual => (Int, Compare(R::GE)),
        SLessThan => (Int, Compare(R::LT | R::SIGNED)),
        SLessThanEqual => (Int, Compare(R::LE | R::SIGNED)),
        SGreaterThan => (Int, Compare(R::GT | R::SIGNED)),
        SGreaterThanEqual => (Int, Compare(R::GE | R::SIGNED)),
        FOrdEqual => (Float, Compare(R::EQ)),
        FOrdNotEqual => (Float, Compare(R::NE)),
        FOrdLessThan => (Float, Compare(R::LT)),
        FOrdLessThanEqual => (Float, Compare(R::LE)),
        FOrdGreaterThan => (Float, Compare(R::GT)),
        FOrdGreaterThanEqual => (Float, Compare(R::GE)),
        FUnordEqual => (Float, Compare(R::EQ | R::UNORDERED)),
        FUnordNotEqual => (Float, Compare(R::NE | R::UNORDERED)),
        FUnordLessThan => (Float, Compare(R::LT | R::UNORDERED)),
        FUnordLessThanEqual => (Float, Compare(R::LE | R::UNORDERED)),
        FUnordGreaterThan => (Float, Compare(R::GT | R::UNORDERED)),
        FUnordGreaterThanEqual => (Float, Compare(R::GE | R::UNORDERED)),
        UDiv | SDiv | UMod | SRem | SMod => (Int, Other(2, 2)),
        ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic => (Int, Other(2, 1)),
        SNegate | UConvert | SConvert | ConvertUToF | ConvertSToF | ConvertUToPtr | ConvertPtrToU | BitCount
        | BitReverse => (Int, Other(1, 1)),
        BitFieldUExtract | BitFieldSExtract => (Int, Other(3, 1)),
        BitFieldInsert => (Int, Other(4, 2)),
        FSub | FDiv | FRem | FMod => (Float, Other(2, 2)),
        FConvert | ConvertFToU | ConvertFToS | QuantizeToF16 | IsNan | IsInf => (Float, Other(1, 1)),
        FmaKHR => (Float, Other(3, 3)),
        _ => return None,
    })
}

fn unary(b: &mut Builder, op: Op, x: Value) -> Value {
    if op == Op::FNeg { b.change_sign(op, x) } else { b.unary(op, x) }
}

/// Whether [`compute`] can give such a result of such a first operand.
#[inline(always)]
fn suits(op: SpirvOp, from: Scalar, to: Scalar) -> bool {
    use SpirvOp::*;
    match op {
        IsNan | IsInf => to.class == Class::Bool,
        ConvertUToF | ConvertSToF => to.class == Class::Float,
        ConvertFToU | ConvertFToS => to.class == Class::Int,
        QuantizeToF16 => from.width == 32,

        FmaKHR => to.ir == from.ir,
        _ => to.class == from.class,
    }
}

/// Shift counts and bit positions arrive in 32 bits.
fn compute(b: &mut Builder, op: SpirvOp, [x, y, z, w]: [Value; 4], from: Scalar, to: Scalar) -> Value {
    use SpirvOp::*;
    let signed = matches!(
        op,
        SDiv | SRem | SMod | ShiftRightArithmetic | SConvert | ConvertSToF | ConvertFToS | BitFieldSExtract
    );
    match op {
        ShiftLeftLogical => b.binary(Op::Shl, x, y),
        ShiftRightLogical | ShiftRightArithmetic => {
            let x = b.extend(x, from.width, signed);
            b.binary(if signed { Op::AShr } else { Op::LShr }, x, y)
        }
        UDiv | SDiv | UMod | SRem | SMod => {
            let (x, y) = (b.extend(x, from.width, signed), b.extend(y, from.width, signed));
            match op {
                UDiv => b.divide_unsigned(x, y).0,
                UMod => b.divide_unsigned(x, y).1,
                SDiv => b.divide_signed(x, y).0,
                SRem => b.divide_signed(x, y).1,
                _ => b.signed_modulo(x, y),
            }
        }
        UConvert | SConvert | ConvertUToPtr | ConvertPtrToU if to.width <= from.width && to.ir == Type::B32 => {
            b.narrow(x)
        }
        UConvert | SConvert | ConvertUToPtr | ConvertPtrToU => b.resize(x, from.width, signed, to.ir),
        ConvertUToF | ConvertSToF => {
            let x = b.extend(x, from.width, signed);
            b.int_to_float(x, signed, to.ir)
        }
        ConvertFToU | ConvertFToS => b.float_to_int(x, signed, to.ir),
        FConvert => b.convert_float(x, to.ir),
        QuantizeToF16 => b.quantize_to_half(x),
        SNegate => b.negate(x),
        BitCount => {
            let x = b.extend(x, from.width, false);
            let count = b.bit_count(x);
            b.resize(count, 32, false, to.ir)
        }
        BitReverse => b.reverse_bits(x, from.width),
        BitFieldUExtract | BitFieldSExtract => b.extract_bits(x, y, z, signed),
        BitFieldInsert => b.insert_bits(x, y, z, w),
        LogicalEqual => {
            let differ = b.binary(Op::Xor, x, y);
            b.not(differ)
        }
        FSub => b.subtract_floats(x, y),
        FDiv => b.divide_floats(x, y),
        FRem => b.float_remainder(x, y, Op::Trunc),
        FMod => b.float_remainder(x, y, Op::Floor),
        // Unlike GLSL's, it must round once.
        FmaKHR => b.op(Op::Fma, to.ir, [x, y, z], EXACT),
        IsNan => b.compare_floats(Relation::UNORDERED, x, x),
        _ => {
            let magnitude = b.unary(Op::FAbs, x);
            b.compare_with_float(Relation::EQ, magnitude, f64::INFINITY)
        }
    }
}

impl Translator<'_> {
    /// An operand with a component for each of the result's, or one for them all.
    #[inline(always)]
    pub(super) fn elementwise_operand(&mut self, id: u32, class: Class, count: usize) -> Result<(Operand, Scalar)> {
        let operand = self.operand(id)?;
        let (scalar, given) = (self.t.types[operand.ty].scalar, operand.components.len());
        ensure!(scalar.class == class && (given == count || given == 1), Invalid, "id {id} has the wrong type");
        Ok((operand, scalar))
    }

    #[inline]
    pub(super) fn broadcast(&self, operand: Operand, index: usize) -> Value {
        self.t.components[(operand.components.start as usize + index).min(operand.components.end as usize - 1)]
    }

    #[inline(always)]
    pub(super) fn arithmetic(&mut self, inst: Inst) -> Result<()> {
        // The commonest get copies of the code in which all that depends on the operation is settled.
        match inst.op {
            SpirvOp::FMul | SpirvOp::VectorTimesScalar => self.elementwise(Inst { op: SpirvOp::FMul, ..inst }),
            SpirvOp::FAdd => self.elementwise(Inst { op: SpirvOp::FAdd, ..inst }),
            _ => self.any_elementwise(inst),
        }
    }

    #[inline(never)]
    fn any_elementwise(&mut self, inst: Inst) -> Result<()> {
        self.elementwise(inst)
    }

    #[inline(always)]
    fn elementwise(&mut self, inst: Inst) -> Result<()> {
        let (class, form) = form(inst.op).ok_or_else(|| unsupported(inst.op))?;
        let result = &self.t.types[self.result_type(inst)?];
        let (to, count) = (result.scalar, result.components as usize);
        if let Some(op) = result.unsupported {
            return Err(unsupported(op));
        }
        if to.class == Class::Other {
            return self.matrix_arithmetic(inst);
        }
        let (arity, alike) = match form {
            Form::Unary(_) => (1, 1),
            Form::Binary(_) | Form::Compare(_) => (2, 2),
            Form::Other(arity, alike) => (arity, alike),
        };
        let mut operands = [self.elementwise_operand(inst.word(2), class, count)?; 4];
        let from = operands[0].1;
        for (index, operand) in operands.iter_mut().enumerate().take(arity).skip(1) {
            *operand = self.elementwise_operand(inst.word(2 + index), class, count)?;
            ensure!(index >= alike || operand.1.width == from.width, Invalid, "the operands differ in width");
        }
        if matches!(form, Form::Other(..)) {
            ensure!(suits(inst.op, from, to), Invalid, "the result does not have its declared type");
        }
        let truncates = self.choose_rounding(inst, class, to)?;
        let mark = self.mark();
        for index in 0..count {
            let (x, y) = (self.broadcast(operands[0].0, index), self.broadcast(operands[1].0, index));
            let value = match form {
                Form::Unary(op) => unary(self.b, op, x),
                Form::Binary(op) => self.b.binary(op, x, y),
                Form::Compare(relation) if class == Class::Float => self.b.compare_floats(relation, x, y),
                Form::Compare(relation) => {
                    let [x, y] =
                        [x, y].map(|value| self.b.extend(value, from.width, relation.contains(Relation::SIGNED)));
                    self.b.compare(relation, x, y)
                }
                Form::Other(..) if truncates => self.b.truncate_to_half(x),
                Form::Other(..) if inst.op == SpirvOp::FConvert => self.convert_float(x, to),
                Form::Other(..) => {
                    let mut args = operands.map(|(operand, _)| self.broadcast(operand, index));
                    for position in alike..arity {
                        args[position] = self.b.resize(args[position], operands[position].1.width, false, Type::B32);
                    }
                    compute(self.b, inst.op, args, from, to)
                }
            };
            self.t.components.push(value);
        }
        self.set_result(inst, self.since(mark))
    }

    /// Follows an instruction's decorations. Returns whether it is a conversion towards zero.
    #[inline(always)]
    fn choose_rounding(&mut self, inst: Inst, class: Class, to: Scalar) -> Result<bool> {
        if class == Class::Float {
            self.choose_exactness(inst);
        }
        let narrows = inst.op == SpirvOp::FConvert && to.ir == Type::B16;
        let rounding = narrows.then(|| self.t.decorations.get(inst.word(1), Decoration::FPRoundingMode)).flatten();
        let truncates = rounding == Some(FPRoundingMode::RTZ as u32);
        let is_the_mode = rounding == Some(FPRoundingMode::RTE as u32)
            && self.kernel.float_mode.round_16_64 == RoundMode::NearestEven;
        ensure!(
            rounding.is_none() || truncates || is_the_mode,
            Unsupported,
            "an FPRoundingMode other than RTZ or the shader's own"
        );
        if is_the_mode {
            self.b.exactness = EXACT;
        }
        Ok(truncates)
    }

    /// A specialization constant is folded before the execution modes are applied, but must follow them too.
    fn convert_float(&mut self, x: Value, to: Scalar) -> Value {
        let result = self.b.convert_float(x, to.ir);
        let (Some(given), Some(mut bits)) = (self.b.func.constant(x), self.b.func.constant(result)) else {
            return result;
        };
        let is_named = |mode: ExecutionMode| {
            self.t.modes.iter().any(|&at| self.words.get(at + 2..at + 4) == Some(&[mode as u32, to.width]))
        };
        let is_too_large = to.ir.float_value(bits).abs() > self.b.ty(x).float_value(given).abs();
        bits -= u64::from(is_too_large && is_named(ExecutionMode::RoundingModeRTZ));
        if bits & to.ir.float_bits(f64::INFINITY) == 0 && is_named(ExecutionMode::DenormFlushToZero) {
            bits &= to.ir.sign_bit();
        }
        self.b.constant(to.ir, bits)
    }

    /// An instruction of one or two operands, on scalars that the caller has taken out of them.
    pub(super) fn on_each_pair(
        &mut self,
        inst: Inst,
        [xs, ys]: [&[Value]; 2],
        from: Scalar,
        to: Scalar,
    ) -> Result<Scalars> {
        let (class, form) = form(inst.op).ok_or_else(|| unsupported(inst.op))?;
        ensure!(from.class == class && suits(inst.op, from, to), Invalid, "the components have the wrong type");
        let truncates = self.choose_rounding(inst, class, to)?;
        let results = xs.iter().zip(ys).map(|(&x, &y)| match form {
            Form::Unary(op) => unary(self.b, op, x),
            Form::Binary(op) => self.b.binary(op, x, y),
            _ if truncates => self.b.truncate_to_half(x),
            _ => compute(self.b, inst.op, [x, y, x, x], from, to),
        });
        Ok(results.collect())
    }

    /// Two integer scalars or vectors of one type.
    fn integer_pair(&mut self, inst: Inst) -> Result<(Scalars, Scalars, Scalar)> {
        let ((a, scalar), (b, other)) =
            (self.scalars(inst.word(2), Class::Int)?, self.scalars(inst.word(3), Class::Int)?);
        ensure!(a.len() == b.len() && scalar.width == other.width, Invalid, "the operands differ in type");
        Ok((a, b, scalar))
    }

    /// The operations whose result is a structure of a low part and a carry or high part.
    pub(super) fn extended_arithmetic(&mut self, inst: Inst) -> Result<()> {
        let (xs, ys, Scalar { width, ir, .. }) = self.integer_pair(inst)?;
        let (b, signed) = (&mut *self.b, inst.op == SpirvOp::SMulExtended);
        let (mut lows, mut highs) = (Scalars::new(), Scalars::new());
        for (x, y) in xs.into_iter().zip(ys) {
            let (x, y) = (b.extend(x, width, signed), b.extend(y, width, signed));
            let (low, high) = match inst.op {
                SpirvOp::IAddCarry | SpirvOp::ISubBorrow => {
                    let low = b.binary(if inst.op == SpirvOp::IAddCarry { Op::Add } else { Op::Sub }, x, y);
                    let (lesser, greater) =
                        if inst.op == SpirvOp::IAddCarry { (b.extend(low, width, false), x) } else { (x, y) };
                    let wrapped = b.compare(Relation::LT, lesser, greater);
                    let carry = b.bool_to_int(wrapped);
                    (low, b.resize(carry, 32, false, ir))
                }
                _ => {
                    let low = b.binary(Op::Mul, x, y);
                    (
                        low,
                        if width < 32 {
                            b.with_constant(Op::LShr, low, width.into())
                        } else {
                            b.high_product(x, y, signed)
                        },
                    )
                }
            };
            lows.push(low);
            highs.push(high);
        }
        lows.extend(highs);
        self.set_scalars(inst, &lows)
    }

    pub(super) fn integer_dot(&mut self, inst: Inst) -> Result<()> {
        use SpirvOp::*;
        let (xs, ys, scalar) = self.integer_pair(inst)?;
        let to = self.t.types[self.result_type(inst)?].scalar;
        ensure!(to.class == Class::Int, Invalid, "the result is no integer");
        let signs = [!matches!(inst.op, UDot | UDotAccSat), matches!(inst.op, SDot | SDotAccSat)];
        let accumulator = match inst.op {
            SDot | UDot | SUDot => None,
            _ => Some(self.scalar(inst.word(4), Class::Int)?),
        };
        ensure!(
            accumulator.is_none_or(|(_, scalar)| scalar.width == to.width),
            Invalid,
            "the accumulator has another type"
        );
        let (b, mut accumulator) = (&mut *self.b, accumulator.map(|(value, _)| value));
        let dot = if matches!((xs.len(), scalar.width), (1, 32) | (4, 8)) {
            let is_native = signs[0] == signs[1] || crate::isa::Op::v_dot4_i32_iu8.exists_on(b.env.generation);
            let saturated = accumulator.take_if(|_| to.width == 32 && is_native);
            let [x, mut y, mut sum] = [b.pack(&xs, 8), b.pack(&ys, 8), saturated.unwrap_or_else(|| b.int(0))];
            if !is_native {
                // With its top bit flipped, an unsigned byte is a signed one that is 128 less.
                let ones = b.int(0x0101_0101);
                let total = b.op(Op::Dot4, Type::B32, [x, ones, sum], 3);
                (y, sum) = (b.with_constant(Op::Xor, y, 0x8080_8080), b.with_constant(Op::Shl, total, 7));
            }
            let signed = u64::from(signs[0]) | u64::from(signs[1] || !is_native) << 1;
            let dot = b.op(Op::Dot4, Type::B32, [x, y, sum], signed | u64::from(saturated.is_some()) << 2);
            b.resize(dot, 32, signs[0], to.ir)
        } else {
            let zero = b.constant(to.ir, 0);
            xs.into_iter().zip(ys).fold(zero, |sum, (x, y)| {
                let (x, y) = (b.resize(x, scalar.width, signs[0], to.ir), b.resize(y, scalar.width, signs[1], to.ir));
                let product = b.binary(Op::Mul, x, y);
                b.binary(Op::Add, sum, product)
            })
        };
        let result = accumulator.map_or(dot, |accumulator| {
            let accumulator = b.extend(accumulator, to.width, signs[0]);
            b.saturating_add(dot, accumulator, to.width, signs[0])
        });
        self.set_scalars(inst, &[result])
    }
}
