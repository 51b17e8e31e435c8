//! Why a run stopped.

use super::{Binding, Place};
use crate::format::Format;
use crate::isa::{DecodeError, Reg};
use crate::object::{DescriptorKind, Stage};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RunError {
    #[error("the shader uses the {} at {}, and none is bound there", .0.name().replace('_', " "), .1)]
    MissingBinding(DescriptorKind, Binding),
    #[error("{0}")]
    BadImage(&'static str),
    #[error("the hardware has no {kind} format for {format}, and Vulkan does not require one")]
    UnusableFormat { format: Format, kind: &'static str },
    #[error("the shader reads {needed} bytes of push constants, and {given} are given")]
    MissingPushConstants { needed: usize, given: usize },
    #[error("no address fits at byte {offset} of {place}")]
    BadAddressPlace { place: Place, offset: usize },
    #[error("the kernel takes {needed} bytes of arguments, and {given} are given")]
    MissingArguments { needed: usize, given: usize },
    #[error("the vertex shader reads the input at location {0}, and no buffer gives it")]
    MissingVertexInput(u32),
    #[error("the fragment shader reads PrimitiveId, which the vertex shader gives only if the two are linked")]
    UnlinkedPrimitiveId,
    #[error("cannot draw: {0}")]
    BadDraw(&'static str),
    #[error("cannot launch the kernel: {0}")]
    Unlaunchable(&'static str),
    #[error(transparent)]
    Fault(#[from] Box<Fault>),
}

/// An instruction that could not go on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("at {offset:#x}, `{instruction}` ({}): {cause}", self.place())]
pub struct Fault {
    pub stage: Stage,
    /// In bytes from the kernel's first instruction.
    pub offset: i64,
    pub instruction: String,
    /// For vertices, x counts the subgroups. For fragments, it is the wave's first pixel and its layer.
    pub workgroup: [u32; 3],
    pub wave: usize,
    pub cause: Cause,
}

impl Fault {
    fn place(&self) -> String {
        let Self { workgroup: [x, y, z], wave, .. } = *self;
        match self.stage {
            Stage::Compute => format!("workgroup [{x}, {y}, {z}], wave {wave}"),
            Stage::Vertex => format!("vertex shader, subgroup {x}, wave {wave}"),
            Stage::Fragment => format!("fragment shader, wave from pixel ({x}, {y}) of layer {z}"),
        }
    }
}

/// Offsets of other instructions count as [`Fault::offset`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    #[error(transparent)]
    Undecodable(#[from] DecodeError),
    #[error("illegal instruction: {0}")]
    Illegal(&'static str),
    #[error("the simulator does not model {0}")]
    Unsupported(&'static str),
    #[error("the program counter is outside the code object")]
    OutsideCode,
    #[error("the kernel trapped")]
    Trap,
    #[error("{} is past the {declared} registers that the kernel declares", reg.display(1))]
    UndeclaredRegister { reg: Reg, declared: u16 },
    #[error("{} is used before its load at {load:#x} was waited for", reg.display(1))]
    MissingWait { reg: Reg, load: i64 },
    #[error("{} is written before the export at {export:#x} was waited for", reg.display(1))]
    MissingExportWait { reg: Reg, export: i64 },
    /// A shader and the fixed stages around it disagree.
    #[error("{0}")]
    Protocol(&'static str),
    #[error("LDS byte {address:#x} is read after a barrier that wave {writer} reached without waiting for its store")]
    MissingWaitAtBarrier { address: u32, writer: usize },
    #[error(transparent)]
    Hazard(#[from] Hazard),
    #[error("no buffer holds the {bytes} bytes at {address:#x}")]
    Unmapped { address: u64, bytes: usize },
    #[error("the memory at {0:#x} is read-only")]
    ReadOnly(u64),
    #[error("the atomic at {0:#x} is misaligned")]
    MisalignedAtomic(u64),
    #[error("scratch offset {offset} is outside the lane's {size} bytes")]
    OutsideScratch { offset: i64, size: usize },
    #[error("the step limit is reached: the workgroup has executed {0} instructions")]
    StepLimit(u64),
    #[error("the workgroup is too long to time: the record of its first {0} instructions takes 1 GiB")]
    RecordLimit(u64),
}

/// A sequence that gfx11 gets wrong. The names are Mesa's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Hazard {
    #[error("VALUTransUseHazard: {} is read too soon after a transcendental wrote it", .0.display(1))]
    TransUse(Reg),
    #[error("VALUPartialForwardingHazard: two sources were just written, on either side of a write of exec")]
    PartialForwarding,
    #[error("VALUMaskWriteHazard: {} was read as a mask and rewritten, and is read without a wait", .0.display(1))]
    MaskWrite(Reg),
    #[error("VALUReadSGPRHazard: {} was read by a vector instruction, rewritten, and is read again without a wait", .0.display(1))]
    SgprRead(Reg),
    #[error("{} is a factor of a matrix product right after one wrote it", .0.display(1))]
    MatrixFactor(Reg),
    #[error("VcmpxPermlaneHazard: no vector instruction stands between v_cmpx and a permlane")]
    CmpxPermlane,
    #[error("LdsDirectVALUHazard: {} is loaded while a vector instruction may still use it", .0.display(1))]
    ParameterOverAlu(Reg),
    #[error("LdsDirectVMEMHazard: {} is loaded while a memory instruction may still use it", .0.display(1))]
    ParameterOverMemory(Reg),
    #[error("the message that frees the VGPRs does not follow an s_nop")]
    DeallocWithoutNop,
    #[error("adding a scratch access's VGPR and SGPR offsets carries out of the two low bits")]
    ScratchCarry,
}
