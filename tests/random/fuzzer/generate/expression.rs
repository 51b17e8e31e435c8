//! Integer and boolean expressions. Operands that could make a result undefined are masked into range.

use spirv::{BuiltIn, GlslStd450Op, Op};

use super::super::ast::*;
use super::{Generator, INTEGERS, PUSH_CONSTANTS, Visible, WORDS, float};

const COMPARISONS: [Op; 10] = {
    use Op::*;
    [
        IEqual,
        INotEqual,
        ULessThan,
        ULessThanEqual,
        UGreaterThan,
        UGreaterThanEqual,
        SLessThan,
        SLessThanEqual,
        SGreaterThan,
        SGreaterThanEqual,
    ]
};

/// What is asked of an expression.
#[derive(Clone, Copy)]
pub struct Shape {
    pub depth: u32,
    pub is_uniform: bool,
}

impl Shape {
    pub fn shallow(self) -> Self {
        Self { depth: self.depth.min(1), ..self }
    }
}

pub fn built_in(name: BuiltIn, axis: Option<u32>) -> Expr {
    Expr::new(Type::U32, Operation::BuiltIn(name, axis), [])
}

pub fn resize(value: Expr, ty: Type, op: Op) -> Expr {
    if value.ty == ty { value } else { Expr::core(ty, op, [value]) }
}

/// From 0 up to, but without, `limit`.
pub fn below(value: Expr, limit: u32) -> Expr {
    if limit.is_power_of_two() {
        value.with_constant(Op::BitwiseAnd, (limit - 1).into())
    } else {
        value.with_constant(Op::UMod, limit.into())
    }
}

impl Generator {
    /// Bits at which rules and encodings change their minds.
    pub(super) fn edge_constant(&mut self, ty: Type) -> u64 {
        let [bit, other] = [(); 2].map(|()| self.rng.u32(..ty.bits()));
        let bits = match self.rng.u32(..12) {
            0 | 1 => self.rng.u64(..5),
            2 => self.rng.u64(..70),
            3 => self.rng.u64(..19).wrapping_neg(),
            4 => 1 << bit,
            5 => u64::MAX >> (63 - bit),
            6 => u64::MAX << bit,
            7 => u64::MAX >> (63 - bit) << other,
            8 => (ty.ones() / 2).wrapping_add(self.rng.u64(..3)),
            9 => {
                self.pick(&[0xff, 0xff00, 0xffff, 0xffff_0000, 0xff_ffff, 0x100_0000, 0x3f80_0000, 0x3c00, 1 << 32, !0])
            }
            10 => self.rng.u64(..) >> (63 - bit),
            _ => self.rng.u64(..),
        };
        bits & ty.ones()
    }

    pub(super) fn data(&mut self, ty: Type) -> u64 {
        if self.chance(35) { self.edge_constant(ty) } else { self.rng.u64(..) & ty.ones() }
    }

    pub(super) fn shape(&mut self, is_uniform: bool) -> Shape {
        Shape { depth: self.rng.u32(1..=self.style.expression_depth), is_uniform }
    }

    pub(super) fn any_value(&mut self, ty: Type) -> Expr {
        let is_uniform = self.wants_uniform();
        self.value_for(ty, is_uniform)
    }

    pub(super) fn value_for(&mut self, ty: Type, is_uniform: bool) -> Expr {
        let shape = self.shape(is_uniform);
        self.value(ty, shape)
    }

    /// A value that no other equals, so that it takes a register of its own.
    pub(super) fn fresh_value(&mut self, ty: Type, is_uniform: bool) -> Expr {
        if self.chance(25) {
            return self.value(ty, Shape { depth: 1, is_uniform });
        }
        let word = self.input(is_uniform).with_constant(Op::IMul, self.rng.u64(..) | 1);
        match ty {
            Type::Bool => Expr::core(ty, Op::SLessThan, [word, Expr::constant(Type::U32, 0)]),
            Type::F16 | Type::F32 => float::from_top_bits(word, ty, float::VARIABLE_LIMIT),
            Type::U64 => Expr::new(ty, Operation::Pack, [word, self.input(is_uniform)]),
            _ => resize(word, ty, Op::UConvert),
        }
    }

