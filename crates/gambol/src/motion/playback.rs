//! Playing one clip of an imported model, on a clock of its own.

use gambol_scene::expr::Expr;
use gambol_scene::{BoundClip, Clip, Diagnostic, Pose};

use crate::stage::{Access, Compiler, Moment, Operator, Recipe};

#[derive(Clone, Debug)]
pub(crate) struct Playback {
    pub(crate) clip: Clip,
    /// Seconds into the clip.
    pub(crate) time: Expr,
    pub(crate) looped: bool,
}

impl Recipe for Playback {
    fn plays_clips(&self) -> bool {
        true
    }

    fn compile(&self, compiler: &mut Compiler<'_>) -> Result<(), Diagnostic> {
        let clip = compiler.hierarchy.bind(&self.clip);
        compiler.lasts_until(self.clip.duration);
        let period = (self.looped && self.clip.duration > 0.0).then_some(self.clip.duration);
        let access = Access::of_clip(format!("clip \"{}\"", self.clip.name), &clip);
        compiler.operator(access, Playing { clip, time: self.time.clone(), period });
        Ok(())
    }
}

struct Playing {
    clip: BoundClip,
    time: Expr,
    period: Option<f64>,
}

impl Operator for Playing {
    fn apply(&self, now: &Moment<'_>, pose: &mut Pose) -> Result<(), Diagnostic> {
        let time = self.time.eval(now.inputs);
        if !time.is_finite() {
            return Err(Diagnostic::error(format!("the clip's time is not a finite number at {:.3} s", now.time)));
        }
        self.clip.sample(self.period.map_or(time, |period| time.rem_euclid(period)), pose);
        Ok(())
    }
}
