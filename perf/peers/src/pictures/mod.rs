//! `pictures` and `draws`: makes a scene for each real shader, and compares our picture of it with a judge's.

mod partner;
mod report;
mod sheet;

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use wavesmith::Options;
use wavesmith::object::Stage;
use wavesmith::sim::{Cause, RunError};
use wavesmith::workload::ResourceKind;

use crate::corpus::{Entry, Selection};
use crate::scene::difference::texel_values;
use crate::scene::inputs::{Outcome, PRESETS, Recipe};
use crate::scene::{FILTER_STEP, Program, Scene};
use crate::{aco, explained, lavapipe::Lavapipe, process, scene::shader::Shader};
use report::{Row, Verdict};

/// lavapipe filters and approximates functions in its own way.
const LAVAPIPE_TOLERANCE: f64 = 2e-2;
/// The share of the numbers that may be further off: at an edge, the least difference decides the colour.
const LAVAPIPE_OUTLIERS: f64 = 0.02;
const ACO_OUTLIERS: f64 = 0.005;
const LAVAPIPE_SECONDS: u32 = 300;
/// A picture with fewer colours is trivial.
const FEWEST_COLORS: usize = 8;
const TRIALS: usize = 4 * PRESETS;

#[derive(Clone, Copy, PartialEq)]
pub enum Judge {
    Lavapipe,
    Aco,
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Write a contact sheet for each suite into this folder
    #[arg(long, value_name = "DIR")]
    sheets: Option<PathBuf>,
    /// Write a row for each scene, in the order of the sheets
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
}

#[derive(Clone)]
pub struct Cast {
    /// The name of the real fragment shader that goes with a vertex shader. Such a pair is linked.
    pub partner: String,
    /// A compute shader, or a vertex and a fragment shader.
    pub shaders: Vec<Shader>,
    /// The fragment shader is a [`partner::viewer`].
    pub is_viewed: bool,
}

impl Cast {
    fn compile(self, options: &Options) -> Result<Program> {
        let mut program = Program::compile(self.shaders, !self.partner.is_empty(), options)?;
        // Mesa gives 0 for a component that is never written. So must our viewer, and the judge's must see them all.
        if self.is_viewed {
            let viewer = partner::viewer(&program.shaders[0], Some(&program.objects[0].kernel.graphics.varyings))?;
            program.objects[1] = viewer.compile(&Options { pipeline: program.state.clone(), ..options.clone() })?;
        }
        Ok(program)
    }
}

impl Scene<'_> {
    fn run_aco(&mut self, pipeline: &aco::Pipeline) -> Result<Outcome> {
        let draw = self.draw.as_ref().context("it is no draw")?;
        self.inputs.run(&self.before, |device, resources| pipeline.draw(device, resources, draw))
    }

    fn run_lavapipe(&mut self) -> Result<Outcome> {
        let (lavapipe, groups) = (Lavapipe::open()?, self.groups());
        let shaders: Vec<_> = self.program.shaders.iter().collect();
        self.inputs.run(&self.before, |device, resources| match &self.draw {
            Some(draw) => lavapipe.draw(device, &shaders, &self.program.state, draw),
            None => lavapipe.dispatch(device, shaders[0], resources, groups),
        })
    }
}

/// The image that a run left with most colours, as an index into its contents, and how many they are.
/// Only texels that changed and are finite count, and the depth only where there is no other image.
fn richest_image(scene: &Scene, contents: &[Vec<u8>]) -> (usize, usize) {
    let images: Vec<_> = scene.inputs.images().filter(|&(index, _)| contents[index] != scene.before[index]).collect();
    let has_colors = scene.inputs.attachments.len() > 1;
    let colors = |&(index, format): &(usize, wavesmith::format::Format)| {
        let texels = contents[index].chunks(format.bytes()).zip(scene.before[index].chunks(format.bytes()));
        let changed = texels.filter(|(now, before)| now != before && !(format.has_depth() && has_colors));
        let color = |(texel, _)| {
            let values: Vec<_> = texel_values(format, texel).iter().map(|value| value.1.number() as f32).collect();
            // Noise in the last bits makes no new colour.
            values.iter().all(|value| value.is_finite()).then(|| values.iter().map(|it| it.to_bits() >> 16).collect())
        };
        (index, changed.filter_map(color).collect::<HashSet<Vec<u32>>>().len())
    };
    images.iter().map(colors).rev().max_by_key(|image| image.1).unwrap_or((usize::MAX, 0))
}

