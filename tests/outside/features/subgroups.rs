//! Subgroup operations, in full and partial waves and under divergent control flow.

use super::scalar::Ty::{Bool, Signed, Unsigned};
use super::scalar::{Domain, F16, F32, F64, I32, Ty, U32, U64, pick};
use super::shader::Shader;
use super::table::instruction;
use fastrand::Rng;
use std::fmt::Write;

/// Leaves the last wave partial in either size.
const INVOCATIONS: usize = 108;
const UNIFORM_SELECTOR: usize = 5;
/// Stands for infinity: the tests' floats are whole numbers.
const ENDLESS: i128 = i128::MAX;
const TYPES: [Ty; 12] =
    [Bool, Unsigned(8), Signed(8), Unsigned(16), Signed(16), U32, I32, U64, Signed(64), F16, F32, F64];

/// Where an operation runs, as a condition on `choice` and `lane`; and whether its operand is uniform.
struct Context(&'static str, fn(usize, usize) -> bool, bool);

const CONTEXTS: [Context; 4] = [
    Context("true", |_, _| true, false),
    Context("choice % 3 != 0", |choice, _| choice % 3 != 0, false),
    Context("choice % 3 != 0", |choice, _| choice % 3 != 0, true),
    Context("choice % 5 == 0 && lane / 4 % 16 > 8", |choice, lane| choice % 5 == 0 && lane / 4 % 16 > 8, false),
];

/// What one invocation can see of its subgroup.
struct View<'a> {
    /// The operand `a` of each lane that is active.
    lanes: &'a [Option<i128>],
    lane: usize,
    /// The operand `b`, a lane number that differs between lanes. `u` is a uniform one.
    selector: usize,
}

impl View<'_> {
    fn at(&self, lane: usize) -> Option<i128> {
        *self.lanes.get(lane)?
    }

    fn values(&self) -> impl Iterator<Item = i128> {
        self.lanes.iter().flatten().copied()
    }

    fn mask(&self, holds: impl Fn(usize) -> bool) -> i128 {
        (0..self.lanes.len()).filter(|&lane| holds(lane)).map(|lane| 1 << lane).sum()
    }

    /// The lanes where `a` is true.
    fn ballot(&self) -> i128 {
        self.mask(|lane| self.at(lane) == Some(1))
    }
}

struct Case {
    glsl: String,
    result: Ty,
    judge: Box<dyn Fn(&View) -> Option<i128>>,
}

fn case(glsl: impl Into<String>, result: Ty, judge: impl Fn(&View) -> Option<i128> + 'static) -> Case {
    Case { glsl: glsl.into(), result, judge: Box::new(judge) }
}

fn source(ty: Ty, declarations: &str, cases: &[Case]) -> String {
    let mut main = String::new();
    for (context, Context(condition, _, is_uniform)) in CONTEXTS.iter().enumerate() {
        let operand = ty.unpack(if *is_uniform { "operands[0]" } else { "operands[id]" });
        writeln!(main, "if ({condition}) {{ {} a = {operand};", ty.name()).unwrap();
        for (index, case) in cases.iter().enumerate() {
            let start = (1 + context * cases.len() + index) * INVOCATIONS;
            writeln!(main, "results[{start} + id] = {};", case.result.pack(&case.glsl)).unwrap();
        }
        main += "}\n";
    }
    format!(
        "layout(local_size_x = {INVOCATIONS}) in;
        layout(binding = 0) readonly buffer Operands {{ uint64_t operands[]; }};
        layout(binding = 1) writeonly buffer Results {{ uint64_t results[]; }};
        layout(binding = 2) readonly buffer Choices {{ uint u; uint choices[]; }};
        {declarations}
        void main() {{
            uint id = gl_LocalInvocationIndex, lane = gl_SubgroupInvocationID;
            uint choice = choices[id], b = choice % gl_SubgroupSize;
            results[id] = pack64(u16vec4(gl_SubgroupID, lane, gl_SubgroupSize, gl_NumSubgroups));
            {main}
        }}"
    )
}

