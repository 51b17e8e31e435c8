//! The figures of `bench`, for reading and as JSON.

use std::fmt::Write;

use anyhow::Result;
use serde_json::{Value, json};
use wavesmith::object::Stage;
use wavesmith::timing::{Stall, Timing, Unit};

use super::{Measurement, Run, listing};
use crate::cli::messages::one_line;

/// Smaller shares are left out of the text.
const NEGLIGIBLE: f64 = 0.005;

/// The share of the code's instructions that the timed waves executed.
fn coverage(timing: &Timing) -> f64 {
    let rows = listing::rows(timing);
    rows.iter().filter(|row| row.line.executions > 0).count() as f64 / rows.len().max(1) as f64
}

impl Run {
    pub fn title(&self) -> String {
        let kernel = &self.timing.object.kernel;
        let place = self.line.map(|line| format!("line {line}, ")).unwrap_or_default();
        format!("{place}{} shader {:?}", kernel.stage.name(), kernel.name)
    }
}

/// `ranked` has the fastest first.
pub fn text(name: &str, ranked: &[Measurement], is_sweep: bool, with_listing: bool) -> Result<String> {
    let (best, mut out) = (&ranked[0], String::new());
    if is_sweep {
        table(ranked, &mut out)?;
    }
    let (parameters, gpu) = (best.chief().parameters(), best.chief().object.kernel.gpu);
    let subject = one_line(format!("{name} {}", best.variant.label).trim_end());
    writeln!(out, "{subject}: {gpu}, modelled as a {} at {} MHz", parameters.card, parameters.megahertz)?;
    for input in &best.made_up {
        writeln!(out, "made up       {input}")?;
    }
    for run in &best.runs {
        writeln!(out)?;
        run_text(run, &mut out)?;
        listing::worst_lines(run, &mut out)?;
        if with_listing {
            listing::text(run, &mut out)?;
        }
    }
    if best.runs.len() > 1 {
        let (cycles, time, instructions) = (best.cycles(), best.microseconds(), best.instructions());
        writeln!(out, "\nin all        {cycles} cycles, {time:.3} µs, {instructions} instructions")?;
    }
    Ok(out)
}

fn table(ranked: &[Measurement], out: &mut String) -> Result<()> {
    writeln!(
        out,
        "rank        cycles          µs  ratio  instructions  VGPRs  waves  limit       busiest         variant"
    )?;
    for (rank, measurement) in (1..).zip(ranked) {
        let (chief, time) = (measurement.chief(), measurement.microseconds());
        writeln!(
            out,
            "{rank:4}  {:12}  {time:10.3}  {:5.2}  {:12}  {:5}  {:5}  {:10}  {:14}  {}",
            measurement.cycles(),
            measurement.cycles().max(1) as f64 / ranked[0].cycles().max(1) as f64,
            measurement.instructions(),
            chief.object.kernel.vgprs,
            chief.waves_per_simd,
            chief.limit.name(),
            chief.busiest_unit().name(),
            one_line(&measurement.variant.label),
        )?;
    }
    Ok(writeln!(out)?)
}

