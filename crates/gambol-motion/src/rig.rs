//! A graph seen as a skeleton: its flat hierarchy, its stored pose, and the pose that its skin was bound in.
//!
//! Nodes are named by their index in the [`Hierarchy`].

use std::cmp::Reverse;
use std::sync::Arc;

use gambol_scene::{Graph, Hierarchy, Pose, Role, Skin, Trs};
use glam::{Affine3A, Mat3A, Vec3, Vec3A};

#[derive(Clone, Debug)]
pub struct Rig<'a> {
    pub graph: &'a Graph,
    pub hierarchy: Hierarchy,
    /// As stored in the file, which may be any frame of an animation.
    pub rest: Pose,
    /// World transforms when the skin was bound, usually a T- or an A-pose; `rest` where there is no skin.
    pub bind: Vec<Affine3A>,
    /// Whether any vertex is weighted to each node.
    pub deforms: Vec<bool>,
    /// Whether each node moves any mesh: by weights or as a parent, itself or through a node below it.
    pub moves_mesh: Vec<bool>,
    /// By node: the bone that it is a helper of, or else itself.
    bones: Vec<usize>,
}

/// The share by which a bone may differ in length between the bind pose and the stored one, and still agree.
const LENGTH_TOLERANCE: f32 = 0.1;

