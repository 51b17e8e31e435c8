//! The part of a module before its functions: modes, decorations, types, constants and variables.

use spirv::{AddressingModel, BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, Op};

use super::types::Class;
use super::values::{Def, allows_all_rewrites};
use super::words::{HEADER_WORDS, Inst, stage_name};
use super::{Translator, locate};
use crate::error::{ensure, error};
use crate::isa::WaveSize;
use crate::limits::{MAX_INVOCATIONS, MAX_MODES};
use crate::object::{DenormalMode, DepthChange, FragmentFlags, RoundMode, Stage};
use crate::{ErrorKind, Result, SpecType};

#[derive(Default)]
struct Header<'a> {
    entries_seen: usize,
    function: Option<u32>,
    /// The variables that the entry point uses. Before SPIR-V 1.4, only its inputs and outputs.
    interface: &'a [u32],
    interpolates_anew: bool,
    sees_wave_size: bool,
    wave: Option<WaveSize>,
    /// The constant that overrides the size in the execution mode.
    workgroup_size: Option<u32>,
    outlined: bool,
}

impl<'a> Translator<'a> {
    /// Returns the id of the entry point's function, and those of the variables that it lists.
    pub(super) fn declarations(&mut self, entry: usize) -> Result<(u32, &'a [u32])> {
        let mut header = Header::default();
        let mut at = HEADER_WORDS;
        loop {
            let inst = Inst::read(self.words, at)?;
            // A variable's form depends on the stores to it, so the functions are surveyed before the first one.
            if !header.outlined && matches!(inst.op, Op::Variable | Op::Function) {
                self.t.outline.survey(self.words, at)?;
                header.outlined = true;
            }
            if inst.op == Op::Function {
                break;
            }
            self.spend(1)?;
            self.declaration(inst, entry, &mut header).map_err(|error| locate(error, inst))?;
            at = inst.end();
        }
        let function =
            header.function.ok_or_else(|| error!(Options, "the module has no entry point number {entry}"))?;
        self.settle_wave_size(&mut header);
        self.apply_modes(&header)?;
        self.place_private_globals()?;
        Ok((function, header.interface))
    }

    fn declaration(&mut self, inst: Inst<'a>, entry: usize, header: &mut Header<'a>) -> Result<()> {
        use Op::*;

        match inst.op {
            Name | MemberName | String | Source | SourceContinued | SourceExtension | ModuleProcessed | Line
            | NoLine | Nop | Extension | DecorateString | MemberDecorateString | DecorateId | DecorationGroup => Ok(()),
            Decorate | MemberDecorate | GroupDecorate | GroupMemberDecorate => {
                if (inst.op, inst.from(1)) == (Decorate, &[Decoration::BuiltIn as u32, BuiltIn::WorkgroupSize as u32]) {
                    header.workgroup_size = Some(inst.word(0));
                }
                self.t.decorations.read(inst)
            }
            Constant | SpecConstant | ConstantTrue | ConstantFalse | SpecConstantTrue | SpecConstantFalse => {
                self.scalar_constant(inst)
            }
            ConstantComposite | SpecConstantComposite => {
                self.constant_operation(Inst { op: CompositeConstruct, ..inst })
            }
            ConstantCompositeReplicateEXT | SpecConstantCompositeReplicateEXT => {
                self.constant_operation(Inst { op: CompositeConstructReplicateEXT, ..inst })
            }
            SpecConstantOp => {
                let op = Op::from_u32(inst.word(2)).ok_or_else(|| error!(Unsupported, "opcode {}", inst.word(2)))?;
                let operands: arrayvec::ArrayVec<u32, 72> =
                    [inst.word(0), inst.word(1)].iter().chain(inst.from(3)).copied().take(72).collect();
                self.constant_operation(Inst { op, at: inst.at, operands: &operands })
            }
            ConstantNull | Undef => {
                self.define(inst.word(1), Def::Blank { ty: self.result_type(inst)?, undefined: inst.op == Undef })
            }
            Variable => self.global_variable(inst, (self.words[1] >= 0x1_0400).then_some(header.interface)),
            ExtInst | ExtInstWithForwardRefsKHR => self.extended(inst),
            Op::Capability => capability(inst.word(0), header),
            ExtInstImport => {
                let def = if inst.text(1).eq(*b"GLSL.std.450") {
                    Def::GlslInstructions
                } else if [&b"NonSemantic."[..], b"OpenCL.DebugInfo"]
                    .iter()
                    .any(|name| inst.text(1).take(name.len()).eq(name.iter().copied()))
                {
                    Def::IgnoredInstructions
                } else {
                    return Err(error!(Unsupported, "the instruction set {:?}", inst.string(1)));
                };
                self.define(inst.word(0), def)
            }
            MemoryModel => {
                let model = AddressingModel::from_u32(inst.word(0));
                let is_vulkan =
                    matches!(model, Some(AddressingModel::Logical | AddressingModel::PhysicalStorageBuffer64));
                ensure!(is_vulkan, Unsupported, "addressing model {}", inst.word(0));
                // A lane that runs on after its discard could follow an address that it has found to be null.
                self.b.env.must_terminate = model == Some(AddressingModel::PhysicalStorageBuffer64);
                Ok(())
            }
            EntryPoint => {
                header.entries_seen += 1;
                if header.entries_seen == entry + 1 {
                    self.kernel.stage = match ExecutionModel::from_u32(inst.word(0)) {
                        Some(ExecutionModel::GLCompute) => Stage::Compute,
                        Some(ExecutionModel::Vertex) => Stage::Vertex,
                        Some(ExecutionModel::Fragment) => Stage::Fragment,
                        _ => return Err(error!(Unsupported, "{} shaders", stage_name(inst.word(0)))),
                    };
                    header.function = Some(inst.word(1));
                    header.interface = inst.from(3 + inst.text(2).count() / 4);
                    self.kernel.name.push_str(&inst.string(2));
                }
                Ok(())
            }
            Op::ExecutionMode | ExecutionModeId => {
                self.t.modes.extend(Some(inst.at).filter(|_| header.function == Some(inst.word(0))));
                ensure!(
                    self.t.modes.len() <= MAX_MODES,
                    Limit,
                    "the entry point has more than {MAX_MODES} execution modes"
                );
                Ok(())
            }
            TypeCooperativeMatrixKHR => {
                self.settle_wave_size(header);
                self.declare_type(inst)
            }
            op if op.is_type() || op == TypeForwardPointer => self.declare_type(inst),
            op => Err(super::unsupported(op)),
        }
    }

