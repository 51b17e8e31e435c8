//! Moves each load up, with what computes its address, until it meets the loads that it can overlap with.

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;

use super::node::{Facts, Node, Nodes, Origin, Unit};
use super::{Pressure, difference, pressure_of, sum};
use crate::arena::Handle;
use crate::isa::{Action, Flags, Format};
use crate::mir::{Inst, Operand, OperandFlags, Program};

/// How many instructions a load may pass to join an earlier one, and how many it passes where it finds none.
fn reach(unit: Unit) -> [usize; 2] {
    match unit {
        Unit::VectorLoad => [200; 2],
        Unit::Parameter => [16, 8],
        _ => [64, 32],
    }
}

#[derive(Clone, Copy, Default)]
struct LastRead {
    run: u32,
    node: u32,
    operand: u32,
}

pub struct Hoister<'a> {
    limit: Pressure,
    /// For each node's id, the id of the last load that needs it.
    needed_by: &'a mut [u32],
    last_reads: &'a mut [LastRead],
    moving: BumpVec<'a, Node>,
}

/// Whether all lanes load from and store to one buffer at the same offset, but for immediates that keep the two apart.
fn are_apart(program: &Program, load: Inst, store: Inst) -> bool {
    let [loading, storing] = [load, store].map(|inst| program.insts.shape[inst]);
    let (address, stored) = (program.operands(loading.uses()), program.operands(storing.uses()));
    let is_plain = |&inst: &Inst| {
        let info = program.insts.op[inst].info();
        info.format == Format::Mubuf && matches!(info.action, Action::Move(_))
    };
    let is_same = |(a, b): (&Operand, &Operand)| (a.kind, a.value) == (b.kind, b.value);
    let [from, to] = [load, store].map(|inst| program.insts.mods[inst].imm);
    matches!(address, [_, Operand::NONE, _])
        && [load, store].iter().all(is_plain)
        && address.iter().zip(stored).all(is_same)
        && (from + 4 * i32::from(loading.defs) <= to || to + 4 * (stored.len() - address.len()) as i32 <= from)
}

/// Whether a load must stay after an instruction whose result it does not need.
fn is_held_by(program: &Program, load: &Node, other: &Node) -> bool {
    match other.unit {
        Unit::Barrier => true,
        Unit::Vector | Unit::Scalar => false,
        Unit::Output => {
            let is_lds = program.insts.op[other.inst].is_lds();
            let first_def = program.operands[program.insts.shape[load.inst].first as usize];
            load.unit == if is_lds { Unit::Lds } else { Unit::VectorLoad }
                && !first_def.has(OperandFlags::STEADY)
                && !are_apart(program, load.inst, other.inst)
        }
        // It could wait for an earlier load, and then the other one would be held up.
        unit if unit == load.unit => {
            let is_ordered = |node: &Node| program.insts.mods[node.inst].flags.intersects(Flags::COHERENT);
            other.depth >> 8 <= load.depth >> 8 && (unit == Unit::VectorLoad || other.depth <= load.depth)
                || unit == Unit::Lds
                || is_ordered(load) && is_ordered(other)
        }
        unit => unit == Unit::VectorLoad && other.depth >> 8 < load.depth >> 8,
    }
}

impl<'a> Hoister<'a> {
    pub fn new(program: &Program, limit: Pressure, bump: &'a Bump) -> Self {
        Self {
            limit,
            needed_by: bump.alloc_slice_fill_copy(program.insts.len() + 1, 0),
            last_reads: bump.alloc_slice_fill_copy(program.class.len(), LastRead::default()),
            moving: BumpVec::new_in(bump),
        }
    }

