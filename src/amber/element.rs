//! The type of a buffer's elements: where its numbers lie, and how they are read and written.

use std::fmt;

use half::f16;

use crate::format::{Format, Numeric};

/// A number as a script spells it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i128),
    Float(f64),
}

impl Number {
    pub fn parse(word: &str) -> Option<Self> {
        match word.strip_prefix("0x").or_else(|| word.strip_prefix("0X")) {
            Some(digits) => u64::from_str_radix(digits, 16).ok().map(|value| Self::Int(value.into())),
            None => {
                let int = word.parse::<u64>().map(i128::from).or_else(|_| word.parse::<i64>().map(i128::from));
                int.map(Self::Int).ok().or_else(|| word.parse().map(Self::Float).ok())
            }
        }
    }

    pub fn to_f64(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) if f64::from(value as f32) == value => write!(f, "{:?}", value as f32),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    /// `Uint`, `Sint` or `Float`.
    pub numeric: Numeric,
    pub bytes: usize,
}

/// As Amber does. Khronos' scripts expect results of such inputs.
fn truncate_to_half(value: f32) -> f16 {
    const DROPPED_BITS: u32 = (1 << (f32::MANTISSA_DIGITS - f16::MANTISSA_DIGITS)) - 1;
    f16::from_f32(f32::from_bits(value.to_bits() & !DROPPED_BITS))
}

impl Scalar {
    pub fn is_float(self) -> bool {
        self.numeric == Numeric::Float
    }

    /// Reads the start of `bytes`.
    pub fn read(self, bytes: &[u8]) -> Number {
        let bits = bytes[..self.bytes].iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let unused = 64 - 8 * self.bytes;
        match (self.numeric, self.bytes) {
            (Numeric::Float, 2) => Number::Float(f16::from_bits(bits as u16).into()),
            (Numeric::Float, 4) => Number::Float(f32::from_bits(bits as u32).into()),
            (Numeric::Float, _) => Number::Float(f64::from_bits(bits)),
            (Numeric::Sint, _) => Number::Int(((bits << unused) as i64 >> unused).into()),
            _ => Number::Int(bits.into()),
        }
    }

    /// An integer keeps its low bits, as in Amber.
    pub fn write(self, value: Number, bytes: &mut [u8]) {
        let bits = match (self.numeric, self.bytes, value) {
            (Numeric::Float, 2, _) => truncate_to_half(value.to_f64() as f32).to_bits().into(),
            (Numeric::Float, 4, _) => (value.to_f64() as f32).to_bits().into(),
            (Numeric::Float, ..) => value.to_f64().to_bits(),
            (.., Number::Int(value)) => value as u64,
            (.., Number::Float(value)) => value as i64 as u64,
        };
        bytes[..self.bytes].copy_from_slice(&bits.to_le_bytes()[..self.bytes]);
    }

    /// What to compare `found` with: the value as this type holds it.
    pub fn expected(self, value: Number, found: Number) -> Number {
        let written = self.convert(value);
        // A half that was printed with few digits is the one nearest to them.
        let is_half = self.is_float() && self.bytes == 2;
        if is_half && written != found { Number::Float(f16::from_f64(value.to_f64()).into()) } else { written }
    }

    fn convert(self, value: Number) -> Number {
        let mut bytes = [0; 8];
        self.write(value, &mut bytes);
        self.read(&bytes)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub offset: usize,
    pub scalar: Scalar,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Element {
    /// In the order in which a script gives their values. There is at least one.
    pub fields: Vec<Field>,
    /// With the padding.
    pub bytes: usize,
    /// Of a scalar, a vector or an image format.
    pub format: Option<Format>,
}

impl Element {
    /// A packed texel is one integer, and a normalized channel is its integer. Three channels are padded to four.
    pub fn of_format(format: Format) -> Self {
        let numeric = match format.numeric() {
            Numeric::Float => Numeric::Float,
            numeric if numeric.is_signed() => Numeric::Sint,
            _ => Numeric::Uint,
        };
        let channel = |channel| {
            let is_stencil = format.has_stencil() && channel + 1 == format.channels();
            let numeric = if is_stencil { Numeric::Uint } else { numeric };
            let scalar = Scalar { numeric, bytes: format.bits(channel) as usize / 8 };
            Field { offset: format.encoding().first_bit(channel) / 8, scalar }
        };
        let fields = if format.is_packed() {
            vec![Field { offset: 0, scalar: Scalar { numeric: Numeric::Uint, bytes: format.bytes() } }]
        } else {
            (0..format.channels()).map(channel).collect()
        };
        Self { fields, bytes: format.bytes().next_power_of_two(), format: Some(format) }
    }

    /// The format that covers the padding too.
    pub fn texel_format(&self) -> Option<Format> {
        let format = self.format?;
        let widens = |wide: &Format| {
            (wide.numeric(), wide.bits(3), wide.is_packed()) == (format.numeric(), format.bits(0), false)
                && wide.swizzle().0[..3] == format.swizzle().0[..3]
        };
        if format.bytes() == self.bytes { Some(format) } else { Format::all().find(widens) }
    }

    /// The place and type of each number, from the element at byte `start` on, without end.
    pub fn numbers(&self, start: usize) -> impl Iterator<Item = Field> {
        (0..).flat_map(move |index: usize| {
            let start = start + index * self.bytes;
            self.fields.iter().map(move |field| Field { offset: start + field.offset, ..*field })
        })
    }
}
