//! Where instructions came from, at each stage of a compile.

/// For each item of a list, the position of the SPIR-V instruction that led to it. It stays empty unless it is kept.
#[derive(Clone, Default)]
pub struct Origins {
    is_kept: bool,
    positions: Vec<u32>,
}

impl Origins {
    pub const UNKNOWN: u32 = 0;

    pub fn reset(&mut self, is_kept: bool) {
        self.is_kept = is_kept;
        self.positions.clear();
    }

    #[inline]
    pub fn is_kept(&self) -> bool {
        self.is_kept
    }

    pub fn all(&self) -> &[u32] {
        &self.positions
    }

    pub fn of(&self, item: usize) -> u32 {
        self.positions.get(item).copied().unwrap_or(Self::UNKNOWN)
    }

    /// The list has grown to `length`, because of the instruction at `origin`.
    #[inline(always)]
    pub fn note(&mut self, length: usize, origin: u32) {
        if self.is_kept {
            self.grow(length, origin);
        }
    }

    /// The list has grown to `length`, because of an item of the stage before.
    #[inline(always)]
    pub fn inherit(&mut self, length: usize, earlier: &Origins, item: usize) {
        if self.is_kept {
            self.grow(length, earlier.of(item));
        }
    }

    #[cold]
    fn grow(&mut self, length: usize, origin: u32) {
        self.positions.resize(length, origin);
    }

    /// The item that lay so far after `place` is now there.
    pub fn move_back(&mut self, place: usize, distance: usize) {
        self.positions.get_mut(place..=place + distance).into_iter().for_each(|items| items.rotate_right(1));
    }

    pub fn remove(&mut self, item: usize) {
        if item < self.positions.len() {
            self.positions.remove(item);
        }
    }

    /// Gives each item of unknown origin that of the one before it, or at the start, after it.
    pub fn fill_gaps(&mut self) {
        let mut last = self.positions.iter().copied().find(|&origin| origin != Self::UNKNOWN).unwrap_or_default();
        for origin in &mut self.positions {
            last = if *origin == Self::UNKNOWN { last } else { *origin };
            *origin = last;
        }
    }
}
