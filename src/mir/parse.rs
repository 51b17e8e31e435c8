//! Reads the text form of the machine IR.
//!
//! ```text
//! wave64                                       ; optional, like `partial_definitions`, `wave_wide 2` and `scratch 16`
//! b0:
//!     [t0:S32 t1:S32] t2:S32 t3:V32 = p_start  ; brackets make a tuple; a first definition gives the class
//!     t4:S64 = s_mov_b64 exec
//!     v_cmpx_lt_u32 7 t3                       ; hexadecimal numbers are literals, others inline if they can be
//!     taken logical b2 t3                      ; an edge, with its arguments; in `both` graphs by default
//!     taken linear b2
//! b1:
//!     t5:V32 = v_add_f32 t3 1.0 clamp neg=1
//!     next b2 t5
//! b2: t6:V32                                   ; parameters
//!     exec = s_mov_b64 t4
//!     global_store_b32 t3 [t0 t1] t6 glc imm=8
//! ```
//!
//! A block without an `exit` line skips if it has a `taken logical` edge, jumps if it has another `taken` one, ends the
//! program if it is the last, and else goes on. Where the wave can go on and no edge says so, one to the next block is
//! added. A loop reaches from the target of a back edge to its source.

use super::print::{GRAPHS, REGISTERS, SUFFIXES, small_fields};
use super::{Block, BlockInfo, Class, Edge, EdgeInfo, EdgeKind, Exit, Kind, Operand, OperandFlags, Program, Temp};
use crate::Result;
use crate::arena::{Handle, Span};
use crate::error::{ensure, error};
use crate::isa::{Flags, Mods, Op, Reg, Type, WaveSize};
use crate::text::{number, numbered, read_lines, spelled};

/// The numbers index a table.
const MOST_TEMPS: u32 = 1 << 20;
const CLASSES: [Class; Class::COUNT] = [Class::V16, Class::V32, Class::S32, Class::S64, Class::S128, Class::S256];
const EXITS: [Exit; 7] =
    [Exit::Next, Exit::Jump, Exit::Abandon, Exit::Branch(true), Exit::Branch(false), Exit::Skip, Exit::End];

#[derive(Default)]
struct Parser {
    program: Program,
    /// For each temporary that has been mentioned: its class, if that has been given.
    classes: std::collections::BTreeMap<Temp, Option<Class>>,
    /// Of the block that is open.
    exit: Option<Exit>,
}

pub fn parse(text: &str) -> Result<Program> {
    let mut parser = Parser::default();
    read_lines(text, |words| parser.line(words))?;
    ensure!(parser.program.blocks.len() != 0, Internal, "the text has no block");
    parser.end_block(true);
    parser.finish()
}

fn named<T: Copy>(names: &[(&str, T)], word: &str) -> Option<T> {
    names.iter().find(|entry| entry.0 == word).map(|entry| entry.1)
}

fn plain_operand(word: &str) -> Result<Operand> {
    let prefixes = [('t', Kind::Temp), ('w', Kind::WaveWide), ('s', Kind::Fixed)];
    if let Some(operand) = prefixes.iter().find_map(|&(prefix, kind)| Some(Operand::new(kind, numbered(prefix, word)?)))
    {
        return Ok(operand);
    }
    let bits = match word {
        "undef" => return Ok(Operand::UNDEFINED),
        _ if let Some(reg) = named(&REGISTERS, word) => return Ok(Operand::fixed(reg)),
        _ if word.starts_with("0x") => return Ok(Operand::new(Kind::Literal, number(word)?)),
        _ if word.contains('.') => word.parse().map(f32::to_bits).ok(),
        _ => word.parse().map(i32::cast_unsigned).ok(),
    };
    let bits = bits.ok_or_else(|| error!(Internal, "{word:?} is no operand"))?;
    Ok(Reg::inline_constant(bits.into(), Type::B32).map_or(Operand::new(Kind::Literal, bits), Operand::fixed))
}

/// Whether the word was a modifier.
fn read_modifier(word: &str, mods: &mut Mods) -> Result<bool> {
    match word.split_once('=') {
        Some(("imm", value)) => mods.imm = number(value)?,
        Some((name, value)) => {
            let field = small_fields(mods).into_iter().find(|field| field.0 == name);
            *field.ok_or_else(|| error!(Internal, "{name:?} is no modifier"))?.1 = number(value)?;
        }
        None if let Some(flag) = Flags::from_name(&word.to_ascii_uppercase()) => mods.flags |= flag,
        None => return Ok(false),
    }
    Ok(true)
}

