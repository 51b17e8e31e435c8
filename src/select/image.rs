//! Accesses to images, texel buffers and vertex inputs. Only the channels that are read are loaded.

use super::Selector;
use super::emit::Operands;
use super::memory::joined;
use super::opcodes::{self, Size};
use super::source::Source;
use crate::arena::{Handle, Span};
use crate::ir::{AtomicKind, ImageAccess, ImageFlags, ImageKind, Op as Ir, Space, Type, Value};
use crate::isa::{Dim, Flags, Image, Mods, Op, Takes};
use crate::mir::{Class, Kind, Operand, OperandFlags};

type Sources = arrayvec::ArrayVec<Source, 16>;

/// The channels from the first of a mask to its last.
fn without_gaps(mask: u8) -> u8 {
    u8::MAX >> mask.leading_zeros() & u8::MAX << mask.trailing_zeros()
}

fn image_opcode(access: ImageAccess) -> Op {
    use Op::*;
    let has_level = usize::from(access.takes.contains(Takes::LOD));
    let op = match access.kind {
        ImageKind::Sample => Op::sample(access.takes),
        ImageKind::Gather(_) => Op::gather(access.takes),
        ImageKind::LevelQuery => Some(image_get_lod),
        ImageKind::Load | ImageKind::VertexFetch { .. } => Some([image_load, image_load_mip][has_level]),
        ImageKind::Store => Some([image_store, image_store_mip][has_level]),
        ImageKind::Atomic(kind) => match kind {
            AtomicKind::Swap => Some(image_atomic_swap),
            AtomicKind::CompareSwap => Some(image_atomic_cmpswap),
            AtomicKind::Add => Some(image_atomic_add),
            AtomicKind::Sub => Some(image_atomic_sub),
            AtomicKind::SMin => Some(image_atomic_smin),
            AtomicKind::UMin => Some(image_atomic_umin),
            AtomicKind::SMax => Some(image_atomic_smax),
            AtomicKind::UMax => Some(image_atomic_umax),
            AtomicKind::And => Some(image_atomic_and),
            AtomicKind::Or => Some(image_atomic_or),
            AtomicKind::Xor => Some(image_atomic_xor),
            AtomicKind::FAdd | AtomicKind::FMin | AtomicKind::FMax => None,
        },
    };
    op.expect("the front end refuses what has no instruction")
}

#[rustfmt::skip]
fn buffer_opcode(access: ImageAccess, dwords: usize) -> Op {
    use Op::*;
    let by_size = match access.kind {
        ImageKind::Atomic(kind) => {
            let ty = if access.flags.contains(ImageFlags::WIDE) { Type::B64 } else { Type::B32 };
            return opcodes::atomic(kind, Space::Buffer, ty, false);
        }
        ImageKind::VertexFetch { format: 0, .. } => return opcodes::load(Space::Buffer, Size::Dwords(dwords as u32)),
        ImageKind::VertexFetch { .. } => [tbuffer_load_format_x, tbuffer_load_format_xy, tbuffer_load_format_xyz, tbuffer_load_format_xyzw],
        ImageKind::Store => [buffer_store_format_x, buffer_store_format_xy, buffer_store_format_xyz, buffer_store_format_xyzw],
        _ => [buffer_load_format_x, buffer_load_format_xy, buffer_load_format_xyz, buffer_load_format_xyzw],
    };
    by_size[dwords - 1]
}

