//! `wavesmith completions`.

use anyhow::Result;
use clap_complete::Shell;

use crate::cli::messages;

#[derive(clap::Args)]
pub struct Args {
    shell: Shell,
}

pub fn main(args: &Args, mut command: clap::Command) -> Result<()> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "wavesmith", &mut script);
    messages::print(&script)
}
