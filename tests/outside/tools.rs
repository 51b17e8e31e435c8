//! Runs outside programs.

use std::process::Command;

/// The standard output of a command that must succeed without a word on its standard error.
pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|cause| panic!("cannot start {:?}: {cause}", command.get_program()));
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(output.status.success() && stderr.is_empty(), "{command:?}: {}\n{stderr}{stdout}", output.status);
    stdout
}
