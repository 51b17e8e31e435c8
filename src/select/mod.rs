//! Chooses the machine instructions for the SSA IR, in one forward sweep.

mod arithmetic;
mod boolean;
mod control;
mod cross_lane;
mod emit;
mod export;
mod image;
mod matrix;
mod memory;
mod opcodes;
mod packed;
mod parts;
mod quads;
mod source;
mod start;

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;

use crate::arena::Handle;
use crate::ir::{Arrays, Environment, Function, ImageKind, Op, Traits, Type, Value};
use crate::mir::{Class, Operand, OperandFlags, Program};
use crate::object::{ArgumentKind, Kernel, Stage};
use crate::opt::Shader;
use source::Source;

struct Selector<'a> {
    shader: &'a Shader,
    func: &'a Function,
    env: &'a Environment,
    arrays: &'a Arrays,
    kernel: &'a mut Kernel,
    program: &'a mut Program,
    /// Where each value is; only a 64-bit one has a second part.
    sources: &'a mut [[Source; 2]],
    /// The scratch offset of each private array that has been used.
    array_offsets: &'a mut [Option<(u32, u32)>],
    flow: control::Flow<'a>,
    quads: quads::Quads,
    /// Empty until the first image access.
    channels: BumpVec<'a, u8>,
    /// The last position at which `exec` may have changed.
    stretch: Value,
    /// The boolean that SCC holds, or `NONE`.
    scc: Value,
    /// What this block has computed on demand, and may need again.
    recent: BumpVec<'a, (source::Derived, Operand)>,
}

#[inline(never)]
pub fn select(
    shader: &Shader,
    env: &Environment,
    arrays: &Arrays,
    kernel: &mut Kernel,
    program: &mut Program,
    bump: &Bump,
) {
    let func = &shader.func;
    program.clear(kernel.machine());
    program.origins.reset(func.origins.is_kept());
    program.has_partial_definitions = shader.shares_scalars;
    let mut selector = Selector {
        shader,
        func,
        env,
        arrays,
        kernel,
        program,
        sources: bump.alloc_slice_fill_copy(func.len(), [Source::UNDEFINED; 2]),
        array_offsets: bump.alloc_slice_fill_copy(arrays.spans.len(), None),
        flow: control::Flow::new(shader, env, bump),
        quads: quads::Quads::default(),
        channels: BumpVec::new_in(bump),
        stretch: Value::NONE,
        scc: Value::NONE,
        recent: BumpVec::new_in(bump),
    };
    selector.start_program();
    selector.start();
    let (mut groups, mut inserted) = (shader.groups.groups.as_slice(), shader.inserted.as_slice());
    // The next position that has more than its own instruction.
    let mut busy = shader.first_instruction();
    for value in (busy.0..shader.end.0).map(Value) {
        if value == busy {
            let departure = selector.quads.departure;
            if value == departure {
                selector.drop_helpers(value);
            }
            while let Some((group, rest)) = groups.split_first().filter(|(group, _)| group.position == value) {
                selector.group(group);
                groups = rest;
            }
            while let Some((&(_, added), rest)) = inserted.split_first().filter(|(entry, _)| entry.0 == value) {
                selector.instruction(added);
                inserted = rest;
            }
            let next = [groups.first().map(|group| group.position), inserted.first().map(|entry| entry.0)];
            busy = next.into_iter().flatten().fold(if departure > value { departure } else { shader.end }, Value::min);
        }
        if shader.uses[value] != 0 || !func.op[value].is(Traits::PURE) {
            selector.instruction(value);
        }
        selector.program.origins.inherit(selector.program.operands.len(), &func.origins, value.index());
    }
    selector.finish_program();
    if env.stage == Stage::Vertex {
        drop_unread_inputs(shader, selector.kernel);
    }
}

/// Every declared vertex input has become an argument, before it was known which are read.
fn drop_unread_inputs(shader: &Shader, kernel: &mut Kernel) {
    let func = &shader.func;
    let fetches = shader.events.iter().copied().filter(|&value| func.op[value] == Op::ImageRead);
    let mut read = 0u64;
    for fetch in fetches {
        if let ImageKind::VertexFetch { location, .. } = func.image_access(fetch).kind {
            read |= 1 << location;
        }
    }
    kernel.arguments.retain(
        |argument| !matches!(argument.kind, ArgumentKind::VertexInput { location } if read >> location & 1 == 0),
    );
}

impl Selector<'_> {
    /// Gives a value a new temporary.
    #[inline]
    fn define(&mut self, value: Value, class: Class) -> Operand {
        let temp = self.temp(class);
        self.set(value, temp);
        temp
    }

    /// Gives a 64-bit value two new temporaries, as a tuple.
    fn define_pair(&mut self, value: Value, class: Class) -> [Operand; 2] {
        let pair = [self.temp(class), self.temp(class)];
        self.sources[value.index()] = pair.map(Source::from);
        [pair[0], pair[1].with(OperandFlags::JOINED)]
    }

    #[inline]
    fn set(&mut self, value: Value, source: impl Into<Source>) {
        self.sources[value.index()][0] = source.into();
    }

    #[inline(always)]
    fn instruction(&mut self, value: Value) {
        if !self.common_float_operation(value) {
            self.other_instruction(value);
        }
    }

    #[inline(never)]
    fn other_instruction(&mut self, value: Value) {
        let op = self.func.op[value];
        match op {
            _ if op.is(Traits::MARKER) => self.marker(value),
            _ if self.shader.uses[value] == 0 && !op.is(Traits::EFFECT) => {}
            Op::Phi | Op::Pair | Op::List | Op::FirstLanes => {}
            Op::Copy => self.sources[value.index()] = self.sources[self.func.args[value][0].index()],
            Op::Latch => self.latch(value),
            Op::Load | Op::Store | Op::Atomic => self.access(value),
            Op::Barrier => self.barrier(value),
            Op::ImageRead | Op::ImageWrite => self.image(value),
            Op::MatrixMulAdd => self.multiply_matrices(value),
            Op::Channel if self.func.op[self.func.args[value][0]] == Op::MatrixMulAdd => self.matrix_channel(value),
            Op::Channel => self.channel(value),
            Op::Interpolate | Op::Parameter | Op::Derivative | Op::Demote | Op::IsLive => self.quad_operation(value),
            Op::Export => self.export(value),
            Op::StoreParameter => self.store_parameter(value),
            Op::LanesBelow
            | Op::Uniform
            | Op::Ballot
            | Op::Elect
            | Op::ReadFirst
            | Op::Shuffle
            | Op::ShuffleXor
            | Op::QuadRead
            | Op::Scan => self.cross_lane(value),
            _ if self.func.ty[value] == Type::Bool => self.boolean(value),
            _ => self.arithmetic(value),
        }
    }
}
