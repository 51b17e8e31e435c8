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
