//! Fragment shaders: whole-quad mode, interpolation, derivatives and discards.
//!
//! The helpers are switched on at the start, and are lanes like any other from then on. A mask tells which lanes are
//! live. Once nothing needs whole quads any more, the helpers may leave for good.

use super::Selector;
use super::boolean::{AND, AND_NOT, MOVE};
use super::cross_lane::ALL_ROWS;
use super::source::Source;
use crate::ir::{Attribute, Op as Ir, Space, Traits, Value, WITH_HELPERS, derivative};
use crate::isa::{Mods, Op, Reg};
use crate::mir::{Class, Operand, OperandFlags};
use crate::object::{FragmentFlags, Meaning, Varying};
use crate::opt::{Shader, Spread};

const NONE: Value = Value::NONE;
const WHOLE_QUADS: [Op; 2] = [Op::s_wqm_b32, Op::s_wqm_b64];

#[derive(Clone, Copy, Default)]
pub struct Quads {
    /// The last instruction that needs helpers, or `NONE`.
    last_need: Value,
    /// The helpers leave just before this position, or `NONE`.
    pub departure: Value,
    /// The last of those that reads its neighbours in the quad, or `NONE`.
    last_derivative: Value,
    /// The lanes that are no helpers, while there are any.
    live: Option<Operand>,
    pub discards: bool,
}

impl Quads {
    /// Also lists the attributes that are read.
    fn survey(shader: &Shader, varyings: &mut Vec<Varying>, interpolates_in_quads: bool) -> Self {
        let func = &shader.func;
        let last = Value(shader.end.0 - 1);
        // The block that discarded lanes leave is gone if none does.
        let has_exit = func.op[last] == Ir::End && func.op[func.regions[func.region(last)].start] == Ir::Block;
        let mut quads = Self { discards: func.op[last] != Ir::Export, ..Self::default() };
        let (mut depth, mut last_slow) = (0, NONE);
        for value in shader.positions() {
            let op = func.op[value];
            if quads.departure == NONE && depth == usize::from(has_exit) && op != Ir::Phi {
                quads.departure = value;
            }
            let reads_quad = match op {
                Ir::Interpolate | Ir::Parameter => {
                    let Attribute { meaning, component, flat, .. } = Attribute::from_imm(func.imm[value]);
                    match varyings.iter_mut().find(|varying| varying.meaning == meaning) {
                        Some(known) => known.components |= 1 << component,
                        None => varyings.push(Varying { meaning, components: 1 << component, flat }),
                    }
                    interpolates_in_quads
                }
                Ir::Derivative | Ir::QuadRead => true,
                Ir::ImageRead => func.image_access(value).needs_quads(),
                _ => false,
            };
            let sees_lanes = matches!(op, Ir::Ballot | Ir::Elect | Ir::Shuffle | Ir::ShuffleXor | Ir::Scan)
                || op == Ir::ReadFirst && func.imm[value] == WITH_HELPERS;
            if reads_quad || sees_lanes {
                quads.last_derivative = if reads_quad { value } else { quads.last_derivative };
                (quads.last_need, quads.departure) = (value, NONE);
            } else if matches!(op, Ir::ImageRead | Ir::Loop)
                || op == Ir::Load
                    && shader.spread(value) == Spread::Divergent
                    && func.access(value).space != Space::Private
            {
                last_slow = value;
            }
            if op.is(Traits::MARKER) {
                depth = depth + usize::from(matches!(op, Ir::If | Ir::Block | Ir::Loop)) - usize::from(op == Ir::End);
            }
        }
        varyings.sort_unstable_by_key(|varying| (varying.meaning == Meaning::PrimitiveId, varying.meaning));
        // The hardware ignores what helpers export, so they can stay if they cost nothing.
        if quads.last_need == NONE || !quads.discards && last_slow < quads.departure {
            quads.departure = NONE;
        }
        quads
    }
}

