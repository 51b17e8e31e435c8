//! Makes up inputs for a shader from its declared types and a seed. `docs/workloads.md` gives the rules.

mod fill;
mod interface;
mod layout;
mod reflect;
#[cfg(test)]
mod tests;
mod texture;
mod untyped;

pub use fill::{Filler, Rules};
pub use interface::{Dimension, ImageType, Interface, Resource, ResourceKind, Slot};
pub use layout::{Field, Layouts, Number, TypeId};
pub use untyped::complete_untyped;

use std::collections::BTreeMap;
use std::fmt;

use crate::Result;
use crate::format::Format;
use crate::sim::{self, Binding, BufferId, Device, Image, Launch, Resources};

/// An input that [`complete`] made.
#[derive(Clone, Debug)]
pub enum MadeUp {
    PushConstants {
        bytes: usize,
    },
    /// Without a binding, it is one that a device address leads to.
    Buffer {
        binding: Option<Binding>,
        buffer: BufferId,
        bytes: usize,
        views: Vec<TypeId>,
    },
    /// Or a texel buffer.
    Image {
        binding: Binding,
        image: Image,
    },
    Sampler {
        binding: Binding,
    },
}

impl MadeUp {
    /// Its memory.
    pub fn buffer(&self) -> Option<BufferId> {
        match *self {
            Self::PushConstants { .. } | Self::Sampler { .. } => None,
            Self::Buffer { buffer, .. } => Some(buffer),
            Self::Image { image, .. } => Some(image.memory),
        }
    }
}

impl fmt::Display for MadeUp {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::PushConstants { bytes } => write!(f, "{bytes} bytes of push constants"),
            Self::Buffer { binding: Some(at), bytes, .. } => write!(f, "a buffer of {bytes} bytes at {at}"),
            Self::Buffer { bytes, .. } => write!(f, "a buffer of {bytes} bytes behind a device address"),
            Self::Image { binding, image: Image { format, shape, .. } } => {
                let [width, height, depth] = shape.size;
                write!(f, "an image of {width}x{height}x{} {format} at {binding}", depth * shape.layers)
            }
            Self::Sampler { binding } => write!(f, "a sampler at {binding}"),
        }
    }
}

/// Gives `launch` each input that the shader declares and it lacks. An array with one element given counts as given.
pub fn complete(interface: &Interface, rules: &Rules, device: &mut Device, launch: &mut Launch) -> Result<Vec<MadeUp>> {
    complete_resources(interface, rules, device, &mut launch.resources)
}

/// The same for a shader of any stage.
pub fn complete_resources(
    interface: &Interface,
    rules: &Rules,
    device: &mut Device,
    resources: &mut Resources,
) -> Result<Vec<MadeUp>> {
    let mut maker = Maker {
        filler: Filler::new(&interface.layouts, rules),
        device,
        made: Vec::new(),
        pointees: [].into(),
        bytes: 0,
    };
    if let Some(block) = interface.push_constants.filter(|_| resources.push_constants.is_empty()) {
        resources.push_constants = maker.bytes(&[block], false)?;
        maker.made.push(MadeUp::PushConstants { bytes: resources.push_constants.len() });
    }
    for resource in &interface.resources {
        let element = |index| Binding { set: resource.set, binding: resource.binding, index };
        if resources.bindings.range(element(0)..=element(u32::MAX)).next().is_none() {
            let elements = (0..rules.descriptors(resource)).map(element);
            let distinct = elements.clone().take(Rules::DISTINCT_ELEMENTS);
            let distinct = distinct.map_while(|binding| maker.resource(resource, binding).transpose());
            let distinct: Vec<_> = distinct.collect::<Result<_>>()?;
            maker.count(elements.len() * size_of::<(Binding, sim::Resource)>())?;
            resources.bindings.extend(elements.zip(distinct.into_iter().cycle()));
        }
    }
    Ok(maker.made)
}

