//! Look-ups in the instruction table, and the relations between its rows.

use super::info::{Action, Format, OpInfo, Traits, Type, condition};
use super::table::{ABSENT, INFO, NAME_OFFSETS, NAMES, OPCODES};
use super::{Generation, Op};

impl Op {
    #[inline]
    pub const fn info(self) -> &'static OpInfo {
        &INFO[self as usize]
    }

    #[inline]
    pub const fn format(self) -> Format {
        self.info().format
    }

    /// Whether the operation has any of `traits`.
    #[inline]
    pub const fn has(self, traits: Traits) -> bool {
        self.info().has(traits)
    }

    /// For one that [exists](Op::exists_on).
    #[inline]
    pub const fn opcode(self, generation: Generation) -> u16 {
        OPCODES[generation as usize][self as usize]
    }

    #[inline]
    pub const fn exists_on(self, generation: Generation) -> bool {
        self.opcode(generation) != ABSENT
    }

    /// See also [`Op::mnemonic`].
    pub fn name(self) -> &'static str {
        &NAMES[NAME_OFFSETS[self as usize] as usize..NAME_OFFSETS[self as usize + 1] as usize]
    }

    pub fn from_name(name: &str) -> Option<Op> {
        Op::ALL.iter().copied().find(|op| op.name() == name)
    }

    #[inline]
    pub const fn is_valu(self) -> bool {
        matches!(
            self.format(),
            Format::Vop1
                | Format::Vop2
                | Format::Vopc
                | Format::Vop3
                | Format::Vop3p
                | Format::Vinterp
                | Format::Vintrp
        )
    }

    /// Scalar arithmetic and program control.
    #[inline]
    pub const fn is_salu(self) -> bool {
        matches!(self.format(), Format::Sop1 | Format::Sop2 | Format::Sopc | Format::Sopk | Format::Sopp)
    }

    #[inline]
    pub const fn is_vmem(self) -> bool {
        matches!(self.format(), Format::Mubuf | Format::Mtbuf | Format::Mimg | Format::Global | Format::Scratch)
    }

    /// A vector access through a buffer descriptor, typed or not.
    #[inline]
    pub const fn is_buffer(self) -> bool {
        matches!(self.format(), Format::Mubuf | Format::Mtbuf)
    }

    /// An atomic that returns the old value in the registers of its data.
    #[inline]
    pub const fn returns_in_data(self) -> bool {
        matches!(self.format(), Format::Mubuf | Format::Mimg) && self.has(Traits::ATOMIC)
    }

    #[inline]
    pub const fn is_smem(self) -> bool {
        matches!(self.format(), Format::Smem)
    }

    #[inline]
    pub const fn is_lds(self) -> bool {
        matches!(self.format(), Format::Ds)
    }

    /// Whether the hardware holds it back until the VALU has written its VGPRs.
    #[inline]
    pub const fn awaits_vector_results(self) -> bool {
        self.is_vmem() || matches!(self.format(), Format::Ds | Format::Exp)
    }

    /// Whether it counts among the samples, as `image_msaa_load` does too.
    #[inline]
    pub const fn is_sample(self) -> bool {
        self.takes_sampler() || matches!(self, Op::image_msaa_load)
    }

    /// `v_permlane16` or `v_permlanex16`, whose `op_sel` holds DPP's flags.
    #[inline]
    pub const fn is_permlane16(self) -> bool {
        matches!(self, Op::v_permlane16_b32 | Op::v_permlanex16_b32)
    }

    #[inline]
    pub const fn is_permlane(self) -> bool {
        self.is_permlane16() || matches!(self, Op::v_permlane64_b32)
    }

    /// Copies its source, unless a modifier says otherwise.
    #[inline]
    pub const fn is_move(self) -> bool {
        matches!(self, Op::v_mov_b32 | Op::v_mov_b16 | Op::s_mov_b32 | Op::s_mov_b64)
    }

    /// The operation that gives the same result with sources 0 and 1 exchanged.
    pub fn swapped(self) -> Option<Op> {
        let info = self.info();
        if info.has(Traits::COMMUTATIVE) {
            return Some(self);
        }
        if let Action::Compare(holds) = info.action {
            use condition::{GT, LT, NE};
            let mirrored = if matches!(holds & NE, LT | GT) { holds ^ NE } else { holds };
            return if info.src_count == 2 { find_compare(family(info), info.src[0], mirrored) } else { None };
        }
        const REVERSED: [(Op, Op); 5] = [
            (Op::v_sub_f32, Op::v_subrev_f32),
            (Op::v_sub_nc_u32, Op::v_subrev_nc_u32),
            (Op::v_sub_f16, Op::v_subrev_f16),
            (Op::v_sub_co_u32, Op::v_subrev_co_u32),
            (Op::v_sub_co_ci_u32, Op::v_subrev_co_ci_u32),
        ];
        REVERSED.iter().find_map(|&(a, b)| (self == a).then_some(b).or((self == b).then_some(a)))
    }

    /// The form of a vector compare that writes `exec`.
    pub fn cmpx(self) -> Option<Op> {
        match self {
            Op::v_cmp_class_f16 => Some(Op::v_cmpx_class_f16),
            Op::v_cmp_class_f32 => Some(Op::v_cmpx_class_f32),
            Op::v_cmp_class_f64 => Some(Op::v_cmpx_class_f64),
            _ if self.format() == Format::Vopc => self.compare_in(Family::Exec),
            _ => None,
        }
    }

    /// The form of a scalar compare that takes a 16-bit immediate.
    pub fn cmpk(self) -> Option<Op> {
        if self.format() == Format::Sopc { self.compare_in(Family::Immediate) } else { None }
    }

    /// The compare that holds exactly when this one does not.
    pub fn negated(self) -> Option<Op> {
        let info = self.info();
        match (self, info.action) {
            (_, Action::Compare(holds)) => {
                let outcomes = if info.src[0].is_float() { condition::ALWAYS } else { condition::ORDERED };
                find_compare(family(info), info.src[0], holds ^ outcomes)
            }
            (Op::s_bitcmp0_b32, _) => Some(Op::s_bitcmp1_b32),
            (Op::s_bitcmp1_b32, _) => Some(Op::s_bitcmp0_b32),
            (Op::s_bitcmp0_b64, _) => Some(Op::s_bitcmp1_b64),
            (Op::s_bitcmp1_b64, _) => Some(Op::s_bitcmp0_b64),
            _ => None,
        }
    }

    /// The vector compare of two values of type `ty` that tests a [`condition`].
    pub fn vector_compare(ty: Type, holds: u8) -> Option<Op> {
        find_compare(Family::Mask, ty, holds)
    }

    pub fn scalar_compare(ty: Type, holds: u8) -> Option<Op> {
        find_compare(Family::Scalar, ty, holds)
    }

    fn compare_in(self, family: Family) -> Option<Op> {
        let Action::Compare(holds) = self.info().action else { return None };
        find_compare(family, self.info().src[0], holds)
    }
}

