//! A switch becomes a block that holds an `If` for each case, in an order in which falling through is going on.

use super::Translator;
use super::control::{Frame, Next};
use super::outline::BlockId;
use super::types::Class;
use super::words::Inst;
use crate::Result;
use crate::arena::Span;
use crate::builder::{Label, Slot};
use crate::error::ensure;
use crate::ir::{Op, Relation, Value};

#[derive(Clone, Copy)]
struct Case {
    target: BlockId,
    /// In [`Cases::literals`].
    literals: Span,
    is_default: bool,
    falls_to: Option<BlockId>,
    /// For a case that another falls into: a slot that says so, then the slots of its phis.
    slots: Option<Span>,
}

/// The cases of all open switches.
#[derive(Default)]
pub struct Cases {
    cases: Vec<Case>,
    literals: Vec<(BlockId, u64)>,
    unordered: Vec<Case>,
}

impl Cases {
    pub fn clear(&mut self) {
        self.cases.clear();
        self.literals.clear();
    }
}

#[derive(Clone, Copy)]
pub struct Switch {
    pub merge: BlockId,
    pub label: Label,
    header: BlockId,
    outer: u32,
    selector: Value,
    cases: Span,
    literals: Span,
    first_slot: Slot,
    /// The next case to start.
    next: u32,
    /// The case before it has an open `If`.
    guarded: bool,
}

