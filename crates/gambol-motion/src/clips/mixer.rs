//! Blends several clips of one rig, channel by channel, with their travel kept apart so that it can add up.

use std::collections::BTreeMap;
use std::ops::Range;

use gambol_scene::{Channel, Clip, Diagnostic, Keys, Pose};
use glam::{Affine3A, Quat, Vec3, Vec4};

use super::travel::Travel;
use super::{Editor, frame_times};

/// One clip's part in a blend.
#[derive(Clone, Copy, Debug)]
pub struct Playing {
    pub clip: usize,
    pub time: f64,
    pub weight: f32,
}

#[derive(Clone, Debug)]
struct Lane {
    node: usize,
    channel: Channel,
    weights: Range<usize>,
    /// For each clip.
    keys: Vec<Option<Keys>>,
}

/// Travel is measured in the space of the world in the rig's rest pose.
#[derive(Clone, Debug)]
pub struct Mixer {
    lanes: Vec<Lane>,
    durations: Vec<f64>,
    /// For each clip, where it stands.
    paths: Vec<Keys>,
    /// The nodes that carry the rig, each with the way from travel to its parent's space.
    carriers: Vec<(usize, Affine3A)>,
}

impl Mixer {
    pub fn new(editor: &Editor, clips: &[&Clip]) -> Result<Self, Diagnostic> {
        let hierarchy = &editor.rig.hierarchy;
        let travel = Travel::new(editor.rig, clips, editor.axes_unknown);
        let mut lanes = BTreeMap::new();
        let mut paths = Vec::new();
        for (index, clip) in clips.iter().enumerate() {
            for track in &clip.tracks {
                let Some(node) = hierarchy.index_of(track.node) else { continue };
                let new = || Lane {
                    node,
                    channel: track.channel,
                    weights: hierarchy.weights(node),
                    keys: vec![None; clips.len()],
                };
                lanes.entry((node, track.channel)).or_insert_with(new).keys[index] = Some(track.keys.clone());
            }
            let bound = hierarchy.bind(clip);
            let mut pose = editor.rig.rest.clone();
            let times = frame_times(clip.duration, clip.rate, 1)?;
            let mut above: Vec<usize> = travel.probe.into_iter().flat_map(|probe| editor.rig.lineage(probe)).collect();
            above.reverse();
            let climb = travel.climb(editor.rig, clip) / clip.duration.max(1e-9) as f32;
            let places = times.iter().flat_map(|&time| {
                bound.sample(time.into(), &mut pose);
                above.iter().for_each(|&node| hierarchy.update_range(&mut pose, node..node + 1));
                (travel.place(&pose) + climb * time).to_array()
            });
            paths.push(Keys::linear(times.clone(), places.collect::<Vec<_>>()));
        }
        let into_parent =
            |top| hierarchy.parent(top).map_or(Affine3A::IDENTITY, |parent| editor.rig.rest.worlds[parent].inverse());
        let carriers =
            travel.tops.iter().map(|&top| (top, into_parent(top))).filter(|carrier| carrier.1.is_finite()).collect();
        Ok(Self {
            lanes: lanes.into_values().collect(),
            durations: clips.iter().map(|clip| clip.duration).collect(),
            paths,
            carriers,
        })
    }

