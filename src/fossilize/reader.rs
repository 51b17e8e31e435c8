//! Turns an archive's entries into records and modules.

use std::{
    collections::BTreeMap,
    io::{Read, Seek},
};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use super::archive::{Archive, Damaged, Key, Tag, check_size, check_version};
use super::records::{Application, Hash, ShaderModule, decode_base64};

/// Of a module's entry as stored and as decompressed, and of its code.
const MOST_MODULE_BYTES: u32 = 64 << 20;
/// Of any other entry. It also bounds every list in a record.
const MOST_RECORD_BYTES: u32 = 1 << 20;

trait Source: Read + Seek {}

impl<T: Read + Seek> Source for T {}

pub struct Reader<'a> {
    archive: &'a Archive,
    source: Box<dyn Source + 'a>,
}

impl<'a> Reader<'a> {
    /// `source` has the bytes that `archive` was scanned from.
    pub fn new(archive: &'a Archive, source: impl Read + Seek + 'a) -> Self {
        Self { archive, source: Box::new(source) }
    }

    /// Whether a recorded device had `robustBufferAccess2`.
    pub fn is_robust(&mut self) -> bool {
        // A record that cannot be read costs no pipeline.
        self.archive.applications.iter().any(|&key| {
            let application = self.read(key, |json, _| Ok(serde_json::from_slice::<Application>(json)?));
            application.is_ok_and(|application| application.is_robust())
        })
    }

    pub(super) fn has(&self, key: Key) -> bool {
        self.archive.entries.contains_key(&key)
    }

    pub(super) fn record<T: DeserializeOwned>(&mut self, key: Key) -> Result<T> {
        self.read(key, |json, _| object(json, key))
    }

    /// Replaces the contents of `spirv`.
    pub(super) fn module(&mut self, hash: Hash, spirv: &mut Vec<u8>) -> Result<()> {
        let key = Tag::Module.key(hash);
        self.read(key, |json, binary| {
            let module: ShaderModule = object(json, key)?;
            check_size(module.code_size, MOST_MODULE_BYTES)?;
            match (module.varint_offset.zip(module.varint_size), module.code) {
                (Some((offset, size)), _) => {
                    let varints = binary.get(offset..).and_then(|rest| rest.get(..size));
                    decode_varints(varints.context("its code lies outside it")?, module.code_size, spirv)?;
                }
                (None, code) => *spirv = decode_base64(&code.context("it has no code")?)?,
            }
            ensure!(spirv.len() == module.code_size as usize, "its code is not of the size that it states");
            Ok(())
        })
    }

    fn read<T>(&mut self, key: Key, parse: impl FnOnce(&[u8], &[u8]) -> Result<T>) -> Result<T> {
        let entry = self.archive.entries.get(&key).with_context(|| format!("the archive lacks {key}"))?;
        let most_bytes = if key.tag == Tag::Module { MOST_MODULE_BYTES } else { MOST_RECORD_BYTES };
        let parsed = entry.payload(&mut self.source, most_bytes).and_then(|payload| {
            let (json, binary) = split(&payload);
            parse(json, binary)
        });
        Ok(parsed.map_err(|cause| Damaged(format!("{key}: {cause:#}")))?)
    }
}

type Objects<'a> = BTreeMap<Hash, &'a RawValue>;

/// An entry's JSON holds its object under the name of its kind and then under its hash. It may hold others too.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Document<'a> {
    version: u32,
    samplers: Objects<'a>,
    set_layouts: Objects<'a>,
    pipeline_layouts: Objects<'a>,
    shader_modules: Objects<'a>,
    render_passes: Objects<'a>,
    render_passes2: Objects<'a>,
    graphics_pipelines: Objects<'a>,
    compute_pipelines: Objects<'a>,
}

fn object<T: DeserializeOwned>(json: &[u8], Key { tag, hash }: Key) -> Result<T> {
    let document: Document = serde_json::from_slice(json)?;
    check_version(document.version)?;
    let found = match tag {
        Tag::Sampler => document.samplers.get(&hash),
        Tag::SetLayout => document.set_layouts.get(&hash),
        Tag::Layout => document.pipeline_layouts.get(&hash),
        Tag::Module => document.shader_modules.get(&hash),
        Tag::RenderPass => document.render_passes.get(&hash).or(document.render_passes2.get(&hash)),
        Tag::Graphics => document.graphics_pipelines.get(&hash),
        Tag::Compute => document.compute_pipelines.get(&hash),
        Tag::Application | Tag::RayTracing => None,
    };
    Ok(serde_json::from_str(found.context("it holds another object")?.get())?)
}

/// The JSON, and the binary data after its terminator.
fn split(payload: &[u8]) -> (&[u8], &[u8]) {
    payload.iter().position(|&byte| byte == 0).map_or((payload, &[]), |end| (&payload[..end], &payload[end + 1..]))
}

/// Seven bits of a word to a byte, the low ones first. It stops just past `most_bytes`.
fn decode_varints(varints: &[u8], most_bytes: u32, spirv: &mut Vec<u8>) -> Result<()> {
    spirv.clear();
    let (mut word, mut shift) = (0, 0);
    for &byte in varints {
        ensure!(shift < u32::BITS && spirv.len() < most_bytes as usize, "its code is garbled");
        word |= u32::from(byte & 0x7f) << shift;
        shift += 7;
        if byte < 0x80 {
            spirv.extend(word.to_le_bytes());
            (word, shift) = (0, 0);
        }
    }
    Ok(())
}
