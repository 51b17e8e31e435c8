//! `EXPECT`, with Amber's rules for what counts as equal.

use std::cmp::Ordering;
use std::fmt;

use super::{Buffer, Contents, Field, Number, Script};
use crate::format::{Format, Numeric};

#[derive(Clone, Debug)]
pub enum Expectation {
    /// The numbers from a byte on.
    Values {
        offset: usize,
        comparator: Comparator,
        tolerance: Option<Tolerance>,
        values: Vec<Number>,
    },
    /// Every pixel of a rectangle has a colour, of three or four components from 0 to 255.
    Pixels {
        position: [u32; 2],
        size: [u32; 2],
        color: Vec<u8>,
        tolerances: [Tolerance; 4],
    },
    SameAs {
        other: usize,
    },
    Near {
        other: usize,
        metric: Metric,
        tolerance: f64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparator {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    RootMeanSquare,
    /// The earth mover's distance between the histograms of a channel, for the worst channel.
    Histogram,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tolerance {
    Absolute(f64),
    Percent(f64),
}

impl Tolerance {
    /// For a colour from 0 to 1.
    pub const OF_PIXELS: Self = Self::Absolute(0.002);
    const OF_FLOATS: Self = Self::Percent(0.000_001);

    /// A percentage is of `base`. NaN equals NaN.
    fn admits(self, value: f64, base: f64) -> bool {
        let limit = match self {
            Self::Absolute(limit) => limit,
            Self::Percent(percent) => percent / 100.0 * base.abs(),
        };
        value == base || value.is_nan() && base.is_nan() || base.is_finite() && (value - base).abs() <= limit
    }
}

impl fmt::Display for Tolerance {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Absolute(limit) => write!(f, "{limit}"),
            Self::Percent(percent) => write!(f, "{percent}%"),
        }
    }
}

impl Comparator {
    fn holds(self, found: Number, expected: Number, tolerance: Option<Tolerance>) -> bool {
        let (order, is_equal) = match (found, expected, tolerance) {
            (Number::Int(found), Number::Int(expected), None) => (Some(found.cmp(&expected)), found == expected),
            _ => {
                let [found, expected] = [found, expected].map(Number::to_f64);
                (found.partial_cmp(&expected), tolerance.unwrap_or(Tolerance::OF_FLOATS).admits(found, expected))
            }
        };
        match self {
            Self::Equal => is_equal,
            Self::NotEqual => !is_equal,
            Self::Less => order.is_some_and(Ordering::is_lt),
            Self::LessOrEqual => order.is_some_and(Ordering::is_le),
            Self::Greater => order.is_some_and(Ordering::is_gt),
            Self::GreaterOrEqual => order.is_some_and(Ordering::is_ge),
        }
    }

    fn words(self) -> &'static str {
        ["", "anything but ", "less than ", "at most ", "more than ", "at least "][self as usize]
    }
}

/// `Err` says what differs.
type Verdict = Result<(), String>;

/// A buffer with its bytes.
#[derive(Clone, Copy)]
struct Filled<'a>(&'a Buffer, &'a [u8]);

impl Expectation {
    /// Looks at level 0.
    pub fn check(&self, script: &Script, buffer: usize, contents: &Contents) -> Verdict {
        let filled = |index: usize| {
            let buffer = &script.buffers[index];
            Filled(buffer, &contents[index][..buffer.elements() * buffer.element.bytes])
        };
        let this = filled(buffer);
        match *self {
            Self::Values { offset, comparator, tolerance, ref values } => {
                this.has(offset, comparator, tolerance, values)
            }
            Self::Pixels { position, size, ref color, tolerances } => this.shows(position, size, color, tolerances),
            Self::SameAs { other } => this.equals(filled(other)),
            Self::Near { other, metric, tolerance } => this.is_near(filled(other), metric, tolerance),
        }
    }
}

