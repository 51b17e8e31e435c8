//! Turns a panic into an error of one line.

use std::{cell::Cell, panic};

use wavesmith::{Error, ErrorKind, Result};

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

/// After an error, the caller must drop what `work` was changing.
pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T> {
    panic::catch_unwind(panic::AssertUnwindSafe(work)).map_err(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
        Error::new(ErrorKind::Internal, format_args!("{}{}", message.unwrap_or("a panic"), PLACE.take()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_internal_error() {
        let register = 300;
        let error = catch(|| panic!("no register {register}")).unwrap_err();
        assert_eq!((error.kind(), &*error.to_string()), (ErrorKind::Internal, "internal error: no register 300"));
        assert_eq!(catch(|| 1), Ok(1));
    }
}
