//! A dispatch or a draw with made-up inputs. This folder needs no driver, and `tests/outside` uses it too.

pub mod difference;
pub mod inputs;
pub mod partner;
pub mod shader;

use anyhow::Result;
use wavesmith::format::Format;
use wavesmith::object::{CodeObject, Kernel};
use wavesmith::sim::draw::{ColorAttachment, Draw, Indices, Topology, VertexStream, Viewport};
use wavesmith::sim::{BufferRange, CompareOp, Device, Image, Launch, Resource, Shape, ViewKind};
use wavesmith::workload::{Interface, Number};
use wavesmith::{Options, PipelineState, VertexInput};

use inputs::{IMAGE_SIDE, Inputs, Outcome, Recipe};
use shader::Shader;

/// In a pair, the vertex inputs lie this far apart in one buffer, in the order of their locations.
pub const VERTEX_ATTRIBUTE_BYTES: u32 = 16;
/// The texture unit weighs texels in such steps, so the last bit of a coordinate can move a colour this far.
pub const FILTER_STEP: f64 = 1.0 / 256.0;
const STEP_LIMIT: u64 = 300_000;
/// The mesh has this many vertices along each side: more in all than a subgroup holds.
const MESH_SIDE: u32 = 13;
const BASE_VERTEX: u32 = 2;

pub struct Program {
    /// A compute shader, or a vertex and a fragment shader.
    pub shaders: Vec<Shader>,
    pub state: PipelineState,
    pub objects: Vec<CodeObject>,
}

pub struct Scene<'a> {
    pub program: &'a Program,
    pub recipe: Recipe,
    pub inputs: Inputs,
    pub before: Vec<Vec<u8>>,
    pub draw: Option<Draw>,
}

impl Program {
    pub fn compile(shaders: Vec<Shader>, is_linked: bool, options: &Options) -> Result<Self> {
        let mut state = PipelineState::default();
        if let [vertex, fragment] = &shaders[..] {
            let input = |(location, format)| VertexInput { location, format: Some(format), per_instance: false };
            state.vertex_inputs = vertex.vertex_formats().into_iter().map(input).collect();
            state.color_formats = Some(fragment.targets().iter().map(|it| (it.location, it.attachment)).collect());
        }
        let mut objects: Vec<CodeObject> = Vec::new();
        for shader in shaders.iter().rev() {
            let fragment_inputs = objects.first().filter(|_| is_linked).map(|it| it.kernel.graphics.varyings.clone());
            let pipeline = PipelineState { fragment_inputs, ..state.clone() };
            objects.insert(0, shader.compile(&Options { pipeline, verify: true, ..options.clone() })?);
        }
        Ok(Self { shaders, state, objects })
    }

    /// The fragment shader comes first.
    pub fn interfaces(&self) -> Vec<&Interface> {
        self.shaders.iter().rev().map(|shader| &shader.interface).collect()
    }

    /// Of all its shaders.
    pub fn instructions(&self) -> usize {
        let count = |object: &CodeObject| {
            let next = |&at: &usize| {
                Some(at + wavesmith::isa::decode(object.code.get(at..)?, object.kernel.gpu.generation()).ok()?.words)
            };
            std::iter::successors(Some(0), next).take_while(|&at| at < object.code.len()).count()
        };
        self.objects.iter().map(count).sum()
    }

    pub fn scene(&self, recipe: &Recipe) -> Result<Scene<'_>> {
        let mut inputs = Inputs::from_recipe(&self.interfaces(), recipe);
        let draw = match &self.shaders[..] {
            [vertex, fragment] => Some(draw(vertex, fragment, &mut inputs)?),
            _ => None,
        };
        Ok(Scene { program: self, recipe: recipe.clone(), before: inputs.contents(), inputs, draw })
    }
}

/// Any input may be the position, so each float input is a place on a wavy sheet that fills most of the view.
fn vertex_buffer(vertex: &Interface, formats: &[(u32, Format)]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for index in 0..BASE_VERTEX + MESH_SIDE * MESH_SIDE {
        let place = index.saturating_sub(BASE_VERTEX);
        let [x, y] =
            [place % MESH_SIDE, place / MESH_SIDE].map(|at| 2.0 * f64::from(at) / f64::from(MESH_SIDE - 1) - 1.0);
        for (&(location, _), turn) in formats.iter().zip(0..) {
            let (sine, cosine) = (0.1 + 0.4 * f64::from(turn)).sin_cos();
            // No two inputs are equal at any vertex, as a shader may normalize their difference.
            let (x, y, z) = (x + 0.013 * f64::from(turn), y, 0.5 + 0.1 * (3.0 * x + y).sin());
            let floats = [0.85 * (x * cosine - y * sine), 0.85 * (x * sine + y * cosine), z, 1.0];
            let slot = vertex.inputs.iter().find(|slot| slot.location == location).expect("it has a format");
            bytes.extend(match slot.number {
                Number::Float(_) => floats.map(|value| (value as f32).to_le_bytes()).concat(),
                _ => [0, 1, 2, 3].map(|component| u32::to_le_bytes((place / (4 * MESH_SIDE) + component) % 2)).concat(),
            });
        }
    }
    bytes
}

