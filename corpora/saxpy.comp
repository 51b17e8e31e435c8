// y = a * x + y, in a loop that strides over the grid.
#version 450
layout(local_size_x = 64) in;

layout(push_constant) uniform Parameters { uint count; float a; };
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };

void main() {
    uint stride = gl_NumWorkGroups.x * gl_WorkGroupSize.x;
    for (uint i = gl_GlobalInvocationID.x; i < count; i += stride) {
        y[i] = a * x[i] + y[i];
    }
}
