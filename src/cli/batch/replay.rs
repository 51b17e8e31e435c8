//! Compiles the stages of a recorded pipeline.

use anyhow::{Context, Result};
use wavesmith::{Compiled, Options, fossilize::Pipeline, panics};

use super::{Batch, Unit, name_gpus};
use crate::cli::{
    faults::Note,
    inputs::{Module, archive::Recorded},
};

impl<'m, T: Send> Batch<'m, '_, T> {
    /// What came of each stage. One that fails does not cost the others.
    pub fn pipeline(&self, module: &'m Module, recorded: &Recorded, spirv: &mut Vec<u8>) -> Result<Vec<Result<T>>> {
        let mut reader = recorded.reader()?;
        let pipeline = Pipeline::read(&mut reader, recorded.key)?;
        let stages = pipeline.stages();
        let is_pair = stages.iter().all(|stage| matches!(stage.name(), "vertex" | "fragment"));
        let gpus = self.code.gpus.chosen();
        let for_all = |read: Option<Vec<_>>| Vec::from_iter(gpus.iter().map(|&gpu| (gpu, read.clone())));
        // The stages are compiled from the last to the first.
        let mut next_reads = for_all((is_pair && pipeline.decides_fragment_shader()).then(Vec::new));
        let mut outcomes = Vec::new();
        for stage in stages.iter().rev() {
            let mut options = Options { robust: self.options.robust || recorded.is_robust(), ..self.options.clone() };
            let reads = std::mem::replace(&mut next_reads, for_all(None));
            let reads = if stage.name() == "vertex" { reads } else { for_all(None) };
            let mut mismatch = None;
            let results = panics::catch(|| {
                pipeline.load(&mut reader, stage, &mut options, spirv)?;
                let (entries, name) = (wavesmith::entry_points(spirv)?, stage.entry_name());
                let entry = entries.iter().position(|entry| entry.name == name && entry.stage == stage.name());
                let entry = entry.with_context(|| format!("its module has no such entry point named {name:?}"))?;
                let unit = Unit { module, spirv, entries: &entries, entry };
                let inspect = |compiled: &Compiled| {
                    if let Some(read) = next_reads.iter_mut().find(|read| is_pair && read.0 == compiled.kernel.gpu) {
                        read.1 = Some(compiled.kernel.graphics.varyings.clone());
                    }
                    mismatch = stage.check_layout(&mut reader, compiled.kernel)?.or(mismatch.take());
                    Ok(())
                };
                Ok(name_gpus(self.fitted(unit, &options, &reads, inspect), &gpus))
            });
            let results = results.unwrap_or_else(|cause| vec![Err(cause)]);
            let all = mismatch.map(|mismatch| Err(Note(mismatch).into())).into_iter().chain(results.into_iter().rev());
            outcomes.extend(all.map(|one| one.with_context(|| format!("{}: {} stage", module.title(), stage.name()))));
        }
        outcomes.reverse();
        Ok(outcomes)
    }
}
