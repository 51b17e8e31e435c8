//! The `wavesmith` program, as a user meets it.

mod archives;
mod bad_input;
mod bench;
mod compile;
mod completions;
mod diff;
#[cfg(unix)]
mod faults;
mod gpus;
mod join;
#[cfg(unix)]
mod limits;
mod lines;
mod manifests;
#[cfg(unix)]
mod names;
mod outputs;
mod profile;
mod run;
mod sandbox;
mod scripts;
mod sources;
mod stored;
