//! Reads an [`Interface`] from a module. It takes any module that has the stage, also one that the compiler refuses.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap, HashSet};

use spirv::{Capability, Decoration, Dim, ExecutionModel, ImageFormat, Op, StorageClass};

use super::layout::{MatrixLayout, Member, Shape};
use super::{Dimension, ImageType, Interface, Number, Resource, ResourceKind, Slot, TypeId};
use crate::error::{ensure, error};
use crate::limits::MAX_TYPE_DEPTH;
use crate::object::Stage;
use crate::spirv::{Decorations, HEADER_WORDS, Inst, WHOLE, words};
use crate::{Options, Result, SpecType};

const MOST_VARYING_PARTS: usize = 4096;

#[derive(Default)]
struct Module<'a> {
    interface: Interface,
    decorations: Decorations,
    /// By id and member.
    names: HashMap<(u32, u32), String>,
    /// The instruction that declares each type, its layout, and how deeply it nests.
    types: HashMap<u32, (Inst<'a>, TypeId, u32)>,
    constants: HashMap<u32, u32>,
    /// For each type of device address, the array that it leads to.
    pointees: BTreeMap<u32, TypeId>,
    /// The array to which a 64-bit integer leads, in a module that has device addresses.
    untyped_pointee: Option<TypeId>,
    variables: Vec<Inst<'a>>,
    /// The ids from which each pointer, image or sampler comes.
    sources: HashMap<u32, Vec<u32>>,
    compared: Vec<u32>,
    /// How many types have been gone through for the inputs and outputs.
    varying_parts: Cell<usize>,
    /// By set and binding, the index among the resources.
    bound: HashMap<(u32, u32), usize>,
}

impl Interface {
    /// Of the entry point that has index `entry` in [`entry_points`](crate::entry_points).
    /// The options give the specialization constants, which may size arrays.
    pub fn read(spirv: &[u8], entry: usize, options: &Options) -> Result<Self> {
        let mut copy = Vec::new();
        let words = words(spirv, &mut copy)?;
        let mut module = Module::default();
        module.decorations.clear(words[3] as usize);
        let (mut entries, mut calls, mut at) = (Vec::new(), Vec::new(), HEADER_WORDS);
        let (mut function, mut parameters) = (0, HashMap::<u32, Vec<u32>>::new());
        while at < words.len() {
            let inst = Inst::read(words, at)?;
            match inst.op {
                Op::EntryPoint => entries.push(inst),
                Op::Function => function = inst.word(1),
                Op::FunctionParameter => parameters.entry(function).or_default().push(inst.word(1)),
                Op::FunctionCall => calls.push(inst),
                _ if function != 0 => module.trace(inst),
                _ => module.declare(inst, options)?,
            }
            at = inst.end();
        }
        for call in calls {
            for (&parameter, &argument) in parameters.get(&call.word(2)).into_iter().flatten().zip(call.from(3)) {
                module.sources.entry(parameter).or_default().push(argument);
            }
        }
        module.finish(*entries.get(entry).ok_or_else(|| error!(Options, "the module has no entry point {entry}"))?)
    }
}

impl<'a> Module<'a> {
    fn declare(&mut self, inst: Inst<'a>, options: &Options) -> Result<()> {
        match inst.op {
            Op::Capability => self.interface.capabilities.extend(Capability::from_u32(inst.word(0))),
            Op::Name => _ = self.names.insert((inst.word(0), WHOLE), inst.string(1)),
            Op::MemberName => _ = self.names.insert((inst.word(0), inst.word(1)), inst.string(2)),
            Op::Decorate | Op::MemberDecorate | Op::GroupDecorate | Op::GroupMemberDecorate => {
                self.decorations.read(inst)?
            }
            Op::Constant => _ = self.constants.insert(inst.word(1), inst.word(2)),
            Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse => self.spec_constant(inst, options)?,
            Op::Variable => self.variables.push(inst),
            _ => self.declare_type(inst)?,
        }
        Ok(())
    }

    fn spec_constant(&mut self, inst: Inst, options: &Options) -> Result<()> {
        let (declared, mut value) = (self.declared(inst.word(0))?.0, inst.word(2));
        if let Some(id) = self.decorations.get(inst.word(1), Decoration::SpecId) {
            let ty = match declared.op {
                Op::TypeInt => SpecType::Int { width: declared.word(1), signed: declared.word(2) != 0 },
                Op::TypeFloat => SpecType::Float { width: declared.word(1) },
                _ => SpecType::Bool,
            };
            self.interface.spec_constants.insert(id, ty);
            if let Some(given) = options.spec_value(id) {
                value = given.bits(id, ty)? as u32;
            }
        }
        self.constants.insert(inst.word(1), value);
        Ok(())
    }

