//! Opens and closes regions, and makes the phis where their edges meet.
//!
//! An edge carries arguments, which its caller names, and the variables that have changed. Closing a region replaces
//! the caller's arguments with the merged ones. Regions open only in reachable code.

use super::variables::{Scope, Slot};
use super::{Builder, NONE, UNSPECULATABLE};
use crate::arena::Span;
use crate::ir::{Function, Op, Region, RegionInfo, Relation, Traits, Type, UnrollHint, Value};
use crate::object::Stage;

/// The most that the arms of a branch and its selects may weigh for it to be flattened.
const FLATTEN_WEIGHT: u64 = 10;
/// The same, where a wave is likely to run all of that anyway.
const UNAVOIDABLE_WEIGHT: u64 = 40;

/// An open block or loop, as the target of jumps.
#[derive(Clone, Copy, Debug, Default)]
pub struct Label(usize);

pub struct OpenRegion {
    region: Region,
    /// `NONE` once the region needs no markers.
    start: Value,
    condition: Value,
    /// How many facts were known at its start.
    facts: usize,
    /// The instruction before the start.
    before: Value,
    /// Whether a path leads to the second arm of an `If`.
    second_arm_reachable: bool,
    /// Values after this position do not dominate the end.
    first_exit: Option<Value>,
    weight: u64,
    first_arm_weight: u64,
    scope: Scope,
    outer_scope: Scope,
    /// The newest edge to the end, and how many there are.
    last_edge: u32,
    edge_count: u32,
    /// Its share of [`Edges::pending`].
    pending: usize,
    /// A loop's phis for its arguments, and for the variables in [`Edges::carried`].
    argument_phis: Span,
    carried: Span,
}

#[derive(Clone, Copy)]
struct Edge {
    /// The arguments, then the changed variables in the order of the region's scope.
    values: Span,
    arguments: u32,
    previous: u32,
}

#[derive(Default)]
pub struct Edges {
    edges: Vec<Edge>,
    values: Vec<Value>,
    carried: Vec<(Slot, Value)>,
    /// How many phi operands the open regions will need at most.
    pending: usize,
    /// Scratch for the region that is closing.
    arriving: Vec<Edge>,
    changed: Vec<(Slot, Value)>,
}

impl Edges {
    pub fn len(&self) -> usize {
        self.values.len() + self.pending
    }

    pub fn clear(&mut self) {
        self.edges.clear();
        self.values.clear();
        self.carried.clear();
        self.pending = 0;
    }
}

impl Builder {
    pub fn is_reachable(&self) -> bool {
        self.reachable
    }

    pub fn depth(&self) -> usize {
        self.regions.len()
    }

    pub fn slot_count(&self) -> Slot {
        self.variables.len()
    }

    pub fn push_slot(&mut self, value: Value) {
        self.variables.push(value);
    }

    pub fn push_undefined_slot(&mut self, ty: Type) -> Slot {
        let undefined = self.undef(ty);
        self.push_slot(undefined);
        self.slot_count() - 1
    }

    pub fn free_slots_from(&mut self, first: Slot) {
        self.variables.truncate(first);
    }

    #[inline]
    pub fn read(&self, slot: Slot) -> Value {
        self.variables.read(slot)
    }

    #[inline]
    pub fn write(&mut self, slot: Slot, value: Value) {
        self.variables.write(slot, value);
    }

    /// Writes a slot that an index may choose. A slot of another type is not among its choices.
    pub fn write_if_equal(&mut self, slot: Slot, index: Value, choice: u32, value: Value) {
        let old = self.read(slot);
        if self.ty(old) == self.ty(value) {
            let chosen = self.compare_constant(Relation::EQ, index, choice.into());
            let new = self.select(chosen, value, old);
            self.write(slot, new);
        }
    }

    fn marker(&mut self, op: Op, condition: Value, imm: u64) -> Value {
        self.last = self.func.push(op, Type::Void, [condition, NONE, NONE], imm, 0);
        self.last
    }

    fn erase(&mut self, marker: Value) {
        if marker != NONE {
            self.func.op[marker] = Op::Nop;
            self.func.args[marker] = [NONE; 3];
        }
    }

    fn open(&mut self, op: Op, condition: Value) -> Label {
        debug_assert!(self.reachable);
        let (region, before) = (self.func.regions.next_handle(), self.last);
        let start = if op == Op::Nop { NONE } else { self.marker(op, condition, region.0.into()) };
        self.func.regions.push(RegionInfo { start, ..RegionInfo::default() });
        let (scope, outer_scope) = self.variables.enter();
        self.regions.push(OpenRegion {
            region,
            start,
            condition,
            facts: self.facts.len(),
            before,
            second_arm_reachable: true,
            first_exit: matches!(op, Op::If | Op::Loop).then_some(start),
            weight: self.weight,
            first_arm_weight: 0,
            scope,
            outer_scope,
            last_edge: 0,
            edge_count: 0,
            pending: 0,
            argument_phis: Span::default(),
            carried: Span::default(),
        });
        Label(self.regions.len() - 1)
    }

