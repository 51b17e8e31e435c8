//! A program as text, for people.

use std::fmt::{Display, Formatter, Result};

use super::ast::*;

fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let (ty, args) = (self.ty, list(&self.args));
        match self.operation {
            Operation::Constant(bits) if ty.is_float() => write!(f, "{:?}:{ty:?}", ty.float_value(bits)),
            Operation::Constant(bits) => write!(f, "{bits:#x}:{ty:?}"),
            Operation::Variable(variable) => write!(f, "v{variable}"),
            Operation::BuiltIn(name, None) => write!(f, "{name:?}"),
            Operation::BuiltIn(name, Some(axis)) => write!(f, "{name:?}.{axis}"),
            Operation::PushConstant(index) => write!(f, "push[{index}]"),
            Operation::Load(array, component) => write!(f, "a{array}[{args}].{component}"),
            Operation::Core(op) | Operation::Subgroup(op) => write!(f, "{op:?}:{ty:?}({args})"),
            Operation::Glsl(op) => write!(f, "{op:?}:{ty:?}({args})"),
            other => write!(f, "{other:?}:{ty:?}({args})"),
        }
    }
}

impl Display for Element {
    fn fmt(&self, f: &mut Formatter) -> Result {
        write!(f, "a{}[{}]", self.array, self.index)
    }
}

impl Program {
    fn declared(&self, variables: impl IntoIterator<Item = VariableId>) -> String {
        list(variables.into_iter().map(|id| {
            let Variable { ty, storage, starts_undefined } = self.variables[id];
            format!("v{id}:{ty:?}:{storage:?}{}", if starts_undefined { ":undefined" } else { "" })
        }))
    }

    fn print_block(&self, f: &mut Formatter, block: &[Statement], depth: usize) -> Result {
        let mut section = |title: String, inner: &[Statement]| {
            writeln!(f, "{:1$}{title}", "", 4 * depth)?;
            self.print_block(f, inner, depth + 1)
        };
        for statement in block {
            match statement {
                Statement::Assign(pairs) => {
                    let targets = self.declared(pairs.iter().map(|pair| pair.0));
                    section(format!("{targets} = {}", list(pairs.iter().map(|pair| &pair.1))), &[])?
                }
                Statement::Load(element, targets) => {
                    section(format!("{} = {element}", self.declared(targets.iter().copied())), &[])?
                }
                Statement::Store(element, None, values) => section(format!("{element} = {}", list(values)), &[])?,
                Statement::Store(element, Some(component), values) => {
                    section(format!("{element}.{component} = {}", list(values)), &[])?
                }
                Statement::Atomic { op, element, operands, result } => {
                    section(format!("({}) = {op:?}({element}, {})", self.declared(*result), list(operands)), &[])?
                }
                Statement::Call { function, arguments, in_out, result } => {
                    let (result, in_out) = (self.declared(*result), self.declared(*in_out));
                    section(format!("({result}) = f{function}({}; {in_out})", list(arguments)), &[])?
                }
                Statement::If(condition, [then, otherwise]) => {
                    section(format!("if {condition}"), then)?;
                    if !otherwise.is_empty() {
                        section("else".into(), otherwise)?;
                    }
                }
                Statement::Loop(it) => {
                    let compact = if it.is_compact { " compact" } else { "" };
                    section(format!("loop {:?}{compact} while ({})", it.control, list(&it.test_before)), &it.body)?;
                    section(format!("continuing, then while ({})", list(&it.test_after)), &it.continuing)?;
                }
                Statement::Switch(selector, cases) => {
                    section(format!("switch {selector}"), &[])?;
                    for Case { literals, is_default, body, falls_through } in cases {
                        let default = if *is_default { " and default" } else { "" };
                        let end = if *falls_through { ", falling through" } else { "" };
                        section(format!("case {literals:?}{default}{end}"), body)?;
                    }
                }
                Statement::Jump(jump) => section(format!("{jump:?}"), &[])?,
                Statement::JumpIf { jump, condition, when, has_merge_block } => {
                    let merge = if *has_merge_block { ", with a merge block" } else { "" };
                    section(format!("{jump:?} if {condition} is {when}{merge}"), &[])?
                }
                Statement::Return(value) => section(format!("return {}", list(value)), &[])?,
            }
        }
        Ok(())
    }
}

impl Display for Program {
    fn fmt(&self, f: &mut Formatter) -> Result {
        writeln!(f, "{} groups of {:?}, push = {:x?}", self.groups, self.workgroup, self.push_constants)?;
        for (id, Array { space, ty, components, length, .. }) in self.arrays.iter().enumerate() {
            writeln!(f, "a{id}: {space:?} [{ty:?} x {components}; {length}]")?;
        }
        for (id, function) in self.functions.iter().enumerate() {
            let parameters = self.declared(function.parameters.iter().copied());
            writeln!(f, "\nf{id}({parameters}; {})", self.declared(function.in_out))?;
            self.print_block(f, &function.body, 1)?;
            writeln!(f, "    return {}", list(&function.result))?;
        }
        Ok(())
    }
}
