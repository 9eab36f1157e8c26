//! Particles as pools of nodes, each of which plays one particle after another.
//!
//! A node is hidden by a scale of 0, and moves to its next birth only while hidden, so that no viewer's
//! interpolation shows it on the way. A material cannot change, so a particle whose colour does is passed
//! between a few pools as it ages.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use gambol_motion::particles::Particle;
use gambol_render::Frame;
use gambol_scene::{
    Alpha, BoundClip, Channel, Clip, Diagnostic, Geometry, Image, Instance, Keys, Material, Model, Node, Pose, Shading,
    Texture, Track, Trs, Wrap,
};
use glam::{Quat, Vec2, Vec3, Vec4};

use super::{Kind, ParticleRecipe, ParticleSimulation};
use crate::stage::{Access, Compiler, Moment, Operator, Recipe};
use crate::syntax::Origin;
use crate::{Result, Scene, Stage};

/// Thinning aims a little under the cap, since the nodes needed fall only roughly with the share that is kept.
const THINNING_MARGIN: f32 = 0.97;

/// How many materials stand in for a colour or opacity that changes.
const AGES: usize = 4;

/// Nodes times frames.
const MAX_SAMPLES: usize = 30_000_000;

/// The emitter, the kind, the palette's shade and the age.
type PoolKey = (usize, usize, usize, usize);

/// The nodes that show particles of one material.
#[derive(Default)]
struct Pool {
    /// Each node's place at each frame so far.
    tracks: Vec<Vec<Trs>>,
    /// The node of each particle at the last frame.
    busy: BTreeMap<u32, usize>,
    /// Nodes, each with the frame from which it can show another particle.
    idle: VecDeque<(usize, usize)>,
}

impl Pool {
    /// Records one frame. `spare` is how many more nodes may be made.
    fn record(&mut self, frame: usize, particles: Vec<(u32, Trs)>, spare: &mut usize) {
        let mut before = std::mem::take(&mut self.busy);
        for (id, place) in particles {
            let Some(node) = before.remove(&id).or_else(|| self.take(frame, place, spare)) else { continue };
            self.tracks[node].push(place);
            self.busy.insert(id, node);
        }
        for node in before.into_values() {
            let last = self.tracks[node][frame - 1];
            self.tracks[node].push(hidden(last));
            self.idle.push_back((node, frame + 2));
        }
    }

    /// A node whose track has been brought up to the frame before, where it waits unseen at the birthplace.
    fn take(&mut self, frame: usize, place: Trs, spare: &mut usize) -> Option<usize> {
        let node = self.idle.pop_front_if(|&mut (_, ready)| ready <= frame).map(|(node, _)| node).or_else(|| {
            *spare = spare.checked_sub(1)?;
            self.tracks.push(Vec::new());
            Some(self.tracks.len() - 1)
        })?;
        self.tracks[node].resize(frame, hidden(place));
        Some(node)
    }
}

fn hidden(place: Trs) -> Trs {
    Trs { scale: Vec3::ZERO, ..place }
}