/// Runs the cases on operands of type `ty`. The shader reports how its invocations fall into subgroups.
fn check(name: &str, ty: Ty, operands: &[i128], declarations: &str, cases: &[Case]) {
    let mut random = Rng::with_seed(7);
    let choices: Vec<usize> = (0..INVOCATIONS).map(|_| random.usize(..1 << 20)).collect();
    let selectors: Vec<u32> = [UNIFORM_SELECTOR].iter().chain(&choices).map(|&choice| choice as u32).collect();
    let dispatch = Shader::glsl(&format!("{name}-{}", ty.name()), &source(ty, declarations, cases))
        .dispatch(1)
        .buffer(0, &operands.iter().map(|&value| ty.int_bits(value)).collect::<Vec<_>>())
        .output(1, 2 * (1 + CONTEXTS.len() * cases.len()) * INVOCATIONS)
        .buffer(2, &selectors);
    for (label, results) in dispatch.results::<u64>("0:1") {
        let (places, results) = results.split_at(INVOCATIONS);
        let places: Vec<_> = places.iter().map(|bits| [0, 16, 32, 48].map(|at| (bits >> at) as u16 as usize)).collect();
        let size = places[0][2];
        assert!(places.iter().all(|place| place[2..] == [size, INVOCATIONS.div_ceil(size)]), "{label}: {places:?}");
        let mut results = results.chunks(INVOCATIONS);
        for Context(condition, is_active, is_uniform) in CONTEXTS {
            let mut subgroups = vec![vec![None; size]; places[0][3]];
            for (id, &[subgroup, lane, ..]) in places.iter().enumerate() {
                let operand = is_active(choices[id], lane).then(|| operands[if is_uniform { 0 } else { id }]);
                assert!(std::mem::replace(&mut subgroups[subgroup][lane], operand).is_none(), "{label}: {places:?}");
            }
            for (case, results) in cases.iter().zip(&mut results) {
                for (id, (&[subgroup, lane, ..], &bits)) in places.iter().zip(results).enumerate() {
                    let view = View { lanes: &subgroups[subgroup], lane, selector: choices[id] % size };
                    let want = view.at(lane).map(|_| (case.judge)(&view));
                    let agrees = match want {
                        None => bits == u64::MAX,
                        Some(want) => want.is_none_or(|want| is_value(case.result, bits, want)),
                    };
                    let (glsl, found, lanes) = (&case.glsl, case.result.show(bits), view.lanes);
                    assert!(
                        agrees,
                        "{label}: `{glsl}` if {condition} is {found} in lane {lane}, not {want:?}\n{lanes:?}"
                    );
                }
            }
        }
    }
}

fn is_value(ty: Ty, bits: u64, value: i128) -> bool {
    match ty {
        Ty::Float(_) if value.abs() == ENDLESS => ty.float(bits) == value as f64 * f64::INFINITY,
        Ty::Float(_) => ty.float(bits) == value as f64,
        _ => bits == ty.int_bits(value),
    }
}

/// Floats are small enough for any sum of them to be exact.
fn operands(ty: Ty) -> Vec<i128> {
    let mut random = Rng::with_seed(ty.bits().into());
    let sample =
        |_| if ty.is_float() { random.i128(-30..30) } else { ty.int(Domain::Ordinary(ty).sample(&mut random)) };
    (0..INVOCATIONS).map(sample).collect()
}

/// The reduction, both scans and the clustered reductions.
fn folds(name: &str, ty: Ty, identity: i128, operation: fn(i128, i128) -> i128) -> Vec<Case> {
    let fold = move |lanes: &[Option<i128>]| lanes.iter().flatten().copied().fold(identity, operation);
    let mut cases = vec![
        case(format!("subgroup{name}(a)"), ty, move |v| Some(fold(v.lanes))),
        case(format!("subgroupInclusive{name}(a)"), ty, move |v| Some(fold(&v.lanes[..=v.lane]))),
        case(format!("subgroupExclusive{name}(a)"), ty, move |v| Some(fold(&v.lanes[..v.lane]))),
        case(format!("subgroup{name}({}2(operands[1], a)).y", ty.vector()), ty, move |v| Some(fold(v.lanes))),
    ];
    cases.extend([1, 2, 4, 8, 16, 32].map(|cluster| {
        let judge = move |v: &View| v.lanes.chunks_exact(cluster).nth(v.lane / cluster).map(fold);
        case(format!("subgroupClustered{name}(a, {cluster})"), ty, judge)
    }));
    cases
}

#[test]
fn sums_and_extremes() {
    for ty in TYPES.into_iter().filter(|&ty| ty != Bool) {
        let (least, greatest) = if ty.is_float() { (-ENDLESS, ENDLESS) } else { ty.limits() };
        let cases = [
            folds("Add", ty, 0, |a, b| a + b),
            folds("Min", ty, greatest, i128::min),
            folds("Max", ty, least, i128::max),
        ];
        check("subgroup-sums", ty, &operands(ty), "", &cases.into_iter().flatten().collect::<Vec<_>>());
    }
}

#[test]
fn products() {
    for ty in TYPES.into_iter().filter(|&ty| ty != Bool) {
        // Integers are odd so that their product does not vanish, and floats mostly ±1 so that it stays exact.
        let factor = |(id, value): (usize, i128)| match id % 9 {
            _ if !ty.is_float() => value | 1,
            4 => 2,
            _ => (value | 1).signum(),
        };
        let factors: Vec<_> = operands(ty).into_iter().enumerate().map(factor).collect();
        check("subgroup-products", ty, &factors, "", &folds("Mul", ty, 1, i128::wrapping_mul));
    }
}

