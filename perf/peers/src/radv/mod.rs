//! `radv-stats`: compiles shaders with RADV, which needs no GPU for it.

mod driver;
mod launch;
mod stream;

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use wavesmith::Gpu;
use wavesmith::isa::WaveSize;

use crate::{corpus, process, scene::shader::Shader};
use driver::{Driver, Job};
pub use launch::{BindingPlace, Launch, Meaning};

/// Our column names beside RADV's names for the same statistics.
const COLUMNS: [(&str, &str); 18] = [
    ("wave", "Wave size"),
    ("instructions", "Instructions"),
    ("code_size", "Code size"),
    ("vgprs", "VGPRs"),
    ("sgprs", "SGPRs"),
    ("spilled_vgprs", "Spilled VGPRs"),
    ("spilled_sgprs", "Spilled SGPRs"),
    ("scratch_size", "Scratch size"),
    ("lds_size", "LDS size"),
    ("waves_per_simd", "Subgroups per SIMD"),
    ("copies", "Copies"),
    ("branches", "Branches"),
    ("valu", "VALU"),
    ("salu", "SALU"),
    ("vmem", "VMEM"),
    ("smem", "SMEM"),
    ("latency", "Latency"),
    ("inverse_throughput", "Inverse Throughput"),
];

/// Seconds that one shader may take, all of its runs together.
const SHADER_TIME_LIMIT: u32 = 300;
/// A compilation this long gains little from being timed again.
const TIMED_ONCE_ABOVE: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
pub struct Args {
    /// SPIR-V files, or folders to search for them
    #[arg(required = true)]
    inputs: Vec<PathBuf>,
    #[arg(long, default_value = "gfx1100", value_parser = corpus::parse_gpu)]
    gpu: Gpu,
    #[arg(long, default_value = "32", value_parser = corpus::parse_wave)]
    wave: WaveSize,
    /// Use RADV's LLVM back end instead of ACO (Mesa 25, compute shaders only)
    #[arg(long)]
    llvm: bool,
    /// Timed compilations of each shader; the fastest is reported
    #[arg(long, default_value_t = 3)]
    runs: u32,
    /// Write each shader's assembly, ACO IR and NIR under this folder, and the launch state of a whole pipeline
    #[arg(long, value_name = "DIR")]
    dump: Option<PathBuf>,
    /// The inputs are a vertex and a fragment shader: link them into one pipeline
    #[arg(long)]
    pair: bool,
}

/// Points RADV at a GPU that is not there: its null device up to Mesa 25, the DRM shim after that.
fn select_absent_gpu(args: &Args) {
    let (family, shim_id) = match args.gpu {
        Gpu::Gfx1030 => ("navi21", "navi21"),
        Gpu::Gfx1201 => ("gfx1200", "gfx1201"),
        _ => ("navi31", "navi31"),
    };
    let callers = std::env::var("RADV_DEBUG").unwrap_or_default();
    let debug = format!("nocache,nonggc,dumpibs,{},{callers}", if args.llvm { "llvm" } else { "" });
    let waves = if args.wave == WaveSize::W32 { "cswave32,pswave32,gewave32" } else { "" };
    for (name, value) in [
        ("RADV_FORCE_FAMILY", family),
        ("AMDGPU_GPU_ID", shim_id),
        ("AMD_COLOR", "false"),
        ("RADV_DEBUG", &debug),
        ("RADV_PERFTEST", waves),
    ] {
        // SAFETY: no other thread exists yet.
        unsafe { std::env::set_var(name, value) };
    }
}

fn print_row<'a>(fields: impl IntoIterator<Item = &'a str>) -> Result<()> {
    let mut out = csv::Writer::from_writer(std::io::stdout());
    out.write_record(fields)?;
    Ok(out.flush()?)
}

/// The operations of a listing, each half of a dual-issue pair apart.
fn operations(assembly: &str) -> impl Iterator<Item = &str> {
    assembly.lines().flat_map(|line| line.split(';').next().unwrap_or_default().split("::")).map(str::trim)
}

fn is_hint(text: &str) -> bool {
    ["s_delay_alu", "s_clause", "s_nop"].iter().any(|name| text.starts_with(name))
}

fn is_move(text: &str) -> bool {
    let names = ["v_mov_b", "v_dual_mov_b", "v_swap_b", "s_mov_b", "s_movk_"];
    names.iter().any(|name| text.starts_with(name)) && !text.contains("dpp") && !text.contains("exec")
}

fn dump(folder: &Path, shader: &Path, extension: &str, text: &str) -> Result<()> {
    let inside: PathBuf = shader.components().filter(|part| matches!(part, Component::Normal(_))).collect();
    let target = folder.join(inside).with_extension(extension);
    fs::create_dir_all(target.parent().context("no folder")?)?;
    Ok(fs::write(target, text)?)
}

/// Compiles one pipeline, and prints a row for each of its shaders.
fn measure(driver: &Driver, args: &Args, paths: &[PathBuf]) -> Result<()> {
    let shaders = paths.iter().map(|path| Shader::read(path)).collect::<Result<Vec<_>>>()?;
    let job = Job::new(driver, &shaders)?;
    let mut fastest: Option<Duration> = None;
    for _ in 0..args.runs {
        if fastest.is_none_or(|time| time < TIMED_ONCE_ABOVE) {
            fastest = Some(job.time()?.min(fastest.unwrap_or(Duration::MAX)));
        }
    }
    let (pipeline, executables) = job.capture()?;
    for ((path, shader), executable) in paths.iter().zip(&shaders).zip(&executables) {
        if let Some(folder) = &args.dump {
            for (name, text) in &executable.listings {
                let first_word = name.split(' ').next().unwrap_or_default().to_lowercase();
                dump(folder, path, if first_word == "assembly" { "s" } else { &first_word }, text)?;
            }
        }
        let time = fastest.map_or(String::new(), |time| format!("{:.1}", time.as_secs_f64() * 1e6));
        let mut row = vec![path.display().to_string(), shader.interface.stage.name().into(), time];
        row.extend(COLUMNS.iter().map(|(_, name)| executable.statistics.get(*name).map_or("".into(), u64::to_string)));
        let assembly = executable.assembly()?;
        row.extend([is_hint, is_move].map(|kind| operations(assembly).filter(|text| kind(text)).count().to_string()));
        print_row(row.iter().map(String::as_str))?;
    }
    if let Some(folder) = args.dump.as_ref().filter(|_| job.is_whole()) {
        let launch = launch::find(&job, pipeline, &executables)?;
        dump(folder, &paths[0], "launch", &serde_json::to_string_pretty(&launch)?)?;
    }
    Ok(())
}

pub fn run(args: &Args) -> Result<()> {
    select_absent_gpu(args);
    let driver = Driver::open(args.wave)?;
    ensure!(args.llvm == driver.version.contains("LLVM"), "this Mesa has no LLVM back end: try MESA=system");
    eprintln!("peer: RADV, {}", driver.version);
    let from_driver = COLUMNS.iter().map(|(ours, _)| *ours);
    print_row(["shader", "stage", "compile_us"].into_iter().chain(from_driver).chain(["hints", "moves"]))?;
    if args.pair {
        return measure(&driver, args, &args.inputs);
    }
    for input in &args.inputs {
        for path in corpus::modules(input)? {
            if !process::isolated(SHADER_TIME_LIMIT, || measure(&driver, args, std::slice::from_ref(&path))) {
                eprintln!("skipped: {}", path.display());
            }
        }
    }
    Ok(())
}
