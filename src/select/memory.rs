//! Loads, stores, atomics and barriers.

use arrayvec::ArrayVec;

use super::Selector;
use super::emit::Operands;
use super::opcodes::{self, Size};
use super::source::{Derived, Source};
use crate::arena::Handle;
use crate::emit::Accesses;
use crate::ir::{Access, AccessFlags, Barrier, Op as Ir, Space, Type, Value};
use crate::isa::{Depctr, Flags, LDS_OFFSET, Mods, Op, Reach, Traits, lds_pair_offsets};
use crate::mir::{Class, Inst, Kind, Operand, OperandFlags};
use crate::opt::{Group, Spread};

const NONE: Value = Value::NONE;

#[derive(Clone, Copy)]
struct Place {
    resource: Value,
    base: Value,
    access: Access,
    bytes: u32,
}

/// An instruction's operands before its data.
struct Address {
    operands: Operands,
    mods: Mods,
}

type Dwords = ArrayVec<Source, 4>;

pub fn joined(temps: impl Iterator<Item = Operand>) -> Operands {
    temps.enumerate().map(|(index, temp)| if index == 0 { temp } else { temp.with(OperandFlags::JOINED) }).collect()
}

impl Selector<'_> {
    pub(super) fn access(&mut self, value: Value) {
        let (op, [resource, base, data], access) =
            (self.func.op[value], self.func.args[value], self.func.access(value));
        let ty = self.func.ty[if op == Ir::Store { data } else { value }];
        let bytes = match ty {
            _ if access.space != Space::Private => access.bytes.into(),
            Type::Bool => 4,
            _ => ty.bits() / 8,
        };
        let place = Place { resource, base, access, bytes };
        match op {
            Ir::Load => self.single_load(value, place),
            Ir::Store if self.func.op[data] == Ir::Undef => {}
            Ir::Store => self.store(place, &[(data, bytes as u8)]),
            _ => self.atomic(value, place, data),
        }
    }

    fn reach(&self) -> Reach {
        self.env.generation.reach()
    }

    /// The flags that make an access coherent, if it must be.
    fn coherence(&self, op: Op, access: Access) -> Flags {
        let is_coherent = access.flags.contains(AccessFlags::COHERENT) || op.has(Traits::ATOMIC);
        let is_global = matches!(access.space, Space::Buffer | Space::Global);
        if is_coherent && is_global { self.env.generation.coherent(op) } else { Flags::empty() }
    }

    pub(super) fn group(&mut self, group: &Group) {
        let place = Place { resource: group.resource, base: group.base, access: group.access, bytes: group.bytes };
        if group.distance != 0 {
            return self.far_pair(group);
        }
        if group.is_store {
            return self.store(place, &self.shader.groups.stored[group.parts.range()]);
        }
        let class = self.loaded_class(Value(group.parts.start));
        let defs = joined(group.parts.handles().map(|piece| self.define(piece, class)));
        self.load(place, class, &defs);
    }

    fn far_pair(&mut self, group: &Group) {
        let offsets = [0, group.distance].map(|distance| group.access.offset + distance);
        let (imm, is_strided) = lds_pair_offsets(offsets).expect("the offsets were found to fit");
        let (mut defs, mut uses) = (Operands::new(), Operands::from_iter([self.vector_offset(group.base, &mut 0, 0)]));
        let ops = if group.is_store {
            let data = self.dwords(&self.shader.groups.stored[group.parts.range()]);
            uses.extend(data.into_iter().map(|dword| self.in_vgpr(dword)));
            [Op::ds_store_2addr_b32, Op::ds_store_2addr_stride64_b32]
        } else {
            defs = joined(group.parts.handles().map(|piece| self.define(piece, Class::V32)));
            [Op::ds_load_2addr_b32, Op::ds_load_2addr_stride64_b32]
        };
        self.push(ops[usize::from(is_strided)], Mods { imm, ..Mods::default() }, &defs, &uses);
    }

    pub(super) fn scalar_class(&self, value: Value) -> Class {
        match self.func.ty[value] {
            Type::Descriptor => Class::S128,
            Type::ImageDescriptor => Class::S256,
            _ => Class::S32,
        }
    }

    fn loaded_class(&self, value: Value) -> Class {
        match self.func.ty[value] {
            Type::B16 => Class::V16,
            ty if ty.is_descriptor() || self.shader.spread(value) == Spread::Scalar => self.scalar_class(value),
            _ => Class::V32,
        }
    }

    fn define_result(&mut self, value: Value, class: Class) -> Operands {
        match self.func.ty[value] {
            Type::B64 => Operands::from_iter(self.define_pair(value, class)),
            _ => Operands::from_iter([self.define(value, class)]),
        }
    }

    /// Moves a signed offset that no immediate can hold into a 64-bit address.
    fn absorb_offset(&mut self, address: [Source; 2], offset: &mut u32, is_scalar: bool) -> [Source; 2] {
        let addend = Source::constant_pair(Type::B64, std::mem::take(offset) as i32 as u64);
        self.add_wide(Ir::Add, address, addend, is_scalar)
    }

    fn absorb_base(&mut self, address: [Source; 2], base: Value, is_scalar: bool) -> [Source; 2] {
        let addend = [self.bits(base), Source::constant(0)];
        self.add_wide(Ir::Add, address, addend, is_scalar)
    }

    fn single_load(&mut self, value: Value, place: Place) {
        let (ty, class) = (self.func.ty[value], self.loaded_class(value));
        let defs = self.define_result(value, class);
        self.load(place, class, &defs);
        if ty == Type::Bool {
            let mask = self.vector(Op::v_cmp_ne_u32, &[Source::constant(0), defs[0].into()]);
            self.set(value, mask);
        }
    }

    fn load(&mut self, place: Place, class: Class, defs: &[Operand]) {
        let signed = place.access.flags.contains(AccessFlags::SIGNED);
        let size = match (class, place.bytes) {
            (Class::S32 | Class::S128 | Class::S256, _) => return self.scalar_load(place, defs),
            (Class::V16, _) => Size::Half,
            (_, 1) => [Size::Byte, Size::SignedByte][usize::from(signed)],
            (_, 2) => [Size::Short, Size::SignedShort][usize::from(signed)],
            (_, bytes) => Size::Dwords(bytes / 4),
        };
        let (op, mut address) = match self.paired_lds_address(place) {
            Some(address) => (if place.bytes == 8 { Op::ds_load_2addr_b32 } else { Op::ds_load_2addr_b64 }, address),
            None => (opcodes::load(place.access.space, size), self.address(place)),
        };
        address.mods.flags |= self.coherence(op, place.access);
        self.push(op, address.mods, defs, &address.operands);
        self.note_if_steady(place.access.flags.contains(AccessFlags::READ_ONLY));
    }

    /// Tells the scheduler that the last instruction would give the same at any other time.
    pub(super) fn note_if_steady(&mut self, is_steady: bool) {
        let first = self.program.insts.shape[Inst::new(self.program.insts.len() - 1)].first;
        self.program.operands[first as usize].flags.set(OperandFlags::STEADY, is_steady);
    }

    fn scalar_load(&mut self, place: Place, defs: &[Operand]) {
        let (mut operands, mut offset) = (Operands::new(), place.access.offset);
        // The hardware drops the two low bits of each part of the address, so parts that have any are added first.
        let limit = if offset.is_multiple_of(4) { self.reach().scalar } else { 0 };
        let base = if place.access.space == Space::Buffer {
            operands.push(self.source(place.resource).operand);
            self.scalar_offset(place.base, &mut offset, limit)
        } else {
            let (mut address, mut base) = (self.pair(place.resource), place.base);
            if offset > limit {
                address = self.absorb_offset(address, &mut offset, true);
            }
            if !self.func.bits[base].is_multiple_of(4) && !place.access.flags.contains(AccessFlags::ARGUMENT) {
                address = self.absorb_base(address, std::mem::replace(&mut base, NONE), true);
            }
            self.append_tuple(&mut operands, &address, Class::S32);
            self.scalar_offset(base, &mut 0, 0)
        };
        if place.access.flags.contains(AccessFlags::ARGUMENT) {
            // A merged load may read past the last argument.
            self.kernel.kernarg_size = self.kernel.kernarg_size.max(offset + place.bytes);
        }
        operands.push(base.unwrap_or(Operand::NULL));
        self.push(
            opcodes::scalar_load(place.access.space, place.bytes),
            Mods { imm: offset as i32, ..Mods::default() },
            defs,
            &operands,
        );
    }

    /// A uniform offset in an SGPR. The hardware's sum does not wrap, so `offset` stays apart only where none could.
    fn scalar_offset(&mut self, base: Value, offset: &mut u32, limit: u32) -> Option<Operand> {
        let stays_apart = *offset == 0 || *offset <= limit && self.func.bits[base] >> 31 == 0;
        let added = if stays_apart { 0 } else { std::mem::take(offset) };
        if base == NONE && added == 0 {
            return None;
        }
        let source = if base == NONE { Source::constant(0) } else { self.bits(base) };
        Some(match source.known() {
            Some(bits) => self.copy(Source::constant(bits.wrapping_add(added)), Class::S32),
            None if added == 0 => self.in_class(source, Class::S32),
            None => self.scalar(Op::s_add_i32, &[source, Source::constant(added)]),
        })
    }

    /// An offset in a VGPR, with so much of `offset` added that the rest is within `limit`.
    fn vector_offset(&mut self, base: Value, offset: &mut u32, limit: u32) -> Operand {
        let added = if (*offset as i32) < 0 { *offset } else { *offset & !limit };
        *offset -= added;
        let source = if base == NONE { Source::constant(0) } else { self.bits(base) };
        match source.known() {
            Some(bits) => self.in_vgpr(Source::constant(bits.wrapping_add(added))),
            None if added == 0 => self.in_vgpr(source),
            None => self.derive(Derived::Sum(source.operand, added), |this| {
                this.vector(Op::v_add_nc_u32, &[Source::constant(added), source])
            }),
        }
    }

    /// For a wide LDS access that has only half the alignment that it needs: two addresses, side by side.
    fn paired_lds_address(&mut self, place: Place) -> Option<Address> {
        let (mut offset, element) = (place.access.offset, place.bytes / 2);
        let misaligned = self.func.bits[place.base] | offset;
        let is_paired = matches!(place.bytes, 8 | 16)
            && !misaligned.is_multiple_of(place.bytes)
            && misaligned.is_multiple_of(element);
        (place.access.space == Space::Shared && is_paired).then(|| {
            let limit = if offset / element < 255 { LDS_OFFSET } else { 128 * element - 1 };
            let operands = Operands::from_iter([self.vector_offset(place.base, &mut offset, limit)]);
            let first = (offset / element) as i32;
            Address { operands, mods: Mods { imm: first | (first + 1) << 8, ..Mods::default() } }
        })
    }

    fn address(&mut self, place: Place) -> Address {
        let (mut operands, mut mods, mut offset) = (Operands::new(), Mods::default(), place.access.offset);
        match place.access.space {
            Space::Shared => operands.push(self.vector_offset(place.base, &mut offset, LDS_OFFSET)),
            Space::Buffer if self.shader.spread(place.base) == Spread::Scalar => {
                let base = self.scalar_offset(place.base, &mut offset, self.reach().buffer);
                operands.extend([self.source(place.resource).operand, Operand::NONE, base.unwrap_or(Operand::ZERO)]);
            }
            Space::Buffer => {
                // The exact rules do not rest on how the range check treats a sum that wraps.
                let limit =
                    if self.env.robust && self.func.bits[place.base] >> 31 != 0 { 0 } else { self.reach().buffer };
                operands.extend([
                    self.source(place.resource).operand,
                    self.vector_offset(place.base, &mut offset, limit),
                    Operand::ZERO,
                ]);
                mods.flags = Flags::OFFEN;
            }
            Space::Global => self.global_address(place, &mut operands, &mut offset),
            Space::Private => operands.extend([self.scratch_address(place, &mut offset), Operand::NONE]),
        }
        Address { operands, mods: Mods { imm: offset as i32, ..mods } }
    }

    fn global_address(&mut self, place: Place, operands: &mut Operands, offset: &mut u32) {
        let (mut address, is_scalar) =
            (self.pair(place.resource), self.shader.spread(place.resource) == Spread::Scalar);
        if (*offset as i32).unsigned_abs() > self.reach().flat {
            address = self.absorb_offset(address, offset, is_scalar);
        }
        if is_scalar {
            operands.push(self.vector_offset(place.base, &mut 0, 0));
            return self.append_tuple(operands, &address, Class::S32);
        }
        if place.base != NONE {
            address = self.absorb_base(address, place.base, false);
        }
        self.append_tuple(operands, &address, Class::V32);
        operands.push(Operand::NONE);
    }

    fn scratch_address(&mut self, place: Place, offset: &mut u32) -> Operand {
        let elements = self.arrays.elements(place.access.array());
        let (start, shift) = *self.array_offsets[place.access.array().index()].get_or_insert_with(|| {
            let (start, shift) = (self.program.scratch_bytes, if elements.contains(&Type::B64) { 3 } else { 2 });
            self.program.scratch_bytes += (elements.len() as u32) << shift;
            (start, shift)
        });
        if place.base == NONE {
            *offset = start + (*offset << shift);
            return if *offset <= self.reach().flat {
                Operand::NONE
            } else {
                self.vector_offset(NONE, offset, self.reach().flat)
            };
        }
        let index = self.bits(place.base);
        let distance = start + (*offset << shift);
        *offset = distance & self.reach().flat;
        self.vector(
            Op::v_lshl_add_u32,
            &[index, Source::constant(shift), Source::constant(distance & !self.reach().flat)],
        )
    }

    /// Lays values of so many bytes each side by side.
    fn dwords(&mut self, parts: &[(Value, u8)]) -> Dwords {
        let mut dwords = Dwords::new();
        let (mut low_byte, mut low_half) = (None, None);
        for &(value, bytes) in parts {
            let mut source = match self.func.ty[value] {
                Type::B64 => {
                    dwords.extend(self.pair(value));
                    continue;
                }
                Type::Bool => {
                    let mask = self.plain_mask(value).into();
                    self.vector(Op::v_cndmask_b32, &[Source::constant(0), Source::constant(1), mask]).into()
                }
                _ => self.bits(value),
            };
            if bytes == 1 {
                let Some(low) = low_byte.take() else {
                    low_byte = Some(source);
                    continue;
                };
                source = self.vector(Op::v_perm_b32, &[source, low, Source::constant(0x0c0c_0400)]).into();
            }
            match low_half.take() {
                Some(low) => dwords.push(self.pack([low, source]).into()),
                None if bytes < 4 => low_half = Some(source),
                None => dwords.push(source),
            }
        }
        dwords.extend(low_half.or(low_byte));
        dwords
    }

    /// Stores that clear an array all read the same registers.
    fn constant_tuple(&mut self, data: &[Source]) -> ArrayVec<Source, 4> {
        let bits = std::array::from_fn(|index| data.get(index).map_or(0, |dword| dword.operand.value));
        let first = self.derive(Derived::Constants(data.len() as u8, bits), |this| {
            let members: Operands = data.iter().map(|&dword| this.copy(dword, Class::V32)).collect();
            members[0]
        });
        (first.value..).take(data.len()).map(|temp| Operand::new(Kind::Temp, temp).into()).collect()
    }

    fn store(&mut self, place: Place, parts: &[(Value, u8)]) {
        let data = self.dwords(parts);
        if let Some(Address { mut operands, mods }) = self.paired_lds_address(place) {
            data.chunks(data.len() / 2).for_each(|half| self.append_tuple(&mut operands, half, Class::V32));
            return self.push(
                if place.bytes == 8 { Op::ds_store_2addr_b32 } else { Op::ds_store_2addr_b64 },
                mods,
                &[],
                &operands,
            );
        }
        let Address { mut operands, mut mods } = self.address(place);
        match data[..] {
            [single] => operands.push(self.in_vgpr(single)),
            _ if data.iter().all(|dword| dword.operand.kind == Kind::Literal) => {
                let members = self.constant_tuple(&data);
                self.append_tuple(&mut operands, &members, Class::V32)
            }
            _ => self.append_tuple(&mut operands, &data, Class::V32),
        }
        let op = opcodes::store(place.access.space, place.bytes);
        mods.flags |= self.coherence(op, place.access);
        self.push(op, mods, &[], &operands);
    }

    fn atomic(&mut self, value: Value, place: Place, data: Value) {
        let (ty, space) = (self.func.ty[value], place.access.space);
        let op = opcodes::atomic(place.access.atomic(), space, ty, self.shader.uses[value] != 0);
        let returns = self.shader.uses[value] != 0 || space == Space::Shared && !op.info().dst.is_none();
        let bytes = place.bytes as u8;
        let mut data = match self.func.matches(data, Ir::Pair) {
            Some([new, expected, _]) => self.dwords(&[(new, bytes), (expected, bytes)]),
            None => self.dwords(&[(data, bytes)]),
        };
        let Address { mut operands, mut mods } = self.address(place);
        mods.flags |= self.coherence(op, place.access);
        let mut defs = Operands::new();
        if returns {
            defs = self.define_result(value, Class::V32);
            mods.flags.set(Flags::GLC, space != Space::Shared);
        }
        if returns && space == Space::Buffer {
            // The old value comes back in the registers of the data.
            data.iter_mut().for_each(|dword| *dword = self.copy(*dword, Class::V32).into());
            defs[0] = defs[0].with(OperandFlags::TIED);
        }
        let tuple = if space == Space::Shared { place.bytes as usize / 4 } else { data.len() };
        data.chunks(tuple).for_each(|members| self.append_tuple(&mut operands, members, Class::V32));
        self.push(op, mods, &defs, &operands);
    }

    /// Whether the workgroup's waves meet at this barrier, or at one of its direct neighbours.
    fn waves_meet_at(&self, barrier: Value) -> bool {
        const MOST_NEIGHBOURS: usize = 4;
        let func = self.func;
        let reaches_one = |values: &mut dyn Iterator<Item = u32>| {
            let mut run =
                values.map(Value).take(1 + MOST_NEIGHBOURS).take_while(|&value| func.op[value] == Ir::Barrier);
            run.any(|value| Barrier::from_bits_retain(func.imm[value]).contains(Barrier::WAVES))
        };
        reaches_one(&mut (barrier.0..self.shader.end.0)) || reaches_one(&mut (0..barrier.0).rev())
    }

    pub(super) fn barrier(&mut self, value: Value) {
        let mut flags = Barrier::from_bits_retain(self.func.imm[value]);
        let mut accesses = Accesses::empty();
        if self.env.invocations() <= self.env.lanes {
            // One wave's accesses to LDS are in order.
            flags -= Barrier::WAVES | Barrier::SHARED;
        } else if flags.intersects(Barrier::SHARED | Barrier::GLOBAL) && !self.waves_meet_at(value) {
            // The waves signal through an atomic, which may be in the other kind of memory than what it guards.
            accesses = Accesses::LDS | Accesses::VECTOR_LOADS;
        }
        if flags.contains(Barrier::GLOBAL) {
            accesses |= Accesses::VECTOR_LOADS | Accesses::VECTOR_STORES;
            accesses |= if flags.contains(Barrier::SHARED) { Accesses::LDS } else { Accesses::empty() };
        } else if flags.contains(Barrier::SHARED) && accesses.is_empty() {
            // In CU mode one LDS serves the whole workgroup in order, so an access need only have been sent.
            let imm = Depctr { vm_vsrc: 0, ..Depctr::NONE }.pack();
            self.push(Op::s_waitcnt_depctr, Mods { imm, ..Mods::default() }, &[], &[]);
        }
        if flags.contains(Barrier::STORES) {
            accesses |= Accesses::VECTOR_STORES;
        }
        if !accesses.is_empty() {
            self.push(Op::p_fence, Mods { imm: accesses.bits().into(), ..Mods::default() }, &[], &[]);
        }
        let steps = [
            (Barrier::WAVES, Op::s_barrier),
            (Barrier::INVALIDATE, Op::buffer_gl1_inv),
            (Barrier::INVALIDATE, Op::buffer_gl0_inv),
        ];
        steps
            .into_iter()
            .filter(|&(flag, _)| flags.contains(flag))
            .for_each(|(_, op)| self.push(op, Mods::default(), &[], &[]));
    }
}
