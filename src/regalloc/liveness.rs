//! Which temporaries are live where, and how many registers they need at once.
//!
//! Only a temporary that crosses a block has a bit in the live sets, and only for the range of blocks in which it can be
//! live. Bits are reused, so a set is as wide as the most temporaries that overlap, however long the program is. Each
//! word holds one class, which makes pressure a sum of population counts.

use bitvec::prelude::*;
use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;

use crate::arena::{Column, Handle};
use crate::error::{Result, ensure};
use crate::isa::{Op, Traits};
use crate::limits::{MAX_LIVE_BITS, MAX_SWEPT_BITS};
use crate::mir::{Bank, Block, Class, Exit, Operand, Program, Temp};

const LOCAL: u32 = u32::MAX;
const UNDEFINED: Block = Block(u32::MAX);

#[derive(Clone, Copy)]
pub struct Range {
    pub first: Block,
    pub last: Block,
    bit: u32,
}

impl Range {
    pub fn is_local(self) -> bool {
        self.bit == LOCAL
    }
}

#[derive(Default)]
pub struct Liveness {
    pub ranges: Column<Temp, Range>,
    word_classes: Vec<Class>,
    /// A row of words for each block. Parameters are not live in; arguments are live out only if they live on.
    live_in: Vec<u64>,
    live_out: Vec<u64>,
    defined: Vec<u64>,
    /// The most units in use at once, by bank.
    pub pressure: [u32; 2],
    pub peaks: Column<Block, [u32; 2]>,
    entries: Column<Block, [u32; 2]>,
    /// The [`weight`] of each live-out set.
    exits: Column<Block, u64>,
}

impl Liveness {
    pub fn words(&self) -> usize {
        self.word_classes.len()
    }

    fn row(&self, block: Block) -> std::ops::Range<usize> {
        block.index() * self.words()..(block.index() + 1) * self.words()
    }

    pub fn live_in(&self, block: Block) -> &BitSlice<u64> {
        self.live_in[self.row(block)].view_bits()
    }

    pub fn words_in(&self, block: Block) -> &[u64] {
        &self.live_in[self.row(block)]
    }

    pub fn words_out(&self, block: Block) -> &[u64] {
        &self.live_out[self.row(block)]
    }

    #[inline]
    pub fn bit(&self, temp: Temp) -> Option<usize> {
        let bit = self.ranges[temp].bit;
        (bit != LOCAL).then_some(bit as usize)
    }

    pub fn is_live_in(&self, temp: Temp, block: Block) -> bool {
        let range = self.ranges[temp];
        (range.first..=range.last).contains(&block) && self.bit(temp).is_some_and(|bit| self.live_in(block)[bit])
    }

    /// For a temporary that the block defines, uses or passes on.
    #[inline]
    pub fn is_live_out(&self, temp: Temp, block: Block) -> bool {
        self.bit(temp).is_some_and(|bit| self.live_out[block.index() * self.words() + bit / 64] >> (bit % 64) & 1 != 0)
    }

    /// Also deletes dead instructions, and flags the operands that die.
    #[inline(never)]
    pub fn analyze(&mut self, program: &mut Program, bump: &Bump) -> Result<()> {
        let mut mentions = BumpVec::new_in(bump);
        self.find_ranges(program, &mut mentions, bump);
        let starts = self.assign_bits(program, bump);
        self.solve(program, &mentions)?;
        self.weigh_exits(program);
        self.pressure = [0; 2];
        self.peaks.reset(program.blocks.len(), [0; 2]);
        self.entries.reset(program.blocks.len(), [0; 2]);
        let states = bump.alloc_slice_fill_iter(program.class.iter().map(|&class| State { class, is_live: false }));
        let (mut starts, mut mentions) = (starts.as_slice(), mentions.as_slice());
        for block in program.blocks.handles() {
            while let Some(&temp) = starts.first().filter(|&&temp| self.ranges[temp].first == block) {
                (states[temp.index()].is_live, starts) = (self.is_live_out(temp, block), &starts[1..]);
            }
            while let Some(&(_, temp, _)) = mentions.first().filter(|mention| mention.0 == block) {
                (states[temp.index()].is_live, mentions) = (self.is_live_out(temp, block), &mentions[1..]);
            }
            self.flag_deaths(program, block, states);
        }
        Ok(())
    }

