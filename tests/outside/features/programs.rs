//! Whole programs: shared memory and barriers, private arrays, register pressure and long branches.

use super::shader::{MIX_IN, Shader, UNTOUCHED, mix_in};
use crate::support::Random;

#[test]
fn a_scan_through_shared_memory() {
    const SIZE: usize = 200;
    let main = "sums[local] = x[id];
        for (uint step = 1; step < gl_WorkGroupSize.x; step *= 2) {
            barrier();
            uint before = local >= step ? sums[local - step] : 0;
            barrier();
            sums[local] += before;
        }
        y[id] = sums[local];";
    let x = Random::new().dwords(2 * SIZE);
    let y = (0..x.len()).map(|id| x[id - id % SIZE..=id].iter().copied().fold(0, u32::wrapping_add));
    Shader::x_to_y("scan", SIZE, "shared uint sums[gl_WorkGroupSize.x];", main).expect(2, &x, y);
}

#[test]
fn shared_memory_of_every_width() {
    let declarations = "struct Item { uint8_t tiny; uvec3 triple; bool flag; u16vec3 smalls; uint64_t wide; };
        shared uint8_t bytes[131]; shared Item items[130]; shared uint far[13000]; shared uvec4 quads[130];";
    let main = "uint own = x[id], other = 129 - id;
        bytes[id] = uint8_t(own);
        items[id] = Item(uint8_t(own >> 8), own + uvec3(1, 2, 3), own % 2 == 1, u16vec3(own, own >> 16, 9), uint64_t(own) << 9);
        far[id * 100] = own; far[id * 100 + 64] = ~own; quads[id] = uvec4(own) >> uvec4(0, 1, 2, 3);
        barrier();
        Item item = items[other];
        y[id] = bytes[other] ^ item.tiny ^ item.triple.z ^ items[other].triple[id % 3] ^ uint(item.flag) ^ item.smalls.y
            ^ uint(item.wide >> 16) ^ (far[other * 100] - far[other * 100 + 64]) ^ quads[other].w ^ quads[group + 7].y;";
    let x = Random::new().dwords(130);
    let y = x.iter().rev().zip(0..).map(|(&o, id)| {
        let item = (o >> 8 & 255) ^ o.wrapping_add(3) ^ o.wrapping_add(1 + id % 3) ^ (o & 1) ^ (o >> 16) ^ (o >> 7);
        (o & 255) ^ item ^ o.wrapping_sub(!o) ^ (o >> 3) ^ (x[7] >> 1)
    });
    Shader::x_to_y("shared-widths", 130, declarations, main).expect(1, &x, y);
}

#[test]
fn shared_memory_with_parts_that_nothing_reaches() {
    let declarations = "shared uint head[4000]; shared uvec4 tail[1000];";
    let main = "head[local + 2001] = x[id]; tail[local + 900] = uvec4(0, 1, 2, ~x[id]);
        barrier();
        y[id] = head[(local ^ 1) + 2001] - tail[(local ^ 2) + 900].w + head[2064];";
    let x = Random::new().dwords(64);
    let y = (0..64).map(|id| x[id ^ 1].wrapping_sub(!x[id ^ 2]).wrapping_add(x[63]));
    Shader::x_to_y("shared-gaps", 64, declarations, main).expect(1, &x, y);
}

#[test]
fn a_scalar_of_an_earlier_branch_is_reused_only_where_it_was_computed() {
    // The first branch is skipped by the later waves, of which the last branch has some lanes.
    let main = "y[id] = 0;
        if (local < 20) y[id] += x[group] * 77 + group;
        if (local < 10) y[id] ^= x[group] * 77 + group + local;
        if (local < 100) y[id] -= x[group] * 77 + group << 1;";
    let x = Random::new().dwords(256);
    let y = (0..256).map(|id| {
        let (local, scalar) = (id % 128, x[id as usize / 128].wrapping_mul(77).wrapping_add(id / 128));
        let below = |limit, value: u32| if local < limit { value } else { 0 };
        (below(20, scalar) ^ below(10, scalar.wrapping_add(local))).wrapping_sub(below(100, scalar << 1))
    });
    Shader::x_to_y("shared-scalars", 128, "", main).expect(2, &x, y);
}

