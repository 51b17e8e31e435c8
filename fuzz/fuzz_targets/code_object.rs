//! A code object is read, disassembled, run and timed, as `disasm` and `bench` do.

#![no_main]

use libfuzzer_sys::fuzz_target;
use wavesmith::sim::{Device, Launch};
use wavesmith::workload::{Rules, complete_untyped};
use wavesmith::{Stage, isa, object, timing};
use wavesmith_fuzz::findings;

fn bench(bytes: &[u8]) {
    let Ok(object) = object::read(bytes) else { return };
    _ = isa::disassemble(&object.code, object.kernel.machine());
    if object.kernel.stage == Stage::Compute {
        let (mut device, mut launch) = (Device::new(), Launch { step_limit: 1000, ..Launch::default() });
        let rules = Rules { array_bytes: 1 << 12, ..Rules::default() };
        _ = complete_untyped(&object.kernel, &rules, &mut device, &mut launch.resources);
        _ = timing::measure(&mut device, timing::Options::default(), |device| device.launch(&object, &launch));
    }
}

fuzz_target!(|bytes: &[u8]| findings::watch(bytes, || bench(bytes)));
