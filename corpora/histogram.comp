// Counts the brightness of RGBA8 pixels in 256 bins: first in shared memory, then in the buffer.
#version 450
layout(local_size_x = 256) in;

layout(push_constant) uniform Parameters { uint count; };
layout(binding = 0) readonly buffer Pixels { uint pixels[]; };
layout(binding = 1) buffer Bins { uint bins[256]; };

shared uint local_bins[256];

uint brightness(uint pixel) {
    uvec3 rgb = uvec3(bitfieldExtract(pixel, 0, 8), bitfieldExtract(pixel, 8, 8), bitfieldExtract(pixel, 16, 8));
    return (54 * rgb.r + 183 * rgb.g + 19 * rgb.b) >> 8;
}

void main() {
    uint bin = gl_LocalInvocationIndex;
    local_bins[bin] = 0;
    barrier();
    for (uint i = gl_GlobalInvocationID.x; i < count; i += gl_NumWorkGroups.x * gl_WorkGroupSize.x) {
        atomicAdd(local_bins[brightness(pixels[i])], 1);
    }
    barrier();
    if (local_bins[bin] != 0) atomicAdd(bins[bin], local_bins[bin]);
}
