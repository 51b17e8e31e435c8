//! Drives RADV through Vulkan.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use ash::vk;
use wavesmith::isa::WaveSize;
use wavesmith::object::Stage;

use crate::scene::VERTEX_ATTRIBUTE_BYTES;
use crate::scene::shader::{Shader, Target};
use crate::vulkan::{self, GraphicsState, Layout, Module};

pub struct Driver {
    pub device: ash::Device,
    executables: ash::khr::pipeline_executable_properties::Device,
    pub descriptors: ash::ext::descriptor_buffer::Device,
    pub descriptor_sizes: vk::PhysicalDeviceDescriptorBufferPropertiesEXT<'static>,
    wave: WaveSize,
    pub version: String,
}

impl Driver {
    pub fn open(wave: WaveSize) -> Result<Self> {
        let (instance, gpu) = vulkan::open(vk::API_VERSION_1_3)?;
        let mut about = vk::PhysicalDeviceDriverProperties::default();
        let mut descriptor_sizes = vk::PhysicalDeviceDescriptorBufferPropertiesEXT::default();
        let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut about).push_next(&mut descriptor_sizes);
        // SAFETY: the structures outlive the call.
        unsafe { instance.get_physical_device_properties2(gpu, &mut all) };
        let extensions = [
            ash::khr::pipeline_executable_properties::NAME.as_ptr(),
            ash::ext::descriptor_buffer::NAME.as_ptr(),
            ash::khr::pipeline_library::NAME.as_ptr(),
            ash::ext::graphics_pipeline_library::NAME.as_ptr(),
        ];
        // With LLVM as its back end, RADV has no pipeline libraries and so measures compute only.
        let version = about.driver_info_as_c_str()?.to_string_lossy().into_owned();
        let extensions = if version.contains("LLVM") { &extensions[..2] } else { &extensions[..] };
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(extensions);
        // SAFETY: `info` outlives the call.
        let device = unsafe { instance.create_device(gpu, &info, None)? };
        Ok(Self {
            executables: ash::khr::pipeline_executable_properties::Device::new(&instance, &device),
            descriptors: ash::ext::descriptor_buffer::Device::new(&instance, &device),
            descriptor_sizes,
            wave,
            version,
            device,
        })
    }

    fn executable(&self, pipeline: vk::Pipeline, index: usize, wave: u32) -> Result<Executable> {
        let info = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline).executable_index(index as u32);
        let api = &self.executables;
        // SAFETY: RADV reports every statistic as an unsigned integer. Of the two calls for the texts, the first gives
        // the sizes of the buffers that the second fills.
        unsafe {
            let mut statistics = HashMap::from([("Wave size".into(), wave.into())]);
            for statistic in api.get_pipeline_executable_statistics(&info)? {
                statistics.insert(statistic.name_as_c_str()?.to_string_lossy().into_owned(), statistic.value.u64);
            }
            let mut forms = api.get_pipeline_executable_internal_representations(&info)?;
            let mut texts: Vec<_> = forms.iter().map(|form| vec![0u8; form.data_size]).collect();
            for (form, text) in forms.iter_mut().zip(&mut texts) {
                form.p_data = text.as_mut_ptr().cast();
            }
            let fill = api.fp().get_pipeline_executable_internal_representations_khr;
            fill(api.device(), &info, &mut (forms.len() as u32), forms.as_mut_ptr()).result()?;
            let mut listings = Vec::new();
            for (form, mut text) in forms.iter().zip(texts) {
                text.pop();
                listings.push((form.name_as_c_str()?.to_string_lossy().into_owned(), String::from_utf8(text)?));
            }
            Ok(Executable { statistics, listings })
        }
    }
}

/// What the driver says of one compiled shader, under its own names.
pub struct Executable {
    pub statistics: HashMap<String, u64>,
    /// NIR, ACO's IR and the assembly.
    pub listings: Vec<(String, String)>,
}

impl Executable {
    pub fn assembly(&self) -> Result<&str> {
        Ok(&self.listings.iter().find(|(name, _)| name == "Assembly").context("no assembly")?.1)
    }
}

/// One shader, or a vertex and a fragment shader.
pub struct Job<'a> {
    pub driver: &'a Driver,
    pub modules: Vec<Module>,
    pub layout: Layout,
    state: GraphicsState,
}

impl<'a> Job<'a> {
    pub fn new(driver: &'a Driver, shaders: &[Shader]) -> Result<Self> {
        let interfaces: Vec<_> = shaders.iter().map(|shader| &shader.interface).collect();
        let stages: Vec<_> = interfaces.iter().map(|interface| interface.stage).collect();
        ensure!(matches!(stages[..], [_] | [Stage::Vertex, Stage::Fragment]), "give a vertex and a fragment shader");
        let module = |shader: &Shader| Module::new(&driver.device, &shader.spirv, &shader.interface);
        let modules = shaders.iter().map(module).collect::<Result<_>>()?;
        Ok(Self { driver, modules, layout: Layout::new(&driver.device, &interfaces)?, state: default_state(shaders)? })
    }

