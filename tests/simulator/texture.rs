//! The texture unit and typed buffers, against values worked out from Vulkan's formulas.

use wavesmith::Gpu;
use wavesmith::format::Format;
use wavesmith::isa::{
    Action, Atomic, Dim, Flags, Generation, Image as Operands, Inst, Op, Op::*, Reg, Traits, WaveSize,
};
use wavesmith::object::Kernel;
use wavesmith::sim::AddressMode::*;
use wavesmith::sim::*;

use super::{dwords, int, kernel, link, s, set, v, wait, with};

const DESCRIPTOR: Reg = s(16);
const ADDRESS: Reg = v(4);
const DATA: Reg = v(16);

const LINEAR: Option<Filter> = Some(Filter::Linear);

fn format(name: &str) -> Format {
    name.parse().unwrap()
}

fn bits<const N: usize>(values: [f32; N]) -> [u32; N] {
    values.map(f32::to_bits)
}

/// One quad of lanes, with a descriptor and a sampler.
struct Quad {
    device: Device,
    descriptor: [u32; 8],
    sampler: Sampler,
    gpu: Gpu,
    dim: Dim,
    exec: u32,
    data: [u32; 4],
}

impl Quad {
    fn new(device: Device, descriptor: &[u32], dim: Dim) -> Self {
        let descriptor = std::array::from_fn(|at| descriptor.get(at).copied().unwrap_or(0));
        Self { device, descriptor, sampler: Sampler::default(), gpu: Gpu::Gfx1100, dim, exec: 15, data: [77; 4] }
    }

    /// The texels count up from 0 in memory.
    fn counting(name: &str, shape: Shape, dim: Dim, view: impl Fn(Image) -> ImageView) -> Self {
        let (mut device, format) = (Device::new(), format(name));
        let image = device.create_image(format, shape).unwrap();
        for (index, texel) in (0u32..).zip(device.bytes_mut(image.memory).chunks_mut(format.bytes())) {
            format.write([if format.numeric().is_integer() { index } else { (index as f32).to_bits() }; 4], texel);
        }
        let descriptor = device.image_descriptor(&view(image), false, Generation::Rdna3).unwrap();
        Self::new(device, &descriptor, dim)
    }

    fn plane(size: [u32; 2], levels: u32) -> Self {
        let shape = Shape { levels, ..Shape::new([size[0], size[1], 1]) };
        Self::counting("R32_SFLOAT", shape, Dim::D2, |image| image.view(ViewKind::D2))
    }

    fn linear(mut self) -> Self {
        (self.sampler.mag_filter, self.sampler.min_filter) = (Filter::Linear, Filter::Linear);
        self
    }

    /// The data registers of each lane after the instruction.
    fn try_run(&mut self, inst: Inst, addresses: [&[u32]; 4]) -> Result<[[u32; 4]; 4], RunError> {
        let lane = |addresses: &[u32]| [addresses, &[0; 12][addresses.len()..], &self.data].concat();
        let buffer = self.device.create_buffer(bytemuck::cast_slice(&addresses.map(lane).concat()).into());
        let load = |index: u16| {
            with(
                Inst::new(buffer_load_b128, v(4 + 4 * index), [s(28), v(1), int(0)]),
                Flags::OFFEN,
                16 * i32::from(index),
            )
        };
        let mut insts = vec![Inst::new(s_load_b512, DESCRIPTOR, [s(0), Reg::NULL]), wait(63, 0)];
        insts.push(Inst::new(v_lshlrev_b32, v(1), [int(6), v(0)]));
        insts.extend([0, 1, 2, 3].map(load));
        insts.extend([wait(0, 0), set(Reg::EXEC, self.exec), inst, wait(0, 0), set(Reg::EXEC, 15)]);
        insts.push(with(Inst::new(buffer_store_b128, Reg::NONE, [s(28), v(1), int(0), DATA]), Flags::OFFEN, 0));
        let object = link(
            &Kernel { gpu: self.gpu, workgroup_size: [4, 1, 1], kernarg_size: 64, ..kernel(WaveSize::W32) },
            &insts,
        );
        let kernarg =
            [&self.descriptor[..], &self.sampler.to_words(Generation::Rdna3), &self.device.descriptor(buffer)].concat();
        self.device.dispatch(&object, bytemuck::cast_slice(&kernarg), [1; 3], 100)?;
        let results = dwords(self.device.bytes(buffer));
        Ok(std::array::from_fn(|lane| std::array::from_fn(|dword| results[16 * lane + dword])))
    }

