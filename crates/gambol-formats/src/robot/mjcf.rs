//! Reads MJCF, through `mjcf-rs`, which applies the default classes and the compiler's settings.
//!
//! Includes are spliced in here first, so that they are read through [`Files`] and may stand anywhere, as in MuJoCo.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gambol_scene::{Diagnostic, Geometry, NodeId};
use glam::{DAffine3, DQuat, DVec3};
use mjcf_rs::Model;
use mjcf_rs::body::{Body, Geom, GeomType, InertiaSpec, Joint, JointType};
use mjcf_rs::compiler::InertiaFromGeom;
use mjcf_rs::equality::Equality;
use roxmltree::{Document, Node};

use super::visuals::{Shape, Visual, Visuals};
use super::{Inertial, JointKind, Mimic, Robot, ScalarJoint, UNLIMITED, efforts, xml};
use crate::Files;

/// Files in one model.
const MAX_INCLUDES: usize = 200;
/// MuJoCo shows the geoms in groups up to this one; collision shapes are put in higher ones.
const LAST_SHOWN_GROUP: i32 = 2;

pub(super) fn read(files: &mut Files, path: &Path, document: &Document) -> Result<Robot, Diagnostic> {
    let mut sources = Sources { paths: vec![path.to_owned()], ..Sources::default() };
    let text = format!("<mujoco>{}</mujoco>", sources.splice(files, path, document)?);
    let whole = xml::parse(&text)?;
    if let Some((_, fault)) = sources.used_classes.iter().find(|(class, _)| !sources.has_class(class)) {
        return Err(fault.clone());
    }
    let model =
        Model::from_str(&text, "").map_err(|cause| Diagnostic::error(format!("the MJCF cannot be read: {cause}")))?;
    if model.bodies.len() == 1 {
        return Err(Diagnostic::error("the model has no bodies").with_help("give the file that includes this one"));
    }
    let name = document.root_element().attribute("model").map_or_else(|| crate::files::stem(path), str::to_owned);
    // A body often has the model's name, and a name is of more use on the body.
    let (mut robot, top) = Robot::new(if model.body_id_by_name(&name).is_some() { "world" } else { &name });
    let mut reader = Reader { model: &model, whole: &whole, paths: &sources.paths, visuals: Visuals::default() };
    let mut nodes: Vec<NodeId> = Vec::new();
    for (index, entry) in model.bodies.iter().enumerate() {
        let name = entry.body.name.clone().unwrap_or_else(|| format!("body{index}"));
        let node = match entry.parent {
            Some(parent) => reader.add_body(&mut robot, nodes[parent], &name, &entry.body)?,
            None => top,
        };
        let shapes = reader.shapes(files, &entry.body)?;
        robot.scene.graph[node].model = reader.visuals.model(files, &name, &shapes)?;
        reader.inertials(files, &entry.body).into_iter().for_each(|inertial| robot.add_inertial(node, inertial));
        nodes.push(node);
    }
    if model.compiler.set_total_mass > 0.0 {
        let mass: f64 = robot.joints.iter().flat_map(|joint| &joint.inertials).map(|it| it.mass).sum();
        let inertials = robot.joints.iter_mut().flat_map(|joint| &mut joint.inertials);
        inertials.for_each(|it| *it = it.times(model.compiler.set_total_mass / mass));
    }
    let is_kept = |constraint: &Equality| match constraint {
        Equality::Joint(it) => !it.common.active || it.joint2.is_some() && it.polycoef[2..] == [0.0; 3],
        Equality::Connect(it) => !it.common.active,
        Equality::Weld(it) => !it.common.active,
        Equality::Tendon(it) => !it.common.active,
    };
    if !model.equality.iter().all(is_kept) {
        let dropped =
            "of the equality constraints only linear ones between two joints are kept, so loops may come apart";
        files.report(Diagnostic::warning(dropped).in_file(path));
    }
    reader.visuals.report(files, path);
    Ok(robot)
}

/// The files of a model, and the default classes in them.
#[derive(Default)]
struct Sources {
    paths: Vec<PathBuf>,
    classes: BTreeSet<String>,
    /// Each with the error to give if it is never defined.
    used_classes: Vec<(String, Diagnostic)>,
}