    /// After the parameters.
    pub fn entry_pressure(&self, block: Block) -> [i16; 2] {
        self.entries[block].map(|units| units.min(i16::MAX as u32) as i16)
    }

    pub fn raise_peak(&mut self, block: Block, vector_units: i16) {
        for peak in [&mut self.peaks[block], &mut self.pressure] {
            peak[Bank::Vector as usize] = peak[Bank::Vector as usize].max(vector_units.max(0) as u32);
        }
    }

    /// Lists the first mention of a temporary in each block after its first, and each later definition.
    fn find_ranges(&mut self, program: &Program, mentions: &mut BumpVec<(Block, Temp, bool)>, bump: &Bump) {
        self.ranges.reset(program.class.len(), Range { first: UNDEFINED, last: UNDEFINED, bit: LOCAL });
        let seen_in = bump.alloc_slice_fill_copy(program.class.len(), UNDEFINED);
        let (operands, ranges) = (program.operands.as_slice(), &mut self.ranges.rows_mut()[..seen_in.len()]);
        let mut loops: BumpVec<(Block, Block)> = BumpVec::new_in(bump);
        for block in program.blocks.handles() {
            let info = &program.blocks[block];
            while loops.last().is_some_and(|&(_, end)| end < block) {
                loops.pop();
            }
            loops.extend(info.loop_end.map(|end| (block, end)));
            let mut mention = |temp: Temp, is_def: bool| {
                if std::mem::replace(&mut seen_in[temp.index()], block) == block {
                    return;
                }
                let range = &mut ranges[temp.index()];
                if range.first == UNDEFINED {
                    (range.first, range.last) = (block, block);
                    return;
                }
                // What comes from outside a loop lives all through it.
                let outermost = loops.get(loops.partition_point(|&(header, _)| header <= range.first));
                range.last = range.last.max(outermost.map_or(block, |&(_, end)| end));
                range.bit = 0;
                mentions.push((block, temp, is_def));
            };
            program.temps(info.params).for_each(|temp| mention(temp, true));
            for shape in &program.insts.shape.rows()[info.insts.range()] {
                let (defs, uses) = operands[shape.all().range()].split_at(shape.defs.into());
                uses.iter().filter_map(|operand| operand.temp()).for_each(|temp| mention(temp, false));
                defs.iter().filter_map(|operand| operand.temp()).for_each(|temp| mention(temp, true));
            }
            program.outgoing(block).flat_map(|edge| program.temps(edge.args)).for_each(|temp| mention(temp, false));
        }
    }

