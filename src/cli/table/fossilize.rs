//! The statistics as `fossilize-replay --enable-pipeline-stats` writes them on RADV, for Mesa's `report-fossil.py`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use wavesmith::{Gpu, Statistics};

use super::{Row, is_formula};
use crate::cli::{
    files::{self, has_extension},
    inputs::archive,
    messages, outputs,
};

const FIRST_COLUMNS: [&str; 9] = [
    "Database",
    "Pipeline type",
    "Pipeline hash",
    "PSO wall duration (ns)",
    "PSO duration (ns)",
    "Stage duration (ns)",
    "Executable name",
    "Subgroup size",
    "Hash",
];

/// RADV's name for each of our figures that it has.
const FIGURES: [(&str, &str); 17] = [
    ("SGPRs", "sgprs"),
    ("VGPRs", "vgprs"),
    ("Spilled SGPRs", "spilled_sgprs"),
    ("Spilled VGPRs", "spilled_vgprs"),
    ("Code size", "code_size"),
    ("LDS size", "lds_size"),
    ("Scratch size", "scratch_size"),
    ("Subgroups per SIMD", "waves_per_simd"),
    ("Instructions", "instructions"),
    ("Copies", "copies"),
    ("Branches", "branches"),
    ("Latency", "latency"),
    ("Inverse Throughput", "inverse_throughput"),
    ("VALU", "valu"),
    ("SALU", "salu"),
    ("VMEM", "vmem"),
    ("SMEM", "smem"),
];

/// The table has no column for the GPU, so each of several gets a file: `a.csv` becomes `a.gfx1030.csv`.
pub fn paths(path: &Path, gpus: &[Gpu]) -> Vec<(Gpu, PathBuf)> {
    if let &[only] = gpus {
        return vec![(only, path.into())];
    }
    if path == Path::new("-") {
        messages::misuse("--fossilize-stats writes a table for each GPU, so with several it needs a file's name");
    }
    let own = |gpu: Gpu| path.with_extension(gpu.name()).with_added_extension(path.extension().unwrap_or_default());
    gpus.iter().map(|&gpu| (gpu, own(gpu))).collect()
}

pub fn write(path: &Path, gpu: Gpu, rows: &[&Row]) -> Result<()> {
    let rows = Vec::from_iter(rows.iter().copied().filter(|row| row.gpu() == gpu.name()));
    let places = FIGURES.map(|figure| Statistics::COUNT_NAMES.iter().position(|&name| name == figure.1));
    let mut table = csv::Writer::from_writer(Vec::new());
    table.write_record(FIRST_COLUMNS.into_iter().chain(FIGURES.map(|figure| figure.0)))?;
    let nanoseconds = |row: &&Row| (row.microseconds * 1e3) as u64;
    for pipeline in rows.chunk_by(|a, b| a.texts[0] == b.texts[0]) {
        let whole = pipeline.iter().map(nanoseconds).sum::<u64>().to_string();
        for row in pipeline {
            let (database, name) = names(row);
            let (kind, executable) = match &*row.texts[2] {
                "vertex" => ("GRAPHICS", "Vertex Shader"),
                "fragment" => ("GRAPHICS", "Fragment Shader"),
                _ => ("COMPUTE", "Compute Shader"),
            };
            let (time, wave, hash) = (nanoseconds(row).to_string(), row.wave.to_string(), row.code_hash.to_string());
            for cell in [&database, kind, &name, &whole, &whole, &time, executable, &wave, &hash] {
                table.write_field(format!("{}{cell}", if is_formula(cell) { "'" } else { "" }))?;
            }
            table.write_record(places.map(|place| row.counts[place.expect("a figure's name")].to_string()))?;
        }
    }
    outputs::save(path, &table.into_inner()?)
}

/// An archive and a pipeline's hash. For any other shader, its folder and its file stand in.
fn names(row: &Row) -> (String, String) {
    let (path, entry) = (Path::new(&*row.texts[0]), &row.texts[1]);
    let (folder, name) = (files::folder_of(path), path.file_name().unwrap_or_default().display());
    let is_plain = entry == "main" || has_extension(folder, archive::EXTENSION);
    (folder.display().to_string(), if is_plain { name.to_string() } else { format!("{name}:{entry}") })
}
