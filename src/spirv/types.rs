//! Types, with the place of each part: among a value's scalars, and in memory.

use spirv::{CooperativeMatrixUse, Decoration, Dim, ImageFormat, Op, StorageClass};

use super::cooperative::Share;
use super::decorations::WHOLE;
use super::values::Def;
use super::words::Inst;
use super::{Refusal, Translator};
use crate::Result;
use crate::arena::{Column, Span, handle};
use crate::error::{ensure, error};
use crate::ir::{AccessFlags, Type};
use crate::limits::MAX_TYPE_DEPTH;

handle!(TypeId, "type");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Bool,
    Int,
    Float,
    Other,
}

/// A scalar type, or the one that a vector or matrix is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    pub class: Class,
    pub width: u32,
    pub signed: bool,
    pub ir: Type,
}

impl Scalar {
    const OTHER: Scalar = Scalar { class: Class::Other, width: 0, signed: false, ir: Type::Void };
    pub const ADDRESS: Scalar = Scalar { class: Class::Int, width: 64, signed: false, ir: Type::B64 };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Has no value, as `void` and function types.
    Empty,
    Scalar,
    Vector,
    Matrix,
    /// Its length counts a lane's elements, and its components are the dwords that hold them.
    Cooperative(CooperativeMatrixUse, Share),
    /// Its length is 0 if it is open.
    Array,
    Struct(Span),
    /// The pointee is an id, since it may be declared later.
    Pointer(StorageClass, u32),
    /// The address of its descriptor; with a second component, that of its sampler's too.
    Image(ImageType),
    Sampler,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageType {
    pub dim: Dim,
    pub format: ImageFormat,
    pub is_arrayed: bool,
    pub is_multisampled: bool,
    pub is_storage: bool,
    pub has_floats: bool,
}

#[derive(Clone, Copy)]
pub struct TypeInfo {
    pub id: u32,
    pub kind: Kind,
    pub scalar: Scalar,
    pub element: TypeId,
    pub length: u32,
    /// How many IR values it flattens to; it saturates.
    pub components: u32,
    /// Itself and all that it holds, however deep; it saturates.
    pub parts: u32,
    /// Its bytes and alignment in shared memory, where decorations do not count.
    pub size: u32,
    pub align: u32,
    /// The `ArrayStride` decoration.
    pub stride: u32,
    pub is_block: bool,
    pub is_buffer_block: bool,
    pub has_array: bool,
    pub has_open_array: bool,
    /// Why it is unsupported, or a type that it holds.
    pub unsupported: Option<Refusal>,
    pub depth: u8,
}

#[derive(Clone, Copy, Default)]
pub struct MatrixLayout {
    pub stride: u32,
    pub row_major: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Member {
    pub ty: TypeId,
    pub first_component: u32,
    pub natural_offset: u32,
    pub offset: u32,
    pub matrix: MatrixLayout,
    pub flags: AccessFlags,
}

#[derive(Default)]
pub struct Types {
    pub infos: Column<TypeId, TypeInfo>,
    pub members: Vec<Member>,
}

impl std::ops::Index<TypeId> for Types {
    type Output = TypeInfo;

    #[inline]
    fn index(&self, ty: TypeId) -> &TypeInfo {
        &self.infos[ty]
    }
}

/// The scalars that stand for a pointer, where it can be stored or selected.
pub fn pointer_components(class: StorageClass) -> &'static [Type] {
    match class {
        StorageClass::PhysicalStorageBuffer => &[Type::B64],
        StorageClass::StorageBuffer | StorageClass::Uniform => &[Type::B64, Type::B32],
        _ => &[Type::B32],
    }
}

pub fn access_flags(decoration: Option<Decoration>) -> AccessFlags {
    match decoration {
        Some(Decoration::NonWritable) => AccessFlags::READ_ONLY,
        Some(Decoration::Coherent | Decoration::Volatile) => AccessFlags::COHERENT,
        _ => AccessFlags::empty(),
    }
}

impl Types {
    pub fn clear(&mut self) {
        self.infos.clear();
        self.members.clear();
    }

    /// The type of part `index` of a composite, and the first of its scalars.
    #[inline]
    pub fn part(&self, ty: TypeId, index: u32) -> Result<(TypeId, u32)> {
        let info = &self[ty];
        ensure!(index < info.length, Invalid, "index {index} is out of range");
        Ok(match info.kind {
            Kind::Struct(members) => {
                let member = &self.members[(members.start + index) as usize];
                (member.ty, member.first_component)
            }
            _ => (info.element, index.saturating_mul(self[info.element].components)),
        })
    }

