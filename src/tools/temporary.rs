//! Temporary files that Ctrl-C does not leave behind: the signal waits until they are gone.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Mutex};
use std::{io, path::Path};

use signal_hook::{consts, flag, low_level};

static DELAYS: Mutex<usize> = Mutex::new(0);
/// Whether `DELAYS` is 0, for the signal handler, which cannot take a lock.
static MAY_END: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| Arc::new(true.into()));
/// The signal that came, or 0.
static SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// For a program to call at its start. Without it a [`Delay`] has no effect.
pub fn handle_signals() -> io::Result<()> {
    for signal in [consts::SIGINT, consts::SIGTERM] {
        flag::register_usize(signal, SIGNAL.clone(), signal as usize)?;
        flag::register_conditional_default(signal, MAY_END.clone())?;
    }
    // With any handler, a write past `ulimit -f` fails like one to a full disk, and does not end the process.
    #[cfg(unix)]
    flag::register(consts::SIGXFSZ, Arc::default())?;
    Ok(())
}

/// While there is one, SIGINT and SIGTERM do not end the process. It must outlive the temporary file.
pub struct Delay(());

impl Delay {
    /// Fails once a signal waits, so that busy threads cannot put it off for ever.
    pub fn new() -> io::Result<Self> {
        {
            let mut delays = DELAYS.lock().expect("no holder panics");
            *delays += 1;
            MAY_END.store(false, SeqCst);
        }
        let delay = Self(());
        if SIGNAL.load(SeqCst) == 0 { Ok(delay) } else { Err(io::ErrorKind::Interrupted.into()) }
    }
}

impl Drop for Delay {
    fn drop(&mut self) {
        let mut delays = DELAYS.lock().expect("no holder panics");
        *delays -= 1;
        MAY_END.store(*delays == 0, SeqCst);
        if let (0, signal @ 1..) = (*delays, SIGNAL.load(SeqCst)) {
            low_level::emulate_default_handler(signal as i32).expect("a known signal");
        }
    }
}

/// It is removed when this is dropped.
pub struct Folder {
    folder: tempfile::TempDir,
    _delay: Delay,
}

impl Folder {
    pub fn new() -> io::Result<Self> {
        Ok(Self { _delay: Delay::new()?, folder: tempfile::tempdir()? })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}
