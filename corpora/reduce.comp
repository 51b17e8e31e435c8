// The sum, the least and the greatest of some integers, with one atomic of each kind for a subgroup.
#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 128) in;
layout(constant_id = 0) const uint PER_INVOCATION = 4;

layout(binding = 0) readonly buffer Values { int values[]; };
layout(binding = 1) buffer Result { int sum; int least; int greatest; } result;

void main() {
    int sum = 0, least = 0x7fffffff, greatest = -0x7fffffff - 1;
    uint first = gl_WorkGroupID.x * gl_WorkGroupSize.x * PER_INVOCATION + gl_LocalInvocationIndex;
    for (uint turn = 0; turn < PER_INVOCATION; turn++) {
        uint i = first + turn * gl_WorkGroupSize.x;
        if (i >= values.length()) break;
        sum += values[i];
        least = min(least, values[i]);
        greatest = max(greatest, values[i]);
    }
    sum = subgroupAdd(sum);
    least = subgroupMin(least);
    greatest = subgroupMax(greatest);
    if (subgroupElect()) {
        atomicAdd(result.sum, sum);
        atomicMin(result.least, least);
        atomicMax(result.greatest, greatest);
    }
}
