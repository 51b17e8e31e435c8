//! The sections of a SPIR-V module, with its types and constants.

use std::collections::HashMap;

use spirv::{AddressingModel, Capability, Decoration, ExecutionMode, ExecutionModel, MemoryModel, Op, StorageClass};

use super::super::ast::Type;

pub type Id = u32;

pub const GLSL_INSTRUCTIONS: Id = 1;
const VERSION_1_5: u32 = 0x1_0500;

const CAPABILITIES: [Capability; 16] = {
    use Capability::*;
    [
        Shader,
        Int8,
        Int16,
        Int64,
        Int64Atomics,
        Float16,
        StorageBuffer8BitAccess,
        StorageBuffer16BitAccess,
        GroupNonUniform,
        GroupNonUniformVote,
        GroupNonUniformArithmetic,
        GroupNonUniformBallot,
        GroupNonUniformShuffle,
        GroupNonUniformShuffleRelative,
        GroupNonUniformClustered,
        GroupNonUniformQuad,
    ]
};

#[derive(Default)]
pub struct Section(pub Vec<u32>);

impl Section {
    pub fn add(&mut self, op: Op, operands: &[u32]) {
        self.add_joined(op, &[], operands);
    }

    pub fn add_joined(&mut self, op: Op, first: &[u32], rest: &[u32]) {
        self.0.push(((1 + first.len() + rest.len()) as u32) << 16 | op as u32);
        self.0.extend(first.iter().chain(rest));
    }
}

pub fn literal(ty: Type, bits: u64) -> Vec<u32> {
    if ty == Type::U64 { vec![bits as u32, (bits >> 32) as u32] } else { vec![bits as u32] }
}

fn string(text: &str) -> Vec<u32> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize((text.len() + 1).next_multiple_of(4), 0);
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

#[derive(Default)]
pub struct Module {
    ids: u32,
    decorations: Section,
    declarations: Section,
    pub functions: Section,
    globals: Vec<Id>,
    known: HashMap<(Op, Vec<u32>), Id>,
    scalars: [Option<Id>; 7],
}

impl Module {
    pub fn id(&mut self) -> Id {
        self.ids += 1;
        GLSL_INSTRUCTIONS + self.ids
    }

    /// A type that equals no other, so that it can have decorations.
    pub fn distinct_type(&mut self, op: Op, operands: &[u32]) -> Id {
        let id = self.id();
        self.declarations.add_joined(op, &[id], operands);
        id
    }

    fn once(&mut self, op: Op, operands: &[u32], declare: impl FnOnce(&mut Self) -> Id) -> Id {
        let key = (op, operands.to_vec());
        self.known.get(&key).copied().unwrap_or_else(|| {
            let id = declare(self);
            self.known.insert(key, id);
            id
        })
    }

    pub fn ty(&mut self, op: Op, operands: &[u32]) -> Id {
        self.once(op, operands, |this| this.distinct_type(op, operands))
    }

    pub fn scalar(&mut self, ty: Type) -> Id {
        let id = self.scalars[ty as usize].unwrap_or_else(|| match ty {
            Type::Bool => self.ty(Op::TypeBool, &[]),
            Type::F16 | Type::F32 => self.ty(Op::TypeFloat, &[ty.bits()]),
            _ => self.ty(Op::TypeInt, &[ty.bits(), 0]),
        });
        *self.scalars[ty as usize].insert(id)
    }

    /// A scalar, if it has one component.
    pub fn vector(&mut self, ty: Type, components: u32) -> Id {
        let scalar = self.scalar(ty);
        if components == 1 { scalar } else { self.ty(Op::TypeVector, &[scalar, components]) }
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: Id) -> Id {
        self.ty(Op::TypePointer, &[class as u32, pointee])
    }

    /// A constant, or an `OpUndef`.
    pub fn value(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        self.once(op, &[&[ty], operands].concat(), |this| {
            let id = this.id();
            this.declarations.add_joined(op, &[ty, id], operands);
            id
        })
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Id {
        let scalar = self.scalar(ty);
        match ty {
            Type::Bool => self.value(if bits == 1 { Op::ConstantTrue } else { Op::ConstantFalse }, scalar, &[]),
            _ => self.value(Op::Constant, scalar, &literal(ty, bits)),
        }
    }

    pub fn number(&mut self, value: u32) -> Id {
        self.constant(Type::U32, value.into())
    }

    pub fn global(&mut self, class: StorageClass, pointee: Id, initializer: Option<Id>) -> Id {
        let (pointer, id) = (self.pointer(class, pointee), self.id());
        self.declarations.add_joined(Op::Variable, &[pointer, id, class as u32], initializer.as_slice());
        self.globals.push(id);
        id
    }

    /// A variable whose block holds nothing but an array with this stride.
    pub fn block(&mut self, class: StorageClass, array: Id, stride: u32) -> Id {
        let block = self.distinct_type(Op::TypeStruct, &[array]);
        self.decorate(array, Decoration::ArrayStride, &[stride]);
        self.decorate(block, Decoration::Block, &[]);
        self.decorations.add(Op::MemberDecorate, &[block, 0, Decoration::Offset as u32, 0]);
        self.global(class, block, None)
    }

    pub fn decorate(&mut self, id: Id, decoration: Decoration, operands: &[u32]) {
        self.decorations.add_joined(Op::Decorate, &[id, decoration as u32], operands);
    }

    pub fn finish(mut self, entry_point: Id, [x, y]: [u32; 2]) -> Vec<u8> {
        let mut head = Section(vec![spirv::MAGIC_NUMBER, VERSION_1_5, 0, self.id(), 0]);
        CAPABILITIES.iter().for_each(|&capability| head.add(Op::Capability, &[capability as u32]));
        head.add_joined(Op::ExtInstImport, &[GLSL_INSTRUCTIONS], &string("GLSL.std.450"));
        head.add(Op::MemoryModel, &[AddressingModel::Logical as u32, MemoryModel::GLSL450 as u32]);
        let name_and_interface = [string("main"), self.globals].concat();
        head.add_joined(Op::EntryPoint, &[ExecutionModel::GLCompute as u32, entry_point], &name_and_interface);
        head.add(Op::ExecutionMode, &[entry_point, ExecutionMode::LocalSize as u32, x, y, 1]);
        let words = [head.0, self.decorations.0, self.declarations.0, self.functions.0].concat();
        words.into_iter().flat_map(u32::to_le_bytes).collect()
    }
}
