//! A module computes the same after `spirv-opt -O`, with debug information, and with its bytes swapped.
//!
//! Integers must be equal. After `spirv-opt`, floats have the tolerances that `docs/checks.md` gives for ACO's code,
//! and its known differences apply; otherwise nothing may differ. `WAVESMITH_EVERY=1` takes the whole corpus in place
//! of a sample.

#[path = "../../perf/peers/src/explained.rs"]
mod explained;
#[allow(dead_code, reason = "the checks against Mesa use the rest")]
#[path = "../../perf/peers/src/scene/mod.rs"]
mod scene;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use spirv::Capability;
use wavesmith::sim::{Cause, RunError};
use wavesmith::{ErrorKind, Options, Stage};

use crate::shared;
use scene::inputs::{Outcome, PRESETS, Recipe};
use scene::shader::{Shader, required_wave};
use scene::{FILTER_STEP, Program, Scene, partner};

const SAMPLE_EVERY: usize = 50;
/// The share of a picture's numbers that may be further off: at an edge, the least difference decides the colour.
const OUTLIERS: f64 = 0.005;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    Optimized,
    Swapped,
    WithLines,
    WithDebugInfo,
}

/// The module that a program writes.
fn output_of(program: &str, flags: &[&str], input: &Path) -> Result<Vec<u8>> {
    let file = tempfile::NamedTempFile::new()?;
    let output = Command::new(program).args(flags).arg(input).arg("-o").arg(file.path()).output();
    let Output { status, stdout, stderr } = output.with_context(|| format!("cannot start {program}"))?;
    ensure!(status.success(), "{program}: {status}: {}", String::from_utf8_lossy(&[stdout, stderr].concat()));
    Ok(fs::read(file)?)
}

impl Form {
    /// Debug information comes from the source beside the module.
    fn of(self, module: &Path) -> Result<Vec<u8>> {
        let from_source = |flag, text: &str| {
            let spirv =
                output_of("glslangValidator", &["--target-env", "vulkan1.3", flag], &module.with_extension(""))?;
            ensure!(spirv.windows(text.len()).any(|bytes| bytes == text.as_bytes()), "{flag} adds no {text}");
            Ok(spirv)
        };
        match self {
            Form::Optimized => output_of("spirv-opt", &["-O", "--skip-validation"], module),
            Form::Swapped => Ok(fs::read(module)?.chunks(4).flat_map(|word| word.iter().rev()).copied().collect()),
            Form::WithLines => from_source("-g", "#version"),
            Form::WithDebugInfo => from_source("-gVS", "NonSemantic.Shader.DebugInfo"),
        }
    }
}

/// The shader with the partner that a draw needs, and its place among them.
fn with_partner(shader: Shader) -> Result<(Vec<Shader>, usize)> {
    let build = |stage, source: String| {
        let file = tempfile::NamedTempFile::new()?;
        fs::write(&file, source)?;
        anyhow::Ok(Shader::new(output_of("glslangValidator", &["-V", "-S", stage], file.path())?)?)
    };
    Ok(match shader.interface.stage {
        Stage::Compute => (vec![shader], 0),
        Stage::Fragment => (vec![build("vert", partner::feeder(&shader.interface)?)?, shader], 1),
        Stage::Vertex => {
            let written = shader.compile(&Options::default())?.kernel.graphics.varyings;
            let viewer = build("frag", partner::viewer(&shader.interface, Some(&written))?)?;
            (vec![shader, viewer], 0)
        }
    })
}

/// It executes a third of the code, and leaves varied numbers of which nine in ten are finite.
fn does_real_work(scene: &Scene, outcome: &Outcome) -> bool {
    let contents = [&scene.before[..], &outcome.contents, &outcome.contents];
    let changes = scene.inputs.compare(&scene.program.interfaces(), contents, 0.0, false);
    // A draw's last image is the depth, which is varied whatever a fragment shader does.
    let memory = scene.before.iter().zip(&outcome.contents).rev().skip(scene.draw.iter().len());
    let dwords = memory.flat_map(|(old, new)| old.chunks(4).zip(new.chunks(4)));
    let written: HashSet<_> = dwords.filter(|(old, new)| old != new).map(|(_, new)| new).collect();
    let reaches_enough = 3 * outcome.reached().len() >= scene.program.instructions();
    reaches_enough && written.len() >= 8 && 10 * changes.not_finite <= changes.written
}

