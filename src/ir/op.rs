//! The operations of the SSA IR, and the facts about each.

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Traits: u8 {
        /// Depends on its arguments alone, so it can be shared, moved and run early.
        const PURE = 1;
        /// The first two arguments can be exchanged.
        const COMMUTATIVE = 1 << 1;
        /// Only the vector unit can compute it.
        const VECTOR = 1 << 2;
        /// Must stay even when nothing reads its result.
        const EFFECT = 1 << 3;
        /// Opens, divides, leaves or closes a region.
        const MARKER = 1 << 4;
        /// Has no place in the program: it is available everywhere.
        const FLOATING = 1 << 5;
        /// `imm` holds [`EXACT`](super::EXACT), and after combining the output modifiers.
        const FLOAT = 1 << 6;
    }
}

macro_rules! ops {
    ($($(#[$doc:meta])* $name:ident: $($trait:ident)*;)*) => {
        /// Types only give widths; the operation says how bits are read. Integers narrower than 32 bits are held in
        /// 32, with any upper bits. Shifts take their count modulo the width.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Op {
            $($(#[$doc])* $name,)*
        }

        #[cfg(any(test, fuzzing))]
        pub const OPS: &[Op] = &[$(Op::$name,)*];

        pub const OP_COUNT: usize = TRAITS.len();

        const TRAITS: &[Traits] = &[$(Traits::from_bits_retain(0 $(| Traits::$trait.bits())*),)*];
    };
}

ops! {
    Nop: ;
    /// `imm` holds the bits.
    Const: FLOATING;
    Undef: FLOATING;
    /// `imm` holds an [`Input`](super::Input).
    Input: FLOATING;
    /// Stands for its argument; pruning removes it, and merging loads makes new ones.
    Copy: ;
    /// Follows a `Loop` or an `End`. `imm` spans its operands, one for each edge.
    Phi: ;
    /// Its argument as each lane last saw it, for readers outside the argument's loop. `imm` is the last reader.
    Latch: ;
    /// A part of what a merged load reads. It has no place in the program.
    Piece: ;
    /// The new and the expected value of a compare-and-swap.
    Pair: ;
    /// `(member, member, rest)`: stands for more values than an instruction has arguments. It is no code.
    List: PURE VECTOR;

    /// `(condition)`. Edge 0 comes from the first arm, edge 1 from the second.
    If: MARKER;
    Else: MARKER;
    /// A region that is left by its breaks and, as the last edge, by reaching its end.
    Block: MARKER;
    /// A region that repeats at its end, and is left by its breaks. Its own phis take the entry, then the back edge.
    Loop: MARKER;
    /// `(condition)`: goes to the end of an enclosing `Block` or `Loop`, as the edge that `imm` names. An
    /// unconditional one has no argument: a condition can still become a constant, when its loop phi proves needless.
    Break: MARKER;
    End: MARKER;

    Add: PURE COMMUTATIVE;
    Sub: PURE;
    Mul: PURE COMMUTATIVE;
    UMulHi: PURE COMMUTATIVE;
    SMulHi: PURE COMMUTATIVE;
    /// The 64-bit product of two 32-bit numbers.
    UMulWide: PURE COMMUTATIVE;
    And: PURE COMMUTATIVE;
    Or: PURE COMMUTATIVE;
    Xor: PURE COMMUTATIVE;
    Not: PURE;
    Shl: PURE;
    LShr: PURE;
    AShr: PURE;
    UMin: PURE COMMUTATIVE;
    UMax: PURE COMMUTATIVE;
    SMin: PURE COMMUTATIVE;
    SMax: PURE COMMUTATIVE;
    BitCount: PURE;
    BitReverse: PURE;
    /// All ones for zero, like `LeadingZeros`.
    TrailingZeros: PURE;
    LeadingZeros: PURE;
    /// `(value, offset, width)`, where the last two are constants with a sum of at most 32 and a width of 1 to 31.
    UBitField: PURE;
    SBitField: PURE;
    /// `(a, b, sum)` over four bytes. `imm`: bits 0 and 1 make `a` and `b` signed, bit 2 saturates.
    Dot4: PURE VECTOR;
    /// `imm` holds a [`Relation`](super::Relation).
    ICmp: PURE;
    FCmp: PURE VECTOR;
    /// `(condition, if true, if false)`
    Select: PURE;

    Low32: PURE;
    High32: PURE;
    Pack64: PURE;
    Low16: PURE;
    High16: PURE;
    Pack32: PURE VECTOR;

    FNeg: PURE;
    FAbs: PURE;
    FAdd: PURE COMMUTATIVE VECTOR FLOAT;
    FMul: PURE COMMUTATIVE VECTOR FLOAT;
    /// After combining, a 32-bit one may read 16-bit arguments.
    Fma: PURE COMMUTATIVE VECTOR FLOAT;
    /// A NaN loses to a number, as in `FMax`.
    FMin: PURE COMMUTATIVE VECTOR FLOAT;
    FMax: PURE COMMUTATIVE VECTOR FLOAT;
    /// Clamps to 0 and 1. A NaN gives 0.
    Saturate: PURE VECTOR FLOAT;
    Floor: PURE VECTOR FLOAT;
    Ceil: PURE VECTOR FLOAT;
    Trunc: PURE VECTOR FLOAT;
    RoundEven: PURE VECTOR FLOAT;
    Fract: PURE VECTOR FLOAT;
    Rcp: PURE VECTOR FLOAT;
    Rsq: PURE VECTOR FLOAT;
    Sqrt: PURE VECTOR FLOAT;
    Exp2: PURE VECTOR FLOAT;
    Log2: PURE VECTOR FLOAT;
    /// Takes turns, not radians, like `Cos`.
    Sin: PURE VECTOR FLOAT;
    Cos: PURE VECTOR FLOAT;
    Ldexp: PURE VECTOR FLOAT;
    Mantissa: PURE VECTOR FLOAT;
    Exponent: PURE VECTOR FLOAT;
    /// `(quotient, divisor, dividend)`: puts right the quotients of zeros, infinities and NaNs.
    DivFixup: PURE VECTOR FLOAT;
    /// To the next wider or narrower float.
    FConvert: PURE VECTOR FLOAT;
    /// From 32 to 16 bits, towards zero whatever the rounding mode.
    FTruncate: PURE VECTOR FLOAT;
    /// The four conversions have a 32-bit integer and a 32- or 64-bit float. Those to integers saturate.
    FToU: PURE VECTOR FLOAT;
    FToS: PURE VECTOR FLOAT;
    UToF: PURE VECTOR FLOAT;
    SToF: PURE VECTOR FLOAT;

    /// `(a << b) + c`. This and the rest of its group are made by combining.
    ShlAdd: PURE VECTOR;
    AddShl: PURE VECTOR;
    ShlOr: PURE VECTOR;
    AndOr: PURE VECTOR;
    Add3: PURE VECTOR;
    Or3: PURE VECTOR;
    Xor3: PURE VECTOR;
    XorAdd: PURE VECTOR;
    AndNot: PURE;
    /// `(a, condition)`: one more where the condition holds.
    AddCarry: PURE VECTOR;
    /// `(high, low, count)`: the low half of both, shifted right.
    AlignBits: PURE VECTOR;
    /// `(mask, a, b)`: `a` where the mask is set.
    InsertBits: PURE VECTOR;
    /// As `UBitField`, with any offset and width modulo 32.
    FieldAt: PURE VECTOR;
    /// The name has the inner operation first.
    FMax3: PURE VECTOR FLOAT;
    FMin3: PURE VECTOR FLOAT;
    FMaxMin: PURE VECTOR FLOAT;
    FMinMax: PURE VECTOR FLOAT;
    UMax3: PURE VECTOR;
    UMin3: PURE VECTOR;
    UMaxMin: PURE VECTOR;
    UMinMax: PURE VECTOR;
    SMax3: PURE VECTOR;
    SMin3: PURE VECTOR;
    SMaxMin: PURE VECTOR;
    SMinMax: PURE VECTOR;
    /// `(a, b, sum)`: the first two are pairs of 16-bit floats, and the sum has 32 bits.
    Dot2: PURE VECTOR;
    /// A 32-bit `Fma` that rounds to 16 bits.
    NarrowingFma: PURE VECTOR FLOAT;
    /// `a * b + c` for factors of 24 bits, or with a 64-bit `c` and result.
    UMad: PURE VECTOR;
    /// The byte that `imm` numbers, as a float.
    ByteToF: PURE VECTOR;

    /// `(low, high)`: how many bits of that mask belong to lanes below this one. `imm` is the wave size.
    LanesBelow: PURE VECTOR;
    /// Its argument, which is known to be the same in all lanes.
    Uniform: PURE;
    /// The mask of the active lanes for which the argument is true, as wide as the wave.
    Ballot: ;
    Elect: ;
    ReadFirst: ;
    /// `(value, lane)`
    Shuffle: ;
    /// The value of the lane whose index differs in the bits of `imm`.
    ShuffleXor: VECTOR;
    /// The value of the quad's lane that `imm` numbers.
    QuadRead: VECTOR;
    /// `imm` holds a [`Scan`](super::Scan).
    Scan: VECTOR;

    /// `(resource, offset)`, both optional. `imm` holds an [`Access`](super::Access), as for the next two.
    Load: ;
    /// `(resource, offset, data)`
    Store: EFFECT;
    Atomic: EFFECT VECTOR;
    /// `imm` holds [`Barrier`](super::Barrier) flags.
    Barrier: EFFECT;

    /// `(descriptor, sampler, addresses)`. `imm` holds an [`ImageAccess`](super::ImageAccess), as for the next.
    ImageRead: VECTOR;
    /// `(descriptor, data, addresses)`
    ImageWrite: EFFECT VECTOR;
    /// `(a, b, addend)`: lists of the dwords that a lane has of each. `imm` has the [types](super::product).
    MatrixMulAdd: VECTOR;
    /// The dword of an image access's or a matrix product's result that `imm` numbers.
    Channel: PURE VECTOR;
    /// `(x, y, z)`: the part of a direction's place on a cube that `imm` [names](super::cube).
    Cube: PURE VECTOR;
    /// The difference across the quad, as `imm` [says](super::derivative). It cannot move to where lanes are missing.
    Derivative: PURE VECTOR;
    /// `(i, j)`. `imm` holds an [`Attribute`](super::Attribute), as for the next. Both need whole quads.
    Interpolate: VECTOR;
    Parameter: VECTOR;
    /// `(condition)`: makes helpers of those lanes, and tells which lanes are of no further use.
    Demote: EFFECT;
    /// Whether the lane is no helper, now.
    IsLive: ;
    /// Holds for so many lanes as bits 16 to 22 of its argument count. Only an outermost `If` may read it.
    FirstLanes: ;
    /// Two numbers in 16 bits each, as `imm` [says](super::pack).
    PackPair: PURE VECTOR;
    /// `(data)`. `imm` holds the hardware's target, and [`EXPORT_DONE`](super::EXPORT_DONE).
    Export: EFFECT;
    /// `(data, [ring, vertex, offset])`: writes the parameter that `imm` numbers, or without a ring, exports it.
    StoreParameter: EFFECT;
}

impl Op {
    /// The instruction that does it on a scalar 32-bit float, in the generations that have one. Any `FCmp` exists with
    /// the one that is given.
    pub fn on_scalar_float(self) -> Option<crate::isa::Op> {
        use crate::isa::Op::*;
        Some(match self {
            Op::FAdd => s_add_f32,
            Op::FMul => s_mul_f32,
            Op::FMin => s_min_f32,
            Op::FMax => s_max_f32,
            Op::Floor => s_floor_f32,
            Op::Ceil => s_ceil_f32,
            Op::Trunc => s_trunc_f32,
            Op::RoundEven => s_rndne_f32,
            Op::FToU => s_cvt_u32_f32,
            Op::FToS => s_cvt_i32_f32,
            Op::UToF => s_cvt_f32_u32,
            Op::SToF => s_cvt_f32_i32,
            Op::FCmp => s_cmp_eq_f32,
            Op::Rcp => v_s_rcp_f32,
            Op::Rsq => v_s_rsq_f32,
            Op::Sqrt => v_s_sqrt_f32,
            Op::Exp2 => v_s_exp_f32,
            Op::Log2 => v_s_log_f32,
            _ => return None,
        })
    }

    /// Whether it has any of the traits.
    #[inline]
    pub fn is(self, traits: Traits) -> bool {
        TRAITS[self as usize].intersects(traits)
    }
}
