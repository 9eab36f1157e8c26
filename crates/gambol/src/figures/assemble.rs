//! Makes the kernel's figure out of nodes, joints and shapes, and carries poses between the two.

use std::ops::Range;

use gambol_control::articulated::{Axis, Dynamics, JointModel, Link, Mechanism};
use gambol_control::figure::{DofSettings, Drive, Figure, Method, Part, Site};
use gambol_physics::Placement;
use gambol_physics::penalty::Law;
use gambol_scene::{Diagnostic, Hierarchy, Local, Pose};
use glam::{Affine3A, DVec3};

use super::character::CharacterBinding;
use super::mass_properties::LinkShapes;
use super::spec::{FigureSpec, Links, Name, Reading, Settings, SiteSpec};
use super::{FigureRoot, Simulate};
use crate::stage::{Compiler, Dof, Moment, NodeJoint};
use crate::syntax::Origin;

/// How a link stands to its node.
#[derive(Clone, Debug)]
pub(super) struct LinkBinding {
    pub node: usize,
    /// The node's joint as written; a root that moves freely has none.
    pub joint: NodeJoint,
    /// Metres for each unit of the node's slides.
    scale: f64,
    /// Takes the node's parent's space to the parent link's; unused for the root.
    link_from_parent: Affine3A,
    /// The node's scale.
    link_from_node: Affine3A,
}

/// A figure in its rest pose, tied to the nodes that show it.
#[derive(Clone, Debug)]
pub(super) struct Assembly {
    pub figure: Figure,
    pub bindings: Vec<LinkBinding>,
    /// The node that it was written on, and all below that.
    pub nodes: Range<usize>,
    /// For a humanoid, what poses its rig in place of the bindings.
    pub character: Option<CharacterBinding>,
    pub has_skin: bool,
    /// By node of its own: its place at rest in the link that carries it.
    places: Vec<Affine3A>,
    /// Every named node of the figure, with the link that carries it and its place there.
    landmarks: Vec<(String, usize, Affine3A)>,
}

impl Assembly {
    pub fn new(spec: &FigureSpec, compiler: &Compiler<'_>) -> Result<Self, Diagnostic> {
        Self::jointed(spec, compiler.index(&spec.node)?, compiler, |index, link, carried, settings| {
            let located = |fault| settings.origin.locate(joint_origin(carried[0].0, compiler).locate(fault));
            LinkShapes::new(carried, compiler)?.apply_mass_properties(index, link, settings).map_err(located)
        })
    }

