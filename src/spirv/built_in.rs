//! The built-in inputs of a compute shader.

use spirv::BuiltIn;

use super::Translator;
use super::values::Scalars;
use crate::Result;
use crate::error::error;
use crate::ir::{Access, AccessFlags, Input, Op, Space, Type, Value};
use crate::object::ArgumentKind;

const GROUP_IDS: [Input; 3] = [Input::GroupX, Input::GroupY, Input::GroupZ];

impl Translator<'_> {
    pub(super) fn built_in(&mut self, number: u32) -> Result<Scalars> {
        use BuiltIn::*;
        let env = self.b.env;
        let built_in = BuiltIn::from_u32(number).ok_or_else(|| error!(Unsupported, "built-in {number}"))?;
        let single = match built_in {
            LocalInvocationId | WorkgroupId | GlobalInvocationId | NumWorkgroups | WorkgroupSize => {
                return Ok((0..3).map(|axis| self.coordinate(built_in, axis)).collect());
            }
            SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask => {
                let mask = self.lane_mask(built_in);
                return Ok(self.mask_to_vector(mask));
            }
            LocalInvocationIndex => self.b.local_index(),
            SubgroupSize => self.b.int(env.lanes),
            NumSubgroups => self.b.int(env.invocations().div_ceil(env.lanes)),
            SubgroupId => self.b.wave_index(),
            SubgroupLocalInvocationId => self.b.lane(),
            DeviceIndex => self.b.int(0),
            _ => return Err(error!(Unsupported, "built-in {built_in:?}")),
        };
        Ok(Scalars::from_iter([single]))
    }

    fn coordinate(&mut self, built_in: BuiltIn, axis: usize) -> Value {
        let size = self.b.env.workgroup[axis];
        match built_in {
            BuiltIn::LocalInvocationId => self.b.local_id(axis),
            BuiltIn::WorkgroupId => self.b.input(GROUP_IDS[axis]),
            BuiltIn::WorkgroupSize => self.b.int(size),
            BuiltIn::NumWorkgroups => {
                let offset = self.argument(ArgumentKind::GroupCount, 12) + 4 * axis as u32;
                let access = Access::new(Space::Global, offset, 4, AccessFlags::READ_ONLY | AccessFlags::ARGUMENT);
                let arguments = self.b.input(Input::Arguments);
                self.b.load(Type::B32, arguments, Value::NONE, access)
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
