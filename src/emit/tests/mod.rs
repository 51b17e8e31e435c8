//! Each test is a listing. A line with `+` must appear in the output, and one with `-` must vanish from it.

mod branches;
mod dual;
mod graphics;
mod hazards;
mod hints;
mod random;
mod waits;

use super::{Accesses, Code, Emitter, Label};
use crate::isa::{Dim, Flags, Format, Generation, Image, Inst, Machine, Op, Reg, Traits, WaveSize, disassemble};

fn register(name: &str) -> Reg {
    let number = |digits: &str| digits.parse::<u16>().unwrap_or_else(|_| panic!("bad operand {name}"));
    match name {
        "vcc" => Reg::VCC,
        "exec" => Reg::EXEC,
        "null" => Reg::NULL,
        "off" => Reg::NONE,
        _ if let Some(whole) = name.strip_suffix(".h") => register(whole).high_half(),
        _ if name.starts_with('v') => Reg::vgpr(number(&name[1..])),
        _ if name.starts_with('s') => Reg::sgpr(number(&name[1..])),
        _ => Reg(Reg::ZERO.0 + number(name)),
    }
}

/// Reads a mnemonic and the first register of each operand, in the order of [`Inst`]'s fields.
fn instruction(line: &str) -> Inst {
    let mut words = line.split_whitespace();
    let op = words.next().and_then(Op::from_name).unwrap_or_else(|| panic!("bad instruction {line}"));
    let mut inst = Inst::immediate(op, 0);
    let mut operands = words.filter(|&word| word != "glc" && !word.contains(':')).map(register);
    let results = [(&mut inst.dst, op.info().dst), (&mut inst.sdst, op.info().sdst)];
    let places = results.into_iter().filter(|(_, ty)| !ty.is_none()).map(|(place, _)| place).chain(&mut inst.src);
    places.zip(&mut operands).for_each(|(place, reg)| *place = reg);
    inst.mods.flags.set(Flags::GLC, line.ends_with("glc"));
    if op.format() == Format::Mimg {
        inst.mods.imm = Image::new(op, 1, Dim::D2, Flags::empty()).to_imm();
    }
    inst
}

/// Appends a line: an instruction, perhaps with a count as in `3 * v_nop`; `.L0:`; `skip .L0`; or `fence LDS`.
fn append(code: &mut Code, line: &str) {
    let label = |name: &str| Label(name.trim_start_matches(".L").parse().unwrap());
    match line.split_once(' ').unwrap_or((line, "")) {
        (name, _) if name.ends_with(':') => code.bind(label(name.trim_end_matches(':'))),
        ("skip", target) => code.skip_if_empty(label(target)),
        ("fence", kinds) => code.fence(bitflags::parser::from_str::<Accesses>(kinds).unwrap()),
        (name, target) => match Op::from_name(name) {
            Some(op) if op.has(Traits::BRANCH) => code.branch(op, label(target)),
            _ => code.push(instruction(line)),
        },
    }
}

fn lines(listing: &str) -> impl Iterator<Item = &str> {
    let lines = listing.split(['\n', ';']).map(str::trim).filter(|line| !line.is_empty());
    lines.chain(["s_endpgm"]).flat_map(|line| match line.split_once(" * ") {
        Some((count, line)) => std::iter::repeat_n(line, count.parse().unwrap()),
        None => std::iter::repeat_n(line, 1),
    })
}

const RDNA3: Generation = Generation::Rdna3;

/// The listing's input, with an `s_endpgm` at its end.
fn code(listing: &str, machine: Machine) -> Code {
    let mut code = Code { machine, ..Code::default() };
    for _ in 0..64 {
        code.new_label();
    }
    lines(listing)
        .filter(|line| !line.starts_with('+'))
        .for_each(|line| append(&mut code, line.trim_start_matches('-')));
    code
}

/// Compares whole lines for what is added and for branches, and otherwise mnemonics and `name:value` fields.
/// Delays and clauses are compared only with `hints`.
#[track_caller]
fn compare(listing: &str, wave: WaveSize, hints: bool) {
    let output =
        disassemble(Emitter::default().emit(&mut code(listing, RDNA3.with(wave)), true).unwrap(), RDNA3.with(wave))
            .unwrap();
    let is_hint = |line: &str| line.starts_with("s_delay_alu") || line.starts_with("s_clause");
    let mut found = output.lines().map(str::trim).filter(|line| hints || !is_hint(line));
    for line in lines(listing).filter(|line| !line.starts_with('-') && !line.starts_with("fence")) {
        let next = found.next().unwrap_or("nothing");
        let matches = match line.strip_prefix('+') {
            Some(added) => next.split(" ;").next() == Some(added),
            None if line.contains(".L") => next == line.replace("skip", "s_cbranch_execz"),
            None => {
                let mut fields = line.split(' ').filter(|word| word.contains(':'));
                next.starts_with(line.split(' ').next().unwrap()) && fields.all(|field| next.ends_with(field))
            }
        };
        assert!(matches, "expected `{line}`, found `{next}` in\n{output}");
    }
    assert_eq!(found.next(), None, "in\n{output}");
}

#[track_caller]
fn check(listing: &str) {
    compare(listing, WaveSize::W32, false);
}
