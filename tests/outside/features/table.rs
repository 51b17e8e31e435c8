//! Tables of expressions, each run with divergent, uniform and constant operands and judged by a Rust closure.

use super::scalar::{Domain, Ty};
use super::shader::Shader;
use fastrand::Rng;
use std::{collections::BTreeMap, fmt::Write};

const GROUPS: usize = 48;
const LANES: usize = 28;
const ROWS: usize = GROUPS * LANES;
/// So many rows are also given as constants, for the compiler to fold.
const FOLDED: usize = 32;
/// The results of a case: those of each form, then the folded ones.
const RESULTS: usize = FORMS.len() * ROWS + FOLDED;
const OPERANDS: usize = 4;
const NAMES: [&str; OPERANDS] = ["a", "b", "c", "d"];
const CASES_PER_SHADER: usize = 24;

/// Which row an operand comes from.
#[derive(Clone, Copy, Debug)]
enum Source {
    Divergent,
    Uniform,
    Constant(usize),
}

use Source::{Constant, Divergent, Uniform};

/// The source of the first operand, and that of the others.
const FORMS: [(Source, Source); 7] = [
    (Divergent, Divergent),
    (Uniform, Uniform),
    (Divergent, Uniform),
    (Uniform, Divergent),
    (Divergent, Constant(0)),
    (Uniform, Constant(1)),
    (Constant(2), Divergent),
];

/// What a result must be.
#[derive(Clone, Copy, Debug)]
pub enum Want {
    /// Vulkan leaves it open.
    Any,
    /// Wrapped to the result's width.
    Int(i128),
    /// This float exactly, sign included, or any NaN for a NaN.
    Exactly(f64),
    /// A value and the greatest absolute error. Subnormal results may be flushed, and overflow is left open.
    Near(f64, f64),
}

impl Want {
    /// `None` when any result would do.
    fn admits(self, ty: Ty, bits: u64) -> Option<bool> {
        let found = ty.float(bits);
        match self {
            Want::Any => None,
            Want::Int(value) => Some(bits == ty.int_bits(value)),
            Want::Exactly(value) => Some(bits == ty.float_bits(value) || value.is_nan() && found.is_nan()),
            Want::Near(value, error) => (value.abs() + error <= ty.greatest_finite())
                .then(|| (found - value).abs() <= error || found == 0.0 && value.abs() - error < ty.least_normal()),
        }
    }

    /// How much of the allowed error a result has taken. A zero may have been flushed, so it does not count.
    fn share_taken(self, found: f64) -> f64 {
        match self {
            Want::Near(value, error) if error > 0.0 && found != 0.0 => (found - value).abs() / error,
            _ => 0.0,
        }
    }

    pub fn provided(self, defined: bool) -> Want {
        if defined { self } else { Want::Any }
    }
}

impl From<i128> for Want {
    fn from(value: i128) -> Want {
        Want::Int(value)
    }
}

impl From<bool> for Want {
    fn from(value: bool) -> Want {
        Want::Int(value.into())
    }
}

impl From<Option<i128>> for Want {
    fn from(value: Option<i128>) -> Want {
        value.map_or(Want::Any, Want::Int)
    }
}

struct Case {
    glsl: String,
    result: Ty,
    operands: Vec<Domain>,
    judge: Box<dyn Fn([u64; OPERANDS]) -> Want>,
}

#[derive(Default)]
pub struct Table {
    declarations: String,
    float_controls: &'static [&'static str],
    cases: Vec<Case>,
}

