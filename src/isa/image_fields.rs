//! Where the fields of an image's descriptor lie, and the codes of formats, in each generation.

use super::Generation;

/// A dword, the first bit, and the number of bits.
pub type DescriptorField = (usize, u32, u32);

/// The fields that move. Sizes are less 1.
#[derive(Clone, Copy)]
pub struct ImageFields {
    pub format: DescriptorField,
    /// Without its two low bits, which end dword 1.
    pub width: DescriptorField,
    pub height: DescriptorField,
    /// Or the view's last layer.
    pub depth: DescriptorField,
    pub first_layer: DescriptorField,
    pub first_level: DescriptorField,
    pub last_level: DescriptorField,
    /// Of the whole image.
    pub most_level: DescriptorField,
}

const RDNA3: ImageFields = ImageFields {
    format: (1, 20, 8),
    width: (2, 0, 12),
    height: (2, 14, 14),
    depth: (4, 0, 13),
    first_layer: (4, 16, 13),
    first_level: (3, 12, 4),
    last_level: (3, 16, 4),
    most_level: (1, 16, 4),
};

/// From each of these codes of RDNA3 on, RDNA2's are higher by so much.
const RDNA2_FORMATS: [(u8, u8); 6] = [(0, 0), (30, 6), (31, 12), (34, 14), (64, 64), (67, 65)];

impl Generation {
    pub fn image_fields(self) -> ImageFields {
        match self {
            Self::Rdna2 => ImageFields { format: (1, 20, 9), most_level: (5, 4, 4), ..RDNA3 },
            Self::Rdna3 | Self::Rdna35 => RDNA3,
            Self::Rdna4 => ImageFields {
                format: (1, 17, 8),
                width: (2, 0, 14),
                height: (2, 14, 16),
                depth: (4, 0, 14),
                first_layer: (4, 16, 14),
                first_level: (1, 25, 5),
                last_level: (3, 15, 5),
                most_level: (1, 12, 5),
            },
        }
    }

    /// The bit of a sampler's first dword that also makes a gather cut off its coordinates, where it should round them.
    pub fn gather_truncation(self) -> u32 {
        u32::from(self == Self::Rdna2) << 27
    }

    /// This generation's code for the format that has `code` on RDNA3.
    pub fn format_code(self, code: u8) -> u32 {
        let run = RDNA2_FORMATS.iter().rfind(|run| self == Self::Rdna2 && run.0 <= code);
        u32::from(code) + run.map_or(0, |run| run.1.into())
    }

    /// The inverse of [`Generation::format_code`].
    pub fn common_format_code(self, own: u32) -> Option<u8> {
        let mut candidates = RDNA2_FORMATS.iter().filter_map(|run| u8::try_from(own.checked_sub(run.1.into())?).ok());
        candidates.find(|&code| self.format_code(code) == own)
    }
}
