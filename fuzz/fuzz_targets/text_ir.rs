//! Both text IRs are read, verified and printed.

#![no_main]

use libfuzzer_sys::fuzz_target;
use wavesmith_fuzz::findings;

fn read(text: &str) {
    if let Ok(function) = wavesmith::parse_ir(text) {
        _ = (wavesmith::verify_ir(&function), function.to_string());
    }
    if let Ok(program) = wavesmith::parse_mir(text) {
        _ = (wavesmith::verify_mir(&program, &bumpalo::Bump::new()), program.to_string());
    }
}

fuzz_target!(|bytes: &[u8]| findings::watch(bytes, || read(&String::from_utf8_lossy(bytes))));
