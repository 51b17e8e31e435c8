//! The command line. `docs/cli.md` describes it.
//!
//! A module imports only from rows below its own, and from those to its right:
//!
//! | Modules | Job |
//! |---|---|
//! | `commands` | Each command's flags and its course |
//! | `table`, `outputs` | Statistics as files; where other results go, listings and traces |
//! | `batch` | Compiles many modules, and accounts for their failures |
//! | `inputs` | Finds modules in folders, manifests and archives |
//! | `launch`, `options`, `sources` | The flags that commands share, and what turns sources into SPIR-V |
//! | `faults`, `messages`, `files` | Kinds of failure, the terminal and the disk |

mod batch;
mod commands;
mod faults;
mod files;
mod inputs;
mod launch;
mod messages;
mod options;
mod outputs;
mod sources;
mod table;

use std::process::ExitCode;

use clap::Parser;
use wavesmith::{panics, tools::temporary};

pub fn main() -> ExitCode {
    let command = commands::Command::parse();
    panics::silence();
    let result = panics::catch(|| {
        temporary::handle_signals()?;
        command.run()
    });
    result.unwrap_or_else(|cause| {
        messages::report(format_args!("{cause:#}"));
        ExitCode::FAILURE
    })
}