impl Sources {
    /// The text inside a file's root element, with each include replaced by the like of its own file.
    fn splice(&mut self, files: &mut Files, path: &Path, document: &Document) -> Result<String, Diagnostic> {
        let text = document.input_text();
        let root = document.root_element();
        let Some((first, last)) = root.first_child().zip(root.last_child()) else { return Ok(String::new()) };
        let mut spliced = String::new();
        let mut from = first.range().start;
        for element in root.descendants().skip(1).filter(Node::is_element) {
            self.check(path, element).map_err(|fault| fault.in_file(path))?;
            if !element.has_tag_name("include") || element.range().start < from {
                continue;
            }
            let here = |fault| xml::at(element, fault).in_file(path);
            let reference = element.attribute("file").ok_or_else(|| here(Diagnostic::error("it names no file")))?;
            let found = files.resolve(&self.paths[0], reference).or_else(|_| files.resolve(path, reference));
            let included = found.map_err(here)?;
            let canonical = included.canonicalize().ok();
            if self.paths.iter().any(|earlier| earlier.canonicalize().ok() == canonical) {
                return Err(here(Diagnostic::error(format!("\"{reference}\" is included more than once"))));
            } else if self.paths.len() >= MAX_INCLUDES {
                return Err(here(Diagnostic::error(format!("the model is over the limit of {MAX_INCLUDES} files"))));
            }
            self.paths.push(included.clone());
            let inner = files.read_text(&included)?;
            let inner = xml::parse(&inner).map_err(|fault| fault.in_file(&included))?;
            spliced += &text[from..element.range().start];
            spliced += &self.splice(files, &included, &inner)?;
            from = element.range().end;
        }
        Ok(spliced + &text[from..last.range().end])
    }

    fn has_class(&self, class: &str) -> bool {
        class == "main" || self.classes.contains(class)
    }

