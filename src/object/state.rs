//! Between [`Graphics`] and the values of the [`registers`](super::registers).

use super::descriptor::{SHARED_VGPR_BLOCK, prefetch_lines, vgpr_block};
use super::moved::Settings;
use super::registers::*;
use super::{
    ColorTarget, DepthChange, ExportFormat, FragmentFlags, FragmentState, Graphics, Kernel, Meaning, PixelInputs,
    ReadError, Stage, UserData, Varying, VertexInputs, VertexState, moved,
};
use crate::isa::{Features, Generation, WaveSize};

/// The most vertices, and the most primitives, that one group of waves shades.
const SUBGROUP_SIZE: u32 = 128;
/// More makes the hardware slower.
const PRIMITIVE_GROUP_SIZE: u32 = 252;
const REAL_ES_STAGE: u32 = 2;
const ONE_COMPONENT: u32 = 1;
/// Four components for each of the four position exports.
const POSITION_FORMATS: u32 = 0x4444;
const EARLY_THEN_LATE_Z: u32 = 1;

/// PAL's `UserDataMapping`; what lies below it is an index. Those from `0x20000000` are our additions.
const MAPPINGS: [(UserData, u32); 8] = [
    (UserData::ArgumentsLow, 0x1000_0002),
    (UserData::BaseVertex, 0x1000_0003),
    (UserData::BaseInstance, 0x1000_0004),
    (UserData::DrawIndex, 0x1000_0005),
    (UserData::ViewIndex, 0x1000_000b),
    (UserData::ArgumentsHigh, 0x2000_0002),
    (UserData::ScratchLow, 0x2000_0003),
    (UserData::ScratchHigh, 0x2000_0004),
];
const FIRST_MAPPING: u32 = 0x1000_0000;

const FLAG_FIELDS: [(FragmentFlags, Field); 7] = [
    (FragmentFlags::WRITES_DEPTH, Z_EXPORT_ENABLE),
    (FragmentFlags::WRITES_STENCIL, STENCIL_TEST_VAL_EXPORT_ENABLE),
    (FragmentFlags::WRITES_SAMPLE_MASK, MASK_EXPORT_ENABLE),
    (FragmentFlags::DISCARDS, KILL_ENABLE),
    (FragmentFlags::EARLY_TESTS, DEPTH_BEFORE_SHADER),
    (FragmentFlags::WRITES_MEMORY, EXEC_ON_HIER_FAIL),
    (FragmentFlags::WRITES_MEMORY, EXEC_ON_NOOP),
];

#[doc(hidden)]
impl Stage {
    /// Of a graphics stage: `RSRC1`, `RSRC2` and the first register of user data.
    fn registers(self) -> [u32; 3] {
        match self {
            Stage::Vertex => [SPI_SHADER_PGM_RSRC1_GS, SPI_SHADER_PGM_RSRC2_GS, SPI_SHADER_USER_DATA_GS_0],
            _ => [SPI_SHADER_PGM_RSRC1_PS, SPI_SHADER_PGM_RSRC2_PS, SPI_SHADER_USER_DATA_PS_0],
        }
    }

    /// The values of a graphics stage's `RSRC1` and `RSRC2`.
    pub(super) fn resources(self, map: &RegisterMap) -> Result<[u32; 2], ReadError> {
        let [rsrc1, rsrc2, _] = self.registers().map(|register| map.get(&register).copied());
        let both = rsrc1.zip(rsrc2).filter(|_| self != Stage::Compute).map(Into::into);
        both.ok_or_else(|| ReadError::new(format_args!("it lacks the RSRC registers of a {} shader", self.name())))
    }
}

