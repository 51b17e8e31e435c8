//! The `GLSL.std.450` instructions.

use spirv::GlslStd450Op as Glsl;

use super::Translator;
use super::types::{Class, Scalar};
use super::values::{Def, Scalars};
use super::words::Inst;
use crate::Result;
use crate::builder::Builder;
use crate::error::{ensure, error};
use crate::ir::{EXACT, Op, Relation, Type, Value};

fn float_function(b: &mut Builder, function: Glsl, [x, y, z]: [Value; 3]) -> Value {
    use Glsl::*;
    match function {
        Round | RoundEven => b.unary(Op::RoundEven, x),
        Trunc => b.unary(Op::Trunc, x),
        Floor => b.unary(Op::Floor, x),
        Ceil => b.unary(Op::Ceil, x),
        Fract => b.unary(Op::Fract, x),
        FAbs => b.change_sign(Op::FAbs, x),
        FSign => b.float_sign(x),
        Radians => b.with_float(Op::FMul, x, 1f64.to_radians()),
        Degrees => b.with_float(Op::FMul, x, 1f64.to_degrees()),
        Sqrt => b.square_root(x),
        InverseSqrt => b.inverse_square_root(x),
        FMin | NMin => b.binary(Op::FMin, x, y),
        FMax | NMax => b.binary(Op::FMax, x, y),
        FClamp | NClamp => b.clamp([Op::FMax, Op::FMin], x, y, z),
        FMix => b.mix(x, y, z),
        Step => {
            let (below, zero, one) =
                (b.compare_floats(Relation::LT, y, x), b.float(b.ty(x), 0.0), b.float(b.ty(x), 1.0));
            b.select(below, zero, one)
        }
        SmoothStep => b.smooth_step(x, y, z),
        Fma => b.fma(x, y, z),
        Exp2 | Log2 if b.ty(x) == Type::B16 => b.unary(if function == Exp2 { Op::Exp2 } else { Op::Log2 }, x),
        _ => b.in_32_bits([x, y], |b, [x, y]| transcendental(b, function, x, y)),
    }
}

fn transcendental(b: &mut Builder, function: Glsl, x: Value, y: Value) -> Value {
    use Glsl::*;
    match function {
        Sin => b.circular(Op::Sin, x),
        Cos => b.circular(Op::Cos, x),
        Tan => b.tan(x),
        Asin => b.asin(x),
        Acos => b.acos(x),
        Atan => b.atan(x),
        Atan2 => b.atan2(x, y),
        Sinh => b.hyperbolic(x, -1.0),
        Cosh => b.hyperbolic(x, 1.0),
        Tanh => b.tanh(x),
        Asinh => b.inverse_hyperbolic(x, 1.0),
        Acosh => b.inverse_hyperbolic(x, -1.0),
        Atanh => b.atanh(x),
        Pow => b.pow(x, y),
        Exp => b.exp(x),
        Log => b.log(x),
        Exp2 => b.unary(Op::Exp2, x),
        _ => b.unary(Op::Log2, x),
    }
}

fn integer_function(b: &mut Builder, function: Glsl, args: [Value; 3], scalar: Scalar, result: Type) -> Value {
    use Glsl::*;
    let signed = matches!(function, SAbs | SSign | SMin | SMax | SClamp | FindSMsb);
    let [x, y, z] = args.map(|arg| b.extend(arg, scalar.width, signed));
    let [max, min] = if signed { [Op::SMax, Op::SMin] } else { [Op::UMax, Op::UMin] };
    let position = match function {
        SAbs => return b.absolute(x),
        SSign => {
            let (low, high) = (b.constant(scalar.ir, u64::MAX), b.constant(scalar.ir, 1));
            return b.clamp([max, min], x, low, high);
        }
        UMin | SMin => return b.binary(min, x, y),
        UMax | SMax => return b.binary(max, x, y),
        UClamp | SClamp => return b.clamp([max, min], x, y, z),
        FindILsb => b.count_zeros(Op::TrailingZeros, x),
        FindUMsb => b.highest_bit(x),
        _ => {
            let sign = b.with_constant(Op::AShr, x, (scalar.ir.bits() - 1).into());
            let magnitude = b.binary(Op::Xor, x, sign);
            b.highest_bit(magnitude)
        }
    };
    b.resize(position, 32, true, result)
}

