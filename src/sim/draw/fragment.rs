//! Packs the quads of shapes into waves, runs them, and hands their exports to the tests and the attachments.

use std::array::from_fn;

use super::color::{packed_numeric, unpack};
use super::depth::{self, Candidate};
use super::framebuffer::{Framebuffer, Sample};
use super::pixel_inputs::{Fragment, InputLayout};
use super::shader::Shader;
use super::shape::{Shape, position};
use crate::isa::{Generation, Reg, export};
use crate::object::registers::*;
use crate::object::{ExportFormat, FragmentFlags, FragmentState, PixelInputs};
use crate::sim::interpolation::{Attribute, Attributes};
use crate::sim::registers::active_lanes;
use crate::sim::stage::{Duty, FragmentDuty, StageUnit};
use crate::sim::wave::Wave;
use crate::sim::{Device, RunError};

const PERSPECTIVE: PixelInputs = PixelInputs::from_bits_retain(0xf);
const BARYCENTRICS: PixelInputs = PixelInputs::from_bits_retain(0x7f);
/// The bit of the primitive mask that tells the shader to take the centres for the centroids.
const ALL_COVERED: u32 = 1 << 31;

struct Quad {
    /// Its place in [`FragmentStage::shapes`].
    shape: usize,
    first_pixel: [u32; 2],
    sample: Option<u8>,
    /// For each pixel: the coverage that the shader is told, and the samples that its lane stands for.
    coverage: [u8; 4],
    samples: [u8; 4],
}

fn pixel_of([x, y]: [u32; 2], lane: usize) -> [u32; 2] {
    [x + lane as u32 % 2, y + lane as u32 / 2 % 2]
}

pub struct FragmentStage<'a> {
    pub shader: Shader<'a>,
    framebuffer: &'a Framebuffer<'a>,
    registers: &'a RegisterMap,
    state: FragmentState,
    layout: InputLayout,
    enabled: PixelInputs,
    /// A bit for each export target.
    targets: u32,
    tests_early: bool,
    shades_samples: bool,
    /// What the next wave has so far.
    quads: Vec<Quad>,
    shapes: Vec<Shape>,
    attributes: Vec<Vec<Attribute>>,
}

impl<'a> FragmentStage<'a> {
    /// A bit for each colour export whose channels have 16 bits.
    fn targets_with_halves(&self) -> u32 {
        let formats = self.shader.object.kernel.graphics.fragment.targets.map(|target| target.format);
        let exported = formats.into_iter().filter(|&format| format != ExportFormat::Zero);
        exported.enumerate().map(|(target, format)| u32::from(format.has_halves()) << target).sum()
    }

    pub fn new(shader: Shader<'a>, framebuffer: &'a Framebuffer<'a>) -> Result<Self, RunError> {
        use FragmentFlags as Flag;
        let (registers, state) = (&shader.object.registers, shader.object.kernel.graphics.fragment);
        let multisampling = framebuffer.draw.multisampling;
        // With only the depth to write, RADV names a colour format, as the faster path for that asks, and exports none.
        let is_depth_only = Z_EXPORT_FORMAT.is_set(registers) && !OUTPUT_ENABLES.is_set(registers);
        let formats = if is_depth_only { 0 } else { COL_EXPORT_FORMATS.get(registers) };
        let colors = (u32::BITS - formats.leading_zeros()).div_ceil(4);
        let changes_tests = Flag::WRITES_DEPTH | Flag::WRITES_STENCIL | Flag::WRITES_SAMPLE_MASK | Flag::DISCARDS;
        let may_test_early =
            Z_ORDER.is_set(registers) && !state.flags.intersects(changes_tests) && !multisampling.alpha_to_coverage;
        let shades_samples = state.flags.contains(Flag::PER_SAMPLE) || multisampling.shades_samples;
        let stage = Self {
            shader,
            framebuffer,
            registers,
            state,
            layout: InputLayout {
                placed: state.inputs,
                sample_positions: framebuffer.sample_positions,
                is_facing_an_integer: FRONT_FACE_ALL_BITS.is_set(registers),
            },
            enabled: PixelInputs::from_bits_retain(INPUTS_ENABLED.get(registers) as u16),
            targets: ((1 << colors) - 1) | u32::from(Z_EXPORT_FORMAT.is_set(registers)) << export::DEPTH,
            tests_early: state.flags.contains(Flag::EARLY_TESTS) || may_test_early,
            shades_samples,
            quads: Vec::new(),
            shapes: Vec::new(),
            attributes: Vec::new(),
        };
        stage.check().map(|()| stage).map_err(RunError::Unlaunchable)
    }