    fn declared(&self, id: u32) -> Result<(Inst<'a>, TypeId, u32)> {
        self.types.get(&id).copied().ok_or_else(|| error!(Invalid, "id {id} is not a type"))
    }

    fn vector(&self, id: u32) -> Result<(Number, u32)> {
        match *self.interface.layouts.shape(self.declared(id)?.1) {
            Shape::Vector(number, width) => Ok((number, width)),
            _ => Err(error!(Invalid, "type {id} is no scalar or vector")),
        }
    }

    fn member_decoration(&self, id: u32, member: u32, kind: Decoration) -> Option<u32> {
        self.decorations.of(id).find(|entry| (entry.member, entry.kind) == (member, Some(kind))).map(|it| it.value)
    }

    fn name(&self, id: u32, member: u32) -> String {
        self.names.get(&(id, member)).cloned().unwrap_or_default()
    }

    /// Passes over any other instruction.
    fn declare_type(&mut self, inst: Inst<'a>) -> Result<()> {
        let (id, mut depth) = (inst.word(0), 0);
        let within = |index, range: std::ops::RangeInclusive<u32>| {
            ensure!(range.contains(&inst.word(index)), Invalid, "type {id} has a size of {}", inst.word(index));
            Ok(inst.word(index))
        };
        let shape = match inst.op {
            Op::TypeBool => Shape::Vector(Number::Unsigned(32), 1),
            Op::TypeFloat => Shape::Vector(Number::Float(within(1, 8..=64)? as u8), 1),
            Op::TypeInt => Shape::Vector(self.integer(within(1, 8..=64)? as u8, inst.word(2) != 0), 1),
            Op::TypeVector => Shape::Vector(self.vector(inst.word(1))?.0, within(2, 2..=4)?),
            Op::TypeMatrix => {
                let (number, rows) = self.vector(inst.word(1))?;
                Shape::Matrix { number, columns: within(2, 2..=4)?, rows }
            }
            Op::TypeArray | Op::TypeRuntimeArray => {
                let element;
                (_, element, depth) = self.declared(inst.word(1))?;
                let stride = self.decorations.get(id, Decoration::ArrayStride).unwrap_or(0);
                // An array whose length must be computed counts as open.
                Shape::Array { element, length: self.constants.get(&inst.word(2)).copied(), stride }
            }
            Op::TypeStruct => {
                let mut members = Vec::new();
                for (index, &part) in (0..).zip(inst.from(1)) {
                    let (_, ty, below) = self.declared(part)?;
                    depth = depth.max(below);
                    members.push(Member { ty, name: self.name(id, index), offset: 0, matrix: MatrixLayout::default() });
                }
                for entry in self.decorations.of(id) {
                    match (members.get_mut(entry.member as usize), entry.kind) {
                        (Some(member), Some(Decoration::Offset)) => member.offset = entry.value,
                        (Some(member), Some(Decoration::MatrixStride)) => member.matrix.stride = entry.value,
                        (Some(member), Some(Decoration::RowMajor)) => member.matrix.row_major = true,
                        _ => {}
                    }
                }
                Shape::Struct(members)
            }
            Op::TypePointer | Op::TypeForwardPointer if inst.word(1) == StorageClass::PhysicalStorageBuffer as u32 => {
                let layouts = &mut self.interface.layouts;
                let array = *self.pointees.entry(id).or_insert_with(|| layouts.add(Shape::Opaque));
                Shape::Vector(Number::Address(array), 1)
            }
            Op::TypeVoid
            | Op::TypePointer
            | Op::TypeImage
            | Op::TypeSampler
            | Op::TypeSampledImage
            | Op::TypeRayQueryKHR
            | Op::TypeCooperativeMatrixKHR
            | Op::TypeAccelerationStructureKHR => Shape::Opaque,
            _ => return Ok(()),
        };
        ensure!(depth <= MAX_TYPE_DEPTH.into(), Limit, "types nest more than {MAX_TYPE_DEPTH} deep");
        let earlier = self.types.insert(id, (inst, self.interface.layouts.add(shape), depth + 1));
        ensure!(earlier.is_none_or(|it| it.0.op == Op::TypeForwardPointer), Invalid, "type {id} is declared twice");
        Ok(())
    }

