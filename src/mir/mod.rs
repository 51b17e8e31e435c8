//! The machine IR: the hardware's instructions on temporaries, in blocks with two control-flow graphs.
//!
//! Lanes follow the *logical* edges, and VGPR temporaries live along those. The wave follows the *linear* edges,
//! through both sides of a divergent branch, and SGPR temporaries live along those. Blocks stand in the order of the
//! code, so a loop is a range of them. A phi is a parameter of its block, and each edge carries the arguments.
//!
//! A temporary is one register, or one lane mask or descriptor. Where the hardware wants a tuple, the instruction lists
//! its members and the allocator lines them up. A temporary has one definition, but for accumulated lane masks and
//! what the spiller reloads.

mod dominators;
mod native;
mod operand;
#[cfg(any(test, fuzzing))]
mod parse;
mod print;
mod splice;
mod verify;

pub use dominators::Dominators;
pub use operand::{Bank, Class, Kind, Operand, OperandFlags};
#[cfg(any(test, fuzzing))]
pub use parse::parse;
pub use splice::Insertion;
pub use verify::verify;

use crate::arena::{Column, Handle, Span, handle};
use crate::isa::{Generation, Machine, Mods, Op, Reg, Traits, WaveSize};
use crate::origins::Origins;

handle!(Temp, "t");
handle!(Inst, "i");
handle!(Block, "b");
handle!(Edge, "e");

impl Edge {
    pub const NONE: Edge = Edge(u32::MAX);
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct EdgeKind: u8 {
        const LOGICAL = 1;
        const LINEAR = 1 << 1;
        /// The edge is the block's branch, or the way of the lanes that its last instruction takes out of `exec`.
        const TAKEN = 1 << 2;
        const BOTH = 3;
    }
}

