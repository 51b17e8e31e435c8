//! From selected instructions to allocated ones, within the budgets.

use std::fmt::Write;

use super::Compiler;
use crate::check::check_allocation;
use crate::error::{ensure, error};
use crate::isa::WaveSize;
use crate::lower::{SCRATCH_SGPRS, SHARED_VGPRS};
use crate::mir::{self, Bank};
use crate::object::Kernel;
use crate::passes::Pass;
use crate::regalloc::{self, Budget, SpillLimits, Usage};
use crate::schedule::{hoist_invariants, schedule, sink_scalar_loads};
use crate::{Gpu, Optimizations, Options, Result};

/// The units of each bank that the scheduler leaves free, for the gaps between tuples.
const SCHEDULING_SLACK: [i16; 2] = [24, 10];

/// And so many more where tuples have eight VGPRs. Without them, ggml's attention kernels lose up to half their waves.
const MATRIX_SLACK: i16 = 32;

/// Enough for the inputs of a compute shader on any GPU.
const LEAST_SGPRS: u16 = 18;

fn scheduling_limit(roomy: Budget) -> [i16; 2] {
    Bank::ALL.map(|bank| roomy.units(bank) as i16 - SCHEDULING_SLACK[bank as usize])
}

/// What decides how many registers a shader gets.
struct Budgets {
    gpu: Gpu,
    wave: WaveSize,
    lds_bytes: u32,
    invocations: u32,
    sgprs: u16,
    /// In VGPRs.
    least: u16,
    most: u16,
    set_aside: u16,
}

impl Budgets {
    /// The registers to start with, those that cost no occupancy, and all that may be used.
    fn tiers(&self, vector_units: u32) -> [Budget; 3] {
        let &Self { gpu, wave, sgprs, most, set_aside, .. } = self;
        let needed = (vector_units.div_ceil(2).max(self.least.into()) + u32::from(set_aside)).min(most.into()) as u16;
        let roomy = gpu.max_vgprs(wave, gpu.waves_per_simd(wave, needed, self.lds_bytes, self.invocations));
        let preferred = gpu.allocated_vgprs(wave, needed);
        [preferred, roomy.max(preferred), most].map(|vgprs| Budget { sgprs, vgprs: vgprs.min(most) - set_aside })
    }
}

impl Compiler {
    pub(super) fn sgpr_budget(&self, options: &Options) -> u16 {
        let limit = options.gpu.sgpr_limit().min(options.max_sgprs.unwrap_or(u16::MAX));
        (limit & !1).saturating_sub(SCRATCH_SGPRS)
    }

    fn budgets(&self, options: &Options) -> Result<Budgets> {
        let Kernel { gpu, wave, lds_bytes, .. } = self.kernel;
        let (invocations, set_aside, sgprs) =
            (self.builder.env.invocations(), self.program.wave_wide, self.sgpr_budget(options));
        let mut most = gpu.max_vgprs_for_workgroup(wave, invocations);
        if self.program.shares_vgprs {
            most = (most - SHARED_VGPRS / 2).min(gpu.vgpr_limit() - SHARED_VGPRS);
        }
        let most = most.min(options.max_vgprs.unwrap_or(u16::MAX));
        let least = |bank: bool| {
            let arrivals = self.program.arrivals.iter().filter(|reg| reg.is_vgpr() == bank);
            arrivals.map(|reg| reg.index() + 1).max().unwrap_or(0)
        };
        let (least_sgprs, least) = (least(false).max(LEAST_SGPRS), least(true));
        ensure!(most >= least, Limit, "the budget of VGPRs is too small: {least} hold the inputs");
        ensure!(
            sgprs >= least_sgprs,
            Limit,
            "the budget of SGPRs is too small: a kernel needs {}",
            least_sgprs + SCRATCH_SGPRS
        );
        ensure!(
            most >= least + set_aside,
            Limit,
            "the budget of VGPRs is too small: {set_aside} hold spilled SGPRs or serve subgroup operations"
        );
        Ok(Budgets { gpu, wave, lds_bytes, invocations, sgprs, least, most, set_aside })
    }

    /// For the pressure that liveness has found.
    fn tiers(&self, options: &Options) -> Result<[Budget; 3]> {
        Ok(self.budgets(options)?.tiers(self.liveness.pressure[Bank::Vector as usize]))
    }