fn is_trivial(scene: &Scene, contents: &[Vec<u8>]) -> bool {
    let changes = scene.inputs.compare(&scene.program.interfaces(), [&scene.before, contents, contents], 0.0, false);
    richest_image(scene, contents).1 < FEWEST_COLORS || changes.not_finite * 10 > changes.written
}

/// Made-up values can make a shader chaotic, so that no two implementations agree on it.
fn is_steady(scene: &mut Scene, contents: &[Vec<u8>]) -> bool {
    scene.run_nudged().is_ok_and(|nudged| {
        let contents = [&scene.before[..], contents, &nudged.contents];
        let difference = scene.inputs.compare(&scene.program.interfaces(), contents, LAVAPIPE_TOLERANCE / 2.0, false);
        difference.wrong_share() <= LAVAPIPE_OUTLIERS / 2.0
    })
}

/// Scenes are ranked by these, in this order.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Score {
    is_picture: bool,
    is_steady: bool,
    reached: usize,
}

/// Of some recipes, the one that gives a steady picture and reaches most of our code.
fn best_scene(program: &Program) -> Result<(Scene<'_>, Outcome)> {
    let (mut best, mut stop): (Option<(Score, _)>, _) = (None, None);
    for trial in 0..TRIALS {
        let mut scene = program.scene(&Recipe { preset: trial, seed: trial as u64, edits: Vec::new() })?;
        match scene.run_ours() {
            Ok(outcome) => {
                let is_picture = !is_trivial(&scene, &outcome.contents);
                let mut score = Score { is_picture, is_steady: true, reached: outcome.reached().len() };
                let is_best = |score: Score| best.as_ref().is_none_or(|(top, _)| score > *top);
                score.is_steady = is_best(score) && is_steady(&mut scene, &outcome.contents);
                if is_best(score) {
                    best = Some((score, (scene, outcome)));
                }
            }
            Err(error) => match error.downcast_ref() {
                Some(RunError::Fault(fault)) if matches!(fault.cause, Cause::StepLimit(_) | Cause::Unmapped { .. }) => {
                    stop = Some(error)
                }
                _ => return Err(error),
            },
        }
        let is_enough = |reached| trial + 1 >= PRESETS || 10 * reached >= 8 * program.instructions();
        if best.as_ref().is_some_and(|(top, _)| top.is_picture && top.is_steady && is_enough(top.reached)) {
            break;
        }
    }
    best.map(|best| best.1).ok_or_else(|| stop.expect("a trial that does not finish stops"))
}

fn judged(scene: &mut Scene, judge: Judge, options: &Options) -> Result<Vec<Vec<u8>>> {
    let shaders: Vec<_> = scene.program.shaders.iter().collect();
    if judge == Judge::Aco {
        let pipeline = aco::Pipeline::compile(&shaders, options.gpu, options.wave.context("no wave size")?)?;
        return Ok(scene.run_aco(&pipeline).context("ACO's code")?.contents);
    }
    let modules: Vec<_> = shaders.iter().map(|shader| &shader.spirv).collect();
    let sources = env!("LAVAPIPE_SOURCES").parse::<u128>()?;
    let (before, push) = (scene.before.clone(), scene.inputs.resources.push_constants.clone());
    let bindings = format!("{:?}", scene.inputs.resources.bindings);
    let changes: Vec<Option<Vec<u8>>> =
        process::cached("lavapipe", (modules, &before, push, bindings, sources), || {
            process::in_child(LAVAPIPE_SECONDS, || {
                let after = scene.run_lavapipe()?.contents.into_iter().zip(&before);
                Ok(after.map(|(after, before)| (after != *before).then_some(after)).collect())
            })
        })
        .context("lavapipe")?;
    Ok(changes.into_iter().zip(before).map(|(after, before)| after.unwrap_or(before)).collect())
}

fn compare(entry: &Entry, mut cast: Cast, judge: Judge, options: &Options, row: &mut Row) -> Result<()> {
    let program = &cast.clone().compile(options)?;
    let (mut scene, ours) = best_scene(program).context("our code")?;
    row.reach = ours.reached().len() as f64 / program.instructions() as f64;
    compare_scene(&mut scene, &ours, judge, options, row)?;
    // Vulkan lets an implementation approximate the level of detail, and take either kind of derivative.
    if row.verdict == Verdict::Different && judge == Judge::Lavapipe {
        cast.shaders.iter_mut().for_each(Shader::pin_derivatives);
        let program = cast.compile(options)?;
        let mut scene = program.scene(&scene.recipe)?;
        scene.pin_levels();
        row.pinned = true;
        let ours = scene.run_ours().context("our code")?;
        compare_scene(&mut scene, &ours, judge, options, row)?;
    }
    let names = format!("{entry} {}/{}", entry.suite, row.partner);
    if let Some(cause) =
        explained::cause(&names, row.outliers, judge == Judge::Lavapipe).filter(|_| row.verdict == Verdict::Different)
    {
        (row.verdict, row.note) = (Verdict::Explained, format!("{}: {cause}", row.note));
    }
    Ok(())
}

