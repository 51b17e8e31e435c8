//! Checks that VGPR temporaries are touched only where `exec` holds exactly the lanes that are in the block.

use super::Checker;
use super::places::bank_of;
use super::steps::{Role, Step};
use crate::Result;
use crate::arena::Column;
use crate::error::ensure;
use crate::isa::Op;
use crate::mir::{Bank, Block, Edge, EdgeInfo, EdgeKind, Exit, Inst, Operand};
use crate::regalloc::Move;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Exec {
    Exact,
    /// Some lanes have arrived without the wave, or some that the wave brought do not belong here.
    Unrestored,
    AllLanes,
}

impl Exec {
    fn allow(self, what: impl std::fmt::Display) -> Result<()> {
        let when = if self == Exec::AllLanes { "while all lanes are switched on" } else { "before exec is restored" };
        ensure!(self == Exec::Exact, Internal, "{what} is touched {when}");
        Ok(())
    }

    fn allow_moves(self, moves: &[Move]) -> Result<()> {
        moves.iter().filter(|part| bank_of(part.to) == Bank::Vector).try_for_each(|_| self.allow("a moving VGPR"))
    }
}

impl Checker<'_> {
    pub(super) fn check_lanes(&self) -> Result<()> {
        let (program, mut at_entry) = (self.program, Column::<Block, Exec>::default());
        at_entry.reset(program.blocks.len(), Exec::Exact);
        for block in program.blocks.handles() {
            let (info, mut exec) = (&program.blocks[block], at_entry[block]);
            if program.splits_lanes(block) {
                let last = info.insts.handles().next_back().filter(|&inst| program.writes_exec(inst));
                ensure!(last.is_some(), Internal, "code follows the instruction that splits the lanes of {block}");
            }
            for &step in &self.steps[block] {
                if let Step::Run(inst, role) = step {
                    self.at(block, inst, self.allow_instruction(inst, exec))?;
                    if role == Role::Kept && program.writes_exec(inst) {
                        exec = self.after_write(block, inst, exec)?;
                    }
                }
            }
            ensure!(exec != Exec::AllLanes, Internal, "all lanes are still switched on at the end of {block}");
            for edge in info.outgoing.handles::<Edge>() {
                let edge_info = &program.edges[edge];
                self.on(edge, exec.allow_moves(self.moves_on(edge)))?;
                if !arrives_exact(edge_info, info.exit, exec) {
                    ensure!(edge_info.to > block, Internal, "exec is not restored on the way back from {block}");
                    at_entry[edge_info.to] = Exec::Unrestored;
                }
            }
        }
        Ok(())
    }

    fn allow_instruction(&self, inst: Inst, exec: Exec) -> Result<()> {
        if exec == Exec::Exact {
            return Ok(());
        }
        let (program, shape) = (self.program, self.program.insts.shape[inst]);
        exec.allow_moves(self.moves_before(inst))?;
        let temps = program.temps(shape.defs()).chain(program.temps(shape.uses()));
        temps.filter(|&temp| program.class[temp].bank() == Bank::Vector).try_for_each(|temp| exec.allow(temp))
    }

    /// Selection writes `exec` only to split lanes, to switch all of them on, or to make it exact again.
    fn after_write(&self, block: Block, inst: Inst, before: Exec) -> Result<Exec> {
        let program = self.program;
        let splits = program.splits_lanes(block) && inst.0 + 1 == program.blocks[block].insts.end;
        let widens = matches!(program.insts.op[inst], Op::s_or_saveexec_b32 | Op::s_or_saveexec_b64)
            && program.operands(program.insts.shape[inst].uses()) == [Operand::ONES];
        if splits || widens {
            self.at(block, inst, before.allow("exec"))?;
        }
        Ok(if widens { Exec::AllLanes } else { Exec::Exact })
    }
}

fn arrives_exact(edge: &EdgeInfo, exit: Exit, exec: Exec) -> bool {
    if edge.kind.contains(EdgeKind::BOTH) {
        return exec == Exec::Exact;
    }
    // The wave brings no lanes along an edge that is only linear, so `exec` must be empty.
    edge.kind == EdgeKind::LINEAR | EdgeKind::TAKEN && matches!(exit, Exit::Skip | Exit::Abandon)
}
