use super::{Emitter, code};
use crate::isa::{Flags, Generation, WaveSize};

/// Whether the listing gets a pair on RDNA3, RDNA3.5 and RDNA4.
fn pairs(listing: &str) -> [bool; 3] {
    [Generation::Rdna3, Generation::Rdna35, Generation::Rdna4].map(|generation| {
        let (mut emitter, mut code) = (Emitter::default(), code(listing, generation.with(WaveSize::W32)));
        emitter.clean_branches(&mut code).unwrap();
        emitter.pair_up(&mut code);
        code.insts.iter().any(|inst| inst.mods.flags == Flags::DUAL)
    })
}

#[test]
fn before_rdna4_sources_in_the_same_place_must_differ_in_parity() {
    assert_eq!(pairs("v_cndmask_b32 v8 v0 v4 vcc; v_lshlrev_b32 v9 v1 v5"), [true; 3]);
    assert_eq!(pairs("v_cndmask_b32 v8 v0 v4 vcc; v_lshlrev_b32 v9 v2 v5"), [false, false, true]);
    assert_eq!(pairs("v_cndmask_b32 v8 v0 v4 vcc; v_lshlrev_b32 v9 v1 v6"), [false, false, true]);
}

#[test]
fn exchanging_sources_can_part_their_parities() {
    assert_eq!(pairs("v_add_f32 v8 v0 v5; v_lshlrev_b32 v9 v2 v7"), [true; 3]);
}

#[test]
fn sources_of_like_parity_pair_once_no_vector_instruction_can_be_computing_them() {
    let after = |before: &str| pairs(&format!("{before}; v_cndmask_b32 v8 v0 v4 vcc; v_lshlrev_b32 v9 v2 v5"))[0];
    assert!(after("ds_load_b128 v0 v20"));
    assert!(!after("ds_load_b64 v0 v20"));
    assert!(!after("ds_load_b128 v0 v20; v_floor_f16 v2.h v20"));
    assert!(!after("ds_load_b128 v0 v20; v_mul_lo_u32 v2 v20 v20"));
    assert!(after("v_mul_lo_u32 v2 v20 v20; 16 * v_mul_lo_u32 v21 v20 v20"));
    assert!(!after("v_mul_lo_u32 v2 v20 v20; 15 * v_mul_lo_u32 v21 v20 v20"));
    assert!(!after("16 * v_mul_lo_u32 v21 v20 v20; v_add_f64 v1 v20 v20"));
}

#[test]
fn a_partner_passes_only_what_it_is_independent_of() {
    let across = |between: &str| pairs(&format!("v_add_f32 v8 v0 v4; {between}; v_cndmask_b32 v9 v1 v5 vcc"));
    assert_eq!(across("4 * v_floor_f32 v20 v8"), [true; 3]);
    for between in [
        "5 * v_floor_f32 v20 v8",
        "v_floor_f32 v1 v20",
        "v_floor_f32 v9 v20",
        "v_floor_f32 v20 v9",
        "v_floor_f16 v20 v9.h",
        "v_floor_f16 v9.h v20",
        "v_floor_f16 v1.h v20",
        "v_cmp_lt_f32 vcc v20 v21",
        "v_cmpx_lt_f32 v20 v21",
        "v_add_f64 v0 v20 v20",
        "s_mov_b32 exec s0",
    ] {
        assert_eq!(across(between), [false; 3], "{between}");
    }
}