fn compare_scene(scene: &mut Scene, ours: &Outcome, judge: Judge, options: &Options, row: &mut Row) -> Result<()> {
    let program = scene.program;
    let theirs = judged(scene, judge, options)?;
    let (tolerance, outliers) = match judge {
        Judge::Lavapipe => (LAVAPIPE_TOLERANCE, LAVAPIPE_OUTLIERS),
        Judge::Aco => (program.shaders.iter().map(Shader::tolerance).fold(FILTER_STEP, f64::max), ACO_OUTLIERS),
    };
    let contents = [&scene.before[..], &theirs, &ours.contents];
    let difference = scene.inputs.compare(&program.interfaces(), contents, tolerance, false);
    row.outliers = difference.wrong_share();
    row.note = difference.to_string();
    row.verdict = match () {
        _ if row.outliers > outliers => Verdict::Different,
        _ if is_trivial(scene, &theirs) => Verdict::Trivial,
        _ => Verdict::Same,
    };
    let index = richest_image(scene, &theirs).0;
    if let Some((_, format)) = scene.inputs.images().find(|image| image.0 == index) {
        row.pictures = sheet::pictures(format, [&ours.contents[index], &theirs[index]]);
    }
    Ok(())
}

fn has_images(shader: &Shader) -> bool {
    shader.interface.resources.iter().any(|it| matches!(it.kind, ResourceKind::Image(_) | ResourceKind::Combined(_)))
}

/// The shaders of each scene that a corpus's shader gets.
fn casts(entry: &Entry, fragments: &[(Entry, Shader)]) -> Result<Vec<Cast>> {
    let shader = Shader::read(&entry.path)?;
    if shader.interface.resources.iter().any(|resource| resource.is_ambiguous) {
        println!("{entry}: left out, as no pipeline can have two kinds of resource at one binding");
        return Ok(Vec::new());
    }
    let cast = |shaders| Cast { partner: String::new(), shaders, is_viewed: false };
    Ok(match entry.stage {
        Stage::Compute => Vec::from_iter(has_images(&shader).then(|| cast(vec![shader]))),
        Stage::Fragment => vec![cast(vec![partner::feeder(&shader)?, shader])],
        Stage::Vertex => {
            let viewed = Cast { is_viewed: true, ..cast(vec![shader.clone(), partner::viewer(&shader, None)?]) };
            let real = partner::real(entry, &shader, fragments);
            let real = real
                .map(|(entry, fragment)| Cast { partner: entry.name.clone(), ..cast(vec![shader, fragment.clone()]) });
            [viewed].into_iter().chain(real).collect()
        }
    })
}

pub fn run(args: &Args, judge: Judge) -> Result<()> {
    let (selection, options) = (&args.selection, args.selection.options());
    let stages = &[Stage::Fragment, Stage::Vertex, Stage::Compute][..if judge == Judge::Aco { 2 } else { 3 }];
    let read = |entry: Entry| Ok((Shader::read(&entry.path)?, entry)).map(|(shader, entry)| (entry, shader));
    let fragments = selection.all(Stage::Fragment)?.into_iter().map(read).collect::<Result<Vec<_>>>()?;
    let mut rows = Vec::new();
    for entry in selection.chosen(stages)? {
        for cast in casts(&entry, &fragments).with_context(|| entry.to_string())? {
            let mut row = Row::new(&entry, cast.partner.clone(), cast.shaders.iter().any(has_images));
            let outcome = process::catch(|| compare(&entry, cast, judge, &options, &mut row));
            if let Err(error) = outcome {
                if crate::scene::shader::is_unsupported(&error) {
                    continue;
                }
                (row.verdict, row.note) = (Verdict::Failed, format!("{error:#}"));
            }
            row.print_if_notable();
            rows.push(row);
        }
    }
    ensure!(!rows.is_empty(), "we compile none of these shaders");
    report::finish(&rows, args.csv.as_deref(), args.sheets.as_deref())
}
