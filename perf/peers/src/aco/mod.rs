//! Starts ACO's machine code in our simulator, as RADV would start it on a card.

mod graphics;
mod listing;

use std::collections::BTreeMap;
use std::{fs, path::Path};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use wavesmith::Gpu;
use wavesmith::isa::{Features, WaveSize};
use wavesmith::object::{CodeObject, DescriptorKind, Kernel, KernelDescriptor};
use wavesmith::sim::{Binding, BufferId, Device, Resource, Resources, SCRATCH_ADDRESS};

use crate::radv::{self, Meaning};
use crate::{process, scene::shader::Shader, vulkan};
pub use listing::Listing;

/// RADV's 32-bit addresses have this above them.
const HIGH_HALF: u64 = 0xffff_8000 << 32;
const TABLE_SPACING: u64 = 1 << 24;
/// The simulator maps code this far below a multiple of 4 GiB, which RADV's code takes for granted not to cross.
const ENTRY: usize = 256;

const COMPUTE_NUM_THREAD_X: u32 = 0x2e07;
const COMPUTE_PGM_RSRC1: u32 = 0x2e12;
const COMPUTE_PGM_RSRC2: u32 = 0x2e13;
const COMPUTE_PGM_RSRC3: u32 = 0x2e28;

/// A pipeline as RADV compiles it.
#[derive(Serialize, Deserialize)]
pub struct Pipeline {
    #[serde(skip)]
    gpu: Gpu,
    pub listings: Vec<Listing>,
    pub launch: radv::Launch,
}

/// Has RADV compile one shader or a pair, and keeps what `read` makes of the files `0.*` and `1.*` that it dumps.
fn dumped<T: Serialize + DeserializeOwned>(
    subject: &str,
    shaders: &[&Shader],
    gpu: Gpu,
    wave: WaveSize,
    read: impl FnOnce(&Path) -> Result<T>,
) -> Result<T> {
    let modules: Vec<_> = shaders.iter().map(|shader| &shader.spirv).collect();
    let sources = env!("RADV_SOURCES").parse::<u128>()?;
    process::cached(subject, (&modules, gpu.name(), wave.lanes(), sources), || {
        let folder = tempfile::tempdir()?;
        for (index, spirv) in modules.iter().enumerate() {
            fs::write(folder.path().join(format!("{index}.spv")), spirv)?;
        }
        let inputs: &[_] = if shaders.len() == 1 { &["0.spv"] } else { &["--pair", "0.spv", "1.spv"] };
        let flags =
            ["radv-stats", "--runs", "0", "--dump", ".", "--gpu", gpu.name(), "--wave", &wave.lanes().to_string()];
        process::peer(folder.path(), &[&flags, inputs].concat())?;
        read(folder.path()).context("RADV could not compile it")
    })
}

impl Listing {
    fn read(folder: &Path, index: usize) -> Result<Self> {
        Self::parse(&fs::read_to_string(folder.join(format!("{index}.s")))?)
    }

    /// Of a shader whose other stage is unknown.
    pub fn compile_alone(shader: &Shader, gpu: Gpu, wave: WaveSize) -> Result<Self> {
        dumped("aco-alone", &[shader], gpu, wave, |folder| Self::read(folder, 0))
    }
}

impl Pipeline {
    /// Of a compute shader, or of a vertex and a fragment shader.
    pub fn compile(shaders: &[&Shader], gpu: Gpu, wave: WaveSize) -> Result<Self> {
        let pipeline = dumped("aco", shaders, gpu, wave, |folder| {
            let launch = serde_json::from_slice(&fs::read(folder.join("0.launch"))?)?;
            let listings = (0..shaders.len()).map(|index| Listing::read(folder, index)).collect::<Result<_>>()?;
            Ok(Self { gpu, listings, launch })
        })?;
        Ok(Self { gpu, ..pipeline })
    }

    fn register(&self, address: u32) -> Result<u32> {
        self.launch.registers.get(&address).copied().with_context(|| format!("RADV sets no register {address:#x}"))
    }

    fn image(&self, index: usize) -> Vec<u8> {
        [vec![0; ENTRY], self.listings[index].image()].concat()
    }

    /// One shader's code, with what all stages have in common.
    fn object(&self, index: usize, rsrc1: u32, rsrc2: u32) -> CodeObject {
        const WAVE32: u16 = 1 << 10;
        let (program, listing) = (&self.launch.programs[index], &self.listings[index]);
        let descriptor = KernelDescriptor {
            group_segment_size: 0,
            private_segment_size: program.scratch_bytes / program.lanes,
            kernarg_size: 0,
            entry_offset: 0,
            rsrc3: 0,
            rsrc1,
            rsrc2,
            properties: if program.lanes == 32 { WAVE32 } else { 0 },
        };
        let kernel = Kernel {
            gpu: self.gpu,
            wave: descriptor.wave(),
            vgprs: (((rsrc1 & 63) + 1) * (256 / program.lanes)).min(256) as u16,
            sgprs: self.gpu.sgpr_limit(),
            scratch_bytes: descriptor.private_segment_size,
            float_mode: descriptor.float_mode(),
            ..Kernel::default()
        };
        CodeObject {
            kernel,
            descriptor,
            image: self.image(index),
            entry: ENTRY,
            code: listing.code.clone(),
            registers: Default::default(),
        }
    }

