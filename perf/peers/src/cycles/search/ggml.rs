//! Calls of llama.cpp's kernels with true shapes. Push constants stand in the order of each kernel's own block.

use wavesmith::sim::Binding;
use wavesmith::workload::{Interface, Rules};

use crate::scene::inputs::Inputs;

#[derive(Clone, Default)]
pub struct Call {
    pub groups: [u32; 3],
    push: String,
    /// Buffers that start with these integers.
    indices: Vec<(u32, Vec<u32>)>,
    /// Floats are at most this large. Quantized weights multiply them by up to some thousands.
    amplitude: f32,
    /// Floats are positive.
    positive: bool,
    array_bytes: u32,
}

fn call(groups: [u32; 3], push: String) -> Call {
    Call { groups, push, amplitude: 1.0, array_bytes: 1 << 18, ..Call::default() }
}

impl Call {
    fn with(mut self, binding: u32, values: impl IntoIterator<Item = u32>) -> Self {
        self.indices.push((binding, values.into_iter().collect()));
        self
    }

    fn small(self) -> Self {
        Self { amplitude: 1.0 / 32.0, ..self }
    }

    pub fn inputs(&self, name: &str, interface: &Interface) -> Inputs {
        let floats = if self.positive { self.amplitude / 8.0 } else { -self.amplitude }..self.amplitude;
        let array_bytes = self.array_bytes as usize;
        let rules = Rules { integers: 0..=u32::MAX, floats, array_bytes, ..Rules::default() };
        let mut inputs = Inputs::new(&[interface], &rules);
        for (index, value) in self.push.split_whitespace().enumerate().take(inputs.parameters.len()) {
            inputs.set(index, value.parse().expect("a number"));
        }
        let Inputs { device, resources, .. } = &mut inputs;
        let buffer = |binding| resources.buffer(Binding { set: 0, binding, index: 0 }).ok();
        // Some formats keep floats in integers. For each: the size of a block, and the bytes with exponents.
        for (format, bindings, block, exponent, kept, set) in [
            ("mxfp4", 1, 17, 0..1, 0x03, 0x74),
            ("nvfp4", 1, 36, 0..4, 0x1f, 0),
            ("iq1_m", 1, 56, 55..56, 0x8f, 0x20),
            ("_bf16", if name.contains("bf16_f16") { 1 } else { 2 }, 2, 1..2, 0x81, 0x3e),
        ] {
            for buffer in (0..bindings).filter(|_| name.contains(format)).filter_map(buffer) {
                let exponents =
                    device.bytes_mut(buffer).chunks_exact_mut(block).flat_map(|it| &mut it[exponent.clone()]);
                exponents.for_each(|byte| *byte = *byte & kept | set);
            }
        }
        for (binding, values) in &self.indices {
            if let Some(buffer) = buffer(*binding) {
                device
                    .bytes_mut(buffer)
                    .iter_mut()
                    .zip(values.iter().flat_map(|it| it.to_le_bytes()))
                    .for_each(|(to, from)| *to = from);
            }
        }
        inputs
    }
}

/// The multiplier and the shift with which the kernels divide by a number.
fn magic(by: u32) -> (u64, u32) {
    let shift = by.next_power_of_two().ilog2();
    ((((1 << shift) - u64::from(by)) << 32) / u64::from(by) + 1, shift)
}

fn divisor(by: u32) -> String {
    format!("{} {}", magic(by).0, magic(by).1)
}

/// The strides of a dense tensor, in blocks of so many elements.
fn strides([x, y, z, _]: [u32; 4], block: u32) -> String {
    format!("1 {} {} {}", x / block, x * y / block, x * y * z / block)
}

fn tensor(sizes @ [x, y, z, w]: [u32; 4], block: u32) -> String {
    format!("{x} {y} {z} {w} {}", strides(sizes, block))
}

fn count(sizes: [u32; 4]) -> u32 {
    sizes.iter().product()
}

