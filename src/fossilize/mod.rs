//! Reads Fossilize archives: their pipelines, and for each stage the module and the options.
//!
//! `docs/inputs.md` says what is taken from a pipeline, and states the limits.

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
