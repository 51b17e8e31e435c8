//! The constants that an operand code can stand for.

use super::{Reg, Type};

const FIRST_FLOAT: u16 = 240;
/// ±0.5, ±1, ±2, ±4 and 1/(2π).
const F16: [u64; 9] = [0x3800, 0xb800, 0x3c00, 0xbc00, 0x4000, 0xc000, 0x4400, 0xc400, 0x3118];
const F32: [u64; 9] = [
    0x3f00_0000,
    0xbf00_0000,
    0x3f80_0000,
    0xbf80_0000,
    0x4000_0000,
    0xc000_0000,
    0x4080_0000,
    0xc080_0000,
    0x3e22_f983,
];
const F64: [u64; 9] = [
    0x3fe0 << 48,
    0xbfe0 << 48,
    0x3ff0 << 48,
    0xbff0 << 48,
    0x4000 << 48,
    0xc000 << 48,
    0x4010 << 48,
    0xc010 << 48,
    0x3fc4_5f30_6dc9_c882,
];

/// What the float codes mean to an operand of type `ty`. They are of no use to a 16-bit integer or a mask.
fn floats(ty: Type) -> &'static [u64] {
    match ty {
        Type::F16 | Type::PkF16 => &F16,
        Type::B32 | Type::I32 | Type::F32 | Type::PkB16 => &F32,
        Type::B64 | Type::I64 | Type::F64 => &F64,
        _ => &[],
    }
}

/// The bits of a `u64` that lie above an operand of type `ty`.
fn unused_bits(ty: Type) -> u32 {
    if matches!(ty.bits(), 16 | 32) { 64 - ty.bits() } else { 0 }
}

impl Reg {
    /// The inline constant that an operand of type `ty` reads as `bits`; bits past the type's size are ignored.
    ///
    /// A packed operand is taken whole, so a float constant has 0 in its high half. A mask counts as 64 bits.
    #[inline]
    pub fn inline_constant(bits: u64, ty: Type) -> Option<Reg> {
        let unused = unused_bits(ty);
        match (bits << unused) as i64 >> unused {
            integer @ 0..=64 => Some(Reg(128 + integer as u16)),
            integer @ -16..0 => Some(Reg((192 - integer) as u16)),
            _ => {
                let index = floats(ty).iter().position(|&float| float == bits << unused >> unused)?;
                Some(Reg(FIRST_FLOAT + index as u16))
            }
        }
    }

    /// The inverse of [`Reg::inline_constant`], zero-extended.
    pub fn constant_value(self, ty: Type) -> Option<u64> {
        match self.0 {
            128..=192 => Some(u64::from(self.0 - 128)),
            193..=208 => Some(((192 - i64::from(self.0)) as u64) << unused_bits(ty) >> unused_bits(ty)),
            FIRST_FLOAT.. => floats(ty).get(usize::from(self.0 - FIRST_FLOAT)).copied(),
            _ => None,
        }
    }

    pub const fn is_inline_constant(self) -> bool {
        matches!(self.0, 128..=208 | FIRST_FLOAT..=248)
    }
}

impl Type {
    /// What an operand of this type reads from a 32-bit literal.
    pub const fn literal_value(self, literal: u32) -> u64 {
        match self {
            Type::F64 => (literal as u64) << 32,
            Type::I64 => literal as i32 as u64,
            Type::B16 | Type::I16 | Type::F16 => literal as u16 as u64,
            _ => literal as u64,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_constant_leads_back_to_its_code() {
        for ty in [Type::F16, Type::PkF16, Type::B32, Type::F64] {
            for reg in (0..512).map(Reg) {
                let code = reg.constant_value(ty).and_then(|bits| Reg::inline_constant(bits, ty));
                assert_eq!(code, reg.is_inline_constant().then_some(reg));
            }
        }
    }

    #[test]
    fn the_type_decides_what_is_inline() {
        assert_eq!(Reg::inline_constant(0xffff, Type::B16), Some(Reg::ONES));
        assert_eq!(Reg::inline_constant(0xffff, Type::B32), None);
        assert_eq!(Reg::inline_constant(0x3c00, Type::B16), None);
        assert_eq!(Reg::inline_constant((-4f64).to_bits(), Type::F64), Some(Reg(247)));
    }
}
