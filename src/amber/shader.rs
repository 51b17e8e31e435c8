//! Turns a script's shaders into SPIR-V, with the tools on `PATH`.

use std::path::{Component, Path};
use std::{ffi::OsStr, fs, io, sync::OnceLock};

use super::{Error, PipelineStage, Result, Script};
use crate::object::Stage;
use crate::tools::{self, Request, SourceStage, Tool};

const RECONVERGENCE: &str = "GL_EXT_maximal_reconvergence";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Glsl,
    Hlsl,
    Assembly,
    /// A module already.
    Binary,
}

/// `TARGET_ENV`, as the minor numbers of two versions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Target {
    pub vulkan: u8,
    pub spirv: u8,
}

#[derive(Debug)]
pub struct Shader {
    pub name: String,
    pub line: usize,
    /// `None` is `multi`.
    pub stage: Option<Stage>,
    pub language: Language,
    pub target: Target,
    pub source: Vec<u8>,
    pub(super) module: OnceLock<Result<Vec<u8>>>,
}

impl Script {
    /// The SPIR-V module of a pipeline's stage. Each shader is built once, when it is first asked for.
    pub fn module(&self, stage: &PipelineStage) -> Result<Vec<u8>> {
        let shader = &self.shaders[stage.shader];
        let blame = |cause| Error::new(shader.line, format_args!("shader {}: {cause}", shader.name));
        let module = shader.module.get_or_init(|| self.build(shader).map_err(blame)).clone()?;
        if stage.optimizations.is_empty() {
            return Ok(module);
        }
        self.run_tool(Tool::Optimizer, &stage.optimizations, &module).map_err(blame)
    }

    fn build(&self, shader: &Shader) -> io::Result<Vec<u8>> {
        let Target { vulkan, spirv } = shader.target;
        let stage = Some(match shader.stage {
            Some(Stage::Vertex) => SourceStage::VERTEX,
            Some(Stage::Fragment) => SourceStage::FRAGMENT,
            _ => SourceStage::COMPUTE,
        });
        let (tool, version) = match shader.language {
            Language::Binary => return Ok(shader.source.clone()),
            Language::Glsl | Language::Hlsl => (Tool::Glslang, format!("spirv1.{spirv}")),
            Language::Assembly => (Tool::Assembler, format!("spv1.{spirv}")),
        };
        let is_hlsl = shader.language == Language::Hlsl;
        let keeps_lines = self.keeps_lines;
        let request = Request { is_hlsl, stage, vulkan, keeps_lines, include: &[".".into()], ..Request::default() };
        let arguments = [request.arguments(tool), vec!["--target-env".into(), version.into()]].concat();
        let run = |source: &[u8]| self.run_tool(tool, &arguments, source);
        run(&shader.source).or_else(|failure| {
            match failure.to_string().ends_with(&format!("not supported: {RECONVERGENCE}")) {
                true => run(spell_out_reconvergence(&String::from_utf8_lossy(&shader.source)).as_bytes()),
                false => Err(failure),
            }
        })
    }

    /// Runs it in a folder of its own, where `#include` finds the virtual files.
    fn run_tool(&self, tool: Tool, arguments: &[impl AsRef<OsStr>], input: &[u8]) -> io::Result<Vec<u8>> {
        let folder = tools::temporary::Folder::new()?;
        let stays_inside = |path: &str| {
            Path::new(path).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        };
        for (path, text) in self.virtual_files.iter().filter(|file| stays_inside(&file.0)) {
            let path = folder.path().join(path);
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(path, text)?;
        }
        let source = Path::new("source");
        fs::write(folder.path().join(source), input)?;
        tools::run(&[tool], |_| arguments.iter().map(Into::into).collect(), source, folder.path())
    }
}

/// The glslang of long-lived distributions lacks the attribute, but can be told the execution mode that it stands for.
fn spell_out_reconvergence(source: &str) -> String {
    let mode = spirv::ExecutionMode::MaximallyReconvergesKHR as u32;
    let plain = source.replace(RECONVERGENCE, "GL_EXT_spirv_intrinsics").replace("[[maximally_reconverges]]", "");
    format!("{plain}\nspirv_execution_mode(extensions = [\"SPV_KHR_maximal_reconvergence\"], {mode});\n")
}