/// Compares that differ only in type and condition.
#[derive(Clone, Copy)]
enum Family {
    Mask,
    Exec,
    Scalar,
    Immediate,
}

const fn family(info: &OpInfo) -> Family {
    match info.format {
        Format::Sopc => Family::Scalar,
        Format::Sopk => Family::Immediate,
        _ if info.has(Traits::WRITES_EXEC) => Family::Exec,
        _ => Family::Mask,
    }
}

fn find_compare(family: Family, ty: Type, holds: u8) -> Option<Op> {
    const TYPES: usize = Type::F64 as usize + 1;
    static COMPARES: [[[Option<Op>; 16]; TYPES]; 4] = {
        let mut table = [[[None; 16]; TYPES]; 4];
        let mut i = 0;
        while i < Op::ALL.len() {
            let info = Op::ALL[i].info();
            if let Action::Compare(holds) = info.action {
                table[self::family(info) as usize][info.src[0] as usize][holds as usize] = Some(Op::ALL[i]);
            }
            i += 1;
        }
        table
    };
    COMPARES[family as usize][ty as usize][holds as usize]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_lead_back_to_their_operations() {
        assert!(Op::ALL.iter().all(|&op| op.name() == format!("{op:?}") && Op::from_name(op.name()) == Some(op)));
        assert_eq!(Op::from_name("v_add_f32_e32"), None);
    }

    #[test]
    fn compares_find_their_relatives() {
        assert_eq!(Op::v_cmp_lt_f32.negated(), Some(Op::v_cmp_nlt_f32));
        assert_eq!(Op::v_cmpx_lt_i16.negated(), Some(Op::v_cmpx_ge_i16));
        assert_eq!(Op::s_cmp_eq_u64.negated(), Some(Op::s_cmp_lg_u64));
        assert_eq!(Op::v_cmp_nge_f64.swapped(), Some(Op::v_cmp_nle_f64));
        assert_eq!(Op::v_cmp_ne_u32.swapped(), Some(Op::v_cmp_ne_u32));
        assert_eq!(Op::v_cmp_class_f32.swapped(), None);
        assert_eq!(Op::v_subrev_f32.swapped(), Some(Op::v_sub_f32));
        assert_eq!(Op::v_cmp_le_u64.cmpx(), Some(Op::v_cmpx_le_u64));
        assert_eq!(Op::s_cmp_le_i32.cmpk(), Some(Op::s_cmpk_le_i32));
        assert_eq!(Op::s_cmp_eq_u64.cmpk(), None);
    }
}