    /// These passes share their table of uses, so the arena stays between them.
    fn remove_moves_and_repeats(&mut self, options: &Options) -> Result<()> {
        let (budgets, mut usage) = (self.budgets(options)?, Usage::new(&self.program, &self.bump));
        if options.enabled(Optimizations::COALESCE) {
            regalloc::coalesce(&mut self.program, &mut usage, &self.bump);
        }
        self.timer.lap(Pass::Coalesce, &self.bump, || Some(self.program.instruction_count()));
        if options.enabled(Optimizations::MERGE_VECTORS) {
            regalloc::merge_vectors(&mut self.program, &mut usage, &self.bump);
        }
        self.timer.lap(Pass::MergeVectors, &self.bump, || Some(self.program.instruction_count()));
        if options.enabled(Optimizations::HOIST) {
            // The last quarter is left to the loads that the scheduler starts early.
            let share = |needed| scheduling_limit(budgets.tiers(needed)[1]).map(|units| units - units / 4);
            hoist_invariants(&mut self.program, &mut usage, share, &mut self.spare_instructions, &self.bump);
        }
        self.finished(Pass::Hoist);
        Ok(())
    }

    fn find_liveness(&mut self) -> Result<()> {
        self.liveness.analyze(&mut self.program, &self.bump)?;
        self.finished(Pass::Liveness);
        Ok(())
    }

    fn verify_program(&mut self, options: &Options) -> Result<()> {
        if options.verifies() {
            mir::verify(&self.program, &self.bump)?;
            self.finished(Pass::Verify);
        }
        Ok(())
    }

    /// Within the registers that cost no occupancy.
    fn schedule(&mut self, options: &Options) -> Result<()> {
        let roomy = self.tiers(options)?[1];
        let sgprs = roomy.units(Bank::Scalar);
        if self.liveness.pressure[Bank::Scalar as usize] > sgprs {
            sink_scalar_loads(&mut self.program, &self.liveness, sgprs, &self.bump);
            self.finished(Pass::Schedule);
            self.find_liveness()?;
        }
        let mut limit = scheduling_limit(roomy);
        limit[Bank::Vector as usize] -= if self.builder.env.has_matrices { MATRIX_SLACK } else { 0 };
        schedule(&mut self.program, &mut self.liveness, limit, &self.bump);
        self.finished(Pass::Schedule);
        self.verify_program(options)
    }

    pub(super) fn allocate_registers(&mut self, options: &Options) -> Result<()> {
        let with_phis = options.enabled(Optimizations::REPAIR_SSA);
        regalloc::repair_ssa(&mut self.program, &mut self.spare_instructions, with_phis, &self.bump);
        self.finished(Pass::RepairSsa);
        self.verify_program(options)?;
        self.remove_moves_and_repeats(options)?;
        self.verify_program(options)?;
        self.find_liveness()?;
        if options.enabled(Optimizations::SCHEDULE) {
            self.schedule(options)?;
        }
        self.unspilled = options.verifies().then(|| self.program.clone());
        let mut spilled = [false; 2];
        let outcome = loop {
            let budgets = self.tiers(options)?;
            // SGPRs go first, because their spills take VGPRs.
            let overfull =
                Bank::ALL.into_iter().find(|&bank| self.liveness.pressure[bank as usize] > budgets[2].units(bank));
            let short = overfull.or_else(|| {
                let result = regalloc::allocate(
                    &self.program,
                    &self.liveness,
                    budgets,
                    !options.disabled,
                    &mut self.allocation,
                    &self.bump,
                );
                self.finished(Pass::Allocate);
                result.err().map(|error| error.0)
            });
            let Some(bank) = short else { break Ok(()) };
            if std::mem::replace(&mut spilled[bank as usize], true) {
                break Err(error!(Internal, "the registers do not suffice after spilling"));
            }
            // New wave-wide registers shrink the budget of a bank that has been spilled already.
            spilled[Bank::Vector as usize] &= bank == Bank::Vector;
            let (units, remat) = (budgets[2].units(bank), options.enabled(Optimizations::REMAT));
            let limits = SpillLimits { bank, units, lane_registers: budgets[2].vgprs / 4, remat };
            let count =
                regalloc::spill(&mut self.program, &mut self.spare_instructions, &self.liveness, limits, &self.bump)?;
            *(if bank == Bank::Scalar { &mut self.kernel.spilled_sgprs } else { &mut self.kernel.spilled_vgprs }) +=
                count;
            self.finished(Pass::Spill);
            self.find_liveness()?;
        };
        self.keep_ir(options, |this, text| write!(text, "\n; machine IR\n{}", this.program));
        outcome?;
        if let Some(unspilled) = &self.unspilled {
            check_allocation(unspilled, &self.program, &self.allocation, self.tiers(options)?[2])?;
            self.finished(Pass::Verify);
        }
        Ok(())
    }

    /// What the checker was given in the last compile.
    #[cfg(test)]
    pub(crate) fn checked(&self, options: &Options) -> (mir::Program, mir::Program, regalloc::Allocation, Budget) {
        let budget = self.tiers(options).expect("the compile has succeeded")[2];
        (self.unspilled.clone().expect("it has verified"), self.program.clone(), self.allocation.clone(), budget)
    }
}