    /// The start of the innermost open loop.
    pub(super) fn innermost_loop(&self) -> Option<Value> {
        self.regions.iter().map(|open| open.start).rfind(|&start| self.func.op[start] == Op::Loop)
    }

    fn innermost(&mut self) -> &mut OpenRegion {
        self.regions.last_mut().expect("an open region")
    }

    /// Notes an edge from here to the end of an open region, and returns its index there.
    fn add_edge(&mut self, target: Label, arguments: &[Value]) -> u32 {
        let (open, edges) = (&mut self.regions[target.0], &mut self.edges);
        let first = edges.values.len();
        edges.values.extend_from_slice(arguments);
        edges.values.extend(self.variables.changes(open.scope).map(|(slot, _)| self.variables.read(slot)));
        let previous = std::mem::replace(&mut open.last_edge, edges.edges.len() as u32);
        edges.edges.push(Edge {
            values: Span::new(first, edges.values.len()),
            arguments: arguments.len() as u32,
            previous,
        });
        open.edge_count += 1;
        let pending = open.edge_count as usize * (edges.values.len() - first);
        edges.pending = edges.pending - std::mem::replace(&mut open.pending, pending) + pending;
        self.work += self.variables.logged_since(open.scope);
        open.edge_count - 1
    }

    fn add_falling_edge(&mut self, arguments: &[Value]) {
        if self.reachable {
            self.add_edge(Label(self.regions.len() - 1), arguments);
        }
    }

    pub fn open_block(&mut self) -> Label {
        self.open(Op::Block, NONE)
    }

    /// Lanes for which the condition holds go to the end of `target`; without a condition, all do.
    pub fn jump_if(&mut self, condition: Value, target: Label, arguments: &[Value]) {
        let known = if condition == NONE { Some(true) } else { self.known_condition(condition) };
        if !self.reachable || known == Some(false) {
            return;
        }
        let edge = self.add_edge(target, arguments);
        let region = self.regions[target.0].region;
        let condition = if known.is_some() { NONE } else { condition };
        let marker = self.marker(Op::Break, condition, Function::break_imm(region, edge));
        self.regions[target.0].first_exit.get_or_insert(marker);
        self.func.regions[region].breaks += 1;
        self.weight += UNSPECULATABLE;
        self.reachable = known.is_none();
        self.learn(condition, false);
    }

    pub fn jump(&mut self, target: Label, arguments: &[Value]) {
        self.jump_if(NONE, target, arguments);
    }

    /// Lanes for which the condition holds go to the end of the outermost block; without a condition, all do.
    pub fn leave_shader_if(&mut self, condition: Value) {
        // A vertex shader's block lies in the `If` that picks its lanes.
        self.jump_if(condition, Label(usize::from(self.env.stage == Stage::Vertex)), &[]);
    }

    fn is_unconditional_break(&self, value: Value) -> bool {
        self.func.matches(value, Op::Break).is_some_and(|[condition, ..]| condition == NONE)
    }

    pub fn close_block(&mut self, arguments: &mut Vec<Value>) {
        self.add_falling_edge(arguments);
        let open = self.innermost();
        let (region, start, before) = (open.region, open.start, open.before);
        if self.is_unconditional_break(self.last) && self.func.region(self.last) == region {
            // It is the last edge, so it can fall through under the same index.
            self.erase(self.last);
            self.func.regions[region].breaks -= 1;
            self.weight -= UNSPECULATABLE;
        }
        if self.func.regions[region].breaks == 0 {
            self.erase(start);
            self.innermost().start = NONE;
            if self.last == start {
                self.last = before;
            }
        }
        self.close(arguments, None);
    }

    pub fn open_if(&mut self, condition: Value) {
        let known = self.known_condition(condition);
        self.open(if known.is_some() { Op::Nop } else { Op::If }, condition);
        self.innermost().second_arm_reachable = known != Some(true);
        self.reachable = known != Some(false);
        self.learn(condition, true);
    }

    /// Whether only floating values and erased markers lie between two positions.
    fn nothing_between(&self, first: Value, last: Value) -> bool {
        (first.0 + 1..last.0).map(|index| self.func.op[Value(index)]).all(|op| op == Op::Nop || op.is(Traits::FLOATING))
    }

