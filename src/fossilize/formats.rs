//! The numbers of `VkFormat`.

use std::{collections::HashMap, sync::LazyLock};

use anyhow::Result;

use crate::{Format, error::error};

/// A number, its format, and how many go on from there in the order of [`Format::all`].
const RUNS: [(u32, &str, usize); 14] = [
    (1, "R4G4_UNORM_PACK8", 3),
    (4, "R5G6B5_UNORM_PACK16", 5),
    (9, "R8_UNORM", 49),
    (58, "A2R10G10B10_UNORM_PACK32", 12),
    (70, "R16_UNORM", 28),
    (98, "R32_UINT", 12),
    (110, "R64_UINT", 12),
    (122, "B10G11R11_UFLOAT_PACK32", 2),
    (124, "D16_UNORM", 4),
    (128, "D16_UNORM_S8_UINT", 3),
    (1000340000, "A4R4G4B4_UNORM_PACK16", 1),
    (1000340001, "A4B4G4R4_UNORM_PACK16", 1),
    (1000470000, "A1B5G5R5_UNORM_PACK16", 1),
    (1000470001, "A8_UNORM", 1),
];

static FORMATS: LazyLock<HashMap<u32, Format>> = LazyLock::new(|| {
    let run = |(first, name, count): (u32, &str, usize)| {
        let start: Format = name.parse().expect("a format's name");
        (first..).zip(Format::all().skip_while(move |&format| format != start).take(count))
    };
    RUNS.into_iter().flat_map(run).collect()
});

pub fn format(number: u32) -> Result<Format> {
    let unknown = || error!(Unsupported, "the VkFormat {number}");
    Ok(*FORMATS.get(&number).ok_or_else(unknown)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_format_has_one_number_and_each_run_ends_where_vulkan_says() {
        assert!(Format::all().all(|format| FORMATS.values().filter(|&&numbered| numbered == format).count() == 1));
        for (number, name) in [
            (3, "B4G4R4A4_UNORM_PACK16"),
            (8, "A1R5G5B5_UNORM_PACK16"),
            (44, "B8G8R8A8_UNORM"),
            (57, "A8B8G8R8_SRGB_PACK32"),
            (69, "A2B10G10R10_SINT_PACK32"),
            (97, "R16G16B16A16_SFLOAT"),
            (109, "R32G32B32A32_SFLOAT"),
            (121, "R64G64B64A64_SFLOAT"),
            (123, "E5B9G9R9_UFLOAT_PACK32"),
            (127, "S8_UINT"),
            (130, "D32_SFLOAT_S8_UINT"),
        ] {
            assert_eq!(format(number).unwrap().to_string(), name);
        }
    }
}
