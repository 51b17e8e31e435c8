//! Atomic operations on buffers, shared memory and device addresses.

use super::scalar::Ty::Signed;
use super::scalar::{Domain, F32, F64, I32, Ty, U32, U64};
use super::shader::Shader;
use super::table::instruction;
use fastrand::Rng;
use std::fmt::Write;

const INVOCATIONS: usize = 100;
const CELLS: usize = 4;
/// Each form of each operation has its cells, then what each invocation got back.
const REGION: usize = CELLS + INVOCATIONS;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Storage {
    Buffer,
    Shared,
    Address,
}

/// GLSL on `CELL` and the operand `a`, and the new value of a cell.
struct Operation {
    glsl: &'static str,
    apply: fn(i128, i128) -> i128,
    commutes: bool,
}

const fn commuting(glsl: &'static str, apply: fn(i128, i128) -> i128) -> Operation {
    Operation { glsl, apply, commutes: true }
}

/// The first four exist for floats too.
const OPERATIONS: [Operation; 11] = [
    commuting("atomicAdd(CELL, a)", |cell, a| cell + a),
    commuting("atomicMin(CELL, a)", i128::min),
    commuting("atomicMax(CELL, a)", i128::max),
    Operation { glsl: "atomicExchange(CELL, a)", apply: |_, a| a, commutes: false },
    commuting("atomicAnd(CELL, a | ~T(0xf00f))", |cell, a| cell & (a | !0xf00f)),
    commuting("atomicOr(CELL, a & (a >> 7))", |cell, a| cell | a & a >> 7),
    commuting("atomicXor(CELL, a)", |cell, a| cell ^ a),
    commuting("subtract(CELL, 1, 0, a)", |cell, a| cell - a),
    commuting("increment(CELL, 1, 0)", |cell, _| cell + 1),
    commuting("decrement(CELL, 1, 0)", |cell, _| cell - 1),
    Operation {
        glsl: "atomicCompSwap(CELL, a & T(1), (a >> 1) & T(1))",
        apply: |cell, a| if cell == a & 1 { a >> 1 & 1 } else { cell },
        commutes: false,
    },
];

/// A compiler may combine the lanes' operations where the cell is uniform, and has other ones for an unused result.
#[derive(Clone, Copy, Debug)]
struct Form {
    uniform_cell: bool,
    uniform_operand: bool,
    returns: bool,
}

fn cases(ty: Ty) -> Vec<(&'static Operation, Form)> {
    let operations = if ty.is_float() { &OPERATIONS[..4] } else { &OPERATIONS };
    let forms =
        (0..8).map(|bits| Form { uniform_cell: bits & 1 > 0, uniform_operand: bits & 2 > 0, returns: bits > 3 });
    let all = operations.iter().flat_map(|operation| forms.clone().map(move |form| (operation, form)));
    all.filter(|(operation, form)| operation.commutes || form.returns).collect()
}

fn source(ty: Ty, storage: Storage) -> String {
    let cases = cases(ty);
    let mut operations = String::new();
    for (index, (operation, form)) in cases.iter().enumerate() {
        let within = if form.uniform_cell { "gl_WorkGroupID.x".into() } else { format!("id % {CELLS}") };
        let cell = match storage {
            Storage::Buffer => format!("data[{} + {within}]", index * REGION),
            Storage::Shared => format!("cells[{} + {within}]", index * CELLS),
            Storage::Address => format!("pointer.data[{} + {within}]", index * REGION),
        };
        let operand = ty.unpack(if form.uniform_operand { "operands[0]" } else { "operands[id]" });
        let result = if form.returns { format!("data[{} + id] = ", index * REGION + CELLS) } else { String::new() };
        writeln!(operations, "a = {operand}; {result}{};", operation.glsl.replace("CELL", &cell)).unwrap();
    }
    let (count, name) = (cases.len() * CELLS, ty.name());
    let copy =
        |statement| format!("barrier(); for (uint i = id; i < {count}; i += {INVOCATIONS}) {statement}; barrier();");
    let in_buffer = format!("data[i / {CELLS} * {REGION} + i % {CELLS}]");
    let [before, after] = [format!("cells[i] = {in_buffer}"), format!("{in_buffer} = cells[i]")]
        .map(|statement| if storage == Storage::Shared { copy(statement) } else { String::new() });
    let pointer = "layout(buffer_reference) buffer Pointer { T data[]; };
        layout(push_constant) uniform Push { Pointer pointer; };";
    let pointer = if storage == Storage::Address { pointer } else { "" };
    let head = "spirv_by_reference T cell, int scope, int semantics";
    let declarations = instruction("id = 235", "subtract", "T", &[head, "T value"])
        + &instruction("id = 232", "increment", "T", &[head])
        + &instruction("id = 233", "decrement", "T", &[head]);
    format!(
        "#define T {name}
        layout(local_size_x = {INVOCATIONS}) in;
        layout(binding = 0) readonly buffer Operands {{ uint64_t operands[]; }};
        layout(binding = 1) buffer Data {{ T data[]; }};
        shared T cells[{count}];
        {pointer}{declarations}
        void main() {{
            uint id = gl_LocalInvocationIndex;
            {before}
            if (id % 7 != 0) {{ T a; {operations} }}
            {after}
        }}"
    )
}

