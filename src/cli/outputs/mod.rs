//! What commands write, and where. No output takes an input's place.

pub mod listing;
mod mirror;
pub mod trace;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::cli::{files, inputs, messages};
pub use mirror::Mirror;

/// `-` prints.
pub fn save(path: &Path, bytes: &[u8]) -> Result<()> {
    if path == Path::new("-") { messages::print(bytes) } else { files::write(path, bytes) }
}

/// Refuses to save over an input, over another output, or over any shader: `--stats *.spv` is an easy slip.
pub fn check_apart<'a>(
    inputs: impl Iterator<Item = &'a PathBuf> + Clone,
    outputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    let mut taken = Vec::new();
    for output in outputs {
        let name = output.display();
        let place = output.canonicalize().or_else(|_| std::path::absolute(output))?;
        if place.is_file() {
            let is_shader = [output, &place].into_iter().any(|path| inputs::is_shader_input(path));
            // That has settled it for the many modules of a batch.
            let mut others = inputs.clone().filter(|input| !inputs::is_module(input));
            let is_input = others.any(|input| input.canonicalize().is_ok_and(|input| input == place));
            ensure!(!is_shader && !is_input, "{name} is an input or a shader, and cannot be saved to");
        } else if place.exists() || output == Path::new("-") {
            continue;
        }
        ensure!(!taken.contains(&place), "{name} is named for two outputs");
        taken.push(place);
    }
    Ok(())
}
