//! Gives each variable its place.

use spirv::{Decoration, StorageClass};

use super::Translator;
use super::dominance::Visit;
use super::outline::Writes;
use super::pointer::{Pointer, Root};
use super::types::{Kind, MatrixLayout, TypeId, access_flags};
use super::values::{Def, Operand};
use super::words::Inst;
use crate::Result;
use crate::arena::Span;
use crate::error::{ensure, error};
use crate::ir::{Access, AccessFlags, Array, Barrier, Input, Op, Relation, Space, Type, UnrollHint, Value};
use crate::limits::{MAX_PRIVATE_SCALARS, MAX_PUSH_BYTES};
use crate::object::{Argument, ArgumentKind, DescriptorKind, Stage};

/// What a lane zeroes of shared memory at once.
const CLEARED_BYTES: u32 = 16;
/// More scalars than a lane has VGPRs.
const LARGE_ARRAY: u32 = 256;

/// A variable that only ever holds one constant.
#[derive(Clone, Copy)]
pub struct ConstantTable {
    pub components: Span,
    /// Its offset in the code object's data and the bytes of each scalar, once it has been indexed at run time.
    pub placed: Option<(u32, u32)>,
}

impl Translator<'_> {
    pub(super) fn global_variable(&mut self, inst: Inst, interface: Option<&[u32]>) -> Result<()> {
        let (class, pointee) = self.pointer_type(self.result_type(inst)?)?;
        if let Some(op) = self.t.types[pointee].unsupported {
            return self.define(inst.word(1), Def::Unsupported(op));
        }
        if class == StorageClass::Private {
            self.t.private_globals.push(inst.at);
            return Ok(());
        }
        self.steps += interface.map_or(0, |used| used.len() / 16);
        if class == StorageClass::Workgroup && interface.is_none_or(|used| used.contains(&inst.word(1))) {
            self.explicit_shared_layout |= self.t.types[pointee].is_block;
            self.t.cleared_variables.extend((inst.word(3) != 0).then_some(inst.word(1)));
        }
        if !matches!(self.t.outline.writes_to(inst.word(1)), Writes::Never) {
            self.t.written_bindings.extend(self.t.decorations.binding(inst.word(1)));
        }
        self.define(inst.word(1), Def::Unplaced(inst.at as u32))
    }

    /// Runs after the declarations, since the one constant that a variable is given may come after it.
    pub(super) fn place_private_globals(&mut self) -> Result<()> {
        for index in 0..self.t.private_globals.len() {
            let (inst, first) = (Inst::read(self.words, self.t.private_globals[index])?, self.b.slot_count());
            self.private_variable(inst).map_err(|error| super::locate(error, inst))?;
            if !matches!(self.t.outline.writes_to(inst.word(1)), Writes::Never) {
                self.t.written_globals.extend(first..self.b.slot_count());
            }
        }
        Ok(())
    }

    fn constant_components(&self, id: u32, ty: TypeId) -> Option<Span> {
        let Def::Value(Operand { components, .. }) = self.def(id) else { return None };
        // A value from an earlier inlining of this function may look constant now, and be another one this time.
        let is_declared = self.t.constant_arrays.contains(&id);
        (is_declared && components.len() == self.t.types[ty].components as usize).then_some(components)
    }

    /// A variable of a function, or a private one of the module.
    pub(super) fn private_variable(&mut self, inst: Inst) -> Result<()> {
        let (id, initializer) = (inst.word(1), inst.word(3));
        let ty = self.result_type(inst)?;
        let (_, pointee) = self.pointer_type(ty)?;
        self.check_flat(pointee)?;
        let info = self.t.types[pointee];
        ensure!(
            !info.has_open_array,
            Invalid,
            "a private variable holds an array of no length; a specialization constant may need a value"
        );
        self.steps +=
            (self.t.constant_arrays.len() / 16 + self.t.constant_tables.len() / 4) * usize::from(info.has_array);
        let only_value = match self.t.outline.writes_to(id) {
            Writes::Never if info.has_array => self.constant_components(initializer, pointee),
            Writes::Only(value) if info.has_array && [0, value].contains(&initializer) => {
                self.constant_components(value, pointee)
            }
            _ => None,
        };
        let root = if let Some(components) = only_value {
            let known = self.t.constant_tables.iter().position(|table| table.components == components);
            Root::Table(known.unwrap_or_else(|| {
                self.t.constant_tables.push(ConstantTable { components, placed: None });
                self.t.constant_tables.len() - 1
            }) as u32)
        } else if info.has_array {
            Root::Array(self.array_for(inst, pointee))
        } else {
            let start = self.b.slot_count();
            self.t.types.for_each_component(pointee, &mut |ty, _| _ = self.b.push_undefined_slot(ty));
            Root::Slots(Span { start, end: self.b.slot_count() })
        };
        let scalars = self.arrays.element_types.len() + self.b.slot_count() as usize;
        let fits = scalars <= MAX_PRIVATE_SCALARS && self.arrays.spans.len() <= Access::MAX_ARRAYS;
        ensure!(fits, Limit, "the private variables have more than {MAX_PRIVATE_SCALARS} scalars");
        let pointer = Pointer::new(root, ty, pointee);
        if initializer != 0 {
            let value = self.operand(initializer)?;
            self.write_value(&pointer, value.components)?;
        }
        self.define_pointer(id, pointer)
    }

    /// Each call gets a new array, so that the choice to keep it in registers is its own. But a large one is bound for
    /// scratch memory, and no two calls of a function overlap.
    fn array_for(&mut self, variable: Inst, ty: TypeId) -> Array {
        let is_large = self.t.types[ty].components > LARGE_ARRAY;
        if is_large && let Some(&array) = self.t.large_arrays.get(&variable.at) {
            return array;
        }
        let first = self.arrays.element_types.len();
        self.t.types.for_each_component(ty, &mut |ty, _| self.arrays.element_types.push(ty));
        let array = self.arrays.spans.push(Span::new(first, self.arrays.element_types.len()));
        self.t.large_arrays.extend(is_large.then_some((variable.at, array)));
        array
    }

    /// The offset of a kernel argument, which is added if it is new.
    pub(super) fn argument(&mut self, kind: ArgumentKind, size: u32) -> u32 {
        let kernel = &mut *self.kernel;
        self.steps += kernel.arguments.len() / 4;
        if let Some(known) = kernel.arguments.iter().find(|argument| argument.kind == kind && argument.size >= size) {
            return known.offset;
        }
        let offset = kernel.kernarg_size.next_multiple_of(size.next_power_of_two().clamp(4, 16));
        kernel.arguments.push(Argument { offset, size, kind });
        kernel.kernarg_size = offset + size;
        offset
    }

    pub(super) fn argument_address(&mut self, kind: ArgumentKind, size: u32) -> Value {
        let (offset, arguments) = (self.argument(kind, size), self.b.input(Input::Arguments));
        self.b.with_constant(Op::Add, arguments, offset.into())
    }

    /// Reads what the driver has prepared: an argument, or a descriptor in a table.
    pub(super) fn load_launch_data(&mut self, address: Value, ty: Type, offset: u32) -> Value {
        let base = self.b.func.matches_constant(address, Op::Add).map_or(address, |(base, _)| base);
        let mut flags = AccessFlags::READ_ONLY;
        flags.set(AccessFlags::ARGUMENT, self.b.func.is_input(base, Input::Arguments));
        self.b.load(ty, address, Value::NONE, Access::new(Space::Global, offset, (ty.bits() / 8) as u8, flags))
    }

    /// The address of the descriptor of a variable, or of the first one in its array.
    fn descriptor_address(&mut self, id: u32, ty: TypeId, kind: DescriptorKind) -> Result<Value> {
        let (set, binding) =
            self.t.decorations.binding(id).ok_or_else(|| error!(Invalid, "variable {id} has no set and binding"))?;
        if self.t.types[ty].kind != Kind::Array {
            return Ok(self.argument_address(ArgumentKind::Descriptor { kind, set, binding }, kind.bytes()));
        }
        let count = self.descriptor_count(ty);
        let table = self.argument_address(ArgumentKind::Table { kind, set, binding, count }, 8);
        Ok(self.load_launch_data(table, Type::B64, 0))
    }

    pub(super) fn place_variable(&mut self, inst: Inst) -> Result<Pointer> {
        // It is reached through a copy of its pointer, which was made before it had a place.
        if let Def::Pointer(placed) = self.def(inst.word(1)) {
            return Ok(self.t.pointers[placed]);
        }
        let (id, ty) = (inst.word(1), self.result_type(inst)?);
        let (class, pointee) = self.pointer_type(ty)?;
        let mut pointer = Pointer::new(Root::Shared, ty, pointee);
        pointer.flags = self.t.decorations.of_whole(id).map(|entry| access_flags(entry.kind)).collect();
        match class {
            StorageClass::Input => {
                let built_in = self.t.decorations.get(id, Decoration::BuiltIn);
                pointer.root =
                    Root::BuiltIn(built_in.ok_or_else(|| error!(Invalid, "the entry point does not list input {id}"))?);
            }
            StorageClass::Workgroup => {
                ensure!(self.kernel.stage == Stage::Compute, Invalid, "only a compute shader has shared variables");
                pointer.offset = self.allocate_shared(pointee)?;
            }
            StorageClass::PushConstant => {
                let size = self.t.types.explicit_size(pointee, MatrixLayout::default());
                ensure!(size <= MAX_PUSH_BYTES, Limit, "the push constants have more than {MAX_PUSH_BYTES} bytes");
                let size = size.max(1).next_multiple_of(4);
                pointer.offset = self.argument(ArgumentKind::PushConstants, size);
                (pointer.root, pointer.base) = (Root::Push(pointer.offset + size), self.b.input(Input::Arguments));
            }
            // The address of a descriptor is an instruction, which need not dominate the next use.
            StorageClass::Uniform | StorageClass::StorageBuffer => return self.buffer_variable(id, class, pointer),
            StorageClass::UniformConstant => {
                let kind = self.descriptor_kind(pointee);
                ensure!(kind != DescriptorKind::Buffer, Invalid, "variable {id} is no image and no sampler");
                pointer.base = self.descriptor_address(id, pointee, kind)?;
                pointer.root = Root::Opaque(match self.innermost(pointee).components {
                    2 if kind == DescriptorKind::TexelBuffer => pointer.base,
                    2 => self.descriptor_address(id, pointee, DescriptorKind::Sampler)?,
                    _ => Value::NONE,
                });
                return Ok(pointer);
            }
            StorageClass::Output => return Err(error!(Invalid, "the entry point does not list output {id}")),
            _ => return Err(error!(Unsupported, "storage class {class:?}")),
        }
        // It has taken no instruction, so it serves the whole shader.
        let placed = Def::Pointer(self.t.pointers.push(pointer));
        self.define_from(Visit::DECLARATIONS, id, placed).map(|()| pointer)
    }

    fn buffer_variable(&mut self, id: u32, class: StorageClass, mut pointer: Pointer) -> Result<Pointer> {
        let info = self.t.types[pointer.pointee];
        if class == StorageClass::Uniform && !info.is_buffer_block {
            pointer.flags |= AccessFlags::READ_ONLY;
        }
        // GLSL can declare one binding twice, and then writes no `Aliased`.
        self.steps += self.t.written_bindings.len() / 8;
        let is_written = self.t.decorations.binding(id).is_some_and(|place| self.t.written_bindings.contains(&place));
        if is_written || self.t.decorations.has(id, Decoration::Aliased) {
            pointer.flags |= AccessFlags::ALIASED;
        } else if !self.t.outline.has_untraced_writes {
            pointer.flags |= AccessFlags::READ_ONLY;
        }
        pointer.root = if info.kind == Kind::Array { Root::Descriptors } else { Root::Buffer };
        pointer.base = self.descriptor_address(id, pointer.pointee, DescriptorKind::Buffer)?;
        Ok(pointer)
    }

    fn shared_size(&self, ty: TypeId) -> u32 {
        if self.explicit_shared_layout {
            self.t.types.explicit_size(ty, MatrixLayout::default())
        } else {
            self.t.types[ty].size
        }
    }

    fn allocate_shared(&mut self, ty: TypeId) -> Result<u32> {
        let (size, used, limit) = (self.shared_size(ty), self.kernel.lds_bytes, self.kernel.gpu.lds_limit());
        // Wide accesses are quick only where they are aligned, but padding must not be what breaks the limit.
        let wide = used.next_multiple_of(1 << size.trailing_zeros().min(4));
        let offset = match self.explicit_shared_layout {
            true => 0,
            false if wide.saturating_add(size) <= limit => wide,
            false => used.next_multiple_of(self.t.types[ty].align),
        };
        let end = u64::from(offset) + u64::from(size);
        ensure!(
            end <= limit.into(),
            Limit,
            "shared memory needs at least {end} bytes of LDS, and {} has {limit}",
            self.kernel.gpu
        );
        self.kernel.lds_bytes = used.max(end as u32);
        Ok(offset)
    }

    /// Zeroes the shared variables that have an initializer. They are placed first, so they lie together.
    pub(super) fn clear_shared_variables(&mut self) -> Result<()> {
        for index in 0..self.t.cleared_variables.len() {
            self.pointer(self.t.cleared_variables[index])?;
        }
        if self.kernel.lds_bytes == 0 {
            return Ok(());
        }
        self.kernel.lds_bytes = self.kernel.lds_bytes.next_multiple_of(CLEARED_BYTES);
        let (b, carried) = (&mut *self.b, &mut self.t.arguments);
        let index = b.local_index();
        carried.clear();
        carried.push(b.with_constant(Op::Mul, index, CLEARED_BYTES.into()));
        let each_turn = b.open_loop(carried, std::iter::empty(), UnrollHint::Never);
        let done = b.compare_constant(Relation::GE, carried[0], self.kernel.lds_bytes.into());
        b.jump_if(done, each_turn, &[]);
        let zero = b.int(0);
        // The loop's phi hides that the address is aligned.
        let (address, stride) =
            (b.with_constant(Op::And, carried[0], (!(CLEARED_BYTES - 1)).into()), CLEARED_BYTES * b.env.invocations());
        for offset in (0..CLEARED_BYTES).step_by(4) {
            b.store(Value::NONE, address, zero, Access::new(Space::Shared, offset, 4, AccessFlags::empty()));
        }
        carried[0] = b.with_constant(Op::Add, carried[0], stride.into());
        if stride >= self.kernel.lds_bytes {
            b.jump(each_turn, &[]);
        }
        b.close_loop(carried);
        b.barrier(Barrier::WAVES | Barrier::SHARED);
        Ok(())
    }
}
