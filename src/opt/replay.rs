//! Feeds a pruned function through the builder again: to unroll loops, promote arrays or serialize descriptors.

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;

use super::plan::Peeled;
use super::{Plan, Shader};
use crate::Result;
use crate::arena::Handle;
use crate::builder::{Builder, Label, Slot};
use crate::error::ensure;
use crate::ir::{Array, Arrays, Barrier, Function, Input, Op, Region, Relation, Space, Traits, Value};
use crate::limits::MAX_INSTRUCTIONS;

const NONE: Value = Value::NONE;
/// In the map of values: the rest is a slot that holds the value.
const IN_SLOT: u32 = 1 << 31;

#[derive(Clone, Copy)]
struct Open {
    region: Region,
    /// For a loop that unrolls, the trips left.
    trips: Option<u32>,
    /// It is the loop that goes on after the unrolled trips, inside their block.
    rest: Option<Peeled>,
}

pub(super) struct Replay<'a> {
    pub shader: &'a Shader,
    pub func: &'a Function,
    plan: &'a Plan,
    arrays: &'a Arrays,
    pub b: &'a mut Builder,
    serialize: bool,
    pub new: &'a mut [Value],
    /// The first slot of each promoted array.
    array_slots: &'a mut [Slot],
    labels: &'a mut [Label],
    open: BumpVec<'a, Open>,
    pub arguments: &'a mut Vec<Value>,
    bump: &'a Bump,
}

/// With `serialize`, an access whose descriptor diverges runs once for each descriptor.
#[inline(never)]
pub fn replay(
    shader: &Shader,
    plan: &Plan,
    arrays: &Arrays,
    serialize: bool,
    b: &mut Builder,
    bump: &Bump,
) -> Result<()> {
    let func = &shader.func;
    b.start();
    let mut arguments = std::mem::take(&mut b.spare_arguments);
    let mut replay = Replay {
        shader,
        func,
        plan,
        arrays,
        b,
        serialize,
        new: bump.alloc_slice_fill_copy(func.len(), NONE),
        array_slots: bump.alloc_slice_fill_copy(arrays.spans.len(), 0),
        labels: bump.alloc_slice_fill_copy(func.regions.len(), Label::default()),
        open: BumpVec::new_in(bump),
        arguments: &mut arguments,
        bump,
    };
    replay.make_slots();
    let mut value = Value(1);
    while value < shader.end {
        let next = if func.op[value].is(Traits::MARKER) {
            replay.marker(value)?
        } else {
            replay.instruction(value);
            value.next()
        };
        replay.b.func.origins.inherit(replay.b.func.len(), &func.origins, value.index());
        value = next;
        if replay.b.func.len() > MAX_INSTRUCTIONS {
            replay.b.check_size()?;
        }
    }
    drop(replay);
    b.spare_arguments = arguments;
    Ok(())
}

