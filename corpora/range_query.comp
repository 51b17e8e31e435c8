// Counts the points within a radius of each query, by walking a k-d tree with a stack of its own.
#version 450
layout(local_size_x = 64) in;

layout(push_constant) uniform Parameters { int radius; };
// The children of node i are 2i + 1 and 2i + 2, and w is the axis that it splits.
layout(binding = 0) readonly buffer Tree { ivec4 nodes[]; };
layout(binding = 1) readonly buffer Queries { ivec4 queries[]; };
layout(binding = 2) writeonly buffer Counts { uint counts[]; };

void main() {
    ivec3 query = queries[gl_GlobalInvocationID.x].xyz;
    uint stack[32];
    uint depth = 0, found = 0;
    stack[depth++] = 0;
    do {
        uint node = stack[--depth];
        if (node >= nodes.length()) continue;
        ivec3 offset = query - nodes[node].xyz;
        ivec3 squares = offset * offset;
        if (squares.x + squares.y + squares.z <= radius * radius) found++;
        int beyond = offset[nodes[node].w];
        if (beyond <= radius) stack[depth++] = 2 * node + 1;
        if (beyond >= -radius) stack[depth++] = 2 * node + 2;
    } while (depth > 0);
    counts[gl_GlobalInvocationID.x] = found;
}