    #[inline(never)]
    pub fn run(&mut self, program: &mut Program, nodes: &mut Nodes) {
        let (mut stale_end, mut stale_start) = (0, usize::MAX);
        for index in 1..nodes.list.len() {
            if nodes.list[index].unit.is_load() {
                let list = &mut nodes.list[..=index];
                let target = self.find_place(program, list, nodes.origins);
                let (first, is_stale) = self.move_up(list, target);
                if is_stale || first < stale_end {
                    (stale_start, stale_end) = (stale_start.min(first), index + 1);
                }
            }
        }
        if stale_end != 0 {
            self.pass_on_deaths(program, &mut nodes.list[stale_start..stale_end], nodes.first);
        }
    }

    /// Lets each temporary that dies among some nodes die at its last reader. `run` differs from call to call.
    fn pass_on_deaths(&mut self, program: &mut Program, nodes: &mut [Node], run: u32) {
        let operands = program.operands.as_mut_slice();
        for node in (0..nodes.len()).rev() {
            let shape = program.insts.shape[nodes[node].inst];
            // Only a barrier defines a temporary again.
            if nodes[node].unit == Unit::Barrier {
                let defs = operands[shape.defs().range()].iter().filter_map(|def| def.temp());
                defs.for_each(|temp| self.last_reads[temp.index()].run = 0);
            }
            for index in shape.uses().range() {
                let Some(temp) = operands[index].temp() else { continue };
                let last = &mut self.last_reads[temp.index()];
                if last.run != run {
                    *last = LastRead { run, node: node as u32, operand: index as u32 };
                } else if operands[index].has(OperandFlags::DIES) {
                    operands[index].set_dies(false);
                    operands[last.operand as usize].set_dies(true);
                    let (units, later) = (pressure_of(program.class[temp]), last.node as usize);
                    nodes[node].net = sum(nodes[node].net, units);
                    nodes[later].net = difference(nodes[later].net, units);
                }
            }
        }
    }

    #[inline]
    fn need_sources(&mut self, program: &Program, node: &Node, origins: &[Origin], load: u32) {
        for temp in program.temps(program.insts.shape[node.inst].uses()) {
            self.needed_by[origins[temp.index()].id as usize] = load;
        }
    }

    #[inline]
    fn fits(&self, pressure: Pressure, growth: Pressure) -> bool {
        let fits = |bank: usize| (growth[bank] <= 0) | (pressure[bank] + growth[bank] <= self.limit[bank]);
        fits(0) & fits(1)
    }

    /// How many of the last nodes are arithmetic that a load passes with no further thought.
    #[inline(always)]
    fn count_passable(&self, nodes: &[Node], load: u32, peak: Pressure) -> usize {
        let most = [0, 1].map(|bank| if peak[bank] > 0 { self.limit[bank] - peak[bank] } else { i16::MAX });
        let is_passable = |node: &&Node| {
            matches!(node.unit, Unit::Vector | Unit::Scalar)
                && !node.facts.intersects(Facts::NEEDS_SCC | Facts::AWAITS_SCALARS)
                && self.needed_by[node.id as usize] != load
                && node.pressure[0] <= most[0]
                && node.pressure[1] <= most[1]
        };
        nodes.iter().rev().take_while(is_passable).count()
    }