fn check(ty: Ty, storage: Storage) {
    let mut random = Rng::with_seed(ty.bits().into());
    // Floats are whole, so that their sum does not depend on the order.
    let mut sample = || {
        if ty.is_float() {
            ty.int_bits(random.i128(1..999) * 2 - 999)
        } else {
            Domain::Ordinary(ty).sample(&mut random)
        }
    };
    let operands: Vec<u64> = (0..INVOCATIONS).map(|_| sample()).collect();
    let cases = cases(ty);
    let start = |index: usize| if cases[index / REGION].0.commutes { sample() } else { ty.int_bits(index as i128 % 2) };
    let initial: Vec<u64> = (0..cases.len() * REGION).map(start).collect();
    let width = ty.bits() as usize / 8;
    let bytes: Vec<u8> = initial.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(width)).collect();

    let shader = Shader::glsl(&format!("atomics-{storage:?}-{}", ty.name()), &source(ty, storage));
    let mut dispatch = shader.dispatch(1).buffer(0, &operands).buffer(1, &bytes);
    if storage == Storage::Address {
        dispatch = dispatch.same_file("--address=push+0").push(&[0, 0]);
    }
    for (label, bytes) in dispatch.results::<u8>("0:1") {
        let element = |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let found: Vec<u64> = bytes.chunks(width).map(element).collect();
        for (((operation, form), found), initial) in cases.iter().zip(found.chunks(REGION)).zip(initial.chunks(REGION))
        {
            let apply = |cell, id: usize| {
                ty.int_bits((operation.apply)(
                    ty.int(cell),
                    ty.int(operands[if form.uniform_operand { 0 } else { id }]),
                ))
            };
            for cell in 0..CELLS {
                let users =
                    (0..INVOCATIONS).filter(|id| id % 7 != 0 && cell == if form.uniform_cell { 0 } else { id % CELLS });
                let context = format!("{label}: cell {cell} of `{}`, {form:?}", operation.glsl);
                if operation.commutes {
                    assert_eq!(found[cell], users.clone().fold(initial[cell], apply), "{context}");
                }
                if form.returns {
                    // In any order of the operations, each value that is written is read once, or is the last.
                    let (mut written, mut read) = (vec![initial[cell]], vec![found[cell]]);
                    written.extend(users.clone().map(|id| apply(found[CELLS + id], id)));
                    read.extend(users.map(|id| found[CELLS + id]));
                    written.sort_unstable();
                    read.sort_unstable();
                    assert_eq!(read, written, "{context}");
                }
            }
        }
    }
}

macro_rules! tests {
    ($($name:ident: $storage:ident, $types:expr;)*) => {$(
        #[test]
        fn $name() {
            $types.into_iter().for_each(|ty| check(ty, Storage::$storage));
        }
    )*};
}

tests! {
    integers_in_buffers: Buffer, [U32, I32, U64, Signed(64)];
    integers_in_shared_memory: Shared, [U32, I32, U64, Signed(64)];
    integers_at_device_addresses: Address, [U32, I32, U64, Signed(64)];
    floats_in_buffers: Buffer, [F32];
    floats_in_shared_memory: Shared, [F32];
    floats_at_device_addresses: Address, [F32];
    doubles_in_buffers: Buffer, [F64];
    doubles_in_shared_memory: Shared, [F64];
    doubles_at_device_addresses: Address, [F64];
}
