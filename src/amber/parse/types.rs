//! Data types and `STRUCT`, laid out by the rules of std140 or std430.

use super::{Kind, Parser};
use crate::amber::{Element, Field, Result, Scalar};
use crate::format::{Format, Numeric};

const MOST_FIELDS: usize = 1 << 16;
const LARGEST_STRUCTURE: u32 = 1 << 24;

/// A type under one set of rules.
#[derive(Clone)]
struct Layout {
    fields: Vec<Field>,
    bytes: usize,
    alignment: usize,
}

/// Under std430, and under std140.
#[derive(Clone)]
pub struct Structure([Layout; 2]);

/// Scalars, vectors and matrices, and arrays of them.
#[derive(Clone, Copy)]
struct Plain {
    scalar: Scalar,
    rows: usize,
    columns: usize,
    is_array: bool,
}

impl Plain {
    fn parse(word: &str) -> Option<Self> {
        let (name, is_array) = word.strip_suffix("[]").map_or((word, false), |name| (name, true));
        let (outer, inner) = name.strip_suffix('>').map_or(Some(("", name)), |name| name.split_once('<'))?;
        let (columns, rows) = match *outer.as_bytes() {
            [] => (b'1', b'1'),
            [b'v', b'e', b'c', rows @ b'2'..=b'4'] => (b'1', rows),
            [b'm', b'a', b't', columns @ b'2'..=b'4', b'x', rows @ b'2'..=b'4'] => (columns, rows),
            _ => return None,
        };
        let (numeric, bits) = match inner {
            "float16" => (Numeric::Float, "16"),
            "float" => (Numeric::Float, "32"),
            "double" => (Numeric::Float, "64"),
            _ if inner.starts_with('u') => (Numeric::Uint, inner.strip_prefix("uint")?),
            _ => (Numeric::Sint, inner.strip_prefix("int")?),
        };
        let bytes = 1 << ["8", "16", "32", "64"].iter().position(|&known| known == bits)?;
        let [rows, columns] = [rows, columns].map(|digit| usize::from(digit - b'0'));
        Some(Self { scalar: Scalar { numeric, bytes }, rows, columns, is_array })
    }

    fn layout(self, is_std140: bool, matrix_stride: Option<usize>) -> Layout {
        let Self { scalar, rows, columns, is_array } = self;
        let repeats = is_array || columns > 1;
        let alignment = (rows.next_power_of_two() * scalar.bytes).max(if is_std140 && repeats { 16 } else { 1 });
        let stride = matrix_stride.unwrap_or(alignment).max(rows * scalar.bytes);
        let field = |index| Field { offset: index / rows * stride + index % rows * scalar.bytes, scalar };
        let bytes = if repeats { columns * stride } else { rows * scalar.bytes };
        Layout { fields: (0..rows * columns).map(field).collect(), bytes, alignment }
    }
}

/// A type whose rules of layout are yet to be read.
pub enum DataType {
    Format(Format),
    Other { layouts: Structure, format: Option<Format> },
}

impl DataType {
    pub fn element(self, is_std140: bool) -> Element {
        match self {
            Self::Format(format) => Element::of_format(format),
            Self::Other { layouts: Structure([std430, std140]), format } => {
                let Layout { fields, bytes, alignment } = if is_std140 { std140 } else { std430 };
                // A structure has its padding already, or a stride of the script's choosing.
                let bytes = if format.is_some() { bytes.next_multiple_of(alignment) } else { bytes };
                Element { fields, bytes, format: format.filter(|format| format.bytes().next_power_of_two() == bytes) }
            }
        }
    }
}

