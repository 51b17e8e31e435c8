//! The folder of other people's shaders and test cases.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use crate::tools::run;

/// Something in the folder, which must be there.
pub fn path(name: &str) -> PathBuf {
    let folder = std::env::var_os("WAVESMITH_SHARED").unwrap_or("../shared".into());
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder).join(name);
    assert!(path.exists(), "{} is missing; set WAVESMITH_SHARED to the folder that holds {name}", path.display());
    path
}

/// An empty folder that stays after the run, for a look at what failed.
pub fn workspace(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    if folder.exists() {
        fs::remove_dir_all(&folder).unwrap();
    }
    fs::create_dir_all(&folder).unwrap();
    folder
}

/// The corpus, unpacked once in a run.
pub fn corpus() -> &'static Path {
    static CORPUS: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = workspace("corpus");
        run(Command::new("tar").arg("-xJf").arg(path("corpus/corpus.tar.xz")).current_dir(&folder));
        folder.join("corpus")
    });
    &CORPUS
}

/// The files with an extension, at any depth, by name.
pub fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let all = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(|file| file.unwrap().into_path());
    all.filter(|path| path.extension() == Some(extension.as_ref())).collect()
}
