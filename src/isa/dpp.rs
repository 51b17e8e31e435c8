//! The lane patterns of DPP16. A row is 16 lanes.

/// Which lane each lane takes its first source from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dpp {
    /// Four selectors of two bits, within each four lanes.
    QuadPerm(u8),
    RowShiftLeft(u8),
    RowShiftRight(u8),
    RowRotateRight(u8),
    RowMirror,
    RowHalfMirror,
    RowShare(u8),
    RowXor(u8),
}

impl Dpp {
    pub const fn from_control(control: u16) -> Option<Dpp> {
        let amount = control as u8 & 15;
        Some(match control {
            0..=0xff => Dpp::QuadPerm(control as u8),
            0x101..=0x10f => Dpp::RowShiftLeft(amount),
            0x111..=0x11f => Dpp::RowShiftRight(amount),
            0x121..=0x12f => Dpp::RowRotateRight(amount),
            0x140 => Dpp::RowMirror,
            0x141 => Dpp::RowHalfMirror,
            0x150..=0x15f => Dpp::RowShare(amount),
            0x160..=0x16f => Dpp::RowXor(amount),
            _ => return None,
        })
    }
}