fn add_mesh(vertex: &Shader, device: &mut Device, draw: &mut Draw) {
    let formats = vertex.vertex_formats();
    let buffer = device.create_buffer(vertex_buffer(&vertex.interface, &formats));
    for (&(location, format), offset) in formats.iter().zip((0..).step_by(VERTEX_ATTRIBUTE_BYTES as usize)) {
        let (range, stride) = (BufferRange { offset, ..buffer.into() }, VERTEX_ATTRIBUTE_BYTES * formats.len() as u32);
        draw.inputs.insert(location, VertexStream { range, stride, bytes: format.bytes() });
    }
    let corners = (0..MESH_SIDE * (MESH_SIDE - 1)).filter(|first| (first + 1) % MESH_SIDE != 0);
    let indices =
        corners.flat_map(|first| [0, 1, MESH_SIDE, MESH_SIDE, 1, MESH_SIDE + 1].map(|step| (first + step) as u16));
    let indices: Vec<u8> = indices.flat_map(u16::to_le_bytes).collect();
    draw.count = indices.len() as u32 / 2;
    let range = device.create_buffer(indices).into();
    draw.indices = Some(Indices { range, bytes: 2, base_vertex: BASE_VERTEX as i32, restarts: false });
}

/// A vertex shader with inputs draws a mesh, and one without them six vertices.
fn draw(vertex: &Shader, fragment: &Shader, inputs: &mut Inputs) -> Result<Draw> {
    let mut draw = Draw { step_limit: STEP_LIMIT, ..Draw::new(Topology::TriangleList, 6, [IMAGE_SIDE; 2]) };
    // With as many pixels as texels, every gather at a pixel's place would fall on the edge between two choices.
    draw.viewports = vec![Viewport::new([IMAGE_SIDE - 1; 2])];
    if !vertex.interface.inputs.is_empty() {
        add_mesh(vertex, &mut inputs.device, &mut draw);
        (draw.first_instance, draw.instances) = (1, 2);
    }
    let mut attachment = |name: String, format| -> Result<Image> {
        let image = inputs.device.create_image(format, Shape::new([IMAGE_SIDE, IMAGE_SIDE, 1]))?;
        inputs.attachments.push((name, image));
        Ok(image)
    };
    for target in fragment.targets() {
        let view = attachment(format!("colour {}", target.location), target.attachment)?.view(ViewKind::D2);
        draw.colors.insert(target.location, ColorAttachment { write_mask: target.mask, ..view.into() });
    }
    let depth = attachment("the depth".into(), "D32_SFLOAT".parse()?)?;
    // Colours start as 0, which is what Mesa gives an output that is never written. The depth shows what was drawn.
    inputs.device.bytes_mut(depth.memory).fill(0x3d);
    draw.depth_stencil = Some(depth.view(ViewKind::D2));
    (draw.depth.test, draw.depth.writes) = (Some(CompareOp::Always), true);
    draw.resources = inputs.resources.clone();
    Ok(draw)
}

/// Enough workgroups to cover an image, or two in a row. Those that could not tell each other apart are left out.
pub fn covering_groups(kernel: &Kernel) -> [u32; 3] {
    let [width, height, _] = kernel.workgroup_size;
    let groups = if height > 1 { [IMAGE_SIDE.div_ceil(width), IMAGE_SIDE.div_ceil(height), 1] } else { [2, 2, 1] };
    let is_flat = height == 1 && width != 64 && width != 256;
    std::array::from_fn(|axis| if kernel.workgroup_ids[axis] && !(is_flat && axis == 1) { groups[axis] } else { 1 })
}

impl Scene<'_> {
    pub fn groups(&self) -> [u32; 3] {
        covering_groups(&self.program.objects[0].kernel)
    }

    /// Runs our code with the picture moved by the rasterizer's precision.
    pub fn run_nudged(&mut self) -> Result<Outcome> {
        let original = self.draw.clone();
        self.draw.iter_mut().for_each(|draw| draw.viewports[0].origin = [1.0 / 256.0; 2]);
        let outcome = self.run_ours();
        self.draw = original;
        outcome
    }

    /// Leaves each image its first level.
    pub fn pin_levels(&mut self) {
        for resource in self.inputs.resources.bindings.values_mut() {
            if let Resource::Image(view) | Resource::ImageAndSampler(view, _) = resource {
                view.levels = 0..1;
            }
        }
        self.draw.iter_mut().for_each(|draw| draw.resources = self.inputs.resources.clone());
    }

    pub fn run_ours(&mut self) -> Result<Outcome> {
        let (objects, groups) = (&self.program.objects, self.groups());
        self.inputs.run(&self.before, |device, resources| {
            Ok(match &self.draw {
                Some(draw) => device.draw(&objects[0], &objects[1], draw)?,
                None => device
                    .launch(&objects[0], &Launch { groups, resources: resources.clone(), step_limit: STEP_LIMIT })?,
            })
        })
    }
}
