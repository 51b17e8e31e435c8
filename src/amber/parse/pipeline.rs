//! `PIPELINE` and `DERIVE_PIPELINE`: shaders and what they are bound to.

use super::{Kind, Parser, Reader, state};
use crate::amber::{BindingKind, Bound, ColorAttachment, Error, Pipeline, PipelineStage, Result, VertexData};
use crate::isa::WaveSize;
use crate::object::{FragmentState, Stage};
use crate::sim::{Binding, BufferDescriptor};
use crate::{SpecValue, VertexInput};

const DEFAULT_FRAMEBUFFER: [u32; 2] = [250; 2];
const MOST_STATEMENTS: usize = 4096;
const MOST_PARTS: usize = 1 << 20;
const LARGEST_FRAMEBUFFER: u32 = 16384;

#[derive(Clone, Copy)]
enum Role {
    Color,
    DepthStencil,
    Resolve,
    PushConstants,
    Descriptor(BindingKind),
}

const ROLES: [(&str, Role); 13] = [
    ("color", Role::Color),
    ("depth_stencil", Role::DepthStencil),
    ("resolve", Role::Resolve),
    ("push_constant", Role::PushConstants),
    ("uniform", Role::Descriptor(BindingKind::Uniform)),
    ("storage", Role::Descriptor(BindingKind::Storage)),
    ("uniform_dynamic", Role::Descriptor(BindingKind::Uniform)),
    ("storage_dynamic", Role::Descriptor(BindingKind::Storage)),
    ("uniform_texel_buffer", Role::Descriptor(BindingKind::UniformTexels)),
    ("storage_texel_buffer", Role::Descriptor(BindingKind::StorageTexels)),
    ("storage_image", Role::Descriptor(BindingKind::StorageImage)),
    ("sampled_image", Role::Descriptor(BindingKind::SampledImage)),
    ("combined_image_sampler", Role::Descriptor(BindingKind::ImageAndSampler)),
];

