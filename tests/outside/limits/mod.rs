//! Modules that are invalid, very large or very deep. Each runs under `ulimit`, with little memory, stack and time.

mod invalid;
mod operands;
mod shapes;

use std::{fs, path::PathBuf, process::Command};

use tempfile::TempDir;

use crate::support::WAVESMITH;

/// In KiB, KiB and seconds of the CPU. The time is many times what any case needs: it only ends a hang.
const LIMITS: &str = "ulimit -v 3000000; ulimit -s 512; ulimit -t 60";

/// The parts of a compute shader that a case adds to a frame. `%v` is a value that differs between lanes, `%p` a pointer
/// into a buffer, and the variable `%x` is stored there at the end.
#[derive(Default)]
struct Module {
    modes: String,
    decorations: String,
    declarations: String,
    functions: String,
    variables: String,
    body: String,
}

impl Module {
    fn new(declarations: impl Into<String>, body: impl Into<String>) -> Self {
        Self { declarations: declarations.into(), body: body.into(), ..Self::default() }
    }

    fn text(&self) -> String {
        let Self { modes, decorations, declarations, functions, variables, body } = self;
        format!(
            r#"OpCapability Shader
            OpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %main "main" %lane
            OpExecutionMode %main LocalSize 64 1 1
            {modes}
            OpDecorate %lane BuiltIn LocalInvocationIndex
            OpDecorate %words ArrayStride 4
            OpMemberDecorate %block 0 Offset 0
            OpDecorate %block BufferBlock
            OpDecorate %buffer DescriptorSet 0
            OpDecorate %buffer Binding 0
            {decorations}
            %void = OpTypeVoid
            %action = OpTypeFunction %void
            %bool = OpTypeBool
            %uint = OpTypeInt 32 0
            %zero = OpConstant %uint 0
            %one = OpConstant %uint 1
            %words = OpTypeRuntimeArray %uint
            %block = OpTypeStruct %words
            %to_block = OpTypePointer Uniform %block
            %to_word = OpTypePointer Uniform %uint
            %to_input = OpTypePointer Input %uint
            %to_private = OpTypePointer Private %uint
            %to_local = OpTypePointer Function %uint
            %lane = OpVariable %to_input Input
            %buffer = OpVariable %to_block Uniform
            %x = OpVariable %to_private Private
            {declarations}
            {functions}
            %main = OpFunction %void None %action
            %entry = OpLabel
            {variables}
            %i = OpLoad %uint %lane
            %p = OpAccessChain %to_word %buffer %zero %i
            %v = OpLoad %uint %p
            %maybe = OpULessThan %bool %v %i
            OpStore %x %v
            {body}
            %result = OpLoad %uint %x
            OpStore %p %result
            OpReturn
            OpFunctionEnd"#
        )
    }

    fn assemble(&self) -> (TempDir, PathBuf) {
        let folder = tempfile::tempdir().unwrap();
        let [text, module] = ["a.spvasm", "a.spv"].map(|name| folder.path().join(name));
        fs::write(&text, self.text()).unwrap();
        crate::tools::run(Command::new("spirv-as").args(["--target-env", "spv1.0", "-o"]).args([&module, &text]));
        (folder, module)
    }

    /// The exit status and the messages.
    fn give_to(&self, command: &str) -> (Option<i32>, String) {
        let (_folder, module) = self.assemble();
        let script = format!(r#"{LIMITS}; exec "$0" {command} "$1""#);
        let output = Command::new("sh").args(["-c", &script, WAVESMITH]).arg(module).output().unwrap();
        (output.status.code(), String::from_utf8_lossy(&output.stderr).into())
    }

    #[track_caller]
    fn compiles(&self) {
        let (status, messages) = self.give_to("compile");
        assert!(status == Some(0) && messages.starts_with("1 compiled"), "{status:?}: {messages}");
    }

    #[track_caller]
    fn is_refused(&self, cause: &str) {
        self.is_refused_by("compile", cause);
    }

    #[track_caller]
    fn is_refused_by(&self, command: &str, cause: &str) {
        let (status, messages) = self.give_to(command);
        assert!(
            status == Some(1) && messages.contains(cause) && !messages.contains("internal"),
            "{status:?}: {messages}"
        );
    }
}
