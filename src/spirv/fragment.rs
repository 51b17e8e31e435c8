//! What is particular to fragment shaders: interpolation, helper lanes, and the exports of colours and depth.
//!
//! The whole shader lies in one block, and a lane that leaves it early is discarded.

use arrayvec::ArrayVec;
use spirv::{BuiltIn, GlslStd450Op as Glsl, Op as SpirvOp};

use super::Translator;
use super::interface::{Dwords, Port, Sampling};
use super::pointer::Root;
use super::types::Class;
use super::values::Scalars;
use super::words::Inst;
use crate::Result;
use crate::error::{ensure, error};
use crate::format::{Format, Numeric};
use crate::ir::{Attribute, EXPORT_DONE, Input, Op, Type, Value, derivative, pack};
use crate::isa::export;
use crate::object::{ArgumentKind, ColorTarget, ExportFormat, FragmentFlags, FragmentState, Meaning, Stage};

const NONE: Value = Value::NONE;

/// The attribute of a built-in that arrives as one.
pub fn meaning(built_in: BuiltIn, component: u32) -> Option<Meaning> {
    Some(match built_in {
        BuiltIn::ClipDistance => Meaning::ClipDistances(component as u8 / 4),
        BuiltIn::CullDistance => Meaning::CullDistances(component as u8 / 4),
        BuiltIn::PrimitiveId => Meaning::PrimitiveId,
        BuiltIn::ViewportIndex => Meaning::ViewportIndex,
        BuiltIn::PointCoord => Meaning::PointCoord,
        _ => return None,
    })
}

/// The narrowest export that loses nothing of the format, and that the hardware can blend.
fn export_format(format: Format, has_alpha: bool) -> ExportFormat {
    let bits = (0..4).map(|channel| format.bits(channel)).max().unwrap_or(0);
    let is_red_and_green = (0..format.channels()).all(|component| format.channel_of(component) == Some(component));
    match (format.numeric(), bits) {
        (Numeric::Uint, ..=16) => ExportFormat::Uint16,
        (Numeric::Sint, ..=16) => ExportFormat::Sint16,
        (Numeric::Float, ..=16) | (_, ..=11) => ExportFormat::Float16,
        _ => wide_format(if is_red_and_green { format.channels() } else { 4 }, has_alpha),
    }
}

/// Blending may need the alpha that the attachment lacks.
fn wide_format(components: usize, has_alpha: bool) -> ExportFormat {
    match (components, has_alpha) {
        (1, false) => ExportFormat::R32,
        (1, true) => ExportFormat::Ar32,
        (2, false) => ExportFormat::Gr32,
        _ => ExportFormat::Abgr32,
    }
}