    /// For the last node: the index at which it and its helpers should start.
    fn find_place(&mut self, program: &Program, nodes: &[Node], origins: &[Origin]) -> usize {
        let (last, load) = (nodes.len() - 1, &nodes[nodes.len() - 1]);
        let [farthest, usual] = reach(load.unit);
        self.needed_by[load.id as usize] = load.id;
        self.need_sources(program, load, origins, load.id);
        let (mut best, mut alone) = (last, last);
        let (mut growth, mut peak, mut writes_scc, mut is_late) = (load.growth, load.growth, false, false);
        let (mut index, first) = (last, last.saturating_sub(farthest));
        loop {
            let passed = self.count_passable(&nodes[first..index], load.id, peak);
            index -= passed;
            if passed != 0 {
                best = index;
                let earliest = last.saturating_sub(usual).max(index);
                alone = if earliest < index + passed && !is_late { earliest } else { alone };
            }
            let Some(node) = nodes[first..index].last() else { break };
            index -= 1;
            if self.needed_by[node.id as usize] == load.id {
                let pins = if load.unit == Unit::VectorLoad { Facts::empty() } else { Facts::AWAITS_VECTORS };
                // A vector load takes its descriptors and uniforms along.
                let is_quick = matches!(
                    (node.unit, load.unit),
                    (Unit::Vector | Unit::Scalar, _) | (Unit::ScalarLoad, Unit::VectorLoad)
                );
                if !is_quick || node.facts.intersects(Facts::TIED_TO_SCC | pins) {
                    break;
                }
                self.need_sources(program, node, origins, load.id);
                growth = sum(growth, node.growth);
                peak = sum(peak, node.growth);
                peak = [peak[0].max(node.growth[0]), peak[1].max(node.growth[1])];
                writes_scc |= node.facts.contains(Facts::WRITES_SCC);
            } else if !matches!(node.unit, Unit::Vector | Unit::Scalar) && is_held_by(program, load, node) {
                return if node.unit == load.unit { best } else { alone };
            }
            if !self.fits(node.pressure, peak) {
                break;
            }
            // Scalar loads finish in any order, so the wait for an earlier one would wait for this one too.
            is_late |= load.unit == Unit::ScalarLoad && node.facts.contains(Facts::AWAITS_SCALARS);
            if !(writes_scc && node.facts.contains(Facts::NEEDS_SCC)) {
                best = index;
                alone = if last - index <= usual && !is_late { index } else { alone };
            }
        }
        alone
    }

    /// Returns the first index that has changed, and whether a temporary's last use has passed other instructions.
    fn move_up(&mut self, nodes: &mut [Node], mut target: usize) -> (usize, bool) {
        let (last, load) = (nodes.len() - 1, nodes[nodes.len() - 1]);
        let (mut end, mut growth, start) = (nodes.len(), [0; 2], nodes[target]);
        self.moving.clear();
        let mut rest = nodes.len();
        while rest > target {
            let is_needed = |node: &Node| self.needed_by[node.id as usize] == load.id;
            let helper = nodes[target..rest].iter().rposition(is_needed);
            let run = helper.map_or(target, |index| target + index + 1)..rest;
            nodes[run.clone()].iter_mut().for_each(|node| node.pressure = sum(node.pressure, growth));
            end -= run.len();
            nodes.copy_within(run.clone(), end);
            let Some(helper) = helper else { break };
            rest = target + helper;
            growth = sum(growth, nodes[rest].growth);
            self.moving.push(nodes[rest]);
        }
        let mut pressure = start.pressure;
        for (place, mut node) in nodes[target..].iter_mut().zip(self.moving.iter().rev().copied()) {
            node.facts.set(Facts::NEEDS_SCC, start.facts.contains(Facts::NEEDS_SCC));
            *place = Node { pressure, ..node };
            pressure = sum(pressure, node.growth);
        }
        // The addresses go before the loads just above, so that all form one clause.
        let (helpers, help) = (self.moving.len() - 1, [0, 1].map(|bank| growth[bank] - load.growth[bank]));
        let joins = |node: &&Node| {
            node.unit == load.unit
                && self.needed_by[node.id as usize] != load.id
                && self.fits(node.pressure, sum(help, node.growth))
        };
        let must_wait = self.moving[1..].iter().any(|helper| helper.unit.is_load());
        let clause =
            if helpers == 0 || must_wait { 0 } else { nodes[..target].iter().rev().take(16).take_while(joins).count() };
        if clause > 0 {
            target -= clause;
            let mut pressure = nodes[target].pressure;
            let run = &mut nodes[target..target + clause + helpers];
            run.rotate_right(helpers);
            run.iter_mut().for_each(|node| (node.pressure, pressure) = (pressure, sum(pressure, node.growth)));
        }
        let shares_death = |node: &Node| node.facts.contains(Facts::SHARES_DEATH);
        (target, (end <= last || clause > 0) && self.moving.iter().any(shares_death))
    }
}
