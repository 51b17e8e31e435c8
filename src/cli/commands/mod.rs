//! A module for each command: its flags, and what it does with them.

mod bench;
mod compile;
mod completions;
mod diff;
mod disasm;
mod gpus;
mod join;
mod profile;
mod report;
mod run;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};

/// Compiles Vulkan SPIR-V to AMD RDNA machine code, and runs that code in a simulator
#[derive(Parser)]
// Only the command that is asked for gets its flags built, which shortens the start.
#[command(name = "wavesmith", version, defer = true)]
pub enum Command {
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
    Disasm(disasm::Args),
    /// List the GPUs that --gpu takes
    Gpus(gpus::Args),
    /// Print a script that completes these commands in a shell
    Completions(completions::Args),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Compile(args) => compile::main(&args),
            Self::Run(args) => run::main(&args),
            Self::Bench(args) => bench::main(&args),
            Self::Profile(args) => profile::main(&args),
            Self::Diff(args) => diff::main(args),
            Self::Completions(args) => completions::main(&args, Self::command()).map(|()| ExitCode::SUCCESS),
            Self::Report(args) => report::main(&args),
            Self::Join(args) => join::main(&args).map(|()| ExitCode::SUCCESS),
            Self::Gpus(args) => gpus::main(&args).map(|()| ExitCode::SUCCESS),
            Self::Disasm(args) => disasm::main(&args).map(|()| ExitCode::SUCCESS),
        }
    }
}
