// The discrete Fourier transform of each block of 128 complex numbers: radix 2, in shared memory.
#version 450
#extension GL_EXT_control_flow_attributes : require
const uint ROUNDS = 7, SIZE = 1 << ROUNDS;
const float PI = 3.14159265358979;
layout(local_size_x = SIZE / 2) in;

layout(binding = 0) buffer Signal { vec2 samples[]; };

shared vec2 block[SIZE];

vec2 rotate(vec2 z, float angle) {
    return mat2(cos(angle), sin(angle), -sin(angle), cos(angle)) * z;
}

void main() {
    uint pair = gl_LocalInvocationIndex;
    uint start = gl_WorkGroupID.x * SIZE;
    for (uint i = pair; i < SIZE; i += SIZE / 2) block[bitfieldReverse(i) >> (32 - ROUNDS)] = samples[start + i];
    [[unroll]] for (uint gap = 1; gap < SIZE; gap *= 2) {
        barrier();
        uint phase = pair % gap;
        uint low = 2 * pair - phase;
        vec2 even = block[low];
        vec2 odd = rotate(block[low + gap], -PI * float(phase) / float(gap));
        block[low] = even + odd;
        block[low + gap] = even - odd;
    }
    barrier();
    for (uint i = pair; i < SIZE; i += SIZE / 2) samples[start + i] = block[i];
}
