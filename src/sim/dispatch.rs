//! Sets up the waves of each workgroup as the command processor does, and takes turns between them.

use super::device::Scope;
use super::lds::Lds;
use super::program::{Program, is_wgp_mode};
use super::record::{Recorder, Tape};
use super::registers::{Mode, Registers, garbage};
use super::schedule::{self, Outcome, Workgroups};
use super::wave::{SCRATCH_ADDRESS, Shared, Status, Wave};
use super::{Cause, Device, Fault, RunError};
use crate::isa::{Features, Reg};
use crate::object::{CodeObject, Stage};

/// Some seconds of simulation.
pub const DEFAULT_STEP_LIMIT: u64 = 100_000_000;
/// A wave gives way after this many instructions, so that one that spins lets the others release it.
const TURN: u64 = 1000;
pub(super) const LARGEST_KERNARG: usize = 1 << 20;
/// What `COMPUTE_TMPRING_SIZE` can give a wave.
const LARGEST_WAVE_SCRATCH: u64 = 256 << 15;
/// Scalar loads may be widened past the last argument, within its cache line.
const KERNARG_PADDING: usize = 64;

/// What a dispatch executed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Summed over the waves; a dual-issue pair is one.
    pub instructions: u64,
    pub waves: u64,
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.instructions += other.instructions;
        self.waves += other.waves;
    }
}

impl Device {
    /// Runs a kernel by the AMDHSA ABI. `step_limit` bounds the instructions of each workgroup.
    pub fn dispatch(
        &mut self,
        object: &CodeObject,
        kernarg: &[u8],
        groups: [u32; 3],
        step_limit: u64,
    ) -> Result<Counts, RunError> {
        let needed = kernarg_size(object)?;
        if kernarg.len() < needed {
            return Err(RunError::MissingArguments { needed, given: kernarg.len() });
        }
        self.scoped(|scope| {
            let user_sgprs = hsa_user_sgprs(scope, object, kernarg, groups);
            scope.device.dispatch_with_user_sgprs(object, &user_sgprs, groups, step_limit)
        })
    }

    /// Runs a kernel of any ABI, given the values that its first SGPRs start with.
    pub fn dispatch_with_user_sgprs(
        &mut self,
        object: &CodeObject,
        user_sgprs: &[u32],
        groups: [u32; 3],
        step_limit: u64,
    ) -> Result<Counts, RunError> {
        if object.kernel.stage != Stage::Compute {
            return Err(RunError::Unlaunchable("only a draw can run a vertex or fragment shader"));
        }
        check_resources(object)?;
        self.scoped(|scope| {
            let program = Program::new(object, scope.map(object.image.clone()));
            let fresh_waves = fresh_waves(object, &program, user_sgprs);
            let fresh_lds = Lds::new(object.kernel.gpu.allocated_lds(object.kernel.lds_bytes));
            let grid = Grid { object, program: &program, fresh_waves, fresh_lds, groups, step_limit };
            Ok(schedule::run(scope.device, &grid)?)
        })
    }
}

struct Grid<'a> {
    object: &'a CodeObject,
    program: &'a Program,
    fresh_waves: Vec<Wave<'a>>,
    fresh_lds: Lds,
    groups: [u32; 3],
    step_limit: u64,
}

impl Workgroups for Grid<'_> {
    fn object(&self) -> &CodeObject {
        self.object
    }

    fn count(&self) -> u64 {
        self.groups.into_iter().map(u64::from).fold(1, u64::saturating_mul)
    }

    fn run(&self, device: &mut Device, index: u64, tapes: Option<&mut dyn FnMut() -> Tape>) -> Outcome {
        let [width, height, _] = self.groups.map(u64::from);
        let id = [index % width, index / width % height, index / width / height].map(|part| part as u32);
        let (mut waves, mut lds) = (self.fresh_waves.clone(), self.fresh_lds.clone());
        set_system_sgprs(self.object, id, &mut waves);
        if let Some(tape) = tapes {
            waves.iter_mut().for_each(|wave| wave.tape = Some(Box::new(tape())));
        }
        let shared = Shared { program: self.program, device, lds: &mut lds };
        let instructions = run_workgroup(shared, &mut waves, id, self.step_limit)?;
        let counts = Counts { instructions, waves: waves.len() as u64 };
        Ok((counts, waves.into_iter().filter_map(|wave| Some(wave.tape?.stream)).collect()))
    }
}

impl Scope<'_> {
    /// Maps an argument segment and returns its address.
    pub fn map_arguments(&mut self, bytes: &[u8]) -> u64 {
        let mut padded = bytes.to_vec();
        padded.resize(bytes.len().next_multiple_of(KERNARG_PADDING), 0xa5);
        self.map(padded)
    }
}

