//! Good allocations pass, and each way of spoiling one is caught.

mod compiled;
mod written;

use crate::Result;
use crate::mir::Program;
use crate::regalloc::{Allocation, Budget};

#[derive(Clone)]
struct Case {
    original: Program,
    program: Program,
    allocation: Allocation,
    budget: Budget,
}

impl Case {
    fn check(&self) -> Result<()> {
        super::check_allocation(&self.original, &self.program, &self.allocation, self.budget)
    }
}
