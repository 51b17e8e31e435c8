//! Amber scripts, for `run` and `bench`.

use std::path::Path;

use anyhow::{Context, Result};
use wavesmith::amber::Script;

use crate::cli::files::{self, has_extension};

pub const OWN_SOURCES: &str = "-D, -I, --stage and --source-arg are for a source file, not for a script";

pub const OWN_DISPATCH: &str = "a script names its own entry points, buffers and workgroups";

pub fn is_script(path: &Path) -> bool {
    has_extension(path, "amber")
}

pub fn read(path: &Path) -> Result<Script> {
    let mut text = Vec::new();
    files::Limit::SCRIPT.read_into(path, &mut text).context("cannot read it")?;
    Ok(Script::parse(&text, files::folder_of(path))?)
}
