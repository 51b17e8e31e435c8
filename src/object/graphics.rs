//! What a draw needs to know about a vertex or a fragment shader. Each field stands for a hardware register's.

use crate::isa::Generation;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stage {
    #[default]
    Compute,
    /// An NGG primitive shader, which passes its primitives through.
    Vertex,
    Fragment,
}

impl Stage {
    pub fn name(self) -> &'static str {
        match self {
            Stage::Compute => "compute",
            Stage::Vertex => "vertex",
            Stage::Fragment => "fragment",
        }
    }

    /// The SGPR that gets the first word of user data.
    pub fn first_user_sgpr(self) -> u16 {
        if self == Stage::Vertex { 8 } else { 0 }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Graphics {
    /// One for each user SGPR.
    pub user_data: Vec<UserData>,
    /// A vertex shader's parameters in the attribute ring, or a fragment shader's attributes, by their index.
    pub varyings: Vec<Varying>,
    pub vertex: VertexState,
    pub fragment: FragmentState,
}

impl Graphics {
    pub const MOST_USER_DATA: usize = 32;
    pub const MOST_VARYINGS: usize = 32;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UserData {
    Unused,
    /// The dword of the argument segment that has this index.
    Argument(u32),
    /// The halves of the argument segment's address.
    ArgumentsLow,
    ArgumentsHigh,
    /// The halves of the address of all scratch memory, where a wave sets up its own.
    ScratchLow,
    ScratchHigh,
    BaseVertex,
    BaseInstance,
    DrawIndex,
    ViewIndex,
}

/// Four dwords that pass from the vertices to the fragments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Varying {
    pub meaning: Meaning,
    /// A bit for each dword that is written, or read.
    pub components: u8,
    /// Of an attribute: the provoking vertex's bits arrive as they are.
    pub flat: bool,
}

/// By this a driver matches an attribute with a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Meaning {
    Location(u8),
    /// Clip distances 0 to 3, or 4 to 7.
    ClipDistances(u8),
    CullDistances(u8),
    /// In component 0. It is a parameter of the primitive, and comes after those of the vertices.
    PrimitiveId,
    /// In component 0.
    ViewportIndex,
    /// In components 0 and 1. The rasterizer makes it.
    PointCoord,
}

/// The position exports are numbered without gaps: the position; point size, layer and viewport, if any is written;
/// then the clip and after them the cull distances, four to an export.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct VertexState {
    pub clip_distances: u8,
    pub cull_distances: u8,
    pub writes_point_size: bool,
    pub writes_layer: bool,
    pub writes_viewport: bool,
    /// A VGPR gets the instance, counted from the draw's first.
    pub reads_instance: bool,
    pub reads_primitive_id: bool,
}

/// The VGPRs in which a vertex shader's inputs arrive. `v0` has the primitive.
#[derive(Clone, Copy)]
pub struct VertexInputs {
    pub primitive_id: u16,
    pub vertex: u16,
    pub instance: u16,
    /// The distance between the indices of a primitive's vertices, each of which ends with its edge flag.
    pub index_bits: u32,
}

