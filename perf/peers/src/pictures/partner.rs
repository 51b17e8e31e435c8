//! Finds or builds the other shader of a pair.

use std::{fs, process::Command};

use anyhow::{Context, Result, ensure};
use wavesmith::Options;
use wavesmith::object::{Meaning, Varying};
use wavesmith::workload::{Interface, ResourceKind, Slot};

use crate::scene::{partner, shader::Shader};
use crate::{corpus::Entry, process};

/// Each is compiled, to see which components it reads.
const MOST_CANDIDATES: usize = 8;

fn build(stage: &str, source: &str) -> Result<Shader> {
    let spirv = process::cached("glsl", (stage, source), || {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("source"), source)?;
        let arguments = ["-V", "-S", stage, "source", "-o", "module"];
        let output = Command::new("glslangValidator").args(arguments).current_dir(&folder).output();
        let output = output.context("cannot run glslangValidator")?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
        Ok(fs::read(folder.path().join("module"))?)
    })?;
    Ok(Shader::new(spirv)?)
}

pub fn feeder(fragment: &Shader) -> Result<Shader> {
    build("vert", &partner::feeder(&fragment.interface)?)
}

pub fn viewer(vertex: &Shader, written: Option<&[Varying]>) -> Result<Shader> {
    build("frag", &partner::viewer(&vertex.interface, written)?)
}

/// Whether the vertex shader writes what the fragment shader reads, and they agree on the resources that they share.
fn fit(vertex: &Interface, fragment: &Interface) -> bool {
    let feeds = |input: &Slot| {
        let key = |slot: &Slot| (slot.location, slot.component, slot.number, slot.width);
        vertex.outputs.iter().any(|output| key(output) == key(input))
    };
    let same_block = |a, b| vertex.layouts.extent(a) == fragment.layouts.extent(b);
    let agree = vertex.resources.iter().all(|ours| {
        let mut shared = fragment.resources.iter().filter(|it| (it.set, it.binding) == (ours.set, ours.binding));
        shared.all(|theirs| match (&ours.kind, &theirs.kind) {
            _ if ours.count != theirs.count || ours.compares != theirs.compares => false,
            (ResourceKind::Buffer { uniform: a, views: x }, ResourceKind::Buffer { uniform: b, views: y }) => {
                a == b && same_block(x[0], y[0])
            }
            (a, b) => a == b,
        })
    });
    let pushes = vertex.push_constants.zip(fragment.push_constants);
    agree && pushes.is_none_or(|(a, b)| same_block(a, b)) && fragment.inputs.iter().all(feeds)
}

/// Of the suite's fragment shaders that fit and read something, the one whose name starts most like this one's.
pub fn real<'a>(entry: &Entry, vertex: &Shader, fragments: &'a [(Entry, Shader)]) -> Option<&'a (Entry, Shader)> {
    let written = vertex.compile(&Options::default()).ok()?.kernel.graphics.varyings;
    let mut candidates: Vec<_> = (fragments.iter())
        .filter(|(other, Shader { interface, .. })| {
            let is_clear = interface.resources.iter().all(|resource| !resource.is_ambiguous);
            other.suite == entry.suite && !interface.inputs.is_empty() && is_clear && fit(&vertex.interface, interface)
        })
        .collect();
    candidates.sort_by_key(|(other, _)| other.name.bytes().zip(entry.name.bytes()).take_while(|(a, b)| a == b).count());
    let is_written = |read: &Varying| {
        let covers = |it: &Varying| it.meaning == read.meaning && read.components & !it.components == 0;
        !matches!(read.meaning, Meaning::Location(_)) || written.iter().any(covers)
    };
    candidates.into_iter().rev().take(MOST_CANDIDATES).find(|(_, fragment)| {
        fragment.compile(&Options::default()).is_ok_and(|object| object.kernel.graphics.varyings.iter().all(is_written))
    })
}
