//! How `run` treats its files and reports a run that cannot go on. `tests/corpora.rs` checks the results.

use crate::sandbox::{Sandbox, shader};

/// `y += 2 * x` for `count` elements, where `x` has four.
fn saxpy(count: u32) -> Sandbox {
    let sandbox = Sandbox::new().with("saxpy.spv", &shader("saxpy")).with("push", &[count, 2f32.to_bits()]);
    sandbox.with("x", &[1f32, 2.0, 3.0, 4.0]).with("y", &[10f32; 6])
}

#[test]
fn a_file_given_twice_is_one_buffer_and_does_not_change() {
    let sandbox = saxpy(4);
    let buffers = "--buffer 0:0=x --buffer 0:1=./x --buffer 3:7=y";
    sandbox.wavesmith(&format!("run saxpy.spv --push push {buffers} --save 0:0=sum --save 3:7=unused"), 0).says(&[]);
    assert_eq!(sandbox.dwords("sum"), [3.0, 6.0, 9.0, 12.0].map(f32::to_bits));
    assert_eq!(sandbox.dwords("x"), [1.0, 2.0, 3.0, 4.0].map(f32::to_bits));
    assert_eq!(sandbox.read("unused"), sandbox.read("y"));
}

#[test]
fn accesses_out_of_bounds_stay_in_their_buffer() {
    let sandbox = saxpy(1000);
    let run = "run saxpy.spv --push push --buffer 0:0=x --buffer 0:1=y --save 0:1=sum";
    let expected = [12.0, 14.0, 16.0, 18.0, 10.0, 10.0].map(f32::to_bits);
    sandbox.wavesmith(run, 0);
    assert_eq!(sandbox.dwords("sum")[..4], expected[..4]);
    sandbox.wavesmith(&format!("{run} --robust"), 0);
    assert_eq!(sandbox.dwords("sum"), expected);
}

#[test]
fn a_launch_that_lacks_something_says_what() {
    let sandbox = saxpy(4);
    let before = sandbox.files("");
    for (flags, cause) in [
        ("--push push --buffer 0:0=x --save 0:0=out", "0:1"),
        ("--buffer 0:0=x --buffer 0:1=y", "--push"),
        ("--buffer 0:0=gone", "cannot read gone"),
        ("--buffer 0:0=x --buffer 0:0=y", "two --buffer"),
        ("--buffer 0:0=x --save 0:1=out", "no --buffer"),
        ("--buffer 0:0=x --save 0:0=./x", "is an input"),
    ] {
        sandbox.wavesmith(&format!("run saxpy.spv {flags}"), 1).says(&[&["saxpy.spv: ", cause]]);
    }
    assert_eq!(sandbox.files(""), before);
}

#[test]
fn the_step_limit_ends_a_long_loop_and_can_be_raised() {
    let sandbox = Sandbox::new().with("count.spv", &shader("count_to")).with("data", &[501u32, 0]);
    let run =
        |flags, status| sandbox.wavesmith(&format!("run count.spv --buffer 0:0=data --save 0:0=out {flags}"), status);
    run("--max-steps 50000 --spec 0=2", 1).says(&[&["count.spv", "step limit", "--max-steps"]]);
    run("--max-steps 500", 1);
    run("--max-steps 50000", 0);
    assert_eq!(sandbox.dwords("out"), [501, 501]);
}

#[test]
fn an_address_leads_to_its_file_and_a_stray_one_stops_the_run() {
    let sandbox = Sandbox::new().with("x.spv", &shader("follow_address")).with("table", &[0u64, 0x1000]);
    let sandbox = sandbox.with("number", &[21u32]);
    let run = "run x.spv --buffer 0:0=table --buffer 1:0=number --save 1:0=out";
    sandbox.wavesmith(&format!("{run} --save-code x.elf"), 1).says(&[&["x.spv", "_load_", "0x1000"]]);
    assert!(sandbox.wavesmith("disasm x.elf", 0).stdout.contains("global_store_b32"));
    sandbox.wavesmith(&format!("{run} --address 0:0+12=number"), 1).says(&[&["byte 12"]]);
    sandbox.wavesmith(&format!("{run} --address 0:0+8=number"), 0);
    assert_eq!(sandbox.dwords("out"), [42]);
}
