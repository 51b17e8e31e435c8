//! Reads tables of statistics, in JSON or in CSV as programs and spreadsheets save it.

use std::{collections::BTreeSet, path::Path};

use anyhow::{Context, Result, anyhow, bail, ensure};
use csv::StringRecord;
use serde_json::{Map, Value, value::RawValue};

use crate::cli::{files, table};

/// The header is among so many of the first rows.
const HEADER_ROWS: usize = 1000;

/// What a command takes from a table.
pub struct Columns {
    pub names: Vec<&'static str>,
    /// So many of the first names must be there.
    pub required: usize,
    /// Headings that other programs use, each with one of the names.
    pub aliases: &'static [(&'static str, &'static str)],
}

pub struct Sheet<T> {
    pub rows: Vec<T>,
    /// The headings of the columns that were not taken.
    pub others: BTreeSet<String>,
}

#[derive(Clone, Copy)]
pub struct Cell<'a> {
    pub column: &'static str,
    /// Empty if the table lacks the column.
    pub text: &'a str,
}

impl Cell<'_> {
    pub fn is_blank(self) -> bool {
        is_blank(self.text)
    }

    pub fn parse<T>(self, form: &str, parse: impl Fn(&str) -> Option<T>) -> Result<T> {
        parse(self.text.trim()).with_context(|| format!("{} is {:?}, and must be {form}", self.column, self.text))
    }

    /// A spreadsheet may add decimals. Three of them could as well be thousands.
    pub fn count(self) -> Result<u32> {
        self.parse("digits alone", |text| match text.split_once(['.', ',']) {
            Some((whole, "0" | "00")) => whole.parse().ok(),
            _ => text.parse().ok(),
        })
    }

    pub fn microseconds(self) -> Result<f64> {
        let is_time = |time: &f64| time.is_finite() && *time >= 0.0;
        self.parse("a number such as 1234.5", |text| text.parse().ok().filter(is_time))
    }

    /// A shorter one is what remains of a file that was cut off.
    pub fn code_hash(self) -> Result<u64> {
        self.parse("0x and 16 hexadecimal digits", |text| {
            let digits = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"))?;
            u64::from_str_radix(digits, 16).ok().filter(|_| digits.len() == 16)
        })
    }
}

/// `row` gets a cell for each of the columns' names.
pub fn read<T>(path: &Path, columns: &Columns, row: impl Fn(&[Cell]) -> Result<T>) -> Result<Sheet<T>> {
    let bytes = files::Limit::TABLE.read(path)?;
    let mut reader = Reader { columns, places: Vec::new(), others: BTreeSet::new(), row };
    let rows = match encoding_rs::UTF_8.decode(&bytes) {
        (_, _, true) => Err(anyhow!("it is not Unicode text; save it as UTF-8, in CSV")),
        (text, ..) if text.trim_start().starts_with(['[', '{']) => reader.json(&text),
        (text, ..) => reader.csv(&text),
    };
    Ok(Sheet { rows: rows.with_context(|| path.display().to_string())?, others: reader.others })
}

impl Columns {
    /// The index of the name that a heading stands for.
    fn find(&self, heading: &str) -> Option<usize> {
        let alias = self.aliases.iter().find(|alias| is_named(heading, alias.0));
        self.names.iter().position(|name| is_named(alias.map_or(heading, |alias| alias.1), name))
    }

    fn is_header(&self, record: &StringRecord) -> bool {
        record.iter().filter_map(|cell| self.find(cell)).nth(1).is_some()
    }
}

struct Reader<'a, F> {
    columns: &'a Columns,
    /// Where each of the columns is under the present header.
    places: Vec<Option<usize>>,
    others: BTreeSet<String>,
    row: F,
}

