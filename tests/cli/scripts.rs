//! How `run` reads Amber scripts and reports on them. No script here needs an outside tool.

use crate::sandbox::{Sandbox, shader};

pub const SAXPY: &str = "#!amber
SHADER compute saxpy SPIRV-BIN FILE \"saxpy shader.spv\"
STRUCT parameters
  uint32 count
  float factor
END
BUFFER push DATA_TYPE parameters DATA 4 2.0 END
BUFFER x DATA_TYPE float SIZE 4 SERIES_FROM 1 INC_BY 0.5  # Größe
BUFFER y DATA_TYPE float SIZE 8 FILL 10
PIPELINE compute first
  ATTACH saxpy
  BIND BUFFER push AS push_constant
  BIND BUFFER x AS storage DESCRIPTOR_SET 0 BINDING 0
  BIND BUFFER y AS storage DESCRIPTOR_SET 0 BINDING 1
END
DERIVE_PIPELINE second FROM first
  BIND BUFFER y AS storage_dynamic DESCRIPTOR_SET 0 \\
    BINDING 1 OFFSET 16
END
RUN first 1 1 1
REPEAT 2
  RUN second 1 1 1
END
EXPECT y IDX 0 EQ 12 13 14 15 14 16 18 20
";

/// Draws the left half of a 4 by 2 framebuffer in the colour (0.2, 0.4, 0.6, 1).
pub const DRAW: &str = "#!amber
SHADER vertex vertex PASSTHROUGH
SHADER fragment fragment SPIRV-BIN FILE flat.spv
BUFFER picture FORMAT B8G8R8A8_UNORM
PIPELINE graphics halves
  ATTACH vertex
  ATTACH fragment
  BIND BUFFER picture AS color LOCATION 0
  FRAMEBUFFER_SIZE 4 2
END
CLEAR_COLOR halves 255 0 0 255
CLEAR halves
RUN halves DRAW_RECT POS 0 0 SIZE 2 2
";

pub fn sandbox(script: &str) -> Sandbox {
    let sandbox = Sandbox::new().with("saxpy shader.spv", &shader("saxpy"));
    sandbox.with("flat.spv", include_bytes!("shaders/flat.frag.spv")).with("a.amber", script.as_bytes())
}

#[track_caller]
fn passes(sandbox: &Sandbox) {
    let output = sandbox.wavesmith("run a.amber", 0);
    output.says(&[]);
    assert!(output.stdout.starts_with("a.amber: passed, "), "{}", output.stdout);
}

#[test]
fn a_script_runs_however_it_was_saved() {
    let utf16: Vec<u16> = format!("\u{feff}{SAXPY}").encode_utf16().collect();
    let latin1: Vec<u8> = SAXPY.chars().map(|letter| letter as u8).collect();
    let windows = format!("\u{feff}{}", SAXPY.replace('\n', " \r\n").replace("  ", "\t").trim_end());
    for file in [SAXPY.as_bytes(), windows.as_bytes(), &latin1, bytemuck::cast_slice(&utf16)] {
        assert_eq!(
            sandbox("").with("a.amber", file).wavesmith("run a.amber", 0).stdout,
            "a.amber: passed, 1 expectation\n"
        );
    }
}

