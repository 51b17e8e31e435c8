//! The current value of each scalar variable, and a log of what each open region has changed.

use crate::ir::Value;

/// One scalar of a variable. Slots are made and freed like a stack.
pub type Slot = u32;

const UNLOGGED: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Change {
    slot: Slot,
    old: Value,
    /// The slot's entry for an enclosing region.
    previous: u32,
}

/// A region's view: the slots that existed at its start, and where its changes begin in the log.
#[derive(Clone, Copy, Default)]
pub struct Scope {
    slots: u32,
    log: u32,
}

impl Scope {
    /// Whether a change is the first that this scope saw of a slot that outlives it.
    fn owns(self, change: &Change) -> bool {
        change.slot < self.slots && (change.previous == UNLOGGED || change.previous < self.log)
    }
}

#[derive(Default)]
pub struct Variables {
    values: Vec<Value>,
    /// Each slot's newest entry in the log.
    logged: Vec<u32>,
    log: Vec<Change>,
    innermost: Scope,
}

impl Variables {
    pub fn clear(&mut self) {
        self.truncate(0);
        self.log.clear();
        self.innermost = Scope::default();
    }

    pub fn len(&self) -> Slot {
        self.values.len() as Slot
    }

    pub fn push(&mut self, value: Value) {
        self.values.push(value);
        self.logged.push(UNLOGGED);
    }

    /// Frees slots that were made inside the innermost scope.
    pub fn truncate(&mut self, len: Slot) {
        self.values.truncate(len as usize);
        self.logged.truncate(len as usize);
    }

    #[inline]
    pub fn read(&self, slot: Slot) -> Value {
        self.values[slot as usize]
    }

    #[inline]
    pub fn write(&mut self, slot: Slot, value: Value) {
        let old = std::mem::replace(&mut self.values[slot as usize], value);
        let change = Change { slot, old, previous: self.logged[slot as usize] };
        if old != value && self.innermost.owns(&change) {
            self.logged[slot as usize] = self.log.len() as u32;
            self.log.push(change);
        }
    }

    /// Opens a scope, and returns it with the one around it.
    pub fn enter(&mut self) -> (Scope, Scope) {
        let scope = Scope { slots: self.len(), log: self.log.len() as u32 };
        (scope, std::mem::replace(&mut self.innermost, scope))
    }

    /// The slots that changed since a scope opened, each with its value from then. The list only ever grows at its end.
    pub fn changes(&self, scope: Scope) -> impl Iterator<Item = (Slot, Value)> {
        self.log[scope.log as usize..]
            .iter()
            .filter(move |change| scope.owns(change))
            .map(|change| (change.slot, change.old))
    }

    pub fn logged_since(&self, scope: Scope) -> usize {
        self.log.len() - scope.log as usize
    }

    /// Gives each slot that the innermost scope changed its first value again.
    pub fn rewind(&mut self) {
        for change in &self.log[self.innermost.log as usize..] {
            self.values[change.slot as usize] = change.old;
        }
    }

    /// Closes the innermost scope. The one around it takes over the changes that are news to it.
    pub fn leave(&mut self, outer: Scope) {
        let first = self.innermost.log as usize;
        let mut kept = first;
        for index in first..self.log.len() {
            let change = self.log[index];
            if outer.owns(&change) {
                self.logged[change.slot as usize] = kept as u32;
                self.log[kept] = change;
                kept += 1;
            } else {
                self.logged[change.slot as usize] = change.previous;
            }
        }
        self.log.truncate(kept);
        self.innermost = outer;
    }
}
