//! Turns a panic into an error of one line.

use std::{cell::Cell, panic};

use anyhow::Result;
use wavesmith::{Error, ErrorKind};

thread_local! {
    /// Where this thread last panicked. The payload holds only the message.
    static PLACE: Cell<String> = const { Cell::new(String::new()) };
}

/// Leaves the reporting of panics to the caller of [`catch`], unless `RUST_BACKTRACE=full` asks for more.
pub fn silence() {
    let standard = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        PLACE.set(panic.location().map(|place| format!(" ({place})")).unwrap_or_default());
        if std::env::var_os("RUST_BACKTRACE").is_some_and(|value| value == "full") {
            standard(panic);
        }
    }));
}

/// After an internal error, the caller must drop what `work` was changing.
pub fn catch<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(panic::AssertUnwindSafe(work)).map_err(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
        Error::new(ErrorKind::Internal, format_args!("{}{}", message.unwrap_or("a panic"), PLACE.take()))
    })?
}

/// The kind of the compiler's error, or of the panic, behind a failure.
pub fn kind(failure: &anyhow::Error) -> Option<ErrorKind> {
    failure.downcast_ref().map(Error::kind)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_internal_error() {
        let register = 300;
        let error = catch::<()>(|| panic!("no register {register}")).unwrap_err();
        assert_eq!((kind(&error), &*error.to_string()), (Some(ErrorKind::Internal), "internal error: no register 300"));
        assert_eq!(catch(|| Ok(1)).unwrap(), 1);
    }
}
