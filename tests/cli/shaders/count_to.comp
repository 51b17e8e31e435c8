// Counts the steps from 0 to the goal. With a step of 2 and an odd goal it never ends.
#version 450
layout(constant_id = 0) const uint STEP = 1;
layout(binding = 0) buffer Data { uint goal; uint steps; };

void main() {
    for (uint at = 0; at != goal; at += STEP) atomicAdd(steps, 1);
}