    /// Visits the type of each scalar, and whether it is an offset into shared memory.
    pub fn for_each_component(&self, ty: TypeId, visit: &mut impl FnMut(Type, bool)) {
        let info = &self[ty];
        match info.kind {
            _ if info.components == 0 => {}
            Kind::Empty => {}
            Kind::Scalar | Kind::Vector | Kind::Matrix => {
                (0..info.components).for_each(|_| visit(info.scalar.ir, false))
            }
            Kind::Image(_) | Kind::Sampler => (0..info.components).for_each(|_| visit(Type::B64, false)),
            Kind::Cooperative(..) => (0..info.components).for_each(|_| visit(Type::B32, false)),

            Kind::Array => (0..info.length).for_each(|_| self.for_each_component(info.element, visit)),
            Kind::Struct(members) => {
                self.members[members.range()].iter().for_each(|member| self.for_each_component(member.ty, visit))
            }
            Kind::Pointer(class, _) => {
                pointer_components(class).iter().for_each(|&ty| visit(ty, class == StorageClass::Workgroup))
            }
        }
    }

    /// The bytes from the start of a type with explicit layout to the end of its last scalar.
    pub fn explicit_size(&self, ty: TypeId, matrix: MatrixLayout) -> u32 {
        let info = &self[ty];
        let spaced =
            |count: u32, stride: u32, last: u32| count.saturating_sub(1).saturating_mul(stride).saturating_add(last);
        match info.kind {
            Kind::Matrix => {
                let (columns, rows) = (info.length, self[info.element].length);
                let (lines, length) = if matrix.row_major { (rows, columns) } else { (columns, rows) };
                spaced(lines, matrix.stride, length * info.scalar.width / 8)
            }
            Kind::Array => spaced(info.length, info.stride, self.explicit_size(info.element, matrix)),
            Kind::Struct(members) => {
                let last = self.members[members.range()].iter().max_by_key(|member| member.offset);
                last.map_or(0, |last| last.offset.saturating_add(self.explicit_size(last.ty, last.matrix)))
            }
            _ => info.size,
        }
    }
}

impl TypeInfo {
    pub const EMPTY: TypeInfo = TypeInfo {
        id: 0,
        kind: Kind::Empty,
        scalar: Scalar::OTHER,
        element: TypeId(0),
        length: 0,
        components: 0,
        parts: 1,
        size: 0,
        align: 1,
        stride: 0,
        is_block: false,
        is_buffer_block: false,
        has_array: false,
        has_open_array: false,
        unsupported: None,
        depth: 0,
    };

    fn of_scalar(class: Class, width: u32, signed: bool, ir: Type) -> Self {
        let scalar = Scalar { class, width, signed, ir };
        Self { kind: Kind::Scalar, scalar, components: 1, size: width / 8, align: width / 8, ..Self::EMPTY }
    }
}

impl Translator<'_> {
    #[inline]
    pub(super) fn type_id(&self, id: u32) -> Result<TypeId> {
        match self.t.defs.get(id as usize) {
            Some(&(Def::Type(ty), _)) => Ok(ty),
            _ => Err(error!(Invalid, "id {id} is not a type")),
        }
    }

    pub(super) fn declare_type(&mut self, inst: Inst) -> Result<()> {
        let (id, width) = (inst.word(0), inst.word(1));
        let mut info = match inst.op {
            Op::TypeVoid | Op::TypeFunction => TypeInfo::EMPTY,
            Op::TypeBool => TypeInfo::of_scalar(Class::Bool, 32, false, Type::Bool),
            Op::TypeInt if matches!(width, 8 | 16 | 32 | 64) => {
                TypeInfo::of_scalar(Class::Int, width, inst.word(2) != 0, Type::of_width(width.max(32)))
            }
            Op::TypeFloat if matches!(width, 16 | 32 | 64) && inst.operands.len() == 2 => {
                TypeInfo::of_scalar(Class::Float, width, false, Type::of_width(width))
            }
            Op::TypeVector => self.sequence(Kind::Vector, inst, inst.word(2))?,
            Op::TypeMatrix => self.sequence(Kind::Matrix, inst, inst.word(2))?,
            Op::TypeCooperativeMatrixKHR => self.cooperative_type(inst)?,
            Op::TypeRuntimeArray => self.sequence(Kind::Array, inst, 0)?,
            Op::TypeArray => {
                let length = self.constant_integer(inst.word(2))?;
                self.sequence(Kind::Array, inst, length.try_into().unwrap_or(u32::MAX))?
            }
            Op::TypeStruct => self.structure(inst)?,
            Op::TypePointer | Op::TypeForwardPointer => {
                let class =
                    StorageClass::from_u32(inst.word(1)).ok_or_else(|| error!(Invalid, "unknown storage class"))?;
                let scalar = if class == StorageClass::PhysicalStorageBuffer { Scalar::ADDRESS } else { Scalar::OTHER };
                let components = pointer_components(class).len() as u32;
                TypeInfo {
                    kind: Kind::Pointer(class, inst.word(2)),
                    scalar,
                    components,
                    size: 8,
                    align: 8,
                    ..TypeInfo::EMPTY
                }
            }
            Op::TypeSampler => TypeInfo { kind: Kind::Sampler, components: 1, ..TypeInfo::EMPTY },
            Op::TypeSampledImage => {
                let image = self.t.types[self.type_id(inst.word(1))?];
                ensure!(
                    matches!(image.kind, Kind::Image(_)) || image.unsupported.is_some(),
                    Invalid,
                    "no image is sampled"
                );
                TypeInfo { components: 2, ..image }
            }
            Op::TypeImage
                if let Some(dim) = Dim::from_u32(inst.word(2)).filter(|&dim| dim != Dim::DimTileImageDataEXT) =>
            {
                let format = ImageFormat::from_u32(inst.word(7)).unwrap_or(ImageFormat::Unknown);
                let is_flat = matches!(dim, Dim::Dim2D | Dim::DimSubpassData);
                let (is_arrayed, is_multisampled) = (inst.word(4) != 0, inst.word(5) != 0);
                let has_layers = !matches!(dim, Dim::Dim3D | Dim::DimBuffer);
                ensure!(
                    (is_flat || !is_multisampled) && (has_layers || !is_arrayed),
                    Invalid,
                    "no image has this shape"
                );
                let has_floats = self.t.types[self.type_id(inst.word(1))?].scalar.class == Class::Float;
                let ty =
                    ImageType { dim, format, is_arrayed, is_multisampled, has_floats, is_storage: inst.word(6) == 2 };
                TypeInfo { kind: Kind::Image(ty), components: 1, ..TypeInfo::EMPTY }
            }
            op => TypeInfo { unsupported: Some(op.into()), ..TypeInfo::EMPTY },
        };
        ensure!(info.depth <= MAX_TYPE_DEPTH, Limit, "a type is nested more than {MAX_TYPE_DEPTH} deep");
        info.id = id;
        info.stride = self.t.decorations.get(id, Decoration::ArrayStride).unwrap_or(0);
        if let (Def::Type(forward), Kind::Pointer(class, _)) = (self.def(id), info.kind) {
            let agrees = matches!(self.t.types[forward].kind, Kind::Pointer(announced, _) if announced == class);
            ensure!(agrees, Invalid, "type {id} is declared twice");
            self.t.types.infos[forward] = info;
            return Ok(());
        }
        let ty = self.t.types.infos.push(info);
        self.define(id, Def::Type(ty))
    }

