//! The checks and instructions that only some generations have.

use wavesmith::Gpu;
use wavesmith::isa::{Depctr, Flags, Inst, Op::*, Reg, WaveSize};
use wavesmith::object::Kernel;

use crate::{kernel, run, s, set, v};

/// The message with which the code stops.
fn fault(gpu: Gpu, body: &[Inst]) -> Option<String> {
    run(&Kernel { gpu, scratch_bytes: 16, ..kernel(WaveSize::W32) }, body).err().map(|error| error.to_string())
}

fn stops_only_without(gpu: Gpu, before: &[Inst], cure: &[Inst], after: Inst, cause: &str) {
    let message = fault(gpu, &[before, &[after]].concat()).unwrap_or_default();
    assert!(message.contains(cause), "{gpu}: {message:?} lacks {cause:?}");
    assert_eq!(fault(gpu, &[before, cure, &[after]].concat()), None);
}

#[test]
fn rdna4_needs_a_wait_after_rewriting_an_sgpr_that_the_vector_unit_has_read() {
    let (read, wait) = (Inst::new(v_mov_b32, v(1), [s(20)]), Depctr { sa_sdst: 0, ..Depctr::NONE });
    let before = [Inst::new(v_mov_b32, v(1), [s(21)]), Inst::new(s_mov_b32, s(20), [Reg::ZERO])];
    stops_only_without(Gpu::Gfx1201, &before, &[Inst::immediate(s_waitcnt_depctr, wait.pack())], read, "VALUReadSGPR");
    assert_eq!(fault(Gpu::Gfx1151, &[before[0], before[1], read]), None);
}

#[test]
fn only_rdna3_minds_an_early_read_of_a_transcendental() {
    let body = [Inst::new(v_rcp_f32, v(1), [v(0)]), Inst::new(v_mov_b32, v(2), [v(1)])];
    assert_eq!(Gpu::ALL.map(|gpu| fault(gpu, &body).is_some()), Gpu::ALL.map(|gpu| gpu.name().starts_with("gfx110")));
}

#[test]
fn rdna4_counts_lds_apart_and_lets_vector_loads_overtake() {
    let (gpu, load) = (Gpu::Gfx1201, Inst::new(scratch_load_b32, v(1), [Reg::NONE, Reg::NONE]));
    let (lds, read) = (Inst::new(ds_load_b32, v(1), [v(0)]), Inst::new(v_mov_b32, v(2), [v(1)]));
    let [scalars, dscnt, loads] = [s_wait_kmcnt, s_wait_dscnt, s_wait_loadcnt].map(|op| Inst::immediate(op, 0));
    stops_only_without(gpu, &[lds, scalars], &[dscnt], read, "before its load");
    stops_only_without(gpu, &[load], &[loads], load, "before its load");
    assert_eq!(fault(Gpu::Gfx1100, &[load, load]), None);
}

#[test]
fn a_split_barrier_must_be_signalled_first() {
    let (signal, wait) = (Inst::new(s_barrier_signal, Reg::NONE, [Reg::ONES]), Inst::immediate(s_barrier_wait, 0xffff));
    stops_only_without(Gpu::Gfx1201, &[], &[signal], wait, "take turns");
}

#[test]
fn rdna2_reaches_no_scratch_before_it_has_set_the_address() {
    let message = fault(Gpu::Gfx1030, &[Inst::new(scratch_load_b32, v(1), [Reg::NONE, Reg::NONE])]);
    assert!(message.is_some_and(|message| message.contains("FLAT_SCRATCH")));
}

#[test]
fn an_instruction_of_another_generation_is_refused() {
    let mut part = Inst::new(v_mov_b16, v(1).high_half(), [v(0)]).with_halves_as_parts();
    assert_eq!(fault(Gpu::Gfx1030, &[part]), None);
    assert!(fault(Gpu::Gfx1100, &[part, set(s(20), 0)]).is_some());
    part.mods.flags -= Flags::SDWA;
    assert!(part.check(Gpu::Gfx1030.generation().with(WaveSize::W32)).is_err());
}

#[test]
fn the_lanes_that_a_load_leaves_alone_are_free_to_rdna2_and_to_loads_of_rdna4() {
    let (load, read) = (Inst::new(ds_load_b32, v(1), [v(0)]), Inst::new(v_mov_b32, v(2), [v(1)]));
    let in_lanes = |first: Inst, lanes, second| [set(Reg::EXEC, 1), first, set(Reg::EXEC, lanes), second];
    assert_eq!(fault(Gpu::Gfx1030, &in_lanes(load, 2, read)), None);
    assert!(fault(Gpu::Gfx1030, &in_lanes(load, 3, read)).is_some());
    assert!(fault(Gpu::Gfx1030, &in_lanes(load, 2, Inst::new(v_readlane_b32, s(20), [v(1), Reg::ZERO]))).is_some());
    assert!(fault(Gpu::Gfx1100, &in_lanes(load, 2, read)).is_some());
    let load = Inst::new(scratch_load_b32, v(1), [Reg::NONE, Reg::NONE]);
    assert_eq!(fault(Gpu::Gfx1201, &in_lanes(load, 2, load)), None);
    assert!(fault(Gpu::Gfx1201, &in_lanes(load, 3, load)).is_some());
}

#[test]
fn a_scalar_transcendental_may_not_write_vcc() {
    let is_legal = |inst: Inst| inst.check(Gpu::Gfx1201.generation().with(WaveSize::W32)).is_ok();
    let places = [s(20), Reg::VCC, Reg::VCC_HI];
    assert_eq!(places.map(|dst| is_legal(Inst::new(v_s_rcp_f32, dst, [s(21)]))), [true, false, false]);
}

#[test]
fn on_rdna4_the_first_of_a_pair_leaves_the_sources_of_the_second() {
    let (x, y) = (Inst::new(v_mov_b32, v(2), [Reg::ZERO]), Inst::new(v_add_nc_u32, v(1), [v(1), v(2)]));
    let pairs = |gpu: Gpu| wavesmith::isa::can_pair(&x, &y, gpu.generation()).is_ok();
    assert_eq!([Gpu::Gfx1100, Gpu::Gfx1201].map(pairs), [true, false]);
}
