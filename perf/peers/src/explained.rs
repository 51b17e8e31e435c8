//! The differences that were run down, and that are nobody's fault. `docs/checks.md` says more of each.

const UNDEFINED_ALPHA: &str = "it stores an alpha that it never sets";
const UNDEFINED_BOUNDS: &str = "it stores six bounds that this path never sets";
const SECTORS: &str = "it counts sectors up to the arc cosine of a value next to 1, whose last bit decides a few";
const ROUND_TRIP: &str = "it rounds to 16 bits and back before it compares edges, and Mesa leaves that rounding out";
const PACKED: &str = "it packs floats into integers, and the last bit decides a few";
const HASH: &str = "its noise is the fraction of a large product, which depends on what is fused";
const FAR_TAPS: &str = "noise turns taps that lie thousands of images away, so its last bits choose other texels";
const THIN_FILM: &str = "it takes the root of a reflectance that is 0 but for rounding, or the angle of (0, 0)";

const PACKED_TEXELS: &str = "it packs filtered texels into integers, and filters differ in their last bits";
const WEIGHTS: &str = "it magnifies the steps of a filter's weights; with 16 bits for them we draw lavapipe's picture";
const SNAPPING: &str = "it magnifies the snapping of vertices; with 16 subpixel bits we draw lavapipe's picture";
const SAMPLE_AT_NAN: &str = "it samples at NaN, where lavapipe gives NaN and we give a texel";

/// The start of some shaders' names, the share of their numbers that may differ, and why.
const DIFFERENCES: &[(&str, f64, &str)] = &[
    ("bevy/pbr_forward_v10", 0.01, FAR_TAPS),
    ("bevy/pbr_forward_v24", 0.01, HASH),
    ("bevy/pbr_forward_v37", 0.01, FAR_TAPS),
    ("bevy/pbr_ssao", 0.005, SECTORS),
    ("bevy/solari_presample_light_tiles", 0.002, PACKED),
    ("filament/colorgrading_desktop_v01", 0.01, HASH),
    ("gamescope/nis", 0.01, ROUND_TRIP),
    ("materialx/open_pbr_surface_tiledcircles", 0.04, THIN_FILM),
    ("materialx/open_pbr_surface_worleynoise2d", 0.18, THIN_FILM),
    ("materialx/standard_surface_fractal3d", 0.05, THIN_FILM),
    ("materialx/standard_surface_tiledhexagons", 0.16, THIN_FILM),
    ("materialx/standard_surface_unifiednoise3d", 0.15, THIN_FILM),
    ("mesa/v25_bvh_leaf_always_active", 0.05, UNDEFINED_BOUNDS),
    ("rafx/cas32", 0.25, UNDEFINED_ALPHA),
];

/// The same for those that differ only from lavapipe, whose texture unit and rasterizer are its own.
const FROM_LAVAPIPE: &[(&str, f64, &str)] = &[
    ("bevy/pbr_atmosphere_aerial_view_lut", 0.75, SAMPLE_AT_NAN),
    ("bevy/pbr_forward_v28", 0.1, WEIGHTS),
    ("bevy/pbr_forward_v38", 0.035, WEIGHTS),
    ("bevy/pbr_gbuffer", 0.25, PACKED_TEXELS),
    ("filament/dof_desktop_v00", 0.03, HASH),
    ("filament/open3d_defaultlitssr_desktop_v04", 0.26, SAMPLE_AT_NAN),
    ("filament/open3d_defaultlittransparency_mobile_v64", 0.03, SNAPPING),
    ("filament/open3d_unlitgradient_mobile_v00", 0.04, SNAPPING),
    ("filament/sao_desktop_v00", 0.06, WEIGHTS),
];

/// Why this share of the numbers of the shaders named may differ from a judge's, if that is known.
pub fn cause(names: &str, share: f64, from_lavapipe: bool) -> Option<&'static str> {
    let mut known = DIFFERENCES.iter().chain(FROM_LAVAPIPE.iter().filter(|_| from_lavapipe));
    known.find(|(start, most, _)| names.contains(start) && share <= *most).map(|known| known.2)
}
