// One step of gravity between all pairs of bodies, whose positions pass through shared memory a tile at a time.
#version 450
layout(local_size_x = 64) in;

layout(push_constant) uniform Parameters { uint count; float time_step; float softening; };
// The mass is in w.
layout(binding = 0) readonly buffer Bodies { vec4 bodies[]; };
layout(binding = 1) buffer Velocities { vec4 velocities[]; };

shared vec4 tile[gl_WorkGroupSize.x];

vec3 pull(vec3 position, vec4 other) {
    vec3 offset = other.xyz - position;
    float closeness = inversesqrt(dot(offset, offset) + softening);
    return offset * (other.w * closeness * closeness * closeness);
}

void main() {
    uint self = gl_GlobalInvocationID.x;
    vec3 position = bodies[min(self, count - 1)].xyz;
    vec3 acceleration = vec3(0.0);
    for (uint start = 0; start < count; start += gl_WorkGroupSize.x) {
        uint other = start + gl_LocalInvocationIndex;
        tile[gl_LocalInvocationIndex] = other < count ? bodies[other] : vec4(0.0);
        barrier();
        for (uint i = 0; i < gl_WorkGroupSize.x; i++) acceleration += pull(position, tile[i]);
        barrier();
    }
    if (self < count) velocities[self].xyz += acceleration * time_step;
}
