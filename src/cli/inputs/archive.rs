//! Lists the pipelines of a Fossilize archive as modules.

use std::{fs::File, path::PathBuf, sync::Arc};

use anyhow::{Context, Error, Result, anyhow};
use wavesmith::fossilize::{Archive, End, Key, Reader};

use super::{Module, Origin};
use crate::cli::{faults::Note, files};

pub const EXTENSION: &str = "foz";

/// A pipeline that is yet to be read.
pub struct Recorded {
    file: Arc<ArchiveFile>,
    pub key: Key,
}

struct ArchiveFile {
    path: PathBuf,
    archive: Archive,
    is_robust: bool,
}

impl ArchiveFile {
    fn scan(path: PathBuf) -> Result<Self> {
        let file = File::open(&path).context("cannot read it")?;
        let archive = Archive::scan(&file)?;
        let is_robust = Reader::new(&archive, file).is_robust();
        Ok(Self { path, archive, is_robust })
    }
}

impl Recorded {
    /// Each has its own file, so that threads do not wait for one another and no batch runs out of open files.
    pub fn reader(&self) -> Result<Reader<'_>> {
        Ok(Reader::new(&self.file.archive, File::open(&self.file.path).context("cannot read it")?))
    }

    pub fn is_robust(&self) -> bool {
        self.file.is_robust
    }
}

/// Adds a module for each pipeline of an archive, named `game.foz/HASH`, and what there is to say about the rest.
pub fn list(file: &Module, modules: &mut Vec<Module>, faults: &mut Vec<Error>) -> Result<()> {
    files::check_rereadable(&file.path, "the reader of archives")?;
    let name = || file.path.display().to_string();
    let scanned = Arc::new(ArchiveFile::scan(file.path.clone()).with_context(name)?);
    let Archive { pipelines, end, .. } = &scanned.archive;
    let mut add = |fault: Error| faults.push(fault.context(name()));
    match end {
        End::Clean => {}
        End::CutOff(at) => add(Note(format!("its last entry, at byte {at}, is cut off and skipped")).into()),
        End::Damaged(at) => add(anyhow!("it is damaged at byte {at}, and the rest is skipped")),
    }
    if pipelines.is_empty() {
        // Folders of captures also hold archives of other things.
        let cause = "it holds no pipeline";
        add(if file.depth == 0 { anyhow!(cause) } else { Note(cause.into()).into() });
    }
    modules.extend(pipelines.iter().map(|&key| Module {
        path: file.path.join(key.hash.to_string()),
        input: file.input,
        depth: file.depth + 1,
        origin: Origin::Pipeline(Recorded { file: scanned.clone(), key }),
    }));
    Ok(())
}
