//! Scalar types as GLSL spells them and as Rust judges them. A value travels as its bits in a `u64`.

use fastrand::Rng;
use half::f16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ty {
    Bool,
    Unsigned(u32),
    Signed(u32),
    Float(u32),
}

use Ty::{Bool, Float, Signed, Unsigned};

pub const U32: Ty = Unsigned(32);
pub const I32: Ty = Signed(32);
pub const U64: Ty = Unsigned(64);
pub const F16: Ty = Float(16);
pub const F32: Ty = Float(32);
pub const F64: Ty = Float(64);
pub const FLOATS: [Ty; 3] = [F16, F32, F64];
pub const INTEGERS: [Ty; 8] = [Unsigned(8), Signed(8), Unsigned(16), Signed(16), U32, I32, U64, Signed(64)];

impl Ty {
    pub fn bits(self) -> u32 {
        match self {
            Bool => 1,
            Unsigned(bits) | Signed(bits) | Float(bits) => bits,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Float(_))
    }

    pub fn name(self) -> String {
        match self {
            Bool => "bool".into(),
            Unsigned(bits) => format!("uint{bits}_t"),
            Signed(bits) => format!("int{bits}_t"),
            Float(bits) => format!("float{bits}_t"),
        }
    }

    /// The name of a vector of this type, without its length.
    pub fn vector(self) -> String {
        match self {
            Bool => "bvec".into(),
            _ => format!("{}{}vec", &self.name()[..1], self.bits()),
        }
    }

    /// GLSL for the value whose bits are in the `uint64_t` expression.
    pub fn unpack(self, bits: &str) -> String {
        match self {
            Bool => format!("({bits} != 0ul)"),
            F16 => format!("uint16BitsToFloat16(uint16_t({bits}))"),
            F32 => format!("uintBitsToFloat(uint({bits}))"),
            F64 => format!("uint64BitsToDouble({bits})"),
            _ => format!("{}({bits})", self.name()),
        }
    }

    /// GLSL for the value's bits, as a `uint64_t`.
    pub fn pack(self, value: &str) -> String {
        match self {
            Bool => format!("uint64_t({value})"),
            F16 => format!("uint64_t(float16BitsToUint16({value}))"),
            F32 => format!("uint64_t(floatBitsToUint({value}))"),
            F64 => format!("doubleBitsToUint64({value})"),
            _ => format!("uint64_t(uint{}_t({value}))", self.bits()),
        }
    }

    /// The least and the greatest value of an integer type.
    pub fn limits(self) -> (i128, i128) {
        match self {
            Signed(bits) => (-1 << (bits - 1), (1 << (bits - 1)) - 1),
            _ => (0, (1 << self.bits()) - 1),
        }
    }

    /// The number of stored mantissa bits and the greatest exponent of a float type.
    pub fn float_format(self) -> (i32, i32) {
        match self {
            F16 => (10, 15),
            F32 => (23, 127),
            _ => (52, 1023),
        }
    }

    pub fn least_normal(self) -> f64 {
        2f64.powi(1 - self.float_format().1)
    }

    pub fn greatest_finite(self) -> f64 {
        self.float(self.float_bits(f64::INFINITY) - 1)
    }

    pub fn int(self, bits: u64) -> i128 {
        let unused = 128 - self.bits();
        match self {
            Signed(_) => (i128::from(bits) << unused) >> unused,
            Float(_) => self.float(bits) as i128,
            _ => i128::from(bits) & self.limits().1,
        }
    }

    pub fn float(self, bits: u64) -> f64 {
        match self {
            F16 => f16::from_bits(bits as u16).into(),
            F32 => f32::from_bits(bits as u32).into(),
            F64 => f64::from_bits(bits),
            _ => self.int(bits) as f64,
        }
    }

    /// Wraps the value into an integer type, or rounds it into a float type.
    pub fn int_bits(self, value: i128) -> u64 {
        match self {
            Float(_) => self.float_bits(value as f64),
            _ => value as u64 & u64::MAX >> (64 - self.bits()),
        }
    }

