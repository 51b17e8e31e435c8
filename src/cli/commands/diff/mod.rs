//! `wavesmith diff`. `docs/diff.md` describes it.

mod comparison;
mod document;
mod listings;
mod metric;
mod pairing;
mod report;
mod side;
mod threshold;

use std::{collections::BTreeSet, path::PathBuf, process::ExitCode};

use anyhow::{Result, ensure};
use clap::ArgAction;
use wavesmith::Gpu;

use crate::cli::{batch::job::Job, messages};
use comparison::Comparison;
use metric::Metric;
use pairing::Pairing;
use report::Report;
use side::Side;
use threshold::Threshold;

/// Whose movers are listed without `--by`. If neither moved, others take their place.
const RANKED: [&str; 2] = ["instructions", "vgprs"];
const MARKDOWN_CONTEXT: usize = 3;

#[derive(clap::Args)]
// The job's one input is AFTER, and then each side in turn.
#[command(mut_arg("inputs", |arg| arg.value_name("AFTER").help("The same, after the change").num_args(1).action(ArgAction::Set)))]
pub struct Args {
    /// A table of statistics, or anything that `compile` takes
    before: PathBuf,
    /// Exit with 1 if a shader gets worse by more than this: vgprs+5%, spilled_vgprs+0, total:instructions+1%, lost
    #[arg(long, value_name = "METRIC+PERCENT%", value_delimiter = ',')]
    fail_on: Vec<Threshold>,
    /// The statistics whose biggest movers are listed [default: instructions,vgprs]
    #[arg(long, value_name = "METRIC,...", value_delimiter = ',')]
    by: Vec<Metric>,
    /// The length of each list of shaders
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    /// Of two shaders' listings, only N equal lines around each change [default: all; 3 in Markdown]
    #[arg(long, value_name = "N")]
    context: Option<usize>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Print Markdown, for a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    #[command(flatten)]
    job: Job,
}

pub fn main(mut args: Args) -> Result<ExitCode> {
    let mut named = args.fail_on.iter().filter_map(Threshold::metric).chain(args.by.iter().copied());
    let has_time = named.any(|metric| metric == Metric::TIME);
    let after = args.job.inputs.remove(0);
    let before = Side::load(&args.before, &mut args.job, has_time)?;
    let after = Side::load(&after, &mut args.job, has_time)?;
    if [&before, &after].iter().any(|side| side.has_failures && side.shaders.is_empty()) {
        return Ok(ExitCode::FAILURE);
    }

    let metrics = Metric::all().filter(|&metric| has_time || metric != Metric::TIME);
    let note = compare_gpus([&before, &after])?;
    let mut comparison = Comparison::new(Pairing::new([&before, &after]), metrics);
    comparison.notes.extend(note);
    let checks: Vec<_> = args.fail_on.iter().map(|threshold| threshold.check(&comparison)).collect();
    let listings = before.listing.as_deref().zip(after.listing.as_deref()).map(|both| listings::align(both.into()));
    let ranked = if args.by.is_empty() { ranked_by_default(&comparison) } else { args.by };
    let report = Report { comparison: &comparison, checks: &checks, ranked, top: args.top, listings };
    let text = if args.json {
        report.json()
    } else if args.markdown {
        document::markdown(&report.blocks(args.context.or(Some(MARKDOWN_CONTEXT))))
    } else {
        document::text(&report.blocks(args.context))
    };
    messages::print(text.as_bytes())?;

    // The report often goes to a file, and the log should say why the job failed.
    let failed: Vec<_> = checks.iter().filter(|check| check.failure.is_some()).collect();
    failed.iter().for_each(|check| messages::report(format_args!("--fail-on {check}")));
    let all_is_well = failed.is_empty() && !before.has_failures && !after.has_failures;
    Ok(if all_is_well { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// A note, if the sides are for different GPUs.
fn compare_gpus(sides: [&Side; 2]) -> Result<Option<String>> {
    let gpus = sides.map(Side::gpus);
    let is_untold = sides.iter().zip(&gpus).any(|(side, gpus)| gpus.is_empty() && !side.shaders.is_empty());
    ensure!(
        !is_untold || gpus.iter().all(|gpus| gpus.len() <= 1),
        "one side has several GPUs, and the other does not name its own; choose one with --gpu"
    );
    // A note is not escaped, so it takes no name from a table that is not one of ours.
    let known =
        |gpus: &BTreeSet<&str>| Vec::from_iter(Gpu::ALL.map(Gpu::name).into_iter().filter(|name| gpus.contains(name)));
    let [before, after] = gpus.each_ref().map(|gpus| known(gpus).join(", "));
    let differ = before != after && !before.is_empty() && !after.is_empty();
    Ok(differ.then(|| format!("BEFORE is for {before}, and AFTER for {after}.")))
}

fn ranked_by_default(comparison: &Comparison) -> Vec<Metric> {
    let moved = comparison.totals.iter().filter(|total| total.has_moved()).map(|total| total.metric);
    let (usual, others): (Vec<_>, Vec<_>) = moved.partition(|metric| RANKED.contains(&metric.name()));
    if usual.is_empty() { others.into_iter().take(RANKED.len()).collect() } else { usual }
}
