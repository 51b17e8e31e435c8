//! Writes the text form of the machine IR, which `parse.rs` describes.

use std::fmt::{self, Display, Formatter};

use super::{Block, EdgeKind, Inst, Kind, Operand, OperandFlags, Program, tuples};
use crate::arena::Span;
use crate::isa::{Mods, Reg, Type, WaveSize};

pub(super) const REGISTERS: [(&str, Reg); 7] = [
    ("exec", Reg::EXEC),
    ("exec_hi", Reg::EXEC_HI),
    ("null", Reg::NULL),
    ("off", Reg::NONE),
    ("vcc", Reg::VCC),
    ("m0", Reg::M0),
    ("scc", Reg::SCC),
];
pub(super) const SUFFIXES: [(&str, OperandFlags); 3] =
    [("h", OperandFlags::HIGH), ("early", OperandFlags::EARLY), ("tied", OperandFlags::TIED)];
pub(super) const GRAPHS: [(&str, EdgeKind); 3] =
    [("logical", EdgeKind::LOGICAL), ("linear", EdgeKind::LINEAR), ("both", EdgeKind::BOTH)];

fn name_of<T: PartialEq>(names: &[(&'static str, T)], item: T) -> Option<&'static str> {
    names.iter().find(|entry| entry.1 == item).map(|entry| entry.0)
}

/// The modifiers that are written `name=number`, but for the immediate.
pub(super) fn small_fields(mods: &mut Mods) -> [(&'static str, &mut u8); 5] {
    let Mods { neg, abs, opsel, opsel_hi, omod, .. } = mods;
    [("neg", neg), ("abs", abs), ("opsel", opsel), ("opsel_hi", opsel_hi), ("omod", omod)]
}

impl Program {
    fn write_operand(&self, f: &mut Formatter, operand: Operand, is_def: bool) -> fmt::Result {
        let reg = Reg(operand.value as u16);
        match (operand.kind, operand.temp()) {
            (_, Some(temp)) if is_def => write!(f, "{temp}:{:?}", self.class[temp])?,
            (_, Some(temp)) => write!(f, "{temp}")?,
            (Kind::Literal, _) => write!(f, "{:#x}", operand.value)?,
            (Kind::Undefined, _) => write!(f, "undef")?,
            (Kind::WaveWide, _) => write!(f, "w{}", operand.value)?,
            _ if let Some(name) = name_of(&REGISTERS, reg) => f.write_str(name)?,
            _ => match reg.constant_value(Type::B32) {
                Some(bits) if (-16..=64).contains(&(bits as i32)) => write!(f, "{}", bits as i32)?,
                Some(bits) => write!(f, "{:?}", f32::from_bits(bits as u32))?,
                None => write!(f, "s{}", reg.0)?,
            },
        }
        SUFFIXES.into_iter().filter(|&(_, flag)| operand.has(flag)).try_for_each(|(suffix, _)| write!(f, ".{suffix}"))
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
        let (shape, mut mods) = (self.insts.shape[inst], self.insts.mods[inst]);
        self.write_operands(f, shape.defs(), true)?;
        write!(f, "{} {}", if shape.defs == 0 { "" } else { " =" }, self.insts.op[inst].name())?;
        self.write_operands(f, shape.uses(), false)?;
        mods.flags.iter_names().try_for_each(|(name, _)| write!(f, " {}", name.to_ascii_lowercase()))?;
        let fields =
            [("imm", mods.imm)].into_iter().chain(small_fields(&mut mods).map(|(name, &mut n)| (name, n.into())));
        fields.filter(|&(_, value)| value != 0).try_for_each(|(name, value)| write!(f, " {name}={value}"))
    }

    /// Names an instruction, for an error.
    pub fn locate(&self, block: Block, inst: Inst) -> impl Display {
        fmt::from_fn(move |f| write!(f, "in {block} at {inst}:").and_then(|()| self.write_instruction(f, inst)))
    }
}

impl Display for Program {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        if self.wave == WaveSize::W64 {
            writeln!(f, "wave64")?;
        }
        if self.has_partial_definitions {
            writeln!(f, "partial_definitions")?;
        }
        let reserved = [("wave_wide", self.wave_wide.into()), ("scratch", self.scratch_bytes)];
        reserved
            .into_iter()
            .filter(|&(_, size)| size != 0)
            .try_for_each(|(name, size)| writeln!(f, "{name} {size}"))?;
        for block in self.blocks.handles() {
            let info = &self.blocks[block];
            write!(f, "{block}:")?;
            self.write_operands(f, info.params, true)?;
            writeln!(f)?;
            let mut insts = info.insts.handles().filter(|&inst: &Inst| self.insts.op[inst] != Program::DELETED);
            insts.try_for_each(|inst| writeln!(f, "   {}", fmt::from_fn(|f| self.write_instruction(f, inst))))?;
            writeln!(f, "    exit {:?}", info.exit)?;
            for edge in self.outgoing(block) {
                let graphs = name_of(&GRAPHS, edge.kind & EdgeKind::BOTH).unwrap_or("neither");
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