impl Parser<'_> {
    pub(super) fn format(&mut self) -> Result<Format> {
        self.reader.word("a format")?.parse().map_err(|cause| self.reader.error(cause))
    }

    pub(super) fn data_type(&mut self) -> Result<DataType> {
        if let Some(layouts) = self.known_structure() {
            return Ok(DataType::Other { layouts, format: None });
        }
        if let Some(plain @ Plain { scalar, rows, columns, .. }) = self.reader.take(Plain::parse) {
            let format = Format::plain(rows, 8 * scalar.bytes as u32, scalar.numeric).filter(|_| columns == 1);
            let layouts = Structure([false, true].map(|is_std140| plain.layout(is_std140, None)));
            return Ok(DataType::Other { layouts, format });
        }
        let what = "a data type, such as uint32, vec4<float> or R8G8B8A8_UNORM";
        self.reader.parse(what, |word| word.parse().ok()).map(DataType::Format)
    }

    /// A structure cannot name itself.
    fn known_structure(&mut self) -> Option<Structure> {
        self.reader.take(|name| self.structures.get(*self.names.get(&(Kind::Structure, name))?).cloned())
    }

    pub(super) fn structure(&mut self) -> Result<()> {
        let line = self.reader.line;
        self.declare(Kind::Structure)?;
        let stride = if self.reader.eat("STRIDE") { self.reader.between(1, LARGEST_STRUCTURE)? as usize } else { 0 };
        self.reader.end_statement()?;
        let mut whole = [1, 16].map(|alignment| Layout { fields: Vec::new(), bytes: 0, alignment });
        while self.reader.in_block(line)? {
            let (Structure(member), offset) = self.member()?;
            let overlaps = offset.is_some_and(|offset| offset < whole[0].bytes);
            self.reader.require(!overlaps, "this member overlaps the one before it")?;
            for (whole, member) in whole.iter_mut().zip(member) {
                let start = offset.unwrap_or(whole.bytes.next_multiple_of(member.alignment));
                whole.fields.extend(member.fields.iter().map(|field| Field { offset: start + field.offset, ..*field }));
                (whole.bytes, whole.alignment) =
                    (whole.bytes.max(start + member.bytes), whole.alignment.max(member.alignment));
            }
            let fits = whole[0].fields.len() <= MOST_FIELDS && whole[1].bytes <= LARGEST_STRUCTURE as usize;
            self.reader.require(fits, "a structure can have 65536 numbers and 16 MiB at most")?;
        }
        self.reader.require(!whole[0].fields.is_empty(), "the structure has no member")?;
        self.reader.require(stride == 0 || stride >= whole[0].bytes, "the members do not fit in the STRIDE")?;
        for layout in &mut whole {
            layout.bytes =
                if stride == 0 { layout.bytes.next_multiple_of(layout.alignment) } else { stride.max(layout.bytes) };
        }
        self.count_data(whole.iter().map(|layout| size_of_val(&layout.fields[..])).sum())?;
        self.structures.push(Structure(whole));
        Ok(())
    }

    /// Its layouts, and its offset if the script gives one. An array has one element.
    fn member(&mut self) -> Result<(Structure, Option<usize>)> {
        let ty = match self.known_structure() {
            Some(structure) => Ok(structure),
            None => Err(self.reader.parse("a data type", Plain::parse)?),
        };
        self.reader.word("the member's name")?;
        let [mut offset, mut array_stride, mut matrix_stride] = [None; 3];
        while let Some(option) = self.reader.take(Some) {
            *match option {
                "OFFSET" => &mut offset,
                "ARRAY_STRIDE" => &mut array_stride,
                "MATRIX_STRIDE" => &mut matrix_stride,
                _ => return Err(self.reader.unknown("OFFSET, ARRAY_STRIDE or MATRIX_STRIDE", option)),
            } = Some(self.reader.between(0, LARGEST_STRUCTURE)? as usize);
        }
        let layouts = |plain: Plain| {
            let layouts = [false, true].map(|is_std140| plain.layout(is_std140, matrix_stride));
            Structure(layouts.map(|layout| Layout { bytes: layout.bytes.max(array_stride.unwrap_or(0)), ..layout }))
        };
        Ok((ty.unwrap_or_else(layouts), offset))
    }
}
