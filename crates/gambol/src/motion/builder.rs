//! The Rust builders for motion. They make the same recipes as the scene language does.

use std::sync::Arc;

use glam::{DVec3, Vec3};

use super::{Base, Drive, Handover, LookAt, Step, front_of};
use crate::stage::{Blend, Ease, Key, Keyed, Script};
use crate::syntax::Origin;
use crate::{Curve, Direction, Formula, NodeId, Point, Result, Rotation, Scene, Transform, Vector};

/// Values at rising times, in seconds. Outside them the nearest holds, unless they loop.
#[derive(Clone, Debug)]
pub struct Keys<T> {
    keys: Vec<Key<T>>,
    looped: bool,
}

impl<T> Keys<T> {
    /// The first key.
    pub fn new(time: f64, value: impl Into<T>) -> Self {
        Self { keys: Vec::new(), looped: false }.key(time, value, Ease::Linear)
    }

    /// A later key, and how the value travels to it.
    #[must_use]
    pub fn key(mut self, time: f64, value: impl Into<T>, ease: Ease) -> Self {
        self.keys.push(Key { time, value: value.into(), ease });
        self
    }

    /// Repeats from the first key to the last, for ever.
    #[must_use]
    pub fn looped(mut self, looped: bool) -> Self {
        self.looped = looped;
        self
    }

    pub(super) fn compile<U: Blend>(&self, convert: impl Fn(&T) -> U) -> Result<Keyed<U>> {
        let keys = self.keys.iter().map(|key| Key { time: key.time, value: convert(&key.value), ease: key.ease });
        Ok(Keyed::new(keys.collect(), self.looped)?)
    }
}

#[derive(Clone, Debug)]
enum Move {
    Translate([Formula; 3]),
    Rotate(Direction, Formula),
    Scale([Formula; 3]),
    KeyedTranslate(Keys<Vector>),
    KeyedRotate(Keys<Rotation>),
    KeyedScale(Keys<Vector>),
    Fixed(Transform),
    Travel(Arc<gambol_scene::shapes::Curve>, Formula, bool),
}

/// Transforms that vary with time. They compose in written order, after the node's rest transform.
///
/// ```
/// use gambol::{Direction, Motion, Scene};
///
/// let mut scene = Scene::new();
/// let wheel = scene.add(None, "wheel")?;
/// scene.add_variable("speed", 4.0)?;
/// scene.animate(wheel, &Motion::new().translate("speed * t", 0.4, 0).rotate("-deg(speed * t / 0.4)", Direction::Z))?;
/// # Ok::<(), gambol::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Motion {
    moves: Vec<Move>,
    additive: bool,
}

impl Motion {
    /// No motion.
    pub fn new() -> Self {
        Self::default()
    }

    /// Moves, in metres.
    pub fn translate(self, x: impl Into<Formula>, y: impl Into<Formula>, z: impl Into<Formula>) -> Self {
        self.then(Move::Translate([x.into(), y.into(), z.into()]))
    }

    /// Turns anticlockwise, as seen from the tip of the axis.
    pub fn rotate(self, degrees: impl Into<Formula>, axis: Direction) -> Self {
        self.then(Move::Rotate(axis, degrees.into()))
    }

    /// Stretches along each axis.
    pub fn scale(self, x: impl Into<Formula>, y: impl Into<Formula>, z: impl Into<Formula>) -> Self {
        self.then(Move::Scale([x.into(), y.into(), z.into()]))
    }

    /// Moves by keyed offsets.
    pub fn translate_keys(self, keys: Keys<Vector>) -> Self {
        self.then(Move::KeyedTranslate(keys))
    }

    /// Turns from each key to the next the short way.
    pub fn rotate_keys(self, keys: Keys<Rotation>) -> Self {
        self.then(Move::KeyedRotate(keys))
    }

    /// Stretches by keyed factors.
    pub fn scale_keys(self, keys: Keys<Vector>) -> Self {
        self.then(Move::KeyedScale(keys))
    }

    /// Applies any fixed transform, shear included.
    pub fn transform(self, transform: Transform) -> Self {
        self.then(Move::Fixed(transform))
    }

    /// Goes along a curve, `progress` running from 0 to 1 by length. With `turn`, the node's front
    /// points along it: -Z for a camera or a light, and +Z for anything else.
    pub fn travel(self, curve: &Curve, progress: impl Into<Formula>, turn: bool) -> Self {
        self.then(Move::Travel(Arc::new(curve.0.clone()), progress.into(), turn))
    }

