// Blends a stack of RGBA8 layers, bottom first. Each is a buffer of a descriptor array and has its own mode.
#version 450
layout(local_size_x = 64) in;

const uint LAYERS = 4;
const uint NORMAL = 0, MULTIPLY = 1, SCREEN = 2, DIFFERENCE = 3;

layout(push_constant) uniform Parameters { uint count; uint modes[LAYERS]; };
layout(binding = 0) readonly buffer Layer { uint pixels[]; } layers[LAYERS];
layout(set = 1, binding = 0) writeonly buffer Picture { vec4 picture[]; };

vec3 blend(uint mode, vec3 below, vec3 above) {
    switch (mode) {
    case MULTIPLY: return below * above;
    case SCREEN: return 1.0 - (1.0 - below) * (1.0 - above);
    case DIFFERENCE: return abs(below - above);
    default: return above;
    }
}

void main() {
    uint pixel = gl_GlobalInvocationID.x;
    vec3 colour = vec3(0.0);
    for (uint i = 0; i < count; i++) {
        vec4 layer = unpackUnorm4x8(layers[i].pixels[pixel]);
        colour = mix(colour, blend(modes[i], colour, layer.rgb), layer.a);
    }
    picture[pixel] = vec4(colour, 1.0);
}