/// For each location of these slots, the 32-bit format of what it holds.
pub fn formats(slots: &[Slot]) -> Vec<(u32, Format)> {
    let last_slots = slots.chunk_by(|a, b| a.location == b.location).filter_map(<[_]>::last);
    let format = |slot: &Slot| slot.number.format(slot.component as usize + slot.width as usize);
    last_slots.filter_map(|slot| Some((slot.location, format(slot)?))).collect()
}

struct Maker<'a> {
    filler: Filler<'a>,
    device: &'a mut Device,
    made: Vec<MadeUp>,
    /// For each pointee, the buffer to which all addresses in buffers lead.
    pointees: BTreeMap<TypeId, BufferId>,
    bytes: usize,
}

impl Maker<'_> {
    fn count(&mut self, bytes: usize) -> Result<()> {
        self.bytes += bytes;
        Rules::check_total(self.bytes)
    }

    /// `None` for what the simulator cannot hold.
    fn resource(&mut self, resource: &Resource, binding: Binding) -> Result<Option<sim::Resource>> {
        Ok(Some(match &resource.kind {
            ResourceKind::Buffer { views, .. } => {
                let bytes = self.bytes(views, true)?;
                let buffer = self.device.create_buffer(bytes);
                self.record(Some(binding), buffer, views).into()
            }
            ResourceKind::Sampler => {
                self.made.push(MadeUp::Sampler { binding });
                sim::Resource::Sampler(texture::sampler(None, resource.compares))
            }
            ResourceKind::Image(ty) | ResourceKind::Combined(ty) => {
                let (Some(format), shape) =
                    (ty.format_to_use(resource.compares), ty.shape(self.filler.rules.image_side))
                else {
                    return Ok(None);
                };
                self.count(shape.texels() * format.bytes())?;
                let Ok(image) = self.device.create_image(format, shape) else { return Ok(None) };
                self.device.bytes_mut(image.memory).copy_from_slice(&self.filler.texels(format, shape));
                self.made.push(MadeUp::Image { binding, image });
                let view = image.view(ty.view_kind());
                match resource.kind {
                    _ if ty.dimension == Dimension::Buffer => sim::Resource::TexelBuffer(image.memory.into(), format),
                    ResourceKind::Image(_) => sim::Resource::Image(view),
                    _ => sim::Resource::ImageAndSampler(view, texture::sampler(Some(ty), resource.compares)),
                }
            }
            ResourceKind::AccelerationStructure => return Ok(None),
        }))
    }

    fn record(&mut self, binding: Option<Binding>, buffer: BufferId, views: &[TypeId]) -> BufferId {
        let bytes = self.device.bytes(buffer).len();
        self.made.push(MadeUp::Buffer { binding, buffer, bytes, views: views.into() });
        buffer
    }

    /// Fills a block, and the buffers that it leads to.
    fn bytes(&mut self, views: &[TypeId], shares_targets: bool) -> Result<Vec<u8>> {
        self.count(self.filler.size(views))?;
        let mut unfilled = Vec::new();
        let bytes = self.fill(views, shares_targets, &mut unfilled)?;
        while let Some((buffer, array)) = unfilled.pop() {
            let contents = self.fill(&[array], true, &mut unfilled)?;
            self.device.bytes_mut(buffer).copy_from_slice(&contents);
        }
        Ok(bytes)
    }

    fn fill(
        &mut self,
        views: &[TypeId],
        shares_targets: bool,
        unfilled: &mut Vec<(BufferId, TypeId)>,
    ) -> Result<Vec<u8>> {
        let (mut bytes, addresses) = self.filler.block(views);
        for (offset, array) in addresses {
            let shared = self.pointees.get(&array).copied().filter(|_| shares_targets);
            self.count(if shared.is_some() { 0 } else { self.filler.size(&[array]) })?;
            let target = shared.unwrap_or_else(|| {
                let buffer = self.device.create_buffer(vec![0; self.filler.size(&[array])]);
                unfilled.push((buffer, array));
                if shares_targets {
                    self.pointees.insert(array, buffer);
                }
                self.record(None, buffer, &[array])
            });
            bytes[offset..][..8].copy_from_slice(&self.device.address(target).to_le_bytes());
        }
        Ok(bytes)
    }
}
