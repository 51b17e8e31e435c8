//! Rules of the hardware. The simulator has no caches and starts every wave rightly, so most show only in the listing.

use std::process::Command;

use super::shader::Shader;
use crate::support::{Random, WAVESMITH};

const MODEL: &str = "\n#pragma use_vulkan_memory_model\n";

#[test]
fn a_scalar_load_adds_the_unaligned_parts_of_its_address_first() {
    let declarations = "layout(buffer_reference, buffer_reference_align = 4) readonly buffer Word { uint value; };
        layout(push_constant) uniform Push { uint64_t words; uint two; };";
    let main = "uint64_t unaligned = words | two;
        y[0] = Word(unaligned + 2).value;
        y[1] = Word(unaligned + uint64_t(two * 3)).value;";
    let (shader, words) = (Shader::x_to_y("unaligned-parts", 1, declarations, main), Random::new().dwords(4));
    shader.lists("global_load", 0..=0);
    let dispatch = shader.dispatch(1).push(&[0, 0, 2]).file("--address=push+0", &words);
    dispatch.output(1, 2).expect_exactly("0:1", &words[1..3]);
}

#[test]
fn a_coherent_store_names_the_device_where_that_is_not_the_default() {
    let coherent = "layout(binding = 2) coherent buffer Mail { uint mail[]; };";
    Shader::x_to_y("coherent-store", 64, coherent, "mail[id] = id; y[id] = id;")
        .lists_with(&["--gpu=gfx1030"], " glc", 1..=1)
        .lists_with(&["--gpu=gfx1100"], " glc", 0..=0)
        .lists_with(&["--gpu=gfx1201"], "SCOPE_DEV", 1..=1);
}

#[test]
fn a_lone_fence_orders_shared_memory_with_a_flag_in_a_buffer() {
    let declarations = format!("{MODEL}shared uint cells[128];");
    let fence = "memoryBarrier(gl_ScopeWorkgroup, gl_StorageSemanticsShared, gl_SemanticsRelease);";
    let main = |between: &str| {
        format!(
            "cells[local] = id; {between} atomicStore(y[id], 1u, gl_ScopeWorkgroup, 0, 0); y[id + 128] = cells[local ^ 64];"
        )
    };
    let flags = ["--gpu=gfx1201"];
    // One wait is for the last load.
    Shader::x_to_y("lone-fence", 128, &declarations, &main(fence)).lists_with(&flags, "dscnt", 2..=2);
    let with_barrier = main(&format!("{fence} barrier();"));
    Shader::x_to_y("fence-at-barrier", 128, &declarations, &with_barrier).lists_with(&flags, "dscnt", 1..=1);
}

#[test]
fn rdna4_finishes_an_invalidation_before_other_waves_rely_on_it() {
    let main = "memoryBarrier(gl_ScopeQueueFamily, gl_StorageSemanticsBuffer, gl_SemanticsAcquire);
        controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsBuffer, gl_SemanticsAcquireRelease);
        y[id] = id;";
    Shader::x_to_y("invalidation", 128, MODEL, main).lists_with(&["--gpu=gfx1201"], "s_wait_loadcnt", 1..=1);
}

#[test]
fn a_wave32_of_fragments_starts_with_sixteen_sgprs_on_rdna3() {
    let shader = concat!(env!("CARGO_MANIFEST_DIR"), "/corpora/knot.frag.spv");
    let folder = tempfile::tempdir().unwrap();
    let is_padded = |flags: [&str; 2]| {
        let mut command = Command::new(WAVESMITH);
        command.args(["compile", shader, "--disable=merge-memory", "-o"]).arg(folder.path()).args(flags);
        assert!(command.output().unwrap().status.success());
        let file = std::fs::read(&crate::shared::files(folder.path(), "elf")[0]).unwrap();
        wavesmith::object::read(&file).unwrap().kernel.graphics.user_data.len() == 15
    };
    let targets = [["--gpu=gfx1100", "--wave=32"], ["--gpu=gfx1100", "--wave=64"], ["--gpu=gfx1151", "--wave=32"]];
    assert_eq!(targets.map(is_padded), [true, false, false]);
}
