//! Two listings, side by side.

use similar::Algorithm;

/// A longer line wraps.
const WIDEST_COLUMN: usize = 72;

/// A line of each listing, or of one.
pub struct Line<'a>(pub [Option<&'a str>; 2]);

impl Line<'_> {
    /// As diffs mark their lines, so that a page colours them.
    fn mark(&self) -> char {
        match self.0 {
            [before, after] if before == after => ' ',
            [_, None] => '-',
            [None, _] => '+',
            _ => '!',
        }
    }
}

/// By their operations alone, since one more register renames many that follow.
pub fn align(listings: [&str; 2]) -> Vec<Line<'_>> {
    let lines = listings.map(|listing| Vec::from_iter(listing.lines()));
    let [before, after] = lines.each_ref().map(|lines| Vec::from_iter(lines.iter().map(|line| operation(line))));
    let mut aligned = Vec::new();
    for step in similar::capture_diff_slices(Algorithm::Myers, &before, &after) {
        let (old, new) = (&lines[0][step.old_range()], &lines[1][step.new_range()]);
        aligned.extend((0..old.len().max(new.len())).map(|at| Line([old.get(at).copied(), new.get(at).copied()])));
    }
    aligned
}

fn operation(line: &str) -> &str {
    if line.starts_with(".L") { ".L" } else { line.split_whitespace().next().unwrap_or_default() }
}

/// With a `context`, only so many equal lines stay around each change.
pub fn side_by_side(lines: &[Line], context: Option<usize>) -> Vec<String> {
    let changes: Vec<usize> = (0..lines.len()).filter(|&at| lines[at].mark() != ' ').collect();
    let is_shown = |at: usize| {
        context.is_none_or(|context| {
            let nearest = changes.get(changes.partition_point(|&change| change < at.saturating_sub(context)));
            nearest.is_some_and(|&change| change <= at.saturating_add(context))
        })
    };
    let rows = |at: usize| lines[at].0.map(|line| wrapped(line.unwrap_or_default()));
    let shown: Vec<_> = (0..lines.len()).map(|at| is_shown(at).then(|| rows(at))).collect();
    let width = shown.iter().flatten().flat_map(|[before, _]| before).map(|row| row.chars().count()).max().unwrap_or(0);
    let mut text = Vec::new();
    for (at, sides) in shown.iter().enumerate() {
        let Some(sides @ [before, after]) = sides else {
            text.extend((at == 0 || shown[at - 1].is_some()).then(|| "  ...".into()));
            continue;
        };
        for row in 0..before.len().max(after.len()) {
            let [left, right] = sides.each_ref().map(|rows| rows.get(row).map_or("", String::as_str));
            text.push(format!("{} {left:width$} | {right}", lines[at].mark()).trim_end().into());
        }
    }
    text
}

/// It breaks at a space if it can.
fn wrapped(line: &str) -> Vec<String> {
    let (mut rows, mut rest) = (Vec::new(), line.trim_start());
    let mut indent = if line.starts_with('\t') { "  " } else { "" };
    while let Some((limit, _)) = rest.char_indices().nth(WIDEST_COLUMN - indent.len()) {
        let (row, more) = rest.split_at(rest[..limit].rfind(' ').unwrap_or(limit));
        rows.push([indent, row].concat());
        (indent, rest) = ("      ", more.trim_start());
    }
    rows.push([indent, rest].concat());
    rows
}
