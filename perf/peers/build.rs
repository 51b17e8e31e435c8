//! Hashes the sources on which each kind of cached result depends.

use std::{error::Error, fs};

const CACHES: [(&str, &[&str]); 4] = [
    ("RADV_SOURCES", &["src/radv", "src/aco/listing.rs"]),
    ("SEARCH_SOURCES", &["../../src/workload", "src/scene/inputs.rs", "src/cycles/search"]),
    ("MODEL_SOURCES", &["../../src/isa", "../../src/sim", "../../src/timing", "src/cycles/time.rs"]),
    ("LAVAPIPE_SOURCES", &["src/lavapipe", "src/scene/mod.rs"]),
];

fn main() -> Result<(), Box<dyn Error>> {
    for (name, paths) in CACHES {
        let mut hasher = xxhash_rust::xxh3::Xxh3::new();
        for path in paths {
            println!("cargo::rerun-if-changed={path}");
            for file in walkdir::WalkDir::new(path).sort_by_file_name() {
                let file = file?;
                if file.file_type().is_file() {
                    hasher.update(&fs::read(file.path())?);
                }
            }
        }
        println!("cargo::rustc-env={name}={}", hasher.digest128());
    }
    Ok(())
}
