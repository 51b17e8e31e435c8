//! Structured control flow, and the phis where its edges meet.

use std::collections::BTreeSet;

use spirv::Op;

use super::super::ast::*;
use super::Encoder;
use super::module::{Id, literal};

fn collect_assigned(block: &Block, assigned: &mut BTreeSet<VariableId>) {
    for statement in block {
        match statement {
            Statement::Assign(pairs) => assigned.extend(pairs.iter().map(|pair| pair.0)),
            Statement::Load(_, targets) => assigned.extend(targets),
            Statement::Atomic { result, .. } => assigned.extend(result),
            Statement::Call { in_out, result, .. } => assigned.extend(in_out.iter().chain(result)),
            _ => statement.blocks().into_iter().for_each(|inner| collect_assigned(inner, assigned)),
        }
    }
}

fn is_straight(statement: &Statement) -> bool {
    use Statement::*;
    matches!(statement, Assign(_) | Load(..) | Store(..) | Atomic { .. } | Call { .. })
}

impl Encoder<'_> {
    fn terminate(&mut self, op: Op, operands: &[u32], targets: &[Id]) {
        let Some(label) = self.body.label.take() else { return };
        self.body.code.add(op, operands);
        for &target in targets {
            let edges = self.body.edges.entry(target).or_default();
            if edges.last().is_none_or(|edge| edge.0 != label) {
                edges.push((label, self.body.values.clone()));
            }
        }
    }

    pub(super) fn branch(&mut self, target: Id) {
        self.terminate(Op::Branch, &[target], &[target]);
    }

    fn branch_on(&mut self, condition: Id, targets: [Id; 2]) {
        self.terminate(Op::BranchConditional, &[condition, targets[0], targets[1]], &targets);
    }

    pub(super) fn give_back(&mut self, value: &Option<Expr>) {
        let operands = self.expressions(value);
        self.terminate(if value.is_some() { Op::ReturnValue } else { Op::Return }, &operands, &[]);
    }

    /// Opens a block, and says whether anything branches to it.
    fn open(&mut self, label: Id) -> bool {
        self.body.code.add(Op::Label, &[label]);
        self.body.label = Some(label);
        let Some(edges) = self.body.edges.remove(&label) else { return false };
        self.body.values.clone_from(&edges[0].1);
        for variable in 0..self.body.values.len() {
            if edges[1..].iter().any(|edge| edge.1[variable] != edges[0].1[variable]) {
                let operands: Vec<_> = edges
                    .iter()
                    .flat_map(|(from, values)| [self.or_initial(variable, values[variable]), *from])
                    .collect();
                let phi = self.scalar_instruction(Op::Phi, self.program.variables[variable].ty, &operands);
                self.write(variable, phi);
            }
        }
        true
    }

    fn open_merge(&mut self, label: Id) {
        if !self.open(label) {
            self.terminate(Op::Unreachable, &[], &[]);
        }
    }

    pub(super) fn target(&self, jump: Jump) -> Id {
        self.body.exits.iter().rfind(|exit| exit.0 == jump).expect("a jump is inside its construct").1
    }

    pub(super) fn jump_if(&mut self, jump: Jump, condition: &Expr, when: bool, has_merge_block: bool) {
        let (condition, target, next) = (self.expression(condition), self.target(jump), self.module.id());
        if has_merge_block {
            self.body.code.add(Op::SelectionMerge, &[next, 0]);
        }
        self.branch_on(condition, if when { [target, next] } else { [next, target] });
        self.open(next);
    }

    pub(super) fn selection(&mut self, condition: &Expr, arms: &[Block; 2]) {
        let (condition, merge) = (self.expression(condition), self.module.id());
        let has_block = [!arms[0].is_empty() || arms[1].is_empty(), !arms[1].is_empty()];
        let labels = has_block.map(|has_block| if has_block { self.module.id() } else { merge });
        self.body.code.add(Op::SelectionMerge, &[merge, 0]);
        self.branch_on(condition, labels);
        for (arm, label) in arms.iter().zip(labels).filter(|&(_, label)| label != merge) {
            self.open(label);
            self.block(arm);
            self.branch(merge);
        }
        self.open_merge(merge);
    }

    pub(super) fn switch(&mut self, selector: &Expr, cases: &[Case]) {
        let merge = self.module.id();
        let mut operands = vec![self.expression(selector), merge];
        let mut labels = Vec::new();
        for (index, case) in cases.iter().enumerate() {
            let in_chain = cases[index.saturating_sub(1)..=index].iter().any(|case| case.falls_through);
            let label = if case.body.is_empty() && !in_chain { merge } else { self.module.id() };
            if case.is_default {
                operands[1] = label;
            }
            operands
                .extend(case.literals.iter().flat_map(|&bits| literal(selector.ty, bits).into_iter().chain([label])));
            labels.push(label);
        }
        self.body.code.add(Op::SelectionMerge, &[merge, 0]);
        self.terminate(Op::Switch, &operands, &[&labels[..], &[operands[1]]].concat());
        self.body.exits.push((Jump::LeaveSwitch, merge));
        for (index, case) in cases.iter().enumerate().filter(|&(index, _)| labels[index] != merge) {
            self.open(labels[index]);
            self.block(&case.body);
            self.branch(labels.get(index + 1).copied().filter(|_| case.falls_through).unwrap_or(merge));
        }
        self.body.exits.pop();
        self.open_merge(merge);
    }

    pub(super) fn repeat(&mut self, it: &Loop) {
        let (before, header, merge) = (self.body.label.expect("an open block"), self.module.id(), self.module.id());
        self.branch(header);
        self.open(header);
        let mut assigned = BTreeSet::new();
        [&it.body, &it.continuing].into_iter().for_each(|block| collect_assigned(block, &mut assigned));
        assigned.retain(|&variable| self.program.variables[variable].storage == Storage::Ssa);
        let mut phi_ends = Vec::new();
        for &variable in &assigned {
            let (ty, first) = (self.program.variables[variable].ty, self.read(variable));
            let phi = self.scalar_instruction(Op::Phi, ty, &[first, before, first, before]);
            self.write(variable, phi);
            phi_ends.push(self.body.code.0.len());
        }

        let is_one_block =
            it.is_compact && it.test_before.is_none() && it.body.iter().chain(&it.continuing).all(is_straight);
        let is_repeated = if is_one_block {
            self.block(&it.body);
            true
        } else {
            self.loop_body(it, merge)
        };
        let mut again = None;
        if is_repeated {
            self.block(&it.continuing);
            again = it.test_after.as_ref().map(|test| self.expression(test));
        }
        let latch = self.body.label.expect("no jump leaves the continuing block");
        for (&variable, end) in assigned.iter().zip(phi_ends) {
            if is_repeated {
                self.body.code.0[end - 2] = self.read(variable);
            }
            self.body.code.0[end - 1] = latch;
        }
        if is_one_block {
            self.body.code.add(Op::LoopMerge, &[merge, header, it.control.bits()]);
        }
        match again {
            Some(again) => self.branch_on(again, [header, merge]),
            None => self.branch(header),
        }
        self.open_merge(merge);
    }

    /// Goes from the header's phis to the start of the continue target, and says whether that is reachable.
    fn loop_body(&mut self, it: &Loop, merge: Id) -> bool {
        let (first, continue_target) = (self.module.id(), self.module.id());
        let test_in_header = it.test_before.as_ref().filter(|_| it.is_compact).map(|test| self.expression(test));
        self.body.code.add(Op::LoopMerge, &[merge, continue_target, it.control.bits()]);
        match test_in_header {
            Some(test) => self.branch_on(test, [first, merge]),
            None => self.branch(first),
        }
        self.open(first);
        let depth = self.body.exits.len();
        self.body.exits.extend([(Jump::Break, merge), (Jump::Continue, continue_target)]);
        if let Some(test) = it.test_before.as_ref().filter(|_| !it.is_compact) {
            self.jump_if(Jump::Break, test, false, false);
        }
        self.block(&it.body);
        self.body.exits.truncate(depth);
        self.branch(continue_target);
        self.open(continue_target)
    }
}
