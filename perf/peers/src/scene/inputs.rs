//! Inputs for one run: what the library makes up, and our edits to it.

use std::collections::HashSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use wavesmith::format::Format;
use wavesmith::sim::{BufferId, Device, Image, Recorder, Recording, Resources};
use wavesmith::workload::{self, Field, Interface, MadeUp, Number, Rules};

use super::difference::{Difference, Value, texel_values, values};

pub const IMAGE_SIDE: u32 = 32;
pub const PRESETS: usize = 6;

/// Names a set of inputs.
#[derive(Clone, Debug, Default, Hash, Serialize, Deserialize)]
pub struct Recipe {
    /// Which ranges the values have.
    pub preset: usize,
    pub seed: u64,
    /// Each gives the parameter of this index the value of these bits of an `f64`.
    pub edits: Vec<(usize, u64)>,
}

impl Recipe {
    pub fn rules(&self) -> Rules {
        let (parameters, integers, floats) = match self.preset % PRESETS {
            0 => (1..=4, 0..=3, 0.125..1.0),
            1 => (IMAGE_SIDE..=IMAGE_SIDE, 0..=31, 0.125..1.0),
            2 => (0..=3, 0..=7, -1.0..1.0),
            3 => (1..=1, 0..=1, 0.0..0.25),
            4 => (64..=255, 0..=255, 0.25..4.0),
            _ => (0..=0, 0..=63, 0.125..1.0),
        };
        Rules {
            seed: self.seed,
            parameters,
            integers,
            floats,
            array_bytes: 1 << 15,
            array_length: 64,
            image_side: IMAGE_SIDE,
        }
    }

    /// Changes one parameter.
    pub fn mutate(&mut self, parameters: &[Parameter], random: &mut fastrand::Rng) {
        let index = random.usize(..parameters.len());
        let choices: &[f64] = match parameters[index].number {
            Number::Float(_) => &[0.0, 1.0, -1.0, 0.01, 0.5, 2.0, 8.0, IMAGE_SIDE as f64, 100.0],
            _ => &[0.0, 0.0, 1.0, 1.0, 2.0, 3.0, 4.0, 7.0, 8.0, 16.0, IMAGE_SIDE as f64, 64.0, 255.0],
        };
        self.edits.push((index, choices[random.usize(..choices.len())].to_bits()));
    }
}

/// A number outside any open array, and no address.
#[derive(Clone, Copy)]
pub struct Parameter {
    /// An index into [`Inputs::made`].
    block: usize,
    offset: usize,
    number: Number,
}

pub struct Inputs {
    pub device: Device,
    pub resources: Resources,
    pub made: Vec<MadeUp>,
    /// What a draw writes, each with its name.
    pub attachments: Vec<(String, Image)>,
    /// For each of `made`, the index of the shader that declares it.
    owners: Vec<usize>,
    /// In the order of their declarations, from the push constants on. Of a long array, only the start is here.
    pub parameters: Vec<Parameter>,
}

pub struct Outcome {
    pub contents: Vec<Vec<u8>>,
    /// One for a dispatch; one for each stage of a draw.
    pub recordings: Vec<Recording>,
}

impl Outcome {
    pub fn instructions(&self) -> u64 {
        self.recordings.iter().map(|recording| recording.instructions).sum()
    }

    /// The places of the instructions that were executed, each with its stage.
    pub fn reached(&self) -> HashSet<(u8, usize)> {
        let mut places = HashSet::new();
        for Recording { object, samples, .. } in &self.recordings {
            let mut reached = vec![false; object.image.len() / 4];
            samples.iter().flatten().flat_map(|wave| &wave.steps).for_each(|step| reached[step.at() as usize] = true);
            places.extend((0..reached.len()).filter(|&at| reached[at]).map(|at| (object.kernel.stage as u8, at)));
        }
        places
    }
}

/// The value that a parameter's name asks for.
fn by_name(field: &Field) -> Option<f64> {
    let name = field.name.to_ascii_lowercase();
    let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
    let side = f64::from(IMAGE_SIDE);
    match () {
        _ if field.in_matrix.is_some() || !has(&["size", "dimensions", "resolution", "width", "height"]) => None,
        _ if has(&["inv", "rcp", "texel"]) => matches!(field.number, Number::Float(_)).then_some(1.0 / side),
        _ => Some(side),
    }
}

impl Inputs {
    pub fn new(interfaces: &[&Interface], rules: &Rules) -> Self {
        const MOST_OF_A_BLOCK: usize = 512;
        let (device, resources) = (Device::new(), Resources::default());
        let mut inputs = Self {
            device,
            resources,
            made: Vec::new(),
            attachments: Vec::new(),
            owners: Vec::new(),
            parameters: Vec::new(),
        };
        for (owner, interface) in interfaces.iter().enumerate() {
            let made = workload::complete_resources(interface, rules, &mut inputs.device, &mut inputs.resources);
            for made in made.expect("the inputs of a real shader are small") {
                let (block, first) = (inputs.made.len(), inputs.parameters.len());
                let view = match &made {
                    MadeUp::PushConstants { .. } => interface.push_constants,
                    MadeUp::Buffer { views, .. } => views.first().copied(),
                    _ => None,
                };
                inputs.made.push(made);
                inputs.owners.push(owner);
                let Some(view) = view else { continue };
                let bytes = interface.layouts.extent(view).0.min(inputs.bytes_mut(block).len());
                interface.layouts.for_each_field(view, bytes, |field| {
                    let index = inputs.parameters.len();
                    if index < first + MOST_OF_A_BLOCK && !matches!(field.number, Number::Address(_)) {
                        inputs.parameters.push(Parameter { block, offset: field.offset, number: field.number });
                        by_name(&field).into_iter().for_each(|value| inputs.set(index, value));
                    }
                });
            }
        }
        // A later shader may declare more push constants than the first.
        let sizes = interfaces.iter().filter_map(|it| Some(it.layouts.extent(it.push_constants?).0));
        let push = &mut inputs.resources.push_constants;
        push.resize(sizes.fold(push.len(), usize::max), 0);
        inputs
    }