impl<T, F: Fn(&[Cell]) -> Result<T>> Reader<'_, F> {
    fn take_header<'h>(&mut self, header: impl Iterator<Item = &'h str>) -> Result<()> {
        let Columns { names, required, .. } = self.columns;
        self.places = vec![None; names.len()];
        for (place, heading) in header.enumerate().filter(|cell| !is_blank(cell.1)) {
            match self.columns.find(heading) {
                Some(column) if self.places[column].is_none() => self.places[column] = Some(place),
                _ => drop(self.others.insert(heading.to_owned())),
            }
        }
        match self.places[..*required].iter().position(Option::is_none) {
            Some(missing) => bail!("there is no column {:?}", names[missing]),
            None => Ok(()),
        }
    }

    fn take_row<'t>(&self, text: impl Fn(usize) -> &'t str) -> Result<T> {
        let columns = self.columns.names.iter().zip(&self.places);
        (self.row)(&Vec::from_iter(columns.map(|(&column, place)| Cell { column, text: place.map_or("", &text) })))
    }

    fn json(&mut self, text: &str) -> Result<Vec<T>> {
        // One object at a time, or a large table would take ten times its size.
        let objects: Vec<&RawValue> = serde_json::from_str(text).context("expected an array of objects")?;
        let mut header: Option<Vec<String>> = None;
        let mut read = |object: &RawValue| {
            let object: Map<String, Value> = serde_json::from_str(object.get()).context("expected an object")?;
            if header.as_ref().is_none_or(|header| !object.keys().eq(header)) {
                self.take_header(object.keys().map(String::as_str))?;
                header = Some(object.keys().cloned().collect());
            }
            let cell = |value| match value {
                Value::String(text) => text,
                Value::Null => String::new(),
                other => other.to_string(),
            };
            let cells: Vec<String> = object.into_values().map(cell).collect();
            self.take_row(|place| &cells[place])
        };
        (1..).zip(objects).map(|(number, object)| read(object).with_context(|| format!("row {number}"))).collect()
    }

    fn csv(&mut self, text: &str) -> Result<Vec<T>> {
        // Spreadsheets choose the separator by the locale, and people put titles above the header.
        let header = |&separator: &u8| {
            let mut format = csv::ReaderBuilder::new();
            let mut records =
                format.delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
            let header = records.records().take(HEADER_ROWS).flatten().find(|record| self.columns.is_header(record));
            header.map(|header| (header, records))
        };
        let (mut header, mut records) = b",;\t".iter().find_map(header).context(
            "it is no JSON array, and no line has the header of a table of statistics, between commas, semicolons or tabs",
        )?;
        self.take_header(header.iter())?;
        // The reader's own count of lines stops before the line ends that it skips.
        let line = |record: &StringRecord| {
            let rest = text[record.position().map_or(0, |position| position.byte() as usize)..].trim_start();
            format!("line {}", 1 + text[..text.len() - rest.len()].matches('\n').count())
        };
        let (mut rows, mut record) = (Vec::new(), StringRecord::new());
        while records.read_record(&mut record)? {
            if record.iter().all(is_blank) {
                continue;
            }
            match self.take_record(&header, &record) {
                Ok(row) => rows.push(row),
                // Tables that were appended to each other bring their headers along.
                Err(_) if self.columns.is_header(&record) && self.take_header(record.iter()).is_ok() => {
                    header.clone_from(&record);
                }
                Err(cause) => return Err(cause.context(line(&record))),
            }
        }
        Ok(rows)
    }

    fn take_record(&self, header: &StringRecord, record: &StringRecord) -> Result<T> {
        let is_aligned = header.iter().skip(record.len()).chain(record.iter().skip(header.len())).all(is_blank);
        ensure!(is_aligned, "it has {} cells, and the header has {}", record.len(), header.len());
        self.take_row(|place| {
            // Spaces belong to a name, unless they pad its whole column.
            let cell = if header[place].trim() == &header[place] { &record[place] } else { record[place].trim() };
            cell.strip_prefix('\'').filter(|text| table::is_formula(text)).unwrap_or(cell)
        })
    }
}

fn is_blank(cell: &str) -> bool {
    cell.trim().is_empty()
}

/// `Code size` is `code_size`.
fn is_named(heading: &str, name: &str) -> bool {
    let plain = |byte: u8| if matches!(byte, b' ' | b'-') { b'_' } else { byte.to_ascii_lowercase() };
    heading.trim().bytes().map(plain).eq(name.bytes())
}
