//! Checks against outside programs and data: `cargo test --profile quick --test outside`.
//!
//! They need LLVM 22's tools, glslang and SPIRV-Tools on `PATH`, and the folder of outside shaders that
//! `WAVESMITH_SHARED` names (`../shared` by default). What is missing makes them fail.

mod allocations;
mod browser;
mod code_object;
mod conformance;
mod corpus;
mod draws;
mod encoding;
mod equivalence;
mod features;
mod ggml;
mod limits;
mod lines;
mod llvm_kernels;
mod machine_code;
mod matrices;
mod quantized;
mod random;
mod report;
mod scripts;
mod shards;
mod shared;
mod sources;
#[path = "../support/mod.rs"]
mod support;
mod tools;
mod traces;
