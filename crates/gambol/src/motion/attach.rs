//! Handing a node from one carrier to another while the scene plays. The tree itself never changes.
//!
//! A hand-over happens on the first tick at or after its time. Keeping the node where it is needs the
//! pose at that tick, so this is a simulation, whose state is the grip.

use std::collections::BTreeMap;

use gambol_scene::{Diagnostic, Hierarchy, NodeId, Pose};
use glam::Affine3A;

use crate::stage::{Access, Channels, Compiler, Moment, NodeRef, Recipe, Role, Script, Simulation, Tick};
use crate::syntax::Origin;

#[derive(Clone, Debug)]
pub(crate) struct Handover {
    pub(crate) time: f64,
    /// `None` for the node's own parent.
    pub(crate) carrier: Option<NodeRef>,
    /// Whether the node keeps its place in the world, or jumps to the same place in the new carrier.
    pub(crate) keep: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Attachment {
    pub(crate) node: NodeId,
    /// In order of time.
    pub(crate) handovers: Vec<Handover>,
}

/// Seconds by which a tick may fall short of a hand-over's time through rounding.
const ROUNDING: f64 = 1e-9;

impl Handover {
    pub(crate) fn is_due(&self, time: f64) -> bool {
        self.time <= time + ROUNDING
    }

    pub(crate) fn add(self, script: &mut Script, node: NodeId, origin: Origin) {
        if let Some(known) = script.recipes_mut::<Attachment>().find(|known| known.node == node) {
            let place = known.handovers.partition_point(|earlier| earlier.time <= self.time);
            return known.handovers.insert(place, self);
        }
        script.add(Some(node), origin, Attachment { node, handovers: vec![self] });
    }
}

impl Recipe for Attachment {
    fn compile(&self, compiler: &mut Compiler<'_>) -> Result<(), Diagnostic> {
        let node = compiler.index(self.node)?;
        let parent = compiler.hierarchy.parent(node);
        let mut handovers = Vec::new();
        for Handover { time, carrier, keep } in &self.handovers {
            let carrier = carrier.as_ref().map(|carrier| compiler.index(carrier)).transpose()?.or(parent);
            if let Some(inside) = carrier.filter(|carrier| compiler.hierarchy.subtree(node).contains(carrier)) {
                let node = compiler.path(node);
                let inside = compiler.path(inside);
                return Err(Diagnostic::error(format!(
                    "\"{node}\" cannot be attached to \"{inside}\", which it carries"
                )));
            }
            compiler.lasts_until(time + 1.0);
            handovers.push((*time, carrier, *keep));
        }
        if self.handovers.iter().all(|handover| handover.carrier.is_none()) {
            let origin = compiler.origin.clone();
            compiler.warn(&origin, "detach does nothing, since this is never attached", "write attach NODE before it");
        }
        let carriers = handovers.iter().filter_map(|handover| handover.1).chain(parent);
        let access =
            Access::new(Role::Modifier, "attach").writes([node], Channels::TRANSFORM).reads(carriers).cumulative();
        compiler.simulation(access, Carrying { node, parent, handovers });
        Ok(())
    }
}

/// Which node carries which at any time: its parent, or what it is attached to.
#[derive(Default)]
pub(crate) struct Carriers {
    /// For each node that is attached, the time of each hand-over and its carrier, which is `None` for the parent.
    handovers: BTreeMap<usize, Vec<(f64, Option<usize>)>>,
}

impl Carriers {
    /// A carrier that does not exist is left out, as its attachment reports that.
    pub(crate) fn new(compiler: &Compiler<'_>) -> Self {
        let resolve = |it: &Handover| (it.time, it.carrier.as_ref().and_then(|carrier| compiler.index(carrier).ok()));
        let entry =
            |it: &Attachment| Some((compiler.hierarchy.index_of(it.node)?, it.handovers.iter().map(resolve).collect()));
        Self { handovers: compiler.scene.script.recipes().filter_map(entry).collect() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.handovers.is_empty()
    }

    pub(crate) fn is_ever_attached(&self, node: usize) -> bool {
        self.handovers.contains_key(&node)
    }

    /// Time 0, and the time of each hand-over.
    pub(crate) fn times(&self) -> impl Iterator<Item = f64> + '_ {
        std::iter::once(0.0).chain(self.handovers.values().flatten().map(|handover| handover.0))
    }

    /// What a node itself is attached to at a time.
    pub(crate) fn attached_to(&self, node: usize, time: f64) -> Option<usize> {
        self.handovers.get(&node)?.iter().rfind(|handover| handover.0 <= time + ROUNDING)?.1
    }

    /// A node and all that carry it at a time, nearest first.
    pub(crate) fn chain<'a>(
        &'a self,
        hierarchy: &'a Hierarchy,
        node: usize,
        time: f64,
    ) -> impl Iterator<Item = usize> + 'a {
        let next = move |&node: &usize| self.attached_to(node, time).or_else(|| hierarchy.parent(node));
        // Two bodies can be attached to each other.
        std::iter::successors(Some(node), next).take(hierarchy.len())
    }
}

struct Carrying {
    node: usize,
    parent: Option<usize>,
    handovers: Vec<(f64, Option<usize>, bool)>,
}

#[derive(Clone, Copy)]
struct Grip {
    /// How many hand-overs have happened.
    done: usize,
    carrier: Option<usize>,
    /// Takes the place of the node's parent.
    carrier_from_parent: Affine3A,
}

impl Grip {
    fn world(&self, pose: &Pose) -> Affine3A {
        self.carrier.map_or(Affine3A::IDENTITY, |carrier| pose.worlds[carrier]) * self.carrier_from_parent
    }
}

impl Carrying {
    fn regrip(&self, mut grip: Grip, time: f64, pose: &Pose) -> Grip {
        while let Some(&(_, carrier, keep)) = self.handovers.get(grip.done).filter(|next| next.0 <= time + ROUNDING) {
            let bare = Grip { done: grip.done + 1, carrier, carrier_from_parent: Affine3A::IDENTITY };
            let kept = bare.world(pose).inverse() * grip.world(pose);
            grip = if keep { Grip { carrier_from_parent: kept, ..bare } } else { bare };
        }
        grip
    }
}

impl Simulation for Carrying {
    /// At the tick before, and at this one.
    type State = [Grip; 2];

    fn start(&self, now: &Moment<'_>, pose: &Pose) -> Result<Self::State, Diagnostic> {
        let own = Grip { done: 0, carrier: self.parent, carrier_from_parent: Affine3A::IDENTITY };
        Ok([self.regrip(own, now.time, pose); 2])
    }

    fn step(&self, grips: &mut Self::State, tick: &mut Tick<'_>, pose: &Pose) -> Result<(), Diagnostic> {
        *grips = [grips[1], self.regrip(grips[1], tick.now.time, pose)];
        Ok(())
    }

    fn bytes(&self, grips: &Self::State) -> usize {
        size_of_val(grips)
    }

    fn apply(&self, grips: &Self::State, now: &Moment<'_>, pose: &mut Pose) {
        let grip = grips[usize::from(now.blend == 1.0)];
        if grip.done > 0 {
            now.set_world(pose, self.node, grip.world(pose) * pose.locals[self.node].matrix());
        }
    }
}