#[test]
fn bitwise_folds() {
    for ty in TYPES.into_iter().filter(|ty| !ty.is_float()) {
        let mut random = Rng::with_seed(3);
        let mut rare_bit = |_| pick(&mut random, &[0, 0, 0, 1]) << random.u32(..ty.bits());
        let sparse: Vec<_> = (0..INVOCATIONS).map(|id| ty.int(rare_bit(id))).collect();
        let dense: Vec<_> = sparse.iter().map(|&value| ty.int(!value as u64)).collect();
        check("subgroup-and", ty, &dense, "", &folds("And", ty, -1, |a, b| a & b));
        check("subgroup-or", ty, &sparse, "", &folds("Or", ty, 0, |a, b| a | b));
        check("subgroup-xor", ty, &operands(ty), "", &folds("Xor", ty, 0, |a, b| a ^ b));
    }
}

#[test]
fn shuffles_and_quads() {
    for ty in TYPES {
        let mut cases = vec![
            case("subgroupBroadcastFirst(a)", ty, |v| v.values().next()),
            case("subgroupBroadcast(a, 2)", ty, |v| v.at(2)),
            case("subgroupBroadcast(a, u)", ty, |v| v.at(UNIFORM_SELECTOR)),
            case("subgroupShuffle(a, b)", ty, |v| v.at(v.selector)),
            case("subgroupShuffle(a, u)", ty, |v| v.at(UNIFORM_SELECTOR)),
            case("subgroupShuffleXor(a, u)", ty, |v| v.at(v.lane ^ UNIFORM_SELECTOR)),
            case("subgroupShuffleUp(a, u)", ty, |v| v.at(v.lane.checked_sub(UNIFORM_SELECTOR)?)),
            case("subgroupShuffleDown(a, u)", ty, |v| v.at(v.lane + UNIFORM_SELECTOR)),
            case("subgroupQuadBroadcast(a, 2)", ty, |v| v.at(v.lane & !3 | 2)),
            case("subgroupQuadBroadcast(a, u % 4)", ty, |v| v.at(v.lane & !3 | (UNIFORM_SELECTOR % 4))),
            case("subgroupQuadSwapHorizontal(a)", ty, |v| v.at(v.lane ^ 1)),
            case("subgroupQuadSwapVertical(a)", ty, |v| v.at(v.lane ^ 2)),
            case("subgroupQuadSwapDiagonal(a)", ty, |v| v.at(v.lane ^ 3)),
            case("subgroupAllEqual(a)", Bool, |v| Some(v.values().all(|a| Some(a) == v.at(v.lane)).into())),
        ];
        for step in [1, 3, 4, 8, 16, 21, 32] {
            cases.extend([
                case(format!("subgroupShuffleXor(a, {step})"), ty, move |v| v.at(v.lane ^ step)),
                case(format!("subgroupShuffleUp(a, {step})"), ty, move |v| v.at(v.lane.checked_sub(step)?)),
                case(format!("subgroupShuffleDown(a, {step})"), ty, move |v| v.at(v.lane + step)),
            ]);
        }
        check("subgroup-shuffles", ty, &operands(ty), "", &cases);
    }
}

#[test]
fn rotations() {
    let qualifiers = r#"extensions = ["SPV_KHR_subgroup_rotate"], capabilities = [6026], id = 4431"#;
    for ty in [Bool, Unsigned(8), F16, U32, F64] {
        let name = ty.name();
        let declarations = instruction(qualifiers, "rotate", &name, &["uint", &name, "uint"])
            + &instruction(qualifiers, "rotate", &name, &["uint", &name, "uint", "uint"]);
        let mut cases = Vec::new();
        for (delta, by) in [("u", UNIFORM_SELECTOR), ("1u", 1), ("16u", 16), ("37u", 37)] {
            cases.push(case(format!("rotate(3u, a, {delta})"), ty, move |v| v.at((v.lane + by) % v.lanes.len())));
            cases.extend([2, 4, 8, 16, 32].map(|cluster| {
                case(format!("rotate(3u, a, {delta}, {cluster}u)"), ty, move |v| {
                    v.at(v.lane / cluster * cluster + (v.lane + by) % cluster).filter(|_| cluster <= v.lanes.len())
                })
            }));
        }
        check("subgroup-rotations", ty, &operands(ty), &declarations, &cases);
    }
}