impl EdgeKind {
    #[inline]
    pub fn carries(self, bank: Bank) -> bool {
        self.contains(if bank == Bank::Vector { Self::LOGICAL } else { Self::LINEAR })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Exit {
    #[default]
    Next,
    Jump,
    /// Clears `exec`, and jumps.
    Abandon,
    /// Branches if SCC has this value.
    Branch(bool),
    /// May branch if `exec` is empty.
    Skip,
    End,
}

#[derive(Clone, Copy, Default)]
pub struct BlockInfo {
    pub insts: Span,
    /// In the operands.
    pub params: Span,
    pub outgoing: Span,
    /// The first of a list, which runs from the last predecessor to the first.
    pub incoming: Edge,
    pub exit: Exit,
    pub loop_depth: u16,
    /// For a loop's first block, its last.
    pub loop_end: Option<Block>,
}

#[derive(Clone, Copy)]
pub struct EdgeInfo {
    pub from: Block,
    pub to: Block,
    pub kind: EdgeKind,
    /// In the operands: one for each parameter, or none if it carries no parameter.
    pub args: Span,
    pub next_incoming: Edge,
}

/// Where an instruction's operands are: its definitions, then its uses.
#[derive(Clone, Copy)]
pub struct Shape {
    pub first: u32,
    pub defs: u8,
    pub uses: u8,
    /// Some operand is a tuple.
    pub has_tuple: bool,
}

impl Shape {
    #[inline]
    pub fn all(self) -> Span {
        Span { start: self.first, ..self.uses() }
    }

    /// That of a deleted instruction.
    #[inline]
    pub fn emptied(self) -> Self {
        Self { defs: 0, uses: 0, has_tuple: false, ..self }
    }

    #[inline]
    pub fn defs(self) -> Span {
        Span { start: self.first, end: self.first + u32::from(self.defs) }
    }

    #[inline]
    pub fn uses(self) -> Span {
        let start = self.defs().end;
        Span { start, end: start + u32::from(self.uses) }
    }
}

#[derive(Clone, Default)]
pub struct Instructions {
    pub op: Column<Inst, Op>,
    pub mods: Column<Inst, Mods>,
    pub shape: Column<Inst, Shape>,
}

impl Instructions {
    pub fn clear(&mut self) {
        self.op.clear();
        self.mods.clear();
        self.shape.clear();
    }

    pub fn len(&self) -> usize {
        self.op.len()
    }

    #[inline]
    pub fn push(&mut self, op: Op, mods: Mods, shape: Shape) -> Inst {
        self.mods.push(mods);
        self.shape.push(shape);
        self.op.push(op)
    }
}

#[derive(Clone)]
pub struct Program {
    pub generation: Generation,
    pub wave: WaveSize,
    pub insts: Instructions,
    pub operands: Vec<Operand>,
    pub class: Column<Temp, Class>,
    pub blocks: Column<Block, BlockInfo>,
    pub edges: Column<Edge, EdgeInfo>,
    /// In the operands: temporaries that should lie side by side, because several tuples are parts of them.
    pub layouts: Vec<Span>,
    /// As the layouts, but these only make the code shorter.
    pub wishes: Vec<Span>,
    /// The register in which each definition of `p_start` arrives.
    pub arrivals: Vec<Reg>,
    /// Some SGPR is read where only some of the lanes have passed its definition. The others may get any value.
    pub has_partial_definitions: bool,
    /// How many [`Kind::WaveWide`] registers are in use.
    pub wave_wide: u16,
    /// It exchanges the halves of a wave64 where that takes shared VGPRs.
    pub shares_vgprs: bool,
    /// For each lane.
    pub scratch_bytes: u32,
    /// For each operand, since those stay in place when instructions move.
    pub origins: Origins,
}

impl Default for Program {
    fn default() -> Self {
        Self {
            generation: Generation::default(),
            wave: WaveSize::W32,
            insts: Instructions::default(),
            operands: Vec::new(),
            class: Column::default(),
            blocks: Column::default(),
            edges: Column::default(),
            layouts: Vec::new(),
            wishes: Vec::new(),
            arrivals: Vec::new(),
            has_partial_definitions: false,
            wave_wide: 0,
            shares_vgprs: false,
            scratch_bytes: 0,
            origins: Origins::default(),
        }
    }
}

impl Program {
    /// An instruction that has been deleted.
    pub const DELETED: Op = Op::s_nop;

    /// If SGPRs are spilled to scratch memory, the last so many wave-wide registers carry their data and address.
    pub const TRANSIT_REGISTERS: u16 = 2;

    pub fn instruction_count(&self) -> usize {
        self.insts.op.iter().filter(|&&op| op != Self::DELETED).count()
    }

    pub fn clear(&mut self, Machine { generation, wave }: Machine) {
        (self.generation, self.shares_vgprs) = (generation, false);
        (self.wave, self.wave_wide, self.scratch_bytes) = (wave, 0, 0);
        self.insts.clear();
        self.operands.clear();
        self.class.clear();
        self.blocks.clear();
        self.edges.clear();
        self.layouts.clear();
        self.wishes.clear();
        self.arrivals.clear();
        self.has_partial_definitions = false;
    }

    #[inline(always)]
    pub fn add_operands(&mut self, defs: &[Operand], uses: &[Operand]) -> Shape {
        let first = self.operands.len() as u32;
        let mut flags = OperandFlags::empty();
        self.operands.extend(defs.iter().chain(uses).map(|&operand| {
            flags |= operand.flags;
            operand
        }));
        Shape { first, defs: defs.len() as u8, uses: uses.len() as u8, has_tuple: flags.contains(OperandFlags::JOINED) }
    }

    #[inline(always)]
    pub fn push(&mut self, op: Op, mods: Mods, defs: &[Operand], uses: &[Operand]) {
        let shape = self.add_operands(defs, uses);
        self.insts.push(op, mods, shape);
    }

    #[inline]
    pub fn operands(&self, span: Span) -> &[Operand] {
        &self.operands[span.range()]
    }

    #[inline]
    pub fn temps(&self, span: Span) -> impl Iterator<Item = Temp> + Clone {
        self.operands(span).iter().filter_map(|operand| operand.temp())
    }

    pub fn incoming(&self, block: Block) -> impl Iterator<Item = Edge> + Clone {
        let present = |edge: Edge| (edge != Edge::NONE).then_some(edge);
        std::iter::successors(present(self.blocks[block].incoming), move |&edge| {
            present(self.edges[edge].next_incoming)
        })
    }

    pub fn outgoing(&self, block: Block) -> impl Iterator<Item = &EdgeInfo> + Clone {
        self.blocks[block].outgoing.handles().map(|edge: Edge| &self.edges[edge])
    }

    /// The places in the operands of each parameter and argument that an edge carries.
    pub fn carried(&self, edge: &EdgeInfo) -> impl Iterator<Item = (usize, usize)> {
        let kind = edge.kind;
        let is_carried = move |&(param, _): &(usize, usize)| {
            self.operands[param].temp().is_some_and(|temp| kind.carries(self.class[temp].bank()))
        };
        self.blocks[edge.to].params.range().zip(edge.args.range()).filter(is_carried)
    }

    /// Whether the last instruction of a block takes lanes out of `exec`, so that nothing may come after it.
    pub fn splits_lanes(&self, block: Block) -> bool {
        self.outgoing(block).any(|edge| edge.kind == EdgeKind::LOGICAL | EdgeKind::TAKEN)
    }

    pub fn writes_exec(&self, inst: Inst) -> bool {
        self.insts.op[inst].has(Traits::WRITES_EXEC)
            || self.operands(self.insts.shape[inst].defs()).contains(&Operand::EXEC)
    }

    /// The address of the arguments, or nothing. No other pair arrives at the start.
    pub fn arguments_address(&self) -> &[Operand] {
        tuples(self.operands(self.insts.shape[Inst(0)].defs())).find(|tuple| tuple.len() == 2).unwrap_or(&[])
    }

    /// Whether an instruction reads the arguments at a constant offset, which is safe anywhere.
    pub fn loads_arguments(&self, inst: Inst) -> bool {
        let is_address = |halves: [u32; 2]| self.arguments_address().iter().map(|half| half.value).eq(halves);
        self.insts.op[inst].is_smem()
            && matches!(self.operands(self.insts.shape[inst].uses()), [low, high, Operand::NULL] if is_address([low.value, high.value]))
    }

    pub fn last_block(&self) -> Block {
        Block::new(self.blocks.len() - 1)
    }
}

/// Splits operands into the tuples and single operands that the hardware sees.
pub fn tuples(operands: &[Operand]) -> impl Iterator<Item = &[Operand]> {
    operands.chunk_by(|_, next| next.flags.contains(OperandFlags::JOINED))
}