    fn check(&self) -> Result<(), &'static str> {
        use FragmentFlags as Flag;
        let (enabled, flags) = (self.enabled, self.state.flags);
        let exports_tests = flags.intersects(Flag::WRITES_DEPTH | Flag::WRITES_STENCIL | Flag::WRITES_SAMPLE_MASK);
        let is_mismatched = |(&location, color): (&u32, &super::ColorAttachment)| {
            let packed = self.state.targets.get(location as usize).and_then(|target| packed_numeric(target.format));
            packed.is_some_and(|numeric| numeric.is_integer() != color.view.image.format.numeric().is_integer())
        };
        Err(if !enabled.intersects(BARYCENTRICS | PixelInputs::LINE_STIPPLE) {
            "SPI_PS_INPUT_ENA enables no barycentrics and no line stipple, which hangs the GPU"
        } else if enabled.contains(PixelInputs::POSITION_W) && !enabled.intersects(PERSPECTIVE) {
            "SPI_PS_INPUT_ENA enables w without barycentrics in perspective, which hangs the GPU"
        } else if !self.state.inputs.contains(enabled) {
            "SPI_PS_INPUT_ENA has an input that SPI_PS_INPUT_ADDR lacks"
        } else if flags.contains(Flag::DISCARDS) && self.targets == 0 {
            "it discards fragments, and has no export format with which to say so"
        } else if exports_tests != Z_EXPORT_FORMAT.is_set(self.registers) {
            "DB_SHADER_CONTROL and SPI_SHADER_Z_FORMAT differ about the depth export"
        } else if self.framebuffer.draw.colors.iter().any(is_mismatched) {
            "it is compiled for another type of colour attachment"
        } else {
            return Ok(());
        })
    }

    /// `SPI_PS_INPUT_CNTL_n` for each attribute, given how many parameters the vertex shader has.
    pub fn input_controls(&self, parameters: u32) -> Result<Vec<u32>, RunError> {
        let control = |index: u32| {
            let control = self.registers.get(&(SPI_PS_INPUT_CNTL_0 + index)).copied().unwrap_or(0);
            let is_constant = BYPASS.of(control) > FLAT_SHADE.of(control);
            (is_constant || OFFSET.of(control) < parameters).then_some(control)
        };
        let controls = (0..NUM_INTERP.get(self.registers)).map(control).collect::<Option<_>>();
        controls.ok_or(RunError::Unlaunchable("an attribute names a parameter that the vertex shader lacks"))
    }

    pub fn rasterize(&mut self, device: &mut Device, shape: Shape, attributes: &[Attribute]) -> Result<(), RunError> {
        let (positions, mask) = (self.framebuffer.sample_positions, self.framebuffer.draw.multisampling.mask as u8);
        let tells_survivors = PRE_SHADER_DEPTH_COVERAGE_ENABLE.is_set(self.registers);
        let mut is_in_wave = false;
        for first_pixel in shape.quads() {
            let covered: [u8; 4] = from_fn(|lane| shape.coverage(pixel_of(first_pixel, lane), positions) & mask);
            let survivors: [u8; 4] = match self.tests_early {
                true => {
                    from_fn(|lane| self.test(device, &shape, pixel_of(first_pixel, lane), covered[lane], (None, None)))
                }
                false => covered,
            };
            for pass in 0..if self.shades_samples { positions.len() as u8 } else { 1 } {
                let sample = self.shades_samples.then_some(pass);
                let samples = survivors.map(|mask| sample.map_or(mask, |sample| mask & 1 << sample));
                if samples == [0; 4] {
                    continue;
                }
                if !std::mem::replace(&mut is_in_wave, true) {
                    self.shapes.push(shape.clone());
                    self.attributes.push(attributes.to_vec());
                }
                let coverage = if tells_survivors { survivors } else { covered };
                self.quads.push(Quad { shape: self.shapes.len() - 1, first_pixel, sample, coverage, samples });
                if 4 * self.quads.len() == self.shader.lanes() {
                    self.shade(device)?;
                    is_in_wave = false;
                }
            }
        }
        Ok(())
    }

    /// The `samples` that pass. `exported` are the shader's depth and stencil reference.
    fn test(
        &self,
        device: &mut Device,
        shape: &Shape,
        pixel: [u32; 2],
        samples: u8,
        exported: (Option<f32>, Option<u8>),
    ) -> u8 {
        let (draw, surface) = (self.framebuffer.draw, shape.surface);
        if draw.depth_stencil.is_none() {
            return samples;
        }
        let passes = |&index: &usize| {
            let own_depth = || shape.depth_at(position(pixel, self.framebuffer.sample_positions[index]));
            let depth = exported.0.map_or_else(own_depth, |depth| shape.clamp_depth(depth));
            let candidate = Candidate { depth, is_front: surface.is_front, stencil_reference: exported.1 };
            depth::test(device, draw, Sample { pixel, layer: surface.layer, index: index as u32 }, candidate)
        };
        active_lanes(samples.into()).filter(passes).map(|index| 1 << index).sum()
    }

    /// Runs the quads that are waiting.
    pub fn shade(&mut self, device: &mut Device) -> Result<(), RunError> {
        let Some(&Quad { first_pixel: [x, y], .. }) = self.quads.first() else { return Ok(()) };
        let mut waves = [self.launch()];
        self.shader.run(device, &mut waves, [x, y, self.shapes[0].surface.layer])?;
        if let [Wave { stage: Some(unit), .. }] = &waves {
            active_lanes(unit.survivors).for_each(|lane| self.output(device, unit, lane));
        }
        self.quads.clear();
        self.shapes.clear();
        Ok(())
    }

    fn launch(&mut self) -> Wave<'a> {
        let (mut wave, attributes) = (self.shader.wave(0), Attributes(std::mem::take(&mut self.attributes)));
        let starts = self.quads.windows(2).rfold(0, |mask, pair| mask << 1 | u32::from(pair[0].shape != pair[1].shape));
        let (mut primitive_mask, mut inputs, all) =
            (Attributes::m0(starts), self.enabled, self.framebuffer.all_samples());
        let is_whole = |quad: &Quad| quad.coverage.iter().all(|&coverage| coverage == 0 || coverage == all);
        if !BC_OPTIMIZE_DISABLE.is_set(self.registers) && self.quads.iter().all(is_whole) {
            primitive_mask |= ALL_COVERED;
            let centers = inputs & (PixelInputs::PERSPECTIVE_CENTER | PixelInputs::LINEAR_CENTER);
            inputs -= PixelInputs::from_bits_retain(centers.bits() << 1);
        }
        let mut covered = 0;
        for lane in 0..4 * self.quads.len() {
            let Quad { shape, first_pixel, sample, coverage, samples } = self.quads[lane / 4];
            let (shape, pixel) = (&self.shapes[shape], pixel_of(first_pixel, lane));
            self.layout.fill(
                &mut wave.regs,
                lane,
                inputs,
                &Fragment { shape, pixel, coverage: coverage[lane % 4], sample },
            );
            covered |= u64::from(samples[lane % 4] != 0) << lane;
        }
        let user_sgprs = self.shader.object.kernel.graphics.user_data.len() as u16;
        wave.regs.set_scalar(Reg::sgpr(user_sgprs), 1, primitive_mask.into());
        wave.regs.set_scalar(Reg::EXEC, 2, covered);
        let may_discard = self.state.flags.contains(FragmentFlags::DISCARDS);
        let duty = FragmentDuty { halves: self.targets_with_halves(), covered, targets: self.targets, may_discard };
        wave.stage = Some(StageUnit::new(Duty::Fragments(duty), attributes));
        wave
    }

    fn output(&self, device: &mut Device, unit: &StageUnit, lane: usize) {
        let (draw, quad) = (self.framebuffer.draw, &self.quads[lane / 4]);
        let (shape, pixel) = (&self.shapes[quad.shape], pixel_of(quad.first_pixel, lane));
        let exported = |target: i32| unit.export(target).map_or([0; 4], |export| from_fn(|n| export.data[n][lane]));
        let [depth, stencil, mask, repeated_alpha] =
            match (exported(export::DEPTH), Z_EXPORT_FORMAT.get(self.registers)) {
                (dwords, format) if format == ExportFormat::Uint16 as u32 => unpack(ExportFormat::Uint16, dwords, 0),
                ([depth, alpha, ..], format) if format == ExportFormat::Ar32 as u32 => [depth, 0, 0, alpha],
                (dwords, _) => dwords,
            };
        let writes = |flag: FragmentFlags| self.state.flags.contains(flag);
        let mut samples = quad.samples[lane % 4];
        if writes(FragmentFlags::WRITES_SAMPLE_MASK) {
            samples &= mask as u8;
        }
        if draw.multisampling.alpha_to_coverage && self.state.targets[0].channels != 0 {
            let has_depth_export = Z_EXPORT_FORMAT.is_set(self.registers);
            let alpha = f32::from_bits(
                if has_depth_export && self.shader.object.kernel.gpu.generation() != Generation::Rdna2 {
                    repeated_alpha
                } else {
                    unpack(self.state.targets[0].format, exported(export::MRT0), 1f32.to_bits())[3]
                },
            );
            let count = (alpha.clamp(0.0, 1.0) * self.framebuffer.sample_positions.len() as f32).round() as u32;
            samples &= ((1u32 << count) - 1) as u8;
        }
        if !self.tests_early {
            let depth = writes(FragmentFlags::WRITES_DEPTH).then_some(f32::from_bits(depth));
            let stencil = writes(FragmentFlags::WRITES_STENCIL).then_some(stencil as u8);
            samples = self.test(device, shape, pixel, samples, (depth, stencil));
        }
        let targets = (0..).zip(self.state.targets).filter(|(_, target)| target.channels != 0);
        for (number, (location, target)) in (export::MRT0..).zip(targets) {
            let Some(attachment) = draw.colors.get(&location).filter(|_| target.format != ExportFormat::Zero) else {
                continue;
            };
            let color = unpack(target.format, exported(number), attachment.view.image.format.numeric().one());
            for index in active_lanes(samples.into()) {
                let sample = Sample { pixel, layer: shape.surface.layer, index: index as u32 };
                attachment.write(device, sample, color, target.channels, draw.blend_constants);
            }
        }
    }
}
