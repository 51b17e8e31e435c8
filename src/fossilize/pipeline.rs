//! What a recorded pipeline means for the options of its stages.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};

use super::archive::{Damaged, Key, Tag};
use super::records::{self, Hash, Libraries, LibraryParts, Multiview, RenderPass, Rendering, Robustness, WideFlags};
use super::{formats::format, layout, reader::Reader};
use crate::object::{FragmentState, Kernel};
use crate::{Format, Options, PipelineState, SpecValue, VertexInput, WaveSize, error::error};

/// Vulkan has four kinds of library, which may be nested.
const MOST_PARTS: usize = 16;
const VERTEX_INPUT_PART: u32 = 1;
const PRE_RASTERIZATION_PART: u32 = 2;
const FRAGMENT_SHADER_PART: u32 = 4;
const FRAGMENT_OUTPUT_PART: u32 = 8;
const LIBRARY_FLAG: u64 = 0x800;
const FRAGMENT_STAGE: u32 = 0x10;
const COMPUTE_STAGE: u32 = 0x20;
const UNUSED_ATTACHMENT: u32 = u32::MAX;
const DYNAMIC_VERTEX_INPUT: u32 = 1000352000;
const DYNAMIC_ALPHA_TO_COVERAGE: u32 = 1000455007;
const DYNAMIC_WRITE_MASK: u32 = 1000455012;
const ROBUST_BUFFER_ACCESS_2: u32 = 3;

/// The pipeline's own record, and those of the libraries that it links.
pub struct Pipeline(Vec<Part>);

struct Part {
    record: records::Pipeline,
    /// `VkGraphicsPipelineLibraryFlagsEXT`: the state that counts. Fossilize may record more, which Vulkan ignores.
    holds: u32,
}

pub struct Stage<'a> {
    record: &'a records::Stage,
    part: &'a records::Pipeline,
}

impl Part {
    fn new(mut record: records::Pipeline, tag: Tag, has_libraries: bool) -> Result<Self> {
        let flags = record.p_next.get::<WideFlags>()?.map_or(record.flags.into(), |wide| wide.flags);
        let whole = if has_libraries || flags & LIBRARY_FLAG != 0 { 0 } else { u32::MAX };
        let holds = record.p_next.get::<LibraryParts>()?.map_or(whole, |parts| parts.flags);
        if tag == Tag::Compute {
            record.stages = Vec::from_iter(record.stage.take());
            ensure!(!record.stages.is_empty(), Damaged("it has no stage".into()));
        } else {
            let part_of = |stage| if stage == FRAGMENT_STAGE { FRAGMENT_SHADER_PART } else { PRE_RASTERIZATION_PART };
            record.stages.retain(|stage| holds & part_of(stage.stage) != 0);
        }
        let fits = |stage: &records::Stage| (stage.stage == COMPUTE_STAGE) == (tag == Tag::Compute);
        ensure!(record.stages.iter().all(fits), Damaged("it has a stage of another kind of pipeline".into()));
        Ok(Self { record, holds })
    }
}

impl Pipeline {
    pub fn read(reader: &mut Reader, key: Key) -> Result<Self> {
        ensure!(key.tag != Tag::RayTracing, error!(Unsupported, "a ray tracing pipeline"));
        let (mut keys, mut parts, mut stage_bits) = (vec![key], Vec::new(), 0);
        while let Some(&key) = keys.get(parts.len()) {
            ensure!(keys.len() <= MOST_PARTS, "it links more than {MOST_PARTS} libraries");
            let record: records::Pipeline = reader.record(key)?;
            let libraries = record.p_next.get::<Libraries>()?.unwrap_or_default().libraries;
            let part = Part::new(record, key.tag, !libraries.is_empty())?;
            for &records::Stage { stage, .. } in &part.record.stages {
                let is_new = stage.is_power_of_two() && stage_bits & stage == 0;
                ensure!(is_new, Damaged(format!("its stage {stage:#x} is no stage, or comes twice")));
                stage_bits |= stage;
            }
            keys.extend(libraries.into_iter().map(|hash| Tag::Graphics.key(hash)));
            parts.push(part);
        }
        Ok(Self(parts))
    }

