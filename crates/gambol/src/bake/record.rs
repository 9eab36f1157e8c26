//! Plays a scene from start to end, and turns all that moved into one clip.
//!
//! Whatever writes to a pose, stands in for a model or warps a draw is recorded with no code of its own here.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use gambol_formats::limits;
use gambol_render::{Frame, View};
use gambol_scene::{Channel, Clip, Diagnostic, Graph, Local, Node, NodeId, Track, Trs};
use glam::Affine3A;
use rayon::prelude::*;

use super::deforming::Snapshot;
use super::reduce::{WIDEST_TURN, reduce};
use super::{Bake, deforming, shear};
use crate::{Player, Result, Scene, Stage};

pub const DEFAULT_FPS: f64 = 30.0;
const MAX_FRAMES: f64 = 1e6;
/// How long a jump takes: far less than a frame, but more than the rounding of a key's time.
const INSTANT: f32 = 1e-3;
/// A value this close to its rest, relatively, differs from it only by rounding.
const ROUNDING: f32 = 1e-6;

pub fn record(scene: &Scene, options: &Bake, messages: &mut Vec<Diagnostic>) -> Result<gambol_scene::Scene> {
    let stage = scene.compile()?;
    messages.extend(stage.messages().iter().map(|message| message.0.clone()));
    let rate = options.fps.or(stage.fps()).unwrap_or(DEFAULT_FPS);
    let times = frame_times(stage.duration(), rate)?;
    let stage = match super::populations::populations_as_nodes(scene, &stage, &times, options.max_particles, messages)?
    {
        Some(expanded) => expanded.compile()?,
        None => stage,
    };
    let mut recording = Recording::new(&stage, times.len())?;
    recording.posable = posable(scene, &stage);
    let mut player = stage.player()?;
    let mut frame = Frame::default();
    for &time in &times {
        player.seek(time)?;
        player.fill(&mut frame);
        recording.add(&player, &frame)?;
    }
    messages.extend(player.remarks());
    // An exact bake has a target for each frame, and every frame has a weight for each target.
    if options.exact {
        recording.spend((4 * times.len() * times.len()).saturating_mul(recording.meshes.len()))?;
    }
    let mut content = stage.content.clone();
    let times: Vec<f32> = times.iter().map(|&time| time as f32).collect();
    let tracks = recording.finish(&mut content.graph, &times, options, messages);
    let name = content.clips.get(scene.chosen_clip.unwrap_or(0)).map_or("scene", |clip| &clip.name).to_owned();
    let clip = Clip { name, duration: stage.duration(), rate: Some(rate), tracks };
    content.clips = if clip.tracks.is_empty() { Vec::new() } else { vec![clip] };
    Ok(content)
}

/// The nodes whose rest pose must stay: other clips start from it, and an avatar's is its T pose.
fn posable(scene: &Scene, stage: &Stage) -> BTreeSet<NodeId> {
    let mut clips: Vec<&Clip> = scene.content.clips.iter().collect();
    let mut nodes = BTreeSet::new();
    // A still scene has no clip to hold its pose, so there the pose becomes the rest.
    if stage.duration() > 0.0 {
        clips.extend(scene.shelf.iter().map(|shelved| &shelved.clip));
        let joints = scene.content.graph.iter().filter(|(_, node)| node.is_joint);
        nodes.extend(joints.filter(|(_, node)| node.provenance.is_some()).map(|(id, _)| id));
    }
    nodes.extend(clips.iter().flat_map(|clip| &clip.tracks).map(|track| track.node));
    nodes
}

/// Every frame, and the end if that falls between two.
pub fn frame_times(duration: f64, rate: f64) -> Result<Vec<f64>> {
    let last = (duration * rate - 0.01).ceil().max(0.0);
    if last >= MAX_FRAMES {
        return Err(Diagnostic::error(format!("the bake would have more than the limit of {MAX_FRAMES} frames")).into());
    }
    Ok((0..last as usize).map(|frame| frame as f64 / rate).chain([duration]).collect())
}

