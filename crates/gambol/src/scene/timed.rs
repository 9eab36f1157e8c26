//! Models, lights and lenses that are built from numbers, and so built again each frame if any number varies.

use std::fmt;
use std::sync::Arc;

use gambol_scene::expr::Expr;
use gambol_scene::{Camera, Diagnostic, Light, Model, Node, NodeId, Pose};

use crate::stage::{Access, Compiler, Moment, Operator, Recipe, Role, Shown};

type Built<T> = Result<T, Diagnostic>;
type Build<T> = Arc<dyn Fn(&[f64]) -> Built<T> + Send + Sync>;

/// A value at the start, and if it varies, how to make it from a moment's inputs.
#[derive(Clone)]
pub(crate) struct Timed<T> {
    pub(crate) first: T,
    later: Option<Build<T>>,
}

impl<T> fmt::Debug for Timed<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.later.is_some() { "varying" } else { "fixed" })
    }
}

impl<T: Clone + Send + Sync + 'static> Timed<T> {
    pub(crate) fn fixed(first: T) -> Self {
        Self { first, later: None }
    }

    /// `build` is given the inputs, of which `start` are the first.
    pub(crate) fn new(
        varies: bool,
        start: &[f64],
        build: impl Fn(&[f64]) -> Built<T> + Send + Sync + 'static,
    ) -> Built<Self> {
        Ok(Self { first: build(start)?, later: varies.then(|| Arc::new(build) as Build<T>) })
    }

    /// `build` is given the values of the numbers, all finite.
    pub(crate) fn of(
        numbers: Vec<Expr>,
        start: &[f64],
        build: impl Fn(&[f32]) -> Built<T> + Send + Sync + 'static,
    ) -> Built<Self> {
        Self::new(numbers.iter().any(|number| number.as_constant().is_none()), start, move |inputs| {
            let values: Vec<f32> = numbers.iter().map(|number| number.eval(inputs) as f32).collect();
            match values.iter().find(|value| !value.is_finite()) {
                Some(value) => Err(Diagnostic::error(format!("an expression gives {value}, not a finite number"))),
                None => build(&values),
            }
        })
    }

    pub(crate) fn varies(&self) -> bool {
        self.later.is_some()
    }

    pub(crate) fn at(&self, inputs: &[f64]) -> Built<T> {
        self.later.as_ref().map_or_else(|| Ok(self.first.clone()), |build| build(inputs))
    }

    /// A value made from this one and another.
    pub(crate) fn with<U: Clone + Send + Sync + 'static, V>(
        self,
        other: Timed<U>,
        join: impl Fn(T, U) -> Built<V> + Send + Sync + 'static,
    ) -> Built<Timed<V>> {
        let first = join(self.first.clone(), other.first.clone())?;
        let varies = self.varies() || other.varies();
        let later = move |inputs: &[f64]| join(self.at(inputs)?, other.at(inputs)?);
        Ok(Timed { first, later: varies.then(|| Arc::new(later) as Build<V>) })
    }

    pub(crate) fn map<V>(self, make: impl Fn(T) -> Built<V> + Send + Sync + 'static) -> Built<Timed<V>> {
        self.with(Timed::fixed(()), move |value, ()| make(value))
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Look {
    Model(Timed<Arc<Model>>),
    Light(Timed<Light>),
    Camera(Timed<Camera>),
}

impl Look {
    /// Gives a node what it holds at the start.
    pub(crate) fn put_on(&self, node: &mut Node) {
        match self {
            Self::Model(model) => node.model = Some(model.first.clone()),
            Self::Light(light) => node.light = Some(Box::new(light.first)),
            Self::Camera(lens) => node.camera = Some(Box::new(lens.first)),
        }
    }

    pub(crate) fn varies(&self) -> bool {
        match self {
            Self::Model(model) => model.varies(),
            Self::Light(light) => light.varies(),
            Self::Camera(lens) => lens.varies(),
        }
    }
}

/// Stands in, each frame, for what a node holds.
#[derive(Clone, Debug)]
pub(crate) struct Varying {
    pub(crate) node: NodeId,
    pub(crate) look: Look,
}

impl Varying {
    /// Whether it is a shape whose bounds differ between the start and a few later times. Its colour alone may vary.
    pub(crate) fn changes_size(&self, start: &[f64]) -> bool {
        /// Seconds, out of step with any round period.
        const TIMES: [f64; 3] = [0.37, 1.61, 4.23];
        let Look::Model(model) = &self.look else { return false };
        let at = |time: f64| model.at(&[&[time], &start[1..]].concat());
        TIMES.into_iter().any(|time| at(time).is_ok_and(|later| later.bounds() != model.first.bounds()))
    }
}

impl Recipe for Varying {
    fn compile(&self, compiler: &mut Compiler<'_>) -> Built<()> {
        let node = compiler.index(self.node)?;
        compiler.never_ends();
        let showing = Showing { node, path: compiler.path(node), look: self.look.clone() };
        compiler.operator(Access::new(Role::Modifier, "an expression"), showing);
        Ok(())
    }
}

struct Showing {
    node: usize,
    path: String,
    look: Look,
}

impl Operator for Showing {
    fn show(&self, now: &Moment<'_>, _: &Pose, shown: &mut Shown) -> Built<()> {
        let outcome = match &self.look {
            Look::Model(model) => model.at(now.inputs).map(|model| shown.models.push((self.node, model))),
            Look::Light(light) => light.at(now.inputs).map(|light| shown.lights.push((self.node, light))),
            Look::Camera(lens) => lens.at(now.inputs).map(|lens| shown.cameras.push((self.node, lens))),
        };
        outcome.map_err(|fault| fault.at(format!("\"{}\" at {:.3} s", self.path, now.time)))
    }
}
