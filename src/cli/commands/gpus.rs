//! `wavesmith gpus`.

use anyhow::Result;
use serde_json::{Value, json};
use wavesmith::Gpu;

use crate::cli::messages;

#[derive(clap::Args)]
pub struct Args {
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

pub fn main(args: &Args) -> Result<()> {
    messages::print(if args.json { json() } else { text() }.as_bytes())
}

fn json() -> String {
    let object = |gpu: Gpu| {
        json!({
            "name": gpu.name(),
            "generation": gpu.generation().name(),
            "vgprs_per_simd": gpu.vgprs_per_simd(),
            "cards": gpu.cards(),
            "default": gpu == Gpu::default(),
        })
    };
    format!("{:#}\n", Value::from_iter(Gpu::ALL.map(object)))
}

fn text() -> String {
    let line = |name: &str, generation: &str, vgprs: &str, cards: &str| {
        format!("{name:7}  {generation:10}  {vgprs:>14}  {cards}\n")
    };
    let row = |gpu: Gpu| {
        line(gpu.name(), gpu.generation().name(), &gpu.vgprs_per_simd().to_string(), &gpu.cards().join(", "))
    };
    line("name", "generation", "vgprs_per_simd", "cards") + &Gpu::ALL.map(row).concat()
}
