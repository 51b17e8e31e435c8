//! The statistics that can be compared.

use std::{fmt, str::FromStr};

use anyhow::{Context, Error, Result};
use wavesmith::Statistics;

/// After our own: the compile time, and what only Fossilize's tables have.
const OTHERS: [&str; 6] = ["compile_us", "vmem_clause", "smem_clause", "pre_sched_sgprs", "pre_sched_vgprs", "vopd"];
const MORE_IS_BETTER: [&str; 2] = ["waves_per_simd", "vopd"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Metric(usize);

impl Metric {
    pub const COUNT: usize = Statistics::COUNT_NAMES.len() + OTHERS.len();
    /// It differs from run to run, so it is compared only on request.
    pub const TIME: Self = Self(Statistics::COUNT_NAMES.len());

    pub fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT).map(Self)
    }

    pub fn index(self) -> usize {
        self.0
    }

    pub fn name(self) -> &'static str {
        Statistics::COUNT_NAMES.get(self.0).unwrap_or_else(|| &OTHERS[self.0 - Self::TIME.0])
    }

    pub fn is_better_higher(self) -> bool {
        MORE_IS_BETTER.contains(&self.name())
    }

    /// By how much a change is for the worse; negative if it is for the better.
    pub fn harm(self, change: Change) -> i64 {
        let growth = change.after as i64 - change.before as i64;
        if growth != 0 && self.is_better_higher() { -growth } else { growth }
    }

    /// The harm in percent of the value before. From 0, any is infinite.
    pub fn relative_harm(self, change: Change) -> f64 {
        change.percent_of_before(self.harm(change))
    }
}

impl FromStr for Metric {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::all().find(|metric| metric.name().eq_ignore_ascii_case(name)).with_context(|| {
            format!(
                "{name:?} is no statistic; the choices are {}",
                Vec::from_iter(Self::all().map(Self::name)).join(", ")
            )
        })
    }
}

/// Of one shader's statistic, or of a sum.
#[derive(Clone, Copy, Default)]
pub struct Change {
    pub before: u64,
    pub after: u64,
}

impl Change {
    pub fn add(&mut self, other: Self) {
        self.before += other.before;
        self.after += other.after;
    }

    pub fn is_some(self) -> bool {
        self.before != self.after
    }

    pub fn percent(self) -> f64 {
        self.percent_of_before(self.after as i64 - self.before as i64)
    }

    fn percent_of_before(self, amount: i64) -> f64 {
        if amount == 0 { 0.0 } else { amount as f64 * 100.0 / self.before as f64 }
    }

    pub fn percent_text(self) -> String {
        match self.percent() {
            0.0 => "0%".into(),
            f64::INFINITY => "from 0".into(),
            percent => format!("{percent:+.2}%"),
        }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} -> {} ({})", self.before, self.after, self.percent_text())
    }
}