struct Recording<'a> {
    stage: &'a Stage,
    frames: usize,
    /// For each driven node, its transform and its weights in every frame.
    samples: Vec<(Vec<Trs>, Vec<f32>)>,
    /// By node.
    meshes: BTreeMap<usize, Vec<Snapshot>>,
    /// By node: its whole matrix in every frame, if any of them has shear.
    sheared: BTreeMap<usize, Vec<Affine3A>>,
    views: Vec<View>,
    /// The scene's own nodes at time 0, where they differ from the graph's.
    start: Vec<(usize, Node)>,
    /// The nodes that keep their rest pose.
    posable: BTreeSet<NodeId>,
    bytes: u64,
    /// What cannot be kept, with the first node that it concerns.
    losses: BTreeMap<&'static str, usize>,
}

impl<'a> Recording<'a> {
    fn new(stage: &'a Stage, frames: usize) -> Result<Self> {
        let mut recording = Self {
            stage,
            frames: 0,
            samples: vec![Default::default(); stage.driven().len()],
            meshes: BTreeMap::new(),
            sheared: BTreeMap::new(),
            views: Vec::new(),
            start: Vec::new(),
            posable: BTreeSet::new(),
            bytes: 0,
            losses: BTreeMap::new(),
        };
        let frame_bytes = stage.driven().iter().map(|&node| size_of::<Trs>() + 4 * stage.hierarchy.weights(node).len());
        recording.spend(frame_bytes.sum::<usize>().saturating_mul(frames))?;
        Ok(recording)
    }

    fn spend(&mut self, bytes: usize) -> Result<()> {
        self.bytes = self.bytes.saturating_add(bytes as u64);
        if self.bytes > limits::DECODED_BYTES {
            let cause =
                format!("the sampled frames would take more than the limit of {} MiB", limits::DECODED_BYTES >> 20);
            return Err(Diagnostic::error(cause)
                .with_help("lower --fps, shorten the timeline, or use coarser meshes")
                .into());
        }
        Ok(())
    }

