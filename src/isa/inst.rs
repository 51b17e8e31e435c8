//! One machine instruction with its registers assigned.

use super::{Format, Op};

/// An operand, as RDNA3's 9-bit source code. The first register stands for a tuple.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reg(pub u16);

impl Reg {
    pub const VCC: Reg = Reg(106);
    pub const VCC_HI: Reg = Reg(107);
    /// On RDNA4, the workgroup's y and z, the wave's index from bit 25, and the workgroup's x.
    pub const TTMP7: Reg = Reg(115);
    pub const TTMP8: Reg = Reg(116);
    pub const TTMP9: Reg = Reg(117);
    pub const NULL: Reg = Reg(124);
    pub const M0: Reg = Reg(125);
    pub const EXEC: Reg = Reg(126);
    pub const EXEC_HI: Reg = Reg(127);
    /// The inline constant 0.
    pub const ZERO: Reg = Reg(128);
    /// The inline constant -1, which has every bit set.
    pub const ONES: Reg = Reg(193);
    /// SCC as a source: 0 or 1.
    pub const SCC: Reg = Reg(253);
    /// The value is [`Inst::literal`].
    pub const LITERAL: Reg = Reg(255);
    /// No operand; `off` in an address.
    pub const NONE: Reg = Reg(254);
    /// Selects bits 31:16 of a register, in an operand of 16 bits.
    const HIGH_HALF: u16 = 512;

    pub const fn sgpr(index: u16) -> Reg {
        Reg(index)
    }

    pub const fn vgpr(index: u16) -> Reg {
        Reg(256 + index)
    }

    pub const fn high_half(self) -> Reg {
        Reg(self.0 | Self::HIGH_HALF)
    }

    pub const fn is_high_half(self) -> bool {
        self.0 & Self::HIGH_HALF != 0
    }

    /// The 9-bit source code, without the half.
    pub const fn code(self) -> u16 {
        self.0 & 511
    }

    /// The number of a VGPR.
    pub const fn index(self) -> u16 {
        self.0 & 255
    }

    pub const fn is_vgpr(self) -> bool {
        self.0 & 256 != 0
    }

    /// An SGPR or a special scalar register.
    pub const fn is_scalar(self) -> bool {
        self.code() < 128
    }

    /// Something that holds a value: not a constant, `NULL` or `NONE`.
    pub const fn is_register(self) -> bool {
        self.is_vgpr() || (self.is_scalar() && self.code() != Self::NULL.0)
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Flags: u16 {
        const CLAMP = 1;
        /// On RDNA4, this and the next two are the bits of the temporal hint.
        const GLC = 1 << 1;
        const SLC = 1 << 2;
        const DLC = 1 << 3;
        /// A buffer access has a byte offset in its address register.
        const OFFEN = 1 << 4;
        /// A buffer access has an index in its address register.
        const IDXEN = 1 << 5;
        /// [`Mods::imm`] holds `dpp_ctrl | bank_mask << 16 | row_mask << 20`.
        const DPP16 = 1 << 6;
        /// [`Mods::imm`] holds eight lane selectors of three bits.
        const DPP8 = 1 << 7;
        const BOUND_CTRL = 1 << 8;
        const FETCH_INACTIVE = 1 << 9;
        /// Keeps the VOP3 form where a shorter one exists. Only decoded instructions have it.
        const VOP3 = 1 << 10;
        /// An image's addresses are not a tuple: [`Inst::literal`] numbers the VGPRs after the first, a byte each.
        const NSA = 1 << 11;
        /// An image's coordinates count texels.
        const UNORM = 1 << 12;
        /// An image's coordinates, level and bias have 16 bits.
        const A16 = 1 << 13;
        /// An image's channels have 16 bits, two to a register.
        const D16 = 1 << 14;
        /// The last export of its kind.
        const DONE = 1 << 15;
        /// For the emitter alone: a vector instruction issues together with the next.
        const DUAL = Self::DONE.bits();

        /// [`Mods::imm`] holds the [parts](super::Part) of a vector instruction's operands.
        const SDWA = Self::OFFEN.bits();
        /// How far an access on RDNA4 is coherent: in the shader engine, the device, or with both, the system.
        const ENGINE_SCOPE = Self::BOUND_CTRL.bits();
        const DEVICE_SCOPE = Self::FETCH_INACTIVE.bits();
        /// With `NSA`: no addresses form a tuple. Only decoded instructions have it.
        const SCATTERED = Self::VOP3.bits();
        /// Either makes a load coherent.
        const COHERENT = Self::GLC.bits() | Self::DEVICE_SCOPE.bits();
        /// An export on RDNA2 has two 16-bit channels in each of its first two VGPRs.
        const COMPRESSED = Self::D16.bits();
        /// An export on RDNA2 tells with `exec` which fragments live.
        const VALID_MASK = Self::A16.bits();
        /// A parameter load on RDNA4 waits until memory instructions have read their VGPRs.
        const AWAITS_READS = Self::GLC.bits();
    }
}

/// The fields of an instruction that are not registers. Masks have a bit for each source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mods {
    /// SIMM16, a memory offset (`offset0 | offset1 << 8` for two addresses), or the DPP control.
    pub imm: i32,
    pub flags: Flags,
    /// `neg_lo` in packed instructions.
    pub neg: u8,
    /// `neg_hi` in packed instructions.
    pub abs: u8,
    /// For operands that are 32 bits wide; one of 16 bits names its half with [`Reg::high_half`].
    pub opsel: u8,
    /// As the hardware has it: a packed instruction that swizzles nothing sets the bit of each source.
    pub opsel_hi: u8,
    pub omod: u8,
}

