//! `lavapipe-run`: takes the arguments of `wavesmith run`.

#[allow(dead_code, reason = "the command line of wavesmith needs more of it")]
#[path = "../../../src/cli/files.rs"]
mod files;
#[allow(dead_code, reason = "the command line of wavesmith needs more of it")]
#[path = "../../../src/cli/launch.rs"]
mod launch;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use wavesmith::amber::{self, Contents, Engine, Job, PipelineStage, Script, Work};
use wavesmith::sim::Binding;
use wavesmith::{EntryPoint, SpecValue};

use crate::lavapipe::Lavapipe;
use crate::scene::shader::Shader;

#[derive(clap::Args)]
pub struct Args {
    /// A SPIR-V module, or an Amber script
    #[arg(value_name = "SHADER.spv|SCRIPT.amber")]
    input: PathBuf,
    /// Write a buffer's bytes after the dispatch
    #[arg(long, value_name = "SET:BINDING[:INDEX]=FILE", value_parser = launch::parse_bound_file)]
    save: Vec<(Binding, PathBuf)>,
    /// Write a script's framebuffer
    #[arg(long, value_name = "FILE")]
    png: Option<PathBuf>,
    /// The entry point; by default the first compute shader
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// Set a specialization constant to true, false, an integer, a float or 0x raw bits
    #[arg(long, value_name = "ID=VALUE", value_parser = parse_spec)]
    spec: Vec<(u32, SpecValue)>,
    /// Ignored: lavapipe runs on the CPU
    #[arg(long, value_name = "G")]
    gpu: Option<String>,
    /// Ignored: lavapipe has one subgroup size
    #[arg(long, value_parser = ["32", "64"])]
    wave: Option<String>,
    #[command(flatten)]
    launch: launch::LaunchOptions,
}

fn parse_spec(text: &str) -> Result<(u32, SpecValue)> {
    let (id, value) = text.split_once('=').context("expected ID=VALUE")?;
    Ok((id.parse()?, value.parse()?))
}

fn run_module(args: &Args) -> Result<()> {
    let (mut device, launch) = args.launch.prepare()?;
    let spirv = files::read(&args.input)?;
    let is_wanted = |it: &EntryPoint| it.stage == "compute" && args.entry.as_ref().is_none_or(|name| *name == it.name);
    let entry = wavesmith::entry_points(&spirv)?.iter().position(is_wanted);
    let shader = Shader::specialized(spirv, entry.context("it has no such compute shader")?, args.spec.clone())?;
    Lavapipe::open()?.dispatch(&mut device, &shader, &launch.resources, launch.groups)?;
    args.save
        .iter()
        .try_for_each(|(binding, path)| files::write(path, device.bytes(launch.resources.buffer(*binding)?)))
}

impl Engine for Lavapipe {
    fn run(
        &mut self,
        script: &Script,
        line: usize,
        pipeline: usize,
        work: &Work,
        contents: &mut Contents,
    ) -> amber::Result<()> {
        let shader = |stage: &PipelineStage| -> Result<Shader> {
            let spirv = script.module(stage)?;
            let is_wanted = |entry: &EntryPoint| entry.stage == stage.stage.name() && entry.name == stage.entry;
            let entry = wavesmith::entry_points(&spirv)?.iter().position(is_wanted).context("no such entry point")?;
            Ok(Shader::specialized(spirv, entry, stage.specialization.clone())?)
        };
        let outcome = script.on_device(pipeline, work, contents, |device, job| {
            let shaders = script.pipelines[pipeline].stages.iter().map(shader).collect::<Result<Vec<_>>>()?;
            match job {
                Job::Dispatch(launch) => self.dispatch(device, &shaders[0], &launch.resources, launch.groups),
                Job::Draw(draw, state) => self.draw(device, &shaders.iter().collect::<Vec<_>>(), &state, &draw),
            }
        });
        outcome.map_err(|error| amber::Error::new(line, format_args!("{error:#}")))
    }
}

fn run_script(args: &Args) -> Result<()> {
    let script = Script::parse(&files::read(&args.input)?, files::folder_of(&args.input))?;
    let mut contents = script.initial_contents();
    let outcome = script.run(&mut Lavapipe::open()?, &mut contents);
    if let Some(path) = &args.png {
        let buffer = script.framebuffer().context("it has no framebuffer and no storage image")?;
        files::write(path, &script.png(buffer, &contents).map_err(anyhow::Error::msg)?)?;
    }
    println!("{}: passed, expectations: {}", args.input.display(), outcome?.expectations);
    Ok(())
}

pub fn run(args: &Args) -> Result<()> {
    let inputs: Vec<_> = args.launch.files().chain([&args.input]).flat_map(|path| path.canonicalize()).collect();
    for output in args.save.iter().map(|save| &save.1).chain(&args.png) {
        ensure!(!output.canonicalize().is_ok_and(|it| inputs.contains(&it)), "{} is an input", output.display());
    }
    let is_script = args.input.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("amber"));
    ensure!(is_script || args.png.is_none(), "--png needs a script");
    if is_script { run_script(args) } else { run_module(args) }.with_context(|| args.input.display().to_string())
}
