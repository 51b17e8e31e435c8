//! Inputs for a code object, which knows the sizes of its arguments but not their types.
//!
//! Every dword is a small integer: as an index or a count it is harmless, and no float takes longer than another.

use super::{MadeUp, Rules};
use crate::Result;
use crate::object::{Argument, ArgumentKind, DescriptorKind, Foreign, Kernel};
use crate::sim::{AddressPatch, Binding, Device, Place, Resources};

/// What a buffer has for each element of an array.
const ELEMENT_BYTES: usize = 64;

/// As [`complete`](super::complete). Another compiler's arguments count as push constants.
pub fn complete_untyped(
    kernel: &Kernel,
    rules: &Rules,
    device: &mut Device,
    resources: &mut Resources,
) -> Result<Vec<MadeUp>> {
    let (mut random, mut made) = (fastrand::Rng::with_seed(rules.seed), Vec::new());
    if resources.push_constants.is_empty() {
        for &Argument { offset, size, kind } in
            kernel.arguments.iter().filter(|it| it.size as usize <= Rules::MOST_BYTES)
        {
            let (start, stride) = match kind {
                ArgumentKind::PushConstants => (0, 4),
                // A lone value of eight bytes is one number.
                ArgumentKind::Foreign(Foreign::Value) => (offset as usize, if size == 8 { 8 } else { 4 }),
                _ => continue,
            };
            let end = (start + size as usize).min(Rules::MOST_BYTES);
            resources.push_constants.resize(resources.push_constants.len().max(end), 0);
            for number in resources.push_constants[start.min(end)..end].chunks_mut(stride) {
                let value = random.u32(rules.parameters.clone()).to_le_bytes();
                number.iter_mut().zip(value).for_each(|(to, from)| *to = from);
            }
        }
        let bytes = resources.push_constants.len();
        made.extend((bytes > 0).then_some(MadeUp::PushConstants { bytes }));
    }

    let bytes = rules.array_length.saturating_mul(ELEMENT_BYTES).max(rules.array_bytes).min(Rules::MOST_BYTES);
    let mut make = |binding: Option<Binding>| -> Result<_> {
        Rules::check_total((made.len() + 1) * bytes)?;
        let buffer = device
            .create_buffer((0..bytes / 4).flat_map(|_| random.u32(rules.integers.clone()).to_le_bytes()).collect());
        made.push(MadeUp::Buffer { binding, buffer, bytes, views: Vec::new() });
        Ok(buffer)
    };
    for &Argument { offset, kind, .. } in &kernel.arguments {
        match kind {
            ArgumentKind::Foreign(Foreign::Address) => {
                let (place, offset) = (Place::PushConstants, offset as usize);
                if !resources.addresses.iter().any(|given| (given.place, given.offset) == (place, offset)) {
                    resources.addresses.push(AddressPatch { place, offset, target: make(None)? });
                }
            }
            ArgumentKind::Descriptor { kind: DescriptorKind::Buffer, set, binding }
            | ArgumentKind::Table { kind: DescriptorKind::Buffer, set, binding, .. } => {
                let first = Binding { set, binding, index: 0 };
                if resources.bindings.range(first..=Binding { index: u32::MAX, ..first }).next().is_none() {
                    resources.bindings.insert(first, make(Some(first))?.into());
                }
            }
            _ => {}
        }
    }
    Ok(made)
}
