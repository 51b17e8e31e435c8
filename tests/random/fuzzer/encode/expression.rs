//! The instructions of expressions.

use spirv::{Op, Scope};

use super::super::ast::*;
use super::Encoder;
use super::module::{GLSL_INSTRUCTIONS, Id};

impl Encoder<'_> {
    pub(super) fn expressions<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Vec<Id> {
        exprs.into_iter().map(|expr| self.expression(expr)).collect()
    }

    pub(super) fn expression(&mut self, expr: &Expr) -> Id {
        let (ty, mut args) = (expr.ty, self.expressions(&expr.args));
        match expr.operation {
            Operation::Constant(bits) => self.module.constant(ty, bits),
            Operation::Variable(variable) => self.read(variable),
            Operation::BuiltIn(name, axis) => self.built_in(name, axis),
            Operation::PushConstant(index) => self.push_constant(index),
            Operation::Load(array, component) => {
                let pointer = self.element_pointer(array, args[0], Some(component));
                self.scalar_instruction(Op::Load, ty, &[pointer])
            }
            Operation::Core(op) => self.scalar_instruction(op, ty, &args),
            Operation::Glsl(op) => {
                self.scalar_instruction(Op::ExtInst, ty, &[&[GLSL_INSTRUCTIONS, op as u32], &args[..]].concat())
            }
            Operation::SecondResult(op) => {
                let scalar = self.module.scalar(ty);
                let pair = self.module.ty(Op::TypeStruct, &[scalar, scalar]);
                let both = self.instruction(op, pair, &args);
                self.instruction(Op::CompositeExtract, scalar, &[both, 1])
            }
            Operation::Pack => {
                let parts = self.construct(expr.args[0].ty, &args);
                self.scalar_instruction(Op::Bitcast, ty, &[parts])
            }
            Operation::Part(index) => {
                let vector = self.module.vector(ty, expr.args[0].ty.bits() / ty.bits());
                let parts = self.instruction(Op::Bitcast, vector, &args);
                self.scalar_instruction(Op::CompositeExtract, ty, &[parts, index])
            }
            Operation::Subgroup(op) => self.subgroup(op, ty, 1, &args),
            Operation::Scan(op, kind, cluster) => {
                args.insert(0, kind as u32);
                args.extend(cluster.map(|size| self.module.number(size)));
                self.subgroup(op, ty, 1, &args)
            }
            Operation::Ballot(query) => self.ballot(query, ty, &args),
        }
    }

    pub(super) fn construct(&mut self, ty: Type, components: &[Id]) -> Id {
        let vector = self.module.vector(ty, components.len() as u32);
        if let &[scalar] = components { scalar } else { self.instruction(Op::CompositeConstruct, vector, components) }
    }

    fn subgroup(&mut self, op: Op, ty: Type, components: u32, operands: &[u32]) -> Id {
        let (ty, scope) = (self.module.vector(ty, components), self.module.number(Scope::Subgroup as u32));
        self.instruction(op, ty, &[&[scope], operands].concat())
    }

    fn ballot(&mut self, query: BallotQuery, ty: Type, args: &[Id]) -> Id {
        let ballot = self.subgroup(Op::GroupNonUniformBallot, Type::U32, 4, &args[..1]);
        match query {
            BallotQuery::Word(index) => self.scalar_instruction(Op::CompositeExtract, ty, &[ballot, index]),
            BallotQuery::Count(kind) => self.subgroup(Op::GroupNonUniformBallotBitCount, ty, 1, &[kind as u32, ballot]),
            BallotQuery::Bit => self.subgroup(Op::GroupNonUniformBallotBitExtract, ty, 1, &[ballot, args[1]]),
            BallotQuery::Lowest => self.subgroup(Op::GroupNonUniformBallotFindLSB, ty, 1, &[ballot]),
            BallotQuery::Highest => self.subgroup(Op::GroupNonUniformBallotFindMSB, ty, 1, &[ballot]),
        }
    }
}
