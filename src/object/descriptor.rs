//! The 64 bytes from which the command processor sets up a kernel's waves.

use super::registers::{self, RegisterMap};
use super::{FloatMode, Kernel, ReadError, Stage};
use crate::isa::{Features, Generation, WaveSize};

/// The raw fields, under the names of LLVM's AMDGPUUsage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KernelDescriptor {
    pub group_segment_size: u32,
    pub private_segment_size: u32,
    pub kernarg_size: u32,
    /// From the descriptor to the first instruction, in bytes.
    pub entry_offset: i64,
    pub rsrc3: u32,
    pub rsrc1: u32,
    pub rsrc2: u32,
    pub properties: u16,
}

const RSRC1_FLOAT_MODE_SHIFT: u32 = 12;
const RSRC1_DX10_CLAMP: u32 = 1 << 21;
const RSRC1_WGP_MODE: u32 = 1 << 29;
const RSRC1_MEM_ORDERED: u32 = 1 << 30;
const RSRC1_FORWARD_PROGRESS: u32 = 1 << 31;
const RSRC2_USER_SGPRS_SHIFT: u32 = 1;
const RSRC2_WORKGROUP_ID_SHIFT: usize = 7;
const RSRC2_WORKITEM_ID_SHIFT: u32 = 11;
const RSRC3_PREFETCH_SHIFT: u32 = 4;
const PROPERTY_KERNARG_POINTER: u16 = 1 << 3;
const PROPERTY_WAVE32: u16 = 1 << 10;
const PROPERTY_FLAT_SCRATCH: u16 = 1 << 5;

/// In wave32, gfx1100 and gfx1102 set up a wave's SGPRs rightly only if there are at least 16 (LLVM's
/// `UserSGPRInit16Bug`). The workgroup's x, or a fragment shader's primitive mask, is the sixteenth.
pub const PADDED_USER_SGPRS: u16 = 15;

/// How many SGPRs precede the workgroup's id. They start with the address of the kernarg segment.
pub fn user_sgprs(generation: Generation) -> u16 {
    match generation {
        // The address of the scratch memory follows.
        Generation::Rdna2 => 4,
        _ if generation.has(Features::FEW_SGPRS_HAZARD) => PADDED_USER_SGPRS,
        _ => 2,
    }
}

pub(super) const SHARED_VGPR_BLOCK: u16 = 8;
const MOST_PREFETCH_LINES: usize = 63;

/// The size of a line of the instruction cache.
pub(super) const CACHE_LINE: usize = 128;

/// The unit in which `rsrc1` counts VGPRs.
pub(super) fn vgpr_block(wave: WaveSize) -> u32 {
    256 / wave.lanes()
}

pub(super) fn prefetch_lines(code_bytes: usize) -> u32 {
    code_bytes.div_ceil(CACHE_LINE).min(MOST_PREFETCH_LINES) as u32
}

impl KernelDescriptor {
    pub const SIZE: usize = 64;

    pub(super) fn new(kernel: &Kernel, entry_offset: i64, code_bytes: usize) -> Self {
        let vgpr_blocks = u32::from(kernel.vgprs.max(1)).div_ceil(vgpr_block(kernel.wave));
        let (generation, when) = (kernel.gpu.generation(), |holds: bool, bits: u32| if holds { bits } else { 0 });
        let workgroup_ids: u32 = (0..3).map(|axis| u32::from(kernel.workgroup_ids[axis]) << axis).sum();
        Self {
            group_segment_size: kernel.lds_bytes,
            private_segment_size: kernel.scratch_bytes,
            kernarg_size: kernel.kernarg_size,
            entry_offset,
            rsrc3: when(generation >= Generation::Rdna3, prefetch_lines(code_bytes) << RSRC3_PREFETCH_SHIFT)
                | u32::from(kernel.shared_vgprs / SHARED_VGPR_BLOCK),
            rsrc1: (vgpr_blocks - 1)
                | u32::from(kernel.float_mode.bits()) << RSRC1_FLOAT_MODE_SHIFT
                | when(generation.has(Features::IEEE_MODE), RSRC1_DX10_CLAMP)
                | RSRC1_MEM_ORDERED
                | RSRC1_FORWARD_PROGRESS,
            rsrc2: u32::from(kernel.scratch_bytes > 0)
                | u32::from(user_sgprs(generation)) << RSRC2_USER_SGPRS_SHIFT
                | workgroup_ids << RSRC2_WORKGROUP_ID_SHIFT
                | u32::from(kernel.workitem_dimensions.saturating_sub(1)) << RSRC2_WORKITEM_ID_SHIFT,
            properties: PROPERTY_KERNARG_POINTER
                | if generation.has(Features::SCRATCH_IS_SET_UP) { 0 } else { PROPERTY_FLAT_SCRATCH }
                | if kernel.wave == WaveSize::W32 { PROPERTY_WAVE32 } else { 0 },
        }
    }