pub(super) fn kernarg_size(object: &CodeObject) -> Result<usize, RunError> {
    let size = object.kernel.kernarg_size as usize;
    if size <= LARGEST_KERNARG { Ok(size) } else { Err(RunError::Unlaunchable("its arguments take more than 1 MiB")) }
}

fn invocations(object: &CodeObject) -> u32 {
    object.kernel.workgroup_size.into_iter().fold(1, u32::saturating_mul)
}

pub(super) fn check_resources(object: &CodeObject) -> Result<(), RunError> {
    let kernel = &object.kernel;
    Err(RunError::Unlaunchable(if !(1..=1024).contains(&invocations(object)) {
        "a workgroup must have 1 to 1024 invocations"
    } else if kernel.scratch_bytes > 0 && object.descriptor.properties & 1 != 0 {
        "it reaches scratch memory through a buffer; compile it for flat scratch"
    } else if kernel.lds_bytes > kernel.gpu.lds_limit() {
        "it needs more LDS than the GPU has"
    } else if u64::from(kernel.scratch_bytes) * u64::from(kernel.wave.lanes()) > LARGEST_WAVE_SCRATCH {
        "it needs more scratch memory than a wave can have"
    } else if kernel.gpu.waves_per_simd(kernel.wave, kernel.occupied_vgprs(), 0, invocations(object)) == 0
        && !is_wgp_mode(object)
    {
        "the VGPRs of a workgroup do not fit on a compute unit"
    } else {
        return Ok(());
    }))
}

/// The user SGPRs that the descriptor's properties ask for, in the order of their bits.
fn hsa_user_sgprs(scope: &mut Scope, object: &CodeObject, kernarg: &[u8], groups: [u32; 3]) -> Vec<u32> {
    let kernarg_address = scope.map_arguments(kernarg);
    let packet_address = scope.map(dispatch_packet(object, groups, kernarg_address));
    let pair = |address: u64| [address as u32, (address >> 32) as u32];
    let absent = [0; 4];
    let (scratch_descriptor, queue, dispatch_id) = (&absent[..], &absent[..2], &absent[..2]);
    let choices = [
        scratch_descriptor,
        &pair(packet_address),
        queue,
        &pair(kernarg_address),
        dispatch_id,
        &pair(SCRATCH_ADDRESS),
        &[object.kernel.scratch_bytes],
    ];
    let enabled = choices.into_iter().enumerate().filter(|(bit, _)| object.descriptor.properties >> bit & 1 != 0);
    enabled.flat_map(|(_, values)| values).copied().collect()
}

/// An `hsa_kernel_dispatch_packet_t`.
fn dispatch_packet(object: &CodeObject, groups: [u32; 3], kernarg_address: u64) -> Vec<u8> {
    const KERNEL_DISPATCH_IN_3D: u32 = 2 | 3 << 16;
    let kernel = &object.kernel;
    let [x, y, z] = kernel.workgroup_size;
    let mut words = [0; 16];
    words[..3].copy_from_slice(&[KERNEL_DISPATCH_IN_3D, x | y << 16, z]);
    for axis in 0..3 {
        words[3 + axis] = groups[axis].wrapping_mul(kernel.workgroup_size[axis]);
    }
    words[6..8].copy_from_slice(&[kernel.scratch_bytes, kernel.lds_bytes]);
    words[10..12].copy_from_slice(&[kernarg_address as u32, (kernarg_address >> 32) as u32]);
    words.map(u32::to_le_bytes).concat()
}

fn user_sgpr_count(object: &CodeObject) -> usize {
    (object.descriptor.rsrc2 >> 1 & 31) as usize
}

/// The waves of a workgroup, complete but for the workgroup's id.
fn fresh_waves<'a>(object: &CodeObject, program: &Program, user_sgprs: &[u32]) -> Vec<Wave<'a>> {
    let (kernel, descriptor) = (&object.kernel, &object.descriptor);
    let [width, height, _] = kernel.workgroup_size;
    let (dimensions, is_packed) = (descriptor.workitem_dimensions(), program.machine.has(Features::PACKED_LOCAL_IDS));
    let mode = Mode::new(descriptor, program.machine.generation);
    let firsts = (0..invocations(object)).step_by(kernel.wave.lanes() as usize);
    let wave = |(index, first): (usize, u32)| {
        let mut regs = Registers::new(program.machine, program.all_vgprs().max(dimensions.into()), mode, first);
        for (sgpr, &value) in user_sgprs.iter().take(user_sgpr_count(object)).enumerate() {
            regs.set_scalar(Reg::sgpr(sgpr as u16), 1, value.into());
        }
        let lanes = (invocations(object) - first).min(kernel.wave.lanes());
        regs.set_scalar(Reg::EXEC, 2, u64::MAX >> (64 - lanes));
        for (lane, id) in (first..first + lanes).enumerate() {
            let ids = [id % width, id / width % height, id / width / height].into_iter().take(dimensions.into());
            if is_packed {
                *regs.lane_mut(Reg::vgpr(0), 0, lane) = ids.rfold(0, |packed, id| packed << 10 | id);
            } else {
                ids.enumerate().for_each(|(axis, id)| *regs.lane_mut(Reg::vgpr(0), axis, lane) = id);
            }
        }
        Wave::new(index, regs, fresh_scratch(object, !first), program.entry())
    };
    firsts.enumerate().map(wave).collect()
}

