//! `wavesmith report`. `docs/report.md` describes it.

mod detail;
mod html;
mod live;
mod occupancy;
mod source_root;

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::Result;
use serde_json::{Value, json};
use wavesmith::{Options, Statistics, lines::SourceLines};

use crate::cli::{
    batch::{Batch, Shader, job::Job},
    files, outputs,
    table::{self, Row},
};
use html::Blobs;
use live::Pressure;
use occupancy::Occupancy;
use source_root::SourceRoot;

#[derive(clap::Args)]
pub struct Args {
    /// The file to write
    #[arg(short, long, value_name = "REPORT.html")]
    output: PathBuf,
    /// Take the shader sources that modules name, but do not hold, from inside this folder
    #[arg(long, value_name = "DIR")]
    source_root: Option<PathBuf>,
    #[command(flatten)]
    job: Job,
}

/// What the page's table has beyond the statistics. `detail` names a blob.
const MORE_COLUMNS: [&str; 7] = ["wave", "occupancy", "limit", "vgprs_over", "vgprs_live", "has_lines", "detail"];

pub fn main(args: &Args) -> Result<ExitCode> {
    let root = args.source_root.as_deref().map(SourceRoot::new).transpose()?;
    let (modules, mut tally) = args.job.find()?;
    outputs::check_apart(args.job.inputs.iter(), [&args.output])?;
    let blobs = Blobs::default();
    let batch = Batch {
        code: &args.job.code,
        options: Options { keep_origins: true, ..args.job.options()? },
        workers: args.job.workers(),
        emit: &|shader| row(shader, root.as_ref(), &blobs),
        shows_progress: true,
    };
    let mut rows = tally.sift(args.job.run(&batch, &modules));
    if tally.is_in_vain() {
        return Ok(tally.conclude());
    }
    rows.sort_by(|a, b| a[0].as_str().map(Path::new).cmp(&b[0].as_str().map(Path::new)));
    let summary = json!({
        "version": env!("CARGO_PKG_VERSION"),
        "columns": ([&table::TEXTS[..], Statistics::COUNT_NAMES, &MORE_COLUMNS].concat()),
        "rows": rows,
        "failures": Value::from_iter(tally.failures().iter().map(|failure| format!("{failure:#}"))),
    });
    outputs::save(&args.output, html::page(&summary, blobs).as_bytes())?;
    Ok(tally.conclude())
}

fn row(shader: &Shader, root: Option<&SourceRoot>, blobs: &Blobs) -> Result<Vec<Value>> {
    let (compiled, kernel) = (&shader.compiled, shader.compiled.kernel);
    let mut lines = SourceLines::read(shader.spirv, compiled.origins)?;
    if let Some(root) = root {
        root.supply(&mut lines, files::folder_of(shader.module.file().unwrap_or(&shader.module.path)));
    }
    let program = wavesmith::isa::decode_all(compiled.code, compiled.kernel.gpu.generation())?;
    let pressure =
        Pressure::of(&program, kernel.wave, kernel.graphics.input_vgprs(kernel.stage, kernel.gpu.generation()));
    let occupancy = Occupancy::of(kernel);
    let detail = detail::json(compiled, &program, &lines, &pressure, &occupancy, blobs)?;
    let more: [Value; MORE_COLUMNS.len()] = [
        kernel.wave.lanes().into(),
        (100 * occupancy.waves / occupancy.most).into(),
        occupancy.limit.name().into(),
        occupancy.step.map(|step| kernel.vgprs - step.vgprs).filter(|&over| over > 0).into(),
        pressure.vgprs.get(pressure.peak).copied().into(),
        (!lines.is_empty()).into(),
        blobs.add(&detail)?.into(),
    ];
    let Row { texts, counts, .. } = Row::new(shader);
    Ok(texts.into_iter().map(Value::from).chain(counts.map(Value::from)).chain(more).collect())
}