    fn integer(&mut self, bits: u8, signed: bool) -> Number {
        let Interface { layouts, capabilities, .. } = &mut self.interface;
        if signed {
            Number::Signed(bits)
        } else if bits == 64 && capabilities.contains(&Capability::PhysicalStorageBufferAddresses) {
            Number::Address(*self.untyped_pointee.get_or_insert_with(|| {
                let element = layouts.add(Shape::Vector(Number::Unsigned(32), 1));
                layouts.add(Shape::Array { element, length: None, stride: 4 })
            }))
        } else {
            Number::Unsigned(bits)
        }
    }

    fn trace(&mut self, inst: Inst) {
        use Op::*;
        match inst.op {
            Load | AccessChain | InBoundsAccessChain | CopyObject => {
                _ = self.sources.insert(inst.word(1), vec![inst.word(2)])
            }
            SampledImage => _ = self.sources.insert(inst.word(1), inst.from(2).into()),
            ImageSampleDrefImplicitLod
            | ImageSampleDrefExplicitLod
            | ImageSampleProjDrefImplicitLod
            | ImageSampleProjDrefExplicitLod
            | ImageDrefGather => self.compared.push(inst.word(2)),
            _ => {}
        }
    }

    fn finish(mut self, entry: Inst) -> Result<Interface> {
        self.interface.entry = entry.string(2);
        self.interface.stage = match ExecutionModel::from_u32(entry.word(0)) {
            Some(ExecutionModel::GLCompute) => Stage::Compute,
            Some(ExecutionModel::Vertex) => Stage::Vertex,
            Some(ExecutionModel::Fragment) => Stage::Fragment,
            _ => return Err(error!(Unsupported, "an entry point that is no compute, vertex or fragment shader")),
        };
        for (id, array) in self.pointees.clone() {
            let element = self.declared(self.declared(id)?.0.word(2))?.1;
            let (fixed, open_stride) = self.interface.layouts.extent(element);
            let stride = self.decorations.get(id, Decoration::ArrayStride).unwrap_or(fixed as u32);
            let shape = match open_stride {
                0 => Shape::Array { element, length: None, stride },
                _ => self.interface.layouts.shape(element).clone(),
            };
            self.interface.layouts.replace(array, shape);
        }
        let mut compared = HashSet::new();
        while let Some(id) = self.compared.pop() {
            if compared.insert(id) {
                self.compared.extend(self.sources.get(&id).into_iter().flatten());
            }
        }
        let listed: HashSet<_> = entry.from(3 + entry.text(2).count() / 4).iter().collect();
        for variable in std::mem::take(&mut self.variables) {
            let (id, class) = (variable.word(1), StorageClass::from_u32(variable.word(2)));
            let ty = self.declared(variable.word(0))?.0.word(2);
            match class {
                Some(StorageClass::PushConstant) if self.interface.push_constants.is_none() || listed.contains(&id) => {
                    self.interface.push_constants = Some(self.declared(ty)?.1)
                }
                Some(StorageClass::Input | StorageClass::Output) if listed.contains(&id) => {
                    self.varying(id, ty, class == Some(StorageClass::Input))?
                }
                _ => self.resource(id, ty, class, compared.contains(&id))?,
            }
        }
        self.interface.resources.sort_by_key(|resource| (resource.set, resource.binding));
        for slots in [&mut self.interface.inputs, &mut self.interface.outputs] {
            slots.sort_by_key(|slot| (slot.location, slot.component));
        }
        Ok(self.interface)
    }

