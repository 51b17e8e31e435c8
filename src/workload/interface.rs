//! What an entry point declares: its resources, and what passes between the stages.

use std::collections::BTreeMap;

use spirv::{Capability, ImageFormat};

use super::{Layouts, Number, TypeId};
use crate::SpecType;
use crate::object::Stage;

#[derive(Clone, Debug, Default)]
pub struct Interface {
    pub stage: Stage,
    pub entry: String,
    pub capabilities: Vec<Capability>,
    /// All of the module's, by set and binding.
    pub resources: Vec<Resource>,
    pub push_constants: Option<TypeId>,
    /// By location and component.
    pub inputs: Vec<Slot>,
    pub outputs: Vec<Slot>,
    /// By `SpecId`.
    pub spec_constants: BTreeMap<u32, SpecType>,
    pub layouts: Layouts,
}

#[derive(Clone, Debug)]
pub struct Resource {
    pub set: u32,
    pub binding: u32,
    /// Of descriptors; `None` for an open array.
    pub count: Option<u32>,
    /// Empty if the module has none for it.
    pub name: String,
    pub kind: ResourceKind,
    /// It takes part in a depth comparison.
    pub compares: bool,
    /// Another variable has a different kind of resource at this binding. `kind` is the first one's.
    pub is_ambiguous: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ResourceKind {
    /// `views` has the block of each variable at this binding.
    Buffer {
        uniform: bool,
        views: Vec<TypeId>,
    },
    Image(ImageType),
    Sampler,
    /// An image with its sampler.
    Combined(ImageType),
    AccelerationStructure,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageType {
    pub dimension: Dimension,
    pub arrayed: bool,
    pub multisampled: bool,
    pub storage: bool,
    pub format: ImageFormat,
    /// Of the texels that the shader sees.
    pub number: Number,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dimension {
    One,
    Two,
    Three,
    Cube,
    Buffer,
    InputAttachment,
}

/// A scalar or vector at a location. Arrays, matrices and structures take several.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slot {
    pub location: u32,
    pub component: u32,
    pub number: Number,
    pub width: u32,
    pub name: String,
}