    /// Returns the temporaries that get one, in the order of their first blocks.
    fn assign_bits<'a>(&mut self, program: &Program, bump: &'a Bump) -> BumpVec<'a, Temp> {
        // The temporaries whose range starts and ends in each block, as lists.
        const END: Temp = Temp(u32::MAX);
        let heads = bump.alloc_slice_fill_copy(program.blocks.len(), [END; 2]);
        let links = bump.alloc_slice_fill_copy(program.class.len(), [END; 2]);
        for temp in self.ranges.handles().rev().filter(|&temp| self.ranges[temp].bit != LOCAL) {
            for (side, block) in [self.ranges[temp].first, self.ranges[temp].last].into_iter().enumerate() {
                links[temp.index()][side] = std::mem::replace(&mut heads[block.index()][side], temp);
            }
        }
        let list = |head: Temp, side: usize| {
            let present = |temp: Temp| (temp != END).then_some(temp);
            let links = &*links;
            std::iter::successors(present(head), move |temp| present(links[temp.index()][side]))
        };
        self.word_classes.clear();
        let mut starts = BumpVec::new_in(bump);
        let mut free: [BumpVec<u32>; Class::COUNT] = std::array::from_fn(|_| BumpVec::new_in(bump));
        for &[starting, ending] in heads.iter() {
            for temp in list(starting, 0) {
                let (class, first) = (program.class[temp], 64 * self.word_classes.len() as u32);
                let free = &mut free[class as usize];
                starts.push(temp);
                self.ranges[temp].bit = free.pop().unwrap_or_else(|| {
                    self.word_classes.push(class);
                    free.extend((first + 1..first + 64).rev());
                    first
                });
            }
            list(ending, 1).for_each(|temp| free[program.class[temp] as usize].push(self.ranges[temp].bit));
        }
        starts
    }

    fn solve(&mut self, program: &Program, mentions: &[(Block, Temp, bool)]) -> Result<()> {
        let (words, blocks) = (self.words(), program.blocks.len());
        let values = 64 * words;
        ensure!(
            values * blocks <= MAX_LIVE_BITS,
            Limit,
            "about {values} values are live across {blocks} blocks; the limit for the product is {MAX_LIVE_BITS}"
        );
        let mut visits_left = MAX_SWEPT_BITS / values.max(512);
        for rows in [&mut self.live_in, &mut self.live_out, &mut self.defined] {
            rows.clear();
            rows.resize(words * program.blocks.len(), 0);
        }
        let set = |rows: &mut [u64], block: Block, bit: u32| {
            rows[block.index() * words + bit as usize / 64] |= 1 << (bit % 64)
        };
        self.ranges
            .iter()
            .filter(|range| range.bit != LOCAL)
            .for_each(|range| set(&mut self.defined, range.first, range.bit));
        for &(block, temp, is_def) in mentions {
            set(if is_def { &mut self.defined } else { &mut self.live_in }, block, self.ranges[temp].bit);
        }
        // A loop is swept again only while its first block gains something, so once more for each level of nesting.
        let mut block = program.blocks.len();
        let mut again = None;
        while block > 0 {
            ensure!(visits_left > 0, Limit, "the loops are nested too deeply for a shader of {blocks} blocks");
            (block, visits_left) = (block - 1, visits_left - 1);
            let info = &program.blocks[Block::new(block)];
            let grew = self.propagate(program, Block::new(block));
            if grew && info.loop_end.is_some() {
                again = again.max(info.loop_end);
            }
            if info.loop_end.is_some() && info.loop_depth == 1 {
                block = again.take().map_or(block, |_| info.loop_end.map_or(block, |end| end.index() + 1));
            }
        }
        Ok(())
    }

    /// Whether the block's live-in set is news to its back edge.
    fn propagate(&mut self, program: &Program, block: Block) -> bool {
        let row = self.row(block);
        for edge in program.outgoing(block) {
            let successor = &self.live_in[self.row(edge.to)];
            for ((out, &live), class) in self.live_out[row.clone()].iter_mut().zip(successor).zip(&self.word_classes) {
                *out |= if edge.kind.carries(class.bank()) { live } else { 0 };
            }
        }
        for ((live, &out), &defined) in
            self.live_in[row.clone()].iter_mut().zip(&self.live_out[row.clone()]).zip(&self.defined[row])
        {
            *live |= out & !defined;
        }
        let back_edge = program.blocks[block]
            .loop_end
            .and_then(|_| program.incoming(block).map(|edge| program.edges[edge].from).find(|&from| from >= block));
        back_edge.is_some_and(|from| {
            self.words_in(block).iter().zip(self.words_out(from)).any(|(live, out)| live & !out != 0)
        })
    }

    /// Neighbours differ in few words, so only those are counted.
    fn weigh_exits(&mut self, program: &Program) {
        self.exits.clear();
        let mut units = 0;
        for block in program.blocks.handles() {
            let (words, before) =
                (self.words_out(block), block.0.checked_sub(1).map(|before| self.words_out(Block(before))));
            for (index, (&word, &class)) in words.iter().zip(&self.word_classes).enumerate() {
                let old = before.map_or(0, |before| before[index]);
                if word != old {
                    units = units + u64::from(word.count_ones()) * weight(class)
                        - u64::from(old.count_ones()) * weight(class);
                }
            }
            self.exits.push(units);
        }
    }

    fn flag_deaths(&mut self, program: &mut Program, block: Block, states: &mut [State]) {
        let Program { insts, operands, blocks, edges, .. } = program;
        let (info, operands) = (blocks[block], operands.as_mut_slice());
        let mut walk = Walk { states, units: self.exits[block], peak: [0; 2] };
        info.outgoing.handles().for_each(|edge| walk.read(&mut operands[edges[edge].args.range()]));
        walk.note_peak(walk.units);
        let mut scc_is_live = matches!(info.exit, Exit::Branch(_));
        let rows =
            insts.op.rows_mut()[info.insts.range()].iter_mut().zip(&mut insts.shape.rows_mut()[info.insts.range()]);
        for (op, shape) in rows.rev() {
            let (defs, uses) = operands[shape.all().range()].split_at_mut(shape.defs.into());
            let traits = op.info().traits;
            let matters = traits
                .intersects(Traits::SIDE_EFFECTS | Traits::STORE | Traits::ATOMIC | Traits::WRITES_EXEC)
                || scc_is_live && traits.contains(Traits::WRITES_SCC);
            if !walk.define(defs, matters) {
                (*op, *shape) = (Program::DELETED, shape.emptied());
                continue;
            }
            scc_is_live = traits.contains(Traits::READS_SCC)
                | scc_is_live & !(traits.contains(Traits::WRITES_SCC) | (*op == Op::p_data_address));
            walk.read(uses);
        }
        let entry = by_bank(walk.units);
        walk.define(&mut operands[info.params.range()], true);
        let peak = walk.peak;
        (self.peaks[block], self.entries[block]) = (peak, entry);
        self.pressure = Bank::ALL.map(|bank| self.pressure[bank as usize].max(peak[bank as usize]));
    }
}