impl Translator<'_> {
    pub(super) fn open_switch(&mut self, header: BlockId, inst: Inst, merge: BlockId) -> Result<Next> {
        let (selector, scalar) = self.scalar(inst.word(0), Class::Int)?;
        let selector = self.b.extend(selector, scalar.width, false);
        let default = self.t.outline.block(inst.word(1))?;
        self.spend(inst.operands.len())?;
        let first_literal = self.t.cases.literals.len();
        for case in inst.from(2).chunks_exact(if scalar.width == 64 { 3 } else { 2 }) {
            let literal = (u64::from(case[0]) | u64::from(case[1]) << 32) & u64::MAX >> (64 - scalar.width);
            let target = self.t.outline.block(case[case.len() - 1])?;
            self.t.cases.literals.extend((target != default).then_some((target, literal)));
        }
        let literals = Span::new(first_literal, self.t.cases.literals.len());
        let (label, first_slot, outer) = (self.b.open_block(), self.b.slot_count(), self.claim(merge));
        let cases = self.order_cases(header, literals, default)?;
        self.next_case(Switch {
            merge,
            label,
            header,
            outer,
            selector,
            cases,
            literals,
            first_slot,
            next: cases.start,
            guarded: false,
        })
    }

    /// Whether a case has code of its own, and is not just a break or a continue.
    fn has_body(&self, target: BlockId) -> bool {
        self.t.outline.blocks[target].frame == 0
    }

    fn order_cases(&mut self, header: BlockId, literals: Span, default: BlockId) -> Result<Span> {
        let mut unordered = std::mem::take(&mut self.t.cases.unordered);
        unordered.clear();
        self.t.cases.literals[literals.range()].sort_unstable();
        let mut first = literals.start as usize;
        let case =
            |target, literals| Case { target, literals, is_default: target == default, falls_to: None, slots: None };
        for group in self.t.cases.literals[literals.range()].chunk_by(|a, b| a.0 == b.0) {
            unordered.push(case(group[0].0, Span::new(first, first + group.len())));
            first += group.len();
        }
        let position = unordered.partition_point(|case| case.target < default);
        unordered.insert(position, case(default, Span::default()));
        let find = |cases: &[Case], target| cases.binary_search_by_key(&target, |case| case.target).ok();

        let own_frame = self.t.frames.len() as u32 + 1;
        let bodies: Vec<_> = (0..unordered.len())
            .filter(|&index| unordered.len() > 1 && self.has_body(unordered[index].target))
            .collect();
        bodies.iter().for_each(|&index| self.t.outline.blocks[unordered[index].target].frame = own_frame);
        for &index in &bodies {
            self.t.outline.walk(self.words, unordered[index].target)?;
            self.check_size()?;
            let mut reached = self.t.outline.reached[1..].iter().filter_map(|&block| find(&unordered, block));
            if let Some(next) = reached.find(|next| bodies.binary_search(next).is_ok()) {
                ensure!(unordered[next].slots.is_none(), Invalid, "two cases fall into the same one");
                unordered[index].falls_to = Some(unordered[next].target);
                unordered[next].slots = Some(self.fall_through_slots(header, unordered[next].target)?);
            }
        }
        bodies.iter().for_each(|&index| self.t.outline.blocks[unordered[index].target].frame = 0);

        // The default goes last if it can, because the last case needs no test.
        let chain = |head: usize| {
            std::iter::successors(Some(unordered[head]), |case| Some(unordered[find(&unordered, case.falls_to?)?]))
        };
        let first_case = self.t.cases.cases.len();
        for with_default in [false, true] {
            for head in (0..unordered.len()).filter(|&index| unordered[index].slots.is_none()) {
                if chain(head).any(|case| case.is_default) == with_default {
                    self.t.cases.cases.extend(chain(head));
                }
            }
        }
        let cases = Span::new(first_case, self.t.cases.cases.len());
        ensure!(cases.len() == unordered.len(), Invalid, "cases fall into one another in a circle");
        self.t.cases.unordered = unordered;
        Ok(cases)
    }

    fn fall_through_slots(&mut self, header: BlockId, target: BlockId) -> Result<Span> {
        let (start, fell) = (self.b.slot_count(), self.b.boolean(false));
        self.gather_arguments(header, target)?;
        std::iter::once(&fell).chain(&self.t.arguments).for_each(|&value| self.b.push_slot(value));
        Ok(Span { start, end: self.b.slot_count() })
    }

    /// If `target` is the next case of the innermost switch, hands the arguments over to it.
    pub(super) fn fall_into_case(&mut self, target: BlockId) {
        if let Some(Frame::Switch(switch)) = self.t.frames.last()
            && let Some(&Case { slots: Some(slots), .. }) =
                self.t.cases.cases.get(switch.next as usize).filter(|case| case.target == target)
        {
            let fell = self.b.boolean(true);
            (slots.start..)
                .zip(std::iter::once(&fell).chain(&self.t.arguments))
                .for_each(|(slot, &value)| self.b.write(slot, value));
        }
    }

    fn matches_any(&mut self, selector: Value, literals: Span) -> Value {
        let none = self.b.boolean(false);
        self.t.cases.literals[literals.range()].iter().fold(none, |any, &(_, literal)| {
            let equal = self.b.compare_constant(Relation::EQ, selector, literal);
            self.b.binary(Op::Or, any, equal)
        })
    }

    /// Ends the current case, and starts the next that can run.
    pub(super) fn next_case(&mut self, mut switch: Switch) -> Result<Next> {
        if std::mem::take(&mut switch.guarded) {
            self.t.arguments.clear();
            self.b.open_else(&[]);
            self.b.close_if(&mut self.t.arguments);
        }
        let case = self.t.cases.cases[..switch.cases.end as usize].get(switch.next as usize).copied();
        if let Some(case) = case.filter(|case| case.slots.is_some()) {
            self.t.outline.blocks[case.target].frame = 0;
        }
        let Some(case) = case.filter(|_| self.b.is_reachable()) else {
            self.t.cases.cases.truncate(switch.cases.start as usize);
            self.t.cases.literals.truncate(switch.literals.start as usize);
            self.b.free_slots_from(switch.first_slot);
            self.b.close_block(&mut self.t.arguments);
            return self.resume(switch.merge, switch.outer);
        };
        switch.next += 1;
        if switch.next < switch.cases.end {
            let mut taken =
                self.matches_any(switch.selector, if case.is_default { switch.literals } else { case.literals });
            if case.is_default {
                taken = self.b.not(taken);
            }
            if let Some(slots) = case.slots {
                taken = self.b.binary(Op::Or, taken, self.b.read(slots.start));
            }
            self.b.open_if(taken);
            switch.guarded = true;
        }
        case.falls_to.into_iter().for_each(|next| _ = self.claim(next));
        self.t.frames.push(Frame::Switch(switch));
        match case.slots {
            _ if !self.b.is_reachable() => Ok(Next::Finish),
            None => Ok(Next::Edge(switch.header, case.target)),
            Some(slots) => {
                self.t.arguments.clear();
                self.t.arguments.extend((slots.start + 1..slots.end).map(|slot| self.b.read(slot)));
                self.enter(case.target)
            }
        }
    }
}