    /// The descriptor that would give a wave the registers and the mode of a graphics stage.
    pub(super) fn from_registers(stage: Stage, map: &RegisterMap) -> Result<Self, ReadError> {
        use registers::*;
        let [rsrc1, rsrc2] = stage.resources(map)?;
        let (wave32, is_wgp_mode, lds_bytes) = match stage {
            Stage::Vertex => (GS_W32_EN, WGP_MODE.is_set(map), 512 * LDS_SIZE.get(map)),
            _ => (PS_W32_EN, false, 1024 * EXTRA_LDS_SIZE.get(map)),
        };
        let shared_bits = [VGPRS, FLOAT_MODE, DX10_CLAMP, IEEE_MODE].map(|field| field.with(u32::MAX));
        Ok(Self {
            group_segment_size: lds_bytes,
            private_segment_size: 0,
            kernarg_size: 0,
            entry_offset: 0,
            rsrc3: SHARED_VGPR_CNT.of(rsrc2),
            rsrc1: rsrc1 & shared_bits.iter().sum::<u32>() | if is_wgp_mode { RSRC1_WGP_MODE } else { 0 },
            rsrc2: SCRATCH_EN.of(rsrc2),
            properties: if wave32.is_set(map) { PROPERTY_WAVE32 } else { 0 },
        })
    }

    /// How many VGPRs a wave gets.
    pub fn vgprs(&self) -> u16 {
        ((registers::VGPRS.of(self.rsrc1) + 1) * vgpr_block(self.wave())) as u16
    }

    /// How many more the halves of a wave64 share.
    pub fn shared_vgprs(&self) -> u16 {
        (self.rsrc3 & 15) as u16 * SHARED_VGPR_BLOCK
    }

    pub fn wave(&self) -> WaveSize {
        if self.properties & PROPERTY_WAVE32 != 0 { WaveSize::W32 } else { WaveSize::W64 }
    }

    pub fn float_mode(&self) -> FloatMode {
        FloatMode::from_bits((self.rsrc1 >> RSRC1_FLOAT_MODE_SHIFT) as u8)
    }

    pub fn workgroup_ids(&self) -> [bool; 3] {
        std::array::from_fn(|axis| self.rsrc2 >> (RSRC2_WORKGROUP_ID_SHIFT + axis) & 1 != 0)
    }

    pub fn workitem_dimensions(&self) -> u8 {
        (self.rsrc2 >> RSRC2_WORKITEM_ID_SHIFT & 3).min(2) as u8 + 1
    }

    pub(super) fn to_bytes(self) -> [u8; Self::SIZE] {
        let mut bytes = [0; Self::SIZE];
        let mut put = |at: usize, field: &[u8]| bytes[at..][..field.len()].copy_from_slice(field);
        put(0, &self.group_segment_size.to_le_bytes());
        put(4, &self.private_segment_size.to_le_bytes());
        put(8, &self.kernarg_size.to_le_bytes());
        put(16, &self.entry_offset.to_le_bytes());
        put(44, &self.rsrc3.to_le_bytes());
        put(48, &self.rsrc1.to_le_bytes());
        put(52, &self.rsrc2.to_le_bytes());
        put(56, &self.properties.to_le_bytes());
        bytes
    }

    pub(super) fn from_bytes(bytes: &[u8; Self::SIZE]) -> Self {
        let dword = |at: usize| u32::from_le_bytes(bytes.as_chunks().0[at / 4]);
        Self {
            group_segment_size: dword(0),
            private_segment_size: dword(4),
            kernarg_size: dword(8),
            entry_offset: i64::from(dword(20)) << 32 | i64::from(dword(16)),
            rsrc3: dword(44),
            rsrc1: dword(48),
            rsrc2: dword(52),
            properties: dword(56) as u16,
        }
    }
}
