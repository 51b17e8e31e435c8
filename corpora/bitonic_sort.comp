// Sorts each block of keys in shared memory. An invocation compares one pair in each round.
#version 450
layout(local_size_x = 128, local_size_x_id = 0) in;
const uint PAIRS = gl_WorkGroupSize.x;
const uint BLOCK = 2 * PAIRS;

layout(binding = 0) buffer Keys { uint keys[]; };

shared uint block[BLOCK];

void order(uint low, uint high, bool rising) {
    uint first = block[low], second = block[high];
    if ((first > second) == rising) {
        block[low] = second;
        block[high] = first;
    }
}

void main() {
    uint pair = gl_LocalInvocationIndex;
    uint start = gl_WorkGroupID.x * BLOCK;
    block[pair] = keys[start + pair];
    block[pair + PAIRS] = keys[start + pair + PAIRS];
    for (uint run = 2; run <= BLOCK; run *= 2) {
        for (uint gap = run / 2; gap > 0; gap /= 2) {
            barrier();
            uint low = 2 * pair - (pair & (gap - 1));
            order(low, low + gap, (low & run) == 0);
        }
    }
    barrier();
    keys[start + pair] = block[pair];
    keys[start + pair + PAIRS] = block[pair + PAIRS];
}
