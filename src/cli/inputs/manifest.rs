//! A TOML file that lists shaders, each with its own options. `docs/inputs.md` describes it.

use std::{
    collections::BTreeMap,
    ops::Range,
    path::{Component, Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use serde::{Deserialize, Deserializer, de::Error as _};
use toml::{Spanned, Value};
use wavesmith::{
    Gpu, Options, PipelineState, SpecValue, VertexInput, format::Format, isa::WaveSize, tools::SourceStage,
};

use super::{Module, Origin, archive, clash};
use crate::cli::{
    files::{self, has_extension},
    options::{
        code::parse_wave,
        gpu::{self, GpuOption},
        pipeline::{parse_input, parse_target},
    },
    sources::{self, SourceOptions},
};

pub const EXTENSION: &str = "toml";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Manifest {
    defaults: Option<Spanned<Keys>>,
    #[serde(default)]
    shader: Vec<Spanned<Keys>>,
}

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Keys {
    path: Option<Parsed<PathBuf>>,
    name: Option<Parsed<PathBuf>>,
    entry: Option<String>,
    stage: Option<Parsed<SourceStage>>,
    gpus: Option<Gpus>,
    wave: Option<Parsed<WaveSize>>,
    spec: BTreeMap<u32, Parsed<SpecValue>>,
    defines: BTreeMap<Parsed<MacroName>, Parsed<String>>,
    include: Vec<Parsed<PathBuf>>,
    source_args: Vec<String>,
    vertex_formats: Vec<Parsed<VertexInput>>,
    color_formats: Vec<Parsed<(u32, Format)>>,
    multiview: Option<bool>,
    robust: Option<bool>,
    max_vgprs: Option<std::num::NonZeroU16>,
    max_sgprs: Option<std::num::NonZeroU16>,
}

/// A shader of a manifest.
pub struct Listed {
    pub file: PathBuf,
    /// The manifest and the line.
    pub place: String,
    own: Keys,
    /// The manifest's folder and its defaults.
    shared: Arc<(PathBuf, Keys)>,
}

pub fn read(path: &Path, input: usize) -> Result<Vec<Module>> {
    let bytes = files::Limit::MANIFEST.read(path)?;
    let (text, _, is_garbled) = encoding_rs::UTF_8.decode(&bytes);
    let place = |span: Range<usize>| {
        format!("{}: line {}", path.display(), 1 + text.bytes().take(span.start).filter(|&byte| byte == b'\n').count())
    };
    if is_garbled {
        let at = text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
        bail!("{}: it is not Unicode text; save it as UTF-8", place(at..at));
    }
    let manifest: Manifest = toml::from_str(&text)
        .map_err(|fault| anyhow!("{}: {}", place(fault.span().unwrap_or_default()), fault.message()))?;
    if let Some(defaults) = &manifest.defaults {
        let Keys { path, name, .. } = defaults.get_ref();
        ensure!(path.is_none() && name.is_none(), "{}: path and name belong to a [[shader]]", place(defaults.span()));
    }
    ensure!(!manifest.shader.is_empty(), "{}: it has no [[shader]]", path.display());
    let folder = path.parent().unwrap_or(path);
    let shared = Arc::new((folder.to_owned(), manifest.defaults.map(Spanned::into_inner).unwrap_or_default()));
    // Lines are counted from one shader to the next, which keeps a long manifest quick.
    let (mut line, mut counted, mut modules) = (1, 0, Vec::new());
    for keys in manifest.shader {
        line += text[counted..keys.span().start].matches('\n').count();
        counted = keys.span().start;
        let place = format!("{}: line {line}", path.display());
        modules.push(module(keys.into_inner(), &shared, input, place.clone()).context(place)?);
    }
    if let Some([first, second]) = clash(&modules, |module| module.path.clone()) {
        bail!("{} and {} are one shader twice; give one of them a name", first.title(), second.title());
    }
    Ok(modules)
}

fn module(own: Keys, shared: &Arc<(PathBuf, Keys)>, input: usize, place: String) -> Result<Module> {
    let written = &own.path.as_ref().context("a [[shader]] needs a path")?.0;
    let is_list = has_extension(written, EXTENSION) || has_extension(written, archive::EXTENSION);
    ensure!(!is_list, "a path must lead to a module or a source");
    let name = own.name.as_ref().map_or(written, |name| &name.0);
    let is_name = |part: &Component| matches!(part, Component::Normal(_));
    let depth = name.components().rev().take_while(is_name).count();
    ensure!(depth > 0, "{name:?} does not end in a file's name");
    let (path, file) = (shared.0.join(name), shared.0.join(written));
    Ok(Module {
        path,
        input,
        depth,
        origin: Origin::Listed(Box::new(Listed { file, place, own, shared: shared.clone() })),
    })
}

/// A shader's own keys count most, then the flags, then the manifest's defaults.
impl Listed {
    pub fn entry<'a>(&'a self, flag: Option<&'a str>) -> Option<&'a str> {
        self.own_entry().or(flag).or(self.shared.1.entry.as_deref())
    }

    pub fn own_entry(&self) -> Option<&str> {
        self.own.entry.as_deref()
    }

    pub fn gpus(&self, flag: &GpuOption) -> Vec<Gpu> {
        let defaults = self.shared.1.gpus.as_ref().filter(|_| flag.given().is_empty());
        self.own.gpus.as_ref().or(defaults).map_or_else(|| flag.chosen(), |gpus| gpus.0.clone())
    }

    pub fn options(&self, flags: &Options) -> Options {
        let (own, defaults) = (&self.own, &self.shared.1);
        let spec = |keys: &Keys| keys.spec.iter().map(|(&id, value)| (id, value.0)).collect::<Vec<_>>();
        let switch = |key: fn(&Keys) -> Option<bool>, flag| key(own).unwrap_or(flag || key(defaults) == Some(true));
        let colors = flags.pipeline.color_formats.as_deref().unwrap_or_default();
        let color_formats = layered(&defaults.color_formats, colors, &own.color_formats);
        Options {
            wave: own.wave.map(|wave| wave.0).or(flags.wave).or(defaults.wave.map(|wave| wave.0)),
            specialization: [spec(defaults), flags.specialization.clone(), spec(own)].concat(),
            robust: switch(|keys| keys.robust, flags.robust),
            max_vgprs: own.max_vgprs.map(u16::from).or(flags.max_vgprs).or(defaults.max_vgprs.map(u16::from)),
            max_sgprs: own.max_sgprs.map(u16::from).or(flags.max_sgprs).or(defaults.max_sgprs.map(u16::from)),
            pipeline: PipelineState {
                vertex_inputs: layered(&defaults.vertex_formats, &flags.pipeline.vertex_inputs, &own.vertex_formats),
                color_formats: Some(color_formats).filter(|formats| !formats.is_empty()),
                multiview: switch(|keys| keys.multiview, flags.pipeline.multiview),
                fragment_inputs: None,
            },
            ..flags.clone()
        }
    }

    pub fn sources(&self, flags: &SourceOptions) -> SourceOptions {
        let (own, (folder, defaults)) = (&self.own, &*self.shared);
        let defines =
            |keys: &Keys| keys.defines.iter().map(|(name, value)| (name.0.0.clone(), value.0.clone())).collect();
        let include = |keys: &Keys| keys.include.iter().map(|path| folder.join(&path.0)).collect();
        SourceOptions {
            defines: [defines(defaults), flags.defines.clone(), defines(own)].concat(),
            // Here the first counts most.
            include: [include(own), flags.include.clone(), include(defaults)].concat(),
            stage: own.stage.map(|stage| stage.0).or(flags.stage).or(defaults.stage.map(|stage| stage.0)),
            arguments: [&defaults.source_args[..], &flags.arguments, &own.source_args].concat(),
        }
    }
}

/// For lists in which the last one counts.
fn layered<T: Copy>(defaults: &[Parsed<T>], flags: &[T], own: &[Parsed<T>]) -> Vec<T> {
    defaults.iter().map(|item| item.0).chain(flags.iter().copied()).chain(own.iter().map(|item| item.0)).collect()
}

/// A value that is read as its flag is, so that TOML's parser adds the place to an error.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Parsed<T>(T);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct MacroName(String);

#[derive(Deserialize)]
#[serde(try_from = "Vec<String>")]
struct Gpus(Vec<Gpu>);

impl TryFrom<Vec<String>> for Gpus {
    type Error = Error;

    fn try_from(names: Vec<String>) -> Result<Self> {
        ensure!(!names.is_empty(), "the list of GPUs is empty");
        let named = names.iter().map(|name| gpu::parse(name)).collect::<Result<Vec<_>, _>>()?;
        Ok(Self(gpu::fold(named.into_iter().flatten())))
    }
}

macro_rules! parsed {
    ($($ty:ty => $parse:expr,)*) => {$(
        impl<'de> Deserialize<'de> for Parsed<$ty> {
            fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                let parse: fn(&str) -> Result<$ty> = $parse;
                let value = spelled(Value::deserialize(from)?).and_then(|text| parse(&text));
                value.map(Self).map_err(|cause| D::Error::custom(format_args!("{cause:#}")))
            }
        }
    )*};
}

parsed! {
    PathBuf => parse_path,
    SourceStage => sources::parse_stage,
    WaveSize => parse_wave,
    SpecValue => |text| text.parse().map_err(Error::new),
    MacroName => |text| Ok(MacroName(sources::parse_define(text)?.0)),
    String => |text| Ok(text.into()),
    VertexInput => parse_input,
    (u32, Format) => parse_target,
}

/// Truth values become 1 and 0, which both `#if` and a specialization constant take.
fn spelled(value: Value) -> Result<String> {
    Ok(match value {
        Value::String(text) => text,
        Value::Integer(number) => number.to_string(),
        Value::Float(number) => format!("{number:?}"),
        Value::Boolean(truth) => u8::from(truth).to_string(),
        other => bail!("expected a string, a number, true or false, and found {}", other.type_str()),
    })
}

/// A manifest from Windows works elsewhere too.
fn parse_path(text: &str) -> Result<PathBuf> {
    ensure!(!text.contains(char::is_control), "{text:?} has a control character; write / between folders");
    Ok(Path::new(&text.replace('\\', "/")).components().filter(|&part| part != Component::CurDir).collect())
}
