//! Which low bits a scalar load drops.

use wavesmith::Gpu;
use wavesmith::isa::{Flags, Inst, Op, Op::*, Reg, WaveSize};
use wavesmith::object::Kernel;

use crate::{BUFFER, kernel, prologue, run, s, set, v, with};

/// What a load gives from the first `size` bytes of the buffer.
fn loaded(gpu: Gpu, op: Op, [own, fixed]: [u32; 2], size: u32) -> u32 {
    let kernel = Kernel { gpu, ..kernel(WaveSize::W32) };
    let [_, wait] = prologue(&kernel);
    let insts = [
        set(s(6), size),
        set(s(20), own),
        with(Inst::new(op, s(22), [BUFFER, s(20)]), Flags::empty(), fixed as i32),
        wait,
        Inst::new(v_mov_b32, v(1), [s(22)]),
        set(v(2), 0),
        Inst::new(global_store_b32, Reg::NONE, [v(2), BUFFER, v(1)]),
    ];
    run(&kernel, &insts).unwrap()[0]
}

#[test]
fn no_carry_passes_between_the_parts_of_an_address() {
    for gpu in Gpu::ALL {
        assert_eq!(loaded(gpu, s_load_b32, [6, 3], 256), 0x0706_0504, "{gpu}");
    }
    assert_eq!(loaded(Gpu::Gfx1201, s_load_u16, [3, 3], 256), 0x0504);
    assert_eq!(loaded(Gpu::Gfx1201, s_load_u8, [3, 3], 256), 6);
}

#[test]
fn only_rdna4_aligns_a_buffers_offsets_apart_and_its_size() {
    let gpus = [Gpu::Gfx1030, Gpu::Gfx1100, Gpu::Gfx1151, Gpu::Gfx1201];
    assert_eq!(gpus.map(|gpu| loaded(gpu, s_buffer_load_b32, [6, 3], 256) as u8), [8, 8, 8, 4]);
    assert_eq!(gpus.map(|gpu| loaded(gpu, s_buffer_load_b32, [4, 0], 6) as u8), [4, 4, 4, 0]);
}