impl Mods {
    /// The DPP control with which each lane reads itself.
    pub const SAME_LANE: u32 = 0xe4;

    /// Lanes outside `rows`, and those whose source lies outside their row, are not written.
    pub fn dpp(control: u32, rows: u32) -> Self {
        Self { imm: (control | 0xf << 16 | rows << 20) as i32, flags: Flags::DPP16, ..Self::default() }
    }
}

/// The operands stand in fixed places, whatever the encoding:
///
/// | Kind | `dst` | `sdst` | `src` |
/// |---|---|---|---|
/// | SALU, VALU | result (a compare's mask; `NONE` for `v_cmpx`) | carry out | sources, then a mask or carry in; `vcc` is spelled out |
/// | SMEM | data | | base, offset register or `NULL` |
/// | buffer | loaded data | | descriptor, address or `NONE`, scalar offset, stored data |
/// | global, scratch | loaded data | | address or `NONE`, scalar address or `NONE`, stored data |
/// | LDS | loaded data | | address, data, second data |
/// | image | loaded data | | descriptor, first address, sampler or `NONE`, stored data |
/// | export | | | four VGPRs, or `NONE` for a channel that is off |
///
/// | Kind | [`Mods::imm`] |
/// |---|---|
/// | typed buffer | `offset \| format << 16` |
/// | image | [`Image::to_imm`](super::Image::to_imm) |
/// | export | a target of [`export`](super::export) |
/// | `lds_param_load` | `attribute * 4 + channel \| wait_vdst << 8` |
/// | `v_interp` | `wait_exp`; on RDNA2, `attribute * 4 + channel \| vertex << 8` |
/// | `s_waitcnt` | [`Waitcnt::pack`](super::Waitcnt::pack), in any generation |
///
/// Accumulating forms (`v_fmac`, `v_fmaak`, `v_fmamk`) list their sources as `v_fma` does. `v_div_fmas` has `vcc`
/// in `src[3]`. A SOPK instruction has its register in `dst` if it writes it, else in `src[0]`. An atomic on a
/// buffer or an image returns its value in the registers of its data. `v_permlane16` takes
/// `FETCH_INACTIVE` and `BOUND_CTRL` as flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inst {
    pub op: Op,
    pub dst: Reg,
    pub sdst: Reg,
    pub src: [Reg; 4],
    pub literal: u32,
    pub mods: Mods,
}

impl Inst {
    /// An instruction with no modifiers.
    pub fn new<const N: usize>(op: Op, dst: Reg, sources: [Reg; N]) -> Self {
        let mut src = [Reg::NONE; 4];
        src[..N].copy_from_slice(&sources);
        Self { op, dst, sdst: Reg::NONE, src, literal: 0, mods: Mods::default() }
    }

    /// An instruction whose only operand is an immediate.
    pub fn immediate(op: Op, imm: i32) -> Self {
        Self { mods: Mods { imm, ..Mods::default() }, ..Self::new(op, Reg::NONE, []) }
    }

    #[inline]
    pub fn buffer_offset(&self) -> u32 {
        self.mods.imm as u32 & if self.op.format() == Format::Mtbuf { 0xffff } else { u32::MAX }
    }

    /// Whether a load goes past the caches that other workgroups do not share.
    #[inline]
    pub fn is_coherent(&self) -> bool {
        self.mods.flags.intersects(Flags::COHERENT)
    }

    /// The format that a typed buffer access names.
    pub fn buffer_format(&self) -> u32 {
        self.mods.imm as u32 >> 16
    }

    /// What `lds_param_load` loads: the attribute times four, plus the channel.
    pub fn parameter(&self) -> u32 {
        self.mods.imm as u32 & 255
    }

    /// How many VALU results may be outstanding when `lds_param_load` issues.
    pub fn wait_vdst(&self) -> u8 {
        (self.mods.imm >> 8) as u8
    }

    pub fn set_wait_vdst(&mut self, count: u8) {
        self.mods.imm = self.parameter() as i32 | i32::from(count) << 8;
    }
}