fn unary(from: [u32; 4], to: [u32; 4], blocks: [u32; 2], parameters: &str) -> String {
    let divisors = |[x, y, z, _]: [u32; 4]| {
        let [a, b, c] = [x * y * z, x * y, x].map(magic);
        format!("{} {} {} {}", a.0, b.0, c.0, a.1 | b.1 << 8 | c.1 << 16)
    };
    let tensors = format!("{} {}", tensor(from, blocks[0]), tensor(to, blocks[1]));
    format!("{} {tensors} 0 {parameters} {} {}", count(to), divisors(from), divisors(to))
}

fn binary(elements: u32, [a, b, d]: [[u32; 4]; 3], [from, to]: [u32; 2], parameters: &str) -> String {
    format!("{elements} {} {} {} 0 {parameters}", tensor(a, from), tensor(b, 1), tensor(d, to))
}

/// The elements in a block of the format that a name has.
fn block_size(name: &str) -> u32 {
    let formats = [("_k", 256), ("iq4_nl", 32), ("iq", 256), ("tq", 256), ("q1_0", 128), ("q2_0", 64), ("nvfp4", 64)];
    let mut formats = formats.into_iter().chain([("mxfp4", 32), ("_q", 32)]);
    formats.find(|(format, _)| name.contains(format)).map_or(1, |(_, size)| size)
}

/// The number after a prefix, such as `_hs`.
fn number_after(name: &str, prefix: &str) -> Option<u32> {
    name.match_indices(prefix).find_map(|(at, _)| name[at + prefix.len()..].split(['_', 'x', '.']).next()?.parse().ok())
}

fn matmul(name: &str) -> Vec<Call> {
    let sides = |part: &str| part.split_once('x').and_then(|(m, n)| m.parse().ok().zip(n.parse().ok()));
    let (high, wide): (u32, u32) = name.split(['_', '.']).find_map(sides).unwrap_or((32, 32));
    let (edge, k) = (if name.contains("aligned") { 0 } else { 3 }, 256);
    if !name.contains("_id") {
        let (m, n) = (128 - edge, wide.max(64) - edge);
        let push = format!("{m} {n} {k} {k} {k} {m} {} {} {} 0 1 {k} 1 1 1 1", m * k, n * k, m * n);
        return vec![call([m.div_ceil(high), n.div_ceil(wide), 1], push).small()];
    }
    // Each token uses both of two experts.
    let (m, tokens) = (64 - edge, 64 - edge);
    let variant = |is_hoisted: u32| {
        let push = format!("{m} 2 {k} {k} {k} {m} {} {k} {} 2 {tokens} 2 1 2 {is_hoisted}", m * k, 2 * m);
        let rows = (0..2).flat_map(|expert| (0..tokens).map(move |token| (token << 16) | ((token + expert) % 2)));
        (call([m.div_ceil(high), tokens.div_ceil(wide), 2], push).small())
            .with(3, (0..2 * tokens).map(|index| (index / 2 + index) % 2))
            .with(4, [tokens, tokens, 0, tokens, 2 * tokens].into_iter().chain(rows))
    };
    vec![variant(0), variant(1)]
}

fn matvec(name: &str) -> Vec<Call> {
    let vectors = number_after(name, "_n").unwrap_or(1);
    let group = number_after(name, "_wg").unwrap_or(64);
    // A lane takes 4 to 32 columns in a turn. The kernels have loops of four, two and one turn, and other code for a
    // last workgroup with fewer rows, and for plain rows that are not aligned.
    let ragged = |columns: u32| 7 * group * columns + 256;
    let shapes = match block_size(name) {
        1 => [(4096, 15), (ragged(4), 3), (ragged(4) + 3, 3), (ragged(4) - 255, 3)],
        _ => [(4096, 15), (ragged(8), 9), (ragged(16), 5), (ragged(32), 5)],
    };
    let variant = |(width, rows): (u32, u32)| {
        let last = if name.contains("_id") { "1 1 0 1" } else { "0 1 1 1 1" };
        let push = format!("{width} {width} {width} {rows} {} {width} {rows} 15 {last}", width * rows);
        let array_bytes = width * (4 * vectors).max(rows * if block_size(name) == 1 { 4 } else { 2 });
        Call { array_bytes, ..call([rows, 1, 1], push).small().with(5, [0]) }
    };
    shapes.map(variant).into()
}

