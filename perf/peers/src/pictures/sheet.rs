//! Contact sheets: for each scene our picture, the judge's, and a bar that gives the verdict.

use std::fs::File;
use std::path::Path;

use anyhow::Result;
use wavesmith::format::Format;

use crate::scene::difference::texel_values;
use crate::scene::inputs::IMAGE_SIDE;

const SIDE: usize = IMAGE_SIDE as usize;
const ZOOM: usize = 2;
const COLUMNS: usize = 10;
const BAR: usize = 2;
const CELL: [usize; 2] = [2 * SIDE + 3, SIDE + BAR + 2];

pub type Pixel = [u8; 3];

pub struct Cell<'a> {
    pub pictures: &'a [Vec<Pixel>; 2],
    pub bar: Pixel,
}

/// The start of two images, on a common scale that spreads most of the second one's values from black to white.
pub fn pictures(format: Format, images: [&[u8]; 2]) -> [Vec<Pixel>; 2] {
    let colors = images.map(|bytes| -> Vec<[f64; 3]> {
        let values = texel_values(format, bytes);
        let texels = values.chunk_by(|a, b| a.0 == b.0).take(SIDE * SIDE);
        texels.map(|texel| [0, 1, 2].map(|at| texel[at % texel.len()].1.number())).collect()
    });
    let mut values: Vec<f64> = colors[1].iter().flatten().copied().filter(|value| value.is_finite()).collect();
    values.sort_by(f64::total_cmp);
    let [low, high] = [1, 49].map(|part| values.get(values.len() * part / 50).copied().unwrap_or(0.0));
    colors.map(|colors| {
        colors.iter().map(|color| color.map(|value| (255.0 * (value - low) / (high - low)) as u8)).collect()
    })
}

pub fn write(path: &Path, cells: &[Cell]) -> Result<()> {
    let (width, height) = (ZOOM * CELL[0] * COLUMNS, ZOOM * CELL[1] * cells.len().div_ceil(COLUMNS).max(1));
    let pixel = |x: usize, y: usize| {
        let cell = cells.get(y / CELL[1] * COLUMNS + x / CELL[0])?;
        match (x % CELL[0], y % CELL[1]) {
            (x, _) if x >= 2 * SIDE => None,
            (x, y) if y < SIDE => cell.pictures[x / SIDE].get(y * SIDE + x % SIDE).copied(),
            (_, y) => (y < SIDE + BAR).then_some(cell.bar),
        }
    };
    let bytes: Vec<u8> =
        (0..width * height).flat_map(|at| pixel(at % width / ZOOM, at / width / ZOOM).unwrap_or([32; 3])).collect();
    let mut encoder = png::Encoder::new(File::create(path)?, width as u32, height as u32);
    encoder.set_color(png::ColorType::Rgb);
    Ok(encoder.write_header()?.write_image_data(&bytes)?)
}