    fn node(&self, index: usize) -> &'a Node {
        &self.stage.content.graph[self.stage.hierarchy.ids()[index]]
    }

    fn add(&mut self, player: &Player, frame: &Frame) -> Result<()> {
        self.add_pose(player);
        self.add_fittings(player);
        self.views.extend(frame.view);
        for (&index, draw) in self.stage.drawn.iter().zip(&frame.draws) {
            let Some(own) = &self.node(index).model else { continue };
            if draw.warp.is_some() || !Arc::ptr_eq(own, &draw.model) || self.meshes.contains_key(&index) {
                let snapshot = Snapshot::of(draw, frame, &player.pose.worlds[index]);
                let missed = if self.meshes.contains_key(&index) { 0 } else { self.frames };
                self.spend(snapshot.bytes() * (1 + missed))?;
                let sequence = self.meshes.entry(index).or_insert_with(|| vec![Snapshot::at_rest(own); missed]);
                if sequence.first().is_some_and(|first| !first.has_materials_of(&snapshot)) {
                    self.losses.entry("a material that changes is baked as it starts").or_insert(index);
                }
                sequence.push(snapshot);
            }
        }
        self.frames += 1;
        Ok(())
    }

    fn add_pose(&mut self, player: &Player) {
        for (&index, (transforms, weights)) in self.stage.driven().iter().zip(&mut self.samples) {
            let local = player.pose.locals[index];
            let mut trs = local.trs();
            let is_sheared = matches!(local, Local::Matrix(matrix) if !trs.matrix().abs_diff_eq(matrix, 1e-3 * trs.scale.abs().max_element()));
            if is_sheared || self.sheared.contains_key(&index) {
                let so_far = || transforms.iter().map(Trs::matrix).collect();
                self.sheared.entry(index).or_insert_with(so_far).push(local.matrix());
            }
            let turn = transforms.last().map_or(1.0, |before| before.rotation.dot(trs.rotation));
            trs.rotation = if turn < 0.0 { -trs.rotation } else { trs.rotation };
            transforms.push(trs);
            weights.extend(&player.pose.weights[self.stage.hierarchy.weights(index)]);
        }
    }

    /// Lights and lenses, which glTF cannot animate.
    fn add_fittings(&mut self, player: &Player) {
        let lights = player
            .shown
            .lights
            .iter()
            .map(|&(index, light)| (index, Node { light: Some(light.into()), ..Node::default() }));
        let lenses = player
            .shown
            .cameras
            .iter()
            .map(|&(index, lens)| (index, Node { camera: Some(lens.into()), ..Node::default() }));
        for (position, (index, now)) in lights.chain(lenses).enumerate() {
            if self.frames == 0 {
                self.start.push((index, now));
            } else if self
                .start
                .get(position)
                .is_none_or(|(_, first)| (&first.light, &first.camera) != (&now.light, &now.camera))
            {
                self.losses.entry("a light or a lens that changes is baked as it starts").or_insert(index);
            }
        }
    }

    fn finish(
        mut self,
        graph: &mut Graph,
        times: &[f32],
        options: &Bake,
        messages: &mut Vec<Diagnostic>,
    ) -> Vec<Track> {
        let stage = self.stage;
        let ids = self.stage.hierarchy.ids();
        let tolerance = options.key_tolerance();
        let mut stretches = Vec::new();
        for (index, (transforms, _)) in stage.driven().iter().zip(&mut self.samples) {
            if let Some(matrices) = self.sheared.remove(index) {
                let (stretch, turns) = shear::split(&matrices);
                *transforms = turns;
                self.posable.remove(&ids[*index]);
                stretches.push((ids[*index], stretch));
            }
        }
        self.set_start(graph);
        let moved = stage.driven().par_iter().zip(&self.samples).flat_map_iter(|(&index, (transforms, weights))| {
            let weights = if self.meshes.contains_key(&index) { &[] } else { &weights[..] };
            let rest = self.posable.contains(&ids[index]).then(|| self.node(index));
            let parent = stage.hierarchy.parent(index).map(|parent| stage.rest.worlds[parent].matrix3);
            let unit = parent.map_or(1.0, |it| it.x_axis.length().max(it.y_axis.length()).max(it.z_axis.length()));
            tracks(ids[index], times, (transforms, weights), rest, (tolerance, unit))
        });
        let mut all: Vec<Track> = moved.collect();
        let helpers = shear::add_parents(graph, stretches.iter().map(|(node, stretch)| (*node, stretch[0])));
        for (helper, (_, stretch)) in helpers.into_iter().zip(&stretches) {
            all.extend(tracks(helper, times, (stretch, &[]), None, (tolerance, 1.0)));
        }
        let spins_fast = |transforms: &[Trs]| {
            2 * transforms.windows(2).filter(|pair| pair[0].rotation.dot(pair[1].rotation) < WIDEST_TURN).count()
                > transforms.len()
        };
        if let Some(fast) = self.samples.iter().position(|(transforms, _)| spins_fast(transforms)) {
            self.losses
                .insert("a node turns over 120° a frame and may play backwards; raise --fps", stage.driven()[fast]);
        }
        for (index, sequence) in self.meshes {
            all.extend(deforming::bake(graph, ids[index], sequence, times, options.exact));
        }
        if stage.cuts.iter().map(|cut| cut.1).collect::<BTreeSet<_>>().len() > 1 {
            messages.push(Diagnostic::note("glTF has no cuts, so an added camera, \"cuts\", jumps between the others"));
            if self.views.iter().any(|view| view.camera != self.views[0].camera) {
                messages.push(Diagnostic::warning("the camera \"cuts\" keeps the lens of the first shot throughout"));
            }
            all.extend(cutting_camera(graph, stage, &self.views, times, tolerance));
        }
        messages.extend(
            self.losses
                .iter()
                .map(|(&what, &index)| Diagnostic::warning(what).at(format!("node \"{}\"", stage.path(index)))),
        );
        all
    }

    /// Makes the graph's rest state that of time 0, so that a channel which never changes needs no track.
    /// The posable nodes keep theirs.
    fn set_start(&mut self, graph: &mut Graph) {
        let stage = self.stage;
        let ids = self.stage.hierarchy.ids();
        for (&index, (transforms, weights)) in stage.driven().iter().zip(&self.samples) {
            if self.posable.contains(&ids[index]) {
                continue;
            }
            graph[ids[index]].local = transforms[0].into();
            graph[ids[index]].weights = weights[..stage.hierarchy.weights(index).len()].to_vec();
        }
        for (index, first) in self.start.drain(..) {
            let node = &mut graph[ids[index]];
            node.light = first.light.or(node.light.take());
            node.camera = first.camera.or(node.camera.take());
        }
        for (index, &id) in ids.iter().enumerate() {
            graph[id].model.take_if(|_| stage.drawn.binary_search(&index).is_err());
            graph[id].light.take_if(|_| stage.lit.binary_search(&index).is_err());
        }
    }
}

