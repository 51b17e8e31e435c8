//! Compares what two runs left in memory, by the declared types.

use std::fmt;

use half::f16;
use wavesmith::format::{Format, Numeric};
use wavesmith::workload::{Layouts, MadeUp, Number};

/// A number in memory.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Value {
    Integer(u64),
    /// `step` is how far rounding to its format may move it.
    Float {
        value: f64,
        step: f64,
    },
}

impl Value {
    fn read(number: Number, bytes: &[u8]) -> Self {
        let bits = bytes[..number.bytes()].iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        match number {
            Number::Float(16) => Self::float(f16::from_bits(bits as u16).into(), 16),
            Number::Float(32) => Self::float(f32::from_bits(bits as u32).into(), 32),
            Number::Float(_) => Self::float(f64::from_bits(bits), 64),
            _ => Self::Integer(bits),
        }
    }

    fn float(value: f64, bits: u32) -> Self {
        const SMALL_EXPONENT_BITS: i32 = 5;
        let fraction_bits = if bits == 16 { 10 } else { bits as i32 - SMALL_EXPONENT_BITS };
        let step = if bits > 16 { 0.0 } else { value.abs().max(f16::MIN_POSITIVE.into()) / 2f64.powi(fraction_bits) };
        Self::Float { value, step }
    }

    /// Integers come first.
    pub fn order(self, other: Self) -> std::cmp::Ordering {
        match (self, other) {
            (Self::Float { value: a, .. }, Self::Float { value: b, .. }) => a.total_cmp(&b),
            _ => self.partial_cmp(&other).expect("one is an integer"),
        }
    }

    pub fn number(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Float { value, .. } => value,
        }
    }
}

/// The components of each texel, with the texel's offset.
pub fn texel_values(format: Format, bytes: &[u8]) -> Vec<(usize, Value)> {
    let mut values = Vec::new();
    for (offset, texel) in (0..).step_by(format.bytes()).zip(bytes.chunks_exact(format.bytes())) {
        if format.bits(0) == 64 {
            values.push((offset, Value::read(Number::Unsigned(64), texel)));
            continue;
        }
        for (component, word) in format.read(texel).into_iter().enumerate() {
            let Some(bits) = format.channel_of(component).map(|channel| format.bits(channel)) else { continue };
            let value = f32::from_bits(word).into();
            values.push((
                offset,
                match format.numeric() {
                    Numeric::Uint | Numeric::Sint => Value::Integer(word.into()),
                    Numeric::Float => Value::float(value, bits),
                    Numeric::Snorm => Value::Float { value, step: 2.01 / (2f64.powi(bits as i32) - 2.0) },
                    _ => Value::Float { value, step: 1.01 / (2f64.powi(bits as i32) - 1.0) },
                },
            ));
        }
    }
    values
}

/// The numbers of a buffer or an image, with their offsets. Where any view has a float, it is one.
pub fn values(layouts: &Layouts, made: &MadeUp, bytes: &[u8]) -> Vec<(usize, Value)> {
    let views = match made {
        MadeUp::Buffer { views, .. } => views,
        MadeUp::Image { image, .. } => return texel_values(image.format, bytes),
        _ => return Vec::new(),
    };
    let (mut values, mut taken) = (Vec::new(), vec![false; bytes.len()]);
    for floats in [true, false] {
        for &view in views {
            layouts.for_each_field(view, bytes.len(), |field| {
                let place = &mut taken[field.offset..][..field.number.bytes()];
                if matches!(field.number, Number::Float(_)) == floats && !place.contains(&true) {
                    place.fill(true);
                    values.push((field.offset, Value::read(field.number, &bytes[field.offset..])));
                }
            });
        }
    }
    let undeclared = (0..bytes.len()).filter(|&offset| !taken[offset]);
    values.extend(undeclared.map(|offset| (offset, Value::Integer(bytes[offset].into()))));
    values
}

