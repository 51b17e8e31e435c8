//! `latency`: our static estimate of one wave's cycles, taken from ACO's code and from ours.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use serde::Serialize;
use wavesmith::emit::estimate;
use wavesmith::object::Stage;

use crate::corpus::{self, Entry, Selection};
use crate::scene::shader::{self, Shader};
use crate::{aco::Listing, process};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// List the N shaders that lose most
    #[arg(long, value_name = "N", default_value_t = 0)]
    worst: usize,
    /// Write a row for each shader
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
}

#[derive(Serialize)]
struct Row<'a> {
    suite: &'a str,
    shader: &'a str,
    stage: &'static str,
    our_latency: u32,
    aco_latency: u32,
    our_inverse_throughput: u32,
    aco_inverse_throughput: u32,
}

impl Row<'_> {
    fn latency(&self) -> f64 {
        f64::from(self.our_latency) / f64::from(self.aco_latency)
    }

    fn inverse_throughput(&self) -> f64 {
        f64::from(self.our_inverse_throughput) / f64::from(self.aco_inverse_throughput)
    }
}

fn measure<'a>(entry: &'a Entry, selection: &Selection) -> Result<Row<'a>> {
    let shader = Shader::read(&entry.path)?;
    let machine = selection.gpu.generation().with(selection.wave);
    let ours = estimate(&shader.compile(&selection.options())?.code, machine)?;
    let aco = Listing::compile_alone(&shader, selection.gpu, selection.wave)?;
    let aco = estimate(&aco.code, machine).context("ACO's code")?;
    Ok(Row {
        suite: &entry.suite,
        shader: &entry.name,
        stage: entry.stage.name(),
        our_latency: ours.latency,
        aco_latency: aco.latency,
        our_inverse_throughput: ours.inverse_throughput,
        aco_inverse_throughput: aco.inverse_throughput,
    })
}

fn print_line(name: &str, rows: &[&Row]) {
    let latency = corpus::geometric_mean(rows.iter().map(|row| row.latency()));
    let throughput = corpus::geometric_mean(rows.iter().map(|row| row.inverse_throughput()));
    println!("{name:22}{:>8}{latency:>9.3}{throughput:>20.3}", rows.len());
}

fn print_groups(rows: &[Row], name: fn(&Row) -> String) {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    rows.iter().for_each(|row| groups.entry(name(row)).or_default().push(row));
    groups.iter().for_each(|(name, rows)| print_line(name, rows));
}

pub fn run(args: &Args) -> Result<()> {
    let entries = args.selection.chosen(&[Stage::Vertex, Stage::Fragment])?;
    let row = |entry| match process::catch(|| measure(entry, &args.selection)) {
        Err(error) if shader::is_unsupported(&error) => None,
        row => Some(row.with_context(|| entry.to_string())),
    };
    let mut rows: Vec<_> = entries.par_iter().with_max_len(1).filter_map(row).collect::<Result<_>>()?;
    ensure!(!rows.is_empty(), "we compile none of these shaders");
    println!("                       shaders  latency  inverse_throughput");
    print_groups(&rows, |row| format!("{} {}", row.suite, row.stage));
    print_groups(&rows, |row| row.stage.into());
    print_groups(&rows, |_| "all".into());
    if let Some(path) = &args.csv {
        corpus::write_csv(path, &rows)?;
    }
    rows.sort_by(|a, b| b.latency().total_cmp(&a.latency()));
    for row @ Row { suite, shader, our_latency, aco_latency, .. } in rows.iter().take(args.worst) {
        println!("{:.3}: {our_latency:>7} against {aco_latency:>7}  {suite}/{shader}", row.latency());
    }
    Ok(())
}
