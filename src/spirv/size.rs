//! Holds a shader to the limits on its size, and on the work of reading it.

use super::Translator;
use super::types::TypeId;
use crate::Result;
use crate::error::ensure;
use crate::limits::{MAX_PARTS, MAX_REGIONS, MAX_SCALARS, MAX_STEPS, MAX_TOTAL_SCALARS};

const STEPS_BETWEEN_CHECKS: usize = 256;
/// A 4x4 matrix, its columns and its scalars.
const PLAIN_PARTS: u32 = 21;

impl Translator<'_> {
    #[inline]
    pub(super) fn spend(&mut self, steps: usize) -> Result<()> {
        self.steps += steps;
        if self.steps < self.next_check { Ok(()) } else { self.check_size() }
    }

    #[inline(never)]
    pub(super) fn check_size(&mut self) -> Result<()> {
        self.next_check = self.steps + STEPS_BETWEEN_CHECKS;
        self.b.check_size()?;
        ensure!(self.b.depth() <= MAX_REGIONS, Limit, "control flow and calls are nested more than {MAX_REGIONS} deep");
        // A pointer takes the memory of several scalars.
        let scalars = self.mark() + 2 * self.t.pointers.len();
        ensure!(scalars < MAX_TOTAL_SCALARS, Limit, "the shader's values have more than {MAX_TOTAL_SCALARS} scalars");
        let steps = self.steps + self.t.outline.work + self.t.dominance.work + self.b.work;
        ensure!(
            steps <= MAX_STEPS,
            Limit,
            "the shader takes more than {MAX_STEPS} steps to read, with its calls inlined"
        );
        Ok(())
    }

    /// Checks that values of a type can be held as scalars, and counts the work of going through them.
    #[inline]
    pub(super) fn check_flat(&mut self, ty: TypeId) -> Result<()> {
        let info = &self.t.types[ty];
        if let Some(refusal) = info.unsupported {
            return Err(super::unsupported(refusal));
        }
        if info.parts <= PLAIN_PARTS {
            return Ok(());
        }
        ensure!(info.components <= MAX_SCALARS, Limit, "a value has more than {MAX_SCALARS} scalars");
        ensure!(info.parts <= MAX_PARTS, Limit, "a value has more than {MAX_PARTS} parts");
        self.spend(info.parts as usize)
    }
}