fn attention(name: &str) -> Vec<Call> {
    let (head, rows) = (number_after(name, "_hs").unwrap_or(64), number_after(name, "_br").unwrap_or(1));
    let (heads, keys, queries) = (2, 128, rows.max(2) - 1);
    let variant = |splits: u32, sinks: u32| {
        let row = head / block_size(name);
        let cache = format!("{row} {0} {0}", keys * head * 2);
        let query = format!("{head} {} {}", 4 * head * queries, 4 * head * queries * heads);
        let sizes = format!("{queries} {keys} {heads} {queries} 1 {heads} 1 1 1 1 1 {queries} 1 1");
        let push = format!("{sizes} {query} {cache} {cache} 0.25 0 0 {} 1 1 1 {} {splits}", sinks << 24, keys / splits);
        let amplitude = if block_size(name) == 1 { 1.0 } else { 0.125 };
        Call { amplitude, ..call([splits, heads, 1], push).with(6, [0; 64]) }
    };
    vec![variant(1, 1), variant(2, 0)]
}

fn rope(mode: u32, extrapolates: u32) -> String {
    format!(
        "{mode} 16 96 0 0.5 10000 {extrapolates} 1 4 40 0.8 1 16 16 16 0 {extrapolates} 0 0 128 4 4 128 512 2048 128 512 2048 0 0"
    )
}

