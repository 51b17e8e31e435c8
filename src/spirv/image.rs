//! The instructions on images. An image or a sampler is a value: the address of its descriptor.

use arrayvec::ArrayVec;
use spirv::{Dim, ImageFormat, ImageOperands, Op as SpirvOp};

use super::Translator;
use super::types::{Class, ImageType, Kind, Scalar};
use super::values::Scalars;
use super::words::Inst;
use crate::Result;
use crate::builder::Builder;
use crate::error::{ensure, error};
use crate::ir::{
    AtomicKind, ImageAccess, ImageFlags, ImageKind, Input, Op, Relation, Type, UnrollHint, Value, derivative,
};
use crate::isa::{self, DescriptorField, ImageFields, Takes};
use crate::object::{DescriptorKind, Stage};

const NONE: Value = Value::NONE;

/// An image, with the addresses of its descriptor and, if it has one, of its sampler.
#[derive(Clone, Copy)]
struct Bound {
    ty: ImageType,
    image: Value,
    sampler: Value,
}

/// Where an access goes, and how.
#[derive(Default)]
struct Texel {
    addresses: Scalars,
    takes: Takes,
    flags: ImageFlags,
}

/// The ids that follow an instruction's mask of image operands, or 0.
#[derive(Default)]
struct Extras {
    bias: u32,
    level: u32,
    gradients: [u32; 2],
    offset: u32,
    offsets: u32,
    sample: u32,
    clamp: u32,
    is_coherent: bool,
}

impl Extras {
    fn read(words: &[u32]) -> Result<Self> {
        use ImageOperands as Mask;
        let (mut extras, mut words) = (Self::default(), words.iter().copied());
        let mask = Mask::from_bits_retain(words.next().unwrap_or(0));
        let mut take = |flags: Mask| match mask.intersects(flags) {
            true => words.next().filter(|&id| id != 0).ok_or_else(|| error!(Invalid, "an image operand is missing")),
            false => Ok(0),
        };
        (extras.bias, extras.level) = (take(Mask::BIAS)?, take(Mask::LOD)?);
        extras.gradients = [take(Mask::GRAD)?, take(Mask::GRAD)?];
        (extras.offset, extras.offsets) = (take(Mask::CONST_OFFSET | Mask::OFFSET)?, take(Mask::CONST_OFFSETS)?);
        (extras.sample, extras.clamp) = (take(Mask::SAMPLE)?, take(Mask::MIN_LOD)?);
        extras.offsets |= take(Mask::OFFSETS)?;
        extras.is_coherent =
            mask.intersects(Mask::MAKE_TEXEL_AVAILABLE | Mask::MAKE_TEXEL_VISIBLE | Mask::VOLATILE_TEXEL);
        Ok(extras)
    }
}

impl ImageType {
    pub fn descriptor_kind(self) -> DescriptorKind {
        match self.dim {
            Dim::DimBuffer => DescriptorKind::TexelBuffer,
            _ if self.is_storage => DescriptorKind::StorageImage,
            _ => DescriptorKind::SampledImage,
        }
    }

    /// How many coordinates name a place within a layer.
    fn axes(self) -> usize {
        match self.dim {
            Dim::Dim1D | Dim::DimBuffer => 1,
            Dim::Dim3D | Dim::DimCube => 3,
            _ => 2,
        }
    }

    /// `None` for a buffer.
    fn hardware_dim(self) -> Option<isa::Dim> {
        let is_layered = self.is_arrayed || self.dim == Dim::DimSubpassData;
        Some(match (self.dim, is_layered) {
            (Dim::DimBuffer, _) => return None,
            (Dim::Dim1D, false) => isa::Dim::D1,
            (Dim::Dim1D, true) => isa::Dim::D1Array,
            (Dim::Dim3D, _) => isa::Dim::D3,
            (Dim::DimCube, _) if self.is_storage => isa::Dim::D2Array,
            (Dim::DimCube, _) => isa::Dim::Cube,
            (_, false) if self.is_multisampled => isa::Dim::D2Msaa,
            (_, true) if self.is_multisampled => isa::Dim::D2MsaaArray,
            (_, false) => isa::Dim::D2,
            (_, true) => isa::Dim::D2Array,
        })
    }

