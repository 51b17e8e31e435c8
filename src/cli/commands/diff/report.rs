//! What a diff says, for reading and as JSON.

use serde_json::{Map, Value, json};

use super::{
    comparison::{Comparison, Pair, Total, Verdict},
    document::{Block, Row},
    listings::{self, Line},
    metric::{Change, Metric},
    pairing::Named,
    threshold::{Check, shaders},
};

pub struct Report<'a> {
    pub comparison: &'a Comparison<'a>,
    pub checks: &'a [Check<'a>],
    /// The statistics whose biggest movers are listed.
    pub ranked: Vec<Metric>,
    /// The length of each list.
    pub top: usize,
    pub listings: Option<Vec<Line<'a>>>,
}

fn figures(change: Change) -> Vec<String> {
    vec![change.before.to_string(), change.after.to_string(), change.percent_text()]
}

impl Report<'_> {
    pub fn blocks(&self, context: Option<usize>) -> Vec<Block> {
        let comparison = self.comparison;
        let mut blocks = vec![Block::Paragraph(self.summary())];
        blocks.extend(comparison.notes.iter().cloned().map(Block::Paragraph));
        for check in self.checks {
            blocks.push(Block::Heading(format!("{check}{}", self.shortened(check.offenders.len()))));
            blocks.extend(self.movers(&check.offenders));
        }
        blocks.extend(self.totals());
        // With one shader, the totals have said it all.
        for &metric in self.ranked.iter().filter(|_| comparison.pairs.len() > 1) {
            for (word, movers) in comparison.movers(metric) {
                let heading = format!("Most {word} in {}{}", metric.name(), self.shortened(movers.len()));
                blocks.extend(
                    self.movers(&movers).into_iter().flat_map(|table| [Block::Heading(heading.clone()), table]),
                );
            }
        }
        for (word, all) in [("Added", &comparison.added), ("Lost", &comparison.lost)] {
            let names: Vec<_> = all.iter().take(self.top).map(|it| it.title.clone()).collect();
            if !names.is_empty() {
                blocks.extend([Block::Heading(format!("{word}{}", self.shortened(all.len()))), Block::List(names)]);
            }
        }
        blocks
            .extend(self.listings.iter().map(|lines| Block::Code("Listings", listings::side_by_side(lines, context))));
        blocks
    }

    fn summary(&self) -> String {
        let comparison = self.comparison;
        let counts = Verdict::AFFECTED.map(|(verdict, word)| (comparison.count(verdict), word));
        let kinds: Vec<_> =
            counts.iter().filter(|kind| kind.0 > 0).map(|(count, word)| format!("{count} {word}")).collect();
        format!(
            "{} compared: {} affected{}, {} added, {} lost.",
            shaders(comparison.pairs.len()),
            comparison.affected().count(),
            if kinds.is_empty() { String::new() } else { format!(" ({})", kinds.join(", ")) },
            comparison.added.len(),
            comparison.lost.len(),
        )
    }

    fn totals(&self) -> Vec<Block> {
        let comparison = self.comparison;
        let rows = |figures: fn(&Total) -> Vec<String>| -> Vec<Row> {
            let moved = comparison.totals.iter().filter(|total| total.has_moved());
            moved.map(|total| Row { name: total.metric.name().into(), figures: figures(total) }).collect()
        };
        let all = rows(|total| [figures(total.all), vec![total.helped.to_string(), total.hurt.to_string()]].concat());
        if all.is_empty() {
            return Vec::new();
        }
        let header = &["statistic", "before", "after", "change", "helped", "hurt"];
        let mut blocks = vec![Block::Heading("Totals over all shaders".into()), Block::Table(header, all)];
        if (1..comparison.pairs.len()).contains(&comparison.affected().count()) {
            let affected = Block::Table(&header[..4], rows(|total| figures(total.affected)));
            blocks.extend([Block::Heading("Totals over the affected shaders".into()), affected]);
        }
        blocks
    }

    fn movers(&self, movers: &[(&Pair, Change)]) -> Option<Block> {
        let row = |&(pair, change): &(&Pair, Change)| Row { name: pair.after.title.clone(), figures: figures(change) };
        let rows: Vec<_> = movers.iter().take(self.top).map(row).collect();
        (!rows.is_empty()).then_some(Block::Table(&["shader", "before", "after", "change"], rows))
    }

    fn shortened(&self, length: usize) -> String {
        if (1..length).contains(&self.top) { format!(" ({} of {length})", self.top) } else { String::new() }
    }

    pub fn json(&self) -> String {
        let comparison = self.comparison;
        let movers = |movers: &[(&Pair, Change)]| -> Value {
            let mover = |&(pair, change): &(&Pair, Change)| merged(name_json(&pair.after), change_json(change));
            movers.iter().take(self.top).map(mover).collect()
        };
        let total = |total: &Total| {
            let Total { all, affected, helped, hurt, .. } = *total;
            let value =
                json!({"all": change_json(all), "affected": change_json(affected), "helped": helped, "hurt": hurt});
            (total.metric.name(), value)
        };
        let ranked = |&metric: &Metric| {
            (metric.name(), Value::from_iter(comparison.movers(metric).map(|(word, all)| (word, movers(&all)))))
        };
        let check = |check: &Check| {
            let Check { threshold, failure, offenders } = check;
            json!({"threshold": threshold, "failed": failure.is_some(), "cause": failure, "worst": movers(offenders)})
        };
        let changed = |pair: &Pair| {
            let change = |total: &Total| pair.change(total.metric).filter(|change| change.is_some());
            let changes = comparison.totals.iter().filter_map(|total| Some((total.metric.name(), change(total)?)));
            let changes = Value::from_iter(changes.map(|(name, change)| (name, [change.before, change.after])));
            format!("\n{}", merged(name_json(&pair.after), json!({"changes": changes})))
        };
        let counts = json!({"compared": comparison.pairs.len(), "affected": comparison.affected().count()});
        let verdicts = Value::from_iter(Verdict::AFFECTED.map(|(verdict, word)| (word, comparison.count(verdict))));
        let head = json!({
            "shaders": merged(counts, verdicts),
            "totals": Value::from_iter(comparison.totals.iter().map(total)),
            "movers": Value::from_iter(self.ranked.iter().map(ranked)),
            "thresholds": Value::from_iter(self.checks.iter().map(check)),
            "notes": comparison.notes,
            "added": Value::from_iter(comparison.added.iter().map(name_json)),
            "lost": Value::from_iter(comparison.lost.iter().map(name_json)),
            "listings": self.listings.as_ref().map(|lines| Vec::from_iter(lines.iter().map(|line| line.0))),
        });
        // A line for each member and each affected shader. As one value, a large batch would take gigabytes.
        let head: String = members(head).iter().map(|(key, value)| format!("{key:?}:{value},\n")).collect();
        format!("{{\n{head}\"affected\":[{}\n]}}\n", Vec::from_iter(comparison.affected().map(changed)).join(","))
    }
}

/// From 0, the percentage is `null`.
fn change_json(change: Change) -> Value {
    json!({"before": change.before, "after": change.after, "percent": change.percent()})
}

fn name_json(named: &Named) -> Value {
    let shader = named.shader;
    json!({"shader": named.name, "entry": shader.entry, "stage": shader.stage, "gpu": shader.gpu, "wave": shader.wave})
}

fn merged(first: Value, second: Value) -> Value {
    [first, second].into_iter().flat_map(members).collect()
}

fn members(object: Value) -> Map<String, Value> {
    if let Value::Object(members) = object { members } else { Map::new() }
}
