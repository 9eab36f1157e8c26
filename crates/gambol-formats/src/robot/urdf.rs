//! Reads URDF, through `urdf-rs`.
//!
//! URDF does not say whether a base is bolted down. It floats unless the root link is called `world`, as ROS has it,
//! or the file has a floating joint of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use gambol_scene::{Diagnostic, NodeId};
use glam::{DAffine3, DQuat, DVec3};
use roxmltree::Document;
use urdf_rs::{Geometry, JointType};

use super::visuals::{Shape, Visual, Visuals};
use super::{Inertial, JointKind, Mimic, Robot, ScalarJoint, UNLIMITED, xml};
use crate::Files;

/// How many folders above the file a `package://` may be.
const PACKAGE_HEIGHT: usize = 4;

pub(super) fn read(files: &mut Files, path: &Path, document: &Document) -> Result<Robot, Diagnostic> {
    check(document)?;
    let description = urdf_rs::read_from_string(&essentials(document))
        .map_err(|cause| Diagnostic::error(format!("the URDF cannot be read: {cause}")))?;
    let links: BTreeMap<&str, &urdf_rs::Link> = description.links.iter().map(|link| (&*link.name, link)).collect();
    let mut joints_below: BTreeMap<&str, Vec<&urdf_rs::Joint>> = BTreeMap::new();
    for joint in &description.joints {
        joints_below.entry(&joint.parent.link).or_default().push(joint);
    }
    let children: BTreeSet<&str> = description.joints.iter().map(|joint| &*joint.child.link).collect();
    let has_floating = description.joints.iter().any(|joint| joint.joint_type == JointType::Floating);

    let (mut robot, top) = Robot::new(&description.name);
    let mut visuals = Visuals::default();
    let elements = document.root_element().children().filter(|element| element.has_tag_name("link"));
    let inertials: BTreeMap<&str, Inertial> =
        elements.filter_map(|link| Some((link.attribute("name")?, inertial(link)?))).collect();
    // A URDF that was prepared for MuJoCo may name its meshes' folder as MJCF does.
    let mesh_folder =
        document.descendants().find(|element| element.has_tag_name("compiler")).and_then(|it| it.attribute("meshdir"));
    let roots = description.links.iter().filter(|link| !children.contains(&*link.name));
    let mut pending: Vec<(NodeId, &urdf_rs::Link, Option<&urdf_rs::Joint>)> =
        roots.rev().map(|link| (top, link, None)).collect();
    let mut reached = 0;
    while let Some((parent, link, joint)) = pending.pop() {
        let node = match joint {
            Some(joint) => add_link(&mut robot, parent, joint)?,
            None => {
                let floats = link.name != "world" && !has_floating;
                robot.add(parent, &link.name, DAffine3::IDENTITY, floats.then_some(("root", JointKind::Free)))?
            }
        };
        robot.set_effort(node, joint.map(|joint| joint.limit.effort));
        if let Some(&inertial) = inertials.get(&*link.name) {
            robot.add_inertial(node, inertial);
        }
        let shapes = shapes(files, path, mesh_folder, &description, link, &mut visuals);
        robot.scene.graph[node].model = visuals.model(files, &link.name, &shapes)?;
        let below = joints_below.get(&*link.name).into_iter().flatten().rev();
        pending.extend(below.filter_map(|&joint| Some((node, *links.get(&*joint.child.link)?, Some(joint)))));
        reached += 1;
    }
    if reached == 0 || reached < links.len() {
        let cause = if links.is_empty() { "the robot has no links" } else { "the joints form a loop" };
        return Err(Diagnostic::error(cause));
    }
    visuals.report(files, path);
    Ok(robot)
}