#[test]
fn data_is_laid_out_as_shaders_expect() {
    let cases = [
        ("vec3<uint8>", "1 2 3 4 5 6", &[1u8, 2, 3, 0, 4, 5, 6, 0][..]),
        ("int16[] STD140", "-2", &[254, 255, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]),
        ("mat2x3<int8>", "1 2 3 4 5 -6", &[1, 2, 3, 0, 4, 5, 6u8.wrapping_neg(), 0]),
        ("float16", "1 -0.5 0.3", &[0, 0x3c, 0, 0xb8, 0xcc, 0x34]),
        ("R5G6B5_UNORM_PACK16", "0x1234", &[0x34, 0x12]),
        ("outer", "1 2 3 4 5", &[1, 0, 2, 0, 3, 4, 0, 0, 0, 5, 0, 0]),
    ];
    let structures =
        "STRUCT inner\nuint8 a\nvec2<uint8> b\nEND\nSTRUCT outer STRIDE 12\nuint8 a\ninner b\nuint8 c OFFSET 9\nEND";
    for (ty, values, bytes) in cases {
        let script = format!(
            "#!amber\n{structures}\nBUFFER a DATA_TYPE {ty} DATA {values} END\nBUFFER b DATA_TYPE {ty} SIZE 1 FILE BINARY bytes\n\
             BUFFER c DATA_TYPE {ty} SIZE 1 FILE TEXT text\nEXPECT a EQ_BUFFER b\nEXPECT c EQ_BUFFER b\nEXPECT b IDX 0 EQ {values}"
        );
        passes(&sandbox(&script).with("bytes", bytes).with("text", values.replace(' ', "\r\n").as_bytes()));
    }
}

#[test]
fn an_expectation_passes_or_names_the_line_the_place_and_both_values() {
    let buffers = "BUFFER a DATA_TYPE float DATA 1 2.5 END\nBUFFER b DATA_TYPE float DATA 1 4.5 END\nBUFFER black FORMAT B8G8R8A8_UNORM\n\
                   COPY picture TO black\nCLEAR_COLOR halves 0 0 0 255\nCLEAR halves\nCOPY picture TO black\n\
                   RUN halves DRAW_GRID POS 0 0 SIZE 2 2 CELLS 2 3";
    for (passing, failing, message) in [
        ("a IDX 0 EQ 1 2.5", "a IDX 0 EQ 1 2.6", "a at byte 4: expected 2.6, found 2.5"),
        ("a IDX 4 NE 2", "a IDX 4 NE 2.5", "expected anything but 2.5, found 2.5"),
        ("a IDX 4 LE 2.5", "a IDX 4 LT 2.5", "expected less than 2.5"),
        ("a IDX 4 GE 2.5", "a IDX 4 GT 2.5", "expected more than 2.5"),
        ("a IDX 4 TOLERANCE 25% EQ 2", "a IDX 4 TOLERANCE 0.25 EQ 2", "expected 2.0 within 0.25, found 2.5"),
        ("a IDX 4 EQ 2.5", "a IDX 4 EQ 2.5 0", "byte 8 is past the 8 bytes of a"),
        ("a EQ_BUFFER a", "a EQ_BUFFER b", "a at byte 4: expected 4.5 as in b, found 2.5"),
        ("a RMSE_BUFFER b TOLERANCE 1.42", "a RMSE_BUFFER b TOLERANCE 1.41", "at most 1.41, found 1.414"),
        (
            "picture EQ_HISTOGRAM_EMD_BUFFER black TOLERANCE 0.3",
            "picture EQ_HISTOGRAM_EMD_BUFFER black TOLERANCE 0.29",
            "at most 0.29, found 0.298828125",
        ),
        (
            "picture IDX 0 0 SIZE 2 2 EQ_RGBA 51 102 153 255",
            "picture IDX 1 1 SIZE 3 1 EQ_RGB 51 102 153",
            "picture at (2, 1): expected 51 102 153, found 0 0 0; 2 of 3 pixels differ",
        ),
        ("picture IDX 3 1 SIZE 1 1 EQ_RGB 2 0 0 TOLERANCE 0.01", "picture IDX 3 1 SIZE 2 1 EQ_RGB 0 0 0", "is 4 by 2"),
    ] {
        let script = format!("{DRAW}{buffers}\nEXPECT {passing}\nEXPECT {failing}");
        let line = format!("a.amber: line {}: ", script.lines().count());
        sandbox(&script).wavesmith("run a.amber", 1).says(&[&[&line, message]]);
    }
}

