use wavesmith::isa::{Decoded, Inst, Op, Op::*, Reg, WaveSize};

use super::Pressure;

const EXEC: Reg = Reg::EXEC;
const ZERO: Reg = Reg::ZERO;
const S0: Reg = Reg::sgpr(0);
const S1: Reg = Reg::sgpr(1);

fn v(index: u16) -> Reg {
    Reg::vgpr(index)
}

fn set(index: u16) -> Inst {
    Inst::new(v_mov_b32, v(index), [ZERO])
}

fn read(index: u16) -> Inst {
    Inst::new(v_readfirstlane_b32, Reg::sgpr(9), [v(index)])
}

fn copy(to: Reg, from: Reg) -> Inst {
    Inst::new(s_mov_b32, to, [from])
}

/// It depends on SGPRs that nothing is known of, and so keeps no VGPR alive.
fn narrow() -> Inst {
    Inst::new(v_cmpx_eq_u32, Reg::NONE, [Reg::sgpr(8), ZERO])
}

/// Each instruction counts as one dword.
fn branch(op: Op, distance: i32) -> Inst {
    Inst::immediate(op, distance - 1)
}

fn pressure(code: &[Inst]) -> Pressure {
    let program = code.iter().map(|&inst| Decoded { inst, dual: None, words: 1 }).enumerate();
    Pressure::of(&Vec::from_iter(program), WaveSize::W32, 1)
}

#[test]
fn a_write_ends_a_life_and_the_peak_names_its_writers() {
    let found = pressure(&[set(1), read(1), set(1), set(2), read(0), read(1), read(2)]);
    assert_eq!(found.vgprs, [2, 2, 2, 3, 3, 2, 1]);
    assert_eq!((found.peak, found.writers), (3, vec![(3, 1), (2, 1)]));
}

#[test]
fn a_write_in_some_lanes_leaves_the_others_alive() {
    let found = pressure(&[set(1), copy(S0, EXEC), narrow(), set(1), set(2), read(2), copy(EXEC, S0), read(1)]);
    assert_eq!(found.vgprs, [1, 1, 1, 1, 2, 2, 1, 1]);
    assert_eq!(found.sgprs[3], 1);
}

#[test]
fn two_arms_that_both_write_end_a_life_and_share_no_values() {
    let otherwise = Inst::new(s_and_not1_b32, EXEC, [S0, EXEC]);
    let arms = [set(1), otherwise, branch(s_cbranch_execz, 3), read(2), set(1)];
    let start = [set(2), copy(S0, EXEC), narrow(), branch(s_cbranch_execz, 2)];
    let found = pressure(&[&start[..], &arms, &[copy(EXEC, S0), read(1)]].concat());
    assert_eq!(found.vgprs, [1, 1, 1, 0, 1, 1, 1, 1, 1, 1, 1]);
}

#[test]
fn a_lane_that_leaves_a_loop_waits_past_inner_joins() {
    let leaving = Reg::VCC;
    let found = pressure(&[
        copy(S0, ZERO),
        set(1),
        Inst::new(v_cmp_eq_u32, leaving, [Reg::sgpr(8), ZERO]),
        Inst::new(s_or_b32, S0, [S0, leaving]),
        Inst::new(s_and_not1_b32, EXEC, [EXEC, leaving]),
        set(2),
        copy(S1, EXEC),
        narrow(),
        copy(EXEC, S1),
        read(2),
        branch(s_cbranch_execnz, -9),
        copy(EXEC, S0),
        read(1),
    ]);
    assert_eq!(found.vgprs, [0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 1]);
}

#[test]
fn a_register_that_nothing_has_set_is_not_alive() {
    assert_eq!(pressure(&[set(1), read(2), read(1), set(2), read(2)]).vgprs, [1; 5]);
}

#[test]
fn halves_live_apart() {
    let half = |reg| Inst::new(v_mov_b16, reg, [ZERO]);
    let found = pressure(&[set(1), copy(S0, ZERO), half(v(1)), copy(S0, ZERO), half(v(1).high_half()), read(1)]);
    assert_eq!(found.vgprs, [1, 0, 1, 1, 1, 1]);
}
