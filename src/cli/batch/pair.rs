//! `wavesmith compile --link`.

use anyhow::{Context, Result, bail, ensure};
use wavesmith::{Compiled, EntryPoint, object::Stage};

use super::{Batch, Unit, name_gpus, recipe::Recipe};
use crate::cli::inputs::Module;

struct Loaded<'m, 'a> {
    module: &'m Module,
    recipe: Recipe<'a>,
    spirv: Vec<u8>,
    entries: Vec<EntryPoint>,
}

impl<'m, T: Send> Batch<'m, '_, T> {
    /// The outcomes of the one fragment and the one vertex shader among the modules.
    pub fn pair(&self, modules: &'m [Module]) -> Vec<Result<T>> {
        self.try_pair(modules).unwrap_or_else(|cause| vec![Err(cause)])
    }

    fn try_pair(&self, modules: &'m [Module]) -> Result<Vec<Result<T>>> {
        let loaded = modules.iter().map(|module| self.load(module)).collect::<Result<Vec<_>>>()?;
        let (vertex, vertex_recipe) = Self::only(&loaded, Stage::Vertex)?;
        let (fragment, Recipe { options, gpus, .. }) = Self::only(&loaded, Stage::Fragment)?;
        ensure!(vertex_recipe.gpus == *gpus, "--link takes two shaders that are for the same GPUs");
        let mut reads = Vec::new();
        let note = |compiled: &Compiled| {
            reads.push((compiled.kernel.gpu, Some(compiled.kernel.graphics.varyings.clone())));
            Ok(())
        };
        let fragments = self.entry_point(fragment, options, gpus, note);
        let vertices = self.fitted(vertex, &vertex_recipe.options, &reads, |_| Ok(()));
        let titled = |(unit, outcomes): (Unit<'m, '_>, _)| {
            let module = unit.module;
            name_gpus(outcomes, gpus).into_iter().map(move |outcome| outcome.with_context(|| module.title()))
        };
        Ok([(fragment, fragments), (vertex, vertices)].into_iter().flat_map(titled).collect())
    }

    fn load<'a>(&'a self, module: &'m Module) -> Result<Loaded<'m, 'a>>
    where
        'm: 'a,
    {
        ensure!(
            module.file().is_some(),
            "--link is not for archives, whose pipelines are linked as they were recorded"
        );
        let (recipe, mut spirv) = (Recipe::new(module, self.code, &self.options), Vec::new());
        let entries = recipe.load(module, &mut spirv).with_context(|| module.title())?;
        Ok(Loaded { module, recipe, spirv, entries })
    }

    /// `--entry` decides only among several entry points of the stage.
    fn only<'l, 'a>(loaded: &'l [Loaded<'m, 'a>], stage: Stage) -> Result<(Unit<'m, 'l>, &'l Recipe<'a>)> {
        let entries = loaded.iter().flat_map(|loaded| (0..loaded.entries.len()).map(move |entry| (loaded, entry)));
        let mut found: Vec<_> =
            entries.filter(|&(loaded, entry)| loaded.entries[entry].stage == stage.name()).collect();
        if found.len() > 1 {
            found.retain(|&(loaded, entry)| loaded.recipe.entry.is_none_or(|name| name == loaded.entries[entry].name));
        }
        match found[..] {
            [(Loaded { module, recipe, spirv, entries }, entry)] => {
                Ok((Unit { module, spirv, entries, entry }, recipe))
            }
            _ => bail!("--link takes one {} shader, and the inputs have {}", stage.name(), found.len()),
        }
    }
}