    fn sequence(&mut self, kind: Kind, inst: Inst, length: u32) -> Result<TypeInfo> {
        let element = self.type_id(inst.word(1))?;
        let of = self.t.types[element];
        let fits = match kind {
            Kind::Vector => of.kind == Kind::Scalar && (2..=4).contains(&length),
            Kind::Matrix => of.kind == Kind::Vector && of.scalar.class == Class::Float && (2..=4).contains(&length),
            _ => true,
        };
        ensure!(fits || of.unsupported.is_some(), Invalid, "a {kind:?} cannot have {length} parts of that type");
        Ok(TypeInfo {
            kind,
            scalar: if kind == Kind::Array { Scalar::OTHER } else { of.scalar },
            element,
            length,
            components: of.components.saturating_mul(length),
            parts: of.parts.saturating_mul(length).saturating_add(1),
            size: of.size.saturating_mul(length),
            has_array: of.has_array || kind == Kind::Array,
            has_open_array: of.has_open_array || length == 0,
            depth: of.depth + 1,
            ..of
        })
    }

    fn structure(&mut self, inst: Inst) -> Result<TypeInfo> {
        let first = self.t.types.members.len();
        let mut info = TypeInfo { length: inst.from(1).len() as u32, ..TypeInfo::EMPTY };
        let aligned = |size: u32, align| size.checked_next_multiple_of(align).unwrap_or(u32::MAX);
        for &id in inst.from(1) {
            let ty = self.type_id(id)?;
            let of = self.t.types[ty];
            let natural_offset = aligned(info.size, of.align);
            self.t.types.members.push(Member {
                ty,
                first_component: info.components,
                natural_offset,
                ..Member::default()
            });
            info.components = info.components.saturating_add(of.components);
            info.parts = info.parts.saturating_add(of.parts);
            info.size = natural_offset.saturating_add(of.size);
            info.align = info.align.max(of.align);
            info.has_array |= of.has_array;
            info.has_open_array |= of.has_open_array;
            info.unsupported = info.unsupported.or(of.unsupported);
            info.depth = info.depth.max(of.depth + 1);
        }
        info.size = aligned(info.size, info.align);
        info.kind = Kind::Struct(Span::new(first, self.t.types.members.len()));
        for entry in self.t.decorations.of(inst.word(0)) {
            if entry.member == WHOLE {
                info.is_buffer_block |= entry.kind == Some(Decoration::BufferBlock);
                info.is_block |= info.is_buffer_block || entry.kind == Some(Decoration::Block);
                continue;
            }
            let member = self.t.types.members[first..].get_mut(entry.member as usize);
            let member =
                member.ok_or_else(|| error!(Invalid, "a decoration names the missing member {}", entry.member))?;
            match entry.kind {
                Some(Decoration::Offset) => member.offset = entry.value,
                Some(Decoration::MatrixStride) => member.matrix.stride = entry.value,
                Some(Decoration::RowMajor) => member.matrix.row_major = true,
                other => member.flags |= access_flags(other),
            }
        }
        Ok(info)
    }
}
