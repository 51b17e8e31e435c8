//! The texture unit. It knows an image only by its descriptor and its memory.

mod addresses;
mod cube;
mod filter;
mod surface;

use addresses::Addresses;
use filter::Filtered;
use surface::Surface;

use super::access::{self, Backing, descriptor_words};
use super::channels::Channels;
use super::registers::{LANES, Registers, active_lanes};
use super::{Cause, Device, ImageDescriptor, Sampler, TexelPlace, ViewKind};
use crate::format::{Encoding, Numeric, Texel};
use crate::isa::{Action, Atomic, Flags, Generation, Inst, Traits, Type};

pub fn execute(regs: &mut Registers, inst: &Inst, device: &mut Device) -> Result<(), Cause> {
    if regs.exec() == 0 {
        return Ok(());
    }
    let descriptor = ImageDescriptor::from_words(descriptor_words(regs, inst.src[0]), regs.generation)?;
    let mut surface = descriptor.map(Surface::new).transpose()?;
    // The surface notes the texels, in place of the device.
    surface.iter_mut().for_each(|surface| surface.spans = device.spans.take().map(Into::into));
    let outcome = match inst.op.info().action {
        Action::Atomic(atomic) => read_modify_write(regs, inst, atomic, surface.as_ref(), device),
        _ => transfer(regs, inst, surface.as_ref(), device),
    };
    surface.into_iter().for_each(|surface| device.spans = surface.spans.map(|spans| spans.into_inner()));
    outcome
}

fn transfer(regs: &mut Registers, inst: &Inst, surface: Option<&Surface>, device: &mut Device) -> Result<(), Cause> {
    let is_store = inst.op.has(Traits::STORE);
    let channels = Channels {
        first: if is_store { inst.src[3] } else { inst.dst },
        mask: if inst.op.gathers() { 15 } else { inst.image().dmask },
        first_half: inst.mods.flags.contains(Flags::D16).then_some(0),
    };
    // A result may overwrite an address that another lane of the quad needs.
    let mut results = [[0; 4]; 2 * LANES];
    if let Some(surface) = surface {
        if is_store {
            return store(regs, inst, surface, channels, device);
        }
        let memory = device.read(surface.descriptor.base, surface.bytes)?;
        if inst.op.takes_sampler() {
            sample(regs, inst, surface, memory, &mut results)?;
        } else {
            active_lanes(regs.exec()).for_each(|lane| results[lane] = load(regs, inst, lane, surface, memory));
        }
    }
    for lane in active_lanes(if is_store { 0 } else { regs.exec() }) {
        channels.write(regs, lane, results[lane], surface.map(|surface| surface.descriptor.encoding));
        if inst.reports_residency() {
            *regs.lane_mut(inst.dst, inst.image_data_dwords() as usize, lane) = 0;
        }
    }
    Ok(())
}

/// The place that a lane's integer addresses name, within the view.
fn texel_place(regs: &Registers, inst: &Inst, lane: usize, surface: &Surface) -> TexelPlace {
    let (dim, mut addresses) = (inst.image().dim, Addresses::new(regs, inst, lane));
    let mut place = TexelPlace::default();
    let axes = usize::from(dim.axes().min(2));
    place.position[..axes].fill_with(|| addresses.integer());
    if usize::from(dim.coordinates()) > axes + usize::from(dim.is_multisampled()) {
        *if surface.descriptor.kind == ViewKind::D3 { &mut place.position[2] } else { &mut place.layer } =
            addresses.integer();
    }
    if dim.is_multisampled() {
        place.sample = addresses.integer();
    } else if !inst.op.takes().is_empty() {
        place.level = addresses.integer();
    }
    place
}

fn load(regs: &Registers, inst: &Inst, lane: usize, surface: &Surface, memory: &[u8]) -> Texel {
    let action = inst.op.info().action;
    if action == Action::ImageSize {
        return surface.measure(Addresses::new(regs, inst, lane).integer());
    }
    let place = texel_place(regs, inst, lane, surface);
    let converted = |place| surface.components(surface.channels(memory, place));
    match action {
        Action::FourSamples => std::array::from_fn(|index| {
            let sample = (place.sample & !3) + index as u32;
            converted(TexelPlace { sample, ..place })[inst.image().dmask.trailing_zeros() as usize]
        }),
        Action::Texel(_) => converted(place),
        _ => {
            let raw = dwords(surface.descriptor.encoding, action);
            let mut texel = surface.offset(place).map_or([0; 4], |offset| raw.read(&memory[offset..]));
            texel[raw.channels()..].fill(0);
            texel
        }
    }
}

