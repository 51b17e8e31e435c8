//! `repair-ssa`: phis that make each SGPR's definition dominate its uses in the linear graph too.
//!
//! The wave can skip a definition that every *lane* on the way to a use has passed: it skips when no lane is there. On
//! such a path the value is undefined, and no lane reads it.

use bumpalo::Bump;
use bumpalo::collections::Vec;

use crate::arena::{Handle, Span};
use crate::mir::{Bank, Block, Dominators, Edge, EdgeKind, Inst, Operand, Program, Temp};

struct Phi {
    block: Block,
    original: Temp,
    result: Temp,
    /// The original's next phi.
    next: Option<usize>,
}

struct Repair<'a> {
    program: &'a mut Program,
    linear: Dominators<'a>,
    defined_in: &'a mut [Option<Block>],
    newest_phi: &'a mut [Option<usize>],
    phis: Vec<'a, Phi>,
}

/// Returns how many phis it added.
pub fn repair_ssa(program: &mut Program, bump: &Bump) -> usize {
    if program.edges.iter().all(|edge| edge.kind.contains(EdgeKind::BOTH)) {
        return 0;
    }
    let (logical, linear) =
        (Dominators::new(program, EdgeKind::LOGICAL, bump), Dominators::new(program, EdgeKind::LINEAR, bump));
    let Some(first) = program.blocks.handles().find(|&block| !linear.dominates(logical.parent(block), block)) else {
        return 0;
    };
    let temps = program.class.len();
    let (defined_in, newest_phi) = (bump.alloc_slice_fill_copy(temps, None), bump.alloc_slice_fill_copy(temps, None));
    let mut repair = Repair { program, linear, defined_in, newest_phi, phis: Vec::new_in(bump) };
    for block in repair.program.blocks.handles() {
        repair.visit(block, block >= first);
    }
    let mut done = 0;
    while done < repair.phis.len() {
        repair.connect(done);
        done += 1;
    }
    done
}

impl Repair<'_> {
    fn visit(&mut self, block: Block, may_be_broken: bool) {
        let info = self.program.blocks[block];
        self.define(info.params, block);
        for inst in info.insts.handles::<Inst>() {
            let shape = self.program.insts.shape[inst];
            if may_be_broken {
                self.rename(shape.uses(), block);
            }
            self.define(shape.defs(), block);
        }
        if may_be_broken {
            info.outgoing.handles::<Edge>().for_each(|edge| self.rename(self.program.edges[edge].args, block));
        }
    }

    fn define(&mut self, defs: Span, block: Block) {
        for temp in self.program.temps(defs).filter(|&temp| self.program.class[temp].bank() == Bank::Scalar) {
            self.defined_in[temp.index()].get_or_insert(block);
        }
    }

    fn rename(&mut self, uses: Span, block: Block) {
        for index in uses.range() {
            if let Some(new) = self.program.operands[index].temp().and_then(|temp| self.value_in(temp, block)) {
                self.program.operands[index].value = new.0;
            }
        }
    }

    /// The temporary that holds a value at the end of a block, if any path there defines it.
    fn value_in(&mut self, original: Temp, mut block: Block) -> Option<Temp> {
        let definition = self.defined_in[original.index()]?;
        if block < definition || self.linear.dominates(definition, block) {
            return (block >= definition).then_some(original);
        }
        // One phi serves all that its block dominates, so it goes as high as it can.
        while self.linear.parent(block) > definition {
            block = self.linear.parent(block);
        }
        let mut phis = std::iter::successors(self.newest_phi[original.index()], |&phi| self.phis[phi].next);
        let known = phis.find(|&phi| self.phis[phi].block == block).map(|phi| self.phis[phi].result);
        known.or_else(|| {
            let result = self.program.class.push(self.program.class[original]);
            let next = self.newest_phi[original.index()].replace(self.phis.len());
            self.phis.push(Phi { block, original, result, next });
            Some(result)
        })
    }

    /// Makes a phi a parameter of its block, and gives each edge there its argument.
    fn connect(&mut self, phi: usize) {
        let Phi { block, original, result, .. } = self.phis[phi];
        let params = self.program.blocks[block].params;
        self.program.blocks[block].params = self.extended(params, params.len(), result.into());
        let mut edge = self.program.blocks[block].incoming;
        while edge != Edge::NONE {
            let info = self.program.edges[edge];
            let value = if info.kind.contains(EdgeKind::LINEAR) { self.value_in(original, info.from) } else { None };
            self.program.edges[edge].args =
                self.extended(info.args, params.len(), value.map_or(Operand::UNDEFINED, Operand::from));
            edge = info.next_incoming;
        }
    }

    /// A copy of a list, filled up to `len`, with one more operand.
    fn extended(&mut self, list: Span, len: usize, last: Operand) -> Span {
        let operands = &mut self.program.operands;
        let first = operands.len();
        operands.extend_from_within(list.range());
        operands.resize(first + len, Operand::UNDEFINED);
        operands.push(last);
        Span::new(first, operands.len())
    }
}
