//! Seeded values for the numbers of a block.

use std::ops::{Range, RangeInclusive};

use half::f16;

use super::{Field, Layouts, Number, Resource, TypeId};
use crate::error::{Result, ensure};

#[derive(Clone, Debug, PartialEq)]
pub struct Rules {
    pub seed: u64,
    /// For 32- and 64-bit integers outside open arrays. They are mostly counts, sizes and flags.
    pub parameters: RangeInclusive<u32>,
    /// For those in open arrays, which may be indices.
    pub integers: RangeInclusive<u32>,
    pub floats: Range<f32>,
    /// The least size of an open array.
    pub array_bytes: usize,
    /// The least number of elements in an open array.
    pub array_length: usize,
    /// The width and height of an image.
    pub image_side: u32,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            seed: 0,
            parameters: 1..=32,
            integers: 0..=31,
            floats: 0.125..1.0,
            array_bytes: 1 << 18,
            array_length: 64,
            image_side: 64,
        }
    }
}

impl Rules {
    /// An array of descriptors repeats after this many.
    pub const DISTINCT_ELEMENTS: usize = 4;
    /// No buffer that is made up is larger.
    pub const MOST_BYTES: usize = 1 << 26;
    /// Nor are all together.
    const MOST_TOTAL_BYTES: usize = 1 << 30;
    const OPEN_DESCRIPTORS: u32 = 1024;
    const MOST_DESCRIPTORS: u32 = 1 << 16;

    pub(super) fn check_total(bytes: usize) -> Result<()> {
        ensure!(bytes <= Self::MOST_TOTAL_BYTES, Limit, "the inputs that would be made up take more than 1 GiB");
        Ok(())
    }

    /// How many descriptors a binding gets.
    pub fn descriptors(&self, resource: &Resource) -> u32 {
        resource.count.unwrap_or(Self::OPEN_DESCRIPTORS).min(Self::MOST_DESCRIPTORS)
    }
}

pub struct Filler<'a> {
    layouts: &'a Layouts,
    pub(super) rules: &'a Rules,
    pub(super) random: fastrand::Rng,
}

impl<'a> Filler<'a> {
    pub fn new(layouts: &'a Layouts, rules: &'a Rules) -> Self {
        Self { layouts, rules, random: fastrand::Rng::with_seed(rules.seed) }
    }

    /// The bytes of a buffer that is seen as each of these blocks.
    pub fn size(&self, views: &[TypeId]) -> usize {
        let size = |&view| {
            let (fixed, stride) = self.layouts.extent(view);
            let length = self.rules.array_bytes.div_ceil(stride.max(1)).max(self.rules.array_length);
            fixed.saturating_add(stride.saturating_mul(length))
        };
        views.iter().map(size).max().unwrap_or(0).min(Rules::MOST_BYTES).next_multiple_of(16)
    }

    /// Fills a buffer. The caller puts in the device addresses: it gets the place of each, and what it leads to.
    pub fn block(&mut self, views: &[TypeId]) -> (Vec<u8>, Vec<(usize, TypeId)>) {
        let mut bytes = vec![0; self.size(views)];
        let mut addresses = Vec::new();
        // Any bits make an integer, but not a tame float: so the floats of the other views are written over the first.
        for (index, &view) in views.iter().enumerate() {
            self.layouts.for_each_field(view, bytes.len(), |field| match field.number {
                Number::Address(array) => addresses.push((field.offset, array)),
                Number::Signed(_) | Number::Unsigned(_) if index > 0 => {}
                number => number.store(self.bits(field), &mut bytes[field.offset..]),
            });
        }
        (bytes, addresses)
    }

    fn bits(&mut self, field: Field) -> u64 {
        let Rules { parameters, integers, floats, .. } = self.rules;
        match (field.number, field.in_matrix) {
            (Number::Float(_), Some([column, row])) => {
                field.number.encode(f64::from(column == row) + (self.random.f64() - 0.5) / 4.0)
            }
            (Number::Float(_), None) => {
                field.number.encode((floats.start + self.random.f32() * (floats.end - floats.start)).into())
            }
            _ if !field.in_open_array => self.random.u32(parameters.clone()).into(),
            (number, _) if number.bytes() < 4 => self.random.u64(..),
            _ => self.random.u32(integers.clone()).into(),
        }
    }
}

impl Number {
    /// The bits of the number of this type that stands for `value`.
    pub fn encode(self, value: f64) -> u64 {
        match self {
            Self::Float(16) => f16::from_f32(value as f32).to_bits().into(),
            Self::Float(32) => (value as f32).to_bits().into(),
            Self::Float(_) => value.to_bits(),
            _ => value as i64 as u64,
        }
    }

    /// Writes the low bits to the start of `bytes`.
    #[inline]
    pub fn store(self, bits: u64, bytes: &mut [u8]) {
        bytes[..self.bytes()].iter_mut().zip(bits.to_le_bytes()).for_each(|(to, from)| *to = from);
    }
}