    pub fn from_recipe(interfaces: &[&Interface], recipe: &Recipe) -> Self {
        let mut rules = recipe.rules();
        // An access past the end of a buffer is harmless, unless it goes through an address.
        if interfaces.iter().any(|it| it.capabilities.contains(&spirv::Capability::PhysicalStorageBufferAddresses)) {
            rules.array_bytes *= 4;
        }
        // Nor is an index past the end of an array of descriptors.
        let indexing = interfaces.iter().filter(|it| it.capabilities.contains(&spirv::Capability::ShaderNonUniform));
        let lengths = indexing.flat_map(|it| &it.resources).filter_map(|it| it.count).filter(|&count| count > 1);
        if let Some(last) = lengths.min().map(|length| length - 1) {
            for range in [&mut rules.parameters, &mut rules.integers] {
                *range = last.min(*range.start())..=last.min(*range.end());
            }
        }
        let mut inputs = Self::new(interfaces, &rules);
        recipe.edits.iter().for_each(|&(index, bits)| inputs.set(index, f64::from_bits(bits)));
        inputs
    }

    pub fn bytes_mut(&mut self, block: usize) -> &mut [u8] {
        match self.made[block].buffer() {
            Some(buffer) => self.device.bytes_mut(buffer),
            None => &mut self.resources.push_constants,
        }
    }

    pub fn set(&mut self, parameter: usize, value: f64) {
        let Parameter { block, offset, number } = self.parameters[parameter];
        number.store(number.encode(value), &mut self.bytes_mut(block)[offset..]);
    }

    /// The memory of each of `made`, then of each attachment.
    fn buffers(&self) -> Vec<Option<BufferId>> {
        self.made.iter().map(MadeUp::buffer).chain(self.attachments.iter().map(|it| Some(it.1.memory))).collect()
    }

    /// What each of them holds now.
    pub fn contents(&self) -> Vec<Vec<u8>> {
        self.buffers().into_iter().map(|it| it.map_or(Vec::new(), |buffer| self.device.bytes(buffer).into())).collect()
    }

    /// For each image, its index among the contents and its format.
    pub fn images(&self) -> impl Iterator<Item = (usize, Format)> {
        let made = self.made.iter().map(|made| if let MadeUp::Image { image, .. } = made { Some(image) } else { None });
        let all = made.chain(self.attachments.iter().map(|attachment| Some(&attachment.1))).enumerate();
        all.filter_map(|(index, image)| Some((index, image?.format)))
    }

    /// Puts back the contents from `before`, and records what `work` executes.
    pub fn run<T>(
        &mut self,
        before: &[Vec<u8>],
        work: impl FnOnce(&mut Device, &Resources) -> Result<T>,
    ) -> Result<Outcome> {
        for (buffer, bytes) in self.buffers().into_iter().zip(before) {
            buffer.into_iter().for_each(|buffer| self.device.bytes_mut(buffer).copy_from_slice(bytes));
        }
        self.device.start_recording(Recorder::new(|_, groups, _| groups, false));
        let result = work(&mut self.device, &self.resources);
        let recordings = self.device.finish_recording();
        result.map(|_| Outcome { contents: self.contents(), recordings })
    }

    /// Compares the contents after two runs. With `as_sets`, a buffer may hold the same numbers in other places.
    pub fn compare(
        &self,
        interfaces: &[&Interface],
        contents @ [before, reference, ours]: [&[Vec<u8>]; 3],
        tolerance: f64,
        as_sets: bool,
    ) -> Difference {
        let mut difference = Difference::default();
        for (index, made) in self.made.iter().enumerate() {
            if before[index] != reference[index] || before[index] != ours[index] {
                let layouts = &interfaces[self.owners[index]].layouts;
                let mut lists = contents.map(|contents| values(layouts, made, &contents[index]));
                if as_sets && matches!(made, MadeUp::Buffer { .. }) {
                    lists.iter_mut().for_each(|list| list.sort_by(|a, b| Value::order(a.1, b.1)));
                }
                difference.add(made, lists.each_ref().map(Vec::as_slice), tolerance);
            }
        }
        for ((name, image), index) in self.attachments.iter().zip(self.made.len()..) {
            let lists = contents.map(|contents| texel_values(image.format, &contents[index]));
            difference.add(name, lists.each_ref().map(Vec::as_slice), tolerance);
        }
        difference
    }
}
