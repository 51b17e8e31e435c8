//! How a shader reaches its data: constants, descriptors, addresses, pointers, and the bounds of buffers.

use super::shader::{MIX_IN, Shader, UNTOUCHED, expect_y, mix_in};
use crate::support::{Dispatch, Random};

#[test]
fn push_constants_of_every_width_and_by_dynamic_index() {
    let declarations = "layout(push_constant) uniform Push {
        uint8_t tiny; int8_t negative; uint16_t small; uint plain; uint64_t wide; uvec3 triple; uint table[25];
    };";
    let main =
        "y[id] = table[x[id] % 25] ^ (table[x[group] % 25] + int(tiny) * negative + small + plain) ^ uint(wide >> 20)
        ^ triple[id % 3];";
    let mut random = Random::new();
    let (x, mut push) = (random.dwords(128), random.dwords(32));
    push[0] = 0xbeef_fd90;
    let table = |index: usize| push[7 + x[index] as usize % 25];
    let y = (0..128).map(|id| {
        let sum = table(id / 64).wrapping_add_signed(0x90 * -3 + 0xbeef).wrapping_add(push[1]);
        table(id) ^ sum ^ (push[2] >> 20 | push[3] << 12) ^ push[4 + id % 3]
    });
    expect_y(Shader::x_to_y("push", 64, declarations, main).dispatch(2).buffer(0, &x).file("--push", &push), y);
}

#[test]
fn specialization_constants() {
    let shader = Shader::glsl(
        "specialization",
        "layout(local_size_x_id = 0) in;
        layout(constant_id = 1) const int count = 2;
        layout(constant_id = 2) const bool flag = false;
        layout(constant_id = 3) const float scale = 1.0;
        layout(constant_id = 4) const uint64_t wide = 0;
        layout(constant_id = 5) const int16_t narrow = 0s;
        layout(constant_id = 6) const double fine = 0.0;
        layout(constant_id = 7) const uint unset = 77;
        const int length = (count * 3 + (flag ? 1 : 0)) / 2 % 11 << 1;
        const uvec2 pair = uvec2(count, unset).yx + 1u;
        layout(binding = 1) buffer Y { uint y[]; };
        shared uint exchange[gl_WorkGroupSize.x];
        void main() {
            uint id = gl_LocalInvocationIndex, list[length];
            for (int k = 0; k < length; k++) list[k] = k * pair.x + pair.y;
            exchange[id] = list[id % length];
            barrier();
            y[id] = exchange[gl_WorkGroupSize.x - 1 - id] + uint(scale * 4) + uint(wide >> 32) + narrow + uint(fine * 8);
        }",
    );
    let values = ["0=70", "1=5", "2=true", "3=2.5", "4=0x900000000", "5=-3", "6=0.25"];
    let dispatch =
        values.iter().fold(shader.dispatch(1), |dispatch, value| dispatch.option(&format!("--spec={value}")));
    expect_y(dispatch, (0..70).map(|id| (69 - id) % 16 * 78 + 6 + 10 + 9 - 3 + 2));
    expect_y(shader.dispatch(1), [3 + 4]);
}

#[test]
fn built_in_ids_in_three_dimensions() {
    let shader = Shader::glsl(
        "ids",
        "layout(local_size_x = 5, local_size_y = 3, local_size_z = 7) in;
        layout(binding = 1) buffer Y { uint y[]; };
        uint bytes(uvec3 id) { return id.x | id.y << 8 | id.z << 16; }
        void main() {
            uvec3 group = gl_WorkGroupID, count = gl_NumWorkGroups;
            uint at = 3 * (((group.z * count.y + group.y) * count.x + group.x) * 105 + gl_LocalInvocationIndex);
            y[at] = bytes(gl_LocalInvocationID); y[at + 1] = bytes(gl_GlobalInvocationID); y[at + 2] = bytes(count);
        }",
    );
    let y = (0..24).flat_map(|group| {
        let origin = (group % 2 * 5) | (group / 2 % 3 * 3) << 8 | (group / 6 * 7) << 16;
        let locals = (0..105).map(|index| (index % 5) | (index / 5 % 3) << 8 | (index / 15) << 16);
        locals.flat_map(move |local| [local, origin + local, 0x04_03_02])
    });
    expect_y(shader.dispatch_grid([2, 3, 4]), y);
}

