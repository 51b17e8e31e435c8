//! What sets the generations of the instruction set apart, beside their opcodes and encodings.

use super::{Flags, Op, Traits, WaveSize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Generation {
    Rdna2,
    #[default]
    Rdna3,
    Rdna35,
    Rdna4,
}

/// All that it takes to read machine code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Machine {
    pub generation: Generation,
    pub wave: WaveSize,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Features: u32 {
        const DUAL_ISSUE = 1;
        /// Any 16-bit operand can name a half of a VGPR, and VOP3 takes DPP.
        const HALVES = 1 << 1;
        /// Short vector instructions can pick bytes and halves of their operands.
        const SDWA = 1 << 2;
        const SCALAR_FLOATS = 1 << 3;
        /// Samples, other loads, LDS and scalar loads each have a counter. Vector loads write in any order.
        const SPLIT_COUNTERS = 1 << 4;
        /// An access names a scope and a temporal hint, in place of `glc`, `slc` and `dlc`.
        const SCOPES = 1 << 5;
        /// The three local ids share `v0`.
        const PACKED_LOCAL_IDS = 1 << 6;
        /// The workgroup's ids arrive in `ttmp9` and `ttmp7`.
        const GROUP_IDS_IN_TTMP = 1 << 7;
        /// Without it, a wave sets its own `FLAT_SCRATCH`.
        const SCRATCH_IS_SET_UP = 1 << 8;
        /// Parameters travel through memory. Without it they are exported.
        const ATTRIBUTE_RING = 1 << 9;
        const FREES_VGPRS = 1 << 10;
        /// A wave64 can have VGPRs that its halves share.
        const SHARED_VGPRS = 1 << 11;
        /// The mode has the bits `IEEE` and `DX10_CLAMP`. Without them, the first is off and the second on.
        const IEEE_MODE = 1 << 12;
        /// `ds_bpermute` reaches across the halves of a wave64.
        const WIDE_PERMUTE = 1 << 13;
        /// The halves of a dual-issue pair may read the same VGPR in the same place.
        const PAIRS_SHARE_SOURCES = 1 << 14;
        /// A VGPR can be used while a load into its other lanes is under way.
        const LANES_ARE_APART = 1 << 15;

        // `docs/hazards.md` describes the rest.
        const TRANS_USE_HAZARD = 1 << 16;
        const CMPX_PERMLANE_HAZARD = 1 << 17;
        /// VALUPartialForwardingHazard and VALUMaskWriteHazard.
        const WAVE64_HAZARDS = 1 << 18;
        const SGPR_READ_HAZARD = 1 << 19;
        const EXPORT_PRIORITY_HAZARD = 1 << 20;
        const RING_STORE_HAZARD = 1 << 21;
        const PAIR_INTERLOCK_HAZARD = 1 << 22;
        const FEW_SGPRS_HAZARD = 1 << 23;
    }
}

/// The largest immediate offsets.
#[derive(Clone, Copy, Debug)]
pub struct Reach {
    pub buffer: u32,
    /// Of global and scratch accesses, in both directions.
    pub flat: u32,
    pub scalar: u32,
}

macro_rules! features {
    ($($name:ident)*) => { Features::empty()$(.union(Features::$name))* };
}

const SINCE_RDNA3: Features = features!(
    DUAL_ISSUE HALVES PACKED_LOCAL_IDS SCRATCH_IS_SET_UP ATTRIBUTE_RING FREES_VGPRS CMPX_PERMLANE_HAZARD
);
const GFX11: Features = SINCE_RDNA3.union(features!(IEEE_MODE WAVE64_HAZARDS RING_STORE_HAZARD PAIR_INTERLOCK_HAZARD));

/// In the order of [`Generation`].
const FACTS: [(&str, Features, Reach); 4] = [
    (
        "RDNA2",
        features!(SDWA SHARED_VGPRS IEEE_MODE LANES_ARE_APART),
        Reach { buffer: 0xfff, flat: 0x7ff, scalar: 0xf_ffff },
    ),
    (
        "RDNA3",
        GFX11.union(features!(TRANS_USE_HAZARD FEW_SGPRS_HAZARD)),
        Reach { buffer: 0xfff, flat: 0xfff, scalar: 0xf_ffff },
    ),
    (
        "RDNA3.5",
        GFX11.union(features!(SCALAR_FLOATS EXPORT_PRIORITY_HAZARD)),
        Reach { buffer: 0xfff, flat: 0xfff, scalar: 0xf_ffff },
    ),
    (
        "RDNA4",
        SINCE_RDNA3.union(features!(
            SCALAR_FLOATS SPLIT_COUNTERS SCOPES GROUP_IDS_IN_TTMP WIDE_PERMUTE PAIRS_SHARE_SOURCES SGPR_READ_HAZARD
        )),
        Reach { buffer: 0x7f_ffff, flat: 0x7f_ffff, scalar: 0x7f_ffff },
    ),
];

impl Generation {
    pub const ALL: [Self; 4] = [Self::Rdna2, Self::Rdna3, Self::Rdna35, Self::Rdna4];

    pub const fn name(self) -> &'static str {
        FACTS[self as usize].0
    }

    /// Whether it has any of `features`.
    #[inline]
    pub const fn has(self, features: Features) -> bool {
        FACTS[self as usize].1.intersects(features)
    }

    #[inline]
    pub const fn reach(self) -> Reach {
        FACTS[self as usize].2
    }

    pub const fn with(self, wave: WaveSize) -> Machine {
        Machine { generation: self, wave }
    }

    /// The flags with which an access to memory sees other workgroups, and is seen by them.
    pub fn coherent(self, op: Op) -> Flags {
        match self {
            Self::Rdna4 => Flags::DEVICE_SCOPE,
            Self::Rdna2 if op.has(Traits::STORE) => Flags::GLC,
            _ if !op.has(Traits::LOAD) => Flags::empty(),
            Self::Rdna2 => Flags::GLC | Flags::DLC,
            Self::Rdna3 | Self::Rdna35 => Flags::GLC,
        }
    }
}

impl Machine {
    /// What LLVM's tools need after `-mattr=` to read and write our listings.
    pub fn llvm_features(self) -> String {
        format!("{}+wavefrontsize{}", if self.has(Features::HALVES) { "+real-true16," } else { "" }, self.wave.lanes())
    }

    /// Whether it has any of `features`.
    #[inline]
    pub const fn has(self, features: Features) -> bool {
        self.generation.has(features)
    }
}
