//! `BUFFER` and `IMAGE`, their initial data, and the sizes that pipelines and copies give them.

use super::{Kind, MOST_BYTES, Parser, Reader, decode};
use crate::amber::{Action, Buffer, ColorAttachment, Command, Element, Error, Field, Number, Result, Scalar, picture};
use crate::format::Numeric;
use crate::sim::{Shape, ViewKind};

const TOO_LARGE: &str = "the buffers take more than 1 GiB";

impl Buffer {
    /// One row, with the elements of `data`.
    pub(super) fn row(name: &str, line: usize, element: Element, data: Vec<u8>) -> Self {
        let shape = Shape::new([data.len().div_ceil(element.bytes) as u32, 1, 1]);
        Self { name: name.into(), line, element, shape, view: ViewKind::D2, data }
    }
}

/// Reads a number for a field of this type.
pub fn value(reader: &mut Reader, scalar: Scalar) -> Result<Number> {
    if scalar.is_float() {
        return reader.number();
    }
    // Scripts fill all kinds of images with 0.0.
    reader.parse("an integer", |word| {
        Number::parse(word).filter(|&value| matches!(value, Number::Int(_) | Number::Float(0.0)))
    })
}

/// Reads numbers while `goes_on` says so.
fn values(reader: &mut Reader, element: &Element, goes_on: impl Fn(&mut Reader) -> Result<bool>) -> Result<Vec<u8>> {
    let (mut data, mut count) = (Vec::new(), 0);
    for Field { offset, scalar } in element.numbers(0) {
        if !goes_on(reader)? {
            break;
        }
        reader.require(offset < MOST_BYTES, TOO_LARGE)?;
        data.resize(data.len().max((offset + 1).next_multiple_of(element.bytes)), 0);
        scalar.write(value(reader, scalar)?, &mut data[offset..]);
        count += 1;
    }
    let each = element.fields.len();
    reader.require(count % each == 0, format_args!("{count} values do not fill elements of {each} each"))?;
    Ok(data)
}

