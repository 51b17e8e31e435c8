//! Valid shapes that are rare, or that glslang does not write.

use super::shader::{Shader, expect_y};
use crate::support::Random;

/// Like [`Shader::x_to_y`]: `main` starts with `%id` and its dword `%own` of `x`, and ends with `%result`.
/// `%u0` to `%u7` are constants.
fn assembled(name: &str, declarations: &str, main: &str) -> Shader {
    let constants: String = (0..8).map(|number| format!("%u{number} = OpConstant %uint {number}\n")).collect();
    let (decorations, declarations): (Vec<_>, Vec<_>) =
        declarations.lines().partition(|line| line.contains("Decorate"));
    let (decorations, declarations) = (decorations.join("\n"), declarations.join("\n"));
    let source = format!(
        "OpCapability Shader
        OpCapability Int64
        OpCapability PhysicalStorageBufferAddresses
        OpCapability WorkgroupMemoryExplicitLayoutKHR
        OpExtension \"SPV_KHR_workgroup_memory_explicit_layout\"
        OpMemoryModel PhysicalStorageBuffer64 GLSL450
        OpEntryPoint GLCompute %main \"main\" %index %x %y %table
        OpExecutionMode %main LocalSize 64 1 1
        OpDecorate %index BuiltIn LocalInvocationIndex
        OpDecorate %list ArrayStride 4
        OpDecorate %block Block
        OpMemberDecorate %block 0 Offset 0
        OpDecorate %x DescriptorSet 0
        OpDecorate %x Binding 0
        OpDecorate %y DescriptorSet 0
        OpDecorate %y Binding 1
        {decorations}
        %void = OpTypeVoid
        %signature = OpTypeFunction %void
        %bool = OpTypeBool
        %uint = OpTypeInt 32 0
        %list = OpTypeRuntimeArray %uint
        %block = OpTypeStruct %list
        %to_block = OpTypePointer StorageBuffer %block
        %in_buffer = OpTypePointer StorageBuffer %uint
        %in_shared = OpTypePointer Workgroup %uint
        %input = OpTypePointer Input %uint
        {constants}
        %size = OpConstant %uint 64
        %dwords = OpTypeArray %uint %size
        %to_dwords = OpTypePointer Workgroup %dwords
        %table = OpVariable %to_dwords Workgroup
        %index = OpVariable %input Input
        %x = OpVariable %to_block StorageBuffer
        %y = OpVariable %to_block StorageBuffer
        {declarations}
        %main = OpFunction %void None %signature
        %start = OpLabel
        %id = OpLoad %uint %index
        %source = OpAccessChain %in_buffer %x %u0 %id
        %own = OpLoad %uint %source
        {main}
        %target = OpAccessChain %in_buffer %y %u0 %id
        OpStore %target %result
        OpReturn
        OpFunctionEnd"
    );
    Shader::assembly(name, &source)
}

#[test]
fn arms_that_meet_before_their_merge_block() {
    let main = "%low = OpBitwiseAnd %uint %own %u7
        %small = OpULessThan %bool %low %u4
        %zero = OpIEqual %bool %low %u0
        OpSelectionMerge %first_merge None
        OpBranchConditional %small %same %same
        %same = OpLabel
        %bound = OpIAdd %uint %low %u1
        OpBranch %first_merge
        %first_merge = OpLabel
        OpSelectionMerge %second_merge None
        OpBranchConditional %small %leaving %staying
        %join = OpLabel
        %factor = OpPhi %uint %u3 %leaving %u5 %staying
        %product = OpIMul %uint %factor %own
        OpBranch %second_merge
        %leaving = OpLabel
        OpBranchConditional %zero %second_merge %join
        %staying = OpLabel
        OpBranch %join
        %second_merge = OpLabel
        %seed = OpPhi %uint %u7 %leaving %product %join
        OpBranch %header
        %header = OpLabel
        %turn = OpPhi %uint %u0 %second_merge %next_turn %continue
        %sum = OpPhi %uint %seed %second_merge %result %continue
        %early = OpULessThan %bool %turn %u2
        OpLoopMerge %exit %continue None
        OpBranchConditional %early %detour %step
        %detour = OpLabel
        OpBranch %step
        %step = OpLabel
        %addend = OpPhi %uint %id %detour %turn %header
        %result = OpIAdd %uint %sum %addend
        OpBranch %continue
        %continue = OpLabel
        %next_turn = OpIAdd %uint %turn %u1
        %again = OpULessThan %bool %next_turn %bound
        OpBranchConditional %again %header %exit
        %exit = OpLabel";
    let x = Random::new().dwords(64);
    let y = x.iter().zip(0..).map(|(&own, id)| {
        let seed = if own % 8 == 0 { 7 } else { own.wrapping_mul(if own % 8 < 4 { 3 } else { 5 }) };
        (0..=own % 8).map(|turn| if turn < 2 { id } else { turn }).fold(seed, u32::wrapping_add)
    });
    assembled("early-joins", "", main).expect(1, &x, y);
}

