use super::check;

#[test]
fn a_use_waits_for_no_younger_load() {
    check(
        "global_load_b64 v2 v0 s0; global_load_b32 v4 v0 s0; global_store_b32 v0 s0 v1; global_load_b32 v5 v0 s0
        +s_waitcnt vmcnt(2); v_mov_b32 v1 v3; v_mov_b32 v1 v2
        +s_waitcnt vmcnt(0); v_mov_b32 v1 v5; v_mov_b32 v1 v4",
    );
}

#[test]
fn lds_stores_count_and_both_counters_share_a_wait() {
    check(
        "ds_load_b32 v1 v0; ds_store_b32 v0 v0; global_load_b32 v2 v0 s0
        +s_waitcnt vmcnt(0) lgkmcnt(1); v_add_f32 v3 v1 v2",
    );
}

#[test]
fn scalar_loads_complete_in_any_order() {
    check("s_load_b64 s2 s0 null; s_load_b32 s4 s0 null; +s_waitcnt lgkmcnt(0); s_mov_b32 s5 s3; s_mov_b32 s5 s4");
    check("s_load_b32 s4 s0 null; +s_waitcnt lgkmcnt(0); s_load_b32 s4 s0 null");
    check("ds_load_b32 v1 v0; s_load_b32 s4 s0 null; ds_load_b32 v2 v0; +s_waitcnt lgkmcnt(1); v_mov_b32 v3 v1");
    check("s_load_b32 vcc s0 null; +s_waitcnt lgkmcnt(0); s_cbranch_vccz .L0; v_nop; .L0:");
}

#[test]
fn only_a_load_of_the_same_queue_overwrites_without_waiting() {
    check("global_load_b32 v1 v0 s0; global_load_b32 v1 v0 s0; +s_waitcnt vmcnt(0); ds_load_b32 v1 v0");
    check("ds_load_b32 v1 v0; +s_waitcnt lgkmcnt(0); v_mov_b32 v1 0");
    check("ds_load_b32 v1 v0; +s_waitcnt lgkmcnt(0); ds_load_b32 v1 v1");
}

#[test]
fn loads_into_halves_overlap_but_hold_the_whole_register() {
    check("ds_load_u16_d16 v1 v0; ds_load_u16_d16_hi v1 v0; +s_waitcnt lgkmcnt(0); v_add_f16 v2 v1 v1");
    check("global_load_d16_b16 v1 v0 s0; +s_waitcnt vmcnt(0); ds_load_u16_d16_hi v1 v0");
}

#[test]
fn a_count_stops_below_the_counter_s_limit() {
    check("ds_load_b32 v1 v0; 70 * ds_store_b32 v0 v0; +s_waitcnt lgkmcnt(62); v_mov_b32 v2 v1; v_mov_b32 v2 v1");
}

#[test]
fn a_join_takes_the_stricter_path() {
    check(
        "ds_load_b32 v1 v0; s_cbranch_scc0 .L0
        ds_load_b32 v2 v0; ds_load_b32 v3 v0; s_branch .L1
        .L0:; v_mov_b32 v2 0; ds_load_b32 v4 v0
        .L1:; +s_waitcnt lgkmcnt(1); v_mov_b32 v5 v1; v_mov_b32 v5 v2; +s_waitcnt lgkmcnt(0); v_mov_b32 v5 v4",
    );
}

#[test]
fn a_load_for_the_next_turn_is_awaited_in_that_turn() {
    check(
        ".L0:; +s_waitcnt vmcnt(1); v_mov_b32 v3 v1; s_cbranch_scc0 .L1
        global_load_b32 v1 v0 s0; global_load_b32 v2 v0 s0; s_branch .L0
        .L1:; +s_waitcnt vmcnt(0); v_mov_b32 v3 v2",
    );
}

#[test]
fn a_load_crosses_a_loop_that_does_not_use_it() {
    check("global_load_b32 v1 v0 s0; .L0:; v_nop; s_cbranch_scc0 .L0; +s_waitcnt vmcnt(0); v_mov_b32 v2 v1");
}

#[test]
fn a_nest_that_does_not_settle_in_time_assumes_the_worst() {
    let headers: String = (0..8).map(|depth| format!(".L{depth}:; s_cbranch_scc0 .L{};", 15 - depth)).collect();
    let latches: String = (0..8).map(|depth| format!("s_branch .L{}; .L{}:; v_nop;", 7 - depth, 8 + depth)).collect();
    let everything = "+s_waitcnt vmcnt(0) lgkmcnt(0)";
    check(&format!("{headers} {everything}; ds_load_b32 v1 v0; {latches} {everything}; v_mov_b32 v2 v1"));
}

#[test]
fn a_fence_waits_only_for_what_can_be_outstanding() {
    check(
        "fence LDS | VECTOR_LOADS | VECTOR_STORES | SCALAR_LOADS; s_barrier
        ds_store_b32 v0 v0; global_store_b32 v0 s0 v0; fence VECTOR_LOADS | SCALAR_LOADS; s_barrier
        fence LDS; +s_waitcnt lgkmcnt(0); s_barrier
        fence LDS | VECTOR_STORES; +s_waitcnt_vscnt null, 0x0; buffer_gl0_inv; fence VECTOR_STORES",
    );
    check("global_atomic_add_u32 v1 v0 s0 v0 glc; fence VECTOR_LOADS | VECTOR_STORES; +s_waitcnt vmcnt(0)");
    check("global_atomic_add_u32 off v0 s0 v0; fence VECTOR_LOADS | VECTOR_STORES; +s_waitcnt_vscnt null, 0x0");
    check(".L0:; fence LDS; +s_waitcnt lgkmcnt(0); s_barrier; ds_store_b32 v0 v0; s_cbranch_scc0 .L0");
}

#[test]
fn a_fence_merges_with_the_next_wait() {
    check("ds_store_b32 v0 v0; global_load_b32 v1 v0 s0; fence LDS; +s_waitcnt vmcnt(0) lgkmcnt(0); v_mov_b32 v2 v1");
}
