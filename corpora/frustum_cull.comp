// Lists the objects whose bounding spheres touch the view frustum. A subgroup reserves its places with one atomic.
#version 450
#extension GL_KHR_shader_subgroup_ballot : require
layout(local_size_x = 64) in;

struct Object { mat4 to_world; vec3 centre; float radius; };

layout(binding = 0) uniform Camera { vec4 planes[6]; };
layout(binding = 1) readonly buffer Objects { Object objects[]; };
layout(binding = 2) buffer Visible { uint count; uint indices[]; } visible;

bool is_visible(Object object) {
    vec4 centre = object.to_world * vec4(object.centre, 1.0);
    mat3 axes = mat3(object.to_world);
    float radius = object.radius * max(length(axes[0]), max(length(axes[1]), length(axes[2])));
    for (int i = 0; i < 6; i++) {
        if (dot(planes[i], centre) < -radius) return false;
    }
    return true;
}

void main() {
    uint self = gl_GlobalInvocationID.x;
    bool keep = self < objects.length() && is_visible(objects[self]);
    uvec4 kept = subgroupBallot(keep);
    uint first = 0;
    if (subgroupElect()) first = atomicAdd(visible.count, subgroupBallotBitCount(kept));
    first = subgroupBroadcastFirst(first);
    if (keep) visible.indices[first + subgroupBallotExclusiveBitCount(kept)] = self;
}
