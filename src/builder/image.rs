//! Accesses to images, and the arithmetic of their coordinates.

use super::{Builder, NONE, numbering};
use crate::ir::{ImageAccess, ImageFlags, ImageKind, Op, Relation, Space, Type, Value, cube};

impl Builder {
    /// One argument that stands for several values.
    pub fn list(&mut self, members: &[Value]) -> Value {
        match *members {
            [] => NONE,
            [only] => only,
            [a, b] => self.op(Op::List, Type::Void, [a, b, NONE], 0),
            [a, b, ref rest @ ..] => {
                let rest = self.list(rest);
                self.op(Op::List, Type::Void, [a, b, rest], 0)
            }
        }
    }

    /// A new list, if the equal one stands in a loop that has ended: only its members can be latched.
    pub(super) fn list_outside_loops(&mut self, args: [Value; 3]) -> Option<Value> {
        let equal =
            self.scoped.find(&self.func, numbering::hash(Op::List, args, 0), (Op::List, Type::Void, args, 0))?;
        let &(start, end) = self.ended_loops.get(self.ended_loops.partition_point(|&(_, end)| end < equal))?;
        (start < equal).then(|| self.place_unless_fresh(Op::List, Type::Void, args, 0, end))
    }

    /// The arguments are the descriptor, the sampler (whole, or a list of dwords) or the list of data, and the list of addresses.
    pub fn image(&mut self, args: [Value; 3], access: ImageAccess) -> Value {
        if matches!(access.kind, ImageKind::Store | ImageKind::Atomic(_)) {
            let value = self.place(Op::ImageWrite, Type::Void, args, access.imm());
            self.clobber(Space::Buffer);
            value
        } else if access.flags.contains(ImageFlags::READ_ONLY) {
            self.place_unless_fresh(Op::ImageRead, Type::Void, args, access.imm(), NONE)
        } else {
            self.place(Op::ImageRead, Type::Void, args, access.imm())
        }
    }

    pub fn channel(&mut self, access: Value, index: usize) -> Value {
        self.op(Op::Channel, Type::B32, [access, NONE, NONE], index as u64)
    }

    pub fn derivative(&mut self, value: Value, imm: u64) -> Value {
        self.in_32_bits([value], |builder, [value]| builder.op(Op::Derivative, Type::B32, [value, NONE, NONE], imm))
    }

    /// Turns a direction into s, t and the face, and each of its gradients into those of s and t.
    pub fn project_on_cube(&mut self, direction: [Value; 3], gradients: &mut [[Value; 3]]) -> [Value; 3] {
        let [face, s, t, major] =
            [cube::FACE, cube::S, cube::T, cube::MAJOR].map(|part| self.op(Op::Cube, Type::B32, direction, part));
        let magnitude = self.unary(Op::FAbs, major);
        let scale = self.unary(Op::Rcp, magnitude);
        for gradient in gradients {
            let [along_s, along_t, outwards] = self.along_face(*gradient, face, major);
            let shrinks = self.binary(Op::FMul, outwards, scale);
            let shrinks = self.with_float(Op::FMul, shrinks, -2.0);
            // The quotient rule, for `s / |major|`.
            for (index, (along, coordinate)) in [(along_s, s), (along_t, t)].into_iter().enumerate() {
                let change = self.fma(coordinate, shrinks, along);
                gradient[index] = self.binary(Op::FMul, change, scale);
            }
        }
        // The hardware's faces span 1 to 2.
        let centre = self.float(Type::B32, 1.5);
        [self.fma(s, scale, centre), self.fma(t, scale, centre), face]
    }

    /// A vector's parts along a face's s and t, and along its outward normal, by Vulkan's table of cube faces.
    fn along_face(&mut self, [x, y, z]: [Value; 3], face: Value, major: Value) -> [Value; 3] {
        let [on_x, on_z] = [(Relation::LT, 2.0), (Relation::GE, 4.0)]
            .map(|(relation, first)| self.compare_with_float(relation, face, first));
        let is_negative = self.compare_with_float(Relation::LT, major, 0.0);
        let [signed_x, signed_y, signed_z] = [x, y, z].map(|part| {
            let negated = self.unary(Op::FNeg, part);
            self.select(is_negative, negated, part)
        });
        let [down, backwards] = [y, signed_z].map(|part| self.unary(Op::FNeg, part));
        [[backwards, x, signed_x], [down, signed_z, down], [signed_x, signed_y, signed_z]].map(
            |[for_x, for_y, for_z]| {
                let other = self.select(on_z, for_z, for_y);
                self.select(on_x, for_x, other)
            },
        )
    }
}