#[test]
fn votes_and_ballots() {
    let count = |mask: i128| Some(mask.count_ones().into());
    let mut cases = vec![
        case("subgroupElect()", Bool, |v| Some(v.lanes[..v.lane].iter().all(Option::is_none).into())),
        case("subgroupAll(a)", Bool, |v| v.values().min()),
        case("subgroupAny(a)", Bool, |v| v.values().max()),
        case("subgroupAny(!a)", Bool, |v| v.values().min().map(|all| 1 - all)),
        case("pack64(subgroupBallot(a).xy)", U64, |v| Some(v.ballot())),
        case("pack64(subgroupBallot(a).zw)", U64, |_| Some(0)),
        case("pack64(subgroupBallot(!a).xy)", U64, |v| Some(v.mask(|lane| v.at(lane) == Some(0)))),
        case("pack64(subgroupBallot(true).xy)", U64, |v| Some(v.mask(|lane| v.at(lane).is_some()))),
        case("subgroupInverseBallot(subgroupBallot(a) ^ 5)", Bool, |v| {
            Some((v.ballot() ^ (5 << 32 | 5)) >> v.lane & 1)
        }),
        case("subgroupBallotBitExtract(subgroupBallot(a), b)", Bool, |v| Some(v.ballot() >> v.selector & 1)),
        case("subgroupBallotBitCount(subgroupBallot(a))", U32, move |v| count(v.ballot())),
        case("subgroupBallotBitCount(uvec4(~0u))", U32, |v| Some(v.lanes.len() as i128)),
        case("subgroupBallotInclusiveBitCount(subgroupBallot(a))", U32, move |v| count(v.ballot() % (2 << v.lane))),
        case("subgroupBallotExclusiveBitCount(subgroupBallot(a))", U32, move |v| count(v.ballot() % (1 << v.lane))),
        case("subgroupBallotExclusiveBitCount(gl_SubgroupLeMask)", U32, |v| Some(v.lane as i128)),
        case("subgroupBallotFindLSB(subgroupBallot(a))", U32, |v| (0..64).find(|lane| v.ballot() >> lane & 1 == 1)),
        case("subgroupBallotFindMSB(subgroupBallot(a))", U32, |v| v.ballot().checked_ilog2().map(i128::from)),
        case("subgroupBallotFindMSB(uvec4(~0u))", U32, |v| Some(v.lanes.len() as i128 - 1)),
    ];
    type Relation = fn(&usize, &usize) -> bool;
    let masks: [(&str, Relation); 5] =
        [("Eq", usize::eq), ("Lt", usize::lt), ("Le", usize::le), ("Gt", usize::gt), ("Ge", usize::ge)];
    cases.extend(masks.map(|(name, holds)| {
        case(format!("pack64(gl_Subgroup{name}Mask.xy)"), U64, move |v| Some(v.mask(|lane| holds(&lane, &v.lane))))
    }));
    // SPIR-V allows these any width of result.
    let declarations = instruction("id = 342", "wide_count", "uint64_t", &["uint", "spirv_literal uint", "uvec4"])
        + &instruction("id = 343", "wide_lowest", "uint64_t", &["uint", "uvec4"])
        + &instruction("id = 344", "narrow_highest", "uint8_t", &["uint", "uvec4"]);
    cases.extend([
        case("wide_count(3, 0, subgroupBallot(a))", U64, move |v| count(v.ballot())),
        case("wide_lowest(3, uvec4(8))", U64, |_| Some(3)),
        case("narrow_highest(3, subgroupBallot(a))", Unsigned(8), |v| v.ballot().checked_ilog2().map(i128::from)),
    ]);
    check("subgroup-ballots", Bool, &operands(Bool), &declarations, &cases);
    let one_false: Vec<_> = (0..INVOCATIONS).map(|id| i128::from(id != 40)).collect();
    check("subgroup-votes", Bool, &one_false, "", &cases[..4]);
}

#[test]
fn operations_stay_in_their_turn_of_a_loop() {
    let declarations = "
        uint sum_of_equals(uint key) {
            for (;;) if (subgroupBroadcastFirst(key) == key) { uint sum = subgroupAdd(key + 1); return sum; }
        }
        uint lanes_over_turns(uint turns) {
            uint sum = 0;
            for (uint turn = 0; turn < turns; turn++) sum += subgroupAdd(1u);
            return sum;
        }
        uint lanes_on_last_turn(uint turns) {
            uint lanes, turn = 0;
            do lanes = subgroupBallotBitCount(subgroupBallot(true)); while (turn++ < turns);
            return lanes;
        }";
    let keys: Vec<_> = operands(U32).iter().map(|value| value % 7).collect();
    let total = |v: &View, term: fn(i128, i128) -> i128| Some(v.values().map(|a| term(a, v.at(v.lane).unwrap())).sum());
    let cases = [
        case("sum_of_equals(a)", U32, move |v| total(v, |a, own| if a == own { a + 1 } else { 0 })),
        case("lanes_over_turns(a)", U32, move |v| total(v, i128::min)),
        case("lanes_on_last_turn(a)", U32, move |v| total(v, |a, own| (a >= own).into())),
    ];
    check("subgroup-loops", U32, &keys, declarations, &cases);
}
