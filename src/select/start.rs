//! The registers that a wave is started with.

use arrayvec::ArrayVec;

use super::Selector;
use super::boolean::MOVE;
use super::source::Source;
use crate::arena::Handle;
use crate::ir::{Input, Op as Ir, Value};
use crate::isa::{Features, Mods, Op, Reg};
use crate::mir::{Class, Operand};
use crate::object::{PADDED_USER_SGPRS, PixelInputs, Stage, UserData, VertexInputs, user_sgprs};

const NONE: Value = Value::NONE;

/// In the order of their VGPRs.
const PIXEL_INPUTS: [(PixelInputs, &[Input]); 14] = [
    (PixelInputs::PERSPECTIVE_SAMPLE, &[Input::SampleI, Input::SampleJ]),
    (PixelInputs::PERSPECTIVE_CENTER, &[Input::CenterI, Input::CenterJ]),
    (PixelInputs::PERSPECTIVE_CENTROID, &[Input::CentroidI, Input::CentroidJ]),
    (PixelInputs::LINEAR_SAMPLE, &[Input::LinearSampleI, Input::LinearSampleJ]),
    (PixelInputs::LINEAR_CENTER, &[Input::LinearCenterI, Input::LinearCenterJ]),
    (PixelInputs::LINEAR_CENTROID, &[Input::LinearCentroidI, Input::LinearCentroidJ]),
    (PixelInputs::POSITION_X, &[Input::PositionX]),
    (PixelInputs::POSITION_Y, &[Input::PositionY]),
    (PixelInputs::POSITION_Z, &[Input::PositionZ]),
    (PixelInputs::POSITION_W, &[Input::PositionW]),
    (PixelInputs::FRONT_FACE, &[Input::FrontFace]),
    (PixelInputs::ANCILLARY, &[Input::Ancillary]),
    (PixelInputs::SAMPLE_COVERAGE, &[Input::Coverage]),
    (PixelInputs::POSITION_FIXED, &[Input::Pixel]),
];

struct Start {
    /// The value of each input that is read.
    inputs: [Value; Input::ALL.len()],
    defs: ArrayVec<Operand, 64>,
}

impl Start {
    fn of(&self, input: Input) -> Value {
        self.inputs[input as usize]
    }
}