    /// With a link for the root, and for each joint below it. `embody` gives a link its mass and its parts, from its index,
    /// its solid nodes with their places in it, and its settings. The first of those nodes is its own.
    pub fn jointed(
        spec: &FigureSpec,
        root: usize,
        compiler: &Compiler<'_>,
        mut embody: impl FnMut(usize, &mut Link, &[(usize, Affine3A)], &Settings) -> Result<Vec<Part>, Diagnostic>,
    ) -> Result<Self, Diagnostic> {
        let hierarchy = compiler.hierarchy;
        let worlds = &compiler.rest.worlds;
        let mut links = Vec::new();
        let mut bindings = Vec::<LinkBinding>::new();
        let mut settings = vec![];
        let mut carried: Vec<Vec<(usize, Affine3A)>> = Vec::new();
        let none = Links::default();
        let notes = compiler.scene.script.recipes::<Links>().next().unwrap_or(&none);
        // For each node: its link, and whether it is only drawn.
        let mut carriers = Vec::<(usize, bool)>::new();
        let mut landmarks = Vec::new();
        let mut has_skin = false;
        let mut places = Vec::new();
        for node in hierarchy.subtree(root) {
            let id = hierarchy.ids()[node];
            let above = hierarchy.parent(node).filter(|_| node != root);
            let carrier = above.map(|parent| carriers[parent - root]);
            let is_drawn = notes.decorations.contains(&id) || carrier.is_some_and(|(_, is_drawn)| is_drawn);
            let joint = compiler.scene.script.joints.get(&id);
            let own = notes.settings.get(&id);
            let name = &compiler.graph[id].name;
            if node == root || !is_drawn && (joint.is_some() || own.is_some()) {
                let parent = carrier.map(|(link, _)| link);
                let joint = joint.cloned().unwrap_or_default();
                let placement = Placement::of(&worlds[node]);
                let outer = parent.map(|link| worlds[bindings[link].node]);
                let parent_from_world = outer.map_or(Placement::IDENTITY, |outer| Placement::of(&outer).inverse());
                let link_from_node = placement.inverse().matrix() * worlds[node];
                let located = |fault| joint.origin.locate(fault);
                if link_from_node.matrix3.determinant() <= 0.0 {
                    return Err(located(Diagnostic::error(format!("the link \"{name}\" is mirrored or flattened"))));
                }
                let name = if name.is_empty() { format!("link{}", links.len()) } else { name.clone() };
                let rest = parent_from_world * placement;
                let own = link_settings(spec, own, node == root);
                let kind = joint_kind(&joint, spec, node == root).map_err(located)?;
                let kind = if is_limp_ball(&joint, &own, spec) { JointModel::Ball } else { kind };
                links.push(Link {
                    name,
                    parent,
                    rest,
                    joint: kind,
                    mass: 0.0,
                    center: DVec3::ZERO,
                    inertia: Default::default(),
                });
                settings.push(own);
                carried.push(Vec::new());
                let link_from_parent = above.map_or(Affine3A::IDENTITY, |it| parent_from_world.matrix() * worlds[it]);
                let scale = f64::from(link_from_node.matrix3.x_axis.length());
                bindings.push(LinkBinding { node, joint, scale, link_from_parent, link_from_node });
            }
            let link = if bindings[bindings.len() - 1].node == node {
                bindings.len() - 1
            } else {
                carrier.map_or(0, |it| it.0)
            };
            let link_from_node = Placement::of(&worlds[bindings[link].node]).inverse().matrix() * worlds[node];
            if !is_drawn || node == root {
                has_skin |= compiler.graph[id].skin.is_some();
                carried[link].push((node, link_from_node));
            }
            carriers.push((link, is_drawn));
            places.push(link_from_node);
            landmarks.extend((!name.is_empty()).then(|| (name.clone(), link, link_from_node)));
        }
        let dofs: usize = links.iter().map(|link| link.joint.axes().len()).sum();
        if dofs > Mechanism::MAX_DOFS || links.len() > Mechanism::MAX_DOFS {
            let limit = Mechanism::MAX_DOFS;
            return Err(Diagnostic::error(format!("a figure may have at most {limit} links and degrees of freedom")));
        }
        let mut parts = Vec::new();
        for (index, link) in links.iter_mut().enumerate() {
            parts.extend(embody(index, link, &carried[index], &settings[index])?);
        }
        let figure = Figure { parts, ..Figure::new(Mechanism::new(links)) };
        let mut assembly =
            Self { figure, bindings, nodes: hierarchy.subtree(root), character: None, has_skin, places, landmarks };
        assembly.describe_freedoms(&settings);
        assembly.adopt(spec, compiler);
        Ok(assembly)
    }

    /// Of the humanoid below the spec's node.
    pub fn of_character(
        spec: &FigureSpec,
        simulate: &Simulate,
        compiler: &mut Compiler<'_>,
    ) -> Result<Self, Diagnostic> {
        let root = compiler.index(&spec.node)?;
        let (character, mut figure) = CharacterBinding::new(root, simulate, spec.studio, compiler)?;
        figure.variables = compiler.first_inputs().split_off(1);
        let same = Affine3A::IDENTITY;
        let binding = |node| LinkBinding {
            node,
            joint: NodeJoint::default(),
            scale: 1.0,
            link_from_parent: same,
            link_from_node: same,
        };
        let bindings = character.link_nodes().map(binding).collect();
        let frames = character.frames(compiler.rest);
        let space_from_world = character.space_from_world;
        let character = Some(character);
        let mut assembly =
            Self { figure, bindings, nodes: 0..0, character, has_skin: true, places: vec![], landmarks: vec![] };
        assembly.cover(root, |link| frames[link].inverse().matrix() * space_from_world, compiler);
        Ok(assembly)
    }

