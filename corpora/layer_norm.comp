// Gives each row of half floats the mean 0 and the variance 1, then scales and shifts each column.
#version 450
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 128) in;

layout(push_constant) uniform Parameters { uint width; float epsilon; };
layout(binding = 0) buffer Rows { float16_t values[]; };
layout(binding = 1) readonly buffer Columns { f16vec2 scale_and_shift[]; };

shared vec2 subgroup_totals[32];

vec2 workgroup_add(vec2 value) {
    value = subgroupAdd(value);
    if (subgroupElect()) subgroup_totals[gl_SubgroupID] = value;
    barrier();
    vec2 total = vec2(0.0);
    for (uint i = 0; i < gl_NumSubgroups; i++) total += subgroup_totals[i];
    return total;
}

void main() {
    uint row = gl_WorkGroupID.x * width;
    vec2 moments = vec2(0.0);
    for (uint column = gl_LocalInvocationIndex; column < width; column += gl_WorkGroupSize.x) {
        float value = float(values[row + column]);
        moments += vec2(value, value * value);
    }
    moments = workgroup_add(moments) / float(width);
    float gain = inversesqrt(moments.y - moments.x * moments.x + epsilon);
    for (uint column = gl_LocalInvocationIndex; column < width; column += gl_WorkGroupSize.x) {
        float16_t normal = float16_t((float(values[row + column]) - moments.x) * gain);
        values[row + column] = normal * scale_and_shift[column].x + scale_and_shift[column].y;
    }
}
