//! Gives each temporary of the machine IR its registers.

mod affinity;
mod assign;
mod edges;
mod file;
mod liveness;
mod place;
mod repair;
mod spill;

pub use assign::{Allocation, Move, allocate};
pub use file::{Budget, UNITS, Unit, register};
pub use liveness::Liveness;
pub use repair::repair_ssa;
pub use spill::spill;