impl Selector<'_> {
    pub(super) fn start_quads(&mut self, primitive_mask: Operand) {
        self.quads = Quads::survey(
            self.shader,
            &mut self.kernel.graphics.varyings,
            Op::lds_param_load.exists_on(self.env.generation),
        );
        self.kernel.graphics.fragment.flags.set(FragmentFlags::DISCARDS, self.quads.discards);
        if self.quads.last_need != NONE {
            self.quads.live = Some(self.mask_op(MOVE, &[Operand::EXEC]));
            self.set_exec(WHOLE_QUADS, &[Operand::EXEC]);
        }
        if !self.kernel.graphics.varyings.is_empty() {
            self.push(Op::s_mov_b32, Mods::default(), &[Operand::fixed(Reg::M0)], &[primitive_mask]);
        }
    }

    pub(super) fn drop_helpers(&mut self, position: Value) {
        self.stretch = Value(position.0 - 1);
        let live = self.quads.live.take().expect("the helpers are on");
        if self.flow.has_lanes {
            self.set_exec(AND, &[Operand::EXEC, live]);
            self.flow.exec = None;
            self.leave_shader_if_empty(position);
        }
    }

    /// Whether the lanes that leave the shader here had better stay as helpers: derivatives are still to come, and
    /// no loop counts on their leaving.
    pub(super) fn discard_demotes(&self, jump: Value) -> bool {
        let condition = self.func.args[jump][0];
        jump < self.quads.last_derivative
            && !self.env.must_terminate
            && self.func.regions[self.func.region(jump)].end.next() == self.shader.end
            && self.flow.loop_depth == 0
            && self.shader.spread(condition) == Spread::Divergent
            && self.func.op[condition] != Ir::Demote
    }

    /// Defines `result` as the lanes that are of no further use.
    pub(super) fn demote(&mut self, result: Value, condition: Value) {
        let useless = match self.quads.live {
            None => self.mask(condition),
            Some(live) => {
                let mut demoted = Operand::EXEC;
                if self.source(condition) != Operand::ONES.into() {
                    demoted = self.temp(self.mask_class());
                    self.lanes_where(condition, true, &[demoted]);
                }
                self.push(self.for_wave(AND_NOT), Mods::default(), &[live], &[live, demoted]);
                Source { negated: true, ..self.mask_op(WHOLE_QUADS, &[live]).into() }
            }
        };
        self.set(result, useless);
    }

    pub(super) fn quad_operation(&mut self, value: Value) {
        let ([a, b, _], imm) = (self.func.args[value], self.func.imm[value]);
        let result = match self.func.op[value] {
            Ir::Demote => return self.demote(value, a),
            Ir::IsLive => self.quads.live.map_or(Operand::ONES, |live| self.mask_op(MOVE, &[live])),
            Ir::Derivative => {
                // Each lane's neighbours on either side, as four selectors of two bits.
                let (from, to) = match (imm & derivative::ALONG_Y != 0, imm & derivative::FINE != 0) {
                    (false, false) => (0b00_00_00_00, 0b01_01_01_01),
                    (true, false) => (0b00_00_00_00, 0b10_10_10_10),
                    (false, true) => (0b10_10_00_00, 0b11_11_01_01),
                    (true, true) => (0b01_00_01_00, 0b11_10_11_10),
                };
                let source = self.bits(a);
                let source = self.in_vgpr(source);
                let before = self.read_in_quad(source, from);
                self.vector_with(Op::v_sub_f32, Mods::dpp(to, ALL_ROWS), &[source.into(), before.into()])
            }
            _ if !Op::lds_param_load.exists_on(self.env.generation) => self.interpolate_from_lds(value),
            Ir::Parameter => {
                let attribute = Attribute::from_imm(imm);
                let plane = self.load_parameter(attribute);
                self.read_in_quad(plane, u32::from(attribute.vertex) * 0b01_01_01_01)
            }
            _ => {
                let plane = self.load_parameter(Attribute::from_imm(imm)).into();
                let partial = self.vector(Op::v_interp_p10_f32, &[plane, self.source(a), plane]);
                self.vector(Op::v_interp_p2_f32, &[plane, self.source(b), partial.into()])
            }
        };
        self.set(value, result);
    }

    pub(super) fn read_in_quad(&mut self, source: Operand, selectors: u32) -> Operand {
        self.vector_with(Op::v_mov_b32, Mods::dpp(selectors, ALL_ROWS), &[source.into()])
    }

    /// RDNA2's way, in which each lane reads LDS for itself.
    fn interpolate_from_lds(&mut self, value: Value) -> Operand {
        let (attribute, result) = (Attribute::from_imm(self.func.imm[value]), self.temp(Class::V32));
        let mut mods = Mods { imm: self.parameter_of(attribute), ..Mods::default() };
        if self.func.op[value] == Ir::Parameter {
            mods.imm |= [2, 0, 1][usize::from(attribute.vertex)] << 8;
            self.push(Op::v_interp_mov_f32, mods, &[result], &[]);
            return result;
        }
        let [i, j] = [0, 1].map(|index| {
            let source = self.bits(self.func.args[value][index]);
            self.in_vgpr(source)
        });
        let partial = self.temp(Class::V32);
        self.push(Op::v_interp_p1_f32, mods, &[partial], &[i]);
        self.push(Op::v_interp_p2_plain, mods, &[result.with(OperandFlags::TIED)], &[j, partial]);
        result
    }

    fn parameter_of(&self, Attribute { meaning, component, .. }: Attribute) -> i32 {
        let index = self.kernel.graphics.varyings.iter().take_while(|varying| varying.meaning != meaning).count();
        4 * index as i32 + i32::from(component)
    }

    /// The first three lanes of each quad get the attribute's plane.
    fn load_parameter(&mut self, attribute: Attribute) -> Operand {
        let (plane, imm) = (self.temp(Class::V32), self.parameter_of(attribute));
        self.push(Op::lds_param_load, Mods { imm, ..Mods::default() }, &[plane], &[]);
        plane
    }
}
