//! `wavesmith run`.

mod scripts;

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result};
use wavesmith::{Compiler, object, panics, sim::Binding};

use crate::cli::{
    files,
    inputs::{self, script},
    launch::{self, LaunchOptions, with_advice},
    messages,
    options::code::CodeOptions,
    outputs,
};
use scripts::{ScriptOptions, Scripts};

#[derive(clap::Args)]
pub struct Args {
    /// Amber scripts, or one SPIR-V module or source; without --entry, its first compute entry point runs
    #[arg(required = true, value_name = "SHADER|SCRIPT.amber")]
    inputs: Vec<PathBuf>,
    /// Write a buffer's bytes after the dispatch
    #[arg(long, value_name = "SET:BINDING[:INDEX]=FILE", value_parser = launch::parse_bound_file)]
    save: Vec<(Binding, PathBuf)>,
    /// Write the code object before it runs; for a script, a folder of them
    #[arg(long, value_name = "CODE.elf|DIR")]
    save_code: Option<PathBuf>,
    #[command(flatten)]
    launch: LaunchOptions,
    #[command(flatten)]
    scripts: ScriptOptions,
    #[command(flatten)]
    code: CodeOptions,
}

pub fn main(args: &Args) -> Result<ExitCode> {
    let (first, are_scripts) = (&args.inputs[0], args.inputs.iter().all(|path| script::is_script(path)));
    if let Some(misuse) = misuse(args, are_scripts) {
        messages::misuse(misuse);
    }
    if are_scripts {
        check_outputs(args)?;
        let (options, gpus, step_limit) = (args.code.options(), args.code.gpus.chosen(), args.launch.max_steps);
        return Scripts { flags: &args.scripts, options, gpus, step_limit, code_folder: args.save_code.as_deref() }
            .run(&args.inputs);
    }
    panics::catch(|| run(args, first)).with_context(|| first.display().to_string()).map(|()| ExitCode::SUCCESS)
}

fn misuse(args: &Args, are_scripts: bool) -> Option<&'static str> {
    let (are_several, has_png) = (args.inputs.len() > 1, args.scripts.png.is_some());
    let describes_a_dispatch =
        args.launch.describes_a_dispatch() || !args.save.is_empty() || args.code.common.entry.is_some();
    let has_several_gpus = args.code.gpus.given().len() > 1;
    let rules = [
        (
            !are_scripts && has_several_gpus,
            "run takes one GPU for a shader; several are for scripts, compile and bench",
        ),
        (has_png && has_several_gpus, "--png takes one GPU"),
        (!are_scripts && are_several, "run takes one shader, or scripts whose names end in .amber"),
        (
            !are_scripts && (has_png || args.scripts.link),
            "--png and --link are for a script, whose name ends in .amber",
        ),
        (are_scripts && describes_a_dispatch, script::OWN_DISPATCH),
        (are_scripts && args.code.common.sources.are_given(), script::OWN_SOURCES),
        (are_several && (has_png || args.save_code.is_some()), "--png and --save-code take one script"),
    ];
    rules.into_iter().find_map(|(is_broken, rule)| is_broken.then_some(rule))
}

fn run(args: &Args, shader: &Path) -> Result<()> {
    let (mut device, launch) = args.launch.prepare()?;
    check_outputs(args)?;
    let buffer =
        |binding| launch.resources.buffer(binding).ok().with_context(|| format!("--save {binding} has no --buffer"));
    let saves = args.save.iter().map(|(binding, path)| Ok((buffer(*binding)?, path))).collect::<Result<Vec<_>>>()?;

    let (bytes, options) = (inputs::read_single(shader)?, args.code.options());
    let (spirv, entry) = args.code.common.compute_shader(shader, bytes, &options)?;
    let mut compiler = Compiler::new();
    let code_object = compiler.compile(&spirv, entry, &options)?.object;
    if let Some(path) = &args.save_code {
        files::write(path, code_object)?;
    }

    device.launch(&object::read(code_object)?, &launch).map_err(with_advice)?;
    saves.into_iter().try_for_each(|(buffer, path)| files::write(path, device.bytes(buffer)))
}

fn check_outputs(args: &Args) -> Result<()> {
    let outputs = args.save.iter().map(|save| &save.1).chain(&args.save_code).chain(&args.scripts.png);
    outputs::check_apart(args.launch.files().chain(&args.inputs), outputs)
}
