//! What the page shows of one shader, beyond its row of the table.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::{Value, json};
use wavesmith::{Compiled, isa, isa::Decoded, lines::SourceLines};

use super::{html::Blobs, live::Pressure, occupancy::Occupancy};

/// Facts of instructions stand in an array each, which compresses best.
pub fn json(
    compiled: &Compiled,
    program: &[(usize, Decoded)],
    lines: &SourceLines,
    pressure: &Pressure,
    occupancy: &Occupancy,
    blobs: &Blobs,
) -> Result<Value> {
    let places = || program.iter().filter(|_| !lines.is_empty()).map(|instruction| lines.place(instruction.0));
    // Only files that the code comes from are passed on, each once for all the shaders that share it.
    let used = Vec::from_iter(BTreeSet::from_iter(places().flatten().map(|place| place.file)));
    let file = |&file: &usize| {
        let file = &lines.files()[file];
        Ok(json!({ "name": file.name, "lines": blobs.add(&json!(Vec::from_iter(&file.lines)))? }))
    };
    let kernel = compiled.kernel;
    let step = occupancy
        .step
        .map(|step| json!({ "waves": step.waves, "vgprs": step.vgprs, "lds_over": kernel.lds_bytes - step.lds_bytes }));
    Ok(json!({
        "workgroup": kernel.workgroup_size,
        "lds_used": kernel.lds_bytes,
        "most_waves": occupancy.most,
        "step": step,
        "peak": pressure.peak,
        "writers": pressure.writers,
        "files": used.iter().map(file).collect::<Result<Value>>()?,
        "file": Value::from_iter(places().map(|place| used.binary_search(&place?.file).ok())),
        "line": Value::from_iter(places().map(|place| place.map(|place| place.line))),
        "dwords": Value::from_iter(program.iter().map(|instruction| instruction.1.words)),
        "vgprs": pressure.vgprs,
        "sgprs": pressure.sgprs,
        "listing": isa::disassemble(compiled.code, kernel.machine())?,
    }))
}
