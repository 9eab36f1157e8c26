//! Which nodes a script may move or push: what the physical world would ignore is refused.

use super::body::Kind;
use super::{PhysicsComponent, PhysicsRecipe, Prospects};
use crate::stage::Compiler;

#[derive(Clone, Copy, Default)]
pub(crate) struct Handling {
    /// Whether a solver alone places it, whatever any event does.
    pub(crate) is_always_simulated: bool,
    /// Whether it rides on something that an impulse can move.
    pub(crate) takes_impulses: bool,
    /// Whether its scale bears on a collider, which is fitted once.
    pub(crate) sizes_a_collider: bool,
}

/// One for each node. It needs every command of the scene's events.
pub(crate) fn handling(compiler: &Compiler<'_>) -> Vec<Handling> {
    let hierarchy = compiler.hierarchy;
    let script = &compiler.scene.script;
    let prospects = Prospects::new(compiler);
    let mut nodes = vec![Handling::default(); hierarchy.len()];
    for top in script.figures.iter().filter_map(|&figure| hierarchy.index_of(figure)) {
        nodes[hierarchy.subtree(top)].iter_mut().for_each(|node| node.takes_impulses = true);
    }
    compiler.always_simulated.iter().for_each(|&link| nodes[link].is_always_simulated = true);
    for member in script.recipes::<PhysicsRecipe>().flat_map(|recipe| &recipe.members) {
        let Some(top) = hierarchy.index_of(member.node) else { continue };
        let upwards = std::iter::successors(Some(top), |&node| hierarchy.parent(node));
        let has_model = |&node: &usize| compiler.graph[hierarchy.ids()[node]].model.is_some();
        upwards.chain(hierarchy.subtree(top).filter(has_model)).for_each(|node| nodes[node].sizes_a_collider = true);
        match &member.component {
            PhysicsComponent::Body(body) if body.can_fall() => {
                let never_follows = !prospects.can_follow(top, body) && !prospects.is_handed_over(top);
                let yields = !prospects.is_unyielding(top, body) || prospects.is_handed_over(top);
                for node in hierarchy.subtree(top) {
                    let is_own =
                        node == top || body.kind == Kind::Ragdoll && compiler.graph[hierarchy.ids()[node]].is_joint;
                    nodes[node].is_always_simulated |= is_own && never_follows;
                    nodes[node].takes_impulses |= yields;
                }
            }
            PhysicsComponent::Grain(_) | PhysicsComponent::Jelly(_) => nodes[top].is_always_simulated = true,
            _ => {}
        }
    }
    nodes
}
