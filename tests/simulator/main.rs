//! The simulator, on kernels built instruction by instruction.

mod draw;
mod generations;
mod instructions;
mod launch;
mod parallel;
mod scalar_loads;
mod strict;
mod texture;
mod timing;

use wavesmith::isa::{Flags, Generation, Inst, Op, Reg, Waitcnt, WaveSize, encode};
use wavesmith::object::{self, CodeObject, Kernel};
use wavesmith::sim::{Cause, Device, RunError};

const BUFFER_BYTES: usize = 256;
/// Where [`run`] leaves the descriptor of its buffer. The first two are also the buffer's address.
const BUFFER: Reg = s(4);

const fn s(index: u16) -> Reg {
    Reg::sgpr(index)
}

const fn v(index: u16) -> Reg {
    Reg::vgpr(index)
}

/// An inline constant from 0 to 64.
const fn int(value: u16) -> Reg {
    Reg(Reg::ZERO.0 + value)
}

fn set(dst: Reg, literal: u32) -> Inst {
    Inst { literal, ..Inst::new(if dst.is_vgpr() { Op::v_mov_b32 } else { Op::s_mov_b32 }, dst, [Reg::LITERAL]) }
}

fn with(mut inst: Inst, flags: Flags, imm: i32) -> Inst {
    (inst.mods.flags, inst.mods.imm) = (flags, imm);
    inst
}

fn wait(vm: u8, lgkm: u8) -> Inst {
    Inst::immediate(Op::s_waitcnt, Waitcnt { vm, lgkm, ..Waitcnt::NONE }.pack())
}

/// One wave, with a little of every resource.
fn kernel(wave: WaveSize) -> Kernel {
    let workgroup_size = [wave.lanes(), 1, 1];
    Kernel { wave, workgroup_size, vgprs: 24, sgprs: 32, lds_bytes: 1024, scratch_bytes: 16, ..Kernel::default() }
}

fn link(kernel: &Kernel, insts: &[Inst]) -> CodeObject {
    let (mut code, mut bytes) = (Vec::new(), Vec::new());
    insts
        .iter()
        .chain([&Inst::immediate(Op::s_endpgm, 0)])
        .for_each(|inst| encode(inst, kernel.gpu.generation(), &mut code));
    object::write(&Kernel { name: "main".into(), ..kernel.clone() }, &code, &[], &mut bytes);
    object::read(&bytes).unwrap()
}

fn dwords(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

/// Loads [`BUFFER`].
fn prologue(kernel: &Kernel) -> [Inst; 2] {
    let is_split = Op::s_wait_kmcnt.exists_on(kernel.gpu.generation());
    let loaded = if is_split { Inst::immediate(Op::s_wait_kmcnt, 0) } else { wait(63, 0) };
    [Inst::new(Op::s_load_b128, BUFFER, [s(0), Reg::NULL]), loaded]
}

/// Runs one workgroup on a buffer whose bytes count up from 0, and returns the buffer.
fn try_run(kernel: &Kernel, insts: &[Inst]) -> Result<Vec<u32>, RunError> {
    let mut device = Device::new();
    let buffer = device.create_buffer((0..BUFFER_BYTES).map(|at| at as u8).collect());
    let object = link(&Kernel { kernarg_size: 16, ..kernel.clone() }, &[&prologue(kernel), insts].concat());
    let kernarg = device.descriptor(buffer).map(u32::to_le_bytes).concat();
    device.dispatch(&object, &kernarg, [1; 3], 10_000)?;
    Ok(dwords(device.bytes(buffer)))
}

fn run(kernel: &Kernel, insts: &[Inst]) -> Result<Vec<u32>, Cause> {
    try_run(kernel, insts).map_err(|error| match error {
        RunError::Fault(fault) => fault.cause,
        other => panic!("{other}"),
    })
}
