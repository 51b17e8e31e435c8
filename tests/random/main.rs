//! A short run of the fuzzer. `examples/fuzz.rs` makes long ones.

#[expect(dead_code, unused_imports, reason = "the `fuzz` example uses the rest")]
mod fuzzer;

#[test]
fn random_shaders_compute_what_the_evaluator_does() {
    let summary = fuzzer::check_seeds(0..100u64);
    assert!(summary.failures.is_empty(), "{summary}");
    assert!(summary.spilling_sgprs > 0 && summary.spilling_vgprs > 0, "{summary}");
}