    fn inst(&self, op: Op, dmask: u8, flags: Flags) -> Inst {
        let (sampler, data) =
            (if op.takes_sampler() { s(24) } else { Reg::NONE }, |absent| if absent { Reg::NONE } else { DATA });
        let inst = Inst::new(
            op,
            data(op.has(Traits::STORE)),
            [DESCRIPTOR, ADDRESS, sampler, data(!op.has(Traits::STORE | Traits::ATOMIC))],
        );
        with(inst, flags, Operands::new(op, dmask, self.dim, flags).to_imm())
    }

    /// All lanes have the same addresses.
    fn run(&mut self, op: Op, dmask: u8, flags: Flags, addresses: &[u32]) -> [u32; 4] {
        self.try_run(self.inst(op, dmask, flags), [addresses; 4]).unwrap()[0]
    }

    fn floats(&mut self, op: Op, dmask: u8, addresses: &[f32]) -> [f32; 4] {
        self.run(op, dmask, Flags::empty(), bytemuck::cast_slice(addresses)).map(f32::from_bits)
    }

    fn red(&mut self, op: Op, addresses: &[f32]) -> f32 {
        self.floats(op, 1, addresses)[0]
    }

    fn integers(&mut self, op: Op, addresses: &[u32]) -> [u32; 4] {
        self.run(op, if op.gathers() { 1 } else { 15 }, Flags::empty(), addresses)
    }
}

#[test]
fn every_operation_gives_zeros_for_a_null_descriptor_and_takes_any_address() {
    let mut random = fastrand::Rng::with_seed(1);
    let cubes = Shape { layers: 12, levels: 2, ..Shape::new([2, 2, 1]) };
    for &op in Op::ALL.iter().filter(|op| op.format() == wavesmith::isa::Format::Mimg) {
        let dmask = if op.info().action == Action::Atomic(Atomic::CompareSwap) { 3 } else { 1 };
        let dim = if op == image_msaa_load {
            Dim::D2Msaa
        } else {
            random.choice(Dim::ALL).filter(|dim| !dim.is_multisampled()).unwrap_or(Dim::Cube)
        };
        let result = Quad::new(Device::new(), &[], dim).run(op, dmask, Flags::GLC, &[])[0];
        assert_eq!(result, if op.has(Traits::STORE) { 77 } else { 0 }, "{op:?}");
        let mut quad = Quad::counting("R32_SFLOAT", cubes, dim, |image| image.view(ViewKind::Cube)).linear();
        let odd = bits([f32::NAN, f32::INFINITY, -f32::MAX, 1e20, 0.0, 1.5, -0.3]);
        for _ in 0..8 {
            let addresses = [(); 4].map(|()| [(); 12].map(|()| random.choice(odd).unwrap()));
            quad.try_run(quad.inst(op, dmask, Flags::GLC), addresses.each_ref().map(|lane| &lane[..])).unwrap();
        }
    }
}

#[test]
fn filters_weigh_the_texels_around_a_point() {
    let mut plane = Quad::plane([4, 4], 1);
    assert_eq!(plane.floats(image_sample_lz, 15, &[0.3, 0.5]), [9.0, 0.0, 0.0, 1.0]);
    let mut plane = plane.linear();
    assert_eq!(plane.red(image_sample_lz, &[1.75 / 4.0, 2.0 / 4.0]), 1.25 + 4.0 * 1.5);
    assert_eq!(plane.floats(image_gather4_lz, 1, &[0.5, 0.5]), [9.0, 10.0, 6.0, 5.0]);
    assert_eq!(plane.floats(image_gather4_lz, 8, &[0.5, 0.5]), [1.0; 4]);
    assert_eq!(plane.floats(image_gather4h, 1, &[0.5, 0.5]), [4.0, 5.0, 6.0, 7.0]);
    assert_eq!(plane.red(image_sample_lz_o, &[f32::from_bits(1 | 63 << 8), 0.5, 0.5]), 7.5 + 1.0 - 4.0);
    plane.sampler.reduction = Reduction::Max;
    assert_eq!(plane.red(image_sample_lz, &[0.5, 0.375]), 6.0);
    plane.sampler.unnormalized = true;
    assert_eq!(plane.red(image_sample_lz, &[3.5, 1.5]), 7.0);
    let mut volume =
        Quad::counting("R16_SFLOAT", Shape::new([2; 3]), Dim::D3, |image| image.view(ViewKind::D3)).linear();
    assert_eq!(volume.red(image_sample_lz, &[0.25, 0.75, 0.375]), 2.0 + 4.0 * 0.25);
}

