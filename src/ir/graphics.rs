//! The immediates of the operations on images, attributes and exports.

use super::AtomicKind;
use crate::isa::{Dim, Takes};
use crate::object::Meaning;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageKind {
    Sample,
    /// Of this component.
    Gather(u8),
    /// The clamped and the unclamped level.
    LevelQuery,
    Load,
    /// A vertex attribute at a byte offset, in a buffer format. Format 0 stands for plain dwords.
    VertexFetch {
        location: u8,
        offset: u8,
        format: u8,
    },
    Store,
    Atomic(AtomicKind),
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct ImageFlags: u8 {
        /// Nothing writes the image while the shader runs.
        const READ_ONLY = 1;
        const COHERENT = 1 << 1;
        /// An atomic of 64 bits.
        const WIDE = 1 << 2;
        /// The channels are floats.
        const FLOATS = 1 << 3;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageAccess {
    pub kind: ImageKind,
    /// `None` for a buffer.
    pub dim: Option<Dim>,
    pub takes: Takes,
    pub flags: ImageFlags,
}

impl ImageAccess {
    pub fn imm(self) -> u64 {
        let location = if let ImageKind::VertexFetch { location, .. } = self.kind { location } else { 0 };
        let [kind, first, second] = match self.kind {
            ImageKind::Sample => [0, 0, 0],
            ImageKind::Gather(component) => [1, component, 0],
            ImageKind::LevelQuery => [2, 0, 0],
            ImageKind::Load => [3, 0, 0],
            ImageKind::VertexFetch { offset, format, .. } => [4, offset, format],
            ImageKind::Store => [5, 0, 0],
            ImageKind::Atomic(kind) => [6, kind as u8, 0],
        };
        let dim = self.dim.map_or(u8::MAX, |dim| dim as u8);
        u64::from_le_bytes([kind, first, second, dim, self.takes.bits(), self.flags.bits(), location, 0])
    }

    pub fn from_imm(imm: u64) -> Self {
        let [kind, first, second, dim, takes, flags, location, _] = imm.to_le_bytes();
        let kind = match kind {
            0 => ImageKind::Sample,
            1 => ImageKind::Gather(first),
            2 => ImageKind::LevelQuery,
            3 => ImageKind::Load,
            4 => ImageKind::VertexFetch { location, offset: first, format: second },
            5 => ImageKind::Store,
            _ => ImageKind::Atomic(AtomicKind::ALL[usize::from(first)]),
        };
        let dim = Dim::ALL.get(usize::from(dim)).copied();
        Self { kind, dim, takes: Takes::from_bits_retain(takes), flags: ImageFlags::from_bits_retain(flags) }
    }

    pub fn has_sampler(self) -> bool {
        matches!(self.kind, ImageKind::Sample | ImageKind::Gather(_) | ImageKind::LevelQuery)
    }

    /// How many dwords it gives.
    pub fn channels(self) -> usize {
        match self.kind {
            ImageKind::Store => 0,
            ImageKind::Atomic(_) => 1 + usize::from(self.flags.contains(ImageFlags::WIDE)),
            ImageKind::LevelQuery => 2,
            _ => 4,
        }
    }

    /// Whether the hardware takes the level from the differences within each quad.
    pub fn needs_quads(self) -> bool {
        self.has_sampler() && !self.takes.intersects(Takes::GRADIENTS | Takes::LOD)
    }
}

/// One dword of a fragment shader's input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attribute {
    pub meaning: Meaning,
    pub component: u8,
    pub flat: bool,
    /// For a `Parameter`: 0 for the first vertex's value, 1 and 2 for the others' differences from it.
    pub vertex: u8,
}

impl Attribute {
    pub fn imm(self) -> u64 {
        let [meaning, index] = match self.meaning {
            Meaning::Location(index) => [0, index],
            Meaning::ClipDistances(index) => [1, index],
            Meaning::CullDistances(index) => [2, index],
            Meaning::PrimitiveId => [3, 0],
            Meaning::ViewportIndex => [4, 0],
            Meaning::PointCoord => [5, 0],
        };
        u64::from_le_bytes([meaning, index, self.component, self.flat.into(), self.vertex, 0, 0, 0])
    }

    pub fn from_imm(imm: u64) -> Self {
        Self::try_from_imm(imm).expect("the immediate of an attribute")
    }

    pub fn try_from_imm(imm: u64) -> Option<Self> {
        use Meaning::*;
        let [meaning, index, component, flat, vertex, ..] = imm.to_le_bytes();
        let meanings =
            [Location(index), ClipDistances(index), CullDistances(index), PrimitiveId, ViewportIndex, PointCoord];
        Some(Self { meaning: *meanings.get(usize::from(meaning))?, component, flat: flat != 0, vertex })
    }
}

/// The immediate of a `Derivative`.
pub mod derivative {
    pub const ALONG_Y: u64 = 1;
    /// Each row or column of the quad has its own.
    pub const FINE: u64 = 2;
}

/// The immediate of a `Cube`.
pub mod cube {
    pub const FACE: u64 = 0;
    pub const S: u64 = 1;
    pub const T: u64 = 2;
    /// Twice the coordinate of the largest magnitude.
    pub const MAJOR: u64 = 3;
}

/// The immediate of a `PackPair`. Floats round towards zero, and integers saturate.
pub mod pack {
    pub const FLOATS: u64 = 0;
    pub const UNSIGNED: u64 = 1;
    pub const SIGNED: u64 = 2;
}

/// In place of a target: asks for room for the vertices and primitives that its argument counts.
pub const ALLOCATION_REQUEST: u64 = 0xff;

/// Marks the last export of its kind, in an `Export`'s immediate.
pub const EXPORT_DONE: u64 = 1 << 8;

/// The immediate of a `ReadFirst` whose lane the shader can see, so that helper lanes must take part.
pub const WITH_HELPERS: u64 = 1;
