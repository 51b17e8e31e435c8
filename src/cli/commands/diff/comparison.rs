//! The figures of a diff.

use super::{
    metric::{Change, Metric},
    pairing::{Named, Pairing},
};

/// What became of a shader that both sides have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Same,
    Helped,
    Hurt,
    Mixed,
    /// Other code with the same statistics.
    Neutral,
}

impl Verdict {
    pub const AFFECTED: [(Self, &str); 4] =
        [(Self::Helped, "helped"), (Self::Hurt, "hurt"), (Self::Mixed, "mixed"), (Self::Neutral, "neutral")];
}

pub struct Pair<'a> {
    pub before: Named<'a>,
    pub after: Named<'a>,
    pub verdict: Verdict,
}

impl Pair<'_> {
    /// `None` unless both sides have the statistic.
    pub fn change(&self, metric: Metric) -> Option<Change> {
        let [before, after] = [&self.before, &self.after].map(|it| it.shader.values[metric.index()]);
        Some(Change { before: before?.into(), after: after?.into() })
    }

    fn judge(&self) -> Verdict {
        let (mut helped, mut hurt) = (false, false);
        for metric in Metric::all().filter(|&metric| metric != Metric::TIME) {
            let harm = self.change(metric).map_or(0, |change| metric.harm(change));
            (helped, hurt) = (helped || harm < 0, hurt || harm > 0);
        }
        let mut hashes = self.before.shader.hashes.into_iter().zip(self.after.shader.hashes);
        match (helped, hurt) {
            (true, true) => Verdict::Mixed,
            (true, false) => Verdict::Helped,
            (false, true) => Verdict::Hurt,
            _ if hashes.any(|both| matches!(both, (Some(before), Some(after)) if before != after)) => Verdict::Neutral,
            _ => Verdict::Same,
        }
    }
}

/// Of one statistic, over the shaders that have it on both sides.
pub struct Total {
    pub metric: Metric,
    pub shaders: usize,
    pub all: Change,
    pub affected: Change,
    pub helped: usize,
    pub hurt: usize,
}

impl Total {
    pub fn has_moved(&self) -> bool {
        self.helped + self.hurt > 0
    }
}

pub struct Comparison<'a> {
    pub pairs: Vec<Pair<'a>>,
    pub lost: Vec<Named<'a>>,
    pub added: Vec<Named<'a>>,
    pub totals: Vec<Total>,
    /// What the totals leave out, in sentences.
    pub notes: Vec<String>,
}

impl<'a> Comparison<'a> {
    pub fn new(Pairing { pairs, lost, added }: Pairing<'a>, metrics: impl Iterator<Item = Metric>) -> Self {
        let judged = |[before, after]: [Named<'a>; 2]| {
            let pair = Pair { before, after, verdict: Verdict::Same };
            Pair { verdict: pair.judge(), ..pair }
        };
        let mut this =
            Self { pairs: pairs.into_iter().map(judged).collect(), lost, added, totals: vec![], notes: vec![] };
        let (mut one_sided, mut partial) = (Vec::new(), Vec::new());
        for metric in metrics {
            let total = this.sum(metric);
            let has = |it: &Named| it.shader.values[metric.index()].is_some();
            if total.shaders == 0 {
                one_sided
                    .extend(this.pairs.iter().any(|pair| has(&pair.before) || has(&pair.after)).then(|| metric.name()));
                continue;
            }
            if total.shaders < this.pairs.len() {
                partial.push(format!("{} ({})", metric.name(), this.pairs.len() - total.shaders));
            }
            this.totals.push(total);
        }
        if this.pairs.is_empty() {
            this.notes.push("No shader is on both sides.".into());
        }
        if !one_sided.is_empty() {
            this.notes.push(format!("Only one side has {}.", one_sided.join(", ")));
        }
        if !partial.is_empty() {
            this.notes.push(format!("Shaders with an empty cell are left out of {}.", partial.join(", ")));
        }
        this
    }

    fn sum(&self, metric: Metric) -> Total {
        let mut total =
            Total { metric, shaders: 0, all: Change::default(), affected: Change::default(), helped: 0, hurt: 0 };
        for (pair, change) in self.changes(metric) {
            let harm = metric.harm(change);
            total.shaders += 1;
            total.helped += usize::from(harm < 0);
            total.hurt += usize::from(harm > 0);
            total.all.add(change);
            if pair.verdict != Verdict::Same {
                total.affected.add(change);
            }
        }
        total
    }

    fn changes(&self, metric: Metric) -> impl Iterator<Item = (&Pair<'a>, Change)> {
        self.pairs.iter().filter_map(move |pair| Some((pair, pair.change(metric)?)))
    }

    pub fn total(&self, metric: Metric) -> Option<&Total> {
        self.totals.iter().find(|total| total.metric == metric)
    }

    pub fn count(&self, verdict: Verdict) -> usize {
        self.pairs.iter().filter(|pair| pair.verdict == verdict).count()
    }

    pub fn affected(&self) -> impl Iterator<Item = &Pair<'a>> {
        self.pairs.iter().filter(|pair| pair.verdict != Verdict::Same)
    }

    /// The changes of a statistic that `counts` accepts, the largest in percent first, and among equals the largest.
    pub fn ranked(&self, metric: Metric, counts: impl Fn(Change) -> bool) -> Vec<(&Pair<'a>, Change)> {
        let mut movers: Vec<_> = self.changes(metric).filter(|mover| counts(mover.1)).collect();
        // The bits of a float that is not negative are in its order.
        movers.sort_by_cached_key(|&(_, change)| {
            std::cmp::Reverse((change.percent().abs().to_bits(), change.before.abs_diff(change.after)))
        });
        movers
    }

    /// The shaders that a statistic hurt, and those that it helped.
    pub fn movers(&self, metric: Metric) -> [(&'static str, Vec<(&Pair<'a>, Change)>); 2] {
        [("hurt", 1), ("helped", -1)]
            .map(|(word, sign)| (word, self.ranked(metric, |change| metric.harm(change).signum() == sign)))
    }
}
