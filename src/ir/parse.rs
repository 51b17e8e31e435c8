//! Reads the text form of the SSA IR, into a function as pruning leaves it.
//!
//! ```text
//! v1: B32 = Input LocalIds bits=0x3f     ; the bits that may be set; all by default
//! Loop r0 unroll=Never
//!   v2: B32 = Phi 0x0 v4                 ; a constant or `undef` has 32 bits, unless a type follows: `0x1:Bool`
//!   v3: B32 = Latch v2 reach=6           ; how far on its last reader is; to the end by default
//!   v5: Bool = ICmp v2 v1 EQ GT
//!   Break v5 r0 edge=0
//!   v4: B32 = Add v2 0x1
//! End r0
//! Store - v1 v3 Shared offset=8 bytes=4  ; `-` is an absent argument
//! ```
//!
//! A value is named by its position, so the numbers in the text are only labels.

use std::collections::BTreeMap;

use bitflags::Flags;

use super::op::OPS;
use super::{
    Access, AccessFlags, AtomicKind, Attribute, Barrier, EXACT, Function, Input, Op, Region, Relation, Scan, ScanKind,
    Space, Traits, Type, UnrollHint, Value,
};
use crate::Result;
use crate::arena::Handle;
use crate::error::{ensure, error};
use crate::text::{number, numbered, read_lines, spelled};

const TYPES: [Type; 7] =
    [Type::Void, Type::Bool, Type::B16, Type::B32, Type::B64, Type::Descriptor, Type::ImageDescriptor];
const SPACES: [Space; 4] = [Space::Buffer, Space::Global, Space::Shared, Space::Private];

struct Line<'a> {
    label: Option<&'a str>,
    ty: Type,
    op: Op,
    arguments: Vec<&'a str>,
    /// What follows the arguments. Each word is taken out when it is understood.
    payload: Vec<&'a str>,
}

fn is_constant(word: &str) -> bool {
    word.starts_with("0x") || word.starts_with("undef")
}

impl<'a> Line<'a> {
    fn new(words: &[&'a str]) -> Result<Option<Self>> {
        let (label, ty, name, rest) = match *words {
            [] => return Ok(None),
            [label, ty, "=", name, ref rest @ ..] => (label.strip_suffix(':'), spelled(&TYPES, ty)?, name, rest),
            [name, ref rest @ ..] => (None, Type::Void, name, rest),
        };
        let op = spelled(OPS, name).map_err(|_| error!(Internal, "{name:?} is no operation"))?;
        let is_argument = |word: &&&str| **word == "-" || is_constant(word) || numbered('v', word).is_some();
        let (arguments, payload) = rest.split_at(rest.iter().take_while(is_argument).count());
        Ok(Some(Self { label, ty, op, arguments: arguments.to_vec(), payload: payload.to_vec() }))
    }

    fn word(&mut self) -> Result<&'a str> {
        ensure!(!self.payload.is_empty(), Internal, "{:?} needs more words", self.op);
        Ok(self.payload.remove(0))
    }

    fn handle(&mut self, prefix: char) -> Result<u32> {
        let word = self.word()?;
        numbered(prefix, word).ok_or_else(|| error!(Internal, "{word:?} is not like {prefix}0"))
    }

    fn take<T>(&mut self, read: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let index = self.payload.iter().position(|word| read(word).is_some())?;
        read(self.payload.remove(index))
    }

