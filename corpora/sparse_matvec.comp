// y = A * x for a matrix in compressed sparse rows, whose arrays are reached by device address.
#version 450
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 64) in;

struct Element { uint column; float value; };
layout(buffer_reference, buffer_reference_align = 4) readonly buffer RowStarts { uint at[]; };
layout(buffer_reference, buffer_reference_align = 8) readonly buffer Elements { Element at[]; };

layout(push_constant) uniform Matrix { RowStarts starts; Elements elements; uint rows; };
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) writeonly buffer Y { float y[]; };

void main() {
    uint row = gl_GlobalInvocationID.x;
    if (row >= rows) return;
    float sum = 0.0;
    for (uint i = starts.at[row], end = starts.at[row + 1]; i < end; i++) {
        sum += elements.at[i].value * x[elements.at[i].column];
    }
    y[row] = sum;
}
