//! `--gpu`, for every command that has it.

use std::ffi::OsStr;

use clap::builder::{PossibleValue, TypedValueParser};
use wavesmith::Gpu;

const ALL: &str = "all";

// Clap would take a doc comment for the summary of every command.
#[derive(clap::Args)]
pub struct GpuOption {
    /// The GPUs to compile for: names, cards such as steamdeck, or all; `wavesmith gpus` lists them [default: gfx1100]
    #[arg(long, value_name = "GPU,...", value_delimiter = ',', value_parser = Names, hide_possible_values = true)]
    gpu: Vec<&'static [Gpu]>,
}

impl GpuOption {
    /// Empty without the flag.
    pub fn given(&self) -> Vec<Gpu> {
        fold(self.gpu.iter().copied().flatten())
    }

    /// There is at least one.
    pub fn chosen(&self) -> Vec<Gpu> {
        if self.gpu.is_empty() { vec![Gpu::default()] } else { self.given() }
    }
}

/// Each once, in the order of [`Gpu::ALL`].
pub fn fold<'a>(gpus: impl Iterator<Item = &'a Gpu> + Clone) -> Vec<Gpu> {
    Gpu::ALL.into_iter().filter(|gpu| gpus.clone().any(|other| other == gpu)).collect()
}

/// The GPUs that one name stands for.
pub fn parse(name: &str) -> wavesmith::Result<&'static [Gpu]> {
    let all: &'static [Gpu] = &Gpu::ALL;
    if name.trim().eq_ignore_ascii_case(ALL) {
        return Ok(all);
    }
    name.parse().map(|gpu: Gpu| &all[gpu as usize..][..1])
}

/// Takes more spellings than it offers to a shell's completion.
#[derive(Clone)]
struct Names;

impl TypedValueParser for Names {
    type Value = &'static [Gpu];

    fn parse_ref(
        &self,
        command: &clap::Command,
        arg: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<Self::Value, clap::Error> {
        parse.parse_ref(command, arg, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(Gpu::ALL.into_iter().map(Gpu::name).chain([ALL]).map(PossibleValue::new)))
    }
}
