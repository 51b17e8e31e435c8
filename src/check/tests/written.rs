//! Allocations that are written out, each with the changes that spoil it.
//!
//! The text is the machine IR's, and more: `t3@v1` says where a temporary is from this mention on; `+` marks what the
//! spiller added and `-` what it deleted; `copy v1=v0` gives the moves of the next instruction or edge, and `hoist`
//! those that an edge makes early.

use std::collections::BTreeMap;

use super::Case;
use crate::arena::Span;
use crate::mir::{self, Edge, Inst, Temp};
use crate::regalloc::{Allocation, Budget, Move, UNITS, Unit};

fn unit(register: &str) -> Unit {
    (0..UNITS as Unit).find(|&unit| crate::check::places::name(unit) == register).expect("a register")
}

fn read(text: &str) -> Case {
    let mut allocation = Allocation { sgprs: 20, vgprs: 8, ..Allocation::default() };
    let (mut plain, mut marks, mut mentions, mut homes) = (String::new(), Vec::new(), Vec::new(), BTreeMap::new());
    let (mut edge_moves, mut pending) = (Vec::new(), (Span::default(), false));
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let mut words: Vec<_> = line.split_whitespace().collect();
        match words[0] {
            "copy" | "hoist" => {
                let first = allocation.moves.len();
                allocation.moves.extend(words[1..].iter().filter_map(|word| word.split_once('=')).map(|(to, from)| {
                    Move { to: unit(to), from: unit(from), size: if to.starts_with('v') { 2 } else { 1 } }
                }));
                pending = (Span::new(first, allocation.moves.len()), words[0] == "hoist");
                continue;
            }
            "taken" | "next" => edge_moves.push(std::mem::take(&mut pending)),
            word if word.ends_with(':') || ["exit", "scratch", "wave_wide"].contains(&word) => {}
            mark => {
                allocation.before.push((Inst(marks.len() as u32), std::mem::take(&mut pending).0));
                marks.push(mark);
                words.retain(|&word| word != "+" && word != "-");
            }
        }
        for word in words {
            let (operand, register) = word.split_once('@').unwrap_or((word, ""));
            let number =
                operand.trim_start_matches('[').strip_prefix('t').and_then(|rest| rest.split([':', '.', ']']).next());
            if let Some(temp) = number.and_then(|number| number.parse().ok()).map(Temp) {
                homes.extend((!register.is_empty()).then(|| (temp, unit(register.trim_end_matches(']')))));
                mentions.push(homes.get(&temp).copied().unwrap_or(Unit::MAX));
            }
            plain.extend([operand, if register.ends_with(']') { "] " } else { " " }]);
        }
        plain.push('\n');
    }
    let mut program = mir::parse(&plain).expect("a program");
    assert_eq!(edge_moves.len(), program.edges.len(), "each edge must be written");
    allocation.edges.reset(edge_moves.len(), Default::default());
    for (edge, moves) in (0..).map(Edge).zip(edge_moves) {
        (allocation.edges[edge].moves, allocation.edges[edge].can_hoist) = moves;
    }
    let mut mentions = mentions.into_iter();
    let units =
        program.operands.iter().map(|operand| operand.temp().and_then(|_| mentions.next()).unwrap_or(Unit::MAX));
    allocation.units = units.collect();
    let mut original = program.clone();
    (original.wave_wide, original.scratch_bytes) = (0, 0);
    for (inst, mark) in (0..).map(Inst).zip(marks) {
        let shape = &mut program.insts.shape[inst];
        let operands = shape.first as usize..shape.uses().end as usize;
        if mark == "+" {
            shape.first = program.operands.len() as u32;
            program.operands.extend_from_within(operands.clone());
            allocation.units.extend_from_within(operands);
            original.delete(inst);
        } else if mark == "-" {
            program.delete(inst);
        }
    }
    Case { original, program, allocation, budget: Budget { sgprs: 20, vgprs: 8 } }
}

/// Each change is the good text, the bad text, and a part of the error.
fn assert_caught(text: &str, changes: &[(&str, &str, &str)]) {
    assert_eq!(read(text).check(), Ok(()));
    for (good, bad, cause) in changes {
        assert_eq!(text.matches(good).count(), 1, "{good}");
        let error = read(&text.replace(good, bad)).check().expect_err(bad).to_string();
        assert!(error.contains(cause), "{good:?} as {bad:?}: {error}");
    }
}

const STRAIGHT: &str = "
    b0:
        [t0:S32@s0 t1:S32@s1] t2:S32@s15 t3:V32@v0 = p_start
        t4:S128@s4 = s_load_b128 [t0 t1] null
        t5:V32@v1 = v_mov_b32 t3
        [t6:V32.early@v2 t7:V32@v3] null = v_mad_u64_u32 t3 t3 0
        copy v2=v3 v3=v2
        buffer_store_b64 t4 t3 0 [t7@v2 t6@v3] offen
        t8:V32.tied@v1 = buffer_atomic_add_u32 t4 off 0 t5 glc
        t9:V16@v4.h = v_cvt_f16_f32 t8
        t10:V16@v4 = v_add_f16 t9 t3.h
        t11:V32@v5 = p_pack t10 t9
        ds_store_b32 t3 t11";

