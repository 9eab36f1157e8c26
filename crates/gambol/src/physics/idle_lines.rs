//! Warnings of settings and motions that the modes of a body, in all that events can do to it, leave with no effect.

use std::collections::{BTreeMap, BTreeSet};

use gambol_rigid::Mode;

use super::body::Kind;
use super::{Body, Collide, Member, PhysicsComponent, PhysicsRecipe};
use crate::deformers::{Deformers, LiveMeshes};
use crate::motion::{Attachment, Carriers, Drive, LookAt};
use crate::scene::Varying;
use crate::stage::{Command, Compiler, Signal};

const UNDEFORMED: (&str, &str) = (
    "this is drawn deformed, but collides in the shape that it has without its deformers",
    "scale it, or shape the mesh itself",
);

/// What can happen to the nodes of a scene while it plays.
#[derive(Default)]
pub(crate) struct Prospects {
    /// The modes that events can put each body in.
    modes: BTreeMap<usize, Vec<Mode>>,
    struck: BTreeSet<usize>,
    /// Moved by a transform that varies with time, or turned towards another node.
    driven: BTreeSet<usize>,
    /// Moved by anything but physics, and by `float` in particular.
    animated: BTreeSet<usize>,
    floated: BTreeSet<usize>,
    /// Scaled, or given another size, as time goes by.
    resized: BTreeSet<usize>,
    handed_over: BTreeSet<usize>,
    carriers: Carriers,
    /// With a model that deformers bend.
    deformed: BTreeSet<usize>,
    /// Whether bodies can start afresh, from where their animation has them then.
    can_reset: bool,
}

impl Prospects {
    pub(crate) fn new(compiler: &Compiler<'_>) -> Self {
        let mut found = Self { carriers: Carriers::new(compiler), ..Self::default() };
        let meshes = LiveMeshes::new(compiler);
        let has_model = |&node: &usize| compiler.graph[compiler.hierarchy.ids()[node]].model.is_some();
        found
            .deformed
            .extend((0..compiler.hierarchy.len()).filter(has_model).filter(|&it| meshes.is_deformed(compiler, it)));
        for command in compiler.commands() {
            match command {
                Command::Signal(Signal::SetMode { node, mode }) => found.modes.entry(node).or_default().push(mode),
                Command::Signal(Signal::Throw { node, .. }) => found.modes.entry(node).or_default().push(Mode::Dynamic),
                Command::Signal(Signal::LocalImpulse { node, .. }) => _ = found.struck.insert(node),
                Command::Reset => found.can_reset = true,
                _ => {}
            }
        }
        let script = &compiler.scene.script;
        let index = |node| compiler.hierarchy.index_of(node);
        for drive in script.recipes::<Drive>() {
            let timed = || drive.steps.iter().filter(|step| step.is_timed());
            found.driven.extend(index(drive.node).filter(|_| timed().next().is_some()));
            found.resized.extend(index(drive.node).filter(|_| timed().any(|step| step.scales())));
        }
        found
            .driven
            .extend(script.recipes::<LookAt>().filter(|it| it.target.is_some()).filter_map(|it| index(it.node)));
        let resizing = script.recipes::<Varying>().filter(|it| it.changes_size(&compiler.first_inputs()));
        found.resized.extend(resizing.filter_map(|it| index(it.node)));
        found.animated.extend(compiler.animated());
        found.floated.extend(script.recipes::<Deformers>().flat_map(|it| &it.floating).filter_map(|it| index(it.node)));
        let handed_over = script.recipes::<Attachment>().filter(|it| it.handovers.iter().any(|one| one.time > 0.0));
        found.handed_over.extend(handed_over.filter_map(|it| index(it.node)));
        found
    }

    /// What is said of a grain, a jelly or a free figure that its solver does not follow, and what to do about it.
    pub(crate) fn unheeded(&self, compiler: &Compiler<'_>, node: usize) -> Option<(&'static str, &'static str)> {
        if self.handed_over.contains(&node) || self.carriers.is_ever_attached(node) && !self.can_reset {
            Some(("this is always simulated, so it cannot be attached", "only a body can be caught and let go"))
        } else if self.driven.contains(&node) && !self.resized.contains(&node) && !self.can_reset {
            Some(("this is always simulated, so its animation gives it only its place at time 0", "give it a velocity"))
        } else {
            self.deformed.range(compiler.hierarchy.subtree(node)).next().map(|_| UNDEFORMED)
        }
    }