pub(crate) fn add_baked_pools(
    scene: &mut Scene,
    stage: &Stage,
    times: &[f64],
    cap: usize,
    messages: &mut Vec<Diagnostic>,
) -> Result<()> {
    let emitters: Vec<&ParticleSimulation> = stage.simulators().collect();
    if emitters.is_empty() {
        return Ok(());
    }
    let cap = cap.min(MAX_SAMPLES / times.len().max(1));
    // A dry run without limits, on a sample small enough to afford, shows how many nodes all would take.
    let peak = peak(stage, times)?;
    let trial = (cap as f32 / peak.max(1) as f32).min(1.0);
    let mut pools = record(stage, times, trial, usize::MAX)?;
    let needed = pools.values().map(|pool| pool.tracks.len()).sum::<usize>();
    let mut share = trial;
    if needed > cap {
        share *= THINNING_MARGIN * cap as f32 / needed as f32;
        pools = record(stage, times, share, cap)?;
    }
    let mut clip = Clip::default();
    let key_times = times.iter().map(|&time| time as f32).collect::<Arc<[f32]>>();
    let root = scene.content.graph.add(None, Node::named("particles"));
    let mut count = 0;
    let card = Arc::new(crossed_cards());
    let texture = Texture { wrap: [Wrap::Clamp; 2], ..Texture::new(Arc::new(soft_disc())) };
    for ((emitter, kind, shade, age), pool) in pools {
        let name = &stage.content.graph[stage.hierarchy.ids()[emitters[emitter].node]].name;
        let kind = &emitters[emitter].kinds[kind];
        let color = kind.look.color_at((age as f32 + 0.5) / ages(kind) as f32, shade);
        let model =
            Arc::new(tinted_mesh(kind, color).unwrap_or_else(|| Model::single(card.clone(), sprite(color, &texture))));
        for mut track in pool.tracks {
            track.resize(times.len(), hidden(track[track.len() - 1]));
            let node =
                Node { model: Some(model.clone()), local: track[0].into(), ..Node::named(format!("{name}-{count}")) };
            let node = scene.content.graph.add(Some(root), node);
            let keys = |values: Vec<f32>| Keys::linear(key_times.clone(), values);
            clip.tracks.extend(
                [
                    (Channel::Translation, track.iter().flat_map(|place| place.translation.to_array()).collect()),
                    (Channel::Rotation, track.iter().flat_map(|place| place.rotation.to_array()).collect()),
                    (Channel::Scale, track.iter().flat_map(|place| place.scale.to_array()).collect()),
                ]
                .map(|(channel, values)| Track { node, channel, keys: keys(values) }),
            );
            count += 1;
        }
    }
    scene.script.recipes_mut::<ParticleRecipe>().for_each(|recipe| recipe.pooled = true);
    scene.script.add(None, Origin::default(), Recording(clip));
    report(&emitters, count, share, cap, messages);
    Ok(())
}

fn report(emitters: &[&ParticleSimulation], nodes: usize, share: f32, cap: usize, messages: &mut Vec<Diagnostic>) {
    let kinds = || emitters.iter().flat_map(|emitter| &emitter.kinds);
    if share < 1.0 {
        let thinned = format!("only {:.0}% of the particles are baked, to stay within {cap} nodes", share * 100.0);
        messages.push(Diagnostic::warning(thinned).with_help("raise the cap with --max-particles"));
    }
    let sprites = if kinds().any(|kind| kind.mesh.is_none()) { "; sprites became blended, crossed cards" } else { "" };
    messages.push(Diagnostic::note(format!(
        "particles are baked as {nodes} pooled nodes, with up to {AGES} colours over a life{sprites}"
    )));
    if kinds().filter_map(|kind| kind.mesh.as_ref()).any(|mesh| !mesh.stage.is_still() || !mesh.stage.lit.is_empty()) {
        messages.push(Diagnostic::warning("mesh particles are baked without their own animation and lights"));
    }
}

/// The most particles that are alive at any of the times.
fn peak(stage: &Stage, times: &[f64]) -> Result<usize> {
    let mut player = stage.player()?;
    let mut peak = 0;
    for &time in times {
        player.seek(time)?;
        let mut alive = 0;
        for (emitter, state) in player.simulations::<ParticleSimulation>() {
            emitter.for_each_kind(state, &player.moment(), |_, particles| alive += particles.count());
        }
        peak = peak.max(alive);
    }
    Ok(peak)
}

/// Plays a share of the particles into at most `spare` nodes.
fn record(stage: &Stage, times: &[f64], share: f32, mut spare: usize) -> Result<BTreeMap<PoolKey, Pool>> {
    let mut player = stage.player()?;
    let mut pools = BTreeMap::<PoolKey, Pool>::new();
    for (frame, &time) in times.iter().enumerate() {
        player.seek(time)?;
        let mut alive: BTreeMap<PoolKey, Vec<(u32, Trs)>> = pools.keys().map(|&key| (key, Vec::new())).collect();
        for (index, (emitter, state)) in player.simulations::<ParticleSimulation>().enumerate() {
            emitter.for_each_kind(state, &player.moment(), |number, particles| {
                let kind = &emitter.kinds[number];
                for particle in particles.filter(|particle| kind.random.of(particle.id).of(9_u32).unit() < share) {
                    let age = (particle.age / particle.life * ages(kind) as f32) as usize;
                    let key = (index, number, kind.look.shade(&particle, emitter.shades()), age.min(ages(kind) - 1));
                    alive.entry(key).or_default().push((particle.id, place(emitter, kind, &particle)));
                }
            });
        }
        for (key, particles) in alive {
            pools.entry(key).or_default().record(frame, particles, &mut spare);
        }
    }
    Ok(pools)
}

