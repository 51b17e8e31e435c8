//! Decides which shader of BEFORE is which of AFTER, and what to call each.

use std::{cmp::Ordering, collections::HashSet};

use super::side::{Shader, Side};

/// Bounds the search for a root.
const MOST_DEPTHS: usize = 16;

pub struct Named<'a> {
    pub shader: &'a Shader,
    /// Its path below the root of its side.
    pub name: &'a str,
    /// The name, and what tells it from others of that name.
    pub title: String,
}

/// Each list is in the order of the names.
pub struct Pairing<'a> {
    pub pairs: Vec<[Named<'a>; 2]>,
    pub lost: Vec<Named<'a>>,
    pub added: Vec<Named<'a>>,
}

impl<'a> Pairing<'a> {
    pub fn new(sides: [&'a Side; 2]) -> Self {
        let roots = roots(sides);
        let [lost, added] = [0, 1].map(|side| named(sides[side], roots[side]));
        let mut this = Self { pairs: Vec::new(), lost, added };
        let is_one_file = |side: &Side| {
            side.folder.is_none() && side.shaders.windows(2).all(|shaders| shaders[0].path == shaders[1].path)
        };
        let both_tell =
            |text: fn(&Shader) -> &str| sides.iter().all(|side| side.shaders.iter().any(|it| !text(it).is_empty()));
        // Two single files are compared whatever their names, and so are their only entry points.
        let names = !sides.into_iter().all(is_one_file) || sides.iter().all(|side| side.is_table);
        let gpus = sides.map(|side| side.gpus().len());
        let has_choice = names || sides.iter().zip(gpus).any(|(side, gpus)| side.shaders.len() > gpus.max(1));
        // One GPU may be compared with another, but among several each is compared with itself.
        let by_gpu = gpus.iter().any(|&gpus| gpus > 1);
        let (entries, stages) = (both_tell(|it| &it.entry) && has_choice, both_tell(|it| &it.stage) && has_choice);
        let only = |counts, text| if counts { text } else { "" };
        let key = |it: &Named<'a>| {
            let Shader { stage, entry, gpu, .. } = it.shader;
            [only(names, it.name), only(stages, stage), only(entries, entry), only(by_gpu, gpu)]
        };
        // A joined table can have a shader in both wave sizes.
        if both_tell(|it| &it.gpu) {
            this.pair_off(|it| (key(it), it.shader.wave));
        }
        this.pair_off(key);
        this.pair_off(|it| key(it).map(str::to_lowercase));
        this.pairs.sort_by_key(|pair| (pair[1].name, &pair[1].shader.gpu));
        this.lost.sort_by_key(|it| it.name);
        this.added.sort_by_key(|it| it.name);
        this
    }

    /// Pairs the shaders that have equal keys, the first with the first.
    fn pair_off<K: Ord>(&mut self, key: impl Fn(&Named<'a>) -> K) {
        let [mut before, mut after] = [&mut self.lost, &mut self.added].map(|shaders| {
            let mut keyed: Vec<_> = shaders.drain(..).map(|shader| (key(&shader), shader)).collect();
            keyed.sort_by(|a, b| a.0.cmp(&b.0));
            keyed.into_iter().peekable()
        });
        while let (Some(old), Some(new)) = (before.peek(), after.peek()) {
            match old.0.cmp(&new.0) {
                Ordering::Less => self.lost.extend(before.next().map(|old| old.1)),
                Ordering::Greater => self.added.extend(after.next().map(|new| new.1)),
                Ordering::Equal => self.pairs.extend(before.next().zip(after.next()).map(|(old, new)| [old.1, new.1])),
            }
        }
        self.lost.extend(before.map(|old| old.1));
        self.added.extend(after.map(|new| new.1));
    }
}

fn named(side: &Side, root: usize) -> Vec<Named<'_>> {
    let mut shaders: Vec<_> = side.shaders.iter().collect();
    shaders.sort_by_key(|shader| &shader.path);
    let details: [fn(&Shader) -> String; 4] = [
        |it| it.stage.clone(),
        |it| it.entry.clone(),
        |it| it.gpu.clone(),
        |it| it.wave.map(|lanes| format!("wave{lanes}")).unwrap_or_default(),
    ];
    let mut all = Vec::with_capacity(shaders.len());
    for namesakes in shaders.chunk_by(|a, b| a.path == b.path) {
        // No more details than it takes to tell them apart.
        let (mut telling, mut kinds) = (vec![Vec::new(); namesakes.len()], 1);
        for detail in details {
            if kinds < namesakes.len() {
                let now = HashSet::<_>::from_iter(telling.iter().zip(namesakes.iter().map(|it| detail(it)))).len();
                if now > std::mem::replace(&mut kinds, now) {
                    telling.iter_mut().zip(namesakes).for_each(|(told, it)| told.push(detail(it)));
                }
            }
        }
        all.extend(namesakes.iter().zip(telling).map(|(&shader, told)| {
            let name = &shader.path[root..];
            Named {
                shader,
                name,
                title: if told.is_empty() { name.into() } else { format!("{name} ({})", told.join(", ")) },
            }
        }));
    }
    all
}

/// The lengths of the two sides' roots: the leading folders without which the most paths are the same.
fn roots(sides: [&Side; 2]) -> [usize; 2] {
    if let [Some(before), Some(after)] = sides.map(|side| side.folder.as_deref()) {
        return [before.len(), after.len()];
    }
    let deepest = sides.map(|side| shared_folder(side.shaders.iter().map(|shader| &*shader.path)));
    let names =
        |side: usize, root: usize| sides[side].shaders.iter().map(move |shader| shader.path[root..].to_lowercase());
    let mut best = ([shared_folder(deepest.into_iter()).len(); 2], 0);
    let known: HashSet<_> = names(0, best.0[0]).collect();
    best.1 = names(1, best.0[1]).filter(|name| known.contains(name)).count();
    // Where both roots could be longer, longer ones do as well. So one of them is as long as it can be.
    for (fixed, other) in [(0, 1), (1, 0)] {
        let known: HashSet<_> = names(fixed, deepest[fixed].len()).collect();
        for root in deepest[other].rmatch_indices('/').map(|slash| slash.0 + 1).chain([0]).take(MOST_DEPTHS) {
            let matches = names(other, root).filter(|name| known.contains(name)).count();
            if matches > best.1 {
                (best.0[fixed], best.0[other], best.1) = (deepest[fixed].len(), root, matches);
            }
        }
    }
    best.0
}

/// The deepest folder that holds all the paths, with its last `/`.
fn shared_folder<'a>(paths: impl Iterator<Item = &'a str>) -> &'a str {
    let folder = |path: &'a str, most: usize| {
        &path[..path.as_bytes()[..most].iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1)]
    };
    let shared = |a: &'a str, b: &str| folder(a, a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count());
    paths.map(|path| folder(path, path.len())).reduce(|a, b| shared(a, b)).unwrap_or_default()
}
