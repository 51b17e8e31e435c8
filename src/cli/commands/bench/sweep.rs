//! The flags that may have several values, and their combinations.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use wavesmith::{Gpu, Options, SpecValue, isa::WaveSize};

use crate::cli::options::{code::parse_wave, gpu::GpuOption};

const MOST_VARIANTS: usize = 1024;

/// A constant's value, with the text that it was given as.
type Choice = (String, SpecValue);

#[derive(clap::Args)]
#[command(next_help_heading = "Code options; several values make a sweep")]
pub struct Sweep {
    #[command(flatten)]
    pub gpus: GpuOption,
    /// Lanes in a wave [default: 64 if the shader can observe it, else the compiler's choice]
    #[arg(long, value_name = "32|64,...", value_delimiter = ',', value_parser = parse_wave)]
    wave: Vec<WaveSize>,
    /// Set a specialization constant to true, false, an integer, a float or 0x raw bits
    #[arg(long, value_name = "ID=VALUE,...", value_parser = parse_choices)]
    spec: Vec<(u32, Vec<Choice>)>,
}

#[derive(Clone, Default)]
pub struct Variant {
    /// The flags that set it apart from the others.
    pub label: String,
    gpu: Gpu,
    wave: Option<WaveSize>,
    specialization: Vec<(u32, SpecValue)>,
}

impl Variant {
    pub fn apply(&self, options: Options) -> Options {
        Options { gpu: self.gpu, wave: self.wave, specialization: self.specialization.clone(), ..options }
    }
}

impl Sweep {
    /// Whether any flag asks something of the compiler that finished code cannot give.
    pub fn needs_source(&self) -> bool {
        !self.wave.is_empty() || !self.spec.is_empty()
    }

    pub fn variants(&self) -> Result<Vec<Variant>> {
        let mut constants: BTreeMap<u32, Vec<Choice>> = BTreeMap::new();
        self.spec.iter().for_each(|(id, choices)| constants.entry(*id).or_default().extend_from_slice(choices));
        let mut variants = vec![Variant::default()];
        cross(&mut variants, &self.gpus.given(), |gpu| format!("--gpu {gpu}"), |variant, &gpu| variant.gpu = gpu)?;
        let flag = |wave: &WaveSize| format!("--wave {}", wave.lanes());
        cross(&mut variants, &self.wave, flag, |variant, &wave| variant.wave = Some(wave))?;
        for (id, choices) in constants {
            let flag = |(text, _): &Choice| format!("--spec {id}={text}");
            cross(&mut variants, &choices, flag, |variant, &(_, value)| variant.specialization.push((id, value)))?;
        }
        Ok(variants)
    }
}

/// Makes of each variant one for each of `values`, if there are any.
fn cross<T>(
    variants: &mut Vec<Variant>,
    values: &[T],
    flag: impl Fn(&T) -> String,
    set: impl Fn(&mut Variant, &T),
) -> Result<()> {
    ensure!(variants.len() * values.len() <= MOST_VARIANTS, "a sweep has at most {MOST_VARIANTS} variants");
    let with = |mut variant: Variant, value: &T| {
        set(&mut variant, value);
        if values.len() > 1 {
            variant.label = format!("{} {}", variant.label, flag(value)).trim_start().into();
        }
        variant
    };
    if !values.is_empty() {
        *variants =
            variants.iter().flat_map(|variant| values.iter().map(|value| with(variant.clone(), value))).collect();
    }
    Ok(())
}

fn parse_choices(text: &str) -> Result<(u32, Vec<Choice>)> {
    let (id, values) = text.split_once('=').context("expected ID=VALUE")?;
    let choices = values.split(',').map(|value| Ok((value.into(), value.parse()?)));
    Ok((id.parse().context("the ID must be a number")?, choices.collect::<Result<_>>()?))
}
