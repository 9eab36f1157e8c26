//! A list of transforms, any of which may vary, that places a node. They compose in written order,
//! as in OpenGL: the last acts on the node's contents first.

use std::sync::Arc;

use gambol_scene::expr::Expr;
use gambol_scene::shapes::Curve;
use gambol_scene::{Diagnostic, Local, NodeId, Pose, Trs};
use glam::{DAffine3, DQuat, DVec3, Vec3};

use super::facing;
use crate::stage::{Access, Channels, Compiler, Keyed, Moment, Operator, Recipe, Role, TIME};

#[derive(Clone, Debug)]
pub(crate) enum Step {
    Translate([Expr; 3]),
    /// About a unit axis, in degrees.
    Rotate(DVec3, Expr),
    Scale([Expr; 3]),
    KeyedTranslate(Keyed<DVec3>),
    KeyedRotate(Keyed<DQuat>),
    KeyedScale(Keyed<DVec3>),
    Matrix(DAffine3),
    /// Goes a fraction of the way along a curve, by length, and turns the axis `forward` along it.
    Travel {
        curve: Arc<Curve>,
        progress: Expr,
        forward: Option<Vec3>,
    },
}

impl Step {
    fn expressions(&self) -> &[Expr] {
        match self {
            Self::Translate(parts) | Self::Scale(parts) => parts,
            Self::Rotate(_, expr) | Self::Travel { progress: expr, .. } => std::slice::from_ref(expr),
            _ => &[],
        }
    }

    fn last_key(&self) -> Option<f64> {
        match self {
            Self::KeyedTranslate(keys) | Self::KeyedScale(keys) => Some(keys.end()),
            Self::KeyedRotate(keys) => Some(keys.end()),
            _ => None,
        }
    }

    pub(crate) fn varies(&self) -> bool {
        self.last_key().is_some() || self.expressions().iter().any(|expr| expr.as_constant().is_none())
    }

    /// Whether it varies with time, and not only with variables.
    pub(crate) fn is_timed(&self) -> bool {
        self.last_key().is_some() || self.expressions().iter().any(|expr| expr.reads(TIME))
    }

    pub(crate) fn scales(&self) -> bool {
        self.channels() == Channels::SCALE
    }

    fn channels(&self) -> Channels {
        match self {
            Self::Translate(_) | Self::KeyedTranslate(_) | Self::Travel { forward: None, .. } => Channels::TRANSLATION,
            Self::Rotate(..) | Self::KeyedRotate(_) => Channels::ROTATION,
            Self::Scale(_) | Self::KeyedScale(_) => Channels::SCALE,
            Self::Travel { .. } => Channels::PLACEMENT,
            Self::Matrix(_) => Channels::TRANSFORM,
        }
    }
}

/// A transform in double precision, in separate parts for as long as they can hold it.
#[derive(Clone, Copy)]
enum Product {
    Parts(DVec3, DQuat, DVec3),
    Matrix(DAffine3),
}

impl Product {
    fn matrix(self) -> DAffine3 {
        match self {
            Self::Parts(offset, turn, scale) => DAffine3::from_scale_rotation_translation(scale, turn, offset),
            Self::Matrix(matrix) => matrix,
        }
    }

    fn then(self, inner: Self) -> Self {
        match (self, inner) {
            (Self::Parts(t, r, s), Self::Parts(offset, turn, scale))
                if turn == DQuat::IDENTITY || s == DVec3::splat(s.x) =>
            {
                Self::Parts(t + r * (s * offset), r * turn, s * scale)
            }
            _ => Self::Matrix(self.matrix() * inner.matrix()),
        }
    }

    fn of(step: &Step, inputs: &[f64]) -> Self {
        let time = inputs.first().copied().unwrap_or(0.0);
        let triple = |parts: &[Expr; 3]| DVec3::from_array(parts.each_ref().map(|part| part.eval(inputs)));
        let mut offset = DVec3::ZERO;
        let mut turn = DQuat::IDENTITY;
        let mut scale = DVec3::ONE;
        match step {
            Step::Translate(parts) => offset = triple(parts),
            Step::Rotate(axis, degrees) => turn = DQuat::from_axis_angle(*axis, degrees.eval(inputs).to_radians()),
            Step::Scale(parts) => scale = triple(parts),
            Step::KeyedTranslate(keys) => offset = keys.sample(time),
            Step::KeyedRotate(keys) => turn = keys.sample(time),
            Step::KeyedScale(keys) => scale = keys.sample(time),
            Step::Matrix(matrix) => return Self::Matrix(*matrix),
            Step::Travel { curve, progress, forward } => match progress.eval(inputs) {
                fraction if fraction.is_finite() => {
                    let frame = curve.frame_at(fraction);
                    offset = frame.position.as_dvec3();
                    turn = forward.map_or(turn, |forward| facing(forward, frame.tangent, frame.up).as_dquat());
                }
                _ => offset = DVec3::NAN,
            },
        }
        Self::Parts(offset, turn, scale)
    }
}

