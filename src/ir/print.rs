//! The text form of the SSA IR.

use std::fmt::{self, Display, Formatter};

use super::{Barrier, EXACT, Function, Input, Op, Relation, Scan, Space, Traits, Type, Value};

impl Function {
    fn write_argument(&self, f: &mut Formatter, value: Value) -> fmt::Result {
        match self.op[value] {
            Op::Const => write!(f, " {:#x}", self.imm[value]),
            Op::Undef => write!(f, " undef"),
            _ if value == Value::NONE => write!(f, " -"),
            _ => write!(f, " {value}"),
        }
    }

    fn write_payload(&self, f: &mut Formatter, value: Value) -> fmt::Result {
        let imm = self.imm[value];
        match self.op[value] {
            Op::Input => write!(f, " {:?}", Input::ALL[imm as usize]),
            Op::Phi => {
                self.phi_operands[self.phi_span(value).range()].iter().try_for_each(|&v| self.write_argument(f, v))
            }
            Op::Break => write!(f, " {} edge {}", self.region(value), self.break_edge(value)),
            Op::ICmp | Op::FCmp => write!(f, " {:?}", Relation::from_imm(imm)),
            Op::Scan => write!(f, " {:?}", Scan::from_imm(imm)),
            Op::Barrier => write!(f, " {:?}", Barrier::from_bits_retain(imm)),
            op @ (Op::Load | Op::Store | Op::Atomic) => {
                let access = self.access(value);
                write!(f, " +{} {:?}", access.offset as i32, access.space)?;
                match access.space {
                    Space::Private => write!(f, " {}", access.array()),
                    _ if op == Op::Atomic => write!(f, " {:?}", access.atomic()),
                    _ => write!(f, " {} bytes {:?}", access.bytes, access.flags),
                }
            }
            op if op.is(Traits::MARKER) => write!(f, " {}", self.region(value)),
            op if op.is(Traits::FLOAT) && imm == EXACT => write!(f, " exact"),
            _ if imm != 0 => write!(f, " [{imm}]"),
            _ => Ok(()),
        }
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let mut depth = 0;
        for value in self.op.handles() {
            let op = self.op[value];
            if matches!(op, Op::Nop | Op::Const | Op::Undef) {
                continue;
            }
            depth -= usize::from(matches!(op, Op::Else | Op::End));
            write!(f, "{:1$}", "", 2 * depth.min(40))?;
            depth += usize::from(matches!(op, Op::If | Op::Else | Op::Block | Op::Loop));
            if self.ty[value] != Type::Void {
                write!(f, "{value}: {:?} = ", self.ty[value])?;
            }
            write!(f, "{op:?}")?;
            let args = self.args[value];
            let count = args.iter().rposition(|&arg| arg != Value::NONE).map_or(0, |last| last + 1);
            args[..count].iter().try_for_each(|&arg| self.write_argument(f, arg))?;
            self.write_payload(f, value)?;
            writeln!(f)?;
        }
        Ok(())
    }
}
