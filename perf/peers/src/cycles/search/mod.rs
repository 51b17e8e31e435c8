//! Looks for inputs with which a shader does real work. Only ACO's code runs here, so our compiler has no say.

mod case;
mod ggml;

use std::collections::HashSet;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use wavesmith::sim::{Cause, RunError};

use crate::scene::inputs::{Inputs, PRESETS, Recipe};
pub use case::{Case, Subject};

/// For a workgroup.
pub const STEP_LIMIT: u64 = 2_000_000;
const SEEDED_STEP_LIMIT: u64 = 200_000;
const MOST_CASES: usize = 4;
/// No more cases are added after this share of the instructions is reached.
const ENOUGH: f64 = 0.7;
/// Mutation goes on until then, or until it has had this many trials or instructions.
const MOST_TRIALS: usize = 300;
const MOST_INSTRUCTIONS: u64 = 10_000_000;

#[derive(Default, Serialize, Deserialize)]
pub struct Found {
    pub cases: Vec<Case>,
    /// Why the last case that was no use was not.
    pub objection: Option<String>,
}

struct Trial {
    case: Case,
    reached: HashSet<(u8, usize)>,
}

struct Search<'a> {
    subject: &'a Subject<'a>,
    trials: Vec<Trial>,
    instructions: u64,
    objection: Option<String>,
}

impl Search<'_> {
    /// Keeps the case if it is of use. Returns how many instructions it reached. Inputs that are made up may lead a
    /// shader astray, but any other fault in ACO's code is one of the simulator, and an error.
    fn attempt(&mut self, case: Case) -> Result<usize> {
        let limit = if matches!(case, Case::Call(_)) { STEP_LIMIT } else { SEEDED_STEP_LIMIT };
        let mut dispatch = self.subject.prepare(&case);
        let outcome = match dispatch.run_aco(self.subject, limit) {
            Ok(outcome) => outcome,
            Err(error) => {
                let Some(RunError::Fault(fault)) = error.downcast_ref() else { return Err(error) };
                use Cause::{MisalignedAtomic, OutsideScratch, StepLimit, Unmapped};
                let is_astray =
                    matches!(fault.cause, StepLimit(_) | Unmapped { .. } | MisalignedAtomic(_) | OutsideScratch { .. });
                ensure!(is_astray, "ACO's code stops {error}");
                self.instructions += limit;
                self.objection = Some(format!("ACO's code stops {error}"));
                return Ok(0);
            }
        };
        self.instructions += outcome.instructions();
        let contents = [&dispatch.before[..], &outcome.contents, &outcome.contents];
        let changes = dispatch.inputs.compare(&[&self.subject.shader.interface], contents, 0.0, false);
        let reached = outcome.reached();
        let count = reached.len();
        if changes.written == 0 {
            self.objection = Some("no output changes".into());
        } else if changes.not_a_number > 0 || changes.not_finite * 10 > changes.written {
            self.objection = Some("an output is NaN, or over a tenth are infinite".into());
            return Ok(0);
        } else {
            self.trials.push(Trial { case, reached });
        }
        Ok(count)
    }

    /// The few trials that together reach most, and the share of the instructions that they reach.
    fn best(&self) -> (Vec<Case>, f64) {
        let total = self.subject.pipeline.listings[0].instructions as f64;
        let (mut cases, mut reached) = (Vec::new(), HashSet::new());
        while cases.len() < MOST_CASES && (reached.len() as f64) < ENOUGH * total {
            let gain = |trial: &Trial| trial.reached.difference(&reached).count();
            // The first call is the usual one, and always counts.
            let usual = self.trials.first().filter(|trial| cases.is_empty() && matches!(trial.case, Case::Call(_)));
            let best = usual.or(self.trials.iter().rev().max_by_key(|trial| gain(trial)));
            let Some(best) = best.filter(|trial| gain(trial) as f64 > 0.03 * total) else { break };
            cases.push(best.case.clone());
            reached.extend(&best.reached);
        }
        (cases, reached.len() as f64 / total)
    }

    /// Tries each preset, then climbs from the best by changing parameters.
    fn climb(&mut self) -> Result<()> {
        let parameters = Inputs::from_recipe(&[&self.subject.shader.interface], &Recipe::default()).parameters;
        let mut random = fastrand::Rng::with_seed(0);
        let mut top = (0, Recipe::default());
        for trial in 0..MOST_TRIALS {
            let mut recipe = Recipe { preset: trial, seed: trial as u64, edits: Vec::new() };
            if trial >= 2 * PRESETS && trial % 8 != 0 && !parameters.is_empty() {
                recipe = top.1.clone();
                (0..1 + random.usize(..=parameters.len() / 16)).for_each(|_| recipe.mutate(&parameters, &mut random));
            } else if trial >= 2 * PRESETS {
                recipe.preset = random.usize(..PRESETS);
            }
            let count = self.attempt(Case::Seeded(recipe.clone()))?;
            if count > top.0 {
                top = (count, recipe);
            }
            if self.best().1 >= ENOUGH || self.instructions > MOST_INSTRUCTIONS {
                break;
            }
        }
        Ok(())
    }
}

pub fn find(subject: &Subject) -> Result<Found> {
    let mut search = Search { subject, trials: Vec::new(), instructions: 0, objection: None };
    for index in 0..subject.calls.len() {
        if search.best().1 < ENOUGH {
            search.attempt(Case::Call(index))?;
        }
    }
    if subject.calls.is_empty() {
        search.climb()?;
    }
    Ok(Found { cases: search.best().0, objection: search.objection })
}
