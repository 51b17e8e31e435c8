//! Builds the SSA IR, and optimizes it on the way.
//!
//! Every instruction passes through [`Builder::op`], which folds constants, applies algebraic rules and reuses an equal
//! value. Variables become phis as regions close. The front end and the replay of our own IR both drive it.

mod address;
mod control;
mod divide;
mod facts;
mod float;
mod fold;
mod image;
mod integer;
mod known_bits;
mod math;
mod numbering;
mod rules;
mod subgroup;
mod variables;

pub use control::Label;
pub use fold::evaluate;
pub use numbering::hash;
pub use variables::Slot;

use crate::ir::{Environment, Function, Input, Op, Relation, Traits, Type, Value};
use crate::limits::MAX_INSTRUCTIONS;
use crate::{Result, error::ensure};
use control::OpenRegion;
use numbering::Numbering;
use variables::Variables;

const NONE: Value = Value::NONE;

/// The weight of an instruction that must not run when its branch is not taken.
const UNSPECULATABLE: u64 = 1 << 16;

#[derive(Default)]
pub struct Builder {
    pub func: Function,
    pub env: Environment,
    /// The bytes at [`Input::Tables`].
    pub tables: Vec<u8>,
    /// Turns short branches into selects.
    pub if_convert: bool,
    /// The immediate that float operations get: [`EXACT`](crate::ir::EXACT) or zero.
    pub exactness: u64,
    /// A list for the arguments of edges, which a caller may borrow for its memory.
    pub spare_arguments: Vec<Value>,
    /// How many values have been handed along edges, which counts towards the limit on work.
    pub work: usize,
    scoped: Numbering,
    floating: Numbering,
    /// For each type, or `NONE`.
    undefined: [Value; Type::COUNT],
    variables: Variables,
    regions: Vec<OpenRegion>,
    edges: control::Edges,
    facts: Vec<(Value, bool)>,
    /// The first and the last position of each outermost loop that has ended, in order.
    ended_loops: Vec<(Value, Value)>,
    reachable: bool,
    /// The last instruction that has a place in the program.
    last: Value,
    /// The summed cost of running every instruction so far without need.
    weight: u64,
    /// For each space, the position before which loads are stale.
    clobbered: [Value; 4],
}

impl Builder {
    pub fn start(&mut self) {
        self.func.clear();
        self.scoped.clear();
        self.floating.clear();
        self.undefined = [NONE; _];
        self.variables.clear();
        self.regions.clear();
        self.edges.clear();
        self.facts.clear();
        self.ended_loops.clear();
        self.reachable = true;
        self.last = NONE;
        (self.weight, self.work) = (0, 0);
        self.exactness = 0;
        self.clobbered = [NONE; 4];
    }

    /// Every phi operand may become a copy.
    pub fn check_size(&self) -> Result<()> {
        let size = self.func.len().max(self.func.phi_operands.len()).max(self.edges.len() / 8);
        ensure!(
            size <= MAX_INSTRUCTIONS,
            Limit,
            "the shader has more than {MAX_INSTRUCTIONS} instructions once its calls are inlined and its loops unrolled"
        );
        Ok(())
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.func.ty[value]
    }

    /// Adds an instruction as it is, never shared with another.
    pub fn place(&mut self, op: Op, ty: Type, args: [Value; 3], imm: u64) -> Value {
        let bits = known_bits::possible_ones(&self.func, op, ty, args, imm);
        self.weight += UNSPECULATABLE;
        self.last = self.func.push(op, ty, args, imm, bits);
        self.last
    }

    #[inline]
    fn floating(&mut self, op: Op, ty: Type, imm: u64, bits: u32) -> Value {
        let hash = numbering::hash(op, [NONE; 3], imm);
        self.floating.find(&self.func, hash, (op, ty, [NONE; 3], imm)).unwrap_or_else(|| {
            let value = self.func.push(op, ty, [NONE; 3], imm, bits);
            self.floating.insert(hash, value);
            value
        })
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let bits = bits & ty.ones();
        self.floating(Op::Const, ty, bits, bits as u32)
    }

    #[inline]
    pub fn int(&mut self, value: u32) -> Value {
        self.constant(Type::B32, value.into())
    }

    pub fn boolean(&mut self, value: bool) -> Value {
        self.constant(Type::Bool, value.into())
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        if self.undefined[ty as usize] == NONE {
            self.undefined[ty as usize] = self.func.push(Op::Undef, ty, [NONE; 3], 0, 0);
        }
        self.undefined[ty as usize]
    }

    pub fn input(&mut self, input: Input) -> Value {
        let (ty, bits) = match input {
            Input::Arguments | Input::Tables => (Type::B64, u32::MAX),
            Input::LocalIds | Input::LocalY | Input::LocalZ => {
                let [x, y, z] = self.env.workgroup.map(|size| size.next_power_of_two() - 1);
                let is_packed = self.env.generation.has(crate::isa::Features::PACKED_LOCAL_IDS);
                (
                    Type::B32,
                    if is_packed {
                        x | y << 10 | z << 20
                    } else {
                        [x, y, z][input as usize - Input::LocalIds as usize]
                    },
                )
            }
            _ => (Type::B32, u32::MAX),
        };
        self.floating(Op::Input, ty, input as u64, bits)
    }