    /// Takes a node above its links, and all below that, for its own.
    pub fn cover(&mut self, top: usize, link_from_world: impl Fn(usize) -> Affine3A, compiler: &Compiler<'_>) {
        self.nodes = compiler.hierarchy.subtree(top);
        self.places.clear();
        self.landmarks.clear();
        for node in self.nodes.clone() {
            let link = self.carrier(compiler.hierarchy, node).unwrap_or(0);
            let link_from_node = link_from_world(link) * compiler.rest.worlds[node];
            self.places.push(link_from_node);
            self.landmarks.push((compiler.graph[compiler.hierarchy.ids()[node]].name.clone(), link, link_from_node));
        }
    }

    /// The nodes that [`Assembly::show`] poses.
    pub fn posed_nodes(&self) -> Vec<usize> {
        let links = || self.bindings.iter().map(|binding| binding.node).collect();
        self.character.as_ref().map_or_else(links, |character| character.posed_nodes().collect())
    }

    /// The link that carries a node of the figure. What hangs from none is the root's.
    pub fn carrier(&self, hierarchy: &Hierarchy, node: usize) -> Option<usize> {
        let mut upwards = std::iter::successors(Some(node), |&node| hierarchy.parent(node));
        let link = upwards.find_map(|node| self.bindings.iter().position(|binding| binding.node == node));
        link.or(self.nodes.contains(&node).then_some(0))
    }

    /// A point of a node's space, in the frame of the link that carries it.
    pub fn in_link(&self, node: usize, point: DVec3) -> DVec3 {
        self.places[node - self.nodes.start].as_daffine3().transform_point3(point)
    }

    fn describe_freedoms(&mut self, settings: &[Settings]) {
        /// A servo without stated gains answers at this many radians a second, critically damped.
        const BANDWIDTH: f64 = 25.0;
        let at = self.figure.at_start();
        let Figure { mechanism, freedoms, .. } = &mut self.figure;
        let mut dynamics = Dynamics::new(mechanism);
        dynamics.mass.update(mechanism, &at);
        for (k, (dof, freedom)) in mechanism.dofs().iter().zip(freedoms).enumerate() {
            let link = &mechanism.links()[dof.link];
            let binding = &self.bindings[dof.link];
            let own = &settings[dof.link];
            let place = k - mechanism.dofs_of(dof.link).start;
            let inertia = dynamics.mass.diagonal(mechanism, k);
            let scale = if dof.axis.turns() { 1.0 } else { binding.scale };
            let limits = binding.joint.dofs.get(place).map(|dof| (dof.limits[0] * scale, dof.limits[1] * scale));
            let stiffness = own.stiffness.unwrap_or(inertia * BANDWIDTH * BANDWIDTH);
            *freedom = DofSettings {
                name: freedom_name(link, place),
                limits: limits.filter(|(low, high)| low.is_finite() || high.is_finite()),
                spring: own.spring.unwrap_or(0.0),
                drag: own.drag.unwrap_or(0.0),
                stiffness,
                damping: own.damping.unwrap_or(2.0 * stiffness / BANDWIDTH),
                strength: own.strength.unwrap_or(f64::INFINITY),
                drives: own.modes.clone(),
            };
        }
    }

    fn adopt(&mut self, spec: &FigureSpec, compiler: &Compiler<'_>) {
        let figure = &mut self.figure;
        let lightest = figure.mechanism.links().iter().map(|link| link.mass).fold(f64::INFINITY, f64::min);
        let usual_step = if spec.simulate.is_some() { gambol_tracking::STEP } else { Figure::STEP };
        figure.step = spec.rate.map_or(usual_step, f64::recip);
        figure.gravity = spec.gravity.unwrap_or(crate::physics::gravity(compiler));
        figure.penalty = spec.penalty.map(|stiffness| Law::damped(stiffness, lightest / 4.0, 0.5, 0.0));
        figure.method = spec.method;
        figure.fluid = spec.fluid;
        figure.parameters = spec.parameters.clone();
        figure.variables = compiler.scene.script.variables.iter().map(|variable| variable.initial).collect();
        figure.merge_hidden_corners();
        if spec.simulate.is_some() {
            figure.round_wheels();
        }
    }