fn run_text(run: &Run, out: &mut String) -> Result<()> {
    let (timing, kernel) = (&run.timing, &run.timing.object.kernel);
    let Timing { cycles, instructions, groups, processors, groups_per_processor, timed_groups, .. } = *timing;
    let (things, [x, y, z]) = (
        if kernel.stage == Stage::Compute {
            "workgroups"
        } else if kernel.stage == Stage::Vertex {
            "subgroups"
        } else {
            "waves"
        },
        kernel.workgroup_size,
    );
    let shape = if kernel.stage == Stage::Compute { format!(" of {x}x{y}x{z}") } else { String::new() };
    let (lanes, vgprs, lds) = (kernel.wave.lanes(), kernel.vgprs, kernel.lds_bytes);
    writeln!(out, "{}: wave{lanes}, {vgprs} VGPRs, {lds} bytes of LDS", run.title())?;
    if run.repeats > 1 {
        writeln!(out, "repeats       {}; the next three lines are sums, and the rest is of the first", run.repeats)?;
    }
    writeln!(out, "cycles        {cycles}\ntime          {:.3} µs", timing.microseconds())?;
    let executed = timing.executed_groups;
    let scaled = if executed < groups { format!(", scaled from {executed} {things}") } else { String::new() };
    writeln!(out, "instructions  {instructions}{scaled}; {:.0}% of the code ran", 100.0 * coverage(timing))?;
    writeln!(out, "{things:14}{groups}{shape}, shared by {processors} of the workgroup processors")?;
    if timed_groups < groups {
        let scaled = if timed_groups < groups_per_processor { ", and scaled" } else { "" };
        writeln!(out, "sample        {timed_groups} of one processor's {groups_per_processor} were timed{scaled}")?;
    }
    writeln!(out, "occupancy     {} waves on a SIMD, limited by {}", timing.waves_per_simd, timing.limit.name())?;
    writeln!(out, "busiest       {}", shares(Unit::ALL.map(|unit| (unit.name(), timing.utilization(unit)))))?;
    let (stalls, issues) = (timing.stalls(), timing.lines.iter().map(|line| line.executions).sum::<u64>());
    let total = stalls.iter().sum::<u64>();
    let causes = shares(Stall::ALL.map(|cause| (cause.name(), stalls[cause] as f64 / total.max(1) as f64)));
    Ok(writeln!(out, "stalls        {:.1} cycles for each instruction: {causes}", total as f64 / issues.max(1) as f64)?)
}

/// Largest first.
fn shares<const N: usize>(mut parts: [(&str, f64); N]) -> String {
    parts.sort_by(|a, b| b.1.total_cmp(&a.1));
    let shown = parts.iter().enumerate().take_while(|&(rank, part)| rank == 0 || part.1 >= NEGLIGIBLE);
    shown.map(|(_, (name, share))| format!("{name} {:.0}%", 100.0 * share)).collect::<Vec<_>>().join(", ")
}

pub fn json(name: &str, ranked: &[Measurement], is_sweep: bool, with_listing: bool) -> Value {
    let mut object = measurement_json(name, &ranked[0], with_listing);
    if is_sweep {
        object["sweep"] = ranked.iter().map(|measurement| measurement_json(name, measurement, false)).collect();
    }
    object
}

fn measurement_json(name: &str, measurement: &Measurement, with_listing: bool) -> Value {
    let chief = measurement.chief();
    json!({
        "input": name,
        "variant": measurement.variant.label,
        "gpu": chief.object.kernel.gpu.name(),
        "megahertz": chief.parameters().megahertz,
        "cycles": measurement.cycles(),
        "microseconds": measurement.microseconds(),
        "instructions": measurement.instructions(),
        "made_up": measurement.made_up,
        "runs": measurement.runs.iter().map(|run| run_json(run, with_listing)).collect::<Value>(),
    })
}

fn run_json(run: &Run, with_listing: bool) -> Value {
    let Run { line, repeats, timing, .. } = run;
    let (kernel, stalls) = (&timing.object.kernel, timing.stalls());
    let mut object = json!({
        "line": line,
        "repeats": repeats,
        "entry": kernel.name,
        "stage": kernel.stage.name(),
        "wave": kernel.wave.lanes(),
        "vgprs_used": kernel.vgprs,
        "lds_bytes": kernel.lds_bytes,
        "cycles": timing.cycles,
        "instructions": timing.instructions,
        "coverage": coverage(timing),
        "groups": timing.groups,
        "executed_groups": timing.executed_groups,
        "processors": timing.processors,
        "groups_per_processor": timing.groups_per_processor,
        "timed_groups": timing.timed_groups,
        "timed_cycles": timing.timed_cycles,
        "resident_waves_per_simd": timing.waves_per_simd,
        "occupancy_limit": timing.limit.name(),
        "busiest_unit": timing.busiest_unit().name(),
        "utilization": Unit::ALL.iter().map(|&unit| (unit.name(), timing.utilization(unit))).collect::<Value>(),
        "stalls": Stall::ALL.iter().map(|&cause| (cause.name(), stalls[cause])).collect::<Value>(),
        "source_lines": listing::lines_json(run),
    });
    if with_listing {
        object["listing"] = listing::json(run);
    }
    object
}
