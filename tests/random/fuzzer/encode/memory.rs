//! Variables, arrays and inputs: their declarations, and the accesses to them.

use spirv::{BuiltIn, Decoration, Op, Scope, StorageClass};

use super::super::ast::*;
use super::Encoder;
use super::module::Id;

/// What is declared at its first use.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Global {
    Function(FunctionId),
    Variable(VariableId),
    Array(ArrayId),
    BuiltIn(BuiltIn),
    PushConstants,
}

fn storage_class(space: Space) -> StorageClass {
    match space {
        Space::Input | Space::Counters(_) | Space::Output => StorageClass::StorageBuffer,
        Space::Shared => StorageClass::Workgroup,
        Space::Private => StorageClass::Private,
        Space::Local => StorageClass::Function,
    }
}

impl Encoder<'_> {
    pub(super) fn once(&mut self, global: Global, declare: impl FnOnce(&mut Self) -> Id) -> Id {
        self.globals.get(&global).copied().unwrap_or_else(|| {
            let id = declare(self);
            self.globals.insert(global, id);
            id
        })
    }

    pub(super) fn local(&mut self, pointee: Id, initializer: Option<Id>) -> Id {
        let (pointer, id) = (self.module.pointer(StorageClass::Function, pointee), self.module.id());
        let operands = [pointer, id, StorageClass::Function as u32];
        self.body.variables.add_joined(Op::Variable, &operands, initializer.as_slice());
        id
    }

    pub(super) fn variable_pointer(&mut self, variable: VariableId) -> Id {
        let Variable { ty, storage, starts_undefined } = self.program.variables[variable];
        self.body.pointers.get(&variable).copied().unwrap_or_else(|| {
            let (scalar, zero) = (self.module.scalar(ty), (!starts_undefined).then(|| self.module.constant(ty, 0)));
            let pointer = self.once(Global::Variable(variable), |this| match storage {
                Storage::Private => this.module.global(StorageClass::Private, scalar, zero),
                _ => this.local(scalar, zero),
            });
            self.body.pointers.insert(variable, pointer);
            pointer
        })
    }

    pub(super) fn or_initial(&mut self, variable: VariableId, value: Option<Id>) -> Id {
        let Variable { ty, starts_undefined, .. } = self.program.variables[variable];
        value.unwrap_or_else(|| {
            let scalar = self.module.scalar(ty);
            if starts_undefined { self.module.value(Op::Undef, scalar, &[]) } else { self.module.constant(ty, 0) }
        })
    }

    pub(super) fn read(&mut self, variable: VariableId) -> Id {
        let Variable { ty, storage, .. } = self.program.variables[variable];
        if storage == Storage::Ssa {
            return self.or_initial(variable, self.body.values[variable]);
        }
        let pointer = self.variable_pointer(variable);
        self.scalar_instruction(Op::Load, ty, &[pointer])
    }

    pub(super) fn write(&mut self, variable: VariableId, value: Id) {
        if self.program.variables[variable].storage == Storage::Ssa {
            self.body.values[variable] = Some(value);
        } else {
            let pointer = self.variable_pointer(variable);
            self.body.code.add(Op::Store, &[pointer, value]);
        }
    }

    pub(super) fn built_in(&mut self, name: BuiltIn, axis: Option<u32>) -> Id {
        let ty = self.module.vector(Type::U32, if axis.is_some() { 3 } else { 1 });
        let variable = self.once(Global::BuiltIn(name), |this| {
            let variable = this.module.global(StorageClass::Input, ty, None);
            this.module.decorate(variable, Decoration::BuiltIn, &[name as u32]);
            variable
        });
        let value = self.instruction(Op::Load, ty, &[variable]);
        axis.map_or(value, |axis| self.scalar_instruction(Op::CompositeExtract, Type::U32, &[value, axis]))
    }

    pub(super) fn push_constant(&mut self, index: u32) -> Id {
        let word = self.module.scalar(Type::U32);
        let variable = self.once(Global::PushConstants, |this| {
            let length = this.module.number(this.program.push_constants.len() as u32);
            let array = this.module.distinct_type(Op::TypeArray, &[word, length]);
            this.module.block(StorageClass::PushConstant, array, 4)
        });
        let operands = [variable, self.module.number(0), self.module.number(index)];
        let ty = self.module.pointer(StorageClass::PushConstant, word);
        let pointer = self.instruction(Op::AccessChain, ty, &operands);
        self.instruction(Op::Load, word, &[pointer])
    }

    fn declare_array(&mut self, id: ArrayId) -> Id {
        let (array, module) = (&self.program.arrays[id], &mut self.module);
        let (element, class) = (module.vector(array.ty, array.components), storage_class(array.space));
        if array.space.is_buffer() {
            let elements = module.distinct_type(Op::TypeRuntimeArray, &[element]);
            let variable = module.block(class, elements, array.stride());
            module.decorate(variable, Decoration::DescriptorSet, &[0]);
            module.decorate(variable, Decoration::Binding, &[id as u32]);
            if array.space == Space::Input && id.is_multiple_of(2) {
                module.decorate(variable, Decoration::NonWritable, &[]);
            }
            return variable;
        }
        let copies = if array.space == Space::Shared { self.program.workgroup_size() } else { 1 };
        let length = module.number(array.length * copies);
        let ty = module.ty(Op::TypeArray, &[element, length]);
        if array.space == Space::Shared {
            return module.global(class, ty, None);
        }
        let mut parts: Vec<_> = array.contents.iter().map(|&bits| module.constant(array.ty, bits)).collect();
        if array.components > 1 {
            let vectors = parts.chunks(array.components as usize);
            parts = vectors.map(|vector| module.value(Op::ConstantComposite, element, vector)).collect();
        }
        let contents = Some(module.value(Op::ConstantComposite, ty, &parts));
        if array.space == Space::Local { self.local(ty, contents) } else { module.global(class, ty, contents) }
    }

    /// `left * factor + right`.
    fn multiply_add(&mut self, left: Id, factor: u32, right: Id) -> Id {
        let factor = self.module.number(factor);
        let product = self.scalar_instruction(Op::IMul, Type::U32, &[left, factor]);
        self.scalar_instruction(Op::IAdd, Type::U32, &[product, right])
    }

    pub(super) fn element_pointer(&mut self, array: ArrayId, mut index: Id, component: Option<u32>) -> Id {
        let Array { space, ty, components, length, .. } = self.program.arrays[array];
        if matches!(space, Space::Output | Space::Shared) {
            let mut invocation = self.built_in(BuiltIn::LocalInvocationIndex, None);
            if space == Space::Output && self.program.groups > 1 {
                let group = self.built_in(BuiltIn::WorkgroupId, Some(0));
                invocation = self.multiply_add(group, self.program.workgroup_size(), invocation);
            }
            index = self.multiply_add(invocation, length, index);
        }
        let mut operands = vec![self.once(Global::Array(array), |this| this.declare_array(array))];
        operands.extend(space.is_buffer().then(|| self.module.number(0)));
        operands.push(index);
        operands.extend(component.filter(|_| components > 1).map(|component| self.module.number(component)));
        let pointee = self.module.vector(ty, if component.is_some() { 1 } else { components });
        let pointer = self.module.pointer(storage_class(space), pointee);
        self.instruction(Op::AccessChain, pointer, &operands)
    }

    fn address(&mut self, element: &Element, component: Option<u32>) -> Id {
        let index = self.expression(&element.index);
        self.element_pointer(element.array, index, component)
    }

    pub(super) fn load(&mut self, element: &Element, targets: &[VariableId]) {
        let Array { ty, components, .. } = self.program.arrays[element.array];
        let (pointer, vector) = (self.address(element, None), self.module.vector(ty, components));
        let whole = self.instruction(Op::Load, vector, &[pointer]);
        for (index, &target) in (0..).zip(targets) {
            let value = if components == 1 {
                whole
            } else {
                self.scalar_instruction(Op::CompositeExtract, ty, &[whole, index])
            };
            self.write(target, value);
        }
    }

    pub(super) fn store(&mut self, element: &Element, component: Option<u32>, values: &[Expr]) {
        let (pointer, components) = (self.address(element, component), self.expressions(values));
        let value = self.construct(values[0].ty, &components);
        self.body.code.add(Op::Store, &[pointer, value]);
    }

    pub(super) fn atomic(&mut self, op: Op, element: &Element, values: &[Expr]) -> Id {
        let scope = if self.program.arrays[element.array].space.is_buffer() { Scope::Device } else { Scope::Workgroup };
        let mut operands = vec![self.address(element, None), self.module.number(scope as u32)];
        // A compare-and-exchange has two values and two memory semantics.
        operands.extend(values.iter().map(|_| self.module.number(0)));
        operands.extend(self.expressions(values));
        self.scalar_instruction(op, values[0].ty, &operands)
    }
}
