//! What would give the passes an IR that breaks their rules.

use std::process::Command;

use super::Module;

impl Module {
    /// Khronos' validator must find fault with it too.
    #[track_caller]
    fn is_invalid(&self, cause: &str) {
        self.is_refused(cause);
        let (_folder, module) = self.assemble();
        assert_eq!(Command::new("spirv-val").arg(module).output().unwrap().status.code(), Some(1));
    }
}

const UNDEFINED: &str = "is not defined on every path to its use";

/// `%w` is defined in the first arm.
fn branch(second_arm: &str, after: &str) -> Module {
    let body = format!(
        "OpSelectionMerge %end None
        OpBranchConditional %maybe %first %second
        %first = OpLabel
        %w = OpIMul %uint %v %v
        %q = OpAccessChain %to_word %buffer %zero %w
        OpStore %q %v
        OpBranch %end
        %second = OpLabel
        {second_arm}
        %end = OpLabel
        {after}"
    );
    Module::new("", body)
}

#[test]
fn a_definition_must_dominate_its_uses() {
    branch("OpReturn", "OpStore %x %w").compiles();
    branch("OpBranch %end", "%m = OpPhi %uint %w %first %v %second\nOpStore %x %m").compiles();
    branch("OpBranch %end", "OpStore %x %w").is_invalid(UNDEFINED);
    branch("OpBranch %end", "OpStore %q %v").is_invalid(UNDEFINED);
    branch("OpStore %x %w\nOpReturn", "").is_invalid(UNDEFINED);
    branch("OpBranch %end", "%m = OpPhi %uint %v %first %w %second").is_invalid(UNDEFINED);
}

#[test]
fn only_what_comes_before_the_first_exit_is_defined_after_a_loop() {
    let after_loop = |id: &str| {
        let body = format!(
            "OpBranch %header
            %header = OpLabel
            %early = OpLoad %uint %x
            %goes_on = OpULessThan %bool %early %i
            OpLoopMerge %end %turn None
            OpBranchConditional %goes_on %turn %end
            %turn = OpLabel
            %late = OpIAdd %uint %early %one
            OpStore %x %late
            OpBranch %header
            %end = OpLabel
            OpStore %x {id}"
        );
        Module::new("", body)
    };
    after_loop("%early").compiles();
    after_loop("%late").is_invalid(UNDEFINED);
}

fn calling(function: &str, after: &str) -> Module {
    let functions = format!("%f = OpFunction %uint None %source\n%start = OpLabel\n{function}\nOpFunctionEnd");
    let body = format!("%given = OpFunctionCall %uint %f\n{after}");
    Module { functions, ..Module::new("%source = OpTypeFunction %uint\n%yes = OpConstantTrue %bool", body) }
}

#[test]
fn a_function_keeps_its_values_and_returns_its_type() {
    let function = "%own = OpLoad %uint %x\nOpReturnValue %own";
    calling(function, "OpStore %x %given").compiles();
    calling(function, "OpStore %x %own").is_invalid(UNDEFINED);
    calling("OpReturnValue %yes", "").is_invalid("returns another type");
    calling("OpReturn", "").is_invalid("returns another type");
}

#[test]
fn recursion_is_an_error() {
    calling("%again = OpFunctionCall %uint %f\nOpReturnValue %again", "").is_refused("calls itself");
    calling("%round = OpFunctionCall %void %main\nOpReturnValue %one", "").is_invalid("calls itself");
}

#[test]
fn every_scalar_of_a_composite_has_its_type() {
    let types = "%pair = OpTypeVector %uint 2\n%mixed = OpTypeStruct %uint %bool";
    Module::new(types, "%w = OpCompositeConstruct %mixed %v %maybe").compiles();
    Module::new(types, "%w = OpCompositeConstruct %mixed %maybe %v").is_invalid("its declared type");
    Module::new(types, "%w = OpCompositeConstruct %pair %v %maybe").is_invalid("its declared type");
}

#[test]
fn a_load_at_the_end_of_all_offsets_compiles() {
    let declarations =
        "%last = OpTypeStruct %uint\n%to_last = OpTypePointer Uniform %last\n%far = OpVariable %to_last Uniform";
    let decorations = "OpDecorate %last Block\nOpMemberDecorate %last 0 Offset 4294967295
        OpDecorate %far DescriptorSet 0\nOpDecorate %far Binding 1";
    let body = "%q = OpAccessChain %to_word %far %zero\n%w = OpLoad %uint %q\nOpStore %x %w";
    Module { decorations: decorations.into(), ..Module::new(declarations, body) }.compiles();
}