#[test]
fn each_address_mode_wraps_its_way() {
    let mut row = Quad::counting("R32_SFLOAT", Shape::new([4, 1, 1]), Dim::D1, |image| image.view(ViewKind::D1));
    row.sampler.border = BorderColor::OpaqueWhite;
    for (mode, expected) in [
        (Repeat, [2.0, 3.0, 0.0, 2.0]),
        (MirroredRepeat, [2.0, 0.0, 3.0, 1.0]),
        (ClampToEdge, [0.0, 0.0, 3.0, 3.0]),
        (MirrorClampToEdge, [3.0, 0.0, 3.0, 3.0]),
        (ClampToBorder, [1.0; 4]),
    ] {
        row.sampler.address_modes[0] = mode;
        assert_eq!([-5.5, -0.5, 4.5, 6.5].map(|texel| row.red(image_sample_lz, &[texel / 4.0])), expected, "{mode:?}");
    }
    let mut packed =
        Quad::counting("B4G4R4A4_UNORM_PACK16", Shape::new([1; 3]), Dim::D1, |image| image.view(ViewKind::D1));
    packed.sampler = Sampler { border: BorderColor::OpaqueBlack, ..row.sampler };
    assert_eq!(packed.floats(image_sample_lz, 15, &[2.0]), [0.0, 0.0, 0.0, 1.0]);
}

#[test]
fn the_level_follows_gradients_biases_and_clamps() {
    // The levels start with texels 0, 64, 80 and 84.
    let mut plane = Quad::plane([8, 8], 4);
    assert_eq!(
        [0.5, 0.6, 2.0, 9.0].map(|level| plane.red(image_sample_l, &[0.0, 0.0, level])),
        [0.0, 64.0, 80.0, 84.0]
    );
    assert_eq!(plane.red(image_sample_d, &[0.1, 0.0, 0.3, 0.4, 0.0, 0.0]), 80.0);
    assert_eq!(plane.run(image_sample_d_g16, 1, Flags::empty(), &[0x3400 << 16, 0, 0, 0])[0], 64f32.to_bits());
    assert_eq!(plane.red(image_sample_cl, &[0.0, 0.0, 2.0]), 80.0);
    plane.sampler = Sampler { mip_filter: LINEAR, lod_bias: -0.75, max_lod: 1.5, ..Sampler::default() };
    assert_eq!([1.0, 3.0].map(|level| plane.red(image_sample_l, &[0.0, 0.0, level])), [16.0, 72.0]);
}

#[test]
fn a_quads_level_comes_from_its_lanes_active_or_not() {
    let mut plane = Quad::plane([8, 8], 4);
    plane.exec = 8;
    let mut last = |op, dmask, bias: &[f32]| {
        let addresses = [[0.0, 0.0], [0.125, 0.0], [0.0, 0.5], [0.0, 0.0]].map(|point| [bias, &point].concat());
        let results = plane.try_run(
            plane.inst(op, dmask, Flags::empty()),
            addresses.each_ref().map(|lane| bytemuck::cast_slice(lane)),
        );
        let [first, .., last] = results.unwrap();
        assert_eq!(first, [77; 4]);
        last.map(f32::from_bits)
    };
    assert_eq!((last(image_sample, 1, &[])[0], last(image_sample_b, 1, &[-1.0])[0]), (80.0, 64.0));
    assert_eq!(last(image_get_lod, 3, &[])[..2], [2.0, 2.0]);
}

#[test]
fn a_quad_that_stands_still_has_a_raw_level_of_zero() {
    assert_eq!(Quad::plane([8, 8], 4).floats(image_get_lod, 3, &[0.3, 0.3])[..2], [0.0; 2]);
}

#[test]
fn a_nearest_sampler_makes_only_rdna2s_gathers_truncate() {
    let first_texel = |gpu, mut plane: Quad| {
        plane.gpu = gpu;
        plane.floats(image_gather4_lz, 1, &[1.499 / 4.0, 0.25 / 2.0])[3]
    };
    let plane = || Quad::plane([4, 4], 1);
    assert_eq!([Gpu::Gfx1030, Gpu::Gfx1100].map(|gpu| first_texel(gpu, plane())), [0.0, 1.0]);
    assert_eq!(first_texel(Gpu::Gfx1030, plane().linear()), 1.0);
}

