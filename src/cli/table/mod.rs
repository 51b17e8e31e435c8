//! The statistics of a batch, as CSV, as JSON or for reading.

pub mod fossilize;
pub mod sheet;

use std::{
    borrow::Cow,
    fmt::{self, Display, Write as _},
    io::Write as _,
    path::Path,
};

use anyhow::Result;
use wavesmith::Statistics;

use crate::cli::{batch::Shader, files, messages};

pub const TEXTS: [&str; 4] = ["shader", "entry", "stage", "gpu"];

/// A shader that compiled.
pub struct Row<'a> {
    /// In the order of [`TEXTS`].
    pub texts: [Cow<'a, str>; TEXTS.len()],
    pub wave: u32,
    pub microseconds: f64,
    pub counts: [u32; Statistics::COUNT_NAMES.len()],
    pub code_hash: u64,
}

/// The columns that fit a terminal, in the order of [`columns`].
const BRIEF: [&str; 12] = [
    "shader",
    "entry",
    "gpu",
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

/// In the order of [`Row`]'s fields.
pub fn columns() -> impl Iterator<Item = &'static str> {
    let counts = Statistics::COUNT_NAMES.iter().copied();
    TEXTS.into_iter().chain(["wave", "compile_us"]).chain(counts).chain(["code_hash"])
}

enum Cell<'a> {
    Text(&'a str),
    Count(u32),
    Microseconds(f64),
    Hash(u64),
}

impl Display for Cell<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            Self::Count(count) => count.fmt(f),
            Self::Microseconds(time) => write!(f, "{time:?}"),
            // With the prefix, no spreadsheet rounds it as a number.
            Self::Hash(hash) => write!(f, "{hash:#018x}"),
        }
    }
}

impl<'m> Row<'m> {
    pub fn new(shader: &Shader<'m, '_>) -> Self {
        let (entry, kernel) = (&shader.entries[shader.entry], shader.compiled.kernel);
        let path = shader.module.path.to_string_lossy();
        Self {
            texts: [path, entry.name.clone().into(), entry.stage.into(), kernel.gpu.name().into()],
            wave: kernel.wave.lanes(),
            microseconds: (shader.time.as_nanos() / 100) as f64 / 10.0,
            counts: shader.compiled.statistics.counts(),
            code_hash: shader.compiled.statistics.code_hash,
        }
    }

    pub fn gpu(&self) -> &str {
        &self.texts[3]
    }

    fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        (self.texts.iter().map(|text| Cell::Text(text)))
            .chain([Cell::Count(self.wave), Cell::Microseconds(self.microseconds)])
            .chain(self.counts.map(Cell::Count))
            .chain([Cell::Hash(self.code_hash)])
    }
}

/// Whether a spreadsheet would run the text, so that CSV puts a `'` before it. Those that it has already do not count,
/// which lets a reader take the added one off.
pub fn is_formula(text: &str) -> bool {
    text.trim_start_matches('\'').trim_start().starts_with(['=', '+', '-', '@'])
}

/// `-` is the standard output; otherwise the extension chooses the format.
pub fn write(path: &Path, mut rows: Vec<&Row>) -> Result<()> {
    // The one order that joined shards can have too.
    rows.sort_by(|a, b| (Path::new(&*a.texts[0]), a.gpu()).cmp(&(Path::new(&*b.texts[0]), b.gpu())));
    if path == Path::new("-") {
        messages::print(aligned(&rows)?.as_bytes())
    } else if files::has_extension(path, "json") {
        files::write(path, &json(&rows)?)
    } else {
        files::write(path, &csv(&rows)?)
    }
}

fn csv(rows: &[&Row]) -> Result<Vec<u8>> {
    let (mut table, mut field) = (csv::Writer::from_writer(Vec::new()), String::new());
    table.write_record(columns())?;
    for row in rows {
        for cell in row.cells() {
            field.clear();
            field.extend(matches!(cell, Cell::Text(text) if is_formula(text)).then_some('\''));
            write!(field, "{cell}")?;
            table.write_field(&field)?;
        }
        table.write_record(None::<&str>)?;
    }
    Ok(table.into_inner()?)
}

/// An array with an object on each line.
fn json(rows: &[&Row]) -> Result<Vec<u8>> {
    let keys: Vec<_> =
        (0..).zip(columns()).map(|(i, name)| format!("{}{name:?}:", if i == 0 { '{' } else { ',' })).collect();
    let mut text = b"[".to_vec();
    for (index, row) in rows.iter().enumerate() {
        text.extend(if index == 0 { "\n" } else { ",\n" }.bytes());
        for (key, cell) in keys.iter().zip(row.cells()) {
            text.extend(key.as_bytes());
            match cell {
                Cell::Text(cell) => serde_json::to_writer(&mut text, cell)?,
                Cell::Hash(_) => write!(text, "\"{cell}\"")?,
                number => write!(text, "{number}")?,
            }
        }
        text.push(b'}');
    }
    text.extend(b"\n]\n");
    Ok(text)
}

fn aligned(rows: &[&Row]) -> Result<String> {
    let has_several_gpus = rows.iter().any(|row| row.gpu() != rows[0].gpu());
    let headings = Vec::from_iter(BRIEF.into_iter().filter(|&name| has_several_gpus || name != "gpu"));
    let is_shown: Vec<bool> = columns().map(|name| headings.contains(&name)).collect();
    let shown = |row: &&Row| {
        let cells = row.cells().zip(&is_shown).filter(|cell| *cell.1);
        cells.map(|cell| messages::one_line(&cell.0.to_string())).collect()
    };
    let lines: Vec<Vec<String>> =
        std::iter::once(headings.iter().map(|&name| name.into()).collect()).chain(rows.iter().map(shown)).collect();
    let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
    let widths = Vec::from_iter((0..headings.len()).map(width));
    let mut text = String::new();
    for line in &lines {
        write!(text, "{:2$}  {:3$}", line[0], line[1], widths[0], widths[1])?;
        for (number, width) in line.iter().zip(&widths).skip(2) {
            write!(text, "  {number:>width$}")?;
        }
        text.push('\n');
    }
    Ok(text)
}
