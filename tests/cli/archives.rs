//! Fossilize archives. Each stage must give the code that the flags for its pipeline's state give.

use std::io::Write;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use wavesmith::{Format, fossilize};

use crate::sandbox::{Sandbox, module, shader};

const VERTEX: u32 = 1;
const GEOMETRY: u32 = 8;
const FRAGMENT: u32 = 16;
const COMPUTE: u32 = 32;
const RGBA8_UNORM: u32 = 37;
const BGRA8_SRGB: u32 = 50;
const RGBA32_SFLOAT: u32 = 109;

const MODULES: [(&str, &[u8]); 4] = [
    ("tinted.vert.spv", include_bytes!("shaders/tinted.vert.spv")),
    ("flat.frag.spv", include_bytes!("shaders/flat.frag.spv")),
    ("reduce.spv", include_bytes!("../../corpora/reduce.comp.spv")),
    ("knot.frag.spv", include_bytes!("../../corpora/knot.frag.spv")),
];

#[derive(Clone)]
struct Archive(Vec<u8>);

fn hash(number: u64) -> String {
    format!("{number:016x}")
}

impl Archive {
    /// With [`MODULES`], whose hashes count from 1.
    fn new() -> Self {
        let empty = Self(b"\x81FOSSILIZEDB\0\0\0\x06".into());
        (1..).zip(MODULES).fold(empty, |archive, (number, module)| archive.module(number, module.1))
    }

    fn raw(mut self, tag: u32, number: u64, [compression, checksum, size]: [u32; 3], stored: &[u8]) -> Self {
        write!(self.0, "{tag:024x}{number:016x}").unwrap();
        self.0.extend([stored.len() as u32, compression, checksum, size].into_iter().flat_map(u32::to_le_bytes));
        self.0.extend(stored);
        self
    }

    /// Those with odd hashes are compressed.
    fn entry(self, tag: u32, number: u64, payload: &[u8]) -> Self {
        if number.is_multiple_of(2) {
            return self.raw(tag, number, [1, 0, payload.len() as u32], payload);
        }
        let (stored, mut checksum) = (compress(payload), flate2::Crc::new());
        checksum.update(&stored);
        self.raw(tag, number, [2, checksum.sum(), payload.len() as u32], &stored)
    }

    fn object(self, tag: u32, kind: &str, number: u64, object: Value) -> Self {
        self.entry(tag, number, json!({"version": 6, kind: {hash(number): object}}).to_string().as_bytes())
    }

    fn module(self, number: u64, spirv: &[u8]) -> Self {
        let mut varints = Vec::new();
        for mut word in bytemuck::pod_collect_to_vec::<_, u32>(spirv) {
            while word > 0x7f {
                varints.push(word as u8 | 0x80);
                word >>= 7;
            }
            varints.push(word as u8);
        }
        let module = json!({"varintOffset": 0, "varintSize": varints.len(), "codeSize": spirv.len()});
        let json = json!({"version": 6, "shaderModules": {hash(number): module}}).to_string();
        self.entry(4, number, &[json.as_bytes(), b"\0", &varints].concat())
    }

    fn compute(self, number: u64, stage: Value) -> Self {
        self.object(7, "computePipelines", number, json!({"stage": stage}))
    }

    fn graphics(self, number: u64, pipeline: Value) -> Self {
        self.object(6, "graphicsPipelines", number, pipeline)
    }

    fn sandbox(&self) -> Sandbox {
        MODULES.iter().fold(Sandbox::new(), |sandbox, module| sandbox.with(module.0, module.1)).with("a.foz", &self.0)
    }
}

