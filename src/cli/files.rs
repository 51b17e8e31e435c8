//! Reads whole files up to a limit, and writes them so that none is ever seen half-written.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use wavesmith::tools::temporary;

/// A file that is shorter needs no system calls but open, read and close. No limit is lower.
pub const FIRST_BYTES: usize = 1 << 18;
/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// The most bytes that a kind of file may have. `docs/cli.md` lists them.
#[derive(Clone, Copy)]
pub struct Limit {
    pub bytes: u64,
    kind: &'static str,
}

impl Limit {
    pub const MODULE: Self =
        Self { bytes: wavesmith::limits::MAX_MODULE_BYTES as u64, kind: "a module or a code object" };
    pub const SOURCE: Self = Self { bytes: 16 << 20, kind: "a source" };
    pub const MANIFEST: Self = Self { bytes: 64 << 20, kind: "a manifest" };
    pub const SCRIPT: Self = Self { bytes: wavesmith::amber::Script::LONGEST_TEXT as u64, kind: "a script" };
    pub const TABLE: Self = Self { bytes: 1 << 30, kind: "a table" };
    /// No buffer descriptor covers more.
    const BUFFER: Self = Self { bytes: u32::MAX as u64, kind: "a buffer" };

    /// Replaces the contents of `bytes`.
    pub fn read_into(self, path: &Path, bytes: &mut Vec<u8>) -> io::Result<()> {
        let file = read_start(path, FIRST_BYTES as u64, bytes)?;
        if bytes.len() < FIRST_BYTES {
            return Ok(());
        }
        let found = file.metadata()?;
        #[cfg(unix)]
        if std::os::unix::fs::FileTypeExt::is_char_device(&found.file_type()) {
            return Err(io::Error::other("it is a device, which may never end"));
        }
        self.check(found.len())?;
        bytes.try_reserve_exact((found.len() as usize).saturating_sub(FIRST_BYTES))?;
        // A pipe does not tell its length.
        file.take(self.bytes + 1 - FIRST_BYTES as u64).read_to_end(bytes)?;
        self.check(bytes.len() as u64)
    }

    pub fn read(self, path: &Path) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.read_into(path, &mut bytes).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(bytes)
    }

    fn check(self, length: u64) -> io::Result<()> {
        let refusal = || format!("it is larger than {} MiB, the limit for {}", self.bytes.div_ceil(1 << 20), self.kind);
        if length <= self.bytes { Ok(()) } else { Err(io::Error::other(refusal())) }
    }
}

/// Replaces the contents of `bytes` by the file's first `count`, and gives the rest.
pub fn read_start(path: &Path, count: u64, bytes: &mut Vec<u8>) -> io::Result<File> {
    bytes.clear();
    let file = File::open(path)?;
    (&file).take(count).read_to_end(bytes)?;
    Ok(file)
}

/// Raw bytes, such as a buffer's.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    Limit::BUFFER.read(path)
}

/// Refuses a pipe or a device, which would block or give other bytes the second time.
pub fn check_rereadable(path: &Path, reader: &str) -> Result<()> {
    let is_stream = path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir());
    ensure!(!is_stream, "{} is a pipe or a device, and {reader} must read it more than once", path.display());
    Ok(())
}

/// In either letter case.
pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// The folder that holds a file.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Puts a new file in the place of whatever is at `path`, a link too, and makes the folders that lead to it.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    write_and_rename(path, bytes).with_context(|| cannot_write(path))
}

/// Writes to a path that the user named: like [`replace`], but a link stays, and a pipe or a device is written into.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let written = match file_behind(path) {
        Some(file) => write_and_rename(&file, bytes),
        None => allow_closed_pipe(fs::write(path, bytes)),
    };
    written.with_context(|| cannot_write(path))
}

/// A reader that stops early, such as `head`, is no fault.
pub fn allow_closed_pipe(written: io::Result<()>) -> io::Result<()> {
    written.or_else(|cause| if cause.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(cause) })
}

/// Where the links at `path` lead, if that is a plain file or nothing yet.
fn file_behind(path: &Path) -> Option<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..=MOST_LINKS {
        let Ok(target) = path.read_link() else {
            return (path.is_file() || !path.exists()).then_some(path);
        };
        // `/dev/stdout` leads there, and means the file that is open, not one that takes its name.
        let folder = folder_of(&path).canonicalize().ok().filter(|folder| !folder.starts_with("/proc"))?;
        path = folder.join(target);
    }
    None
}

fn write_and_rename(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let (folder, _delay) = (folder_of(path), temporary::Delay::new()?);
    let create = || tempfile::Builder::new().make_in(folder, |path| File::create_new(path));
    let mut file = match create() {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => fs::create_dir_all(folder).and_then(|()| create())?,
        created => created?,
    };
    file.as_file_mut().write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
