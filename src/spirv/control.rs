//! Walks structured control flow and calls, with an explicit stack of the open constructs.

use spirv::{LoopControl, Op};

use super::outline::{BlockId, CALL};
use super::pointer::Root;
use super::switch::Switch;
use super::types::{Class, TypeId};
use super::values::Def;
use super::words::Inst;
use super::{Translator, locate, unsupported};
use crate::Result;
use crate::builder::{Label, Slot};
use crate::error::{ensure, error};
use crate::ir::{UnrollHint, Value};

#[derive(Clone, Copy)]
pub enum Next {
    /// Translate a block from this position on.
    Run(BlockId, usize),
    /// From the first block to the second.
    Edge(BlockId, BlockId),
    /// The innermost construct's current path is over. If it is still reachable, its arguments are ready.
    Finish,
    Done,
}

#[derive(Clone, Copy)]
pub enum Frame {
    If {
        merge: BlockId,
        /// What the merge block meant before.
        outer: u32,
        /// The header and the target of the arm that is still to come.
        second_arm: Option<(BlockId, BlockId)>,
    },
    /// The body of a loop, which ends at the continue target; or a selection whose arms meet before its end.
    Body {
        end: BlockId,
        outer: u32,
        label: Label,
    },
    Loop {
        header: BlockId,
        merge: BlockId,
        outer: u32,
        label: Label,
    },
    Switch(Switch),
    Call {
        label: Label,
        first_block: BlockId,
        first_slot: Slot,
        /// The caller's block and the position of the call.
        caller: Option<(BlockId, usize)>,
        result: Option<TypeId>,
        caller_start: u32,
    },
}

