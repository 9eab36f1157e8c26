//! Lays tails, hair, sleeves and skirts on the floor, where they would go through it, so that the body need not rise.
//!
//! These are chains of joints that bear no weight. From the top down, each joint is turned up by the least angle that
//! lifts its own vertices clear, starting from its turn of the frame before, so that it cannot flip from one side to
//! the other. The turns are then eased in, and the chains laid again. Nothing swings or sags: that is for a simulation.

use gambol_scene::{Channel, Clip, Keys, Pose, Track};
use glam::{Affine3A, Mat3A, Quat, Vec3};

use crate::Rig;
use crate::lifting::{least_lift, outlines_on};
use crate::retarget::character::set_world;
use crate::retarget::series;
use crate::surface::Surface;

/// The time constant with which a link that is free again goes back to its own pose.
const RETURN_SECONDS: f32 = 0.1;
/// Seconds for which the chains settle before a clip starts.
const SETTLING_SECONDS: f32 = 0.7;
/// A turn is held for this many seconds each way, and faded over as many.
const ANTICIPATION_SECONDS: f32 = 0.07;
/// The same for a chain that is laid link by link, and the most times that each link is lifted and eased.
const LANDING_SECONDS: f32 = 0.1;
const EASING_ROUNDS: usize = 3;
/// Radians above level past which such a link is not raised. A bushy one would stand on end to clear its last tuft.
const STEEPEST: f32 = 0.35;
/// The sine of half a turn that counts as none.
const STRAIGHT: f32 = 1e-4;
/// A link that is within about this many radians of hanging straight down falls away from the body.
const OUTWARD_BIAS: f32 = 0.1;
/// Leg lengths of depth that are rounding, and the share by which a link that cannot clear the floor may stay deeper.
const UNDER_FLOOR: f32 = 1e-4;
const SLACK: f32 = 0.2;

/// A link in one frame: its rotation in the clip, and what the floor adds to that.
#[derive(Clone, Copy)]
struct Key {
    own: Quat,
    turn: Quat,
}

struct Laid {
    /// By link, and then by frame.
    keys: Vec<Vec<Key>>,
    /// By frame, in shares of the character's height.
    depths: Vec<f32>,
}

impl Laid {
    /// Whether no link ever met the floor.
    fn is_clear(&self) -> bool {
        self.keys.iter().flatten().all(|key| key.turn == Quat::IDENTITY)
    }

    /// The keys, with each turn held for so many seconds each way, and faded over as many.
    fn anticipated(&self, seconds: f32, times: &[f32], is_cycle: bool) -> Vec<Vec<Key>> {
        let reach = ((seconds / frame_seconds(times)).round() as usize).max(1);
        self.keys.iter().map(|keys| anticipated(keys, reach, is_cycle)).collect()
    }
}

struct Link {
    node: usize,
    /// The outermost of what it lifts, in its own space.
    points: Vec<Vec3>,
}

/// The character that the chains hang from.
pub(crate) struct Wearer<'a> {
    pub rig: &'a Rig<'a>,
    /// Its space has Y up, the floor at zero, and one leg length a unit.
    pub world_from_space: Affine3A,
    /// A chain that hangs straight down falls away from this node.
    pub hips: usize,
    /// In leg lengths.
    pub height: f32,
}

pub(crate) struct Drape<'a> {
    wearer: Wearer<'a>,
    links: Vec<Link>,
}

impl<'a> Drape<'a> {
    /// Lifts the vertices of the nodes that `dangle`, by those of them that `turn`.
    pub fn new(
        wearer: Wearer<'a>,
        surface: &Surface,
        dangles: impl Fn(usize) -> bool,
        turns: impl Fn(usize) -> bool,
    ) -> Self {
        let outlines = outlines_on(wearer.rig, surface, dangles);
        let links = outlines.into_iter().enumerate().map(|(node, points)| Link { node, points });
        Self { wearer, links: links.filter(|link| turns(link.node) && !link.points.is_empty()).collect() }
    }

