//! What the measuring programs share: the shaders of a folder that compile.

use std::{env, fs, process};

use wavesmith::isa::WaveSize;
use wavesmith::{Compiler, Options};

/// Takes `FOLDER [32|64]` from the command line, and gives the modules whose first entry point compiles.
pub fn from_arguments() -> (Vec<Vec<u8>>, Options) {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let (folder, wave) = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [folder] | [folder, "32"] => (folder, WaveSize::W32),
        [folder, "64"] => (folder, WaveSize::W64),
        _ => fail("the arguments are FOLDER [32|64]"),
    };
    let (options, mut compiler) = (Options { wave: Some(wave), ..Options::default() }, Compiler::new());
    let entries = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .map(|entry| entry.unwrap_or_else(|error| fail(error)));
    let paths = entries.filter(|entry| entry.path().extension().is_some_and(|extension| extension == "spv"));
    let modules = paths.map(|entry| fs::read(entry.path()).unwrap_or_else(|error| fail(error)));
    let modules: Vec<_> = modules.filter(|module| compiler.compile(module, 0, &options).is_ok()).collect();
    if modules.is_empty() {
        fail(format_args!("no module in {folder} compiles"));
    }
    (modules, options)
}

pub fn fail(cause: impl std::fmt::Display) -> ! {
    eprintln!("{cause}");
    process::exit(1)
}
