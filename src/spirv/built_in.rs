//! The built-in inputs that a wave is started with, or can compute.

use spirv::BuiltIn;

use super::Translator;
use super::values::Scalars;
use crate::Result;
use crate::error::error;
use crate::ir::{Input, Op, Relation, Type, Value};
use crate::isa::Generation;
use crate::object::{ArgumentKind, FragmentFlags, Stage};

const POSITION: [Input; 4] = [Input::PositionX, Input::PositionY, Input::PositionZ, Input::PositionW];
const GROUP_IDS: [Input; 3] = [Input::GroupX, Input::GroupY, Input::GroupZ];

impl Translator<'_> {
    pub(super) fn built_in(&mut self, number: u32) -> Result<Scalars> {
        use BuiltIn::*;
        let env = self.b.env;
        let built_in = BuiltIn::from_u32(number).ok_or_else(|| error!(Unsupported, "built-in {number}"))?;
        let single = match (built_in, env.stage) {
            (LocalInvocationId | WorkgroupId | GlobalInvocationId | NumWorkgroups | WorkgroupSize, Stage::Compute) => {
                return Ok((0..3).map(|axis| self.coordinate(built_in, axis)).collect());
            }
            (SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask, _) => {
                let mask = self.lane_mask(built_in);
                return Ok(self.mask_to_vector(mask));
            }
            (LocalInvocationIndex, Stage::Compute) => self.b.local_index(),
            (NumSubgroups, Stage::Compute) => self.b.int(env.invocations().div_ceil(env.lanes)),
            (SubgroupId, Stage::Compute) => self.b.wave_index(),
            (SubgroupSize, _) => self.b.int(env.lanes),
            (SubgroupLocalInvocationId, _) => self.b.lane(),
            (DeviceIndex, _) => self.b.int(0),
            (ViewIndex, Stage::Vertex | Stage::Fragment) => self.b.input(Input::ViewIndex),
            (VertexIndex | InstanceIndex, Stage::Vertex) => self.vertex_index(built_in == InstanceIndex),
            (BaseVertex, Stage::Vertex) => self.b.input(Input::BaseVertex),
            (BaseInstance, Stage::Vertex) => self.b.input(Input::BaseInstance),
            (DrawIndex, Stage::Vertex) => self.b.input(Input::DrawIndex),
            (FragCoord | SamplePosition, Stage::Fragment) => {
                let [x, y, z, w] = POSITION.map(|input| self.b.input(input));
                return Ok(match built_in {
                    FragCoord => Scalars::from_iter([x, y, z, self.b.unary(Op::Rcp, w)]),
                    _ => Scalars::from_iter([x, y].map(|along| self.b.unary(Op::Fract, along))),
                });
            }
            (FrontFacing, Stage::Fragment) => {
                let side = self.b.input(Input::FrontFace);
                self.b.compare_with_float(Relation::GT, side, 0.0)
            }
            (HelperInvocation, Stage::Fragment) => self.is_helper()?,
            (Layer, Stage::Fragment) => self.layer(),
            (SampleId, Stage::Fragment) => self.sample_id(),
            (SampleMask, Stage::Fragment) => {
                let (coverage, one, sample) = (self.b.input(Input::Coverage), self.b.int(1), self.sample_id());
                let own = self.b.binary(Op::Shl, one, sample);
                let per_sample = self.kernel.graphics.fragment.flags.contains(FragmentFlags::PER_SAMPLE);
                if per_sample { self.b.binary(Op::And, coverage, own) } else { coverage }
            }
            _ => return Err(error!(Unsupported, "built-in {built_in:?} in a {} shader", env.stage.name())),
        };
        Ok(Scalars::from_iter([single]))
    }

    pub(super) fn layer(&mut self) -> Value {
        let ancillary = self.b.input(Input::Ancillary);
        self.b.bit_field(ancillary, 16, if self.b.env.generation == Generation::Rdna4 { 14 } else { 13 }, false)
    }

    fn sample_id(&mut self) -> Value {
        let ancillary = self.b.input(Input::Ancillary);
        self.b.bit_field(ancillary, 8, 4, false)
    }

    fn coordinate(&mut self, built_in: BuiltIn, axis: usize) -> Value {
        let size = self.b.env.workgroup[axis];
        match built_in {
            BuiltIn::LocalInvocationId => self.b.local_id(axis),
            BuiltIn::WorkgroupId => self.b.input(GROUP_IDS[axis]),
            BuiltIn::WorkgroupSize => self.b.int(size),
            BuiltIn::NumWorkgroups => {
                let counts = self.argument_address(ArgumentKind::GroupCount, 12);
                self.load_launch_data(counts, Type::B32, 4 * axis as u32)
            }
            _ => {
                let group = self.b.input(GROUP_IDS[axis]);
                let (first, local) = (self.b.with_constant(Op::Mul, group, size.into()), self.b.local_id(axis));
                self.b.binary(Op::Add, first, local)
            }
        }
    }

    fn lane_mask(&mut self, built_in: BuiltIn) -> Value {
        let (from_lane_zero, inverted) = match built_in {
            BuiltIn::SubgroupEqMask => (1, false),
            BuiltIn::SubgroupGeMask => (!0, false),
            BuiltIn::SubgroupGtMask => (!1, false),
            BuiltIn::SubgroupLtMask => (!0, true),
            _ => (!1, true),
        };
        let lanes = self.b.env.lanes;
        let (pattern, lane) = (self.b.constant(Type::of_width(lanes), from_lane_zero), self.b.lane());
        let mask = self.b.binary(Op::Shl, pattern, lane);
        let mask = if inverted { self.b.not(mask) } else { mask };
        self.b.resize(mask, lanes, false, Type::B64)
    }

    pub(super) fn mask_to_vector(&mut self, mask: Value) -> Scalars {
        let ((low, high), zero) = (self.b.halves(mask), self.b.int(0));
        Scalars::from_iter([low, high, zero, zero])
    }
}