    /// A constant that cannot be made is an error only where it is used.
    fn constant_operation(&mut self, inst: Inst) -> Result<()> {
        let info = self.t.types[self.result_type(inst)?];
        if let Some(op) = info.unsupported {
            return self.define(inst.word(1), Def::Unsupported(op));
        }
        self.t.constant_arrays.extend(info.has_array.then_some(inst.word(1)));
        let is_pure = !matches!(inst.op, Op::Load | Op::Store | Op::Variable | Op::CopyMemory)
            && (inst.op as u32) < Op::DPdx as u32;
        let is_extension = matches!(inst.op, Op::CompositeConstructReplicateEXT | Op::CooperativeMatrixLengthKHR);
        ensure!(is_pure || is_extension, Unsupported, "Op{:?} in a constant", inst.op);
        match self.instruction(inst) {
            Err(error) if error.kind() == ErrorKind::Unsupported => {
                // A length is refused for the sake of its type.
                let of_type = self.type_id(inst.word(2)).ok().and_then(|ty| self.t.types[ty].unsupported);
                self.define(inst.word(1), Def::Unsupported(of_type.unwrap_or(inst.op.into())))
            }
            result => result,
        }
    }

    fn scalar_constant(&mut self, inst: Inst) -> Result<()> {
        let info = &self.t.types[self.result_type(inst)?];
        if let Some(op) = info.unsupported {
            return self.define(inst.word(1), Def::Unsupported(op));
        }
        let scalar = info.scalar;
        ensure!(scalar.class != Class::Other, Invalid, "a constant's type is no scalar");
        let mut bits = match inst.op {
            Op::ConstantTrue | Op::SpecConstantTrue => 1,
            _ => u64::from(inst.word(2)) | u64::from(inst.word(3)) << 32,
        };
        if matches!(inst.op, Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse)
            && let Some(id) = self.t.decorations.get(inst.word(1), Decoration::SpecId)
            && let Some(given) = self.options.spec_value(id)
        {
            let ty = match scalar.class {
                Class::Bool => SpecType::Bool,
                Class::Int => SpecType::Int { width: scalar.width, signed: scalar.signed },
                _ => SpecType::Float { width: scalar.width },
            };
            bits = given.bits(id, ty)?;
        }
        let value = self.b.constant(scalar.ir, bits);
        self.set_scalars(inst, &[value])
    }

    /// The first call decides, since the size of a cooperative matrix's type depends on it.
    fn settle_wave_size(&mut self, header: &mut Header) {
        let usual = if header.sees_wave_size { WaveSize::W64 } else { WaveSize::W32 };
        self.kernel.wave = *header.wave.get_or_insert(self.options.wave.unwrap_or(usual));
        self.b.env.lanes = self.kernel.wave.lanes();
    }

