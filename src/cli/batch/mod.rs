//! Compiles many modules, on one thread or several, with the same results.

pub mod job;
mod pair;
mod recipe;
mod replay;

use std::{
    cell::Cell,
    io::{self, IsTerminal},
    sync::{
        OnceLock,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use anyhow::{Context, Error, Result};
use indicatif::{ProgressBar, ProgressStyle};
use wavesmith::{Compiled, EntryPoint, Gpu, Options, Workers, object::Varying, panics};

use crate::cli::{
    files,
    inputs::{Module, Origin},
    options::code::{self, CodeOptions},
};
use recipe::Recipe;

/// A batch that ends sooner shows no progress bar, and does not pay for one.
const PATIENCE: Duration = Duration::from_millis(200);

thread_local! {
    static SPIRV: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// An entry point to compile.
#[derive(Clone, Copy)]
pub struct Unit<'m, 'a> {
    pub module: &'m Module,
    pub spirv: &'a [u8],
    pub entries: &'a [EntryPoint],
    pub entry: usize,
}

/// What came of a [`Unit`] on each GPU.
pub type Outcomes<T> = Vec<(Gpu, Result<T>)>;

/// For each GPU, the varyings that the next stage reads, if that is known.
pub type Reads = [(Gpu, Option<Vec<Varying>>)];

/// A shader that has just compiled.
pub struct Shader<'m, 'a> {
    pub module: &'m Module,
    pub spirv: &'a [u8],
    pub entries: &'a [EntryPoint],
    pub entry: usize,
    pub compiled: Compiled<'a>,
    pub start: Instant,
    /// Work that GPUs share counts for the first of them.
    pub time: Duration,
}

pub struct Batch<'m, 'a, T> {
    pub code: &'a CodeOptions,
    pub options: Options,
    pub workers: Workers,
    /// Takes each result, on the thread that compiled it, and gives what is to be kept of it.
    pub emit: &'a (dyn Fn(&Shader<'m, '_>) -> Result<T> + Sync),
    pub shows_progress: bool,
}

impl<'m, T: Send> Batch<'m, '_, T> {
    /// What came of each entry point, or of a module whose entry points cannot be listed, in the order of `modules`.
    pub fn run(&self, modules: &'m [Module]) -> Vec<Result<T>> {
        let progress = Progress::new(modules.len());
        let size = |module: &Module| module.file().and_then(|file| file.metadata().ok()).map_or(0, |file| file.len());
        let outcomes = self.workers.map(modules, size, |module| {
            // Taken, not borrowed: while this thread waits for the module's entry points it may start on other work.
            let mut spirv = SPIRV.take();
            let outcomes = self.module(module, &mut spirv).with_context(|| module.title());
            SPIRV.set(spirv);
            if self.shows_progress {
                progress.step();
            }
            outcomes.unwrap_or_else(|cause| vec![Err(cause)])
        });
        outcomes.into_iter().flatten().collect()
    }

    fn module(&self, module: &'m Module, spirv: &mut Vec<u8>) -> Result<Vec<Result<T>>> {
        spirv.clear();
        // Most modules then come in one read. Pages that no module reaches are never touched.
        spirv.reserve(files::FIRST_BYTES);
        if let Origin::Pipeline(recorded) = &module.origin {
            return self.pipeline(module, recorded, spirv);
        }
        let recipe = Recipe::new(module, self.code, &self.options);
        let entries = recipe.load(module, spirv)?;
        let compile = |&entry: &usize| {
            let unit = Unit { module, spirv, entries: &entries, entry };
            let title = || match entries.len() {
                1 => module.title(),
                _ => format!("{}: entry point {:?}", module.title(), entries[entry].name),
            };
            let outcomes = name_gpus(self.entry_point(unit, &recipe.options, &recipe.gpus, |_| Ok(())), &recipe.gpus);
            Vec::from_iter(outcomes.into_iter().map(|outcome| outcome.with_context(title)))
        };
        let selected = code::select(recipe.entry, &entries)?;
        Ok(self.workers.map(&selected, |_| 0, compile).into_iter().flatten().collect())
    }

    /// `inspect` sees each result before it is emitted.
    pub fn entry_point(
        &self,
        Unit { module, spirv, entries, entry }: Unit<'m, '_>,
        options: &Options,
        gpus: &[Gpu],
        mut inspect: impl FnMut(&Compiled) -> Result<()>,
    ) -> Outcomes<T> {
        let mut outcomes = Vec::with_capacity(gpus.len());
        wavesmith::with_compiler(|compiler| {
            let mut start = Instant::now();
            compiler.compile_for(gpus, spirv, entry, options, |gpu, result| {
                let time = start.elapsed();
                let outcome = panics::catch(|| {
                    let compiled = result?;
                    inspect(&compiled)?;
                    (self.emit)(&Shader { time, module, spirv, entries, entry, compiled, start })
                });
                outcomes.push((gpu, outcome));
                start = Instant::now();
            });
            anyhow::Ok(())
        })
        .expect("each GPU's panics are caught");
        outcomes
    }

    /// Compiles a stage for what the next one reads. GPUs that agree on that share their work.
    pub fn fitted(
        &self,
        unit: Unit<'m, '_>,
        options: &Options,
        reads: &Reads,
        mut inspect: impl FnMut(&Compiled) -> Result<()>,
    ) -> Outcomes<T> {
        let (mut options, mut outcomes) = (options.clone(), Vec::new());
        for alike in reads.chunk_by(|a, b| a.1 == b.1) {
            options.pipeline.fragment_inputs.clone_from(&alike[0].1);
            let gpus = Vec::from_iter(alike.iter().map(|read| read.0));
            outcomes.extend(self.entry_point(unit, &options, &gpus, &mut inspect));
        }
        outcomes
    }
}

/// Makes one failure of those with the same cause, which names its GPUs unless they are all of `gpus`.
pub fn name_gpus<T>(outcomes: Outcomes<T>, gpus: &[Gpu]) -> Vec<Result<T>> {
    let (mut results, mut failures) = (Vec::with_capacity(outcomes.len()), Vec::<(Error, Vec<&str>)>::new());
    for (gpu, outcome) in outcomes {
        let Err(cause) = outcome else {
            results.push(outcome);
            continue;
        };
        match failures.iter_mut().find(|(known, _)| format!("{known:#}") == format!("{cause:#}")) {
            Some((_, names)) => names.push(gpu.name()),
            None => failures.push((cause, vec![gpu.name()])),
        }
    }
    let named = |(cause, names): (Error, Vec<&str>)| {
        Err(if names.len() == gpus.len() { cause } else { cause.context(names.join(", ")) })
    };
    results.extend(failures.into_iter().map(named));
    results
}

struct Progress {
    start: Instant,
    total: u64,
    done: AtomicU64,
    /// `None` inside when stderr is no terminal. Dropping the bar clears it.
    bar: OnceLock<Option<ProgressBar>>,
}

impl Progress {
    fn new(total: usize) -> Self {
        Self { start: Instant::now(), total: total as u64, done: 0.into(), bar: OnceLock::new() }
    }

    fn step(&self) {
        let done = self.done.fetch_add(1, Ordering::Relaxed) + 1;
        let bar = || {
            let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} modules, {elapsed}").ok()?;
            io::stderr().is_terminal().then(|| ProgressBar::new(self.total).with_style(style))
        };
        if self.start.elapsed() > PATIENCE
            && let Some(bar) = self.bar.get_or_init(bar)
        {
            bar.set_position(done);
        }
    }
}
