//! WGSL, through naga.

use std::path::Path;

use anyhow::{Context, Error, Result, bail};
use naga::back::{PipelineConstants, pipeline_constants::process_overrides, spv};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{Module, ScalarKind, SourceLocation};
use wavesmith::{Options, SpecType, SpecValue};

use crate::cli::faults::Invalid;

pub fn compile(
    path: &Path,
    text: &str,
    entry: Option<&str>,
    defines: &[(String, String)],
    options: &Options,
) -> Result<Vec<u8>> {
    let module = naga::front::wgsl::parse_str(text).map_err(|fault| at(fault.location(text), fault.message()))?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::all())
        .validate(&module)
        .map_err(|fault| at(fault.location(text), &format!("{:#}", Error::new(fault.into_inner()))))?;
    // With one entry point, the overrides of the others need no values.
    let only = module.entry_points.iter().find(|found| Some(&*found.name) == entry);
    let only = only.map(|found| (found.stage, &*found.name));
    let (module, info) = process_overrides(&module, &info, only, &overrides(&module, defines, options)?)
        .context("its overrides need other values from -D or --spec")?;
    let (file_name, language) = (&*path.to_string_lossy(), spv::SourceLanguage::WGSL);
    let debug_info = options.keep_origins.then_some(spv::DebugInfo { source_code: text, file_name, language });
    let mut flags = spv::WriterFlags::CLAMP_FRAG_DEPTH;
    flags.set(spv::WriterFlags::DEBUG, debug_info.is_some());
    // The hardware checks accesses to buffers and images, but not those to other arrays.
    let bounds_check_policies = BoundsCheckPolicies { index: BoundsCheckPolicy::Restrict, ..Default::default() };
    let how = spv::Options { lang_version: (1, 3), flags, bounds_check_policies, debug_info, ..Default::default() };
    let words = spv::write_vec(&module, &info, &how, None).context("naga cannot write it as SPIR-V")?;
    Ok(words.into_iter().flat_map(u32::to_le_bytes).collect())
}

fn at(location: Option<SourceLocation>, cause: &str) -> Invalid {
    let place = location.map(|place| format!("line {}, column {}: ", place.line_number, place.line_position));
    Invalid(format!("{}{cause}", place.unwrap_or_default()))
}

/// `-D` finds an override by its name, and `--spec` by its `@id`.
fn overrides(module: &Module, defines: &[(String, String)], options: &Options) -> Result<PipelineConstants> {
    let mut values = PipelineConstants::default();
    for (_, constant) in module.overrides.iter() {
        let name = constant.name.as_deref().unwrap_or_default();
        let context = || format!("override {name}");
        let defined = defines.iter().find(|define| define.0 == name).map(|define| define.1.parse());
        let specialized = constant.id.and_then(|id| options.spec_value(id.into()));
        let Some(value) = specialized.or(defined.transpose().with_context(context)?) else { continue };
        let scalar = module.types[constant.ty].inner.scalar().with_context(context)?;
        let value = as_number(value, constant.id.unwrap_or(0).into(), scalar).with_context(context)?;
        values.insert(constant.id.map_or_else(|| name.into(), |id| id.to_string()), value);
    }
    Ok(values)
}

/// By the rules for a specialization constant, where naga would round or wrap without a word.
fn as_number(value: SpecValue, id: u32, scalar: naga::Scalar) -> Result<f64> {
    let width = u32::from(scalar.width) * 8;
    let ty = match scalar.kind {
        ScalarKind::Bool => SpecType::Bool,
        ScalarKind::Float => SpecType::Float { width },
        kind => SpecType::Int { width, signed: kind == ScalarKind::Sint },
    };
    let Ok(bits) = value.bits(id, ty) else { bail!("it is {ty}, which cannot hold {value}") };
    Ok(match ty {
        SpecType::Float { width: 16 } => half::f16::from_bits(bits as u16).into(),
        SpecType::Float { width: 32 } => f32::from_bits(bits as u32).into(),
        SpecType::Float { .. } => f64::from_bits(bits),
        SpecType::Int { signed: true, .. } => ((bits << (64 - width)) as i64 >> (64 - width)) as f64,
        _ => bits as f64,
    })
}