    /// Takes away the markers of the innermost `If`.
    fn dissolve_if(&mut self) {
        let open = self.innermost();
        let (region, start) = (open.region, std::mem::take(&mut open.start));
        open.first_exit = None;
        self.erase(start);
        self.erase(self.func.regions[region].middle);
    }

    /// Ends the first arm of an `If`. Every `If` has both.
    pub fn open_else(&mut self, arguments: &[Value]) {
        self.add_falling_edge(arguments);
        self.variables.rewind();
        let weight = self.weight;
        let open = self.innermost();
        open.first_arm_weight = weight.saturating_sub(open.weight);
        let (region, start, condition, facts) = (open.region, open.start, open.condition, open.facts);
        self.reachable = open.second_arm_reachable;
        self.facts.truncate(facts);
        self.learn(condition, false);
        if start == NONE {
            return;
        }
        if self.is_unconditional_break(self.last) && self.nothing_between(start, self.last) {
            self.func.args[self.last] = self.func.args[start];
            self.dissolve_if();
        } else {
            self.scoped.forget_after(start);
            self.func.regions[region].middle = self.marker(Op::Else, NONE, region.0.into());
        }
    }

    pub fn close_if(&mut self, arguments: &mut Vec<Value>) {
        let (condition, first_falls) = (self.innermost().condition, self.innermost().edge_count != 0);
        let only_one_falls = first_falls != self.reachable;
        self.join_arms(arguments);
        if only_one_falls {
            self.learn(condition, first_falls);
        }
    }

    fn join_arms(&mut self, arguments: &mut Vec<Value>) {
        self.add_falling_edge(arguments);
        let open = self.innermost();
        let (region, start) = (open.region, open.start);
        let (condition, middle, jump) = (self.func.args[start][0], self.func.regions[region].middle, self.last);
        let only_second_arm_jumps = start != NONE
            && self.is_unconditional_break(jump)
            && self.nothing_between(start, middle)
            && self.nothing_between(middle, jump);
        if only_second_arm_jumps {
            let imm = self.func.imm[jump];
            self.erase(jump);
            self.dissolve_if();
            let opposite = self.not(condition);
            self.marker(Op::Break, opposite, imm);
            return self.close(arguments, None);
        }
        self.close(arguments, Some(condition).filter(|_| start != NONE && self.if_convert));
    }

    /// Opens a loop whose body may write the `carried` slots, and replaces the arguments with its phis.
    pub fn open_loop(
        &mut self,
        arguments: &mut [Value],
        carried: impl Iterator<Item = Slot>,
        hint: UnrollHint,
    ) -> Label {
        let label = self.open(Op::Loop, NONE);
        let region = self.innermost().region;
        self.func.regions[region].hint = hint;
        self.clobbered = [self.last; 4];
        self.weight += UNSPECULATABLE;
        let first_phi = self.func.len();
        for argument in arguments.iter_mut() {
            *argument = self.loop_phi(*argument);
        }
        let first_carried = self.edges.carried.len();
        for slot in carried {
            self.work += 1;
            let entry = self.read(slot);
            if entry.0 < first_phi as u32 {
                let phi = self.loop_phi(entry);
                self.write(slot, phi);
                self.edges.carried.push((slot, phi));
            }
        }
        let carried = Span::new(first_carried, self.edges.carried.len());
        let open = self.innermost();
        (open.argument_phis, open.carried) = (Span::new(first_phi, first_phi + arguments.len()), carried);
        label
    }

    fn loop_phi(&mut self, entry: Value) -> Value {
        let first = self.func.phi_operands.len();
        self.func.phi_operands.extend([entry; 2]);
        self.func.push_phi(self.ty(entry), first, u32::MAX, self.last)
    }

    fn close_loop_phi(&mut self, phi: Value, back: Value) {
        let (entry, back) = (self.func.phi_operand(phi, 0), self.func.resolve(back));
        if back == phi || back == entry {
            self.func.op[phi] = Op::Copy;
            self.func.args[phi][0] = entry;
        } else {
            let span = self.func.phi_span(phi);
            self.func.phi_operands[span.range()][1] = back;
        }
    }

    /// Takes the arguments of the back edge, and gives those of the exits.
    pub fn close_loop(&mut self, arguments: &mut Vec<Value>) {
        let start = self.innermost().start;
        self.ended_loops.truncate(self.ended_loops.partition_point(|&(earlier, _)| earlier < start));
        self.ended_loops.push((start, self.last));
        let repeats = self.reachable;
        let open = self.innermost();
        let (start, argument_phis, carried) = (open.start, open.argument_phis, open.carried);
        for (index, phi) in argument_phis.handles().enumerate() {
            self.close_loop_phi(phi, if repeats { arguments[index] } else { phi });
        }
        for index in carried.range() {
            let (slot, phi) = self.edges.carried[index];
            self.close_loop_phi(phi, if repeats { self.read(slot) } else { phi });
        }
        self.edges.carried.truncate(carried.start as usize);
        if repeats {
            self.close(arguments, None);
        } else {
            self.func.op[start] = Op::Block;
            self.close_block(arguments);
        }
    }