    /// A dword that the compiler cannot know.
    pub(super) fn input(&mut self, is_uniform: bool) -> Expr {
        use BuiltIn::*;
        let load = |index| Expr::new(Type::U32, Operation::Load(WORDS, 0), [index]);
        match (is_uniform, self.rng.u32(..10)) {
            (true, 0..5) => Expr::new(Type::U32, Operation::PushConstant(self.rng.u32(..PUSH_CONSTANTS)), []),
            (true, 5..9) => load(Expr::constant(Type::U32, self.rng.u64(..64))),
            (true, _) => {
                let choices =
                    [(WorkgroupId, Some(0)), (NumWorkgroups, Some(0)), (SubgroupId, None), (SubgroupSize, None)];
                let (name, axis) = self.pick(&choices);
                built_in(name, axis)
            }
            (false, 0..4) => {
                let index = built_in(LocalInvocationIndex, None).with_constant(Op::IAdd, self.rng.u64(..64));
                load(below(index, 64))
            }
            (false, 4..7) => built_in(self.pick(&[LocalInvocationIndex, SubgroupLocalInvocationId]), None),
            (false, 7) => built_in(GlobalInvocationId, Some(0)),
            (false, _) => built_in(LocalInvocationId, Some(self.pick(&[0, 0, 1]))),
        }
    }

    /// Prefers the newest, so that values feed one another.
    pub(super) fn pick_variable(&mut self, suits: impl Fn(&Visible) -> bool) -> Option<Visible> {
        let most = if self.rng.bool() { 3 } else { usize::MAX };
        let candidates = self.visible.iter().rev().filter(|variable| suits(variable)).take(most);
        let count = candidates.clone().count();
        candidates.copied().nth(self.rng.usize(..count.max(1)))
    }

    pub(super) fn readable(&mut self, ty: Type, is_uniform: bool) -> Option<Expr> {
        let variable = self.pick_variable(|variable| variable.ty == ty && (variable.is_uniform || !is_uniform))?;
        Some(self.read(variable.id))
    }

    fn leaf(&mut self, ty: Type, is_uniform: bool) -> Expr {
        match self.rng.u32(..20) {
            0..16 if let Some(variable) = self.readable(ty, is_uniform) => variable,
            19 => Expr::constant(ty, self.edge_constant(ty)),
            _ if ty == Type::Bool => self.comparison(Shape { depth: 0, is_uniform }),
            _ => resize(self.input(is_uniform), ty, self.pick(&[Op::UConvert, Op::SConvert])),
        }
    }

    /// Any value that a variable of this type may hold.
    pub(super) fn value(&mut self, ty: Type, shape: Shape) -> Expr {
        if ty.is_float() {
            return self.float(ty, float::VARIABLE_LIMIT, shape);
        }
        if self.chance(15) {
            let known = self.recent.iter().filter(|known| known.0.ty == ty && (known.1 || !shape.is_uniform));
            if let Some(known) = self.rng.choice(known.rev().take(4).collect::<Vec<_>>()) {
                return known.0.clone();
            }
        }
        let inner = Shape { depth: shape.depth.saturating_sub(1), ..shape };
        let value = match ty {
            _ if shape.depth == 0 => self.leaf(ty, shape.is_uniform),
            _ if self.wants_subgroup_operation() => self.subgroup_operation(ty, inner),
            _ if self.chance(8) => {
                let args = [self.value(Type::Bool, inner), self.operand(ty, inner), self.operand(ty, inner)];
                Expr::core(ty, Op::Select, args)
            }
            Type::Bool => self.boolean(inner),
            _ => self.integer(ty, inner),
        };
        if shape.depth <= 2 {
            self.recent.push((value.clone(), shape.is_uniform));
        }
        value
    }

