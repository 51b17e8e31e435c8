//! `--fail-on`.

use std::{fmt, str::FromStr};

use anyhow::{Context, Error, Result, ensure};

use super::{
    comparison::{Comparison, Pair},
    metric::{Change, Metric},
};

#[derive(Clone)]
pub struct Threshold {
    text: String,
    /// `None` forbids lost shaders.
    limit: Option<Limit>,
}

/// How much worse a statistic may get.
#[derive(Clone, Copy)]
struct Limit {
    metric: Metric,
    of_total: bool,
    amount: f64,
    in_percent: bool,
}

impl Limit {
    fn is_passed_by(self, change: Change) -> bool {
        let harm = if self.in_percent { self.metric.relative_harm(change) } else { self.metric.harm(change) as f64 };
        harm > self.amount
    }
}

impl FromStr for Threshold {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self> {
        let text = &*typed.trim().to_ascii_lowercase();
        if text == "lost" {
            return Ok(Self { text: typed.trim().into(), limit: None });
        }
        let of_total = text.strip_prefix("total:");
        let (name, amount) = (of_total.unwrap_or(text).split_once(['+', '-']))
            .context("expected a form such as vgprs+5%, vgprs+8, total:vgprs+1% or lost")?;
        let metric: Metric = name.parse()?;
        let is_fall = text[..text.len() - amount.len()].ends_with('-');
        ensure!(!is_fall || metric.is_better_higher(), "{name} gets worse as it grows: write {name}+{amount}");
        let percent = amount.strip_suffix('%');
        let number = percent.unwrap_or(amount).parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0);
        let amount = number.with_context(|| format!("{amount:?} is no amount such as 5%, 0.5% or 8"))?;
        let limit = Limit { metric, of_total: of_total.is_some(), amount, in_percent: percent.is_some() };
        Ok(Self { text: typed.trim().into(), limit: Some(limit) })
    }
}

pub struct Check<'a> {
    pub threshold: &'a str,
    /// Why it failed, if it did.
    pub failure: Option<String>,
    /// The worst first.
    pub offenders: Vec<(&'a Pair<'a>, Change)>,
}

impl Threshold {
    pub fn metric(&self) -> Option<Metric> {
        self.limit.map(|limit| limit.metric)
    }

    pub fn check<'a>(&'a self, comparison: &'a Comparison) -> Check<'a> {
        let mut offenders = Vec::new();
        let failure = match self.limit.map(|limit| (limit, comparison.total(limit.metric))) {
            None => (!comparison.lost.is_empty()).then(|| format!("{} lost", shaders(comparison.lost.len()))),
            // Only an empty BEFORE leaves nothing that could get worse.
            Some((_, None)) if comparison.pairs.is_empty() && comparison.lost.is_empty() => None,
            Some((limit, None)) => Some(format!("no shader has {} on both sides", limit.metric.name())),
            Some((limit, Some(total))) if total.shaders < comparison.pairs.len() => Some(format!(
                "a side lacks {} for {}",
                limit.metric.name(),
                shaders(comparison.pairs.len() - total.shaders)
            )),
            Some((limit, Some(total))) if limit.of_total => {
                limit.is_passed_by(total.all).then(|| format!("the total went {}", total.all))
            }
            Some((limit, _)) => {
                offenders = comparison.ranked(limit.metric, |change| limit.is_passed_by(change));
                (!offenders.is_empty()).then(|| format!("{} beyond it", shaders(offenders.len())))
            }
        };
        Check { threshold: &self.text, failure, offenders }
    }
}

pub fn shaders(count: usize) -> String {
    format!("{count} shader{}", if count == 1 { "" } else { "s" })
}

impl fmt::Display for Check<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.failure {
            Some(cause) => write!(f, "{} failed: {cause}", self.threshold),
            None => write!(f, "{} passed", self.threshold),
        }
    }
}
