//! The flags that stand for the state of a graphics pipeline.

use anyhow::{Context, Result, ensure};
use wavesmith::{PipelineState, VertexInput, format::Format, object::FragmentState};

#[derive(clap::Args)]
#[command(next_help_heading = "Pipeline")]
pub struct PipelineOptions {
    /// The format of a vertex input, such as 0=R8G8B8A8_UNORM [default: 32 bits of the declared type]
    #[arg(long, value_name = "LOCATION=FORMAT[,instance]", value_parser = parse_input)]
    vertex_format: Vec<VertexInput>,
    /// The format of a colour attachment; once one is given, outputs without one are dropped
    #[arg(long, value_name = "LOCATION=FORMAT", value_parser = parse_target)]
    color_format: Vec<(u32, Format)>,
    /// Compile for a render pass with several views
    #[arg(long)]
    multiview: bool,
    /// Compile one vertex and one fragment shader as a pair, without the outputs that are not read
    #[arg(long, conflicts_with = "shard")]
    pub link: bool,
}

impl PipelineOptions {
    pub fn state(&self) -> Result<PipelineState> {
        check_once("--vertex-format", self.vertex_format.iter().map(|input| input.location))?;
        check_once("--color-format", self.color_format.iter().map(|target| target.0))?;
        Ok(PipelineState {
            vertex_inputs: self.vertex_format.clone(),
            color_formats: Some(self.color_format.clone()).filter(|formats| !formats.is_empty()),
            multiview: self.multiview,
            fragment_inputs: None,
        })
    }
}

fn check_once(flag: &str, mut locations: impl Iterator<Item = u32> + Clone) -> Result<()> {
    while let Some(location) = locations.next() {
        ensure!(locations.clone().all(|later| later != location), "location {location} has two {flag} flags");
    }
    Ok(())
}

fn parse_format(text: &str, locations: usize) -> Result<(u32, Format)> {
    let (location, format) = text.split_once('=').context("expected LOCATION=FORMAT")?;
    let location = location.parse().ok().filter(|&location| location < locations as u32);
    let format: Format = format.parse()?;
    ensure!(format.is_color(), "{format} is a format for depth or stencil");
    Ok((location.with_context(|| format!("the LOCATION must be a number below {locations}"))?, format))
}

pub fn parse_input(text: &str) -> Result<VertexInput> {
    let per_instance = text.strip_suffix(",instance");
    let (location, format) = parse_format(per_instance.unwrap_or(text), VertexInput::LOCATIONS)?;
    Ok(VertexInput { location, format: Some(format), per_instance: per_instance.is_some() })
}

pub fn parse_target(text: &str) -> Result<(u32, Format)> {
    parse_format(text, FragmentState::MOST_TARGETS)
}