    /// Whether a node, or one above it, is scaled as time goes by.
    pub(crate) fn is_scaled(&self, compiler: &Compiler<'_>, node: usize) -> bool {
        std::iter::successors(Some(node), |&node| compiler.hierarchy.parent(node)).any(|it| self.resized.contains(&it))
    }

    fn can_be(&self, node: usize, body: &Body, mode: Mode) -> bool {
        body.mode.inner() == mode || self.modes.get(&node).is_some_and(|modes| modes.contains(&mode))
    }

    /// Whether it is ever in a mode in which it follows its animation.
    pub(super) fn can_follow(&self, node: usize, body: &Body) -> bool {
        self.can_be(node, body, Mode::Kinematic) || self.can_be(node, body, Mode::Motor)
    }

    pub(super) fn is_handed_over(&self, node: usize) -> bool {
        self.handed_over.contains(&node)
    }

    /// Whether nothing can ever push it. Rapier finds no contacts between two such.
    pub(super) fn is_unyielding(&self, node: usize, body: &Body) -> bool {
        !self.can_be(node, body, Mode::Dynamic) && !self.can_be(node, body, Mode::Motor)
    }
}

impl PhysicsRecipe {
    pub(super) fn warn_of_idle_lines(&self, compiler: &mut Compiler<'_>) {
        if self.members.is_empty() && !compiler.has_physics() {
            compiler.warn(&self.origin, "nothing in the scene is physical", "give a node a line such as body");
        }
        let prospects = Prospects::new(compiler);
        let hierarchy = compiler.hierarchy;
        let placed = || self.members.iter().filter_map(|member| Some((hierarchy.index_of(member.node)?, member)));
        let bodies = placed().filter_map(|(node, member)| match &member.component {
            PhysicsComponent::Body(body) => Some((node, body)),
            _ => None,
        });
        let yielding: BTreeSet<usize> =
            bodies.filter(|&(node, body)| !prospects.is_unyielding(node, body)).map(|(node, _)| node).collect();
        let is_soft = |it: &PhysicsComponent| matches!(it, PhysicsComponent::Grain(_) | PhysicsComponent::Jelly(_));
        let soft: BTreeSet<usize> = placed().filter(|it| is_soft(&it.1.component)).map(|it| it.0).collect();
        let owns_shapes = |it: &PhysicsComponent| !matches!(it, PhysicsComponent::Joint(_) | PhysicsComponent::Blob(_));
        let figures = compiler.scene.script.figures.iter().filter_map(|&id| hierarchy.index_of(id));
        let physical: BTreeSet<usize> =
            placed().filter(|it| owns_shapes(&it.1.component)).map(|it| it.0).chain(figures).collect();
        let times: Vec<f64> = prospects.carriers.times().filter(|_| !soft.is_empty()).collect();
        for (node, Member { origin, component, .. }) in placed() {
            let mut warn = Vec::new();
            let is_resized = prospects.resized.range(hierarchy.subtree(node)).next().is_some()
                || prospects.is_scaled(compiler, node);
            if is_resized
                && matches!(
                    component,
                    PhysicsComponent::Body(_) | PhysicsComponent::Grain(_) | PhysicsComponent::Jelly(_)
                )
            {
                warn.push((
                    "its size changes, but it collides at the size that it has at time 0",
                    "scenery follows a change of shape that is written with deform",
                ));
            }
            if matches!(component, PhysicsComponent::Grain(_) | PhysicsComponent::Jelly(_)) {
                warn.extend(prospects.unheeded(compiler, node));
            }
            if let PhysicsComponent::Cloth(cloth) = component
                && cloth.pins.is_empty()
                && prospects.handed_over.contains(&node)
            {
                warn.push(("attach carries only the pinned vertices of cloth, and this has none", "give it a pin"));
            }
            if let PhysicsComponent::Body(body) = component {
                let mut deformed = prospects.deformed.range(hierarchy.subtree(node));
                if deformed.any(|&it| compiler.graph[hierarchy.ids()[it]].skin.is_some()) {
                    warn.push(UNDEFORMED);
                }
                warn.extend(idle_mode(compiler, &prospects, node, body));
                let moves_a_shape = |&part: &usize| {
                    let held = &compiler.graph[hierarchy.ids()[part]];
                    let has_shape =
                        hierarchy.subtree(part).any(|it| compiler.graph[hierarchy.ids()[it]].model.is_some());
                    let mut upwards = std::iter::successors(Some(part), |&it| hierarchy.parent(it));
                    (has_shape || held.is_joint) && upwards.find(|it| physical.contains(it)) == Some(node)
                };
                let parts = node + 1..hierarchy.subtree(node).end;
                if body.kind == Kind::Free
                    && body.collider.is_none()
                    && prospects.animated.range(parts).any(moves_a_shape)
                {
                    warn.push((
                        "parts of this are animated, but it collides as one rigid piece, in the shape that it has at rest",
                        "give such a part solid; or choose the shape with collider=",
                    ));
                }
                let is_carried = !yielding.contains(&node)
                    || prospects.can_be(node, body, Mode::Kinematic)
                    || prospects.handed_over.contains(&node);
                let is_on_soft =
                    |&time: &f64| prospects.carriers.chain(hierarchy, node, time).any(|it| soft.contains(&it));
                if is_carried && body.collide == Collide::Everything && times.iter().any(is_on_soft) {
                    warn.push((
                        "this rides on a jelly or a grain, and will drive that along wherever the two touch",
                        "keep them apart, or make this a body with collide=scenery",
                    ));
                }
                let never_fires = |other: usize| {
                    let mut above = std::iter::successors(Some(other), |&node| hierarchy.parent(node));
                    yielding.range(hierarchy.subtree(other)).next().is_none() && !above.any(|it| yielding.contains(&it))
                };
                let mut others = body.hits.iter().filter_map(|hit| hit.other.as_ref()?.index(compiler).ok());
                if !yielding.contains(&node) && others.any(never_fires) {
                    warn.push((
                        "hit never fires between two things that only follow their animation",
                        "give one of them body mode=motor",
                    ));
                }
            }
            for (cause, help) in warn {
                compiler.warn(origin, cause, help);
            }
        }
    }
}

