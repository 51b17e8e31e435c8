//! What a command takes: modules, and the files that list or hold them.

pub mod archive;
mod manifest;
pub mod script;
pub mod search;
pub mod shard;

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use wavesmith::Gpu;

use crate::cli::{
    files::{self, has_extension},
    options::gpu::GpuOption,
    sources::{self, MODULE_EXTENSION},
};

/// Leaves most of a file name's 255 bytes to the module's name.
const LONGEST_ENTRY_NAME: usize = 96;

/// A file to compile, or a part of one.
pub struct Module {
    /// Its name: the path as it was reached from its INPUT. Only for [`Origin::File`] is it sure to lead to a file.
    pub path: PathBuf,
    /// The index of that INPUT.
    pub input: usize,
    /// How many components of `path` lie below the INPUT: 0 for a file that was named.
    pub depth: usize,
    pub origin: Origin,
}

pub enum Origin {
    /// SPIR-V or a source.
    File,
    Listed(Box<manifest::Listed>),
    Pipeline(archive::Recorded),
}

impl Module {
    /// The components of the path below the INPUT, or the name of a file that was named.
    pub fn tail(&self) -> impl Iterator<Item = &OsStr> {
        self.last_components(self.depth.max(1))
    }

    pub fn last_components(&self, count: usize) -> impl Iterator<Item = &OsStr> {
        self.path.iter().skip(self.path.iter().count().saturating_sub(count))
    }

    /// How messages name it.
    pub fn title(&self) -> String {
        match &self.origin {
            Origin::Listed(listed) => format!("{}: {}", listed.place, self.path.display()),
            _ => self.path.display().to_string(),
        }
    }

    /// Those that it is compiled for.
    pub fn gpus(&self, flag: &GpuOption) -> Vec<Gpu> {
        match &self.origin {
            Origin::Listed(listed) => listed.gpus(flag),
            _ => flag.chosen(),
        }
    }

    /// The file that holds its SPIR-V or its source alone.
    pub fn file(&self) -> Option<&Path> {
        match &self.origin {
            Origin::File => Some(&self.path),
            Origin::Listed(listed) => Some(&listed.file),
            Origin::Pipeline(_) => None,
        }
    }
}

pub fn is_module(path: &Path) -> bool {
    path.extension() == Some(MODULE_EXTENSION.as_ref())
}

/// Whether a file is of a kind that a batch takes.
pub fn is_shader_input(path: &Path) -> bool {
    // A pipe cannot be read twice.
    let mut start = Vec::new();
    [MODULE_EXTENSION, archive::EXTENSION, manifest::EXTENSION].iter().any(|extension| has_extension(path, extension))
        || sources::Kind::of(path).is_some()
        || path.is_file() && files::read_start(path, 4, &mut start).is_ok() && sources::is_spirv(&start)
}

/// The bytes of the one shader that `run` or `bench` takes.
pub fn read_single(path: &Path) -> Result<Vec<u8>> {
    for (extension, kind) in [(archive::EXTENSION, "a Fossilize archive"), (manifest::EXTENSION, "a manifest")] {
        ensure!(!has_extension(path, extension), "it is {kind}, which is for compile; run and bench take one shader");
    }
    let mut bytes = Vec::new();
    sources::read(path, &mut bytes)?;
    Ok(bytes)
}

/// Two modules of one `name`, at least one of them from a manifest, unless they take different entry points.
pub fn clash(modules: &[Module], name: impl Fn(&Module) -> PathBuf) -> Option<[&Module; 2]> {
    let is_listed = |module: &Module| matches!(module.origin, Origin::Listed(_));
    let entry = |module: &Module| match &module.origin {
        Origin::Listed(listed) => listed.own_entry().map(|name| safe_name(name).to_ascii_lowercase()),
        _ => None,
    };
    let differ = |a, b| entry(a).zip(entry(b)).is_some_and(|(a, b)| a != b);
    modules.iter().find(|module| is_listed(module))?;
    let mut named = BTreeMap::<PathBuf, Vec<&Module>>::new();
    modules.iter().find_map(|module| {
        let earlier = named.entry(name(module)).or_default();
        let first =
            earlier.iter().copied().find(|&first| (is_listed(first) || is_listed(module)) && !differ(first, module));
        earlier.push(module);
        Some([first?, module])
    })
}

/// In letters, digits and `_`.
pub fn safe_name(name: &str) -> String {
    name.chars().take(LONGEST_ENTRY_NAME).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect()
}
