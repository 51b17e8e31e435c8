//! Matches and applies the rules of the table.

use super::{sieve, table::RULES};
use crate::builder::{Builder, NONE};
use crate::ir::{EXACT, Function, Op, Traits, Type, Value};

/// The variables `a` to `d` stand for any value; `j` and `k` for constants.
pub const VARIABLES: usize = 6;
pub const FIRST_CONSTANT: usize = 4;

#[derive(Clone, Copy, Debug)]
pub enum Pattern {
    /// With the relation of a comparison.
    Apply(Op, u8, &'static [Pattern]),
    Variable(usize),
    Integer(i64),
    Float(f64),
}

/// What a rule's condition can see: the bits that `a` may have, and the constant `j`.
#[derive(Clone, Copy)]
pub struct Known {
    pub a: u32,
    pub j: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Validity {
    /// For 32-bit integers.
    Integer,
    /// For any type, whatever the float controls.
    Always,
    /// For floats, where Vulkan lets rounding, signed zeros, infinities and NaNs change.
    Loose,
}

pub struct Rule {
    pub from: Pattern,
    pub to: Pattern,
    pub validity: Validity,
    pub condition: fn(Known) -> bool,
}

impl Pattern {
    pub const fn number(text: &str, value: f64) -> Self {
        let (bytes, mut index) = (text.as_bytes(), 0);
        while index < bytes.len() && bytes[index] != b'.' {
            index += 1;
        }
        if index < bytes.len() { Pattern::Float(value) } else { Pattern::Integer(value as i64) }
    }

    pub(super) const fn arguments(&self) -> &'static [Pattern] {
        if let Pattern::Apply(_, _, arguments) = *self { arguments } else { &[] }
    }
}

struct Matcher<'a> {
    func: &'a Function,
    is_loose: bool,
    bound: [Value; VARIABLES],
}

impl Matcher<'_> {
    fn operation(&mut self, pattern: &Pattern, op: Op, args: [Value; 3], imm: u64) -> bool {
        let Pattern::Apply(wanted, relation, patterns) = *pattern else { return false };
        let allows = if op.is(Traits::FLOAT) { !self.is_loose || imm != EXACT } else { imm == u64::from(relation) };
        if op != wanted || !allows {
            return false;
        }
        let (before, [a, b, c]) = (self.bound, args);
        let mut all = |args: [Value; 3]| {
            self.bound = before;
            patterns.iter().zip(args).all(|(pattern, arg)| self.value(pattern, arg))
        };
        all(args) || op.is(Traits::COMMUTATIVE) && all([b, a, c])
    }

    #[inline]
    fn value(&mut self, pattern: &Pattern, value: Value) -> bool {
        let (func, op) = (self.func, self.func.op[value]);
        match *pattern {
            Pattern::Apply(wanted, ..) => {
                op == wanted && self.operation(pattern, op, func.args[value], func.imm[value])
            }
            Pattern::Variable(index) if index >= FIRST_CONSTANT && op != Op::Const => false,
            Pattern::Variable(index) => [NONE, value].contains(&std::mem::replace(&mut self.bound[index], value)),
            Pattern::Integer(number) => op == Op::Const && func.imm[value] == number as u64 & func.ty[value].ones(),
            Pattern::Float(number) => op == Op::Const && func.ty[value].float_value(func.imm[value]) == number,
        }
    }
}

/// The type of an operation in a rule, whose numbers all have one type.
pub fn result_type(op: Op, first: Type, numbers: Type) -> Type {
    match op {
        Op::ICmp | Op::FCmp => Type::Bool,
        Op::And | Op::Or | Op::Xor | Op::Not => first,
        _ => numbers,
    }
}

impl Builder {
    #[inline(always)]
    pub(super) fn apply_table(&mut self, op: Op, ty: Type, args: [Value; 3], imm: u64) -> Option<Value> {
        let mut candidates = sieve::candidates(&self.func, op, args);
        while candidates != 0 {
            if let Some(simpler) = self.apply(&RULES[candidates.trailing_zeros() as usize], (op, ty, args, imm)) {
                return Some(simpler);
            }
            candidates &= candidates - 1;
        }
        None
    }

    #[inline(never)]
    pub(super) fn apply(&mut self, rule: &Rule, (op, ty, args, imm): (Op, Type, [Value; 3], u64)) -> Option<Value> {
        let (func, is_loose) = (&self.func, rule.validity == Validity::Loose);
        let mut matcher = Matcher { func, is_loose, bound: [NONE; VARIABLES] };
        if !matcher.operation(&rule.from, op, args, imm) {
            return None;
        }
        let bound = matcher.bound;
        // Rules that gather constants would turn those that did not fold round and round.
        if func.op[bound[0]] == Op::Const && bound[FIRST_CONSTANT] != NONE {
            return None;
        }
        let numbers = if ty == Type::Bool { func.ty[args[0]] } else { ty };
        let j = func.imm[bound[FIRST_CONSTANT]] as u32;
        let is_of_one_type = bound.iter().all(|&value| [numbers, Type::Bool, Type::Void].contains(&func.ty[value]));
        let is_valid = match rule.validity {
            Validity::Integer => numbers == Type::B32 && is_of_one_type,
            Validity::Always => true,
            Validity::Loose => !self.env.strict_floats && !self.env.keeps_special_floats && is_of_one_type,
        };
        let exactness = if op.is(Traits::FLOAT) { imm } else { 0 };
        (is_valid && (rule.condition)(Known { a: func.bits[bound[0]], j }))
            .then(|| self.build(&rule.to, &bound, numbers, exactness))
    }

    fn build(&mut self, pattern: &Pattern, bound: &[Value; VARIABLES], numbers: Type, exactness: u64) -> Value {
        match *pattern {
            Pattern::Variable(index) => bound[index],
            Pattern::Integer(number) => self.constant(numbers, number as u64),
            Pattern::Float(number) => self.float(numbers, number),
            Pattern::Apply(op, relation, patterns) => {
                let mut args = [NONE; 3];
                args.iter_mut()
                    .zip(patterns)
                    .for_each(|(arg, pattern)| *arg = self.build(pattern, bound, numbers, exactness));
                let imm = if op.is(Traits::FLOAT) { exactness } else { relation.into() };
                self.op(op, result_type(op, self.ty(args[0]), numbers), args, imm)
            }
        }
    }
}