#[test]
fn descriptor_arrays() {
    let declarations = "layout(binding = 2) buffer Lists { uint head; uint items[]; } lists[5];
        layout(set = 3, binding = 7) uniform Factors { uvec4 lanes; } factors[3];";
    let main = "uint own = x[id] % 5, common_ = x[group] % 5;
        y[id] = lists[nonuniformEXT(own)].items[id] + lists[common_].items[id] + lists[4].head
            + lists[common_].items.length() + factors[nonuniformEXT(id % 3)].lanes[own % 4];
        if (id % 2 == 0) lists[nonuniformEXT(own)].items[100 + id] = id;
        if (own == 2) atomicAdd(lists[nonuniformEXT(own)].items[200], id);";
    let shader = Shader::x_to_y("descriptors", 50, declarations, main);
    let mut random = Random::new();
    let x = random.dwords(100);
    let lists: Vec<_> = (0..5).map(|index| random.dwords(202 + index)).collect();
    let factors: Vec<_> = (0..3).map(|_| random.dwords(4)).collect();
    let bind = |dispatch, slot, buffers: &[Vec<u32>]| {
        let one = |dispatch: Dispatch, (k, buffer): (usize, &Vec<u32>)| {
            dispatch.file(&format!("--buffer={slot}:{k}"), buffer)
        };
        buffers.iter().enumerate().fold(dispatch, one)
    };
    let dispatch = || bind(bind(shader.dispatch(2).buffer(0, &x), "0:2", &lists), "3:7", &factors);
    let own = |id: usize| x[id] as usize % 5;
    let y = (0..100).map(|id| {
        let terms = [lists[own(id)][1 + id], lists[own(id / 50)][1 + id], lists[4][0], factors[id % 3][own(id) % 4]];
        terms.into_iter().fold(201 + own(id / 50) as u32, u32::wrapping_add)
    });
    expect_y(dispatch(), y);
    let mut third = lists[2].clone();
    for id in (0..100).filter(|&id| own(id) == 2) {
        third[201] = third[201].wrapping_add(id as u32);
        if id % 2 == 0 {
            third[101 + id] = id as u32;
        }
    }
    dispatch().output(1, 100).expect_exactly("0:2:2", &third);
}

#[test]
fn aliased_views_of_a_buffer_see_each_other() {
    let declarations = "layout(binding = 1) buffer Bytes { uint8_t bytes[]; };
        layout(binding = 1) buffer Pairs { u16vec2 pairs[]; };";
    let main = "y[id] = x[id]; bytes[4 * id + x[id] % 4] = uint8_t(id); pairs[id] = pairs[id].yx; y[id] += 1;";
    let x = Random::new().dwords(64);
    let y = x.iter().zip(0..).map(|(x, id)| {
        let mut bytes = x.to_le_bytes();
        bytes[*x as usize % 4] = id;
        u32::from_le_bytes(bytes).rotate_left(16).wrapping_add(1)
    });
    Shader::x_to_y("aliases", 64, declarations, main).expect(1, &x, y);
}

#[test]
fn a_uniform_load_sees_the_wave_s_own_store() {
    let main = "for (uint turn = 0; turn < x[0]; turn++) y[group] = y[group] * 3 + turn;";
    let y = (0..9).fold(UNTOUCHED, |y, turn| y.wrapping_mul(3).wrapping_add(turn));
    Shader::x_to_y("own-store", 1, "", main).expect(2, &[9], [y; 2]);
}

#[test]
fn device_addresses() {
    let declarations = "layout(buffer_reference, buffer_reference_align = 4) buffer Word { uint value; };
        layout(buffer_reference, buffer_reference_align = 1) buffer Bytes { uint8_t at[]; };
        layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Triples { uvec3 at[]; };
        layout(buffer_reference) buffer Node;
        layout(buffer_reference, buffer_reference_align = 8) buffer Node { Node next; uint values[]; };
        layout(push_constant) uniform Push { Word result; uvec2 words; Node first; };";
    let main = "Word middle = Word(words) + 100;
        uint sum = (middle - int(id)).value ^ (middle + int(group)).value ^ Bytes(uint64_t(middle) + 3).at[id];
        uvec3 triple = Triples(words).at[id];
        Node node = first;
        for (uint hops = x[id] % 4; hops > 0; hops--) node = node.next;
        Word chosen = id % 3 == 0 ? middle : Word(uint64_t(node) + 8);
        (result + int(id)).value = sum ^ triple.x ^ triple.z ^ node.values[id] ^ chosen.value
            ^ uint(uint64_t(node) == uint64_t(first));";
    let mut random = Random::new();
    let (x, words, nodes) = (random.dwords(80), random.dwords(240), [random.dwords(82), random.dwords(82)]);
    let y: Vec<_> = (0..80)
        .map(|id| {
            let (node, byte) = (x[id] as usize % 2, bytemuck::cast_slice::<_, u8>(&words)[403 + id]);
            let chosen = if id % 3 == 0 { words[100] } else { nodes[node][2] };
            let sum = words[100 - id] ^ words[100 + id / 40] ^ u32::from(byte) ^ words[3 * id] ^ words[3 * id + 2];
            sum ^ nodes[node][2 + id] ^ chosen ^ u32::from(node == 0)
        })
        .collect();
    let dispatch = Shader::x_to_y("addresses", 40, declarations, main).dispatch(2).buffer(0, &x).push(&[0; 6]);
    let dispatch = dispatch.output(1, 80).same_file("--address=push+0").file("--address=push+8", &words);
    // The two nodes point at each other.
    let dispatch = dispatch.buffer(2, &nodes[0]).same_file("--address=push+16").same_file("--address=0:3+0");
    dispatch.buffer(3, &nodes[1]).same_file("--address=0:2+0").expect_exactly("0:1", &y);
}