impl Parser {
    fn line(&mut self, words: &[&str]) -> Result<()> {
        match *words {
            [] => {}
            ["wave64"] => self.program.wave = WaveSize::W64,
            ["partial_definitions"] => self.program.has_partial_definitions = true,
            ["wave_wide", count] => self.program.wave_wide = number(count)?,
            ["scratch", bytes] => self.program.scratch_bytes = number(bytes)?,
            [label, ref params @ ..] if let Some(name) = label.strip_suffix(':') => self.start_block(name, params)?,
            _ if self.program.blocks.len() == 0 => return Err(error!(Internal, "no block has begun")),
            ["exit", exit] => self.exit = Some(spelled(&EXITS, exit)?),
            ["taken", ref rest @ ..] => self.edge(EdgeKind::TAKEN, rest)?,
            ["next", ref rest @ ..] => self.edge(EdgeKind::empty(), rest)?,
            _ => self.instruction(words)?,
        }
        Ok(())
    }

    fn operand(&mut self, mut word: &str) -> Result<Operand> {
        let mut flags = OperandFlags::empty();
        while let Some((rest, flag)) =
            word.rsplit_once('.').and_then(|(rest, last)| Some((rest, named(&SUFFIXES, last)?)))
        {
            (word, flags) = (rest, flags | flag);
        }
        let (name, class) = word.split_once(':').map_or((word, None), |(name, class)| (name, Some(class)));
        let operand = plain_operand(name)?;
        ensure!(class.is_none() || operand.temp().is_some(), Internal, "{name} takes no class");
        if let Some(temp) = operand.temp() {
            ensure!(temp.0 < MOST_TEMPS, Internal, "{temp} has too high a number");
            let known = self.classes.entry(temp).or_default();
            if let Some(class) = class.map(|class| spelled(&CLASSES, class)).transpose()? {
                ensure!(*known.get_or_insert(class) == class, Internal, "{temp} has two classes");
            }
        }
        Ok(operand.with(flags))
    }

    fn operands(&mut self, words: &[&str]) -> Result<Vec<Operand>> {
        let (mut operands, mut in_tuple) = (Vec::new(), false);
        for word in words {
            let mut operand = self.operand(word.trim_start_matches('[').trim_end_matches(']'))?;
            operand.flags.set(OperandFlags::JOINED, in_tuple);
            operands.push(operand);
            in_tuple = (in_tuple || word.starts_with('[')) && !word.ends_with(']');
        }
        ensure!(!in_tuple, Internal, "a tuple is not closed");
        Ok(operands)
    }

    fn list(&mut self, words: &[&str]) -> Result<Span> {
        let (first, operands) = (self.program.operands.len(), self.operands(words)?);
        self.program.operands.extend(operands);
        Ok(Span::new(first, self.program.operands.len()))
    }

    fn instruction(&mut self, words: &[&str]) -> Result<()> {
        let (defs, rest) = match words.iter().position(|&word| word == "=") {
            Some(equals) => (&words[..equals], &words[equals + 1..]),
            None => (&[][..], words),
        };
        let name = rest.first().copied().unwrap_or_default();
        let op = Op::from_name(name).ok_or_else(|| error!(Internal, "{name:?} is no instruction"))?;
        let (mut mods, mut uses) = (Mods::default(), Vec::new());
        for &word in &rest[1..] {
            if !read_modifier(word, &mut mods)? {
                uses.push(word);
            }
        }
        let (defs, uses) = (self.operands(defs)?, self.operands(&uses)?);
        ensure!(defs.len().max(uses.len()) <= u8::MAX.into(), Internal, "there are too many operands");
        self.program.push(op, mods, &defs, &uses);
        Ok(())
    }

    fn edge(&mut self, taken: EdgeKind, words: &[&str]) -> Result<()> {
        let graphs = words.first().and_then(|word| named(&GRAPHS, word));
        let words = &words[usize::from(graphs.is_some())..];
        let to = words.first().and_then(|word| numbered('b', word));
        let to = Block(to.ok_or_else(|| error!(Internal, "an edge needs a target"))?);
        let args = self.list(&words[1..])?;
        self.add_edge(to, taken | graphs.unwrap_or(EdgeKind::BOTH), args);
        Ok(())
    }

    fn add_edge(&mut self, to: Block, kind: EdgeKind, args: Span) {
        let from = self.program.last_block();
        self.program.edges.push(EdgeInfo { from, to, kind, args, next_incoming: Edge::NONE });
        self.program.blocks[from].outgoing.end += 1;
    }

    fn start_block(&mut self, name: &str, params: &[&str]) -> Result<()> {
        let block = self.program.blocks.next_handle();
        ensure!(name == block.to_string(), Internal, "{name} stands where {block} should");
        if block != Block(0) {
            self.end_block(false);
        }
        let params = self.list(params)?;
        let [insts, outgoing] = [self.program.insts.len(), self.program.edges.len()].map(|next| Span::new(next, next));
        self.program.blocks.push(BlockInfo { insts, params, outgoing, incoming: Edge::NONE, ..BlockInfo::default() });
        Ok(())
    }

