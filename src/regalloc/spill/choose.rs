//! Walks the program, and evicts the temporary whose next use is furthest whenever registers run out.

use bumpalo::Bump;
use bumpalo::collections::Vec;

use super::next_use::{LOOP_EXIT, Uses};
use super::recipes::Recipes;
use super::{Added, Decisions, SpillLimits, Step};
use crate::Result;
use crate::arena::{Handle, Span};
use crate::error::error;
use crate::mir::{Bank, Block, EdgeInfo, Inst, OperandFlags, Program, Temp};
use crate::regalloc::Liveness;

/// What a block's parameters must leave free, for the operands of a branch and for passing the other parameters.
const EDGE_MARGIN: u32 = 10;

struct Chooser<'a, 'b> {
    program: &'a Program,
    liveness: &'a Liveness,
    uses: &'a Uses<'a>,
    recipes: &'a Recipes<'a>,
    bank: Bank,
    budget: u32,
    out: Decisions<'b>,
    /// What is in registers now, each one's index in that list, and their units.
    resident: Vec<'a, Temp>,
    index: &'a mut [Option<u32>],
    units: u32,
    /// Each block's residents at its end, and each loop's at its start, in the pool.
    at_exit: &'a mut [Span],
    at_entry: &'a mut [Span],
    pool: Vec<'a, Temp>,
    /// The temporary that has each bit of the live sets now.
    owner: &'a mut [Temp],
    loops: Vec<'a, Span>,
    block: Block,
    /// What the current instruction or edge needs, and so must stay.
    needed: Vec<'a, Temp>,
    bump: &'a Bump,
}

pub fn choose<'a>(
    program: &Program,
    liveness: &Liveness,
    uses: &Uses,
    recipes: &Recipes,
    limits: SpillLimits,
    bump: &'a Bump,
) -> Result<Decisions<'a>> {
    let (temps, blocks) = (program.class.len(), program.blocks.len());
    let out = Decisions {
        steps: Vec::new_in(bump),
        is_reloaded: bump.alloc_slice_fill_copy(temps, false),
        is_memory_parameter: bump.alloc_slice_fill_copy(temps, false),
    };
    let mut chooser = Chooser {
        program,
        liveness,
        uses,
        recipes,
        bank: limits.bank,
        budget: limits.units - recipes.pinned.len() as u32,
        out,
        resident: Vec::new_in(bump),
        index: bump.alloc_slice_fill_copy(temps, None),
        units: 0,
        at_exit: bump.alloc_slice_fill_copy(blocks, Span::default()),
        at_entry: bump.alloc_slice_fill_copy(blocks, Span::default()),
        pool: Vec::new_in(bump),
        owner: bump.alloc_slice_fill_copy(64 * liveness.words(), Temp(0)),
        loops: Vec::new_in(bump),
        block: Block(0),
        needed: Vec::new_in(bump),
        bump,
    };

    program.blocks.handles().for_each(|block| chooser.choose_memory_parameters(block));
    program.blocks.handles().try_for_each(|block| chooser.visit(block))?;
    Ok(chooser.out)
}