    /// The one node of the figure that has a name, as its link and its place there.
    fn landmark(&self, name: &Name) -> Result<(usize, &Affine3A), Diagnostic> {
        let mut found = self.landmarks.iter().filter(|(known, ..)| *known == name.text);
        match (found.next(), found.next()) {
            (Some((_, link, link_from_node)), None) => Ok((*link, link_from_node)),
            (Some(_), Some(_)) => Err(ambiguous(name)),
            (None, _) => {
                let fault = name.origin.error(format!("the figure has no link \"{}\"", name.text));
                Err(fault.suggesting(&name.text, self.landmarks.iter().map(|(known, ..)| known.as_str())))
            }
        }
    }

    pub fn link(&self, name: &Name) -> Result<usize, Diagnostic> {
        Ok(self.landmark(name)?.0)
    }

    pub fn site(&self, spot: &SiteSpec) -> Result<Site, Diagnostic> {
        let (link, link_from_node) = self.landmark(&spot.node)?;
        Ok(Site { link, point: link_from_node.as_daffine3().transform_point3(spot.point) })
    }

    /// A degree of freedom or a muscle.
    pub fn actuator(&self, name: &Name) -> Result<usize, Diagnostic> {
        let all = (0..self.figure.actuator_count()).map(|actuator| self.figure.actuator_name(actuator));
        let mut found = all.clone().enumerate().filter(|(_, known)| *known == name.text);
        match (found.next(), found.next()) {
            (Some((actuator, _)), None) => Ok(actuator),
            (Some(_), Some(_)) => Err(ambiguous(name)),
            (None, _) => {
                let fault = name.origin.error(format!("the figure has no joint \"{}\"", name.text));
                let axes: Vec<&str> = all.clone().filter(|it| it.starts_with(&format!("{}.", name.text))).collect();
                Err(match axes.is_empty() {
                    true => fault.suggesting(&name.text, all),
                    false => fault.with_help(format!("name one of its axes: {}", axes.join(", "))),
                })
            }
        }
    }

    /// The values that the joints themselves are given at a moment.
    pub fn joint_values(&self, inputs: &[f64], q: &mut [f64]) {
        for (link, binding) in self.bindings.iter().enumerate() {
            for (q, dof) in q[self.figure.mechanism.dofs_of(link)].iter_mut().zip(&binding.joint.dofs) {
                *q = dof.at(inputs) * if dof.slides { binding.scale } else { 1.0 };
            }
        }
    }

    /// Replaces `q` with the coordinates nearest to it that give a pose.
    pub fn measure(&self, mechanism: &Mechanism, now: &Moment<'_>, pose: &Pose, q: &mut [f64]) {
        if let Some(character) = &self.character {
            return character.measure(mechanism, pose, q);
        }
        for (link, binding) in self.bindings.iter().enumerate() {
            let above = if link == 0 { now.parent_world(pose, binding.node) } else { binding.link_from_parent };
            mechanism.measure(link, &Placement::of(&(above * pose.locals[binding.node].matrix())), q);
        }
    }

    /// Poses the nodes.
    pub fn show(&self, mechanism: &Mechanism, q: &[f64], now: &Moment<'_>, pose: &mut Pose) {
        if let Some(character) = &self.character {
            return character.show(mechanism, q, now, pose);
        }
        for (link, binding) in self.bindings.iter().enumerate() {
            let above = if link == 0 { now.parent_world(pose, binding.node) } else { binding.link_from_parent };
            let local = above.inverse() * mechanism.local(link, q).matrix() * binding.link_from_node;
            pose.locals[binding.node] = Local::from_matrix(local);
        }
    }
}