impl Table {
    /// A table under these execution modes, for every width of float.
    pub fn under(float_controls: &'static [&'static str]) -> Self {
        Self { float_controls, ..Self::default() }
    }

    pub fn case_count(&self) -> usize {
        self.cases.len()
    }

    /// Adds GLSL that stands before the expressions.
    pub fn declare(&mut self, glsl: &str) {
        writeln!(self.declarations, "{glsl}").unwrap();
    }

    /// Adds an expression of `a`, `b`, `c` and `d`, perhaps after statements. `$T` is the type of `a`, `$V2` a pair of
    /// that, and `$M2` a matrix.
    pub fn ints<const N: usize, W: Into<Want>>(
        &mut self,
        glsl: &str,
        result: Ty,
        operands: [Domain; N],
        judge: impl Fn([i128; N]) -> W + 'static,
    ) {
        self.add(glsl, result, operands, Ty::int, judge);
    }

    /// As [`Table::ints`], for a judge that takes floats.
    pub fn floats<const N: usize, W: Into<Want>>(
        &mut self,
        glsl: &str,
        result: Ty,
        operands: [Domain; N],
        judge: impl Fn([f64; N]) -> W + 'static,
    ) {
        self.add(glsl, result, operands, Ty::float, judge);
    }

    fn add<const N: usize, V: 'static, W: Into<Want>>(
        &mut self,
        glsl: &str,
        result: Ty,
        operands: [Domain; N],
        decode: fn(Ty, u64) -> V,
        judge: impl Fn([V; N]) -> W + 'static,
    ) {
        let judge = move |row: [u64; OPERANDS]| judge(std::array::from_fn(|k| decode(operands[k].ty(), row[k]))).into();
        self.cases.push(Case { glsl: glsl.into(), result, operands: operands.to_vec(), judge: Box::new(judge) });
    }

    /// Also prints, for each expression that may be inexact, the greatest share of its allowed error that it took.
    pub fn check(&self, name: &str) {
        let (mut faults, mut shares) = (Vec::new(), BTreeMap::new());
        for (part, cases) in self.cases.chunks(CASES_PER_SHADER).enumerate() {
            let mut random = Rng::with_seed(part as u64);
            let rows: Vec<_> = cases.iter().map(|case| case.sample_rows(&mut random)).collect();
            let shader = Shader::glsl(&format!("{name}-{part}"), &self.source(cases, &rows));
            let dispatch = shader.with_float_controls(self.float_controls).dispatch(GROUPS).buffer(0, &rows.concat());
            let runs: Vec<_> = dispatch.output(1, 2 * cases.len() * RESULTS).results("0:1").collect();
            for (index, (case, rows)) in cases.iter().zip(&rows).enumerate() {
                let runs = runs.iter().map(|(label, results)| (&**label, &results[index * RESULTS..][..RESULTS]));
                match case.verdict(rows, &runs.collect::<Vec<_>>()) {
                    Ok(share) => {
                        let greatest = shares.entry((&case.glsl, case.result.bits())).or_insert(share);
                        *greatest = share.max(*greatest);
                    }
                    Err(fault) => faults.push(fault),
                }
            }
        }
        for ((glsl, bits), share) in shares.into_iter().filter(|&(_, share)| share > 0.0) {
            println!("{share:.3} of the bound in {bits} bits: {glsl}");
        }
        assert!(faults.is_empty(), "{}", faults.join("\n"));
    }

    fn source(&self, cases: &[Case], rows: &[Vec<[u64; OPERANDS]>]) -> String {
        let [mut functions, mut calls, mut folded] = [const { String::new() }; 3];
        for (index, (case, rows)) in cases.iter().zip(rows).enumerate() {
            functions += &case.function(index);
            let call = |(first, others), place: String| {
                let operand = |k| match if k == 0 { first } else { others } {
                    Divergent => format!("operands[{} + gl_GlobalInvocationID.x][{k}]", index * ROWS),
                    Uniform => format!("operands[{} + gl_WorkGroupID.x][{k}]", index * ROWS),
                    Constant(row) => format!("{:#x}ul", rows[row][k]),
                };
                let operands = (0..case.operands.len()).map(operand).collect::<Vec<_>>().join(", ");
                format!("results[{} + {place}] = case{index}({operands});\n", index * RESULTS)
            };
            calls.extend(
                (0..).zip(FORMS).map(|(k, form)| call(form, format!("{} + gl_GlobalInvocationID.x", k * ROWS))),
            );
            folded.extend(
                (0..FOLDED).map(|row| call((Constant(row), Constant(row)), (FORMS.len() * ROWS + row).to_string())),
            );
        }
        format!(
            "layout(local_size_x = {LANES}) in;
            layout(binding = 0) readonly buffer Operands {{ uint64_t operands[][{OPERANDS}]; }};
            layout(binding = 1) writeonly buffer Results {{ uint64_t results[]; }};
            {}{functions}void main() {{\n{calls}if (gl_GlobalInvocationID.x == 0) {{\n{folded}}}}}",
            self.declarations
        )
    }
}

