//! `wavesmith run`, for Amber scripts.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
    time::Instant,
};

use anyhow::{Context, Result};
use wavesmith::amber::{Contents, Script, Simulator, Summary};
use wavesmith::{Gpu, Linking, Options, Workers, panics};

use crate::cli::{
    files,
    inputs::{self, script},
    messages,
};

#[derive(clap::Args)]
#[command(next_help_heading = "Scripts")]
pub struct ScriptOptions {
    /// Save the framebuffer as a picture, even if the script fails
    #[arg(long, value_name = "FILE")]
    pub png: Option<PathBuf>,
    /// Save this buffer or image in place of the framebuffer
    #[arg(long, value_name = "NAME", requires = "png")]
    png_of: Option<String>,
    /// Compile each vertex shader for its fragment shader, without the outputs that it does not read
    #[arg(long)]
    pub link: bool,
}

pub struct Scripts<'a> {
    pub flags: &'a ScriptOptions,
    pub options: Options,
    pub gpus: Vec<Gpu>,
    pub step_limit: u64,
    pub code_folder: Option<&'a Path>,
}

impl Scripts<'_> {
    /// A line for each script and GPU, in their order.
    pub fn run(&self, paths: &[PathBuf]) -> Result<ExitCode> {
        let (start, workers) = (Instant::now(), Workers::new(0));
        let outcomes =
            Vec::from_iter(workers.map(paths, |_| 0, |path| self.on_each_gpu(path, &workers)).into_iter().flatten());
        for (title, outcome) in &outcomes {
            match outcome {
                Ok(Summary { expectations, .. }) => {
                    let noun = if *expectations == 1 { "expectation" } else { "expectations" };
                    let line = messages::one_line(&format!("{title}: passed, {expectations} {noun}"));
                    messages::print((line + "\n").as_bytes())?;
                }
                Err(failure) => messages::report(format_args!("{title}: {failure:#}")),
            }
        }
        let failed = outcomes.iter().filter(|outcome| outcome.1.is_err()).count();
        if outcomes.len() > 1 {
            let passed = outcomes.len() - failed;
            messages::report(format_args!("{passed} passed, {failed} failed in {:.1?}", start.elapsed()));
        }
        Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    /// Each outcome has its title. A script that cannot be read fails once.
    fn on_each_gpu(&self, path: &Path, workers: &Workers) -> Vec<(String, Result<Summary>)> {
        let name = path.display().to_string();
        let title = |gpu| self.told(gpu).map_or_else(|| name.clone(), |gpu| format!("{name}: {gpu}"));
        match panics::catch(|| script::read(path)) {
            Ok(script) => {
                workers.map(&self.gpus, |_| 0, |&gpu| (title(gpu), panics::catch(|| self.script(&script, gpu))))
            }
            Err(cause) => vec![(name, Err(cause))],
        }
    }

    /// The GPU's name, if there are others to tell it from.
    fn told(&self, gpu: Gpu) -> Option<&'static str> {
        (self.gpus.len() > 1).then(|| gpu.name())
    }

    fn script(&self, script: &Script, gpu: Gpu) -> Result<Summary> {
        let mut simulator = Simulator::new(Options { gpu, ..self.options.clone() });
        simulator.step_limit = self.step_limit;
        simulator.linking = if self.flags.link { Linking::Always } else { Linking::IfNeeded };
        let mut contents = script.initial_contents();
        let outcome = script.run(&mut simulator, &mut contents);
        let saved = self.save_code(script, &simulator, gpu).and_then(|()| self.save_picture(script, &contents));
        let summary = outcome?;
        saved.map(|()| summary)
    }

    fn save_picture(&self, script: &Script, contents: &Contents) -> Result<()> {
        let Some(path) = &self.flags.png else { return Ok(()) };
        let buffer = match &self.flags.png_of {
            Some(name) => script
                .buffers
                .iter()
                .position(|buffer| buffer.name == *name)
                .with_context(|| format!("it has no buffer named {name}"))?,
            None => script
                .framebuffer()
                .context("it has no framebuffer and no storage image; name a buffer with --png-of")?,
        };
        files::write(path, &script.png(buffer, contents).map_err(anyhow::Error::msg)?)
    }

    /// `0-blur.vertex.elf` is of the first pipeline that ran.
    fn save_code(&self, script: &Script, simulator: &Simulator, gpu: Gpu) -> Result<()> {
        let Some(folder) = self.code_folder else { return Ok(()) };
        let folder = folder.join(self.told(gpu).unwrap_or_default());
        for (index, program) in simulator.programs.iter().enumerate() {
            let pipeline = inputs::safe_name(&script.pipelines[program.pipeline].name);
            for (file, object) in &program.objects {
                files::replace(&folder.join(format!("{index}-{pipeline}.{}.elf", object.kernel.stage.name())), file)?;
            }
        }
        Ok(())
    }
}
