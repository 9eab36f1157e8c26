//! Keyword arguments, as the library's builders. The Python side has checked their names.

use std::path::PathBuf;

use gambol::figures::{Search, TrainOptions};
use gambol::{Background, Bake, Framing, OpenOptions, Quality, Render, Skinning, Space};
use pyo3::conversion::FromPyObjectOwned;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::messages::{Result, refusal};

pub type Keywords<'py> = Bound<'py, PyDict>;

/// A keyword's value, unless it is absent or `None`.
fn get<'py, T: FromPyObjectOwned<'py>>(keywords: &Keywords<'py>, key: &str) -> PyResult<Option<T>> {
    let value = keywords.get_item(key)?.filter(|value| !value.is_none());
    let extract = |value: Bound<'py, PyAny>| {
        let wrong = |error: PyErr| PyTypeError::new_err(format!("{key}={value:?}: {}", error.value(keywords.py())));
        value.extract::<T>().map_err(|error| wrong(error.into()))
    };
    value.map(extract).transpose()
}

fn choice<T: Copy>(key: &str, word: &str, choices: &[(&str, T)]) -> Result<T> {
    choices.iter().find(|choice| choice.0 == word).map(|choice| choice.1).ok_or_else(|| {
        let words: Vec<&str> = choices.iter().map(|choice| choice.0).collect();
        refusal(&format!("{key} is one of {}, not \"{word}\"", words.join(", ")))
    })
}

pub fn space(word: &str) -> Result<Space> {
    choice("space", word, &[("parent", Space::Parent), ("world", Space::World)])
}

pub fn opening(keywords: &Keywords) -> Result<OpenOptions> {
    let mut options = OpenOptions::new().confine(get(keywords, "confine")?.unwrap_or(false));
    let variables = get::<Vec<(String, String)>>(keywords, "set")?.unwrap_or_default();
    options = variables.into_iter().fold(options, |options, (name, value)| options.set(name, value));
    options = get(keywords, "seed")?.into_iter().fold(options, OpenOptions::seed);
    options = get::<String>(keywords, "rig")?.into_iter().fold(options, OpenOptions::rig);
    options = get(keywords, "rate")?.into_iter().fold(options, OpenOptions::rate);
    options = get::<String>(keywords, "up")?.into_iter().fold(options, OpenOptions::up);
    Ok(get::<PathBuf>(keywords, "bone_map")?.into_iter().fold(options, OpenOptions::bone_map))
}

/// Applies the keywords that act on a scene once it has been read.
pub fn prepare(keywords: &Keywords, scene: &mut gambol::Scene) -> Result<()> {
    if let Some(path) = get::<PathBuf>(keywords, "replay")? {
        scene.replay(gambol::effects::InputLog::open(path)?);
    }
    if let Some(word) = get::<String>(keywords, "skinning")? {
        let methods = [("linear", Skinning::Linear), ("dual-quaternion", Skinning::DualQuaternion)];
        scene.set_skinning(choice("skinning", &word, &methods)?);
    }
    Ok(())
}

/// The settings, and the name of the scene's camera to look through, if one is asked for.
pub fn look(keywords: &Keywords) -> Result<(Render, Option<String>)> {
    let mut render = Render::new().plain(get(keywords, "plain")?.unwrap_or(false));
    render = render.skeleton(get(keywords, "skeleton")?.unwrap_or(false));
    render =
        get(keywords, "size")?.into_iter().fold(render, |render, [width, height]: [u32; 2]| render.size(width, height));
    render =
        get(keywords, "sheet")?.into_iter().fold(render, |render, [across, down]: [u32; 2]| render.sheet(across, down));
    render =
        get(keywords, "frames")?.into_iter().fold(render, |render, [first, end]: [u64; 2]| render.frames(first..end));
    render = get(keywords, "fps")?.into_iter().fold(render, Render::fps);
    render = get(keywords, "time")?.into_iter().fold(render, Render::time);
    render = get(keywords, "threads")?.into_iter().fold(render, Render::threads);
    if let Some(word) = get::<String>(keywords, "quality")? {
        render = render.quality(choice("quality", &word, &[("standard", Quality::Standard), ("high", Quality::High)])?);
    }
    if let Some(word) = get::<String>(keywords, "background")? {
        render = render.background(word.parse::<Background>()?);
    }
    let camera = get::<String>(keywords, "camera")?;
    Ok(match camera.as_deref().and_then(Framing::named) {
        Some(framing) => (render.camera(framing), None),
        None => (render, camera),
    })
}

pub fn baking(keywords: &Keywords) -> Result<Bake> {
    let mut bake = Bake::new().exact(get(keywords, "exact")?.unwrap_or(false));
    bake = get(keywords, "fps")?.into_iter().fold(bake, Bake::fps);
    bake = get(keywords, "tolerance")?.into_iter().fold(bake, Bake::tolerance);
    bake = get(keywords, "max_particles")?.into_iter().fold(bake, Bake::max_particles);
    Ok(get::<String>(keywords, "to_rig")?.into_iter().fold(bake, Bake::to_rig))
}

pub fn training(keywords: &Keywords) -> Result<TrainOptions> {
    let searches = [("random", Search::Random), ("genetic", Search::Genetic), ("cma-es", Search::CmaEs)];
    let search = get::<String>(keywords, "search")?.map(|word| choice("search", &word, &searches)).transpose()?;
    let mut options = search.into_iter().fold(TrainOptions::new(), TrainOptions::search);
    options = get::<String>(keywords, "figure")?.into_iter().fold(options, TrainOptions::figure);
    options = get(keywords, "population")?.into_iter().fold(options, TrainOptions::population);
    Ok(get(keywords, "generations")?.into_iter().fold(options, TrainOptions::generations))
}