/// A track for each channel that changes, or that stands still away from the `rest` of a node which keeps that.
/// `unit` is the length in the world of one of its parent's units, which is 100 under many an armature.
fn tracks(
    node: NodeId,
    times: &[f32],
    (transforms, weights): (&[Trs], &[f32]),
    rest: Option<&Node>,
    (tolerance, unit): (Option<f32>, f32),
) -> Vec<Track> {
    let channels = |transforms: &[Trs], weights: &[f32]| -> [(Channel, Vec<f32>); 4] {
        [
            (Channel::Translation, transforms.iter().flat_map(|trs| trs.translation.to_array()).collect()),
            (Channel::Rotation, transforms.iter().flat_map(|trs| trs.rotation.to_array()).collect()),
            (Channel::Scale, transforms.iter().flat_map(|trs| trs.scale.to_array()).collect()),
            (Channel::Weights, weights.to_vec()),
        ]
    };
    let rests = rest.map(|rest| channels(&[rest.local.trs()], &rest.weights));
    let mut tracks = Vec::new();
    for (index, (channel, values)) in
        channels(transforms, weights).into_iter().enumerate().filter(|(_, it)| !it.1.is_empty())
    {
        let magnification = if channel == Channel::Translation { unit.max(1.0) } else { 1.0 };
        let keys = reduce(times, &values, channel, tolerance.map(|tolerance| tolerance / magnification));
        let width = keys.width();
        let changes = keys.values[width..] != keys.values[..keys.values.len() - width];
        let is_away = rests.as_ref().is_some_and(|rests| {
            let rest = rests[index].1.iter().chain(std::iter::repeat(&0.0));
            keys.values[..width]
                .iter()
                .zip(rest)
                .any(|(value, rest)| (value - rest).abs() > ROUNDING * rest.abs().max(1.0))
        });
        if changes || is_away {
            tracks.push(Track { node, channel, keys });
        }
    }
    tracks
}

/// Adds, as the first root, a camera that shows what the scene's cuts show.
fn cutting_camera(
    graph: &mut Graph,
    stage: &Stage,
    views: &[View],
    frames: &[f32],
    tolerance: Option<f32>,
) -> Vec<Track> {
    let mut times = Vec::<f32>::new();
    let mut places = Vec::<Trs>::new();
    for (&time, view) in frames.iter().zip(views) {
        let mut place = Trs::nearest(&view.world_from_view);
        if let (Some(&then), Some(&before)) = (times.last(), places.last()) {
            place.rotation = place.rotation * 1_f32.copysign(before.rotation.dot(place.rotation));
            if stage.cuts.iter().any(|cut| then < cut.0 as f32 && cut.0 as f32 <= time) {
                times.push((time - INSTANT).max(then.midpoint(time)));
                places.push(before);
            }
        }
        times.push(time);
        places.push(place);
    }
    let others: Vec<NodeId> = graph.roots().collect();
    let node =
        graph.add(None, Node { local: places[0].into(), camera: Some(views[0].camera.into()), ..Node::named("cuts") });
    others.into_iter().for_each(|root| graph.set_parent(root, None).expect("a living root stays a root"));
    tracks(node, &times, (&places, &[]), None, (tolerance, 1.0))
}
