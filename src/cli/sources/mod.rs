//! Turns a shader's source into SPIR-V. `docs/inputs.md` lists the languages.

#[cfg(feature = "wgsl")]
mod wgsl;
#[cfg(feature = "wgsl")]
mod wgsl_depth;

use std::{
    ffi::{OsStr, OsString},
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use wavesmith::Options;
use wavesmith::tools::{self, Request, SourceStage, Tool, temporary};

use crate::cli::{
    faults::Invalid,
    files::{self, Limit},
};

pub const MODULE_EXTENSION: &str = "spv";
/// The minor number of the Vulkan version that sources are compiled for.
const VULKAN: u8 = 3;

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Sources")]
pub struct SourceOptions {
    /// Define a macro, or set an override of WGSL
    #[arg(short = 'D', long = "define", value_name = "NAME[=VALUE]", value_parser = parse_define)]
    pub defines: Vec<(String, String)>,
    /// Search this folder for included files
    #[arg(short = 'I', long, value_name = "DIR")]
    pub include: Vec<PathBuf>,
    /// The stage of a source whose name does not tell it
    #[arg(long, value_name = "vertex|fragment|compute", value_parser = parse_stage)]
    pub stage: Option<SourceStage>,
    /// Pass this on to the compiler of GLSL, HLSL or Slang
    #[arg(long = "source-arg", value_name = "ARG", allow_hyphen_values = true)]
    pub arguments: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Language {
    Glsl,
    Hlsl,
    Slang,
    Wgsl,
}

/// What the name of a source tells.
#[derive(Clone, Copy)]
pub struct Kind {
    language: Language,
    stage: Option<SourceStage>,
}

impl Kind {
    /// `blur.comp`, `blur.comp.glsl`, `blur.cs.hlsl`, `blur.slang` and so on.
    pub fn of(path: &Path) -> Option<Self> {
        let lower_case = |extension: &OsStr| extension.to_string_lossy().to_ascii_lowercase();
        let language = match &*lower_case(path.extension().filter(|&extension| extension != MODULE_EXTENSION)?) {
            "glsl" => Language::Glsl,
            "hlsl" => Language::Hlsl,
            "slang" => Language::Slang,
            "wgsl" => Language::Wgsl,
            other => {
                let stage = SourceStage::ALL.into_iter().find(|stage| stage.extension == other);
                return stage.is_some().then_some(Self { language: Language::Glsl, stage });
            }
        };
        let inner = path.file_stem().map(Path::new).and_then(Path::extension).map(lower_case);
        Some(Self { language, stage: inner.as_deref().and_then(SourceStage::abbreviated) })
    }

    /// Whether a search takes the file. It passes over those that are only there to be included.
    pub fn is_shader(self, path: &Path) -> bool {
        let mut bytes = Vec::new();
        // A `.mesh` may be a large model, which is no fault.
        if files::read_start(path, Limit::SOURCE.bytes, &mut bytes).is_err() {
            // So that it is reported.
            return true;
        }
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        let holds = |marks: &[&str]| marks.iter().any(|mark| text.contains(mark));
        match self.language {
            Language::Wgsl => holds(&["@compute", "@vertex", "@fragment"]),
            Language::Glsl if self.stage.is_some() => holds(&["#version", "void main"]),
            Language::Glsl => holds(&["#version"]) && holds(&["void main"]),
            _ if self.stage.is_some() => true,
            Language::Hlsl => {
                let text = text.to_ascii_lowercase();
                ["[shader(", "numthreads", "sv_position", "sv_target"].iter().any(|mark| text.contains(mark))
            }
            Language::Slang => holds(&["[shader(", "numthreads"]),
        }
    }

    /// WGSL's overrides get their values before there is SPIR-V.
    pub fn takes_specialization(self) -> bool {
        self.language == Language::Wgsl
    }
}

impl SourceOptions {
    pub fn are_given(&self) -> bool {
        self.stage.is_some() || self.defines.len() + self.include.len() + self.arguments.len() > 0
    }

    /// If the file's bytes, which are in `spirv`, are a source, puts its module in their place.
    pub fn make_module(&self, path: &Path, entry: Option<&str>, options: &Options, spirv: &mut Vec<u8>) -> Result<()> {
        if !is_spirv(spirv)
            && let Some(kind) = Kind::of(path)
        {
            *spirv = self.compile(kind, path, spirv, entry, options)?;
        }
        Ok(())
    }

    fn compile(
        &self,
        kind: Kind,
        path: &Path,
        bytes: &[u8],
        entry: Option<&str>,
        options: &Options,
    ) -> Result<Vec<u8>> {
        let text = encoding_rs::UTF_8.decode(bytes).0;
        let mut defines = self.defines.clone();
        defines.reverse();
        defines.sort_by(|a, b| a.0.cmp(&b.0));
        defines.dedup_by(|a, b| a.0 == b.0);
        let tools: &[Tool] = match kind.language {
            Language::Glsl => &[Tool::Glslc, Tool::Glslang],
            Language::Hlsl => &[Tool::Dxc, Tool::Glslc, Tool::Glslang],
            Language::Slang => &[Tool::Slang],
            #[cfg(feature = "wgsl")]
            Language::Wgsl => {
                return wgsl_depth::with_stack_for(&text, || wgsl::compile(path, &text, entry, &defines, options));
            }
            #[cfg(not(feature = "wgsl"))]
            Language::Wgsl => anyhow::bail!("this build lacks the cargo feature wgsl"),
        };
        let pragmas =
            text.lines().filter(|line| line.contains("shader_stage")).map(|line| line.replace([' ', '\t'], ""));
        let has_pragma = |stage: &SourceStage| {
            pragmas.clone().any(|line| line.starts_with(&format!("#pragmashader_stage({})", stage.name)))
        };
        let stage = kind.stage.or_else(|| SourceStage::ALL.into_iter().find(has_pragma)).or(self.stage);
        ensure!(
            stage.is_some() || kind.language == Language::Slang,
            "its name does not tell its stage; give --stage, or a name such as {:?}",
            Path::new(path.file_name().unwrap_or_default())
                .with_extension("comp")
                .with_added_extension(path.extension().unwrap_or_default())
        );
        // glslang takes a byte order mark for a token, and a pipe has been emptied: then the compiler gets a copy.
        let needs_copy = encoding_rs::Encoding::for_bom(bytes).is_some() || !path.is_file();
        let scratch = needs_copy.then(temporary::Folder::new).transpose()?;
        let (mut input, mut include) = (path.to_owned(), self.include.clone());
        if let Some(scratch) = &scratch {
            input = scratch.path().join(path.file_name().unwrap_or_default());
            fs::write(&input, &*text)?;
            include.insert(0, files::folder_of(path).into());
        }
        let (is_hlsl, keeps_lines) = (kind.language == Language::Hlsl, options.keep_origins);
        let arguments = |tool| {
            // For later versions, glslang makes invalid SPIR-V of HLSL's buffers.
            let vulkan = if is_hlsl && tool != Tool::Dxc { 1 } else { VULKAN };
            let request = Request { is_hlsl, stage, entry, vulkan, defines: &defines, include: &include, keeps_lines };
            request.arguments(tool).into_iter().chain(self.arguments.iter().map(OsString::from)).collect()
        };
        let (copy, original) = (input.to_string_lossy(), path.to_string_lossy());
        match tools::run(tools, arguments, &input, Path::new(".")) {
            Ok(module) => Ok(if needs_copy { with_string_replaced(&module, &copy, &original) } else { module }),
            Err(cause) if cause.kind() == io::ErrorKind::InvalidData => {
                let message = cause.to_string();
                Err(Invalid(message.replace(&*copy, &original) + &advice(&message).unwrap_or_default()).into())
            }
            Err(cause) => Err(cause.into()),
        }
    }
}

pub fn is_spirv(bytes: &[u8]) -> bool {
    bytes.starts_with(&spirv::MAGIC_NUMBER.to_le_bytes()) || bytes.starts_with(&spirv::MAGIC_NUMBER.to_be_bytes())
}

/// Replaces the contents of `bytes` by a module or a source.
pub fn read(path: &Path, bytes: &mut Vec<u8>) -> Result<()> {
    let limit = if Kind::of(path).is_some() { Limit::SOURCE } else { Limit::MODULE };
    limit.read_into(path, bytes).context("cannot read it")
}

/// The cause behind a compiler's message, where that does not name it.
fn advice(message: &str) -> Option<String> {
    let has_mark = |file: &&str| {
        let mut start = Vec::new();
        files::read_start(Path::new(file), 3, &mut start).is_ok() && encoding_rs::Encoding::for_bom(&start).is_some()
    };
    let files = message.match_indices(":1: ").filter_map(|(end, _)| message[..end].rsplit(['\n', ' ']).next());
    let marked = files.filter(|file| Path::new(file).is_file()).find(has_mark);
    marked.map(|file| format!("; save {file} without a byte order mark, which the compiler cannot include"))
}

/// The module with another text in each `OpString` that is `old`.
fn with_string_replaced(module: &[u8], old: &str, new: &str) -> Vec<u8> {
    let padded = |text: &str| [text.as_bytes(), &[0; 4][..4 - text.len() % 4]].concat();
    let (old, new) = (padded(old), padded(new));
    let (header, mut rest) = module.split_at(module.len().min(20));
    let mut result = header.to_vec();
    while let Some(&[_, _, low, high]) = rest.first_chunk()
        && let Some((inst, after)) = rest.split_at_checked(4 * usize::from(u16::from_le_bytes([low, high]).max(1)))
    {
        if inst.starts_with(&(spirv::Op::String as u16).to_le_bytes()) && inst.get(8..) == Some(&old) {
            let first = spirv::Op::String as u32 | (2 + new.len() as u32 / 4) << 16;
            result.extend([&first.to_le_bytes(), &inst[4..8], &new].concat());
        } else {
            result.extend(inst);
        }
        rest = after;
    }
    [&result, rest].concat()
}

pub fn parse_stage(text: &str) -> Result<SourceStage> {
    let named = SourceStage::ALL.into_iter().find(|stage| stage.name == text);
    named.or_else(|| SourceStage::abbreviated(text)).context("expected vertex, fragment or compute")
}

pub fn parse_define(text: &str) -> Result<(String, String)> {
    let (name, value) = text.split_once('=').unwrap_or((text, "1"));
    ensure!(name.starts_with(|first: char| first.is_alphabetic() || first == '_'), "{name:?} is no name for a macro");
    Ok((name.into(), value.into()))
}
