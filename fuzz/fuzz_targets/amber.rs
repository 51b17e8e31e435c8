//! A script is read and, if it asks for little work, run in the simulator.
//!
//! No tool is started, so only shaders that are modules run. `SPIRV-BIN FILE` finds them in `fuzz/corpus/modules`.

#![no_main]

use std::path::Path;

use libfuzzer_sys::fuzz_target;
use wavesmith::Options;
use wavesmith::amber::{Action, Command, Language, Script, Simulator, Work};
use wavesmith_fuzz::findings;

const MOST_BYTES: usize = 1 << 19;
const MOST_WORK: u64 = 256;

/// Commands, workgroups and vertices.
fn work(commands: &[Command]) -> u64 {
    let of = |command: &Command| match &command.action {
        Action::Repeat { count, commands } => work(commands).saturating_mul((*count).into()),
        Action::Run { work: Work::Dispatch(groups), .. } => groups.iter().map(|&count| u64::from(count)).product(),
        Action::Run { work: Work::Draw(draw), .. } => u64::from(draw.count) * u64::from(draw.instances),
        _ => 0,
    };
    commands.iter().map(of).fold(commands.len() as u64, u64::saturating_add)
}

fn run(text: &[u8]) {
    // A path must not lead out of the folder.
    if text.contains(&b'/') {
        return;
    }
    let Ok(mut script) = Script::parse(text, Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/corpus/modules"))) else {
        return;
    };
    if work(&script.commands) <= MOST_WORK && script.buffers.iter().map(|it| it.bytes()).sum::<usize>() <= MOST_BYTES {
        script.shaders.iter_mut().for_each(|shader| shader.language = Language::Binary);
        script.pipelines.iter_mut().flat_map(|it| &mut it.stages).for_each(|stage| stage.optimizations.clear());
        let mut simulator = Simulator::new(Options::default());
        simulator.step_limit = 2000;
        _ = script.run(&mut simulator, &mut script.initial_contents());
    }
}

fuzz_target!(|text: &[u8]| findings::watch(text, || run(text)));
