//! Which of the blocks that have been translated lie on every path to the current one.
//!
//! The builder trusts that a value is defined wherever it is used, so a module must be held to that.

use crate::arena::{Column, handle};

handle!(Visit, "visit");

impl Visit {
    /// The module's declarations, which dominate everything.
    pub const DECLARATIONS: Self = Self(0);
}

/// The dominator tree of the visits to blocks. A block has one for each time that its function is inlined.
#[derive(Default)]
pub struct Dominance {
    parent: Column<Visit, Visit>,
    /// True on the path from the root to `current`.
    dominates: Column<Visit, bool>,
    current: Visit,
    /// The steps taken through the tree, which count towards the limit on work.
    pub work: usize,
}

impl Dominance {
    pub fn clear(&mut self) {
        self.parent.reset(1, Visit::DECLARATIONS);
        self.dominates.reset(1, true);
        (self.current, self.work) = (Visit::DECLARATIONS, 0);
    }

    #[inline]
    pub fn current(&self) -> Visit {
        self.current
    }

    #[inline]
    pub fn dominates_current(&self, visit: Visit) -> bool {
        self.dominates[visit]
    }

    /// The last visit that dominates both this one and the current one.
    pub fn common_with(&mut self, mut visit: Visit) -> Visit {
        while !self.dominates[visit] {
            (visit, self.work) = (self.parent[visit], self.work + 1);
        }
        visit
    }

    pub fn return_to(&mut self, visit: Visit) {
        let common = self.common_with(visit);
        for (mut end, dominates) in [(self.current, false), (visit, true)] {
            while end != common {
                self.dominates[end] = dominates;
                end = self.parent[end];
            }
        }
        self.current = visit;
    }

    /// Starts a visit that the current one dominates.
    pub fn begin(&mut self) -> Visit {
        self.parent.push(self.current);
        self.current = self.dominates.push(true);
        self.current
    }
}
