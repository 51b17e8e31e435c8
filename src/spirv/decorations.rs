//! The decorations of each id, as a list of places in the module.

use spirv::{Decoration, Op};

use super::values::allows_all_rewrites;
use super::words::Inst;
use crate::Result;
use crate::error::{ensure, error};
use crate::limits::{MAX_DECORATIONS, MAX_INSTRUCTIONS};

/// In place of a member's index, for a decoration of the id itself.
pub const WHOLE: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub struct Entry {
    pub member: u32,
    pub kind: Option<Decoration>,
    /// The first operand, or 0.
    pub value: u32,
    next: u32,
}

#[derive(Default)]
pub struct Decorations {
    /// One more than the index of each id's first entry. Its own come before those of its members, each newest first.
    first: Vec<u32>,
    entries: Vec<Entry>,
    /// Something is `Coherent` or `Volatile`.
    pub any_coherent: bool,
    /// Some instruction asks that signed zeros, infinities or NaNs be kept.
    pub any_careful_math: bool,
}

impl Decorations {
    pub fn clear(&mut self, id_bound: usize) {
        self.first.clear();
        self.first.resize(id_bound, 0);
        self.entries.clear();
        (self.any_coherent, self.any_careful_math) = (false, false);
    }

    /// Takes one of the four instructions that decorate with literals.
    #[inline]
    pub fn read(&mut self, inst: Inst) -> Result<()> {
        let (id, kind) = (inst.word(0), |index| Decoration::from_u32(inst.word(index)));
        match inst.op {
            Op::Decorate => self.add(id, WHOLE, kind(1), inst.word(2)),
            Op::MemberDecorate => self.add(id, inst.word(1), kind(2), inst.word(3)),
            Op::GroupDecorate => inst.from(1).iter().try_for_each(|&target| self.apply_group(id, target, WHOLE)),
            _ => {
                inst.from(1).as_chunks().0.iter().try_for_each(|&[target, member]| self.apply_group(id, target, member))
            }
        }
    }

    fn add(&mut self, id: u32, member: u32, kind: Option<Decoration>, value: u32) -> Result<()> {
        let first = *self.first.get(id as usize).ok_or_else(|| error!(Invalid, "id {id} is past the bound"))?;
        let own = self.of_whole(id).count();
        ensure!(own < MAX_DECORATIONS, Limit, "id {id} has {MAX_DECORATIONS} decorations or more");
        ensure!(
            self.entries.len() < MAX_INSTRUCTIONS,
            Limit,
            "the module has more than {MAX_INSTRUCTIONS} decorations"
        );
        self.any_coherent |= matches!(kind, Some(Decoration::Coherent | Decoration::Volatile));
        self.any_careful_math |= kind == Some(Decoration::FPFastMathMode) && !allows_all_rewrites(value);
        let new = self.entries.len() as u32 + 1;
        let link = if member == WHOLE || own == 0 {
            &mut self.first[id as usize]
        } else {
            let last_own = (1..own).fold(first, |link, _| self.entries[link as usize - 1].next);
            &mut self.entries[last_own as usize - 1].next
        };
        let next = std::mem::replace(link, new);
        self.entries.push(Entry { member, kind, value, next });
        Ok(())
    }

    fn apply_group(&mut self, group: u32, id: u32, member: u32) -> Result<()> {
        let entries: Vec<_> = self.of_whole(group).collect();
        entries.into_iter().try_for_each(|entry| self.add(id, member, entry.kind, entry.value))
    }

    #[inline]
    pub fn of(&self, id: u32) -> impl Iterator<Item = Entry> {
        let entry = |link: u32| self.entries.get((link as usize).wrapping_sub(1)).copied();
        std::iter::successors(self.first.get(id as usize).and_then(|&link| entry(link)), move |last| entry(last.next))
    }

    #[inline]
    pub fn of_whole(&self, id: u32) -> impl Iterator<Item = Entry> {
        self.of(id).take_while(|entry| entry.member == WHOLE)
    }

    #[inline]
    pub fn get(&self, id: u32, kind: Decoration) -> Option<u32> {
        self.of_whole(id).find(|entry| entry.kind == Some(kind)).map(|entry| entry.value)
    }

    /// The set and the binding.
    pub fn binding(&self, id: u32) -> Option<(u32, u32)> {
        self.get(id, Decoration::DescriptorSet).zip(self.get(id, Decoration::Binding))
    }

    pub fn has(&self, id: u32, kind: Decoration) -> bool {
        self.get(id, kind).is_some()
    }
}
