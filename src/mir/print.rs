//! The text form of the machine IR.

use std::fmt::{self, Display, Formatter};

use super::{EdgeKind, Inst, Kind, Operand, OperandFlags, Program, tuples};
use crate::arena::Span;
use crate::isa::{Mods, Reg, Type};

impl Program {
    fn write_operand(&self, f: &mut Formatter, operand: Operand, is_def: bool) -> fmt::Result {
        let reg = Reg(operand.value as u16);
        match (operand.kind, operand.temp()) {
            (_, Some(temp)) if is_def => write!(f, "{temp}:{:?}", self.class[temp])?,
            (_, Some(temp)) => write!(f, "{temp}")?,
            (Kind::Literal, _) => write!(f, "{:#x}", operand.value)?,
            (Kind::Undefined, _) => write!(f, "undef")?,
            (Kind::WaveWide, _) => write!(f, "w{}", operand.value)?,
            _ if reg == Reg::EXEC => write!(f, "exec")?,
            _ if reg == Reg::NULL => write!(f, "null")?,
            _ if reg == Reg::NONE => write!(f, "off")?,
            _ => match reg.constant_value(Type::B32) {
                Some(bits) if (-16..=64).contains(&(bits as i32)) => write!(f, "{}", bits as i32)?,
                Some(bits) => write!(f, "{:?}", f32::from_bits(bits as u32))?,
                None => write!(f, "s{}", reg.0)?,
            },
        }
        let suffixes = [(OperandFlags::HIGH, ".h"), (OperandFlags::EARLY, ".early"), (OperandFlags::TIED, ".tied")];
        suffixes.into_iter().filter(|&(flag, _)| operand.has(flag)).try_for_each(|(_, suffix)| f.write_str(suffix))
    }

    fn write_operands(&self, f: &mut Formatter, span: Span, are_defs: bool) -> fmt::Result {
        for tuple in tuples(self.operands(span)) {
            f.write_str(if tuple.len() > 1 { " [" } else { " " })?;
            for (index, &operand) in tuple.iter().enumerate() {
                f.write_str(if index == 0 { "" } else { " " })?;
                self.write_operand(f, operand, are_defs)?;
            }
            f.write_str(if tuple.len() > 1 { "]" } else { "" })?;
        }
        Ok(())
    }

    fn write_instruction(&self, f: &mut Formatter, inst: Inst) -> fmt::Result {
        let (shape, Mods { imm, flags, neg, abs, opsel_hi, .. }) = (self.insts.shape[inst], self.insts.mods[inst]);
        f.write_str("   ")?;
        self.write_operands(f, shape.defs(), true)?;
        write!(f, "{} {}", if shape.defs == 0 { "" } else { " =" }, self.insts.op[inst].name())?;
        self.write_operands(f, shape.uses(), false)?;
        let fields = [
            ("imm", imm),
            ("flags", flags.bits().into()),
            ("neg", neg.into()),
            ("abs", abs.into()),
            ("opsel_hi", opsel_hi.into()),
        ];
        fields
            .into_iter()
            .filter(|&(_, value)| value != 0)
            .try_for_each(|(name, value)| write!(f, " {name}={value}"))?;
        writeln!(f)
    }
}

impl Display for Program {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for block in self.blocks.handles() {
            let info = &self.blocks[block];
            write!(f, "{block}:")?;
            self.write_operands(f, info.params, true)?;
            writeln!(f)?;
            let mut insts = info.insts.handles().filter(|&inst: &Inst| self.insts.op[inst] != Program::DELETED);
            insts.try_for_each(|inst| self.write_instruction(f, inst))?;
            writeln!(f, "    exit {:?}", info.exit)?;
            for edge in self.outgoing(block) {
                let graphs = ["", "logical", "linear", "both"][usize::from((edge.kind & EdgeKind::BOTH).bits())];
                write!(
                    f,
                    "    {} {graphs} {}",
                    if edge.kind.contains(EdgeKind::TAKEN) { "taken" } else { "next" },
                    edge.to
                )?;
                self.write_operands(f, edge.args, false)?;
                writeln!(f)?;
            }
        }
        Ok(())
    }
}
