//! Runs the programs on `PATH` that make SPIR-V.

pub mod temporary;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{fs, io, process::Command};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Glslang,
    Glslc,
    Dxc,
    Slang,
    Assembler,
    Optimizer,
}

/// A stage, by the names that the compilers know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceStage {
    pub name: &'static str,
    pub extension: &'static str,
    /// How HLSL's profiles start.
    profile: &'static str,
}

impl SourceStage {
    pub const VERTEX: Self = Self::new("vertex", "vert", "vs");
    pub const FRAGMENT: Self = Self::new("fragment", "frag", "ps");
    pub const COMPUTE: Self = Self::new("compute", "comp", "cs");
    /// The others are here so that a batch reports them, and does not pass them over.
    pub const ALL: [Self; 14] = [
        Self::VERTEX,
        Self::FRAGMENT,
        Self::COMPUTE,
        Self::new("geometry", "geom", "gs"),
        Self::new("tesscontrol", "tesc", "hs"),
        Self::new("tesseval", "tese", "ds"),
        Self::new("task", "task", "as"),
        Self::new("mesh", "mesh", "ms"),
        Self::new("raygen", "rgen", "lib"),
        Self::new("intersect", "rint", "lib"),
        Self::new("anyhit", "rahit", "lib"),
        Self::new("closest", "rchit", "lib"),
        Self::new("miss", "rmiss", "lib"),
        Self::new("callable", "rcall", "lib"),
    ];

    /// By its extension or its profile.
    pub fn abbreviated(text: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|stage| stage.extension == text || (stage.profile == text && text != "lib"))
    }

    const fn new(name: &'static str, extension: &'static str, profile: &'static str) -> Self {
        Self { name, extension, profile }
    }
}

/// How a source is to be compiled, whichever compiler does it.
#[derive(Default)]
pub struct Request<'a> {
    pub is_hlsl: bool,
    /// Only Slang and DXC can do without.
    pub stage: Option<SourceStage>,
    pub entry: Option<&'a str>,
    /// The minor number of Vulkan's version.
    pub vulkan: u8,
    /// Names and values. No name comes twice.
    pub defines: &'a [(String, String)],
    pub include: &'a [PathBuf],
    pub keeps_lines: bool,
}

impl Request<'_> {
    pub fn arguments(&self, tool: Tool) -> Vec<OsString> {
        let mut all = Vec::<OsString>::new();
        let mut add = |condition: bool, words: &[&str]| all.extend(words.iter().filter(|_| condition).map(Into::into));
        let (entry, target) = (self.entry.unwrap_or("main"), format!("vulkan1.{}", self.vulkan));
        let (has_stage, stage) = (self.stage.is_some(), self.stage.unwrap_or(SourceStage::new("", "", "lib")));
        match tool {
            Tool::Glslang => {
                add(true, &["-V", "--quiet", "-S", stage.extension, "--target-env", &target]);
                add(self.is_hlsl, &["-D", "-e", entry, "--auto-map-bindings"]);
                add(self.keeps_lines, &["-g"]);
            }
            Tool::Glslc => {
                add(true, &["-x", if self.is_hlsl { "hlsl" } else { "glsl" }, &format!("--target-env={target}")]);
                add(true, &[&format!("-fshader-stage={}", stage.extension)]);
                add(self.is_hlsl, &[&format!("-fentry-point={entry}"), "-fauto-bind-uniforms"]);
                add(self.keeps_lines, &["-g"]);
            }
            Tool::Dxc => {
                add(true, &["-spirv", &format!("-fspv-target-env={target}"), "-T", &format!("{}_6_6", stage.profile)]);
                add(stage.profile != "lib", &["-E", entry]);
                add(self.keeps_lines, &["-Zi"]);
            }
            Tool::Slang => {
                // Above -O0 it runs spirv-opt, whose result depends on the debug information.
                add(true, &["-target", "spirv", "-O0", "-fvk-use-entrypoint-name"]);
                add(has_stage || self.entry.is_some(), &["-entry", entry]);
                add(has_stage, &["-stage", stage.name]);
                add(self.keeps_lines, &["-g2"]);
            }
            Tool::Assembler | Tool::Optimizer => return all,
        }
        all.extend(self.defines.iter().map(|(name, value)| format!("-D{name}={value}").into()));
        all.extend(self.include.iter().map(|folder| OsString::from_iter(["-I".as_ref(), folder.as_os_str()])));
        all
    }
}

