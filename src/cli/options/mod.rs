//! The flags that decide what code a shader gets, for every command that compiles.

pub mod code;
pub mod gpu;
pub mod pipeline;
