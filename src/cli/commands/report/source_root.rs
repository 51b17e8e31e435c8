//! Reads the sources that a module only names.
//!
//! A module may name any file, and a report is passed around. So the user has to name a folder, and nothing is read
//! from outside it, nor anything in it that is not a shader's source.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use wavesmith::lines::SourceLines;

use crate::cli::files::Limit;

const EXTENSIONS: [&str; 13] =
    ["glsl", "glslh", "hlsl", "hlsli", "slang", "slangh", "wgsl", "comp", "vert", "frag", "fx", "fxh", "h"];

pub struct SourceRoot(PathBuf);

impl SourceRoot {
    pub fn new(folder: &Path) -> Result<Self> {
        let root = folder.canonicalize().with_context(|| format!("cannot read {}", folder.display()))?;
        ensure!(root.is_dir(), "{} is not a folder", folder.display());
        Ok(Self(root))
    }

    /// A relative name is looked for from the root, and then from the module's folder.
    pub fn supply(&self, lines: &mut SourceLines, module_folder: &Path) {
        for index in 0..lines.files().len() {
            let file = &lines.files()[index];
            let read = |folder: &Path| self.read(&folder.join(&file.name));
            if file.lines.is_empty()
                && let Some(text) = read(&self.0).or_else(|| read(module_folder))
            {
                lines.supply(index, &text);
            }
        }
    }

    fn read(&self, path: &Path) -> Option<String> {
        // Where `..` and links lead is what counts.
        let path = path.canonicalize().ok().filter(|path| path.starts_with(&self.0) && path.is_file())?;
        path.extension().filter(|found| EXTENSIONS.iter().any(|known| found.eq_ignore_ascii_case(known)))?;
        let bytes = Limit::SOURCE.read(&path).ok()?;
        Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
    }
}