    /// In the order of Vulkan's bits, in which the vertex shader is first.
    pub fn stages(&self) -> Vec<Stage<'_>> {
        let parts = self.0.iter().map(|part| &part.record);
        let mut stages: Vec<_> =
            parts.flat_map(|part| part.stages.iter().map(move |record| Stage { record, part })).collect();
        stages.sort_by_key(|stage| stage.record.stage);
        stages
    }

    /// Overwrites the options that the pipeline decides for a stage, and `spirv` with its module.
    pub fn load(&self, reader: &mut Reader, stage: &Stage, options: &mut Options, spirv: &mut Vec<u8>) -> Result<()> {
        ensure!(
            matches!(stage.name(), "vertex" | "fragment" | "compute"),
            error!(Unsupported, "{} shaders", stage.name())
        );
        stage.apply(options)?;
        self.apply(reader, stage, &mut options.pipeline)?;
        reader.module(stage.record.module, spirv)
    }

    /// False for a library that leaves the fragment shader to another.
    pub fn decides_fragment_shader(&self) -> bool {
        self.0.iter().any(|part| part.holds & FRAGMENT_SHADER_PART != 0)
    }

    fn apply(&self, reader: &mut Reader, stage: &Stage, state: &mut PipelineState) -> Result<()> {
        if stage.name() == "compute" {
            return Ok(());
        }
        state.multiview = attachments(reader, stage.part)?.view_mask != 0;
        for Part { record, holds } in &self.0 {
            let is_static = !record.dynamic_state.dynamic_state.contains(&DYNAMIC_VERTEX_INPUT);
            match (stage.name(), &record.vertex_input_state) {
                ("vertex", Some(inputs)) if is_static && holds & VERTEX_INPUT_PART != 0 => {
                    state.vertex_inputs = vertex_inputs(inputs)?
                }
                ("fragment", _) if holds & FRAGMENT_OUTPUT_PART != 0 => {
                    state.color_formats = Some(color_formats(record, &attachments(reader, record)?)?);
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn vertex_inputs(state: &records::VertexInputs) -> Result<Vec<VertexInput>> {
    let instanced: HashSet<_> =
        state.bindings.iter().filter(|found| found.input_rate == 1).map(|found| found.binding).collect();
    let input = |attribute: &records::VertexAttribute| {
        let per_instance = instanced.contains(&attribute.binding);
        Ok(VertexInput { location: attribute.location, format: Some(format(attribute.format)?), per_instance })
    };
    state.attributes.iter().map(input).collect()
}

/// A subpass is given in the terms of dynamic rendering.
fn attachments(reader: &mut Reader, pipeline: &records::Pipeline) -> Result<Rendering> {
    if pipeline.render_pass == Hash(0) {
        return Ok(pipeline.p_next.get()?.unwrap_or_default());
    }
    let (pass, index): (RenderPass, _) = (reader.record(Tag::RenderPass.key(pipeline.render_pass))?, pipeline.subpass);
    let subpass = pass.subpasses.get(index).with_context(|| format!("its render pass has no subpass {index}"))?;
    let format = |&records::Reference { attachment }| match pass.attachments.get(attachment as usize) {
        Some(found) => Ok(found.format),
        None if attachment == UNUSED_ATTACHMENT => Ok(0),
        None => bail!("its render pass has no attachment {attachment}"),
    };
    let views = pass.p_next.get::<Multiview>()?.and_then(|views| views.view_masks.get(index).copied());
    Ok(Rendering {
        color_attachment_formats: subpass.color_attachments.iter().map(format).collect::<Result<_>>()?,
        view_mask: views.unwrap_or(subpass.view_mask),
    })
}

/// Of the attachments that the fragment shader's outputs can affect.
fn color_formats(pipeline: &records::Pipeline, attachments: &Rendering) -> Result<Vec<(u32, Format)>> {
    let is_dynamic = |state| pipeline.dynamic_state.dynamic_state.contains(&state);
    let covers = pipeline.multisample_state.alpha_to_coverage_enable != 0 || is_dynamic(DYNAMIC_ALPHA_TO_COVERAGE);
    let is_needed = |location: usize| {
        let is_masked = pipeline.color_blend_state.attachments.get(location).is_some_and(|to| to.color_write_mask == 0);
        !is_masked || is_dynamic(DYNAMIC_WRITE_MASK) || (location == 0 && covers)
    };
    let formats = attachments.color_attachment_formats.iter().enumerate().take(FragmentState::MOST_TARGETS);
    let used = formats.filter(|&(location, &number)| number != 0 && is_needed(location));
    used.map(|(location, &number)| Ok((location as u32, format(number)?))).collect()
}

impl Stage<'_> {
    pub fn name(&self) -> &'static str {
        match self.record.stage {
            0x1 => "vertex",
            0x2 => "tessellation control",
            0x4 => "tessellation evaluation",
            0x8 => "geometry",
            FRAGMENT_STAGE => "fragment",
            COMPUTE_STAGE => "compute",
            0x40 => "task",
            0x80 => "mesh",
            _ => "unknown",
        }
    }

    pub fn entry_name(&self) -> &str {
        &self.record.name
    }

    /// The first resource that the layout does not give as the shader declares it, in words.
    /// One that would need other code is an error.
    pub fn check_layout(&self, reader: &mut Reader, kernel: &Kernel) -> Result<Option<String>> {
        layout::check(reader, self.part.layout, kernel)
    }

    /// Overwrites what the stage's own record decides.
    fn apply(&self, options: &mut Options) -> Result<()> {
        let specialization = &self.record.specialization_info;
        let data = records::decode_base64(&specialization.data).context("its specialization data is garbled")?;
        for &records::Constant { id, offset, size } in &specialization.map_entries {
            let bytes = data.get(offset..).and_then(|rest| rest.get(..size));
            let bytes = bytes.with_context(|| format!("specialization constant {id} lies outside the data"))?;
            let bits = bytes.iter().take(size_of::<u64>()).rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
            options.specialization.push((id, SpecValue::Bits(bits)));
        }
        match self.record.p_next.get::<records::RequiredSubgroupSize>()?.map(|size| size.required_subgroup_size) {
            None => {}
            Some(32) => options.wave = Some(WaveSize::W32),
            Some(64) => options.wave = Some(WaveSize::W64),
            Some(other) => bail!(error!(Unsupported, "a subgroup size of {other}")),
        }
        if let Some(given) = self.record.p_next.get::<Robustness>()?.or(self.part.p_next.get()?) {
            // 0 leaves it to the device.
            let is_exact = |behaviour| behaviour == ROBUST_BUFFER_ACCESS_2 || (behaviour == 0 && options.robust);
            options.robust = is_exact(given.storage_buffers) || is_exact(given.uniform_buffers);
        }
        Ok(())
    }
}
