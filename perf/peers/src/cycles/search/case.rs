//! One dispatch of a compute shader, by ACO's code or by ours.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use wavesmith::object::CodeObject;
use wavesmith::sim::Launch;

use super::ggml;
use crate::scene::covering_groups;
use crate::scene::inputs::{Inputs, Outcome, Recipe};
use crate::{aco, corpus::Entry, radv::Meaning, scene::shader::Shader};

#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
pub enum Case {
    /// An index into [`Subject::calls`].
    Call(usize),
    Seeded(Recipe),
}

/// A shader with ACO's code for it.
pub struct Subject<'a> {
    pub name: &'a str,
    pub shader: &'a Shader,
    pub pipeline: aco::Pipeline,
    pub object: CodeObject,
    pub calls: Vec<ggml::Call>,
}

pub struct Dispatch {
    pub inputs: Inputs,
    pub groups: [u32; 3],
    pub before: Vec<Vec<u8>>,
}

impl<'a> Subject<'a> {
    pub fn new(entry: &'a Entry, shader: &'a Shader, pipeline: aco::Pipeline) -> Result<Self> {
        let object = pipeline.compute_object()?;
        let calls = if entry.suite == "ggml" { ggml::calls(&entry.name, object.kernel.workgroup_size) } else { vec![] };
        Ok(Self { name: &entry.name, shader, pipeline, object, calls })
    }

    pub fn prepare(&self, case: &Case) -> Dispatch {
        let (interface, kernel) = (&self.shader.interface, &self.object.kernel);
        let (inputs, groups) = match case {
            Case::Call(index) => (self.calls[*index].inputs(self.name, interface), self.calls[*index].groups),
            Case::Seeded(recipe) => (Inputs::from_recipe(&[interface], recipe), covering_groups(kernel)),
        };
        Dispatch { before: inputs.contents(), inputs, groups }
    }
}

impl Dispatch {
    pub fn run_aco(&mut self, subject: &Subject, step_limit: u64) -> Result<Outcome> {
        let groups = self.groups;
        let other = |meaning| if let Meaning::GroupCount(axis) = meaning { Some(groups[axis as usize]) } else { None };
        self.inputs.run(&self.before, |device, resources| {
            subject.pipeline.with_user_sgprs(device, resources, &[], other, |device, sgprs| {
                Ok(device.dispatch_with_user_sgprs(&subject.object, &sgprs[0], groups, step_limit)?)
            })
        })
    }

    pub fn run_ours(&mut self, object: &CodeObject, step_limit: u64) -> Result<Outcome> {
        self.inputs.run(&self.before, |device, resources| {
            Ok(device.launch(object, &Launch { groups: self.groups, resources: resources.clone(), step_limit })?)
        })
    }
}
