//! The statistics of a batch, as CSV, as JSON or for reading.

use std::{fmt::Write, path::Path, time::Duration};

use anyhow::Result;
use serde_json::{Map, Value};
use wavesmith::{EntryPoint, Gpu, Statistics, isa::WaveSize};

use super::{files, messages};

/// A shader that compiled.
pub struct Row<'a> {
    pub shader: &'a Path,
    pub entry: EntryPoint,
    pub gpu: Gpu,
    pub wave: WaveSize,
    pub time: Duration,
    pub statistics: Statistics,
}

/// The columns that fit a terminal.
const BRIEF: [&str; 11] = [
    "shader",
    "entry",
    "wave",
    "compile_us",
    "instructions",
    "code_size",
    "vgprs",
    "spilled_vgprs",
    "scratch_size",
    "lds_size",
    "waves_per_simd",
];

/// In the order of [`Row::cells`].
fn columns() -> impl Iterator<Item = &'static str> {
    let counts = Statistics::COUNT_NAMES.iter().copied();
    ["shader", "entry", "stage", "gpu", "wave", "compile_us"].into_iter().chain(counts).chain(["code_hash"])
}

impl Row<'_> {
    fn cells(&self) -> impl Iterator<Item = Value> {
        let texts =
            [&*self.shader.to_string_lossy(), &self.entry.name, self.entry.stage, self.gpu.name()].map(Value::from);
        let microseconds = (self.time.as_nanos() / 100) as f64 / 10.0;
        (texts.into_iter().chain([self.wave.lanes().into(), microseconds.into()]))
            .chain(self.statistics.counts().map(Value::from))
            // With the prefix, no spreadsheet rounds it as a number.
            .chain([format!("{:#018x}", self.statistics.code_hash).into()])
    }
}

/// `-` is the standard output; otherwise the extension chooses the format.
pub fn write<'a>(path: &Path, rows: impl Iterator<Item = &'a Row<'a>>) -> Result<()> {
    if path == Path::new("-") {
        messages::print(aligned(rows)?.as_bytes())
    } else if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
        files::write(path, &json(rows)?)
    } else {
        files::write(path, &csv(rows)?)
    }
}

fn csv<'a>(rows: impl Iterator<Item = &'a Row<'a>>) -> Result<Vec<u8>> {
    let mut table = csv::Writer::from_writer(Vec::new());
    table.write_record(columns())?;
    for row in rows {
        table.write_record(row.cells().map(|cell| match cell {
            // A spreadsheet would run such a cell as a formula.
            Value::String(text) if text.trim_start().starts_with(['=', '+', '-', '@']) => format!("'{text}"),
            Value::String(text) => text,
            number => number.to_string(),
        }))?;
    }
    Ok(table.into_inner()?)
}

/// An array with an object on each line, built row by row to keep a large batch small.
fn json<'a>(rows: impl Iterator<Item = &'a Row<'a>>) -> Result<Vec<u8>> {
    let mut text = b"[".to_vec();
    for (index, row) in rows.enumerate() {
        text.extend(if index == 0 { "\n" } else { ",\n" }.bytes());
        serde_json::to_writer(&mut text, &Map::from_iter(columns().map(String::from).zip(row.cells())))?;
    }
    text.extend(b"\n]\n");
    Ok(text)
}

fn aligned<'a>(rows: impl Iterator<Item = &'a Row<'a>>) -> Result<String> {
    let shown = |row: &Row| {
        let cells: Vec<_> = columns().zip(row.cells()).collect();
        BRIEF.map(|name| match cells.iter().find(|cell| cell.0 == name).map(|cell| &cell.1) {
            Some(Value::String(text)) => messages::one_line(text),
            number => number.map(Value::to_string).unwrap_or_default(),
        })
    };
    let lines: Vec<_> = std::iter::once(BRIEF.map(String::from)).chain(rows.map(shown)).collect();
    let widths: [usize; BRIEF.len()] =
        std::array::from_fn(|column| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0));
    let mut text = String::new();
    for [shader, entry, numbers @ ..] in &lines {
        write!(text, "{shader:0$}  {entry:1$}", widths[0], widths[1])?;
        for (number, width) in numbers.iter().zip(&widths[2..]) {
            write!(text, "  {number:>width$}")?;
        }
        text.push('\n');
    }
    Ok(text)
}
