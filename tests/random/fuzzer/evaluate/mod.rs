//! Says what a program must compute, and shares nothing with the compiler.
//!
//! The lanes of a wave run in lockstep under a mask and meet again as early as they can: maximal reconvergence.

mod operation;
mod subgroup;

use spirv::{BuiltIn, Op};

use super::ast::*;

/// Far more than the generator needs. The shrinker can make a loop endless.
const MAX_TURNS: u32 = 20_000;

type Mask = u64;
/// A value for each lane, or `None` where it is undefined.
type Lanes = [Option<u64>; 64];

/// Why a program has no single right result.
#[derive(Debug)]
pub struct Undefined(pub &'static str);

type Result<T> = std::result::Result<T, Undefined>;

fn lanes_of(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then_some(mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(lane)
    })
}

fn per_lane(active: Mask, mut value: impl FnMut(usize) -> Option<u64>) -> Lanes {
    let mut lanes = [None; 64];
    lanes_of(active).for_each(|lane| lanes[lane] = value(lane));
    lanes
}

fn copy(to: &mut Lanes, from: &Lanes, active: Mask) {
    lanes_of(active).for_each(|lane| to[lane] = from[lane]);
}

/// The components of each array after the dispatch. Those of buffers are all defined.
pub fn evaluate(program: &Program, wave_size: u32) -> Result<Vec<Vec<Option<u64>>>> {
    let initial = |array: &Array| {
        let contents = program.initial_contents(array).into_iter();
        contents.map(|value| (array.space != Space::Shared).then_some(value)).collect()
    };
    let mut memory: Vec<_> = program.arrays.iter().map(initial).collect();
    for group in 0..program.groups {
        for first in (0..program.workgroup_size()).step_by(wave_size as usize) {
            let mut wave = Wave {
                program,
                memory: &mut memory,
                variables: vec![[Some(0); 64]; program.variables.len()],
                wave_size,
                group,
                first,
                waiting: Waiting::default(),
                returned: [None; 64],
                in_divergent_switch: false,
                turns: 0,
            };
            let count = wave_size.min(program.workgroup_size() - first);
            wave.call(program.entry_point(), &[], u64::MAX >> (64 - count))?;
        }
    }
    Ok(memory)
}

/// The lanes that have jumped, and wait at their targets.
#[derive(Clone, Copy, Default)]
struct Waiting {
    after_loop: Mask,
    at_continue: Mask,
    after_switch: Mask,
}

struct Wave<'a> {
    program: &'a Program,
    memory: &'a mut [Vec<Option<u64>>],
    variables: Vec<Lanes>,
    wave_size: u32,
    group: u32,
    /// The local index of lane 0.
    first: u32,
    waiting: Waiting,
    returned: Lanes,
    /// There, even maximal reconvergence leaves open which lanes run together.
    in_divergent_switch: bool,
    turns: u32,
}

