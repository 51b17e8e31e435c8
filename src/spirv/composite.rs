//! Instructions that rearrange scalars. Most of them make no code.

use spirv::Op as SpirvOp;

use super::Translator;
use super::types::{Class, Kind, Scalar, TypeId};
use super::values::{Operand, Scalars};
use super::words::Inst;
use crate::Result;
use crate::arena::Span;
use crate::error::{ensure, error};
use crate::ir::{Op, Relation, Type, Value};
use crate::limits::MAX_SCALARS;

impl Translator<'_> {
    pub(super) fn composite(&mut self, inst: Inst) -> Result<()> {
        use SpirvOp::*;
        let components = match inst.op {
            _ if self.b.env.has_matrices
                && let Some(components) = self.matrix_composite(inst)? =>
            {
                components
            }
            CompositeExtract => {
                let whole = self.operand(inst.word(2))?;
                self.part(whole, inst.from(3))?
            }
            CopyLogical => self.operand(inst.word(2))?.components,
            CompositeConstruct => self.concatenate(inst.from(2).iter().copied())?,
            CompositeConstructReplicateEXT => {
                let ty = self.result_type(inst)?;
                self.check_flat(ty)?;
                self.concatenate(std::iter::repeat_n(inst.word(2), self.t.types[ty].length as usize))?
            }
            CompositeInsert => {
                let (part, whole) = (self.operand(inst.word(2))?, self.operand(inst.word(3))?);
                let (place, mark) = (self.part(whole, inst.from(4))?, self.mark());
                ensure!(place.len() == part.components.len(), Invalid, "the inserted value has another type");
                self.t.components.extend_from_within(whole.components.range());
                self.t
                    .components
                    .copy_within(part.components.range(), mark + (place.start - whole.components.start) as usize);
                self.since(mark)
            }
            Select => self.select(inst)?,
            _ => {
                let scalars = self.rearrange(inst)?;
                return self.set_scalars(inst, &scalars);
            }
        };
        self.set_result(inst, components)
    }

    fn part(&self, whole: Operand, indices: &[u32]) -> Result<Span> {
        let (mut ty, mut first) = (whole.ty, 0);
        for &index in indices {
            let (part, offset) = self.t.types.part(ty, index)?;
            (ty, first) = (part, first + offset);
        }
        Ok(whole.components.part(first as usize, self.t.types[ty].components as usize))
    }

    fn concatenate(&mut self, ids: impl Iterator<Item = u32>) -> Result<Span> {
        let mut whole = self.since(self.mark());
        for id in ids {
            let part = self.operand(id)?;
            self.spend(part.components.len() / 4)?;
            ensure!(whole.len() <= MAX_SCALARS as usize, Limit, "a value has more than {MAX_SCALARS} scalars");
            // Flattening an operand may have added scalars of its own.
            self.t.components.extend_from_within(part.components.range());
            let end = self.mark();
            self.t.components.drain(whole.end as usize..end - part.components.len());
            whole.end = self.mark() as u32;
        }
        Ok(whole)
    }

    fn select(&mut self, inst: Inst) -> Result<Span> {
        let (conditions, _) = self.scalars(inst.word(2), Class::Bool)?;
        let (a, b, mark) = (self.operand(inst.word(3))?, self.operand(inst.word(4))?, self.mark());
        let count = a.components.len();
        ensure!(
            count == b.components.len() && (conditions.len() == 1 || conditions.len() == count),
            Invalid,
            "the operands differ in size"
        );
        for (index, &condition) in conditions.iter().cycle().take(count).enumerate() {
            let (a, b) = (self.component(a, index), self.component(b, index));
            ensure!(self.b.ty(a) == self.b.ty(b), Invalid, "the operands differ in type");
            self.t.components.push(self.b.select(condition, a, b));
        }
        Ok(self.since(mark))
    }

    /// A scalar, vector or matrix of any class.
    fn any_scalars(&mut self, id: u32) -> Result<(Scalars, TypeId)> {
        let operand = self.operand(id)?;
        ensure!(
            self.t.types[operand.ty].scalar.class != Class::Other,
            Invalid,
            "id {id} is no scalar, vector or matrix"
        );
        Ok((self.t.components[operand.components.range()].iter().copied().collect(), operand.ty))
    }

    fn rearrange(&mut self, inst: Inst) -> Result<Scalars> {
        use SpirvOp::*;
        let (mut values, ty) = self.any_scalars(inst.word(2))?;
        let info = self.t.types[ty];
        let single = match inst.op {
            VectorShuffle => {
                let (second, _) = self.scalars(inst.word(3), info.scalar.class)?;
                let undefined = self.b.undef(info.scalar.ir);
                let pick = |&index: &u32| {
                    values
                        .iter()
                        .chain(&second)
                        .nth(index as usize)
                        .copied()
                        .or((index == u32::MAX).then_some(undefined))
                };
                let picked = inst.from(4).iter().take(16).map(pick).collect::<Option<_>>();
                return picked.ok_or_else(|| error!(Invalid, "a component is out of range"));
            }
            Transpose => {
                ensure!(info.kind == Kind::Matrix, Invalid, "the operand is no matrix");
                let (columns, rows) = (info.length as usize, values.len() / info.length as usize);
                return Ok((0..values.len()).map(|index| values[index % columns * rows + index / columns]).collect());
            }
            Bitcast => return self.bitcast(&values, info.scalar, self.t.types[self.result_type(inst)?].scalar),
            VectorInsertDynamic => {
                let ((new, given), index) = (self.scalar(inst.word(3), info.scalar.class)?, self.index(inst.word(4))?);
                ensure!(given.ir == info.scalar.ir, Invalid, "the inserted value has another type");
                for (position, value) in (0..).zip(&mut values) {
                    let chosen = self.b.compare_constant(Relation::EQ, index, position);
                    *value = self.b.select(chosen, new, *value);
                }
                return Ok(values);
            }
            VectorExtractDynamic => {
                let index = self.index(inst.word(3))?;
                self.b.pick(&values, index)
            }
            op => {
                ensure!(info.scalar.class == Class::Bool, Invalid, "the operand is not boolean");
                values[1..].iter().fold(values[0], |so_far, &value| {
                    self.b.binary(if op == Any { Op::Or } else { Op::And }, so_far, value)
                })
            }
        };
        Ok(Scalars::from_iter([single]))
    }

    /// Goes through dwords, the last of which may be partly filled.
    pub(super) fn bitcast(&mut self, values: &[Value], from: Scalar, to: Scalar) -> Result<Scalars> {
        let is_number = |scalar: Scalar| matches!(scalar.class, Class::Int | Class::Float);
        let count = values.len() * from.width as usize / to.width.max(1) as usize;
        ensure!(
            is_number(from) && is_number(to) && values.len() <= 4 && (1..=4).contains(&count),
            Invalid,
            "the types cannot be cast"
        );
        if (from.width, from.ir) == (to.width, to.ir) {
            return Ok(values.iter().copied().collect());
        }
        let b = &mut *self.b;
        let dwords: Scalars = match from.ir {
            Type::B64 => values.iter().flat_map(|&value| <[Value; 2]>::from(b.halves(value))).collect(),
            _ => values.chunks(32 / from.width as usize).map(|parts| b.pack(parts, from.width)).collect(),
        };
        Ok((0..count)
            .map(|index| {
                let (dword, offset) = (index * to.width as usize / 32, index as u32 * to.width % 32);
                match to.ir {
                    Type::B64 => b.join(dwords[dword], dwords[dword + 1]),
                    Type::B16 => b.convert(if offset == 0 { Op::Low16 } else { Op::High16 }, Type::B16, dwords[dword]),
                    _ => b.with_constant(Op::LShr, dwords[dword], offset.into()),
                }
            })
            .collect())
    }
}
