//! `wavesmith join`.

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
};

use anyhow::{Result, bail, ensure};

use crate::cli::{
    messages, outputs,
    table::{
        self, Row,
        sheet::{self, Cell, Columns},
    },
};

#[derive(clap::Args)]
pub struct Args {
    /// What `compile --stats` wrote, as CSV or JSON
    #[arg(required = true, value_name = "STATS")]
    parts: Vec<PathBuf>,
    /// Write the table to FILE.csv or FILE.json; - prints the main columns
    #[arg(short, long, alias = "stats", value_name = "FILE", default_value = "-")]
    output: PathBuf,
}

pub fn main(args: &Args) -> Result<()> {
    outputs::check_apart(args.parts.iter(), [&args.output])?;
    let parts = args.parts.iter().map(|path| read(path)).collect::<Result<Vec<_>>>()?;
    let (mut homes, mut doubled) = (HashMap::new(), BTreeMap::new());
    for (index, row) in parts.iter().enumerate().flat_map(|(index, rows)| rows.iter().map(move |row| (index, row))) {
        let Some(home) = homes.insert((&row.texts, row.wave), index) else { continue };
        let [first, second] = [home, index].map(|part| args.parts[part].display());
        ensure!(
            home == index,
            "{first} and {second} both have {:?} for {}, so they are not shards of one batch",
            row.texts[0],
            row.gpu()
        );
        doubled.entry(index).or_insert((row, 0)).1 += 1;
    }
    // They stay, as one run writes them too if it is given a file twice.
    for (index, (row, count)) in doubled {
        let (part, shader) = (args.parts[index].display(), &row.texts[0]);
        messages::report(format_args!("{part}: note: doubled rows are kept: {count}, the first for {shader:?}"));
    }
    table::write(&args.output, parts.iter().flatten().collect())
}

fn read(path: &Path) -> Result<Vec<Row<'static>>> {
    let columns = Columns { names: table::columns().collect(), required: table::columns().count(), aliases: &[] };
    let sheet = sheet::read(path, &columns, row)?;
    for name in sheet.others {
        messages::report(format_args!("{}: the column {name:?} is left out", path.display()));
    }
    Ok(sheet.rows)
}

/// From cells in the order of [`table::columns`].
fn row(cells: &[Cell]) -> Result<Row<'static>> {
    let (texts, [wave, time, counts @ .., hash]) = cells.split_at(table::TEXTS.len()) else {
        bail!("it has too few cells")
    };
    let mut row = Row {
        texts: std::array::from_fn(|index| texts[index].text.to_owned().into()),
        wave: wave.count()?,
        microseconds: time.microseconds()?,
        counts: Default::default(),
        code_hash: hash.code_hash()?,
    };
    for (count, cell) in row.counts.iter_mut().zip(counts) {
        *count = cell.count()?;
    }
    Ok(row)
}
