//! Makes a failing trial smaller, one edit at a time, while it stays well-defined and fails at the same stage.

use spirv::LoopControl;
use wavesmith::{Compiler, Optimizations};

use super::Trial;
use super::ast::*;
use super::check::Failure;

pub fn shrink(mut trial: Trial, mut failure: Failure) -> (Trial, Failure) {
    let mut compiler = Compiler::new();
    loop {
        let mut has_shrunk = false;
        for edit in [remove_statements, simplify_settings, simplify_statements, simplify_expressions] {
            let mut skip = 0;
            loop {
                let (mut smaller, mut chooser) = (trial.clone(), Chooser { skip, has_chosen: false });
                edit(&mut smaller, &mut chooser);
                if !chooser.has_chosen {
                    break;
                }
                let is_valid = smaller.program.functions.iter().all(|it| jumps_have_targets(&it.body, false, false));
                match is_valid.then(|| smaller.check(&mut compiler)) {
                    Some(Err(again)) if again.stage == failure.stage => {
                        (trial, failure, has_shrunk) = (smaller, again, true)
                    }
                    _ => skip += 1,
                }
            }
        }
        if !has_shrunk {
            return (trial, failure);
        }
    }
}

/// Picks one of the edits that a walk over the trial offers.
struct Chooser {
    skip: usize,
    has_chosen: bool,
}

impl Chooser {
    fn takes(&mut self) -> bool {
        let takes = self.skip == 0 && !self.has_chosen;
        self.skip = self.skip.saturating_sub(1);
        self.has_chosen |= takes;
        takes
    }

    fn offer<T: PartialEq>(&mut self, place: &mut T, simpler: T) {
        if *place != simpler && self.takes() {
            *place = simpler;
        }
    }

    fn offer_removals<T>(&mut self, items: &mut Vec<T>) {
        if let Some(index) = (0..items.len()).find(|_| self.takes()) {
            items.remove(index);
        }
    }
}

fn jumps_have_targets(block: &Block, in_loop: bool, in_switch: bool) -> bool {
    block.iter().all(|statement| {
        let (in_loop, in_switch) = match statement {
            Statement::Jump(jump) | Statement::JumpIf { jump, .. } => {
                return if *jump == Jump::LeaveSwitch { in_switch } else { in_loop };
            }
            Statement::Loop(it) => {
                return jumps_have_targets(&it.body, true, false) && jumps_have_targets(&it.continuing, false, false);
            }
            Statement::Switch(..) => (in_loop, true),
            _ => (in_loop, in_switch),
        };
        statement.blocks().into_iter().all(|inner| jumps_have_targets(inner, in_loop, in_switch))
    })
}

fn parts(statement: &mut Statement) -> (Vec<&mut Expr>, Vec<&mut Block>) {
    match statement {
        Statement::Assign(pairs) => (pairs.iter_mut().map(|pair| &mut pair.1).collect(), vec![]),
        Statement::Load(element, _) => (vec![&mut element.index], vec![]),
        Statement::Store(element, _, operands) | Statement::Atomic { element, operands, .. } => {
            (operands.iter_mut().chain([&mut element.index]).collect(), vec![])
        }
        Statement::Call { arguments, .. } => (arguments.iter_mut().collect(), vec![]),
        Statement::If(condition, arms) => (vec![condition], arms.iter_mut().collect()),
        Statement::Loop(it) => {
            (it.test_before.iter_mut().chain(&mut it.test_after).collect(), vec![&mut it.body, &mut it.continuing])
        }
        Statement::Switch(selector, cases) => (vec![selector], cases.iter_mut().map(|case| &mut case.body).collect()),
        Statement::Jump(_) => (vec![], vec![]),
        Statement::JumpIf { condition, .. } => (vec![condition], vec![]),
        Statement::Return(value) => (value.iter_mut().collect(), vec![]),
    }
}

fn for_each_block(trial: &mut Trial, mut visit: impl FnMut(&mut Block)) {
    let mut pending: Vec<_> = trial.program.functions.iter_mut().map(|function| &mut function.body).collect();
    while let Some(block) = pending.pop() {
        visit(block);
        pending.extend(block.iter_mut().flat_map(|statement| parts(statement).1));
    }
}

/// Long runs first, and from the end, where nothing depends on them.
fn remove_statements(trial: &mut Trial, chooser: &mut Chooser) {
    for length in [64, 16, 4, 1] {
        for_each_block(trial, |block| {
            if let Some(index) = (0..block.len() / length).find(|_| chooser.takes()) {
                let end = block.len() - index * length;
                block.drain(end - length..end);
            }
        });
    }
}

fn simplify_settings(Trial { program, options }: &mut Trial, chooser: &mut Chooser) {
    chooser.offer(&mut options.max_vgprs, None);
    chooser.offer(&mut options.max_sgprs, None);
    chooser.offer(&mut options.robust, false);
    for optimization in Optimizations::all() {
        let fewer = options.disabled - optimization;
        chooser.offer(&mut options.disabled, fewer);
    }
    chooser.offer(&mut program.groups, 1);
    for size in &mut program.workgroup {
        chooser.offer(size, size.div_ceil(2));
    }
}

fn simplify_statements(trial: &mut Trial, chooser: &mut Chooser) {
    for_each_block(trial, |block| {
        for index in 0..block.len() {
            if let Some(inner) = block[index].blocks().into_iter().find(|_| chooser.takes()).cloned() {
                block.splice(index..=index, inner);
                return;
            }
            match &mut block[index] {
                Statement::Assign(pairs) if pairs.len() > 1 => chooser.offer_removals(pairs),
                Statement::Switch(_, cases) => {
                    cases.iter_mut().for_each(|case| chooser.offer(&mut case.falls_through, false));
                    chooser.offer_removals(cases);
                }
                Statement::Loop(it) => chooser.offer(&mut it.control, LoopControl::NONE),
                _ => {}
            }
        }
    });
}

fn simplify_expressions(trial: &mut Trial, chooser: &mut Chooser) {
    for_each_block(trial, |block| {
        block.iter_mut().flat_map(|statement| parts(statement).0).for_each(|expr| simplify_expression(expr, chooser));
    });
    let results = trial.program.functions.iter_mut().flat_map(|function| &mut function.result);
    results.for_each(|expr| simplify_expression(expr, chooser));
}

fn simplify_expression(expr: &mut Expr, chooser: &mut Chooser) {
    if chooser.has_chosen || matches!(expr.operation, Operation::Constant(_)) {
        return;
    }
    let one = if expr.ty.is_float() { expr.ty.float_bits(1.0) } else { 1 };
    let constants = [0, one].map(|bits| Expr::constant(expr.ty, bits));
    let below = expr.args.iter().chain(expr.args.iter().flat_map(|arg| &arg.args));
    match constants.iter().chain(below).find(|simpler| simpler.ty == expr.ty && chooser.takes()).cloned() {
        Some(simpler) => *expr = simpler,
        None => expr.args.iter_mut().for_each(|arg| simplify_expression(arg, chooser)),
    }
}
