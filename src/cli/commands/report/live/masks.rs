//! What is known of one lane's bit in each scalar register, and what instructions do to that.

use wavesmith::isa::{Inst, Reg, Traits, WaveSize};

/// The lane stands for any, so it is taken to be in the low register of a wave64's masks.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Bits {
    known: u128,
    ones: u128,
}

/// An operation on lane masks.
#[derive(Clone, Copy)]
pub enum Step {
    /// These registers get values that nothing is known of.
    Forget(u128),
    /// Bit `2 * a + b` of the table is the result for the bits `a` and `b` of the sources.
    Gate { dst: Reg, table: u8, sources: [Reg; 2] },
    /// One of the sources, for the whole wave.
    Either { dst: Reg, sources: [Reg; 2] },
    /// A vector instruction's mask, which is 0 for a lane that is off.
    Compare { dst: Reg },
    /// A `saveexec`: `dst` gets `exec`, which goes through a gate with `source`.
    Save { dst: Reg, table: u8, source: Reg },
}

const OR: u8 = 0b1110;

impl Bits {
    pub fn get(self, reg: Reg) -> Option<bool> {
        match reg {
            Reg::ZERO | Reg::NULL | Reg::NONE => Some(false),
            Reg::ONES => Some(true),
            _ => (reg.is_scalar() && self.known >> reg.0 & 1 != 0).then(|| self.ones >> reg.0 & 1 != 0),
        }
    }

    pub fn with(self, reg: Reg, bit: Option<bool>) -> Self {
        let (mask, rest) = (1 << reg.0, self.without(1 << reg.0));
        bit.map_or(rest, |bit| Self { known: rest.known | mask, ones: rest.ones | if bit { mask } else { 0 } })
    }

    /// The registers in which the bit is known to be set.
    pub fn ones(self) -> u128 {
        self.ones
    }

    pub fn without(self, registers: u128) -> Self {
        Self { known: self.known & !registers, ones: self.ones & !registers }
    }

    /// What holds in both.
    pub fn meet(self, other: Self) -> Self {
        self.without(!other.known | (self.ones ^ other.ones))
    }

    fn gate(self, table: u8, sources: [Reg; 2]) -> Option<bool> {
        let rows = |source, ones: u8| self.get(source).map_or(0b1111, |bit| if bit { ones } else { !ones & 0b1111 });
        let rows = rows(sources[0], 0b1100) & rows(sources[1], 0b1010);
        (rows & table == 0 || rows & table == rows).then_some(rows & table != 0)
    }

    pub fn after(self, step: Step) -> Self {
        match step {
            Step::Forget(registers) => self.without(registers),
            Step::Gate { dst, table, sources } => self.with(dst, self.gate(table, sources)),
            Step::Either { dst, sources: [a, b] } => self.with(dst, self.get(a).filter(|_| self.get(a) == self.get(b))),
            Step::Compare { dst } => self.with(dst, self.get(Reg::EXEC).filter(|&is_on| !is_on)),
            Step::Save { dst, table, source } => {
                self.with(dst, self.get(Reg::EXEC)).with(Reg::EXEC, self.gate(table, [source, Reg::EXEC]))
            }
        }
    }
}

impl Step {
    pub fn writes(self, reg: Reg) -> bool {
        match self {
            Self::Forget(registers) => registers >> reg.0 & 1 != 0,
            Self::Gate { dst, .. } | Self::Either { dst, .. } | Self::Compare { dst } => dst == reg,
            Self::Save { dst, .. } => dst == reg || reg == Reg::EXEC,
        }
    }

    /// The registers before it that decide those of `later`.
    pub fn needs(self, later: u128) -> u128 {
        let set =
            |registers: [Reg; 2]| registers.iter().filter(|reg| reg.is_scalar()).fold(0, |set, reg| set | 1 << reg.0);
        let (written, read) = match self {
            Self::Forget(registers) => (registers, 0),
            Self::Gate { dst, sources, .. } | Self::Either { dst, sources } => (set([dst; 2]), set(sources)),
            Self::Compare { dst } => (set([dst; 2]), set([Reg::EXEC; 2])),
            Self::Save { dst, source, .. } => (set([dst, Reg::EXEC]), set([source, Reg::EXEC])),
        };
        later & !written | if later & written != 0 { read } else { 0 }
    }

    /// The register, other than `exec`, that decides the result.
    pub fn condition(self) -> Option<Reg> {
        let sources = match self {
            Self::Gate { sources, .. } => sources,
            Self::Save { source, .. } => [source; 2],
            _ => return None,
        };
        sources.into_iter().rfind(|&reg| reg.is_scalar() && reg != Reg::EXEC)
    }

    /// Whether it switches every lane on, for an operation across the wave.
    pub fn borrows_lanes(self) -> bool {
        matches!(self, Self::Save { table: OR, source: Reg::ONES, .. })
    }

    /// Appends what `inst` does to scalar registers.
    pub fn push(inst: &Inst, wave: WaveSize, steps: &mut Vec<Self>) {
        let mut written = 0u128;
        inst.for_each_write(wave, |reg, count| {
            written |= if reg.is_scalar() { ((1 << count) - 1) << reg.0 } else { 0 };
        });
        if written == 0 {
            return;
        }
        let step = Self::of(inst);
        let followed = [inst.dst, Reg::EXEC].into_iter().filter(|&reg| step.is_some_and(|step| step.writes(reg)));
        let forgotten = followed.fold(written, |rest, reg| rest & !(1 << reg.0));
        match steps.last_mut() {
            _ if forgotten == 0 => {}
            Some(Self::Forget(registers)) => *registers |= forgotten,
            _ => steps.push(Self::Forget(forgotten)),
        }
        steps.extend(step);
    }

    fn of(inst: &Inst) -> Option<Self> {
        let (dst, sources) = (inst.dst, [inst.src[0], inst.src[1]]);
        if inst.op.is_valu() && inst.op.has(Traits::WRITES_EXEC) {
            return Some(Self::Compare { dst: Reg::EXEC });
        } else if !dst.is_scalar() || !dst.is_register() {
            return None;
        } else if inst.op.is_valu() {
            return inst.op.info().dst.is_mask().then_some(Self::Compare { dst });
        }
        let (name, _width) = inst.op.name().rsplit_once('_')?;
        let table = match name.trim_end_matches("_saveexec") {
            "s_cselect" => return Some(Self::Either { dst, sources }),
            // Helper lanes take the paths of the lanes that they help.
            "s_mov" | "s_wqm" => 0b1100,
            "s_not" => 0b0011,
            "s_and" => 0b1000,
            "s_or" => OR,
            "s_xor" => 0b0110,
            "s_nand" => 0b0111,
            "s_nor" => 0b0001,
            "s_xnor" => 0b1001,
            "s_and_not0" => 0b0010,
            "s_and_not1" => 0b0100,
            "s_or_not0" => 0b1011,
            "s_or_not1" => 0b1101,
            _ => return None,
        };
        Some(match name.ends_with("_saveexec") {
            true => Self::Save { dst, table, source: sources[0] },
            false => Self::Gate { dst, table, sources },
        })
    }
}
