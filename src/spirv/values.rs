//! What each id stands for.

use spirv::Decoration;

use super::pointer::PointerId;
use super::types::{Class, Scalar, TypeId};
use super::words::Inst;
use super::{Refusal, Translator, unsupported};
use crate::Result;
use crate::arena::Span;
use crate::error::{ensure, error};
use crate::ir::{EXACT, Type, Value};
use crate::limits::{MAX_SCALARS, MAX_TOTAL_SCALARS};

#[derive(Clone, Copy)]
pub enum Def {
    Missing,
    Type(TypeId),
    Value(Operand),
    /// `OpConstantNull` or `OpUndef`, whose scalars are made when they are needed.
    Blank {
        ty: TypeId,
        undefined: bool,
    },
    Pointer(PointerId),
    /// A variable of the module that gets its place on first use. It holds the position of its declaration.
    Unplaced(u32),
    /// A pointer to a texel. It holds the position of its instruction.
    Texel(u32),
    GlslInstructions,
    IgnoredInstructions,
    /// Using it is an error that names this.
    Unsupported(Refusal),
}

/// A value, as its scalars in the pool.
#[derive(Clone, Copy)]
pub struct Operand {
    pub ty: TypeId,
    pub components: Span,
}

/// The scalars of a vector or a matrix.
pub type Scalars = arrayvec::ArrayVec<Value, 16>;

impl Translator<'_> {
    #[inline]
    pub(super) fn def(&self, id: u32) -> Def {
        self.t.defs.get(id as usize).copied().unwrap_or(Def::Missing)
    }

    #[inline]
    pub(super) fn define(&mut self, id: u32, def: Def) -> Result<()> {
        let slot = self.t.defs.get_mut(id as usize).filter(|_| id != 0);
        *slot.ok_or_else(|| error!(Invalid, "id {id} is outside the bound"))? = def;
        Ok(())
    }

    /// Where the scalars of the next value will start.
    #[inline]
    pub(super) fn mark(&self) -> usize {
        self.t.components.len()
    }

    #[inline]
    pub(super) fn since(&self, mark: usize) -> Span {
        Span::new(mark, self.mark())
    }

    #[inline]
    pub(super) fn component(&self, operand: Operand, index: usize) -> Value {
        self.t.components[operand.components.range()][index]
    }

    /// Makes an instruction's result of the given scalars, if they are what its type needs.
    #[inline]
    pub(super) fn set_result(&mut self, inst: Inst, components: Span) -> Result<()> {
        let ty = self.result_type(inst)?;
        let info = &self.t.types[ty];
        let scalar_fits = info.scalar.class == Class::Other
            || self.t.components[components.range()].first().is_some_and(|&first| self.b.ty(first) == info.scalar.ir);
        if components.len() != info.components as usize || !scalar_fits {
            return Err(info
                .unsupported
                .map_or_else(|| error!(Invalid, "the result does not have its declared type"), unsupported));
        }
        self.check_pool()?;
        self.define(inst.word(1), Def::Value(Operand { ty, components }))
    }

    #[inline]
    pub(super) fn check_pool(&self) -> Result<()> {
        ensure!(
            self.mark() < MAX_TOTAL_SCALARS,
            Limit,
            "the shader's values have more than {MAX_TOTAL_SCALARS} scalars"
        );
        Ok(())
    }

    pub(super) fn set_scalars(&mut self, inst: Inst, scalars: &[Value]) -> Result<()> {
        let mark = self.mark();
        self.t.components.extend_from_slice(scalars);
        self.set_result(inst, self.since(mark))
    }

    #[inline]
    pub(super) fn operand(&mut self, id: u32) -> Result<Operand> {
        match self.def(id) {
            Def::Value(operand) => Ok(operand),
            _ => self.flatten(id),
        }
    }

    fn flatten(&mut self, id: u32) -> Result<Operand> {
        let mark = self.mark();
        let ty = match self.def(id) {
            Def::Blank { ty, undefined } => {
                self.push_blank(ty, undefined)?;
                ty
            }
            Def::Pointer(_) | Def::Unplaced(_) => self.push_pointer(id)?,
            Def::Unsupported(op) => return Err(unsupported(op)),
            _ => return Err(error!(Invalid, "id {id} is not a value")),
        };
        Ok(Operand { ty, components: self.since(mark) })
    }

    /// Checks that values of a type can be held as scalars.
    pub(super) fn check_flat(&self, ty: TypeId) -> Result<()> {
        let info = &self.t.types[ty];
        ensure!(info.components <= MAX_SCALARS, Limit, "a value has more than {MAX_SCALARS} scalars");
        info.unsupported.map_or(Ok(()), |op| Err(unsupported(op)))
    }

    pub(super) fn push_blank(&mut self, ty: TypeId, undefined: bool) -> Result<()> {
        self.check_flat(ty)?;
        self.check_pool()?;
        self.t.types.for_each_component(ty, &mut |ty, is_shared_offset| {
            // Offset 0 of shared memory is a real place, so the null pointer is another.
            let value = if undefined {
                self.b.undef(ty)
            } else {
                self.b.constant(ty, if is_shared_offset { u64::MAX } else { 0 })
            };
            self.t.components.push(value);
        });
        Ok(())
    }

    /// A scalar, vector or matrix of the given class.
    pub(super) fn scalars(&mut self, id: u32, class: Class) -> Result<(Scalars, Scalar)> {
        let operand = self.operand(id)?;
        let scalar = self.t.types[operand.ty].scalar;
        ensure!(scalar.class == class, Invalid, "id {id} is not of class {class:?}");
        Ok((self.t.components[operand.components.range()].iter().copied().collect(), scalar))
    }

    #[inline]
    pub(super) fn scalar(&mut self, id: u32, class: Class) -> Result<(Value, Scalar)> {
        let operand = self.operand(id)?;
        let scalar = self.t.types[operand.ty].scalar;
        ensure!(scalar.class == class && operand.components.len() == 1, Invalid, "id {id} is not a scalar {class:?}");
        Ok((self.component(operand, 0), scalar))
    }

    /// An integer of any width, in 32 bits.
    #[inline]
    pub(super) fn index(&mut self, id: u32) -> Result<Value> {
        let (value, scalar) = self.scalar(id, Class::Int)?;
        Ok(if scalar.width == 32 { value } else { self.b.resize(value, scalar.width, scalar.signed, Type::B32) })
    }

    pub(super) fn constant_integer(&mut self, id: u32) -> Result<u64> {
        let (value, scalar) = self.scalar(id, Class::Int)?;
        let value = self.b.extend(value, scalar.width, false);
        self.b.func.constant(value).ok_or_else(|| error!(Invalid, "id {id} is not a constant"))
    }

    /// Tells the builder whether it may rewrite the float operations of an instruction.
    #[inline]
    pub(super) fn choose_exactness(&mut self, inst: Inst) {
        let exact = self.b.env.keeps_special_floats || self.t.decorations.has(inst.word(1), Decoration::NoContraction);
        self.b.exactness = if exact { EXACT } else { 0 };
    }
}

pub fn allows_all_rewrites(fast_math_mode: u32) -> bool {
    use spirv::FPFastMathMode as Mode;
    let needed = Mode::NOT_NAN | Mode::NOT_INF | Mode::NSZ | Mode::ALLOW_CONTRACT;
    Mode::from_bits_retain(fast_math_mode).contains(needed)
}
