//! What limits a shader's occupancy, and what it would have to give up for more.

use wavesmith::{
    object::{Kernel, Stage},
    target::Limit,
};

/// Waves are counted as in the statistics.
pub struct Occupancy {
    pub waves: u32,
    pub most: u32,
    pub limit: Limit,
    /// `None` if neither fewer VGPRs nor less LDS would help.
    pub step: Option<Step>,
}

/// The next higher occupancy, and the most that a shader may use to have it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    pub waves: u32,
    pub vgprs: u16,
    pub lds_bytes: u32,
}

impl Occupancy {
    pub fn of(kernel: &Kernel) -> Self {
        let Kernel { gpu, wave, stage, workgroup_size, vgprs, shared_vgprs, lds_bytes, .. } = *kernel;
        let waves_with = |vgprs, lds_bytes| {
            Kernel { gpu, wave, stage, workgroup_size, vgprs, shared_vgprs, lds_bytes, ..Kernel::default() }
                .waves_per_simd()
        };
        let waves = waves_with(vgprs, lds_bytes);
        // Each alone, with the other out of the way: both may have to shrink.
        let fewer_vgprs = (1..=vgprs).rev().find(|&vgprs| waves_with(vgprs, 0) > waves);
        let step = fewer_vgprs.and_then(|vgprs| {
            let granules = (0..lds_bytes).step_by(gpu.allocated_lds(1) as usize);
            let lds_bytes = granules.chain([lds_bytes]).rfind(|&bytes| waves_with(1, bytes) > waves)?;
            Some(Step { waves: waves_with(vgprs, lds_bytes), vgprs, lds_bytes })
        });
        let (lds_bytes, invocations) =
            if stage == Stage::Compute { (lds_bytes, workgroup_size.iter().product()) } else { (0, 1u32) };
        let waves_per_group = invocations.max(1).div_ceil(wave.lanes());
        let (_, limit) = gpu.room(1, wave, kernel.occupied_vgprs(), lds_bytes, waves_per_group).groups(waves_per_group);
        Self { waves, most: gpu.graphics_waves_per_simd(wave, 1), limit, step }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_step_names_all_that_has_to_shrink() {
        let of = |vgprs, lds_bytes| {
            let found = Occupancy::of(&Kernel { vgprs, lds_bytes, workgroup_size: [128, 1, 1], ..Kernel::default() });
            (found.waves, found.limit, found.step.map(|step| (step.waves, step.vgprs, step.lds_bytes)))
        };
        assert_eq!(of(96, 8192), (16, Limit::WaveSlots, None));
        assert_eq!(of(100, 100), (12, Limit::Vgprs, Some((16, 96, 100))));
        assert_eq!(of(20, 13000), (8, Limit::Lds, Some((10, 20, 12288))));
        assert_eq!(of(100, 10240), (12, Limit::Vgprs, Some((14, 96, 9216))));
    }
}
