//! The most that a module may ask for. Past one of these it is refused with [`ErrorKind::Limit`](crate::ErrorKind::Limit).

pub const MAX_MODULE_BYTES: usize = 256 << 20;
/// SPIR-V's own limit.
pub const MAX_ID_BOUND: u32 = 1 << 22;
/// Of one shader, once its calls are inlined and its loops unrolled.
pub const MAX_INSTRUCTIONS: usize = 1 << 22;
/// Of the front end, in instructions read, blocks searched and scalars moved. Few modules come near it that are not over
/// another limit; it stops those that cost much and yield little.
pub const MAX_STEPS: usize = 1 << 26;
/// Open regions, counted through calls. SPIR-V lets a function nest 1,023 constructs, and each can take two regions.
pub const MAX_REGIONS: usize = 4096;
/// One id has fewer, without those of its members.
pub const MAX_DECORATIONS: usize = 64;
/// It keeps the recursion over types shallow.
pub const MAX_TYPE_DEPTH: u8 = 64;
/// In one value or private variable.
pub const MAX_SCALARS: u32 = 1 << 16;
/// The same, with every structure, array and vector around them counted too.
pub const MAX_PARTS: u32 = 1 << 20;
/// In all the values of a shader.
pub const MAX_TOTAL_SCALARS: usize = 1 << 25;
/// In all the private variables that exist at once.
pub const MAX_PRIVATE_SCALARS: usize = 1 << 22;
/// Execution modes of one entry point.
pub const MAX_MODES: usize = 256;
pub const MAX_PUSH_BYTES: u32 = 1 << 16;
/// In a workgroup.
pub const MAX_INVOCATIONS: u64 = 1024;
/// The machine code's blocks, times the most values that are live across blocks at once.
pub const MAX_LIVE_BITS: usize = 1 << 31;
/// The same, with the blocks of a loop counted again for each sweep that it needs, which is one for each level of nesting.
pub const MAX_SWEPT_BITS: usize = 1 << 35;
