//! Holds a shader's resources against its pipeline's layout.
//!
//! Our code takes its descriptors from the argument segment, so where a layout puts them changes no instruction.

use std::collections::{HashMap, HashSet, hash_map::Entry};

use anyhow::{Result, bail};

use super::archive::Tag;
use super::reader::Reader;
use super::records::{Binding, Extensible, Hash, Layout, SetLayout, YcbcrConversion};
use crate::error::error;
use crate::object::{ArgumentKind, DescriptorKind, Kernel};

pub fn check(reader: &mut Reader, layout: Hash, kernel: &Kernel) -> Result<Option<String>> {
    // With descriptor heaps there is no layout, and an archive that was cut off may lack it.
    let key = Tag::Layout.key(layout);
    if !reader.has(key) {
        return Ok(None);
    }
    let (layout, mut sets, mut mismatch): (Layout, HashMap<u32, SetLayout>, _) =
        (reader.record(key)?, HashMap::new(), None);
    let mut seen_samplers = HashSet::new();
    for argument in &kernel.arguments {
        let (ArgumentKind::Descriptor { kind, set, binding } | ArgumentKind::Table { kind, set, binding, .. }) =
            argument.kind
        else {
            continue;
        };
        let given = match sets.entry(set) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let key = layout.set_layouts.get(set as usize).map(|&hash| Tag::SetLayout.key(hash));
                new.insert(
                    key.filter(|&key| reader.has(key)).map(|key| reader.record(key)).transpose()?.unwrap_or_default(),
                )
            }
        };
        let fault = match given.bindings.iter().find(|given| given.binding == binding && given.descriptor_count > 0) {
            None => "lacks",
            Some(given) if !provides(given, kind) => "has another kind of descriptor at",
            Some(given) if converts(reader, given, &mut seen_samplers)? => {
                bail!(error!(Unsupported, "the YCbCr sampler at {set}:{binding}"))
            }
            Some(_) => continue,
        };
        mismatch.get_or_insert_with(|| format!("its layout {fault} {set}:{binding}, which the shader uses"));
    }
    Ok(mismatch)
}

fn provides(binding: &Binding, kind: DescriptorKind) -> bool {
    use DescriptorKind::*;
    const INLINE_UNIFORM_BLOCK: u32 = 1000138000;
    const MUTABLE: u32 = 1000351000;
    let kinds: &[_] = match binding.descriptor_type {
        0 => &[Sampler],
        1 => &[Sampler, SampledImage],
        2 => &[SampledImage],
        3 | 10 => &[StorageImage],
        4 | 5 => &[TexelBuffer],
        6..=9 | INLINE_UNIFORM_BLOCK => &[Buffer],
        MUTABLE => &DescriptorKind::ALL,
        _ => &[],
    };
    kinds.contains(&kind)
}

fn converts(reader: &mut Reader, binding: &Binding, seen: &mut HashSet<Hash>) -> Result<bool> {
    let keys = binding.immutable_samplers.iter().filter(|&&hash| seen.insert(hash)).map(|&hash| Tag::Sampler.key(hash));
    for key in keys {
        if reader.has(key) && reader.record::<Extensible>(key)?.p_next.get::<YcbcrConversion>()?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}
