//! Makes a vertex shader into an NGG primitive shader that passes its primitives through.
//!
//! A wave's first lanes each hold a primitive, and its first lanes a vertex; the two counts differ.

use arrayvec::ArrayVec;
use spirv::BuiltIn;

use super::Translator;
use super::interface::{Dwords, Place};
use super::types::{Class, Scalar};
use crate::Result;
use crate::error::{ensure, error};
use crate::format::{Format, Numeric};
use crate::ir::{
    ALLOCATION_REQUEST, Barrier, EXPORT_DONE, ImageAccess, ImageFlags, ImageKind, Input, Op, Relation, Type, Value,
};
use crate::isa::{Features, Takes, export};
use crate::object::{ArgumentKind, Meaning, Varying};

const NONE: Value = Value::NONE;
const MAX_DISTANCES: usize = 8;

impl Translator<'_> {
    /// Opens an `If` for the lanes below a count of [`Input::WaveInfo`].
    fn open_lanes(&mut self, first_bit: u64) {
        let info = self.b.input(Input::WaveInfo);
        let field = self.b.with_constant(Op::Shl, info, 16 - first_bit);
        let lanes = self.b.place(Op::FirstLanes, Type::Bool, [field, NONE, NONE], 0);
        self.b.open_if(lanes);
    }

    fn close_lanes(&mut self) {
        self.t.arguments.clear();
        self.b.open_else(&[]);
        self.b.close_if(&mut self.t.arguments);
    }

    /// The first wave of a group asks for room for all its vertices and primitives.
    fn request_room(&mut self) {
        let b = &mut *self.b;
        let (wave, group) = (b.input(Input::WaveInfo), b.input(Input::GroupInfo));
        let index = b.with_constant(Op::And, wave, 15 << 24);
        let is_first = b.compare_constant(Relation::EQ, index, 0);
        b.open_if(is_first);
        let [vertices, primitives] = [12, 22].map(|first| b.bit_field(group, first, 9, false));
        let primitives = b.with_constant(Op::Shl, primitives, 12);
        let counts = b.binary(Op::Or, vertices, primitives);
        b.place(Op::Export, Type::Void, [counts, NONE, NONE], ALLOCATION_REQUEST);
        self.close_lanes();
    }

    /// Fragment shaders can start once the exports are out, and gfx11 does not wait for the parameters in the ring.
    fn finish_parameters(&mut self) {
        if self.b.env.generation.has(Features::RING_STORE_HAZARD) {
            self.b.barrier(Barrier::STORES);
        }
    }

    /// The primitive's id, if it is needed, is parameter 0 until the others have been counted.
    pub(super) fn start_vertex_shader(&mut self) {
        if !self.b.env.generation.has(Features::ATTRIBUTE_RING) {
            self.request_room();
        }
        self.open_lanes(8);
        let undefined = self.b.undef(Type::B32);
        if self.read_components(Meaning::PrimitiveId) == Some(1) {
            let id = self.b.input(Input::PrimitiveId);
            self.primitive_parameter = self.store_parameter(0, [id, undefined, undefined, undefined]);
            self.finish_parameters();
        }
        let primitive = self.b.input(Input::Primitive);
        self.export([primitive, undefined, undefined, undefined], u64::from(export::PRIMITIVE as u8) | EXPORT_DONE);
        self.close_lanes();
        self.open_lanes(0);
    }

    /// When linking, the components of a varying that the fragment shader reads.
    fn read_components(&self, meaning: Meaning) -> Option<u8> {
        let read = self.options.pipeline.fragment_inputs.as_ref()?;
        Some(read.iter().find(|varying| varying.meaning == meaning).map_or(0, |varying| varying.components))
    }

    pub(super) fn vertex_index(&mut self, per_instance: bool) -> Value {
        let inputs =
            if per_instance { [Input::InstanceId, Input::BaseInstance] } else { [Input::VertexId, Input::BaseVertex] };
        let [id, base] = inputs.map(|input| self.b.input(input));
        self.b.binary(Op::Add, id, base)
    }

    pub(super) fn vertex_input(&mut self, place: Place, scalar: Scalar) -> Result<Value> {
        let Place { location, component, .. } = place;
        let given = self.options.pipeline.vertex_inputs.iter().rfind(|input| input.location == location);
        let (format, is_float) = (given.and_then(|input| input.format), scalar.class == Class::Float);
        let suits = |format: Format| {
            let is_wide = format.bits(0) == 64;
            format.is_color() && format.numeric().is_integer() != is_float && is_wide == (scalar.width == 64)
        };
        let unsuitable = |format| error!(Options, "vertex input {location} cannot have the format {format}");
        let (offset, code, channel) = match format {
            Some(format) if !suits(format) => return Err(unsuitable(format)),
            Some(format) if scalar.width != 64 => match format.channel_of(component as usize % 4) {
                None if component == 3 => return Ok(self.b.int(format.numeric().one())),
                None => return Ok(self.b.int(0)),
                Some(channel) => fetch_of(format, channel).ok_or_else(|| unsuitable(format))?,
            },
            _ => (component as usize / 4 * 16, 0, component as usize % 4),
        };
        let descriptor = self.argument_descriptor(ArgumentKind::VertexInput { location });
        let index = self.vertex_index(given.is_some_and(|input| input.per_instance));
        let kind = ImageKind::VertexFetch { location: location as u8, offset: offset as u8, format: code };
        let access = ImageAccess { kind, dim: None, takes: Takes::empty(), flags: ImageFlags::READ_ONLY };
        let fetch = self.b.image([descriptor, NONE, index], access);
        Ok(self.b.channel(fetch, channel))
    }

    fn argument_descriptor(&mut self, kind: ArgumentKind) -> Value {
        let address = self.argument_address(kind, 16);
        self.load_launch_data(address, Type::Descriptor, 0)
    }

    fn store_parameter(&mut self, parameter: usize, dwords: Dwords) -> Value {
        if !self.b.env.generation.has(Features::ATTRIBUTE_RING) {
            let data = self.b.list(&dwords);
            return self.b.place(Op::StoreParameter, Type::Void, [data, NONE, NONE], parameter as u64);
        }
        let ring = self.argument_descriptor(ArgumentKind::AttributeRing);
        let b = &mut *self.b;
        let (info, group) = (b.input(Input::WaveInfo), b.input(Input::RingOffset));
        let (wave, group) = (b.bit_field(info, 24, 4, false), b.bit_field(group, 0, 15, false));
        let (first, lane) = (b.with_constant(Op::Mul, wave, b.env.lanes.into()), b.lane());
        let address = [ring, b.binary(Op::Add, first, lane), b.with_constant(Op::Shl, group, 9)];
        let args = [b.list(&dwords), b.list(&address), NONE];
        b.place(Op::StoreParameter, Type::Void, args, parameter as u64)
    }

    fn pass_on(&mut self, meaning: Meaning, mut dwords: Dwords) {
        let components = self.defined_mask(dwords) & self.read_components(meaning).unwrap_or(0xf);
        if components != 0 {
            let undefined = self.b.undef(Type::B32);
            (0..4).filter(|index| components >> index & 1 == 0).for_each(|index| dwords[index] = undefined);
            self.store_parameter(self.kernel.graphics.varyings.len(), dwords);
            self.kernel.graphics.varyings.push(Varying { meaning, components, flat: false });
        }
    }

    /// Appends a built-in array's distances, up to the last that is written, and returns their count.
    fn distances(&mut self, built_in: BuiltIn, all: &mut ArrayVec<Value, { 2 * MAX_DISTANCES }>) -> u8 {
        let (first, zero) = (all.len(), self.b.int(0));
        for half in 0..2 {
            let dwords = self.output(Some(built_in), half.into());
            let meanings = [Meaning::ClipDistances(half), Meaning::CullDistances(half)];
            self.pass_on(meanings[usize::from(built_in == BuiltIn::CullDistance)], dwords);
            all.extend(dwords);
        }
        let count = all[first..].iter().rposition(|&value| !self.is_undefined(value)).map_or(0, |last| last + 1);
        all.truncate(first + count);
        all.iter_mut().filter(|value| self.is_undefined(**value)).for_each(|value| *value = zero);
        count as u8
    }

    pub(super) fn finish_vertex_shader(&mut self) -> Result<()> {
        use BuiltIn::*;
        if !self.b.is_reachable() {
            self.close_lanes();
            return Ok(());
        }
        self.check_outputs(&[Position, PointSize, ClipDistance, CullDistance, Layer, ViewportIndex])?;
        if !self.b.env.generation.has(Features::RING_STORE_HAZARD) {
            // Fragment shaders may read what this one has stored.
            self.b.barrier(Barrier::STORES);
        }
        let locations = self.output_locations();
        for location in (0..32).filter(|location| locations >> location & 1 != 0) {
            let dwords = self.output(None, location.into());
            self.pass_on(Meaning::Location(location), dwords);
        }
        let [position, [size, ..], [mut layer, ..], viewport] =
            [Position, PointSize, Layer, ViewportIndex].map(|built_in| self.output(Some(built_in), 0));
        self.pass_on(Meaning::ViewportIndex, viewport);
        let mut distances = ArrayVec::new();
        let counts = [ClipDistance, CullDistance].map(|built_in| self.distances(built_in, &mut distances));
        ensure!(distances.len() <= MAX_DISTANCES, Limit, "there are more than {MAX_DISTANCES} clip and cull distances");
        if self.primitive_parameter != NONE {
            let varyings = &mut self.kernel.graphics.varyings;
            // The hardware counts at least one parameter of the vertices.
            self.b.func.imm[self.primitive_parameter] = varyings.len().max(1) as u64;
            varyings.push(Varying { meaning: Meaning::PrimitiveId, components: 1, flat: false });
        }

        if self.options.pipeline.multiview {
            layer = self.b.input(Input::ViewIndex);
        }
        let written = [size, layer, viewport[0]].map(|value| !self.is_undefined(value));
        let state = &mut self.kernel.graphics.vertex;
        [state.writes_point_size, state.writes_layer, state.writes_viewport] = written;
        [state.clip_distances, state.cull_distances] = counts;
        if state.writes_viewport {
            let (zero, high) = (self.b.int(0), self.b.with_constant(Op::Shl, viewport[0], 16));
            layer = self.b.binary(Op::Or, high, if written[1] { layer } else { zero });
        }
        let (zero, undefined) = (self.b.int(0), self.b.undef(Type::B32));
        let mut exports = ArrayVec::<Dwords, 4>::new();
        exports.push(position.map(|value| if self.is_undefined(value) { zero } else { value }));
        exports.extend(written.contains(&true).then_some([size, undefined, layer, undefined]));
        exports.extend(distances.chunks(4).map(|four| [0, 1, 2, 3].map(|at| *four.get(at).unwrap_or(&undefined))));
        self.finish_parameters();
        for (index, &dwords) in exports.iter().enumerate() {
            let done = if index + 1 == exports.len() { EXPORT_DONE } else { 0 };
            self.export(dwords, (u64::from(export::POSITION0 as u8) + index as u64) | done);
        }
        self.close_lanes();
        Ok(())
    }
}

/// The byte offset and the buffer format of the fetch that gives a channel, and its index there.
fn fetch_of(format: Format, channel: usize) -> Option<(usize, u8, usize)> {
    let is_raw = matches!(format.numeric(), Numeric::Float | Numeric::Uint | Numeric::Sint);
    match format.buffer_code() {
        _ if format.bits(0) == 32 && is_raw => Some((0, 0, channel)),
        Some(code) => Some((0, code, channel)),
        None if format.is_packed() => None,
        None => {
            let single = Format::plain(1, format.bits(0), format.numeric())?;
            Some((channel * single.bytes(), single.buffer_code()?, 0))
        }
    }
}
