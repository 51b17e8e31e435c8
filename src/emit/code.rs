//! The emitter's input.

use crate::Result;
use crate::error::error;
use crate::isa::{Flags, Format, Generation, Inst, Machine, Op, Reg, Traits};
use crate::origins::Origins;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub(super) u32);

bitflags::bitflags! {
    /// Kinds of memory access. A vector atomic is a load if it returns a value, and a store otherwise.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Accesses: u8 {
        const LDS = 1;
        const VECTOR_LOADS = 1 << 1;
        const VECTOR_STORES = 1 << 2;
        const SCALAR_LOADS = 1 << 3;
    }
}

/// Stands for a fence among the instructions, with the [`Accesses`] as its immediate.
pub(super) const FENCE: Op = Op::s_waitcnt;

/// A taken branch costs 10 to 27 cycles in the hardware traces: more than issuing this many instructions.
pub(super) const LONGEST_UNSKIPPED: usize = 8;

/// How a block ends. Each but `Next` means that its last instruction is the branch or the `s_endpgm`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exit {
    Next,
    Conditional,
    /// A conditional branch that is only an optimization.
    Skip,
    Jump,
    End,
}

impl Exit {
    pub fn branches(self) -> bool {
        matches!(self, Exit::Conditional | Exit::Skip | Exit::Jump)
    }

