//! One quick sweep over the functions: where their blocks lie, and which variables each block writes.

use spirv::{Op, StorageClass};

use super::dominance::Visit;
use super::words::{HEADER_WORDS, Inst};
use crate::Result;
use crate::arena::{Column, Handle, Span, handle};
use crate::error::{ensure, error};

handle!(BlockId, "block");

/// Among a block's writes, stands for whatever a callee may write.
pub const CALL: u32 = 0;

#[derive(Clone, Copy, Default)]
pub struct Block {
    pub label: u32,
    /// The positions of the first instruction after the label, of the merge instruction or 0, and of the terminator.
    pub start: u32,
    pub merge: u32,
    pub terminator: u32,
    /// The end of its last `OpPhi`, or 0.
    pub phis_end: u32,
    pub writes: Span,
    /// One more than the index of the open frame that a branch here ends or leaves, or 0.
    pub frame: u32,
    visited: u32,
    /// The translator's step at which it was last entered, or 0.
    pub entered: u32,
    /// The visit that it then began.
    pub visit: Visit,
    /// The step of the last edge to it, and the common dominator of the edges so far.
    pub arrival: (u32, Visit),
    /// For a function's first block: the function is being inlined.
    pub is_running: bool,
}

#[derive(Clone, Copy, Default)]
struct Facts {
    /// The block of a label, the position of a function, the variable or parameter that a pointer leads into, or for
    /// such a root, itself.
    link: u32,
    kind: Kind,
    /// For a root: it is written, or passed on.
    is_written: bool,
    is_parameter: bool,
    /// For a label: the branches to it, less those that a merge instruction accounts for.
    branches: i16,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Kind {
    #[default]
    Other,
    Label,
    Function,
    Pointer,
    /// A root whose writes all give the whole of it the same value; `link` is that value.
    Assigned,
}

/// How a variable gets its values.
pub enum Writes {
    Never,
    /// Always as a whole, and from this id.
    Only(u32),
    Freely,
}

#[derive(Default)]
pub struct Outline {
    facts: Vec<Facts>,
    pub blocks: Column<BlockId, Block>,
    writes: Vec<u32>,
    pending: Vec<BlockId>,
    walks: u32,
    /// Paths may meet at a block that no merge instruction names.
    has_early_joins: bool,
    /// The blocks that the last walk reached.
    pub reached: Vec<BlockId>,
    /// Something is written through a pointer that is not known to lead into a variable, such as a device address.
    pub has_untraced_writes: bool,
    /// How much the walks have read, which counts towards the limit on work.
    pub work: usize,
}

/// The labels that a terminator other than a switch leads to.
#[inline]
fn branch_targets(terminator: Inst<'_>) -> &[u32] {
    let range = match terminator.op {
        Op::Branch => 0..1,
        Op::BranchConditional => 1..3,
        _ => 0..0,
    };
    terminator.operands.get(range).unwrap_or(&[])
}

impl Outline {
    /// `at` lies before the first variable and the first function.
    pub fn survey(&mut self, words: &[u32], mut at: usize) -> Result<()> {
        self.facts.clear();
        self.facts.resize(words[3] as usize, Facts::default());
        self.blocks.clear();
        self.writes.clear();
        (self.walks, self.has_untraced_writes) = (0, false);
        (self.has_early_joins, self.work) = (false, 0);
        let mut block = Block::default();
        let (mut in_function, mut first_block) = (false, 0);
        while at < words.len() {
            let inst = Inst::read(words, at)?;
            at = inst.end();
            match inst.op {
                Op::FunctionParameter => {
                    self.note(inst.word(1), Kind::Pointer, inst.word(1));
                    self.facts.get_mut(inst.word(1) as usize).into_iter().for_each(|facts| facts.is_parameter = true);
                }
                Op::Variable => {
                    let is_local = inst.word(2) == StorageClass::Function as u32;
                    let is_in_place = is_local == in_function && self.blocks.len() == first_block;
                    ensure!(is_in_place, Invalid, "variable {} is declared in the wrong place", inst.word(1));
                    self.note(inst.word(1), Kind::Pointer, inst.word(1));
                }
                Op::AccessChain
                | Op::InBoundsAccessChain
                | Op::PtrAccessChain
                | Op::InBoundsPtrAccessChain
                | Op::CopyObject => {
                    self.root(inst.word(2)).into_iter().for_each(|root| self.note(inst.word(1), Kind::Pointer, root));
                }
                Op::Store => self.store(inst.word(0), Some(inst.word(1))),
                Op::CopyMemory | Op::AtomicStore | Op::CooperativeMatrixStoreKHR => self.store(inst.word(0), None),
                // `Modf` and `Frexp` write through their last operand.
                Op::ExtInst if inst.operands.len() == 6 && matches!(inst.word(3), 35 | 51) => {
                    self.store(inst.word(5), None)
                }
                Op::FunctionCall => {
                    self.writes.push(CALL);
                    inst.from(3).iter().for_each(|&argument| self.write(argument, None));
                }
                Op::Phi => block.phis_end = at as u32,
                Op::SelectionMerge | Op::LoopMerge => {
                    block.merge = inst.at as u32;
                    self.count_branches(inst.word(0), i16::MIN);
                    if inst.op == Op::LoopMerge {
                        self.count_branches(block.label, -1);
                        self.count_branches(inst.word(1), if inst.word(1) == block.label { 0 } else { i16::MIN });
                    }
                }
                Op::Label | Op::Function | Op::FunctionEnd => {
                    ensure!(block.start == 0, Invalid, "block {} has no terminator", block.label);
                    in_function = inst.op != Op::FunctionEnd;
                    if inst.op == Op::Label {
                        self.note(inst.word(0), Kind::Label, self.blocks.len() as u32);
                        let writes = Span::new(self.writes.len(), self.writes.len());
                        block = Block { label: inst.word(0), start: at as u32, writes, ..Block::default() };
                    } else if inst.op == Op::Function {
                        self.note(inst.word(1), Kind::Function, at as u32);
                        first_block = self.blocks.len();
                    }
                }
                Op::Branch
                | Op::BranchConditional
                | Op::Switch
                | Op::Return
                | Op::ReturnValue
                | Op::Unreachable
                | Op::Kill
                | Op::TerminateInvocation
                | Op::TerminateRayKHR
                | Op::IgnoreIntersectionKHR
                | Op::EmitMeshTasksEXT => {
                    ensure!(block.start != 0, Invalid, "word {} ends a block that has no label", inst.at);
                    branch_targets(inst).iter().for_each(|&label| self.count_branches(label, 1));
                    block.terminator = inst.at as u32;
                    block.writes.end = self.writes.len() as u32;
                    self.blocks.push(std::mem::take(&mut block));
                }
                op if super::atomic::is_read_modify_write(op) => self.store(inst.word(2), None),
                _ => {}
            }
        }
        ensure!(!in_function, Invalid, "the file is cut short");
        Ok(())
    }