    /// Replaces or adds the rotations of the joints that ever meet the floor. Returns how far under it the chains still
    /// are at each time, in shares of the character's height.
    pub fn apply(&self, clip: &mut Clip, times: &[f32], is_cycle: bool) -> Vec<f32> {
        if self.links.is_empty() {
            return Vec::new();
        }
        let links = &self.links;
        let rough = self.lay(links, f32::INFINITY, clip, times, is_cycle);
        if rough.is_clear() {
            return rough.depths;
        }
        self.write(links, &rough.anticipated(ANTICIPATION_SECONDS, times, is_cycle), clip, times);
        let fine = self.lay(links, f32::INFINITY, clip, times, is_cycle);
        self.write(links, &fine.keys, clip, times);
        fine.depths
    }

    /// As [`Drape::apply`], for a chain that is long and lands hard, such as a quadruped's tail.
    ///
    /// Each link is settled for the whole clip before the next, which so starts from its parent's eased motion. And every
    /// turn is eased, the last too: a link may graze the floor, but it never jumps.
    pub fn apply_link_by_link(&self, clip: &mut Clip, times: &[f32], is_cycle: bool) {
        for link in self.links.chunks(1) {
            for _ in 0..EASING_ROUNDS {
                let laid = self.lay(link, STEEPEST, clip, times, is_cycle);
                if laid.is_clear() {
                    break;
                }
                self.write(link, &laid.anticipated(LANDING_SECONDS, times, is_cycle), clip, times);
            }
        }
    }

    /// Goes through a clip. Each link starts from its turn of the frame before, less what has sprung back.
    fn lay(&self, links: &[Link], steepest: f32, clip: &Clip, times: &[f32], is_cycle: bool) -> Laid {
        let wearer = &self.wearer;
        let hierarchy = &wearer.rig.hierarchy;
        let bound = hierarchy.bind(clip);
        let kept = libm::expf(-frame_seconds(times) / RETURN_SECONDS);
        // Before the clip the chains settle: on its first pose, or through the end of the cycle before.
        let settling = ((SETTLING_SECONDS / frame_seconds(times)) as usize).min(times.len() - 1);
        let lead_in = (1..=settling).rev().map(|back| if is_cycle { times[times.len() - 1 - back] } else { 0.0 });
        let mut turns = vec![Quat::IDENTITY; links.len()];
        let mut laid = Laid { keys: vec![Vec::new(); links.len()], depths: Vec::new() };
        let space_from_world = wearer.world_from_space.inverse();
        let mut pose = wearer.rig.rest.clone();
        for (frame, time) in lead_in.chain(times.iter().copied()).enumerate() {
            pose.locals.clone_from(&wearer.rig.rest.locals);
            bound.sample(time.into(), &mut pose);
            hierarchy.update(&mut pose);
            let mut depth = 0_f32;
            for ((link, turn), keys) in links.iter().zip(&mut turns).zip(&mut laid.keys) {
                let own = pose.locals[link.node].trs().rotation;
                if turn.xyz().length() > STRAIGHT {
                    *turn = Quat::IDENTITY.slerp(*turn, kept);
                    pose.locals[link.node].trs_mut().rotation = own * *turn;
                    hierarchy.update_range(&mut pose, hierarchy.subtree(link.node));
                } else {
                    *turn = Quat::IDENTITY;
                }
                if let Some(left) = link.lift(wearer, &space_from_world, steepest, &mut pose) {
                    *turn = (own.conjugate() * pose.locals[link.node].trs().rotation).normalize();
                    *turn *= turn.w.signum();
                    depth = depth.max(left / wearer.height);
                }
                keys.extend((frame >= settling).then_some(Key { own, turn: *turn }));
            }
            laid.depths.extend((frame >= settling).then_some(depth));
        }
        laid
    }