/// Finds the faults that have a place: bad numbers, names that are missing or repeated, and unexpanded macros.
fn check(document: &Document) -> Result<(), Diagnostic> {
    let is_macro = |element: &roxmltree::Node| element.tag_name().namespace().is_some_and(|it| it.contains("xacro"));
    if let Some(element) = document.descendants().find(is_macro) {
        let fault = Diagnostic::error("this is a xacro macro, which must be expanded first");
        return Err(xml::at(element, fault).with_help("run `xacro FILE > robot.urdf`"));
    }
    let all = |tag: &'static str| document.root_element().children().filter(move |child| child.has_tag_name(tag));
    let mut names: [BTreeSet<&str>; 2] = Default::default();
    for (tag, names) in ["link", "joint"].into_iter().zip(&mut names) {
        for element in all(tag) {
            let fault = |cause: String| xml::at(element, Diagnostic::error(cause));
            let name = element.attribute("name").ok_or_else(|| fault(format!("the {tag} has no name")))?;
            if !names.insert(name) {
                return Err(fault(format!("there is already a {tag} \"{name}\"")));
            }
            for inner in element.descendants() {
                let lists = [("xyz", 3..=3), ("rpy", 3..=3), ("size", 3..=3), ("scale", 3..=3), ("rgba", 4..=4)];
                xml::check_numbers(inner, &lists)?;
                xml::check_numbers(inner, &["radius", "length", "multiplier", "offset"].map(|name| (name, 1..=1)))?;
            }
        }
    }
    let mut children = BTreeSet::new();
    for joint in all("joint") {
        for end in ["parent", "child"] {
            let element = joint.children().find(|child| child.has_tag_name(end));
            let Some((element, link)) = element.and_then(|element| Some((element, element.attribute("link")?))) else {
                return Err(xml::at(joint, Diagnostic::error(format!("the joint names no {end} link"))));
            };
            if !names[0].contains(link) {
                let fault = Diagnostic::error(format!("there is no link \"{link}\""));
                return Err(xml::at(element, fault).suggesting(link, names[0].iter().copied()));
            }
            if end == "child" && !children.insert(link) {
                return Err(xml::at(element, Diagnostic::error(format!("\"{link}\" is the child of two joints"))));
            }
        }
    }
    Ok(())
}

/// The text without the elements that kinematics has no use for, so that a slip in one of them does not matter.
fn essentials(document: &Document) -> String {
    const UNUSED: [&str; 7] =
        ["texture", "inertial", "dynamics", "calibration", "safety_controller", "gazebo", "transmission"];
    let text = document.input_text();
    let root = document.root_element();
    let mut kept = String::new();
    let mut from = root.range().start;
    for element in root.descendants().filter(|element| UNUSED.contains(&element.tag_name().name())) {
        if element.range().start >= from {
            kept += &text[from..element.range().start];
            from = element.range().end;
        }
    }
    kept + &text[from..root.range().end]
}

/// A link's mass, if it states one. Point masses often have no tensor.
fn inertial(link: roxmltree::Node) -> Option<Inertial> {
    let inertial = link.children().find(|element| element.has_tag_name("inertial"))?;
    let text = |tag: &str, name: &str| inertial.children().find(|element| element.has_tag_name(tag))?.attribute(name);
    let number = |tag: &str, name: &str| text(tag, name).and_then(xml::numbers).map(|[number]| number);
    let tensor = ["ixx", "iyy", "izz", "ixy", "ixz", "iyz"].map(|name| number("inertia", name).unwrap_or(0.0));
    let [xyz, rpy] = ["xyz", "rpy"].map(|name| text("origin", name).and_then(xml::numbers).unwrap_or([0.0; 3]));
    let origin = urdf_rs::Pose { xyz: urdf_rs::Vec3(xyz), rpy: urdf_rs::Vec3(rpy) };
    Some(Inertial::new(number("mass", "value")?, tensor).placed(&placement(&origin)))
}

/// Adds the child link of a joint.
fn add_link(robot: &mut Robot, parent: NodeId, joint: &urdf_rs::Joint) -> Result<NodeId, Diagnostic> {
    let axis = DVec3::from_array(joint.axis.xyz.0);
    let scalar = |slides, axis, limits| {
        let mimic = joint.mimic.as_ref().map(|mimic| Mimic {
            leader: mimic.joint.clone(),
            offset: mimic.offset.unwrap_or(0.0),
            factor: mimic.multiplier.unwrap_or(1.0),
        });
        JointKind::Scalar(ScalarJoint { slides, axis, limits, drawn: 0.0, mimic })
    };
    // Exporters write a range of 0 to 0 where none was entered, which MuJoCo also takes as no limit.
    let stated = [joint.limit.lower, joint.limit.upper];
    let limits = if stated == [0.0; 2] { UNLIMITED } else { stated };
    let link = &joint.child.link;
    let place = placement(&joint.origin);
    let kind = match joint.joint_type {
        JointType::Fixed => return robot.add(parent, link, place, None),
        JointType::Revolute => scalar(false, axis, limits),
        JointType::Continuous => scalar(false, axis, UNLIMITED),
        JointType::Prismatic => scalar(true, axis, limits),
        JointType::Floating => JointKind::Free,
        JointType::Spherical => JointKind::Ball(f64::INFINITY),
        JointType::Planar => {
            let plane = DQuat::from_rotation_arc(DVec3::Z, axis.normalize_or(DVec3::Z));
            let [x, y, turn] = ["TX", "TY", "RZ"].map(|part| format!("{}_{part}", joint.name));
            let node = robot.add(parent, &x, place, Some((&x, scalar(true, plane * DVec3::X, UNLIMITED))))?;
            let node =
                robot.add(node, &y, DAffine3::IDENTITY, Some((&y, scalar(true, plane * DVec3::Y, UNLIMITED))))?;
            return robot.add(node, link, DAffine3::IDENTITY, Some((&turn, scalar(false, axis, UNLIMITED))));
        }
    };
    robot.add(parent, link, place, Some((&joint.name, kind)))
}