#[test]
fn registers_must_suit_the_hardware() {
    assert_caught(
        STRAIGHT,
        &[
            ("@s15", "@s2", "t2 does not arrive in s2, in b0 at i0"),
            ("S128@s4", "S128@s6", "t4 is misaligned"),
            ("S128@s4", "S128@s20", "t4 is in s20, outside"),
            ("S128@s4", "S128@v4", "t4 is in v4, outside"),
            ("V32@v5", "V32@v8", "t11 is in v8, outside"),
            ("V32@v5", "V32@v5.h", "t11 is misaligned"),
            ("t7:V32@v3", "t7:V32@v4", "t7 is in v4, apart from its tuple"),
            ("early@v2 t7:V32@v3", "early@v0 t7:V32@v1", "t6 is early"),
            ("tied@v1", "tied@v6", "t8 is tied"),
            ("v2=v3 v3=v2", "v2=v3 v2=v1", "two moves write v2"),
            ("v2=v3 v3=v2", "v2=v3 v3=v9", "v9 cannot be copied"),
        ],
    );
    let error = Case { budget: Budget { sgprs: 20, vgprs: 7 }, ..read(STRAIGHT) }.check().unwrap_err();
    assert!(error.to_string().contains("past the budget"), "{error}");
}

#[test]
fn uses_must_find_their_values() {
    assert_caught(
        STRAIGHT,
        &[
            ("v2=v3 v3=v2", "v2=v3", "t6 is not in v3, which holds [t7], in b0 at i4: buffer_store_b64"),
            ("V16@v4 ", "V16@v4.h ", "t9 is not in v4.h"),
            ("V16@v4.h", "V16@v0.h", "t3 is not in v0.h"),
            ("t9:V16", "- t9:V16", "t9 is not in"),
            ("ds_store", "- ds_store", "an instruction with an effect is lost"),
        ],
    );
    assert_eq!(
        read(&STRAIGHT.replace("ds_store_b32 t3", "t12:V32@v6 = v_mov_b32 t3\nds_store_b32 t3@v6")).check(),
        Ok(())
    );
}

const DIVERGENT_IF: &str = "
    scratch 8
    wave_wide 1
    b0:
        [t0:S32@s0 t1:S32@s1] t2:S32@s15 t3:V32@v0 = p_start
        t4:S32@s2 = s_mov_b32 exec
        t5:V32@v1 = v_mov_b32 1
        t6:V32@v2 = v_mov_b32 2
        + p_spill t6 imm=4
        v_cmpx_lt_u32 7 t3
        hoist v3=v1
        taken logical b3 t5
        taken linear b3
        next b1
    b1:
        t7:V32@v1 = v_add_nc_u32 t2 t6
        t8:S32@s3 = s_or_saveexec_b32 -1
        + p_spill t2 imm=3
        exec = s_mov_b32 t8
        copy v3=v1
        next logical b4 t7
        next linear b2
    b2:
        next linear b3
    b3: t9:V32@v3
        exec = s_and_not1_b32 t4 exec
        t10:V32@v3 = v_add_nc_u32 t9 t2
        next b4 t10
    b4: t11:V32@v3
        next b5
    b5:
        exec = s_mov_b32 t4
        + t6@v2 = p_reload imm=4
        global_store_b64 t3 [t0 t1] [t6 t11]";

#[test]
fn each_bank_follows_its_own_graph() {
    assert_caught(
        DIVERGENT_IF,
        &[
            ("hoist v3=v1", "", "t9 is not in v3"),
            ("copy v3=v1", "", "t11 is not in v3"),
            ("hoist v3=v1", "hoist v3=v1 v2=v1", "t6 is not in v2, which holds [], in b1"),
            ("hoist v3=v1", "hoist v3=v1 s3=s2", "s2 cannot be copied to s3, on the edge from b0 to b3"),
            ("next linear b3", "copy s15=s0\nnext linear b3", "t2 is not in s15"),
            ("next linear b3", "copy v5=v0\nnext linear b3", "v0 cannot be copied"),
        ],
    );
    // Without hoisting, only the lanes that take the edge lose the register.
    assert_eq!(read(&DIVERGENT_IF.replace("hoist v3=v1", "copy v3=v1 v2=v1")).check(), Ok(()));
}

#[test]
fn vgprs_move_only_under_the_lanes_of_their_block() {
    assert_caught(
        DIVERGENT_IF,
        &[
            ("exec = s_mov_b32 t4", "+ p_spill t3\nexec = s_mov_b32 t4", "t3 is touched before exec is restored"),
            ("exec = s_and_not1", "copy v5=v0\nexec = s_and_not1", "before exec is restored, in b3"),
            ("next b5", "copy v5=v0\nnext b5", "before exec is restored, on the edge from b4 to b5"),
            ("+ p_spill t2 imm=3", "+ p_spill t7", "t7 is touched while all lanes are switched on"),
            ("hoist v3=v1", "+ p_spill t3\nhoist v3=v1", "code follows the instruction that splits the lanes of b0"),
        ],
    );
}