/// What is said of a body but belongs to a mode that it is never in, and what to do about it.
fn idle_mode(
    compiler: &Compiler<'_>,
    prospects: &Prospects,
    node: usize,
    body: &Body,
) -> Option<(&'static str, &'static str)> {
    let can_be = |mode| prospects.can_be(node, body, mode);
    let follows = prospects.can_follow(node, body);
    let is_struck = prospects.struck.range(compiler.hierarchy.subtree(node)).next().is_some();
    let is_held = prospects.is_handed_over(node);
    if !body.can_fall() {
        None
    } else if prospects.is_unyielding(node, body) && (is_struck || body.drag.is_some()) {
        Some(("this is always kinematic, so neither an impulse nor drag moves it", "give it from=, or mode=motor"))
    } else if body.pull.is_some() && !can_be(Mode::Motor) {
        Some(("pull acts only in motor mode, which this is never in", "give it mode=motor"))
    } else if !follows && is_held && body.kind == Kind::Ragdoll {
        Some(("a ragdoll that is always dynamic cannot be attached", "change its mode to kinematic in an event"))
    } else if !follows && !is_held && !prospects.can_reset && prospects.driven.contains(&node) {
        Some((
            "this is always dynamic, so its animation gives it only its place at time 0",
            "give it from=, mode=kinematic or mode=motor; or a velocity",
        ))
    } else if !follows && prospects.floated.contains(&node) {
        Some((
            "this is always dynamic, so it floats or sinks by its density, and float does nothing",
            "leave out float, or give it mode=kinematic",
        ))
    } else if !follows && !is_held && !prospects.can_reset && prospects.carriers.is_ever_attached(node) {
        Some((
            "this is always dynamic, so attach gives it only its place at time 0",
            "to have it carried, give it mode=kinematic, or a detach",
        ))
    } else {
        None
    }
}
