// Transposes a matrix through tiles in shared memory, so that both reads and writes are contiguous.
#version 450
const uint TILE = 16;
layout(local_size_x = TILE, local_size_y = TILE) in;

layout(push_constant) uniform Parameters { uvec2 size; };
layout(binding = 0) readonly buffer Source { float source[]; };
layout(binding = 1) writeonly buffer Target { float target[]; };

// The extra column spreads a column's elements over the banks.
shared float tile[TILE][TILE + 1];

void main() {
    uvec2 inside = gl_LocalInvocationID.xy;
    uvec2 from = gl_GlobalInvocationID.xy;
    if (all(lessThan(from, size))) tile[inside.y][inside.x] = source[from.y * size.x + from.x];
    barrier();
    uvec2 to = gl_WorkGroupID.yx * TILE + inside;
    if (all(lessThan(to, size.yx))) target[to.y * size.y + to.x] = tile[inside.x][inside.y];
}
