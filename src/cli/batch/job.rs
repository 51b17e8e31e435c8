//! What the commands that take a batch share: the flags that describe it, and the account of its failures.

use std::{path::PathBuf, process::ExitCode, time::Instant};

use anyhow::{Error, Result, ensure};
use wavesmith::{ErrorKind, Gpu, Options, Workers};

use super::Batch;
use crate::cli::{
    faults::{self, Note},
    inputs::{
        Module,
        search::{self, Only},
        shard::Shard,
    },
    messages,
    options::{code::CodeOptions, gpu, pipeline::PipelineOptions},
    sources,
};

#[derive(clap::Args)]
pub struct Job {
    /// SPIR-V, sources, Fossilize archives, manifests (*.toml), or folders to search
    #[arg(required = true, value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    /// Take only these from a folder [default: all, but no source that has its *.spv beside it]
    #[arg(long, value_name = "KIND")]
    only: Option<Only>,
    /// Threads [default: one for each CPU]
    #[arg(short, long, value_name = "N")]
    jobs: Option<u16>,
    /// Compile only part I of N, from 1/N to N/N
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Do not let unsupported shaders make the exit status 1
    #[arg(long)]
    skip_unsupported: bool,
    #[command(flatten)]
    pub code: CodeOptions,
    #[command(flatten)]
    pipeline: PipelineOptions,
}

impl Job {
    /// The modules of this shard, and a tally that starts with the faults of the search.
    pub fn find(&self) -> Result<(Vec<Module>, Tally)> {
        let start = Instant::now();
        let (mut modules, mut failures) = search::find(&self.inputs, self.only);
        let has_any = !modules.is_empty() || failures.iter().any(|failure| !failure.is::<Note>());
        ensure!(has_any, "no *.spv file, source or recorded pipeline is in {:?}", self.inputs);
        let is_source = |module: &Module| module.file().and_then(sources::Kind::of).is_some();
        if self.code.common.sources.are_given() && !modules.is_empty() && !modules.iter().any(is_source) {
            let advice = "the flags for sources have no effect, as the batch has none; see --only sources";
            failures.push(Note(advice.into()).into());
        }
        // Before sharding, so that all shards lay out their outputs alike.
        let mut gpus = gpu::fold(Vec::from_iter(modules.iter().flat_map(|it| it.gpus(&self.code.gpus))).iter());
        if gpus.is_empty() {
            gpus = self.code.gpus.chosen();
        }
        modules.retain(|module| self.shard.is_none_or(|shard| shard.holds(module)));
        Ok((modules, Tally { start, gpus, compiled: 0, failures, skips_unsupported: self.skip_unsupported }))
    }

    pub fn is_sharded(&self) -> bool {
        self.shard.is_some()
    }

    pub fn options(&self) -> Result<Options> {
        Ok(Options { pipeline: self.pipeline.state()?, ..self.code.options() })
    }

    pub fn workers(&self) -> Workers {
        Workers::new(self.jobs.unwrap_or(0).into())
    }

    pub fn run<'m, T: Send>(&self, batch: &Batch<'m, '_, T>, modules: &'m [Module]) -> Vec<Result<T>> {
        if self.pipeline.link { batch.pair(modules) } else { batch.run(modules) }
    }
}

pub struct Tally {
    start: Instant,
    gpus: Vec<Gpu>,
    compiled: usize,
    failures: Vec<Error>,
    skips_unsupported: bool,
}

impl Tally {
    /// Reports each failure in a line, and hands on the rest.
    pub fn sift<T>(&mut self, outcomes: Vec<Result<T>>) -> Vec<T> {
        let keep = |outcome: Result<T>| outcome.map_err(|failure| self.failures.push(failure)).ok();
        let results: Vec<T> = outcomes.into_iter().filter_map(keep).collect();
        self.failures.iter().for_each(|failure| messages::report(format_args!("{failure:#}")));
        self.failures.retain(|failure| !failure.is::<Note>());
        self.compiled = results.len();
        results
    }

    /// All that any shader of the batch is compiled for.
    pub fn gpus(&self) -> &[Gpu] {
        &self.gpus
    }

    pub fn failures(&self) -> &[Error] {
        &self.failures
    }

    fn all_is_well(&self) -> bool {
        let is_skipped = |failure| self.skips_unsupported && faults::kind(failure) == Some(ErrorKind::Unsupported);
        self.failures.iter().all(is_skipped)
    }

    /// The batch failed, and nothing compiled. An earlier table or report is then worth more than an empty one.
    pub fn is_in_vain(&self) -> bool {
        self.compiled == 0 && !self.all_is_well()
    }

    /// Prints the summary.
    pub fn conclude(self) -> ExitCode {
        let count = |kind| self.failures.iter().filter(|failure| faults::kind(failure) == Some(kind)).count();
        let (unsupported, invalid) = (count(ErrorKind::Unsupported), count(ErrorKind::Invalid));
        let other = self.failures.len() - unsupported - invalid;
        let counts = [(unsupported, "unsupported"), (invalid, "invalid"), (other, "failed otherwise")];
        let faults: String =
            counts.iter().filter(|count| count.0 > 0).map(|(n, what)| format!(", {n} {what}")).collect();
        let gpus = if self.gpus.len() > 1 { format!(" for {} GPUs", self.gpus.len()) } else { String::new() };
        messages::report(format_args!("{} compiled{gpus}{faults} in {:.1?}", self.compiled, self.start.elapsed()));
        if self.all_is_well() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}