    pub fn channels(&self) -> impl Iterator<Item = (usize, Channel)> + '_ {
        self.lanes.iter().map(|lane| (lane.node, lane.channel))
    }

    pub fn duration(&self, clip: usize) -> f64 {
        self.durations[clip]
    }

    /// Where a clip stands at a time.
    pub fn place(&self, clip: usize, time: f64) -> Vec3 {
        self.paths[clip].sample_vec3(time as f32)
    }

    /// How far a clip goes from its start to its end.
    pub fn stride(&self, clip: usize) -> Vec3 {
        self.place(clip, self.durations[clip]) - self.place(clip, 0.0)
    }

    /// The fraction of a cycle to add to `clip` so that it best keeps step with `other`.
    pub fn lag(&self, clip: usize, other: usize) -> f64 {
        const STEPS: usize = 48;
        let pairs = self.lanes.iter().filter(|lane| lane.channel == Channel::Rotation);
        let cycle = |keys: &Keys, clip: usize| -> [Quat; STEPS] {
            std::array::from_fn(|k| keys.sample_quat((self.durations[clip] * k as f64 / STEPS as f64) as f32))
        };
        let pairs: Vec<_> = pairs
            .filter_map(|lane| Some((cycle(lane.keys[clip].as_ref()?, clip), cycle(lane.keys[other].as_ref()?, other))))
            .collect();
        let unlikeness = |lag: usize| -> f32 {
            pairs
                .iter()
                .flat_map(|(own, theirs)| (0..STEPS).map(move |k| 1.0 - own[(k + lag) % STEPS].dot(theirs[k]).abs()))
                .sum()
        };
        let scored = (0..STEPS).map(|lag| (unlikeness(lag), lag));
        scored.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(0.0, |best| best.1 as f64 / STEPS as f64)
    }

    /// Replaces a rest pose with a mean of clips, whose weights sum to 1, standing at `place`.
    pub fn mix(&self, playing: &[Playing], place: Vec3, pose: &mut Pose) {
        for lane in &self.lanes {
            let parts = playing.iter().map(|part| (lane.keys[part.clip].as_ref(), part.time as f32, part.weight));
            if lane.channel == Channel::Weights {
                let rest = pose.weights[lane.weights.clone()].to_vec();
                let mut sampled = Vec::new();
                for (keys, time, weight) in parts {
                    sampled.clone_from(&rest);
                    keys.inspect(|keys| keys.sample(time, &mut sampled));
                    let changes = sampled.iter().zip(&rest).map(|(value, rest)| (value - rest) * weight);
                    pose.weights[lane.weights.clone()].iter_mut().zip(changes).for_each(|(sum, change)| *sum += change);
                }
                continue;
            }
            let local = pose.locals[lane.node].trs_mut();
            if lane.channel == Channel::Rotation {
                let sum = parts.fold(Vec4::ZERO, |sum, (keys, time, weight)| {
                    let turn = Vec4::from(keys.map_or(local.rotation, |keys| keys.sample_quat(time)));
                    sum + turn * if sum.dot(turn) < 0.0 { -weight } else { weight }
                });
                local.rotation = Quat::from_vec4(sum.normalize_or(Vec4::W));
            } else {
                let value = if lane.channel == Channel::Scale { &mut local.scale } else { &mut local.translation };
                *value =
                    parts.map(|(keys, time, weight)| keys.map_or(*value, |keys| keys.sample_vec3(time)) * weight).sum();
            }
        }
        let shift = place - playing.iter().map(|part| self.place(part.clip, part.time) * part.weight).sum::<Vec3>();
        for &(node, into_parent) in &self.carriers {
            pose.locals[node].trs_mut().translation += into_parent.matrix3 * shift;
        }
    }

    /// The nodes that [`Mixer::turn`] moves.
    pub fn carriers(&self) -> impl Iterator<Item = usize> + '_ {
        self.carriers.iter().map(|carrier| carrier.0)
    }

    /// Turns a mixed pose by some radians about the vertical through the place where it stands.
    pub fn turn(&self, angle: f32, place: Vec3, pose: &mut Pose) {
        for &(node, into_parent) in &self.carriers {
            // A mirror reverses the sense of a turn.
            let axis = (into_parent.matrix3 * Vec3::Y).normalize() * into_parent.matrix3.determinant().signum();
            let turn = Quat::from_axis_angle(axis, angle);
            let pivot = into_parent.transform_point3(place);
            let local = pose.locals[node].trs_mut();
            local.translation = pivot + turn * (local.translation - pivot);
            local.rotation = turn * local.rotation;
        }
    }

    /// Lays one clip over a pose: it takes the pose's place, or if `additive` adds its change since its first frame.
    pub fn layer(&self, Playing { clip, time, weight }: Playing, additive: bool, pose: &mut Pose) {
        for (lane, keys) in self.lanes.iter().filter_map(|lane| Some((lane, lane.keys[clip].as_ref()?))) {
            let towards = |value: &mut [f32]| {
                let (mut now, mut base) = (value.to_vec(), value.to_vec());
                keys.sample(time as f32, &mut now);
                if additive {
                    keys.sample(0.0, &mut base);
                }
                value
                    .iter_mut()
                    .zip(now.iter().zip(base))
                    .for_each(|(value, (now, base))| *value += (now - base) * weight);
            };
            match lane.channel {
                Channel::Weights => towards(&mut pose.weights[lane.weights.clone()]),
                Channel::Translation => towards(pose.locals[lane.node].trs_mut().translation.as_mut()),
                Channel::Scale => towards(pose.locals[lane.node].trs_mut().scale.as_mut()),
                Channel::Rotation => {
                    let rotation = &mut pose.locals[lane.node].trs_mut().rotation;
                    let base = if additive { keys.sample_quat(0.0) } else { *rotation };
                    *rotation = (*rotation
                        * Quat::IDENTITY.slerp(base.conjugate() * keys.sample_quat(time as f32), weight))
                    .normalize();
                }
            }
        }
    }
}