impl Parser<'_> {
    pub(super) fn pipeline(&mut self) -> Result<()> {
        if self.reader.eat("ray_tracing") {
            return Err(self.unsupported("ray tracing"));
        }
        let is_graphics = self.reader.choice(&[("compute", false), ("graphics", true)])?;
        let name = self.declare(Kind::Pipeline)?;
        self.pipeline_body(Pipeline { name, is_graphics, framebuffer_size: DEFAULT_FRAMEBUFFER, ..Pipeline::default() })
    }

    pub(super) fn derived_pipeline(&mut self) -> Result<()> {
        let name = self.declare(Kind::Pipeline)?;
        self.reader.keyword("FROM")?;
        let parent = self.named(Kind::Pipeline)?;
        let parent = self
            .script
            .pipelines
            .get(parent)
            .ok_or_else(|| self.reader.error("a pipeline cannot be its own parent"))?;
        self.pipeline_body(Pipeline { name, ..parent.clone() })
    }

    fn pipeline_body(&mut self, mut pipeline: Pipeline) -> Result<()> {
        pipeline.line = self.reader.line;
        self.reader.end_statement()?;
        let mut statements = 0;
        while self.reader.in_block(pipeline.line)? {
            self.pipeline_statement(&mut pipeline)?;
            statements += 1;
            self.reader.require(
                statements <= MOST_STATEMENTS,
                format_args!("a pipeline can have {MOST_STATEMENTS} statements at most"),
            )?;
            self.check_parts(&pipeline)?;

            self.reader.end_statement()?;
        }
        let needed = if pipeline.is_graphics { Stage::Vertex } else { Stage::Compute };
        if pipeline.stage(needed).is_none() {
            return Err(Error::new(pipeline.line, format_args!("{} has no {} shader", pipeline.name, needed.name())));
        }
        if pipeline.is_graphics && pipeline.stage(Stage::Fragment).is_none() {
            pipeline.stages.push(PipelineStage::new(self.add_empty_fragment(), Stage::Fragment));
        }
        self.pipeline_parts = self.check_parts(&pipeline)?;
        self.script.pipelines.push(pipeline);
        Ok(())
    }

    /// Returns the count for the script with this pipeline. One that is derived has a copy of each part.
    fn check_parts(&self, pipeline: &Pipeline) -> Result<usize> {
        let of_stage = |stage: &PipelineStage| {
            let letters = stage.entry.len() + stage.optimizations.iter().map(String::len).sum::<usize>();
            stage.specialization.len() + stage.optimizations.len() + letters / 64
        };
        let own =
            1 + pipeline.bindings.len() + pipeline.resolves.len() + pipeline.stages.iter().map(of_stage).sum::<usize>();
        let excess = format_args!("the pipelines have more than {MOST_PARTS} descriptors and settings");
        self.reader.require(self.pipeline_parts + own <= MOST_PARTS, excess).map(|()| self.pipeline_parts + own)
    }

    fn pipeline_statement(&mut self, pipeline: &mut Pipeline) -> Result<()> {
        match self.reader.word("a statement")? {
            "ATTACH" => self.attach(pipeline)?,
            "BIND" => self.bind(pipeline)?,
            "VERTEX_DATA" => self.vertex_data(pipeline)?,
            "INDEX_DATA" => {
                let buffer = self.named(Kind::Buffer)?;
                let element = &self.script.buffers[buffer].element;
                let fits = matches!(element.fields[..], [only] if !only.scalar.is_float() && only.scalar.bytes == element.bytes);
                self.reader.require(fits && element.bytes <= 4, "indices must be integers of 8, 16 or 32 bits")?;
                pipeline.indices = Some(buffer);
            }
            "FRAMEBUFFER_SIZE" => {
                pipeline.framebuffer_size = self.reader.several(|reader| reader.between(1, LARGEST_FRAMEBUFFER))?
            }
            "SHADER_OPTIMIZATION" => {
                let (stage, line) = (self.attached(pipeline)?, self.reader.line);
                stage.optimizations.clear();
                while self.reader.in_block(line)? {
                    let is_pass = |word: &&str| word.starts_with("--") || matches!(*word, "-O" | "-Os");
                    stage
                        .optimizations
                        .push(self.reader.parse("a pass of spirv-opt", |word| Some(word).filter(is_pass))?.into());
                }
            }
            "SUBGROUP" => self.attached(pipeline).and_then(|stage| subgroup(&mut self.reader, stage))?,
            "COMPILE_OPTIONS" | "SET" => return Err(self.unsupported("OpenCL C")),
            "PATCH_CONTROL_POINTS" => return Err(self.unsupported("tessellation")),
            keyword => state::statement(&mut self.reader, keyword, pipeline)?,
        }
        Ok(())
    }

    /// Reads a shader's name.
    fn attached<'p>(&mut self, pipeline: &'p mut Pipeline) -> Result<&'p mut PipelineStage> {
        let shader = self.named(Kind::Shader)?;
        let stage = pipeline.stages.iter_mut().find(|stage| stage.shader == shader);
        stage.ok_or_else(|| self.reader.error("that shader is not attached to this pipeline"))
    }

    fn attach(&mut self, pipeline: &mut Pipeline) -> Result<()> {
        let shader = self.named(Kind::Shader)?;
        let stage = if self.reader.eat("TYPE") { Some(self.stage()?) } else { self.script.shaders[shader].stage };
        let (stage, reader) =
            (stage.ok_or_else(|| self.reader.expected("the TYPE of a multi shader"))?, &mut self.reader);
        let misfit = format_args!("a {} shader does not fit this kind of pipeline", stage.name());
        reader.require(pipeline.is_graphics != (stage == Stage::Compute), misfit)?;
        let entry = if reader.eat("ENTRY_POINT") { reader.word("a name")? } else { "main" }.into();
        let mut specialization = Vec::new();
        while reader.eat("SPECIALIZE") {
            let id = reader.unsigned()?;
            let is_float = reader.keyword("AS")?.choice(&[("uint32", false), ("int32", false), ("float", true)])?;
            let bits = match is_float {
                true => (reader.number()?.to_f64() as f32).to_bits(),
                false => reader.integer(i32::MIN.into(), u32::MAX.into())? as u32,
            };
            specialization.push((id, SpecValue::Bits(bits.into())));
        }
        pipeline.stages.retain(|attached| attached.stage != stage);
        pipeline.stages.push(PipelineStage { entry, specialization, ..PipelineStage::new(shader, stage) });
        Ok(())
    }

    fn vertex_data(&mut self, pipeline: &mut Pipeline) -> Result<()> {
        let buffer = self.named(Kind::Buffer)?;
        let location = self.reader.keyword("LOCATION")?.between(0, VertexInput::LOCATIONS as u32 - 1)?;
        let (mut format, mut offset, mut stride, mut per_instance) =
            (self.script.buffers[buffer].element.format, 0, None, false);
        while let Some(option) = self.reader.take(Some) {
            match option {
                "RATE" => per_instance = self.reader.choice(&[("vertex", false), ("instance", true)])?,
                "FORMAT" => format = Some(self.format()?),
                "OFFSET" => offset = self.reader.unsigned()?,
                "STRIDE" => stride = Some(self.reader.between(1, BufferDescriptor::LARGEST_STRIDE)?),
                _ => return Err(self.reader.unknown("an option of VERTEX_DATA", option)),
            }
        }
        let format = format
            .filter(|format| format.is_color())
            .ok_or_else(|| self.reader.expected("the FORMAT of the vertex data"))?;
        let stride = stride.unwrap_or(format.bytes().next_power_of_two() as u32);
        pipeline.vertex_data.retain(|data| data.location != location);
        pipeline.vertex_data.push(VertexData { buffer, location, format, offset, stride, per_instance });
        Ok(())
    }

    fn bind(&mut self, pipeline: &mut Pipeline) -> Result<()> {
        if self.reader.eat("ACCELERATION_STRUCTURE") {
            return Err(self.unsupported("ray tracing"));
        }
        let (kind, is_array) = self.reader.choice(&[
            ("BUFFER", (Kind::Buffer, false)),
            ("BUFFER_ARRAY", (Kind::Buffer, true)),
            ("SAMPLER", (Kind::Sampler, false)),
            ("SAMPLER_ARRAY", (Kind::Sampler, true)),
        ])?;
        let mut things = vec![self.named(kind)?];
        while is_array && !matches!(self.reader.peek(), Some("AS" | "DESCRIPTOR_SET")) {
            things.push(self.named(kind)?);
        }
        if kind == Kind::Sampler {
            return self.bind_descriptors(pipeline, BindingKind::Sampler, &things);
        }
        let role = self.reader.keyword("AS")?.choice(&ROLES)?;
        let (buffer, declared) = (things[0], &self.script.buffers[things[0]]);
        let is_color = declared.element.format.filter(|format| format.bits(0) <= 32).map(|format| format.is_color());
        let check_format = |reader: &Reader, wanted: bool| {
            reader.require(pipeline.is_graphics, "a compute pipeline has no attachments")?;
            reader.require(
                is_color == Some(wanted),
                format_args!("the format of {} does not fit this attachment", declared.name),
            )
        };
        match role {
            Role::Descriptor(kind) => return self.bind_descriptors(pipeline, kind, &things),
            _ if is_array => return Err(self.reader.error("only descriptors can be bound as an array")),
            Role::PushConstants => pipeline.push_constants = Some(buffer),
            Role::DepthStencil => pipeline.depth_stencil = check_format(&self.reader, false).map(|()| Some(buffer))?,
            Role::Resolve => check_format(&self.reader, true).map(|()| pipeline.resolves.push(buffer))?,
            Role::Color => {
                check_format(&self.reader, true)?;
                let location = self.reader.keyword("LOCATION")?.between(0, FragmentState::MOST_TARGETS as u32 - 1)?;
                let level = base_level(&mut self.reader, declared.shape.levels)?;
                pipeline.colors.retain(|color| color.location != location);
                pipeline.colors.push(ColorAttachment { buffer, location, level });
            }
        }
        Ok(())
    }

    /// `things` are buffers, or samplers.
    fn bind_descriptors(&mut self, pipeline: &mut Pipeline, kind: BindingKind, things: &[usize]) -> Result<()> {
        let shared_sampler = match kind {
            BindingKind::ImageAndSampler => {
                Some(self.reader.keyword("SAMPLER").map(drop).and_then(|()| self.named(Kind::Sampler))?)
            }
            _ => None,
        };
        let reader = &mut self.reader;
        let (set, binding) = (reader.keyword("DESCRIPTOR_SET")?.unsigned()?, reader.keyword("BINDING")?.unsigned()?);
        let element = |(index, &thing)| {
            let (buffer, sampler) =
                if kind == BindingKind::Sampler { (None, Some(thing)) } else { (Some(thing), shared_sampler) };
            Bound { place: Binding { set, binding, index }, kind, buffer, sampler, level: 0, offset: 0, range: None }
        };
        let mut elements: Vec<Bound> = (0..).zip(things).map(element).collect();
        let buffers = elements.iter().filter_map(|bound| Some(&self.script.buffers[bound.buffer?]));
        for buffer in buffers.clone().filter(|_| !matches!(kind, BindingKind::Uniform | BindingKind::Storage)) {
            buffer.texel_format().map_err(|cause| reader.error(cause))?;
        }
        let level = base_level(reader, buffers.map(|buffer| buffer.shape.levels).min().unwrap_or(1))?;
        elements.iter_mut().for_each(|bound| bound.level = level);
        while let Some(option) = reader.take(Some) {
            for bound in &mut elements {
                match option {
                    "OFFSET" | "DESCRIPTOR_OFFSET" => bound.offset += reader.unsigned()? as usize,
                    "DESCRIPTOR_RANGE" => bound.range = reader.integer(-1, u32::MAX.into())?.try_into().ok(),
                    _ => return Err(reader.unknown("an option of BIND", option)),
                }
            }
        }
        pipeline.bindings.retain(|bound| (bound.place.set, bound.place.binding) != (set, binding));
        pipeline.bindings.extend(elements);
        Ok(())
    }
}

fn base_level(reader: &mut Reader, levels: u32) -> Result<u32> {
    if reader.eat("BASE_MIP_LEVEL") { reader.between(0, levels - 1) } else { Ok(0) }
}

/// Subgroups are always full where the workgroup allows it, and may always vary.
fn subgroup(reader: &mut Reader, stage: &mut PipelineStage) -> Result<()> {
    use WaveSize::*;
    let line = reader.line;
    while reader.in_block(line)? {
        match reader.word("an option")? {
            "FULLY_POPULATED" | "VARYING_SIZE" => _ = reader.switch()?,
            "REQUIRED_SIZE" => {
                stage.wave = Some(reader.choice(&[("32", W32), ("64", W64), ("MIN", W32), ("MAX", W64)])?)
            }
            option => return Err(reader.unknown("an option of SUBGROUP", option)),
        }
    }
    Ok(())
}
