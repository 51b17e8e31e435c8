//! Sampling by Vulkan's formulas, with the hardware's eight bits of fraction for weights and levels.

use super::{addresses::Request, cube, surface::Surface};
use crate::format::{Numeric, Texel};
use crate::isa::Dim;
use crate::sim::{AddressMode, BorderColor, Filter, Reduction, Sampler, TexelPlace};

const STEPS: f32 = 256.0;
/// No level of detail lies further from 0.
const FARTHEST_LEVEL: f32 = 128.0;

/// The texels that a gather returns, from the first of those that a linear filter would weigh.
pub const SQUARE: [[i64; 2]; 4] = [[0, 1], [1, 1], [1, 0], [0, 0]];
pub const ROW: [[i64; 2]; 4] = [[-1, 0], [0, 0], [1, 0], [2, 0]];

pub struct Filtered<'a> {
    pub surface: &'a Surface,
    pub memory: &'a [u8],
    pub sampler: Sampler,
    pub dim: Dim,
    /// A position is cut off to eight bits of fraction, not rounded.
    pub truncates: bool,
}

/// The texels around a position in one level.
struct Footprint {
    level: u32,
    size: [u32; 3],
    /// For a cube, that of its first face.
    layer: u32,
    face: usize,
    first: [i64; 3],
    /// The weights of the texels after `first`.
    fractions: [f32; 3],
    /// Whether texels beyond an edge come from a cube's next face.
    is_seamless: bool,
    reference: Option<f32>,
}

/// A cube's coordinates arrive from 1 to 2, with the face in the layer's three low bits.
fn face(request: &Request) -> usize {
    (request.layer as i32 & 7).min(5) as usize
}