impl Wave<'_> {
    fn built_in(&self, name: BuiltIn, axis: Option<u32>, lane: usize) -> u32 {
        let (index, width) = (self.first + lane as u32, self.program.workgroup[0]);
        match (name, axis) {
            (BuiltIn::LocalInvocationIndex, _) => index,
            (BuiltIn::SubgroupLocalInvocationId, _) => lane as u32,
            (BuiltIn::SubgroupId, _) => self.first / self.wave_size,
            (BuiltIn::SubgroupSize, _) => self.wave_size,
            (BuiltIn::WorkgroupId, Some(0)) => self.group,
            (BuiltIn::NumWorkgroups, Some(0)) => self.program.groups,
            (BuiltIn::LocalInvocationId, Some(0)) => index % width,
            (BuiltIn::LocalInvocationId, Some(1)) => index / width,
            (BuiltIn::GlobalInvocationId, Some(0)) => self.group * width + index % width,
            _ => unreachable!("built-in {name:?}"),
        }
    }

    /// Where each lane's element starts in the memory of its array.
    fn positions(&self, array: ArrayId, index: &Expr, active: Mask) -> Result<[usize; 64]> {
        let Array { space, components, length, .. } = self.program.arrays[array];
        let (indices, mut positions) = (self.defined(index, active)?, [0; 64]);
        for lane in lanes_of(active) {
            let index = indices[lane].filter(|&index| index < length.into()).ok_or(Undefined("an index is too big"))?;
            let invocation = self.group * self.program.workgroup_size() + self.first + lane as u32;
            let first = if space.is_per_invocation() { invocation * length } else { 0 };
            positions[lane] = ((first + index as u32) * components) as usize;
        }
        Ok(positions)
    }

    fn value(&self, expr: &Expr, active: Mask) -> Result<Lanes> {
        let arguments = || self.values(&expr.args, active);
        Ok(match expr.operation {
            Operation::Constant(bits) => [Some(bits); 64],
            Operation::Variable(variable) => self.variables[variable],
            Operation::BuiltIn(name, axis) => per_lane(active, |lane| Some(self.built_in(name, axis, lane).into())),
            Operation::PushConstant(index) => [Some(self.program.push_constants[index as usize].into()); 64],
            Operation::Load(array, component) => {
                let positions = self.positions(array, &expr.args[0], active)?;
                per_lane(active, |lane| self.memory[array][positions[lane] + component as usize])
            }
            Operation::Core(Op::Select) => {
                let args = arguments()?;
                per_lane(active, |lane| args[if args[0][lane]? == 1 { 1 } else { 2 }][lane])
            }
            Operation::Subgroup(_) | Operation::Scan(..) | Operation::Ballot(_) => {
                if self.in_divergent_switch {
                    return Err(Undefined("a subgroup operation is in a divergent switch"));
                }
                subgroup::apply(expr, &arguments()?, active)
            }
            _ => {
                let args = arguments()?;
                per_lane(active, |lane| {
                    let mut own = [0; 4];
                    for (own, arg) in own.iter_mut().zip(&args) {
                        *own = arg[lane]?;
                    }
                    operation::apply(expr, own)
                })
            }
        })
    }

    fn values<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>, active: Mask) -> Result<Vec<Lanes>> {
        let exprs = exprs.into_iter();
        let mut values = Vec::with_capacity(exprs.size_hint().0);
        for expr in exprs {
            values.push(self.value(expr, active)?);
        }
        Ok(values)
    }

    fn defined(&self, expr: &Expr, active: Mask) -> Result<Lanes> {
        let value = self.value(expr, active)?;
        let is_defined = lanes_of(active).all(|lane| value[lane].is_some());
        is_defined.then_some(value).ok_or(Undefined("an undefined value is stored or decides something"))
    }

    /// The active lanes in which the condition holds.
    fn test(&self, condition: &Expr, active: Mask) -> Result<Mask> {
        if active == 0 {
            return Ok(0);
        }
        let value = self.defined(condition, active)?;
        Ok(lanes_of(active).filter(|&lane| value[lane] == Some(1)).map(|lane| 1 << lane).sum())
    }

    /// Returns the lanes that reach the end.
    fn block(&mut self, block: &Block, active: Mask) -> Result<Mask> {
        block.iter().try_fold(active, |active, it| if active == 0 { Ok(0) } else { self.statement(it, active) })
    }

    fn statement(&mut self, statement: &Statement, active: Mask) -> Result<Mask> {
        match statement {
            Statement::Assign(pairs) => {
                let values = self.values(pairs.iter().map(|pair| &pair.1), active)?;
                pairs.iter().zip(&values).for_each(|(pair, value)| copy(&mut self.variables[pair.0], value, active));
            }
            Statement::Load(Element { array, index }, targets) => {
                let positions = self.positions(*array, index, active)?;
                for lane in lanes_of(active) {
                    let components = &self.memory[*array][positions[lane]..];
                    targets.iter().zip(components).for_each(|(&target, &value)| self.variables[target][lane] = value);
                }
            }
            Statement::Store(Element { array, index }, first, values) => {
                let positions = self.positions(*array, index, active)?;
                let values: Vec<_> = values.iter().map(|value| self.defined(value, active)).collect::<Result<_>>()?;
                for lane in lanes_of(active) {
                    let components = &mut self.memory[*array][positions[lane] + first.unwrap_or(0) as usize..];
                    components.iter_mut().zip(&values).for_each(|(component, value)| *component = value[lane]);
                }
            }
            Statement::Atomic { op, element, operands, result } => {
                let old = self.atomic(*op, element, operands, active)?;
                result.iter().for_each(|&result| copy(&mut self.variables[result], &old, active));
            }
            Statement::Call { function, arguments, in_out, result } => {
                let mut arguments = self.values(arguments, active)?;
                arguments.extend(in_out.map(|variable| self.variables[variable]));
                let returned = self.call(*function, &arguments, active)?;
                if let Some((outer, inner)) = in_out.zip(self.program.functions[*function].in_out) {
                    let value = self.variables[inner];
                    copy(&mut self.variables[outer], &value, active);
                }
                result.iter().for_each(|&result| copy(&mut self.variables[result], &returned, active));
            }
            Statement::If(condition, [then, otherwise]) => {
                let taken = self.test(condition, active)?;
                return Ok(self.block(then, taken)? | self.block(otherwise, active & !taken)?);
            }
            Statement::Loop(it) => return self.repeat(it, active),
            Statement::Switch(selector, cases) => return self.switch(selector, cases, active),
            Statement::Jump(jump) => return Ok(self.jump(*jump, active, active)),
            Statement::JumpIf { jump, condition, when, .. } => {
                let holds = self.test(condition, active)?;
                return Ok(self.jump(*jump, if *when { holds } else { active & !holds }, active));
            }
            Statement::Return(value) => {
                self.give_back(value, active)?;
                return Ok(0);
            }
        }
        Ok(active)
    }

    fn atomic(&mut self, op: Op, element: &Element, operands: &[Expr], active: Mask) -> Result<Lanes> {
        let positions = self.positions(element.array, &element.index, active)?;
        let given = self.defined(&operands[0], active)?;
        let comparand = operands.get(1).map(|operand| self.defined(operand, active)).transpose()?;
        Ok(per_lane(active, |lane| {
            let cell = &mut self.memory[element.array][positions[lane]];
            let old = (*cell)?;
            if comparand.as_ref().is_none_or(|comparand| comparand[lane] == Some(old)) {
                *cell = operation::combine(op, operands[0].ty, old, given[lane]?);
            }
            Some(old)
        }))
    }

    /// Returns the lanes that stay.
    fn jump(&mut self, jump: Jump, leaving: Mask, active: Mask) -> Mask {
        *match jump {
            Jump::Break => &mut self.waiting.after_loop,
            Jump::Continue => &mut self.waiting.at_continue,
            Jump::LeaveSwitch => &mut self.waiting.after_switch,
        } |= leaving;
        active & !leaving
    }

    fn repeat(&mut self, it: &Loop, mut active: Mask) -> Result<Mask> {
        let outer = std::mem::take(&mut self.waiting);
        let go_on = |wave: &mut Self, test: &Option<Expr>, active| {
            let staying = test.as_ref().map_or(Ok(active), |test| wave.test(test, active))?;
            Ok(wave.jump(Jump::Break, active & !staying, active))
        };
        while active != 0 {
            self.turns += 1;
            if self.turns > MAX_TURNS {
                return Err(Undefined("a loop does not end"));
            }
            active = go_on(self, &it.test_before, active)?;
            active = self.block(&it.body, active)? | std::mem::take(&mut self.waiting.at_continue);
            active = self.block(&it.continuing, active)?;
            active = go_on(self, &it.test_after, active)?;
        }
        Ok(std::mem::replace(&mut self.waiting, outer).after_loop)
    }

    fn switch(&mut self, selector: &Expr, cases: &[Case], active: Mask) -> Result<Mask> {
        let values = self.defined(selector, active)?;
        let matching = |literals: &[u64]| -> Mask {
            let matches = |&lane: &usize| literals.iter().any(|&literal| values[lane] == Some(literal));
            lanes_of(active).filter(matches).map(|lane| 1 << lane).sum()
        };
        let mut unmatched = cases.iter().fold(active, |rest, case| rest & !matching(&case.literals));
        let outer = (std::mem::take(&mut self.waiting.after_switch), self.in_divergent_switch);
        self.in_divergent_switch |= lanes_of(active).any(|lane| values[lane] != values[active.ilog2() as usize]);
        let mut running = 0;
        for case in cases {
            running |= matching(&case.literals) | if case.is_default { std::mem::take(&mut unmatched) } else { 0 };
            running = self.block(&case.body, running)?;
            if !case.falls_through {
                running = self.jump(Jump::LeaveSwitch, running, running);
            }
        }
        let finished = running | unmatched | self.waiting.after_switch;
        (self.waiting.after_switch, self.in_divergent_switch) = outer;
        Ok(finished)
    }

    fn give_back(&mut self, value: &Option<Expr>, active: Mask) -> Result<()> {
        if let Some(value) = value.as_ref().filter(|_| active != 0) {
            let value = self.value(value, active)?;
            copy(&mut self.returned, &value, active);
        }
        Ok(())
    }

    fn call(&mut self, function: FunctionId, arguments: &[Lanes], active: Mask) -> Result<Lanes> {
        let function = &self.program.functions[function];
        for variable in function.variables.clone() {
            self.variables[variable] = [(!self.program.variables[variable].starts_undefined).then_some(0); 64];
        }
        let parameters = function.parameters.iter().chain(&function.in_out);
        parameters.zip(arguments).for_each(|(&parameter, argument)| self.variables[parameter] = *argument);
        let outer = self.returned;
        let at_end = self.block(&function.body, active)?;
        self.give_back(&function.result, at_end)?;
        Ok(std::mem::replace(&mut self.returned, outer))
    }
}
