//! Where the other generations keep what RDNA3 has in its [`registers`](super::registers).

use arrayvec::ArrayVec;

use super::Graphics;
use super::registers::*;
use crate::isa::Generation;

/// Registers with their values.
pub(super) type Settings = ArrayVec<(u32, u32), { 16 + Graphics::MOST_USER_DATA + Graphics::MOST_VARYINGS }>;

struct Moves {
    /// Runs of registers: the first, where it goes, and their number.
    registers: &'static [(u32, u32, u32)],
    /// Fields that leave their register.
    fields: &'static [(Field, Field)],
    /// Fields that stay, and stand in another register too.
    copied: &'static [(Field, Field)],
    /// Fields that are gone, and the value that each then has.
    gone: &'static [(Field, u32)],
    /// What a stage that has the first register sets besides: another register, and bits of it.
    added: &'static [(u32, u32, u32)],
}

const VGT_GS_ONCHIP_CNTL: u32 = 0xa291;
const NUM_PRIM_INTERP: Field = Field::new(SPI_PS_IN_CONTROL, 9, 5);
const SPI_SHADER_GS_OUT_CONFIG_PS: u32 = 0x2c31;
const RDNA4_RSRC4_PS: u32 = 0x2c07;
const RDNA4_RSRC4_GS: u32 = 0x2c88;
const PA_SC_HISZ_CONTROL: u32 = 0xa2ef;

const NO_WAVE_LIMIT: u32 = 0x3ff;
const LDS_GROUP_SIZE_1: u32 = 1 << 10;
const GLG_FORCE_DISABLE: u32 = 1 << 11;
const MOST_LATE_ALLOC_GS: u32 = 127 << 16;
const DIS_PG_SIZE_ADJUST_FOR_STRIP: u32 = 1 << 31;
/// The least that the hardware allows.
const HISZ_ROUND: u32 = 2;

const RDNA2: Moves = Moves {
    registers: &[],
    fields: &[],
    copied: &[],
    gone: &[(PS_INST_PREF_SIZE, 0), (GS_INST_PREF_SIZE, 0), (PRIM_GRP_SIZE, 0)],
    // The vertices, primitives and instances of primitives in a subgroup; and all compute units.
    added: &[(GE_CNTL, VGT_GS_ONCHIP_CNTL, 128 | 128 << 11 | 128 << 22), (GE_CNTL, SPI_SHADER_PGM_RSRC4_GS, 0xffff)],
};

const RDNA4: Moves = Moves {
    registers: &[
        (SPI_SHADER_PGM_RSRC4_PS, RDNA4_RSRC4_PS, 1),
        (SPI_SHADER_PGM_RSRC4_GS, RDNA4_RSRC4_GS, 1),
        (SPI_PS_INPUT_ENA, 0xa197, 2),
        (SPI_PS_INPUT_CNTL_0, 0xa199, 32),
        (SPI_PS_IN_CONTROL, 0xa190, 1),
        (SPI_BARYC_CNTL, 0xa196, 1),
        (SPI_SHADER_IDX_FORMAT, 0xa192, 4),
        (CB_SHADER_MASK, 0xa215, 1),
        (DB_SHADER_CONTROL, 0xa01b, 1),
        (VGT_SHADER_STAGES_EN, 0xa2a6, 1),
        (VGT_PRIMITIVEID_EN, 0xc262, 1),
        (PA_CL_VS_OUT_CNTL, 0xa206, 1),
        (SPI_VS_OUT_CONFIG, SPI_SHADER_GS_OUT_CONFIG_PS, 1),
    ],
    fields: &[
        (VS_EXPORT_COUNT, Field::new(SPI_SHADER_GS_OUT_CONFIG_PS, 0, 5)),
        (PRIM_EXPORT_COUNT, Field::new(SPI_SHADER_GS_OUT_CONFIG_PS, 5, 5)),
        (NO_PC_EXPORT, Field::new(SPI_SHADER_GS_OUT_CONFIG_PS, 10, 1)),
        (NUM_INTERP, Field::new(SPI_SHADER_GS_OUT_CONFIG_PS, 11, 6)),
    ],
    copied: &[(CONSERVATIVE_Z_EXPORT, Field::new(PA_SC_HISZ_CONTROL, 3, 2))],
    gone: &[
        (DX10_CLAMP, 1),
        (MEM_ORDERED, 1),
        (DX10_CLAMP.within(SPI_SHADER_PGM_RSRC1_GS), 1),
        (MEM_ORDERED.within(SPI_SHADER_PGM_RSRC1_GS), 1),
        (PS_CU_EN, 0),
        (GS_CU_EN, 0),
        (ES_EN, 0),
        (PRIMGEN_EN, 1),
        (MAX_PRIMGRP_IN_WAVE, 0),
        (PRIMGEN_PASSTHRU_EN, 1),
        (PRIMITIVEID_EN, 0),
    ],
    // As RADV sets them for every shader.
    added: &[
        (SPI_SHADER_PGM_RSRC4_PS, RDNA4_RSRC4_PS, NO_WAVE_LIMIT | LDS_GROUP_SIZE_1),
        (SPI_SHADER_PGM_RSRC4_GS, RDNA4_RSRC4_GS, NO_WAVE_LIMIT | GLG_FORCE_DISABLE | MOST_LATE_ALLOC_GS),
        (GE_CNTL, GE_CNTL, DIS_PG_SIZE_ADJUST_FOR_STRIP),
        (DB_SHADER_CONTROL, PA_SC_HISZ_CONTROL, HISZ_ROUND),
    ],
};

