//! Every opcode, with operands and a result of any types: each compiles or is refused, and none is an internal error.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use spirv::{Capability, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};
use wavesmith::{ErrorKind, Gpu, Options};

const CASES: u64 = 400_000;
const GLSL: u32 = 1;
const MAIN: u32 = 2;

#[derive(Default)]
struct Module {
    decorations: Vec<u32>,
    declarations: Vec<u32>,
    body: Vec<u32>,
    last_id: u32,
}

fn push(words: &mut Vec<u32>, op: Op, operands: &[u32]) {
    words.push((operands.len() as u32 + 1) << 16 | op as u32);
    words.extend(operands);
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

impl Module {
    fn id(&mut self) -> u32 {
        self.last_id += 1;
        self.last_id
    }

    fn ty(&mut self, op: Op, operands: &[u32]) -> u32 {
        let id = self.id();
        push(&mut self.declarations, op, &[&[id], operands].concat());
        id
    }

    fn global(&mut self, op: Op, ty: u32, operands: &[u32]) -> u32 {
        let id = self.id();
        push(&mut self.declarations, op, &[&[ty, id], operands].concat());
        id
    }

    fn local(&mut self, op: Op, ty: u32, operands: &[u32]) -> u32 {
        let id = self.id();
        push(&mut self.body, op, &[&[ty, id], operands].concat());
        id
    }

    fn number(&mut self, value: u32) -> u32 {
        let ty = self.ty(Op::TypeInt, &[32, 0]);
        self.global(Op::Constant, ty, &[value])
    }

    fn scalar_type(&mut self, random: &mut Rng) -> u32 {
        match random.u8(..9) {
            0 => self.ty(Op::TypeBool, &[]),
            1..5 => self.ty(Op::TypeInt, &[pick(random, &[8, 16, 32, 32, 32, 64]), random.u32(..2)]),
            _ => self.ty(Op::TypeFloat, &[pick(random, &[16, 32, 32, 64])]),
        }
    }

    fn data_type(&mut self, random: &mut Rng) -> u32 {
        let scalar = self.scalar_type(random);
        match random.u8(..16) {
            0..7 => scalar,
            7..13 => self.ty(Op::TypeVector, &[scalar, random.u32(2..=4)]),
            13 => {
                let column = self.ty(Op::TypeVector, &[scalar, random.u32(2..=4)]);
                self.ty(Op::TypeMatrix, &[column, random.u32(2..=4)])
            }
            14 => {
                let second = if random.bool() { scalar } else { self.data_type(random) };
                self.ty(Op::TypeStruct, &[scalar, second])
            }
            _ => {
                let length = self.number(random.u32(1..5));
                self.ty(Op::TypeArray, &[scalar, length])
            }
        }
    }

    /// A pointer to a new variable.
    fn variable(&mut self, class: StorageClass, ty: u32) -> u32 {
        let pointer = self.ty(Op::TypePointer, &[class as u32, ty]);
        let id = self.global(Op::Variable, pointer, &[class as u32]);
        for decoration in [Decoration::DescriptorSet, Decoration::Binding] {
            push(&mut self.decorations, Op::Decorate, &[id, decoration as u32, id]);
        }
        id
    }

    fn value(&mut self, ty: u32, random: &mut Rng) -> u32 {
        match random.u8(..12) {
            0 => self.global(Op::ConstantNull, ty, &[]),
            1 => self.global(Op::Undef, ty, &[]),
            _ => {
                let variable = self.variable(StorageClass::StorageBuffer, ty);
                self.local(Op::Load, ty, &[variable])
            }
        }
    }

    /// Invalid unless the type is a scalar.
    fn constant(&mut self, ty: u32, random: &mut Rng) -> u32 {
        let edges = [0, 1, 0x3c00, 0x7e00, 0x3f80_0000, 0x7f80_0000, 0x7ff8_0000, 0x8000_0000, u32::MAX];
        self.global(Op::Constant, ty, &[pick(random, &edges), pick(random, &edges)])
    }

    fn image(&mut self, random: &mut Rng) -> u32 {
        let (texel, rarely) = (self.scalar_type(random), |random: &mut Rng| u32::from(random.u8(..4) == 0));
        let shape = [texel, random.u32(..7), 0, rarely(random), rarely(random), 1 + rarely(random), random.u32(..40)];
        let image = self.ty(Op::TypeImage, &shape);
        let ty = if random.u8(..3) == 0 { image } else { self.ty(Op::TypeSampledImage, &[image]) };
        let variable = self.variable(StorageClass::UniformConstant, ty);
        self.local(Op::Load, ty, &[variable])
    }

    /// What the opcode's family takes first, most of the time.
    fn leading_operands(&mut self, op: Op, ty: u32, random: &mut Rng) -> Vec<u32> {
        match format!("{op:?}") {
            _ if op == Op::ExtInst => vec![GLSL, random.u32(1..82)],
            _ if random.u8(..16) == 0 => Vec::new(),
            name if name.starts_with("Image") => vec![self.image(random)],
            name if name.starts_with("Atomic") => {
                let class =
                    pick(random, &[StorageClass::StorageBuffer, StorageClass::Workgroup, StorageClass::Private]);
                let mut operands = vec![self.variable(class, ty), self.number(1)];
                operands.extend((0..1 + u8::from(name.contains("Compare"))).map(|_| self.number(0)));
                operands
            }
            name if name.starts_with("Group") => {
                [self.number(3)].into_iter().chain(random.bool().then(|| random.u32(..4))).collect()
            }
            _ => Vec::new(),
        }
    }
}

fn module(op: Op, random: &mut Rng) -> Vec<u8> {
    let mut module = Module { last_id: MAIN, ..Module::default() };
    let void = module.ty(Op::TypeVoid, &[]);
    let (signature, label) = (module.ty(Op::TypeFunction, &[void]), module.id());
    push(&mut module.body, Op::Function, &[void, MAIN, 0, signature]);
    push(&mut module.body, Op::Label, &[label]);
    let result = module.data_type(random);
    let mut ty = if random.bool() { result } else { module.data_type(random) };
    let mut operands = module.leading_operands(op, ty, random);
    for _ in 0..random.u8(1..6) {
        operands.push(match random.u8(..16) {
            0 => pick(random, &[0, 1, 2, 3, 4, 8, 16, 32, 64, 128]),
            1 => module.number(random.u32(..70)),
            2 => module.variable(pick(random, &[StorageClass::StorageBuffer, StorageClass::Private]), ty),
            kind => {
                ty = if kind < 6 { module.data_type(random) } else { ty };
                if random.u8(..8) == 0 { module.constant(ty, random) } else { module.value(ty, random) }
            }
        });
    }
    if matches!(op, Op::Store | Op::CopyMemory | Op::ImageWrite | Op::AtomicStore) {
        push(&mut module.body, op, &operands);
    } else {
        let (value, target) =
            (module.local(op, result, &operands), module.variable(StorageClass::StorageBuffer, result));
        push(&mut module.body, Op::Store, &[target, value]);
        if random.u8(..4) == 0 {
            let kind =
                pick(random, &[Decoration::FPRoundingMode, Decoration::NoContraction, Decoration::FPFastMathMode]);
            push(&mut module.decorations, Op::Decorate, &[value, kind as u32, random.u32(..4)]);
        }
    }
    push(&mut module.body, Op::Return, &[]);
    push(&mut module.body, Op::FunctionEnd, &[]);

    let mut words = vec![spirv::MAGIC_NUMBER, 0x1_0300, 0, module.last_id + 1, 0];
    push(&mut words, Op::Capability, &[Capability::Shader as u32]);
    push(&mut words, Op::ExtInstImport, &[vec![GLSL], bytemuck::pod_collect_to_vec(b"GLSL.std.450\0")].concat());
    push(&mut words, Op::MemoryModel, &[0, 1]);
    let stage = pick(random, &[ExecutionModel::GLCompute, ExecutionModel::Fragment]);
    push(&mut words, Op::EntryPoint, &[stage as u32, MAIN, 0]);
    push(&mut words, Op::ExecutionMode, &[MAIN, ExecutionMode::LocalSize as u32, 64, 1, 1]);
    if random.u8(..4) == 0 {
        let mode = random.u32(ExecutionMode::DenormPreserve as u32..=ExecutionMode::RoundingModeRTZ as u32);
        push(&mut words, Op::ExecutionMode, &[MAIN, mode, pick(random, &[16, 32, 64])]);
    }
    bytemuck::pod_collect_to_vec(&[words, module.decorations, module.declarations, module.body].concat())
}

#[test]
fn no_types_of_operands_give_an_internal_error() {
    let extensions = [4427..=4431, 4450..=4455, 5380..=5381, 5614..=5615, 6035..=6035];
    let numbers = [59..=242, 333..=366, 400..=403].into_iter().chain(extensions).flatten();
    let images = (Op::ImageSampleImplicitLod as u32..=Op::ImageWrite as u32).cycle().take(100);
    let opcodes: Vec<_> = numbers.chain(images).filter_map(Op::from_u32).chain([Op::ExtInst; 100]).collect();
    let cases = std::env::var("OPERAND_CASES").map_or(CASES, |count| count.parse().unwrap());
    let (mut compiled, mut faults) = (BTreeSet::new(), BTreeMap::new());
    for seed in 0..cases {
        let random = &mut Rng::with_seed(seed);
        let op = pick(random, &opcodes);
        let spirv = module(op, random);
        let options = Options { gpu: pick(random, &Gpu::ALL), verify: true, ..Options::default() };
        match wavesmith::with_compiler(|compiler| compiler.compile(&spirv, 0, &options).map(drop)) {
            Ok(()) => _ = compiled.insert(op as u32),
            Err(error) if error.kind() == ErrorKind::Internal => {
                let cause: String =
                    error.to_string().chars().filter(|letter| !letter.is_ascii_digit()).take(70).collect();
                faults.entry(format!("{op:?}: {cause}")).or_insert(seed);
            }
            Err(_) => {}
        }
    }
    assert!(faults.is_empty(), "with the first seed of each: {faults:#?}");
    assert!(compiled.len() >= 180, "only {} opcodes ever compiled", compiled.len());
}
