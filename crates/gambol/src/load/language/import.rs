//! `import`, which copies a model's nodes into the scene, and `node`, which reopens one.

use std::collections::BTreeMap;
use std::rc::Rc;

use gambol_formats::Files;
use gambol_formats::capture::MOST_VALUES;
use gambol_scene::{Clip, Diagnostic, NodeId, Track};

use super::{Arguments, Block, Context, Keyword, Lowered};
use crate::motion::{Base, Drive};
use crate::paths::Paths;
use crate::stage::{ShelvedClip, find_clip};
use crate::syntax::Statement;
use crate::{OpenOptions, Rigging, Scene};

pub(super) const KEYWORDS: &[Keyword] = &[("import", import), ("node", reopen), ("rig", rig)];

/// Searching this many nodes counts as one statement towards their limit.
const NODES_A_STATEMENT: u64 = 64;
/// So does copying this many tracks.
const TRACKS_A_STATEMENT: u64 = 2;

/// Rigging counts as this many statements.
const STATEMENTS_A_RIG: u64 = 5000;
pub(super) const RIG_HELP: &str =
    "write its joints with `gambol rig --save-joints FILE`, correct them, and start this block with `rig joints=FILE`";

/// One copy of a file's contents.
pub(crate) struct Import {
    /// The node that the file's roots hang from.
    pub(crate) root: NodeId,
    /// The file's clips, acting on this copy.
    pub(crate) clips: Vec<Clip>,
    pub(crate) axes_unknown: bool,
    /// The names of the clips that `clip` statements made, each with the clip that it started as.
    pub(crate) named: BTreeMap<String, Clip>,
}

fn import(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let reference = a.text(0)?;
    let path = cx.resolve(a.origin(0), &a.need(reference, "a file")?)?;
    if gambol_formats::files::extension(&path) == "kdl" {
        return Err(a.origin(0).error("this is a scene file, not a model").with_help("read it with include"));
    }
    let head = a.head(&gambol_formats::files::stem(&path))?;
    let mut options = reading(&mut a)?;
    if let Some(person) = a.count("person", MOST_VALUES)? {
        options = options.person(person);
    }
    if let Some(model) = a.text("body-model")? {
        options = options.body_model(cx.resolve(a.origin("body-model"), &model)?);
    }
    let has_springs = a.flag("springs")?.unwrap_or(true);
    a.finish()?;
    let key = (path, format!("{:?}", options.capture));
    if !cx.caches.files.contains_key(&key) {
        let read = read(cx.files, |files| options.read_one(files, &key.0))?;
        cx.caches.files.insert(key.clone(), Rc::new(read));
    }
    let read = cx.caches.files[&key].clone();
    let file = &read.content;
    cx.statements += file.clips.iter().map(|clip| clip.tracks.len() as u64).sum::<u64>() / TRACKS_A_STATEMENT;
    cx.make_room(file.graph.len())?;
    let (root, mut inner) = cx.open(block, head, s)?;
    let clips = graft(&mut cx.scene, root, &read);
    if !has_springs {
        let graph = &mut cx.scene.content.graph;
        graph.subtree(root).collect::<Vec<_>>().into_iter().for_each(|id| graph[id].spring = None);
    } else if read.script.implied.is_some() {
        cx.scene.imply_springs();
    }
    cx.imports.push(Import { root, clips, axes_unknown: file.axes_unknown, named: BTreeMap::new() });
    cx.run(&mut inner, &s.children, &mut |_, _, _| Ok(false));
    cx.close(root, inner, Base::Parent);
    Ok(())
}

/// Gives the import whose block it is in a skeleton and a skin.
fn rig(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let root = cx.import(block)?.root;
    let mut a = cx.arguments(block, s);
    let mut rigging = Rigging::new();
    if let Some(file) = a.text("joints")? {
        rigging = rigging.joints(cx.resolve(a.origin("joints"), &file)?);
    }
    a.finish_leaf()?;
    cx.statements += STATEMENTS_A_RIG;
    let name = format!("\"{}\"", cx.scene.content.graph[root].name);
    cx.scene.rig_below(cx.files, Some(root), &rigging, &name).map_err(|fault| match fault.help() {
        Some(crate::load::rigging::HELP) => fault.with_help(RIG_HELP),
        _ => fault,
    })
}

