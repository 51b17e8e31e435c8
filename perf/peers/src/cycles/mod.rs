//! `cycles`: runs ACO's code and ours for each compute shader in the simulator, on the same data.

mod report;
mod search;
mod time;

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use wavesmith::object::{self, Stage};
use wavesmith::sim::Recording;
use wavesmith::{Compiler, ErrorKind, Options};

use crate::corpus::{self, Entry, Selection};
use crate::scene::shader::{self, Shader};
use crate::{aco, explained, process};

use report::{Row, Verdict};
use search::Subject;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// List the N shaders that lose most
    #[arg(long, value_name = "N", default_value_t = 0)]
    worst: usize,
    /// Compare only outputs and executed instructions
    #[arg(long)]
    no_cycles: bool,
    /// Write a row for each shader
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
}

/// Fills the row as far as it gets. Returns false for a shader that we do not compile.
fn race(entry: &Entry, args: &Args, row: &mut Row) -> Result<bool> {
    let selection = &args.selection;
    let shader = Shader::read(&entry.path)?;
    let wave = shader::required_wave(&entry.name).unwrap_or(selection.wave);
    row.wave = wave.lanes();
    let mut compiler = Compiler::new();
    let compiled = match compiler.compile(&shader.spirv, 0, &Options { wave: Some(wave), ..selection.options() }) {
        Err(error) if error.kind() == ErrorKind::Unsupported => return Ok(false),
        compiled => compiled?,
    };
    let ours = object::read(compiled.object)?;
    let subject = Subject::new(entry, &shader, aco::Pipeline::compile(&[&shader], selection.gpu, wave)?)?;
    let listing = &subject.pipeline.listings[0];
    let key = (&entry.name, &shader.spirv, &listing.code, env!("SEARCH_SOURCES").parse::<u128>()?);
    let found = process::cached("cases", key, || search::find(&subject))?;
    let (mut our_reach, mut their_reach) = (HashSet::new(), HashSet::new());
    for case in &found.cases {
        let mut dispatch = subject.prepare(case);
        let theirs = dispatch.run_aco(&subject, search::STEP_LIMIT).context("ACO's code")?;
        let mine = dispatch.run_ours(&ours, 10 * search::STEP_LIMIT).context("our code")?;
        let contents = [&dispatch.before[..], &theirs.contents, &mine.contents];
        let compare = |as_sets| dispatch.inputs.compare(&[&shader.interface], contents, shader.tolerance(), as_sets);
        let difference = compare(false);
        let cause = explained::cause(&entry.to_string(), difference.wrong_share(), false);
        let verdict = match () {
            _ if theirs.contents == mine.contents => Verdict::Identical,
            _ if difference.wrong == 0 => Verdict::Close,
            _ if listing.has_atomics && compare(true).wrong == 0 => Verdict::SameSets,
            _ if cause.is_some() => Verdict::Explained,
            _ => Verdict::Different,
        };
        if verdict >= Verdict::Explained && verdict > row.verdict {
            row.note = format!("{difference}: {}", cause.map_or(format!("{case:?}"), String::from));
        }
        row.verdict = row.verdict.max(verdict);
        row.largest_error = row.largest_error.max(difference.largest_error);
        row.our_instructions += mine.instructions();
        row.aco_instructions += theirs.instructions();
        our_reach.extend(mine.reached());
        their_reach.extend(theirs.reached());
        if !args.no_cycles {
            let [mine, theirs] = [mine, theirs].map(|mut outcome| outcome.recordings.remove(0));
            let copies = time::copies(&theirs);
            for (sum, recording) in [(&mut row.our_cycles, mine), (&mut row.aco_cycles, theirs)] {
                let Recording { object, .. } = &recording;
                let code = (object.image.clone(), format!("{:?}", object.kernel));
                let key = (key, case, copies, code, env!("MODEL_SOURCES"));
                *sum += process::cached("cycles", key, || Ok(time::cycles(recording, copies)))?;
            }
        }
    }
    row.dispatches = found.cases.len();
    row.our_reach = our_reach.len() as f64 / f64::from(compiled.statistics.instructions);
    row.aco_reach = their_reach.len() as f64 / listing.instructions as f64;
    if found.cases.is_empty() {
        row.note = found.objection.unwrap_or_default();
    }
    Ok(true)
}

pub fn run(args: &Args) -> Result<()> {
    let row = |entry: &Entry| {
        let mut row = Row { suite: entry.suite.clone(), shader: entry.name.clone(), ..Row::default() };
        match process::catch(|| race(entry, args, &mut row)) {
            Ok(compiles) => compiles.then_some(row),
            Err(error) => Some(Row { verdict: Verdict::Failed, note: format!("{error:#}"), ..row }),
        }
    };
    let entries = args.selection.chosen(&[Stage::Compute])?;
    let rows: Vec<_> = entries.par_iter().with_max_len(1).filter_map(row).collect();
    ensure!(!rows.is_empty(), "we compile none of these shaders");
    report::print(&rows, args.worst);
    if let Some(path) = &args.csv {
        corpus::write_csv(path, &rows)?;
    }
    let failures = rows.iter().filter(|row| row.verdict >= Verdict::Different).count();
    ensure!(failures == 0, "{failures} shaders fail, or differ from ACO's");
    Ok(())
}
