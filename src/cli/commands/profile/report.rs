//! The figures of `profile`, for reading and as JSON.

use std::fmt::{self, Write};

use anyhow::Result;
use serde_json::{Value, json};

use super::{
    growth::{self, Growth},
    summary::{PassCost, SlowShader, Summary, Totals, ratio},
};
use crate::cli::messages::one_line;

/// The characters of the longest bar.
const BAR_WIDTH: usize = 20;

pub fn text(summary: &Summary) -> Result<String> {
    let &Summary { shaders, instructions, nanoseconds, .. } = summary;
    let (time, each, plural) = (ms(nanoseconds), ratio(nanoseconds, instructions), if shaders == 1 { "" } else { "s" });
    let mut out = format!(
        "{shaders} shader{plural} in {time:.3} ms: {each:.0} ns for each of {instructions} machine instructions\n\n"
    );
    passes(summary, &mut out)?;
    slowest(&summary.slowest, &mut out)?;
    superlinear(&summary.passes, &mut out)?;
    Ok(out)
}

fn ms(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e6
}

fn bar(fraction: f64) -> String {
    let eighths = (fraction * 8.0 * BAR_WIDTH as f64).round() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

fn passes(summary: &Summary, out: &mut String) -> fmt::Result {
    writeln!(
        out,
        "pass                   ms   share  {:BAR_WIDTH$}  ns/inst    inst in   inst out      arena  growth",
        ""
    )?;
    let longest = summary.passes.iter().map(|cost| cost.totals.nanoseconds).max().unwrap_or(0);
    let start = |name, time| format!("{name:14}{:11.3}{:7.1}%", ms(time), 100.0 * summary.share(time));
    for PassCost { pass, totals, growth } in &summary.passes {
        let Totals { nanoseconds, instructions_in, instructions_out, arena_bytes, .. } = *totals;
        writeln!(
            out,
            "{}  {:BAR_WIDTH$}{:9.1}{instructions_in:11}{instructions_out:11}{arena_bytes:11}{:>8}",
            start(pass.name(), nanoseconds),
            bar(ratio(nanoseconds, longest)),
            totals.ns_per_instruction(),
            growth.map_or("-".into(), |growth| format!("{:.2}", growth.exponent)),
        )?;
    }
    writeln!(out, "{}", start("all passes", summary.in_passes()))
}

fn slowest(shaders: &[SlowShader], out: &mut String) -> fmt::Result {
    if !shaders.is_empty() {
        writeln!(out, "\n        ms  instructions  slowest pass    share  vs batch  shader")?;
    }
    shaders.iter().try_for_each(|&SlowShader { sample, pass, share, against_batch }| {
        let (time, pass, share, title) =
            (ms(sample.nanoseconds), pass.name(), 100.0 * share, one_line(&sample.title()));
        writeln!(out, "{time:10.3}{:14}  {pass:14}{share:6.0}%{against_batch:9.1}x  {title}", sample.instructions)
    })
}

fn superlinear(passes: &[PassCost], out: &mut String) -> fmt::Result {
    let fitted = || passes.iter().filter_map(|cost| Some((cost.pass.name(), cost.growth?)));
    writeln!(out)?;
    if fitted().next().is_none() {
        let (sizes, least, range) = (growth::LEAST_SIZES, growth::LEAST_INSTRUCTIONS, growth::LEAST_RANGE);
        writeln!(
            out,
            "growth is unknown: it takes {sizes} sizes from {least} instructions up, with a range of {range} times"
        )?;
    } else if !fitted().any(|(_, growth)| growth.is_superlinear()) {
        writeln!(out, "no pass clearly grows faster than its input")?;
    }
    for (pass, growth) in fitted().filter(|(_, growth)| growth.is_superlinear()) {
        let Growth { exponent, standard_error, sizes, smallest, largest } = growth;
        writeln!(
            out,
            "{pass} grows faster than its input: as n^{exponent:.2} ± {standard_error:.2}, over {sizes} sizes from {smallest} to {largest}"
        )?;
    }
    Ok(())
}

pub fn json(summary: &Summary) -> Value {
    let growth = |growth: Growth| {
        json!({
            "exponent": growth.exponent,
            "standard_error": growth.standard_error,
            "sizes": growth.sizes,
            "smallest": growth.smallest,
            "largest": growth.largest,
            "superlinear": growth.is_superlinear(),
        })
    };
    let pass = |cost: &PassCost| {
        json!({
            "pass": cost.pass.name(),
            "runs": cost.totals.runs,
            "ns": cost.totals.nanoseconds,
            "share": summary.share(cost.totals.nanoseconds),
            "ns_per_instruction": cost.totals.ns_per_instruction(),
            "instructions_in": cost.totals.instructions_in,
            "instructions_out": cost.totals.instructions_out,
            "arena_bytes": cost.totals.arena_bytes,
            "growth": cost.growth.map(growth),
        })
    };
    let shader = |slow: &SlowShader| {
        json!({
            "shader": slow.sample.shader.to_string_lossy(),
            "entry": slow.sample.entry,
            "gpu": slow.sample.gpu.name(),
            "ns": slow.sample.nanoseconds,
            "instructions": slow.sample.instructions,
            "pass": slow.pass.name(),
            "share": slow.share,
            "against_batch": slow.against_batch,
        })
    };
    json!({
        "shaders": summary.shaders,
        "instructions": summary.instructions,
        "ns": summary.nanoseconds,
        "share_in_passes": summary.share(summary.in_passes()),
        "passes": summary.passes.iter().map(pass).collect::<Value>(),
        "slowest": summary.slowest.iter().map(shader).collect::<Value>(),
    })
}
