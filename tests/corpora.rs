//! Each shader of `corpora/` computes in the simulator, in both wave sizes, what plain Rust computes.

#[expect(dead_code, reason = "the outside tests use the rest")]
mod support;

use std::{array, f64::consts::TAU, path::Path};

use half::f16;
use sha2::{Digest, Sha256};
use support::{BOTH_WAVES, Dispatch, Random, assert_close, dot, float};

fn shader(name: &str, groups: [usize; 3]) -> Dispatch {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("corpora/{name}.comp.spv"));
    Dispatch::new(&path, BOTH_WAVES, groups)
}

fn transposed(matrix: &[f32], width: usize) -> Vec<f32> {
    (0..width).flat_map(|column| matrix.iter().skip(column).step_by(width).copied()).collect()
}

#[test]
fn saxpy() {
    let mut random = Random::new();
    let (x, y) = (random.floats(300), random.floats(310));
    let expected: Vec<_> = y.iter().enumerate().map(|(i, y)| x.get(i).map_or(*y, |x| 2.5 * x + y)).collect();
    let dispatch = shader("saxpy", [2, 1, 1]).push(&[x.len(), float(2.5)]).buffer(0, &x).buffer(1, &y);
    dispatch.expect_close("0:1", &expected, 1e-6);
}

#[test]
fn reduce() {
    let values: Vec<i32> = Random::new().dwords(1000).into_iter().map(|value| value as i32 >> 12).collect();
    let expected = [values.iter().sum(), *values.iter().min().unwrap(), *values.iter().max().unwrap()];
    let dispatch = shader("reduce", [3, 1, 1]).spec(0, 3).buffer(0, &values).buffer(1, &[0, i32::MAX, i32::MIN]);
    dispatch.expect_exactly("0:1", &expected.map(i32::cast_unsigned));
}

#[test]
fn prefix_sum() {
    let (width, rows) = (700, 2);
    let values = Random::new().dwords(width * rows);
    let mut expected = values.clone();
    for i in (0..expected.len()).filter(|i| i % width > 0) {
        expected[i] = expected[i].wrapping_add(expected[i - 1]);
    }
    shader("prefix_sum", [rows, 1, 1]).push(&[width]).buffer(0, &values).expect_exactly("0:0", &expected);
}

#[test]
fn histogram() {
    let pixels = Random::new().dwords(3000);
    let mut bins = [0; 256];
    for [r, g, b, _] in pixels.iter().map(|pixel| pixel.to_le_bytes().map(usize::from)) {
        bins[(54 * r + 183 * g + 19 * b) >> 8] += 1;
    }
    let dispatch = shader("histogram", [3, 1, 1]).push(&[pixels.len()]).buffer(0, &pixels).buffer(1, &[0u32; 256]);
    dispatch.expect_exactly("0:1", &bins);
}

#[test]
fn transpose() {
    let (width, height) = (37, 21);
    let matrix = Random::new().floats(width * height);
    let dispatch = shader("transpose", [3, 2, 1]).push(&[width, height]).buffer(0, &matrix).output(1, matrix.len());
    dispatch.expect_close("0:1", &transposed(&matrix, width), 0.0);
}

#[test]
fn matmul() {
    let (m, n, k) = (45, 70, 37);
    let mut random = Random::new();
    let (a, b) = (random.floats(m * k), random.floats(k * n));
    let columns = transposed(&b, n);
    let expected: Vec<_> = a.chunks(k).flat_map(|row| columns.chunks(k).map(|column| dot(row, column))).collect();
    let dispatch = shader("matmul", [2, 1, 1]).push(&[m, n, k]).buffer(0, &a).buffer(1, &b).output(2, m * n);
    dispatch.expect_close("0:2", &expected, 1e-5);
}

#[test]
fn nbody() {
    let (count, time_step, softening) = (100, 0.01, 0.05);
    let mut random = Random::new();
    let (bodies, velocities) = (random.floats(4 * count), random.floats(4 * count));
    let mut expected = velocities.clone();
    for (body, velocity) in bodies.chunks(4).zip(expected.chunks_mut(4)) {
        for other in bodies.chunks(4) {
            let offset: [f32; 3] = array::from_fn(|axis| other[axis] - body[axis]);
            let pull = other[3] / (dot(&offset, &offset) + softening).powf(1.5);
            velocity.iter_mut().zip(offset).for_each(|(speed, offset)| *speed += offset * pull * time_step);
        }
    }
    let dispatch = shader("nbody", [2, 1, 1]).push(&[count, float(time_step), float(softening)]);
    dispatch.buffer(0, &bodies).buffer(1, &velocities).expect_close("0:1", &expected, 1e-4);
}