    fn end_block(&mut self, is_last: bool) {
        let block = self.program.last_block();
        let has_edge = |taken: EdgeKind| {
            self.program.outgoing(block).any(|edge| edge.kind - EdgeKind::LOGICAL == EdgeKind::LINEAR | taken)
        };
        let exit = match self.exit.take() {
            Some(exit) => exit,
            None if self.program.splits_lanes(block) => Exit::Skip,
            None if has_edge(EdgeKind::TAKEN) => Exit::Jump,
            None if is_last => Exit::End,
            None => Exit::Next,
        };
        if matches!(exit, Exit::Next | Exit::Branch(_) | Exit::Skip) && !has_edge(EdgeKind::empty()) {
            self.add_edge(Block(block.0 + 1), EdgeKind::BOTH, Span::default());
        }
        let info = &mut self.program.blocks[block];
        (info.exit, info.insts.end) = (exit, self.program.insts.len() as u32);
    }

    fn finish(self) -> Result<Program> {
        let Self { mut program, classes, .. } = self;
        program.class.reset(classes.last_key_value().map_or(0, |(temp, _)| temp.index() + 1), Class::S32);
        for (temp, class) in classes {
            program.class[temp] = class.ok_or_else(|| error!(Internal, "{temp} has no class"))?;
        }
        for edge in program.edges.handles() {
            let EdgeInfo { from, to, .. } = program.edges[edge];
            ensure!(to <= program.last_block(), Internal, "{from} leads to {to}, which does not exist");
            program.edges[edge].next_incoming = std::mem::replace(&mut program.blocks[to].incoming, edge);
            if to <= from {
                program.blocks[to].loop_end = Some(from);
            }
        }
        for header in program.blocks.handles() {
            let body = program.blocks[header].loop_end.into_iter().flat_map(|end| header.0..=end.0);
            body.for_each(|block| program.blocks[Block(block)].loop_depth += 1);
        }
        // As in a compute shader: the address of the arguments, then the ids of the workgroup and the invocation.
        let (mut sgprs, mut vgprs) =
            ((0..2).chain(crate::object::user_sgprs(Default::default())..).map(Reg::sgpr), (0..).map(Reg::vgpr));
        let inputs = program.insts.shape.iter().take(1).flat_map(|start| program.temps(start.defs()));
        program.arrivals = inputs
            .filter_map(|temp| if program.class[temp] == Class::V32 { vgprs.next() } else { sgprs.next() })
            .collect();
        Ok(program)
    }
}

#[cfg(test)]
mod tests {
    use crate::mir::{Block, Exit, parse};

    #[test]
    fn what_is_printed_parses_back() {
        crate::corpora::for_each(|name, ir, _, _| {
            let (_, text) = crate::corpora::split(ir);
            let program = parse(text).unwrap_or_else(|error| panic!("{name}: {error}"));
            assert_eq!(program.to_string(), text, "{name}");
        });
    }

    #[test]
    fn exits_edges_and_loops_are_derived() {
        let text = "; counts up
            b0:
                next b1 undef
            b1: t0:S32
                t1:S32 = s_add_i32 t0 100 ; too large to be inline
                exit branch(true)
                taken b3
            b2:
                taken b1 t1
            b3:";
        let program = parse(text).unwrap();
        let blocks: Vec<_> = program.blocks.iter().map(|info| (info.exit, info.loop_depth, info.loop_end)).collect();
        let (header, latch) = ((Exit::Branch(true), 1, Some(Block(2))), (Exit::Jump, 1, None));
        assert_eq!(blocks, [(Exit::Next, 0, None), header, latch, (Exit::End, 0, None)]);
        let sources = |block| program.incoming(Block(block)).map(|edge| program.edges[edge].from.0).collect::<Vec<_>>();
        assert_eq!([sources(1), sources(2)], [vec![2, 0], vec![1]]);
        assert!(program.to_string().contains("t1:S32 = s_add_i32 t0 0x64\n"));
    }

    #[test]
    fn mistakes_are_named() {
        for (text, cause) in [
            ("b0:\n t0:V32 = v_move 1", "\"v_move\" is no instruction, in line 2"),
            ("b0:\n t0 = v_mov_b32 1", "t0 has no class"),
            ("b0:\n t0:V32 = v_mov_b32 t0:S32", "t0 has two classes"),
            ("b0:\n [t0:S32 t1:S32 = p_start", "a tuple is not closed"),
            ("b0:\n taken b4", "b4, which does not exist"),
            ("b0:\n t1999999999:S32 = p_undef", "too high a number"),
            ("b1:", "b1 stands where b0 should"),
        ] {
            let error = parse(text).err().expect("an error").to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
