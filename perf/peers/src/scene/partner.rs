//! Writes the other shader of a pair, in GLSL.

use std::fmt::Write;

use anyhow::Result;
use wavesmith::object::{Meaning, Varying};
use wavesmith::workload::{Interface, Number, Slot};

const HEADER: &str = "#version 450\n#extension GL_EXT_shader_explicit_arithmetic_types : enable\n";

/// Declares a varying, and returns its name and its type.
fn declare(slot: &Slot, direction: &str, text: &mut String) -> Result<(String, String)> {
    let Slot { location, component, number, width, .. } = *slot;
    let (scalar, flat) = match number {
        Number::Float(_) => ("float", ""),
        Number::Signed(_) => ("int", "flat "),
        _ => ("uint", "flat "),
    };
    let bits = 8 * number.bytes();
    let ty = if width == 1 { format!("{scalar}{bits}_t") } else { format!("{}{bits}vec{width}", &scalar[..1]) };
    let name = format!("varying_{location}_{component}");
    writeln!(text, "layout(location = {location}, component = {component}) {flat}{direction} {ty} {name};")?;
    Ok((name, ty))
}

/// Draws two triangles over the whole picture, in perspective. Each input gets values of its own around 0 to 1.
pub fn feeder(fragment: &Interface) -> Result<String> {
    let (mut text, mut body) = (String::new(), String::new());
    for (index, slot) in fragment.inputs.iter().enumerate() {
        let (name, ty) = declare(slot, "out", &mut text)?;
        let value = match slot.number {
            Number::Float(_) => format!("spread(corner, {index}.0)"),
            _ => format!("uvec4((gl_VertexIndex / 3 + {index}) % 2)"),
        };
        writeln!(body, "{name} = {ty}({value});")?;
    }
    text += "vec4 spread(vec2 at, float index) {
        vec2 turned = mat2(cos(index), sin(index), -sin(index), cos(index)) * (at - 0.5);
        return vec4(0.51 + vec2(1.13, 0.93) * turned, 0.55 + 0.5 * turned.x - 0.3 * turned.y, 0.9 + 0.2 * turned.y);
    }
    void main() {
        vec2 corner = vec2(0x32 >> gl_VertexIndex % 6 & 1, 0x2c >> gl_VertexIndex % 6 & 1);
        gl_Position = vec4(2.0 * corner - 1.0, 0.2 + 0.3 * corner.x + 0.2 * corner.y, 1.0) * (1.0 + 0.7 * corner.y);\n";
    Ok(format!("{HEADER}{text}{body}}}"))
}

/// Shows every output of a vertex shader, in up to eight colours. With `written`, it shows 0 for any other component.
pub fn viewer(vertex: &Interface, written: Option<&[Varying]>) -> Result<String> {
    let (mut text, mut sums) = (String::new(), vec![String::from("gl_FragCoord.zwzw")]);
    for (index, slot) in vertex.outputs.iter().enumerate() {
        let (name, _) = declare(slot, "in", &mut text)?;
        let is_written = |index: u32| {
            let has_it = |it: &Varying| {
                it.meaning == Meaning::Location(slot.location as u8)
                    && it.components >> (slot.component + index) & 1 != 0
            };
            index < slot.width && written.is_none_or(|varyings| varyings.iter().any(has_it))
        };
        let part =
            |index| if is_written(index) { format!("{name}.{}", &"xyzw"[index as usize..][..1]) } else { "0".into() };
        let term = format!("vec4({})", [0, 1, 2, 3].map(part).join(", "));
        match sums.get_mut((index + 1) % 8) {
            Some(sum) => write!(sum, " + {term}")?,
            None => sums.push(term),
        }
    }
    let mut body = String::new();
    for (location, sum) in sums.iter().rev().enumerate() {
        writeln!(text, "layout(location = {location}) out vec4 color_{location};")?;
        writeln!(body, "color_{location} = {sum};")?;
    }
    Ok(format!("{HEADER}{text}void main() {{\n{body}}}"))
}
