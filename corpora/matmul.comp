// C = A * B for row-major matrices. A workgroup makes 64x64 of C from tiles in shared memory, an invocation 8x4.
#version 450
#extension GL_EXT_control_flow_attributes : require
const uint TILE = 64, DEPTH = 16, ROWS = 8, COLUMNS = 4;
const uint INVOCATIONS = TILE * TILE / (ROWS * COLUMNS);
layout(local_size_x = TILE / COLUMNS, local_size_y = TILE / ROWS) in;

layout(push_constant) uniform Shape { uint m, n, k; };
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) writeonly buffer C { float c[]; };

shared float a_tile[DEPTH][TILE + 1];
shared float b_tile[DEPTH][TILE];

void load_tiles(uvec2 corner, uint start) {
    [[unroll]] for (uint turn = 0; turn < TILE * DEPTH / INVOCATIONS; turn++) {
        uint i = turn * INVOCATIONS + gl_LocalInvocationIndex;
        uvec2 in_a = uvec2(start + i % DEPTH, corner.y + i / DEPTH);
        uvec2 in_b = uvec2(corner.x + i % TILE, start + i / TILE);
        a_tile[i % DEPTH][i / DEPTH] = in_a.x < k && in_a.y < m ? a[in_a.y * k + in_a.x] : 0.0;
        b_tile[i / TILE][i % TILE] = in_b.x < n && in_b.y < k ? b[in_b.y * n + in_b.x] : 0.0;
    }
}

void main() {
    uvec2 corner = gl_WorkGroupID.xy * TILE;
    uvec2 own = gl_LocalInvocationID.xy * uvec2(COLUMNS, ROWS);
    vec4 sums[ROWS];
    [[unroll]] for (uint row = 0; row < ROWS; row++) sums[row] = vec4(0.0);

    for (uint start = 0; start < k; start += DEPTH) {
        load_tiles(corner, start);
        barrier();
        [[unroll]] for (uint depth = 0; depth < DEPTH; depth++) {
            vec4 from_b;
            [[unroll]] for (uint column = 0; column < COLUMNS; column++) from_b[column] = b_tile[depth][own.x + column];
            [[unroll]] for (uint row = 0; row < ROWS; row++) sums[row] += a_tile[depth][own.y + row] * from_b;
        }
        barrier();
    }

    [[unroll]] for (uint row = 0; row < ROWS; row++) {
        [[unroll]] for (uint column = 0; column < COLUMNS; column++) {
            uvec2 at = corner + own + uvec2(column, row);
            if (at.x < n && at.y < m) c[at.y * n + at.x] = sums[row][column];
        }
    }
}
