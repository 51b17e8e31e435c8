// 80,000 bytes of shared memory.
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint data[]; };
shared uint table[20000];

void main() {
    table[data[gl_LocalInvocationIndex]] = gl_LocalInvocationIndex;
    barrier();
    data[gl_LocalInvocationIndex] = table[data[0]];
}
