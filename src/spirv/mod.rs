//! Translates one entry point of a SPIR-V module into the SSA IR.
//!
//! The module is read in place into tables indexed by id. Calls are inlined, composites are split into scalars, and
//! variables become the builder's slots, all in one walk of the code that can run.

mod access;
mod arithmetic;
mod atomic;
mod built_in;
mod composite;
mod control;
mod cooperative;
mod cooperative_access;
mod declare;
mod decorations;
mod dominance;
mod fragment;
mod geometry;
mod glsl;
mod group;
mod image;
mod interface;
mod outline;
mod pointer;
mod size;
mod switch;
mod types;
mod values;
mod variable;
mod vertex;
mod words;

pub use decorations::{Decorations, WHOLE};
pub use words::{EntryPoint, HEADER_WORDS, Inst, entry_points, instruction_count, words};

use std::collections::BTreeMap;

use spirv::Op;

use crate::arena::Column;
use crate::builder::Builder;
use crate::error::error;
use crate::ir::{Array, Arrays, Value};
use crate::isa::Generation;
use crate::object::{Kernel, Stage};
use crate::origins::Origins;
use crate::{Error, ErrorKind, Options, Result};
use dominance::{Dominance, Visit};
use types::{TypeId, Types};
use values::Def;

/// The front end's tables, kept between shaders for their memory.
#[derive(Default)]
pub struct Tables {
    /// What each id stands for, and where it was defined.
    defs: Vec<(Def, Visit)>,
    dominance: Dominance,
    /// The scalars of every value, composites flattened.
    components: Vec<Value>,
    pointers: Column<pointer::PointerId, pointer::Pointer>,
    types: Types,
    decorations: decorations::Decorations,
    outline: outline::Outline,
    /// The ids of the module's constants that hold arrays.
    constant_arrays: Vec<u32>,
    constant_tables: Vec<variable::ConstantTable>,
    /// By the position of their variables.
    large_arrays: BTreeMap<usize, Array>,
    /// The slots of the module's private variables that some function writes.
    written_globals: Vec<u32>,
    /// The set and binding of each buffer that some function writes.
    written_bindings: Vec<(u32, u32)>,
    /// The shared variables that start as zeros.
    cleared_variables: Vec<u32>,
    frames: Vec<control::Frame>,
    cases: switch::Cases,
    /// The arguments of the edge that is being taken.
    arguments: Vec<Value>,
    modes: Vec<usize>,
    /// The positions of the module's private variables.
    private_globals: Vec<usize>,
    /// The scalars of the inputs, and of the outputs.
    ports: Vec<interface::Port>,
    outputs: Vec<interface::Port>,
}

struct Translator<'a> {
    words: &'a [u32],
    options: &'a Options,
    t: &'a mut Tables,
    b: &'a mut Builder,
    arrays: &'a mut Arrays,
    kernel: &'a mut Kernel,
    /// Shared variables are blocks with offsets, which all start at the same address.
    explicit_shared_layout: bool,
    /// Each four lanes of a compute shader are a quad.
    has_derivative_groups: bool,
    /// The fragment shader may use `interpolateAt*`.
    interpolates_anew: bool,
    /// For that: the slopes of the perspective and the linear i and j, along x and y.
    slopes: [[[Value; 2]; 2]; 2],
    /// The vertex shader's store of the primitive's id, or `NONE`.
    primitive_parameter: Value,
    /// How many SPIR-V instructions have been translated, and the like cost of whatever else can grow.
    steps: usize,
    /// The step at which the limits are checked again.
    next_check: usize,
    /// The step at which the function that is being inlined began.
    call_start: u32,
    /// The position of the instruction that is being translated.
    origin: u32,
}

/// Fills the builder with the entry point's code, and `kernel` with its interface.
#[inline(never)]
pub fn translate(
    words: &[u32],
    entry: usize,
    options: &Options,
    tables: &mut Tables,
    builder: &mut Builder,
    arrays: &mut Arrays,
    kernel: &mut Kernel,
) -> Result<()> {
    tables.clear(words[3] as usize);
    builder.start();
    builder.tables.clear();
    arrays.clear();
    let mut translator = Translator {
        words,
        options,
        t: tables,
        b: builder,
        arrays,
        kernel,
        explicit_shared_layout: false,
        has_derivative_groups: false,
        interpolates_anew: false,
        slopes: Default::default(),
        primitive_parameter: Value::NONE,
        steps: 0,
        next_check: 0,
        call_start: 0,
        origin: Origins::UNKNOWN,
    };
    let (function, interface) = translator.declarations(entry)?;
    match translator.kernel.stage {
        Stage::Compute => {
            translator.declare_ports(interface)?;
            translator.clear_shared_variables()?;
            translator.entry_function(function)
        }
        Stage::Vertex => {
            translator.start_vertex_shader();
            translator.declare_ports(interface)?;
            translator.entry_function(function)?;
            translator.finish_vertex_shader()
        }
        Stage::Fragment => {
            translator.declare_ports(interface)?;
            translator.start_fragment_shader();
            translator.entry_function(function)?;
            translator.finish_fragment_shader()
        }
    }
}