#[test]
fn a_constant_array_that_is_assigned_again_and_again() {
    let declarations = "const uint PRIMES[8] = uint[](2, 3, 5, 7, 11, 13, 17, 19);";
    let main = "uint table[8] = PRIMES;
        y[id] = table[x[id] % 8];
        table = PRIMES;
        y[id] *= table[id % 8];";
    let (x, primes) = (Random::new().dwords(64), [2, 3, 5, 7, 11, 13, 17, 19]);
    let y = (0..64).map(|id| primes[x[id] as usize % 8] * primes[id % 8]);
    Shader::x_to_y("table-twice", 64, declarations, main).expect(1, &x, y);
}

/// Passes values around the workgroup through `y`.
fn check_exchange(name: &str, declarations: &str, store: &str, barrier: &str, load: &str) {
    let main = format!(
        "uint value = x[id];
        for (uint turn = 0; turn < 3; turn++) {{ {store}; {barrier}; uint from = (id + 65) % 256; value += {load}; {barrier}; }}
        y[id] = value;"
    );
    let x = Random::new().dwords(256);
    let y = (0..3).fold(x.clone(), |y, _| (0..256).map(|id| y[id].wrapping_add(y[(id + 65) % 256])).collect());
    Shader::x_to_y(name, 256, declarations, &main).expect(1, &x, y);
}

#[test]
fn barriers_order_buffer_accesses() {
    let coherent = "layout(binding = 1) coherent buffer Mail { uint mail[]; };";
    check_exchange("barrier-glsl", coherent, "mail[id] = value", "memoryBarrierBuffer(); barrier()", "mail[from]");
}

#[test]
fn the_vulkan_memory_model_orders_buffer_accesses() {
    let model = "\n#pragma use_vulkan_memory_model\nlayout(binding = 1) nonprivate buffer Mail { uint mail[]; };";
    let barrier = |semantics| {
        format!("controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsBuffer, {semantics})")
    };
    let visible = barrier("gl_SemanticsAcquireRelease | gl_SemanticsMakeAvailable | gl_SemanticsMakeVisible");
    check_exchange("barrier-model", model, "mail[id] = value", &visible, "mail[from]");
    let store = "atomicStore(mail[id], value, gl_ScopeQueueFamily, gl_StorageSemanticsBuffer, gl_SemanticsRelease)";
    let load = "atomicLoad(mail[from], gl_ScopeQueueFamily, gl_StorageSemanticsBuffer, gl_SemanticsAcquire)";
    check_exchange("barrier-atomic", model, store, &barrier("gl_SemanticsAcquireRelease"), load);
}

#[test]
fn a_subgroup_barrier_orders_shared_memory() {
    let main = "cells[id] = x[id]; subgroupMemoryBarrierShared(); subgroupBarrier(); y[id] = cells[id ^ 3];";
    let x = Random::new().dwords(128);
    Shader::x_to_y("subgroup-barrier", 128, "shared uint cells[128];", main).expect(
        1,
        &x,
        (0..128).map(|id| x[id ^ 3]),
    );
}

#[test]
fn private_arrays_with_dynamic_indices() {
    let x = Random::new().dwords(80);
    for (ty, bits) in [("uint8_t", 8), ("uint16_t", 16), ("uint", 32), ("uint64_t", 32)] {
        for length in [2, 7, 24, 150] {
            for (spread, lanes) in [("id", 1), ("group", 40)] {
                let main = format!(
                    "{ty} list[{length}];
                    uint seed = x[{spread}], sum = 0;
                    for (uint k = 0; k < {length}; k++) list[k] = {ty}(k * id);
                    for (uint turn = 0; turn < 5; turn++, seed /= 7)
                        if ((id + turn) % 3 != 0) list[seed % {length}] += list[seed / 3 % {length}] + {ty}(seed);
                    for (uint k = 0; k < {length}; k++) sum = mix_in(sum, uint(list[k]));
                    y[id] = sum;"
                );
                let y = (0..80).map(|id| {
                    let mut list: Vec<u32> = (0..length).map(|k| k * id).collect();
                    for turn in (0..5).filter(|turn| (id + turn) % 3 != 0) {
                        let seed = x[(id / lanes) as usize] / 7u32.pow(turn);
                        let (to, from) = ((seed % length) as usize, (seed / 3 % length) as usize);
                        list[to] = list[to].wrapping_add(list[from]).wrapping_add(seed);
                    }
                    list.iter().map(|value| value & u32::MAX >> (32 - bits)).fold(0, mix_in)
                });
                Shader::x_to_y(&format!("private-{ty}-{length}-{spread}"), 40, MIX_IN, &main).expect(2, &x, y);
            }
        }
    }
}

