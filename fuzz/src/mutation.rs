//! Changes a SPIR-V module so that it stays a list of whole instructions, whose operands are mostly ids that exist.

use fastrand::Rng;
use spirv::Op;

const HEADER_WORDS: usize = 5;
/// The header's word for the tool that made the module. The target takes its options from it.
pub const OPTIONS_WORD: usize = 2;
const BOUND_WORD: usize = 3;
const EDGES: [u32; 22] = [
    0,
    1,
    2,
    3,
    4,
    7,
    8,
    16,
    31,
    32,
    63,
    64,
    255,
    256,
    1024,
    0xffff,
    0x1_0000,
    0x3f80_0000,
    0x7f80_0000,
    0x7fff_ffff,
    0x8000_0000,
    u32::MAX,
];

/// The opcode, and then the operands.
type Instruction = Vec<u32>;

struct Module {
    header: Vec<u32>,
    instructions: Vec<Instruction>,
    random: Rng,
}

/// `None` if the bytes are no such list.
pub fn mutate(bytes: &[u8], seed: u32) -> Option<Vec<u8>> {
    let words: Vec<_> = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let (header, mut rest) = words.split_at_checked(HEADER_WORDS)?;
    let mut instructions = Vec::new();
    while let Some(first) = rest.first() {
        let (whole, later) = rest.split_at_checked((first >> 16).max(1) as usize)?;
        instructions.push([&[first & 0xffff], &whole[1..]].concat());
        rest = later;
    }
    let mut module = Module { header: header.into(), instructions, random: Rng::with_seed(seed.into()) };
    // Most changes spoil a module, so one at a time gets furthest.
    while module.instructions.len() > 1 {
        module.change();
        if module.random.u8(..4) != 0 {
            break;
        }
    }
    module.instructions.iter_mut().for_each(|words| words[0] = words[0] & 0xffff | (words.len() as u32) << 16);
    Some(module.header.iter().chain(module.instructions.iter().flatten()).flat_map(|word| word.to_le_bytes()).collect())
}

/// The type and the id of an instruction's result, as far as their places tell.
fn result(words: &[u32]) -> Option<(u32, u32)> {
    use Op::*;
    let op = Op::from_u32(words[0])?;
    match *words {
        [_, id, ..] if op == Label => Some((0, id)),
        [_, id, ..] if op.is_type() => Some((u32::MAX, id)),
        _ if op.is_annotation() || op.is_debug() => None,
        _ if matches!(
            op,
            Store | BranchConditional | Switch | LoopMerge | SelectionMerge | EntryPoint | ExecutionMode
        ) =>
        {
            None
        }
        [_, ty, id, ..] => Some((ty, id)),
        _ => None,
    }
}

impl Module {
    fn change(&mut self) {
        let count = self.instructions.len();
        let at = self.random.usize(..count);
        let other = if self.random.bool() { self.random.usize(..count) } else { self.near(at) };
        let operand = self.random.usize(1..self.instructions[at].len().max(2));
        let old = self.instructions[at].get(operand).copied().unwrap_or(0);
        match self.random.u8(..24) {
            0..6 => {
                let id = self.same_kind(old, at);
                self.set(at, operand, id);
            }
            6..8 => self.set(at, operand, result(&self.instructions[other]).map_or(old, |defined| defined.1)),
            8..10 => {
                let edge = EDGES[self.random.usize(..EDGES.len())];
                self.set(at, self.instructions[at].len() - 1, edge);
            }
            10..12 => {
                let near = [old ^ 1 << self.random.u8(..32), old.wrapping_add(1), self.random.u32(..80)];
                let word = near[self.random.usize(..3)];
                self.set(at, operand, word);
            }
            // Neighbouring opcodes mostly take the same operands.
            12..15 => self.instructions[at][0] = self.instructions[at][0].wrapping_add_signed(self.random.i32(-8..=8)),
            15 => self.instructions[at][0] = self.instructions[other][0],
            16 => drop(self.instructions.drain(at..count.min(at + [1, 1, 3, 12][self.random.usize(..4)]))),
            17 => {
                let moved = self.instructions.remove(at);
                self.instructions.insert(other, moved);
            }
            18 => self.instructions.insert(other, self.instructions[at].clone()),
            19 => self.repeat(at),
            20 => self.instructions[at].truncate(operand),
            21 => {
                let id = self.same_kind(old, at);
                self.instructions[at].push(id);
            }
            _ => self.header[OPTIONS_WORD] ^= self.random.u32(..) & self.random.u32(..) & self.random.u32(..),
        }
    }

    fn near(&mut self, at: usize) -> usize {
        self.random.usize(at.saturating_sub(12)..self.instructions.len().min(at + 12))
    }

    fn set(&mut self, at: usize, operand: usize, word: u32) {
        self.instructions[at].get_mut(operand).into_iter().for_each(|old| *old = word);
    }

    /// Another value of the same type, or another type, or another label.
    fn same_kind(&mut self, id: u32, at: usize) -> u32 {
        let results = |end: usize| self.instructions[..end].iter().filter_map(|words| result(words));
        let kind = results(self.instructions.len()).find(|defined| defined.1 == id).map(|defined| defined.0);
        let end = if kind == Some(0) { self.instructions.len() } else { at };
        let ids: Vec<_> = results(end).filter(|defined| Some(defined.0) == kind).map(|defined| defined.1).collect();
        let first = if self.random.bool() { 0 } else { ids.len().saturating_sub(4) };
        self.random.choice(&ids[first..]).map_or(id, |&chosen| chosen)
    }

    /// Applies an instruction once more, to its own result; its readers get the second.
    fn repeat(&mut self, at: usize) {
        let (mut first, fresh) = (self.instructions[at].clone(), self.header[BOUND_WORD]);
        if first.len() > 3 && result(&first).is_some() {
            first[2] = fresh;
            let operand = self.random.usize(3..first.len());
            self.set(at, operand, fresh);
            self.instructions.insert(at, first);
            self.header[BOUND_WORD] = fresh.wrapping_add(1);
        }
    }
}
