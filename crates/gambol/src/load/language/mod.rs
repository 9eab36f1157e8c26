//! The scene language: KDL statements, run in order, that build a [`Scene`].
//!
//! To add a keyword, write a function that reads its [`Arguments`] and adds a recipe to the scene's
//! script, and list it in `keywords`.

mod arguments;
mod clips;
mod colors;
mod context;
mod control;
mod deformers;
mod environment;
pub(crate) mod events;
mod extend;
mod figures;
mod flocks;
mod ik;
mod implicit;
mod import;
mod keywords;
mod materials;
mod mesh;
mod motions;
mod nodes;
mod particles;
mod physics;
mod points;
mod populations;
mod prototype;
mod scope;
mod shapes;
mod sounds;
mod transforms;
mod values;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

pub(crate) use arguments::{Arguments, FIRST_SENSOR, Slot, fixed};
pub(crate) use context::{Block, Context, Head};
use extend::extend;
use gambol_formats::Files;
use gambol_formats::sound::Recording;
use gambol_scene::expr::Scope as _;
use gambol_scene::{Diagnostic, Material, Model, NodeId};
pub(crate) use keywords::Keyword;
pub(crate) use scope::{Scope, Value};

use crate::error::Optionally;
use crate::syntax::{self, Entry, Literal, Origin, SourceText, Statement};
use crate::{Error, Message, OpenOptions, Result, Scene};

pub(crate) type Lowered<T> = std::result::Result<T, Diagnostic>;

/// The version of the language, which a file states on its first line.
const VERSION: f64 = 1.0;
/// Reading recurses as deep as blocks may nest, which is too deep for the stack of some threads.
const STACK_BYTES: usize = 256 << 20;
const MAX_VERTICES: usize = 20_000_000;

/// What has been built already, so that equal things are shared. A value holds whatever has its address in the key.
#[derive(Default)]
struct Caches {
    plain: Arc<Material>,
    materials: HashMap<String, (Arc<Material>, Arc<Material>)>,
    meshes: HashMap<(String, Vec<u64>), shapes::Meshed>,
    vertices: usize,
    /// That of the first retargeted clip that keeps its place.
    travel_scale: Option<f32>,
    models: HashMap<(usize, usize), (Arc<Model>, Arc<Material>)>,
    prototypes: HashMap<prototype::Signature, prototype::Shared>,
    /// With how each was read.
    files: HashMap<(PathBuf, String), Rc<Scene>>,
    recordings: HashMap<PathBuf, Lowered<Arc<Recording>>>,
    includes: HashMap<PathBuf, Arc<[Statement]>>,
    /// Those that no skin has taken yet.
    weights: BTreeMap<NodeId, (mesh::Weights, Origin)>,
}

impl Caches {
    fn count_vertices(&mut self, count: usize) -> Lowered<()> {
        self.vertices += count;
        if self.vertices > MAX_VERTICES {
            let fault = Diagnostic::error(format!("the scene's shapes are past the limit of {MAX_VERTICES} vertices"));
            return Err(fault.with_help("shapes of one size share their vertices: vary them with scale"));
        }
        Ok(())
    }
}

impl Scene {
    /// Builds a scene from text in the scene language. Files that it names are found from the working folder.
    ///
    /// ```
    /// let scene = gambol::Scene::parse(r#"gambol 1; box color=crimson { rotate y="90 * t"; }"#)?;
    /// # Ok::<(), gambol::Error>(())
    /// ```
    pub fn parse(text: &str) -> Result<Self> {
        OpenOptions::new().parse(text)
    }
}

impl OpenOptions {
    /// As [`Scene::parse`], with these options. If confined, it reads only below [its folder](Self::folder).
    pub fn parse(&self, text: &str) -> Result<Scene> {
        let place = self.folder.join("scene");
        let mut files = if self.confine { Files::confined_to([place.as_path()]) } else { Files::default() };
        let mut scene = read(self, &mut files, None, text.to_owned())?;
        scene.messages.splice(..0, files.take_messages().into_iter().map(Message));
        scene.inputs = files.inputs().to_vec();
        scene.overrides = self.overrides() + text;
        Ok(scene)
    }
}

/// Builds the scene that a text describes.
pub(crate) fn read(options: &OpenOptions, files: &mut Files, path: Option<&Path>, text: String) -> Result<Scene> {
    on_deep_stack(|| build(options, files, SourceText { file: path.map(Path::to_owned), text }))
}