fn compress(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn stage(bit: u32, module: u64) -> Value {
    json!({"stage": bit, "module": hash(module), "name": "main"})
}

fn with(mut object: Value, more: Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

fn rendering(formats: &[u32]) -> Value {
    json!({"sType": 1000044002, "colorAttachmentFormats": formats, "viewMask": 0})
}

/// Expects that a stage, as `compile a.foz -o out` wrote it, is what `compile FLAGS` gives.
#[track_caller]
fn agrees(sandbox: &Sandbox, pipeline: u64, stage: &str, flags: &str) {
    sandbox.wavesmith(&format!("compile {flags} -o flags"), 0);
    let stem = match stage {
        "vertex" => "tinted.vert",
        "fragment" => "flat.frag",
        _ => "reduce",
    };
    let recorded = sandbox.read(&format!("out/a.foz+{}-{stage}.elf", hash(pipeline)));
    assert!(recorded == sandbox.read(&format!("flags/{stem}.main.elf")), "{pipeline} {stage} is not {flags}");
}

#[test]
fn compute_pipelines_have_their_own_constants_and_wave_size() {
    let entries = json!([{"constantID": 7, "offset": 0, "size": 1}, {"constantID": 0, "offset": 1, "size": 4}]);
    let constants = json!({"data": BASE64_STANDARD.encode([9, 2, 0, 0, 0]), "dataSize": 5, "mapEntries": entries});
    let own = json!({"specializationInfo": constants, "pNext": [{"sType": 1000225001, "requiredSubgroupSize": 32}]});
    let old = json!({"codeSize": MODULES[2].1.len(), "code": BASE64_STANDARD.encode(MODULES[2].1)});
    let archive = Archive::new().compute(10, stage(COMPUTE, 3)).compute(11, with(stage(COMPUTE, 3), own));
    // A module may follow its pipeline, and an entry may come twice.
    let archive = archive.compute(12, stage(COMPUTE, 9)).object(4, "shaderModules", 9, old);
    let sandbox = archive.compute(10, stage(COMPUTE, 3)).sandbox();
    sandbox.wavesmith("compile a.foz -o out --wave 64 --spec 0=3", 0).says(&[&["3 compiled"]]);
    agrees(&sandbox, 10, "compute", "reduce.spv --wave 64 --spec 0=3");
    agrees(&sandbox, 11, "compute", "reduce.spv --wave 32 --spec 0=2");
    agrees(&sandbox, 12, "compute", "reduce.spv --wave 64 --spec 0=3");
    assert!(sandbox.wavesmith("profile a.foz", 0).stdout.contains("a.foz/000000000000000b"));
}

#[test]
fn robustness_comes_from_the_device_unless_the_pipeline_has_its_own() {
    let features = json!({"physicalDeviceFeatures": {"pNext": [{"sType": 1000286000, "robustBufferAccess2": 1}]}});
    let off = json!({"pNext": [{"sType": 1000068000, "storageBuffers": 1, "uniformBuffers": 1}]});
    let archive = Archive::new().entry(0, 1, features.to_string().as_bytes()).module(5, &shader("frustum_cull"));
    let archive = archive.compute(10, stage(COMPUTE, 5)).compute(11, with(stage(COMPUTE, 5), off));
    let sandbox = archive.sandbox().with("reduce.spv", &shader("frustum_cull"));
    sandbox.wavesmith("compile a.foz -o out --stats stats.json", 0);
    agrees(&sandbox, 10, "compute", "reduce.spv --robust");
    agrees(&sandbox, 11, "compute", "reduce.spv");
    let rows = sandbox.rows("stats.json");
    assert_ne!(rows[0]["code_hash"], rows[1]["code_hash"]);
}

#[test]
fn graphics_pipelines_are_linked_with_their_formats() {
    let pair = json!([stage(FRAGMENT, 2), stage(VERTEX, 1)]);
    let inputs = json!({"vertexInputState": {
        "attributes": [{"location": 0, "binding": 3, "format": RGBA8_UNORM}],
        "bindings": [{"binding": 0, "inputRate": 0}, {"binding": 3, "inputRate": 1}],
    }});
    let pass = json!({
        "attachments": [{"format": RGBA32_SFLOAT}, {"format": BGRA8_SRGB}],
        "subpasses": [{"colorAttachments": [{"attachment": u32::MAX}]}, {"colorAttachments": [{"attachment": 1}]}],
        "pNext": [{"sType": 1000053000, "viewMasks": [0, 3]}],
    });
    let masked = json!({"attachments": [{"colorWriteMask": 0}]});
    let dynamic = json!({"dynamicState": {"dynamicState": [1000352000]}, "pNext": [rendering(&[BGRA8_SRGB])]});
    let archive = Archive::new()
        .object(5, "renderPasses", 1, pass)
        .graphics(10, with(json!({"stages": pair, "renderPass": hash(1), "subpass": 1}), inputs.clone()))
        .graphics(11, json!({"stages": pair, "renderPass": hash(1), "subpass": 0}))
        .graphics(12, json!({"stages": pair, "pNext": [rendering(&[BGRA8_SRGB])], "colorBlendState": masked}))
        .graphics(13, with(with(json!({"stages": pair}), inputs), dynamic))
        .graphics(14, json!({"stages": [stage(VERTEX, 1)]}));
    let sandbox = archive.sandbox();
    sandbox.wavesmith("compile a.foz -o out", 0).says(&[&["9 compiled"]]);
    for (pipeline, flags) in [
        (10, "--vertex-format 0=R8G8B8A8_UNORM,instance --color-format 0=B8G8R8A8_SRGB --multiview"),
        (11, "--color-format 7=R8_UNORM"),
        (12, "--color-format 7=R8_UNORM"),
        (13, "--color-format 0=B8G8R8A8_SRGB"),
    ] {
        for stage in ["vertex", "fragment"] {
            agrees(&sandbox, pipeline, stage, &format!("tinted.vert.spv flat.frag.spv --link {flags}"));
        }
    }
    agrees(&sandbox, 14, "vertex", "tinted.vert.spv flat.frag.spv --link");
}

#[test]
fn libraries_compile_alone_and_linked() {
    let part = |flags: u32| json!({"sType": 1000320002, "flags": flags});
    let links = |libraries: &[String]| json!({"pNext": [{"sType": 1000290000, "libraries": libraries}]});
    let archive = Archive::new()
        .graphics(10, json!({"stages": [stage(VERTEX, 1)], "pNext": [part(3)]}))
        .graphics(11, json!({"stages": [stage(FRAGMENT, 2)], "pNext": [part(4)]}))
        .graphics(12, json!({"pNext": [part(8), rendering(&[BGRA8_SRGB])]}))
        .graphics(13, links(&[10, 11, 12].map(hash)))
        .graphics(14, links(&[hash(14)]));
    let sandbox = archive.sandbox();
    sandbox.wavesmith("compile a.foz -o out", 1).says(&[&["00e: ", "16 libraries"], &["4 compiled"]]);
    agrees(&sandbox, 10, "vertex", "tinted.vert.spv");
    agrees(&sandbox, 11, "fragment", "flat.frag.spv");
    for stage in ["vertex", "fragment"] {
        agrees(&sandbox, 13, stage, "tinted.vert.spv flat.frag.spv --link --color-format 0=B8G8R8A8_SRGB");
    }
}

#[test]
fn a_stage_that_fails_costs_no_other() {
    let archive = Archive::new()
        .graphics(10, json!({"stages": [stage(VERTEX, 1), stage(GEOMETRY, 8), stage(FRAGMENT, 2)]}))
        .object(9, "raytracingPipelines", 11, json!({}));
    archive.sandbox().wavesmith("compile a.foz --skip-unsupported", 0).says(&[
        &["a.foz/000000000000000a: geometry stage: unsupported"],
        &["a.foz/000000000000000b: unsupported", "ray tracing"],
        &["2 compiled, 2 unsupported"],
    ]);
    let sandbox = Archive::new().graphics(10, json!({"stages": [stage(VERTEX, 1), stage(FRAGMENT, 8)]})).sandbox();
    let missing = ["fragment stage", "lacks shader module 0000000000000008"];
    sandbox.wavesmith("compile a.foz -o out", 1).says(&[&missing, &["1 compiled"]]);
    agrees(&sandbox, 10, "vertex", "tinted.vert.spv");
}

#[test]
fn the_layout_is_held_against_the_shader() {
    let compile = |binding: Value, status| {
        let pipeline = json!({"layout": hash(1), "stages": [stage(FRAGMENT, 4)], "pNext": [rendering(&[BGRA8_SRGB])]});
        let archive = Archive::new()
            .object(1, "samplers", 1, json!({}))
            .object(1, "samplers", 2, json!({"pNext": [{"sType": 1000156000}]}))
            .object(2, "setLayouts", 1, json!({"bindings": [with(json!({"descriptorCount": 1}), binding)]}))
            .object(3, "pipelineLayouts", 1, json!({"setLayouts": [hash(1)]}));
        archive.graphics(10, pipeline).sandbox().wavesmith("compile a.foz", status)
    };
    compile(json!({"descriptorType": 1, "immutableSamplers": [hash(1)]}), 0).says(&[&["1 compiled"]]);
    compile(json!({"descriptorType": 1, "binding": 1}), 0).says(&[&["note", "lacks 0:0"], &["1 compiled in"]]);
    compile(json!({"descriptorType": 7}), 0).says(&[&["note", "another kind", "0:0"], &["1 compiled in"]]);
    compile(json!({"descriptorType": 1, "immutableSamplers": [hash(2)]}), 1).says(&[&["YCbCr"], &["1 unsupported"]]);
}

#[test]
fn a_last_entry_that_is_cut_off_is_skipped_with_a_note() {
    let first = Archive::new().compute(10, stage(COMPUTE, 3));
    let both = first.clone().compute(11, stage(COMPUTE, 3));
    for length in [first.0.len() + 1, first.0.len() + 56, both.0.len() - 1] {
        let output = Sandbox::new().with("in/a.foz", &both.0[..length]).wavesmith("compile in", 0);
        output.says(&[&["a.foz: note", "cut off", &first.0.len().to_string()], &["1 compiled in"]]);
    }
    let damaged = Sandbox::new().with("a.foz", &[first.0, vec![0xff; 99]].concat());
    damaged.wavesmith("compile a.foz", 1).says(&[&["damaged at byte"], &["1 compiled, 1 failed"]]);
}

#[test]
fn a_bad_entry_costs_one_line() {
    let zeros = compress(&[0; 1 << 20]);
    let empty = compress(b"{}");
    let huge =
        json!({"version": 6, "shaderModules": {hash(9): {"varintOffset": 0, "varintSize": 0, "codeSize": 1 << 30}}});
    for (header, stored, cause) in [
        ([2, 0, u32::MAX], &zeros[..], "the limit is 64 MiB"),
        ([2, 0, 100], &zeros, "not of the size"),
        ([2, 1, 1 << 20], &zeros, "checksum"),
        ([2, 0, 100], b"garbage", "deflate"),
        ([2, 0, 2], &empty[..empty.len() - 4], "compressed data is cut off"),
        ([1, 0, 13], br#"{"version":7}"#, "format 7"),
        ([7, 0, 2], b"{}", "compression"),
        ([1, 0, 1], b"{", "EOF"),
        ([1, 0, huge.to_string().len() as u32], huge.to_string().as_bytes(), "the limit is 64 MiB"),
    ] {
        let archive = Archive::new().raw(4, 9, header, stored).compute(10, stage(COMPUTE, 9));
        let output = archive.compute(11, stage(COMPUTE, 3)).sandbox().wavesmith("compile a.foz", 1);
        output.says(&[&["shader module 0000000000000009", cause], &["1 compiled, 1 invalid"]]);
    }
    Sandbox::new().with("a.foz", b"text").wavesmith("compile a.foz", 1).says(&[&["not a Fossilize"], &["1 invalid"]]);
    Archive::new().sandbox().wavesmith("compile a.foz", 1).says(&[&["no pipeline"], &["1 failed"]]);
}

#[test]
fn shards_part_the_pipelines() {
    let sandbox =
        (10..30).fold(Archive::new(), |all, n| all.graphics(n, json!({"stages": [stage(VERTEX, 1)]}))).sandbox();
    let [one, two] = [1, 2].map(|part| {
        sandbox.wavesmith(&format!("compile a.foz --shard {part}/2 -o out --stats part.json"), 0);
        sandbox.rows("part.json").len()
    });
    assert!(one > 0 && two > 0 && one + two == 20 && sandbox.files("out").len() == 20);
}

#[test]
fn the_table_has_the_columns_of_fossilize() {
    let sandbox = Archive::new().graphics(10, json!({"stages": [stage(VERTEX, 1), stage(FRAGMENT, 2)]})).sandbox();
    sandbox.wavesmith("compile a.foz reduce.spv --fossilize-stats theirs.csv --stats ours.json", 0);
    let (table, ours) = (sandbox.read("theirs.csv"), sandbox.rows("ours.json"));
    let theirs: Vec<std::collections::HashMap<String, String>> =
        csv::Reader::from_reader(&table[..]).deserialize().map(Result::unwrap).collect();
    let names = ["Database", "Pipeline type", "Pipeline hash", "Executable name"];
    assert_eq!(
        Vec::from_iter(theirs.iter().map(|row| names.map(|name| &*row[name]))),
        [
            ["a.foz", "GRAPHICS", "000000000000000a", "Vertex Shader"],
            ["a.foz", "GRAPHICS", "000000000000000a", "Fragment Shader"],
            [".", "COMPUTE", "reduce.spv", "Compute Shader"],
        ]
    );
    for (theirs, ours) in theirs.iter().zip(&ours) {
        for (their, our) in [("VGPRs", "vgprs"), ("Instructions", "instructions"), ("Subgroup size", "wave")] {
            assert_eq!(theirs[their], ours[our].to_string());
        }
        assert_eq!(format!("{:#018x}", theirs["Hash"].parse::<u64>().unwrap()), ours["code_hash"]);
    }
    sandbox.wavesmith("compile a.foz --fossilize-stats a.foz", 1).says(&[&["is an input"]]);
}

#[test]
fn diff_pairs_an_archive_with_another_and_with_its_tables() {
    let pair = json!({"stages": [stage(VERTEX, 1), stage(FRAGMENT, 2)]});
    let archive = Archive::new().compute(10, stage(COMPUTE, 3)).graphics(11, pair);
    let sandbox = archive.sandbox().with("later/b.foz", &archive.compute(12, stage(COMPUTE, 3)).0);
    sandbox.wavesmith("compile a.foz --stats ours.csv --fossilize-stats fossilize.csv", 0);
    for before in ["a.foz", "ours.csv", "fossilize.csv"] {
        let text = sandbox.wavesmith(&format!("diff {before} later/b.foz"), 0).stdout;
        assert!(text.starts_with("3 shaders compared: 0 affected, 1 added, 0 lost."), "{text}");
        assert!(text.ends_with(&format!("Added\n  {}\n", hash(12))), "{text}");
    }
}

#[test]
fn each_gpu_gets_its_own_code_and_table() {
    let stages = json!({"stages": [stage(VERTEX, 1), stage(FRAGMENT, 2)], "pNext": [rendering(&[BGRA8_SRGB])]});
    let sandbox = Archive::new().compute(10, stage(COMPUTE, 3)).graphics(11, stages).sandbox();
    let output = sandbox.wavesmith("compile a.foz --gpu gfx1030,gfx1102,gfx1201 -o out --fossilize-stats t.csv", 0);
    output.says(&[&["9 compiled for 3 GPUs"]]);
    for gpu in ["gfx1030", "gfx1102", "gfx1201"] {
        crate::gpus::is_as_alone(&sandbox, "a.foz", gpu);
        let report = sandbox.wavesmith(&format!("diff t.{gpu}.csv a.foz --gpu {gpu} --json"), 0).stdout;
        let shaders = &serde_json::from_str::<Value>(&report).unwrap()["shaders"];
        assert!(shaders["compared"] == 3 && shaders["affected"] == 0, "{report}");
    }
    sandbox.wavesmith("compile a.foz --gpu all --fossilize-stats -", 2);
}

#[test]
fn an_empty_file_is_an_archive_without_pipelines() {
    let sandbox = Sandbox::new().with("in/a.foz", b"").with("in/b.spv", MODULES[2].1);
    sandbox.wavesmith("compile in", 0).says(&[&["a.foz: note", "no pipeline"], &["1 compiled"]]);
}

#[test]
fn an_entry_may_hold_other_objects_and_end_in_a_terminator() {
    let features = json!({"physicalDeviceFeatures": {"pNext": [{"sType": 1000286000, "robustBufferAccess2": 1}]}});
    let several = json!({
        "version": 5,
        "graphicsPipelines": {hash(10): {"stages": [stage(VERTEX, 1)]}},
        "computePipelines": {hash(9): 0, hash(10): {"stage": stage(COMPUTE, 5)}},
    });
    let archive = Archive::new().entry(0, 1, format!("{features}\0").as_bytes()).module(5, &shader("frustum_cull"));
    let sandbox = archive.entry(7, 10, format!("{several}\0").as_bytes()).sandbox();
    let sandbox = sandbox.with("reduce.spv", &shader("frustum_cull"));
    sandbox.wavesmith("compile a.foz -o out", 0).says(&[&["1 compiled"]]);
    agrees(&sandbox, 10, "compute", "reduce.spv --robust");
}

#[test]
fn state_outside_the_parts_of_a_library_is_ignored() {
    let stale = json!({
        "stages": [stage(VERTEX, 1), stage(FRAGMENT, 2)],
        "vertexInputState": {"attributes": [{"location": 0, "format": RGBA8_UNORM}]},
    });
    let archive = Archive::new()
        .graphics(10, with(stale.clone(), json!({"pNext": [{"sType": 1000320002, "flags": 2}]})))
        .graphics(11, with(stale.clone(), json!({"pNext": [{"sType": 1000290000, "libraries": [hash(10)]}]})))
        .graphics(12, with(stale.clone(), json!({"flags": 0x800})))
        .graphics(13, with(stale, json!({"pNext": [{"sType": 1000470005, "flags": 0x800}]})));
    let sandbox = archive.sandbox();
    sandbox.wavesmith("compile a.foz -o out", 0).says(&[&["2 compiled"]]);
    agrees(&sandbox, 10, "vertex", "tinted.vert.spv");
    agrees(&sandbox, 11, "vertex", "tinted.vert.spv");
}

#[test]
fn a_pipeline_has_each_of_its_own_stages_once() {
    let archive = Archive::new()
        .graphics(10, json!({"stages": [stage(VERTEX, 1), stage(VERTEX, 1)]}))
        .graphics(11, json!({"stages": [stage(COMPUTE, 3)]}))
        .object(7, "computePipelines", 12, json!({}));
    let output = archive.sandbox().wavesmith("compile a.foz", 1);
    output.says(&[&["comes twice"], &["another kind of pipeline"], &["no stage"], &["3 invalid"]]);
}

#[test]
fn a_record_may_nest_to_any_depth_but_has_a_limit_on_its_size() {
    let nested = |depth: usize| {
        let record =
            json!({"version": 6, "computePipelines": {hash(11): {"stage": stage(COMPUTE, 3), "pNext": ["?"]}}});
        let record = record.to_string().replace("\"?\"", &("[".repeat(depth) + &"]".repeat(depth)));
        Archive::new().entry(7, 11, record.as_bytes()).sandbox()
    };
    nested(400_000).wavesmith("compile a.foz", 0).says(&[&["1 compiled"]]);
    nested(600_000).wavesmith("compile a.foz", 1).says(&[&["the limit is 1 MiB"], &["1 invalid"]]);
}

#[test]
fn too_many_entries_are_refused() {
    let entries = String::from_iter((0..3).map(|hash| format!("{:024x}{hash:016x}{}", 7, "\0".repeat(16))));
    let scan = |most| {
        fossilize::Archive::scan_at_most(
            most,
            std::io::Cursor::new([b"\x81FOSSILIZEDB\0\0\0\x06", entries.as_bytes()].concat()),
        )
    };
    assert_eq!(scan(3).unwrap().pipelines.len(), 3);
    assert_eq!(scan(2).err().unwrap().to_string(), "it has more than 2 entries, the limit");
}

#[test]
fn every_format_has_one_number_and_each_run_ends_where_vulkan_says() {
    let numbers = (0..200).chain(1000340000..1000340009).chain(1000470000..1000470009);
    let known = Vec::from_iter(numbers.flat_map(fossilize::format));
    assert!(Format::all().all(|format| known.iter().filter(|&&numbered| numbered == format).count() == 1));
    for (number, name) in [
        (3, "B4G4R4A4_UNORM_PACK16"),
        (8, "A1R5G5B5_UNORM_PACK16"),
        (44, "B8G8R8A8_UNORM"),
        (57, "A8B8G8R8_SRGB_PACK32"),
        (69, "A2B10G10R10_SINT_PACK32"),
        (97, "R16G16B16A16_SFLOAT"),
        (109, "R32G32B32A32_SFLOAT"),
        (121, "R64G64B64A64_SFLOAT"),
        (123, "E5B9G9R9_UFLOAT_PACK32"),
        (127, "S8_UINT"),
        (130, "D32_SFLOAT_S8_UINT"),
    ] {
        assert_eq!(fossilize::format(number).unwrap().to_string(), name);
    }
}

#[test]
fn the_name_of_an_entry_point_is_no_part_of_an_output() {
    let name = "../../\x1b[2J\"up";
    let archive = Archive::new().module(5, bytemuck::cast_slice(&module(&[name], &[])));
    let named = |module| with(stage(COMPUTE, module), json!({"name": name}));
    let sandbox = Sandbox::new().with("a.foz", &archive.compute(10, named(5)).compute(11, named(3)).0);
    let output = sandbox.wavesmith("compile a.foz -o deep/er/out", 1);
    output.says(&[&["no such entry point", "\\u{1b}[2J"], &["1 compiled, 1 failed"]]);
    assert_eq!(sandbox.files(""), ["a.foz", "deep/er/out/a.foz+000000000000000a-compute.elf"]);
}