    fn text_field(&mut self, name: &str) -> Option<&'a str> {
        self.take(|word| word.strip_prefix(name)?.strip_prefix('='))
    }

    fn field<T: TryFrom<i128>>(&mut self, name: &str) -> Result<Option<T>> {
        self.text_field(name).map(number).transpose()
    }

    fn flags<F: Flags>(&mut self) -> F {
        std::iter::from_fn(|| self.take(F::from_name)).fold(F::empty(), F::union)
    }

    fn access(&mut self) -> Result<Access> {
        let mut access = Access::new(spelled(&SPACES, self.word()?)?, 0, 0, AccessFlags::empty());
        if access.space == Space::Private {
            access.detail = self.handle('a')?;
        } else if self.op == Op::Atomic {
            let kinds: Vec<_> =
                (0..=AtomicKind::FMax as u32).map(|detail| Access { detail, ..access }.atomic()).collect();
            access = access.with_atomic(spelled(&kinds, self.word()?)?);
        }
        let offset = self.field("offset")?.map_or(0, i32::cast_unsigned);
        Ok(Access { offset, bytes: self.field("bytes")?.unwrap_or(4), flags: self.flags(), ..access })
    }

    fn scan(&mut self) -> Result<Scan> {
        let op = spelled(&Scan::OPS, self.word()?)?;
        let kind = match self.field("cluster")? {
            Some(lanes) => ScanKind::Reduce(lanes),
            None => spelled(&[ScanKind::Inclusive, ScanKind::Exclusive], self.word()?)?,
        };
        Ok(Scan { op, kind })
    }
}

#[derive(Default)]
struct Parser<'a> {
    func: Function,
    /// By label, and each constant by its text.
    values: BTreeMap<&'a str, Value>,
}

pub fn parse(text: &str) -> Result<Function> {
    let mut lines = Vec::new();
    read_lines(text, |words| Line::new(words).map(|line| lines.extend(line)))?;
    lines.sort_by_key(|line| !line.op.is(Traits::FLOATING));
    let mut parser = Parser::default();
    parser.func.clear();
    parser.values.insert("-", Value::NONE);
    let arguments = lines.iter().flat_map(|line| &line.arguments);
    arguments.filter(|word| is_constant(word)).try_for_each(|word| parser.constant(word))?;
    let (first, end) = (parser.func.len(), parser.func.len() + lines.len());
    for (value, label) in (first..).zip(&lines).filter_map(|(value, line)| Some((Value::new(value), line.label?))) {
        ensure!(parser.values.insert(label, value).is_none(), Internal, "{label} is defined twice");
    }
    lines.into_iter().try_for_each(|line| parser.instruction(line, end as u64))?;
    Ok(parser.func)
}

impl<'a> Parser<'a> {
    fn constant(&mut self, word: &'a str) -> Result<()> {
        if !self.values.contains_key(word) {
            let (digits, ty) = word.split_once(':').unwrap_or((word, "B32"));
            let (op, imm) = if digits == "undef" { (Op::Undef, 0) } else { (Op::Const, number(digits)?) };
            let bits = if op == Op::Const { imm as u32 } else { u32::MAX };
            self.values.insert(word, self.func.push(op, spelled(&TYPES, ty)?, [Value::NONE; 3], imm, bits));
        }
        Ok(())
    }