fn ages(kind: &Kind) -> usize {
    if kind.look.color.len() > 1 || kind.look.opacity.len() > 1 { AGES } else { 1 }
}

fn place(emitter: &ParticleSimulation, kind: &Kind, particle: &Particle) -> Trs {
    if kind.mesh.is_some() {
        return Trs::nearest(&kind.look.member_pose(particle, kind.random, emitter.shades()).world_from_member);
    }
    let sprite = kind.look.sprite(particle, kind.random, emitter.shades());
    Trs {
        translation: sprite.position + sprite.tail * 0.5,
        rotation: Quat::from_rotation_arc(Vec3::Y, sprite.tail.normalize_or(Vec3::Y)),
        scale: Vec3::splat(sprite.radius) + Vec3::Y * (0.5 * sprite.tail.length()),
    }
}

/// A mesh particle as it is at birth, with its materials multiplied by a colour.
fn tinted_mesh(kind: &Kind, tint: Vec4) -> Option<Model> {
    let mut frame = Frame::default();
    let mut instances = Vec::new();
    kind.mesh.as_ref()?.player().fill(&mut frame);
    for draw in &frame.draws {
        draw.model.for_each_part(&draw.world_from_model, &mut |part, &parent_from_model| {
            let mut material = Material::clone(&part.material);
            material.color = (material.color * tint).min(Vec4::ONE);
            material.alpha = if tint.w < 1.0 { Alpha::Blend } else { material.alpha };
            let geometry = match part.geometry.influences {
                Some(_) => Arc::new(Geometry { influences: None, ..Geometry::clone(&part.geometry) }),
                None => part.geometry.clone(),
            };
            instances.push(Instance { parent_from_model, model: Arc::new(Model::single(geometry, material)) });
        });
    }
    Some(Model::new("particle", Vec::new(), instances))
}

fn sprite(color: Vec4, texture: &Texture) -> Material {
    let rgb = color.truncate().max(Vec3::ZERO);
    Material {
        name: "particle".to_owned(),
        shading: Shading::Unlit,
        color: (rgb / rgb.max_element().max(1.0)).extend(color.w),
        alpha: Alpha::Blend,
        double_sided: true,
        color_map: Some(texture.clone()),
        ..Material::default()
    }
}

/// Three squares about the origin, one across each axis, so that it looks much the same from any side.
fn crossed_cards() -> Geometry {
    let corners = [Vec2::ZERO, Vec2::X, Vec2::ONE, Vec2::Y];
    let card =
        |k: usize| corners.map(|at| Vec3::AXES[k] * (2.0 * at.x - 1.0) + Vec3::AXES[(k + 1) % 3] * (2.0 * at.y - 1.0));
    Geometry {
        indices: (0..3).flat_map(|card| [0, 1, 2, 0, 2, 3].map(|corner| 4 * card + corner)).collect(),
        positions: (0..3).flat_map(card).collect(),
        uvs: vec![corners.repeat(3)],
        ..Geometry::default()
    }
}

fn soft_disc() -> Image {
    const SIDE: u32 = 32;
    let pixel = |index: u32| {
        let at = (Vec2::new((index % SIDE) as f32, (index / SIDE) as f32) + 0.5) * (2.0 / SIDE as f32) - 1.0;
        let cover = (1.0 - at.length_squared()).max(0.0);
        [255, 255, 255, (cover * cover * 255.0) as u8]
    };
    Image {
        name: "particle".to_owned(),
        width: SIDE,
        height: SIDE,
        pixels: (0..SIDE * SIDE).map(pixel).collect(),
        encoded: None,
    }
}

/// Plays the pools' tracks.
#[derive(Clone, Debug)]
struct Recording(Clip);

struct Playback(BoundClip);

impl Recipe for Recording {
    fn compile(&self, compiler: &mut Compiler<'_>) -> std::result::Result<(), Diagnostic> {
        let bound = compiler.hierarchy.bind(&self.0);
        compiler.never_ends();
        compiler.operator(Access::of_clip("particles".to_owned(), &bound), Playback(bound));
        Ok(())
    }
}

impl Operator for Playback {
    fn apply(&self, now: &Moment<'_>, pose: &mut Pose) -> std::result::Result<(), Diagnostic> {
        self.0.sample(now.time, pose);
        Ok(())
    }
}
