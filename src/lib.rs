//! An offline optimizing compiler from Vulkan SPIR-V to AMD RDNA machine code. It needs no GPU and no driver.
//!
//! | To compile | Call | It gives |
//! |---|---|---|
//! | One shader | [`compile`] | A [`Shader`]: the ELF code object and its [`Statistics`] |
//! | One after another | [`Compiler::compile`] | The same as a [`Compiled`], in buffers that the next call reuses |
//! | One for several GPUs | [`Compiler::compile_for`] | A [`Compiled`] or an [`Error`] for each [`Gpu`], from shared work |
//! | Many, on all CPUs | [`Workers::compile`] | A [`Shader`] or an [`Error`] for each, in order |
//! | A vertex and a fragment shader, linked | [`Compiler::compile_pair`] | A [`Compiled`] for each |
//!
//! The default features are for the `wavesmith` program. With `default-features = false` all of this API remains.
//!
//! # One shader
//!
//! ```
//! use wavesmith::{Options, WaveSize};
//!
//! let spirv = std::fs::read("corpora/saxpy.comp.spv")?;
//! let options = Options { wave: Some(WaveSize::W64), ..Options::default() };
//! let shader = wavesmith::compile(&spirv, &options)?;
//!
//! assert!(shader.object.starts_with(b"\x7fELF"));
//! assert_eq!((shader.wave, shader.statistics.spilled_vgprs), (WaveSize::W64, 0));
//! assert!(shader.assembly()?.contains("s_endpgm"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # A compiler that is kept
//!
//! A [`Compiler`] keeps its memory, so that later calls allocate next to nothing. The code does not depend on what it
//! compiled before.
//!
//! ```
//! use wavesmith::{Compiler, Options};
//!
//! let spirv = std::fs::read("corpora/matmul.comp.spv")?;
//! let entry = wavesmith::entry_points(&spirv)?.iter().position(|entry| entry.name == "main").ok_or("no main")?;
//! let mut compiler = Compiler::new();
//! for budget in [96, 48, 24] {
//!     let compiled = compiler.compile(&spirv, entry, &Options { max_vgprs: Some(budget), ..Options::default() })?;
//!     assert!(compiled.statistics.vgprs_used <= budget.into());
//!     println!("{budget} VGPRs: {} spilled", compiled.statistics.spilled_vgprs);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # A batch, and its errors
//!
//! [`Error::kind`] tells whose fault a failure is. One failure does not stop the others.
//!
//! ```
//! use wavesmith::{ErrorKind, Options, Source, Workers};
//!
//! let modules = [std::fs::read("corpora/fft.comp.spv")?, b"no SPIR-V".to_vec()];
//! let options = Options::default();
//! let sources: Vec<_> = modules.iter().map(|spirv| Source { spirv, entry: 0, options: &options }).collect();
//! let results = Workers::new(0).compile(&sources);
//!
//! assert_eq!(results[0], wavesmith::compile(&modules[0], &options));
//! assert_eq!(results[1].as_ref().unwrap_err().kind(), ErrorKind::Invalid);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// What is hidden from the documentation is public for this project's own programs and tests, and may change at any time.
#[cfg(feature = "amber")]
#[doc(hidden)]
pub mod amber;
mod arena;
mod batch;
mod builder;
mod check;
mod compiler;
#[cfg(test)]
mod corpora;
#[doc(hidden)]
pub mod emit;
mod error;
#[doc(hidden)]
pub mod format;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod fossilize;
mod ir;
#[doc(hidden)]
pub mod isa;
pub mod limits;
#[doc(hidden)]
pub mod lines;
mod link;
mod lower;
mod mir;
#[doc(hidden)]
pub mod object;
mod opt;
mod options;
mod origins;
#[doc(hidden)]
pub mod panics;
mod passes;
mod pipeline;
mod regalloc;
mod schedule;
mod select;
mod shader;
#[doc(hidden)]
pub mod sim;
mod spirv;
mod stats;
#[doc(hidden)]
pub mod target;
#[cfg(any(test, fuzzing))]
mod text;
#[doc(hidden)]
pub mod timing;
#[cfg(feature = "amber")]
#[doc(hidden)]
pub mod tools;
#[doc(hidden)]
pub mod workload;

pub use batch::Workers;
pub use compiler::{Compiled, Compiler};
pub use error::{Error, ErrorKind, Result};
pub use format::Format;
pub use isa::WaveSize;
pub use link::{Linking, Source};
pub use object::Stage;
pub use options::{Optimizations, Options, SpecValue};
pub use pipeline::{PipelineState, VertexInput};
pub use shader::{Shader, compile};
pub use spirv::{EntryPoint, entry_points};
pub use stats::Statistics;
pub use target::Gpu;
#[doc(hidden)]
pub use {
    batch::with_compiler,
    options::SpecType,
    passes::{Lap, Pass},
};
#[cfg(fuzzing)]
pub use {
    ir::{parse as parse_ir, verify as verify_ir},
    mir::{parse as parse_mir, verify as verify_mir},
};
