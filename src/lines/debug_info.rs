//! Reads `OpLine` and NonSemantic.Shader.DebugInfo.100, with the sources that go with them.

use std::collections::{HashMap, HashSet};

use spirv::Op;

use super::{Place, text::Files};
use crate::spirv::{HEADER_WORDS, Inst};

const DEBUG_INFO: &[u8] = b"NonSemantic.Shader.DebugInfo.";
const DEBUG_SOURCE: u32 = 35;
const DEBUG_SOURCE_CONTINUED: u32 = 102;
const DEBUG_LINE: u32 = 103;
const DEBUG_NO_LINE: u32 = 104;
/// The registered numbers of glslang, and of shaderc over it.
const GLSLANG_GENERATORS: [u32; 2] = [8, 13];

/// From this word of the module on, instructions are of this line.
pub type Mark = (usize, Option<Place>);

#[derive(Default)]
struct Reader<'a> {
    strings: HashMap<u32, Inst<'a>>,
    constants: HashMap<u32, u32>,
    debug_sets: HashSet<u32>,
    /// By the id of its name, or of its `DebugSource`.
    file_of: HashMap<u32, usize>,
    files: Files,
    /// Each file's text, as the instructions that hold its pieces and the operands at which those start.
    texts: Vec<(usize, Vec<(Inst<'a>, usize)>)>,
    marks: Vec<Mark>,
}

pub fn read(words: &[u32]) -> (Files, Vec<Mark>) {
    // A line ends with its block, but glslang states one only where the number changes.
    let lines_span_blocks = GLSLANG_GENERATORS.contains(&(words[2] >> 16));
    let (mut reader, mut at) = (Reader::default(), HEADER_WORDS);
    while let Some(length) = words.get(at).map(|first| (first >> 16) as usize).filter(|&length| length > 0) {
        if let Ok(inst) = Inst::read(words, at) {
            reader.take(inst, lines_span_blocks);
        }
        at += length;
    }
    // Both kinds of debug information may hold a file's text, and a module could repeat one any number of times.
    let mut room = size_of_val(words);
    for (file, pieces) in reader.texts {
        let bytes: Vec<u8> = pieces.into_iter().flat_map(|(inst, operand)| inst.text(operand)).take(room).collect();
        room -= bytes.len();
        reader.files.add_text(file, &String::from_utf8_lossy(&bytes));
    }
    (reader.files, reader.marks)
}

impl<'a> Reader<'a> {
    fn take(&mut self, inst: Inst<'a>, lines_span_blocks: bool) {
        match inst.op {
            Op::String => drop(self.strings.insert(inst.word(0), inst)),
            Op::Constant if !self.debug_sets.is_empty() => drop(self.constants.insert(inst.word(1), inst.word(2))),
            Op::ExtInstImport if inst.text(1).take(DEBUG_INFO.len()).eq(DEBUG_INFO.iter().copied()) => {
                self.debug_sets.insert(inst.word(0));
            }
            Op::Source => {
                let file = self.file(inst.word(2));
                self.texts.extend(file.map(|file| (file, vec![(inst, 3)])));
            }
            Op::SourceContinued => self.continue_text(Some((inst, 0))),
            Op::Line => self.mark(inst, inst.word(0), inst.word(1)),
            Op::NoLine | Op::FunctionEnd => self.end_line(inst),
            Op::Branch
            | Op::BranchConditional
            | Op::Switch
            | Op::Return
            | Op::ReturnValue
            | Op::Unreachable
            | Op::Kill
            | Op::TerminateInvocation
                if !lines_span_blocks =>
            {
                self.end_line(inst);
            }
            Op::ExtInst if self.debug_sets.contains(&inst.word(2)) => self.take_extended(inst),
            _ => {}
        }
    }

    fn take_extended(&mut self, inst: Inst<'a>) {
        let string = |reader: &Self, operand| reader.strings.get(&inst.word(operand)).map(|&string| (string, 1));
        match inst.word(3) {
            DEBUG_SOURCE => {
                if let Some(file) = self.file(inst.word(4)) {
                    self.file_of.insert(inst.word(1), file);
                    self.texts.push((file, Vec::from_iter(string(self, 5))));
                }
            }
            DEBUG_SOURCE_CONTINUED => self.continue_text(string(self, 4)),
            DEBUG_LINE => self.mark(inst, inst.word(4), self.constants.get(&inst.word(5)).copied().unwrap_or(0)),
            DEBUG_NO_LINE => self.end_line(inst),
            _ => {}
        }
    }

    fn file(&mut self, id: u32) -> Option<usize> {
        if !self.file_of.contains_key(&id) {
            self.file_of.insert(id, self.files.named(&self.strings.get(&id)?.string(1)));
        }
        self.file_of.get(&id).copied()
    }

    fn continue_text(&mut self, piece: Option<(Inst<'a>, usize)>) {
        if let Some((_, pieces)) = self.texts.last_mut() {
            pieces.extend(piece);
        }
    }

    /// Line 0 is what compilers give to code of their own making.
    fn mark(&mut self, inst: Inst, file: u32, line: u32) {
        let place = self.file(file).filter(|_| line > 0).map(|file| Place { file, line });
        self.marks.push((inst.at, place));
    }

    fn end_line(&mut self, inst: Inst) {
        if self.marks.last().is_some_and(|mark| mark.1.is_some()) {
            self.marks.push((inst.end(), None));
        }
    }
}
