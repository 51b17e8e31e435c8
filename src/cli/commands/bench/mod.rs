//! `wavesmith bench`. `docs/timing.md` describes the model behind it.

mod listing;
mod report;
mod script;
mod subject;
mod sweep;
mod timeline;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use wavesmith::timing::{self, Timing};
use wavesmith::{lines::SourceLines, panics};

use crate::cli::{
    files,
    inputs::script::{OWN_DISPATCH, OWN_SOURCES, is_script},
    launch::{self, LaunchOptions},
    messages,
    options::code::CommonOptions,
    outputs,
};
use subject::Subject;
use sweep::{Sweep, Variant};

#[derive(clap::Args)]
pub struct Args {
    /// A SPIR-V module, a source, an AMDHSA code object or an Amber script
    #[arg(value_name = "SHADER|CODE.elf|SCRIPT.amber")]
    input: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Add each instruction's executions and stall cycles
    #[arg(long)]
    listing: bool,
    /// Write each wave's instructions and stalls, for ui.perfetto.dev
    #[arg(long, value_name = "FILE.json")]
    timeline: Option<PathBuf>,
    /// Time this many workgroups on one workgroup processor [default: enough to fill it up to 8 times]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    sample: Option<u64>,
    /// Share the work among this many workgroup processors [default: the card's]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1024))]
    processors: Option<u32>,
    /// For the inputs that are made up
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// In place of --groups: dispatch as many workgroups as cover this many invocations
    #[arg(long, value_name = "X,Y,Z", value_parser = launch::parse_groups, conflicts_with = "groups")]
    invocations: Option<[u32; 3]>,
    /// For a code object that takes any workgroup size [default: its largest]
    #[arg(long, value_name = "X,Y,Z", value_parser = launch::parse_groups)]
    workgroup_size: Option<[u32; 3]>,
    /// Compile each vertex shader of a script for its fragment shader, without the outputs that it does not read
    #[arg(long)]
    link: bool,
    #[command(flatten)]
    launch: LaunchOptions,
    #[command(flatten)]
    sweep: Sweep,
    #[command(flatten)]
    code: CommonOptions,
}

/// One dispatch, or one stage of a draw.
struct Run {
    /// Of a script's command.
    line: Option<usize>,
    /// How often the command ran. The cycles and instructions are sums; the other figures are of the first time.
    repeats: u64,
    timing: Timing,
    source: SourceLines,
}

/// All that one variant ran.
struct Measurement {
    variant: Variant,
    made_up: Vec<String>,
    runs: Vec<Run>,
}

impl Measurement {
    fn total(&self, part: fn(&Timing) -> u64) -> u64 {
        self.runs.iter().map(|run| part(&run.timing)).fold(0, u64::saturating_add)
    }

    fn cycles(&self) -> u64 {
        self.total(|timing| timing.cycles)
    }

    fn instructions(&self) -> u64 {
        self.total(|timing| timing.instructions)
    }

    fn microseconds(&self) -> f64 {
        self.runs.iter().map(|run| run.timing.microseconds()).sum()
    }

    /// The run that takes longest.
    fn chief(&self) -> &Timing {
        self.runs.iter().map(|run| &run.timing).max_by_key(|timing| timing.cycles).expect("something ran")
    }
}

impl Args {
    fn timing_options(&self) -> timing::Options {
        let timeline = self.timeline.is_some();
        timing::Options { processors: self.processors, sample: self.sample, may_skip: true, timeline }
    }
}

pub fn main(args: &Args) -> Result<ExitCode> {
    let has_shape = args.invocations.is_some() || args.workgroup_size.is_some();
    match is_script(&args.input) {
        true if has_shape || args.launch.describes_a_dispatch() || args.code.entry.is_some() => {
            messages::misuse(OWN_DISPATCH)
        }
        true if args.code.sources.are_given() => messages::misuse(OWN_SOURCES),
        false if args.link => messages::misuse("--link is for a script, whose name ends in .amber"),
        _ => {}
    }
    let name = args.input.display().to_string();
    outputs::check_apart(args.launch.files().chain([&args.input]), &args.timeline)?;
    let subject = panics::catch(|| Subject::load(args)).context(name.clone())?;
    let (variants, mut ranked) = (args.sweep.variants()?, Vec::<Measurement>::new());
    if variants.len() > 1 {
        args.launch.files().try_for_each(|path| files::check_rereadable(path, "a sweep"))?;
    }
    for variant in &variants {
        match panics::catch(|| subject.measure(args, variant)) {
            Ok(measurement) => ranked.push(measurement),
            Err(cause) if variants.len() > 1 => messages::report(format_args!("{name}, {}: {cause:#}", variant.label)),
            Err(cause) => return Err(cause.context(name)),
        }
        ranked.sort_by(|a, b| a.microseconds().total_cmp(&b.microseconds()));
        // Only the winner's are written.
        ranked.iter_mut().skip(1).flat_map(|loser| &mut loser.runs).for_each(|run| run.timing.timelines = Vec::new());
    }
    let Some(best) = ranked.first() else { return Ok(ExitCode::FAILURE) };
    if let Some(path) = &args.timeline {
        timeline::write(path, &best.runs)?;
    }
    let is_sweep = variants.len() > 1;
    let text = match args.json {
        true => format!("{:#}\n", report::json(&name, &ranked, is_sweep, args.listing)),
        false => report::text(&name, &ranked, is_sweep, args.listing)?,
    };
    messages::print(text.as_bytes())?;
    Ok(if ranked.len() == variants.len() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
