//! Loads, stores and atomics: where each kind of instruction finds its bytes, and what all kinds do with them.

use super::bulk::{self, Places};
use super::registers::{LANES, Lanes, Registers, active_lanes};
use super::vector::{max, min};
use super::{Cause, Device, Hazard};
use crate::isa::{Action, Atomic, Format, Generation, Inst, Reg, Traits, Type, Width};

/// A memory.
pub trait Backing {
    fn read(&mut self, address: u64, length: usize) -> Result<&[u8], Cause>;
    fn write(&mut self, address: u64, length: usize) -> Result<&mut [u8], Cause>;
}

/// Scratch memory, whose addresses are checked beforehand.
impl Backing for Vec<u8> {
    #[inline]
    fn read(&mut self, address: u64, length: usize) -> Result<&[u8], Cause> {
        Ok(&self[address as usize..][..length])
    }

    #[inline]
    fn write(&mut self, address: u64, length: usize) -> Result<&mut [u8], Cause> {
        Ok(&mut self[address as usize..][..length])
    }
}

/// What one lane moves at once: a dword or less of a load or store, or the whole value of an atomic.
#[derive(Clone, Copy)]
pub struct Piece {
    pub lane: usize,
    /// From the start of the lane's data, in bytes.
    pub offset: u32,
    pub length: u32,
}

/// The address of a piece; `None` if it is out of range, so that it reads as 0 and is not written.
pub type Located = Result<Option<u64>, Cause>;

/// A copy of an address register for all lanes, as a load may overwrite its own address. Zeros if there is none.
pub fn address_lanes(regs: &Registers, reg: Reg, dword: usize) -> [u32; 2 * LANES] {
    let mut lanes = [0; 2 * LANES];
    for half in (0..regs.halves()).filter(|_| reg != Reg::NONE) {
        lanes[half * LANES..][..LANES].copy_from_slice(regs.vector(reg, dword, half));
    }
    lanes
}

/// The places in `Inst::src` of the data to store.
fn data_index(inst: &Inst) -> usize {
    match inst.op.format() {
        Format::Ds => 1,
        Format::Mubuf | Format::Mimg => 3,
        _ => 2,
    }
}

/// The dwords of one value that is moved: half of what an LDS pair moves.
#[inline]
pub fn value_dwords(inst: &Inst) -> u32 {
    let info = inst.op.info();
    match info.action {
        Action::Pair(_) if info.has(Traits::LOAD) => info.dst.bits() / 64,
        _ if info.dst.is_none() => info.src[data_index(inst)].bits() / 32,
        _ => info.dst.bits() / 32,
    }
}

/// How a plain load or store lays a lane's data in memory.
#[derive(Clone, Copy)]
pub struct Layout {
    width: Width,
    /// The bits of each register that take part, and the bytes that they take.
    pub field: u32,
    pub length: usize,
    /// 2 for an LDS pair, else 1; and the registers of each.
    pub values: usize,
    pub per_value: usize,
}

impl Layout {
    #[inline]
    pub fn of(inst: &Inst) -> Option<Self> {
        let (width, field, values) = match inst.op.info().action {
            Action::Move(width) => (width, u32::MAX, 1),
            Action::MoveLow(width) => (width, 0xffff, 1),
            Action::MoveHigh(width) => (width, 0xffff << 16, 1),
            Action::Pair(_) => (Width::Dwords, u32::MAX, 2),
            _ => return None,
        };
        let length = match width {
            Width::U8 | Width::I8 => 1,
            Width::U16 | Width::I16 => 2,
            Width::Dwords => 4,
        };
        Some(Self { width, field, length, values, per_value: value_dwords(inst) as usize })
    }
}

/// The tuple that holds a dword of a store's data, and the dword's place in it.
#[inline]
pub fn data_register(inst: &Inst, layout: Layout, dword: usize) -> (Reg, usize) {
    (inst.src[data_index(inst) + dword / layout.per_value], dword % layout.per_value)
}

/// Turns what was loaded into the bits of its register.
#[inline]
pub fn extend(loaded: &mut Lanes, layout: Layout) {
    let shift = layout.field.trailing_zeros();
    match layout.width {
        Width::I8 => *loaded = loaded.map(|bits| (bits as i8 as u32) << shift),
        Width::I16 => *loaded = loaded.map(|bits| (bits as i16 as u32) << shift),
        _ if shift > 0 => *loaded = loaded.map(|bits| bits << shift),
        _ => {}
    }
}