/// The registers of a vertex or fragment shader.
pub(super) fn settings(kernel: &Kernel, code_bytes: usize) -> Settings {
    let (graphics, [rsrc1, rsrc2, first_user_data]) = (&kernel.graphics, kernel.stage.registers());
    let (generation, inputs) = (kernel.gpu.generation(), VertexInputs::of(kernel.gpu.generation()));
    let vgprs = u32::from(kernel.vgprs.max(graphics.input_vgprs(kernel.stage, generation)).max(1));
    let user_sgprs = graphics.user_data.len() as u32;
    let mut resources = [
        VGPRS.with(vgprs.div_ceil(vgpr_block(kernel.wave)) - 1)
            | FLOAT_MODE.with(kernel.float_mode.bits())
            | DX10_CLAMP.with(true)
            | MEM_ORDERED.with(true),
        SCRATCH_EN.with(kernel.scratch_bytes > 0)
            | USER_SGPR.with(user_sgprs)
            | USER_SGPR_MSB.with(user_sgprs >> 5)
            | SHARED_VGPR_CNT.with(kernel.shared_vgprs / SHARED_VGPR_BLOCK),
    ];
    let (mut settings, is_wave32, lines) = (Settings::new(), kernel.wave == WaveSize::W32, prefetch_lines(code_bytes));
    if kernel.stage == Stage::Vertex {
        resources[0] |= GS_VGPR_COMP_CNT.with(inputs.primitive_id * u16::from(graphics.vertex.reads_primitive_id));
        resources[1] |=
            ES_VGPR_COMP_CNT.with((inputs.instance - inputs.vertex) * u16::from(graphics.vertex.reads_instance));
        settings.push((SPI_SHADER_PGM_RSRC4_GS, GS_CU_EN.with(true) | GS_INST_PREF_SIZE.with(lines)));
        settings.extend(vertex_settings(graphics, is_wave32, generation));
    } else {
        settings.push((SPI_SHADER_PGM_RSRC4_PS, PS_CU_EN.with(u16::MAX) | PS_INST_PREF_SIZE.with(lines)));
        settings.extend(fragment_settings(graphics, is_wave32, generation));
        for (index, varying) in (0..).zip(&graphics.varyings) {
            settings.push((SPI_PS_INPUT_CNTL_0 + index, varying.input_control(Some(index))));
        }
    }
    settings.extend([rsrc1, rsrc2].into_iter().zip(resources));
    for (register, &data) in (first_user_data..).zip(&graphics.user_data) {
        let mapping = match data {
            UserData::Argument(index) => Some(index),
            _ => MAPPINGS.into_iter().find_map(|(known, mapping)| (known == data).then_some(mapping)),
        };
        settings.extend(mapping.map(|mapping| (register, mapping)));
    }
    moved::to_generation(settings, generation)
}

fn vertex_settings(graphics: &Graphics, is_wave32: bool, generation: Generation) -> [(u32, u32); 9] {
    let state = graphics.vertex;
    let of_primitives = graphics.varyings.iter().filter(|varying| varying.meaning == Meaning::PrimitiveId).count();
    let of_vertices = (graphics.varyings.len() - of_primitives) as u32;
    let distances = u32::from(state.clip_distances + state.cull_distances);
    let has_misc = state.writes_point_size || state.writes_layer || state.writes_viewport;
    let positions = 1 + u32::from(has_misc) + distances.div_ceil(4);
    let low_bits = |count: u32| (1u32 << count) - 1;
    let stages = ES_EN.with(REAL_ES_STAGE)
        | PRIMGEN_EN.with(true)
        | MAX_PRIMGRP_IN_WAVE.with(2u32)
        | GS_W32_EN.with(is_wave32)
        | PRIMGEN_PASSTHRU_EN.with(true)
        | PRIMGEN_PASSTHRU_NO_MSG.with(generation.has(Features::ATTRIBUTE_RING));
    let groups = PRIMS_PER_SUBGRP.with(SUBGROUP_SIZE)
        | VERTS_PER_SUBGRP.with(SUBGROUP_SIZE)
        | PRIM_GRP_SIZE.with(PRIMITIVE_GROUP_SIZE);
    let parameters = VS_EXPORT_COUNT.with(of_vertices.saturating_sub(1))
        | NO_PC_EXPORT.with(graphics.varyings.is_empty())
        | PRIM_EXPORT_COUNT.with(of_primitives as u32);
    // A clip distance also culls.
    let outputs = CLIP_DIST_ENA.with(low_bits(state.clip_distances.into()))
        | CULL_DIST_ENA.with(low_bits(distances))
        | USE_VTX_POINT_SIZE.with(state.writes_point_size)
        | USE_VTX_RENDER_TARGET_INDX.with(state.writes_layer)
        | USE_VTX_VIEWPORT_INDX.with(state.writes_viewport)
        | VS_OUT_MISC_VEC_ENA.with(has_misc)
        | VS_OUT_CCDIST_VEC_ENA.with(low_bits(distances.div_ceil(4)))
        | VS_OUT_MISC_SIDE_BUS_ENA.with(positions > 1);
    [
        (VGT_SHADER_STAGES_EN, stages),
        (GE_CNTL, groups),
        (GE_NGG_SUBGRP_CNTL, PRIM_AMP_FACTOR.with(1u32)),
        (GE_MAX_OUTPUT_PER_SUBGROUP, MAX_VERTS_PER_SUBGROUP.with(SUBGROUP_SIZE)),
        (VGT_PRIMITIVEID_EN, PRIMITIVEID_EN.with(state.reads_primitive_id)),
        (SPI_VS_OUT_CONFIG, parameters),
        (SPI_SHADER_IDX_FORMAT, IDX0_EXPORT_FORMAT.with(ONE_COMPONENT)),
        (SPI_SHADER_POS_FORMAT, POSITION_FORMATS & low_bits(4 * positions)),
        (PA_CL_VS_OUT_CNTL, outputs),
    ]
}

