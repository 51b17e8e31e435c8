//! The container: a row of entries, each with a tag and a hash. Only their places stay in memory.

use std::{
    collections::{HashMap, hash_map},
    fmt,
    io::{BufReader, Read, Seek, SeekFrom},
};

use anyhow::{Context, Result, bail, ensure};
use flate2::{Crc, Decompress, FlushDecompress, Status};

use super::records::Hash;

/// The index of so many takes about a gigabyte.
const MOST_ENTRIES: usize = 1 << 24;
const MAGIC: &[u8] = b"\x81FOSSILIZEDB\0\0\0";
const NAME_BYTES: usize = 40;
const HEADER_BYTES: usize = NAME_BYTES + 16;

/// An archive or an entry that breaks the rules of the format.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Damaged(pub(super) String);

/// The kinds of entry that matter here.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Tag {
    Application = 0,
    Sampler = 1,
    SetLayout = 2,
    Layout = 3,
    Module = 4,
    RenderPass = 5,
    Graphics = 6,
    Compute = 7,
    RayTracing = 9,
}

impl Tag {
    const NAMED: [(Self, &str); 9] = [
        (Self::Application, "application"),
        (Self::Sampler, "sampler"),
        (Self::SetLayout, "set layout"),
        (Self::Layout, "pipeline layout"),
        (Self::Module, "shader module"),
        (Self::RenderPass, "render pass"),
        (Self::Graphics, "graphics pipeline"),
        (Self::Compute, "compute pipeline"),
        (Self::RayTracing, "ray tracing pipeline"),
    ];

    pub fn key(self, hash: Hash) -> Key {
        Key { tag: self, hash }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key {
    pub tag: Tag,
    pub hash: Hash,
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let name = Tag::NAMED.iter().find(|named| named.0 == self.tag).map_or("", |named| named.1);
        write!(f, "{name} {}", self.hash)
    }
}

#[derive(Clone, Copy)]
pub struct Entry {
    offset: u64,
    stored_bytes: u32,
    compression: u32,
    /// Of the stored bytes, or 0.
    checksum: u32,
    bytes: u32,
}

/// How the row of entries ends, and at which byte.
#[derive(Clone, Copy)]
pub enum End {
    Clean,
    /// As when the recorded program was killed.
    CutOff(u64),
    Damaged(u64),
}

pub struct Archive {
    pub(super) entries: HashMap<Key, Entry>,
    pub(super) applications: Vec<Key>,
    /// In the order of the file.
    pub pipelines: Vec<Key>,
    pub end: End,
}

impl Archive {
    /// Reads the entries' headers.
    pub fn scan(source: impl Read + Seek) -> Result<Self> {
        Self::scan_at_most(MOST_ENTRIES, source)
    }

    pub fn scan_at_most(most_entries: usize, mut source: impl Read + Seek) -> Result<Self> {
        let length = source.seek(SeekFrom::End(0)).context("cannot read it")?;
        let mut archive =
            Self { entries: HashMap::new(), applications: Vec::new(), pipelines: Vec::new(), end: End::Clean };
        // A program that recorded nothing leaves an empty file.
        if length == 0 {
            return Ok(archive);
        }
        source.rewind()?;
        let (mut source, mut magic) = (BufReader::new(source), [0; MAGIC.len() + 1]);
        let is_archive = source.read_exact(&mut magic).is_ok() && magic.starts_with(MAGIC);
        ensure!(is_archive, Damaged("it is not a Fossilize archive".into()));
        check_version(magic[MAGIC.len()].into())?;
        let mut at = magic.len() as u64;
        archive.end = loop {
            let (mut header, offset) = ([0; HEADER_BYTES], at + HEADER_BYTES as u64);
            if offset > length {
                break if at == length { End::Clean } else { End::CutOff(at) };
            }
            source.read_exact(&mut header).context("cannot read it")?;
            let Some((tag, hash, entry)) = parse_header(&header, offset) else { break End::Damaged(at) };
            if offset + u64::from(entry.stored_bytes) > length {
                break End::CutOff(at);
            }
            source.seek_relative(entry.stored_bytes.into())?;
            at = offset + u64::from(entry.stored_bytes);
            if let Some(known) = Tag::NAMED.iter().find(|known| known.0 as u64 == tag) {
                archive.add(known.0.key(hash), entry);
                ensure!(archive.entries.len() <= most_entries, "it has more than {most_entries} entries, the limit");
            }
        };
        Ok(archive)
    }

    /// Of entries with one key, the first counts.
    fn add(&mut self, key: Key, entry: Entry) {
        let hash_map::Entry::Vacant(place) = self.entries.entry(key) else { return };
        place.insert(entry);
        match key.tag {
            Tag::Application => self.applications.push(key),
            Tag::Graphics | Tag::Compute | Tag::RayTracing => self.pipelines.push(key),
            _ => {}
        }
    }
}

/// The file and each entry's JSON state one.
pub fn check_version(version: u32) -> Result<()> {
    ensure!(matches!(version, 5 | 6), "it is of Fossilize's format {version}, and only 5 and 6 are known");
    Ok(())
}

pub fn check_size(bytes: u32, most_bytes: u32) -> Result<()> {
    ensure!(bytes <= most_bytes, "it has {bytes} bytes, and the limit is {} MiB", most_bytes >> 20);
    Ok(())
}

fn parse_header(header: &[u8; HEADER_BYTES], offset: u64) -> Option<(u64, Hash, Entry)> {
    let (name, numbers) = header.split_at(NAME_BYTES);
    let hex = |digits| u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
    let (tag, hash) = (hex(&name[8..24])?, hex(&name[24..])?);
    let [stored_bytes, compression, checksum, bytes] =
        std::array::from_fn(|index| u32::from_le_bytes(numbers.as_chunks().0[index]));
    Some((tag, Hash(hash), Entry { offset, stored_bytes, compression, checksum, bytes }))
}

impl Entry {
    /// Decompressed.
    pub fn payload(&self, source: &mut (impl Read + Seek), most_bytes: u32) -> Result<Vec<u8>> {
        check_size(self.bytes.max(self.stored_bytes), most_bytes)?;
        let mut stored = vec![0; self.stored_bytes as usize];
        source.seek(SeekFrom::Start(self.offset))?;
        source.read_exact(&mut stored)?;
        let mut checksum = Crc::new();
        checksum.update(&stored);
        // A fuzzer cannot guess it.
        ensure!(self.checksum == 0 || self.checksum == checksum.sum() || cfg!(fuzzing), "its checksum is wrong");
        let (payload, is_whole) = match self.compression {
            1 => (stored, true),
            2 => {
                // The capacity bounds what is decompressed.
                let mut payload = Vec::with_capacity(self.bytes as usize + 1);
                let status = Decompress::new(true).decompress_vec(&stored, &mut payload, FlushDecompress::Finish)?;
                (payload, status == Status::StreamEnd)
            }
            other => bail!("its kind of compression, {other}, is unknown"),
        };
        ensure!(payload.len() == self.bytes as usize, "it is not of the size that it states");
        ensure!(is_whole, "its compressed data is cut off");
        Ok(payload)
    }
}
