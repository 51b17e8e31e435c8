//! `SHADER`.

use std::sync::OnceLock;

use super::{Kind, Parser, decode};
use crate::amber::{Language, Result, Shader, Target, built_in};
use crate::object::Stage;

const OTHER_STAGES: [&str; 11] = [
    "geometry",
    "tessellation_control",
    "tessellation_evaluation",
    "mesh",
    "task",
    "ray_generation",
    "any_hit",
    "closest_hit",
    "miss",
    "intersection",
    "callable",
];

/// The first Vulkan that has each SPIR-V, and the last SPIR-V that each Vulkan has.
const TARGETS: [(&str, [u8; 2]); 13] = [
    ("spv1.0", [0, 0]),
    ("spv1.1", [1, 1]),
    ("spv1.2", [1, 2]),
    ("spv1.3", [1, 3]),
    ("spv1.4", [1, 4]),
    ("spv1.5", [2, 5]),
    ("spv1.6", [3, 6]),
    ("vulkan1.0", [0, 0]),
    ("vulkan1.1", [1, 3]),
    ("vulkan1.1spv1.4", [1, 4]),
    ("vulkan1.2", [2, 5]),
    ("vulkan1.3", [3, 6]),
    ("vulkan1.4", [3, 6]),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Text(Language),
    Hexadecimal,
    Binary,
    Passthrough,
}

impl Parser<'_> {
    pub(super) fn stage(&mut self) -> Result<Stage> {
        if let Some(other) = self.reader.take(|word| OTHER_STAGES.contains(&word).then_some(word)) {
            return Err(self.unsupported(format_args!("{other} shaders")));
        }
        self.reader.choice(&[Stage::Vertex, Stage::Fragment, Stage::Compute].map(|stage| (stage.name(), stage)))
    }

    pub(super) fn shader(&mut self) -> Result<()> {
        let line = self.reader.line;
        let stage = if self.reader.eat("multi") { None } else { Some(self.stage()?) };
        let name = self.declare(Kind::Shader)?;
        if self.reader.eat("OPENCL-C") {
            return Err(self.unsupported("OpenCL C"));
        }
        let form = self.reader.choice(&[
            ("GLSL", Source::Text(Language::Glsl)),
            ("HLSL", Source::Text(Language::Hlsl)),
            ("SPIRV-ASM", Source::Text(Language::Assembly)),
            ("SPIRV-HEX", Source::Hexadecimal),
            ("SPIRV-BIN", Source::Binary),
            ("PASSTHROUGH", Source::Passthrough),
        ])?;
        let language = if let Source::Text(language) = form { language } else { Language::Binary };
        let is_spirv = matches!(language, Language::Assembly | Language::Binary);
        self.reader.require(stage.is_some() || is_spirv, "a multi shader must be SPIR-V")?;
        let [vulkan, spirv] = if self.reader.eat("TARGET_ENV") { self.reader.choice(&TARGETS)? } else { [0, 0] };
        let source = match form {
            Source::Passthrough => {
                self.reader.require(stage == Some(Stage::Vertex), "only a vertex shader can be PASSTHROUGH")?;
                built_in::passthrough()
            }
            Source::Binary => self.reader.keyword("FILE").map(drop).and_then(|()| self.file())?,
            Source::Hexadecimal => {
                let text = self.shader_text()?;
                let bytes = text.split([' ', '\t', '\r', '\n', ',']).filter(|word| !word.is_empty()).map(|word| {
                    u8::from_str_radix(word.trim_start_matches("0x"), 16)
                        .map_err(|_| self.reader.error(format_args!("`{word:.40}` is not a byte in hexadecimal")))
                });
                bytes.collect::<Result<_>>()?
            }
            Source::Text(_) => self.shader_text()?.into(),
        };
        let target = Target { vulkan, spirv };
        self.script.shaders.push(Shader { name, line, stage, language, target, source, module: OnceLock::new() });
        Ok(())
    }

    /// A fragment shader that does nothing.
    pub(super) fn add_empty_fragment(&mut self) -> usize {
        self.script.shaders.push(Shader {
            name: "without code".into(),
            line: self.reader.line,
            stage: Some(Stage::Fragment),
            language: Language::Binary,
            target: Target::default(),
            source: built_in::empty_fragment(),
            module: OnceLock::new(),
        });
        self.script.shaders.len() - 1
    }

    fn shader_text(&mut self) -> Result<String> {
        if self.reader.eat("FILE") {
            Ok(decode(&self.file()?).into())
        } else if self.reader.eat("VIRTUAL_FILE") {
            let file = self.named(Kind::VirtualFile)?;
            self.count_file(self.script.virtual_files[file].1.len() as u64)?;
            Ok(self.script.virtual_files[file].1.clone())
        } else {
            self.reader.raw_block()
        }
    }
}