impl Case {
    fn sample_rows(&self, random: &mut Rng) -> Vec<[u64; OPERANDS]> {
        let mut row = |_| std::array::from_fn(|k| self.operands.get(k).map_or(0, |domain| domain.sample(random)));
        (0..ROWS).map(&mut row).collect()
    }

    fn function(&self, index: usize) -> String {
        let named = || self.operands.iter().map(|domain| domain.ty()).zip(NAMES);
        let parameters = named().map(|(_, name)| format!("uint64_t {name}_bits")).collect::<Vec<_>>().join(", ");
        let local = |(ty, name): (Ty, _)| format!("{} {name} = {}; ", ty.name(), ty.unpack(&format!("{name}_bits")));
        let locals: String = named().map(local).collect();
        let first = self.operands[0].ty();
        let body = self.glsl.replace("$T", &first.name()).replace("$V", &first.vector());
        let body = body.replace("$M", &format!("f{}mat", first.bits()));
        let (statements, value) = body.rsplit_once(';').unwrap_or(("", &body));
        let (ty, bits) = (self.result.name(), self.result.pack("result"));
        format!(
            "uint64_t case{index}({parameters}) {{ {locals}{statements}; {ty} result = {ty}({value}); return {bits}; }}\n"
        )
    }

    /// The greatest share of an allowed error that any run took, or the first fault.
    fn verdict(&self, rows: &[[u64; OPERANDS]], runs: &[(&str, &[u64])]) -> Result<f64, String> {
        let (mut judged, mut share) = (0, 0f64);
        for place in 0..RESULTS {
            let invocation = place % ROWS;
            let (first, others) = *FORMS.get(place / ROWS).unwrap_or(&(Constant(invocation), Constant(invocation)));
            let operands = std::array::from_fn(|k| match if k == 0 { first } else { others } {
                Divergent => rows[invocation][k],
                Uniform => rows[invocation / LANES][k],
                Constant(row) => rows[row][k],
            });
            let (want, mut last) = ((self.judge)(operands), None);
            judged += usize::from(want.admits(self.result, 0).is_some());
            for (label, results) in runs {
                let bits = results[place];
                match (last.replace(bits) != Some(bits)).then(|| want.admits(self.result, bits)).flatten() {
                    None => {}
                    Some(true) => share = share.max(want.share_taken(self.result.float(bits))),
                    Some(false) => {
                        let show = |(it, bits): (&Domain, _)| format!("{:?} {}", it.ty(), it.ty().show(bits));
                        let operands = self.operands.iter().zip(operands).map(show).collect::<Vec<_>>().join(", ");
                        let (glsl, found) = (&self.glsl, self.result.show(bits));
                        return Err(format!(
                            "{label}: `{glsl}` of {operands} ({first:?}, {others:?}) is {found}, not {want:?}"
                        ));
                    }
                }
            }
        }
        if judged < ROWS {
            Err(format!("`{}` is defined for only {judged} of its inputs", self.glsl))
        } else {
            Ok(share)
        }
    }
}

/// GLSL that declares a SPIR-V instruction as a function; `qualifiers` are those of `GL_EXT_spirv_intrinsics`.
pub fn instruction(qualifiers: &str, name: &str, result: &str, operands: &[&str]) -> String {
    format!("spirv_instruction({qualifiers}) {result} {name}({});", operands.join(", "))
}
