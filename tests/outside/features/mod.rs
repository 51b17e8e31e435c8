//! The language's features, each in shaders of our own that plain Rust judges.
//!
//! Every shader runs in both wave sizes, with all registers and with few. The sources and modules stay in
//! `target/tmp/features` for reproducing a failure.

mod atomics;
mod bounds;
mod floats;
mod hardware;
mod integers;
mod layouts;
mod loops;
mod memory;
mod optimizations;
mod precision;
mod programs;
mod scalar;
mod shader;
mod subgroups;
mod table;
mod unusual;