impl Replay<'_> {
    fn make_slots(&mut self) {
        for array in self.arrays.spans.handles().filter(|&array| self.plan.promoted[array]) {
            self.array_slots[array.index()] = self.b.slot_count();
            self.arrays.elements(array).iter().for_each(|&ty| _ = self.b.push_undefined_slot(ty));
        }
        // Unrolling gives a latched value several definitions, which the exits must merge.
        let mut covered = NONE;
        for region in self.func.regions.handles().filter(|&region| self.plan.trips[region].is_some()) {
            let info = self.func.regions[region];
            for latch in
                (info.start.max(covered).0..info.end.0).map(Value).filter(|&value| self.func.op[value] == Op::Latch)
            {
                self.new[latch.index()] = Value(IN_SLOT | self.b.push_undefined_slot(self.func.ty[latch]));
            }
            covered = covered.max(info.end);
        }
    }

    #[inline]
    pub(super) fn get(&self, value: Value) -> Value {
        let new = self.new[value.index()];
        if new.0 & IN_SLOT == 0 { new } else { self.b.read(new.0 & !IN_SLOT) }
    }

    #[inline(always)]
    fn instruction(&mut self, value: Value) {
        let (op, ty, imm, [a, b, c]) =
            (self.func.op[value], self.func.ty[value], self.func.imm[value], self.func.args[value]);
        let mut args = [self.new[a.index()], self.new[b.index()], self.new[c.index()]];
        if (args[0].0 | args[1].0 | args[2].0) & IN_SLOT != 0 {
            args = [a, b, c].map(|arg| self.get(arg));
        }
        self.new[value.index()] = match op {
            _ if op.is(Traits::PURE) && (op != Op::UMin || !self.has_passed(a, b)) => self.b.op(op, ty, args, imm),
            Op::UMin => args[1],
            Op::Load | Op::Store | Op::Atomic | Op::ImageRead | Op::ImageWrite => self.access(value, args),
            Op::Const => self.b.constant(ty, imm),
            Op::Undef => self.b.undef(ty),
            Op::Input => self.b.input(Input::ALL[imm as usize]),
            Op::Latch if self.new[value.index()].0 & IN_SLOT != 0 => {
                return self.b.write(self.new[value.index()].0 & !IN_SLOT, args[0]);
            }
            Op::Latch => args[0],
            Op::Barrier => return self.b.barrier(Barrier::from_bits_retain(imm)),
            Op::Shuffle | Op::ReadFirst => self.b.exchange(op, args[0], args[1], imm),
            Op::Phi | Op::Pair => return,
            _ => self.b.place(op, ty, args, imm),
        };
    }

    fn has_passed(&self, counter: Value, limit: Value) -> bool {
        let passes = |rest: Peeled| self.func.constant(limit).is_some_and(|limit| limit <= rest.floor);
        !self.plan.peeled.is_empty()
            && self.open.iter().filter_map(|open| open.rest).any(|rest| rest.counter == counter && passes(rest))
    }

    #[inline(never)]
    fn access(&mut self, value: Value, args: [Value; 3]) -> Value {
        let access = self.func.access(value);
        if !self.func.is_image_access(value) && access.space == Space::Private && self.plan.promoted[access.array()] {
            return self.promoted_access(value, args[1], args[2]);
        }
        if self.serialize && self.has_divergent_descriptor(value) {
            // An earlier load's loop may have served it. No loop unrolls in this replay, so it comes only once.
            let served = self.new[value.index()];
            return if served == NONE { self.serialized_access(value, args) } else { served };
        }
        if self.plan.uniform_atomics.binary_search(&value).is_ok() {
            return self.uniform_atomic(value, args);
        }
        self.plain_access(value, args)
    }

    pub(super) fn plain_access(&mut self, value: Value, args @ [resource, offset, data]: [Value; 3]) -> Value {
        let access = self.func.access(value);
        match self.func.op[value] {
            Op::ImageRead | Op::ImageWrite => self.b.image(args, self.func.image_access(value)),
            Op::Load => self.b.load(self.func.ty[value], resource, offset, access),
            Op::Store => {
                self.b.store(resource, offset, data, access);
                NONE
            }
            _ => {
                let pair = self.func.matches(self.func.args[value][2], Op::Pair);
                let operands = pair.map_or([data, NONE], |[new, expected, _]| [self.get(new), self.get(expected)]);
                self.b.atomic(resource, offset, operands, access)
            }
        }
    }

    /// Reads if `data` is `NONE`, and writes otherwise.
    fn promoted_access(&mut self, value: Value, index: Value, data: Value) -> Value {
        let access = self.func.access(value);
        let (first, elements) = (self.array_slots[access.array().index()], self.arrays.elements(access.array()));
        let ty = if data == NONE { self.func.ty[value] } else { self.b.ty(data) };
        let known = if index == NONE { Some(0) } else { self.b.func.constant(index) };
        if let Some(known) = known {
            let element = access.offset.wrapping_add(known as u32);
            return match elements.get(element as usize) == Some(&ty) {
                true if data == NONE => self.b.read(first + element),
                true => {
                    self.b.write(first + element, data);
                    NONE
                }
                false => self.b.undef(ty),
            };
        }
        let mut result = self.b.undef(ty);
        for element in (0..elements.len() as u32).filter(|&element| elements[element as usize] == ty) {
            let choice = element.wrapping_sub(access.offset);
            if data == NONE {
                let chosen = self.b.compare_constant(Relation::EQ, index, choice.into());
                result = self.b.select(chosen, self.b.read(first + element), result);
            } else {
                self.b.write_if_equal(first + element, index, choice, data);
            }
        }
        result
    }

    /// Collects the arguments of an edge, if a path leads to it.
    fn gather(&mut self, join: Value, edge: usize) {
        self.arguments.clear();
        if self.b.is_reachable() {
            for phi in self.func.phis_after(join).handles() {
                self.arguments.push(self.get(self.func.phi_operand(phi, edge)));
            }
        }
    }

    fn gather_from(&mut self, marker: Value) {
        let (join, edge) = self.func.edge_from(marker).expect("a marker with an edge");
        self.gather(join, edge);
    }

    /// Gives the phis after a marker the arguments, and returns the position to go on from.
    fn assign(&mut self, marker: Value) -> Value {
        self.new[marker.index() + 1..][..self.arguments.len()].copy_from_slice(self.arguments);
        self.next_after(Value(marker.0 + self.arguments.len() as u32))
    }

    /// Where no path leads on, the next thing that matters is the end of the current arm.
    fn next_after(&self, position: Value) -> Value {
        match self.open.last() {
            _ if self.b.is_reachable() => position.next(),
            None => self.shader.end,
            Some(open) => {
                let info = self.func.regions[open.region];
                if info.middle > position { info.middle } else { info.end }
            }
        }
    }

    fn open_loop(&mut self, region: Region) -> Label {
        let (func, info) = (self.func, self.func.regions[region]);
        let mut stored = BumpVec::new_in(self.bump);
        if self.b.slot_count() != 0 {
            let stores = (info.start.0..info.end.0)
                .map(Value)
                .filter(|&value| func.op[value] == Op::Store)
                .map(|store| func.access(store));
            stored.extend(
                stores
                    .filter(|access| access.space == Space::Private && self.plan.promoted[access.array()])
                    .map(|access| access.array()),
            );
            stored.sort_unstable();
            stored.dedup();
        }
        let slots = |&array: &Array| (self.array_slots[array.index()]..).take(self.arrays.elements(array).len());
        self.b.open_loop(self.arguments, stored.iter().flat_map(slots), info.hint)
    }

    #[inline(never)]
    fn marker(&mut self, marker: Value) -> Result<Value> {
        self.b.check_size()?;
        let region = self.func.region(marker);
        let (condition, trips) = (self.get(self.func.args[marker][0]), self.plan.trips[region]);
        self.arguments.clear();
        match self.func.op[marker] {
            Op::If => self.b.open_if(condition),
            Op::Block => self.labels[region.index()] = self.b.open_block(),
            Op::Loop => {
                self.gather_from(marker);
                self.labels[region.index()] =
                    if trips.is_some() { self.b.open_block() } else { self.open_loop(region) };
            }
            Op::Break => {
                if self.b.func.constant(condition) != Some(0) {
                    self.gather_from(marker);
                    self.b.jump_if(condition, self.labels[region.index()], self.arguments);
                }
                return Ok(self.next_after(marker));
            }
            Op::Else => {
                self.gather_from(marker);
                self.b.open_else(self.arguments);
                return Ok(self.next_after(marker));
            }
            _ => return self.end(marker),
        }
        self.open.push(Open { region, trips, rest: None });
        Ok(self.assign(marker))
    }

    fn end(&mut self, marker: Value) -> Result<Value> {
        let open = self.open.pop().expect("an open region");
        let info = self.func.regions[open.region];
        self.gather_from(marker);
        match (self.func.op[info.start], open.trips) {
            (Op::If, _) => {
                if info.middle == NONE {
                    self.b.open_else(self.arguments);
                    self.gather(marker, 1);
                }
                self.b.close_if(self.arguments);
            }
            (Op::Loop, None) => {
                self.b.close_loop(self.arguments);
                if open.rest.is_some() {
                    self.b.close_block(self.arguments);
                }
            }
            (Op::Loop, Some(0)) if self.b.is_reachable() => {
                let rest = self.plan.peeled.iter().find(|peeled| peeled.region == open.region).copied();
                ensure!(rest.is_some(), Internal, "a loop did not end after the trips that were counted");
                self.labels[open.region.index()] = self.open_loop(open.region);
                self.open.push(Open { trips: None, rest, ..open });
                return Ok(self.assign(info.start));
            }
            (Op::Loop, Some(trips)) if self.b.is_reachable() => {
                self.open.push(Open { trips: Some(trips - 1), ..open });
                return Ok(self.assign(info.start));
            }
            _ => self.b.close_block(self.arguments),
        }
        Ok(self.assign(marker))
    }
}
