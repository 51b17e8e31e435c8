//! Tables of expressions, each run with divergent, uniform and constant operands and judged by a Rust closure.

use super::scalar::{Domain, Ty};
use super::shader::Shader;
use fastrand::Rng;
use std::fmt::Write;

const GROUPS: usize = 48;
const LANES: usize = 8;
const ROWS: usize = GROUPS * LANES;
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
const FORMS: [(Source, Source); 10] = [
    (Divergent, Divergent),
    (Uniform, Uniform),
    (Divergent, Uniform),
    (Uniform, Divergent),
    (Divergent, Constant(0)),
    (Uniform, Constant(1)),
    (Constant(2), Divergent),
    (Constant(3), Constant(3)),
    (Constant(4), Constant(4)),
    (Constant(5), Constant(5)),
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
    body: String,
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

    /// Adds GLSL that stands before the expressions.
    pub fn declare(&mut self, glsl: &str) {
        writeln!(self.declarations, "{glsl}").unwrap();
    }

    /// Adds an expression of `a`, `b`, `c` and `d`, perhaps after statements. `$T` is the type of `a`, and `$V2` a pair
    /// of that.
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
        let ty = operands[0].ty();
        let judge = move |row: [u64; OPERANDS]| judge(std::array::from_fn(|k| decode(operands[k].ty(), row[k]))).into();
        let body = glsl.replace("$T", &ty.name()).replace("$V", &ty.vector());
        self.cases.push(Case { body, result, operands: operands.to_vec(), judge: Box::new(judge) });
    }

    pub fn check(&self, name: &str) {
        let mut faults = Vec::new();
        for (part, cases) in self.cases.chunks(CASES_PER_SHADER).enumerate() {
            let mut random = Rng::with_seed(part as u64);
            let rows: Vec<_> = cases.iter().map(|case| case.sample_rows(&mut random)).collect();
            let shader = Shader::glsl(&format!("{name}-{part}"), &self.source(cases, &rows));
            let dispatch = shader.with_float_controls(self.float_controls).dispatch(GROUPS).buffer(0, &rows.concat());
            for (label, results) in dispatch.output(1, 2 * cases.len() * FORMS.len() * ROWS).results("0:1") {
                for ((case, rows), results) in cases.iter().zip(&rows).zip(results.chunks(FORMS.len() * ROWS)) {
                    faults.extend(case.first_fault(rows, results).map(|fault| format!("{label}: {fault}")));
                }
            }
        }
        assert!(faults.is_empty(), "{}", faults.join("\n"));
    }

    fn source(&self, cases: &[Case], rows: &[Vec<[u64; OPERANDS]>]) -> String {
        let mut functions = String::new();
        let mut calls = String::new();
        for (index, (case, rows)) in cases.iter().zip(rows).enumerate() {
            functions += &case.function(index);
            for (form, &(first, others)) in FORMS.iter().enumerate() {
                let operand = |k| match if k == 0 { first } else { others } {
                    Divergent => format!("operands[{} + gl_GlobalInvocationID.x][{k}]", index * ROWS),
                    Uniform => format!("operands[{} + gl_WorkGroupID.x][{k}]", index * ROWS),
                    Constant(row) => format!("{:#x}ul", rows[row][k]),
                };
                let operands = (0..case.operands.len()).map(operand).collect::<Vec<_>>().join(", ");
                let start = (index * FORMS.len() + form) * ROWS;
                writeln!(calls, "results[{start} + gl_GlobalInvocationID.x] = case{index}({operands});").unwrap();
            }
        }
        format!(
            "layout(local_size_x = {LANES}) in;
            layout(binding = 0) readonly buffer Operands {{ uint64_t operands[][{OPERANDS}]; }};
            layout(binding = 1) writeonly buffer Results {{ uint64_t results[]; }};
            {}{functions}void main() {{\n{calls}}}",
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
        let (statements, value) = self.body.rsplit_once(';').unwrap_or(("", &self.body));
        let (ty, bits) = (self.result.name(), self.result.pack("result"));
        format!(
            "uint64_t case{index}({parameters}) {{ {locals}{statements}; {ty} result = {ty}({value}); return {bits}; }}\n"
        )
    }

    fn first_fault(&self, rows: &[[u64; OPERANDS]], results: &[u64]) -> Option<String> {
        let mut judged = 0;
        for (&(first, others), results) in FORMS.iter().zip(results.chunks(ROWS)) {
            for (invocation, &bits) in results.iter().enumerate() {
                let operands = std::array::from_fn(|k| match if k == 0 { first } else { others } {
                    Divergent => rows[invocation][k],
                    Uniform => rows[invocation / LANES][k],
                    Constant(row) => rows[row][k],
                });
                let want = (self.judge)(operands);
                let verdict = want.admits(self.result, bits);
                judged += usize::from(verdict.is_some());
                if verdict == Some(false) {
                    let show = |(domain, bits): (&Domain, _)| format!("{:?} {}", domain.ty(), domain.ty().show(bits));
                    let operands = self.operands.iter().zip(operands).map(show).collect::<Vec<_>>().join(", ");
                    let (body, found) = (&self.body, self.result.show(bits));
                    return Some(format!("`{body}` of {operands} ({first:?}, {others:?}) is {found}, not {want:?}"));
                }
            }
        }
        (judged < ROWS).then(|| format!("`{}` is defined for only {judged} of its inputs", self.body))
    }
}

/// GLSL that declares a SPIR-V instruction as a function; `qualifiers` are those of `GL_EXT_spirv_intrinsics`.
pub fn instruction(qualifiers: &str, name: &str, result: &str, operands: &[&str]) -> String {
    format!("spirv_instruction({qualifiers}) {result} {name}({});", operands.join(", "))
}