    /// How many components a store must give.
    fn components(self) -> usize {
        use ImageFormat::*;
        match self.format {
            R32f | R16f | R16 | R8 | R16Snorm | R8Snorm | R32i | R16i | R8i | R32ui | R16ui | R8ui | R64i | R64ui => 1,
            Rg32f | Rg16f | Rg16 | Rg8 | Rg16Snorm | Rg8Snorm | Rg32i | Rg16i | Rg8i | Rg32ui | Rg16ui | Rg8ui => 2,
            R11fG11fB10f => 3,
            _ => 4,
        }
    }
}

#[inline]
pub fn is_image_operation(op: SpirvOp) -> bool {
    (SpirvOp::SampledImage as u32..=SpirvOp::ImageQuerySamples as u32).contains(&(op as u32))
}

impl Translator<'_> {
    pub(super) fn image_operation(&mut self, inst: Inst) -> Result<()> {
        use SpirvOp::*;
        if inst.op == ImageWrite {
            return self.write_texel(inst);
        }
        let bound = self.bound_image(inst.word(2))?;
        self.b.exactness = 0;
        let values = match inst.op {
            SampledImage => {
                let sampler = self.operand(inst.word(3))?;
                ensure!(self.t.types[sampler.ty].kind == Kind::Sampler, Invalid, "id {} is no sampler", inst.word(3));
                return self.set_scalars(inst, &[bound.image, self.component(sampler, 0)]);
            }
            Image => return self.set_scalars(inst, &[bound.image]),
            ImageFetch | ImageRead => self.read_texel(inst, bound)?,
            ImageQuerySizeLod | ImageQuerySize | ImageQueryLevels | ImageQuerySamples => self.query(inst, bound)?,
            ImageQueryFormat | ImageQueryOrder => return Err(super::unsupported(inst.op)),
            _ => self.sample(inst, bound)?,
        };
        let result = self.t.types[self.result_type(inst)?];
        let values: Scalars = (values.into_iter().take(result.components as usize))
            .map(|value| self.in_declared_width(value, result.scalar))
            .collect();
        self.set_scalars(inst, &values)
    }

    /// From the 32 bits in which images and other stages give a number.
    pub(super) fn in_declared_width(&mut self, value: Value, scalar: Scalar) -> Value {
        match scalar.class {
            Class::Float => self.b.convert_float(value, scalar.ir),
            _ if scalar.ir == Type::B64 && self.b.ty(value) == Type::B32 => self.b.widen(value, false),
            _ => value,
        }
    }

    pub(super) fn in_a_dword(&mut self, value: Value, scalar: Scalar) -> Value {
        match scalar.class {
            Class::Float => self.b.convert_float(value, Type::B32),
            _ => self.b.resize(value, scalar.width, scalar.signed, Type::B32),
        }
    }

    fn bound_image(&mut self, id: u32) -> Result<Bound> {
        let operand = self.operand(id)?;
        match (self.t.types[operand.ty].kind, &self.t.components[operand.components.range()]) {
            (Kind::Image(ty), &[image]) => Ok(Bound { ty, image, sampler: NONE }),
            (Kind::Image(ty), &[image, sampler]) => Ok(Bound { ty, image, sampler }),
            _ => Err(error!(Invalid, "id {id} is no image")),
        }
    }

    fn access_image(&mut self, bound: Bound, kind: ImageKind, texel: &Texel, data: &[Value]) -> Scalars {
        let flags = if bound.ty.has_floats { texel.flags | ImageFlags::FLOATS } else { texel.flags };
        let access = ImageAccess { kind, dim: bound.ty.hardware_dim(), takes: texel.takes, flags };
        let ty = if access.dim.is_none() { Type::Descriptor } else { Type::ImageDescriptor };
        let descriptor = self.load_launch_data(bound.image, ty, 0);
        let second = match kind {
            ImageKind::Gather(_) if self.b.env.generation.gather_truncation() != 0 => {
                return self.gather_without_truncation(descriptor, bound.sampler, texel, access);
            }
            _ if access.has_sampler() => self.load_launch_data(bound.sampler, Type::Descriptor, 0),
            _ => self.b.list(data),
        };
        self.place_access(descriptor, second, texel, access)
    }

    /// The sampler becomes four plain dwords, which no later pass makes uniform. So lanes that may differ take turns here.
    fn gather_without_truncation(
        &mut self,
        descriptor: Value,
        sampler: Value,
        texel: &Texel,
        access: ImageAccess,
    ) -> Scalars {
        let gather = |this: &mut Self, sampler| {
            let mut words = [0, 4, 8, 12].map(|offset| this.load_launch_data(sampler, Type::B32, offset));
            words[0] = this.b.with_constant(Op::And, words[0], (!this.b.env.generation.gather_truncation()).into());
            let words = this.b.list(&words);
            this.place_access(descriptor, words, texel, access)
        };
        let func = &self.b.func;
        let is_argument = |address| {
            func.is_input(func.matches_constant(address, Op::Add).map_or(address, |(base, _)| base), Input::Arguments)
        };
        let table = func.matches_constant(sampler, Op::Add).map_or(sampler, |(base, _)| base);
        if is_argument(sampler)
            || func.matches(table, Op::Load).is_some_and(|[address, offset, _]| is_argument(address) && offset == NONE)
        {
            return gather(self, sampler);
        }
        let turns = self.b.open_loop(&mut [], std::iter::empty(), UnrollHint::Never);
        let first = self.b.exchange(Op::ReadFirst, sampler, NONE, 0);
        let is_served = self.b.compare(Relation::EQ, sampler, first);
        self.b.open_if(is_served);
        let channels = gather(self, first);
        self.b.jump(turns, &channels);
        self.b.open_else(&[]);
        let mut results = Vec::new();
        self.b.close_if(&mut results);
        self.b.close_loop(&mut results);
        results.into_iter().collect()
    }

    fn place_access(&mut self, descriptor: Value, second: Value, texel: &Texel, access: ImageAccess) -> Scalars {
        let addresses = self.b.list(&texel.addresses);
        let value = self.b.image([descriptor, second, addresses], access);
        (0..access.channels()).map(|index| self.b.channel(value, index)).collect()
    }

    /// The first `count` numbers of an operand, in 32 bits each.
    fn numbers(&mut self, id: u32, class: Class, count: usize) -> Result<Scalars> {
        let (values, scalar) = self.scalars(id, class)?;
        ensure!(values.len() >= count, Invalid, "id {id} has fewer than {count} components");
        Ok(values[..count].iter().map(|&value| self.in_a_dword(value, scalar)).collect())
    }

    fn optional_float(&mut self, id: u32) -> Result<Option<Value>> {
        (id != 0).then(|| Ok(self.numbers(id, Class::Float, 1)?[0])).transpose()
    }

    /// Six bits for each axis, a byte apart.
    fn pack_offsets(&mut self, offsets: &[Value]) -> Value {
        let zero = self.b.int(0);
        (0..).zip(offsets).fold(zero, |packed, (axis, &offset)| {
            let field = self.b.with_constant(Op::And, offset, 63);
            let field = self.b.with_constant(Op::Shl, field, 8 * axis);
            self.b.binary(Op::Or, packed, field)
        })
    }

    fn is_same_in_quad(&mut self, coordinates: &[Value]) -> Value {
        let mut width = NONE;
        for &coordinate in coordinates {
            for axis in [0, derivative::ALONG_Y] {
                let slope = self.b.derivative(coordinate, axis);
                let slope = self.b.unary(Op::FAbs, slope);
                width = if width == NONE { slope } else { self.b.binary(Op::FAdd, width, slope) };
            }
        }
        self.b.compare_with_float(Relation::EQ, width, 0.0)
    }

    fn sample(&mut self, inst: Inst, bound: Bound) -> Result<Scalars> {
        use SpirvOp::*;
        let (ty, op) = (bound.ty, inst.op as u32);
        let can_sample = bound.sampler != NONE
            && !ty.is_storage
            && !ty.is_multisampled
            && !matches!(ty.dim, Dim::DimBuffer | Dim::DimSubpassData);
        ensure!(can_sample, Invalid, "id {} cannot be sampled", inst.word(2));
        let is_projective = (ImageSampleProjImplicitLod as u32..=ImageSampleProjDrefExplicitLod as u32).contains(&op);
        let compares = matches!(inst.op, ImageSampleDrefImplicitLod | ImageSampleDrefExplicitLod | ImageDrefGather)
            || matches!(inst.op, ImageSampleProjDrefImplicitLod | ImageSampleProjDrefExplicitLod);
        let kind = match inst.op {
            ImageGather => ImageKind::Gather(self.constant_integer(inst.word(4))? as u8 & 3),
            ImageDrefGather => ImageKind::Gather(0),
            ImageQueryLod => ImageKind::LevelQuery,
            _ => ImageKind::Sample,
        };
        let operands = inst.from(4 + usize::from(compares || inst.op == ImageGather));
        let extras = Extras::read(if kind == ImageKind::LevelQuery { &[] } else { operands })?;
        let (axes, has_layer) = (ty.axes(), ty.is_arrayed && kind != ImageKind::LevelQuery);
        let count = axes + usize::from(has_layer) + usize::from(is_projective);
        let mut coordinates = self.numbers(inst.word(3), Class::Float, count)?;
        let mut reference = if compares { Some(self.numbers(inst.word(4), Class::Float, 1)?[0]) } else { None };
        if is_projective && let Some(divisor) = coordinates.pop() {
            coordinates[..axes].iter_mut().chain(&mut reference).for_each(|x| *x = self.b.divide_floats(*x, divisor));
        }
        if has_layer {
            coordinates[axes] = self.b.unary(Op::RoundEven, coordinates[axes]);
        }
        let has_quads = self.kernel.stage == Stage::Fragment || self.has_derivative_groups;
        let is_still = (kind == ImageKind::LevelQuery && has_quads).then(|| self.is_same_in_quad(&coordinates));
        let mut gradients = ArrayVec::<[Value; 3], 2>::new();
        for id in extras.gradients.into_iter().filter(|&id| id != 0) {
            let given = self.numbers(id, Class::Float, axes)?;
            gradients.push(std::array::from_fn(|axis| given.get(axis).copied().unwrap_or(NONE)));
        }
        if ty.dim == Dim::DimCube {
            let [s, t, mut face] = self.b.project_on_cube([0, 1, 2].map(|axis| coordinates[axis]), &mut gradients);
            if has_layer {
                let stride = self.b.float(Type::B32, 8.0);
                face = self.b.fma(coordinates[3], stride, face);
            }
            coordinates = Scalars::from_iter([s, t, face]);
        } else if ty.is_arrayed && !has_layer {
            coordinates.push(self.b.int(0));
        }

        let (bias, mut level) = (self.optional_float(extras.bias)?, self.optional_float(extras.level)?);
        let is_base = !has_quads && kind == ImageKind::Sample || matches!(kind, ImageKind::Gather(_)) && bias.is_none();
        if is_base && gradients.is_empty() {
            level.get_or_insert(self.b.int(0));
        }
        let (bias, clamp) = if level.is_some() { (None, None) } else { (bias, self.optional_float(extras.clamp)?) };
        ensure!(gradients.is_empty() || bias.or(level).is_none(), Invalid, "gradients come with a bias or a level");

        let mut texel = Texel { flags: ImageFlags::READ_ONLY, ..Texel::default() };
        let mut add = |part, values: &[Value]| {
            texel.takes |= if values.is_empty() { Takes::empty() } else { part };
            texel.addresses.extend(values.iter().copied());
        };
        let offset = match (extras.offset, extras.offsets) {
            (0, 0) => None,
            (0, _) => Some(NONE),
            (id, _) => {
                let offsets = self.numbers(id, Class::Int, axes)?;
                Some(self.pack_offsets(&offsets)).filter(|&packed| self.b.func.constant(packed) != Some(0))
            }
        };
        add(Takes::OFFSET, offset.as_slice());
        add(Takes::BIAS, bias.as_slice());
        add(Takes::COMPARE, reference.as_slice());
        let gradient_axes = if ty.dim == Dim::DimCube { 2 } else { axes };
        gradients.iter().for_each(|gradient| add(Takes::GRADIENTS, &gradient[..gradient_axes]));
        add(Takes::empty(), &coordinates);
        add(Takes::LOD, level.as_slice());
        add(Takes::CLAMP, clamp.as_slice());
        let is_level_zero = level.is_some_and(|level| self.b.func.constant(level) == Some(0));
        let exists = !matches!(kind, ImageKind::Gather(_)) || is_level_zero || isa::Op::gather(texel.takes).is_some();
        ensure!(exists, Unsupported, "a gather with {:?}", texel.takes);
        if offset != Some(NONE) {
            let mut channels = self.access_image(bound, kind, &texel, &[]);
            if let Some(is_still) = is_still {
                // The hardware gives 0 for the logarithm of 0.
                let lowest = self.b.float(Type::B32, f32::MIN.into());
                channels[1] = self.b.select(is_still, lowest, channels[1]);
            }
            return Ok(channels);
        }
        let offsets = self.operand(extras.offsets)?;
        let offsets: Scalars = self.t.components[offsets.components.range()].iter().copied().take(9).collect();
        let are_pairs = offsets.len() == 8 && offsets.iter().all(|&offset| self.b.ty(offset) == Type::B32);
        ensure!(are_pairs && matches!(kind, ImageKind::Gather(_)), Invalid, "a gather needs four pairs of offsets");
        // Each offset names the texel that a gather gives last.
        let gather_one = |pair: &[Value]| {
            texel.addresses[0] = self.pack_offsets(pair);
            self.access_image(bound, kind, &texel, &[])[3]
        };
        Ok(offsets.chunks(2).map(gather_one).collect())
    }

    /// The addresses of an access without a sampler.
    fn texel_addresses(&mut self, ty: ImageType, coordinates: u32, extras: &Extras) -> Result<Texel> {
        let has_layer = ty.is_arrayed && !matches!(ty.dim, Dim::DimCube | Dim::DimSubpassData);
        let mut addresses = self.numbers(coordinates, Class::Int, ty.axes() + usize::from(has_layer))?;
        let offsets = match ty.dim {
            Dim::DimSubpassData => {
                ensure!(self.kernel.stage == Stage::Fragment, Invalid, "only a fragment shader has input attachments");
                let pixel = self.b.input(Input::Pixel);
                addresses.push(self.layer());
                Scalars::from_iter([0, 16].map(|first| self.b.bit_field(pixel, first, 16, false)))
            }
            _ if extras.offset != 0 => self.numbers(extras.offset, Class::Int, ty.axes())?,
            _ => Scalars::new(),
        };
        addresses.iter_mut().zip(offsets).for_each(|(x, offset)| *x = self.b.binary(Op::Add, *x, offset));
        let (mut takes, mut flags) = (Takes::empty(), ImageFlags::empty());
        if ty.is_multisampled {
            addresses.push(self.index(extras.sample)?);
        } else if extras.level != 0 && ty.dim != Dim::DimBuffer {
            addresses.push(self.index(extras.level)?);
            takes |= Takes::LOD;
        }
        // Which variable an image came from is not kept, so one coherent variable counts for all.
        let is_written = ty.is_storage && ty.dim != Dim::DimSubpassData;
        flags.set(ImageFlags::COHERENT, is_written && (extras.is_coherent || self.t.decorations.any_coherent));
        flags.set(ImageFlags::READ_ONLY, !is_written);
        Ok(Texel { addresses, takes, flags })
    }

    fn read_texel(&mut self, inst: Inst, bound: Bound) -> Result<Scalars> {
        let texel = self.texel_addresses(bound.ty, inst.word(3), &Extras::read(inst.from(4))?)?;
        let channels = self.access_image(bound, ImageKind::Load, &texel, &[]);
        if self.t.types[self.result_type(inst)?].scalar.width != 64 {
            return Ok(channels);
        }
        let rest = [0, 0, 1].map(|bits| self.b.constant(Type::B64, bits));
        Ok([self.b.join(channels[0], channels[1])].into_iter().chain(rest).collect())
    }

    /// A number as the dwords of an image's data.
    fn push_dwords(&mut self, data: &mut Scalars, value: Value, scalar: Scalar) {
        match scalar.width {
            64 => data.extend(<[Value; 2]>::from(self.b.halves(value))),
            _ => data.push(self.in_a_dword(value, scalar)),
        }
    }

    fn write_texel(&mut self, inst: Inst) -> Result<()> {
        let bound = self.bound_image(inst.word(0))?;
        let texel = self.texel_addresses(bound.ty, inst.word(1), &Extras::read(inst.from(3))?)?;
        let (values, scalar) = self.numbers_or_booleans(inst.word(2))?;
        ensure!(scalar.class != Class::Bool, Invalid, "a texel is boolean");
        let mut data = Scalars::new();
        let count = if scalar.width == 64 { 1 } else { bound.ty.components() };
        values.into_iter().take(count).for_each(|value| self.push_dwords(&mut data, value, scalar));
        self.as_side_effect(|this| {
            this.access_image(bound, ImageKind::Store, &texel, &data);
            Ok(None)
        })
        .map(drop)
    }

    /// An atomic on the texel that an `OpImageTexelPointer` names. A load has no operands, and a store no kind.
    pub(super) fn texel_atomic(
        &mut self,
        pointer: Inst,
        kind: Option<AtomicKind>,
        operands: [Value; 2],
        scalar: Scalar,
    ) -> Result<Option<Value>> {
        let variable = self.pointer(pointer.word(2))?;
        let image = self.read_value(&variable)?;
        let (Kind::Image(ty), &[image]) = (self.t.types[variable.pointee].kind, &self.t.components[image.range()])
        else {
            return Err(error!(Invalid, "id {} leads to no image", pointer.word(2)));
        };
        let is_float = matches!(kind, Some(AtomicKind::FAdd | AtomicKind::FMin | AtomicKind::FMax));
        ensure!(!is_float || ty.dim == Dim::DimBuffer && scalar.width == 32, Unsupported, "float atomics on images");
        let extras = Extras { sample: pointer.word(4), is_coherent: true, ..Extras::default() };
        let mut texel = self.texel_addresses(ty, pointer.word(3), &extras)?;
        texel.flags.set(ImageFlags::WIDE, scalar.width == 64);
        let mut data = Scalars::new();
        operands
            .into_iter()
            .filter(|&value| value != NONE)
            .for_each(|value| self.push_dwords(&mut data, value, scalar));
        let kind = kind.map_or(if data.is_empty() { ImageKind::Load } else { ImageKind::Store }, ImageKind::Atomic);
        let old = self.access_image(Bound { ty, image, sampler: NONE }, kind, &texel, &data);
        Ok(old.first().map(|&low| if scalar.width == 64 { self.b.join(low, old[1]) } else { low }))
    }

    /// Sizes and counts come from the descriptor's fields, which is quicker than asking the texture unit.
    fn query(&mut self, inst: Inst, Bound { ty, image, .. }: Bound) -> Result<Scalars> {
        if ty.dim == Dim::DimBuffer {
            return Ok(Scalars::from_iter([self.load_launch_data(image, Type::B32, 8)]));
        }
        let words = [4, 8, 12, 16].map(|offset| self.load_launch_data(image, Type::B32, offset));
        let level = if inst.op == SpirvOp::ImageQuerySizeLod { self.index(inst.word(3))? } else { self.b.int(0) };
        let b = &mut *self.b;
        let ImageFields { width, height, depth, first_layer, first_level, last_level, .. } =
            b.env.generation.image_fields();
        let field =
            |b: &mut Builder, (dword, first, bits): DescriptorField| b.bit_field(words[dword - 1], first, bits, false);
        let [first_level, last_level, depth, first_layer] =
            [first_level, last_level, depth, first_layer].map(|it| field(b, it));
        let mut values = Scalars::new();
        match inst.op {
            SpirvOp::ImageQueryLevels => values.push(b.count_between(first_level, last_level)),
            SpirvOp::ImageQuerySamples => {
                let one = b.int(1);
                values.push(b.binary(Op::Shl, one, last_level));
            }
            _ => {
                let (low, high) = (field(b, (1, 30, 2)), field(b, width));
                let (high, height) = (b.with_constant(Op::Shl, high, 2), field(b, height));
                let (lasts, axes) = match ty.dim {
                    Dim::DimCube => ([height; 3], 2),
                    _ => ([b.binary(Op::Add, high, low), height, depth], ty.axes()),
                };
                let level = b.binary(Op::Add, first_level, level);
                for &last in &lasts[..axes] {
                    let size = b.with_constant(Op::Add, last, 1);
                    let shrunk = b.binary(Op::LShr, size, level);
                    values.push(if ty.is_multisampled { size } else { b.with_constant(Op::UMax, shrunk, 1) });
                }
                if ty.is_arrayed {
                    let layers = b.count_between(first_layer, depth);
                    let faces = b.int(if ty.dim == Dim::DimCube { 6 } else { 1 });
                    values.push(b.divide_unsigned(layers, faces).0);
                }
            }
        }
        let (is_null, zero) = (b.compare_constant(Relation::EQ, words[2], 0), b.int(0));
        Ok(values.into_iter().map(|value| if b.env.robust { b.select(is_null, zero, value) } else { value }).collect())
    }
}
