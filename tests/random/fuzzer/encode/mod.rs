//! Writes a program as SPIR-V. Only what the entry point uses is declared, so a shrunk program gives a small module.

mod control;
mod expression;
mod memory;
mod module;

use std::collections::HashMap;

use spirv::{Op, StorageClass};

use super::ast::*;
use memory::Global;
use module::{Id, Module, Section};

/// The value of each SSA variable, where it has been assigned.
type Values = Vec<Option<Id>>;

pub fn encode(program: &Program) -> Vec<u8> {
    let mut encoder = Encoder { program, module: Module::default(), globals: HashMap::new(), body: Body::default() };
    let entry_point = encoder.function(program.entry_point());
    encoder.module.finish(entry_point, program.workgroup)
}

struct Encoder<'a> {
    program: &'a Program,
    module: Module,
    globals: HashMap<Global, Id>,
    body: Body,
}

/// The function that is being written.
#[derive(Default)]
struct Body {
    variables: Section,
    code: Section,
    pointers: HashMap<VariableId, Id>,
    values: Values,
    /// The open block, or `None` after a terminator.
    label: Option<Id>,
    /// For each block that is yet to start: the blocks that branch to it.
    edges: HashMap<Id, Vec<(Id, Values)>>,
    /// The targets of the jumps, innermost last.
    exits: Vec<(Jump, Id)>,
}

impl Encoder<'_> {
    fn instruction(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.module.id();
        self.body.code.add_joined(op, &[ty, id], operands);
        id
    }

    fn scalar_instruction(&mut self, op: Op, ty: Type, operands: &[u32]) -> Id {
        let ty = self.module.scalar(ty);
        self.instruction(op, ty, operands)
    }

    fn result_type(&mut self, function: FunctionId) -> Id {
        match &self.program.functions[function].result {
            Some(result) => self.module.scalar(result.ty),
            None => self.module.ty(Op::TypeVoid, &[]),
        }
    }

    fn function(&mut self, index: FunctionId) -> Id {
        self.once(Global::Function(index), |this| {
            let caller = std::mem::take(&mut this.body);
            let id = this.define_function(index);
            this.body = caller;
            id
        })
    }

    fn define_function(&mut self, index: FunctionId) -> Id {
        let function = &self.program.functions[index];
        let (id, first_label) = (self.module.id(), self.module.id());
        (self.body.values, self.body.label) = (vec![None; self.program.variables.len()], Some(first_label));
        let (mut signature, mut parameters) = (vec![self.result_type(index)], Section::default());
        for &variable in function.parameters.iter().chain(&function.in_out) {
            let (mut ty, parameter) = (self.module.scalar(self.program.variables[variable].ty), self.module.id());
            if function.in_out == Some(variable) {
                ty = self.module.pointer(StorageClass::Function, ty);
                self.body.pointers.insert(variable, parameter);
            } else {
                self.write(variable, parameter);
            }
            signature.push(ty);
            parameters.add(Op::FunctionParameter, &[ty, parameter]);
        }
        self.block(&function.body);
        if self.body.label.is_some() {
            self.give_back(&function.result);
        }
        let ty = self.module.ty(Op::TypeFunction, &signature);
        let out = &mut self.module.functions;
        out.add(Op::Function, &[signature[0], id, 0, ty]);
        out.0.extend(parameters.0);
        out.add(Op::Label, &[first_label]);
        out.0.extend(self.body.variables.0.iter().chain(&self.body.code.0));
        out.add(Op::FunctionEnd, &[]);
        id
    }

    fn call(&mut self, function: FunctionId, arguments: &[Expr], in_out: Option<VariableId>) -> Id {
        let mut operands = vec![self.function(function)];
        operands.extend(self.expressions(arguments));
        let mut temporary = None;
        if let Some(variable) = in_out {
            let Variable { ty, storage, .. } = self.program.variables[variable];
            if storage != Storage::Function {
                let (scalar, value) = (self.module.scalar(ty), self.read(variable));
                let pointer = self.local(scalar, None);
                self.body.code.add(Op::Store, &[pointer, value]);
                temporary = Some((variable, ty, pointer));
            }
            operands.push(temporary.map_or_else(|| self.variable_pointer(variable), |temporary| temporary.2));
        }
        let ty = self.result_type(function);
        let result = self.instruction(Op::FunctionCall, ty, &operands);
        if let Some((variable, ty, pointer)) = temporary {
            let value = self.scalar_instruction(Op::Load, ty, &[pointer]);
            self.write(variable, value);
        }
        result
    }

    fn block(&mut self, block: &Block) {
        for statement in block {
            if self.body.label.is_some() {
                self.statement(statement);
            }
        }
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Assign(pairs) => {
                let values = self.expressions(pairs.iter().map(|pair| &pair.1));
                pairs.iter().zip(values).for_each(|(pair, value)| self.write(pair.0, value));
            }
            Statement::Load(element, targets) => self.load(element, targets),
            Statement::Store(element, component, values) => self.store(element, *component, values),
            Statement::Atomic { op, element, operands, result } => {
                let old = self.atomic(*op, element, operands);
                result.iter().for_each(|&result| self.write(result, old));
            }
            Statement::Call { function, arguments, in_out, result } => {
                let returned = self.call(*function, arguments, *in_out);
                result.iter().for_each(|&result| self.write(result, returned));
            }
            Statement::If(condition, arms) => self.selection(condition, arms),
            Statement::Loop(it) => self.repeat(it),
            Statement::Switch(selector, cases) => self.switch(selector, cases),
            Statement::Jump(jump) => self.branch(self.target(*jump)),
            Statement::JumpIf { jump, condition, when, has_merge_block } => {
                self.jump_if(*jump, condition, *when, *has_merge_block)
            }
            Statement::Return(value) => self.give_back(value),
        }
    }
}