fn fragment_settings(graphics: &Graphics, is_wave32: bool, generation: Generation) -> [(u32, u32); 9] {
    let FragmentState { inputs, targets, flags, depth_change } = graphics.fragment;
    let depth_format = graphics.fragment.depth_format(generation);
    // The formats close up, as the exports do. The masks keep their places, and so say where each export goes.
    let (mut formats, mut masks) = (0, 0);
    for (index, target) in targets.iter().enumerate().rev().filter(|(_, target)| target.format != ExportFormat::Zero) {
        formats = formats << 4 | target.format as u32;
        masks |= u32::from(target.channels) << (4 * index);
    }
    // The hardware ignores `exec` at an export for which it has set no memory aside.
    if formats == 0 && depth_format == ExportFormat::Zero && flags.contains(FragmentFlags::DISCARDS) {
        formats = ExportFormat::R32 as u32;
    }
    let may_test_early = flags.contains(FragmentFlags::EARLY_TESTS) || !flags.contains(FragmentFlags::WRITES_MEMORY);
    let control = FLAG_FIELDS.into_iter().map(|(flag, field)| field.with(flags.contains(flag))).sum::<u32>()
        | Z_ORDER.with(EARLY_THEN_LATE_Z * u32::from(may_test_early))
        | CONSERVATIVE_Z_EXPORT.with(depth_change as u32);
    // Without this bit, a wave whose pixels are all covered would have to take its centres for its centroids.
    let attributes =
        NUM_INTERP.with(graphics.varyings.len() as u32) | BC_OPTIMIZE_DISABLE.with(true) | PS_W32_EN.with(is_wave32);
    let per_sample = flags.contains(FragmentFlags::PER_SAMPLE);
    [
        (SPI_PS_INPUT_ENA, inputs.bits().into()),
        (SPI_PS_INPUT_ADDR, inputs.bits().into()),
        (SPI_PS_IN_CONTROL, attributes),
        (SPI_BARYC_CNTL, POS_FLOAT_LOCATION.with(AT_SAMPLE * u32::from(per_sample))),
        (PA_SC_MODE_CNTL_1, PS_ITER_SAMPLE.with(per_sample)),
        (SPI_SHADER_Z_FORMAT, depth_format as u32),
        (SPI_SHADER_COL_FORMAT, formats),
        (CB_SHADER_MASK, masks),
        (DB_SHADER_CONTROL, control),
    ]
}

impl Varying {
    /// `SPI_PS_INPUT_CNTL_n` for an attribute that comes from this parameter, or from none and is 0.
    pub fn input_control(self, parameter: Option<u32>) -> u32 {
        match (self.meaning, parameter) {
            (Meaning::PointCoord, _) => BYPASS.with(true) | PT_SPRITE_TEX.with(true),
            (_, None) => BYPASS.with(true),
            (Meaning::PrimitiveId, Some(parameter)) => OFFSET.with(parameter) | PRIM_ATTR.with(true),
            (_, Some(parameter)) => OFFSET.with(parameter) | FLAT_SHADE.with(self.flat),
        }
    }

    fn from_input_control(control: u32) -> Self {
        let meaning = match (PT_SPRITE_TEX.of(control), PRIM_ATTR.of(control)) {
            (1, _) => Meaning::PointCoord,
            (_, 1) => Meaning::PrimitiveId,
            _ => Meaning::Location(OFFSET.of(control) as u8),
        };
        Self { meaning, components: 15, flat: FLAT_SHADE.of(control) | PRIM_ATTR.of(control) != 0 }
    }
}

impl ExportFormat {
    pub fn from_code(code: u32) -> Option<Self> {
        use ExportFormat::*;
        [Zero, R32, Gr32, Ar32, Float16, Unorm16, Snorm16, Uint16, Sint16, Abgr32].get(code as usize).copied()
    }
}

