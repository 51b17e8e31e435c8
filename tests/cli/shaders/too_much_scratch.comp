// 320,000 bytes of scratch for each lane.
#version 450
layout(binding = 0) buffer Data { uint data[]; };

void main() {
    uint first[40000], second[40000];
    first[data[0]] = data[1];
    second[data[2]] = data[3];
    data[0] = first[data[4]] + second[data[5]];
}
