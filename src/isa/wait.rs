//! The immediates of the wait instructions. A field holds how many operations may still be outstanding.

/// The immediate of `s_waitcnt`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Waitcnt {
    pub vm: u8,
    pub exp: u8,
    pub lgkm: u8,
}

impl Waitcnt {
    /// Waits for nothing: each field at its largest.
    pub const NONE: Self = Self { vm: 63, exp: 7, lgkm: 63 };

    pub const fn pack(self) -> i32 {
        (self.vm as i32) << 10 | (self.lgkm as i32) << 4 | self.exp as i32
    }

    pub const fn unpack(imm: i32) -> Self {
        Self { vm: (imm >> 10) as u8 & 63, exp: imm as u8 & 7, lgkm: (imm >> 4) as u8 & 63 }
    }
}

/// The immediate of `s_waitcnt_depctr`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Depctr {
    /// VALU writes of VGPRs.
    pub va_vdst: u8,
    /// VALU writes of SGPRs.
    pub va_sdst: u8,
    /// VALU reads of SGPRs.
    pub va_ssrc: u8,
    pub hold_cnt: u8,
    /// Memory instructions' reads of VGPRs.
    pub vm_vsrc: u8,
    /// VALU writes of `vcc`.
    pub va_vcc: u8,
    /// SALU writes of SGPRs.
    pub sa_sdst: u8,
}

impl Depctr {
    /// Waits for nothing: each field at its largest.
    pub const NONE: Self = Self::unpack(0xffff);

    /// Bits 6:5 mean nothing, and are set.
    pub const fn pack(self) -> i32 {
        (self.va_vdst as i32) << 12
            | (self.va_sdst as i32) << 9
            | (self.va_ssrc as i32) << 8
            | (self.hold_cnt as i32) << 7
            | 0x60
            | (self.vm_vsrc as i32) << 2
            | (self.va_vcc as i32) << 1
            | self.sa_sdst as i32
    }

    pub const fn unpack(imm: i32) -> Self {
        Self {
            va_vdst: (imm >> 12) as u8 & 15,
            va_sdst: (imm >> 9) as u8 & 7,
            va_ssrc: (imm >> 8) as u8 & 1,
            hold_cnt: (imm >> 7) as u8 & 1,
            vm_vsrc: (imm >> 2) as u8 & 7,
            va_vcc: (imm >> 1) as u8 & 1,
            sa_sdst: imm as u8 & 1,
        }
    }
}
