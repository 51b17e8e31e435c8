//! Carries out the simulator's dispatches and draws on lavapipe: it copies the memory there, runs, and copies it back.

mod descriptors;
mod draw;
mod memory;

use std::ffi::CStr;

use anyhow::{Result, ensure};
use ash::{ext, khr, vk};
use wavesmith::sim::{Device, Resources, draw::Draw};
use wavesmith::{PipelineState, SpecType};

use crate::scene::shader::Shader;
use crate::vulkan::{self, Layout, Module};
use memory::Memory;

pub struct Lavapipe {
    device: ash::Device,
    limits: vk::PhysicalDeviceLimits,
}

impl Lavapipe {
    /// Opens the device with its core features and its shader extensions all on. The process must have one thread.
    pub fn open() -> Result<Self> {
        // SAFETY: no other thread exists. By default, lavapipe filters in 8 bits and guesses at the level of detail.
        unsafe { std::env::set_var("GALLIVM_PERF", "no_rho_approx,no_aos_sampling") };
        let (instance, gpu) = vulkan::open(vk::make_api_version(0, 1, 4, 0))?;
        // SAFETY: plain Vulkan calls whose arguments outlive them.
        unsafe {
            let offered = instance.enumerate_device_extension_properties(gpu)?;
            let is_offered = |name: &CStr| offered.iter().any(|it| it.extension_name_as_c_str() == Ok(name));
            let mut core11 = vk::PhysicalDeviceVulkan11Features::default();
            let mut core12 = vk::PhysicalDeviceVulkan12Features::default();
            let mut core13 = vk::PhysicalDeviceVulkan13Features::default();
            let mut features = vk::PhysicalDeviceFeatures2::default();
            features = features.push_next(&mut core11).push_next(&mut core12).push_next(&mut core13);
            let mut extensions = Vec::new();
            macro_rules! enable {
                ($($name:expr => $features:ident,)*) => {$(
                    let mut extra = vk::$features::default();
                    if is_offered($name) {
                        extensions.push($name.as_ptr());
                        features = features.push_next(&mut extra);
                    }
                )*};
            }
            enable! {
                ext::robustness2::NAME => PhysicalDeviceRobustness2FeaturesEXT,
                ext::shader_atomic_float::NAME => PhysicalDeviceShaderAtomicFloatFeaturesEXT,
                ext::shader_atomic_float2::NAME => PhysicalDeviceShaderAtomicFloat2FeaturesEXT,
                ext::shader_image_atomic_int64::NAME => PhysicalDeviceShaderImageAtomicInt64FeaturesEXT,
                khr::cooperative_matrix::NAME => PhysicalDeviceCooperativeMatrixFeaturesKHR,
                khr::shader_clock::NAME => PhysicalDeviceShaderClockFeaturesKHR,
                khr::shader_expect_assume::NAME => PhysicalDeviceShaderExpectAssumeFeaturesKHR,
                khr::shader_float_controls2::NAME => PhysicalDeviceShaderFloatControls2FeaturesKHR,
                khr::shader_maximal_reconvergence::NAME => PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR,
                khr::shader_quad_control::NAME => PhysicalDeviceShaderQuadControlFeaturesKHR,
                khr::shader_subgroup_rotate::NAME => PhysicalDeviceShaderSubgroupRotateFeaturesKHR,
                khr::shader_subgroup_uniform_control_flow::NAME =>
                    PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR,
                khr::workgroup_memory_explicit_layout::NAME => PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR,
            }
            instance.get_physical_device_features2(gpu, &mut features);

            let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
            let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&extensions);
            let device = instance.create_device(gpu, &info.push_next(&mut features), None)?;
            Ok(Self { device, limits: instance.get_physical_device_properties(gpu).limits })
        }
    }

    pub fn dispatch(
        &self,
        device: &mut Device,
        shader: &Shader,
        resources: &Resources,
        groups: [u32; 3],
    ) -> Result<()> {
        let most = self.limits.max_compute_work_group_count;
        ensure!(groups.iter().zip(most).all(|(&count, most)| count <= most), "the workgroups are limited to {most:?}");
        self.run(device, &[shader], resources, |memory, list, layout, stages| {
            let info = vk::ComputePipelineCreateInfo::default().stage(stages[0]).layout(layout.handle);
            let pipeline = vulkan::compute_pipeline(memory.vulkan, info)?;
            // SAFETY: the list is being recorded.
            unsafe {
                self.device.cmd_bind_pipeline(list, vk::PipelineBindPoint::COMPUTE, pipeline);
                self.device.cmd_dispatch(list, groups[0], groups[1], groups[2]);
            }
            Ok(())
        })
    }

    /// `shaders` are a vertex shader, and perhaps a fragment shader.
    pub fn draw(&self, device: &mut Device, shaders: &[&Shader], state: &PipelineState, draw: &Draw) -> Result<()> {
        self.run(device, shaders, &draw.resources, |memory, list, layout, stages| {
            draw::record(memory, list, layout, stages, state, draw)
        })
    }

    /// Binds the resources, lets `record` add the work, and waits for its results.
    fn run(
        &self,
        device: &mut Device,
        shaders: &[&Shader],
        resources: &Resources,
        record: impl FnOnce(&mut Memory, vk::CommandBuffer, &Layout, &[vk::PipelineShaderStageCreateInfo]) -> Result<()>,
    ) -> Result<()> {
        ensure!(resources.addresses.is_empty(), "device addresses are not passed to lavapipe");
        let interfaces: Vec<_> = shaders.iter().map(|shader| &shader.interface).collect();
        let sets = self.limits.max_bound_descriptor_sets;
        ensure!(
            interfaces.iter().flat_map(|it| &it.resources).all(|it| it.set < sets),
            "lavapipe has only {sets} sets"
        );
        let layout = Layout::new(&self.device, &interfaces)?;
        let module = |shader: &&Shader| Module::new(&self.device, &shader.spirv, &shader.interface);
        let modules = shaders.iter().map(module).collect::<Result<Vec<_>>>()?;
        let constants = shaders.iter().map(|shader| constants(shader)).collect::<Result<Vec<_>>>()?;
        let infos: Vec<_> =
            constants.iter().map(|it| vk::SpecializationInfo::default().map_entries(&it.0).data(&it.1)).collect();
        let stages: Vec<_> =
            modules.iter().zip(&infos).map(|(module, it)| module.info().specialization_info(it)).collect();

        let mut memory = Memory::new(&self.device, device);
        vulkan::submit(&self.device, |list| {
            descriptors::bind(&mut memory, list, &layout, &interfaces, resources)?;
            record(&mut memory, list, &layout, &stages)
        })?;
        // SAFETY: no other thread uses the queue.
        unsafe { self.device.device_wait_idle()? };
        memory.copy_back();
        Ok(())
    }
}

/// The specialization constants. As in Vulkan, an id that the module lacks has no effect.
fn constants(shader: &Shader) -> Result<(Vec<vk::SpecializationMapEntry>, Vec<u8>)> {
    let (mut entries, mut data) = (Vec::new(), Vec::new());
    for (&constant_id, &ty) in &shader.interface.spec_constants {
        if let Some(&(_, value)) = shader.specialization.iter().rfind(|given| given.0 == constant_id) {
            let size =
                if let SpecType::Int { width, .. } | SpecType::Float { width } = ty { width as usize / 8 } else { 4 };
            entries.push(vk::SpecializationMapEntry { constant_id, offset: data.len() as u32, size });
            data.extend(&value.bits(constant_id, ty)?.to_le_bytes()[..size]);
        }
    }
    Ok((entries, data))
}