#[test]
fn bitonic_sort() {
    let keys = Random::new().dwords(512);
    for pairs in [16, 128] {
        let mut expected = keys.clone();
        expected.chunks_mut(2 * pairs).for_each(<[u32]>::sort_unstable);
        let dispatch = shader("bitonic_sort", [keys.len() / (2 * pairs), 1, 1]).spec(0, pairs);
        dispatch.buffer(0, &keys).expect_exactly("0:0", &expected);
    }
}

#[test]
fn mandelbrot() {
    let (left, top, spacing, width, most_turns) = (-2.1f64, -1.2f64, 0.13f64, 24, 60);
    let escape = |pixel: u32| {
        let point = (left + f64::from(pixel % width) * spacing, top + f64::from(pixel / width) * spacing);
        let orbit =
            std::iter::successors(Some((0.0, 0.0)), |(x, y)| Some((x * x - y * y + point.0, 2.0 * x * y + point.1)));
        orbit.take(most_turns as usize).take_while(|(x, y): &(f64, f64)| x * x + y * y <= 4.0).count() as u32
    };
    let expected: Vec<_> = (0..width * 16).map(escape).collect();
    let view = [left.to_bits(), top.to_bits(), spacing.to_bits(), u64::from(width) | most_turns << 32];
    shader("mandelbrot", [3, 2, 1]).file("--push", &view).output(0, expected.len()).expect_exactly("0:0", &expected);
}

#[test]
fn sparse_matvec() {
    let mut random = Random::new();
    let x = random.floats(50);
    let (mut starts, mut elements, mut expected) = (vec![0], Vec::new(), Vec::new());
    for length in random.dwords(100).into_iter().map(|length| length as usize % 9) {
        let columns: Vec<_> = random.dwords(length).into_iter().map(|column| column % x.len() as u32).collect();
        let values = random.floats(length);
        expected.push(columns.iter().zip(&values).map(|(&column, value)| value * x[column as usize]).sum());
        elements.extend(columns.into_iter().zip(values).map(|(column, value)| [column, value.to_bits()]));
        starts.push(elements.len() as u32);
    }
    let dispatch = shader("sparse_matvec", [2, 1, 1]).push(&[0, 0, 0, 0, expected.len()]);
    let dispatch = dispatch.file("--address=push+0", &starts).file("--address=push+8", &elements);
    dispatch.buffer(0, &x).output(1, expected.len()).expect_close("0:1", &expected, 1e-5);
}

#[test]
fn layer_norm() {
    let (width, rows, epsilon) = (301, 2, 1e-5);
    let mut random = Random::new();
    let ((value_bits, values), (column_bits, columns)) = (random.halves(width * rows), random.halves(2 * width));
    let mut expected = Vec::new();
    for row in values.chunks(width) {
        let mean = row.iter().sum::<f32>() / width as f32;
        let deviation = (dot(row, row) / width as f32 - mean * mean + epsilon).sqrt();
        expected.extend(
            row.iter().zip(columns.chunks(2)).map(|(x, column)| (x - mean) / deviation * column[0] + column[1]),
        );
    }
    let dispatch = shader("layer_norm", [rows, 1, 1]).push(&[width, float(epsilon)]);
    for (label, bits) in dispatch.buffer(0, &value_bits).buffer(1, &column_bits).results("0:0") {
        let found: Vec<_> = bits.into_iter().map(|bits| f16::from_bits(bits).to_f32()).collect();
        assert_close(&label, &found, &expected, 4e-3);
    }
}

#[test]
fn fft() {
    let size = 128;
    let signal = Random::new().floats(2 * 2 * size);
    let term = |block: &[f32], frequency: usize| {
        let sum = block.chunks(2).enumerate().fold([0.0; 2], |[real, imaginary], (time, z)| {
            let (sin, cos) = (-TAU * (frequency * time) as f64 / size as f64).sin_cos();
            let (x, y) = (f64::from(z[0]), f64::from(z[1]));
            [real + x * cos - y * sin, imaginary + x * sin + y * cos]
        });
        sum.map(|part| part as f32)
    };
    let expected: Vec<_> = signal.chunks(2 * size).flat_map(|block| (0..size).flat_map(|k| term(block, k))).collect();
    shader("fft", [2, 1, 1]).buffer(0, &signal).expect_close("0:0", &expected, 1e-4);
}

