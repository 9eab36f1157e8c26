//! Keyword arguments, as the library's builders. The Python side has checked their names.

use std::path::PathBuf;

use gambol::figures::{Search, TrainOptions};
use gambol::{
    Background, Bake, ClipEdit, Framing, OpenOptions, Quality, Render, RootMotion, Rotation, Skinning, Space, Sprites,
};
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

pub fn choice<T: Copy>(key: &str, word: &str, choices: &[(&str, T)]) -> Result<T> {
    choices.iter().find(|choice| choice.0 == word).map(|choice| choice.1).ok_or_else(|| {
        let words: Vec<&str> = choices.iter().map(|choice| choice.0).collect();
        refusal(&format!("{key} is one of {}, not \"{word}\"", words.join(", ")))
    })
}

pub fn space(word: &str) -> Result<Space> {
    choice("space", word, &[("parent", Space::Parent), ("world", Space::World)])
}

pub fn rotation(xyzw: [f32; 4]) -> Result<Rotation> {
    Rotation::from_quaternion(xyzw).ok_or_else(|| refusal("a rotation is a quaternion that is not zero"))
}

pub fn opening(keywords: &Keywords) -> Result<OpenOptions> {
    let mut options = OpenOptions::new().confine(get(keywords, "confine")?.unwrap_or(false));
    options = options.recentre(get(keywords, "recentre")?.unwrap_or(true));
    if let Some(word) = get::<String>(keywords, "contacts")? {
        let kinds = [("skin", gambol::Contacts::Skin), ("feet", gambol::Contacts::Feet)];
        options = options.contacts(choice("contacts", &word, &kinds)?);
    }
    let variables = get::<Vec<(String, String)>>(keywords, "set")?.unwrap_or_default();
    for (name, value) in variables {
        options = options.set(name, value);
    }
    if let Some(seed) = get(keywords, "seed")? {
        options = options.seed(seed);
    }
    if let Some(rig) = get::<String>(keywords, "rig")? {
        options = options.rig(rig);
    }
    if let Some(rate) = get(keywords, "rate")? {
        options = options.rate(rate);
    }
    if let Some(up) = get::<String>(keywords, "up")? {
        options = options.up(up);
    }
    if let Some(person) = get(keywords, "person")? {
        options = options.person(person);
    }
    if let Some(sample) = get(keywords, "sample")? {
        options = options.sample(sample);
    }
    if let Some(model) = get::<PathBuf>(keywords, "body_model")? {
        options = options.body_model(model);
    }
    if let Some(bone_map) = get::<PathBuf>(keywords, "bone_map")? {
        options = options.bone_map(bone_map);
    }
    Ok(options)
}

pub fn capturing(keywords: &Keywords) -> Result<gambol::Capture> {
    let mut capture = gambol::Capture::new();
    if let Some(model) = get::<PathBuf>(keywords, "model")? {
        capture = capture.model(model);
    }
    if let Some(height) = get(keywords, "height")? {
        capture = capture.height(height);
    }
    if let Some(person) = get(keywords, "person")? {
        capture = capture.person(person);
    }
    if let Some(rate) = get(keywords, "rate")? {
        capture = capture.rate(rate);
    }
    if let Some(fov) = get(keywords, "fov")? {
        capture = capture.fov(fov);
    }
    if let Some(overlay) = get::<PathBuf>(keywords, "overlay")? {
        capture = capture.overlay(overlay);
    }
    Ok(capture)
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
    if let Some([width, height]) = get::<[u32; 2]>(keywords, "size")? {
        render = render.size(width, height);
    }
    if let Some([across, down]) = get::<[u32; 2]>(keywords, "sheet")? {
        render = render.sheet(across, down);
    }
    if let Some([first, end]) = get::<[u64; 2]>(keywords, "frames")? {
        render = render.frames(first..end);
    }
    if let Some(fps) = get(keywords, "fps")? {
        render = render.fps(fps);
    }
    if let Some(time) = get(keywords, "time")? {
        render = render.time(time);
    }
    if let Some(threads) = get(keywords, "threads")? {
        render = render.threads(threads);
    }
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
    let mut bake = clip_set(keywords)?.exact(get(keywords, "exact")?.unwrap_or(false));
    bake = bake.compress(get(keywords, "compress")?.unwrap_or(false));
    if let Some(fps) = get(keywords, "fps")? {
        bake = bake.fps(fps);
    }
    if let Some(tolerance) = get(keywords, "tolerance")? {
        bake = bake.tolerance(tolerance);
    }
    if let Some(max_particles) = get(keywords, "max_particles")? {
        bake = bake.max_particles(max_particles);
    }
    if let Some(to_rig) = get::<String>(keywords, "to_rig")? {
        bake = bake.to_rig(to_rig);
    }
    Ok(bake)
}

/// The Python side has made each choice a list of pairs, in which a clip of `None` is all of them.
fn clip_set(keywords: &Keywords) -> Result<Bake> {
    type Choices<T> = Vec<(Option<String>, T)>;
    let mut bake = Bake::new().keep_clips(get(keywords, "keep_clips")?.unwrap_or(false));
    for (clip, name) in get::<Vec<(String, String)>>(keywords, "names")?.unwrap_or_default() {
        bake = bake.rename_clip(clip, name);
    }
    for (clip, [from, to]) in get::<Choices<[f64; 2]>>(keywords, "trim")?.unwrap_or_default() {
        bake = bake.edit_clip(clip.as_deref(), ClipEdit::new().trim(from, to));
    }
    for (key, edit) in [("mirror", ClipEdit::new().mirror()), ("loop", ClipEdit::new().looped(1))] {
        for (clip, _) in get::<Choices<bool>>(keywords, key)?.into_iter().flatten().filter(|choice| choice.1) {
            bake = bake.edit_clip(clip.as_deref(), edit.clone());
        }
    }
    let ways = [("keep", None), ("extract", Some(RootMotion::Extract)), ("remove", Some(RootMotion::Remove))];
    for (clip, word) in get::<Choices<String>>(keywords, "root_motion")?.unwrap_or_default() {
        bake = bake.root_motion(clip.as_deref(), choice("root_motion", &word, &ways)?);
    }
    Ok(bake)
}

pub fn sprites(keywords: &Keywords) -> Result<Sprites> {
    let mut sprites = Sprites::new();
    if let Some(directions) = get(keywords, "directions")? {
        sprites = sprites.directions(directions);
    }
    if let Some([width, height]) = get::<[u32; 2]>(keywords, "cell")? {
        sprites = sprites.cell(width, height);
    }
    if let Some(fps) = get(keywords, "fps")? {
        sprites = sprites.fps(fps);
    }
    if let Some(degrees) = get(keywords, "elevation")? {
        sprites = sprites.elevation(degrees);
    }
    if let Some(scale) = get(keywords, "scale")? {
        sprites = sprites.scale(scale);
    }
    Ok(sprites)
}

pub fn training(keywords: &Keywords) -> Result<TrainOptions> {
    let searches = [("random", Search::Random), ("genetic", Search::Genetic), ("cma-es", Search::CmaEs)];
    let search = get::<String>(keywords, "search")?.map(|word| choice("search", &word, &searches)).transpose()?;
    let mut options = TrainOptions::new();
    if let Some(search) = search {
        options = options.search(search);
    }
    if let Some(figure) = get::<String>(keywords, "figure")? {
        options = options.figure(figure);
    }
    if let Some(population) = get(keywords, "population")? {
        options = options.population(population);
    }
    if let Some(generations) = get(keywords, "generations")? {
        options = options.generations(generations);
    }
    Ok(options)
}