#[test]
fn variable_pointers() {
    let shader = Shader::assembly("pointers", include_str!("pointers.spvasm"));
    let mut random = Random::new();
    let (x, z) = (random.dwords(192), random.dwords(320));
    let y = (0..128).map(|id| {
        let walk = |selector: u32, start: usize| {
            let buffers = if selector % 2 == 1 { [&x, &z] } else { [&z, &x] };
            (0..=selector as usize % 7).map(|turn| buffers[turn % 2][start + turn]).fold(0, mix_in)
        };
        let shared = if x[id] % 2 == 1 { x[id] } else { z[id] };
        walk(x[id], id) ^ walk(x[id / 64], id / 64) ^ shared
    });
    expect_y(shader.dispatch(2).buffer(0, &x).buffer(2, &z), y);
}

/// Reads and writes vectors around the ends of buffers of ten dwords, at the dword indices in binding 2.
fn around_the_end(name: &str, indices: &[u32]) -> Dispatch {
    let declarations = "layout(binding = 2) readonly buffer Indices { uint indices[]; };
        layout(binding = 3) buffer Small { uint small[]; };
        layout(binding = 4) uniform Table { uvec4 table[64]; };";
    let main = "uint own = indices[id], common_ = indices[group];
        y[id] = mix_in(mix_in(mix_in(x[own], x[own + 1]), x[own + 2]), x[own + 3]);
        y[id] ^= mix_in(x[common_], x[common_ + 1]) ^ table[own].y ^ table[common_].z;
        small[own] = own; small[own + 1] = own + 1; small[own + 2] = own + 2;
        if (own >= 10 && own < 100) atomicAdd(small[own], 1);";
    let shader = Shader::x_to_y(name, 4, &format!("{declarations}{MIX_IN}"), main);
    let (x, table): (Vec<u32>, Vec<u32>) = ((1..=10).collect(), (101..=108).collect());
    let dispatch = shader.dispatch(indices.len() / 4).buffer(0, &x).output(1, indices.len()).buffer(2, indices);
    dispatch.output(3, 10).buffer(4, &table)
}

const STRAY_INDICES: [u32; 16] =
    [9, 1, 1000, u32::MAX, 7, 8, 10, 11, 99, 0xfff_ffff, 1 << 28, 1 << 30, (1 << 30) + 4, 1 << 31, u32::MAX - 1, 0];

/// The simulator stops at any access outside the buffers, so it is enough that the run ends and good lanes are right.
#[test]
fn stray_accesses_stay_inside_their_buffers() {
    let mut indices = STRAY_INDICES;
    indices[4] = 0;
    for (label, y) in around_the_end("stray", &indices).results::<u32>("0:1") {
        assert_eq!(y[4], (1..=4).fold(0, mix_in) ^ mix_in(2, 3) ^ 102 ^ 107, "{label}");
    }
}

#[test]
fn robust_accesses_read_zero_and_write_nothing() {
    // Vulkan lets an offset wrap at 32 bits, so these stay below that.
    let indices = STRAY_INDICES.map(|index| index.min(0xfff_ffff));
    let x = |index: u32| if index < 10 { index + 1 } else { 0 };
    let table = |index: u32, lane| if index < 2 { 101 + 4 * index + lane } else { 0 };
    let y = indices.iter().enumerate().map(|(id, &own)| {
        let common = indices[id / 4];
        (own..own + 4).map(x).fold(0, mix_in) ^ mix_in(x(common), x(common + 1)) ^ table(own, 1) ^ table(common, 2)
    });
    let dispatch = around_the_end("robust", &indices).option("--robust");
    dispatch.expect_exactly("0:1", &y.collect::<Vec<_>>());
    dispatch.expect_exactly("0:3", &[0, 1, 2, 3, UNTOUCHED, UNTOUCHED, UNTOUCHED, 7, 8, 9]);
}