    #[inline]
    fn note(&mut self, id: u32, kind: Kind, link: u32) {
        if let Some(facts) = self.facts.get_mut(id as usize) {
            *facts = Facts { link, kind, is_written: false, ..*facts };
        }
    }

    #[inline]
    fn count_branches(&mut self, label: u32, count: i16) {
        if let Some(facts) = self.facts.get_mut(label as usize) {
            facts.branches = facts.branches.saturating_add(count);
            self.has_early_joins |= facts.branches > 1;
        }
    }

    #[inline]
    fn facts(&self, id: u32) -> Facts {
        self.facts.get(id as usize).copied().unwrap_or_default()
    }

    #[inline]
    fn root(&self, pointer: u32) -> Option<u32> {
        let facts = self.facts(pointer);
        match facts.kind {
            Kind::Pointer => Some(facts.link),
            Kind::Assigned => Some(pointer),
            _ => None,
        }
    }

    fn store(&mut self, pointer: u32, value: Option<u32>) {
        self.has_untraced_writes |= self.root(pointer).is_none_or(|root| self.facts(root).is_parameter);
        self.write(pointer, value);
    }

    fn write(&mut self, pointer: u32, value: Option<u32>) {
        let Some(root) = self.root(pointer) else { return };
        self.writes.push(root);
        let facts = &mut self.facts[root as usize];
        let agrees = |&value: &u32| {
            pointer == root && (!facts.is_written || (facts.kind, facts.link) == (Kind::Assigned, value))
        };
        let (kind, link) = value.filter(agrees).map_or((Kind::Pointer, root), |value| (Kind::Assigned, value));
        *facts = Facts { link, kind, is_written: true, ..*facts };
    }