impl Tool {
    /// The program, and where users get it apart from the Vulkan SDK.
    fn program_and_package(self) -> (&'static str, &'static str) {
        match self {
            Self::Glslang => ("glslangValidator", "glslang-tools"),
            Self::Glslc => ("glslc", "glslc"),
            Self::Dxc => ("dxc", "DirectXShaderCompiler"),
            Self::Slang => ("slangc", "Slang"),
            Self::Assembler => ("spirv-as", "spirv-tools"),
            Self::Optimizer => ("spirv-opt", "spirv-tools"),
        }
    }
}

/// The module that the first of `tools` that is installed makes of `input`, with `folder` as its working directory.
///
/// If it refuses the input, the error is of the kind `InvalidData` and holds its first complaint.
pub fn run(
    tools: &[Tool],
    arguments: impl Fn(Tool) -> Vec<OsString>,
    input: &Path,
    folder: &Path,
) -> io::Result<Vec<u8>> {
    let scratch = temporary::Folder::new()?;
    let result = std::path::absolute(scratch.path().join("result.spv"))?;
    let looks_like_a_flag = matches!(input.as_os_str().as_encoded_bytes(), [b'-' | b'@', ..]);
    let input = Path::new(if looks_like_a_flag { "." } else { "" }).join(input);
    for &tool in tools {
        let program = tool.program_and_package().0;
        let to_result: [&OsStr; 2] = [if tool == Tool::Dxc { "-Fo" } else { "-o" }.as_ref(), result.as_ref()];
        // Slang's entry points belong to the file before them, and glslc's options to the file after them.
        let mut words = arguments(tool);
        words.insert(if tool == Tool::Slang { 0 } else { words.len() }, input.clone().into());
        let output = match Command::new(program).args(words).args(to_result).current_dir(folder).output() {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => continue,
            output => output.map_err(|cause| io::Error::other(format!("cannot run {program}: {cause}")))?,
        };
        let messages = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let cause = match output.status.success() {
            // glslang only warns, and may write a shader that does nothing.
            _ if messages.contains("Entry point not found") => {
                "no function has the entry point's name, which is main unless --entry gives another".into()
            }
            false => first_error(&messages).unwrap_or_else(|| output.status.to_string()),
            true => return fs::read(&result).map_err(|_| io::Error::other(format!("{program} wrote no module"))),
        };
        return Err(io::Error::new(io::ErrorKind::InvalidData, format!("{program} failed: {cause}")));
    }
    let (programs, packages): (Vec<_>, Vec<_>) = tools.iter().map(|tool| tool.program_and_package()).unzip();
    let missing = match programs[..] {
        [only] => format!("{only} is not"),
        _ => format!("none of {} is", programs.join(", ")),
    };
    Err(io::Error::other(format!("{missing} on PATH; install {} or the Vulkan SDK", packages.join(", "))))
}

fn first_error(messages: &str) -> Option<String> {
    let lines: Vec<_> = messages.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    // A file's name may hold the word too, and glslang prints that name on a line of its own.
    let is_error = |line: &&str| ["error:", "error[", "error "].iter().any(|word| line.to_lowercase().contains(word));
    let at = lines.iter().position(is_error).unwrap_or(0);
    Some(match lines.get(at + 1).and_then(|next| next.strip_prefix("--> ")) {
        Some(place) => format!("{place}: {}", lines[at]),
        None => lines.get(at)?.to_string(),
    })
}
