//! The shaders of BEFORE or of AFTER, read from a table or compiled.

use std::{collections::BTreeSet, path::Path, process::ExitCode, sync::OnceLock};

use anyhow::{Result, ensure};
use wavesmith::object::Kernel;

use super::metric::Metric;
use crate::cli::{
    batch::{self, Batch, job::Job},
    inputs,
    outputs::listing::listing,
    table::{
        Row,
        sheet::{self, Cell, Columns},
    },
};

/// The columns before those of the metrics.
const LABELS: [&str; 8] = ["shader", "pipeline_hash", "entry", "stage", "gpu", "wave", "code_hash", "hash"];
/// Fossilize's other headings differ from ours in spelling alone.
const ALIASES: &[(&str, &str)] = &[
    ("database", "shader"),
    ("executable_name", "stage"),
    ("subgroup_size", "wave"),
    ("subgroups_per_simd", "waves_per_simd"),
];
const WHOLE_HASH: &str = "the whole hash; have the spreadsheet take that column as text";

/// What a table does not say is empty or `None`.
pub struct Shader {
    /// With `/` between its components.
    pub path: String,
    pub entry: String,
    pub stage: String,
    pub gpu: String,
    pub wave: Option<u32>,
    /// Ours and the driver's, which do not compare with each other.
    pub hashes: [Option<u64>; 2],
    pub values: [Option<u32>; Metric::COUNT],
}

pub struct Side {
    pub shaders: Vec<Shader>,
    /// Of a folder: what its paths start with. A table does not tell.
    pub folder: Option<String>,
    /// Of a file that holds one shader.
    pub listing: Option<String>,
    pub is_table: bool,
    pub has_failures: bool,
}

impl Side {
    pub fn load(path: &Path, job: &mut Job, reads_time: bool) -> Result<Self> {
        if path.is_dir() || inputs::is_shader_input(path) {
            return compile(path, job);
        }
        ensure!(!job.is_sharded(), "--shard cannot split the table {}; join the shards' tables first", path.display());
        let (mut side, wanted) = (read(path, reads_time)?, job.code.gpus.given());
        if side.gpus().len() > 1 && !wanted.is_empty() {
            side.shaders.retain(|shader| wanted.iter().any(|gpu| gpu.name() == shader.gpu));
            ensure!(!side.shaders.is_empty(), "{} has no row for a GPU that --gpu names", path.display());
        }
        Ok(side)
    }

    /// Empty for a table that does not tell.
    pub fn gpus(&self) -> BTreeSet<&str> {
        self.shaders.iter().map(|shader| &*shader.gpu).filter(|gpu| !gpu.is_empty()).collect()
    }
}

fn compile(path: &Path, job: &mut Job) -> Result<Side> {
    job.inputs = vec![path.to_owned()];
    let (modules, mut tally) = job.find()?;
    let first: OnceLock<(Kernel, Vec<u32>)> = OnceLock::new();
    let emit = |shader: &batch::Shader| {
        first.get_or_init(|| (shader.compiled.kernel.clone(), shader.compiled.code.to_vec()));
        Ok(Shader::from(Row::new(shader)))
    };
    let batch =
        Batch { code: &job.code, options: job.options()?, workers: job.workers(), emit: &emit, shows_progress: true };
    let shaders = tally.sift(job.run(&batch, &modules));
    let folder = path.is_dir().then(|| portable(&path.join("").to_string_lossy()));
    let only = first.get().filter(|_| shaders.len() == 1 && folder.is_none());
    let listing = only.map(|(kernel, code)| listing(kernel, code, &Default::default())).transpose()?;
    Ok(Side { shaders, folder, listing, is_table: false, has_failures: tally.conclude() != ExitCode::SUCCESS })
}

impl From<Row<'_>> for Shader {
    fn from(row: Row) -> Self {
        let [path, entry, stage, gpu] = row.texts.map(String::from);
        let mut values = std::array::from_fn(|index| row.counts.get(index).copied());
        values[Metric::TIME.index()] = Some(row.microseconds.round() as u32);
        Self {
            path: portable(&path),
            entry,
            stage,
            gpu,
            wave: Some(row.wave),
            hashes: [Some(row.code_hash), None],
            values,
        }
    }
}

/// A table may come from Windows.
fn portable(path: &str) -> String {
    path.replace('\\', "/")
}

fn read(path: &Path, reads_time: bool) -> Result<Side> {
    let names = LABELS.into_iter().chain(Metric::all().map(Metric::name)).collect();
    let mut sheet =
        sheet::read(path, &Columns { names, required: 1, aliases: ALIASES }, |cells| row(cells, reads_time))?;
    // A spreadsheet's row of sums would double ours.
    sheet.rows.retain(|row| !(row.stage.is_empty() && row.path.trim().eq_ignore_ascii_case("total")));
    Ok(Side { shaders: sheet.rows, folder: None, listing: None, is_table: true, has_failures: false })
}

fn row(cells: &[Cell], reads_time: bool) -> Result<Shader> {
    fn optional<'a, T>(cell: Cell<'a>, parse: impl Fn(Cell<'a>) -> Result<T>) -> Result<Option<T>> {
        (!cell.is_blank()).then(|| parse(cell)).transpose()
    }
    let [shader, pipeline, entry, stage, gpu, wave, code_hash, hash] = std::array::from_fn(|index| cells[index]);
    ensure!(!shader.is_blank(), "it names no shader");
    let mut path = portable(shader.text);
    if !pipeline.is_blank() {
        path = format!("{path}/{}", pipeline.parse(WHOLE_HASH, pipeline_name)?);
    }
    let mut values = [None; Metric::COUNT];
    for (metric, &cell) in Metric::all().zip(&cells[LABELS.len()..]) {
        values[metric.index()] = match metric {
            Metric::TIME if !reads_time => None,
            Metric::TIME => optional(cell, Cell::microseconds)?.map(|time| time.round() as u32),
            _ => optional(cell, Cell::count)?,
        };
    }
    // Older versions of RADV say "Vertex Shader".
    let stage = stage.text.trim().to_ascii_lowercase();
    Ok(Shader {
        path,
        entry: entry.text.into(),
        stage: stage.trim_end_matches(" shaders").trim_end_matches(" shader").into(),
        gpu: gpu.text.trim().to_ascii_lowercase(),
        wave: optional(wave, Cell::count)?,
        hashes: [
            optional(code_hash, Cell::code_hash)?,
            optional(hash, |cell| cell.parse(WHOLE_HASH, |text| text.parse().ok()))?,
        ],
        values,
    })
}

/// Of a hash that looks like a number, a spreadsheet drops the leading zeros, or makes `1.23E+15`.
fn pipeline_name(text: &str) -> Option<String> {
    let is_rounded = text.contains('+') && text.replace(',', ".").parse::<f64>().is_ok();
    (!is_rounded).then(|| u64::from_str_radix(text, 16).map_or_else(|_| text.into(), |hash| format!("{hash:016x}")))
}
