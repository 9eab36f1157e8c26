//! A character's clips, chosen and timed by its speed.
//!
//! The two clips whose speeds lie on either side of the member's are blended at one shared phase,
//! and the phase advances with the ground covered, so that feet keep pace with it.

use gambol_motion::packed::{self, BlendLayer, PackedClip};
use gambol_scene::{Channel, Clip, Diagnostic, Pose};

use super::MemberPose;
use crate::Stage;

/// Metres that a clip must cover for its speed to be measured from it.
const LEAST_TRAVEL: f32 = 0.01;

/// A looping clip, sampled evenly and made to stay in place.
struct Cycle {
    /// Metres a second; 0 for standing.
    speed: f32,
    seconds: f32,
    /// The animated nodes' locals. The last sample is the end of the loop.
    clip: PackedClip,
    /// All morph weights, for each of its samples.
    weights: Vec<Vec<f32>>,
}

pub(crate) struct Strides {
    nodes: Vec<usize>,
    /// Slowest first.
    cycles: Vec<Cycle>,
}

impl Strides {
    pub(crate) fn new(stage: &Stage, clips: &[Clip], wanted: &[(String, Option<f32>)]) -> Result<Self, Diagnostic> {
        let find = |name: &String| {
            clips.iter().find(|clip| clip.name == *name && clip.duration > 0.0).ok_or_else(|| {
                let names = || clips.iter().map(|clip| clip.name.as_str());
                Diagnostic::error(format!("the member has no clip \"{name}\""))
                    .with_help(format!("its clips are: {}", names().collect::<Vec<_>>().join(", ")))
                    .suggesting(name, names())
            })
        };
        let chosen = wanted.iter().map(|(name, _)| find(name)).collect::<Result<Vec<_>, _>>()?;
        let tracks = chosen.iter().flat_map(|clip| &clip.tracks);
        let mut nodes: Vec<usize> = tracks.filter_map(|track| stage.hierarchy.index_of(track.node)).collect();
        nodes.sort_unstable();
        nodes.dedup();
        let cycles = chosen.iter().zip(wanted).map(|(clip, &(_, speed))| Cycle::new(stage, clip, &nodes, speed));
        let mut cycles = cycles.collect::<Result<Vec<_>, _>>()?;
        cycles.sort_by(|a, b| a.speed.total_cmp(&b.speed));
        match cycles.array_windows().find(|[a, b]| a.speed == b.speed) {
            Some([cycle, _]) => Err(Diagnostic::error(format!("two clips are for a speed of {}", cycle.speed))),
            None => Ok(Self { nodes, cycles }),
        }
    }

    /// The nodes that it poses.
    pub(crate) fn nodes(&self) -> &[usize] {
        &self.nodes
    }

    /// The cycles on either side of a speed, and the faster one's share.
    fn around(&self, speed: f32) -> (&Cycle, &Cycle, f32) {
        let above = self.cycles.partition_point(|cycle| cycle.speed <= speed);
        let slow = &self.cycles[above.saturating_sub(1)];
        let fast = &self.cycles[above.min(self.cycles.len() - 1)];
        (slow, fast, if slow.speed < fast.speed { (speed - slow.speed) / (fast.speed - slow.speed) } else { 0.0 })
    }

    /// Strides a second at a speed.
    pub(crate) fn cadence(&self, speed: f32) -> f32 {
        let (slow, fast, share) = self.around(speed);
        let length = slow.speed * slow.seconds * (1.0 - share) + fast.speed * fast.seconds * share;
        if length > 0.0 { speed / length } else { 0.0 }
    }

    pub(crate) fn sample(&self, member_pose: &MemberPose, pose: &mut Pose) {
        let (slow, fast, share) = self.around(member_pose.own[1]);
        let shares = [slow.share(member_pose, 1.0 - share), fast.share(member_pose, share)];
        packed::blend(&shares, &self.nodes, &mut pose.locals);
        pose.weights.fill(0.0);
        for (cycle, share) in [slow, fast].into_iter().zip(shares) {
            let (before, along) = cycle.clip.place(share.progress);
            for (out, (from, to)) in
                pose.weights.iter_mut().zip(cycle.weights[before].iter().zip(&cycle.weights[before + 1]))
            {
                *out += (from + (to - from) * along) * share.weight;
            }
        }
    }
}

impl Cycle {
    const SAMPLES_PER_SECOND: f64 = 60.0;
    const MOST_SAMPLES: usize = 1200;

    fn new(stage: &Stage, clip: &Clip, nodes: &[usize], speed: Option<f32>) -> Result<Self, Diagnostic> {
        let bound = stage.hierarchy.bind(clip);
        let mut pose = stage.rest.clone();
        let steps = ((clip.duration * Self::SAMPLES_PER_SECOND).ceil() as usize).clamp(1, Self::MOST_SAMPLES);
        let mut sample = |step: usize| {
            bound.sample(clip.duration * step as f64 / steps as f64, &mut pose);
            (nodes.iter().map(|&node| pose.locals[node].trs()).collect::<Vec<_>>(), pose.weights.clone())
        };
        let mut samples: Vec<_> = (0..=steps).map(&mut sample).collect();
        let mut covered = 0.0_f32;
        for (node, _) in bound.channels().filter(|&(_, channel)| channel == Channel::Translation) {
            let k = nodes.partition_point(|&other| other < node);
            let drift = samples[steps].0[k].translation - samples[0].0[k].translation;
            for (step, (locals, _)) in samples.iter_mut().enumerate() {
                locals[k].translation -= drift * (step as f32 / steps as f32);
            }
            let parent = stage.hierarchy.parent(node);
            let drift = parent.map_or(drift, |parent| stage.rest.worlds[parent].transform_vector3(drift));
            covered = covered.max(drift.with_y(0.0).length());
        }
        let seconds = clip.duration as f32;
        let speed = speed.or((covered > LEAST_TRAVEL).then_some(covered / seconds)).ok_or_else(|| {
            Diagnostic::error(format!("the clip \"{}\" stays in place, so its speed cannot be measured", clip.name))
                .with_help("give its speed in metres a second, or 0 if it is for standing")
        })?;
        let (poses, weights): (Vec<_>, _) = samples.into_iter().unzip();
        Ok(Self { speed, seconds, clip: PackedClip::new(&poses), weights })
    }

    /// Its part in a member's pose. Standing goes by the clock.
    fn share(&self, member_pose: &MemberPose, weight: f32) -> BlendLayer<'_> {
        let by_clock = || (member_pose.time / f64::from(self.seconds)).rem_euclid(1.0) as f32;
        BlendLayer { clip: &self.clip, progress: if self.speed > 0.0 { member_pose.phase } else { by_clock() }, weight }
    }
}