    pub fn writes_to(&self, variable: u32) -> Writes {
        match self.facts(variable) {
            Facts { is_written: false, .. } => Writes::Never,
            Facts { kind: Kind::Assigned, link, .. } => Writes::Only(link),
            _ => Writes::Freely,
        }
    }

    pub fn writes_in(&self, block: BlockId) -> &[u32] {
        &self.writes[self.blocks[block].writes.range()]
    }

    #[inline]
    pub fn block(&self, label: u32) -> Result<BlockId> {
        let facts = self.facts(label);
        ensure!(facts.kind == Kind::Label, Invalid, "id {label} is not a label");
        Ok(BlockId::new(facts.link as usize))
    }

    /// The position after a function's `OpFunction`.
    pub fn function(&self, id: u32) -> Result<usize> {
        let facts = self.facts(id);
        (facts.kind == Kind::Function)
            .then_some(facts.link as usize)
            .ok_or_else(|| error!(Invalid, "id {id} is not a function"))
    }

    /// Collects the blocks that paths from `first` reach. The walk does not go on from a block that ends an open frame.
    pub fn walk(&mut self, words: &[u32], first: BlockId) -> Result<()> {
        self.walks += 1;
        self.reached.clear();
        self.pending.clear();
        self.pending.push(first);
        self.blocks[first].visited = self.walks;
        while let Some(block) = self.pending.pop() {
            self.reached.push(block);
            if block != first && self.blocks[block].frame != 0 {
                continue;
            }
            let terminator = Inst::read(words, self.blocks[block].terminator as usize)?;
            let (targets, step) = match terminator.op {
                Op::Switch => (terminator.from(1), 2 + usize::from(self.has_wide_selector(words, terminator)?)),
                _ => (branch_targets(terminator), 1),
            };
            self.work += 1 + targets.len() + self.blocks[block].writes.len();
            for &label in targets.iter().step_by(step) {
                let target = self.block(label)?;
                if std::mem::replace(&mut self.blocks[target].visited, self.walks) != self.walks {
                    self.pending.push(target);
                }
            }
        }
        Ok(())
    }

    /// The first block that both arms of a branch reach, if they meet before the end of an open frame.
    pub fn early_join(&mut self, words: &[u32], arms: [BlockId; 2], merge: BlockId) -> Result<Option<BlockId>> {
        if !self.has_early_joins || arms.iter().any(|&arm| arm == merge || self.blocks[arm].frame != 0) {
            return Ok(None);
        }
        let outer = std::mem::replace(&mut self.blocks[merge].frame, u32::MAX);
        self.walk(words, arms[0])?;
        let first_arm = std::mem::take(&mut self.reached);
        self.walk(words, arms[1])?;
        let is_common = |&block: &BlockId| self.blocks[block].visited == self.walks && self.blocks[block].frame == 0;
        // It dominates the other common blocks, so it stands before them.
        let join = first_arm.into_iter().filter(is_common).min();
        self.blocks[merge].frame = outer;
        Ok(join)
    }

    /// Whether the cases of a switch that has not been translated yet have literals of two words.
    fn has_wide_selector(&mut self, words: &[u32], switch: Inst) -> Result<bool> {
        let cases = switch.from(2);
        let is_label = |id| self.facts(id).kind == Kind::Label;
        let fits =
            |step: usize| cases.len().is_multiple_of(step) && cases.chunks(step).all(|case| is_label(case[step - 1]));
        if cases.is_empty() || !(fits(2) && fits(3)) {
            return Ok(!fits(2));
        }
        // Both readings fit by chance, so the selector's definition has to be found.
        self.work += switch.at;
        let (mut at, mut wide_types) = (HEADER_WORDS, Vec::new());
        while at < switch.at {
            let inst = Inst::read(words, at)?;
            if (inst.op, inst.word(1)) == (Op::TypeInt, 64) {
                wide_types.push(inst.word(0));
                ensure!(wide_types.len() <= 2, Invalid, "type {} is declared twice", inst.word(0));
            } else if inst.word(1) == switch.word(0) && wide_types.contains(&inst.word(0)) {
                return Ok(true);
            }
            at = inst.end();
        }
        Ok(false)
    }
}