/// Calls for the kernel of this name, the most usual first; none if we know no shape for it.
pub fn calls(name: &str, [width, height, _]: [u32; 3]) -> Vec<Call> {
    const ROWS: u32 = 16;
    const MATRIX: [u32; 4] = [512, ROWS, 1, 1];
    const SQUARES: [u32; 4] = [64, 64, 2, 1];
    const ALL: u32 = 512 * ROWS;
    let is = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    let block = block_size(name);
    let one = |groups, push: &str| vec![call(groups, push.into())];
    let each = |groups, pushes: &[String]| pushes.iter().map(|push| call(groups, push.clone())).collect::<Vec<_>>();
    // Kernels that take one element for each invocation count a row of workgroups as 512 elements.
    let (by_element, by_row) = ([512u32.div_ceil(width), ROWS, 1], [ROWS, 1, 1]);
    let shuffled = || (0..ROWS).map(|row| row * 7 % ROWS);
    match () {
        _ if is(&["matmul"]) => matmul(name),
        _ if is(&["mul_mat_vec_nc"]) => {
            [1024, 1001].map(|k| call([1, 16, 2], format!("{k} 16 {k} {} {k} 1 2 0 0 0 0 0 3", 16 * k))).into()
        }
        _ if is(&["mul_mat_vec"]) => matvec(name),
        _ if is(&["flash_attn"]) => attention(name),
        _ if is(&["dequant_f32"]) => one([ALL / 16 / width, 1, 1], &format!("{ROWS} 512 512 512 {ALL}")),
        _ if is(&["dequant"]) => one([8, 1, 1], &format!("128 512 512 512 {}", 8 * ALL)),
        _ if is(&["get_rows"]) => {
            let push = binary(ALL, [MATRIX, [ROWS, 1, 1, 1], MATRIX], [block, 1], "0 0 0");
            vec![call([1, ROWS, 1], push).with(1, shuffled())]
        }
        _ if is(&["set_rows"]) => {
            let push = binary(ALL, [MATRIX, [ROWS, 1, 1, 1], MATRIX], [1, block], "0 0 0");
            let words = if name.contains("i64") { 2 } else { 1 };
            let rows = shuffled().flat_map(|row| [row, 0].into_iter().take(words));
            vec![call([ALL.div_ceil(block * width), 1, 1], push).with(1, rows)]
        }
        _ if is(&["cpy_f32_q"]) => one([ALL / block / 32, 1, 1], &unary(MATRIX, MATRIX, [1, block], "0 0 0 0")),
        _ if is(&["cpy_q"]) => one([16, ROWS, 1], &unary(MATRIX, MATRIX, [block, 1], "0 0 0 0")),
        _ if is(&["cpy_transpose"]) => one([2, 2, 2], &unary([64, 2, 64, 1], [64, 2, 64, 1], [1, 1], "0 0 0 0")),
        _ if is(&["repeat"]) => one(by_element, &unary([128, 4, 1, 1], MATRIX, [1, 1], "0 0 0 0")),
        _ if is(&["diag_f"]) => one(by_element, &unary([64, 1, 2, 1], SQUARES, [1, 1], "0 0 0 0")),
        _ if is(&["tri_"]) => one(by_element, &unary(SQUARES, SQUARES, [1, 1], "0 0 0 0")),
        // Its shifts are packed in the bits of two floats. This is 0x80008000.
        _ if is(&["roll"]) => one(by_element, &unary(MATRIX, MATRIX, [1, 1], "-4.5918e-41 -4.5918e-41 0 0")),
        _ if is(&["l2_norm"]) => one(by_row, &unary(MATRIX, MATRIX, [1, 1], "1e-6 0 0 0")),
        _ if is(&["abs", "contig_cpy", "cpy", "floor", "gelu", "leaky", "log_", "scale", "sqr", "xielu"]) => {
            let push = unary(MATRIX, MATRIX, [1, 1], "0.5 0.25 0.75 -0.01");
            let ragged = push.replacen(&ALL.to_string(), &(ALL - 200).to_string(), 1);
            let groups = if is(&["contig"]) { [1, ROWS, 1] } else { by_element };
            vec![Call { amplitude: 4.0, positive: is(&["log_"]), ..call(groups, ragged) }]
        }
        _ if is(&["add_id"]) => vec![call([4, 4, 1], "512 4 512 2048 512 4".into()).with(2, shuffled())],
        _ if is(&["acc_"]) => {
            one([ALL / width, 1, 1], &binary(ALL, [MATRIX, [256, 8, 1, 1], MATRIX], [1, 1], "0 0 520"))
        }
        _ if is(&["concat"]) => {
            let half = [256, ROWS, 1, 1];
            one(by_element, &binary(ALL, [half, half, MATRIX], [1, 1], "0 0 0"))
        }
        _ if is(&["out_prod"]) => {
            one(by_element, &binary(4096, [[64, 16, 1, 1], [64, 16, 1, 1], [64, 64, 1, 1]], [1, 1], "0 0 0"))
        }
        _ if is(&["solve_tri"]) => {
            let (sides, diagonal) =
                ([32, 64, 2, 1], (0..2 * 64 * 64).map(|at| if at % 4096 % 65 == 0 { 2.0 } else { 0.01f32 }));
            vec![
                call([2, 1, 1], binary(0, [SQUARES, sides, sides], [1, 1], "0 0 0"))
                    .with(0, diagonal.map(f32::to_bits)),
            ]
        }
        _ if is(&["rms_norm_mul_add"]) => {
            let push = binary(2048, [[2048, 1, 1, 1]; 3], [1, 1], "1e-5 0 100");
            vec![Call { positive: true, ..call([2048 / width, 1, 1], push) }]
        }
        _ if is(&["rms_norm_mul_rope"]) => {
            let variant = |(columns, mode)| {
                let sizes = [columns, 4, 4, 1];
                let push = binary(count(sizes), [sizes, [columns, 1, 1, 1], sizes], [1, 1], "1e-5 0 0");
                Call { positive: true, ..call([4, 4, 1], format!("{push} {}", rope(mode, 1))).with(3, shuffled()) }
            };
            [(128, 0), (128, 2)].map(variant).into()
        }
        _ if is(&["add", "sub", "mul_f", "div"]) => {
            one([1, ROWS, 1], &binary(8100, [[100, 9, 3, 3]; 3], [1, 1], "0 0 1"))
        }
        _ if is(&["multi_add"]) => {
            one([1, ROWS, 1], &format!("512 {ROWS} 1 1 {} 1", vec![strides(MATRIX, 1); 12].join(" ")))
        }
        _ if is(&["geglu", "reglu", "swiglu"]) => {
            let [wide, dense] = [[1024, ROWS, 1, 1], MATRIX].map(|sizes| strides(sizes, 1));
            let divisors = [ALL, ALL, 512].map(divisor).join(" ");
            each(
                by_element,
                &[2, 0, 1]
                    .map(|mode| format!("{ALL} 1024 512 {mode} 1.7 7 {wide} {dense} {dense} {ROWS} 1 0 {divisors}")),
            )
        }
        _ if is(&["rope"]) => {
            let variant = |on| Call {
                positive: true,
                ..call([16, 64u32.div_ceil(height), 1], rope(0, on)).with(1, (0..16).map(|at| 3 * at))
            };
            vec![variant(0), variant(1)]
        }
        _ if is(&["soft_max_f", "soft_max_large"]) => {
            let variant = |columns: u32| {
                let rows = (ALL / columns).clamp(1, ROWS);
                let groups = if is(&["soft_max_f"]) { [rows, 1, 1] } else { [columns.div_ceil(4 * width), rows, 1] };
                call(groups, format!("{columns} {rows} {columns} {rows} 1 1 1 {columns} 0 0 3 1 0.5 0.7 1 {rows} 1"))
            };
            [1000, 32 * width, 16 * width, 8 * width, 17000, 4 * width].map(variant).into()
        }
        _ if is(&["argmax", "cross_entropy", "rms_norm_back", "soft_max_back"]) => {
            one(by_row, &format!("500 {ROWS} 0.5 0 0 0"))
        }
        _ if is(&["arange", "fill", "silu_back"]) => one(by_element, &format!("{ALL} 1 0.5 0.25 0 0")),
        _ if is(&["opt_step"]) => vec![Call { positive: true, ..call(by_element, format!("{ALL} 1 0 0 0 0")) }],
        _ if is(&["count_equal"]) => {
            vec![
                call(by_row, format!("{ALL} 1 0 0 0 0"))
                    .with(0, (0..ALL).map(|at| at % 3))
                    .with(1, (0..ALL).map(|at| at % 5)),
            ]
        }
        _ if is(&["argsort"]) => {
            let push = |columns, order| format!("{columns} {width} {} 2 {order} 0 0 0 0", width.ilog2());
            each([1, 2, 1], &[push(width, 0), push(width - 24, 1)])
        }
        _ if is(&["cumsum", "sum_rows"]) => {
            let groups = if is(&["cumsum_multi"]) { [1000u32.div_ceil(width), 8, 1] } else { [8, 1, 1] };
            one(groups, &format!("1000 8 1 1000 8000 8000 1000 8000 8000 1 0 {0} {0}", divisor(8)))
        }
        _ if is(&["count_experts"]) => {
            let variant = |groups, hoists| call([groups, 1, 1], format!("4 200 1 4 0 8 {hoists} {}", divisor(4)));
            [variant(8, 0), variant(1, 1)].map(|call| call.with(0, (0..800).map(|at| at * 5 % 8))).into()
        }
        _ if is(&["conv2d_dw"]) => one(by_element, &format!("{ALL} 2 16 16 16 16 16 3 3 1 1 1 1 1 1")),
        _ if is(&["conv2d"]) => {
            let push =
                format!("120 8 1 15 15 15 15 3 9 72 15 225 1800 15 225 27000 {} {} 0 0 0", divisor(15), divisor(225));
            vec![call([1, 2, 1], push).small()]
        }
        _ if is(&["col2im"]) => one([256u32.div_ceil(width), 8, 1], "256 8 32 128 4 2 1"),
        _ if is(&["im2col_3d"]) => {
            one([1, 8, 16], "1 8 64 128 1 1 1 1 1 1 1 1 1 8 8 2 8 3 8 27 9 216 16 16 27648 13824 1728 0")
        }
        _ if is(&["im2col"]) => one([1, 8, 8], "4096 64 64 8 8 8 8 3 3 8 576 1 1 1 1 1 1 64"),
        _ if is(&["pool1d"]) => {
            each([ALL / width, 1, 1], &[0, 1].map(|op| format!("1024 512 {ROWS} {ALL} {op} 3 2 1")))
        }
        _ if is(&["pool2d"]) => {
            each([ALL / width, 1, 1], &[0, 1].map(|op| format!("32 32 16 16 32 {ALL} {op} 3 3 2 2 1 1")))
        }
        _ if is(&["pad_"]) => {
            let tensors = format!("{} {}", tensor([500, 14, 1, 1], 1), tensor(MATRIX, 1));
            each(by_element, &[0, 1].map(|wraps| format!("{ALL} {tensors} 0 {wraps} 5 7 1 1 0 0 0 0")))
        }
        _ if is(&["upscale"]) => {
            one(by_element, &format!("{ALL} 0 0 256 8 1 256 2048 2048 512 {ROWS} 1 1 2 2 1 1 0.5"))
        }
        _ if is(&["diag_mask"]) => one([ROWS, 512 / height, 1], "512 16 500"),
        _ if is(&["timestep"]) => one([1, ROWS, 1], "512 511 10000"),
        _ if is(&["split_k_reduce"]) => {
            one([8, 1, 1], &format!("{} 4", ALL - 4)).into_iter().chain(one([8, 1, 1], "8001 4")).collect()
        }
        _ if is(&["quantize_q8_1"]) => one([16, 1, 1], &format!("{ALL} {}", ALL / 128)),
        _ if is(&["fwht"]) => one([4, 1, 1], "16 0 0 0.125"),
        _ if is(&["rwkv"]) => vec![call([4, 1, 1], "2 8 128 2".into()).small()],
        _ if is(&["gated_delta"]) => [1, 2]
            .map(|snapshots| {
                call([2, 1, 16], format!("2 4 1 1024 128 256 1024 128 256 1024 1 2 8 2 1 0.1 {snapshots}")).small()
            })
            .into(),
        _ if is(&["ssm_scan"]) => {
            vec![
                call([16, 1, 1], "8192 32768 256 2048 16 128 4 512 4096 512 4096 2048 4 16 1 8 1 1".into())
                    .with(6, [0]),
            ]
        }
        _ if is(&["topk_moe"]) => each(
            [4, 1, 1],
            &[(0, 0), (1, 1), (2, 0), (3, 1)].map(|(gate, bias)| format!("16 64 8 0.001 100 {gate} {bias} 1 2 0")),
        ),
        _ if is(&["topk_radix"]) => one([1, 2, 1], "4000 64 2 1 1 1"),
        _ if is(&["fa_sparse"]) => {
            // Of each eight halves of the mask, six are minus infinity.
            vec![
                call([4, 1, 1], "2048 4 1 2048 8192 8192 600".into())
                    .with(0, (0..4096).map(|at| 0xfc00_fc00 * (at % 4).min(1))),
            ]
        }
        _ if is(&["dsv4_hc_comb"]) => one([4, 1, 1], "32 1 24 1 1 1 4 16 0 0 0 0 1e-6 4"),
        _ if is(&["dsv4_hc_post"]) => {
            one([512 / width, 4, 1], "512 4 1 512 1 512 2048 1 4 1 4 16 1 512 2048 0 0 0 0 0 1 0.5 2")
        }
        _ if is(&["dsv4_hc_pre"]) => one([512 / width, 8, 1], "512 8 1 512 2048 1 4 32 1 512 0 0 0 0.5"),
        _ => Vec::new(),
    }
}