/// The units of both banks in one number, so that one sum counts both.
#[inline]
fn weight(class: Class) -> u64 {
    static WEIGHTS: [u64; Class::COUNT] = {
        let (mut weights, mut index) = ([0; _], 0);
        while index < Class::COUNT {
            let [scalar, vector] = Class::UNITS_BY_BANK[index];
            weights[index] = scalar as u64 | (vector as u64) << 32;
            index += 1;
        }
        weights
    };
    WEIGHTS[class as usize]
}

#[inline]
fn by_bank(units: u64) -> [u32; 2] {
    [units as u32, (units >> 32) as u32]
}

#[derive(Clone, Copy)]
struct State {
    class: Class,
    is_live: bool,
}

/// A walk backwards through one block.
struct Walk<'a> {
    /// Right for each temporary that the block mentions.
    states: &'a mut [State],
    units: u64,
    peak: [u32; 2],
}

impl Walk<'_> {
    /// Notes whether a temporary is live before here. Tells whether it is after, and its weight.
    #[inline(always)]
    fn meet(&mut self, temp: Temp, is_live: bool) -> (bool, u64) {
        let state = &mut self.states[temp.index()];
        (std::mem::replace(&mut state.is_live, is_live), weight(state.class))
    }

    #[inline(always)]
    fn note_peak(&mut self, units: u64) {
        let units = by_bank(units);
        self.peak = [self.peak[0].max(units[0]), self.peak[1].max(units[1])];
    }

    #[inline(always)]
    fn read(&mut self, operands: &mut [Operand]) {
        for operand in operands {
            let Some(temp) = operand.temp() else { continue };
            let (lives_on, weight) = self.meet(temp, true);
            operand.set_dies(!lives_on);
            self.units += u64::from(!lives_on) * weight;
        }
    }

    /// Returns whether the instruction is needed. Then even a result that nothing reads takes registers for a moment.
    #[inline(always)]
    fn define(&mut self, defs: &mut [Operand], mut is_needed: bool) -> bool {
        let (mut all, mut read) = (0, 0);
        for operand in defs {
            let Some(temp) = operand.temp() else {
                is_needed |= *operand != Operand::NULL;
                continue;
            };
            let (is_read, weight) = self.meet(temp, false);
            operand.set_dies(!is_read);
            (all, read, is_needed) = (all + weight, read + u64::from(is_read) * weight, is_needed | is_read);
        }
        self.units -= read;
        if is_needed {
            self.note_peak(self.units + all);
        }
        is_needed
    }
}