impl Graphics {
    /// What registers say of a shader. They know no locations, so a parameter's number stands for its location.
    pub fn from_registers(stage: Stage, map: &RegisterMap, generation: Generation) -> Result<Self, ReadError> {
        let ([_, rsrc2], [.., first_user_data]) = (stage.resources(map)?, stage.registers());
        let user_sgprs = USER_SGPR.of(rsrc2) | USER_SGPR_MSB.of(rsrc2) << 5;
        let user_data = (0..user_sgprs).map(|index| match map.get(&(first_user_data + index)) {
            Some(&index) if index < FIRST_MAPPING => UserData::Argument(index),
            mapping => {
                MAPPINGS.iter().find(|known| Some(&known.1) == mapping).map_or(UserData::Unused, |known| known.0)
            }
        });
        let mut graphics = Graphics { user_data: user_data.collect(), ..Graphics::default() };
        if stage == Stage::Vertex {
            let of_vertices = if NO_PC_EXPORT.is_set(map) { 0 } else { VS_EXPORT_COUNT.get(map) + 1 };
            let of_primitives = std::iter::repeat_n(Meaning::PrimitiveId, PRIM_EXPORT_COUNT.get(map) as usize);
            let meanings = (0..of_vertices as u8).map(Meaning::Location).chain(of_primitives);
            graphics.varyings = meanings.map(|meaning| Varying { meaning, components: 15, flat: false }).collect();
            graphics.vertex = vertex_state(map, VertexInputs::of(generation));
        } else {
            let control = |index| map.get(&(SPI_PS_INPUT_CNTL_0 + index)).copied().unwrap_or(0);
            graphics.varyings = (0..NUM_INTERP.get(map)).map(control).map(Varying::from_input_control).collect();
            graphics.fragment = fragment_state(map)?;
        }
        if graphics.user_data.len() > Self::MOST_USER_DATA || graphics.varyings.len() > Self::MOST_VARYINGS {
            return Err(ReadError::new("its registers count more than 32 user SGPRs or varyings"));
        }
        Ok(graphics)
    }

    /// How many VGPRs the hardware fills at launch.
    pub fn input_vgprs(&self, stage: Stage, generation: Generation) -> u16 {
        match stage {
            Stage::Compute => 1,
            Stage::Vertex if self.vertex.reads_instance => VertexInputs::of(generation).instance + 1,
            Stage::Vertex => VertexInputs::of(generation).vertex + 1,
            Stage::Fragment => self.fragment.inputs.vgprs(),
        }
    }
}

fn vertex_state(map: &RegisterMap, inputs: VertexInputs) -> VertexState {
    VertexState {
        clip_distances: CLIP_DIST_ENA.get(map).count_ones() as u8,
        cull_distances: (CULL_DIST_ENA.get(map) & !CLIP_DIST_ENA.get(map)).count_ones() as u8,
        writes_point_size: USE_VTX_POINT_SIZE.is_set(map),
        writes_layer: USE_VTX_RENDER_TARGET_INDX.is_set(map),
        writes_viewport: USE_VTX_VIEWPORT_INDX.is_set(map),
        reads_instance: ES_VGPR_COMP_CNT.get(map) >= (inputs.instance - inputs.vertex).into(),
        reads_primitive_id: GS_VGPR_COMP_CNT.get(map) >= inputs.primitive_id.into(),
    }
}

fn fragment_state(map: &RegisterMap) -> Result<FragmentState, ReadError> {
    let (mut targets, mut formats) = ([ColorTarget::default(); _], COL_EXPORT_FORMATS.get(map));
    for (index, target) in targets.iter_mut().enumerate() {
        let channels = (OUTPUT_ENABLES.get(map) >> (4 * index)) as u8 & 15;
        if channels != 0 {
            let format = ExportFormat::from_code(formats & 15).ok_or(ReadError::new("an export format is unknown"))?;
            (*target, formats) = (ColorTarget { format, channels }, formats >> 4);
        }
    }
    let mut flags: FragmentFlags =
        FLAG_FIELDS.into_iter().filter(|(_, field)| field.is_set(map)).map(|(flag, _)| flag).collect();
    flags.set(FragmentFlags::PER_SAMPLE, POS_FLOAT_LOCATION.get(map) == AT_SAMPLE);
    let depth_change = match CONSERVATIVE_Z_EXPORT.get(map) {
        1 => DepthChange::Less,
        2 => DepthChange::Greater,
        _ => DepthChange::Any,
    };
    Ok(FragmentState {
        inputs: PixelInputs::from_bits_retain(INPUTS_PLACED.get(map) as u16),
        targets,
        flags,
        depth_change,
    })
}