/// The first scene that does real work, or else the last that ends; and whether it does.
fn best_scene(program: &Program) -> Result<Option<(Scene<'_>, Outcome, bool)>> {
    let mut best = None;
    for preset in 0..PRESETS {
        let mut scene = program.scene(&Recipe { preset, seed: preset as u64, edits: Vec::new() })?;
        match scene.run_ours() {
            Ok(outcome) if does_real_work(&scene, &outcome) => return Ok(Some((scene, outcome, true))),
            Ok(outcome) => best = Some((scene, outcome, false)),
            Err(error) => match error.downcast_ref() {
                // Made-up numbers can make a loop endless, or lead an address astray.
                Some(RunError::Fault(fault)) if matches!(fault.cause, Cause::StepLimit(_) | Cause::Unmapped { .. }) => {
                }
                _ => return Err(error),
            },
        }
    }
    Ok(best)
}

/// Gives the shader's stage if it did real work in every form.
fn compare(module: &Path, forms: &[Form]) -> Result<Option<Stage>> {
    let (shader, name) = (Shader::read(module)?, module.to_string_lossy());
    let options = Options { wave: required_wave(&name), ..Options::default() };
    let is_refused = wavesmith::compile(&shader.spirv, &options).is_err_and(|it| it.kind() == ErrorKind::Unsupported);
    if is_refused || shader.interface.resources.iter().any(|resource| resource.is_ambiguous) {
        return Ok(None);
    }
    let (stage, tolerance) = (shader.interface.stage, shader.tolerance());
    // Debian 12's `spirv-opt` is older than cooperative matrices.
    let has_matrices = shader.interface.capabilities.contains(&Capability::CooperativeMatrixKHR);
    let (shaders, place) = with_partner(shader)?;
    let program = Program::compile(shaders.clone(), false, &options)?;
    let Some((scene, original, is_real)) = best_scene(&program)? else { return Ok(None) };
    for &form in forms.iter().filter(|&&form| form != Form::Optimized || !has_matrices) {
        // The interface stays that of the original, so that both get the same inputs.
        let mut shaders = shaders.clone();
        shaders[place].spirv = form.of(module)?;
        // `spirv-opt` may drop a capability, on which the choice of a wave size depends.
        let options = Options { wave: Some(program.objects[place].kernel.wave), ..Options::default() };
        let outcome =
            Program::compile(shaders, false, &options).and_then(|other| other.scene(&scene.recipe)?.run_ours());
        let contents = [&scene.before[..], &original.contents, &outcome.with_context(|| format!("{form:?}"))?.contents];
        let (tolerance, outliers) = match (form, stage) {
            (Form::Optimized, Stage::Compute) => (tolerance, 0.0),
            (Form::Optimized, _) => (tolerance.max(FILTER_STEP), OUTLIERS),
            _ => (0.0, 0.0),
        };
        let difference = scene.inputs.compare(&program.interfaces(), contents, tolerance, false);
        let share = difference.wrong_share();
        let is_explained = form == Form::Optimized && explained::cause(&name, share, false).is_some();
        ensure!(share <= outliers || is_explained, "{form:?}, preset {}: {difference}", scene.recipe.preset);
    }
    Ok((is_real && !has_matrices).then_some(stage))
}

/// It is a fault too if half of the shaders, or all of one stage, do no real work.
fn check(modules: &[PathBuf], forms: &[Form]) {
    let (mut real, mut faults) = (Vec::new(), Vec::new());
    let outcomes: Vec<_> = modules.par_iter().map(|module| compare(module, forms)).collect();
    for (module, outcome) in modules.iter().zip(outcomes) {
        match outcome {
            Ok(stage) => real.extend(stage),
            Err(error) => faults.push(format!("{}: {error:#}", module.display())),
        }
    }
    let counts = [Stage::Compute, Stage::Vertex, Stage::Fragment].map(|it| real.iter().filter(|&&of| of == it).count());
    println!("of {} shaders, {counts:?} compute, vertex and fragment shaders did real work", modules.len());
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(2 * real.len() > modules.len() && !counts.contains(&0), "too few shaders did real work");
}

#[test]
fn our_shaders() {
    let modules = shared::files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("corpora"), "spv");
    check(&modules, &[Form::Swapped, Form::WithLines, Form::WithDebugInfo, Form::Optimized]);
}

#[test]
fn real_shaders() {
    let every = env::var("WAVESMITH_EVERY").map_or(SAMPLE_EVERY, |text| text.parse().unwrap());
    let mut modules = shared::files(shared::corpus(), "spv");
    modules.retain(|it| [".comp.spv", ".vert.spv", ".frag.spv"].iter().any(|end| it.to_string_lossy().ends_with(end)));
    check(&modules.into_iter().step_by(every).collect::<Vec<_>>(), &[Form::Swapped, Form::Optimized]);
}