impl Selector<'_> {
    /// Defines the constants and the inputs.
    pub(super) fn start(&mut self) {
        let func = self.func;
        let mut start = Start { inputs: [NONE; Input::ALL.len()], defs: ArrayVec::new() };
        for value in self.shader.leading_values().chain((self.shader.end.index()..func.len()).map(Value::new)) {
            match func.op[value] {
                Ir::Const => self.sources[value.index()] = Source::constant_pair(func.ty[value], func.imm[value]),
                Ir::Input if self.shader.uses[value] != 0 => start.inputs[func.imm[value] as usize] = value,
                _ => {}
            }
        }
        let primitive_mask = match self.env.stage {
            Stage::Compute => self.compute_inputs(&mut start),
            Stage::Vertex => self.vertex_inputs(&mut start),
            Stage::Fragment => self.fragment_inputs(&mut start),
        };
        self.sources[0] = [Source::UNDEFINED; 2];
        self.push(Op::p_start, Mods::default(), &start.defs, &[]);
        if self.env.stage == Stage::Vertex {
            // The hardware leaves `exec` undefined here.
            self.push(self.for_wave(MOVE), Mods::default(), &[Operand::EXEC], &[Operand::ONES]);
            self.flow.exec = Some(Operand::ONES);
        }
        if self.env.generation.has(Features::GROUP_IDS_IN_TTMP) {
            self.read_group_ids(&start);
        }
        primitive_mask.into_iter().for_each(|mask| self.start_quads(mask));
        if start.of(Input::Tables) != NONE {
            let address = self.define_pair(start.of(Input::Tables), Class::S32);
            self.push(Op::p_data_address, Mods::default(), &address, &[]);
        }
    }

    /// Without a value, the register is only claimed.
    fn arrive(&mut self, start: &mut Start, value: Value, reg: Reg) -> Operand {
        let def = self.define(value, if reg.is_vgpr() { Class::V32 } else { self.scalar_class(value) });
        start.defs.push(def);
        self.program.arrivals.push(reg);
        def
    }

    fn arguments_arrive(&mut self, start: &mut Start, sgpr: u16) {
        start.defs.extend(self.define_pair(start.of(Input::Arguments), Class::S32));
        self.program.arrivals.extend([sgpr, sgpr + 1].map(Reg::sgpr));
    }

    fn compute_inputs(&mut self, start: &mut Start) -> Option<Operand> {
        let group_ids = [Input::GroupX, Input::GroupY, Input::GroupZ].map(|input| start.of(input));
        self.kernel.workgroup_ids = [true, group_ids[1] != NONE, group_ids[2] != NONE];
        self.kernel.workitem_dimensions =
            self.env.workgroup.iter().rposition(|&size| size > 1).map_or(1, |axis| axis as u8 + 1);
        self.arguments_arrive(start, 0);
        let generation = self.env.generation;
        if !generation.has(Features::GROUP_IDS_IN_TTMP) {
            let enabled = group_ids.into_iter().zip(self.kernel.workgroup_ids).filter(|&(_, enabled)| enabled);
            enabled
                .zip(user_sgprs(generation)..)
                .for_each(|((id, _), sgpr)| _ = self.arrive(start, id, Reg::sgpr(sgpr)));
        }
        let vgprs = if generation.has(Features::PACKED_LOCAL_IDS) { 1 } else { self.kernel.workitem_dimensions.into() };
        for (vgpr, input) in (0..vgprs).zip([Input::LocalIds, Input::LocalY, Input::LocalZ]) {
            self.arrive(start, start.of(input), Reg::vgpr(vgpr));
        }
        None
    }

    fn read_group_ids(&mut self, start: &Start) {
        for (input, op, uses) in [
            (Input::GroupX, Op::s_mov_b32, &[Operand::fixed(Reg::TTMP9)][..]),
            (Input::GroupY, Op::s_pack_ll_b32_b16, &[Operand::fixed(Reg::TTMP7), Operand::ZERO]),
            (Input::GroupZ, Op::s_pack_hh_b32_b16, &[Operand::fixed(Reg::TTMP7), Operand::ZERO]),
        ] {
            if start.of(input) != NONE {
                let id = self.define(start.of(input), Class::S32);
                self.push(op, Mods::default(), &[id], uses);
            }
        }
    }

    /// Returns the SGPR after the last.
    fn user_data(&mut self, start: &mut Start) -> Reg {
        let (shader, first) = (self.shader, self.env.stage.first_user_sgpr());
        let dwords = |value: Value| shader.func.ty[value].bits() / 32;
        let wide = shader.preloaded.partition_point(|entry| dwords(entry.value) > 1);
        let has_address = start.of(Input::Arguments) != NONE;
        if has_address {
            let before: u32 = shader.preloaded[..wide].iter().map(|entry| dwords(entry.value)).sum();
            self.arguments_arrive(start, first + before as u16);
        }
        let next = |this: &Self| Reg::sgpr(first + this.kernel.graphics.user_data.len() as u16);
        for (entries, precedes_address) in
            [(&shader.preloaded[..wide], has_address), (&shader.preloaded[wide..], false)]
        {
            for entry in entries {
                self.arrive(start, entry.value, next(self));
                let words = (entry.dword..).take(dwords(entry.value) as usize);
                self.kernel.graphics.user_data.extend(words.map(UserData::Argument));
            }
            if precedes_address {
                self.kernel.graphics.user_data.extend([UserData::ArgumentsLow, UserData::ArgumentsHigh]);
            }
        }
        for (input, data) in [
            (Input::BaseVertex, UserData::BaseVertex),
            (Input::BaseInstance, UserData::BaseInstance),
            (Input::DrawIndex, UserData::DrawIndex),
            (Input::ViewIndex, UserData::ViewIndex),
        ] {
            if start.of(input) != NONE {
                self.arrive(start, start.of(input), next(self));
                self.kernel.graphics.user_data.push(data);
            }
        }
        if !self.env.generation.has(Features::SCRATCH_IS_SET_UP) {
            self.kernel.graphics.user_data.extend([UserData::ScratchLow, UserData::ScratchHigh]);
        }
        if self.env.stage == Stage::Fragment
            && self.env.lanes == 32
            && self.env.generation.has(Features::FEW_SGPRS_HAZARD)
        {
            let user_data = &mut self.kernel.graphics.user_data;
            user_data.resize(user_data.len().max(PADDED_USER_SGPRS.into()), UserData::Unused);
        }
        next(self)
    }

    fn vertex_inputs(&mut self, start: &mut Start) -> Option<Operand> {
        self.user_data(start);
        let state = &mut self.kernel.graphics.vertex;
        state.reads_instance = start.of(Input::InstanceId) != NONE;
        state.reads_primitive_id = start.of(Input::PrimitiveId) != NONE;
        let VertexInputs { primitive_id, vertex, instance, .. } = VertexInputs::of(self.env.generation);
        for (input, reg) in [
            (Input::GroupInfo, Reg::sgpr(2)),
            (Input::WaveInfo, Reg::sgpr(3)),
            (Input::RingOffset, Reg::sgpr(5)),
            (Input::Primitive, Reg::vgpr(0)),
            (Input::PrimitiveId, Reg::vgpr(primitive_id)),
            (Input::VertexId, Reg::vgpr(vertex)),
            (Input::InstanceId, Reg::vgpr(instance)),
        ] {
            if start.of(input) != NONE || input == Input::VertexId {
                self.arrive(start, start.of(input), reg);
            }
        }
        None
    }

    /// Returns the primitive mask.
    fn fragment_inputs(&mut self, start: &mut Start) -> Option<Operand> {
        let after_user_data = self.user_data(start);
        let is_read = |(_, inputs): &(PixelInputs, &[Input])| inputs.iter().any(|&input| start.of(input) != NONE);
        let mut enabled: PixelInputs = PIXEL_INPUTS.into_iter().filter(is_read).map(|(flag, _)| flag).collect();
        // The hardware hangs without any barycentrics, and computes w only along with perspective ones.
        let perspective =
            PixelInputs::PERSPECTIVE_SAMPLE | PixelInputs::PERSPECTIVE_CENTER | PixelInputs::PERSPECTIVE_CENTROID;
        if !enabled.intersects(if enabled.contains(PixelInputs::POSITION_W) { perspective } else { PixelInputs::PAIRS })
        {
            enabled |= PixelInputs::PERSPECTIVE_CENTER;
        }
        self.kernel.graphics.fragment.inputs = enabled;
        let arriving = PIXEL_INPUTS.into_iter().filter(|&(flag, _)| enabled.contains(flag)).flat_map(|row| row.1);
        arriving.zip(0..).for_each(|(&input, vgpr)| _ = self.arrive(start, start.of(input), Reg::vgpr(vgpr)));
        Some(self.arrive(start, NONE, after_user_data))
    }
}
