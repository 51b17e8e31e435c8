//! Reads Fossilize archives: their pipelines, and for each stage the module and the options.
//!
//! `docs/inputs.md` says what is taken from a pipeline, and states the limits.

// With serde_json in the crate, the unit tests' comparisons need more type annotations. `tests/cli` tests this module.
#![cfg(not(test))]

mod archive;
mod formats;
mod layout;
mod pipeline;
mod reader;
mod records;

pub use archive::{Archive, Damaged, End, Key};
pub use formats::format;
pub use pipeline::{Pipeline, Stage};
pub use reader::Reader;
