//! Loads and stores of whole values, one scalar at a time.

use spirv::MemoryAccess;

use super::Translator;
use super::pointer::{Pointer, Root};
use super::types::{Class, Kind, Scalar};
use super::words::Inst;
use crate::Result;
use crate::arena::Span;
use crate::error::{ensure, error};
use crate::ir::{Access, AccessFlags, Input, Op, Relation, Space, Type, Value};

const NONE: Value = Value::NONE;

/// A table with no more elements than this is read with selects.
const SELECTED_ELEMENTS: u32 = 4;

#[inline(always)]
pub(super) fn apply_memory_operands(pointer: &mut Pointer, mask: u32) {
    let ordered = MemoryAccess::VOLATILE | MemoryAccess::MAKE_POINTER_AVAILABLE | MemoryAccess::MAKE_POINTER_VISIBLE;
    let mask = MemoryAccess::from_bits_retain(mask);
    // Shared memory has no cache, so it is always available and visible.
    if mask.intersects(ordered) && (pointer.root != Root::Shared || mask.contains(MemoryAccess::VOLATILE)) {
        pointer.flags |= AccessFlags::COHERENT;
    }
}

impl Translator<'_> {
    pub(super) fn load(&mut self, inst: Inst) -> Result<()> {
        let mut pointer = self.pointer(inst.word(2))?;
        apply_memory_operands(&mut pointer, inst.word(3));
        let components = self.read_value(&pointer)?;
        self.set_result(inst, components)
    }

    pub(super) fn store(&mut self, inst: Inst) -> Result<()> {
        let mut pointer = self.pointer(inst.word(0))?;
        apply_memory_operands(&mut pointer, inst.word(2));
        let value = self.operand(inst.word(1))?;
        self.write_value(&pointer, value.components)
    }

    pub(super) fn copy_memory(&mut self, inst: Inst) -> Result<()> {
        // Any operand at all makes both sides ordered, which spares finding the second mask.
        let mask = if inst.word(2) == 0 && inst.word(3) == 0 { 0 } else { MemoryAccess::VOLATILE.bits() };
        let mut source = self.pointer(inst.word(1))?;
        apply_memory_operands(&mut source, mask);
        let components = self.read_value(&source)?;
        let mut target = self.pointer(inst.word(0))?;
        apply_memory_operands(&mut target, mask);
        self.write_value(&target, components)
    }

    pub(super) fn read_value(&mut self, pointer: &Pointer) -> Result<Span> {
        self.check_flat(pointer.pointee)?;
        let (mark, count) = (self.mark(), self.t.types[pointer.pointee].components);
        // An offset in bytes may be anything, but only one in scalars is used so.
        let offsets = pointer.offset..pointer.offset.saturating_add(count);
        match pointer.root {
            _ if pointer.packing != 0 => return self.read_narrow_element(pointer),
            Root::Slots(slots) if pointer.index == NONE => {
                self.t.components.extend(offsets.map(|offset| self.b.read(slots.start + offset)))
            }
            Root::Slots(slots) => self.read_by_selects(pointer, |this, offset| this.b.read(slots.start + offset)),
            Root::Array(array) => {
                for offset in offsets {
                    let ty = self.arrays.elements(array)[offset as usize];
                    self.t.components.push(self.b.load(ty, NONE, pointer.index, Access::private(array, offset)));
                }
            }
            Root::Table(table) if pointer.reach < SELECTED_ELEMENTS * count => {
                self.spend(count as usize * pointer.reach as usize)?;
                let components = self.t.constant_tables[table as usize].components;
                self.read_by_selects(pointer, |this, offset| this.t.components[components.range()][offset as usize]);
            }
            Root::Table(table) => offsets.for_each(|offset| self.read_table(table as usize, pointer, offset)),
            Root::Opaque(sampler) if self.t.types[pointer.pointee].kind != Kind::Array => {
                self.t.components.extend([pointer.base, sampler].into_iter().take(count as usize))
            }
            Root::Opaque(_) => {
                for index in 0..self.t.types[pointer.pointee].length {
                    let (mut element, index) = (*pointer, self.b.int(index));
                    self.select_descriptor(&mut element, index)?;
                    self.read_value(&element)?;
                }
            }
            Root::BuiltIn(built_in) => {
                let values = self.built_in(built_in)?;
                ensure!(
                    (offsets.end + pointer.reach) as usize <= values.len(),
                    Invalid,
                    "a built-in has the wrong type"
                );
                self.read_by_selects(pointer, |_, offset| values[offset as usize]);
            }
            _ => self.for_each_scalar(*pointer, &mut |this, place, scalar| {
                let value = this.read_scalar(place, scalar)?;
                this.t.components.push(value);
                Ok(())
            })?,
        }
        Ok(self.since(mark))
    }

    /// The offsets that a pointer's index may add to `offset` and still find a scalar of the same type.
    fn candidates(&self, pointer: &Pointer) -> impl Iterator<Item = u32> + use<> {
        let (possible, reach) = (self.b.func.bits[pointer.index], pointer.reach);
        (0..=reach).filter(move |index| index & !possible == 0)
    }

    pub(super) fn read_by_selects(&mut self, pointer: &Pointer, read: impl Fn(&Self, u32) -> Value) {
        for offset in (pointer.offset..).take(self.t.types[pointer.pointee].components as usize) {
            let mut value = read(self, offset);
            for index in self.candidates(pointer).skip(1) {
                let other = read(self, offset + index);
                if self.b.ty(other) == self.b.ty(value) {
                    let chosen = self.b.compare_constant(Relation::EQ, pointer.index, index.into());
                    value = self.b.select(chosen, other, value);
                }
            }
            self.t.components.push(value);
        }
    }

    fn read_table(&mut self, table: usize, pointer: &Pointer, offset: u32) {
        let table = &mut self.t.constant_tables[table];
        let (b, values) = (&mut *self.b, &self.t.components[table.components.range()]);
        let (start, stride) = *table.placed.get_or_insert_with(|| {
            let largest =
                values.iter().map(|&value| if b.ty(value) == Type::B64 { u64::MAX } else { b.func.imm[value] }).max();
            let stride = if largest > Some(u32::MAX.into()) { 8 } else { 4 };
            let start = b.tables.len().next_multiple_of(stride);
            b.tables.resize(start, 0);
            values.iter().for_each(|&value| b.tables.extend_from_slice(&b.func.imm[value].to_le_bytes()[..stride]));
            (start as u32, stride as u32)
        });
        let ty = b.ty(values[offset as usize]);
        let (base, distance) = (b.input(Input::Tables), b.with_constant(Op::Mul, pointer.index, stride.into()));
        let stored = if ty == Type::Bool { Type::B32 } else { ty };
        let access =
            Access::new(Space::Global, start + offset * stride, (stored.bits() / 8) as u8, AccessFlags::READ_ONLY);
        let value = b.load(stored, base, distance, access);
        self.t.components.push(if ty == Type::Bool { b.compare_constant(Relation::NE, value, 0) } else { value });
    }

    pub(super) fn write_value(&mut self, pointer: &Pointer, components: Span) -> Result<()> {
        let mismatch = || error!(Invalid, "the stored value does not have the pointer's type");
        if components.len() != self.t.types[pointer.pointee].components as usize {
            return Err(mismatch());
        }
        self.check_flat(pointer.pointee)?;
        let mut sources = components.range();
        match pointer.root {
            _ if pointer.packing != 0 => self.write_narrow_element(pointer, self.t.components[sources.start]),
            Root::Slots(slots) => {
                for (slot, source) in (slots.start + pointer.offset..).zip(sources) {
                    let value = self.t.components[source];
                    if self.b.ty(value) != self.b.ty(self.b.read(slot)) {
                        return Err(mismatch());
                    }
                    match pointer.index {
                        NONE => self.b.write(slot, value),
                        index => self
                            .candidates(pointer)
                            .for_each(|offset| self.b.write_if_equal(slot + offset, index, offset, value)),
                    }
                }
                Ok(())
            }
            Root::Array(array) => (pointer.offset..).zip(sources).try_for_each(|(offset, source)| {
                let value = self.t.components[source];
                if self.b.ty(value) != self.arrays.elements(array)[offset as usize] {
                    return Err(mismatch());
                }
                self.b.store(NONE, pointer.index, value, Access::private(array, offset));
                Ok(())
            }),
            Root::Table(_) => Ok(()),
            Root::BuiltIn(_) | Root::Push(_) | Root::Opaque(_) => {
                Err(error!(Invalid, "a read-only variable is written"))
            }
            _ => {
                let mut store = |this: &mut Self, place: &Pointer, scalar: Scalar| {
                    let value = sources.next().map(|source| this.t.components[source]);
                    let value = value.filter(|&value| this.b.ty(value) == scalar.ir).ok_or_else(mismatch)?;
                    let value = if scalar.class == Class::Bool { this.b.bool_to_int(value) } else { value };
                    let ([resource, offset], access) = this.address(place, scalar)?;
                    this.b.store(resource, offset, value, access);
                    Ok(())
                };
                self.as_side_effect(|this| this.for_each_scalar(*pointer, &mut store).map(|()| None)).map(drop)
            }
        }
    }

    fn for_each_scalar(
        &mut self,
        pointer: Pointer,
        visit: &mut dyn FnMut(&mut Self, &Pointer, Scalar) -> Result<()>,
    ) -> Result<()> {
        let info = &self.t.types[pointer.pointee];
        if matches!(info.kind, Kind::Scalar | Kind::Pointer(..)) {
            ensure!(info.scalar.class != Class::Other, Invalid, "a logical pointer is kept in memory");
            return visit(self, &pointer, info.scalar);
        }
        (0..if info.components == 0 { 0 } else { info.length }).try_for_each(|index| {
            let mut part = pointer;
            self.step_to_part(&mut part, index)?;
            self.for_each_scalar(part, visit)
        })
    }

    /// The resource, offset and access for a scalar in memory.
    pub(super) fn address(&mut self, pointer: &Pointer, scalar: Scalar) -> Result<([Value; 2], Access)> {
        let mut flags = pointer.flags - AccessFlags::ALIASED;
        if pointer.flags.intersects(AccessFlags::COHERENT | AccessFlags::ALIASED) {
            flags -= AccessFlags::READ_ONLY;
        }
        let (space, resource) = match pointer.root {
            Root::Buffer => (Space::Buffer, self.load_launch_data(pointer.base, Type::Descriptor, 0)),
            Root::Device => (Space::Global, pointer.base),
            Root::Shared => (Space::Shared, NONE),
            _ => return Err(error!(Invalid, "the pointer leads to no buffer or shared memory")),
        };
        Ok(([resource, pointer.index], Access::new(space, pointer.offset, (scalar.width / 8) as u8, flags)))
    }

    pub(super) fn read_scalar(&mut self, pointer: &Pointer, scalar: Scalar) -> Result<Value> {
        if let Root::Push(end) = pointer.root {
            return Ok(self.read_push_constant(pointer, scalar, end));
        }
        let ([resource, offset], access) = self.address(pointer, scalar)?;
        if scalar.class == Class::Bool {
            let number = self.b.load(Type::B32, resource, offset, access);
            return Ok(self.b.compare_constant(Relation::NE, number, 0));
        }
        Ok(self.b.load(scalar.ir, resource, offset, access))
    }

    /// Scalar loads read whole dwords, so a narrow value is shifted out of one.
    fn read_push_constant(&mut self, pointer: &Pointer, scalar: Scalar, end: u32) -> Value {
        let bytes = scalar.width / 8;
        let position = self.whole_offset(pointer);
        let position = self.b.with_constant(Op::UMin, position, end.saturating_sub(bytes).into());
        let mut flags = AccessFlags::READ_ONLY;
        flags.set(AccessFlags::ARGUMENT, pointer.index == NONE);
        let access = Access::new(Space::Global, 0, bytes.max(4) as u8, flags);
        if bytes >= 4 {
            return self.b.load(Type::of_width(scalar.width), pointer.base, position, access);
        }
        let (dword, shift) = (self.b.with_constant(Op::And, position, !3), self.b.with_constant(Op::Shl, position, 3));
        let dword = self.b.load(Type::B32, pointer.base, dword, access);
        let value = self.b.binary(Op::LShr, dword, shift);
        if scalar.class == Class::Float { self.b.convert(Op::Low16, Type::B16, value) } else { value }
    }
}