impl<'a> Chooser<'a, '_> {
    fn size(&self, temp: Temp) -> u32 {
        self.program.class[temp].units().into()
    }

    fn temps(&self, operands: Span) -> impl Iterator<Item = Temp> + Clone + use<'a> {
        self.program.temps(operands).filter(self.governs())
    }

    /// Whether the spiller has a say about a temporary.
    fn governs(&self) -> impl Fn(&Temp) -> bool + Clone + use<'a> {
        let (program, bank, pinned) = (self.program, self.bank, self.recipes.pinned);
        move |&temp| program.class[temp].bank() == bank && pinned.iter().all(|pinned| pinned.temp() != Some(temp))
    }

    /// Whether a temporary has a recipe whose sources are all at hand.
    fn can_recompute(&self, temp: Temp) -> bool {
        let sources = |like: Inst| self.temps(self.program.insts.shape[like].uses());
        self.recipes
            .of(temp)
            .is_some_and(|recipe| sources(recipe.like).all(|source| self.index[source.index()].is_some()))
    }

    fn choose_memory_parameters(&mut self, block: Block) {
        let info = &self.program.blocks[block];
        let mut params = Vec::from_iter_in(self.temps(info.params), self.bump);
        params.sort_by_key(|&param| self.uses.distance(param, info.insts.start, &[]));
        let mut units = 0;
        for param in params {
            units += self.size(param);
            self.out.is_memory_parameter[param.index()] = units + EDGE_MARGIN > self.budget;
        }
    }

    fn admit(&mut self, temp: Temp) {
        if self.index[temp.index()].is_none() {
            self.index[temp.index()] = Some(self.resident.len() as u32);
            self.resident.push(temp);
            self.units += self.size(temp);
        }
    }

    fn dismiss(&mut self, temp: Temp) {
        if let Some(index) = self.index[temp.index()].take() {
            self.resident.swap_remove(index as usize);
            self.resident.get(index as usize).into_iter().for_each(|moved| self.index[moved.index()] = Some(index));
            self.units -= self.size(temp);
        }
    }

    fn dismiss_all(&mut self) {
        self.resident.drain(..).for_each(|temp| self.index[temp.index()] = None);
        self.units = 0;
    }

    fn define(&mut self, temp: Temp) {
        self.liveness.bit(temp).into_iter().for_each(|bit| self.owner[bit] = temp);
    }

    fn insert(&mut self, before: u32, what: Added) {
        self.out.steps.push(Step { block: self.block, before: Inst(before), what });
    }

    /// Evicts until so many more units fit.
    fn make_room(&mut self, units: u32, position: u32) -> Result<()> {
        while self.units + units > self.budget {
            // What is stored already, or needs no store, goes first among near equals.
            let appeal = |&temp: &Temp| {
                let is_free = self.can_recompute(temp) || self.out.is_reloaded[temp.index()];
                u64::from(self.uses.distance(temp, position, &self.loops)) << u32::from(is_free)
            };
            let victim = self.resident.iter().copied().filter(|temp| !self.needed.contains(temp)).max_by_key(appeal);
            let kind = if self.bank == Bank::Scalar { "SGPRs" } else { "VGPRs" };
            self.dismiss(
                victim.ok_or_else(|| error!(Limit, "the budget of {kind} is too small for a single instruction"))?,
            );
        }
        Ok(())
    }

    /// Brings all that is needed into registers, and leaves room for so many more units.
    fn require(&mut self, extra: u32, position: u32) -> Result<()> {
        for index in 0..self.needed.len() {
            let temp = self.needed[index];
            if self.index[temp.index()].is_none() && self.governs()(&temp) {
                self.make_room(self.size(temp), position)?;
                let recomputes = self.can_recompute(temp);
                self.admit(temp);
                self.out.is_reloaded[temp.index()] |= !recomputes;
                self.insert(position, if recomputes { Added::Recompute(temp) } else { Added::Reload(temp) });
            }
        }
        self.make_room(extra, position)
    }

    fn visit(&mut self, block: Block) -> Result<()> {
        let (program, info) = (self.program, &self.program.blocks[block]);
        self.block = block;
        self.loops.truncate(usize::from(info.loop_depth) - usize::from(info.loop_end.is_some()));
        self.loops.extend(info.loop_end.map(|end| Span { end: program.blocks[end].insts.end, ..info.insts }));
        self.enter(block)?;
        let edges_before = program.logical_end(block).0;
        for inst in info.insts.handles::<Inst>() {
            let shape = program.insts.shape[inst];
            self.needed.clear();
            if inst.0 == edges_before {
                self.prepare_edges(edges_before)?;
            }
            self.needed.extend(self.temps(shape.uses()));
            self.require(self.temps(shape.defs()).map(|temp| self.size(temp)).sum(), inst.0)?;
            program.temps(shape.defs()).for_each(|temp| self.define(temp));
            self.dismiss_dying(shape.uses());
            self.temps(shape.defs()).for_each(|temp| self.admit(temp));
            self.dismiss_dying(shape.defs());
        }
        if edges_before == info.insts.end {
            self.prepare_edges(edges_before)?;
        }
        self.at_exit[block.index()] = Span::new(self.pool.len(), self.pool.len() + self.resident.len());
        self.pool.extend_from_slice(&self.resident);
        Ok(())
    }

    fn dismiss_dying(&mut self, operands: Span) {
        let program = self.program;
        program
            .operands(operands)
            .iter()
            .filter(|operand| operand.has(OperandFlags::DIES))
            .for_each(|operand| self.dismiss(Temp(operand.value)));
    }

    fn enter(&mut self, block: Block) -> Result<()> {
        let (program, bank, info) = (self.program, self.bank, &self.program.blocks[block]);
        self.dismiss_all();
        let edges = program
            .incoming(block)
            .map(|edge| &program.edges[edge])
            .filter(|edge| edge.kind.carries(bank) && edge.from < block);
        for (count, edge) in edges.enumerate() {
            let theirs =
                if info.loop_end.is_some() { self.at_entry[block.index()] } else { self.at_exit[edge.from.index()] };
            let stays = |&temp: &Temp| {
                if count == 0 { self.liveness.is_live_in(temp, block) } else { self.index[temp.index()].is_some() }
            };
            let common = Vec::from_iter_in(self.pool[theirs.range()].iter().copied().filter(stays), self.bump);
            self.dismiss_all();
            common.into_iter().for_each(|temp| self.admit(temp));
        }
        self.needed.clear();
        program.temps(info.params).for_each(|param| self.define(param));
        for param in self.temps(info.params) {
            if !self.out.is_memory_parameter[param.index()] {
                self.needed.push(param);
                self.admit(param);
            }
        }
        self.make_room(0, info.insts.start)?;
        self.needed.clear();
        self.dismiss_dying(info.params);
        for param in self.temps(info.params) {
            if self.out.is_memory_parameter[param.index()] && info.loop_end.is_some() {
                self.make_room(self.size(param), info.insts.start)?;
                self.insert(info.insts.start, Added::Receive(param));
                self.admit(param);
            }
        }
        self.dismiss_dying(info.params);
        Ok(())
    }

    /// Passes the arguments that go to memory, and leaves what else the edges need as needed.
    fn prepare_edges(&mut self, position: u32) -> Result<()> {
        let (program, bank) = (self.program, self.bank);
        let edges = program.outgoing(self.block).filter(|edge| edge.kind.carries(bank));
        let pairs = edges.clone().flat_map(|edge| {
            program
                .carried(edge)
                .map(|(param, arg)| (Temp(program.operands[param].value), program.operands[arg].temp()))
        });
        let is_long = edges.clone().any(|edge| edge.args.len() > self.budget as usize);
        let mut in_registers = Vec::new_in(self.bump);
        for (parameter, argument) in pairs.filter(|&(parameter, _)| program.class[parameter].bank() == bank) {
            match argument {
                Some(argument) if self.out.is_memory_parameter[parameter.index()] => {
                    self.needed.clear();
                    let was_resident = self.index[argument.index()].is_some();
                    self.needed.push(argument);
                    self.require(0, position)?;
                    self.insert(position, Added::Pass { argument, parameter });
                    // The next one would evict it or a better value, and that choice takes long.
                    if !was_resident && is_long {
                        self.dismiss(argument);
                    }
                }
                _ => in_registers.extend(argument),
            }
        }
        self.needed.clear();
        self.needed.extend_from_slice(&in_registers);
        for edge in edges.filter(|edge| program.blocks[edge.to].loop_end.is_some()) {
            if edge.to > self.block {
                self.choose_loop_residents(edge);
            }
            self.needed.extend_from_slice(&self.pool[self.at_entry[edge.to.index()].range()]);
        }
        self.require(0, position)
    }

    /// Keeps as many of the values from outside in registers all through a loop as its own pressure allows.
    fn choose_loop_residents(&mut self, entry: &EdgeInfo) {
        let (program, header) = (self.program, &self.program.blocks[entry.to]);
        let last = header.loop_end.expect("a loop");
        let body = [Span { end: program.blocks[last].insts.end, ..header.insts }];
        let live = self.liveness.live_in(entry.to).iter_ones().map(|bit| self.owner[bit]).filter(self.governs());
        let mut live =
            Vec::from_iter_in(live.map(|temp| (self.uses.distance(temp, header.insts.start, &body), temp)), self.bump);
        live.sort_unstable();
        let peak =
            (entry.to.0..=last.0).map(|block| self.liveness.peaks[Block(block)][self.bank as usize]).max().unwrap_or(0);
        let outside: u32 = live.iter().map(|&(_, temp)| self.size(temp)).sum();
        let params: u32 = self.temps(header.params).map(|param| self.size(param)).sum();
        let mut room = self.budget.saturating_sub(peak.saturating_sub(outside).max(params) + EDGE_MARGIN / 2);
        let first = self.pool.len();
        for (distance, temp) in live {
            if self.size(temp) <= room && (distance < LOOP_EXIT || self.index[temp.index()].is_some()) {
                room -= self.size(temp);
                self.pool.push(temp);
            }
        }
        self.at_entry[entry.to.index()] = Span::new(first, self.pool.len());
    }
}