impl Parser<'_> {
    pub(super) fn buffer(&mut self, is_image: bool) -> Result<()> {
        let (line, name) = (self.reader.line, self.declare(Kind::Buffer)?);
        let (mut data_type, mut is_std140, mut view, mut layers) = (None, false, ViewKind::D2, None);
        let (mut size, mut shape) = ([None; 3], Shape::new([0; 3]));
        let is_initializer = |word| matches!(word, "DATA" | "FILL" | "SERIES_FROM" | "FILE");
        while let Some(option) = self.reader.take(|word| Some(word).filter(|_| !is_initializer(word))) {
            match option {
                "DATA_TYPE" => data_type = Some(self.data_type()?),
                "FORMAT" => data_type = Some(super::types::DataType::Format(self.format()?)),
                "STD140" | "STD430" => is_std140 = option == "STD140",
                "DIM_1D" => view = ViewKind::D1,
                "DIM_2D" => view = ViewKind::D2,
                "DIM_3D" => view = ViewKind::D3,
                "DIM_CUBE" => view = ViewKind::Cube,
                "LAYERS" => layers = Some(self.reader.between(1, u32::MAX)?),
                "SIZE" => size[0] = Some(self.reader.unsigned()?),
                "WIDTH" => size[0] = Some(self.reader.between(1, u32::MAX)?),
                "HEIGHT" => size[1] = Some(self.reader.between(1, u32::MAX)?),
                "DEPTH" => size[2] = Some(self.reader.between(1, u32::MAX)?),
                "MIP_LEVELS" => shape.levels = self.reader.between(1, 15)?,
                "SAMPLES" => shape.samples = self.reader.choice(&[("1", 1), ("2", 2), ("4", 4), ("8", 8)])?,
                _ => return Err(self.reader.unknown("an option or an initializer of a buffer", option)),
            }
        }
        let element = data_type.ok_or_else(|| self.reader.expected("DATA_TYPE or FORMAT"))?.element(is_std140);
        let has_all_sides = size[0].is_some() && (view != ViewKind::D3 || size[1].and(size[2]).is_some());
        self.reader.require(!is_image || has_all_sides, "the image lacks its WIDTH, HEIGHT or DEPTH")?;
        shape.size = [size[0].unwrap_or(0), size[1].unwrap_or(1), size[2].unwrap_or(1)];
        (view, shape.layers) = match (view, layers) {
            (ViewKind::Cube, None) => (view, 6),
            (ViewKind::D1, Some(layers)) => (ViewKind::Array1D, layers),
            (ViewKind::D2, Some(layers)) => (ViewKind::Array2D, layers),
            _ => (view, layers.unwrap_or(1)),
        };
        let counts = shape.size.into_iter().chain([shape.layers, shape.samples]);
        let bytes = counts.fold(element.bytes, |bytes, count| bytes.saturating_mul(count as usize));
        self.reader.require(bytes <= MOST_BYTES - self.data_bytes, TOO_LARGE)?;
        // The levels of several layers lie between them.
        let bytes = if shape.layers > 1 { shape.texels() * element.bytes } else { bytes };

        let data = self.initializer(&element, size[0].map(|_| bytes), &mut shape)?;
        let elements = data.len().div_ceil(element.bytes);
        if size[1].is_some() || is_image {
            let wanted = if shape.layers > 1 { shape.texels() } else { shape.subresource(0, 0).len() };
            let mismatch = format_args!("{name} has {wanted} texels, and data for {elements}");
            self.reader.require([wanted, shape.texels(), 0].contains(&elements), mismatch)?;
        } else if shape.size[1] == 1 {
            shape.size[0] = shape.size[0].max(elements as u32);
        }
        self.add_buffer(Buffer { name, line, element, shape, view, data }).map(drop)
    }

    pub(super) fn count_data(&mut self, bytes: usize) -> Result<()> {
        self.data_bytes += bytes;
        self.reader.require(self.data_bytes <= MOST_BYTES, TOO_LARGE)
    }

    pub(super) fn add_buffer(&mut self, buffer: Buffer) -> Result<usize> {
        self.count_data(buffer.data.len() + size_of_val(&buffer.element.fields[..]))?;
        self.script.buffers.push(buffer);
        Ok(self.script.buffers.len() - 1)
    }

    /// `bytes` is the declared size. A picture brings its own.
    fn initializer(&mut self, element: &Element, bytes: Option<usize>, shape: &mut Shape) -> Result<Vec<u8>> {
        let line = self.reader.line;
        match self.reader.take(Some) {
            None => Ok(Vec::new()),
            Some("DATA") => values(&mut self.reader, element, |reader| reader.in_block(line)),
            Some("FILE") => self.file_data(element, shape),
            Some(keyword) => {
                let bytes = bytes.ok_or_else(|| self.reader.error(format_args!("{keyword} needs a SIZE")))?;
                let scalar = element.fields[0].scalar;
                let first = value(&mut self.reader, scalar)?;
                if keyword == "FILL" {
                    let mut one = vec![0; element.bytes];
                    element.fields.iter().for_each(|field| field.scalar.write(first, &mut one[field.offset..]));
                    return Ok(one.repeat(bytes / element.bytes));
                }
                self.reader.require(element.fields.len() == 1, "SERIES_FROM needs a scalar type")?;
                let step = value(self.reader.keyword("INC_BY")?, scalar)?;
                let (mut data, mut next) = (vec![0; bytes], first);
                for slot in data.chunks_mut(element.bytes) {
                    scalar.write(next, &mut slot[element.fields[0].offset..]);
                    next = match (next, step) {
                        (Number::Int(last), Number::Int(step)) => Number::Int(last + step),
                        _ => Number::Float(next.to_f64() + step.to_f64()),
                    };
                }
                Ok(data)
            }
        }
    }

    fn file_data(&mut self, element: &Element, shape: &mut Shape) -> Result<Vec<u8>> {
        let kind = self.reader.take(|word| matches!(word, "TEXT" | "BINARY" | "PNG").then_some(word));
        let (path, file) = (self.reader.peek().unwrap_or_default(), self.file()?);
        let blame = |cause: &dyn std::fmt::Display| self.reader.error(format_args!("{path}: {cause}"));
        match kind {
            Some("BINARY") => Ok(file),
            Some("TEXT") => {
                let goes_on = |reader: &mut Reader| Ok(reader.advance());
                values(&mut Reader::new(&decode(&file)), element, goes_on).map_err(|cause| blame(&cause))
            }
            _ => {
                let (width, height, texels) = picture::decode(&file).map_err(|cause| blame(&cause))?;
                let format = element.format.filter(|format| format.is_color() && format.bits(0) <= 32);
                let format = format.ok_or_else(|| blame(&"a picture needs a colour format"))?;
                self.reader.require(texels.len() * element.bytes <= MOST_BYTES, TOO_LARGE)?;
                shape.size = [width, height, 1];
                // The file's bytes are what an sRGB or an integer texel holds.
                let mut encoding = format.encoding();
                if encoding.numeric == Numeric::Srgb {
                    encoding.numeric = Numeric::Unorm;
                }
                let source = if encoding.numeric.is_integer() { Numeric::Uint } else { Numeric::Unorm };
                let mut data = vec![0; texels.len() * element.bytes];
                for (texel, slot) in texels.into_iter().zip(data.chunks_mut(element.bytes)) {
                    encoding.write(format.swizzle().invert(texel.map(|byte| source.decode(byte.into(), 8))), slot);
                }
                Ok(data)
            }
        }
    }

    /// An attachment is as large as the largest framebuffer that has it, and a copy as its source.
    pub(super) fn size_buffers(&mut self) -> Result<()> {
        self.add_default_attachments()?;
        let script = &mut self.script;
        let mut is_attached = vec![false; script.buffers.len()];
        for pipeline in &script.pipelines {
            let others = pipeline.resolves.iter().chain(&pipeline.depth_stencil).map(|&buffer| (buffer, 0));
            for (index, level) in pipeline.colors.iter().map(|color| (color.buffer, color.level)).chain(others) {
                let size = &mut script.buffers[index].shape.size;
                if !std::mem::replace(&mut is_attached[index], true) {
                    *size = [1; 3];
                }
                for (side, needed) in size.iter_mut().zip(pipeline.framebuffer_size) {
                    *side = (*side).max(needed << level);
                }
            }
        }
        size_copies(&script.commands, &mut script.buffers, &is_attached)?;
        let bound = script.pipelines.iter().flat_map(|pipeline| &pipeline.bindings);
        for buffer in bound.filter(|bound| bound.kind.is_image()).filter_map(|bound| bound.buffer) {
            is_attached[buffer] = true;
        }
        let mut total = 0;
        for (buffer, is_image) in script.buffers.iter().zip(is_attached) {
            let verdict = if is_image { buffer.shape.check() } else { Ok(()) };
            verdict.map_err(|cause| Error::new(buffer.line, format_args!("{}: {cause}", buffer.name)))?;
            total += buffer.bytes();
            if total > MOST_BYTES {
                return Err(Error::new(buffer.line, TOO_LARGE));
            }
        }
        Ok(())
    }

    /// A graphics pipeline without a colour attachment draws into the buffer named `framebuffer`.
    fn add_default_attachments(&mut self) -> Result<()> {
        const NAME: &str = "framebuffer";
        for index in 0..self.script.pipelines.len() {
            let pipeline = &self.script.pipelines[index];
            if !pipeline.is_graphics || !pipeline.colors.is_empty() {
                continue;
            }
            let line = pipeline.line;
            let buffer = match self.names.get(&(Kind::Buffer, NAME)) {
                Some(&buffer) => buffer,
                None => {
                    let element = Element::of_format("B8G8R8A8_UNORM".parse().expect("Vulkan has it"));
                    self.add_buffer(Buffer::row(NAME, line, element, Vec::new()))?
                }
            };
            self.names.insert((Kind::Buffer, NAME), buffer);
            self.script.buffers[buffer].texel_format().map_err(|cause| Error::new(line, cause))?;
            self.script.pipelines[index].colors.push(ColorAttachment { buffer, location: 0, level: 0 });
        }
        Ok(())
    }
}

fn size_copies(commands: &[Command], buffers: &mut [Buffer], is_attached: &[bool]) -> Result<()> {
    commands.iter().try_for_each(|command| match command.action {
        Action::Repeat { ref commands, .. } => size_copies(commands, buffers, is_attached),
        Action::Copy { from, to } => {
            let (source, target) = (&buffers[from], &buffers[to]);
            if source.element.bytes != target.element.bytes || is_attached[to] && source.shape != target.shape {
                let cause = format_args!("{} and {} have different types or sizes", source.name, target.name);
                return Err(Error::new(command.line, cause));
            }
            buffers[to].shape = buffers[from].shape;
            Ok(())
        }
        _ => Ok(()),
    })
}
