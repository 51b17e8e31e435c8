//! Assembly listings, for `disasm` and `compile --emit asm`.

use std::fmt::Write;

use anyhow::Result;
use wavesmith::{
    isa,
    lines::{Place, SourceLines},
    object::{Argument, ArgumentKind, Kernel, Stage},
};

use crate::cli::messages;

/// In characters. A generated source can be one line, which a listing would repeat for every few instructions.
const LONGEST_QUOTE: usize = 200;

/// The code in LLVM's syntax, under comments that say what it needs, and with one wherever the source line changes.
pub fn listing(kernel: &Kernel, code: &[u32], lines: &SourceLines) -> Result<String> {
    let Kernel { name, gpu, vgprs, sgprs, lds_bytes, scratch_bytes, workgroup_size: [x, y, z], .. } = kernel;
    let lanes = kernel.wave.lanes();
    let shape = match kernel.stage {
        Stage::Compute => format!("workgroup {x}x{y}x{z}"),
        stage => format!("{} shader", stage.name()),
    };
    let mut text = format!(
        "; {name:?}: {gpu}, wave{lanes}, {shape}\n\
         ; {vgprs} VGPRs, {sgprs} SGPRs, {lds_bytes} bytes of LDS, {scratch_bytes} bytes of scratch for a lane\n"
    );
    for &Argument { offset, size, kind } in &kernel.arguments {
        let meaning = match kind {
            ArgumentKind::Descriptor { kind, set, binding } => format!("{} {set}:{binding}", kind.name()),
            ArgumentKind::Table { kind, set, binding, .. } => format!("table of {}s {set}:{binding}", kind.name()),
            ArgumentKind::VertexInput { location } => format!("vertex input {location}"),
            ArgumentKind::AttributeRing => "attribute ring".into(),
            ArgumentKind::SamplePositions => "sample positions".into(),
            ArgumentKind::PushConstants => "push constants".into(),
            ArgumentKind::GroupCount => "group count".into(),
            ArgumentKind::Foreign(_) => continue,
        };
        writeln!(text, "; kernarg {offset:#x}, {size} bytes: {meaning}")?;
    }
    let user_data = (kernel.stage.first_user_sgpr()..).zip(&kernel.graphics.user_data);
    for (sgpr, data) in user_data.filter(|sgpr| *sgpr.1 != wavesmith::object::UserData::Unused) {
        writeln!(text, "; s{sgpr}: {data:?}")?;
    }
    for (index, varying) in kernel.graphics.varyings.iter().enumerate() {
        let flat = if varying.flat { ", flat" } else { "" };
        writeln!(text, "; varying {index}: {:?}, components {:#06b}{flat}", varying.meaning, varying.components)?;
    }
    writeln!(text, "; llvm-mc -triple=amdgcn-amd-amdhsa -mcpu={gpu} -mattr={}", kernel.machine().llvm_features())?;
    let mut comments = LineComments::new(lines);
    Ok(text + &isa::disassemble_with(code, kernel.machine(), |at, text| text.extend(comments.before(lines.place(at))))?)
}

/// `FILE:LINE`, and the line's text if it is known, as one line of plain text.
pub fn quote(lines: &SourceLines, place: Place) -> String {
    let shorten = |text: &str| match text.char_indices().nth(LONGEST_QUOTE) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.into(),
    };
    let text = lines.text(place).map(|text| format!(": {}", shorten(text.trim_start()).replace('\t', " ")));
    let name = shorten(&lines.files()[place.file].name);
    messages::one_line(&format!("{name}:{}{}", place.line, text.unwrap_or_default()))
}

/// The comments that say which line the instructions below them come from.
pub struct LineComments<'a> {
    lines: &'a SourceLines,
    current: Option<Place>,
}

impl<'a> LineComments<'a> {
    pub fn new(lines: &'a SourceLines) -> Self {
        Self { lines, current: None }
    }

    /// The comment for the next instruction, if its line is not that of the last.
    pub fn before(&mut self, place: Option<Place>) -> Option<String> {
        (std::mem::replace(&mut self.current, place) != place)
            .then(|| format!("; {}\n", place.map_or("no line".into(), |place| quote(self.lines, place))))
    }
}
