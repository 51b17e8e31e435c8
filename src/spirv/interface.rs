//! The inputs and outputs of vertex and fragment shaders, and blocks of built-ins in any stage.
//!
//! Each becomes a private variable. The inputs are filled where the shader starts, while all quads are whole, and the
//! outputs are read where it ends.

use spirv::{BuiltIn, Decoration, StorageClass};

use super::Translator;
use super::decorations::WHOLE;
use super::pointer::{Pointer, Root};
use super::types::{Class, Kind, Scalar, TypeId};
use super::values::Def;
use super::words::Inst;
use crate::Result;
use crate::arena::Span;
use crate::builder::Slot;
use crate::error::{ensure, error};
use crate::ir::{Op, Type, Value};
use crate::object::{FragmentFlags, Graphics, Stage};

/// Four for each location, and as many again for built-ins.
const MAX_PORTS: usize = 2 * 8 * Graphics::MOST_VARYINGS;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sampling {
    #[default]
    Center,
    Centroid,
    Sample,
}

/// What the decorations say of a scalar.
#[derive(Clone, Copy, Default)]
pub struct Place {
    pub built_in: Option<BuiltIn>,
    pub location: u32,
    /// In dwords from the location's start; for a built-in, the index of the scalar.
    pub component: u32,
    pub flat: bool,
    pub linear: bool,
    pub sampling: Sampling,
}

/// One scalar of an input or an output.
#[derive(Clone, Copy)]
pub struct Port {
    pub slot: Slot,
    pub scalar: Scalar,
    pub place: Place,
    /// Of a fragment input that may be interpolated anew: its value at the first vertex, and the others' differences.
    pub plane: [Value; 3],
}

/// Four dwords; those that nothing has written are undefined.
pub type Dwords = [Value; 4];

