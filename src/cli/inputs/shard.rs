//! `--shard`.

use std::str::FromStr;

use anyhow::{Context, Error, Result, ensure};
use xxhash_rust::xxh3::Xxh3Default;

use super::Module;

/// One of several parts of a batch.
#[derive(Clone, Copy)]
pub struct Shard {
    index: u64,
    count: u64,
}

impl Shard {
    /// The answer does not depend on where the INPUT lies, so that machines with different checkouts agree.
    pub fn holds(self, module: &Module) -> bool {
        let mut hash = Xxh3Default::new();
        module.tail().for_each(|name| hash.update(name.as_encoded_bytes()));
        hash.digest() % self.count == self.index % self.count
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (index, count) = text.split_once('/').context("expected I/N")?;
        let (index, count) = (index.parse()?, count.parse()?);
        ensure!(count > 0 && index <= count, "expected I from 1 to N");
        Ok(Self { index, count })
    }
}
