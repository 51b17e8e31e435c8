//! Finds the modules of a batch.

use std::path::{Path, PathBuf};

use anyhow::{Error, anyhow};
use walkdir::{DirEntry, WalkDir};

use super::{Module, Origin, archive, manifest};
use crate::cli::{
    files::has_extension,
    sources::{self, MODULE_EXTENSION},
};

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
        let is_built =
            || path.with_added_extension(MODULE_EXTENSION).is_file() || path.with_extension(MODULE_EXTENSION).is_file();
        if has_extension(path, MODULE_EXTENSION) {
            wants(Only::Spirv)
        } else if let Some(kind) = sources::Kind::of(path) {
            self.only.map_or_else(|| !is_built(), |only| only == Only::Sources) && kind.is_shader(path)
        } else {
            has_extension(path, archive::EXTENSION) && wants(Only::Archives)
        }
    }

    fn file(&mut self, module: Module) {
        if !has_extension(&module.path, archive::EXTENSION) {
            self.modules.push(module);
        } else if let Err(fault) = archive::list(&module, &mut self.modules, &mut self.faults) {
            self.faults.push(fault);
        }
    }
}