impl Translator<'_> {
    pub(super) fn extended(&mut self, inst: Inst) -> Result<()> {
        use Glsl::*;
        match self.def(inst.word(2)) {
            Def::IgnoredInstructions => return Ok(()),
            Def::GlslInstructions => {}
            _ => return Err(error!(Invalid, "id {} is no instruction set", inst.word(2))),
        }
        let function = Glsl::from_u32(inst.word(3))
            .ok_or_else(|| error!(Invalid, "GLSL.std.450 has no instruction {}", inst.word(3)))?;
        self.choose_exactness(inst);
        if matches!(function, NMin | NMax | NClamp) {
            self.b.exactness = EXACT;
        }
        let (class, arity) = match function {
            Length | Distance | Cross | Normalize | FaceForward | Reflect | Refract | Determinant | MatrixInverse => {
                return self.geometric(inst, function);
            }
            Modf | ModfStruct | Frexp | FrexpStruct => return self.split_float(inst, function),
            PackSnorm4x8 | PackUnorm4x8 | PackSnorm2x16 | PackUnorm2x16 | PackHalf2x16 | PackDouble2x32 => {
                return self.pack(inst, function);
            }
            UnpackSnorm4x8 | UnpackUnorm4x8 | UnpackSnorm2x16 | UnpackUnorm2x16 | UnpackHalf2x16 | UnpackDouble2x32 => {
                return self.unpack(inst, function);
            }
            InterpolateAtCentroid | InterpolateAtSample | InterpolateAtOffset => {
                return self.interpolate_at(inst, function);
            }
            IMix => return Err(error!(Unsupported, "GLSL.std.450 {function:?}")),
            SAbs | SSign | FindILsb | FindSMsb | FindUMsb => (Class::Int, 1),
            UMin | SMin | UMax | SMax => (Class::Int, 2),
            UClamp | SClamp => (Class::Int, 3),
            FMin | NMin | FMax | NMax | Step | Atan2 | Pow | Ldexp => (Class::Float, 2),
            FClamp | NClamp | FMix | SmoothStep | Fma => (Class::Float, 3),
            _ => (Class::Float, 1),
        };
        let result = self.t.types[self.result_type(inst)?];
        ensure!(result.scalar.class == class, Invalid, "the result has the wrong type");
        let (count, is_ldexp) = (result.components as usize, function == Ldexp);
        let mut operands = [self.elementwise_operand(inst.word(4), class, count)?; 3];
        let scalar = operands[0].1;
        for (index, operand) in operands.iter_mut().enumerate().take(arity).skip(1) {
            *operand =
                self.elementwise_operand(inst.word(4 + index), if is_ldexp { Class::Int } else { class }, count)?;
            ensure!(is_ldexp || operand.1.width == scalar.width, Invalid, "the operands differ in width");
        }
        let mark = self.mark();
        if matches!(function, FClamp | NClamp) && scalar.ir == Type::B16 {
            // The components' like steps stand together, where they can be packed.
            for index in 0..count {
                self.b.binary(Op::FMax, self.broadcast(operands[0].0, index), self.broadcast(operands[1].0, index));
            }
        }
        for index in 0..count {
            let args = operands.map(|(operand, _)| self.broadcast(operand, index));
            let value = if is_ldexp {
                let exponent = self.b.extend(args[1], operands[1].1.width, true);
                self.b.scale_by_power(args[0], exponent)
            } else if class == Class::Int {
                integer_function(self.b, function, args, scalar, result.scalar.ir)
            } else {
                float_function(self.b, function, args)
            };
            self.t.components.push(value);
        }
        self.set_result(inst, self.since(mark))
    }

    fn split_float(&mut self, inst: Inst, function: Glsl) -> Result<()> {
        let (xs, _) = self.scalars(inst.word(4), Class::Float)?;
        ensure!(xs.len() <= 4, Invalid, "the operand is a matrix");
        let pointer = matches!(function, Glsl::Modf | Glsl::Frexp).then(|| self.pointer(inst.word(5))).transpose()?;
        let second_type = match pointer {
            Some(pointer) => pointer.pointee,
            None => self.t.types.part(self.result_type(inst)?, 1)?.0,
        };
        let (b, second_type) = (&mut *self.b, self.t.types[second_type].scalar.ir);
        let split = |x| {
            if matches!(function, Glsl::Modf | Glsl::ModfStruct) {
                return b.split_fraction(x);
            }
            let (mantissa, exponent) = b.split_exponent(x);
            (mantissa, b.resize(exponent, 32, true, second_type))
        };
        let (mut firsts, seconds): (Scalars, Scalars) = xs.into_iter().map(split).unzip();
        if let Some(pointer) = pointer {
            let mark = self.mark();
            self.t.components.extend(seconds);
            self.write_value(&pointer, self.since(mark))?;
        } else {
            firsts.extend(seconds);
        }
        self.set_scalars(inst, &firsts)
    }

    fn pack(&mut self, inst: Inst, function: Glsl) -> Result<()> {
        let class = if function == Glsl::PackDouble2x32 { Class::Int } else { Class::Float };
        let (mut xs, scalar) = self.scalars(inst.word(4), class)?;
        let (width, signed, scale) = normalized_format(function);
        ensure!(scalar.width == 32 && xs.len() == 32 / width as usize, Invalid, "the operand has the wrong type");
        let b = &mut *self.b;
        if class == Class::Int {
            let double = b.join(xs[0], xs[1]);
            return self.set_scalars(inst, &[double]);
        }
        for x in &mut xs {
            *x = if function == Glsl::PackHalf2x16 {
                b.convert_float(*x, Type::B16)
            } else {
                let clamped = b.clamp_float(*x, if signed { -1.0 } else { 0.0 }, 1.0);
                let scaled = b.with_float(Op::FMul, clamped, scale);
                let rounded = b.unary(Op::RoundEven, scaled);
                b.float_to_int(rounded, signed, Type::B32)
            };
        }
        let packed = b.pack(&xs, width);
        self.set_scalars(inst, &[packed])
    }

    fn unpack(&mut self, inst: Inst, function: Glsl) -> Result<()> {
        let is_double = function == Glsl::UnpackDouble2x32;
        let (packed, scalar) = self.scalar(inst.word(4), if is_double { Class::Float } else { Class::Int })?;
        ensure!(scalar.width == 32 << u32::from(is_double), Invalid, "the operand has the wrong width");
        let (b, (width, signed, scale)) = (&mut *self.b, normalized_format(function));
        let part = |index: u32| match function {
            Glsl::UnpackDouble2x32 => b.convert([Op::Low32, Op::High32][index as usize], Type::B32, packed),
            Glsl::UnpackHalf2x16 => {
                let half = b.convert([Op::Low16, Op::High16][index as usize], Type::B16, packed);
                b.convert_float(half, Type::B32)
            }
            _ => {
                let field = b.bit_field(packed, index * width, width, signed);
                let number = b.int_to_float(field, signed, Type::B32);
                let scaled = b.with_float(Op::FMul, number, scale.recip());
                if signed { b.with_float(Op::FMax, scaled, -1.0) } else { scaled }
            }
        };
        let parts: Scalars = (0..32 / width).map(part).collect();
        self.set_scalars(inst, &parts)
    }
}

/// The width of a packed field, whether it is signed, and the integer that stands for one.
fn normalized_format(function: Glsl) -> (u32, bool, f64) {
    use Glsl::*;
    let width = if matches!(function, PackSnorm4x8 | PackUnorm4x8 | UnpackSnorm4x8 | UnpackUnorm4x8) { 8 } else { 16 };
    let signed = matches!(function, PackSnorm4x8 | PackSnorm2x16 | UnpackSnorm4x8 | UnpackSnorm2x16);
    (width, signed, ((1 << (width - u32::from(signed))) - 1).into())
}