/// Runs a reading on a thread whose stack has room for the deepest nesting.
fn on_deep_stack(work: impl FnOnce() -> std::result::Result<Scene, Vec<Diagnostic>> + Send) -> Result<Scene> {
    // Parallel work on a new thread would leave the caller's pool for the global one, which a forked process has lost.
    if rayon::current_thread_index().is_some() {
        return stacker::grow(STACK_BYTES, work).map_err(Error::several);
    }
    std::thread::scope(|threads| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(threads, work);
        let thread = thread.map_err(|cause| Diagnostic::error(format!("cannot start a thread: {cause}")))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map_err(Error::several)
    })
}

fn build(options: &OpenOptions, files: &mut Files, source: SourceText) -> std::result::Result<Scene, Vec<Diagnostic>> {
    let mut cx = Context::new(files, options);
    let file = source.file.clone();
    cx.including.extend(file.as_deref().map(identity));
    let statements = statements(source)?;
    #[cfg(feature = "view")]
    if options.notes_statements {
        cx.scene.script.source_map.top = statements.clone();
    }
    let mut block = cx.top_block();
    // The seed holds from the first line, wherever the timeline is written.
    let timeline = statements.iter().filter(|statement| statement.keyword == "timeline");
    let written = timeline.filter_map(|it| cx.arguments(&block, it).count("seed", u32::MAX as usize).ok()?).next_back();
    cx.scene.script.seed = options.seed.or(written.map(|seed| seed as u64)).unwrap_or(0);
    block.scope.seed = cx.scene.script.seed();
    cx.run(&mut block, &statements, &mut |_, _, _| Ok(false));
    cx.check_idle(&mut block);
    cx.find_references();
    if cx.faults.is_empty() {
        let loose = cx.caches.weights.values().map(|(_, at)| at.error("this mesh has weights, but is not in a skin"));
        let unknown = options.variables.iter().filter(|set| !cx.settable.contains(&set.0));
        let unknown = unknown.map(|(name, _)| not_settable(name, &cx.settable).maybe_in_file(file.as_ref()));
        cx.faults = loose.take(1).chain(unknown).collect();
    }
    cx.scene.shelf = cx.imports.into_iter().flat_map(import::Import::shelve).collect();
    if cx.faults.is_empty() { Ok(cx.scene) } else { Err(cx.faults) }
}

fn not_settable(name: &str, known: &[String]) -> Diagnostic {
    let help = match known {
        [] => "only a let or var at the top of a file can be set, and there is none".to_owned(),
        _ => format!("the variables are {}", known.join(", ")),
    };
    let fault = Diagnostic::error(format!("the scene has no variable \"{name}\" to set")).with_help(help);
    fault.suggesting(name, known.iter().map(String::as_str))
}

/// A file's statements, after its version line.
fn statements(source: SourceText) -> std::result::Result<Arc<[Statement]>, Vec<Diagnostic>> {
    let file = source.file.clone();
    let all = syntax::parse(source)?;
    let missing =
        Diagnostic::error("a scene file starts with its version").with_help("put \"gambol 1\" on the first line");
    let fault = match all.first() {
        None => missing.maybe_in_file(file.as_ref()),
        Some(first) => match (first.keyword.as_str(), &first.entries[..], first.children.len()) {
            ("gambol", [Entry { key: None, value: Literal::Number(VERSION), .. }], 0) => return Ok(all[1..].into()),
            ("gambol", [Entry { key: None, value: Literal::Number(version), origin }], 0) => origin
                .error(format!("this gambol reads version {VERSION} of the language, not {version}"))
                .with_help("update gambol"),
            _ => first.origin.locate(missing),
        },
    };
    Err(vec![fault])
}

/// One name for a file, however it is reached.
fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// Runs another file's statements as if they were written here.
fn include(cx: &mut Context, block: &mut Block, path: &Path, handler: &mut context::Handler<'_>) -> Lowered<()> {
    let file = identity(path);
    if let Some(first) = cx.including.iter().position(|open| *open == file) {
        let name = |path: &PathBuf| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let chain: Vec<String> = cx.including[first..].iter().chain([&file]).map(name).collect();
        return Err(Diagnostic::error(format!("a file cannot include itself: {}", chain.join(" includes "))));
    }
    if !cx.caches.includes.contains_key(&file) {
        let source = SourceText { file: Some(path.to_owned()), text: cx.files.read_own_text(path)? };
        let parsed = statements(source).map_err(|faults| faults.into_iter().for_each(|fault| cx.report(fault)));
        cx.halted |= parsed.is_err();
        cx.caches.includes.insert(file.clone(), parsed.unwrap_or_default());
    }
    let statements = cx.caches.includes[&file].clone();
    cx.including.push(file);
    cx.run(block, &statements, handler);
    cx.including.pop();
    Ok(())
}
