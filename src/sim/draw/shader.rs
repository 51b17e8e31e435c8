//! Starts and runs the waves of one stage.

use crate::isa::{Features, Reg};
use crate::object::{CodeObject, Stage};
use crate::sim::device::Scope;
use crate::sim::dispatch::{check_resources, fresh_scratch, run_workgroup};
use crate::sim::lds::Lds;
use crate::sim::program::Program;
use crate::sim::registers::{Mode, Registers};
use crate::sim::wave::{Shared, Wave};
use crate::sim::{Counts, Device, Fault, Recording, RunError};

pub struct Shader<'a> {
    pub object: &'a CodeObject,
    pub counts: Counts,
    program: &'a Program,
    /// With the user SGPRs, and else garbage.
    fresh_registers: Registers,
    fresh_scratch: Vec<u8>,
    fresh_lds: Lds,
    step_limit: u64,
    recording: Option<Recording>,
}

pub fn load(scope: &mut Scope, object: &CodeObject, stage: Stage) -> Result<Program, RunError> {
    if object.kernel.stage != stage {
        return Err(RunError::BadDraw("a draw needs a vertex shader and a fragment shader"));
    }
    check_resources(object)?;
    if object.kernel.graphics.input_vgprs(stage, object.kernel.gpu.generation()) > object.descriptor.vgprs() {
        return Err(RunError::Unlaunchable("its inputs take more VGPRs than it has"));
    }
    Ok(Program::new(object, scope.map(object.image.clone())))
}

impl<'a> Shader<'a> {
    pub fn new(object: &'a CodeObject, program: &'a Program, user_sgprs: &[u32], step_limit: u64) -> Self {
        let kernel = &object.kernel;
        let generation = kernel.gpu.generation();
        let vgprs = program.all_vgprs().max(kernel.graphics.input_vgprs(kernel.stage, generation));
        let mut regs =
            Registers::new(kernel.machine(), vgprs, Mode::new(&object.descriptor, generation), kernel.stage as u32);
        for (sgpr, &value) in (kernel.stage.first_user_sgpr()..).zip(user_sgprs).take(kernel.graphics.user_data.len()) {
            regs.set_scalar(Reg::sgpr(sgpr), 1, value.into());
        }
        Self {
            object,
            counts: Counts::default(),
            program,
            fresh_registers: regs,
            fresh_scratch: fresh_scratch(object, 0),
            fresh_lds: Lds::new(kernel.gpu.allocated_lds(kernel.lds_bytes)),
            step_limit,
            recording: None,
        }
    }

    pub fn lanes(&self) -> usize {
        self.object.kernel.wave.lanes() as usize
    }

    pub fn wave(&self, index: usize) -> Wave<'a> {
        let mut wave = Wave::new(index, self.fresh_registers.clone(), self.fresh_scratch.clone(), self.program.entry());
        if !self.fresh_scratch.is_empty() && !self.program.machine.has(Features::SCRATCH_IS_SET_UP) {
            let offset = wave.scratch_offset();
            wave.regs.set_scalar(self.object.kernel.scratch_sgprs()[1], 1, offset);
        }
        wave
    }

    /// `place` is what a fault calls its workgroup.
    pub fn run(&mut self, device: &mut Device, waves: &mut [Wave<'a>], place: [u32; 3]) -> Result<(), RunError> {
        if device.recorder.is_some() {
            self.recording = self.recording.take().or_else(|| Some(Recording::new(device, self.object, 0)));
        }
        if let (Some(recorder), Some(recording)) = (&mut device.recorder, &mut self.recording)
            && recording.groups.is_multiple_of(recording.stride())
            && !recording.is_full()
        {
            waves.iter_mut().for_each(|wave| wave.tape = Some(Box::new(recorder.tape())));
        }
        let shared = Shared { program: self.program, device, lds: &mut self.fresh_lds.clone() };
        let instructions = run_workgroup(shared, waves, place, self.step_limit)
            .map_err(|fault| Box::new(Fault { stage: self.object.kernel.stage, ..*fault }))?;
        let counts = Counts { instructions, waves: waves.len() as u64 };
        self.counts += counts;
        if let Some(recording) = &mut self.recording {
            let streams: Vec<_> = waves.iter_mut().filter_map(|wave| Some(wave.tape.take()?.stream)).collect();
            recording.samples.extend((!streams.is_empty()).then_some(streams));
            recording.groups += 1;
            recording.count(1, counts);
        }
        Ok(())
    }

    /// Hands over what was recorded.
    pub fn finish(&mut self, device: &mut Device) {
        device.recorder.iter_mut().zip(self.recording.take()).for_each(|(recorder, it)| recorder.keep(it));
    }
}