impl Translator<'_> {
    pub(super) fn start_fragment_shader(&mut self) {
        for linear in [false, true].into_iter().take(2 * usize::from(self.interpolates_anew)) {
            let weights = self.barycentrics(linear, Sampling::Center);
            self.slopes[usize::from(linear)] = weights
                .map(|weight| [0, derivative::ALONG_Y].map(|axis| self.b.derivative(weight, axis | derivative::FINE)));
        }
        self.b.open_block();
    }

    fn barycentrics(&mut self, linear: bool, sampling: Sampling) -> [Value; 2] {
        use Input::*;
        let inputs = match (linear, sampling) {
            (false, Sampling::Center) => [CenterI, CenterJ],
            (false, Sampling::Centroid) => [CentroidI, CentroidJ],
            (false, Sampling::Sample) => [SampleI, SampleJ],
            (true, Sampling::Center) => [LinearCenterI, LinearCenterJ],
            (true, Sampling::Centroid) => [LinearCentroidI, LinearCentroidJ],
            (true, Sampling::Sample) => [LinearSampleI, LinearSampleJ],
        };
        inputs.map(|input| self.b.input(input))
    }

    /// A port's dword at `offset`.
    pub(super) fn fragment_input(&mut self, port: usize, offset: u32) -> Result<Value> {
        let Port { scalar, place, .. } = self.t.ports[port];
        let component = place.component + offset;
        let varying = place.built_in.and_then(|built_in| meaning(built_in, component));
        let meaning = varying.unwrap_or(Meaning::Location((place.location + component / 4) as u8));
        let flat = place.flat || scalar.class != Class::Float || scalar.width == 64;
        let attribute = |vertex| Attribute { meaning, component: component as u8 % 4, flat, vertex }.imm();
        if flat {
            return Ok(self.b.place(Op::Parameter, Type::B32, [NONE; 3], attribute(0)));
        }
        if self.interpolates_anew {
            self.t.ports[port].plane =
                [0, 1, 2].map(|vertex| self.b.place(Op::Parameter, Type::B32, [NONE; 3], attribute(vertex)));
        }
        let [i, j] = self.barycentrics(place.linear, place.sampling);
        Ok(self.b.place(Op::Interpolate, Type::B32, [i, j, NONE], attribute(0)))
    }

    /// Where a sample lies, from the pixel's centre.
    fn sample_offset(&mut self, sample: Value) -> [Value; 2] {
        let address = self.argument_address(ArgumentKind::SamplePositions, 8);
        let (table, b) = (self.load_launch_data(address, Type::B64, 0), &mut *self.b);
        let shift = b.with_constant(Op::Shl, sample, 3);
        let position = b.binary(Op::LShr, table, shift);
        let (position, sixteenth, corner) = (b.narrow(position), b.float(Type::B32, 0.0625), b.float(Type::B32, -0.5));
        [0, 4].map(|first| {
            let steps = b.bit_field(position, first, 4, false);
            let steps = b.int_to_float(steps, false, Type::B32);
            b.fma(steps, sixteenth, corner)
        })
    }

    pub(super) fn interpolate_at(&mut self, inst: Inst, function: Glsl) -> Result<()> {
        let pointer = self.pointer(inst.word(4))?;
        let (Root::Slots(slots), true) = (pointer.root, self.interpolates_anew) else {
            return Err(error!(Invalid, "id {} is no input that can be interpolated", inst.word(4)));
        };
        let offset = match function {
            Glsl::InterpolateAtCentroid => None,
            Glsl::InterpolateAtSample => {
                let sample = self.index(inst.word(5))?;
                Some(self.sample_offset(sample))
            }
            _ => {
                let (given, _) = self.scalars(inst.word(5), Class::Float)?;
                ensure!(given.len() == 2, Invalid, "the offset is no pair");
                Some([0, 1].map(|axis| self.b.convert_float(given[axis], Type::B32)))
            }
        };
        let mut values: Vec<_> = (slots.start..slots.end).map(|slot| self.b.read(slot)).collect();
        for index in 0..self.t.ports.len() {
            let Port { slot, scalar, place, plane } = self.t.ports[index];
            if !(slots.start..slots.end).contains(&slot) || plane[0] == NONE {
                continue;
            }
            let sampling = if offset.is_some() { Sampling::Center } else { Sampling::Centroid };
            let (weights, mut value) = (self.barycentrics(place.linear, sampling), plane[0]);
            for ((weight, slopes), step) in weights.into_iter().zip(self.slopes[usize::from(place.linear)]).zip(1..) {
                let moves = slopes.into_iter().zip(offset.into_iter().flatten());
                let weight = moves.fold(weight, |weight, (slope, distance)| self.b.fma(slope, distance, weight));
                value = self.b.fma(plane[step], weight, value);
            }
            values[(slot - slots.start) as usize] = self.in_declared_width(value, scalar);
        }
        let mark = self.mark();
        self.read_by_selects(&pointer, |_, offset| values[offset as usize]);
        self.set_result(inst, self.since(mark))
    }

    pub(super) fn derivative(&mut self, inst: Inst) -> Result<()> {
        use SpirvOp::*;
        let (values, _) = self.scalars(inst.word(2), Class::Float)?;
        let fine = if matches!(inst.op, DPdxFine | DPdyFine | FwidthFine) { derivative::FINE } else { 0 };
        let b = &mut *self.b;
        b.exactness = 0;
        let differentiate = |value| match inst.op {
            DPdx | DPdxFine | DPdxCoarse => b.derivative(value, fine),
            DPdy | DPdyFine | DPdyCoarse => b.derivative(value, fine | derivative::ALONG_Y),
            _ => {
                let [across, down] = [0, derivative::ALONG_Y].map(|axis| {
                    let slope = b.derivative(value, fine | axis);
                    b.unary(Op::FAbs, slope)
                });
                b.binary(Op::FAdd, across, down)
            }
        };
        let results: Scalars = values.into_iter().map(differentiate).collect();
        self.set_scalars(inst, &results)
    }

    pub(super) fn require_fragment_stage(&self) -> Result<()> {
        ensure!(self.kernel.stage == Stage::Fragment, Invalid, "only a fragment shader can do this");
        Ok(())
    }

    /// Makes helpers of the lanes for which the condition holds. Quads of helpers alone leave.
    pub(super) fn demote(&mut self, condition: Value) -> Result<()> {
        self.require_fragment_stage()?;
        let leaves = self.b.place(Op::Demote, Type::Bool, [condition, NONE, NONE], 0);
        self.b.leave_shader_if(leaves);
        Ok(())
    }

    pub(super) fn is_helper(&mut self) -> Result<Value> {
        self.require_fragment_stage()?;
        let is_live = self.b.place(Op::IsLive, Type::Bool, [NONE; 3], 0);
        Ok(self.b.not(is_live))
    }

    /// Runs a store or an atomic, but not in helper lanes.
    pub(super) fn as_side_effect(
        &mut self,
        effect: impl FnOnce(&mut Self) -> Result<Option<Value>>,
    ) -> Result<Option<Value>> {
        if self.kernel.stage != Stage::Fragment {
            return effect(self);
        }
        self.kernel.graphics.fragment.flags |= FragmentFlags::WRITES_MEMORY;
        let is_live = self.b.place(Op::IsLive, Type::Bool, [NONE; 3], 0);
        self.b.open_if(is_live);
        let mut result = Vec::from_iter(effect(self)?);
        self.b.open_else(&result);
        result.iter_mut().for_each(|value| *value = self.b.undef(self.b.ty(*value)));
        self.b.close_if(&mut result);
        Ok(result.pop())
    }

    /// The format of a colour target, and the dwords of its export. None if nothing is written to it.
    fn color(&mut self, location: u32) -> Result<Option<(ColorTarget, Dwords)>> {
        let [red, green, blue, alpha] = self.output(None, location);
        let (written, undefined) = (self.defined_mask([red, green, blue, alpha]), self.b.undef(Type::B32));
        let is_here = |port: &&Port| port.place.built_in.is_none() && port.place.location == location;
        let Some(last) = self.t.outputs.iter().filter(is_here).max_by_key(|port| port.place.component) else {
            return Ok(None);
        };
        let format = match &self.options.pipeline.color_formats {
            None => wide_format(last.place.component as usize + 1, false),
            Some(formats) => match formats.iter().rfind(|given| given.0 == location) {
                Some(&(_, format)) if format.is_color() && format.bits(0) <= 32 => {
                    export_format(format, written & 8 != 0)
                }
                Some((_, format)) => return Err(error!(Options, "colour {location} cannot have the format {format}")),
                None => return Ok(None),
            },
        };
        let (channels, dwords) = match format {
            ExportFormat::R32 => (0b0001, [red, undefined, undefined, undefined]),
            ExportFormat::Gr32 => (0b0011, [red, green, undefined, undefined]),
            ExportFormat::Ar32 => (0b1001, [red, alpha, undefined, undefined]),
            ExportFormat::Abgr32 => (0b1111, [red, green, blue, alpha]),
            _ => {
                let how = match format {
                    ExportFormat::Uint16 => pack::UNSIGNED,
                    ExportFormat::Sint16 => pack::SIGNED,
                    _ => pack::FLOATS,
                };
                let [low, high] = [[red, green, NONE], [blue, alpha, NONE]].map(|pair| match pair {
                    _ if pair[..2].iter().all(|&value| self.is_undefined(value)) => undefined,
                    _ => self.b.op(Op::PackPair, Type::B32, pair, how),
                });
                (0b1111, [low, high, undefined, undefined])
            }
        };
        Ok((written & channels != 0).then_some((ColorTarget { format, channels: written & channels }, dwords)))
    }

    pub(super) fn finish_fragment_shader(&mut self) -> Result<()> {
        if self.b.is_reachable() {
            self.export_results()?;
        }
        self.t.arguments.clear();
        self.b.close_block(&mut self.t.arguments);
        Ok(())
    }

    fn export_results(&mut self) -> Result<()> {
        const TESTED: [BuiltIn; 3] = [BuiltIn::FragDepth, BuiltIn::FragStencilRefEXT, BuiltIn::SampleMask];
        self.check_outputs(&TESTED)?;
        let most = FragmentState::MOST_TARGETS;
        ensure!(self.output_locations() >> most == 0, Limit, "there are more than {most} colour outputs");
        let mut exports = ArrayVec::<(Dwords, u8), { FragmentState::MOST_TARGETS + 1 }>::new();
        let ([depth, stencil, mask], undefined) =
            (TESTED.map(|built_in| self.output(Some(built_in), 0)[0]), self.b.undef(Type::B32));
        let mut tested = [depth, stencil, mask, undefined];
        if self.kernel.graphics.fragment.flags.contains(FragmentFlags::EARLY_TESTS) {
            tested[..2].fill(undefined);
        }
        let written = self.defined_mask(tested);
        self.kernel.graphics.fragment.flags |= FragmentFlags::from_bits_retain(written);

        let mut next_target = export::MRT0 as u8..;
        for location in 0..most {
            if let Some((target, dwords)) = self.color(location as u32)? {
                self.kernel.graphics.fragment.targets[location] = target;
                exports.extend(next_target.next().map(|number| (dwords, number)));
            }
        }
        if written != 0 {
            let state = self.kernel.graphics.fragment;
            if let Some(dword) = state.alpha_in_depth_export(self.b.env.generation) {
                tested[dword] = self.output(None, 0)[3];
            }
            exports.insert(0, (tested, export::DEPTH as u8));
        }
        // Even with nothing to give, it marks the end of the lanes that are not discarded.
        let (last, target) = exports.pop().unwrap_or(([undefined; 4], export::MRT0 as u8));
        exports.into_iter().for_each(|(dwords, target)| self.export(dwords, target.into()));
        self.export(last, u64::from(target) | EXPORT_DONE);
        Ok(())
    }
}