    pub fn compute_object(&self) -> Result<CodeObject> {
        const LDS_GRANULE: u32 = 512;
        let mut object = self.object(0, self.register(COMPUTE_PGM_RSRC1)?, self.register(COMPUTE_PGM_RSRC2)?);
        let CodeObject { kernel, descriptor, .. } = &mut object;
        descriptor.rsrc3 = self.register(COMPUTE_PGM_RSRC3)?;
        kernel.shared_vgprs = descriptor.shared_vgprs();
        descriptor.group_segment_size = (descriptor.rsrc2 >> 15 & 0x1ff) * LDS_GRANULE;
        kernel.lds_bytes = descriptor.group_segment_size;
        (kernel.workgroup_ids, kernel.workitem_dimensions) =
            (descriptor.workgroup_ids(), descriptor.workitem_dimensions());
        for (axis, size) in (0..).zip(&mut kernel.workgroup_size) {
            *size = self.register(COMPUTE_NUM_THREAD_X + axis)? & 0x1fff;
        }
        Ok(object)
    }

    /// The bytes of each descriptor set.
    fn sets(&self, device: &Device, resources: &Resources) -> Result<BTreeMap<u32, Vec<u8>>> {
        let mut sets = BTreeMap::<u32, Vec<u8>>::new();
        for &radv::BindingPlace { set, binding, offset, stride, count, is_storage } in &self.launch.bindings {
            let bytes = sets.entry(set).or_default();
            bytes.resize(bytes.len().max(offset + stride * count as usize), 0);
            let element = |index| Binding { set, binding, index };
            for (element, resource) in resources.bindings.range(element(0)..element(count)) {
                let kinds: &[_] = match resource {
                    Resource::Buffer(_) => &[DescriptorKind::Buffer],
                    Resource::TexelBuffer(..) => &[DescriptorKind::TexelBuffer],
                    Resource::Image(_) if is_storage => &[DescriptorKind::StorageImage],
                    Resource::Image(_) => &[DescriptorKind::SampledImage],
                    Resource::Sampler(_) => &[DescriptorKind::Sampler],
                    Resource::ImageAndSampler(..) => &[DescriptorKind::SampledImage, DescriptorKind::Sampler],
                };
                let place = &mut bytes[offset + stride * element.index as usize..][..stride];
                for &kind in kinds {
                    let descriptor =
                        device.descriptor_bytes(kind, resource, self.gpu.generation())?.context("no descriptor")?;
                    ensure!(descriptor.len() <= stride, "what is bound at {element} does not fit RADV's layout");
                    // A combined descriptor ends with its sampler.
                    let start = if kind == DescriptorKind::Sampler { stride - descriptor.len() } else { 0 };
                    place[start..][..descriptor.len()].copy_from_slice(&descriptor);
                }
            }
        }
        Ok(sets)
    }

    /// Maps the descriptor sets and the push constants, and calls `run` with each shader's user SGPRs.
    /// `other` gives the values that depend on the draw or the dispatch.
    pub fn with_user_sgprs<T>(
        &self,
        device: &mut Device,
        resources: &Resources,
        vertex_buffers: &[u8],
        other: impl Fn(Meaning) -> Option<u32>,
        run: impl FnOnce(&mut Device, Vec<Vec<u32>>) -> Result<T>,
    ) -> Result<T> {
        let mut push = resources.push_constants.clone();
        push.resize(vulkan::PUSH_BYTES as usize, 0);
        let sets = self.sets(device, resources)?;
        let mut tables: Vec<BufferId> = Vec::new();
        let mut map = |bytes: &[u8]| {
            let address = TABLE_SPACING * (tables.len() as u64 + 1);
            tables.push(device.create_buffer_at(HIGH_HALF | address, bytes.into()));
            address as u32
        };
        let mut all = Vec::new();
        for program in &self.launch.programs {
            let mut sgprs = Vec::new();
            for (&index, &meaning) in &program.user_data {
                sgprs.resize(index as usize, 0);
                sgprs.push(match (meaning, other(meaning)) {
                    (_, Some(value)) | (Meaning::Constant(value), _) => value,
                    (Meaning::SetAddress(set), _) => map(sets.get(&set).map_or(&[], Vec::as_slice)),
                    (Meaning::PushAddress, _) => map(&push),
                    (Meaning::VertexBuffersAddress, _) => map(vertex_buffers),
                    (Meaning::PushWord(word), _) => u32::from_le_bytes(push.as_chunks().0[word as usize]),
                    _ => bail!("the launch has no {meaning:?}"),
                });
            }
            if program.scratch_bytes > 0 && !self.gpu.generation().has(Features::SCRATCH_IS_SET_UP) {
                // The first dwords of a descriptor, whose swizzling the shader takes out again.
                sgprs.resize(sgprs.len().max(2), 0);
                sgprs[..2].copy_from_slice(&[SCRATCH_ADDRESS as u32, (SCRATCH_ADDRESS >> 32) as u32 | 1 << 31]);
            }
            all.push(sgprs);
        }
        let result = run(device, all);
        for table in tables {
            device.destroy_buffer(table);
        }
        result
    }
}