#[test]
fn rdna4s_samplers_reach_two_more_levels() {
    let unbounded = Sampler { max_lod: 1000.0, ..Sampler::default() };
    let words = [Generation::Rdna3, Generation::Rdna4].map(|generation| unbounded.to_words(generation)[1]);
    assert_eq!(words, [15 << 8 << 12, 17 << 8 << 13]);
}

#[test]
fn comparisons_are_filtered() {
    let mut plane = Quad::plane([2, 2], 1).linear();
    plane.sampler.compare = CompareOp::Less;
    assert_eq!(plane.red(image_sample_c_lz, &[2.0, 0.5, 0.5]), 0.25);
    plane.sampler.compare = CompareOp::GreaterOrEqual;
    assert_eq!(plane.floats(image_gather4_c_lz, 1, &[2.0, 0.5, 0.5]), [1.0, 0.0, 1.0, 1.0]);
}

#[test]
fn a_cube_is_filtered_over_its_edges() {
    let shape = Shape { layers: 12, ..Shape::new([2, 2, 1]) };
    let mut cube = Quad::counting("R32_SFLOAT", shape, Dim::Cube, |image| image.view(ViewKind::Cube)).linear();
    // Left of +x lies the right column of +z; above it, the right column of +y, from the bottom up.
    assert_eq!(cube.floats(image_gather4_lz, 1, &[1.0, 1.5, 0.0]), [19.0, 2.0, 0.0, 17.0]);
    assert_eq!(cube.floats(image_gather4_lz, 1, &[1.5, 1.0, 0.0]), [0.0, 1.0, 9.0, 11.0]);
    assert_eq!(cube.floats(image_gather4_lz, 1, &[1.0, 1.0, 0.0]), [17.0, 0.0, 11.0, 28.0 / 3.0]);
    // Below -y lies the bottom row of -z, from right to left.
    assert_eq!(cube.floats(image_gather4_lz, 1, &[1.5, 2.0, 8.0 + 3.0]), [47.0, 46.0, 39.0, 38.0]);
    assert_eq!(cube.integers(image_get_resinfo, &[0]), [2, 2, 12, 1]);
}

#[test]
fn a_view_starts_at_its_layer_and_level_and_ends_with_them() {
    let shape = Shape { layers: 4, levels: 3, ..Shape::new([4, 2, 1]) };
    let view = |image: Image| ImageView { layers: 1..3, levels: 1..2, ..image.view(ViewKind::Array2D) };
    let mut array = Quad::counting("R16_UINT", shape, Dim::D2Array, view);
    assert_eq!(array.integers(image_get_resinfo, &[0]), [2, 1, 2, 1]);
    assert_eq!(array.integers(image_load, &[1, 0, 1]), [2 * 11 + 8 + 1, 0, 0, 1]);
    for outside in [[2, 0, 0, 0], [0, u32::MAX, 0, 0], [0, 0, 2, 0], [0, 0, 0, 1]] {
        assert_eq!(array.integers(image_load_mip, &outside), [0, 0, 0, 1]);
    }
    assert_eq!(
        [-1.0, 0.5, 0.6, 7.0].map(|layer| array.integers(image_sample_lz, &bits([0.0, 0.0, layer]))[0]),
        [19, 19, 30, 30]
    );
}

#[test]
fn samples_are_loaded_one_by_one_or_in_fours() {
    let shape = Shape { samples: 8, ..Shape::new([2, 1, 1]) };
    let mut image = Quad::counting("R8_UINT", shape, Dim::D2Msaa, |image| image.view(ViewKind::D2));
    assert_eq!(image.descriptor[3] >> 16 & 15, 3);
    assert_eq!(image.integers(image_load, &[1, 0, 3])[0], 11);
    assert_eq!(image.integers(image_msaa_load, &[1, 0, 4]), [12, 13, 14, 15]);
}

#[test]
fn stores_convert_and_halves_are_packed() {
    let mut image = Quad::counting("B8G8R8A8_UNORM", Shape::new([2, 2, 1]), Dim::D2, |image| image.view(ViewKind::D2));
    image.data = bits([0.2, 1.0, 9.0, 9.0]);
    image.run(image_store, 0b1001, Flags::empty(), &[1, 1]);
    assert_eq!(image.integers(image_load_pck, &[1, 1]), [0xff33_0000, 0, 0, 0]);
    assert_eq!(image.run(image_load, 0b1001, Flags::A16 | Flags::D16, &[1 << 16 | 1])[0], 0x3c00_3266);
    assert_eq!(image.run(image_sample_lz, 1, Flags::A16, &[0x3a00_3a00])[0], 0.2f32.to_bits());
}