impl Translator<'_> {
    pub(super) fn entry_function(&mut self, function: u32) -> Result<()> {
        let mut next = self.call(function, &[], None)?;
        loop {
            next = match next {
                Next::Run(block, at) => self.run(block, at)?,
                Next::Edge(source, target) => self.edge(source, target)?,
                Next::Finish => self.finish()?,
                Next::Done => {
                    self.b.func.origins.note(self.b.func.len(), self.origin);
                    return Ok(());
                }
            };

            self.check_size()?;
        }
    }

    fn run(&mut self, block: BlockId, mut at: usize) -> Result<Next> {
        let end = self.t.outline.blocks[block].terminator as usize;
        loop {
            let inst = Inst::read(self.words, at)?;
            self.spend(1)?;
            self.b.func.origins.note(self.b.func.len(), std::mem::replace(&mut self.origin, at as u32));
            if at == end {
                return self.terminator(block, inst).map_err(|error| locate(error, inst));
            }
            if inst.op == Op::FunctionCall {
                return self.call(inst.word(2), inst.from(3), Some((block, at))).map_err(|error| locate(error, inst));
            }
            self.instruction(inst).map_err(|error| locate(error, inst))?;

            at = inst.end();
        }
    }

    fn call(&mut self, function: u32, arguments: &[u32], caller: Option<(BlockId, usize)>) -> Result<Next> {
        let mut arguments = arguments.iter();
        let mut at = self.t.outline.function(function)?;
        let first_block = loop {
            let inst = Inst::read(self.words, at)?;
            self.spend(1)?;
            match inst.op {
                Op::FunctionParameter => {
                    let argument = arguments.next().ok_or_else(|| error!(Invalid, "a call has too few arguments"))?;
                    self.define(inst.word(1), self.def(*argument))?;
                }
                Op::Label => break self.t.outline.block(inst.word(0))?,
                Op::FunctionEnd => return Err(error!(Invalid, "function {function} has no body")),
                _ => {}
            }
            at = inst.end();
        };
        let block = &mut self.t.outline.blocks[first_block];
        ensure!(!std::mem::replace(&mut block.is_running, true), Invalid, "function {function} calls itself");
        block.visit = self.t.dominance.begin();
        let start = block.start as usize;
        let result = caller.map(|(_, at)| self.result_type(Inst::read(self.words, at)?)).transpose()?;
        self.t.frames.push(Frame::Call {
            result,
            label: self.b.open_block(),
            first_block,
            first_slot: self.b.slot_count(),
            caller,
            caller_start: std::mem::replace(&mut self.call_start, self.steps as u32),
        });
        Ok(Next::Run(first_block, start))
    }

    fn terminator(&mut self, block: BlockId, inst: Inst) -> Result<Next> {
        let merge = match self.t.outline.blocks[block].merge as usize {
            0 => None,
            at => Some(Inst::read(self.words, at)?).filter(|merge| merge.op == Op::SelectionMerge),
        };
        let merge = merge.map(|merge| self.t.outline.block(merge.word(0))).transpose()?;
        match inst.op {
            Op::Branch => Ok(Next::Edge(block, self.t.outline.block(inst.word(0))?)),
            Op::BranchConditional => {
                let (condition, _) = self.scalar(inst.word(0), Class::Bool)?;
                let targets = [self.t.outline.block(inst.word(1))?, self.t.outline.block(inst.word(2))?];
                self.branch(block, condition, targets, merge)
            }
            Op::Switch => {
                self.open_switch(block, inst, merge.ok_or_else(|| error!(Invalid, "a switch has no merge block"))?)
            }
            Op::Return | Op::ReturnValue => {
                self.t.arguments.clear();
                let call = self.t.frames.iter().rev().find_map(|frame| match *frame {
                    Frame::Call { label, result, .. } => Some((label, result)),
                    _ => None,
                });
                self.steps += self.t.frames.len() / 64;
                let (label, result) = call.expect("the entry point's frame");
                let fits = if inst.op == Op::ReturnValue {
                    let value = self.operand(inst.word(0))?;
                    self.t.arguments.extend_from_slice(&self.t.components[value.components.range()]);
                    result.is_some_and(|ty| self.has_type(value, ty))
                } else {
                    result.is_none_or(|ty| self.t.types[ty].components == 0)
                };
                ensure!(fits, Invalid, "the function returns another type than its caller expects");
                self.b.jump(label, &self.t.arguments);
                Ok(Next::Finish)
            }
            Op::Unreachable | Op::Kill | Op::TerminateInvocation => {
                if inst.op != Op::Unreachable {
                    self.require_fragment_stage()?;
                }
                self.b.env.must_terminate |= inst.op != Op::Kill;
                self.b.leave_shader_if(Value::NONE);
                Ok(Next::Finish)
            }
            op => Err(unsupported(op)),
        }
    }

    /// The region that a branch to `target` jumps out of, if it is a break or a continue.
    fn jump_label(&self, target: BlockId) -> Option<Label> {
        match *self.t.frames.get((self.t.outline.blocks[target].frame as usize).wrapping_sub(1))? {
            Frame::Body { label, .. } => Some(label),
            Frame::Loop { merge, label, .. } if merge == target => Some(label),
            Frame::Switch(switch) if switch.merge == target => Some(switch.label),
            _ => None,
        }
    }

    fn branch(
        &mut self,
        block: BlockId,
        mut condition: Value,
        mut targets: [BlockId; 2],
        merge: Option<BlockId>,
    ) -> Result<Next> {
        let mut merge = match merge {
            Some(merge) => merge,
            None => {
                if let Some(known) = self.b.func.constant(condition).or((targets[0] == targets[1]).then_some(0)) {
                    return Ok(Next::Edge(block, targets[usize::from(known == 0)]));
                }
                // Of a break and a continue, the break is the one that cannot fall through.
                let exits = [0, 1].into_iter().filter_map(|arm| Some((arm, self.jump_label(targets[arm])?)));
                if let Some((arm, label)) = exits.min_by_key(|&(arm, _)| self.t.outline.blocks[targets[arm]].frame) {
                    let leaves = if arm == 0 { condition } else { self.b.not(condition) };
                    self.gather_arguments(block, targets[arm])?;
                    self.b.jump_if(leaves, label, &self.t.arguments);
                    // An enclosing branch may have decided the condition.
                    if !self.b.is_reachable() {
                        return Ok(Next::Finish);
                    }
                    return Ok(Next::Edge(block, targets[1 - arm]));
                }
                self.natural_end(targets)?
            }
        };
        if let Some(join) = self.t.outline.early_join(self.words, targets, merge)? {
            self.open_body(std::mem::replace(&mut merge, join));
        }
        if targets[0] == merge {
            condition = self.b.not(condition);
            targets.swap(0, 1);
        }
        if targets[1] == merge && self.only_demotes(targets[0], merge)? {
            self.demote(condition)?;
            condition = self.b.boolean(false);
        }
        self.b.open_if(condition);
        // A block that a break or a continue leads to must stay one, for the constructs inside.
        let outer =
            if self.jump_label(merge).is_some() { self.t.outline.blocks[merge].frame } else { self.claim(merge) };
        self.t.frames.push(Frame::If { merge, outer, second_arm: Some((block, targets[1])) });
        Ok(if self.b.is_reachable() { Next::Edge(block, targets[0]) } else { Next::Finish })
    }

    /// Whether a block demotes, and then goes to one without phis.
    fn only_demotes(&self, block: BlockId, next: BlockId) -> Result<bool> {
        let (block, next) = (self.t.outline.blocks[block], self.t.outline.blocks[next]);
        let is_debug = |inst: Inst| match inst.op {
            Op::ExtInst => matches!(self.def(inst.word(2)), Def::IgnoredInstructions),
            op => matches!(op, Op::Line | Op::NoLine | Op::Nop),
        };
        let (mut inst, mut demotes) = (Inst::read(self.words, block.start as usize)?, false);
        while inst.op == Op::DemoteToHelperInvocation || is_debug(inst) {
            demotes |= inst.op == Op::DemoteToHelperInvocation;
            inst = Inst::read(self.words, inst.end())?;
        }
        Ok(demotes && next.phis_end == 0 && (inst.op, inst.word(0)) == (Op::Branch, next.label))
    }

    /// Where the arms of a branch without a merge block meet: at the end of the construct around it.
    fn natural_end(&self, targets: [BlockId; 2]) -> Result<BlockId> {
        let marked = targets.into_iter().find(|&target| self.t.outline.blocks[target].frame != 0);
        marked.map(Ok).unwrap_or_else(|| match self.t.frames.last() {
            Some(&(Frame::If { merge: end, .. } | Frame::Body { end, .. } | Frame::Loop { header: end, .. })) => {
                Ok(end)
            }
            Some(Frame::Switch(switch)) => Ok(switch.merge),
            _ => Err(error!(Invalid, "a conditional branch has no merge block")),
        })
    }

    /// Makes a block an exit of the frame that is about to be pushed, and returns what it was before.
    pub(super) fn claim(&mut self, block: BlockId) -> u32 {
        std::mem::replace(&mut self.t.outline.blocks[block].frame, self.t.frames.len() as u32 + 1)
    }

    fn for_each_phi(&mut self, block: BlockId, mut visit: impl FnMut(&mut Self, Inst) -> Result<()>) -> Result<()> {
        let block = self.t.outline.blocks[block];
        let mut at = block.start as usize;
        while at < block.phis_end as usize {
            self.steps += 1;
            let inst = Inst::read(self.words, at)?;
            if inst.op == Op::Phi {
                visit(self, inst).map_err(|error| locate(error, inst))?;
            }
            at = inst.end();
        }
        Ok(())
    }

    /// Goes back to the end of `source`, where the edge's arguments are read.
    fn note_edge(&mut self, source: BlockId, target: BlockId) {
        let (blocks, dominance) = (&mut self.t.outline.blocks, &mut self.t.dominance);
        dominance.return_to(blocks[source].visit);
        let (step, earlier) = blocks[target].arrival;
        let dominator = if step > self.call_start { dominance.common_with(earlier) } else { dominance.current() };
        blocks[target].arrival = (self.steps as u32, dominator);
    }

    /// Collects what the phis of `target` get along an edge.
    pub(super) fn gather_arguments(&mut self, source: BlockId, target: BlockId) -> Result<()> {
        let label = self.t.outline.blocks[source].label;
        self.note_edge(source, target);
        self.t.arguments.clear();
        self.for_each_phi(target, |this, phi| {
            this.spend(1 + phi.operands.len() / 16)?;
            let pair = phi.from(2).chunks_exact(2).find(|pair| pair[1] == label);
            let id = pair.ok_or_else(|| error!(Invalid, "a phi has no operand for block {label}"))?[0];
            let operand = this.operand(id)?;
            let ty = this.result_type(phi)?;
            ensure!(this.has_type(operand, ty), Invalid, "id {id} has another type");
            this.t.arguments.extend_from_slice(&this.t.components[operand.components.range()]);
            Ok(())
        })
    }

    /// Gives the phis of `target` the values in the arguments.
    fn assign_phis(&mut self, target: BlockId) -> Result<()> {
        let mut rest = self.mark();
        self.t.components.extend_from_slice(&self.t.arguments);
        self.for_each_phi(target, |this, phi| {
            let count = this.t.types[this.result_type(phi)?].components as usize;
            ensure!(rest + count <= this.mark(), Invalid, "the edges to a block disagree about its phis");
            rest += count;
            this.set_result(phi, crate::arena::Span::new(rest - count, rest))
        })
    }

    fn edge(&mut self, source: BlockId, target: BlockId) -> Result<Next> {
        self.gather_arguments(source, target)?;
        self.arrive(target)
    }

    /// Goes to a block whose arguments are ready. Its phis change only if it is entered: those of a loop's header are
    /// still read after the back edge, by what follows the loop.
    fn arrive(&mut self, target: BlockId) -> Result<Next> {
        if let Some(label) = self.jump_label(target) {
            self.b.jump(label, &self.t.arguments);
            return Ok(Next::Finish);
        }
        let block = self.t.outline.blocks[target];
        if block.frame != 0 {
            ensure!(
                block.frame as usize == self.t.frames.len(),
                Invalid,
                "the branch to block {} is not structured",
                block.label
            );
            self.fall_into_case(target);
            return Ok(Next::Finish);
        }
        self.enter(target)
    }

    /// Starts a block whose arguments are ready.
    pub(super) fn enter(&mut self, target: BlockId) -> Result<Next> {
        let block = self.t.outline.blocks[target];
        ensure!(block.entered <= self.call_start, Invalid, "the branches to block {} are not structured", block.label);
        self.t.outline.blocks[target].entered = self.steps as u32;
        self.t.dominance.return_to(block.arrival.1);
        self.t.outline.blocks[target].visit = self.t.dominance.begin();
        if block.merge != 0 {
            let merge = Inst::read(self.words, block.merge as usize)?;
            if merge.op == Op::LoopMerge {
                self.open_loop(target, merge)?;
            }
        }
        self.assign_phis(target)?;
        Ok(Next::Run(target, block.start.max(block.phis_end) as usize))
    }

    fn open_loop(&mut self, header: BlockId, inst: Inst) -> Result<()> {
        let (merge, continue_target) = (self.t.outline.block(inst.word(0))?, self.t.outline.block(inst.word(1))?);
        ensure!(
            merge != header && merge != continue_target,
            Invalid,
            "a loop merges at its own block {}",
            inst.word(0)
        );
        let control = LoopControl::from_bits_retain(inst.word(2));
        let hint = match (control.contains(LoopControl::UNROLL), control.contains(LoopControl::DONT_UNROLL)) {
            (true, false) => UnrollHint::Always,
            (false, true) => UnrollHint::Never,
            _ => UnrollHint::None,
        };
        let outer = self.claim(merge);
        if self.b.slot_count() == 0 {
            self.t.outline.reached.clear();
        } else {
            self.t.outline.walk(self.words, header)?;
        }
        let t = &mut *self.t;
        let inside = t.outline.reached.iter().filter(|&&block| t.outline.blocks[block].frame == 0);
        let roots = inside.flat_map(|&block| t.outline.writes_in(block));
        let globals = if roots.clone().any(|&root| root == CALL) { &t.written_globals[..] } else { &[] };
        let locals = roots.flat_map(|&root| match t.defs[root as usize].0 {
            Def::Pointer(pointer) if let Root::Slots(slots) = t.pointers[pointer].root => slots.start..slots.end,
            _ => 0..0,
        });
        let slots = self.b.slot_count();
        let carried = locals.chain(globals.iter().copied()).filter(|&slot| slot < slots);
        let label = self.b.open_loop(&mut t.arguments, carried, hint);
        self.claim(header);
        self.t.frames.push(Frame::Loop { header, merge, outer, label });
        self.open_body(continue_target);
        Ok(())
    }

    fn open_body(&mut self, end: BlockId) {
        let outer = self.claim(end);
        self.t.frames.push(Frame::Body { end, outer, label: self.b.open_block() });
    }

    /// Goes on at a merge block, now that the builder has merged the edges to it.
    pub(super) fn resume(&mut self, merge: BlockId, outer: u32) -> Result<Next> {
        self.t.outline.blocks[merge].frame = outer;
        if self.b.is_reachable() { self.arrive(merge) } else { Ok(Next::Finish) }
    }

    fn finish(&mut self) -> Result<Next> {
        match self.t.frames.pop().expect("the entry point's frame") {
            Frame::If { merge, outer, second_arm: Some((header, target)) } => {
                self.b.open_else(&self.t.arguments);
                self.t.frames.push(Frame::If { merge, outer, second_arm: None });
                Ok(if self.b.is_reachable() { Next::Edge(header, target) } else { Next::Finish })
            }
            Frame::If { merge, outer, second_arm: None } => {
                self.b.close_if(&mut self.t.arguments);
                self.resume(merge, outer)
            }
            Frame::Body { end, outer, .. } => {
                self.b.close_block(&mut self.t.arguments);
                self.resume(end, outer)
            }
            Frame::Loop { header, merge, outer, .. } => {
                self.b.close_loop(&mut self.t.arguments);
                self.t.outline.blocks[header].frame = 0;
                self.resume(merge, outer)
            }
            Frame::Switch(switch) => self.next_case(switch),
            Frame::Call { first_block, first_slot, caller, caller_start, .. } => {
                self.call_start = caller_start;
                self.t.outline.blocks[first_block].is_running = false;
                self.b.free_slots_from(first_slot);
                self.b.close_block(&mut self.t.arguments);
                let Some((block, at)) = caller else { return Ok(Next::Done) };
                if !self.b.is_reachable() {
                    return Ok(Next::Finish);
                }
                self.t.dominance.return_to(self.t.outline.blocks[block].visit);
                let (call, mark) = (Inst::read(self.words, at)?, self.mark());
                self.t.components.extend_from_slice(&self.t.arguments);
                self.set_result(call, self.since(mark)).map_err(|error| locate(error, call))?;
                Ok(Next::Run(block, call.end()))
            }
        }
    }
}
