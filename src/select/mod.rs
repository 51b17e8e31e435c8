//! Chooses the machine instructions for the SSA IR, in one forward sweep.

mod arithmetic;
mod boolean;
mod control;
mod cross_lane;
mod emit;
mod memory;
mod opcodes;
mod source;

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;

use crate::arena::Handle;
use crate::ir::{Arrays, Environment, Function, Input, Op, Traits, Type, Value};
use crate::isa::{self, Mods};
use crate::mir::{Class, Operand, OperandFlags, Program};
use crate::object::Kernel;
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
    array_offsets: &'a mut [Option<u32>],
    flow: control::Flow<'a>,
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
    program.clear(kernel.wave);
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
        scc: Value::NONE,
        recent: BumpVec::new_in(bump),
    };
    selector.start_program();
    let first = selector.floating_values();
    let mut groups = shader.groups.groups.iter().peekable();
    for value in (first.0..shader.end.0).map(Value) {
        while let Some(group) = groups.next_if(|group| group.position == value) {
            selector.group(group);
        }
        selector.instruction(value);
    }
    selector.finish_program();
}

impl Selector<'_> {
    /// Defines the constants and the inputs, and returns the first position after them.
    fn floating_values(&mut self) -> Value {
        let func = self.func;
        let first =
            self.shader.positions().find(|&value| !func.op[value].is(Traits::FLOATING)).unwrap_or(self.shader.end);
        let mut inputs = [Value::NONE; Input::ALL.len()];
        for value in (1..first.index()).chain(self.shader.end.index()..func.len()).map(Value::new) {
            match func.op[value] {
                Op::Const => self.sources[value.index()] = Source::constant_pair(func.ty[value], func.imm[value]),
                Op::Input => inputs[func.imm[value] as usize] = value,
                _ => {}
            }
        }
        let [arguments, tables, local_ids, group_ids @ ..] = inputs;
        self.kernel.workgroup_ids = [true, group_ids[1] != Value::NONE, group_ids[2] != Value::NONE];
        self.kernel.workitem_dimensions =
            self.env.workgroup.iter().rposition(|&size| size > 1).map_or(1, |axis| axis as u8 + 1);
        // The allocator gives these the registers that they arrive in, by their order.
        let mut arriving = arrayvec::ArrayVec::<_, 6>::from_iter(self.define_pair(arguments, Class::S32));
        let enabled = group_ids.into_iter().zip(self.kernel.workgroup_ids).filter(|&(_, enabled)| enabled);
        arriving.extend(enabled.map(|(id, _)| self.define(id, Class::S32)));
        arriving.push(self.define(local_ids, Class::V32));
        self.sources[0] = [Source::UNDEFINED; 2];
        self.push(isa::Op::p_start, Mods::default(), &arriving, &[]);
        if tables != Value::NONE {
            let address = self.define_pair(tables, Class::S32);
            self.push(isa::Op::p_data_address, Mods::default(), &address, &[]);
        }
        first
    }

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

    #[inline]
    fn instruction(&mut self, value: Value) {
        let op = self.func.op[value];
        match op {
            _ if op.is(Traits::MARKER) => self.marker(value),
            _ if self.shader.uses[value] == 0 && !op.is(Traits::EFFECT) => {}
            Op::Phi | Op::Pair => {}
            Op::Copy => self.sources[value.index()] = self.sources[self.func.args[value][0].index()],
            Op::Latch => self.latch(value),
            Op::Load | Op::Store | Op::Atomic => self.access(value),
            Op::Barrier => self.barrier(value),
            Op::LanesBelow
            | Op::Uniform
            | Op::Ballot
            | Op::Elect
            | Op::ReadFirst
            | Op::Shuffle
            | Op::ShuffleXor
            | Op::Scan => self.cross_lane(value),
            _ if self.func.ty[value] == Type::Bool => self.boolean(value),
            _ => self.arithmetic(value),
        }
    }
}
