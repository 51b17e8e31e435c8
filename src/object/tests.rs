use super::*;
use crate::isa::WaveSize;

const CODE: [u32; 2] = [0xbf80_0000, 0xbfb0_0000];

fn compute() -> Kernel {
    let argument = |offset, size, kind| Argument { offset, size, kind };
    Kernel {
        name: "blur \"x\"".into(),
        wave: WaveSize::W64,
        workgroup_size: [8, 4, 2],
        vgprs: 37,
        sgprs: 21,
        spilled_vgprs: 3,
        spilled_sgprs: 400,
        lds_bytes: 1028,
        scratch_bytes: 12,
        float_mode: FloatMode { round_16_64: RoundMode::TowardZero, ..FloatMode::default() },
        workgroup_ids: [true, false, true],
        workitem_dimensions: 3,
        kernarg_size: 48,
        arguments: vec![
            argument(16, 16, ArgumentKind::Descriptor { kind: DescriptorKind::Buffer, set: 1, binding: 70000 }),
            argument(32, 8, ArgumentKind::Table { kind: DescriptorKind::Buffer, set: 0, binding: 2, count: 5 }),
            argument(0, 4, ArgumentKind::PushConstants),
            argument(4, 12, ArgumentKind::GroupCount),
        ],
        ..Kernel::default()
    }
}

fn graphics(stage: Stage, graphics: Graphics) -> Kernel {
    let Kernel { workgroup_size, workgroup_ids, workitem_dimensions, lds_bytes, .. } = Kernel::default();
    Kernel { stage, graphics, workgroup_size, workgroup_ids, workitem_dimensions, lds_bytes, ..compute() }
}

fn kernels() -> [Kernel; 3] {
    use UserData::*;
    let varyings = [Meaning::Location(7), Meaning::CullDistances(1), Meaning::PrimitiveId];
    let common = Graphics {
        user_data: [ArgumentsLow, ArgumentsHigh, Unused, Argument(9), BaseVertex, ViewIndex, DrawIndex, BaseInstance]
            .repeat(4),
        varyings: varyings.map(|meaning| Varying { meaning, components: 5, flat: true }).into(),
        ..Graphics::default()
    };
    let vertex = VertexState {
        clip_distances: 3,
        cull_distances: 2,
        writes_layer: true,
        reads_instance: true,
        ..VertexState::default()
    };
    let mut fragment = FragmentState {
        inputs: PixelInputs::LINEAR_SAMPLE | PixelInputs::ANCILLARY,
        flags: FragmentFlags::all() - FragmentFlags::EARLY_TESTS,
        depth_change: DepthChange::Greater,
        ..FragmentState::default()
    };
    fragment.targets[1] = ColorTarget { format: ExportFormat::Float16, channels: 7 };
    fragment.targets[7] = ColorTarget { format: ExportFormat::Ar32, channels: 9 };
    [
        compute(),
        graphics(Stage::Vertex, Graphics { vertex, ..common.clone() }),
        Kernel { wave: WaveSize::W32, ..graphics(Stage::Fragment, Graphics { fragment, ..common }) },
    ]
}

fn file(kernel: &Kernel, data: &[u8]) -> Vec<u8> {
    let mut bytes = vec![1, 2, 3];
    write(kernel, &CODE, data, &mut bytes);
    bytes
}

#[test]
fn exports_close_up_and_masks_keep_their_places() {
    let [_, vertex, fragment] = kernels().map(|kernel| read(&file(&kernel, &[])).unwrap().registers);
    assert_eq!(
        [fragment[&registers::SPI_SHADER_COL_FORMAT], fragment[&registers::CB_SHADER_MASK]],
        [0x34, 0x9000_0070]
    );
    assert_eq!(
        [vertex[&registers::SPI_SHADER_POS_FORMAT], vertex[&registers::PA_CL_VS_OUT_CNTL]],
        [0x4444, 0x01e4_1f07]
    );
}

#[test]
fn rdna4_gets_the_fields_that_only_it_has() {
    let [_, vertex, fragment] = kernels().map(|kernel| Kernel { gpu: crate::Gpu::Gfx1201, ..kernel });
    let [vertex, fragment] = [vertex, fragment].map(|kernel| RegisterMap::from_iter(state::settings(&kernel, 0)));
    assert_eq!([vertex[&0x2c88], vertex[&registers::GE_CNTL] >> 31], [0x007f_0bff, 1]);
    assert_eq!([fragment[&0x2c07], fragment[&0xa2ef]], [0x7ff, 0x12]);
}

#[test]
fn what_is_written_reads_back() {
    for (kernel, data) in kernels().iter().flat_map(|kernel| [(kernel, &b""[..]), (kernel, b"table")]) {
        let object = read(&file(kernel, data)).unwrap();
        assert_eq!((&object.kernel, &object.code[..], object.entry % 256), (kernel, &CODE[..], 0));
        assert_eq!(&object.image[object.entry + data_offset(size_of_val(&CODE))..], data);
    }
}

#[test]
fn damage_is_an_error_or_harmless() {
    let files = kernels().map(|kernel| file(&kernel, b"table"));
    for (bytes, at) in files.iter().flat_map(|bytes| (0..bytes.len()).map(move |at| (bytes, at))) {
        assert!(read(&bytes[..at]).is_err());
        for byte in [0, 0x7f, 0xdd, 0xff] {
            let mut damaged = bytes.clone();
            damaged[at] = byte;
            if let Ok(object) = read(&damaged) {
                assert!(object.entry + 4 * object.code.len() <= object.image.len());
            }
        }
    }
}