impl Filled<'_> {
    fn has(self, start: usize, comparator: Comparator, tolerance: Option<Tolerance>, values: &[Number]) -> Verdict {
        let Filled(Buffer { name, element, .. }, bytes) = self;
        if !start.is_multiple_of(element.bytes) {
            return Err(format!("IDX counts bytes, and the elements of {name} have {} each", element.bytes));
        }
        for (Field { offset, scalar }, &value) in element.numbers(start).zip(values) {
            if offset + scalar.bytes > bytes.len() {
                return Err(format!("byte {offset} is past the {} bytes of {name}", bytes.len()));
            }
            let found = scalar.read(&bytes[offset..]);
            let expected = scalar.expected(value, found);
            if !comparator.holds(found, expected, tolerance) {
                let within = tolerance.map(|tolerance| format!(" within {tolerance}")).unwrap_or_default();
                let words = comparator.words();
                return Err(format!("{name} at byte {offset}: expected {words}{expected}{within}, found {found}"));
            }
        }
        Ok(())
    }

    fn shows(self, [left, top]: [u32; 2], size: [u32; 2], color: &[u8], tolerances: [Tolerance; 4]) -> Verdict {
        let Filled(buffer @ Buffer { name, element, shape, .. }, bytes) = self;
        let format = buffer.texel_format().ok().and(element.format).ok_or(format!("{name} has no pixels"))?;
        let [width, height, _] = shape.size;
        let (right, bottom) = (left.saturating_add(size[0]), top.saturating_add(size[1]));
        if right > width || bottom > height {
            return Err(format!("the rectangle reaches ({right}, {bottom}), and {name} is {width} by {height}"));
        }
        let stride = element.bytes * shape.samples as usize;
        let at = |(x, y): (u32, u32)| components(format, &bytes[(y * width + x) as usize * stride..]);
        let differs = |&pixel: &(u32, u32)| {
            let mut components = at(pixel).into_iter().zip(color).zip(tolerances);
            components.any(|((found, &expected), tolerance)| {
                found.is_some_and(|found| !tolerance.admits((f32::from(expected) / 255.0).into(), found))
            })
        };
        let mut wrong = (top..bottom).flat_map(|y| (left..right).map(move |x| (x, y))).filter(differs);
        let Some(first) = wrong.next() else { return Ok(()) };
        let spell =
            |found: Option<f64>| found.map_or("-".into(), |found| ((found * 25500.0).round() / 100.0).to_string());
        let found = at(first).map(spell)[..color.len()].join(" ");
        let expected = color.iter().map(u8::to_string).collect::<Vec<_>>().join(" ");
        let (count, total) = (wrong.count() + 1, size[0] * size[1]);
        Err(format!("{name} at {first:?}: expected {expected}, found {found}; {count} of {total} pixels differ"))
    }

    fn is_like(self, other: Self) -> Verdict {
        let (a, b) = (self.0, other.0);
        let differing = if a.element != b.element { "types" } else { "sizes" };
        if a.element == b.element && (a.shape.size, a.shape.samples) == (b.shape.size, b.shape.samples) {
            return Ok(());
        }
        Err(format!("{} and {} have different {differing}", a.name, b.name))
    }

    fn fields(self) -> impl Iterator<Item = Field> {
        self.0.element.numbers(0).take(self.0.elements() * self.0.element.fields.len())
    }

    fn number(self, field: Field) -> Number {
        field.scalar.read(&self.1[field.offset..])
    }

    fn equals(self, other: Self) -> Verdict {
        self.is_like(other)?;
        let mut wrong = (0..self.1.len()).filter(|&at| self.1[at] != other.1[at]);
        let Some(at) = wrong.next() else { return Ok(()) };
        let Buffer { name, element, shape, .. } = self.0;
        let padding = Field { offset: at, scalar: super::Scalar { numeric: Numeric::Uint, bytes: 1 } };
        let mut fields = element.numbers(at - at % element.bytes).take(element.fields.len());
        let field =
            fields.find(|field| (field.offset..field.offset + field.scalar.bytes).contains(&at)).unwrap_or(padding);
        let (index, [width, height, _]) =
            (at / element.bytes / shape.samples as usize, shape.size.map(|side| side as usize));
        let pixel = if height > 1 { format!(", pixel {:?}", (index % width, index / width)) } else { String::new() };
        let (offset, expected, found, count) =
            (field.offset, other.number(field), self.number(field), wrong.count() + 1);
        let other = &other.0.name;
        Err(format!(
            "{name} at byte {offset}{pixel}: expected {expected} as in {other}, found {found}; {count} bytes differ"
        ))
    }

    fn is_near(self, other: Self, metric: Metric, tolerance: f64) -> Verdict {
        self.is_like(other)?;
        let (what, distance) = match metric {
            Metric::RootMeanSquare => {
                let squares = self.fields().map(|at| (self.number(at).to_f64() - other.number(at).to_f64()).powi(2));
                ("root mean square error", (squares.sum::<f64>() / self.fields().count().max(1) as f64).sqrt())
            }
            Metric::Histogram => ("distance between the histograms", self.histogram_distance(other)?),
        };
        if distance <= tolerance {
            return Ok(());
        }
        Err(format!(
            "the {what} of {} and {}: expected at most {tolerance}, found {distance}",
            self.0.name, other.0.name
        ))
    }

    fn histogram_distance(self, other: Self) -> Result<f64, String> {
        let Buffer { name, element, .. } = self.0;
        if (element.bytes, element.fields.len(), element.fields[0].scalar.numeric) != (4, 4, Numeric::Uint) {
            return Err(format!("a histogram needs four unsigned 8-bit channels, which {name} lacks"));
        }
        let mut surplus = [[0i64; 256]; 4];
        for (at, (&own, &others)) in self.1.iter().zip(other.1).enumerate() {
            surplus[at % 4][usize::from(own)] += 1;
            surplus[at % 4][usize::from(others)] -= 1;
        }
        let moved =
            surplus.map(|bins| bins.iter().fold((0, 0), |(held, sum), bin| (held + bin, sum + (held + bin).abs())).1);
        Ok(moved.into_iter().fold(0, i64::max) as f64 / 256.0 / self.0.elements().max(1) as f64)
    }
}

/// The red, green, blue and alpha that a texel has. Integers are not scaled, as in Amber.
fn components(format: Format, texel: &[u8]) -> [Option<f64>; 4] {
    let values = format.read(texel);
    std::array::from_fn(|component| {
        let channel = format.channel_of(component).filter(|&channel| format.is_color() || channel == 0)?;
        let (raw, bits) = (format.encoding().field(channel, texel), format.bits(channel));
        Some(match format.numeric() {
            Numeric::Uint => raw as f64,
            Numeric::Sint => ((raw << (64 - bits)) as i64 >> (64 - bits)) as f64,
            Numeric::Float if bits == 64 => f64::from_bits(raw),
            _ => f32::from_bits(values[component]).into(),
        })
    })
}