    /// Refuses what the library would pass over in silence, or report without a place.
    fn check(&mut self, path: &Path, element: Node) -> Result<(), Diagnostic> {
        let fault = |cause: String| xml::at(element, Diagnostic::error(cause));
        let tag = element.tag_name().name();
        match tag {
            "attach" | "model" | "replicate" | "composite" | "flexcomp" => {
                let help = "have MuJoCo write the model out whole, with `MjSpec.from_file(FILE).to_xml()`";
                return Err(fault(format!("<{tag}> is not supported")).with_help(help));
            }
            "default" => {
                let class = element.attribute("class").unwrap_or("main");
                let is_nested = element.parent().is_some_and(|parent| parent.has_tag_name("default"));
                if if class == "main" { is_nested } else { !self.classes.insert(class.to_owned()) } {
                    return Err(fault(format!("there is already a default class \"{class}\"")));
                }
            }
            "compiler" => {
                let is_sequence = |axes: &str| axes.len() == 3 && axes.chars().all(|axis| "xyzXYZ".contains(axis));
                if !element.attribute("eulerseq").is_none_or(is_sequence) {
                    return Err(fault("\"eulerseq\" takes three of x, y, z, X, Y and Z".to_owned()));
                }
            }
            // A tendon's or an equality's <joint> only names one, and has none of these attributes.
            "body" | "frame" | "joint" | "geom" | "mesh" => {
                xml::check_numbers(element, &["pos", "axis", "euler", "zaxis", "scale"].map(|name| (name, 3..=3)))?;
                xml::check_numbers(element, &["quat", "axisangle", "rgba"].map(|name| (name, 4..=4)))?;
                xml::check_numbers(element, &["fromto", "xyaxes"].map(|name| (name, 6..=6)))?;
                xml::check_numbers(element, &[("range", 2..=2), ("ref", 1..=1), ("size", 1..=3)])?;
                for class in ["class", "childclass"].into_iter().filter_map(|name| element.attribute(name)) {
                    if !self.has_class(class) && self.used_classes.iter().all(|(used, _)| used != class) {
                        let unknown = fault(format!("there is no default class \"{class}\"")).in_file(path);
                        self.used_classes.push((class.to_owned(), unknown));
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }
}

struct Reader<'a> {
    model: &'a Model,
    /// With its includes spliced in.
    whole: &'a Document<'a>,
    /// The main file, then those that it includes.
    paths: &'a [PathBuf],
    visuals: Visuals,
}

impl Reader<'_> {
    /// A body with several joints, or one away from its origin, hangs from a node for each.
    fn add_body(&self, robot: &mut Robot, mut parent: NodeId, name: &str, body: &Body) -> Result<NodeId, Diagnostic> {
        let mut parent_from_body = placement(&body.pose);
        for (k, joint) in body.joints.iter().enumerate() {
            let joint_name = match (&joint.name, joint.type_) {
                (Some(given), _) => given.clone(),
                (None, JointType::Free) => name.to_owned(),
                (None, _) => format!("{name}_joint{k}"),
            };
            let anchor = if joint.type_ == JointType::Free { DVec3::ZERO } else { DVec3::from_array(joint.pos) };
            let described = Some((joint_name.as_str(), self.kind(joint)));
            let effort = efforts::of_joint(self.model, self.whole, &joint_name);
            if k + 1 == body.joints.len() && anchor == DVec3::ZERO {
                let node = robot.add(parent, name, parent_from_body, described)?;
                robot.set_effort(node, effort);
                return Ok(node);
            }
            let is_taken = joint_name == name || self.model.body_id_by_name(&joint_name).is_some();
            let node_name = if is_taken { format!("{joint_name}_joint") } else { joint_name.clone() };
            parent = robot.add(parent, &node_name, parent_from_body * DAffine3::from_translation(anchor), described)?;
            robot.set_effort(parent, effort);
            parent_from_body = DAffine3::from_translation(-anchor);
        }
        robot.add(parent, name, parent_from_body, None)
    }

    fn kind(&self, joint: &Joint) -> JointKind {
        let range = joint.range.filter(|&range| range != [0.0; 2]);
        let range = range.filter(|_| joint.limited.resolve(self.model.compiler.autolimits, true));
        match joint.type_ {
            JointType::Free => JointKind::Free,
            JointType::Ball => {
                // The library converts only a hinge's degrees.
                let unit = if self.model.compiler.angle_is_degree { 1_f64.to_radians() } else { 1.0 };
                JointKind::Ball(range.map_or(f64::INFINITY, |[_, most]| most.abs() * unit))
            }
            JointType::Hinge | JointType::Slide => JointKind::Scalar(ScalarJoint {
                slides: joint.type_ == JointType::Slide,
                axis: DVec3::from_array(joint.axis),
                limits: range.unwrap_or(UNLIMITED),
                drawn: joint.ref_,
                mimic: self.mimic(joint),
            }),
        }
    }

    /// MuJoCo's polynomial relates the two joints' distances from their `ref` values.
    fn mimic(&self, joint: &Joint) -> Option<Mimic> {
        self.model.equality.iter().find_map(|constraint| {
            let Equality::Joint(it) = constraint else { return None };
            let [constant, factor, higher @ ..] = it.polycoef;
            if !it.common.active || joint.name.as_ref() != Some(&it.joint1) || higher != [0.0; 3] {
                return None;
            }
            let leader = it.joint2.clone()?;
            let (body, index) = self.model.joint_by_name(&leader)?;
            let offset = joint.ref_ + constant - factor * self.model.bodies[body].body.joints[index].ref_;
            Some(Mimic { leader, offset, factor })
        })
    }

    /// A body's stated mass, or else its geoms'. A geom that cannot be read has none.
    fn inertials(&mut self, files: &mut Files, body: &Body) -> Vec<Inertial> {
        let compiler = &self.model.compiler;
        match (&body.inertial, &compiler.inertia_from_geom) {
            (Some(stated), InertiaFromGeom::Auto | InertiaFromGeom::False) => {
                let tensor = match stated.inertia {
                    InertiaSpec::Diagonal([xx, yy, zz]) => [xx, yy, zz, 0.0, 0.0, 0.0],
                    InertiaSpec::Full(tensor) => tensor,
                };
                return vec![Inertial::new(stated.mass, tensor).placed(&placement(&stated.pose))];
            }
            (None, InertiaFromGeom::False) => return Vec::new(),
            _ => {}
        }
        let mut inertials = Vec::new();
        for geom in body.geoms.iter().filter(|geom| geom.mass.or(geom.density) != Some(0.0)) {
            let Ok(Some(visual)) = self.visual(files, geom) else { continue };
            let solids = self.visuals.solids(files, &visual);
            let volume: f64 = solids.iter().map(|solid| solid.mass).sum();
            let density = geom.density.unwrap_or(compiler.inertia_density);
            let mass = geom.mass.unwrap_or(density * visual.shape.volume().unwrap_or(volume));
            inertials.extend(solids.into_iter().map(|solid| solid.times(mass / volume)));
        }
        inertials
    }

    /// What MuJoCo shows of a body, each shape once; or its hidden shapes, if a mesh of those cannot be had.
    fn shapes(&mut self, files: &Files, body: &Body) -> Result<Vec<Visual>, Diagnostic> {
        let mut shapes: Vec<Visual> = Vec::new();
        let mut lacks_a_mesh = false;
        for is_shown in [true, false] {
            let needs_hidden = lacks_a_mesh && shapes.is_empty();
            if !is_shown && !needs_hidden {
                break;
            }
            for geom in body.geoms.iter().filter(|geom| (geom.group <= LAST_SHOWN_GROUP) == is_shown) {
                let Some(visual) = self.visual(files, geom)? else {
                    lacks_a_mesh |= geom.mesh.is_some();
                    continue;
                };
                let is_same =
                    |other: &Visual| other.shape == visual.shape && other.link_from_shape == visual.link_from_shape;
                if visual.color.is_none_or(|color| color[3] > 0.0) && !shapes.iter().any(is_same) {
                    shapes.push(visual);
                }
            }
        }
        Ok(shapes)
    }

    fn visual(&mut self, files: &Files, geom: &Geom) -> Result<Option<Visual>, Diagnostic> {
        let mut link_from_shape = placement(&geom.pose);
        let mut half = DVec3::from_array(geom.size);
        let mut length = 2.0 * half.y;
        if let Some([ax, ay, az, bx, by, bz]) = geom.fromto {
            let [from, to] = [DVec3::new(ax, ay, az), DVec3::new(bx, by, bz)];
            let along = DQuat::from_rotation_arc(DVec3::Z, (to - from).normalize_or(DVec3::Z));
            link_from_shape = DAffine3::from_rotation_translation(along, from.midpoint(to));
            length = from.distance(to);
            half = DVec3::new(half.x, half.x, 0.5 * length);
        }
        let shape = match (geom.type_, &geom.mesh) {
            (_, Some(name)) => {
                let unknown = || Diagnostic::error(format!("there is no mesh asset \"{name}\""));
                let mesh = self.model.assets.mesh(name).ok_or_else(unknown)?;
                link_from_shape *=
                    DAffine3::from_scale(DVec3::from_array(mesh.scale)) * placement(&mesh.refpose).inverse();
                self.mesh(files, mesh)?
            }
            (GeomType::Sphere, _) => Some(Shape::Ellipsoid(DVec3::splat(half.x))),
            (GeomType::Ellipsoid, _) => Some(Shape::Ellipsoid(half)),
            (GeomType::Box, _) => Some(Shape::Box(2.0 * half)),
            (GeomType::Cylinder, _) => Some(Shape::Cylinder { radius: half.x, length }),
            (GeomType::Capsule, _) => Some(Shape::Capsule { radius: half.x, length }),
            // A plane is the floor, which staging supplies.
            (GeomType::Plane, _) => None,
            (GeomType::Hfield | GeomType::Sdf | GeomType::Mesh, _) => {
                self.visuals.mesh(Err(Diagnostic::error("height fields and signed distance fields are not read")))
            }
        };
        let material = geom.material.as_ref().and_then(|name| self.model.assets.material(name));
        let color = geom.rgba.or(material.and_then(|material| material.rgba));
        Ok(shape.filter(|shape| !shape.is_empty()).map(|shape| Visual { shape, link_from_shape, color }))
    }

    fn mesh(&mut self, files: &Files, mesh: &mjcf_rs::assets::Mesh) -> Result<Option<Shape>, Diagnostic> {
        if let Some(relative) = self.model.resolve_mesh_file(mesh, Path::new("")) {
            // Beside the main file, or else beside one that it includes.
            let relative = relative.to_string_lossy();
            let mut found = files.resolve(&self.paths[0], &relative);
            for path in &self.paths[1..] {
                found = found.or_else(|fault| files.resolve(path, &relative).map_err(|_| fault));
            }
            return Ok(self.visuals.mesh(found));
        }
        let name = mesh.name.as_deref().unwrap_or_default();
        let Some((vertices, faces)) = mesh.inline_vertices.as_ref().zip(mesh.inline_faces.clone()) else {
            return Ok(self.visuals.mesh(Err(Diagnostic::error(format!("\"{name}\" has neither a file nor faces")))));
        };
        let positions = vertices.as_chunks().0.iter().map(|&vertex| DVec3::from_array(vertex).as_vec3()).collect();
        let geometry = Geometry { indices: faces, positions, ..Geometry::default() };
        geometry.validate().map_err(|cause| Diagnostic::error(format!("in the mesh \"{name}\", {cause}")))?;
        Ok(Some(Shape::Inline(Arc::new(geometry))))
    }
}

fn placement(pose: &mjcf_rs::Pose) -> DAffine3 {
    let rotation = DQuat::from_array(pose.rotation.to_array());
    DAffine3::from_rotation_translation(rotation, DVec3::from_array(pose.translation.to_array()))
}