impl VertexInputs {
    pub fn of(generation: Generation) -> Self {
        match generation {
            Generation::Rdna4 => Self { primitive_id: 1, vertex: 3, instance: 4, index_bits: 9 },
            _ => Self { primitive_id: 2, vertex: 5, instance: 8, index_bits: 10 },
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FragmentState {
    pub inputs: PixelInputs,
    pub targets: [ColorTarget; FragmentState::MOST_TARGETS],
    pub flags: FragmentFlags,
    pub depth_change: DepthChange,
}

impl FragmentState {
    pub const MOST_TARGETS: usize = 8;

    pub fn depth_format(&self, generation: Generation) -> ExportFormat {
        // With a depth export, RDNA3 and later take the alpha for the coverage from there.
        let has_alpha = generation != Generation::Rdna2 && self.targets[0].channels & 8 != 0;
        match self.flags {
            flags if flags.contains(FragmentFlags::WRITES_SAMPLE_MASK) => ExportFormat::Abgr32,
            flags if flags.contains(FragmentFlags::WRITES_STENCIL) && has_alpha => ExportFormat::Abgr32,
            flags if flags.contains(FragmentFlags::WRITES_STENCIL) => ExportFormat::Gr32,
            flags if flags.contains(FragmentFlags::WRITES_DEPTH) && has_alpha => ExportFormat::Ar32,
            flags if flags.contains(FragmentFlags::WRITES_DEPTH) => ExportFormat::R32,
            _ => ExportFormat::Zero,
        }
    }

    /// The dword of the depth export that repeats the first colour's alpha.
    pub fn alpha_in_depth_export(&self, generation: Generation) -> Option<usize> {
        match self.depth_format(generation) {
            ExportFormat::Ar32 => Some(1),
            ExportFormat::Abgr32 if generation != Generation::Rdna2 && self.targets[0].channels & 8 != 0 => Some(3),
            _ => None,
        }
    }
}

bitflags::bitflags! {
    /// `SPI_PS_INPUT_ENA` and `SPI_PS_INPUT_ADDR`. Those that are set arrive from `v0` on, in this order.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct PixelInputs: u16 {
        const PERSPECTIVE_SAMPLE = 1;
        const PERSPECTIVE_CENTER = 1 << 1;
        const PERSPECTIVE_CENTROID = 1 << 2;
        const PULL_MODEL = 1 << 3;
        const LINEAR_SAMPLE = 1 << 4;
        const LINEAR_CENTER = 1 << 5;
        const LINEAR_CENTROID = 1 << 6;
        const LINE_STIPPLE = 1 << 7;
        const POSITION_X = 1 << 8;
        const POSITION_Y = 1 << 9;
        const POSITION_Z = 1 << 10;
        const POSITION_W = 1 << 11;
        const FRONT_FACE = 1 << 12;
        const ANCILLARY = 1 << 13;
        const SAMPLE_COVERAGE = 1 << 14;
        const POSITION_FIXED = 1 << 15;
    }
}

impl PixelInputs {
    /// The barycentrics that come as a pair, i and j.
    pub const PAIRS: Self = Self::from_bits_retain(0b111_0111);

    /// How many VGPRs these inputs fill.
    pub fn vgprs(self) -> u16 {
        let pull_model = 2 * u32::from(self.contains(Self::PULL_MODEL));
        (self.bits().count_ones() + (self & Self::PAIRS).bits().count_ones() + pull_model) as u16
    }

    /// The first VGPR of one of these inputs.
    pub fn first_vgpr(self, input: Self) -> u16 {
        (self & Self::from_bits_retain(input.bits() - 1)).vgprs()
    }
}

/// What the shader exports for one attachment. Exports are numbered without gaps, over the targets that have a format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ColorTarget {
    pub format: ExportFormat,
    /// `CB_SHADER_MASK`: a bit for each of red, green, blue and alpha.
    pub channels: u8,
}

/// `SPI_SHADER_COL_FORMAT`. The discriminants are the hardware's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ExportFormat {
    #[default]
    Zero,
    R32,
    Gr32,
    Ar32,
    Float16,
    Unorm16,
    Snorm16,
    Uint16,
    Sint16,
    Abgr32,
}

impl ExportFormat {
    /// Whether two channels share a dword.
    pub fn has_halves(self) -> bool {
        (Self::Float16 as u8..=Self::Sint16 as u8).contains(&(self as u8))
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct FragmentFlags: u8 {
        /// These three go in the depth export's first, second and third dword.
        const WRITES_DEPTH = 1;
        const WRITES_STENCIL = 1 << 1;
        const WRITES_SAMPLE_MASK = 1 << 2;
        /// Lanes that are not in `exec` at the last export are discarded.
        const DISCARDS = 1 << 3;
        const EARLY_TESTS = 1 << 4;
        /// It must run even if the depth test will fail, unless it asks for early tests.
        const WRITES_MEMORY = 1 << 5;
        /// It runs once for each sample, and its position is the sample's.
        const PER_SAMPLE = 1 << 6;
    }
}

/// How the depth that a shader writes compares with the rasterizer's. The discriminants are the hardware's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DepthChange {
    #[default]
    Any,
    Less,
    Greater,
}
