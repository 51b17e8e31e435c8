//! What is timed, and how each kind of it is launched.

use anyhow::{Result, ensure};
use wavesmith::amber::Script;
use wavesmith::object::{self, CodeObject, Stage};
use wavesmith::sim::{Device, Launch};
use wavesmith::workload::{self, Interface, MadeUp, Rules};
use wavesmith::{Compiler, Options, lines::SourceLines, timing};

use super::sweep::Variant;
use super::{Args, Measurement, Run};
use crate::cli::{
    inputs::{self, script},
    launch::with_advice,
    sources,
};

pub enum Subject {
    Module {
        spirv: Vec<u8>,
        entry: usize,
    },
    /// A source that gives another module for each variant.
    Specialized(Vec<u8>),
    Code(Box<CodeObject>),
    Script(Script),
}

impl Subject {
    pub fn load(args: &Args) -> Result<Self> {
        if script::is_script(&args.input) {
            return Ok(Self::Script(Script { keeps_lines: true, ..script::read(&args.input)? }));
        }
        let bytes = inputs::read_single(&args.input)?;
        if bytes.starts_with(b"\x7fELF") {
            return Ok(Self::Code(Box::new(code_object(args, &bytes)?)));
        }
        ensure!(args.workgroup_size.is_none(), "--workgroup-size is for code objects: a shader states its own");
        if sources::Kind::of(&args.input).is_some_and(sources::Kind::takes_specialization) {
            return Ok(Self::Specialized(bytes));
        }
        let (spirv, entry) = args.code.compute_shader(&args.input, bytes, &options(args))?;
        Ok(Self::Module { spirv, entry })
    }

    pub fn measure(&self, args: &Args, variant: &Variant) -> Result<Measurement> {
        let options = variant.apply(options(args));
        let (made_up, runs) = match self {
            Self::Module { spirv, entry } => {
                let mut compiler = Compiler::new();
                let compiled = compiler.compile(spirv, *entry, &options)?;
                let (object, source) = (object::read(compiled.object)?, SourceLines::read(spirv, compiled.origins)?);
                let interface = Interface::read(spirv, *entry, &options)?;
                dispatch(args, &object, &source, |rules, device, launch| {
                    workload::complete(&interface, rules, device, launch)
                })?
            }
            Self::Specialized(source) => {
                let (spirv, entry) = args.code.compute_shader(&args.input, source.clone(), &options)?;
                return Self::Module { spirv, entry }.measure(args, variant);
            }
            Self::Script(script) => (Vec::new(), super::script::measure(args, script, options)?),
            Self::Code(object) => dispatch(args, object, &SourceLines::default(), |rules, device, launch| {
                workload::complete_untyped(&object.kernel, rules, device, &mut launch.resources)
            })?,
        };
        Ok(Measurement { variant: variant.clone(), made_up, runs })
    }
}

fn options(args: &Args) -> Options {
    Options { keep_origins: true, ..args.code.options() }
}

fn code_object(args: &Args, bytes: &[u8]) -> Result<CodeObject> {
    ensure!(!args.sweep.needs_source(), "it is compiled already, so --wave and --spec cannot change it");
    let mut object = object::read(bytes)?;
    let (name, gpu) = (&object.kernel.name, object.kernel.gpu);
    let agrees = args.sweep.gpus.given().iter().all(|&given| given == gpu);
    ensure!(agrees, "it is compiled for {gpu} already, so --gpu cannot change it");
    ensure!(
        args.code.entry.as_ref().is_none_or(|entry| entry == name),
        "only its first kernel, {name:?}, can be timed"
    );
    if let Some(size) = args.workgroup_size {
        let invocations = |size: [u32; 3]| size.into_iter().fold(1, u32::saturating_mul);
        let most = invocations(object.kernel.workgroup_size);
        ensure!(invocations(size) <= most, "its workgroups have at most {most} invocations");
        object.kernel.workgroup_size = size;
    }
    Ok(object)
}

fn dispatch(
    args: &Args,
    object: &CodeObject,
    source: &SourceLines,
    complete: impl FnOnce(&Rules, &mut Device, &mut Launch) -> wavesmith::Result<Vec<MadeUp>>,
) -> Result<(Vec<String>, Vec<Run>)> {
    let (stage, size) = (object.kernel.stage, object.kernel.workgroup_size);
    ensure!(stage == Stage::Compute, "a {} shader needs a draw: time it in an Amber script", stage.name());
    let (mut device, mut launch) = args.launch.prepare()?;
    if let Some(invocations) = args.invocations {
        launch.groups = std::array::from_fn(|axis| invocations[axis].div_ceil(size[axis].max(1)));
    }
    // An array that ends early would spare the later workgroups their memory traffic.
    let invocations = launch.groups.into_iter().chain(size).fold(1, u32::saturating_mul) as usize;
    let rules =
        Rules { seed: args.seed, array_length: invocations.max(Rules::default().array_length), ..Rules::default() };
    let made_up: Vec<_> = complete(&rules, &mut device, &mut launch)?.iter().map(MadeUp::to_string).collect();
    let (outcome, timings) =
        timing::measure(&mut device, args.timing_options(), |device| device.launch(object, &launch));
    let context =
        |cause: anyhow::Error| if made_up.is_empty() { cause } else { cause.context("with inputs that were made up") };
    outcome.map_err(with_advice).map_err(context)?;
    Ok((
        made_up,
        timings.into_iter().map(|timing| Run { line: None, repeats: 1, timing, source: source.clone() }).collect(),
    ))
}