impl Tables {
    fn clear(&mut self, id_bound: usize) {
        self.defs.clear();
        self.defs.resize(id_bound, (Def::Missing, Visit::DECLARATIONS));
        self.dominance.clear();
        self.components.clear();
        self.pointers.clear();
        self.types.clear();
        self.decorations.clear(id_bound);
        self.constant_arrays.clear();
        self.constant_tables.clear();
        self.large_arrays.clear();
        self.written_globals.clear();
        self.written_bindings.clear();
        self.cleared_variables.clear();
        self.frames.clear();
        self.cases.clear();
        self.modes.clear();
        self.private_globals.clear();
        self.ports.clear();
        self.outputs.clear();
    }
}

/// Names the instruction in an error about the module's validity.
#[cold]
fn locate(error: Error, inst: Inst) -> Error {
    if error.kind() == ErrorKind::Invalid {
        error.with_note(format_args!("in Op{:?} at word {}", inst.op, inst.at))
    } else {
        error
    }
}

impl Translator<'_> {
    /// Any instruction but control flow and calls.
    fn instruction(&mut self, inst: Inst) -> Result<()> {
        use Op::*;
        match inst.op {
            Load => self.load(inst),
            Store => self.store(inst),
            AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain => self.access_chain(inst),
            Nop | Line | NoLine | Phi | SelectionMerge | LoopMerge | LifetimeStart | LifetimeStop | AssumeTrueKHR => {
                Ok(())
            }
            FMul | VectorTimesScalar | FAdd => self.arithmetic(inst),
            Variable => self.private_variable(inst),
            CopyMemory => self.copy_memory(inst),
            ArrayLength => self.array_length(inst),
            PtrEqual | PtrNotEqual | PtrDiff => self.compare_pointers(inst),
            Undef => self.define(inst.word(1), Def::Blank { ty: self.type_id(inst.word(0))?, undefined: true }),
            CopyObject | ExpectKHR => self.define(inst.word(1), self.def(inst.word(2))),
            CompositeExtract
            | CompositeInsert
            | CompositeConstruct
            | CompositeConstructReplicateEXT
            | VectorShuffle
            | VectorExtractDynamic
            | VectorInsertDynamic
            | CopyLogical
            | Select
            | Bitcast
            | Any
            | All
            | Transpose => self.composite(inst),
            ExtInst | ExtInstWithForwardRefsKHR => self.extended(inst),
            Dot | MatrixTimesVector | VectorTimesMatrix | MatrixTimesMatrix | OuterProduct => self.matrix_product(inst),
            IAddCarry | ISubBorrow | UMulExtended | SMulExtended => self.extended_arithmetic(inst),
            SDot | UDot | SUDot | SDotAccSat | UDotAccSat | SUDotAccSat => self.integer_dot(inst),
            CooperativeMatrixLoadKHR => self.load_matrix(inst),
            CooperativeMatrixStoreKHR => self.store_matrix(inst),
            CooperativeMatrixMulAddKHR => self.multiply_matrices(inst),
            CooperativeMatrixLengthKHR => self.matrix_length(inst),
            ControlBarrier | MemoryBarrier => self.barrier(inst),
            AtomicLoad | AtomicStore => self.atomic(inst),
            ImageTexelPointer => self.define(inst.word(1), Def::Texel(inst.at as u32)),
            DPdx | DPdy | Fwidth | DPdxFine | DPdyFine | FwidthFine | DPdxCoarse | DPdyCoarse | FwidthCoarse => {
                self.derivative(inst)
            }
            DemoteToHelperInvocation => {
                let always = self.b.boolean(true);
                self.demote(always)
            }
            IsHelperInvocationEXT => {
                let is_helper = self.is_helper()?;
                self.set_scalars(inst, &[is_helper])
            }
            op if image::is_image_operation(op) => self.image_operation(inst),
            op if atomic::is_read_modify_write(op) => self.atomic(inst),
            op if group::is_group_operation(op) => self.group_operation(inst),
            _ => self.arithmetic(inst),
        }
    }

    /// The type that an instruction's result has.
    #[inline]
    fn result_type(&self, inst: Inst) -> Result<TypeId> {
        self.type_id(inst.word(0))
    }
}

/// What we lack. A type or a constant keeps it until it is used.
#[derive(Clone, Copy)]
enum Refusal {
    Instruction(Op),
    MatrixOn(Generation),
    MatrixIn(Stage),
    MatrixScope,
    MatrixShape([u16; 2]),
    WideMatrix,
}

impl From<Op> for Refusal {
    fn from(op: Op) -> Self {
        Self::Instruction(op)
    }
}

#[cold]
fn unsupported(what: impl Into<Refusal>) -> Error {
    const MATRIX: &str = "OpTypeCooperativeMatrixKHR";
    match what.into() {
        Refusal::Instruction(op @ Op::TypeAccelerationStructureKHR) => {
            error!(Unsupported, "Op{op:?}, of capability RayQueryKHR")
        }
        Refusal::Instruction(op) => error!(Unsupported, "Op{op:?}"),
        Refusal::MatrixOn(generation) => {
            error!(Unsupported, "{MATRIX} on {}, which has no matrix instructions", generation.name())
        }
        Refusal::MatrixIn(stage) => error!(Unsupported, "{MATRIX} in a {} shader", stage.name()),
        Refusal::MatrixScope => error!(Unsupported, "{MATRIX} of a scope other than Subgroup"),
        Refusal::MatrixShape([rows, columns]) => {
            error!(Unsupported, "{MATRIX} of {rows}x{columns}; the hardware has 16x16")
        }
        Refusal::WideMatrix => error!(Unsupported, "{MATRIX} of 64-bit components"),
    }
}
