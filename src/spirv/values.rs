//! What each id stands for.

use spirv::Decoration;

use super::dominance::Visit;
use super::pointer::PointerId;
use super::types::{Class, Scalar, TypeId};
use super::words::Inst;
use super::{Refusal, Translator, unsupported};
use crate::Result;
use crate::arena::Span;
use crate::error::{ensure, error};
use crate::ir::{EXACT, Type, Value};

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
        match self.t.defs.get(id as usize) {
            Some(&(def, visit)) if self.t.dominance.dominates_current(visit) => def,
            _ => Def::Missing,
        }
    }

    #[inline]
    pub(super) fn define(&mut self, id: u32, def: Def) -> Result<()> {
        self.define_from(self.t.dominance.current(), id, def)
    }

    #[inline]
    pub(super) fn define_from(&mut self, visit: Visit, id: u32, def: Def) -> Result<()> {
        let slot = self.t.defs.get_mut(id as usize).filter(|_| id != 0);
        *slot.ok_or_else(|| error!(Invalid, "id {id} is outside the bound"))? = (def, visit);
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
        if !self.fits(ty, components) {
            self.check_flat(ty)?;
            return Err(error!(Invalid, "the result does not have its declared type"));
        }

        self.define(inst.word(1), Def::Value(Operand { ty, components }))
    }

    #[inline]
    pub(super) fn has_type(&mut self, operand: Operand, ty: TypeId) -> bool {
        self.steps += operand.components.len() / 4;
        operand.ty == ty || self.fits(ty, operand.components)
    }

    /// Whether these are the scalars that a value of the type has.
    #[inline(always)]
    fn fits(&mut self, ty: TypeId, components: Span) -> bool {
        let (info, scalars) = (&self.t.types[ty], &self.t.components[components.range()]);
        scalars.len() == info.components as usize
            && match info.scalar.class {
                Class::Other => self.aggregate_fits(ty, components),
                _ => scalars.iter().all(|&scalar| self.b.ty(scalar) == info.scalar.ir),
            }
    }

    #[inline(never)]
    fn aggregate_fits(&mut self, ty: TypeId, components: Span) -> bool {
        if self.t.types[ty].components != 0 && self.check_flat(ty).is_err() {
            return false;
        }
        let (mut scalars, mut fits) = (self.t.components[components.range()].iter(), true);
        self.t.types.for_each_component(ty, &mut |ty, _| fits &= scalars.next().is_some_and(|&it| self.b.ty(it) == ty));
        fits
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
            Def::Pointer(_) | Def::Unplaced(_) => {
                let ty = self.push_pointer(id)?;
                ensure!(self.fits(ty, self.since(mark)), Invalid, "pointer {id} does not have its declared type");
                ty
            }
            Def::Unsupported(op) => return Err(unsupported(op)),
            Def::Missing => return Err(error!(Invalid, "id {id} is not defined on every path to its use")),
            _ => return Err(error!(Invalid, "id {id} is not a value")),
        };
        Ok(Operand { ty, components: self.since(mark) })
    }

    pub(super) fn push_blank(&mut self, ty: TypeId, undefined: bool) -> Result<()> {
        self.check_flat(ty)?;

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
        self.index_or_step(id, false)
    }

    /// A step from a pointer has a sign, whatever its type says.
    #[inline]
    pub(super) fn index_or_step(&mut self, id: u32, is_step: bool) -> Result<Value> {
        let (value, scalar) = self.scalar(id, Class::Int)?;
        Ok(if scalar.width == 32 {
            value
        } else {
            self.b.resize(value, scalar.width, scalar.signed || is_step, Type::B32)
        })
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
    let ignores_specials = Mode::NOT_NAN | Mode::NOT_INF | Mode::NSZ;
    let needed =
        ignores_specials | Mode::ALLOW_RECIP | Mode::ALLOW_CONTRACT | Mode::ALLOW_REASSOC | Mode::ALLOW_TRANSFORM;
    Mode::from_bits_retain(fast_math_mode).contains(needed)
}