pub(super) fn fresh_scratch(object: &CodeObject, seed: u32) -> Vec<u8> {
    let (kernel, has_scratch) = (&object.kernel, object.descriptor.rsrc2 & 1 != 0);
    let dwords = if has_scratch { kernel.scratch_bytes.div_ceil(4) * kernel.wave.lanes() } else { 0 };
    garbage(seed).take(dwords as usize).flat_map(u32::to_le_bytes).collect()
}

fn set_system_sgprs(object: &CodeObject, id: [u32; 3], waves: &mut [Wave]) {
    let count = waves.len() as u32;
    let wants_wave_id = object.descriptor.rsrc2 >> 10 & 1 != 0;
    let machine = object.kernel.machine();
    let ids_are_in_ttmp = machine.has(Features::GROUP_IDS_IN_TTMP);
    for (index, wave) in (0..).zip(waves) {
        if ids_are_in_ttmp {
            let [x, y, z] =
                std::array::from_fn(|axis| if object.descriptor.workgroup_ids()[axis] { id[axis] } else { 0 });
            for (reg, value) in [(Reg::TTMP9, x), (Reg::TTMP7, z << 16 | y & 0xffff), (Reg::TTMP8, index << 25)] {
                wave.regs.set_scalar(reg, 1, value.into());
            }
        }
        let wants_scratch = object.descriptor.rsrc2 & 1 != 0 && !machine.has(Features::SCRATCH_IS_SET_UP);
        let ids = id.into_iter().zip(object.descriptor.workgroup_ids()).filter(|_| !ids_are_in_ttmp);
        // Without ordered appends, the field for their order counts the waves too, and RADV reads it so.
        let wave_id = (u32::from(index == 0) << 31 | index << 20 | index << 6 | count, wants_wave_id);
        let values = ids
            .chain([wave_id, (wave.scratch_offset() as u32, wants_scratch)])
            .filter_map(|(value, enabled)| enabled.then_some(value));
        for (sgpr, value) in (user_sgpr_count(object) as u16..).zip(values) {
            wave.regs.set_scalar(Reg::sgpr(sgpr), 1, value.into());
        }
    }
}

/// Returns how many instructions were executed.
pub(super) fn run_workgroup<'a>(
    mut shared: Shared<'a, '_>,
    waves: &mut [Wave<'a>],
    workgroup: [u32; 3],
    step_limit: u64,
) -> Result<u64, Box<Fault>> {
    let mut executed = 0;
    while waves.iter().any(|wave| wave.status != Status::Ended) {
        if waves.iter().all(|wave| wave.status != Status::Running) {
            release_barrier(shared.lds, waves);
        }
        let recorded: usize = waves.iter().filter_map(|wave| Some(wave.tape.as_ref()?.stream.bytes())).sum();
        let is_too_long = recorded > Recorder::MOST_BYTES;
        let step_limit = if is_too_long { executed } else { step_limit };
        let limit = if is_too_long { Cause::RecordLimit } else { Cause::StepLimit };
        for (index, wave) in waves.iter_mut().enumerate() {
            let end_of_turn = executed + TURN;
            while wave.status == Status::Running && executed < end_of_turn {
                // The turn's last instruction is left for the full step.
                let outcome = wave.take_shortcuts(&mut shared, &mut executed, step_limit.min(end_of_turn - 1));
                let pc = wave.pc;
                let outcome = outcome
                    .and_then(|()| if executed < step_limit { wave.step(&mut shared) } else { Err(limit(executed)) });
                if let Err(cause) = outcome {
                    let (offset, instruction) = (shared.program.offset(pc), shared.program.text(pc));
                    return Err(Box::new(Fault {
                        stage: Stage::Compute,
                        offset,
                        instruction,
                        workgroup,
                        wave: index,
                        cause,
                    }));
                }
                executed += 1;
            }
        }
    }
    Ok(executed)
}

/// Waves that have ended count as arrived.
fn release_barrier(lds: &mut Lds, waves: &mut [Wave]) {
    lds.forget_unfinished_stores();
    for (index, wave) in waves.iter_mut().enumerate().filter(|(_, wave)| wave.status == Status::AtBarrier) {
        lds.mark_unfinished_stores(index, wave.waits.unfinished_lds_stores());
        wave.status = Status::Running;
    }
}