    /// Gives a track to each link that is ever turned.
    fn write(&self, links: &[Link], keys: &[Vec<Key>], clip: &mut Clip, times: &[f32]) {
        for (link, keys) in links.iter().zip(keys) {
            if keys.iter().all(|key| key.turn == Quat::IDENTITY) {
                continue;
            }
            let mut values = Vec::new();
            let mut before = Quat::IDENTITY;
            for key in keys {
                let rotation = (key.own * key.turn).normalize();
                before = rotation * rotation.dot(before).signum();
                values.extend(before.to_array());
            }
            let node = self.wearer.rig.hierarchy.ids()[link.node];
            clip.tracks.retain(|known| (known.node, known.channel) != (node, Channel::Rotation));
            clip.tracks.push(Track { node, channel: Channel::Rotation, keys: Keys::linear(times, values) });
        }
    }
}

fn frame_seconds(times: &[f32]) -> f32 {
    times.get(1).copied().unwrap_or(1.0)
}

/// Starts each turn early, and keeps its peak. A chain that falls on its tip would else buckle within a frame.
fn anticipated(keys: &[Key], reach: usize, is_cycle: bool) -> Vec<Key> {
    let turns: Vec<Vec3> = keys.iter().map(|key| key.turn.to_scaled_axis()).collect();
    // A cycle is filtered between two copies of itself, so that its ends still meet.
    let lead = if is_cycle { turns.len() - 1 } else { 0 };
    let padded = || turns[..lead].iter().chain(&turns).chain(&turns[1..=lead]);
    let [x, y, z] = [0, 1, 2].map(|axis| series::envelope(&padded().map(|turn| turn[axis]).collect::<Vec<_>>(), reach));
    let eased = |(k, key): (usize, &Key)| Key { turn: Quat::from_scaled_axis(Vec3::new(x[k], y[k], z[k])), ..*key };
    (lead..).zip(keys).map(eased).collect()
}

impl Link {
    /// Turns it clear of the floor if it is not, or as near as it can, and then returns how far under it still is.
    /// It is not raised to point more than `steepest` radians above level.
    fn lift(&self, wearer: &Wearer, space_from_world: &Affine3A, steepest: f32, pose: &mut Pose) -> Option<f32> {
        let own = *space_from_world * pose.worlds[self.node];
        let height = own.translation.y;
        let offsets: Vec<Vec3> = self.points.iter().map(|&point| own.transform_vector3(point)).collect();
        let depth = |turn: Quat| offsets.iter().map(|&offset| -height - (turn * offset).y).fold(0.0, f32::max);
        let hips = space_from_world.transform_point3a(pose.worlds[wearer.hips].translation);
        let outwards = Vec3::from(own.translation - hips).with_y(0.0).normalize_or(Vec3::NEG_Z);
        let pointing = offsets.iter().sum::<Vec3>().normalize_or_zero();
        let heading = (pointing.with_y(0.0) + OUTWARD_BIAS * outwards).normalize_or(outwards);
        let mut turn = least_lift(&offsets, height, Vec3::Y, heading)?;
        // The turn that comes nearest to a floor out of reach may jump about. One that comes nearly as near does not.
        if depth(turn) > UNDER_FLOOR {
            let lowered = height + (1.0 + SLACK) * depth(turn);
            turn = least_lift(&offsets, lowered, Vec3::Y, heading).unwrap_or(Quat::IDENTITY);
        }
        let most = (steepest - libm::asinf(pointing.y.clamp(-1.0, 1.0))).max(0.0);
        if turn.to_axis_angle().1 > most {
            turn = Quat::from_axis_angle(heading.cross(Vec3::Y), most);
        }
        let axes = wearer.world_from_space.matrix3 * Mat3A::from_quat(turn) * own.matrix3;
        set_world(wearer.rig, pose, self.node, axes, None);
        wearer.rig.hierarchy.update_range(pose, wearer.rig.hierarchy.subtree(self.node));
        Some(depth(turn))
    }
}