/// What a statement says of the capture that it names, but for `person`: a clip reads all the people, so that the one
/// whom it plays keeps its place among the others, and its contacts with them.
pub(super) fn reading(a: &mut Arguments<'_>) -> Lowered<OpenOptions> {
    let mut options = OpenOptions::new();
    if let Some(rig) = a.text("rig")? {
        options = options.rig(rig);
    }
    if let Some(rate) = a.positive("rate")? {
        options = options.rate(rate);
    }
    if let Some(up) = a.text("up")? {
        options = options.up(up);
    }
    if let Some(sample) = a.count("sample", MOST_VALUES)? {
        options = options.sample(sample);
    }
    Ok(options)
}

/// A reader's fault, which may advise flags that in a scene are keys.
fn in_a_scene(error: crate::Error) -> Diagnostic {
    as_keys(error.messages()[0].0.clone())
}

fn as_keys(message: Diagnostic) -> Diagnostic {
    let Some(mut help) = message.help().map(str::to_owned) else { return message };
    for key in ["rig", "rate", "up", "person", "sample"] {
        help = help.replace(&format!("--{key} "), &format!("{key}=")).replace(&format!("--{key}"), &format!("{key}="));
    }
    message.with_help(help)
}

/// Reads a file that a statement names. Its warnings advise keys, as its errors do.
pub(super) fn read(files: &mut Files, reader: impl FnOnce(&mut Files) -> crate::Result<Scene>) -> Lowered<Scene> {
    let earlier = files.take_messages();
    let read = reader(files);
    let own = files.take_messages().into_iter().map(as_keys);
    earlier.into_iter().chain(own).for_each(|message| files.report(message));
    read.map_err(in_a_scene)
}

/// Copies a file's nodes and joints below a node, sharing its meshes, and gives its clips for the copies.
fn graft(scene: &mut Scene, root: NodeId, read: &Scene) -> Vec<Clip> {
    let file = &read.content;
    let copies = scene.content.graph.graft(Some(root), &file.graph);
    let joints = read.script.joints.iter().filter_map(|(id, joint)| Some((copies[id.slot()]?, joint.clone())));
    scene.script.joints.extend(joints);
    let track = |track: &Track| Some(Track { node: (*copies.get(track.node.slot())?)?, ..track.clone() });
    file.clips
        .iter()
        .map(|clip| Clip { tracks: clip.tracks.iter().filter_map(track).collect(), ..clip.clone() })
        .collect()
}

/// Transforms at the start of its block adjust the node after whatever else drives it.
fn reopen(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let path = a.text(0)?;
    let path = a.need(path, "the path of a node written or imported above")?;
    let graph = &cx.scene.content.graph;
    let mut visited = 0;
    let node = Paths::search(graph, block.parent, &path, &mut visited).map_err(|fault| a.origin(0).locate(fault))?;
    cx.statements += visited / NODES_A_STATEMENT;
    a.finish()?;
    let adjusting = s.children.iter().take_while(|child| super::keywords::places(&child.keyword)).count();
    let mut inner = block.inner(Some(node), false);
    cx.run(&mut inner, &s.children[..adjusting], &mut |_, _, _| Ok(false));
    if adjusting > 0 {
        let drive = Drive { node, base: Base::Pose, steps: std::mem::take(&mut inner.prefix) };
        cx.scene.script.add(Some(node), s.children[0].origin.clone(), drive);
    }
    inner.seal();
    cx.run(&mut inner, &s.children[adjusting..], &mut |_, _, _| Ok(false));
    cx.check_idle(&mut inner);
    Ok(())
}

impl Context<'_> {
    /// The import whose block a statement is in.
    pub(crate) fn import(&self, block: &Block) -> Lowered<&Import> {
        let found = self.imports.iter().rfind(|import| Some(import.root) == block.parent);
        found.ok_or_else(|| Diagnostic::error("this must be inside the block of an import"))
    }
}

impl Import {
    /// Its clips, for a bake to choose from.
    pub(crate) fn shelve(self) -> impl Iterator<Item = ShelvedClip> {
        self.clips.into_iter().map(move |clip| ShelvedClip {
            character: Some(self.root),
            axes_unknown: self.axes_unknown,
            is_named: self.named.contains_key(&clip.name),
            origin: self.named.get(&clip.name).unwrap_or(&clip).clone(),
            clip,
        })
    }

    /// A clip, by its name or else by its index from 0.
    pub(crate) fn clip(&self, choice: &str) -> Lowered<&Clip> {
        Ok(&self.clips[find_clip(&self.clips, choice)?])
    }
}
