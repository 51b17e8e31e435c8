//! Every vertex and fragment shader of the corpus runs in a draw, with null descriptors, and trips no strict check.

use std::{fs, path::Path, process::Command};

use wavesmith::object::{self, ArgumentKind, CodeObject, Stage};
use wavesmith::sim::draw::{Draw, Topology};
use wavesmith::sim::{Cause, Device, RunError, Shape, ViewKind};
use wavesmith::{Gpu, Options};

use crate::{shared, support::WAVESMITH, tools::run};

/// The shaders that complete a pipeline. The triangle leaves helper lanes along two of its edges.
const PARTNERS: [(&str, &str); 2] = [
    ("partner.vert", "void main() { gl_Position = vec4(gl_VertexIndex - 1, gl_VertexIndex % 2 * 2 - 1, 0.5, 1); }"),
    ("partner.frag", "void main() {}"),
];

/// Without its other arguments, a shader finds zeros in their place.
fn read_without_resources(path: &Path) -> CodeObject {
    let mut object = object::read(&fs::read(path).unwrap()).unwrap();
    object.kernel.arguments.retain(|argument| argument.kind == ArgumentKind::AttributeRing);
    object
}

fn the_corpus_draws(wave: &str) {
    let folder = shared::workspace(&format!("draws-wave{wave}"));
    let compile = |output: &str| {
        let mut command = Command::new(WAVESMITH);
        command.args(["compile", "--skip-unsupported", "--wave", wave, "-o", output]).current_dir(&folder);
        command
    };
    let [vertex, fragment] = PARTNERS.map(|(name, source)| {
        fs::write(folder.join(name), format!("#version 450\n{source}")).unwrap();
        run(Command::new("glslangValidator").args(["-V", name, "-o", "partner.spv"]).current_dir(&folder));
        assert!(compile(".").arg("partner.spv").output().unwrap().status.success());
        read_without_resources(&shared::files(&folder, "elf")[0])
    });
    let mut modules = shared::files(shared::corpus(), "spv");
    modules.retain(|module| [".vert.spv", ".frag.spv"].iter().any(|end| module.to_string_lossy().ends_with(end)));
    fs::create_dir(folder.join("objects")).unwrap();
    assert!(compile("objects").args(&modules).output().unwrap().status.success());

    let (mut finished, mut faults) = (0, Vec::new());
    for path in shared::files(&folder.join("objects"), "elf") {
        let object = read_without_resources(&path);
        let (vertex, fragment, count) =
            if object.kernel.stage == Stage::Vertex { (&object, &fragment, 75) } else { (&vertex, &object, 3) };
        let draw = Draw { step_limit: 50_000, ..Draw::new(Topology::TriangleList, count, [8, 8]) };
        match Device::new().draw(vertex, fragment, &draw) {
            Ok(_) => finished += 1,
            Err(RunError::UnlinkedPrimitiveId) => {}
            // Zeros are no addresses, and can make a loop endless.
            Err(RunError::Fault(fault)) if matches!(fault.cause, Cause::Unmapped { .. } | Cause::StepLimit(_)) => {}
            Err(error) => faults.push(format!("{}: {error}", path.display())),
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    println!("{finished} of {} draws ran to their end", modules.len());
    assert!(10 * finished > 8 * modules.len());
}

#[test]
fn wave32() {
    the_corpus_draws("32");
}

#[test]
fn wave64() {
    the_corpus_draws("64");
}

#[test]
fn alpha_to_coverage_holds_with_a_depth_export() {
    let folder = shared::workspace("alpha-to-coverage");
    let build = |name: &str, source: &str, gpu: Gpu| {
        fs::write(folder.join(name), format!("#version 450\n{source}")).unwrap();
        run(Command::new("glslangValidator").args(["-V", name, "-o", "a.spv"]).current_dir(&folder));
        let shader =
            wavesmith::compile(&fs::read(folder.join("a.spv")).unwrap(), &Options { gpu, ..Options::default() });
        object::read(&shader.unwrap().object).unwrap()
    };
    for gpu in ["gfx1030", "gfx1100", "gfx1201"].map(|name| name.parse().unwrap()) {
        let vertex = build(PARTNERS[0].0, PARTNERS[0].1, gpu);
        for (tested, alpha) in [("gl_FragDepth = 0.5", 0), ("gl_FragDepth = 0.5", 1), ("gl_SampleMask[0] = 1", 1)] {
            let source = format!(
                "layout(location = 0) out vec4 color; void main() {{ color = vec4(1, 1, 1, {alpha}); {tested}; }}"
            );
            let (fragment, mut device) = (build("a.frag", &source, gpu), Device::new());
            let image = device.create_image("R32G32B32A32_SFLOAT".parse().unwrap(), Shape::new([8, 8, 1])).unwrap();
            let mut draw = Draw::new(Topology::TriangleList, 3, [8, 8]);
            draw.multisampling.alpha_to_coverage = true;
            draw.colors.insert(0, image.view(ViewKind::D2).into());
            device.draw(&vertex, &fragment, &draw).unwrap();
            assert_eq!(device.bytes(image.memory).iter().any(|&byte| byte != 0), alpha == 1, "{gpu}: {tested}");
        }
    }
}