    /// Whether it makes a pipeline that can run.
    pub fn is_whole(&self) -> bool {
        self.modules.len() == 2 || self.modules[0].stage == Stage::Compute
    }

    /// Times one compilation, with no statistics or text captured.
    pub fn time(&self) -> Result<Duration> {
        let start = Instant::now();
        let pipeline = self.compile(vk::PipelineCreateFlags::empty())?;
        let took = start.elapsed();
        // SAFETY: the pipeline was never used.
        unsafe { self.driver.device.destroy_pipeline(pipeline, None) };
        Ok(took)
    }

    /// Compiles once more, keeping the statistics and the listings of each shader.
    pub fn capture(&self) -> Result<(vk::Pipeline, Vec<Executable>)> {
        use vk::PipelineCreateFlags as Flag;
        let pipeline = self.compile(Flag::CAPTURE_STATISTICS_KHR | Flag::CAPTURE_INTERNAL_REPRESENTATIONS_KHR)?;
        let info = vk::PipelineInfoKHR::default().pipeline(pipeline);
        // SAFETY: `info` outlives the call.
        let all = unsafe { self.driver.executables.get_pipeline_executable_properties(&info)? };
        let executable = |module: &Module| {
            let index = all.iter().position(|it| it.stages.contains(vulkan::stage(module.stage)));
            let index = index.context("RADV made no code for the shader")?;
            self.driver.executable(pipeline, index, all[index].subgroup_size)
        };
        Ok((pipeline, self.modules.iter().map(executable).collect::<Result<_>>()?))
    }

    /// A vertex or a fragment shader alone makes the half of a pipeline that holds it. Vertex fetch and colour export
    /// are compiled in, and no varying is dropped, since the other stage is unknown.
    fn compile(&self, flags: vk::PipelineCreateFlags) -> Result<vk::Pipeline> {
        use vk::GraphicsPipelineLibraryFlagsEXT as Part;
        let Driver { device, wave, .. } = self.driver;
        let stages: Vec<_> = self.modules.iter().map(Module::info).collect();
        let parts = match self.modules[0].stage {
            Stage::Compute => {
                // Left to itself, RADV takes wave64 for any shader that can tell the difference.
                let mut size = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default()
                    .required_subgroup_size(wave.lanes());
                let info = vk::ComputePipelineCreateInfo::default().flags(flags).layout(self.layout.handle);
                return vulkan::compute_pipeline(device, info.stage(stages[0].push_next(&mut size)));
            }
            _ if self.is_whole() => None,
            Stage::Vertex => Some(Part::VERTEX_INPUT_INTERFACE | Part::PRE_RASTERIZATION_SHADERS),
            Stage::Fragment => Some(Part::FRAGMENT_SHADER | Part::FRAGMENT_OUTPUT_INTERFACE),
        };
        self.state.pipeline(device, &stages, &self.layout, flags, parts)
    }
}

/// Triangles with a depth test, and 32-bit formats of the declared types. A vertex shader alone has a buffer for each
/// input. In a pair they share one, so that its descriptor's place does not depend on which inputs survive linking,
/// and the colours go to attachments that can be drawn to.
fn default_state(shaders: &[Shader]) -> Result<GraphicsState> {
    let mut state = GraphicsState { depth_format: vk::Format::D32_SFLOAT, ..GraphicsState::default() };
    state.assembly.topology = vk::PrimitiveTopology::TRIANGLE_LIST;
    state.raster.line_width = 1.0;
    state.multisample.rasterization_samples = vk::SampleCountFlags::TYPE_1;
    state.depth_stencil = state.depth_stencil.depth_test_enable(true).depth_write_enable(true);
    let of_stage = |stage| shaders.iter().find(|shader| shader.interface.stage == stage);
    let inputs = of_stage(Stage::Vertex).map_or(Vec::new(), Shader::vertex_formats);
    let sharing = if shaders.len() == 2 { inputs.len() as u32 } else { 1 };
    for (index, &(location, format)) in (0..).zip(&inputs) {
        let (binding, offset) = (index / sharing, index % sharing * VERTEX_ATTRIBUTE_BYTES);
        let format = vulkan::format(format)?;
        state.attributes.push(vk::VertexInputAttributeDescription { location, binding, format, offset });
        if offset == 0 {
            let buffer = vk::VertexInputBindingDescription::default().binding(binding);
            state.buffers.push(buffer.stride(sharing * VERTEX_ATTRIBUTE_BYTES));
        }
    }
    for Target { location, declared, attachment, mask } in of_stage(Stage::Fragment).map_or(Vec::new(), Shader::targets)
    {
        let (format, mask) = if shaders.len() == 2 { (attachment, mask) } else { (declared, 15) };
        state.set_color(location, vulkan::format(format)?, mask);
    }
    Ok(state)
}
