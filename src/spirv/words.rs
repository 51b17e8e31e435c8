//! Reads instructions in place.

use std::sync::LazyLock;

use spirv::{ExecutionModel, Op};

use crate::error::{ensure, error};
use crate::limits::{MAX_ID_BOUND, MAX_MODULE_BYTES};
use crate::{Error, Result};

pub const HEADER_WORDS: usize = 5;

/// A module's words in the host's byte order. `copy` is used only when the bytes cannot be read where they are.
pub fn words<'a>(bytes: &'a [u8], copy: &'a mut Vec<u32>) -> Result<&'a [u32]> {
    ensure!(bytes.len() <= MAX_MODULE_BYTES, Limit, "the module is over the limit of {} MiB", MAX_MODULE_BYTES >> 20);
    let (chunks, rest) = bytes.as_chunks::<4>();
    let magic = chunks.first().map(|&word| u32::from_ne_bytes(word));
    let swapped = magic == Some(spirv::MAGIC_NUMBER.swap_bytes());
    ensure!(swapped || magic == Some(spirv::MAGIC_NUMBER), Invalid, "the file does not start with the magic number");
    ensure!(rest.is_empty() && chunks.len() >= HEADER_WORDS, Invalid, "the file is cut short");
    let words = match object::pod::slice_from_all_bytes(bytes) {
        Ok(words) if !swapped => words,
        _ => {
            copy.clear();
            copy.extend(
                chunks
                    .iter()
                    .map(|&word| u32::from_ne_bytes(word))
                    .map(|word| if swapped { word.swap_bytes() } else { word }),
            );
            copy
        }
    };
    let (major, minor) = (words[1] >> 16, words[1] >> 8 & 0xff);
    ensure!(major == 1 && minor <= 6, Unsupported, "SPIR-V version {major}.{minor}");
    ensure!(words[3] <= MAX_ID_BOUND, Limit, "the id bound {} is over the limit of {MAX_ID_BOUND}", words[3]);
    Ok(words)
}

/// For profiles; it checks nothing.
pub fn instruction_count(words: &[u32]) -> usize {
    std::iter::successors(Some(HEADER_WORDS), |&at| Some(at + (words.get(at)? >> 16).max(1) as usize)).count() - 1
}

/// The crate's own conversion is a long chain of comparisons.
#[inline(always)]
fn opcode(number: u32) -> Option<Op> {
    static COMMON: LazyLock<[Option<Op>; 512]> = LazyLock::new(|| std::array::from_fn(|at| Op::from_u32(at as u32)));
    COMMON.get(number as usize).copied().unwrap_or_else(|| Op::from_u32(number))
}

#[cold]
fn unreadable(words: &[u32], at: usize) -> Error {
    match words.get(at) {
        Some(first) if first >> 16 == 0 => error!(Invalid, "word {at} starts an instruction of no length"),
        Some(first) if at + (first >> 16) as usize <= words.len() => error!(Unsupported, "opcode {}", first & 0xffff),
        _ => error!(Invalid, "the file is cut short"),
    }
}

#[derive(Clone, Copy)]
pub struct Inst<'a> {
    pub op: Op,
    /// The position of its first word in the module.
    pub at: usize,
    pub operands: &'a [u32],
}

impl<'a> Inst<'a> {
    #[inline(always)]
    pub fn read(words: &'a [u32], at: usize) -> Result<Self> {
        let first = words.get(at).copied().unwrap_or(0);
        match (words.get(at + 1..at + (first >> 16) as usize), opcode(first & 0xffff)) {
            (Some(operands), Some(op)) => Ok(Self { op, at, operands }),
            _ => Err(unreadable(words, at)),
        }
    }

    #[inline]
    pub fn end(self) -> usize {
        self.at + 1 + self.operands.len()
    }

    /// A missing operand reads as 0, which is no valid id.
    #[inline]
    pub fn word(self, index: usize) -> u32 {
        self.operands.get(index).copied().unwrap_or(0)
    }

    #[inline]
    pub fn from(self, index: usize) -> &'a [u32] {
        self.operands.get(index..).unwrap_or(&[])
    }

    pub fn text(self, index: usize) -> impl Iterator<Item = u8> + use<'a> {
        self.from(index).iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0)
    }

    pub fn string(self, index: usize) -> String {
        String::from_utf8_lossy(&self.text(index).collect::<Vec<_>>()).into_owned()
    }
}

/// What a module says of an entry point, which may be of a stage that cannot be compiled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EntryPoint {
    pub name: String,
    pub stage: &'static str,
}

pub fn stage_name(model: u32) -> &'static str {
    use ExecutionModel::*;
    match ExecutionModel::from_u32(model) {
        Some(GLCompute) => "compute",
        Some(Vertex) => "vertex",
        Some(Fragment) => "fragment",
        Some(Geometry) => "geometry",
        Some(TessellationControl | TessellationEvaluation) => "tessellation",
        Some(TaskNV | TaskEXT) => "task",
        Some(MeshNV | MeshEXT) => "mesh",
        Some(Kernel) => "OpenCL",
        Some(_) => "ray tracing",
        None => "unknown",
    }
}

/// Lists a module's entry points. It reads only the start of the module.
pub fn entry_points(spirv: &[u8]) -> Result<Vec<EntryPoint>> {
    let mut copy = Vec::new();
    let words = words(spirv, &mut copy)?;
    let (mut entries, mut at) = (Vec::new(), HEADER_WORDS);
    loop {
        let inst = Inst::read(words, at)?;
        match inst.op {
            Op::EntryPoint => entries.push(EntryPoint { name: inst.string(2), stage: stage_name(inst.word(0)) }),
            Op::Capability | Op::Extension | Op::ExtInstImport | Op::MemoryModel => {}
            _ => break,
        }
        at = inst.end();
    }
    ensure!(!entries.is_empty(), Invalid, "the module has no entry point");
    Ok(entries)
}
