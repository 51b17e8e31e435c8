//! The SSA IR: scalar values in one flat list, with markers for structured control flow.
//!
//! Each instruction defines at most one value, which is named by its position. Regions nest like brackets, so a loop
//! is a range of positions and every pass is a sweep.

mod graphics;
mod op;
#[cfg(any(test, fuzzing))]
mod parse;
mod payload;
mod print;
mod verify;

pub use graphics::{
    ALLOCATION_REQUEST, Attribute, EXPORT_DONE, ImageAccess, ImageFlags, ImageKind, WITH_HELPERS, cube, derivative,
    pack,
};
pub use op::{OP_COUNT, Op, Traits};
#[cfg(any(test, fuzzing))]
pub use parse::parse;
pub use payload::{
    Access, AccessFlags, AtomicKind, Barrier, CLAMP, EXACT, Input, OUTPUT_SCALE_SHIFT, Relation, Scan, ScanKind, Space,
    product,
};
pub use verify::verify;

use arrayvec::ArrayVec;

use crate::arena::{Column, Span, handle};
use crate::isa::Generation;
use crate::object::Stage;
use crate::origins::Origins;

handle!(Value, "v");
handle!(Region, "r");
handle!(
    /// A private variable that is indexed at run time.
    Array,
    "a"
);

impl Value {
    /// An absent argument. Position 0 holds a `Nop`, so sweeps need not test for it.
    pub const NONE: Value = Value(0);