#[test]
fn private_aggregates_with_dynamic_indices() {
    let declarations = "struct Cell { bool flag; uvec3 triple; };
        Cell grid[3][2];
        void bump(inout uvec3 triple, uint lane) { triple[lane] += 100; }";
    let main = "uint row = x[id] % 3, column = x[id] / 3 % 2, lane = x[id] / 6 % 3;
        for (uint k = 0; k < 6; k++) grid[k / 2][k % 2] = Cell(k == id % 6, uvec3(k, 10 + k, 20 + k));
        Cell before[3][2] = grid;
        bump(grid[row][column].triple, lane);
        mat3 matrix = mat3(0);
        matrix[row][lane] = 1000;
        y[id] = grid[row][1].triple[1] + before[row][column].triple[lane] + uint(grid[row][column].flag)
            + uint((matrix * vec3(1, 2, 3))[lane]);";
    let x = Random::new().dwords(64);
    let y = x.iter().zip(0..).map(|(x, id)| {
        let (row, column, lane) = (x % 3, x / 3 % 2, x / 6 % 3);
        let (cell, bumped) = (2 * row + column, 100 * u32::from(column == 1 && lane == 1));
        (11 + 2 * row + bumped) + (10 * lane + cell) + u32::from(cell == id % 6) + 1000 * (row + 1)
    });
    Shader::x_to_y("private-aggregates", 64, declarations, main).expect(1, &x, y);
}

#[test]
fn constant_tables_with_dynamic_indices() {
    let mut random = Random::new();
    let x = random.dwords(80);
    for length in [3, 16, 300] {
        let values = random.dwords(length);
        let table = |ty: &str, item: fn(u32) -> String| {
            let items: Vec<_> = values.iter().map(|&value| format!("{ty}({})", item(value))).collect();
            format!("const {ty} of_{ty}[] = {{ {} }};\n", items.join(", "))
        };
        let declarations = table("int8_t", |value| (value as i8).to_string())
            + &table("float16_t", |value| (value % 2000).to_string())
            + &table("uvec3", |value| format!("1, {value}u, 2"))
            + &table("uint64_t", |value| format!("{value:#x}000ul"))
            + &table("bool", |value| (value % 2).to_string())
            + "uint entry(uint k) {
                return of_int8_t[k] ^ uint(of_float16_t[k]) ^ of_uvec3[k].y ^ uint(of_uint64_t[k] >> 16) ^ uint(of_bool[k]);
            }";
        let entry = |index: usize| {
            let value = values[x[index] as usize % length];
            value as i8 as u32 ^ (value % 2000) ^ value ^ (value >> 4) ^ (value % 2)
        };
        let main = format!("y[id] = entry(x[id] % {length}) - entry(x[group] % {length});");
        let y = (0..80).map(|id| entry(id).wrapping_sub(entry(id / 40)));
        Shader::x_to_y(&format!("tables-{length}"), 40, &declarations, &main).expect(2, &x, y);
    }
}

