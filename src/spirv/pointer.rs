//! Pointers: what they lead into, and how access chains move them.

use spirv::{Op as SpirvOp, StorageClass};

use super::types::{Class, Kind, MatrixLayout, TypeId, TypeInfo};
use super::values::Def;
use super::words::Inst;
use super::{Translator, unsupported};
use crate::Result;
use crate::arena::{Span, handle};
use crate::error::{ensure, error};
use crate::ir::{AccessFlags, Array, Op, Relation, Type, Value};
use crate::object::DescriptorKind;

handle!(PointerId, "pointer");

pub const DESCRIPTOR_BYTES: u32 = 16;

/// In the first four, offsets count scalars. In the others, they count bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Root {
    Slots(Span),
    Array(Array),
    /// An index into the constant tables.
    Table(u32),
    BuiltIn(u32),
    /// An array of buffers. The base is the address of their descriptors.
    Descriptors,
    /// Images or samplers. The base is the address of the first one's descriptor; this is that of a combined one's
    /// sampler.
    Opaque(Value),
    /// The base is the address of the descriptor.
    Buffer,
    /// The base is the address of the kernel arguments. It holds the end of the push constants there.
    Push(u32),
    /// The base is a device address.
    Device,
    Shared,
}

#[derive(Clone, Copy)]
pub struct Pointer {
    pub root: Root,
    /// The pointer's own type, and the one that it points to.
    pub ty: TypeId,
    pub pointee: TypeId,
    pub base: Value,
    /// The part of the offset that is known only at run time, or `NONE`; and the constant part.
    pub index: Value,
    pub offset: u32,
    /// The largest that `index` can validly be, where offsets count scalars.
    pub reach: u32,
    pub flags: AccessFlags,
    pub matrix: MatrixLayout,
    /// For a narrow element of a cooperative matrix, how many share its dword; the base is then its place there. Else 0.
    pub packing: u8,
}

impl Pointer {
    pub fn new(root: Root, ty: TypeId, pointee: TypeId) -> Self {
        let (flags, matrix) = (AccessFlags::empty(), MatrixLayout::default());
        Self {
            root,
            ty,
            pointee,
            base: Value::NONE,
            index: Value::NONE,
            offset: 0,
            reach: 0,
            flags,
            matrix,
            packing: 0,
        }
    }

    pub fn counts_scalars(&self) -> bool {
        matches!(self.root, Root::Slots(_) | Root::Array(_) | Root::Table(_) | Root::BuiltIn(_))
    }
}