    /// Follows on from whatever else drives the node, such as a clip, and not from its rest transform.
    pub fn additive(self, additive: bool) -> Self {
        Self { additive, ..self }
    }

    fn then(mut self, next: Move) -> Self {
        self.moves.push(next);
        self
    }
}

impl Move {
    fn compile(&self, script: &Script, front: Vec3) -> Result<Step> {
        let triple = |[x, y, z]: &[Formula; 3]| -> Result<_> {
            Ok([x.compile(script)?, y.compile(script)?, z.compile(script)?])
        };
        let wide = |vector: &Vector| -> DVec3 { vector.glam().as_dvec3() };
        Ok(match self {
            Self::Translate(parts) => Step::Translate(triple(parts)?),
            Self::Rotate(axis, degrees) => Step::Rotate(axis.glam().as_dvec3().normalize(), degrees.compile(script)?),
            Self::Scale(parts) => Step::Scale(triple(parts)?),
            Self::KeyedTranslate(keys) => Step::KeyedTranslate(keys.compile(wide)?),
            Self::KeyedRotate(keys) => Step::KeyedRotate(keys.compile(|turn| turn.glam().as_dquat().normalize())?),
            Self::KeyedScale(keys) => Step::KeyedScale(keys.compile(wide)?),
            Self::Fixed(transform) => Step::Matrix(transform.glam().as_daffine3()),
            Self::Travel(curve, progress, turn) => Step::Travel {
                curve: curve.clone(),
                progress: progress.compile(script)?,
                forward: turn.then_some(front),
            },
        })
    }
}

/// What a node looks at, and how.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Gaze {
    target: Option<NodeId>,
    point: Point,
    forward: Option<Direction>,
    up: Direction,
}

impl Gaze {
    /// At a point in a node's space or, with `None`, in the world.
    pub fn at(target: impl Into<Option<NodeId>>, point: impl Into<Point>) -> Self {
        Self { target: target.into(), point: point.into(), forward: None, up: Direction::Y }
    }

    /// The node's axis that points at the target. By default it is -Z for a camera or a light, and +Z for anything else.
    pub fn forward(self, axis: Direction) -> Self {
        Self { forward: Some(axis), ..self }
    }

    /// The direction in the world that the node's +Y stays nearest to.
    pub fn up(self, up: Direction) -> Self {
        Self { up, ..self }
    }
}

impl Scene {
    /// Drives a node. Two motions that set one channel are an error when compiled, unless one is additive.
    pub fn animate(&mut self, node: NodeId, motion: &Motion) -> Result<()> {
        let node = self.resolve(node)?;
        let front = front_of(&self.content.graph[node]);
        let steps = motion.moves.iter().map(|it| it.compile(&self.script, front)).collect::<Result<_>>()?;
        let base = if motion.additive { Base::Pose } else { Base::Rest };
        self.script.add(Some(node), Origin::default(), Drive { node, base, steps });
        Ok(())
    }

    /// Keeps a node turned towards something.
    pub fn look_at(&mut self, node: NodeId, gaze: Gaze) -> Result<()> {
        let node = self.resolve(node)?;
        let target = gaze.target.map(|target| self.resolve(target)).transpose()?;
        let point = gaze.point.to_array().map(|part| f64::from(part).into());
        let forward = gaze.forward.map(Direction::glam);
        let look = LookAt { node, target: target.map(Into::into), point, forward, up: gaze.up.glam() };
        self.script.add(Some(node), Origin::default(), look);
        Ok(())
    }

    /// From a time on, has a node carried by another or, with `None`, by its own parent again. With
    /// `keep` it stays where it is at that moment; without, its transform is taken to be in the carrier's space.
    pub fn attach(&mut self, node: NodeId, carrier: impl Into<Option<NodeId>>, time: f64, keep: bool) -> Result<()> {
        let node = self.resolve(node)?;
        let carrier = carrier.into().map(|carrier| self.resolve(carrier)).transpose()?;
        let handover = Handover { time: super::timeline::checked_time(time)?, carrier: carrier.map(Into::into), keep };
        handover.add(&mut self.script, node, Origin::default());
        Ok(())
    }
}
