//! Times each dispatch and draw of an Amber script.

use anyhow::{Result, ensure};
use wavesmith::amber::{self, Contents, Engine, Script, Simulator, Work};
use wavesmith::{Linking, Options, timing};

use super::{Args, Run};

struct Timer {
    simulator: Simulator,
    options: timing::Options,
    runs: Vec<Run>,
}

impl Engine for Timer {
    fn run(
        &mut self,
        script: &Script,
        line: usize,
        pipeline: usize,
        work: &Work,
        contents: &mut Contents,
    ) -> amber::Result<()> {
        self.simulator.run(script, line, pipeline, work, contents)?;
        for recording in self.simulator.recordings.drain(..) {
            let (timing, line) = (self.options.time(recording), Some(line));
            let is_same =
                |run: &&mut Run| run.line == line && run.timing.object.kernel.stage == timing.object.kernel.stage;
            match self.runs.iter_mut().find(is_same) {
                Some(run) => {
                    run.repeats += 1;
                    run.timing.cycles += timing.cycles;
                    run.timing.instructions += timing.instructions;
                }
                None => {
                    let programs = self.simulator.programs.iter().filter(|program| program.pipeline == pipeline);
                    let mut stages = programs.flat_map(|program| program.objects.iter().zip(&program.lines));
                    let source = stages.find(|((_, object), _)| object.code == timing.object.code);
                    let source = source.map(|(_, lines)| lines.clone()).unwrap_or_default();
                    self.runs.push(Run { line, repeats: 1, timing, source });
                }
            }
        }
        Ok(())
    }
}

/// Every workgroup runs, as later commands and the expectations need the results.
pub fn measure(args: &Args, script: &Script, compile_options: Options) -> Result<Vec<Run>> {
    let options = timing::Options { may_skip: false, ..args.timing_options() };
    let mut simulator = Simulator::new(compile_options);
    simulator.step_limit = args.launch.max_steps;
    simulator.linking = if args.link { Linking::Always } else { Linking::IfNeeded };
    simulator.recorder = Some(Box::new(move || options.recorder()));
    let mut timer = Timer { simulator, options, runs: Vec::new() };
    script.run(&mut timer, &mut script.initial_contents())?;
    ensure!(!timer.runs.is_empty(), "it runs no shader");
    Ok(timer.runs)
}
