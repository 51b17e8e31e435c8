//! The flags that `docs/cli.md` calls code options.

use std::path::Path;

use anyhow::{Context, Result, bail};
use wavesmith::{EntryPoint, Error, ErrorKind, Optimizations, Options, SpecValue, isa::WaveSize};

use super::gpu::GpuOption;
use crate::cli::sources::SourceOptions;

#[derive(clap::Args)]
#[command(next_help_heading = "Code options")]
pub struct CodeOptions {
    #[command(flatten)]
    pub gpus: GpuOption,
    /// Lanes in a wave [default: 64 if the shader can observe it, else the compiler's choice]
    #[arg(long, value_name = "32|64", value_parser = parse_wave)]
    wave: Option<WaveSize>,
    /// Set a specialization constant to true, false, an integer, a float or 0x raw bits
    #[arg(long, value_name = "ID=VALUE", value_parser = parse_spec)]
    spec: Vec<(u32, SpecValue)>,
    #[command(flatten)]
    pub common: CommonOptions,
}

// Those that `bench` does not sweep. Clap would take a doc comment for the summary of every command.
#[derive(clap::Args)]
#[command(next_help_heading = "Code options")]
pub struct CommonOptions {
    /// Take only the entry point of this name
    #[arg(long, value_name = "NAME")]
    pub entry: Option<String>,
    /// Turn off optimizations; an unknown name lists the choices
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    disable: Vec<Optimizations>,
    /// Run the IR verifiers and the register allocation checker
    #[arg(long)]
    verify: bool,
    /// Follow the exact rules of robustBufferAccess2
    #[arg(long)]
    robust: bool,
    /// Spill rather than use more vector registers
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    max_vgprs: Option<u16>,
    /// Spill rather than use more scalar registers
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    max_sgprs: Option<u16>,
    #[command(flatten)]
    pub sources: SourceOptions,
}

impl CodeOptions {
    /// For the first of the GPUs.
    pub fn options(&self) -> Options {
        let gpu = self.gpus.chosen()[0];
        Options { gpu, wave: self.wave, specialization: self.spec.clone(), ..self.common.options() }
    }
}

impl CommonOptions {
    pub fn options(&self) -> Options {
        Options {
            disabled: self.disable.iter().copied().collect(),
            verify: self.verify,
            robust: self.robust,
            max_vgprs: self.max_vgprs,
            max_sgprs: self.max_sgprs,
            ..Options::default()
        }
    }

    /// The module of a file's bytes, and the first selected entry point that is a compute shader, or else the first.
    pub fn compute_shader(&self, path: &Path, mut spirv: Vec<u8>, options: &Options) -> Result<(Vec<u8>, usize)> {
        self.sources.make_module(path, self.entry.as_deref(), options, &mut spirv)?;
        let entries = wavesmith::entry_points(&spirv)?;
        let selected = select(self.entry.as_deref(), &entries)?;
        Ok((spirv, selected.iter().copied().find(|&entry| entries[entry].stage == "compute").unwrap_or(selected[0])))
    }
}

/// The indices of the entry points that have the name, if one is given. There is at least one.
pub fn select(entry: Option<&str>, entries: &[EntryPoint]) -> Result<Vec<usize>, Error> {
    let wanted = |&index: &usize| entry.is_none_or(|name| name == entries[index].name);
    let selected: Vec<usize> = (0..entries.len()).filter(wanted).collect();
    match entry {
        _ if !selected.is_empty() => Ok(selected),
        Some(name) if !entries.is_empty() => {
            let names: Vec<_> = entries.iter().map(|entry| &entry.name).collect();
            Err(Error::new(ErrorKind::Options, format_args!("no entry point is named {name:?}; it has {names:?}")))
        }
        _ => Err(Error::new(ErrorKind::Invalid, "the module has no entry point")),
    }
}

pub fn parse_wave(text: &str) -> Result<WaveSize> {
    match text {
        "32" => Ok(WaveSize::W32),
        "64" => Ok(WaveSize::W64),
        _ => bail!("expected 32 or 64"),
    }
}

fn parse_spec(text: &str) -> Result<(u32, SpecValue)> {
    let (id, value) = text.split_once('=').context("expected ID=VALUE")?;
    Ok((id.parse().context("the ID must be a number")?, value.parse()?))
}
