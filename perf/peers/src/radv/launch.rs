//! Finds how RADV starts a pipeline's shaders, so that their code can be started without RADV.
//!
//! Draws or dispatches are recorded with a marker in every input, and the markers are looked up in the registers.
//! Addresses that RADV chooses show by changing when their contents are given again.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use ash::vk;
use serde::{Deserialize, Serialize};
use wavesmith::object::registers::{SPI_SHADER_USER_DATA_GS_0, SPI_SHADER_USER_DATA_PS_0};
use wavesmith::object::{RegisterMap, Stage};

use super::driver::{Executable, Job};
use super::stream;
use crate::{process, vulkan};

/// The low half of descriptor set `n`'s address is `SET + n * SET_STEP`.
const SET: u32 = 0xd5e7_0000;
const SET_STEP: u32 = 0x100;
/// Word `n` of the push constants holds `PUSH + n`.
const PUSH: u32 = 0xc0de_0000;
const GROUPS: [u32; 3] = [0x6a01, 0x6a02, 0x6a03];
const FIRST_VERTEX: u32 = 0x6b01;
const FIRST_INSTANCE: u32 = 0x6b02;

const COMPUTE_USER_DATA_0: u32 = 0x2e40;

#[derive(Serialize, Deserialize)]
pub struct Launch {
    /// The compute shader, or the vertex and the fragment shader.
    pub programs: Vec<Program>,
    pub bindings: Vec<BindingPlace>,
    pub registers: RegisterMap,
}

#[derive(Serialize, Deserialize)]
pub struct Program {
    pub lanes: u32,
    /// For a wave.
    pub scratch_bytes: u32,
    /// Of the user SGPRs that RADV sets, by their index.
    pub user_data: BTreeMap<u32, Meaning>,
}

/// An address is the low half; the high half is 0xffff8000.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Meaning {
    SetAddress(u32),
    PushAddress,
    /// Of a table with the descriptor of each vertex buffer.
    VertexBuffersAddress,
    PushWord(u32),
    GroupCount(u32),
    FirstVertex,
    FirstInstance,
    Constant(u32),
}

/// Where a binding's descriptors lie in its set. A combined descriptor has its sampler after its image.
#[derive(Serialize, Deserialize)]
pub struct BindingPlace {
    pub set: u32,
    pub binding: u32,
    pub offset: usize,
    pub stride: usize,
    pub count: u32,
    pub is_storage: bool,
}

/// The first, and how many there are.
fn user_data_registers(stage: Stage) -> (u32, u32) {
    match stage {
        Stage::Compute => (COMPUTE_USER_DATA_0, 16),
        Stage::Vertex => (SPI_SHADER_USER_DATA_GS_0, 32),
        Stage::Fragment => (SPI_SHADER_USER_DATA_PS_0, 32),
    }
}

pub fn find(job: &Job, pipeline: vk::Pipeline, executables: &[Executable]) -> Result<Launch> {
    let text = process::capture(|| vulkan::submit(&job.driver.device, |list| record(job, pipeline, list)))?;
    let Some([registers, new_push, new_vertices]) = stream::states(&text)?.last_chunk().cloned() else {
        bail!("RADV printed no draw or dispatch");
    };
    let meaning = |address: &u32, value: u32| match value {
        _ if new_push[address] != value => Meaning::PushAddress,
        _ if new_vertices[address] != value => Meaning::VertexBuffersAddress,
        _ if value & 0xffff_0000 == SET => Meaning::SetAddress((value - SET) / SET_STEP),
        _ if value & 0xffff_0000 == PUSH => Meaning::PushWord(value - PUSH),
        _ if GROUPS.contains(&value) => Meaning::GroupCount(value - GROUPS[0]),
        FIRST_VERTEX => Meaning::FirstVertex,
        FIRST_INSTANCE => Meaning::FirstInstance,
        _ => Meaning::Constant(value),
    };
    let mut programs = Vec::new();
    for (module, executable) in job.modules.iter().zip(executables) {
        let (first, count) = user_data_registers(module.stage);
        let user_data = registers.range(first..first + count).map(|(at, &value)| (at - first, meaning(at, value)));
        let statistic = |name| executable.statistics.get(name).map(|&value| value as u32).context("no statistics");
        let (lanes, scratch_bytes) = (statistic("Wave size")?, statistic("Scratch size")?);
        programs.push(Program { lanes, scratch_bytes, user_data: user_data.collect() });
    }
    Ok(Launch { programs, bindings: binding_places(job), registers })
}

