//! The names of the outputs under `-o`. Each shader gets its own, and none lies outside.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail};
use wavesmith::{EntryPoint, Gpu};

use crate::cli::{
    files,
    inputs::{self, Module, Origin, clash, safe_name},
};

pub struct Mirror {
    output: PathBuf,
    has_gpu_folders: bool,
    /// For each INPUT, the folder below those that mirrors it (or, for a file, the folder that holds it).
    folders: Vec<PathBuf>,
}

impl Mirror {
    /// `output` stands for the deepest folder that holds all of `inputs`.
    pub fn new(output: &Path, inputs: &[PathBuf], has_gpu_folders: bool) -> Result<Self> {
        std::fs::create_dir_all(output).with_context(|| format!("cannot make the folder {}", output.display()))?;
        // An input that is not there has no folder, and fails when it is read.
        let folders: Vec<Option<PathBuf>> = (inputs.iter())
            .map(|input| if input.is_dir() { input } else { files::folder_of(input) }.canonicalize().ok())
            .collect();
        let shared = |a: &Path, b: &Path| a.iter().zip(b).take_while(|(a, b)| a == b).count();
        let found = || folders.iter().flatten();
        let depth = found().next().and_then(|first| found().map(|other| shared(first, other)).min()).unwrap_or(0);
        let mirror = |folder: &Option<PathBuf>| {
            let below = folder.iter().flat_map(|folder| folder.components().skip(depth));
            below.filter(|part| matches!(part, Component::Normal(_))).collect()
        };
        Ok(Self { output: output.into(), has_gpu_folders, folders: folders.iter().map(mirror).collect() })
    }

    /// The path of a shader's outputs, without their extension: `blur.comp.spv` gives `blur.comp.main`.
    ///
    /// The entry point's part holds neither `.` nor `+`, so the last of those tells which module it was.
    pub fn stem(&self, module: &Module, entries: &[EntryPoint], entry: usize, gpu: Gpu) -> PathBuf {
        let mut path = self.output.clone();
        path.extend(self.has_gpu_folders.then(|| gpu.name()));
        path.push(self.mirrored(module));
        if let (Origin::Pipeline(_), Some(hash)) = (&module.origin, module.path.file_name()) {
            // The archive's own name cannot be a folder's, where the outputs lie beside it.
            path.pop();
            path.as_mut_os_string().push(format!("+{}-{}", hash.display(), entries[entry].stage));
            return path;
        }
        let separator = if inputs::is_module(&path) && path.set_extension("") { "." } else { "+" };
        path.as_mut_os_string().extend([separator.as_ref(), entry_name(entries, entry).as_ref()]);
        path
    }

    fn mirrored(&self, module: &Module) -> PathBuf {
        let least = if matches!(module.origin, Origin::Pipeline(_)) { 2 } else { 1 };
        let mut path = self.folders[module.input].clone();
        path.extend(module.last_components(module.depth.max(least)));
        path
    }

    /// A manifest chooses its shaders' names, and another input may have the same.
    pub fn check(&self, modules: &[Module]) -> Result<()> {
        if let Some([first, second]) = clash(modules, |module| self.mirrored(module)) {
            bail!("{} and {} would have the same outputs; give one of them a name", first.title(), second.title());
        }
        Ok(())
    }
}

/// The entry point's safe name. Where that is not the whole name, or not unique, its index follows.
fn entry_name(entries: &[EntryPoint], entry: usize) -> String {
    let name = &entries[entry].name;
    let safe = safe_name(name);
    let is_first = || !entries[..entry].iter().any(|earlier| earlier.name.eq_ignore_ascii_case(name));
    if safe == *name && is_first() { safe } else { format!("{safe}-{entry}") }
}
