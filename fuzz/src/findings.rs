//! What happens when a target finds a fault.

use std::{fs, path::Path, sync::Once};

use wavesmith::{Error, ErrorKind, panics};

/// A panic or an internal error ends the run, and libFuzzer saves the input. With `FINDINGS=FOLDER` the run goes on, and
/// that folder gets the smallest input for each message.
pub fn watch_compiler(input: &[u8], work: impl FnOnce() -> Result<(), Error>) {
    static QUIET: Once = Once::new();
    let folder = std::env::var_os("FINDINGS");
    if folder.is_some() {
        // libFuzzer's hook aborts.
        QUIET.call_once(|| {
            drop(std::panic::take_hook());
            panics::silence();
        });
    }
    let Some(fault) = panics::catch(work).err().filter(|error| error.kind() == ErrorKind::Internal) else { return };
    let Some(folder) = folder else { panic!("{fault}") };
    let path = Path::new(&folder).join(file_name(&fault.to_string()));
    if !fs::metadata(&path).is_ok_and(|known| known.len() <= input.len() as u64) {
        fs::write(path, input).expect("FINDINGS names a folder");
    }
}

/// The same, for work that has no internal errors.
pub fn watch(input: &[u8], work: impl FnOnce()) {
    watch_compiler(input, || {
        work();
        Ok(())
    });
}

/// The first words of a message, without their numbers, and the place of a panic.
fn file_name(message: &str) -> String {
    let message = message.trim_start_matches("internal error: ");
    let (cause, place) = message.rsplit_once(" (").filter(|parts| parts.1.contains(".rs:")).unwrap_or((message, ""));
    let words = cause.split([' ', '\n']).filter(|word| !word.contains(|letter: char| letter.is_ascii_digit()));
    let name = place.rsplit("src/").take(1).chain(words.take(8)).collect::<Vec<_>>().join(" ");
    name.trim().replace(|letter: char| !letter.is_ascii_alphanumeric(), "_").chars().take(120).collect()
}
