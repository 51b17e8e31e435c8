//! How one module of a batch is read and compiled.

use std::{borrow::Cow, path::Path};

use anyhow::{Context, Result};
use wavesmith::{EntryPoint, Gpu, Options, panics};

use crate::cli::{
    inputs::{Module, Origin},
    options::code::CodeOptions,
    sources::{self, SourceOptions},
};

/// The flags, with what a manifest says of the module.
pub struct Recipe<'a> {
    file: &'a Path,
    sources: Cow<'a, SourceOptions>,
    pub entry: Option<&'a str>,
    pub options: Cow<'a, Options>,
    pub gpus: Vec<Gpu>,
}

impl<'a> Recipe<'a> {
    pub fn new(module: &'a Module, flags: &'a CodeOptions, options: &'a Options) -> Self {
        let (entry, sources) = (flags.common.entry.as_deref(), &flags.common.sources);
        let gpus = module.gpus(&flags.gpus);
        match &module.origin {
            Origin::Listed(listed) => Self {
                file: &listed.file,
                sources: Cow::Owned(listed.sources(sources)),
                entry: listed.entry(entry),
                options: Cow::Owned(listed.options(options)),
                gpus,
            },
            _ => Self {
                file: &module.path,
                sources: Cow::Borrowed(sources),
                entry,
                options: Cow::Borrowed(options),
                gpus,
            },
        }
    }

    /// Replaces the contents of `spirv` by the module.
    pub fn load(&self, module: &Module, spirv: &mut Vec<u8>) -> Result<Vec<EntryPoint>> {
        let entries = panics::catch(|| {
            sources::read(self.file, spirv)?;
            self.sources.make_module(self.file, self.entry, &self.options, spirv)?;
            Ok(wavesmith::entry_points(spirv)?)
        });
        match entries {
            Err(_) if self.file != module.path => entries.context(self.file.display().to_string()),
            _ => entries,
        }
    }
}
