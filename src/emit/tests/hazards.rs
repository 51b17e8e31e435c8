use super::{check, compare};
use crate::isa::WaveSize;

/// Checks the listing in wave64, and that wave32 needs none of its cures.
#[track_caller]
fn check_wave64(listing: &str) {
    compare(listing, WaveSize::W64, false);
    check(&listing.split(';').filter(|line| !line.contains('+')).collect::<Vec<_>>().join(";"));
}

const VA_VDST: &str = "+s_waitcnt_depctr 0x0fff";

#[test]
fn a_transcendental_result_is_unsafe_for_six_valu_instructions() {
    check(&format!("v_rcp_f32 v1 v0; 5 * v_nop; 9 * s_nop; {VA_VDST}; v_mov_b32 v2 v1; v_mov_b32 v2 v1"));
    check("v_rcp_f32 v1 v0; 6 * v_nop; v_mov_b32 v2 v1");
    check(&format!("v_rcp_f64 v2 v0; {VA_VDST}; v_mov_b32 v4 v3"));
}

#[test]
fn two_more_transcendentals_or_a_memory_access_make_it_safe() {
    check(&format!("v_rcp_f32 v1 v0; v_rcp_f32 v2 v0; {VA_VDST}; v_mov_b32 v4 v1"));
    check("v_rcp_f32 v1 v0; v_rcp_f32 v2 v0; v_rcp_f32 v3 v0; v_mov_b32 v4 v1");
    check("v_rcp_f32 v1 v0; ds_store_b32 v0 v0; v_mov_b32 v4 v1");
}

#[test]
fn hazards_follow_branches() {
    check(&format!("v_rcp_f32 v1 v0; s_cbranch_scc0 .L0; 6 * v_nop; .L0:; {VA_VDST}; v_mov_b32 v2 v1"));
    check(&format!(".L0:; {VA_VDST}; v_mov_b32 v2 v1; v_rcp_f32 v1 v0; s_cbranch_scc0 .L0"));
}

#[test]
fn a_permlane_does_not_follow_a_cmpx() {
    check("v_cmpx_eq_u32 v0 v1; s_nop; +v_mov_b32_e32 v0, v0; v_permlanex16_b32 v2 v0 s0 s1");
    let cure = format!("{VA_VDST}; +v_mov_b32_e32 v3, v3; {VA_VDST}");
    check(&format!("v_rcp_f32 v3 v0; v_cmpx_eq_u32 v0 v1; {cure}; v_permlanex16_b32 v2 v3 s0 s1"));
    check("v_cmpx_eq_u32 v0 v1; v_mov_b32 v2 0; v_permlanex16_b32 v2 v0 s0 s1");
}

#[test]
fn results_from_both_sides_of_an_exec_write_are_not_forwarded_together() {
    let listing = |between: u32, after: u32, cure: &str| {
        let (first, second) = ("v_mov_b32 v1 0; s_mov_b64 exec s0", "v_mov_b32 v2 0");
        format!("{first}; {between} * v_nop; {second}; {after} * v_nop; {cure}; v_add_f32 v3 v1 v2")
    };
    check_wave64(&listing(0, 0, VA_VDST));
    check_wave64(&listing(2, 4, VA_VDST));
    check_wave64(&listing(3, 0, ""));
    check_wave64(&listing(0, 5, ""));
    check_wave64("v_mov_b32 v1 0; v_mov_b32 v2 0; s_mov_b64 exec s0; v_add_f32 v3 v1 v2");
    check_wave64("v_mov_b32 v1 0; s_mov_b64 exec s0; v_mov_b32 v1 0; v_add_f32 v3 v1 v1");
}

#[test]
fn an_overwritten_lane_mask_is_not_read_at_once() {
    let select = "v_cndmask_b32 v1 v0 v1";
    check_wave64(&format!("{select} s0; s_mov_b64 s0 0; +s_waitcnt_depctr 0xfffe; s_mov_b32 s2 s0"));
    check_wave64(&format!("{select} s0; v_cmp_eq_u32 s0 v0 v1; +s_waitcnt_depctr 0xf1ff; {select} s0"));
    check_wave64(&format!("{select} vcc; v_cmp_eq_u32 vcc v0 v1; +s_waitcnt_depctr 0xfffd; {select} vcc"));
    check_wave64(&format!("{select} s0; v_mov_b32 v2 s4; s_mov_b64 s0 0; s_mov_b32 s2 s0"));
    check_wave64(&format!("{select} s0; s_mov_b64 s2 0; s_mov_b32 s4 s2"));
}