impl Filtered<'_> {
    /// The gradients of a quad, from its first pixel and the ones to the right of it and below it.
    pub fn differences(&self, [origin, right, below]: [Request; 3]) -> [[f32; 3]; 2] {
        [right, below].map(|other| {
            let mut position = other.position;
            if self.dim == Dim::Cube && face(&other) != face(&origin) {
                let point = cube::project(face(&origin), face(&other), [0, 1].map(|axis| 2.0 * position[axis] - 3.0));
                position[..2].copy_from_slice(&point.map(|at| (at + 3.0) / 2.0));
            }
            std::array::from_fn(|axis| position[axis] - origin.position[axis])
        })
    }

    /// The level of detail, before and after the sampler's clamps.
    fn level_of_detail(&self, request: &Request) -> [f32; 2] {
        let size = if self.sampler.unnormalized { [1; 3] } else { self.surface.size(0) };
        let squared = |gradient: [f32; 3]| (0..3).map(|axis| (gradient[axis] * size[axis] as f32).powi(2)).sum::<f32>();
        let base = request.gradients.map_or(0.0, |[x, y]| squared(x).max(squared(y)).log2() / 2.0);
        let exact = base + request.bias + self.sampler.lod_bias;
        let raw =
            if exact.is_nan() { 0.0 } else { (exact.clamp(-FARTHEST_LEVEL, FARTHEST_LEVEL) * STEPS).round() / STEPS };
        [raw, raw.max(self.sampler.min_lod).max(request.least_level).min(self.sampler.max_lod)]
    }

    /// The level to read. It has a fraction only if levels are blended.
    fn level(&self, level_of_detail: f32) -> f32 {
        let level = level_of_detail.min((self.surface.levels - 1) as f32);
        match self.sampler.mip_filter {
            None => 0.0,
            Some(Filter::Nearest) => (level + 0.5).ceil() - 1.0,
            Some(Filter::Linear) => level,
        }
    }

    pub fn query_level(&self, request: &Request) -> Texel {
        let [raw, clamped] = self.level_of_detail(request);
        // Unlike Vulkan's formula, the hardware gives 0 where the position stands still.
        let raw = if request.gradients == Some([[0.0; 3]; 2]) { 0.0 } else { raw };
        [self.level(clamped).to_bits(), raw.to_bits(), 0, 0]
    }

    pub fn sample(&self, request: &Request) -> Texel {
        let [_, level_of_detail] = self.level_of_detail(request);
        let level = self.level(level_of_detail);
        if self.surface.descriptor.encoding.numeric.is_integer() {
            let footprint = self.footprint(request, level.round() as u32, Filter::Nearest);
            return self.surface.components(self.texel(&footprint, footprint.first));
        }
        let filter = if level_of_detail > 0.0 { self.sampler.min_filter } else { self.sampler.mag_filter };
        let mut result = None;
        for (level, weight) in [(level as u32, 1.0 - level.fract()), (level as u32 + 1, level.fract())] {
            if weight > 0.0 {
                self.accumulate(&self.footprint(request, level, filter), weight, &mut result);
            }
        }
        let flushed = |value: f32| if value.is_subnormal() { 0f32.copysign(value) } else { value };
        self.surface.components(result.unwrap_or_default().map(|value| flushed(value).to_bits()))
    }

    /// A texel without weight has no part in the result, even if it is infinite.
    fn accumulate(&self, footprint: &Footprint, level_weight: f32, result: &mut Option<[f32; 4]>) {
        for corner in 0..1 << self.dim.axes() {
            let (mut weight, mut at) = (level_weight, footprint.first);
            for (axis, fraction) in footprint.fractions.into_iter().enumerate() {
                let step = corner >> axis & 1;
                weight *= if step == 0 { 1.0 - fraction } else { fraction };
                at[axis] += step;
            }
            if weight == 0.0 {
                continue;
            }
            let (scale, combine): (f32, fn(f32, f32) -> f32) = match self.sampler.reduction {
                Reduction::Average => (weight, |sum, value| sum + value),
                Reduction::Min => (1.0, f32::min),
                Reduction::Max => (1.0, f32::max),
            };
            let texel = self.texel(footprint, at).map(|bits| f32::from_bits(bits) * scale);
            *result = Some(result.map_or(texel, |so_far| std::array::from_fn(|at| combine(so_far[at], texel[at]))));
        }
    }

    pub fn gather(&self, request: &Request, component: usize, pattern: [[i64; 2]; 4]) -> Texel {
        let footprint = self.footprint(request, self.level(self.level_of_detail(request)[1]) as u32, Filter::Linear);
        let [x, y, z] = footprint.first;
        pattern
            .map(|[right, down]| self.surface.components(self.texel(&footprint, [x + right, y + down, z]))[component])
    }

    fn footprint(&self, request: &Request, level: u32, filter: Filter) -> Footprint {
        let (size, is_cube) = (self.surface.size(level), self.dim == Dim::Cube);
        let (mut first, mut fractions) = ([0; 3], [0.0; 3]);
        for axis in 0..usize::from(self.dim.axes()) {
            let scale = if self.sampler.unnormalized { 1.0 } else { size[axis] as f32 };
            let texels =
                f64::from((request.position[axis] - if is_cube { 1.0 } else { 0.0 }) * scale).clamp(-1e15, 1e15);
            let steps = match filter {
                Filter::Nearest => texels.floor() as i64 * STEPS as i64,
                Filter::Linear if self.truncates => ((texels - 0.5) * f64::from(STEPS)).floor() as i64,
                Filter::Linear => ((texels - 0.5) * f64::from(STEPS)).round() as i64,
            };
            first[axis] = steps.div_euclid(STEPS as i64) + i64::from(request.offset[axis]);
            fractions[axis] = steps.rem_euclid(STEPS as i64) as f32 / STEPS;
        }
        let is_seamless = is_cube && self.sampler.seamless;
        if is_seamless {
            let margin = i64::from(filter == Filter::Linear);
            (0..2).for_each(|axis| first[axis] = first[axis].clamp(-margin, i64::from(size[axis]) - 1));
        }
        let layer = match is_cube {
            true => (request.layer as u32 / 8).min((self.surface.layers / 6).max(1) - 1) * 6,
            false => (request.layer.round_ties_even() as u32).min(self.surface.layers - 1),
        };
        let is_fixed_point = self.surface.descriptor.encoding.numeric == Numeric::Unorm;
        let reference = request.reference.map(|value| if is_fixed_point { value.clamp(0.0, 1.0) } else { value });
        Footprint {
            level,
            size,
            layer,
            face: if is_cube { face(request) } else { 0 },
            first,
            fractions,
            is_seamless,
            reference,
        }
    }

    /// The channels of a texel, or the outcome of its comparison in each.
    fn texel(&self, footprint: &Footprint, at: [i64; 3]) -> Texel {
        let read = |face: usize, position: Option<[u32; 3]>| {
            let place = |position| TexelPlace {
                position,
                layer: footprint.layer + face as u32,
                level: footprint.level,
                sample: 0,
            };
            let channels =
                position.map_or_else(|| self.border(), |position| self.surface.channels(self.memory, place(position)));
            let passes = |reference| self.sampler.compare.holds(reference, f32::from_bits(channels[0]));
            footprint.reference.map_or(channels, |reference| [f32::from(passes(reference)).to_bits(); 4])
        };
        if !footprint.is_seamless {
            return read(footprint.face, self.wrap(at, footprint.size));
        }
        let (face, side, [x, y, _]) = (footprint.face, footprint.size[0], at);
        let [near_x, near_y] = [x, y].map(|at| at.clamp(0, i64::from(side) - 1));
        let own = || read(face, Some([near_x as u32, near_y as u32, 0]));
        let beyond = |texel| {
            let (face, [x, y]) = cube::across_edge(face, texel, side);
            read(face, Some([x, y, 0]))
        };
        match (x == near_x, y == near_y) {
            (true, true) => own(),
            (false, false) if self.surface.descriptor.encoding.numeric.is_integer() => own(),
            // A corner has three texels around it, and the fourth is their mean.
            (false, false) => {
                let around = [own(), beyond([x, near_y]), beyond([near_x, y])];
                std::array::from_fn(|at| {
                    (around.iter().map(|texel| f32::from_bits(texel[at])).sum::<f32>() / 3.0).to_bits()
                })
            }
            _ => beyond([x, y]),
        }
    }

    /// `None` is the border.
    fn wrap(&self, at: [i64; 3], size: [u32; 3]) -> Option<[u32; 3]> {
        let mirror = |at: i64| if at < 0 { -1 - at } else { at };
        let mut position = [0; 3];
        for axis in 0..usize::from(self.dim.axes()) {
            let (at, side) = (at[axis], i64::from(size[axis]));
            position[axis] = match self.sampler.address_modes[axis] {
                _ if (0..side).contains(&at) => at,
                AddressMode::Repeat => at.rem_euclid(side),
                AddressMode::MirroredRepeat => side - 1 - mirror(at.rem_euclid(2 * side) - side),
                AddressMode::ClampToEdge => at.clamp(0, side - 1),
                AddressMode::MirrorClampToEdge => mirror(at).min(side - 1),
                AddressMode::ClampToBorder => return None,
            } as u32;
        }
        Some(position)
    }

    fn border(&self) -> Texel {
        let (descriptor, one) = (&self.surface.descriptor, self.surface.descriptor.encoding.numeric.one());
        descriptor.select.invert(match self.sampler.border {
            BorderColor::TransparentBlack => [0; 4],
            BorderColor::OpaqueBlack => [0, 0, 0, one],
            BorderColor::OpaqueWhite => [one; 4],
        })
    }
}