    /// Merges the edges of the innermost region. With a condition, two light arms become selects.
    fn close(&mut self, arguments: &mut Vec<Value>, condition: Option<Value>) {
        let mut arriving = std::mem::take(&mut self.edges.arriving);
        let mut changed = std::mem::take(&mut self.edges.changed);
        let open = self.regions.last().expect("an open region");
        let first_edge = std::iter::successors(Some(open.last_edge), |&edge| {
            self.edges.edges.get(edge as usize).map(|e| e.previous)
        });
        arriving.clear();
        arriving.extend(first_edge.take(open.edge_count as usize).map(|edge| self.edges.edges[edge as usize]));
        arriving.reverse();
        changed.clear();
        changed.extend(self.variables.changes(open.scope));

        let argument_count = arriving.first().map_or(0, |edge| edge.arguments as usize);
        let arm_weight = self.weight - open.weight;
        let condition = condition.filter(|&condition| {
            let [a, b] = arriving[..] else { return false };
            let differs = |&index: &usize| {
                let old = index.checked_sub(argument_count).map_or(NONE, |change| changed[change].1);
                self.edge_value(a, index, old) != self.edge_value(b, index, old)
            };
            if arm_weight > UNAVOIDABLE_WEIGHT {
                return false;
            }
            let weight = arm_weight + (0..argument_count + changed.len()).filter(differs).count() as u64;
            let has_two_arms = (1..arm_weight).contains(&open.first_arm_weight);
            let is_unavoidable = || (has_two_arms || self.compares_floats(condition)) && !self.looks_uniform(condition);
            weight <= FLATTEN_WEIGHT || weight <= UNAVOIDABLE_WEIGHT && is_unavoidable()
        });
        if condition.is_some() {
            self.dissolve_if();
        }
        let open = self.regions.pop().expect("an open region");
        self.edges.pending -= open.pending;
        self.facts.truncate(open.facts);
        if let Some(exit) = open.first_exit {
            self.scoped.forget_after(exit);
        }
        if open.start != NONE {
            self.func.regions[open.region].end = self.marker(Op::End, NONE, open.region.0.into());
            self.weight += UNSPECULATABLE;
        }
        self.reachable = !arriving.is_empty();
        arguments.clear();
        if self.reachable {
            let join = Join { arriving: &arriving, start: open.start, condition };
            for index in 0..argument_count {
                arguments.push(self.merge(&join, index, NONE));
            }
            for (index, &(slot, old)) in changed.iter().enumerate() {
                let merged = self.merge(&join, argument_count + index, old);
                self.write(slot, merged);
            }
        }
        self.variables.leave(open.outer_scope);
        (self.edges.arriving, self.edges.changed) = (arriving, changed);
    }

    /// A variable that changed only after an edge was taken has its `old` value there.
    #[inline]
    fn edge_value(&self, edge: Edge, index: usize, old: Value) -> Value {
        self.func.resolve(self.edges.values[edge.values.range()].get(index).copied().unwrap_or(old))
    }

    fn merge(&mut self, join: &Join, index: usize, old: Value) -> Value {
        if let (Some(condition), &[a, b]) = (join.condition, join.arriving) {
            return self.select(condition, self.edge_value(a, index, old), self.edge_value(b, index, old));
        }
        let first = self.func.phi_operands.len();
        let (mut only, mut distinct, mut any_undefined, mut bits) = (NONE, 0, false, 0);
        for &edge in join.arriving {
            let value = self.edge_value(edge, index, old);
            self.func.phi_operands.push(value);
            bits |= self.func.bits[value];
            if self.func.op[value] == Op::Undef {
                any_undefined = true;
            } else if value != only {
                only = value;
                distinct += 1;
            }
        }
        let any = self.func.phi_operands[first];
        let dominates = !any_undefined || only < join.start || self.func.op[only].is(Traits::FLOATING);
        if distinct == 0 || distinct == 1 && dominates {
            self.func.phi_operands.truncate(first);
            return if distinct == 0 { any } else { only };
        }
        self.func.push_phi(self.ty(any), first, if any_undefined { u32::MAX } else { bits }, self.last)
    }
}

struct Join<'a> {
    arriving: &'a [Edge],
    start: Value,
    condition: Option<Value>,
}
