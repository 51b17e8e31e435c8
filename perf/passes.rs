//! Prints the time of each pass over a folder, with a warm compiler.
//!
//!     cargo run --release --example passes -- FOLDER [32|64]

mod batch;

use wavesmith::{Compiler, Options, Pass, PassTimes};

fn main() {
    let (modules, options) = batch::from_arguments();
    let (options, mut compiler) = (Options { time_passes: true, ..options }, Compiler::new());
    let (mut times, mut instructions) = (PassTimes::default(), 0);
    for module in &modules {
        let compiled = compiler.compile(module, 0, &options).unwrap_or_else(|error| batch::fail(error));
        times += compiled.times;
        instructions += u64::from(compiled.statistics.instructions);
    }
    let nanoseconds = |pass| times.of(pass).as_nanos() as f64 / instructions as f64;
    let total: f64 = Pass::ALL.iter().map(|&pass| nanoseconds(pass)).sum();
    println!("{} shaders, {instructions} machine instructions, {total:.0} ns for each", modules.len());
    for &pass in Pass::ALL {
        println!("{:14}{:7.1} ns{:6.1}%", pass.name(), nanoseconds(pass), 100.0 * nanoseconds(pass) / total);
    }
}
