//! The code, with what each instruction cost.

use std::{cmp::Reverse, collections::BTreeMap, fmt::Write};

use anyhow::Result;
use serde_json::{Value, json};
use wavesmith::isa::decode;
use wavesmith::lines::Place;
use wavesmith::timing::{Line, Stall, Stalls, Timing};

use super::Run;
use crate::cli::outputs::listing::{LineComments, quote};

/// How many source lines the text names.
const WORST_LINES: usize = 5;

pub struct Row {
    /// In dwords from the start of the image, and in bytes from the kernel's first instruction.
    pub at: usize,
    offset: i64,
    pub text: String,
    pub line: Line,
}

/// The kernel's instructions, and those of other functions that ran.
pub fn rows(timing: &Timing) -> Vec<Row> {
    let (object, words) = (&timing.object, timing.object.image_words());
    let own = object.entry / 4..object.entry / 4 + object.code.len();
    let (mut rows, mut at) = (Vec::new(), 0);
    while let Some(&line) = timing.lines.get(at) {
        match decode(&words[at..], object.kernel.gpu.generation()) {
            Ok(decoded) if line.executions > 0 || own.contains(&at) => {
                let (offset, text) = (4 * (at as i64 - own.start as i64), decoded.display(object.kernel.machine()));
                rows.push(Row { at, offset, text: text.to_string(), line });
                at += decoded.words;
            }
            _ => at += 1,
        }
    }
    rows
}

impl Run {
    fn place(&self, row: &Row) -> Option<Place> {
        self.source.place(usize::try_from(row.offset / 4).ok()?)
    }

    fn share(&self) -> impl Fn(&Stalls) -> f64 {
        let total = cycles(&self.timing.stalls()).max(1);
        move |stalls| 100.0 * cycles(stalls) as f64 / total as f64
    }

    /// The source lines that stall, the worst first.
    fn stalls_by_line(&self) -> Vec<(Place, Stalls)> {
        let mut sums = BTreeMap::<Place, Stalls>::new();
        for row in rows(&self.timing).iter().filter(|row| cycles(&row.line.stalls) > 0) {
            if let Some(place) = self.place(row) {
                sums.entry(place).or_default().iter_mut().zip(row.line.stalls).for_each(|(sum, more)| *sum += more);
            }
        }
        let mut sums = Vec::from_iter(sums);
        sums.sort_by_key(|sum| Reverse(cycles(&sum.1)));
        sums
    }
}

fn cycles(stalls: &Stalls) -> u64 {
    stalls.iter().sum()
}

fn chief_cause(stalls: &Stalls) -> &'static str {
    Stall::ALL.into_iter().filter(|&cause| stalls[cause] > 0).max_by_key(|&cause| stalls[cause]).map_or("", Stall::name)
}

fn causes(stalls: &Stalls) -> Value {
    Stall::ALL.into_iter().filter(|&cause| stalls[cause] > 0).map(|cause| (cause.name(), stalls[cause])).collect()
}

pub fn worst_lines(run: &Run, out: &mut String) -> Result<()> {
    let share = run.share();
    for (rank, (place, stalls)) in run.stalls_by_line().iter().take(WORST_LINES).enumerate() {
        let (title, line) = (if rank == 0 { "by line" } else { "" }, quote(&run.source, *place));
        writeln!(out, "{title:14}{:5.1}%  {:11}  {line}", share(stalls), chief_cause(stalls))?;
    }
    Ok(())
}

pub fn text(run: &Run, out: &mut String) -> Result<()> {
    let (share, mut comments) = (run.share(), LineComments::new(&run.source));
    writeln!(out, "\n  offset  executions  stall cycles   share  blocked  chief cause  instruction")?;
    for row in rows(&run.timing) {
        out.extend(comments.before(run.place(&row)));
        let Row { offset, text, line: Line { executions, stalls, blocked }, .. } = row;
        let (stalled, share, cause) = (cycles(&stalls), share(&stalls), chief_cause(&stalls));
        writeln!(out, "{offset:#8x}  {executions:10}  {stalled:12}  {share:5.1}%  {blocked:7}  {cause:11}  {text}")?;
    }
    Ok(())
}

pub fn lines_json(run: &Run) -> Value {
    let line = |&(place, ref stalls): &(Place, Stalls)| {
        json!({
            "file": run.source.files()[place.file].name,
            "line": place.line,
            "text": run.source.text(place),
            "stall_cycles": cycles(stalls),
            "stalls": causes(stalls),
        })
    };
    run.stalls_by_line().iter().map(line).collect()
}

pub fn json(run: &Run) -> Value {
    let row = |row: Row| {
        let place = run.place(&row);
        json!({
            "offset": row.offset,
            "instruction": row.text,
            "file": place.map(|place| &run.source.files()[place.file].name),
            "line": place.map(|place| place.line),
            "executions": row.line.executions,
            "stall_cycles": cycles(&row.line.stalls),
            "stalls": causes(&row.line.stalls),
            "blocked": row.line.blocked,
        })
    };
    rows(&run.timing).into_iter().map(row).collect()
}
