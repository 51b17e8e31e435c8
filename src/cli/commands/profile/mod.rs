//! `wavesmith profile`. `docs/profiling.md` explains its figures.

mod growth;
mod report;
mod summary;
mod timeline;

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
    time::Instant,
};

use anyhow::Result;
use wavesmith::{Gpu, Lap, Options};

use crate::cli::{
    batch::{Batch, Shader, job::Job},
    files,
    inputs::Module,
    messages, outputs,
};
use summary::Summary;

#[derive(clap::Args)]
pub struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Write a trace for ui.perfetto.dev, with a track for each worker
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// How many of the slowest shaders to list
    #[arg(long, value_name = "N", default_value_t = 10)]
    slowest: usize,
    /// Compile the batch N times, and count the fastest time of each pass on each shader
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
    #[command(flatten)]
    job: Job,
}

/// One compile of a shader.
struct Sample<'m> {
    shader: &'m Path,
    entry: String,
    gpu: Gpu,
    /// Whether the batch has other GPUs too.
    names_gpu: bool,
    worker: usize,
    start: Instant,
    /// Of the whole compile, timed from outside it.
    nanoseconds: u64,
    /// Of machine code.
    instructions: u32,
    laps: Box<[Lap]>,
}

impl<'m> Sample<'m> {
    fn new(shader: &Shader<'m, '_>, names_gpu: bool) -> Self {
        Self {
            shader: &shader.module.path,
            entry: shader.entries[shader.entry].name.clone(),
            gpu: shader.compiled.kernel.gpu,
            names_gpu,
            // The main thread compiles only when there is no pool.
            worker: rayon::current_thread_index().unwrap_or(0),
            start: shader.start,
            nanoseconds: shader.time.as_nanos() as u64,
            instructions: shader.compiled.statistics.instructions,
            laps: shader.compiled.laps.into(),
        }
    }

    /// Pass by pass, because an interruption seldom hits the same pass twice. The starts lose their meaning.
    fn keep_faster(&mut self, again: &Self) {
        // Files may change between the runs.
        if (self.shader, &self.entry, self.gpu, self.laps.len())
            != (again.shader, &again.entry, again.gpu, again.laps.len())
        {
            return;
        }
        let between_passes = self.nanoseconds - self.in_passes();
        self.laps
            .iter_mut()
            .zip(&again.laps)
            .for_each(|(lap, other)| lap.nanoseconds = lap.nanoseconds.min(other.nanoseconds));
        self.nanoseconds = self.in_passes() + between_passes.min(again.nanoseconds - again.in_passes());
    }

    fn in_passes(&self) -> u64 {
        self.laps.iter().map(|lap| lap.nanoseconds).sum()
    }

    fn title(&self) -> String {
        let entry = if self.entry == "main" { String::new() } else { format!(" {:?}", self.entry) };
        let gpu = if self.names_gpu { format!(" for {}", self.gpu) } else { String::new() };
        format!("{}{entry}{gpu}", self.shader.display())
    }
}

pub fn main(args: &Args) -> Result<ExitCode> {
    outputs::check_apart(args.job.inputs.iter(), &args.trace)?;
    let (modules, mut tally) = args.job.find()?;
    if args.runs > 1 {
        modules.iter().filter_map(Module::file).try_for_each(|path| files::check_rereadable(path, "--runs"))?;
    }
    let names_gpu = tally.gpus().len() > 1;
    let batch = Batch {
        code: &args.job.code,
        options: Options { time_passes: true, ..args.job.options()? },
        workers: args.job.workers(),
        emit: &|shader| Ok(Sample::new(shader, names_gpu)),
        shows_progress: true,
    };
    let mut samples = tally.sift(args.job.run(&batch, &modules));
    if let Some(path) = args.trace.as_ref().filter(|_| !tally.is_in_vain()) {
        timeline::write(path, &samples)?;
    }
    for _ in 1..args.runs {
        for (best, again) in samples.iter_mut().zip(args.job.run(&batch, &modules).into_iter().flatten()) {
            best.keep_faster(&again);
        }
    }
    let summary = Summary::new(&samples, args.slowest);
    if args.json {
        messages::print(format!("{:#}\n", report::json(&summary)).as_bytes())?;
    } else if !samples.is_empty() {
        messages::print(report::text(&summary)?.as_bytes())?;
    }
    Ok(tally.conclude())
}

/// The instructions that a pass had to handle. Inlining and unrolling give out more than they take in.
fn work(lap: &Lap) -> u32 {
    lap.instructions_in.max(lap.instructions_out).max(1)
}

/// The `count` slowest, slowest first.
fn slowest<'a, 'm>(samples: &'a [Sample<'m>], count: usize) -> Vec<&'a Sample<'m>> {
    let mut ranked: Vec<_> = samples.iter().collect();
    ranked.sort_by_key(|sample| std::cmp::Reverse(sample.nanoseconds));
    ranked.truncate(count);
    ranked
}
