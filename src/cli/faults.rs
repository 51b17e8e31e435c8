//! What a batch tells apart among the errors that are not the compiler's.

use wavesmith::{Error, ErrorKind, fossilize::Damaged};

/// A source that breaks the rules of its format.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub String);

/// It is reported among the failures, and is none.
#[derive(Debug, thiserror::Error)]
#[error("note: {0}")]
pub struct Note(pub String);

/// What the summary counts a failure as.
pub fn kind(failure: &anyhow::Error) -> Option<ErrorKind> {
    if failure.is::<Invalid>() || failure.is::<Damaged>() {
        Some(ErrorKind::Invalid)
    } else {
        failure.downcast_ref().map(Error::kind)
    }
}
