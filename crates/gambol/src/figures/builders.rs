//! Making a figure of a scene's nodes from Rust.

use gambol_control::figure::Drive;
use gambol_scene::Diagnostic;

use super::spec::{FigureSpec, Links, RATES, Settings};
use crate::physics::Collide;
use crate::stage::range::within;
use crate::syntax::Origin;
use crate::{NodeId, Result, Scene};

/// How a figure's root is held, if it has no joint of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FigureRoot {
    /// Not at all.
    Free,
    /// In its own XY plane.
    Planar,
    /// It follows its animation exactly.
    Fixed,
}

/// The mass, surface and motor of a link. Gains are for each radian, or for a slide each metre.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Link(Settings);

impl Link {
    /// A link whose joint is limp, and whose mass is that of its shapes as water.
    pub fn new() -> Self {
        Self::default()
    }

    /// In kilograms.
    pub fn mass(self, mass: f64) -> Self {
        Self(Settings { mass: Some(mass), ..self.0 })
    }

    /// Coulomb's coefficient.
    pub fn friction(self, friction: f64) -> Self {
        Self(Settings { friction: Some(friction), ..self.0 })
    }

    /// A passive spring towards the starting pose, and a passive damper.
    pub fn spring(self, spring: f64, drag: f64) -> Self {
        Self(Settings { spring: Some(spring), drag: Some(drag), ..self.0 })
    }

    /// A motor that pulls the joint towards its animation or a controller's pose, with at most `strength`.
    pub fn motor(self, stiffness: f64, damping: f64, strength: f64) -> Self {
        let stiffness = Some(stiffness);
        let damping = Some(damping);
        let strength = Some(strength);
        Self(Settings { stiffness, damping, strength, modes: vec![(0.0, Drive::Motor)], ..self.0 })
    }

    /// The joint follows its animation exactly, and the rest of the figure feels the reaction.
    pub fn kinematic(self) -> Self {
        Self(Settings { modes: vec![(0.0, Drive::Imposed)], ..self.0 })
    }

    fn checked(&self) -> Result<Settings> {
        let Settings { mass, friction, spring, drag, stiffness, damping, strength, .. } = self.0;
        let is_sound = |value: &Option<f64>| value.is_none_or(|value| value.is_finite() && value >= 0.0);
        if [mass, friction, spring, drag, stiffness, damping].iter().all(is_sound)
            && mass != Some(0.0)
            && strength.is_none_or(|strength| strength >= 0.0)
        {
            return Ok(self.0.clone());
        }
        Err(Diagnostic::error("a link's mass must be more than 0, and its other numbers finite and not negative")
            .into())
    }
}

/// A tree of jointed nodes that obeys mechanics, for [`Scene::add_figure`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Figure {
    root: Option<FigureRoot>,
    rate: Option<f64>,
    self_collide: bool,
    collide: Collide,
    defaults: Link,
    links: Vec<(NodeId, Link)>,
    script: String,
}

impl Figure {
    /// A limp figure.
    pub fn new() -> Self {
        Self::default()
    }

    /// How the root is held; by default it is free.
    pub fn root(self, root: FigureRoot) -> Self {
        Self { root: Some(root), ..self }
    }

    /// Steps a second, from 30 to 20,000; by default 480.
    pub fn rate(self, rate: f64) -> Self {
        Self { rate: Some(rate), ..self }
    }

    /// Makes its links stop each other, except those on the two sides of a joint and those that start overlapping.
    pub fn self_collide(self, self_collide: bool) -> Self {
        Self { self_collide, ..self }
    }

    /// What else it touches.
    pub fn collide(self, collide: Collide) -> Self {
        Self { collide, ..self }
    }

    /// What holds for each link wherever its own settings are silent. Mass is not shared in this way.
    pub fn links(self, defaults: Link) -> Self {
        Self { defaults, ..self }
    }

    /// The settings of one link, which may be the root.
    pub fn link(mut self, node: NodeId, link: Link) -> Self {
        self.links.push((node, link));
        self
    }

    /// Adds statements of the scene language, as in a figure's block: controllers, muscles, strings, shoves,
    /// `spacetime` and `train`. The text from [`Training::controller`](crate::figures::Training::controller) is such a script.
    pub fn script(mut self, text: &str) -> Self {
        self.script = [&self.script, text].join(if self.script.is_empty() { "" } else { "\n" });
        self
    }

    /// Adds it to a scene. `run_script` reads the statements of its script into its spec, and gives the scene after them.
    pub(crate) fn add_to(
        &self,
        scene: &mut Scene,
        root: NodeId,
        run_script: impl FnOnce(&Scene, &str, &mut FigureSpec) -> Result<Scene>,
    ) -> Result<()> {
        let node = scene.resolve(root)?;
        let rate = self.rate.map(|rate| within("a figure's rate", rate, RATES.0, RATES.1)).transpose()?;
        let defaults = Settings { collide: Some(self.collide != Collide::Nothing), ..self.defaults.checked()? };
        let mut spec = FigureSpec { node: node.into(), root: self.root, rate, defaults, ..Default::default() };
        spec.touches_itself = self.self_collide;
        spec.touches_only_scenery = self.collide == Collide::Scenery;
        let mut links = Vec::new();
        for (id, link) in &self.links {
            match scene.resolve(*id)? {
                id if id == node => spec.own = link.checked()?,
                id => links.push((id, link.checked()?)),
            }
        }
        *scene = run_script(scene, &self.script, &mut spec)?;
        scene.script.shared::<Links>().settings.extend(links);
        scene.add_figure_spec(node, Origin::default(), spec);
        Ok(())
    }
}
