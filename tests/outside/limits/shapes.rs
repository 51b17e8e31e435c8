//! Each stated limit from both sides, and shapes on which a pass could recurse or take quadratic time.

use super::Module;

fn each(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(|n| text(n) + "\n").collect()
}

/// `%k0` and on, all different.
fn constants(count: usize) -> String {
    each(count, |n| format!("%k{n} = OpConstant %uint {}", n + 2))
}

/// Changes `%x` to `%new{n}` in a way that does not fold.
fn step(n: usize) -> String {
    format!(
        "%old{n} = OpLoad %uint %x
        %square{n} = OpIMul %uint %old{n} %old{n}
        %new{n} = OpIAdd %uint %square{n} %one
        OpStore %x %new{n}"
    )
}

/// Each function calls the one below it so many times.
fn calls(depth: usize, times: usize, leaf: &str) -> Module {
    let function = |n| {
        let body = if n == 0 {
            leaf.into()
        } else {
            each(times, |k| format!("%call{n}_{k} = OpFunctionCall %void %f{}", n - 1))
        };
        format!("%f{n} = OpFunction %void None %action\n%start{n} = OpLabel\n{body}\nOpReturn\nOpFunctionEnd")
    };
    Module {
        functions: each(depth + 1, function),
        ..Module::new("", format!("%call = OpFunctionCall %void %f{depth}"))
    }
}

#[test]
fn growth_by_inlining() {
    calls(17, 2, &step(0)).compiles();
    calls(40, 2, &step(0)).is_refused("more than 4194304 instructions");
    calls(60, 2, "").is_refused("more than 4194304 instructions");
    calls(12, 2, &"OpNop\n".repeat(100_000)).is_refused("more than 67108864 steps");
}

fn open_if(n: usize) -> String {
    format!(
        "%less{n} = OpULessThan %bool %v %k{n}
        OpSelectionMerge %end{n} None
        OpBranchConditional %less{n} %then{n} %end{n}
        %then{n} = OpLabel
        OpStore %p %k{n}"
    )
}

fn close_if(n: usize) -> String {
    format!("OpBranch %end{n}\n%end{n} = OpLabel")
}

fn nested_ifs(depth: usize) -> Module {
    Module::new(constants(depth), each(depth, open_if) + &each(depth, |n| close_if(depth - 1 - n)))
}

/// Each asks to be unrolled, and counts up to `bound`.
fn nested_loops(depth: usize, bound: &str, innermost: &str) -> Module {
    let open = |n| {
        format!(
            "OpBranch %before{n}
            %before{n} = OpLabel
            OpBranch %header{n}
            %header{n} = OpLabel
            %turn{n} = OpPhi %uint %zero %before{n} %next{n} %continue{n}
            %goes_on{n} = OpULessThan %bool %turn{n} {bound}
            OpLoopMerge %exit{n} %continue{n} Unroll
            OpBranchConditional %goes_on{n} %body{n} %exit{n}
            %body{n} = OpLabel"
        )
    };
    let close = |n| {
        format!(
            "OpBranch %continue{n}
            %continue{n} = OpLabel
            %next{n} = OpIAdd %uint %turn{n} %one
            OpBranch %header{n}
            %exit{n} = OpLabel"
        )
    };
    Module::new(constants(1000), each(depth, open) + innermost + "\n" + &each(depth, |n| close(depth - 1 - n)))
}

#[test]
fn nesting() {
    nested_ifs(4000).compiles();
    nested_ifs(4100).is_refused("nested more than 4096 deep");
    calls(4000, 1, &step(0)).compiles();
    calls(4100, 1, &step(0)).is_refused("nested more than 4096 deep");
    nested_loops(1023, "%v", &step(0)).compiles();
    nested_loops(2000, "%v", &step(0)).is_refused("nested too deeply");
}

#[test]
fn growth_by_unrolling_stops_by_itself() {
    nested_loops(8, "%k999", &step(0)).compiles();
    nested_loops(1000, "%k1", &step(0)).compiles();
}

/// A private variable of the type `%t{depth}`, which is loaded and then stored so many times.
fn copies(types: String, depth: usize, times: usize) -> Module {
    let variable = format!("%to_whole = OpTypePointer Private %t{depth}\n%whole = OpVariable %to_whole Private");
    Module::new(types + &variable, format!("%all = OpLoad %t{depth} %whole\n") + &"OpStore %whole %all\n".repeat(times))
}

fn array(length: u32) -> String {
    format!("%length = OpConstant %uint {length}\n%t0 = OpTypeArray %uint %length\n")
}

#[test]
fn the_size_of_types() {
    let nested = |depth| array(2) + &each(depth, |n| format!("%t{} = OpTypeStruct %t{n}", n + 1));
    copies(nested(63), 63, 1).compiles();
    copies(nested(64), 64, 1).is_refused("nested more than 64 deep");
    copies(array(65536), 0, 1).compiles();
    copies(array(65537), 0, 1).is_refused("more than 65536 scalars");
    copies(array(u32::MAX), 0, 1).is_refused("more than 65536 scalars");
    copies(array(65536), 0, 100_000).is_refused("more than 4194304 instructions");
    let empty = each(60, |n| format!("%t{} = OpTypeStruct %t{n} %t{n}", n + 1));
    copies(format!("%t0 = OpTypeStruct\n{empty}"), 60, 1).is_refused("more than 1048576 parts");
}