impl<'a> Rig<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let hierarchy = Hierarchy::new(graph);
        let rest = hierarchy.rest_pose(graph);
        let unset = vec![false; hierarchy.len()];
        let bones = (0..hierarchy.len()).collect();
        let bind = rest.worlds.clone();
        let mut rig = Self { graph, bind, deforms: unset.clone(), moves_mesh: unset, bones, hierarchy, rest };
        rig.mark_deforming_joints();
        rig.find_helpers();
        for node in (0..rig.hierarchy.len()).rev() {
            rig.moves_mesh[node] |= rig.deforms[node] || rig.has_rigid_mesh(node);
            if let Some(parent) = rig.hierarchy.parent(node) {
                rig.moves_mesh[parent] |= rig.moves_mesh[node];
            }
        }
        let bind = rig.bind_pose();
        if rig.has_rest_proportions(&bind) {
            rig.bind = bind;
        }
        rig
    }

    pub fn name(&self, node: usize) -> &'a str {
        &self.graph[self.hierarchy.ids()[node]].name
    }

    /// What a message calls a node, which is never blank. A helper goes by its bone's name.
    pub fn label(&self, node: usize) -> String {
        match self.name(self.bone_of(node)) {
            "" => format!("#{node}"),
            name => name.to_owned(),
        }
    }

    /// The bone that a node is a helper of, or else the node itself.
    ///
    /// Reading FBX puts a bone's scale on an unnamed child, where the bones below must not inherit it. That helper then
    /// carries the bone's skin, and any bones that do inherit it, but it is no bone of its own.
    pub fn bone_of(&self, node: usize) -> usize {
        self.bones[node]
    }

    pub fn is_helper(&self, node: usize) -> bool {
        self.bones[node] != node
    }

    /// Whether any vertex is weighted to a node or to a helper of it.
    pub fn has_skin(&self, node: usize) -> bool {
        self.deforms[node] || self.hierarchy.children(node).any(|child| self.is_helper(child) && self.deforms[child])
    }

    /// A node's children, with each helper's own children in its place.
    pub(crate) fn children_past_helpers(&self, node: usize) -> impl Iterator<Item = usize> + '_ {
        self.hierarchy.children(node).flat_map(|child| {
            let own = (!self.is_helper(child)).then_some(child);
            let below = own.is_none().then(|| self.hierarchy.children(child));
            own.into_iter().chain(below.into_iter().flatten())
        })
    }

    pub fn is_joint(&self, node: usize) -> bool {
        self.deforms[node] || self.graph[self.hierarchy.ids()[node]].is_joint
    }

    pub fn role(&self, node: usize) -> Option<&'a Role> {
        self.graph[self.hierarchy.ids()[node]].role.as_deref()
    }

    pub fn is_stand_in(&self, node: usize) -> bool {
        self.role(node) == Some(&Role::StandIn)
    }

    pub fn has_rigid_mesh(&self, node: usize) -> bool {
        let node = &self.graph[self.hierarchy.ids()[node]];
        node.model.is_some() && node.skin.is_none()
    }

    /// A copy whose `rest` has the world transforms of the bind pose, for what judges a rig by how it stands.
    pub fn as_bound(&self) -> Self {
        let mut bound = self.clone();
        bound.rest.worlds.clone_from(&self.bind);
        bound
    }

    /// Where a node is in the bind pose.
    pub fn position(&self, node: usize) -> Vec3 {
        self.bind[node].translation.into()
    }

    /// A node, its parent, and so on.
    pub fn lineage(&self, node: usize) -> impl Iterator<Item = usize> + '_ {
        std::iter::successors(Some(node), |&node| self.hierarchy.parent(node))
    }

    /// Whether `above` is a strict ancestor of `below`.
    pub fn is_above(&self, above: usize, below: usize) -> bool {
        above != below && self.hierarchy.subtree(above).contains(&below)
    }

    /// The lowest node whose subtree holds both.
    pub fn common_ancestor(&self, a: usize, b: usize) -> Option<usize> {
        self.lineage(a).find(|&above| self.hierarchy.subtree(above).contains(&b))
    }

    /// By node: whether it deforms a mesh in a skin that also has a joint at or below `top`.
    pub(crate) fn skinned_with(&self, top: usize) -> Vec<bool> {
        let body = self.hierarchy.subtree(top);
        let mut is_kin = vec![false; self.hierarchy.len()];
        for skin in self.graph.iter().filter_map(|(_, node)| node.skin.as_ref()) {
            let joints = || skin.joints.iter().filter_map(|&joint| self.hierarchy.index_of(joint));
            if joints().any(|joint| body.contains(&joint)) {
                joints().for_each(|joint| is_kin[joint] = self.deforms[joint]);
            }
        }
        is_kin
    }

    fn mark_deforming_joints(&mut self) {
        for (_, node) in self.graph.iter() {
            let (Some(model), Some(skin)) = (&node.model, &node.skin) else { continue };
            let mut used = vec![false; skin.joints.len()];
            for influences in model.parts().iter().filter_map(|part| part.geometry.influences.as_ref()) {
                for (&joint, &weight) in influences.joints.iter().zip(&influences.weights) {
                    if let Some(used) = used.get_mut(joint as usize) {
                        *used |= weight > 0.0;
                    }
                }
            }
            for (&joint, _) in skin.joints.iter().zip(used).filter(|&(_, used)| used) {
                if let Some(node) = self.hierarchy.index_of(joint) {
                    self.deforms[node] = true;
                }
            }
        }
    }

    /// A helper is known by its form, which outlasts a change of format: no name, under a node that has one, and at most
    /// a scale from there.
    fn find_helpers(&mut self) {
        const UNMOVED: f32 = 1e-6;
        let is_skinned = self.deforms.contains(&true);
        for node in (0..self.hierarchy.len()).filter(|&node| self.graph[self.hierarchy.ids()[node]].name.is_empty()) {
            let Some(parent) = self.hierarchy.parent(node) else { continue };
            let local = self.rest.locals[node].trs();
            let only_scales = local.translation.length() < UNMOVED && local.rotation.xyz().length() < UNMOVED;
            let is_plain = self.role(node).is_none() && self.graph[self.hierarchy.ids()[node]].model.is_none();
            // With no skin to carry, a helper is not marked as a joint.
            let is_bare_joint = !is_skinned && self.is_joint(node);
            // The root of a skeleton that has no names may also lie at the origin of a named group.
            let is_root =
                !self.is_joint(parent) && self.hierarchy.children(node).any(|child| self.name(child).is_empty());
            if !self.name(parent).is_empty() && only_scales && is_plain && !is_bare_joint && !is_root {
                self.bones[node] = parent;
            }
        }
    }

    /// Each skin has a space of its own, so the largest is placed first and the others join on to it.
    fn bind_pose(&self) -> Vec<Affine3A> {
        let skinned = self.hierarchy.ids().iter().enumerate();
        let mut skins: Vec<(usize, &Arc<Skin>)> =
            skinned.filter_map(|(node, &id)| Some((node, self.graph[id].skin.as_ref()?))).collect();
        skins.sort_by_key(|&(node, skin)| (Reverse(skin.joints.len()), self.hierarchy.ids()[node]));
        let mut known: Vec<Option<Affine3A>> = vec![None; self.hierarchy.len()];
        for (mesh, skin) in skins {
            let joints = skin.joints.iter().zip(&skin.joint_from_mesh);
            let mut joints: Vec<(usize, Affine3A)> = joints
                .filter_map(|(&id, &joint_from_mesh)| Some((self.hierarchy.index_of(id)?, joint_from_mesh)))
                .filter(|(node, matrix)| {
                    (self.deforms[*node] || *matrix != Affine3A::IDENTITY) && matrix.inverse().is_finite()
                })
                .collect();
            joints.sort_by_key(|&(node, _)| (!self.deforms[node], node));
            let shared = joints.iter().find_map(|&(node, joint_from_mesh)| Some(known[node]? * joint_from_mesh));
            let Some(world_from_mesh) = shared.or_else(|| self.place_skin(&joints, mesh)) else { continue };
            for (node, joint_from_mesh) in joints {
                known[node].get_or_insert(world_from_mesh * joint_from_mesh.inverse());
            }
        }
        // A skin that is bound to a helper says where its bone was too.
        for helper in (0..known.len()).filter(|&node| self.is_helper(node)) {
            let bone = self.bone_of(helper);
            let world_from_bone = known[helper].map(|world| world * self.rest.locals[helper].matrix().inverse());
            known[bone] = known[bone].or(world_from_bone.filter(Affine3A::is_finite));
        }
        let mut bind: Vec<Affine3A> = Vec::with_capacity(known.len());
        for (node, known) in known.into_iter().enumerate() {
            let parent = self.hierarchy.parent(node).map_or(Affine3A::IDENTITY, |parent| bind[parent]);
            bind.push(known.unwrap_or_else(|| parent * self.rest.locals[node].matrix()));
        }
        bind
    }

    /// Where a skin's space lies in the world, given its joints' inverse bind matrices with the first that deforms first.
    ///
    /// Any joint that is still as it was bound would show that, but the stored pose may have moved them all. So it is
    /// taken from the first, or from one above that if this fits the skeleton far better, as when only the hands are skinned.
    /// The space of the mesh's node, or of the world, is exact, and is preferred if the pose could account for the shift.
    fn place_skin(&self, joints: &[(usize, Affine3A)], mesh: usize) -> Option<Affine3A> {
        const FAR_BETTER: f32 = 0.5;
        /// The share of the most that the pose has moved any joint by which it may have moved the whole body.
        const SWAY: f32 = 0.25;
        /// Radians by which a stance may turn the hips, as in aiming a rifle. Past 45° they would square up to the wrong axis.
        const STANCE: f32 = 1.2;
        let bound: Vec<(usize, Vec3A)> =
            joints.iter().map(|&(node, matrix)| (node, matrix.inverse().translation)).collect();
        let miss = |world_from_mesh: &Affine3A, &(node, position): &(usize, Vec3A)| {
            world_from_mesh.transform_point3a(position).distance(self.rest.worlds[node].translation)
        };
        // A joint counts for all that it carries, or thirty fingers would outvote the trunk.
        let misfit = |space: &Affine3A| -> f32 {
            bound.iter().map(|joint| miss(space, joint) * self.hierarchy.subtree(joint.0).len() as f32).sum()
        };
        let shown_by =
            |&(node, joint_from_mesh): &(usize, Affine3A)| squared_up(self.rest.worlds[node] * joint_from_mesh);
        let first = joints.first()?;
        let mut best = shown_by(first);
        for rival in joints.iter().filter(|joint| self.is_above(joint.0, first.0)).map(shown_by) {
            if misfit(&rival) < FAR_BETTER * misfit(&best) {
                best = rival;
            }
        }
        let posed = bound.iter().map(|joint| miss(&best, joint)).fold(0.0, f32::max);
        let unsquared = Trs::nearest(&(self.rest.worlds[first.0] * first.1));
        let fits = |exact: &Affine3A| {
            let own = Trs::nearest(exact);
            let is_alike = exact.matrix3.abs_diff_eq(best.matrix3, 1e-3 * best.matrix3.x_axis.length());
            let is_within_stance = own.rotation.angle_between(unsquared.rotation) < STANCE
                && own.scale.abs_diff_eq(unsquared.scale, 1e-3 * unsquared.scale.length());
            is_alike && exact.translation.distance(best.translation) < SWAY * posed
                || !is_alike && is_within_stance && miss(exact, &bound[0]) < SWAY * posed
        };
        [self.rest.worlds[mesh], Affine3A::IDENTITY].into_iter().find(fits).or(Some(best))
    }

    /// Inverse bind matrices may hold more than a pose, in which case they say nothing of the skeleton.
    fn has_rest_proportions(&self, bind: &[Affine3A]) -> bool {
        let bones = (0..bind.len()).filter(|&node| self.deforms[node]).map(|node| self.bone_of(node));
        let votes = bones.filter_map(|node| Some((node, self.hierarchy.parent(node)?))).map(|(node, parent)| {
            let length = |worlds: &[Affine3A]| worlds[node].translation.distance(worlds[parent].translation);
            let stored = length(&self.rest.worlds);
            if (length(bind) - stored).abs() <= LENGTH_TOLERANCE * stored { 1 } else { -1 }
        });
        votes.sum::<i64>() > 0
    }
}

/// The signed coordinate axis nearest to a direction.
pub(crate) fn nearest_axis(direction: Vec3) -> Vec3 {
    let axis = direction.abs().max_position();
    Vec3::AXES[axis] * direction[axis].signum()
}

/// The same transform, turned to the nearest arrangement of the coordinate axes.
fn squared_up(transform: Affine3A) -> Affine3A {
    let rotation = Trs::nearest(&transform).rotation;
    let y = nearest_axis(rotation * Vec3::Y);
    let x = nearest_axis((rotation * Vec3::X).reject_from_normalized(y));
    let correction = Mat3A::from_cols(x.into(), y.into(), x.cross(y).into()) * Mat3A::from_quat(rotation.conjugate());
    Affine3A { matrix3: correction * transform.matrix3, translation: transform.translation }
}
