// The inclusive prefix sum of each row, in place. A workgroup walks along its row and carries the total.
#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 256) in;

layout(push_constant) uniform Parameters { uint width; };
layout(binding = 0) buffer Rows { uint values[]; };

shared uint subgroup_totals[64];

void main() {
    uint row = gl_WorkGroupID.x * width;
    uint carry = 0;
    for (uint start = 0; start < width; start += gl_WorkGroupSize.x) {
        uint column = start + gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID;
        uint sum = subgroupInclusiveAdd(column < width ? values[row + column] : 0);
        if (gl_SubgroupInvocationID == gl_SubgroupSize - 1) subgroup_totals[gl_SubgroupID] = sum;
        barrier();
        for (uint other = 0; other < gl_NumSubgroups; other++) {
            if (other == gl_SubgroupID) sum += carry;
            carry += subgroup_totals[other];
        }
        if (column < width) values[row + column] = sum;
        barrier();
    }
}