    /// Rounds the value to the nearest float, or truncates it to an integer.
    pub fn float_bits(self, value: f64) -> u64 {
        match self {
            F16 => {
                // `from_f64` may round twice, so it gets a number that it need not round.
                let power = f64::from_bits(value.to_bits() & f64::INFINITY.to_bits());
                let step = power.clamp(F16.least_normal(), 65536.0) / 1024.0;
                f16::from_f64((value / step).round_ties_even() * step).to_bits().into()
            }
            F32 => (value as f32).to_bits().into(),
            F64 => value.to_bits(),
            _ => self.int_bits(value as i128),
        }
    }

    pub fn round(self, value: f64) -> f64 {
        self.float(self.float_bits(value))
    }

    pub fn show(self, bits: u64) -> String {
        if self.is_float() { format!("{:e}", self.float(bits)) } else { self.int(bits).to_string() }
    }
}

pub fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

fn between(random: &mut Rng, low: f64, high: f64) -> f64 {
    let share = random.f64();
    low * (1.0 - share) + high * share
}

/// The values that an operand takes.
#[derive(Clone, Copy)]
pub enum Domain {
    /// Any integer; any float that is normal or zero.
    Ordinary(Ty),
    /// Those floats without their sign.
    Positive(Ty),
    /// Infinities, NaNs and subnormal floats too.
    Special(Ty),
    Subnormal(Ty),
    Within(Ty, f64, f64),
}

impl Domain {
    pub fn ty(self) -> Ty {
        let (Domain::Ordinary(ty)
        | Domain::Positive(ty)
        | Domain::Special(ty)
        | Domain::Subnormal(ty)
        | Domain::Within(ty, ..)) = self;
        ty
    }

    /// An edge value half of the time.
    pub fn sample(self, random: &mut Rng) -> u64 {
        let ty = self.ty();
        let at_edge = random.bool();
        let sign = if matches!(self, Domain::Positive(_)) { 1.0 } else { pick(random, &[-1.0, 1.0]) };
        let value = match self {
            Domain::Within(_, low, high) if at_edge => {
                pick(random, &[low, high, 0.0, 1.0, -1.0, 0.5, 2.0, -2.5]).clamp(low, high)
            }
            Domain::Within(_, low, high) => between(random, low, high),
            Domain::Subnormal(_) => return ty.float_bits(sign * ty.float(random.u64(1..1 << ty.float_format().0))),
            _ if !ty.is_float() => return ty.int_bits(sample_integer(ty, at_edge, random)),
            Domain::Special(_) if at_edge => {
                let tiny = ty.least_normal();
                sign * pick(random, &[f64::INFINITY, f64::NAN, 0.0, tiny, tiny * 0.75, tiny / 2.0, ty.float(1)])
            }
            _ if at_edge => {
                let last_fraction = 2f64.powi(ty.float_format().0) - 0.5;
                let below_half = ty.float(ty.float_bits(0.5) - 1);
                let extremes = [ty.least_normal(), ty.greatest_finite(), last_fraction, below_half];
                let extreme = pick(random, &extremes);
                sign * pick(random, &[0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 4.0, extreme, extreme])
            }
            _ => {
                let widest = f64::from(ty.float_format().1 - 1);
                let exponent = pick(random, &[4.0, widest.min(66.0), widest]);
                sign * between(random, -exponent, exponent).exp2()
            }
        };
        let is_subnormal = ty.is_float() && value != 0.0 && value.abs() < ty.least_normal();
        ty.float_bits(if is_subnormal && !matches!(self, Domain::Special(_)) { 0.0 } else { value })
    }
}

fn sample_integer(ty: Ty, at_edge: bool, random: &mut Rng) -> i128 {
    let (least, greatest) = ty.limits();
    let power = 1 << random.u32(..ty.bits());
    if at_edge {
        // 64 and -16 are the last inline constants.
        return pick(random, &[0, 1, -1, 2, 3, 64, 65, -16, -17, least, least + 1, greatest, power, power - 1, -power]);
    }
    let bits = i128::from(random.u64(..));
    pick(random, &[bits, bits, bits % power, -(bits % power)])
}
