// Counts the turns until each point escapes, in doubles. `precise` makes the counts the same on every machine.
#version 450
layout(local_size_x = 8, local_size_y = 8) in;

layout(push_constant) uniform View { dvec2 corner; double spacing; uint width; uint most_turns; };
layout(binding = 0) writeonly buffer Turns { uint turns[]; };

uint escape(dvec2 point) {
    precise dvec2 z = dvec2(0.0);
    for (uint turn = 0; turn < most_turns; turn++) {
        precise dvec2 squares = z * z;
        precise double radius = squares.x + squares.y;
        if (radius > 4.0) return turn;
        z = dvec2(squares.x - squares.y, 2.0 * z.x * z.y) + point;
    }
    return most_turns;
}

void main() {
    uvec2 pixel = gl_GlobalInvocationID.xy;
    precise dvec2 point = corner + dvec2(pixel) * spacing;
    turns[pixel.y * width + pixel.x] = escape(point);
}