    #[inline]
    pub fn next(self) -> Value {
        Value(self.0 + 1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Void,
    Bool,
    /// Only floats are this narrow.
    B16,
    B32,
    B64,
    /// Of a buffer or a sampler.
    Descriptor,
    ImageDescriptor,
}

impl Type {
    pub const COUNT: usize = 7;

    /// The type of a float of `bits` bits.
    pub fn of_width(bits: u32) -> Type {
        match bits {
            16 => Type::B16,
            64 => Type::B64,
            _ => Type::B32,
        }
    }

    #[inline]
    pub fn bits(self) -> u32 {
        static BITS: [u32; Type::COUNT] = [0, 1, 16, 32, 64, 128, 256];
        BITS[self as usize]
    }

    #[inline]
    pub fn ones(self) -> u64 {
        static ONES: [u64; Type::COUNT] = [0, 1, 0xffff, 0xffff_ffff, u64::MAX, u64::MAX, u64::MAX];
        ONES[self as usize]
    }

    pub fn is_descriptor(self) -> bool {
        matches!(self, Type::Descriptor | Type::ImageDescriptor)
    }

    pub fn sign_bit(self) -> u64 {
        self.ones() ^ self.ones() >> 1
    }

    pub fn float_bits(self, value: f64) -> u64 {
        match self {
            Type::B16 => half::f16::from_f64(value).to_bits().into(),
            Type::B64 => value.to_bits(),
            _ => (value as f32).to_bits().into(),
        }
    }

    pub fn float_value(self, bits: u64) -> f64 {
        match self {
            Type::B16 => half::f16::from_bits(bits as u16).to_f64(),
            Type::B64 => f64::from_bits(bits),
            _ => f32::from_bits(bits as u32).into(),
        }
    }
}

/// What the source asked for a loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum UnrollHint {
    #[default]
    None,
    Always,
    Never,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct RegionInfo {
    /// The `If`, `Block` or `Loop`.
    pub start: Value,
    /// The `Else`, if there is one.
    pub middle: Value,
    pub end: Value,
    /// How many `Break`s target it.
    pub breaks: u32,
    pub hint: UnrollHint,
}

#[derive(Default)]
pub struct Function {
    pub op: Column<Value, Op>,
    pub ty: Column<Value, Type>,
    pub args: Column<Value, [Value; 3]>,
    pub imm: Column<Value, u64>,
    /// The bits of a 32-bit value that may be set.
    pub bits: Column<Value, u32>,
    pub regions: Column<Region, RegionInfo>,
    pub phi_operands: Vec<Value>,
    pub origins: Origins,
}

impl Function {
    /// The instruction with which a generation computes a float operation on scalars.
    #[inline]
    pub fn scalar_float(&self, value: Value, generation: Generation) -> Option<crate::isa::Op> {
        let is_single = self.ty[value] != Type::B64 && self.ty[self.args[value][0]] == Type::B32;
        self.op[value].on_scalar_float().filter(|op| is_single && op.exists_on(generation))
    }

    pub fn clear(&mut self) {
        self.op.clear();
        self.ty.clear();
        self.args.clear();
        self.imm.clear();
        self.bits.clear();
        self.regions.clear();
        self.phi_operands.clear();
        self.origins.reset(self.origins.is_kept());
        self.push(Op::Nop, Type::Void, [Value::NONE; 3], 0, 0);
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.op.len()
    }

    #[inline(always)]
    pub fn push(&mut self, op: Op, ty: Type, args: [Value; 3], imm: u64, bits: u32) -> Value {
        self.ty.push(ty);
        self.args.push(args);
        self.imm.push(imm);
        self.bits.push(bits);
        self.op.push(op)
    }

    /// New rows hold a `Nop`.
    pub fn resize(&mut self, length: usize) {
        self.op.resize(length, Op::Nop);
        self.ty.resize(length, Type::Void);
        self.args.resize(length, [Value::NONE; 3]);
        self.imm.resize(length, 0);
        self.bits.resize(length, 0);
    }

    /// For a phi whose operands are those of the pool from `first` on.
    pub fn phi_imm(&self, first: usize) -> u64 {
        first as u64 | (self.phi_operands.len() as u64) << 32
    }

    /// Until pruning, a phi names the marker it follows.
    pub fn push_phi(&mut self, ty: Type, first: usize, bits: u32, marker: Value) -> Value {
        self.push(Op::Phi, ty, [marker, Value::NONE, Value::NONE], self.phi_imm(first), bits)
    }

    #[inline]
    pub fn constant(&self, value: Value) -> Option<u64> {
        (self.op[value] == Op::Const).then(|| self.imm[value])
    }

    /// The value behind any copies.
    #[inline]
    pub fn resolve(&self, mut value: Value) -> Value {
        while self.op[value] == Op::Copy {
            value = self.args[value][0];
        }
        value
    }

    /// The arguments of `value`, if `op` defines it.
    #[inline]
    pub fn matches(&self, value: Value, op: Op) -> Option<[Value; 3]> {
        (self.op[value] == op).then(|| self.args[value])
    }

    /// The first argument and the constant second one, if `value` is such an `op`.
    #[inline]
    pub fn matches_constant(&self, value: Value, op: Op) -> Option<(Value, u64)> {
        let [a, b, _] = self.matches(value, op)?;
        Some((a, self.constant(b)?))
    }

    #[inline]
    pub fn access(&self, value: Value) -> Access {
        Access::from_imm(self.imm[value])
    }

    #[inline]
    pub fn image_access(&self, value: Value) -> ImageAccess {
        ImageAccess::from_imm(self.imm[value])
    }

    pub fn is_image_access(&self, value: Value) -> bool {
        matches!(self.op[value], Op::ImageRead | Op::ImageWrite)
    }

    #[inline]
    pub fn is_input(&self, value: Value, input: Input) -> bool {
        self.op[value] == Op::Input && self.imm[value] == input as u64
    }

    /// The values that an argument stands for: none, itself, or the members of a `List`.
    pub fn members(&self, mut list: Value) -> ArrayVec<Value, 16> {
        let mut members = ArrayVec::new();
        while let Some([a, b, rest]) = self.matches(list, Op::List) {
            members.extend([a, b]);
            list = rest;
        }
        members.extend(Some(list).filter(|&last| last != Value::NONE));
        members
    }

    /// The region that a marker belongs to, or that a `Break` leaves.
    #[inline]
    pub fn region(&self, marker: Value) -> Region {
        Region(self.imm[marker] as u32)
    }

    pub fn break_imm(target: Region, edge: u32) -> u64 {
        u64::from(target.0) | u64::from(edge) << 32
    }

    pub fn break_edge(&self, marker: Value) -> usize {
        (self.imm[marker] >> 32) as usize
    }

    pub fn is_loop(&self, region: Region) -> bool {
        self.op[self.regions[region].start] == Op::Loop
    }

    #[inline]
    pub fn phi_span(&self, phi: Value) -> Span {
        Span { start: self.imm[phi] as u32, end: (self.imm[phi] >> 32) as u32 }
    }

    #[inline]
    pub fn phi_operand(&self, phi: Value, edge: usize) -> Value {
        self.phi_operands[self.phi_span(phi).start as usize + edge]
    }

    /// The phis that follow a `Loop` or an `End` in a pruned function.
    pub fn phis_after(&self, marker: Value) -> Span {
        let mut end = marker.next();
        while self.op.get(end) == Some(&Op::Phi) {
            end = end.next();
        }
        Span { start: marker.0 + 1, end: end.0 }
    }

    /// The edge that leaves from a marker: the marker that its phis follow, and its index among their operands.
    /// An `If` without an `Else` is itself the start of its second edge.
    pub fn edge_from(&self, marker: Value) -> Option<(Value, usize)> {
        let info = self.regions[self.region(marker)];
        let has_else = info.middle != Value::NONE;
        match (self.op[marker], self.op[info.start]) {
            (Op::Loop, _) => Some((marker, 0)),
            (Op::Break, _) => Some((info.end, self.break_edge(marker))),
            (Op::Else, _) => Some((info.end, 0)),
            (Op::If, _) if !has_else => Some((info.end, 1)),
            (Op::End, Op::If) => Some((marker, has_else.into())),
            (Op::End, Op::Loop) => Some((info.start, 1)),
            (Op::End, _) => Some((marker, info.breaks as usize)),
            _ => None,
        }
    }
}

/// The private arrays of a shader. Each element is one scalar.
#[derive(Default)]
pub struct Arrays {
    pub spans: Column<Array, Span>,
    pub element_types: Vec<Type>,
}

impl Arrays {
    pub fn clear(&mut self) {
        self.spans.clear();
        self.element_types.clear();
    }

    pub fn elements(&self, array: Array) -> &[Type] {
        &self.element_types[self.spans[array].range()]
    }
}

/// What every stage needs to know of the shader and its launch.
#[derive(Clone, Copy, Debug)]
pub struct Environment {
    pub generation: Generation,
    pub stage: Stage,
    pub lanes: u32,
    pub workgroup: [u32; 3],
    /// The shader names a rounding or denormal mode that the host's arithmetic does not follow.
    pub strict_floats: bool,
    /// It names a rounding mode, so conversions cannot be left to the texture unit or fused.
    pub names_rounding: bool,
    /// It asks that denormals of some width be kept.
    pub keeps_denormals: bool,
    /// It asks that signed zeros, infinities and NaNs be kept.
    pub keeps_special_floats: bool,
    /// Of 32-bit floats.
    pub flushes_denormals: bool,
    /// Buffer accesses follow `robustBufferAccess2`.
    pub robust: bool,
    /// An output must come out the same in another shader, so no rewrite may depend on what else reads a value.
    pub invariant: bool,
    /// A discarded lane must run no further, not even as a helper.
    pub must_terminate: bool,
    /// The module declares a cooperative matrix that we can hold.
    pub has_matrices: bool,
}

impl Default for Environment {
    fn default() -> Self {
        Self {
            generation: Generation::default(),
            stage: Stage::Compute,
            lanes: 32,
            workgroup: [1; 3],
            strict_floats: false,
            names_rounding: false,
            keeps_denormals: false,
            keeps_special_floats: false,
            flushes_denormals: true,
            robust: false,
            invariant: false,
            must_terminate: false,
            has_matrices: false,
        }
    }
}

impl Environment {
    pub fn invocations(&self) -> u32 {
        self.workgroup.iter().product()
    }
}