/// Keeps `count` values alive around a loop with a branch, in which each depends on the next.
fn check_pressure(count: usize, spread: &str, lanes: usize) {
    let each = |statement: &dyn Fn(usize) -> String| (0..count).map(statement).collect::<String>();
    let load = each(&|k| format!("uint v{k} = x[{spread} + {k}];\n"));
    let stir = each(&|k| format!("v{k} = mix_in(v{k}, v{});\n", (k + 1) % count));
    let rotate = each(&|k| if k + 1 < count { format!("v{k} = v{};", k + 1) } else { format!("v{k} = first;") });
    let sum = each(&|k| format!("sum = mix_in(sum, v{k});\n"));
    let main = format!(
        "{load} for (uint turn = v0 % 4; turn > 0; turn--) {{ if (v1 % 2 == 0) {{ {stir} }} else {{ uint first = v0; {rotate} }} }}
        uint sum = 0; {sum} y[id] = sum;"
    );
    let x = Random::new().dwords(160 + count);
    let y = (0..160).map(|id| {
        let mut values = x[id / lanes..][..count].to_vec();
        for _ in 0..values[0] % 4 {
            if values[1] % 2 == 0 {
                (0..count).for_each(|k| values[k] = mix_in(values[k], values[(k + 1) % count]));
            } else {
                values.rotate_left(1);
            }
        }
        values.into_iter().fold(0, mix_in)
    });
    Shader::x_to_y(&format!("pressure-{count}-{spread}"), 40, MIX_IN, &main).expect(4, &x, y);
}

#[test]
fn more_divergent_values_than_vgprs() {
    check_pressure(40, "id", 1);
    check_pressure(300, "id", 1);
}

#[test]
fn more_uniform_values_than_sgprs() {
    check_pressure(40, "group", 40);
    check_pressure(300, "group", 40);
}

#[test]
fn more_lane_masks_than_sgprs() {
    const COUNT: usize = 120;
    let compare: String = (0..COUNT).map(|k| format!("bool b{k} = x[id + {k}] > x[{k}];\n")).collect();
    let flip: String = (1..COUNT).map(|k| format!("b{k} = b{k} != b{};\n", k - 1)).collect();
    let sum: String = (0..COUNT).map(|k| format!("sum = mix_in(sum, uint(b{k}));\n")).collect();
    let main = format!(
        "{compare} for (uint turn = x[id] % 3; turn > 0; turn--) {{ {flip} }} uint sum = 0; {sum} y[id] = sum;"
    );
    let x = Random::new().dwords(70 + COUNT);
    let y = (0..70).map(|id| {
        let mut flags: Vec<_> = (0..COUNT).map(|k| u32::from(x[id + k] > x[k])).collect();
        (0..x[id] % 3).for_each(|_| (1..COUNT).for_each(|k| flags[k] ^= flags[k - 1]));
        flags.into_iter().fold(0, mix_in)
    });
    Shader::x_to_y("pressure-masks", 70, MIX_IN, &main).expect(1, &x, y);
}

#[test]
fn a_loop_beyond_the_reach_of_a_short_branch() {
    // Each step needs a multiplication with a literal, a shift and an exclusive or: 5 words.
    let factors: Vec<u32> = Random::new().dwords(8000).iter().map(|factor| factor | 1).collect();
    let steps: String = factors.iter().map(|factor| format!("v = v * {factor}u ^ v >> 7;\n")).collect();
    for (spread, lanes) in [("id", 1), ("group", 4)] {
        let main = format!(
            "uint v = id + 1;
            if (x[{spread}] == 9) return;
            for (uint turn = 0; turn < x[{spread}]; turn++) {{ if (turn == 1) continue; {steps} }}
            y[id] = v;"
        );
        let x = [3, 0, 9, 1, 0, 0, 0, 0, 9, 9, 9, 9, 2, 4, 9, 0];
        let y = (0..16).map(|id| {
            let turn = |v, _| factors.iter().fold(v, |v: u32, &factor| v.wrapping_mul(factor) ^ v >> 7);
            let turns = x[id / lanes];
            if turns == 9 { UNTOUCHED } else { (0..turns).filter(|&turn| turn != 1).fold(id as u32 + 1, turn) }
        });
        Shader::x_to_y(&format!("long-loop-{spread}"), 4, "", &main).expect(4, &x, y);
    }
}