    fn instruction(&mut self, mut line: Line, end: u64) -> Result<()> {
        let find =
            |word: &&str| self.values.get(word).copied().ok_or_else(|| error!(Internal, "{word} is not defined"));
        let arguments = line.arguments.iter().map(find).collect::<Result<Vec<_>>>()?;
        let bits = line.field("bits")?.unwrap_or(u32::MAX);
        if line.op == Op::Phi {
            let first = self.func.phi_operands.len();
            self.func.phi_operands.extend(arguments);
            self.func.push_phi(line.ty, first, bits, Value::NONE);
        } else {
            ensure!(arguments.len() <= 3, Internal, "{:?} has too many arguments", line.op);
            let args = std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(Value::NONE));
            let imm = self.payload(&mut line, end)?;
            self.func.push(line.op, line.ty, args, imm, bits);
        }
        ensure!(line.payload.is_empty(), Internal, "{:?} does not take {:?}", line.op, line.payload);
        Ok(())
    }

    fn payload(&mut self, line: &mut Line, end: u64) -> Result<u64> {
        let op = line.op;
        Ok(match op {
            Op::Input => spelled(Input::ALL, line.word()?)? as u64,
            Op::Latch => line.field("reach")?.map_or(end, |reach: u32| self.func.len() as u64 + u64::from(reach)),
            Op::ICmp | Op::FCmp => line.flags::<Relation>().imm(),
            Op::Scan => line.scan()?.imm(),
            Op::Barrier => line.flags::<Barrier>().bits(),
            Op::Load | Op::Store | Op::Atomic => line.access()?.imm(),
            _ if op.is(Traits::MARKER) => self.marker(line)?,
            Op::Interpolate | Op::Parameter => {
                let imm = line.field("imm")?.unwrap_or(0);
                ensure!(Attribute::try_from_imm(imm).is_some(), Internal, "{imm} is no attribute");
                imm
            }
            _ if line.take(|word| (word == "exact").then_some(())).is_some() => EXACT,
            _ => line.field("imm")?.unwrap_or(0),
        })
    }

    fn marker(&mut self, line: &mut Line) -> Result<u64> {
        let (region, here, regions) = (Region(line.handle('r')?), Value::new(self.func.len()), &mut self.func.regions);
        if matches!(line.op, Op::If | Op::Block | Op::Loop) {
            ensure!(regions.push(Default::default()) == region, Internal, "{region} is opened out of turn");
        }
        ensure!(region.index() < regions.len(), Internal, "{region} has not been opened");
        ensure!(regions[region].end == Value::NONE, Internal, "{region} has ended");
        let info = &mut regions[region];
        match line.op {
            Op::Break => {
                let edge = line.field("edge")?.unwrap_or(info.breaks);
                info.breaks = info.breaks.max(edge.saturating_add(1));
                return Ok(Function::break_imm(region, edge));
            }
            Op::Else => info.middle = here,
            Op::End => info.end = here,
            _ => info.start = here,
        }
        if let Some(hint) = line.text_field("unroll") {
            info.hint = spelled(&[UnrollHint::Always, UnrollHint::Never], hint)?;
        }
        Ok(region.0.into())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use crate::ir::{parse, verify};
    use crate::text::numbered;

    /// The lines, with the values numbered in the order of their first mention.
    fn relabelled(text: &str) -> Vec<String> {
        let mut labels = BTreeMap::new();
        let mut relabel = |word: &str| {
            let next = labels.len();
            let label = numbered('v', word.trim_end_matches(':')).map(|label| *labels.entry(label).or_insert(next));
            label.map_or(format!("{word} "), |label| format!("v{label} "))
        };
        text.lines().map(|line| line.split_whitespace().map(&mut relabel).collect()).collect()
    }

    fn assert_parses_back(name: &str, text: &str) {
        let func = parse(text).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert_eq!(verify(&func), Ok(()), "{name}");
        assert_eq!(relabelled(&func.to_string()), relabelled(text), "{name}");
    }

    #[test]
    fn what_is_printed_parses_back() {
        crate::corpora::for_each(|name, ir, _, _| assert_parses_back(name, crate::corpora::split(ir).0));
    }

    #[test]
    fn each_kind_of_payload_parses_back() {
        let text = "v1: B32 = Input LocalIds bits=0x3f
            Loop r0 unroll=Never
              v2: B32 = Phi undef v4
              v3: B32 = Latch v2 reach=5
              v5: Bool = ICmp v2 v1 EQ GT SIGNED
              Break v5 r0 edge=0
              v4: B32 = FAdd v2 0x3f800000 exact
            End r0
            v6: B32 = Scan v3 UMax cluster=4
            v7: B32 = Scan v6 Add Exclusive
            v8: B32 = ShuffleXor v7 imm=16
            v9: B32 = Atomic 0xffff000000000000:B64 - v8 Global FMax COHERENT offset=-4 bytes=4
            Store - v1 v9 Private a3 offset=2 bytes=1
            Barrier WAVES SHARED";
        assert_parses_back("the sample", text);
    }

    #[test]
    fn mistakes_are_named() {
        for (text, cause) in [
            ("\nv1: B32 = Plus 0x1 0x2", "\"Plus\" is no operation, in line 2"),
            ("v1: B32 = Add v2 0x2", "v2 is not defined"),
            ("v1: B32 = Input GroupX\nv1: B32 = Input GroupY", "v1 is defined twice"),
            ("Barrier LATER", "Barrier does not take [\"LATER\"]"),
            ("End r0", "r0 has not been opened"),
            ("Block r0\nEnd r0\nEnd r0", "r0 has ended"),
            ("v1: B32 = Parameter imm=9", "9 is no attribute"),
        ] {
            let error = parse(text).err().expect("an error").to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
