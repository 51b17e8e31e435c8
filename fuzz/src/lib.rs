//! What the fuzz targets share. `docs/fuzzing.md` says how to run them.

pub mod findings;
pub mod mutation;