fn moves(generation: Generation) -> Option<&'static Moves> {
    match generation {
        Generation::Rdna2 => Some(&RDNA2),
        Generation::Rdna3 | Generation::Rdna35 => None,
        Generation::Rdna4 => Some(&RDNA4),
    }
}

fn renumber(register: u32, mut runs: impl Iterator<Item = (u32, u32, u32)>) -> u32 {
    runs.find(|&(from, _, count)| (from..from + count).contains(&register))
        .map_or(register, |(from, to, _)| register - from + to)
}

fn take(field: Field, register: &mut u32) -> u32 {
    let value = field.of(*register);
    *register ^= field.with(value);
    value
}

/// RDNA3's settings, as `generation` takes them.
pub(super) fn to_generation(mut settings: Settings, generation: Generation) -> Settings {
    let Some(moves) = moves(generation) else { return settings };
    if generation == Generation::Rdna2 {
        count_primitive_attributes(&mut settings);
    }
    let mut moved = Settings::new();
    let mut set = |register: u32, bits: u32| match moved.iter_mut().find(|entry| entry.0 == register) {
        Some(entry) => entry.1 |= bits,
        None => moved.push((register, bits)),
    };
    for (register, mut value) in settings {
        moves
            .gone
            .iter()
            .filter(|(field, _)| field.register == register)
            .for_each(|&(field, _)| _ = take(field, &mut value));
        for &(from, to) in moves.fields.iter().filter(|(from, _)| from.register == register) {
            set(to.register, to.with(take(from, &mut value)));
        }
        for &(from, to) in moves.copied.iter().filter(|(from, _)| from.register == register) {
            set(to.register, to.with(from.of(value)));
        }
        set(renumber(register, moves.registers.iter().copied()), value);
        moves.added.iter().filter(|added| added.0 == register).for_each(|&(_, other, bits)| set(other, bits));
    }
    moved
}

/// RDNA2 marks no attribute as a primitive's. It counts those apart, and they come last.
fn count_primitive_attributes(settings: &mut Settings) {
    let is_control = |register: u32| (SPI_PS_INPUT_CNTL_0..SPI_PS_INPUT_CNTL_0 + 32).contains(&register);
    let count: u32 =
        settings.iter_mut().filter(|entry| is_control(entry.0)).map(|entry| take(PRIM_ATTR, &mut entry.1)).sum();
    for (_, value) in settings.iter_mut().filter(|entry| entry.0 == SPI_PS_IN_CONTROL) {
        *value = *value - NUM_INTERP.with(count) + NUM_PRIM_INTERP.with(count);
    }
}

/// The inverse of [`to_generation`], as far as it matters to a draw.
pub fn from_generation(own: RegisterMap, generation: Generation) -> RegisterMap {
    let Some(moves) = moves(generation) else { return own };
    let mut map = RegisterMap::new();
    for (register, mut value) in own {
        for &(from, to) in moves.fields.iter().filter(|(_, to)| to.register == register) {
            *map.entry(from.register).or_default() |= from.with(take(to, &mut value));
        }
        let register = renumber(register, moves.registers.iter().map(|&(from, to, count)| (to, from, count)));
        let implied =
            moves.gone.iter().filter(|(field, _)| field.register == register).map(|&(field, value)| field.with(value));
        *map.entry(register).or_default() |= implied.fold(value, |all, bits| all | bits);
    }
    if generation == Generation::Rdna2 {
        let (first, count) = (NUM_INTERP.get(&map), NUM_PRIM_INTERP.get(&map));
        for index in (first..first + count).take_while(|&index| index < 32) {
            *map.entry(SPI_PS_INPUT_CNTL_0 + index).or_default() |= PRIM_ATTR.with(true);
            map.entry(SPI_PS_IN_CONTROL).and_modify(|value| *value += NUM_INTERP.with(true));
        }
    }
    map
}