#[test]
fn atomics_take_the_lanes_in_turn_and_fit_the_texel() {
    let mut image = Quad::counting("R64_SINT", Shape::new([2, 1, 1]), Dim::D1, |image| image.view(ViewKind::D1));
    image.data = [u32::MAX, 0, 0, 0];
    let results = image.try_run(image.inst(image_atomic_add, 3, Flags::GLC), [&[0], &[0], &[2], &[0]]).unwrap();
    assert_eq!(results.map(|lane| [lane[0], lane[1]]), [[0, 0], [u32::MAX, 0], [0, 0], [u32::MAX - 1, 1]]);
    image.data = [5, u32::MAX, 0, 0];
    image.run(image_atomic_smin, 3, Flags::empty(), &[0]);
    assert_eq!(image.integers(image_load, &[0]), [5, u32::MAX, 1, 0]);
    let narrow = image.try_run(image.inst(image_atomic_add, 1, Flags::GLC), [&[0]; 4]);
    assert!(narrow.unwrap_err().to_string().contains("not as wide"));
}

/// A buffer whose bytes count up from 0.
fn buffer(describe: impl Fn(u64) -> BufferDescriptor) -> Quad {
    let mut device = Device::new();
    let buffer = device.create_buffer((0..2048).map(|at: u32| at as u8).collect());
    let descriptor = describe(device.address(buffer)).to_words(Generation::Rdna3);
    Quad::new(device, &descriptor, Dim::D1)
}

fn indexed(op: Op, imm: i32) -> Inst {
    let (dst, stored) = if op.has(Traits::STORE) { (Reg::NONE, DATA) } else { (DATA, Reg::NONE) };
    with(Inst::new(op, dst, [DESCRIPTOR, ADDRESS, int(0), stored]), Flags::IDXEN, imm)
}

#[test]
fn a_typed_buffer_takes_its_format_from_the_descriptor_or_the_instruction() {
    let mut texels = buffer(|base| BufferDescriptor::texels(base, 11, format("B8G8R8A8_UINT")).unwrap());
    let mut lanes = |inst| texels.try_run(inst, [&[0], &[1], &[2], &[u32::MAX]]);
    assert_eq!(lanes(indexed(buffer_load_format_xyzw, 0)).unwrap(), [[2, 1, 0, 3], [6, 5, 4, 7], [0; 4], [0; 4]]);
    assert_eq!(lanes(indexed(buffer_load_d16_hi_format_x, 0)).unwrap()[1], [6 << 16 | 77, 77, 77, 77]);
    let pair = i32::from(format("R8G8_USCALED").buffer_code().unwrap()) << 16;
    assert_eq!(lanes(indexed(tbuffer_load_format_xyz, pair | 2)).unwrap()[1][..3], bits([6.0, 7.0, 0.0]));
    assert!(lanes(indexed(tbuffer_load_format_x, pair | 1)).unwrap_err().to_string().contains("not aligned"));
    lanes(indexed(buffer_store_format_xy, 0)).unwrap();
    assert_eq!(lanes(indexed(buffer_load_b32, 0)).unwrap()[1][0], 77 << 16 | 77 << 8);
}

#[test]
fn vertices_are_checked_by_index_and_the_ring_is_swizzled() {
    let mut vertices = buffer(|base| BufferDescriptor::vertices(base, 24, 10, 4));
    let results = vertices.try_run(indexed(buffer_load_u8, 1), [&[0], &[1], &[2], &[3]]).unwrap();
    assert_eq!(results.map(|lane| lane[0]), [1, 11, 21, 0]);
    let ring = BufferDescriptor::attribute_ring(0, 2048, 32);
    assert_eq!([(1, 4), (1, 16), (33, 20)].map(|(index, offset)| ring.address(index, offset)), [20, 528, 1024 + 532]);
    let mut ring = buffer(|base| BufferDescriptor { base, ..ring });
    assert_eq!([20, 32].map(|offset| ring.try_run(indexed(buffer_load_u8, offset), [&[3]; 4]).unwrap()[0][0]), [52, 0]);
}