#[derive(Clone, Debug, Default)]
pub struct Difference {
    /// The numbers that either run changed.
    pub written: usize,
    /// Of these, the ones that are infinite or NaN in the reference, and the ones that are NaN.
    pub not_finite: usize,
    pub not_a_number: usize,
    /// The ones that differ by more than the tolerance.
    pub wrong: usize,
    /// The largest error among the others.
    pub largest_error: f64,
    pub example: Option<String>,
}

impl Difference {
    pub fn wrong_share(&self) -> f64 {
        self.wrong as f64 / self.written.max(1) as f64
    }

    /// A float's error is relative to the larger of its own size and the median size of those that were written.
    pub fn add(&mut self, place: impl fmt::Display, [before, reference, ours]: [&[(usize, Value)]; 3], tolerance: f64) {
        let bits = |value: Value| if let Value::Integer(bits) = value { bits } else { value.number().to_bits() };
        let triples = before.iter().zip(reference).zip(ours).map(|((a, b), c)| (a.0, [a.1, b.1, c.1]));
        let written: Vec<_> = triples.filter(|(_, [a, b, c])| bits(*a) != bits(*b) || bits(*a) != bits(*c)).collect();
        let floats = written.iter().map(|(_, values)| values[1]).filter(|value| matches!(value, Value::Float { .. }));
        let mut sizes: Vec<_> = floats.map(|value| value.number().abs()).filter(|size| size.is_normal()).collect();
        sizes.sort_unstable_by(f64::total_cmp);
        let typical = sizes.get(sizes.len() / 2).copied().unwrap_or(1.0);
        for &(offset, [_, reference, ours]) in &written {
            let error = match (reference, ours) {
                (Value::Float { value: a, .. }, Value::Float { value: b, .. })
                    if a == b || a.is_nan() && b.is_nan() =>
                {
                    0.0
                }
                (Value::Float { value: a, step }, Value::Float { value: b, .. }) if a.is_finite() && b.is_finite() => {
                    ((a - b).abs() - step).max(0.0) / a.abs().max(typical)
                }
                _ if reference == ours => 0.0,
                _ => f64::INFINITY,
            };
            if error <= tolerance {
                self.largest_error = self.largest_error.max(error);
            } else {
                self.wrong += 1;
                self.example.get_or_insert_with(|| format!("byte {offset} of {place} has {ours}, not {reference}"));
            }
            self.not_finite += usize::from(!reference.number().is_finite());
            self.not_a_number += usize::from(reference.number().is_nan());
        }
        self.written += written.len();
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Integer(value) => write!(f, "{value:#x}"),
            Self::Float { value, .. } => write!(f, "{:?}", value as f32),
        }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} of {} numbers differ", self.wrong, self.written)?;
        self.example.as_ref().map_or(Ok(()), |example| write!(f, "; {example}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wrong(before: Value, reference: Value, ours: Value) -> usize {
        let mut difference = Difference::default();
        difference.add("a buffer", [&[(0, before)], &[(0, reference)], &[(0, ours)]], 1e-3);
        difference.wrong
    }

    #[test]
    fn only_floats_have_a_tolerance() {
        let (float, integer) = (|value| Value::float(value, 32), Value::Integer);
        assert_eq!(wrong(float(0.0), float(1000.0), float(1000.5)), 0);
        assert_eq!(wrong(float(0.0), float(1000.0), float(1002.0)), 1);
        assert_eq!(wrong(float(0.0), float(f64::NAN), float(f64::NAN)), 0);
        assert_eq!(wrong(float(0.0), float(1.0), float(f64::NAN)), 1);
        assert_eq!(wrong(float(0.0), float(f64::INFINITY), float(1.0)), 1);
        assert_eq!(wrong(integer(0), integer(100_000), integer(100_001)), 1);
        assert_eq!(wrong(integer(0), integer(0), integer(1)), 1);
    }
}
