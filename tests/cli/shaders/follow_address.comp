// Doubles the number whose address is in a buffer.
#version 450
#extension GL_EXT_buffer_reference : require
layout(buffer_reference, buffer_reference_align = 4) buffer Number { uint value; };
layout(binding = 0) readonly buffer Table { uvec2 unused; Number number; };

void main() {
    number.value *= 2;
}
