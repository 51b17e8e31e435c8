//! Samplers and their descriptors. All discriminants are the hardware's.

use super::field;
use crate::isa::Generation;
use crate::sim::Cause;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Filter {
    #[default]
    Nearest,
    Linear,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AddressMode {
    #[default]
    Repeat,
    MirroredRepeat,
    ClampToEdge,
    MirrorClampToEdge,
    ClampToBorder = 6,
}

/// In floats or integers, as the image's format has it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BorderColor {
    #[default]
    TransparentBlack,
    OpaqueBlack,
    OpaqueWhite,
}

/// The discriminants have a bit for each of less, equal and greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CompareOp {
    #[default]
    Never,
    Less,
    Equal,
    LessOrEqual,
    Greater,
    NotEqual,
    GreaterOrEqual,
    Always,
}

impl CompareOp {
    pub const ALL: [Self; 8] = {
        use CompareOp::*;
        [Never, Less, Equal, LessOrEqual, Greater, NotEqual, GreaterOrEqual, Always]
    };

    pub fn holds<T: PartialOrd>(self, reference: T, stored: T) -> bool {
        match reference.partial_cmp(&stored) {
            Some(order) => self as u8 >> (order as i8 + 1) & 1 != 0,
            None => matches!(self, Self::NotEqual | Self::Always),
        }
    }
}

/// How a linear filter combines its texels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reduction {
    #[default]
    Average,
    Min,
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sampler {
    pub mag_filter: Filter,
    pub min_filter: Filter,
    /// `None` keeps to the view's first level.
    pub mip_filter: Option<Filter>,
    pub address_modes: [AddressMode; 3],
    pub border: BorderColor,
    /// For the instructions that compare.
    pub compare: CompareOp,
    pub reduction: Reduction,
    /// The descriptor keeps eight bits of each one's fraction.
    pub min_lod: f32,
    pub max_lod: f32,
    pub lod_bias: f32,
    pub unnormalized: bool,
    /// A filter reaches over the edge of a cube's face into the next.
    pub seamless: bool,
}

impl Default for Sampler {
    /// Takes the nearest texel of the nearest level, and repeats.
    fn default() -> Self {
        Self {
            mag_filter: Filter::Nearest,
            min_filter: Filter::Nearest,
            mip_filter: Some(Filter::Nearest),
            address_modes: Default::default(),
            border: BorderColor::default(),
            compare: CompareOp::default(),
            reduction: Reduction::default(),
            min_lod: 0.0,
            max_lod: 15.0,
            lod_bias: 0.0,
            unnormalized: false,
            seamless: true,
        }
    }
}

fn level_bits(generation: Generation) -> u32 {
    if generation == Generation::Rdna4 { 13 } else { 12 }
}

impl Sampler {
    pub fn to_words(self, generation: Generation) -> [u32; 4] {
        let [u, v, w] = self.address_modes.map(|mode| mode as u32);
        let truncates = self.mag_filter == Filter::Nearest && self.min_filter == Filter::Nearest;
        let fixed = |value: f32, least: f32, most: f32| (value.clamp(least, most) * 256.0) as i32 as u32;
        let last_level = if generation == Generation::Rdna4 { 17.0 } else { 15.0 };
        [
            u | v << 3
                | w << 6
                | (self.compare as u32) << 12
                | u32::from(self.unnormalized) << 15
                | u32::from(truncates) << 27
                | u32::from(!self.seamless) << 28
                | (self.reduction as u32) << 29,
            fixed(self.min_lod, 0.0, last_level) | fixed(self.max_lod, 0.0, last_level) << level_bits(generation),
            fixed(self.lod_bias, -32.0, 31.0) & 0x3fff
                | (self.mag_filter as u32) << 20
                | (self.min_filter as u32) << 22
                | self.mip_filter.map_or(0, |filter| filter as u32 + 1) << 26,
            (self.border as u32) << 30,
        ]
    }

    pub fn from_words(words: [u32; 4], generation: Generation) -> Result<Self, Cause> {
        use {AddressMode::*, BorderColor::*, Filter::*, Reduction::*};
        fn pick<T: Copy>(choices: &[T], code: u32, others: &'static str) -> Result<T, Cause> {
            choices.get(code as usize).copied().ok_or(Cause::Unsupported(others))
        }
        let mode = |axis: u32| match field(words[0], 3 * axis, 3) {
            6 => Ok(ClampToBorder),
            code => pick(&[Repeat, MirroredRepeat, ClampToEdge, MirrorClampToEdge], code, "this address mode"),
        };
        let filter = |first| pick(&[Nearest, Linear], field(words[2], first, 2), "anisotropic filtering");
        Ok(Self {
            mag_filter: filter(20)?,
            min_filter: filter(22)?,
            mip_filter: pick(&[None, Some(Nearest), Some(Linear)], field(words[2], 26, 2), "this mipmap filter")?,
            address_modes: [mode(0)?, mode(1)?, mode(2)?],
            border: pick(&[TransparentBlack, OpaqueBlack, OpaqueWhite], words[3] >> 30, "custom border colours")?,
            compare: CompareOp::ALL[field(words[0], 12, 3) as usize],
            reduction: pick(&[Average, Min, Max], field(words[0], 29, 2), "this filter mode")?,
            min_lod: field(words[1], 0, level_bits(generation)) as f32 / 256.0,
            max_lod: field(words[1], level_bits(generation), level_bits(generation)) as f32 / 256.0,
            lod_bias: ((words[2] << 18) as i32 >> 18) as f32 / 256.0,
            unnormalized: field(words[0], 15, 1) != 0,
            seamless: field(words[0], 28, 1) == 0,
        })
    }
}