/// Moves the data of every active lane, lowest first.
#[inline]
pub fn transfer(
    regs: &mut Registers,
    inst: &Inst,
    memory: &mut impl Backing,
    locate: impl Fn(Piece) -> Located,
) -> Result<(), Cause> {
    let info = inst.op.info();
    if let Action::Atomic(atomic) = info.action {
        let ty = if info.dst.is_none() { info.src[data_index(inst)] } else { info.dst };
        return read_modify_write(regs, inst, atomic, ty, memory, locate);
    }
    // The rest are cache controls, which change nothing that a wave can see here.
    let (Some(layout @ Layout { length, field, .. }), exec) = (Layout::of(inst), regs.exec()) else { return Ok(()) };
    for dword in 0..layout.values * layout.per_value {
        let piece = |lane| Piece { lane, offset: 4 * dword as u32, length: length as u32 };
        if info.has(Traits::STORE) {
            let (data, within) = data_register(inst, layout, dword);
            for lane in active_lanes(exec) {
                let Some(address) = locate(piece(lane))? else { continue };
                store(memory.write(address, length)?, (regs.lane(data, within, lane) >> field.trailing_zeros()).into());
            }
            continue;
        }
        for half in 0..regs.halves() {
            let (active, mut loaded) = ((exec >> (half * LANES)) as u32, [0; LANES]);
            for lane in active_lanes(active.into()) {
                let Some(address) = locate(piece(half * LANES + lane))? else { continue };
                loaded[lane % LANES] = load(memory.read(address, length)?) as u32;
            }
            extend(&mut loaded, layout);
            regs.write(inst.dst, dword, half, &loaded, active, field);
        }
    }
    Ok(())
}

#[inline]
pub fn load(bytes: &[u8]) -> u64 {
    match <[u8; 4]>::try_from(bytes) {
        Ok(dword) => u32::from_le_bytes(dword).into(),
        Err(_) => bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte)),
    }
}

#[inline]
pub fn store(bytes: &mut [u8], value: u64) {
    match <&mut [u8; 4]>::try_from(&mut *bytes) {
        Ok(dword) => *dword = (value as u32).to_le_bytes(),
        Err(_) => bytes.iter_mut().zip(value.to_le_bytes()).for_each(|(to, from)| *to = from),
    }
}

pub fn read_modify_write(
    regs: &mut Registers,
    inst: &Inst,
    atomic: Atomic,
    ty: Type,
    memory: &mut impl Backing,
    locate: impl Fn(Piece) -> Located,
) -> Result<(), Cause> {
    let data = inst.src[data_index(inst)];
    let (dwords, length) = (ty.bits() as usize / 32, ty.bits() / 8);
    // LDS names the second value apart; the others have it in the following registers.
    let second = if inst.op.is_lds() { inst.src[2] } else { Reg(data.0 + dwords as u16) };
    for lane in active_lanes(regs.exec()) {
        let operand = |reg: Reg| (0..dwords).map(|dword| u64::from(regs.lane(reg, dword, lane)) << (32 * dword)).sum();
        let mut old = 0;
        if let Some(address) = locate(Piece { lane, offset: 0, length })? {
            if address % u64::from(length) != 0 {
                return Err(Cause::MisalignedAtomic(address));
            }
            let bytes = memory.write(address, length as usize)?;
            old = load(bytes);
            store(bytes, combine(atomic, ty, old, operand(data), || operand(second)));
        }
        for dword in (0..dwords).filter(|_| inst.writes_dst()) {
            *regs.lane_mut(inst.dst, dword, lane) = (old >> (32 * dword)) as u32;
        }
    }
    Ok(())
}

/// The value that an atomic leaves in memory.
fn combine(atomic: Atomic, ty: Type, old: u64, data: u64, second: impl Fn() -> u64) -> u64 {
    let float = |bits: u64| if ty == Type::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) };
    let bits = |value: f64| if ty == Type::F32 { (value as f32).to_bits().into() } else { value.to_bits() };
    let order = |value: &u64| value ^ u64::from(ty.is_signed()) << (ty.bits() - 1);
    match atomic {
        Atomic::Add if ty.is_float() => bits(float(old) + float(data)),
        Atomic::Min if ty.is_float() => bits(min(float(old), float(data))),
        Atomic::Max if ty.is_float() => bits(max(float(old), float(data))),
        Atomic::CompareSwap => {
            let matches = if ty.is_float() { float(old) == float(second()) } else { old == second() };
            if matches { data } else { old }
        }
        Atomic::Swap => data,
        Atomic::Add => old.wrapping_add(data),
        Atomic::Sub => old.wrapping_sub(data),
        Atomic::ReverseSub => data.wrapping_sub(old),
        Atomic::ClampedSub => old.saturating_sub(data),
        Atomic::Min => std::cmp::min_by_key(old, data, order),
        Atomic::Max => std::cmp::max_by_key(old, data, order),
        Atomic::And => old & data,
        Atomic::Or => old | data,
        Atomic::Xor => old ^ data,
        Atomic::MaskOr => old & !data | second(),
        Atomic::Increment if old >= data => 0,
        Atomic::Increment => old + 1,
        Atomic::Decrement if old == 0 || old > data => data,
        Atomic::Decrement => old - 1,
    }
}