/// Roll, pitch and yaw are about the fixed X, Y and Z, in that order.
fn placement(pose: &urdf_rs::Pose) -> DAffine3 {
    let [roll, pitch, yaw] = pose.rpy.0;
    let rotation = DQuat::from_rotation_z(yaw) * DQuat::from_rotation_y(pitch) * DQuat::from_rotation_x(roll);
    DAffine3::from_rotation_translation(rotation, DVec3::from_array(pose.xyz.0))
}

/// A link's visual shapes; or its collision shapes, if none of those can be had.
fn shapes(
    files: &Files,
    path: &Path,
    mesh_folder: Option<&str>,
    description: &urdf_rs::Robot,
    link: &urdf_rs::Link,
    visuals: &mut Visuals,
) -> Vec<Visual> {
    let mut visual = |geometry: &Geometry, origin: &urdf_rs::Pose, color| {
        let mut link_from_shape = placement(origin);
        let shape = match *geometry {
            Geometry::Box { size } => Shape::Box(DVec3::from_array(size.0)),
            Geometry::Sphere { radius } => Shape::Ellipsoid(DVec3::splat(radius)),
            Geometry::Cylinder { radius, length } => Shape::Cylinder { radius, length },
            Geometry::Capsule { radius, length } => Shape::Capsule { radius, length },
            Geometry::Mesh { ref filename, scale } => {
                link_from_shape *= DAffine3::from_scale(scale.map_or(DVec3::ONE, |scale| DVec3::from_array(scale.0)));
                let in_folder = |fault| {
                    let found =
                        mesh_folder.and_then(|folder| files.resolve(path, &format!("{folder}/{filename}")).ok());
                    found.ok_or(fault)
                };
                visuals.mesh(find_mesh(files, path, filename).or_else(in_folder))?
            }
        };
        (!shape.is_empty()).then_some(Visual { shape, link_from_shape, color })
    };
    let color = |material: &urdf_rs::Material| {
        // A material is defined once, at the top or in any link, and named elsewhere.
        let in_links = description.links.iter().flat_map(|link| &link.visual).filter_map(|it| it.material.as_ref());
        let named = description.materials.iter().chain(in_links).filter(|other| other.name == material.name);
        std::iter::once(material).chain(named).find_map(|material| Some(material.color.as_ref()?.rgba.0))
    };
    let drawn: Vec<Visual> = link
        .visual
        .iter()
        .filter_map(|it| visual(&it.geometry, &it.origin, it.material.as_ref().and_then(color)))
        .collect();
    if !drawn.is_empty() {
        return drawn;
    }
    link.collision.iter().filter_map(|it| visual(&it.geometry, &it.origin, None)).collect()
}

/// A package is one of the folders above the file, whatever it has been renamed to.
fn find_mesh(files: &Files, path: &Path, reference: &str) -> Result<PathBuf, Diagnostic> {
    let packaged = ["package://", "model://"].into_iter().find_map(|scheme| reference.strip_prefix(scheme));
    let relative = packaged.unwrap_or(reference);
    let mut found = files.resolve(path, relative);
    let mut beside = crate::files::folder_of(path).to_owned();
    for _ in 0..PACKAGE_HEIGHT {
        beside.push("..");
        found = found.or_else(|fault| files.resolve(&beside.join("robot.urdf"), relative).map_err(|_| fault));
    }
    found
}
