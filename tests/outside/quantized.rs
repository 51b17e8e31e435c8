//! Random tensors in ggml's block formats, with the values that they stand for.

use half::f16;

use crate::support::Random;

#[derive(Clone, Copy, Debug)]
#[allow(non_camel_case_types)]
pub enum Format {
    F32,
    F16,
    Q4_0,
    Q8_0,
    /// Four blocks at a time, with their scales first.
    Q8_1,
    Q4_K,
}

#[derive(Default)]
pub struct Tensor {
    pub bytes: Vec<u8>,
    pub values: Vec<f32>,
}

impl Tensor {
    /// Values of about -1 to 1. `count` must fill whole blocks.
    pub fn random(format: Format, count: usize, random: &mut Random) -> Self {
        let mut tensor = Self::default();
        while tensor.values.len() < count {
            match format {
                Format::F32 => tensor.floats(&random.floats(count)),
                Format::F16 => {
                    let value = tensor.half(random.floats(1)[0]);
                    tensor.values.push(value);
                }
                Format::Q4_0 => tensor.q4_0(random),
                Format::Q8_0 => tensor.q8_0(random),
                Format::Q8_1 => tensor.q8_1(random),
                Format::Q4_K => tensor.q4_k(random),
            }
        }
        assert_eq!(tensor.values.len(), count, "{format:?}");
        tensor
    }

    fn floats(&mut self, values: &[f32]) {
        self.bytes.extend(bytemuck::cast_slice(values));
        self.values.extend(values);
    }

    /// Stores a half float, and gives what it was rounded to.
    fn half(&mut self, value: f32) -> f32 {
        let half = f16::from_f32(value);
        self.bytes.extend(half.to_le_bytes());
        half.to_f32()
    }

    fn signed_bytes(&mut self, quants: &[u8], scale: f32) {
        self.bytes.extend(quants);
        self.values.extend(quants.iter().map(|&quant| f32::from(quant as i8) * scale));
    }

    /// The low nibbles come first, then the high ones; `value` is told which.
    fn nibbles(&mut self, quants: &[u8], value: impl Fn(usize, f32) -> f32) {
        self.bytes.extend(quants);
        for high in 0..2 {
            self.values.extend(quants.iter().map(|quant| value(high, f32::from(quant >> (4 * high) & 15))));
        }
    }

    fn q4_0(&mut self, random: &mut Random) {
        let scale = self.half(random_scale(8.0, random));
        self.nibbles(&random_bytes(16, random), |_, quant| (quant - 8.0) * scale);
    }

    fn q8_0(&mut self, random: &mut Random) {
        let scale = self.half(random_scale(128.0, random));
        self.signed_bytes(&random_bytes(32, random), scale);
    }

    fn q8_1(&mut self, random: &mut Random) {
        let blocks = [(); 4].map(|()| {
            let (quants, scale) = (random_bytes(32, random), self.half(random_scale(128.0, random)));
            self.half(scale * quants.iter().map(|&quant| f32::from(quant as i8)).sum::<f32>());
            (quants, scale)
        });
        blocks.iter().for_each(|(quants, scale)| self.signed_bytes(quants, *scale));
    }

    /// Eight runs of 32 values, each with a 6-bit scale and a 6-bit offset, which are packed in twelve bytes.
    fn q4_k(&mut self, random: &mut Random) {
        let units = [self.half(random_scale(400.0, random)), self.half(random_scale(54.0, random))];
        let packed = random_bytes(12, random);
        self.bytes.extend(&packed);
        let factor = |which: usize, run: usize| {
            let bits = match run {
                0..4 => packed[4 * which + run] & 63,
                _ => packed[4 + run] >> (4 * which) & 15 | packed[4 * which + run - 4] >> 6 << 4,
            };
            units[which] * f32::from(bits)
        };
        for run in [0, 2, 4, 6] {
            self.nibbles(&random_bytes(32, random), |high, quant| {
                factor(0, run + high) * quant - factor(1, run + high)
            });
        }
    }
}

fn random_scale(largest_quant: f32, random: &mut Random) -> f32 {
    (1.0 + random.floats(1)[0] / 2.0) / largest_quant
}

fn random_bytes(count: usize, random: &mut Random) -> Vec<u8> {
    random.dwords(count).into_iter().map(|bits| bits as u8).collect()
}