fn binding_places(job: &Job) -> Vec<BindingPlace> {
    use vk::DescriptorType as D;
    let sizes = &job.driver.descriptor_sizes;
    let place = |(&(set, binding), &(kind, count))| {
        let stride = match kind {
            D::COMBINED_IMAGE_SAMPLER => sizes.combined_image_sampler_descriptor_size,
            D::SAMPLED_IMAGE => sizes.sampled_image_descriptor_size,
            D::INPUT_ATTACHMENT => sizes.input_attachment_descriptor_size,
            D::STORAGE_IMAGE => sizes.storage_image_descriptor_size,
            D::SAMPLER => sizes.sampler_descriptor_size,
            _ => sizes.storage_buffer_descriptor_size,
        };
        let layout = job.layout.sets[set as usize];
        // SAFETY: the layout has this binding, and RADV lays out every set as it does a descriptor buffer.
        let offset = unsafe { job.driver.descriptors.get_descriptor_set_layout_binding_offset(layout, binding) };
        BindingPlace { set, binding, offset: offset as usize, stride, count, is_storage: kind == D::STORAGE_IMAGE }
    };
    job.layout.bindings.iter().map(place).collect()
}

/// Runs the pipeline three times: then with the push constants given again, then with the vertex buffer.
fn record(job: &Job, pipeline: vk::Pipeline, list: vk::CommandBuffer) -> Result<()> {
    let (device, descriptors, layout) = (&job.driver.device, &job.driver.descriptors, &job.layout);
    let draws = job.modules[0].stage != Stage::Compute;
    let point = if draws { vk::PipelineBindPoint::GRAPHICS } else { vk::PipelineBindPoint::COMPUTE };
    let push: Vec<u8> = (PUSH..PUSH + vulkan::PUSH_BYTES / 4).flat_map(u32::to_le_bytes).collect();
    let offsets: Vec<u64> = (0..layout.sets.len() as u64).map(|set| set * u64::from(SET_STEP)).collect();
    let size = vk::Extent2D { width: 1, height: 1 };
    // SAFETY: the device executes nothing, so the markers are never read as addresses.
    unsafe {
        device.cmd_bind_pipeline(list, point, pipeline);
        let sets = [vk::DescriptorBufferBindingInfoEXT::default().address(SET.into())];
        descriptors.cmd_bind_descriptor_buffers(list, &sets);
        descriptors.cmd_set_descriptor_buffer_offsets(list, point, layout.handle, 0, &vec![0; offsets.len()], &offsets);
        if draws {
            device.cmd_begin_rendering(list, &vk::RenderingInfo::default().render_area(size.into()).layer_count(1));
            vulkan::cover(device, list, size);
        }
        for turn in 0..3 {
            if turn != 2 {
                device.cmd_push_constants(list, layout.handle, layout.stages, 0, &push);
            }
            if draws && turn != 1 {
                let usage = vk::BufferUsageFlags::VERTEX_BUFFER;
                let buffer = device.create_buffer(&vk::BufferCreateInfo::default().size(4096).usage(usage), None)?;
                let memory = device.allocate_memory(&vk::MemoryAllocateInfo::default().allocation_size(4096), None)?;
                device.bind_buffer_memory(buffer, memory, 0)?;
                device.cmd_bind_vertex_buffers(list, 0, &[buffer], &[0]);
            }
            match draws {
                true => device.cmd_draw(list, 3, 1, FIRST_VERTEX, FIRST_INSTANCE),
                false => device.cmd_dispatch(list, GROUPS[0], GROUPS[1], GROUPS[2]),
            }
        }
        if draws {
            device.cmd_end_rendering(list);
        }
    }
    Ok(())
}