#[test]
fn shared_variables_that_the_entry_point_does_not_use() {
    let declarations = "OpDecorate %laid_out Block
        OpMemberDecorate %laid_out 0 Offset 0
        %laid_out = OpTypeStruct %uint
        %to_laid_out = OpTypePointer Workgroup %laid_out
        %explicit = OpVariable %to_laid_out Workgroup
        %all_of_lds = OpConstant %uint 16384
        %large = OpTypeArray %uint %all_of_lds
        %to_large = OpTypePointer Workgroup %large
        %zeros = OpConstantNull %large
        %cleared = OpVariable %to_large Workgroup %zeros";
    let main = "%mine = OpAccessChain %in_shared %table %id
        OpStore %mine %own
        OpControlBarrier %u2 %u2 %u0
        %other = OpBitwiseXor %uint %id %u5
        %theirs = OpAccessChain %in_shared %table %other
        %result = OpLoad %uint %theirs";
    let x = Random::new().dwords(64);
    assembled("unused-shared", declarations, main).expect(1, &x, (0..64).map(|id| x[id ^ 5]));
}

#[test]
fn constant_indices_that_lead_4_gib_from_an_address() {
    let declarations = "OpDecorate %rows ArrayStride 0x400000
        OpDecorate %far Block
        OpMemberDecorate %far 0 Offset 0
        %ulong = OpTypeInt 64 0
        %row = OpConstant %uint 0x1000
        %last_row = OpConstant %uint 0xfff
        %wide_index = OpConstant %ulong 0x100000000
        %distance = OpConstant %ulong 0x400000000
        %rows_distance = OpConstant %ulong 0x3ffc00000
        %rows = OpTypeArray %uint %row
        %far = OpTypeStruct %rows
        %pair = OpTypeVector %uint 2
        %to_far = OpTypePointer PhysicalStorageBuffer %far
        %to_open = OpTypePointer PhysicalStorageBuffer %block
        %to_uint = OpTypePointer PhysicalStorageBuffer %uint";
    let main = "%to_low = OpAccessChain %in_buffer %x %u0 %u0
        %to_high = OpAccessChain %in_buffer %x %u0 %u1
        %low = OpLoad %uint %to_low
        %high = OpLoad %uint %to_high
        %halves = OpCompositeConstruct %pair %low %high
        %address = OpBitcast %ulong %halves
        %open_address = OpISub %ulong %address %distance
        %open = OpConvertUToPtr %to_open %open_address
        %by_index = OpAccessChain %to_uint %open %u0 %wide_index
        %first = OpLoad %uint %by_index Aligned 4
        %rows_address = OpISub %ulong %address %rows_distance
        %spaced = OpConvertUToPtr %to_far %rows_address
        %by_stride = OpAccessChain %to_uint %spaced %u0 %last_row
        %second = OpLoad %uint %by_stride Aligned 4
        %result = OpIAdd %uint %first %second";
    let dispatch = assembled("far-indices", declarations, main).dispatch(1).buffer(0, &[0u32; 64]);
    expect_y(dispatch.file("--address=0:0+0", &[21u32]), [42; 64]);
}

#[test]
fn a_read_only_block_sees_stores_through_another_declaration_of_its_binding() {
    let declarations = "layout(binding = 1) readonly buffer Again { uint again[]; };";
    let main = "y[id] = x[id];
        uint before = again[id];
        y[id] = before + 1;
        y[id] = again[id] * 2 - before;";
    let x = Random::new().dwords(64);
    Shader::x_to_y("binding-twice", 64, declarations, main).expect(1, &x, x.iter().map(|own| own.wrapping_add(2)));
}

#[test]
fn a_read_only_reference_sees_stores_through_another() {
    let source = "layout(local_size_x = 64) in;
        layout(buffer_reference) readonly buffer Source { uint from[]; };
        layout(buffer_reference) buffer Target { uint to[]; };
        layout(push_constant) uniform Push { Target target; };
        layout(binding = 1) buffer Y { uint y[]; };
        void main() {
            uint own = gl_LocalInvocationIndex, before = Source(target).from[own];
            target.to[own] = before + 1;
            y[own] = Source(target).from[own] * 2 - before;
        }";
    let x = Random::new().dwords(64);
    let dispatch = Shader::glsl("reference-twice", source).dispatch(1).push(&[0, 0]).file("--address=push+0", &x);
    expect_y(dispatch, x.iter().map(|own| own.wrapping_add(2)));
}

#[test]
fn the_calls_of_a_function_share_its_large_array() {
    let function = "uint pick(uint at, uint value) { uint a[1024]; a[at % 1024] = value; return a[x[at] % 1024] + 1; }";
    let main = format!("uint sum = 0; {} y[id] = sum;", "sum = pick(id, sum);".repeat(70));
    Shader::x_to_y("large_array", 64, function, &main).expect(1, &Vec::from_iter(0..64), [70; 64]);
}