    pub fn falls_through(self) -> bool {
        matches!(self, Exit::Next | Exit::Conditional | Exit::Skip)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Block {
    pub start: u32,
    pub end: u32,
    pub exit: Exit,
    /// The branch's label; its block, once branch clean-up has begun.
    pub target: u32,
}

pub(super) const UNBOUND: u32 = u32::MAX;

/// Instructions with their final registers, in layout order, without waits, hints or hazard cures.
///
/// A loop is a contiguous range with backward branches. Every path must reach an `s_endpgm`.
#[derive(Default)]
pub struct Code {
    pub machine: Machine,
    pub(super) insts: Vec<Inst>,
    /// None is empty. Instructions after the last one belong to the block that is still open.
    pub(super) blocks: Vec<Block>,
    /// The block of each label.
    pub(super) labels: Vec<u32>,
    /// Every kind of access that some fence waits for.
    pub(super) fenced: Accesses,
    pub(super) uses_expcnt: bool,
    /// Each end first gives up the wave's VGPRs, so that another wave can start while its stores finish.
    pub frees_vgprs: bool,
    pub origins: Origins,
}

impl Code {
    pub fn clear(&mut self, machine: Machine) {
        self.machine = machine;
        self.insts.clear();
        self.blocks.clear();
        self.labels.clear();
        self.fenced = Accesses::empty();
        (self.uses_expcnt, self.frees_vgprs) = (false, false);
    }

    pub fn instruction_count(&self) -> usize {
        self.insts.len()
    }

    pub fn new_label(&mut self) -> Label {
        self.labels.push(UNBOUND);
        Label(self.labels.len() as u32 - 1)
    }

    pub fn bind(&mut self, label: Label) {
        if self.open_block_start() as usize != self.insts.len() {
            self.close_block(Exit::Next, UNBOUND);
        }
        self.labels[label.0 as usize] = self.blocks.len() as u32;
    }

    /// Appends anything but a branch, an `s_waitcnt` or an `s_getpc_b64`, which have methods of their own.
    #[inline(always)]
    pub fn push(&mut self, inst: Inst) {
        debug_assert!(!inst.op.has(Traits::BRANCH) && !matches!(inst.op, FENCE | Op::s_getpc_b64));
        // Scalar instructions keep their form for now, since lowering may still look for it.
        let last = self.insts.push_mut(inst);
        if inst.op.is_valu() {
            last.shrink(self.machine.generation);
        }
        self.uses_expcnt |= matches!(inst.op, Op::exp | Op::lds_param_load);
        if inst.op == Op::s_endpgm {
            self.close_block(Exit::End, UNBOUND);
        }
    }

    /// The last instruction, unless a label or a branch has ended its block.
    pub fn last_in_block(&mut self) -> Option<&mut Inst> {
        let start = self.open_block_start() as usize;
        self.insts[start..].last_mut()
    }

    /// Before `exec` is overwritten: drops a move to it in this block, if only scalar work that ignores it follows.
    pub fn drop_unread_write_of_exec(&mut self) {
        let start = self.open_block_start() as usize;
        let ignores_exec = |inst: &Inst| {
            let is_scalar = inst.op.is_smem() || inst.op.is_salu() && !inst.op.has(Traits::READS_EXEC);
            is_scalar && inst.dst != Reg::EXEC && !inst.src.contains(&Reg::EXEC)
        };
        if let Some(last) = self.insts[start..].iter().rposition(|inst| !ignores_exec(inst))
            && self.insts[start + last].op.is_move()
            && self.insts[start + last].dst == Reg::EXEC
        {
            self.remove(start + last);
        }
    }

    /// Before a branch on SCC: drops the `s_and` of `exec` and `vcc` that set it, if `vcc` itself tells the same.
    pub fn drop_test_of_vcc(&mut self) -> bool {
        let start = self.open_block_start() as usize;
        let sets_vcc = |inst: &Inst| [inst.dst, inst.sdst].iter().any(|dst| [Reg::VCC, Reg::VCC_HI].contains(dst));
        let matters = |inst: &Inst| {
            sets_vcc(inst) || inst.dst == Reg::EXEC || inst.op.has(Traits::WRITES_EXEC) || inst.op.is_smem()
        };
        let mut insts = self.insts[start..].iter().enumerate().rev();
        let test = insts.find(|(_, inst)| matters(inst) || inst.op.has(Traits::READS_SCC | Traits::WRITES_SCC));
        let is_test = |inst: &Inst| {
            matches!(inst.op, Op::s_and_b32 | Op::s_and_b64)
                && (inst.dst, inst.src[0], inst.src[1]) == (Reg::NULL, Reg::EXEC, Reg::VCC)
        };
        // A compare clears the bits of the lanes that are not active.
        let is_compare = |(_, inst): (usize, &Inst)| inst.op.format() == Format::Vopc && inst.dst == Reg::VCC;
        let found =
            test.filter(|(_, inst)| is_test(inst) && insts.find(|(_, inst)| matters(inst)).is_some_and(is_compare));
        found.map(|(index, _)| index).map(|index| self.remove(start + index)).is_some()
    }

    /// Appends an `s_branch` or an `s_cbranch_*`. The label may be any distance away.
    pub fn branch(&mut self, op: Op, label: Label) {
        self.insts.push(Inst::immediate(op, 0));
        self.close_block(if op == Op::s_branch { Exit::Jump } else { Exit::Conditional }, label.0);
    }

    /// Jumps back to a loop's header. If that is a short test that leaves for `next`, the test is repeated here.
    pub fn close_loop(&mut self, header: Label, next: Option<Label>) {
        const LONGEST_TEST: usize = 4;
        let first = self.labels[header.0 as usize];
        let is_test = |test: &Block| {
            let (insts, body) =
                (&self.insts[test.start as usize..test.end as usize], self.insts.len() - test.end as usize);
            // A short body after the test makes the jump conditional by itself.
            let shortest_body = if test.exit == Exit::Skip { LONGEST_UNSKIPPED } else { 0 };
            matches!(test.exit, Exit::Conditional | Exit::Skip)
                && Some(Label(test.target)) == next
                && body > shortest_body
                && insts.len() <= LONGEST_TEST
                && insts.iter().all(|inst| inst.op.is_valu() || inst.op.is_salu() && inst.op != Op::s_getpc_b64)
        };
        let Some(test) = self.blocks.get(first as usize).copied().filter(is_test) else {
            return self.branch(Op::s_branch, header);
        };
        self.insts.extend_from_within(test.start as usize..test.end as usize - 1);
        self.labels.push(first + 1);
        self.branch(inverse(self.insts[test.end as usize - 1].op), Label(self.labels.len() as u32 - 1));
    }

    /// Appends an `s_cbranch_execz` that may be dropped, so that the few ALU and LDS instructions before `label` run
    /// with no lane active. Their scalar results must do no harm there.
    pub fn skip_if_empty(&mut self, label: Label) {
        self.insts.push(Inst::immediate(Op::s_cbranch_execz, 0));
        self.close_block(Exit::Skip, label.0);
    }

    /// Puts the address of the constant data into the SGPR pair `dst`. Clobbers SCC.
    pub fn data_address(&mut self, dst: Reg) {
        let high = Reg(dst.0 + 1);
        self.insts.extend([
            Inst::new(Op::s_getpc_b64, dst, []),
            // The assembler fills in the literal that follows an `s_getpc_b64`.
            Inst { literal: i32::MAX as u32, ..Inst::new(Op::s_add_u32, dst, [dst, Reg::LITERAL]) },
            Inst::new(Op::s_addc_u32, high, [high, Reg::ZERO]),
        ]);
        if self.machine.generation == Generation::Rdna4 {
            // Its `s_getpc_b64` fills the 48 bits of an address up with zeros.
            self.insts.push(Inst::new(Op::s_sext_i32_i16, high, [high]));
        }
    }

    /// Waits until the earlier accesses of these kinds are complete.
    pub fn fence(&mut self, accesses: Accesses) {
        self.insts.push(Inst::immediate(FENCE, accesses.bits().into()));
        self.fenced |= accesses;
    }

    pub(super) fn verify(&self) -> Result<()> {
        self.insts.iter().filter(|inst| inst.op != FENCE).try_for_each(|&(mut inst)| {
            if inst.op.is_valu() {
                inst.mods.flags -= Flags::DUAL;
            }
            inst.shrink(self.machine.generation);
            let is_half = inst.op == Op::v_dot2acc_f32_f16;
            let verdict = if is_half { inst.check_operands(self.machine.wave) } else { inst.check(self.machine) };
            verdict.map_err(|fault| error!(Internal, "`{}`: {fault}", inst.display(self.machine)))
        })
    }

    fn remove(&mut self, index: usize) {
        self.insts.remove(index);
        self.origins.remove(index);
    }

    fn open_block_start(&self) -> u32 {
        self.blocks.last().map_or(0, |block| block.end)
    }

    fn close_block(&mut self, exit: Exit, target: u32) {
        self.blocks.push(Block { start: self.open_block_start(), end: self.insts.len() as u32, exit, target });
    }
}

pub(super) fn inverse(branch: Op) -> Op {
    match branch {
        Op::s_cbranch_scc0 => Op::s_cbranch_scc1,
        Op::s_cbranch_scc1 => Op::s_cbranch_scc0,
        Op::s_cbranch_vccz => Op::s_cbranch_vccnz,
        Op::s_cbranch_vccnz => Op::s_cbranch_vccz,
        Op::s_cbranch_execz => Op::s_cbranch_execnz,
        Op::s_cbranch_execnz => Op::s_cbranch_execz,
        _ => unreachable!("{} is not a conditional branch", branch.name()),
    }
}
