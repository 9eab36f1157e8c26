//! What rides on a body does not push it, and what is thrown does not hit its thrower.

use std::ops::Range;

use gambol_rigid::{Mode, World};
use gambol_scene::Hierarchy;

use super::bindings::BodyBindings;
use super::joint::JointBinding;
use crate::motion::Carriers;
use crate::stage::Compiler;

/// Seconds for which a launched body passes through what it was attached to, so that it clears the hand that follows it.
const RELEASE_SECONDS: f64 = 0.25;

pub(super) struct Riding {
    carriers: Carriers,
    /// The bodies that are ever carried by another, each with all the bindings of its own thing.
    riders: Vec<(usize, Range<usize>)>,
}

impl Riding {
    pub(super) fn new(compiler: &Compiler<'_>, bindings: &BodyBindings) -> Self {
        let carriers = Carriers::new(compiler);
        let is_carried = |&body: &usize| {
            let own = &bindings.list[body];
            let is_other_body = |node| {
                bindings.at(node).is_some_and(|it| bindings.list[it].top != own.top && bindings.list[it].is_posed())
            };
            let mut upwards = std::iter::successors(Some(own.node), |&node| compiler.hierarchy.parent(node));
            upwards.any(|node| carriers.is_ever_attached(node) || is_other_body(node))
        };
        let riders = (0..bindings.list.len()).filter(is_carried).map(|body| (body, bindings.whole(body))).collect();
        Self { carriers, riders }
    }

    /// Tells the world which bodies move as one machine: the parts of one thing, and bodies that are jointed. A rider that
    /// pushed any of them would push its carrier.
    pub(super) fn assemble(&self, world: &mut World, bindings: &BodyBindings, joints: &[JointBinding]) {
        if self.riders.is_empty() {
            return;
        }
        let mut assemblies: Vec<usize> = (0..bindings.list.len()).map(|body| bindings.whole(body).start).collect();
        for joint in joints.iter().filter(|joint| !joint.is_slack()) {
            let (Some(a), b) = joint.bodies else { continue };
            if [a, b].iter().all(|&body| bindings.list[body].is_posed()) {
                let [kept, merged] = [assemblies[a], assemblies[b]];
                assemblies.iter_mut().filter(|it| **it == merged).for_each(|it| *it = kept);
            }
        }
        assemblies.into_iter().enumerate().for_each(|(body, assembly)| world.set_assembly(body, assembly));
    }

    /// Tells the world what each rider passes through in the step that ends at `time`. `thrown` has the time of each
    /// body's last launch.
    pub(super) fn update(
        &self,
        world: &mut World,
        bindings: &BodyBindings,
        hierarchy: &Hierarchy,
        (time, thrown): (f64, &[f64]),
    ) {
        let yields = |world: &World, body: usize| matches!(world.mode(body), Mode::Dynamic | Mode::Motor);
        for (body, own) in &self.riders {
            let node = bindings.list[*body].node;
            let others = |from: usize, time: f64| {
                let chain = self.carriers.chain(hierarchy, from, time);
                chain.filter_map(|node| bindings.at(node)).filter(|other| !own.contains(other))
            };
            let carrier = if !yields(world, *body) {
                others(node, time).find(|&other| yields(world, other))
            } else if time < thrown[*body] + RELEASE_SECONDS {
                let held = thrown[*body] - RELEASE_SECONDS;
                let hand = self.carriers.attached_to(node, thrown[*body]).or(self.carriers.attached_to(node, held));
                hand.and_then(|hand| others(hand, time).next())
            } else {
                None
            };
            world.set_carrier(*body, carrier);
        }
    }
}