/// A transform followed by some steps, at the moment that has these inputs.
pub(crate) fn compose(base: Local, steps: &[Step], inputs: &[f64]) -> Local {
    let base = match base {
        Local::Trs(trs) => Product::Parts(trs.translation.as_dvec3(), trs.rotation.as_dquat(), trs.scale.as_dvec3()),
        Local::Matrix(matrix) => Product::Matrix(matrix.as_daffine3()),
    };
    match steps.iter().fold(base, |product, step| product.then(Product::of(step, inputs))) {
        Product::Parts(t, r, s) => Trs { translation: t.as_vec3(), rotation: r.as_quat(), scale: s.as_vec3() }.into(),
        Product::Matrix(matrix) => Local::from_matrix(matrix.as_affine3a()),
    }
}

/// What the steps of a [`Drive`] follow on from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Base {
    /// Nothing: the steps are the node's whole transform.
    Parent,
    Rest,
    /// Whatever else drives the node, which makes it a modifier.
    Pose,
}

#[derive(Clone, Debug)]
pub(crate) struct Drive {
    pub(crate) node: NodeId,
    pub(crate) base: Base,
    pub(crate) steps: Vec<Step>,
}

impl Drive {
    /// The channels that it changes. A turn or a scale also carries every later offset round with it.
    fn channels(&self, rest: &Local) -> Channels {
        let live = self.steps.iter().skip_while(|step| self.base == Base::Parent && !step.varies());
        let live = live.map(|step| (step.channels(), step.varies() || self.base != Base::Parent));
        let moved = live.fold(Channels::NONE, |moved, (channels, changes)| {
            let swung = moved.meets(Channels::ROTATION | Channels::SCALE) && channels.meets(Channels::TRANSLATION);
            moved | if changes { channels } else { Channels::NONE } | if swung { Channels::TRANSLATION } else { moved }
        });
        let mut uneven = self.base != Base::Parent && rest.trs().scale != Vec3::splat(rest.trs().scale.x);
        for step in &self.steps {
            if uneven && step.channels().meets(Channels::ROTATION) || matches!(step, Step::Matrix(_)) {
                return Channels::TRANSFORM;
            }
            uneven |= matches!(step, Step::KeyedScale(_)) || matches!(step, Step::Scale([x, y, z]) if x != y || x != z);
        }
        moved
    }
}

impl Recipe for Drive {
    fn compile(&self, compiler: &mut Compiler<'_>) -> Result<(), Diagnostic> {
        let node = compiler.index(self.node)?;
        for step in &self.steps {
            step.expressions().iter().for_each(|expr| compiler.plays(expr));
            step.last_key().into_iter().for_each(|end| compiler.lasts_until(end));
        }
        let rest = compiler.rest.locals[node];
        let (role, base) = match self.base {
            Base::Parent => (Role::Source, Some(Local::default())),
            Base::Rest => (Role::Source, Some(rest)),
            Base::Pose => (Role::Modifier, None),
        };
        let channels = self.channels(&rest);
        let keyed = self.steps.iter().any(|step| step.last_key().is_some());
        let access = Access::new(role, if keyed { "a keyed transform" } else { "a transform" });
        let access = if base.is_none() { access.cumulative() } else { access };
        compiler.operator(access.writes([node], channels), Driver { node, base, channels, steps: self.steps.clone() });
        Ok(())
    }
}

pub(super) struct Driver {
    pub(super) node: usize,
    base: Option<Local>,
    channels: Channels,
    pub(super) steps: Vec<Step>,
}

impl Operator for Driver {
    fn apply(&self, now: &Moment<'_>, pose: &mut Pose) -> Result<(), Diagnostic> {
        let local = &mut pose.locals[self.node];
        match (compose(self.base.unwrap_or(*local), &self.steps, now.inputs), local) {
            (Local::Trs(new), Local::Trs(old)) if self.base.is_some() => {
                let owns = |channel| self.channels.meets(channel);
                old.translation = if owns(Channels::TRANSLATION) { new.translation } else { old.translation };
                old.rotation = if owns(Channels::ROTATION) { new.rotation } else { old.rotation };
                old.scale = if owns(Channels::SCALE) { new.scale } else { old.scale };
            }
            (new, local) => *local = new,
        }
        Ok(())
    }
}
