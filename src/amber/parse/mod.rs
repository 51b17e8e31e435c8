//! From text to a [`Script`].

mod buffer;
mod command;
mod pipeline;
mod reader;
mod sampler;
mod shader;
mod state;
mod types;

use std::collections::HashMap;
use std::{fs, path::Path};

use reader::Reader;
use types::Structure;

use super::{Error, Result, Script};

/// For all buffers together, and for all the files that a script names.
const MOST_BYTES: usize = 1 << 30;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Shader,
    Buffer,
    Sampler,
    Pipeline,
    Structure,
    VirtualFile,
}

impl Kind {
    fn name(self) -> &'static str {
        ["shader", "buffer", "sampler", "pipeline", "structure", "virtual file"][self as usize]
    }
}

struct Parser<'a> {
    reader: Reader<'a>,
    folder: &'a Path,
    script: Script,
    structures: Vec<Structure>,
    names: HashMap<(Kind, &'a str), usize>,
    /// Of the buffers' initial data, and of the lists of their fields.
    data_bytes: usize,
    /// Of the files that have been read, real or virtual.
    file_bytes: u64,
    /// What the pipelines so far hold.
    pipeline_parts: usize,
}

impl Script {
    pub const LONGEST_TEXT: usize = 64 << 20;

    /// The files that the script names are read from `folder`.
    pub fn parse(file: &[u8], folder: &Path) -> Result<Self> {
        if file.len() > Self::LONGEST_TEXT {
            return Err(Error::new(1, "the script is longer than 64 MiB"));
        }
        let text = decode(file);
        if !text.trim_start().starts_with("#!amber") {
            return Err(Error::new(1, "an AmberScript starts with #!amber; VkScript is not supported"));
        }
        let mut parser = Parser {
            reader: Reader::new(&text),
            folder,
            script: Script::default(),
            structures: Vec::new(),
            names: HashMap::new(),
            data_bytes: 0,
            file_bytes: 0,
            pipeline_parts: 0,
        };
        while parser.reader.advance() {
            parser.statement()?;
            parser.reader.end_statement()?;
        }
        parser.size_buffers()?;
        Ok(parser.script)
    }
}

/// UTF-8, or what a byte order mark says.
fn decode(file: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(file).0
}

impl<'a> Parser<'a> {
    fn statement(&mut self) -> Result<()> {
        let keyword = self.reader.word("a statement")?;
        match keyword {
            "BUFFER" | "IMAGE" => self.buffer(keyword == "IMAGE")?,
            "STRUCT" => self.structure()?,
            "SAMPLER" => self.sampler()?,
            "SHADER" => self.shader()?,
            "PIPELINE" => self.pipeline()?,
            "DERIVE_PIPELINE" => self.derived_pipeline()?,
            "VIRTUAL_FILE" => {
                let path = self.declare(Kind::VirtualFile)?;
                self.script.virtual_files.push((path, self.reader.raw_block()?));
            }
            "DEVICE_FEATURE" | "DEVICE_PROPERTY" => self.script.features.push(self.reader.word("a name")?.into()),
            "DEVICE_EXTENSION" => self.script.extensions.push(self.reader.word("a name")?.into()),
            "INSTANCE_EXTENSION" => _ = self.reader.word("a name")?,
            "SET" => _ = self.reader.keyword("ENGINE_DATA")?.keyword("fence_timeout_ms")?.unsigned()?,
            "ACCELERATION_STRUCTURE" => return Err(self.unsupported("ray tracing")),
            _ => {
                let command = if keyword == "REPEAT" { self.repeat()? } else { self.command(keyword)? };
                self.script.commands.push(command);
            }
        }
        Ok(())
    }

    fn unsupported(&self, what: impl std::fmt::Display) -> Error {
        self.reader.error(format_args!("unsupported: {what}"))
    }

    /// Reads the name of the next thing of this kind.
    fn declare(&mut self, kind: Kind) -> Result<String> {
        let name = self.reader.word("a name")?;
        let script = &self.script;
        let index = match kind {
            Kind::Shader => script.shaders.len(),
            Kind::Buffer => script.buffers.len(),
            Kind::Sampler => script.samplers.len(),
            Kind::Pipeline => script.pipelines.len(),
            Kind::Structure => self.structures.len(),
            Kind::VirtualFile => script.virtual_files.len(),
        };
        let is_new = self.names.insert((kind, name), index).is_none();
        self.reader.require(is_new, format_args!("there is already a {} named {name}", kind.name()))?;
        Ok(name.into())
    }

    /// Reads a name, and gives the index that it stands for.
    fn named(&mut self, kind: Kind) -> Result<usize> {
        let what = format_args!("the name of a {}", kind.name());
        self.reader.parse(what, |name| self.names.get(&(kind, name)).copied())
    }

    /// Reads a path, and then the file.
    fn file(&mut self) -> Result<Vec<u8>> {
        let path = self.folder.join(self.reader.word("a path")?);
        let unreadable = |reader: &Reader, cause| reader.error(format_args!("cannot read {}: {cause}", path.display()));
        // A pipe or a device may never end.
        let facts = fs::metadata(&path).map_err(|cause| unreadable(&self.reader, cause))?;
        self.reader.require(facts.is_file(), format_args!("{} is no regular file", path.display()))?;
        self.count_file(facts.len())?;
        fs::read(&path).map_err(|cause| unreadable(&self.reader, cause))
    }

    fn count_file(&mut self, bytes: u64) -> Result<()> {
        self.file_bytes = self.file_bytes.saturating_add(bytes);
        self.reader
            .require(self.file_bytes <= MOST_BYTES as u64, "the files that the script names are larger than 1 GiB")
    }
}