/// A texel as the instructions without conversion see it: as dwords, or as one narrower integer.
fn dwords(encoding: Encoding, action: Action) -> Encoding {
    let bits = std::array::from_fn(|dword| 8 * encoding.bytes().saturating_sub(4 * dword).min(4) as u8);
    Encoding { bits, numeric: if matches!(action, Action::SignedRawTexel(_)) { Numeric::Sint } else { Numeric::Uint } }
}

fn store(
    regs: &Registers,
    inst: &Inst,
    surface: &Surface,
    channels: Channels,
    device: &mut Device,
) -> Result<(), Cause> {
    let (ImageDescriptor { encoding, select, .. }, action) = (surface.descriptor, inst.op.info().action);
    for lane in active_lanes(regs.exec()) {
        let Some(offset) = surface.offset(texel_place(regs, inst, lane, surface)) else { continue };
        let mut texel = channels.read(regs, lane, encoding.numeric);
        if regs.generation == Generation::Rdna4 {
            channels.repeat_first(&mut texel);
        }
        let bytes = device.write(surface.descriptor.base + offset as u64, encoding.bytes())?;
        if let Action::Texel(_) = action {
            encoding.write(select.invert(texel), bytes);
        } else {
            let raw = dwords(encoding, action);
            (0..raw.channels()).for_each(|dword| raw.set_field(dword, texel[dword].into(), bytes));
        }
    }
    Ok(())
}

fn read_modify_write(
    regs: &mut Registers,
    inst: &Inst,
    atomic: Atomic,
    surface: Option<&Surface>,
    device: &mut Device,
) -> Result<(), Cause> {
    let bytes = 4 * inst.image_data_dwords() as usize / if atomic == Atomic::CompareSwap { 2 } else { 1 };
    let mut addresses = [None; 2 * LANES];
    if let Some(surface) = surface {
        if surface.descriptor.encoding.bytes() != bytes {
            return Err(Cause::Illegal("the atomic is not as wide as the image's texels"));
        }
        for lane in active_lanes(regs.exec()) {
            let offset = surface.offset(texel_place(regs, inst, lane, surface));
            addresses[lane] = offset.map(|offset| surface.descriptor.base + offset as u64);
        }
    }
    let ty = match (bytes, inst.op.info().dst) {
        (4, ty) => ty,
        (_, Type::I32) => Type::I64,
        _ => Type::B64,
    };
    access::read_modify_write(regs, inst, atomic, ty, device, |piece| Ok(addresses[piece.lane]))
}

fn sample(regs: &Registers, inst: &Inst, surface: &Surface, memory: &[u8], results: &mut [Texel]) -> Result<(), Cause> {
    let (image, action) = (inst.image(), inst.op.info().action);
    if image.dim.is_multisampled() || surface.descriptor.shape.samples > 1 {
        return Err(Cause::Illegal("a multisampled image cannot be filtered"));
    }
    let words = descriptor_words(regs, inst.src[2]);
    let mut sampler = Sampler::from_words(words, regs.generation)?;
    let truncates = inst.op.gathers() && words[0] & regs.generation.gather_truncation() != 0;
    sampler.unnormalized |= inst.mods.flags.contains(Flags::UNORM);
    let filtered = Filtered { surface, memory, sampler, dim: image.dim, truncates };
    let component = image.dmask.trailing_zeros() as usize;
    for first in (0..2 * LANES).step_by(4).filter(|first| regs.exec() >> first & 15 != 0) {
        let request = |lane: usize| Addresses::new(regs, inst, first + lane).request();
        // These lanes count whether they are active or not.
        let differences = inst.op.takes_derivatives().then(|| filtered.differences([0, 1, 2].map(request)));
        for lane in active_lanes(regs.exec() >> first & 15) {
            let mut request = request(lane);
            request.gradients = differences.or(request.gradients);
            results[first + lane] = match action {
                Action::LevelOfDetail => filtered.query_level(&request),
                Action::Gather(_) => filtered.gather(&request, component, filter::SQUARE),
                Action::GatherRow => filtered.gather(&request, component, filter::ROW),
                _ => filtered.sample(&request),
            };
        }
    }
    Ok(())
}