pub fn descriptor_words<const N: usize>(regs: &Registers, first: Reg) -> [u32; N] {
    std::array::from_fn(|dword| regs.scalar(Reg(first.0 + dword as u16), 1) as u32)
}

pub fn scalar(regs: &mut Registers, inst: &Inst, device: &mut Device) -> Result<(), Cause> {
    let info = inst.op.info();
    let (base, size) = if info.src[0] == Type::B128 {
        let [low, high, records, _] = descriptor_words(regs, inst.src[0]).map(u64::from);
        (low | (high & 0xffff) << 32, Some((high >> 16 & 0x3fff).max(1) * records))
    } else {
        (regs.scalar(inst.src[0], 2), None)
    };
    let Some(layout) = Layout::of(inst) else { return Ok(()) };
    let (own, fixed, aligned) = (regs.scalar(inst.src[1], 1) as i64, i64::from(inst.mods.imm), -(layout.length as i64));
    // Each part loses its low bits. But before RDNA4, a buffer's offsets are added first, and its size keeps them.
    let (start, size) = match size {
        Some(_) if regs.generation < Generation::Rdna4 => ((own + fixed) & aligned, size),
        _ => ((own & aligned) + (fixed & aligned), size.map(|size| size & aligned as u64)),
    };
    if start < 0 && inst.src[1] != Reg::NULL {
        return Err(Cause::Illegal("the sum of a scalar load's offsets is negative"));
    }
    if layout.length < 4 {
        let (address, mut loaded) = ((base & !(layout.length as u64 - 1)).wrapping_add_signed(start), [0; LANES]);
        if size.is_none_or(|size| (start as u64) < size) {
            loaded[0] = load(device.read(address, layout.length)?) as u32;
        }
        extend(&mut loaded, layout);
        regs.set_scalar(inst.dst, 1, loaded[0].into());
        return Ok(());
    }
    for dword in 0..info.dst.bits() as u16 / 32 {
        let offset = start + 4 * i64::from(dword);
        let in_range = size.is_none_or(|size| (offset as u64) < size);
        let value = if in_range { device.aligned_dword((base & !3).wrapping_add_signed(offset))? } else { 0 };
        regs.set_scalar(Reg(inst.dst.0 + dword), 1, value.into());
    }
    Ok(())
}

pub fn global(regs: &mut Registers, inst: &Inst, device: &mut Device) -> Result<(), Cause> {
    let [address, scalar_base, ..] = inst.src;
    let base = regs.scalar(scalar_base, 2).wrapping_add_signed(inst.mods.imm.into());
    let low = address_lanes(regs, address, 0);
    let high = address_lanes(regs, if scalar_base == Reg::NONE { address } else { Reg::NONE }, 1);
    // Mostly the lanes share their upper dword.
    let upper = high[regs.exec().trailing_zeros() as usize % high.len()];
    let places =
        Places { base: base.wrapping_add(u64::from(upper) << 32), register: address, fixed: 0, displacements: [0; 2] };
    let is_near = scalar_base != Reg::NONE || active_lanes(regs.exec()).all(|lane| high[lane] == upper);
    if is_near && bulk::transfer(regs, inst, device, places, |_| true) {
        return Ok(());
    }
    transfer(regs, inst, device, |Piece { lane, offset, .. }| {
        Ok(Some(base.wrapping_add(u64::from(high[lane]) << 32 | u64::from(low[lane])).wrapping_add(offset.into())))
    })
}

pub fn scratch(regs: &mut Registers, inst: &Inst, memory: &mut Vec<u8>) -> Result<(), Cause> {
    let size = memory.len() / regs.wave.lanes() as usize;
    let base = regs.scalar(inst.src[1], 1) as i64 + i64::from(inst.mods.imm);
    let offsets = address_lanes(regs, inst.src[0], 0);
    transfer(regs, inst, memory, |piece| {
        let own = i64::from(offsets[piece.lane]);
        if inst.src[1] != Reg::NONE && (own & 3) + (base & 3) > 3 {
            return Err(Hazard::ScratchCarry.into());
        }
        let offset = base + own + i64::from(piece.offset);
        if offset < 0 || offset + i64::from(piece.length) > size as i64 {
            return Err(Cause::OutsideScratch { offset, size });
        }
        Ok(Some((piece.lane * size) as u64 + offset as u64))
    })
}
