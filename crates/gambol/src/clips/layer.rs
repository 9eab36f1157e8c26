//! A clip laid over part of a pose.

use gambol_motion::Rig;
use gambol_motion::clips::{Editor, Mixer, Playing};
use gambol_scene::expr::Expr;
use gambol_scene::{Clip, Diagnostic, Pose};

use crate::stage::{Access, Compiler, Moment, NodeRef, Operator, Recipe, Role};

#[derive(Clone, Debug)]
pub(crate) struct Overlay {
    pub(crate) clip: Clip,
    /// It acts on these nodes and all below them; on every node, if there are none.
    pub(crate) mask: Vec<NodeRef>,
    pub(crate) weight: Expr,
    pub(crate) additive: bool,
    pub(crate) looped: bool,
    /// When it starts. Until then it has no weight.
    pub(crate) at: f64,
}

impl Recipe for Overlay {
    fn compile(&self, compiler: &mut Compiler<'_>) -> Result<(), Diagnostic> {
        let hierarchy = compiler.hierarchy;
        let mask = self
            .mask
            .iter()
            .map(|node| Ok(hierarchy.subtree(compiler.index(node)?)))
            .collect::<Result<Vec<_>, Diagnostic>>()?;
        let mut clip = self.clip.clone();
        let is_inside = |node: usize| mask.is_empty() || mask.iter().any(|subtree| subtree.contains(&node));
        clip.tracks.retain(|track| hierarchy.index_of(track.node).is_some_and(is_inside));
        if clip.tracks.is_empty() {
            return Err(Diagnostic::error(format!("clip \"{}\" moves nothing inside the layer's mask", clip.name)));
        }
        let mixer = Mixer::new(&Editor { rig: &Rig::new(compiler.graph), axes_unknown: false }, &[&clip])?;
        let access = Access::new(Role::Modifier, format!("layer \"{}\"", clip.name));
        let access = mixer.channels().fold(access, |access, (node, channel)| access.writes([node], channel.into()));
        compiler.plays(&self.weight);
        compiler.lasts_until(self.at + clip.duration);
        compiler.operator(access, Laid { mixer, overlay: self.clone() });
        Ok(())
    }
}

struct Laid {
    mixer: Mixer,
    overlay: Overlay,
}

impl Operator for Laid {
    fn apply(&self, now: &Moment<'_>, pose: &mut Pose) -> Result<(), Diagnostic> {
        let Overlay { clip, weight, additive, looped, at, .. } = &self.overlay;
        let weight = crate::ik::weight(weight, now)? as f32;
        let time = now.time - at;
        if time >= 0.0 && weight > 0.0 {
            let time = if *looped && clip.duration > 0.0 { time % clip.duration } else { time };
            self.mixer.layer(Playing { clip: 0, time, weight }, *additive, pose);
        }
        Ok(())
    }
}