#[test]
fn slots_must_exist_and_hold_the_value() {
    assert_caught(
        DIVERGENT_IF,
        &[
            ("+ p_spill t6 imm=4", "", "t6 is not in v2"),
            ("+ t6@v2 = p_reload imm=4", "+ t6@v2 = p_reload", "t6 is not in v2"),
            ("next b4 t10", "+ p_spill t10 imm=4\nnext b4 t10", "t6 is not in v2"),
            ("t6 imm=4", "t6 imm=8", "outside 0..8"),
            ("t6 imm=4", "t6 imm=2", "misaligned"),
            ("t2 imm=3", "t2 imm=32", "outside 0..32"),
            ("t2 imm=3", "t2 imm=-1", "no VGPRs take SGPRs to scratch memory"),
        ],
    );
    assert_caught(
        "scratch 12
        wave_wide 3
        b0:
            [t0:S32@s0 t1:S32@s1] t2:S32@s15 t3:V32@v0 = p_start
            t4:S64@s2 = s_load_b64 [t0 t1] null
            + p_spill t4 imm=-1
            + p_spill t2 imm=31
            + p_spill t3 imm=8
            + t4@s4 = p_reload imm=-1
            global_store_b32 t3 t4 t3",
        &[
            ("imm=8", "imm=4", "SGPRs and VGPRs share a slot"),
            ("imm=31", "imm=32", "outside 0..32"),
            ("p_spill t2 imm=31", "p_spill t2 imm=-5", "t4 is not in s5, which holds [t2]"),
        ],
    );
}

const DIVERGENT_LOOP: &str = "
    scratch 8
    wave_wide 1
    b0:
        [t0:S32@s0 t1:S32@s1] t2:S32@s15 t3:V32@v0 = p_start
        t4:S32@s2 = s_mov_b32 exec
        [t5:S32@s4 t6:S32@s5] = s_load_b64 [t0 t1] null imm=8
        t7:S32@s6 = s_add_i32 t2 1
        - t8:V32 = v_mov_b32 5
        + t8@v1 = v_mov_b32 5
        + p_spill t8
        t9:S32@s7 = p_undef
        next b1 t5 t8
    b1: t10:S32@s4 t11:V32
        + t11@v1 = p_reload
        t12:V32@v2 = v_add_nc_u32 t10 t11
        t9 = s_or_b32 t9 exec
        + p_spill t9
        v_cmpx_lt_u32 t12 t3
        taken logical b3
        taken linear b3
        next b2
    b2:
        + t12 = v_add_nc_u32 t10 t11
        t13:S32@s8 = s_add_u32 t10 1
        + t6@s9 = s_load_b32 [t0 t1] null imm=12
        t14:S32@s8 = s_addc_u32 t13 t6
        + p_spill t12
        copy s4=s8
        taken b1 t14 t12
    b3:
        exec = s_mov_b32 t4
        + t9@s3 = p_reload
        t15:V32@v2 = v_cndmask_b32 t7 t12 t9
        ds_store_b32 t3 t15";

#[test]
fn a_new_turn_makes_old_copies_stale() {
    assert_caught(
        DIVERGENT_LOOP,
        &[
            ("copy s4=s8", "", "t10 is not in s4"),
            ("+ p_spill t12", "", "t11 is not in v1"),
            ("+ t8@v1 = v_mov_b32 5", "", "t8 is in no register"),
            ("t9 = s_or_b32 t9 exec\n        + p_spill t9", "+ p_spill t9\nt9 = s_or_b32 t9 exec", "t9 is not in s3"),
            ("t6@s9", "t6@s6", "t7 is not in s6"),
        ],
    );
}

#[test]
fn only_what_cannot_differ_is_recomputed() {
    assert_caught(
        DIVERGENT_LOOP,
        &[
            ("@v1 = v_mov_b32 5", "@v1 = v_mov_b32 6", "t8 is recomputed in another way"),
            ("imm=12", "imm=8", "t6 is recomputed in another way"),
            ("+ p_spill t12", "+ t7 = s_add_i32 t2 1\n+ t4 = s_mov_b32 exec", "t4 depends on more than its sources"),
            ("+ t9@s3 = p_reload", "+ t9@s3 = s_or_b32 t9 exec", "t9 changes"),
            ("t15:V32", "+ t12 = v_add_nc_u32 t10 t11\nt15:V32", "t10 has changed since some lanes computed t12"),
            ("t14:S32", "+ t7 = s_add_i32 t2 1\nt14:S32", "SCC has been clobbered or not set, in b2"),
            ("t13:S32", "- t13:S32", "SCC has been clobbered or not set, in b2"),
        ],
    );
}