    /// Often a constant, or uniform.
    fn operand(&mut self, ty: Type, shape: Shape) -> Expr {
        if self.chance(40) {
            return Expr::constant(ty, self.edge_constant(ty));
        }
        let shape = Shape { depth: self.rng.u32(..=shape.depth), is_uniform: shape.is_uniform || self.chance(20) };
        self.value(ty, shape)
    }

    fn operands(&mut self, ty: Type, shape: Shape) -> [Expr; 2] {
        let [a, b] = [self.value(ty, shape), self.operand(ty, shape)];
        if self.chance(20) { [b, a] } else { [a, b] }
    }

    /// A constant or a masked value.
    pub(super) fn value_below(&mut self, ty: Type, limit: u32, shape: Shape) -> Expr {
        if self.chance(60) {
            let any = self.rng.u32(..limit);
            return Expr::constant(ty, self.pick(&[any, any, any, any & !7, limit / 2, limit - 1]).into());
        }
        below(self.value(ty, shape.shallow()), limit)
    }

    fn comparison(&mut self, shape: Shape) -> Expr {
        let ty = self.any_type();
        if ty.is_float() {
            return self.float_comparison(ty, shape);
        }
        let (ty, op) = (if ty == Type::Bool { Type::U32 } else { ty }, self.pick(&COMPARISONS));
        if self.rng.bool() {
            return Expr::core(Type::Bool, op, self.operands(ty, shape));
        }
        // Few bits make both outcomes likely.
        let limit = self.pick(&[2, 3, 4, 8]);
        let args = [below(self.value(ty, shape), limit), Expr::constant(ty, self.rng.u32(..limit).into())];
        Expr::core(Type::Bool, op, args)
    }

    fn boolean(&mut self, shape: Shape) -> Expr {
        use Op::*;
        match self.rng.u32(..10) {
            0..6 => self.comparison(shape),
            6 => Expr::core(Type::Bool, LogicalNot, [self.value(Type::Bool, shape)]),
            _ => {
                let op = self.pick(&[LogicalAnd, LogicalOr, LogicalEqual, LogicalNotEqual]);
                let other = Shape { is_uniform: shape.is_uniform || self.chance(30), ..shape };
                self.value(Type::Bool, shape).with(op, self.value(Type::Bool, other))
            }
        }
    }

    fn integer(&mut self, ty: Type, shape: Shape) -> Expr {
        use {GlslStd450Op::*, Op::*};
        let glsl = |op, args: &[Expr]| Expr::new(ty, Operation::Glsl(op), args);
        match self.rng.u32(..40) {
            0..9 => Expr::core(ty, self.pick(&[IAdd, IAdd, ISub, IMul]), self.operands(ty, shape)),
            9..16 => {
                Expr::core(ty, self.pick(&[BitwiseAnd, BitwiseAnd, BitwiseOr, BitwiseXor]), self.operands(ty, shape))
            }
            16..22 => {
                let op = self.pick(&[ShiftLeftLogical, ShiftRightLogical, ShiftRightArithmetic]);
                let count_type = if self.rng.bool() { ty } else { self.integer_type() };
                self.value(ty, shape).with(op, self.value_below(count_type, ty.bits(), shape))
            }
            22 | 23 => self.division(ty, shape),
            24 => Expr::core(ty, self.pick(&[Not, SNegate]), [self.value(ty, shape)]),
            25 | 26 => glsl(self.pick(&[UMin, UMax, SMin, SMax]), &self.operands(ty, shape)),
            27 if self.rng.bool() => glsl(self.pick(&[SAbs, SSign]), &[self.value(ty, shape)]),
            27 => {
                let (op, sign) = self.pick(&[(UClamp, 0), (SClamp, ty.ones() / 2 + 1)]);
                let mut bounds = [self.edge_constant(ty), self.edge_constant(ty)];
                bounds.sort_by_key(|bound| bound ^ sign);
                glsl(op, &[self.value(ty, shape), Expr::constant(ty, bounds[0]), Expr::constant(ty, bounds[1])])
            }
            28 => {
                let op = self.pick(&[IAddCarry, ISubBorrow, UMulExtended, SMulExtended]);
                Expr::new(ty, Operation::SecondResult(op), self.operands(ty, shape))
            }
            29 if ty == Type::U32 => match self.rng.u32(..5) {
                0 | 1 => Expr::core(ty, self.pick(&[BitCount, BitReverse]), [self.value(ty, shape)]),
                _ => glsl(self.pick(&[FindILsb, FindUMsb, FindSMsb]), &[self.value(ty, shape)]),
            },
            30..33 if ty == Type::U32 => self.bit_field(shape),
            33 | 34 if let Some(array) = self.pick_array(|array| array.ty == ty && Self::is_readable(array)) => {
                let component = self.rng.u32(..self.program.arrays[array].components);
                let index = self.value_below(Type::U32, self.program.arrays[array].length, shape);
                Expr::new(ty, Operation::Load(array, component), [index])
            }
            _ => self.conversion(ty, shape),
        }
    }