    /// Gives the value of a pure operation, which is a new instruction only if no simpler or equal one exists.
    #[inline]
    pub fn op(&mut self, op: Op, ty: Type, args: [Value; 3], imm: u64) -> Value {
        // The commonest get copies of the code in which all that depends on the operation is settled.
        match op {
            Op::FMul => self.float_product(ty, args, imm),
            Op::FAdd => self.float_sum(ty, args, imm),
            _ => self.any_op(op, ty, args, imm),
        }
    }

    #[inline(never)]
    fn float_product(&mut self, ty: Type, args: [Value; 3], imm: u64) -> Value {
        self.build_op(Op::FMul, ty, [args[0], args[1], NONE], imm)
    }

    #[inline(never)]
    fn float_sum(&mut self, ty: Type, args: [Value; 3], imm: u64) -> Value {
        self.build_op(Op::FAdd, ty, [args[0], args[1], NONE], imm)
    }

    #[inline(never)]
    fn any_op(&mut self, op: Op, ty: Type, args: [Value; 3], imm: u64) -> Value {
        self.build_op(op, ty, args, imm)
    }

    #[inline(always)]
    fn build_op(&mut self, op: Op, ty: Type, mut args: [Value; 3], imm: u64) -> Value {
        debug_assert!(op.is(Traits::PURE));
        let func = &self.func;
        let is_known = |value| matches!(func.op[value], Op::Const | Op::Undef);
        let (first_known, second_known) = (is_known(args[0]), is_known(args[1]));
        if first_known && (second_known || args[1] == NONE) && (args[2] == NONE || is_known(args[2])) {
            let foldable = !(self.env.strict_floats && op.is(Traits::FLOAT) && fold::rounds(func, op, args));
            if foldable && let Some(bits) = evaluate(op, ty, func.ty[args[0]], args.map(|arg| func.imm[arg]), imm) {
                return self.constant(ty, bits);
            }
        }
        if op.is(Traits::COMMUTATIVE) && !second_known && (first_known || args[0] > args[1]) {
            args.swap(0, 1);
        }
        if let Some(simpler) = self.simplify(op, ty, args, imm) {
            return simpler;
        }
        let hash = numbering::hash(op, args, imm);
        if let Some(equal) = self.scoped.find(&self.func, hash, (op, ty, args, imm)) {
            return equal;
        }
        let bits = known_bits::possible_ones(&self.func, op, ty, args, imm);
        if bits == 0 {
            return self.constant(ty, 0);
        }
        self.weight +=
            if matches!(op, Op::Rcp | Op::Rsq | Op::Sqrt | Op::Exp2 | Op::Log2 | Op::Sin | Op::Cos) { 4 } else { 1 };
        self.last = self.func.push(op, ty, args, imm, bits);
        self.scoped.insert(hash, self.last);
        self.last
    }

    #[inline]
    fn immediate_of(&self, op: Op) -> u64 {
        if op.is(Traits::FLOAT) { self.exactness } else { 0 }
    }

    /// An operation whose result has the type of its argument.
    #[inline]
    pub fn unary(&mut self, op: Op, a: Value) -> Value {
        self.convert(op, self.ty(a), a)
    }

    #[inline]
    pub fn convert(&mut self, op: Op, ty: Type, a: Value) -> Value {
        self.op(op, ty, [a, NONE, NONE], self.immediate_of(op))
    }

    #[inline]
    pub fn binary(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.op(op, self.ty(a), [a, b, NONE], self.immediate_of(op))
    }

    /// A binary operation with a constant second argument.
    pub fn with_constant(&mut self, op: Op, a: Value, bits: u64) -> Value {
        let ty = if matches!(op, Op::Shl | Op::LShr | Op::AShr) { Type::B32 } else { self.ty(a) };
        let b = self.constant(ty, bits);
        self.binary(op, a, b)
    }

    pub fn not(&mut self, a: Value) -> Value {
        self.unary(Op::Not, a)
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.op(Op::Select, self.ty(a), [condition, a, b], 0)
    }

    /// The value that `index` numbers, or the first if there is none.
    pub fn pick(&mut self, values: &[Value], index: Value) -> Value {
        (1..).zip(&values[1..]).fold(values[0], |so_far, (position, &value)| {
            let chosen = self.compare_constant(Relation::EQ, index, position);
            self.select(chosen, value, so_far)
        })
    }

    pub fn compare(&mut self, relation: Relation, a: Value, b: Value) -> Value {
        self.op(Op::ICmp, Type::Bool, [a, b, NONE], relation.imm())
    }

    pub fn compare_constant(&mut self, relation: Relation, a: Value, bits: u64) -> Value {
        let b = self.constant(self.ty(a), bits);
        self.compare(relation, a, b)
    }

    /// One or zero.
    pub fn bool_to_int(&mut self, condition: Value) -> Value {
        let (one, zero) = (self.int(1), self.int(0));
        self.select(condition, one, zero)
    }
}