impl Translator<'_> {
    /// Gives the variables of the entry point's interface their slots, and the inputs their values.
    pub(super) fn declare_ports(&mut self, interface: &[u32]) -> Result<()> {
        for &id in interface {
            let Def::Unplaced(at) = self.def(id) else { continue };
            let inst = Inst::read(self.words, at as usize)?;
            let ty = self.result_type(inst)?;
            let (class, pointee) = self.pointer_type(ty)?;
            let is_port = match self.kernel.stage {
                Stage::Compute => class == StorageClass::Input && self.t.types[pointee].is_block,
                _ => matches!(class, StorageClass::Input | StorageClass::Output),
            };
            if !is_port {
                continue;
            }
            let (mut place, is_input) = (self.decorate(Place::default(), id, WHOLE)?, class == StorageClass::Input);
            if is_input && place.built_in.is_some_and(|built_in| !self.is_varying(built_in)) {
                continue;
            }
            let scalars = self.t.ports.len().saturating_add(self.t.types[pointee].components as usize);
            ensure!(scalars + self.t.outputs.len() <= MAX_PORTS, Limit, "the inputs and outputs are too many");
            self.check_flat(pointee)?;
            let (first, start) = (self.t.ports.len(), self.b.slot_count());
            self.add_ports(pointee, &mut place)?;
            let pointer = Pointer::new(Root::Slots(Span { start, end: self.b.slot_count() }), ty, pointee);
            self.define_pointer(id, pointer)?;
            if is_input {
                (first..self.t.ports.len()).try_for_each(|port| self.fill_input(port))?;
                continue;
            }
            self.t.outputs.extend(self.t.ports.drain(first..));
            self.t.written_globals.extend(start..self.b.slot_count());
            if inst.word(3) != 0 {
                let initial = self.operand(inst.word(3))?;
                self.write_value(&pointer, initial.components)?;
            }
        }
        Ok(())
    }

    /// Whether a built-in input comes from the stage before.
    fn is_varying(&self, built_in: BuiltIn) -> bool {
        self.kernel.stage == Stage::Fragment && super::fragment::meaning(built_in, 0).is_some()
    }

    fn decorate(&mut self, mut place: Place, id: u32, member: u32) -> Result<Place> {
        self.spend(self.t.decorations.of(id).count() / 4)?;
        for entry in self.t.decorations.of(id).filter(|entry| entry.member == member) {
            match entry.kind {
                Some(Decoration::BuiltIn) => {
                    let built_in = BuiltIn::from_u32(entry.value);
                    place.built_in = Some(built_in.ok_or_else(|| error!(Unsupported, "built-in {}", entry.value))?);
                }
                Some(Decoration::Location) => place.location = entry.value,
                Some(Decoration::Component) => place.component = entry.value & 3,
                Some(Decoration::Flat) => place.flat = true,
                Some(Decoration::NoPerspective) => place.linear = true,
                Some(Decoration::Centroid) => place.sampling = Sampling::Centroid,
                Some(Decoration::Sample) => place.sampling = Sampling::Sample,
                Some(Decoration::Invariant) => self.b.env.invariant = self.kernel.stage == Stage::Vertex,
                Some(Decoration::Index) if entry.value != 0 => return Err(error!(Unsupported, "dual-source blending")),
                Some(kind @ (Decoration::PerVertexKHR | Decoration::PerPrimitiveEXT | Decoration::XfbBuffer))
                | Some(kind @ Decoration::ExplicitInterpAMD) => return Err(error!(Unsupported, "decoration {kind:?}")),
                _ => {}
            }
        }
        let names_sample = matches!(place.built_in, Some(BuiltIn::SampleId | BuiltIn::SamplePosition));
        if self.kernel.stage == Stage::Fragment && (names_sample || place.sampling == Sampling::Sample) {
            self.kernel.graphics.fragment.flags |= FragmentFlags::PER_SAMPLE;
        }
        Ok(place)
    }

    /// Adds a port for each scalar of a type, and moves `place` past them.
    fn add_ports(&mut self, ty: TypeId, place: &mut Place) -> Result<()> {
        let info = self.t.types[ty];
        match info.kind {
            Kind::Struct(members) => (0..).zip(members.range()).try_for_each(|(index, member)| {
                let mut inner = self.decorate(Place { component: 0, ..*place }, info.id, index)?;
                self.add_ports(self.t.types.members[member].ty, &mut inner)?;
                place.location = inner.location;
                Ok(())
            }),
            Kind::Array | Kind::Matrix if info.components != 0 => {
                (0..info.length).try_for_each(|_| self.add_ports(info.element, place))
            }
            Kind::Scalar | Kind::Vector if info.scalar.class != Class::Bool || place.built_in.is_some() => {
                let mut next = *place;
                for _ in 0..info.components {
                    let slot = self.b.push_undefined_slot(info.scalar.ir);
                    self.t.ports.push(Port { slot, scalar: info.scalar, place: next, plane: [Value::NONE; 3] });
                    next.component += info.scalar.width.div_ceil(32);
                }
                if place.built_in.is_some() {
                    *place = next;
                    return Ok(());
                }
                place.location = place.location.saturating_add(next.component.div_ceil(4));
                let most = Graphics::MOST_VARYINGS;
                ensure!(place.location as usize <= most, Limit, "an input or output lies past the {most} locations");
                Ok(())
            }
            _ => Err(error!(Invalid, "an input or output has a type that none may have")),
        }
    }

    fn fill_input(&mut self, index: usize) -> Result<()> {
        let Port { slot, scalar, place, .. } = self.t.ports[index];
        let mut dword = |offset| match self.kernel.stage {
            _ if let Some(built_in) = place.built_in.filter(|&built_in| !self.is_varying(built_in)) => {
                let value = self.built_in(built_in as u32)?.get((place.component + offset) as usize).copied();
                value.ok_or_else(|| error!(Invalid, "a built-in has the wrong type"))
            }
            Stage::Fragment => self.fragment_input(index, offset),
            Stage::Compute => Err(error!(Invalid, "an input of a compute shader is no built-in")),
            Stage::Vertex => self.vertex_input(Place { component: place.component + offset, ..place }, scalar),
        };
        let value = match (dword(0)?, scalar.width) {
            (low, 64) => {
                let high = dword(1)?;
                self.b.join(low, high)
            }
            (value, _) => self.in_declared_width(value, scalar),
        };
        ensure!(self.b.ty(value) == scalar.ir, Invalid, "an input has the wrong type");
        self.b.write(slot, value);
        Ok(())
    }

    /// What the shader has left in four dwords of its outputs: of a location, or of a built-in from `4 * index` on.
    pub(super) fn output(&mut self, built_in: Option<BuiltIn>, index: u32) -> Dwords {
        let mut dwords = [self.b.undef(Type::B32); 4];
        for port in 0..self.t.outputs.len() {
            let Port { slot, scalar, place, .. } = self.t.outputs[port];
            let (value, location) = (self.b.read(slot), if built_in.is_some() { 0 } else { place.location });
            if place.built_in != built_in || location + place.component / 4 != index || self.is_undefined(value) {
                continue;
            }
            match (&mut dwords[place.component as usize % 4..], scalar.width) {
                ([low, high, ..], 64) => (*low, *high) = self.b.halves(value),
                (dwords, _) => dwords[0] = self.in_a_dword(value, scalar),
            }
        }
        dwords
    }

    /// The locations that have an output, as a mask.
    pub(super) fn output_locations(&self) -> u32 {
        let located = self.t.outputs.iter().map(|port| port.place).filter(|place| place.built_in.is_none());
        located.fold(0, |mask, place| mask | 1 << (place.location + place.component / 4))
    }

    pub(super) fn is_undefined(&self, value: Value) -> bool {
        self.b.func.op[self.b.func.resolve(value)] == Op::Undef
    }

    /// A bit for each dword that is defined.
    pub(super) fn defined_mask(&self, dwords: Dwords) -> u8 {
        (0..4).map(|index| u8::from(!self.is_undefined(dwords[index])) << index).sum()
    }

    /// Refuses the built-in outputs that the stage does not export.
    pub(super) fn check_outputs(&self, exported: &[BuiltIn]) -> Result<()> {
        let written = self.t.outputs.iter().filter(|port| !self.is_undefined(self.b.read(port.slot)));
        let other = written.filter_map(|port| port.place.built_in).find(|built_in| !exported.contains(built_in));
        other.map_or(Ok(()), |built_in| Err(error!(Unsupported, "the built-in output {built_in:?}")))
    }

    pub(super) fn export(&mut self, dwords: Dwords, imm: u64) {
        let data = self.b.list(&dwords);
        self.b.place(Op::Export, Type::Void, [data, Value::NONE, Value::NONE], imm);
    }
}