    fn apply_modes(&mut self, header: &Header) -> Result<()> {
        // A select or a comparison has no mark of its own, so one careful instruction speaks for all.
        self.b.env.keeps_special_floats = self.t.decorations.any_careful_math;
        let mut size = None;
        for index in 0..self.t.modes.len() {
            let inst = Inst::read(self.words, self.t.modes[index])?;
            match ExecutionMode::from_u32(inst.word(1)) {
                Some(ExecutionMode::LocalSize) => size = Some([2, 3, 4].map(|index| inst.word(index).into())),
                Some(ExecutionMode::LocalSizeId) => {
                    let [x, y, z] = [2, 3, 4].map(|index| self.constant_integer(inst.word(index)));
                    size = Some([x?, y?, z?]);
                }
                Some(ExecutionMode::SignedZeroInfNanPreserve) => self.b.env.keeps_special_floats = true,
                Some(ExecutionMode::FPFastMathDefault) => {
                    self.b.env.keeps_special_floats |=
                        !allows_all_rewrites(self.constant_integer(inst.word(3))? as u32);
                }
                Some(ExecutionMode::EarlyFragmentTests) => {
                    self.kernel.graphics.fragment.flags |= FragmentFlags::EARLY_TESTS
                }
                Some(ExecutionMode::DepthGreater) => self.kernel.graphics.fragment.depth_change = DepthChange::Greater,
                Some(ExecutionMode::DepthLess) => self.kernel.graphics.fragment.depth_change = DepthChange::Less,
                Some(ExecutionMode::DerivativeGroupLinearKHR) => self.has_derivative_groups = true,
                Some(
                    mode @ (ExecutionMode::DerivativeGroupQuadsKHR
                    | ExecutionMode::PostDepthCoverage
                    | ExecutionMode::Xfb),
                ) => return Err(error!(Unsupported, "execution mode {mode:?}")),
                Some(mode) => self.float_control(mode, inst.word(2)),
                None => return Err(error!(Unsupported, "execution mode {}", inst.word(1))),
            }
        }
        self.b.env.stage = self.kernel.stage;
        self.interpolates_anew = header.interpolates_anew && self.kernel.stage == Stage::Fragment;
        if self.kernel.stage == Stage::Compute { self.set_workgroup_size(header, size) } else { Ok(()) }
    }

    fn set_workgroup_size(&mut self, header: &Header, mut size: Option<[u64; 3]>) -> Result<()> {
        if let Some(id) = header.workgroup_size.filter(|&id| matches!(self.def(id), Def::Value(_))) {
            let (values, _) = self.scalars(id, Class::Int)?;
            size = <[_; 3]>::try_from(&values[..]).ok().map(|values| values.map(|value| self.b.func.imm[value]));
        }
        let size = size.ok_or_else(|| error!(Invalid, "the entry point has no workgroup size"))?;
        let invocations = size.iter().fold(1, |product: u64, &extent| product.saturating_mul(extent));
        ensure!(invocations != 0, Invalid, "the workgroup is empty");
        ensure!(
            invocations <= MAX_INVOCATIONS,
            Limit,
            "a workgroup of {size:?} is over the limit of {MAX_INVOCATIONS} invocations"
        );
        self.kernel.workgroup_size = size.map(|extent| extent as u32);
        self.b.env.workgroup = self.kernel.workgroup_size;
        Ok(())
    }

    /// The hardware has one setting for 32 bits, and one for 16 and 64 together.
    fn float_control(&mut self, mode: ExecutionMode, width: u32) {
        let float_mode = &mut self.kernel.float_mode;
        let (round, denormal) = match width {
            32 => (&mut float_mode.round_32, &mut float_mode.denormal_32),
            _ => (&mut float_mode.round_16_64, &mut float_mode.denormal_16_64),
        };
        self.b.env.names_rounding |= mode == ExecutionMode::RoundingModeRTE;
        self.b.env.keeps_denormals |= mode == ExecutionMode::DenormPreserve;
        self.b.env.flushes_denormals &= (mode, width) != (ExecutionMode::DenormPreserve, 32);
        match mode {
            ExecutionMode::DenormPreserve => *denormal = DenormalMode::Preserve,
            ExecutionMode::DenormFlushToZero => *denormal = DenormalMode::Flush,
            ExecutionMode::RoundingModeRTZ => *round = RoundMode::TowardZero,
            _ => return,
        }
        self.b.env.strict_floats |= mode != ExecutionMode::DenormPreserve;
    }
}

/// Most capabilities need no check here: an instruction that we lack is refused where it is used.
fn capability(number: u32, header: &mut Header) -> Result<()> {
    use Capability::*;
    match Capability::from_u32(number) {
        Some(capability @ (Kernel | Addresses | Linkage | Vector16 | UntypedPointersKHR)) => {
            Err(error!(Unsupported, "capability {capability:?}"))
        }
        Some(capability) => {
            header.interpolates_anew |= capability == InterpolationFunction;
            header.sees_wave_size |= (GroupNonUniform as u32..=GroupNonUniformQuad as u32).contains(&number)
                || matches!(capability, SubgroupBallotKHR | SubgroupVoteKHR | GroupNonUniformRotateKHR | Groups);
            Ok(())
        }
        None => Err(error!(Unsupported, "capability {number}")),
    }
}
