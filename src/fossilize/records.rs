//! The parts of Fossilize's JSON that shape code. They mirror Vulkan's structures.

use std::fmt;

use anyhow::Result;
use base64::{Engine, engine::general_purpose::STANDARD_PAD_INDIFFERENT};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;

/// What stands for a handle. 0 is the null handle.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct Hash(pub u64);

impl TryFrom<String> for Hash {
    type Error = std::num::ParseIntError;

    fn try_from(digits: String) -> Result<Self, Self::Error> {
        u64::from_str_radix(&digits, 16).map(Self)
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

pub fn decode_base64(text: &str) -> Result<Vec<u8>> {
    Ok(STANDARD_PAD_INDIFFERENT.decode(text)?)
}

/// A `pNext` chain. Links stay text until they are asked for, so their nesting costs no stack.
#[derive(Default, Deserialize)]
pub struct Chain(Vec<Box<RawValue>>);

/// A structure that a chain may hold.
pub trait Extension: DeserializeOwned {
    const TYPE: u32;
}

impl Chain {
    pub fn get<T: Extension>(&self) -> Result<Option<T>> {
        let is_wanted = |link: &&str| serde_json::from_str::<Link>(link).is_ok_and(|link| link.s_type == T::TYPE);
        Ok(self.0.iter().map(|link| link.get()).find(is_wanted).map(serde_json::from_str).transpose()?)
    }
}

/// A field that is missing is 0 or empty, as Fossilize leaves out what a null pointer stood for.
macro_rules! records {
    ($($name:ident $(= $type:literal)? { $($field:ident: $ty:ty),* })*) => {$(
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub struct $name {
            $(pub $field: $ty,)*
        }

        $(impl Extension for $name {
            const TYPE: u32 = $type;
        })?
    )*};
}

records! {
    Application { physical_device_features: Extensible }
    Link { s_type: u32 }
    Extensible { p_next: Chain }
    ShaderModule { code_size: u32, varint_offset: Option<usize>, varint_size: Option<usize>, code: Option<String> }
    Layout { set_layouts: Vec<Hash> }
    SetLayout { bindings: Vec<Binding> }
    Binding { binding: u32, descriptor_type: u32, descriptor_count: u32, immutable_samplers: Vec<Hash> }
    RenderPass { attachments: Vec<Attachment>, subpasses: Vec<Subpass>, p_next: Chain }
    Attachment { format: u32 }
    Subpass { color_attachments: Vec<Reference>, view_mask: u32 }
    Reference { attachment: u32 }
    Pipeline {
        flags: u32,
        layout: Hash,
        stage: Option<Stage>,
        stages: Vec<Stage>,
        render_pass: Hash,
        subpass: usize,
        vertex_input_state: Option<VertexInputs>,
        color_blend_state: Blending,
        multisample_state: Multisampling,
        dynamic_state: Dynamic,
        p_next: Chain
    }
    Stage { stage: u32, name: String, module: Hash, specialization_info: Specialization, p_next: Chain }
    Specialization { data: String, map_entries: Vec<Constant> }
    VertexInputs { attributes: Vec<VertexAttribute>, bindings: Vec<VertexBinding> }
    VertexAttribute { location: u32, binding: u32, format: u32 }
    VertexBinding { binding: u32, input_rate: u32 }
    Blending { attachments: Vec<BlendedAttachment> }
    BlendedAttachment { color_write_mask: u32 }
    Multisampling { alpha_to_coverage_enable: u32 }
    Dynamic { dynamic_state: Vec<u32> }

    Rendering = 1000044002 { color_attachment_formats: Vec<u32>, view_mask: u32 }
    Multiview = 1000053000 { view_masks: Vec<u32> }
    Robustness = 1000068000 { storage_buffers: u32, uniform_buffers: u32 }
    YcbcrConversion = 1000156000 {}
    RequiredSubgroupSize = 1000225001 { required_subgroup_size: u32 }
    RobustnessFeatures = 1000286000 { robust_buffer_access2: u32 }
    Libraries = 1000290000 { libraries: Vec<Hash> }
    LibraryParts = 1000320002 { flags: u32 }
    WideFlags = 1000470005 { flags: u64 }
}

#[derive(Deserialize)]
pub struct Constant {
    #[serde(rename = "constantID")]
    pub id: u32,
    pub offset: usize,
    pub size: usize,
}

impl Application {
    pub fn is_robust(&self) -> bool {
        matches!(
            self.physical_device_features.p_next.get(),
            Ok(Some(RobustnessFeatures { robust_buffer_access2: 1.. }))
        )
    }
}
