//! A character's clips, chosen and timed by its speed.
//!
//! The two clips whose speeds lie on either side of the member's are blended at one shared phase,
//! and the phase advances with the ground covered, so that feet keep pace with it.

use gambol_scene::{Channel, Clip, Diagnostic, Local, Pose, Trs};
use glam::Vec3;

use crate::Stage;
use crate::effects::prototype::Showing;

/// A looping clip, sampled evenly and made to stay in place.
struct Cycle {
    /// Metres a second; 0 for standing.
    speed: f32,
    seconds: f32,
    /// For each sample, the last being the end of the loop: the animated nodes' locals, and all morph weights.
    samples: Vec<(Vec<Trs>, Vec<f32>)>,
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
        let (slow, fast) = (&self.cycles[above.saturating_sub(1)], &self.cycles[above.min(self.cycles.len() - 1)]);
        (slow, fast, if slow.speed < fast.speed { (speed - slow.speed) / (fast.speed - slow.speed) } else { 0.0 })
    }

    /// Strides a second at a speed.
    pub(super) fn cadence(&self, speed: f32) -> f32 {
        let (slow, fast, share) = self.around(speed);
        let length = slow.speed * slow.seconds * (1.0 - share) + fast.speed * fast.seconds * share;
        if length > 0.0 { speed / length } else { 0.0 }
    }

    pub(crate) fn sample(&self, showing: &Showing, pose: &mut Pose) {
        let (slow, fast, share) = self.around(showing.own[1]);
        let [a, b] = slow.around(showing).map(|(sample, weight)| (sample, weight * (1.0 - share)));
        let [c, d] = fast.around(showing).map(|(sample, weight)| (sample, weight * share));
        let parts = &[a, b, c, d][..if share > 0.0 { 4 } else { 2 }];
        for (k, &node) in self.nodes.iter().enumerate() {
            let side = parts[0].0.0[k].rotation;
            let mut sum = Trs { translation: Vec3::ZERO, rotation: side * 0.0, scale: Vec3::ZERO };
            for &((locals, _), weight) in parts {
                sum.translation += locals[k].translation * weight;
                sum.rotation += locals[k].rotation * weight.copysign(side.dot(locals[k].rotation));
                sum.scale += locals[k].scale * weight;
            }
            pose.locals[node] = Local::Trs(Trs { rotation: sum.rotation.normalize(), ..sum });
        }
        for (k, out) in pose.weights.iter_mut().enumerate() {
            *out = parts.iter().map(|&((_, weights), weight)| weights[k] * weight).sum();
        }
    }
}

impl Cycle {
    const SAMPLES_PER_SECOND: f64 = 60.0;
    const MOST_SAMPLES: usize = 1200;

    fn new(stage: &Stage, clip: &Clip, nodes: &[usize], speed: Option<f32>) -> Result<Self, Diagnostic> {
        let (bound, mut pose) = (stage.hierarchy.bind(clip), stage.rest.clone());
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
        let speed = speed.or((covered > 0.01).then_some(covered / seconds)).ok_or_else(|| {
            Diagnostic::error(format!("the clip \"{}\" stays in place, so its speed cannot be measured", clip.name))
                .with_help("give its speed in metres a second, or 0 if it is for standing")
        })?;
        Ok(Self { speed, seconds, samples })
    }

    /// The samples on either side of a member's moment, with their weights. Standing goes by the clock.
    fn around(&self, showing: &Showing) -> [(&(Vec<Trs>, Vec<f32>), f32); 2] {
        let by_clock = || (showing.time / f64::from(self.seconds)).rem_euclid(1.0) as f32;
        let place = if self.speed > 0.0 { showing.phase } else { by_clock() } * (self.samples.len() - 1) as f32;
        let before = (place as usize).min(self.samples.len() - 2);
        let along = place - before as f32;
        [(&self.samples[before], 1.0 - along), (&self.samples[before + 1], along)]
    }
}