fn joint_origin(node: usize, compiler: &Compiler<'_>) -> Origin {
    compiler.scene.script.joints.get(&compiler.hierarchy.ids()[node]).map(|it| it.origin.clone()).unwrap_or_default()
}

fn ambiguous(name: &Name) -> Diagnostic {
    let fault = name.origin.error(format!("several parts of the figure are called \"{}\"", name.text));
    fault.with_help("give each a name of its own")
}

fn link_settings(spec: &FigureSpec, own: Option<&Settings>, is_root: bool) -> Settings {
    if !is_root {
        return own.cloned().unwrap_or_default().or(&spec.defaults);
    }
    let modes = if spec.root == Some(FigureRoot::Fixed) { vec![(0.0, Drive::Imposed)] } else { Vec::new() };
    spec.own.or(&Settings { modes, ..spec.defaults.surface() })
}

fn joint_kind(joint: &NodeJoint, spec: &FigureSpec, is_root: bool) -> Result<JointModel, Diagnostic> {
    let axes: Vec<Axis> =
        joint.dofs.iter().map(|dof| if dof.slides { Axis::Slide(dof.axis) } else { Axis::Turn(dof.axis) }).collect();
    let is_unlimited = joint.dofs.iter().all(|dof| dof.limits.iter().all(|limit| limit.is_infinite()));
    let clash = |(k, axis): (usize, &Axis)| {
        axes[..k].iter().any(|earlier| match earlier.turns() == axis.turns() {
            true => earlier.direction().dot(axis.direction()).abs() > 1e-6,
            false => earlier.turns(),
        })
    };
    match (is_root, spec.root) {
        (true, Some(_)) if !axes.is_empty() => Err(Diagnostic::error("the figure has both a kind of root and a joint")
            .with_help("a joint on the figure itself joins it to the world; leave out one of them")),
        (true, Some(FigureRoot::Planar)) => Ok(JointModel::planar()),
        _ if axes.iter().enumerate().any(clash) => Err(Diagnostic::error("a figure cannot simulate this joint")
            .with_help("write slides before turns, with the axes of each kind at right angles, or use two links")),
        (true, _) if axes.is_empty() || axes.len() == 6 && is_unlimited => Ok(JointModel::Free),
        _ => Ok(JointModel::Axes(axes)),
    }
}

/// Whether a joint turns every way, and nothing names its three angles or drives them. As a rotation vector it is then
/// free of gimbal lock, at which a whipping chain would diverge.
fn is_limp_ball(joint: &NodeJoint, settings: &Settings, spec: &FigureSpec) -> bool {
    let is_free =
        |dof: &Dof| !dof.slides && dof.limits.iter().all(|it| it.is_infinite()) && dof.value.as_constant() == Some(0.0);
    let is_unread = spec.skills.is_empty() && spec.names.is_empty() && spec.spacetime.is_none() && spec.train.is_none();
    let is_limp = settings.modes.iter().all(|&(_, drive)| drive == Drive::Passive);
    let has_no_sensor = spec.readings.iter().all(|reading| matches!(reading, Reading::Known(_)));
    joint.dofs.len() == 3
        && joint.dofs.iter().all(is_free)
        && is_limp
        && is_unread
        && has_no_sensor
        && spec.method != Method::Displacement
}

/// The link's name; where it has several degrees of freedom, with the axis after a dot.
fn freedom_name(link: &Link, place: usize) -> String {
    let axes = link.joint.axes();
    let label = |axis: Axis| {
        let letter = ["x", "y", "z"][axis.direction().abs().max_position()];
        if axis.turns() { format!("r{letter}") } else { letter.to_owned() }
    };
    match axes[..place].iter().any(|&earlier| label(earlier) == label(axes[place])) {
        _ if axes.len() == 1 => link.name.clone(),
        true => format!("{}.{}{place}", link.name, label(axes[place])),
        false => format!("{}.{}", link.name, label(axes[place])),
    }
}
