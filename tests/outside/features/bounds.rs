//! Vulkan's rules of precision, as arithmetic on ranges: a formula written with these gives the error that it hands down.

use super::scalar::{F16, Ty};
use super::table::Want;
use std::ops::{Add, Div, Mul, Neg, Sub};

/// The result of a formula.
#[derive(Clone, Copy)]
pub struct Bounded {
    ty: Ty,
    /// Without any rounding.
    pub exact: f64,
    /// The least and the greatest value that Vulkan permits. `None` if it permits any, as after an overflow.
    range: Option<[f64; 2]>,
}

/// The distance between the floats around `value`; at a power of two, the lesser one.
/// Vulkan asks no more of doubles than of floats.
fn ulp(ty: Ty, value: f64) -> f64 {
    let below = value.abs().next_down().max(ty.least_normal());
    f64::from_bits(below.to_bits() >> 52 << 52) / f64::from(1 << ty.float_format().0.min(23))
}

/// The least range that holds them all.
fn span<const N: usize>(values: [f64; N]) -> Option<[f64; 2]> {
    let range = [f64::min, f64::max].map(|extreme| values.into_iter().fold(f64::NAN, extreme));
    values.iter().all(|value| value.is_finite()).then_some(range)
}

impl From<Bounded> for Want {
    fn from(Bounded { exact, range, .. }: Bounded) -> Want {
        range.map_or(Want::Any, |[low, high]| Want::Near(exact, (exact - low).max(high - exact)))
    }
}

impl Bounded {
    pub fn new(ty: Ty, exact: f64) -> Self {
        Self { ty, exact, range: Some([exact; 2]) }
    }

    /// A constant in the type of `self`, correctly rounded.
    pub fn constant(self, value: f64) -> Self {
        Self::new(self.ty, value).rounded()
    }

    pub fn by_width(self, half: f64, wider: f64) -> f64 {
        if self.ty == F16 { half } else { wider }
    }

    fn provided(self, holds: impl Fn([f64; 2]) -> bool) -> Self {
        Self { range: self.range.filter(|&range| holds(range)), ..self }
    }

    /// Moves each end of the range outwards. `step` gets the end, and the direction as a sign.
    fn widened(self, step: impl Fn(f64, f64) -> f64) -> Self {
        let flushed = |end: f64| if end.abs() < self.ty.least_normal() { 0.0 } else { end };
        let range = self.range.and_then(|[low, high]| {
            let (low, high) = (step(low, -1.0), step(high, 1.0));
            span([low, high, flushed(low), flushed(high)])
        });
        Self { range, ..self }.provided(|[low, high]| high.max(-low) <= self.ty.greatest_finite())
    }

    /// To either neighbour.
    fn rounded(self) -> Self {
        self.widened(|end, outwards| {
            let ulp = ulp(self.ty, end);
            (end * outwards / ulp).ceil() * ulp * outwards
        })
    }

    fn within_ulps(self, count: f64) -> Self {
        self.widened(|end, outwards| end + outwards * count * ulp(self.ty, end))
    }

    /// Applies a function that only rises or only falls, without error.
    pub fn map(self, function: impl Fn(f64) -> f64) -> Self {
        Self { exact: function(self.exact), range: self.range.and_then(|range| span(range.map(&function))), ..self }
    }

    /// The same for a function that has its extremes at the corners.
    fn zip(self, other: Self, function: impl Fn(f64, f64) -> f64) -> Self {
        let corners = |([a, b], [c, d]): ([f64; 2], [f64; 2])| {
            span([(a, c), (a, d), (b, c), (b, d)].map(|(x, y)| function(x, y)))
        };
        Self { exact: function(self.exact, other.exact), range: self.range.zip(other.range).and_then(corners), ..self }
    }

    /// Also permits what an equivalent formula gives.
    pub fn or(self, other: Self) -> Self {
        Self { range: self.range.zip(other.range).and_then(|([a, b], [c, d])| span([a, b, c, d])), ..self }
    }

    /// `self < 0 ? negative : other`
    pub fn if_negative(self, negative: Self, other: Self) -> Self {
        let exact = if self.exact < 0.0 { negative } else { other }.exact;
        match self.range {
            Some([_, high]) if high < 0.0 => negative,
            Some([low, _]) if low >= 0.0 => other,
            _ => Self { exact, ..negative.or(other) }.provided(|_| self.range.is_some()),
        }
    }

    fn power(self, function: fn(f64) -> f64) -> Self {
        let size = self.range.map_or(0.0, |[low, high]| high.max(-low));
        self.map(function).within_ulps(self.by_width(1.0, 3.0) + 2.0 * size)
    }

    pub fn exp(self) -> Self {
        self.power(f64::exp)
    }

    pub fn exp2(self) -> Self {
        self.power(f64::exp2)
    }

    fn logarithm(self, function: fn(f64) -> f64) -> Self {
        let (near_one, absolute) = (function(0.5)..=function(2.0), self.by_width(-7.0, -21.0).exp2());
        let error = |end| if near_one.contains(&end) { absolute } else { 3.0 * ulp(self.ty, end) };
        self.map(function).widened(|end, outwards| end + outwards * error(end))
    }

    pub fn log(self) -> Self {
        self.logarithm(f64::ln)
    }

    pub fn log2(self) -> Self {
        self.logarithm(f64::log2)
    }

    pub fn inverse_sqrt(self) -> Self {
        self.map(|x| x.sqrt().recip()).within_ulps(2.0)
    }

    pub fn sqrt(self) -> Self {
        if self.range == Some([0.0; 2]) { self } else { self.constant(1.0) / self.inverse_sqrt() }
    }

    /// `sin` or `cos` of an operand.
    pub fn wave(self, function: fn(f64) -> f64) -> Self {
        let (angle, error) = (self.provided(|[x, _]| x.abs() <= std::f64::consts::PI), self.by_width(-7.0, -11.0));
        angle.map(function).widened(|end, outwards| end + outwards * error.exp2())
    }

    /// The angle jumps at the origin and to the left of it.
    pub fn atan2(self, x: Self) -> Self {
        let is_right = x.range.is_some_and(|[low, _]| low > 0.0);
        let y = self.provided(|[low, high]| is_right || low > 0.0 || high < 0.0 || low == high && x.exact < 0.0);
        y.zip(x, f64::atan2).within_ulps(self.by_width(5.0, 4096.0))
    }
}

impl Neg for Bounded {
    type Output = Self;

    fn neg(self) -> Self {
        self.map(f64::neg)
    }
}

impl Add for Bounded {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.zip(other, f64::add).rounded()
    }
}

impl Sub for Bounded {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.zip(other, f64::sub).rounded()
    }
}

impl Mul for Bounded {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        // A product of doubles can be too small for the host to know it.
        let is_known = (self.exact * other.exact).is_normal() || self.exact == 0.0 || other.exact == 0.0;
        self.zip(other, f64::mul).rounded().provided(|_| is_known)
    }
}

impl Div for Bounded {
    type Output = Self;

    fn div(self, divisor: Self) -> Self {
        let covered = self.ty.least_normal()..=self.ty.least_normal().recip();
        let is_covered = |[low, high]: [f64; 2]| {
            (low > 0.0) == (high > 0.0) && covered.contains(&low.abs()) && covered.contains(&high.abs())
        };
        self.zip(divisor.provided(is_covered), f64::div).within_ulps(2.5)
    }
}
