//! How a pass's time grows with its input: a least-squares line through the logarithms of both.

/// Below this, fixed costs hide the growth.
pub const LEAST_INSTRUCTIONS: u32 = 200;
pub const LEAST_SIZES: usize = 8;
/// The largest size over the smallest.
pub const LEAST_RANGE: u32 = 8;
/// Cache misses alone take a linear pass about this far.
const LINEAR: f64 = 1.1;

/// Time grows as instructions to the power of `exponent`.
#[derive(Clone, Copy)]
pub struct Growth {
    pub exponent: f64,
    pub standard_error: f64,
    pub sizes: usize,
    pub smallest: u32,
    pub largest: u32,
}

impl Growth {
    /// From pairs of instructions and nanoseconds, if they are enough to tell.
    pub fn fit(mut runs: Vec<(u32, u64)>) -> Option<Self> {
        runs.retain(|run| run.0 >= LEAST_INSTRUCTIONS);
        runs.sort_unstable();
        // A size counts once, by its median, so that many copies of a shader are not taken for evidence.
        let medians = runs.chunk_by(|a, b| a.0 == b.0).map(|same| same[(same.len() - 1) / 2]);
        let points: Vec<_> = medians.map(|(size, time)| (f64::from(size).ln(), (time.max(1) as f64).ln())).collect();
        let (smallest, largest, count) = (runs.first()?.0, runs.last()?.0, points.len() as f64);
        if points.len() < LEAST_SIZES || largest / smallest < LEAST_RANGE {
            return None;
        }
        let mean = |of: &dyn Fn(f64, f64) -> f64| points.iter().map(|&(x, y)| of(x, y)).sum::<f64>() / count;
        let (mean_x, mean_y) = (mean(&|x, _| x), mean(&|_, y| y));
        let variance = mean(&|x, _| (x - mean_x).powi(2));
        let exponent = mean(&|x, y| (x - mean_x) * (y - mean_y)) / variance;
        let residual = mean(&|x, y| (y - mean_y - exponent * (x - mean_x)).powi(2));
        let standard_error = (residual / variance / (count - 2.0)).sqrt();
        Some(Self { exponent, standard_error, sizes: points.len(), smallest, largest })
    }

    pub fn is_superlinear(self) -> bool {
        self.exponent - 2.0 * self.standard_error > LINEAR
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fit(sizes: impl Iterator<Item = u32>, exponent: f64, noise: f64) -> Option<Growth> {
        let mut random = fastrand::Rng::with_seed(1);
        Growth::fit(
            sizes
                .map(|size| (size, (f64::from(size).powf(exponent) * 9.0 * noise.powf(random.f64())) as u64))
                .collect(),
        )
    }

    #[test]
    fn the_exponent_is_found_through_noise() {
        for (exponent, is_superlinear) in [(0.8, false), (1.0, false), (1.4, true), (2.0, true)] {
            let growth = fit((1..60).map(|n| 200 * n), exponent, 2.0).unwrap();
            assert!((growth.exponent - exponent).abs() < 0.1, "{} for {exponent}", growth.exponent);
            assert_eq!(growth.is_superlinear(), is_superlinear);
        }
    }

    #[test]
    fn one_slow_run_is_no_trend() {
        let runs = (1..=8).map(|n| (200 * n, u64::from(n) * if n == 8 { 20_000 } else { 1000 }));
        let growth = Growth::fit(runs.collect()).unwrap();
        assert!(growth.exponent > 1.5 && !growth.is_superlinear());
    }

    #[test]
    fn few_narrow_or_small_sizes_say_nothing() {
        assert!(fit([200, 9000].into_iter().cycle().take(100), 2.0, 1.0).is_none());
        assert!(fit(1000..2000, 2.0, 1.0).is_none());
        assert!(fit(1..200, 2.0, 1.0).is_none());
    }
}