#[test]
fn a_large_array_in_scratch_memory() {
    let round = |n| format!("OpStore %whole %zeros\n%at{n} = OpAccessChain %to_private %whole %v\nOpStore %at{n} %i");
    let declarations = copies(array(60_000), 0, 0).declarations + "\n%zeros = OpConstantNull %t0";
    let read = "%at = OpAccessChain %to_private %whole %i\n%read = OpLoad %uint %at\nOpStore %x %read";
    Module::new(declarations, each(10, round) + read).compiles();
}

#[test]
fn a_group_of_decorations_cannot_double_itself() {
    let decorations = "OpDecorate %group Restrict\n%group = OpDecorationGroup\n".to_owned();
    Module { decorations: decorations + &"OpGroupDecorate %group %group\n".repeat(60), ..Module::default() }
        .is_refused("64 decorations");
}

#[test]
fn execution_modes() {
    let modes = |count| Module { modes: "OpExecutionMode %main LocalSize 64 1 1\n".repeat(count), ..Module::default() };
    modes(255).compiles();
    modes(256).is_refused("more than 256 execution modes");
}

#[test]
fn the_id_bound() {
    let (_folder, path) = Module::default().assemble();
    let mut spirv = std::fs::read(path).unwrap();
    for (bound, fits) in [(1u32 << 22, true), ((1 << 22) + 1, false), (u32::MAX, false)] {
        spirv[12..16].copy_from_slice(&bound.to_le_bytes());
        let refusal = wavesmith::compile(&spirv, &Default::default()).err().map(|error| error.kind());
        assert_eq!(refusal, (!fits).then_some(wavesmith::ErrorKind::Limit));
    }
}

#[test]
fn long_chains_cost_no_stack() {
    const LINKS: usize = 50_000;
    let link = |text: &str, n: usize| {
        let text = text.replace("LAST", &format!("%e{n}")).replace('N', &n.to_string());
        format!("%less{n} = OpULessThan %bool %v %k{n}\n%e{} = {text}", n + 1)
    };
    for text in [
        "OpIAdd %uint LAST %v",
        "OpBitwiseXor %uint LAST %kN",
        "OpIMul %uint LAST %v",
        "OpSelect %uint %lessN LAST %kN",
    ] {
        let body = format!("%e0 = OpCopyObject %uint %v\n{}OpStore %x %e{LINKS}", each(LINKS, |n| link(text, n)));
        Module::new(constants(LINKS), body).compiles();
    }
    let chain = each(LINKS, |n| link(["OpLogicalAnd %bool LAST %lessN", "OpLogicalOr %bool LAST %lessN"][n % 2], n));
    let body = format!("%e0 = OpCopyObject %bool %maybe\n{chain}%w = OpSelect %uint %e{LINKS} %v %i\nOpStore %x %w");
    Module::new(constants(LINKS), body).compiles();
}

/// So many values, which all live across as many branches.
fn live_across_branches(count: usize) -> Module {
    let branches = each(count, |n| format!("{}\n{}", open_if(n), close_if(n)));
    let uses = each(count, |n| format!("%at{n} = OpAccessChain %to_word %buffer %zero %new{n}\nOpStore %at{n} %v"));
    Module::new(constants(count), each(count, step) + &branches + &uses)
}

#[test]
fn live_values_times_blocks() {
    live_across_branches(10_000).compiles();
    live_across_branches(40_000).is_refused("values are live across");
}

/// A loop with so many exits, each after a store to another variable.
fn exits_and_variables(count: usize) -> Module {
    let exit = |n| {
        format!(
            "%part{n} = OpLabel\n{}\nOpStore %variable{n} %new{n}
            %leaves{n} = OpULessThan %bool %new{n} %i
            OpBranchConditional %leaves{n} %exit %part{}",
            step(n),
            n + 1
        )
    };
    let body = format!(
        "OpBranch %header\n%header = OpLabel\nOpLoopMerge %exit %part{count} None\nOpBranch %part0
        {}%part{count} = OpLabel\nOpBranch %header\n%exit = OpLabel\n{}",
        each(count, exit),
        each(count, |n| format!(
            "%last{n} = OpLoad %uint %variable{n}\n%at{n} = OpAccessChain %to_word %buffer %zero %last{n}\nOpStore %at{n} %v"
        ))
    );
    Module {
        variables: each(count, |n| format!("%variable{n} = OpVariable %to_local Function")),
        ..Module::new("", body)
    }
}

#[test]
fn exits_times_variables() {
    exits_and_variables(1000).compiles();
    exits_and_variables(25_000).is_refused("more than 4194304 instructions");
}

#[test]
fn made_up_inputs() {
    let decorations = each(100, |n| format!("OpDecorate %more{n} DescriptorSet 1\nOpDecorate %more{n} Binding {n}"));
    let declarations = each(100, |n| format!("%more{n} = OpVariable %to_block Uniform"));
    let module = Module { decorations, ..Module::new(declarations, "") };
    module.is_refused_by("bench --invocations 100000000,1,1", "take more than 1 GiB");
}

#[test]
fn the_record_of_an_endless_loop() {
    let scattered = |n| {
        format!(
            "%far{n} = OpIMul %uint %i %k{}\n%at{n} = OpAccessChain %to_word %buffer %zero %far{n}\nOpStore %at{n} %turn0",
            40 + n
        )
    };
    let mut module = nested_loops(1, "%most", &each(16, scattered));
    module.declarations += "%most = OpConstant %uint 4294967295";
    module.is_refused_by("bench", "too long to time");
}
