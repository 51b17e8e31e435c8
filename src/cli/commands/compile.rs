//! `wavesmith compile`.

use std::{borrow::Cow, path::PathBuf, process::ExitCode};

use anyhow::Result;
use wavesmith::{Options, Workers, lines::SourceLines};

use crate::cli::{
    batch::{Batch, Shader, job::Job},
    files, messages,
    outputs::{self, Mirror, listing::listing},
    table::{self, Row, fossilize},
};

#[derive(clap::Args)]
pub struct Args {
    /// Write the results here, in folders that mirror the input's; with several GPUs, below a folder for each
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// What to write; without -o, asm and ir are printed
    #[arg(long, value_name = "KIND,...", value_delimiter = ',', default_value = "elf")]
    emit: Vec<Emit>,
    /// Write a row for each shader to FILE.csv or FILE.json; - prints the main columns
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
    /// Write the statistics as Fossilize does, for Mesa's report-fossil.py
    #[arg(long, value_name = "FILE.csv")]
    fossilize_stats: Option<PathBuf>,
    #[command(flatten)]
    job: Job,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Emit {
    Elf,
    Asm,
    Ir,
}

pub fn main(args: &Args) -> Result<ExitCode> {
    let check_apart = |tables: &[&PathBuf]| {
        outputs::check_apart(args.job.inputs.iter(), args.stats.iter().chain(tables.iter().copied()))
    };
    check_apart(args.fossilize_stats.as_ref().as_slice())?;
    let (modules, mut tally) = args.job.find()?;
    let names_gpu = tally.gpus().len() > 1;
    let tables = Vec::from_iter(args.fossilize_stats.iter().flat_map(|path| fossilize::paths(path, tally.gpus())));
    if names_gpu {
        check_apart(&Vec::from_iter(tables.iter().map(|table| &table.1)))?;
    }
    let mirror = args.output.as_deref().map(|output| Mirror::new(output, &args.job.inputs, names_gpu)).transpose()?;
    mirror.iter().try_for_each(|mirror| mirror.check(&modules))?;
    // Printed listings must come in order, and not across a progress bar.
    let prints = mirror.is_none() && args.emit.iter().any(|&kind| kind != Emit::Elf);
    let [keep_ir, keep_origins] = [Emit::Ir, Emit::Asm].map(|kind| args.emit.contains(&kind));
    let options = Options { keep_ir, keep_origins, ..args.job.options()? };
    let workers = if prints { Workers::new(1) } else { args.job.workers() };
    let batch = Batch {
        code: &args.job.code,
        options,
        workers,
        emit: &|shader| {
            args.emit.iter().try_for_each(|&kind| emit(shader, kind, mirror.as_ref(), names_gpu))?;
            Ok((args.stats.is_some() || args.fossilize_stats.is_some()).then(|| Box::new(Row::new(shader))))
        },
        shows_progress: !prints,
    };
    let rows = tally.sift(args.job.run(&batch, &modules));
    if tally.is_in_vain() {
        return Ok(tally.conclude());
    }
    let rows: Vec<&Row> = rows.iter().flatten().map(|row| &**row).collect();
    for (gpu, path) in &tables {
        fossilize::write(path, *gpu, &rows)?;
    }
    if let Some(path) = &args.stats {
        table::write(path, rows)?;
    }
    Ok(tally.conclude())
}

fn emit(shader: &Shader, kind: Emit, mirror: Option<&Mirror>, names_gpu: bool) -> Result<()> {
    let compiled = &shader.compiled;
    let (extension, bytes): (_, Cow<[u8]>) = match kind {
        Emit::Elf => ("elf", compiled.object.into()),
        Emit::Asm => {
            let lines = SourceLines::read(shader.spirv, compiled.origins)?;
            ("s", listing(compiled.kernel, compiled.code, &lines)?.into_bytes().into())
        }
        Emit::Ir => ("ir", compiled.ir.as_bytes().into()),
    };
    match mirror {
        Some(mirror) => {
            let stem = mirror.stem(shader.module, shader.entries, shader.entry, compiled.kernel.gpu);
            files::replace(&stem.with_added_extension(extension), &bytes)
        }
        None if kind == Emit::Elf => Ok(()),
        None => {
            let gpu = if names_gpu { format!(" for {}", compiled.kernel.gpu) } else { String::new() };
            messages::print(&[format!("; {:?}{gpu}\n", shader.module.path).as_bytes(), &bytes].concat())
        }
    }
}
