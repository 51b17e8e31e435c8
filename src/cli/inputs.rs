//! Finds the modules of a batch.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
    str::FromStr,
};

use anyhow::{Context, Error, Result, anyhow, ensure};
use walkdir::{DirEntry, WalkDir};
use wavesmith::Gpu;
use xxhash_rust::xxh3::Xxh3Default;

use super::{files, fossilize, gpu_option::GpuOption, manifest, sources};

pub const EXTENSION: &str = "spv";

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
    Pipeline(fossilize::Recorded),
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

/// The files that the search of a folder is to take.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Only {
    Spirv,
    Sources,
    Archives,
}

/// The modules in the order of `inputs`, and by name within a folder; and what went wrong in the search.
pub fn find(inputs: &[PathBuf], only: Option<Only>) -> (Vec<Module>, Vec<Error>) {
    let mut search = Search { only, modules: Vec::new(), faults: Vec::new() };
    for (input, root) in inputs.iter().enumerate() {
        if root.is_dir() {
            search.folder(root, input);
        } else if has_extension(root, manifest::EXTENSION) {
            match manifest::read(root, input) {
                Ok(listed) => search.modules.extend(listed),
                Err(fault) => search.faults.push(fault),
            }
        } else {
            search.file(Module { path: root.clone(), input, depth: 0, origin: Origin::File });
        }
    }
    (search.modules, search.faults)
}

struct Search {
    only: Option<Only>,
    modules: Vec<Module>,
    faults: Vec<Error>,
}

impl Search {
    fn folder(&mut self, root: &Path, input: usize) {
        // Within a folder this is the order of the names, without the cost of finding them.
        let by_name = |a: &DirEntry, b: &DirEntry| a.path().as_os_str().cmp(b.path().as_os_str());
        for found in WalkDir::new(root).follow_links(true).sort_by(by_name) {
            match found {
                Ok(file) if file.file_type().is_file() && self.takes(file.path()) => {
                    self.file(Module { depth: file.depth(), path: file.into_path(), input, origin: Origin::File });
                }
                Ok(_) => {}
                // A link to a folder above leads only to files that the search finds anyway.
                Err(fault) => {
                    let path = fault.path().unwrap_or(root);
                    let cause = fault.io_error().filter(|_| self.takes(path) || path.is_dir());
                    self.faults.extend(cause.map(|cause| anyhow!("{}: cannot read it: {cause}", path.display())));
                }
            }
        }
    }

    fn takes(&self, path: &Path) -> bool {
        let wants = |kind| self.only.is_none_or(|only| only == kind);
        let is_built = || path.with_added_extension(EXTENSION).is_file() || path.with_extension(EXTENSION).is_file();
        if has_extension(path, EXTENSION) {
            wants(Only::Spirv)
        } else if let Some(kind) = sources::Kind::of(path) {
            self.only.map_or_else(|| !is_built(), |only| only == Only::Sources) && kind.is_shader(path)
        } else {
            has_extension(path, fossilize::EXTENSION) && wants(Only::Archives)
        }
    }

    fn file(&mut self, module: Module) {
        if !has_extension(&module.path, fossilize::EXTENSION) {
            self.modules.push(module);
        } else if let Err(fault) = fossilize::list(&module, &mut self.modules, &mut self.faults) {
            self.faults.push(fault);
        }
    }
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

pub fn is_module(path: &Path) -> bool {
    path.extension() == Some(EXTENSION.as_ref())
}

/// Whether a file is of a kind that a batch takes.
pub fn is_shader_input(path: &Path) -> bool {
    // A pipe cannot be read twice.
    let mut start = Vec::new();
    [EXTENSION, fossilize::EXTENSION, manifest::EXTENSION].iter().any(|extension| has_extension(path, extension))
        || sources::Kind::of(path).is_some()
        || path.is_file() && files::read_start(path, 4, &mut start).is_ok() && is_spirv(&start)
}

/// The bytes of the one shader that `run` or `bench` takes.
pub fn read_single(path: &Path) -> Result<Vec<u8>> {
    for (extension, kind) in [(fossilize::EXTENSION, "a Fossilize archive"), (manifest::EXTENSION, "a manifest")] {
        ensure!(!has_extension(path, extension), "it is {kind}, which is for compile; run and bench take one shader");
    }
    let mut bytes = Vec::new();
    sources::read(path, &mut bytes)?;
    Ok(bytes)
}

pub fn is_spirv(bytes: &[u8]) -> bool {
    bytes.starts_with(&spirv::MAGIC_NUMBER.to_le_bytes()) || bytes.starts_with(&spirv::MAGIC_NUMBER.to_be_bytes())
}

/// One of several parts of a batch.
#[derive(Clone, Copy)]
pub struct Shard {
    index: u64,
    count: u64,
}

impl Shard {
    /// The answer does not depend on where the INPUT lies, so that machines with different checkouts agree.
    pub fn holds(self, module: &Module) -> bool {
        let mut hash = Xxh3Default::new();
        module.tail().for_each(|name| hash.update(name.as_encoded_bytes()));
        hash.digest() % self.count == self.index % self.count
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (index, count) = text.split_once('/').context("expected I/N")?;
        let (index, count) = (index.parse()?, count.parse()?);
        ensure!(count > 0 && index <= count, "expected I from 1 to N");
        Ok(Self { index, count })
    }
}
