//! The programs that the fuzzer makes. Their operations borrow SPIR-V's names and meanings.

use std::ops::Range;

use spirv::{BuiltIn, GlslStd450Op, GroupOperation, LoopControl, Op};

/// Indices into the tables of a [`Program`].
pub type VariableId = usize;
pub type ArrayId = usize;
pub type FunctionId = usize;

pub type Block = Vec<Statement>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Bool,
    U8,
    U16,
    U32,
    U64,
    F16,
    F32,
}

impl Type {
    pub fn bits(self) -> u32 {
        match self {
            Type::Bool => 1,
            Type::U8 => 8,
            Type::U16 | Type::F16 => 16,
            Type::U32 | Type::F32 => 32,
            Type::U64 => 64,
        }
    }

    pub fn ones(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub fn is_float(self) -> bool {
        matches!(self, Type::F16 | Type::F32)
    }

    /// The bits of the nearest float.
    pub fn float_bits(self, value: f64) -> u64 {
        if self == Type::F16 { half::f16::from_f64(value).to_bits().into() } else { (value as f32).to_bits().into() }
    }

    pub fn float_value(self, bits: u64) -> f64 {
        if self == Type::F16 { half::f16::from_bits(bits as u16).to_f64() } else { f32::from_bits(bits as u32).into() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub ty: Type,
    pub operation: Operation,
    pub args: Vec<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    Constant(u64),
    Variable(VariableId),
    /// With the axis, if it is a vector.
    BuiltIn(BuiltIn, Option<u32>),
    PushConstant(u32),
    /// One component of the element that the argument selects.
    Load(ArrayId, u32),
    Core(Op),
    Glsl(GlslStd450Op),
    /// The carry, the borrow or the high half of the product.
    SecondResult(Op),
    /// The bits of the arguments side by side, the first lowest.
    Pack,
    /// The argument's bits as a vector of the result's type, and one component of that.
    Part(u32),
    /// A vote, a broadcast or a shuffle.
    Subgroup(Op),
    /// With the size of the clusters, if it has any.
    Scan(Op, GroupOperation, Option<u32>),
    /// A fact about the ballot of the first argument.
    Ballot(BallotQuery),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BallotQuery {
    Word(u32),
    Count(GroupOperation),
    /// The bit that the second argument selects.
    Bit,
    Lowest,
    Highest,
}

impl Expr {
    pub fn new(ty: Type, operation: Operation, args: impl Into<Vec<Expr>>) -> Self {
        Self { ty, operation, args: args.into() }
    }

    pub fn constant(ty: Type, bits: u64) -> Self {
        Self::new(ty, Operation::Constant(bits & ty.ones()), [])
    }

    pub fn core(ty: Type, op: Op, args: impl Into<Vec<Expr>>) -> Self {
        Self::new(ty, Operation::Core(op), args)
    }

    /// An operation whose result has the type of `self`.
    pub fn with(self, op: Op, other: Expr) -> Self {
        Self::core(self.ty, op, [self, other])
    }

    pub fn with_constant(self, op: Op, bits: u64) -> Self {
        let constant = Self::constant(self.ty, bits);
        self.with(op, constant)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// Values and `OpPhi`.
    Ssa,
    Function,
    Private,
}

#[derive(Clone, Copy, Debug)]
pub struct Variable {
    pub ty: Type,
    pub storage: Storage,
    /// Else it starts as zero.
    pub starts_undefined: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// A buffer that all invocations read.
    Input,
    /// A buffer that all invocations update with this one atomic operation, so that their order does not matter.
    Counters(Op),
    /// A buffer. In this space and those below, each invocation has elements of its own.
    Output,
    /// Starts undefined.
    Shared,
    Private,
    /// A `Function` variable of the entry point.
    Local,
}

impl Space {
    pub fn is_buffer(self) -> bool {
        matches!(self, Space::Input | Space::Counters(_) | Space::Output)
    }

    pub fn is_per_invocation(self) -> bool {
        !matches!(self, Space::Input | Space::Counters(_))
    }
}

/// An array of scalars or vectors. The binding of a buffer is its [`ArrayId`].
#[derive(Clone, Debug)]
pub struct Array {
    pub space: Space,
    pub ty: Type,
    pub components: u32,
    pub length: u32,
    /// The first value of each component of each element.
    pub contents: Vec<u64>,
}

impl Array {
    /// In bytes, in a buffer.
    pub fn stride(&self) -> u32 {
        self.components.next_power_of_two() * self.ty.bits() / 8
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Element {
    pub array: ArrayId,
    pub index: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Jump {
    /// Leaves the innermost loop, also from a switch.
    Break,
    Continue,
    LeaveSwitch,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    /// All at once, so that it can swap and rotate.
    Assign(Vec<(VariableId, Expr)>),
    Load(Element, Vec<VariableId>),
    /// A single value for a vector goes to the given component.
    Store(Element, Option<u32>, Vec<Expr>),
    Atomic {
        op: Op,
        element: Element,
        operands: Vec<Expr>,
        result: Option<VariableId>,
    },
    Call {
        function: FunctionId,
        arguments: Vec<Expr>,
        in_out: Option<VariableId>,
        result: Option<VariableId>,
    },
    If(Expr, [Block; 2]),
    Loop(Box<Loop>),
    Switch(Expr, Vec<Case>),
    Jump(Jump),
    /// A conditional branch straight to the jump's target, taken if the condition equals `when`.
    JumpIf {
        jump: Jump,
        condition: Expr,
        when: bool,
        has_merge_block: bool,
    },
    Return(Option<Expr>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Loop {
    pub test_before: Option<Expr>,
    pub body: Block,
    /// Where a `continue` goes. It holds no jumps.
    pub continuing: Block,
    pub test_after: Option<Expr>,
    pub control: LoopControl,
    /// Puts as much as it can into the header block.
    pub is_compact: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    pub literals: Vec<u64>,
    pub is_default: bool,
    pub body: Block,
    pub falls_through: bool,
}

#[derive(Clone, Debug)]
pub struct Function {
    /// Its own variables, the parameters among them.
    pub variables: Range<VariableId>,
    pub parameters: Vec<VariableId>,
    /// A last parameter, which is a pointer.
    pub in_out: Option<VariableId>,
    pub body: Block,
    /// What it returns at the end of its body.
    pub result: Option<Expr>,
}

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub workgroup: [u32; 2],
    /// Along x.
    pub groups: u32,
    pub push_constants: Vec<u32>,
    pub variables: Vec<Variable>,
    pub arrays: Vec<Array>,
    /// Each calls only those before it. The last is the entry point.
    pub functions: Vec<Function>,
}

impl Program {
    pub fn workgroup_size(&self) -> u32 {
        self.workgroup[0] * self.workgroup[1]
    }

    pub fn entry_point(&self) -> FunctionId {
        self.functions.len() - 1
    }

    /// The components of an array before the dispatch, for one invocation after the other.
    pub fn initial_contents(&self, array: &Array) -> Vec<u64> {
        let copies = if array.space.is_per_invocation() { self.groups * self.workgroup_size() } else { 1 };
        array.contents.repeat(copies as usize)
    }
}

impl Statement {
    pub fn assign(variable: VariableId, value: Expr) -> Self {
        Self::Assign(vec![(variable, value)])
    }

    pub fn blocks(&self) -> Vec<&Block> {
        match self {
            Self::If(_, arms) => arms.iter().collect(),
            Self::Loop(it) => vec![&it.body, &it.continuing],
            Self::Switch(_, cases) => cases.iter().map(|case| &case.body).collect(),
            _ => Vec::new(),
        }
    }
}