impl Translator<'_> {
    pub(super) fn define_pointer(&mut self, id: u32, pointer: Pointer) -> Result<()> {
        let pointer = self.t.pointers.push(pointer);
        self.define(id, Def::Pointer(pointer))
    }

    pub(super) fn pointer_type(&self, ty: TypeId) -> Result<(StorageClass, TypeId)> {
        match self.t.types[ty].kind {
            Kind::Pointer(class, pointee) => Ok((class, self.type_id(pointee)?)),
            _ => Err(self.t.types[ty].unsupported.map_or_else(|| error!(Invalid, "a pointer is needed"), unsupported)),
        }
    }

    #[inline(always)]
    pub(super) fn pointer(&mut self, id: u32) -> Result<Pointer> {
        match self.def(id) {
            Def::Pointer(pointer) => {
                let pointer = self.t.pointers[pointer];
                let is_freed = matches!(pointer.root, Root::Slots(slots) if slots.end > self.b.slot_count());
                ensure!(!is_freed, Invalid, "id {id} belongs to another function");
                Ok(pointer)
            }
            Def::Unplaced(at) => self.place_variable(Inst::read(self.words, at as usize)?),
            _ => self.pointer_from_value(id),
        }
    }

    fn pointer_from_value(&mut self, id: u32) -> Result<Pointer> {
        let operand = self.operand(id)?;
        let (class, pointee) = self.pointer_type(operand.ty)?;
        let (root, base, index) = match (class, &self.t.components[operand.components.range()]) {
            (StorageClass::PhysicalStorageBuffer, &[address]) => (Root::Device, address, Value::NONE),
            (StorageClass::StorageBuffer | StorageClass::Uniform, &[descriptor, offset]) => {
                (Root::Buffer, descriptor, offset)
            }
            (StorageClass::Workgroup, &[offset]) => (Root::Shared, Value::NONE, offset),
            _ => return Err(error!(Invalid, "a {class:?} pointer is chosen at run time")),
        };
        // The variable that it came from is unknown, and so are its decorations. A block's members have their own.
        let mut flags = AccessFlags::empty();
        flags.set(
            AccessFlags::COHERENT,
            self.t.decorations.any_coherent && !(root == Root::Device && self.t.types[pointee].is_block),
        );
        flags.set(AccessFlags::ALIASED, self.t.outline.has_untraced_writes);
        Ok(Pointer { base, index, flags, ..Pointer::new(root, operand.ty, pointee) })
    }

    pub(super) fn whole_offset(&mut self, pointer: &Pointer) -> Value {
        let offset = self.b.int(pointer.offset);
        if pointer.index == Value::NONE { offset } else { self.b.binary(Op::Add, pointer.index, offset) }
    }

    /// Pushes the scalars that stand for a pointer, and returns its type.
    pub(super) fn push_pointer(&mut self, id: u32) -> Result<TypeId> {
        let pointer = self.pointer(id)?;
        let offset = self.whole_offset(&pointer);
        match pointer.root {
            Root::Device => self.t.components.push(self.b.with_constant(Op::Add, pointer.base, pointer.offset.into())),
            Root::Buffer | Root::Descriptors => self.t.components.extend([pointer.base, offset]),
            Root::Shared => self.t.components.push(offset),
            _ => return Err(error!(Invalid, "pointer {id} cannot be used as a value")),
        }
        Ok(pointer.ty)
    }

    pub(super) fn has_explicit_layout(&self, pointer: &Pointer) -> bool {
        pointer.root != Root::Shared || self.explicit_shared_layout
    }

    /// The distance between the parts of a vector, matrix or array.
    pub(super) fn stride(&self, pointer: &Pointer) -> u32 {
        let info = &self.t.types[pointer.pointee];
        let element = &self.t.types[info.element];
        match info.kind {
            _ if pointer.counts_scalars() => element.components,
            _ if !self.has_explicit_layout(pointer) => element.size,
            Kind::Array => info.stride,
            Kind::Matrix if pointer.matrix.row_major => info.scalar.width / 8,
            Kind::Matrix => pointer.matrix.stride,
            _ if pointer.matrix.row_major => pointer.matrix.stride,
            _ => element.size,
        }
    }

    /// Moves a pointer to a part of its pointee.
    #[inline]
    pub(super) fn step_to_part(&self, pointer: &mut Pointer, index: u32) -> Result<()> {
        let info = &self.t.types[pointer.pointee];
        let distance = match info.kind {
            Kind::Struct(members) => {
                ensure!(index < info.length, Invalid, "index {index} is out of range");
                let member = &self.t.types.members[(members.start + index) as usize];
                pointer.pointee = member.ty;
                pointer.flags |= member.flags;
                pointer.matrix =
                    if self.t.types[member.ty].kind == Kind::Vector { MatrixLayout::default() } else { member.matrix };
                match () {
                    _ if pointer.counts_scalars() => member.first_component,
                    _ if self.has_explicit_layout(pointer) => member.offset,
                    _ => member.natural_offset,
                }
            }
            Kind::Vector | Kind::Matrix | Kind::Array => {
                // Any element will do for an index out of range, as long as it is this variable's own.
                let index = if pointer.counts_scalars() { index.min(info.length.saturating_sub(1)) } else { index };
                let stride = self.stride(pointer);
                pointer.pointee = info.element;
                index.wrapping_mul(stride)
            }
            _ => return Err(info.unsupported.map_or_else(|| error!(Invalid, "a scalar is indexed"), unsupported)),
        };
        pointer.offset = pointer.offset.wrapping_add(distance);
        Ok(())
    }

    /// Steps over the parts of a composite of that length, or else in either direction from a pointer.
    fn advance(&mut self, pointer: &mut Pointer, index: u32, stride: u32, length: Option<u32>) -> Result<()> {
        let may_be_negative = length.is_none();
        if pointer.root == Root::Device {
            let (index, scalar) = self.scalar(index, Class::Int)?;
            let index = self.b.resize(index, scalar.width, may_be_negative, Type::B64);
            let distance = self.b.with_constant(Op::Mul, index, stride.into());
            pointer.base = self.b.binary(Op::Add, pointer.base, distance);
            return Ok(());
        }
        let mut index = self.index_or_step(index, may_be_negative)?;
        if let Some(length) = length.filter(|_| pointer.counts_scalars()) {
            // No index may reach another variable. The bound also tells which elements it cannot choose.
            index = self.b.with_constant(Op::UMin, index, length.saturating_sub(1).into());
        }
        if self.b.env.robust && pointer.root == Root::Buffer && !may_be_negative {
            // A huge index must not wrap around into the buffer.
            index = self.b.with_constant(Op::UMin, index, ((1 << 31) / stride.max(1)).into());
        }
        let distance = self.b.with_constant(Op::Mul, index, stride.into());
        self.add_to_index(pointer, distance);
        Ok(())
    }

    #[inline]
    pub(super) fn add_to_index(&mut self, pointer: &mut Pointer, distance: Value) {
        pointer.index =
            if pointer.index == Value::NONE { distance } else { self.b.binary(Op::Add, pointer.index, distance) };
    }

    pub(super) fn select_descriptor(&mut self, pointer: &mut Pointer, mut index: Value) -> Result<()> {
        let info = self.t.types[pointer.pointee];
        ensure!(info.kind == Kind::Array, Invalid, "a descriptor is indexed");
        if info.length != 0 {
            index = self.b.with_constant(Op::UMin, index, (info.length - 1).into());
        }
        let count = self.descriptor_count(info.element);
        let bytes = self.descriptor_kind(info.element).bytes();
        let mut advance = |address, bytes: u32| {
            let distance = self.b.with_constant(Op::Mul, index, count.wrapping_mul(bytes).into());
            let distance = self.b.widen(distance, false);
            self.b.binary(Op::Add, address, distance)
        };
        (pointer.base, pointer.pointee) = (advance(pointer.base, bytes), info.element);
        pointer.root = match pointer.root {
            Root::Opaque(sampler) if sampler != Value::NONE => Root::Opaque(advance(sampler, DESCRIPTOR_BYTES)),
            Root::Descriptors if self.t.types[info.element].kind != Kind::Array => Root::Buffer,
            root => root,
        };
        Ok(())
    }

    /// The type of an array's innermost elements, or the type itself.
    pub(super) fn innermost(&self, ty: TypeId) -> &TypeInfo {
        let info = &self.t.types[ty];
        if info.kind == Kind::Array { self.innermost(info.element) } else { info }
    }

    pub(super) fn descriptor_kind(&self, ty: TypeId) -> DescriptorKind {
        match self.innermost(ty).kind {
            Kind::Image(image) => image.descriptor_kind(),
            Kind::Sampler => DescriptorKind::Sampler,
            _ => DescriptorKind::Buffer,
        }
    }

    /// How many descriptors a variable of this type names; 0 for an open array.
    pub(super) fn descriptor_count(&self, ty: TypeId) -> u32 {
        let info = &self.t.types[ty];
        if info.kind == Kind::Array { info.length.saturating_mul(self.descriptor_count(info.element)) } else { 1 }
    }

    /// The distance between the elements that a pointer steps over.
    fn element_stride(&self, pointer: &Pointer) -> u32 {
        let declared = self.t.types[pointer.ty].stride;
        if self.has_explicit_layout(pointer) && declared != 0 { declared } else { self.t.types[pointer.pointee].size }
    }

    pub(super) fn access_chain(&mut self, inst: Inst) -> Result<()> {
        let mut pointer = self.pointer(inst.word(2))?;
        let mut indices = inst.from(3);
        if let (SpirvOp::PtrAccessChain | SpirvOp::InBoundsPtrAccessChain, [element, rest @ ..]) = (inst.op, indices) {
            ensure!(!pointer.counts_scalars(), Invalid, "a pointer to a private variable is stepped");
            if pointer.root == Root::Buffer && self.t.types[pointer.pointee].is_block {
                let index = self.index_or_step(*element, true)?;
                let distance = self.b.with_constant(Op::Mul, index, DESCRIPTOR_BYTES.into());
                let distance = self.b.widen(distance, true);
                pointer.base = self.b.binary(Op::Add, pointer.base, distance);
            } else {
                let stride = self.element_stride(&pointer);
                self.advance(&mut pointer, *element, stride, None)?;
            }
            indices = rest;
        }
        for &id in indices {
            if matches!(pointer.root, Root::Descriptors | Root::Opaque(_)) {
                let index = self.index(id)?;
                self.select_descriptor(&mut pointer, index)?;
                continue;
            }
            if self.b.env.has_matrices && matches!(self.t.types[pointer.pointee].kind, Kind::Cooperative(..)) {
                self.step_to_element(&mut pointer, id)?;
                continue;
            }
            let (index, scalar) = self.scalar(id, Class::Int)?;
            let index = self.b.extend(index, scalar.width, scalar.signed);
            // A large constant goes the long way, where its product cannot wrap unnoticed.
            match self.b.func.constant(index) {
                Some(known)
                    if known < 1 << 12 && self.stride(&pointer) < 1 << 18
                        || pointer.counts_scalars()
                        || matches!(self.t.types[pointer.pointee].kind, Kind::Struct(_)) =>
                {
                    self.step_to_part(&mut pointer, known as u32)?;
                }
                _ => {
                    let (info, stride) = (self.t.types[pointer.pointee], self.stride(&pointer));
                    ensure!(!matches!(info.kind, Kind::Struct(_)), Invalid, "a member is chosen at run time");
                    self.step_to_part(&mut pointer, 0)?;
                    self.advance(&mut pointer, id, stride, Some(info.length))?;
                    pointer.reach = pointer.reach.saturating_add(info.length.saturating_sub(1).saturating_mul(stride));
                }
            }
        }
        pointer.ty = self.result_type(inst)?;
        self.define_pointer(inst.word(1), pointer)
    }

    pub(super) fn compare_pointers(&mut self, inst: Inst) -> Result<()> {
        let (a, b) = (self.operand(inst.word(2))?, self.operand(inst.word(3))?);
        let count = a.components.len();
        self.pointer_type(a.ty)?;
        ensure!(self.has_type(b, a.ty), Invalid, "the pointers differ in type");
        let result = if inst.op == SpirvOp::PtrDiff {
            let pointer = self.pointer(inst.word(2))?;
            let distance = self.b.binary(Op::Sub, self.component(a, count - 1), self.component(b, count - 1));
            let stride = self.b.constant(self.b.ty(distance), self.element_stride(&pointer).into());
            let (elements, _) = self.b.divide_signed(distance, stride);
            self.b.resize(elements, 32, true, self.t.types[self.result_type(inst)?].scalar.ir)
        } else {
            let all = self.b.boolean(true);
            let equal = (0..count).fold(all, |all, index| {
                let equal = self.b.compare(Relation::EQ, self.component(a, index), self.component(b, index));
                self.b.binary(Op::And, all, equal)
            });
            if inst.op == SpirvOp::PtrEqual { equal } else { self.b.not(equal) }
        };
        self.set_scalars(inst, &[result])
    }

    pub(super) fn array_length(&mut self, inst: Inst) -> Result<()> {
        let mut pointer = self.pointer(inst.word(2))?;
        ensure!(pointer.root == Root::Buffer, Invalid, "the array is in no buffer");
        let size = self.load_launch_data(pointer.base, Type::B32, 8);
        self.step_to_part(&mut pointer, inst.word(3))?;
        let (start, stride) = (self.whole_offset(&pointer), self.b.int(self.stride(&pointer)));
        let size = self.b.binary(Op::UMax, size, start);
        let bytes = self.b.binary(Op::Sub, size, start);
        let (length, _) = self.b.divide_unsigned(bytes, stride);
        self.set_scalars(inst, &[length])
    }
}
