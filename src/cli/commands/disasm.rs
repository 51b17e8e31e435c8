//! `wavesmith disasm`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use wavesmith::{lines::SourceLines, object};

use crate::cli::{files, messages, outputs::listing::listing};

#[derive(clap::Args)]
pub struct Args {
    /// A code object, from wavesmith or from LLVM
    #[arg(value_name = "CODE.elf")]
    object: PathBuf,
}

pub fn main(args: &Args) -> Result<()> {
    let bytes = files::Limit::MODULE.read(&args.object)?;
    let text = object::read(&bytes)
        .map_err(Into::into)
        .and_then(|object| listing(&object.kernel, &object.code, &SourceLines::default()));
    messages::print(text.with_context(|| args.object.display().to_string())?.as_bytes())
}