    fn division(&mut self, ty: Type, shape: Shape) -> Expr {
        let op = self.pick(&[Op::UDiv, Op::UMod, Op::SDiv, Op::SRem, Op::SMod]);
        let divisor = match self.rng.u32(..10) {
            // Neither 0 nor -1.
            0 => self.value(ty, shape).with_constant(Op::BitwiseOr, 1).with_constant(Op::BitwiseAnd, !2),
            1 => below(self.value(ty, shape), 64).with_constant(Op::IAdd, 1),
            _ => {
                let is_safe = |&bits: &u64| bits != 0 && (bits != ty.ones() || matches!(op, Op::UDiv | Op::UMod));
                Expr::constant(ty, Some(self.edge_constant(ty)).filter(is_safe).unwrap_or(7))
            }
        };
        self.value(ty, shape).with(op, divisor)
    }

    fn bit_field(&mut self, shape: Shape) -> Expr {
        let op = self.pick(&[Op::BitFieldUExtract, Op::BitFieldSExtract, Op::BitFieldInsert]);
        let mut args = vec![self.value(Type::U32, shape)];
        args.extend((op == Op::BitFieldInsert).then(|| self.operand(Type::U32, shape)));
        let last_offset = self.rng.u32(..=32);
        let last_offset = self.pick(&[last_offset, last_offset, 0, 16, 24]);
        args.extend([last_offset, 32 - last_offset].map(|most| self.value_below(Type::U32, most + 1, shape)));
        Expr::core(Type::U32, op, args)
    }

    fn conversion(&mut self, ty: Type, shape: Shape) -> Expr {
        let from = if self.chance(85) { self.any_type() } else { self.pick(&INTEGERS) };
        match from {
            Type::Bool => {
                let [yes, no] = self.pick(&[[1, 0], [0, 1], [!0, 0]]).map(|bits| Expr::constant(ty, bits));
                Expr::core(ty, Op::Select, [self.value(from, shape), yes, no])
            }
            Type::F16 | Type::F32 => self.integer_from_floats(ty, from, shape),
            _ if from == ty => Expr::core(ty, Op::IAdd, self.operands(ty, shape)),
            _ if matches!(from.bits() / ty.bits(), 2 | 4) && self.rng.bool() => {
                Expr::new(ty, Operation::Part(self.rng.u32(..from.bits() / ty.bits())), [self.value(from, shape)])
            }
            _ if matches!(ty.bits() / from.bits(), 2 | 4) && self.rng.bool() => {
                let parts: Vec<_> = (0..ty.bits() / from.bits()).map(|_| self.operand(from, shape)).collect();
                Expr::new(ty, Operation::Pack, parts)
            }
            _ => resize(self.value(from, shape), ty, self.pick(&[Op::UConvert, Op::SConvert])),
        }
    }
}