impl Selector<'_> {
    /// For each access, a bit for each of its channels that is read; and four places higher, for each that is only
    /// converted to 16 bits.
    fn read_channels(&mut self, access: Value) -> &mut u8 {
        let (func, uses) = (self.func, &self.shader.uses);
        if self.channels.is_empty() {
            self.channels.resize(func.len(), 0);
            let ops = (0..).map(Value).zip(&func.op.rows()[..self.shader.end.index()]);
            let readers = ops.filter(|(_, op)| matches!(op, Ir::Channel | Ir::FConvert)).map(|(value, _)| value);
            for value in readers.filter(|&value| uses[value] != 0) {
                let first = func.args[value][0];
                match (func.op[value], func.op[first]) {
                    (Ir::Channel, _) => self.channels[first.index()] |= 1 << func.imm[value],
                    (Ir::FConvert, Ir::Channel)
                        if (func.ty[value], func.imm[value], uses[first]) == (Type::B16, 0, 1) =>
                    {
                        self.channels[func.args[first][0].index()] |= 0x10 << func.imm[first]
                    }
                    _ => {}
                }
            }
        }
        &mut self.channels[access.index()]
    }

    /// Whether the texture unit has converted a channel to 16 bits.
    pub(super) fn is_narrow_channel(&self, value: Value) -> bool {
        self.func
            .matches(value, Ir::Channel)
            .is_some_and(|[access, ..]| self.func.is_image_access(access) && self.channels[access.index()] > 0xf)
    }

    /// The results of an access are temporaries in a row, and its own source is the first of them.
    pub(super) fn channel(&mut self, value: Value) {
        let access = self.func.args[value][0];
        let before = (*self.read_channels(access) & ((1 << self.func.imm[value]) - 1)).count_ones();
        let (register, is_high) =
            if self.is_narrow_channel(value) { (before / 2, before % 2 == 1) } else { (before, false) };
        let mut operand = Operand::new(Kind::Temp, self.source(access).operand.value + register);
        operand.flags.set(OperandFlags::HIGH, is_high);
        self.set(value, operand);
    }

    pub(super) fn sources_of(&mut self, list: Value) -> Sources {
        self.func.members(list).into_iter().map(|member| self.bits(member)).collect()
    }

    pub(super) fn image(&mut self, value: Value) {
        let (mut access, [descriptor, second, addresses]) = (self.func.image_access(value), self.func.args[value]);
        let (read, narrowed) = (*self.read_channels(value) & 0xf, *self.read_channels(value) >> 4);
        let is_narrow = read == narrowed
            && access.flags.contains(ImageFlags::FLOATS)
            && access.dim.is_some()
            && matches!(access.kind, ImageKind::Sample | ImageKind::Gather(_) | ImageKind::Load)
            && !(self.env.strict_floats || self.env.names_rounding);
        let loaded = match (access.kind, read) {
            (_, 0) if self.func.op[value] == Ir::ImageRead => return,
            (_, 0) => 0,
            (ImageKind::Gather(_) | ImageKind::Atomic(_), _) => (1 << access.channels()) - 1,
            (ImageKind::VertexFetch { format: 0, .. }, read) => without_gaps(read),
            (_, read) if access.dim.is_none() => without_gaps(read | 1),
            (_, read) => read,
        };
        *self.read_channels(value) = loaded | u8::from(is_narrow) << 4;
        let mut data = if access.has_sampler() { Sources::new() } else { self.sources_of(second) };
        let mut flags = Flags::empty();
        flags.set(Flags::D16, is_narrow);
        let is_atomic = matches!(access.kind, ImageKind::Atomic(_));
        flags.set(Flags::GLC, loaded != 0 && is_atomic);
        if is_atomic && loaded != 0 {
            data.iter_mut().for_each(|dword| *dword = self.copy(*dword, Class::V32).into());
        }
        let mut operands = Operands::from_iter([self.source(descriptor).operand]);
        let (op, mods) = match access.dim {
            None => self.buffer_address(access, addresses, loaded, data.len(), &mut operands),
            Some(dim) => {
                let mut addresses = self.sources_of(addresses);
                if access.takes.contains(Takes::LOD) && addresses.last().is_some_and(|level| level.known() == Some(0)) {
                    addresses.pop();
                    access.takes ^= Takes::LOD | if access.has_sampler() { Takes::LOD_ZERO } else { Takes::empty() };
                }
                let mut sampler = Operands::new();
                if !access.has_sampler() {
                    sampler.push(Operand::NONE);
                } else if self.func.ty[second].is_descriptor() {
                    sampler.push(self.source(second).operand);
                } else {
                    let words = self.sources_of(second);
                    self.append_tuple(&mut sampler, &words, Class::S32);
                }
                self.append_addresses(&mut operands, image_opcode(access), &addresses, &sampler);
                image_instruction(access, dim, if data.is_empty() { loaded } else { (1 << data.len()) - 1 })
            }
        };
        if !data.is_empty() {
            self.append_tuple(&mut operands, &data, Class::V32);
        }
        let mut defs =
            joined((0..loaded.count_ones().div_ceil(1 + u32::from(is_narrow))).map(|_| self.temp(Class::V32)));
        if let Some(first) = defs.first_mut() {
            self.set(value, *first);
            first.flags.set(OperandFlags::TIED, is_atomic);
        }
        if is_atomic || access.flags.contains(ImageFlags::COHERENT) {
            flags |= self.env.generation.coherent(op);
        }
        self.push(op, Mods { flags: mods.flags | flags, ..mods }, &defs, &operands);
        self.note_if_steady(access.flags.contains(ImageFlags::READ_ONLY));
    }

    fn buffer_address(
        &mut self,
        access: ImageAccess,
        index: Value,
        loaded: u8,
        stored: usize,
        operands: &mut Operands,
    ) -> (Op, Mods) {
        let index = self.bits(index);
        operands.extend([self.in_vgpr(index), Operand::ZERO]);
        let imm = match access.kind {
            ImageKind::VertexFetch { offset, format, .. } => {
                i32::from(offset)
                    + 4 * loaded.trailing_zeros() as i32
                    + (self.env.generation.format_code(format) << 16) as i32
            }
            _ => 0,
        };
        let op = buffer_opcode(access, stored.max(loaded.count_ones() as usize));
        (op, Mods { imm, flags: Flags::IDXEN, ..Mods::default() })
    }

    /// The addresses need no tuple, but for the last of many. Side by side they may save a dword of code.
    fn append_addresses(&mut self, operands: &mut Operands, op: Op, addresses: &[Source], sampler: &[Operand]) {
        let (separate, rest) =
            addresses.split_at(addresses.len().min(self.env.generation.last_separate_address(op).into()));
        let mut registers: Operands = separate.iter().map(|&address| self.in_vgpr(address)).collect();
        if !rest.is_empty() {
            self.append_tuple(&mut registers, rest, Class::V32);
        }
        let is_new =
            |(index, register): (usize, &Operand)| registers[..index].iter().all(|other| other.value != register.value);
        if registers.len() > 1
            && self.env.generation.favours_address_tuples()
            && registers.iter().enumerate().all(is_new)
        {
            let first = self.program.operands.len();
            self.program.operands.extend(&registers);
            self.program.wishes.push(Span::new(first, first + registers.len()));
        }
        operands.push(registers[0]);
        operands.extend(sampler.iter().copied());
        operands.extend(registers[1..].iter().copied());
    }
}

fn image_instruction(access: ImageAccess, dim: Dim, channels: u8) -> (Op, Mods) {
    let (op, dmask) =
        (image_opcode(access), if let ImageKind::Gather(component) = access.kind { 1 << component } else { channels });
    let mut flags = Flags::empty();
    flags.set(Flags::UNORM, !access.has_sampler());
    (op, Mods { imm: Image::new(op, dmask, dim, flags).to_imm(), flags, ..Mods::default() })
}