#[test]
fn sha256() {
    let messages = Random::new().dwords(16 * 70);
    let digests: Vec<u8> =
        messages.chunks(16).flat_map(|message| Sha256::digest(bytemuck::cast_slice(message))).collect();
    let expected: Vec<u32> = bytemuck::pod_collect_to_vec(&digests);
    shader("sha256", [2, 1, 1]).buffer(0, &messages).output(1, expected.len()).expect_exactly("0:1", &expected);
}

#[test]
fn frustum_cull() {
    let count = 150;
    let mut random = Random::new();
    let (planes, mut objects) = (random.floats(6 * 4), random.floats(20 * count));
    objects.chunks_mut(20).for_each(|object| object[19] = object[19].abs());
    let is_visible = |&index: &u32| {
        let (matrix, sphere) = objects[20 * index as usize..][..20].split_at(16);
        let rows = transposed(matrix, 4);
        let centre: Vec<_> = rows.chunks(4).map(|row| dot(&row[..3], sphere) + row[3]).collect();
        let scale = matrix.chunks(4).take(3).map(|axis| dot(&axis[..3], axis).sqrt()).fold(0.0, f32::max);
        planes.chunks(4).all(|plane| dot(plane, &centre) >= -sphere[3] * scale)
    };
    let expected: Vec<u32> = (0..count as u32).filter(is_visible).collect();
    assert!((10..count - 10).contains(&expected.len()));
    let dispatch = shader("frustum_cull", [3, 1, 1]).buffer(0, &planes).buffer(1, &objects);
    for (label, found) in dispatch.buffer(2, &vec![0u32; 1 + count]).results::<u32>("0:2") {
        let mut indices = found[1..][..found[0] as usize].to_vec();
        indices.sort_unstable();
        assert_eq!(indices, expected, "{label}");
    }
}

#[test]
fn blend_layers() {
    let (pixels, modes) = (128, [0, 2, 1, 3]);
    let mut random = Random::new();
    let mut dispatch = shader("blend_layers", [2, 1, 1]).push(&[&[modes.len()][..], &modes].concat());
    let mut expected = [0.0, 0.0, 0.0, 1.0f32].repeat(pixels);
    for (index, mode) in modes.into_iter().enumerate() {
        let layer = random.dwords(pixels);
        for (colour, pixel) in expected.chunks_mut(4).zip(&layer) {
            let [r, g, b, alpha] = pixel.to_le_bytes().map(|byte| f32::from(byte) / 255.0);
            for (below, above) in colour.iter_mut().zip([r, g, b]) {
                let blends = [above, *below * above, *below + above - *below * above, (*below - above).abs()];
                *below += (blends[mode] - *below) * alpha;
            }
        }
        dispatch = dispatch.file(&format!("--buffer=0:0:{index}"), &layer);
    }
    dispatch.file("--buffer=1:0", &vec![0u32; 4 * pixels]).expect_close("1:0", &expected, 1e-5);
}

#[test]
fn range_query() {
    fn plant(tree: &mut [[i32; 4]], node: usize, points: &mut [[i32; 4]], axis: usize) {
        points.sort_unstable_by_key(|point| point[axis]);
        let (before, [[x, y, z, _], after @ ..]) = points.split_at_mut(points.len() / 2) else { return };
        tree[node] = [*x, *y, *z, axis as i32];
        plant(tree, 2 * node + 1, before, (axis + 1) % 3);
        plant(tree, 2 * node + 2, after, (axis + 1) % 3);
    }
    let radius = 70;
    let mut random = Random::new();
    let mut points = |count| random.dwords(count).into_iter().map(|bits| bits.to_le_bytes().map(i32::from)).collect();
    let (mut cloud, queries): (Vec<_>, Vec<_>) = (points(127), points(128));
    let mut tree = cloud.clone();
    plant(&mut tree, 0, &mut cloud, 0);
    let is_near = |a: &[i32; 4], b: &[i32; 4]| (0..3).map(|i| (a[i] - b[i]).pow(2)).sum::<i32>() <= radius * radius;
    let expected: Vec<_> = queries.iter().map(|a| cloud.iter().filter(|b| is_near(a, b)).count() as u32).collect();
    let dispatch = shader("range_query", [2, 1, 1]).push(&[radius as usize]).buffer(0, &tree).buffer(1, &queries);
    dispatch.output(2, queries.len()).expect_exactly("0:2", &expected);
}