#[test]
fn a_bad_script_is_refused_with_its_line() {
    for (last_lines, cause) in [
        ("SHADER geometry g GLSL", "unsupported: geometry shaders"),
        ("SHADER compute c OPENCL-C", "unsupported: OpenCL C"),
        ("PIPELINE ray_tracing p", "unsupported: ray tracing"),
        ("SHADER compute c GLSL", "no END"),
        ("SHADER compute c SPIRV-BIN FILE gone.spv", "cannot read"),
        ("BUFFER x DATA_TYPE float SIZE 1 FILL 0", "already a buffer named x"),
        ("BUFFER z DATA_TYPE uint32 DATA 1 2.5 END", "expected an integer, found `2.5`"),
        ("BUFFER z DATA_TYPE vec2<float> DATA 1 2 3 END", "3 values do not fill"),
        ("BUFFER z DATA_TYPE vec5<float> DATA END", "found `vec5<float>`"),
        ("BUFFER z DATA_TYPE double SIZE 4000000000 FILL 0", "more than 1 GiB"),
        ("BUFFER z FORMAT R8G8B8A8_UNORM FILE PNG flat.spv", "flat.spv: "),
        ("IMAGE z FORMAT R8_UNORM DIM_2D WIDTH 2 HEIGHT 2 DATA 1 END", "4 texels, and data for 1"),
        ("STRUCT s\n  s inner", "expected a data type"),
        ("DERIVE_PIPELINE p FROM p", "its own parent"),
        ("SHADER compute c SPIRV-BIN FILE .", "is no regular file"),
        (&format!("PIPELINE compute p{}", "\nATTACH saxpy".repeat(4097)), "4096 statements"),
        (
            &format!(
                "PIPELINE compute p\nATTACH saxpy\nBIND BUFFER_ARRAY{} AS storage DESCRIPTOR_SET 0 BINDING 0\nEND\nDERIVE_PIPELINE q FROM p\nEND",
                " x".repeat(600_000)
            ),
            "1048576 descriptors",
        ),
        (
            "PIPELINE compute p\nATTACH saxpy\nBIND BUFFER push AS push_constant\nEND\nRUN p 1 1 1",
            "none is bound there",
        ),
        ("RUN first 1 1", "found the end of the line"),
        ("RUN third 1 1 1", "expected the name of a pipeline, found `third`"),
        ("CLEAR first", "needs a graphics pipeline"),
        ("EXPECT y IDX 1 EQ 0", "IDX counts bytes"),
        ("expect y IDX 0 EQ 0", "`expect` is not a command"),
    ] {
        let script = format!("{SAXPY}{last_lines}");
        let line = format!("a.amber: line {}: ", script.lines().count());
        let output = sandbox(&script).wavesmith("run a.amber", 1);
        output.says(&[&[&line, cause]]);
    }
    sandbox("[compute shader]").wavesmith("run a.amber", 1).says(&[&["line 1", "#!amber"]]);
}

#[test]
fn a_damaged_script_gives_an_error_and_no_panic() {
    let (sandbox, mut random) = (sandbox(""), fastrand::Rng::with_seed(1));
    let script = format!("{SAXPY}{DRAW}EXPECT picture IDX 0 0 SIZE 2 2 EQ_RGB 51 102 153").replace('\n', " \n ");
    let words: Vec<&str> =
        script.split(' ').chain(["0", "-1", "4294967295", "IMAGE", "storage_image", "resolve"]).collect();
    let mut passed = 0;
    for _ in 0..1000 {
        let mut damaged: Vec<&str> = script.split(' ').collect();
        let at = random.usize(..damaged.len());
        damaged[at] = random.choice(&words).unwrap();
        if let Ok(script) = wavesmith::amber::Script::parse(damaged.join(" ").as_bytes(), sandbox.path()) {
            let mut simulator = wavesmith::amber::Simulator::new(wavesmith::Options::default());
            passed += u32::from(script.run(&mut simulator, &mut script.initial_contents()).is_ok());
        }
    }
    assert!((10..500).contains(&passed), "{passed}");
}

