// The SHA-256 digest of each 64-byte message, as for one level of a Merkle tree. The rounds are unrolled.
#version 450
#extension GL_EXT_control_flow_attributes : require
layout(local_size_x = 64) in;

layout(binding = 0) readonly buffer Messages { uint messages[][16]; };
layout(binding = 1) writeonly buffer Digests { uint digests[][8]; };

const uint ROUND_CONSTANTS[64] = {
    0x428a2f98u, 0x71374491u, 0xb5c0fbcfu, 0xe9b5dba5u, 0x3956c25bu, 0x59f111f1u, 0x923f82a4u, 0xab1c5ed5u,
    0xd807aa98u, 0x12835b01u, 0x243185beu, 0x550c7dc3u, 0x72be5d74u, 0x80deb1feu, 0x9bdc06a7u, 0xc19bf174u,
    0xe49b69c1u, 0xefbe4786u, 0x0fc19dc6u, 0x240ca1ccu, 0x2de92c6fu, 0x4a7484aau, 0x5cb0a9dcu, 0x76f988dau,
    0x983e5152u, 0xa831c66du, 0xb00327c8u, 0xbf597fc7u, 0xc6e00bf3u, 0xd5a79147u, 0x06ca6351u, 0x14292967u,
    0x27b70a85u, 0x2e1b2138u, 0x4d2c6dfcu, 0x53380d13u, 0x650a7354u, 0x766a0abbu, 0x81c2c92eu, 0x92722c85u,
    0xa2bfe8a1u, 0xa81a664bu, 0xc24b8b70u, 0xc76c51a3u, 0xd192e819u, 0xd6990624u, 0xf40e3585u, 0x106aa070u,
    0x19a4c116u, 0x1e376c08u, 0x2748774cu, 0x34b0bcb5u, 0x391c0cb3u, 0x4ed8aa4au, 0x5b9cca4fu, 0x682e6ff3u,
    0x748f82eeu, 0x78a5636fu, 0x84c87814u, 0x8cc70208u, 0x90befffau, 0xa4506cebu, 0xbef9a3f7u, 0xc67178f2u
};

uint rotate(uint x, uint bits) { return x >> bits | x << (32 - bits); }
uint swap_bytes(uint x) { return (rotate(x, 8) & 0xff00ff00u) | (rotate(x, 24) & 0x00ff00ffu); }

void compress(inout uint state[8], uint words[16]) {
    uint v[8] = state;
    [[unroll]] for (uint i = 0; i < 64; i++) {
        if (i >= 16) {
            uint far = words[(i - 15) % 16], near = words[(i - 2) % 16];
            words[i % 16] += (rotate(far, 7) ^ rotate(far, 18) ^ far >> 3) + words[(i - 7) % 16]
                + (rotate(near, 17) ^ rotate(near, 19) ^ near >> 10);
        }
        uint choice = (v[4] & v[5]) ^ (~v[4] & v[6]);
        uint majority = (v[0] & v[1]) ^ (v[0] & v[2]) ^ (v[1] & v[2]);
        uint first = v[7] + (rotate(v[4], 6) ^ rotate(v[4], 11) ^ rotate(v[4], 25)) + choice
            + ROUND_CONSTANTS[i] + words[i % 16];
        uint second = (rotate(v[0], 2) ^ rotate(v[0], 13) ^ rotate(v[0], 22)) + majority;
        v = uint[8](first + second, v[0], v[1], v[2], v[3] + first, v[4], v[5], v[6]);
    }
    [[unroll]] for (uint i = 0; i < 8; i++) state[i] += v[i];
}

void main() {
    uint self = gl_GlobalInvocationID.x;
    if (self >= messages.length()) return;
    uint state[8] = {
        0x6a09e667u, 0xbb67ae85u, 0x3c6ef372u, 0xa54ff53au, 0x510e527fu, 0x9b05688cu, 0x1f83d9abu, 0x5be0cd19u
    };
    uint words[16];
    [[unroll]] for (uint i = 0; i < 16; i++) words[i] = swap_bytes(messages[self][i]);
    compress(state, words);
    compress(state, uint[16](0x80000000u, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 512));
    [[unroll]] for (uint i = 0; i < 8; i++) digests[self][i] = swap_bytes(state[i]);
}
