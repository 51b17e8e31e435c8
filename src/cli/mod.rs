//! The command line. `docs/cli.md` describes it.

mod batch;
mod bench;
mod code_options;
mod compile;
mod completions;
mod diff;
mod faults;
mod files;
mod fossilize;
mod gpu_option;
mod gpus;
mod inputs;
mod job;
mod join;
mod launch;
mod listing;
mod manifest;
mod messages;
mod outputs;
mod pair;
mod panics;
mod pipeline_options;
mod profile;
mod recipe;
mod report;
mod run;
mod scripts;
mod sheet;
mod sources;
mod table;
mod trace;

use std::process::ExitCode;

use clap::Parser;

/// Compiles Vulkan SPIR-V to AMD RDNA machine code, and runs that code in a simulator
#[derive(Parser)]
// Only the command that is asked for gets its flags built, which shortens the start.
#[command(name = "wavesmith", version, defer = true)]
enum Command {
    /// Compile shaders to code objects
    Compile(compile::Args),
    /// Run a compute shader or Amber scripts in the simulator
    Run(run::Args),
    /// Time a shader, a code object or a script in the cycle-level model
    Bench(bench::Args),
    /// Show where the compiler's time goes
    Profile(profile::Args),
    /// Compare the statistics of two tables, folders or shaders
    Diff(diff::Args),
    /// Write one HTML file with the batch's figures, and each shader's source, code and registers
    Report(report::Args),
    /// Join the statistics of a batch's shards into one table
    Join(join::Args),
    /// Print a code object's machine code
    Disasm(listing::Args),
    /// List the GPUs that --gpu takes
    Gpus(gpus::Args),
    /// Print a script that completes these commands in a shell
    Completions(completions::Args),
}

pub fn main() -> ExitCode {
    let command = Command::parse();
    panics::silence();
    let result = panics::catch(|| {
        wavesmith::tools::temporary::handle_signals()?;
        match command {
            Command::Compile(args) => compile::main(&args),
            Command::Run(args) => run::main(&args),
            Command::Bench(args) => bench::main(&args),
            Command::Profile(args) => profile::main(&args),
            Command::Diff(args) => diff::main(args),
            Command::Completions(args) => completions::main(&args).map(|()| ExitCode::SUCCESS),
            Command::Report(args) => report::main(&args),
            Command::Join(args) => join::main(&args).map(|()| ExitCode::SUCCESS),
            Command::Gpus(args) => gpus::main(&args).map(|()| ExitCode::SUCCESS),
            Command::Disasm(args) => listing::main(&args).map(|()| ExitCode::SUCCESS),
        }
    });
    result.unwrap_or_else(|cause| {
        messages::report(format_args!("{cause:#}"));
        ExitCode::FAILURE
    })
}