    fn resource(&mut self, id: u32, ty: u32, class: Option<StorageClass>, compares: bool) -> Result<()> {
        let Some(binding) = self.decorations.get(id, Decoration::Binding) else { return Ok(()) };
        let set = self.decorations.get(id, Decoration::DescriptorSet).unwrap_or(0);
        let ((mut inst, mut layout, _), mut count) = (self.declared(ty)?, Some(1u32));
        while let Shape::Array { length, .. } = *self.interface.layouts.shape(layout) {
            count = count.zip(length).map(|(count, length)| count.saturating_mul(length));
            (inst, layout, _) = self.declared(inst.word(1))?;
        }
        let kind = match inst.op {
            Op::TypeSampler => ResourceKind::Sampler,
            Op::TypeImage => ResourceKind::Image(self.image(inst)?),
            Op::TypeSampledImage => match self.image(self.declared(inst.word(1))?.0)? {
                image if image.dimension == Dimension::Buffer => ResourceKind::Image(image),
                image => ResourceKind::Combined(image),
            },
            Op::TypeAccelerationStructureKHR => ResourceKind::AccelerationStructure,
            _ => {
                let is_storage = self.decorations.has(inst.word(0), Decoration::BufferBlock);
                ResourceKind::Buffer {
                    uniform: class == Some(StorageClass::Uniform) && !is_storage,
                    views: vec![layout],
                }
            }
        };
        let name = self.name(id, WHOLE);
        let resources = &mut self.interface.resources;
        let index = *self.bound.entry((set, binding)).or_insert(resources.len());
        let Some(known) = resources.get_mut(index) else {
            resources.push(Resource { set, binding, count, name, kind, compares, is_ambiguous: false });
            return Ok(());
        };
        known.compares |= compares;
        match (&mut known.kind, kind) {
            (ResourceKind::Buffer { views, .. }, ResourceKind::Buffer { .. }) => views.push(layout),
            (&mut ResourceKind::Image(image), ResourceKind::Sampler)
            | (ResourceKind::Sampler, ResourceKind::Image(image)) => known.kind = ResourceKind::Combined(image),
            (first, other) => known.is_ambiguous |= *first != other,
        }
        Ok(())
    }

    fn image(&self, inst: Inst) -> Result<ImageType> {
        let dimension = match Dim::from_u32(inst.word(2)) {
            Some(Dim::Dim1D) => Dimension::One,
            Some(Dim::Dim3D) => Dimension::Three,
            Some(Dim::DimCube) => Dimension::Cube,
            Some(Dim::DimBuffer) => Dimension::Buffer,
            Some(Dim::DimSubpassData) => Dimension::InputAttachment,
            _ => Dimension::Two,
        };
        Ok(ImageType {
            dimension,
            arrayed: inst.word(4) != 0,
            multisampled: inst.word(5) != 0,
            storage: inst.word(6) == 2,
            format: ImageFormat::from_u32(inst.word(7)).unwrap_or(ImageFormat::Unknown),
            number: self.vector(inst.word(1))?.0,
        })
    }

    fn varying(&mut self, id: u32, ty: u32, is_input: bool) -> Result<()> {
        let mut slots = Vec::new();
        let get = |kind| self.decorations.get(id, kind);
        let (mut location, component) = (get(Decoration::Location), get(Decoration::Component).unwrap_or(0));
        self.slots(ty, &mut location, component, &self.name(id, WHOLE), &mut slots)?;

        if is_input { &mut self.interface.inputs } else { &mut self.interface.outputs }.extend(slots);
        Ok(())
    }

    /// Lists the slots of a type from `location` on, and moves that past them. Built-in variables have no location.
    fn slots(
        &self,
        ty: u32,
        location: &mut Option<u32>,
        component: u32,
        name: &str,
        out: &mut Vec<Slot>,
    ) -> Result<()> {
        self.varying_parts.update(|parts| parts + 1);
        ensure!(self.varying_parts.get() <= MOST_VARYING_PARTS, Limit, "the inputs and outputs are too many");
        let (inst, layout, _) = self.declared(ty)?;
        match *self.interface.layouts.shape(layout) {
            Shape::Vector(number, width) => {
                if let Some(next) = location {
                    out.push(Slot { location: *next, component, number, width, name: name.into() });
                    *next = next.saturating_add((number.bytes() as u32 * width).div_ceil(16));
                }
            }
            Shape::Matrix { columns: count, .. } | Shape::Array { length: Some(count), .. } => {
                for _ in 0..count {
                    let before = out.len();
                    self.slots(inst.word(1), location, component, name, out)?;
                    if out.len() == before {
                        break;
                    }
                }
            }
            Shape::Struct(ref members) => {
                for ((index, &part), member) in (0..).zip(inst.from(1)).zip(members) {
                    let get = |kind| self.member_decoration(ty, index, kind);
                    *location = get(Decoration::Location).or(*location);
                    if location.is_some() {
                        self.slots(part, location, get(Decoration::Component).unwrap_or(0), &member.name, out)?;
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }
}
