//! A module through the whole compiler, with its verifiers, and through the other readers of SPIR-V.

#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use wavesmith::{Error, ErrorKind, Gpu, Optimizations, Options, WaveSize, lines::SourceLines, workload::Interface};
use wavesmith_fuzz::{findings, mutation};

fn options(mut bits: u32) -> (usize, Options) {
    let mut take = |count: u32| {
        let rest = bits >> count;
        (std::mem::replace(&mut bits, rest) & ((1 << count) - 1)) as usize
    };
    let options = Options {
        gpu: Gpu::ALL[take(4) % Gpu::ALL.len()],
        wave: [None, Some(WaveSize::W32), Some(WaveSize::W64), Some(WaveSize::W64)][take(2)],
        robust: take(1) != 0,
        max_vgprs: [None, Some(48), Some(24), Some(8)][take(2)],
        max_sgprs: [None, Some(64), Some(32), Some(22)][take(2)],
        keep_ir: take(3) == 7,
        keep_origins: take(1) != 0,
        disabled: Optimizations::from_bits_truncate(take(14) as u32),
        verify: true,
        ..Options::default()
    };
    (take(3).saturating_sub(5), options)
}

fn compile(spirv: &[u8]) -> Result<(), Error> {
    let word = spirv.as_chunks().0.get(mutation::OPTIONS_WORD).copied();
    let (entry, options) = options(word.map_or(0, u32::from_le_bytes));
    wavesmith::entry_points(spirv)?;
    wavesmith::with_compiler(|compiler| {
        let compiled = compiler.compile(spirv, entry, &options)?;
        wavesmith::object::read(compiled.object).map_err(|cause| Error::new(ErrorKind::Internal, cause))?;
        if options.keep_origins {
            SourceLines::read(spirv, compiled.origins)?;
            Interface::read(spirv, entry, &options)?;
        }
        Ok(())
    })
}

fuzz_target!(|spirv: &[u8]| findings::watch_compiler(spirv, || compile(spirv)));

fuzz_mutator!(|bytes: &mut [u8], size: usize, room: usize, seed: u32| {
    let keeps_structure = !seed.is_multiple_of(16);
    match keeps_structure.then(|| mutation::mutate(&bytes[..size], seed)).flatten() {
        Some(changed) if changed.len() <= room => {
            bytes[..changed.len()].copy_from_slice(&changed);
            changed.len()
        }
        _ => fuzzer_mutate(bytes, size, room),
    }
});