#[test]
fn a_picture_is_saved_even_after_a_failure_and_can_be_loaded() {
    let load = "#!amber\nBUFFER saved FORMAT B8G8R8A8_UNORM FILE PNG a.png\n\
                EXPECT saved IDX 0 0 SIZE 2 2 EQ_RGBA 51 102 153 255\nEXPECT saved IDX 2 0 SIZE 2 2 EQ_RGB 255 0 0";
    let sandbox = sandbox(&format!("{DRAW}EXPECT picture IDX 0 EQ 0")).with("b.amber", load.as_bytes());
    sandbox.wavesmith("run a.amber --png a.png", 1).says(&[&["expected 0, found 153"]]);
    let output = sandbox.wavesmith("run a.amber b.amber gone.amber", 1);
    output.says(&[&["a.amber: line 14"], &["gone.amber: cannot read it"], &["1 passed, 2 failed"]]);
    assert_eq!(output.stdout, "b.amber: passed, 2 expectations\n");
    sandbox.wavesmith("run b.amber --png b.png", 1).says(&[&["no framebuffer"]]);
    sandbox.wavesmith("run b.amber --png b.png --png-of saved", 0);
    assert_eq!(sandbox.read("a.png"), sandbox.read("b.png"));
    sandbox.wavesmith("run b.amber --png b.amber", 1).says(&[&["is an input"]]);
    for misuse in ["a.amber b.amber --png c.png", "a.amber flat.spv", "a.amber --groups 2,1,1", "flat.spv --link"] {
        sandbox.wavesmith(&format!("run {misuse}"), 2);
    }
}

#[test]
fn compile_writes_the_bytes_that_run_executes() {
    let script = DRAW
        .replace("PASSTHROUGH", "SPIRV-BIN FILE tinted.spv")
        .replace("RUN halves DRAW_RECT POS 0 0 SIZE 2 2", "RUN halves DRAW_ARRAY AS POINT_LIST");
    let script = script.replace(
        "  ATTACH vertex",
        "  ATTACH vertex\nVERTEX_DATA data LOCATION 0\nVERTEX_DATA data LOCATION 1 RATE instance",
    );
    let script = script.replace("BUFFER picture F", "BUFFER data DATA_TYPE R8G8_SNORM DATA 9 9 END\nBUFFER picture F");
    let sandbox = sandbox(&script).with("tinted.spv", include_bytes!("shaders/tinted.vert.spv"));
    let formats = "--vertex-format 0=R8G8_SNORM --vertex-format 1=r8g8_snorm,instance --color-format 0=B8G8R8A8_UNORM";
    let [apart, linked] = ["--wave=32", "--link"].map(|flag| {
        sandbox.wavesmith(&format!("run a.amber --save-code ran {flag}"), 0);
        sandbox.wavesmith(&format!("compile tinted.spv flat.spv -o compiled {formats} {flag}"), 0);
        assert_eq!(sandbox.read("ran/0-halves.vertex.elf"), sandbox.read("compiled/tinted.main.elf"));
        assert_eq!(sandbox.read("ran/0-halves.fragment.elf"), sandbox.read("compiled/flat.main.elf"));
        wavesmith::object::read(&sandbox.read("compiled/tinted.main.elf")).unwrap().kernel.graphics.varyings.len()
    });
    assert_eq!((apart, linked), (1, 0));
    sandbox
        .wavesmith("compile flat.spv --link", 1)
        .says(&[&["one vertex shader, and the inputs have 0"], &["0 compiled"]]);
    sandbox
        .wavesmith("compile flat.spv --color-format 0=R8_UNORM --color-format 0=R8_UINT", 1)
        .says(&[&["two --color-format"]]);
    for misuse in ["--color-format 8=R8_UNORM", "--color-format 0=D16_UNORM", "--vertex-format 0=RGBA8"] {
        sandbox.wavesmith(&format!("compile flat.spv {misuse}"), 2);
    }
}
