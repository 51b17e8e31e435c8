//! The dominator tree of one of the two control-flow graphs.

use bumpalo::Bump;

use super::{Block, EdgeKind, Program};
use crate::arena::Handle;

pub struct Dominators<'a> {
    /// A block that the graph does not reach is its own parent.
    parent: &'a [Block],
    /// Each subtree is a range of numbers.
    first: &'a [u32],
    size: &'a [u32],
}

impl<'a> Dominators<'a> {
    /// Back edges change no dominator in structured code, so one sweep finds them all.
    pub fn new(program: &Program, graph: EdgeKind, bump: &'a Bump) -> Self {
        let count = program.blocks.len();
        let parent = bump.alloc_slice_fill_with(count, Block::new);
        for block in program.blocks.handles().skip(1) {
            let edges = program.incoming(block).map(|edge| program.edges[edge]);
            let sources = edges.filter(|edge| edge.kind.contains(graph) && edge.from < block).map(|edge| edge.from);
            let common = sources.reduce(|mut a, mut b| {
                while a != b {
                    let later = if a > b { &mut a } else { &mut b };
                    *later = parent[later.index()].min(Block(later.0 - 1));
                }
                a
            });
            parent[block.index()] = common.unwrap_or(block);
        }
        let (first, size) = (bump.alloc_slice_fill_copy(count, 0), bump.alloc_slice_fill_copy(count, 1));
        for block in (1..count).rev().filter(|&block| parent[block].index() != block) {
            first[block] = size[parent[block].index()];
            size[parent[block].index()] += size[block];
        }
        for block in 1..count {
            first[block] +=
                if parent[block].index() == block { (count + block) as u32 } else { first[parent[block].index()] };
        }
        Self { parent, first, size }
    }

    pub fn parent(&self, block: Block) -> Block {
        self.parent[block.index()]
    }

    #[inline]
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        self.first[b.index()].wrapping_sub(self.first[a.index()]) < self.size[a.index()]
    }
}
