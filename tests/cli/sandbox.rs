//! A folder to run the program in, and shaders to put there.

use std::{fs, path::Path, process::Command};

use spirv::{AddressingModel, Capability, ExecutionMode, ExecutionModel, MemoryModel, Op};
use tempfile::TempDir;

pub struct Sandbox(TempDir);

pub struct Output {
    pub stdout: String,
    /// The lines of stderr.
    pub messages: Vec<String>,
}

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn with(self, name: &str, contents: &[impl bytemuck::Pod]) -> Self {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytemuck::cast_slice(contents)).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path().join(name)).unwrap_or_else(|cause| panic!("{name}: {cause}"))
    }

    pub fn dwords(&self, name: &str) -> Vec<u32> {
        bytemuck::pod_collect_to_vec(&self.read(name))
    }

    /// The objects of a JSON array.
    pub fn rows(&self, name: &str) -> Vec<serde_json::Value> {
        serde_json::from_slice(&self.read(name)).unwrap()
    }

    /// The files in a folder, at any depth, by name and from that folder.
    pub fn files(&self, folder: &str) -> Vec<String> {
        let folder = self.path().join(folder);
        let all = walkdir::WalkDir::new(&folder).sort_by_file_name().into_iter().map(Result::unwrap);
        let files = all.filter(|found| !found.file_type().is_dir());
        files.map(|file| file.path().strip_prefix(&folder).unwrap().to_str().unwrap().replace('\\', "/")).collect()
    }

    /// Runs the program with the words of `arguments`, and expects an exit status.
    #[track_caller]
    pub fn wavesmith(&self, arguments: &str, status: i32) -> Output {
        self.run(&mut Command::new(env!("CARGO_BIN_EXE_wavesmith")), arguments, status)
    }

    /// The same, where no other program is installed.
    #[track_caller]
    pub fn without_path(&self, arguments: &str, status: i32) -> Output {
        self.run(Command::new(env!("CARGO_BIN_EXE_wavesmith")).env("PATH", self.path()), arguments, status)
    }

    /// Runs a script of `sh`, in which `$W` is the program.
    #[cfg(unix)]
    #[track_caller]
    pub fn shell(&self, script: &str, status: i32) -> Output {
        let mut shell = Command::new("sh");
        self.finish(shell.args(["-c", script]).env("W", env!("CARGO_BIN_EXE_wavesmith")), script, status)
    }

    #[track_caller]
    fn run(&self, command: &mut Command, arguments: &str, status: i32) -> Output {
        self.finish(command.args(arguments.split(' ')), arguments, status)
    }

    #[track_caller]
    pub fn finish(&self, command: &mut Command, arguments: &str, status: i32) -> Output {
        let output = command.current_dir(self.path()).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(status), "wavesmith {arguments}\n{stderr}");
        assert!(!stderr.contains("internal error"), "wavesmith {arguments}\n{stderr}");
        Output { stdout, messages: stderr.lines().map(String::from).collect() }
    }
}

impl Output {
    /// Expects one line of stderr for each of `lines`, which holds each of its parts.
    #[track_caller]
    pub fn says(&self, lines: &[&[&str]]) {
        let holds = |(message, parts): (&String, &&[&str])| parts.iter().all(|part| message.contains(part));
        let agrees = self.messages.len() == lines.len() && self.messages.iter().zip(lines).all(holds);
        assert!(agrees, "expected {lines:?} in {:#?}", self.messages);
    }
}

/// The module of a shader in `corpora/` or beside these tests.
pub fn shader(name: &str) -> Vec<u8> {
    let read = |folder| fs::read(format!("{}/{folder}/{name}.comp.spv", env!("CARGO_MANIFEST_DIR")));
    read("corpora").or_else(|_| read("tests/cli/shaders")).unwrap()
}

/// A module with an entry point for each name, whose functions hold `body` and return. Ids from 100 to 199 are free.
pub fn module(names: &[&str], body: &[(Op, &[u32])]) -> Vec<u32> {
    let (void, signature) = (1, 2);
    let functions = (3..).step_by(2).take(names.len());
    let mut words = vec![spirv::MAGIC_NUMBER, 0x10000, 0, 200, 0];
    let mut add = |op: Op, operands: &[u32]| {
        words.push((operands.len() as u32 + 1) << 16 | op as u32);
        words.extend(operands);
    };
    add(Op::Capability, &[Capability::Shader as u32]);
    add(Op::MemoryModel, &[AddressingModel::Logical as u32, MemoryModel::GLSL450 as u32]);
    for (function, name) in functions.clone().zip(names) {
        let name = bytemuck::pod_collect_to_vec(format!("{name}\0").as_bytes());
        add(Op::EntryPoint, &[vec![ExecutionModel::GLCompute as u32, function], name].concat());
    }
    functions
        .clone()
        .for_each(|function| add(Op::ExecutionMode, &[function, ExecutionMode::LocalSize as u32, 1, 1, 1]));
    add(Op::TypeVoid, &[void]);
    add(Op::TypeFunction, &[signature, void]);
    for function in functions {
        add(Op::Function, &[void, function, 0, signature]);
        add(Op::Label, &[function + 1]);
        body.iter().for_each(|&(op, operands)| add(op, operands));
        add(Op::Return, &[]);
        add(Op::FunctionEnd, &[]);
    }
    words
}
