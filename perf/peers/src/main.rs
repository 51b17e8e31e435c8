//! Compares wavesmith with Mesa. Start it through the script `peer`; `docs/checks.md` describes the commands.

mod aco;
mod corpus;
mod cycles;
mod explained;
mod latency;
mod lavapipe;
mod lavapipe_run;
mod pictures;
mod process;
mod radv;
mod scene;
mod vulkan;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(name = "peer")]
enum Command {
    /// Compile each shader with RADV, and print a row of statistics for it
    RadvStats(radv::Args),
    /// Run ACO's code and ours for compute shaders in the simulator; compare outputs, instructions and cycles
    Cycles(cycles::Args),
    /// Compare the static latency of our vertex and fragment shaders with that of ACO's
    Latency(latency::Args),
    /// Run a compute shader or an Amber script on lavapipe
    LavapipeRun(lavapipe_run::Args),
    /// Make a scene for each real shader, and compare our picture with lavapipe's
    Pictures(pictures::Args),
    /// Draw the same scenes with ACO's code in the simulator, and compare the pictures with those of our code
    Draws(pictures::Args),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::RadvStats(args) => radv::run(&args),
        Command::Cycles(args) => cycles::run(&args),
        Command::Latency(args) => latency::run(&args),
        Command::LavapipeRun(args) => lavapipe_run::run(&args),
        Command::Pictures(args) => pictures::run(&args, pictures::Judge::Lavapipe),
        Command::Draws(args) => pictures::run(&args, pictures::Judge::Aco),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("peer: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
