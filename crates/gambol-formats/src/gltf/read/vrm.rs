//! The humanoid bones and facial expressions that VRM 0.x, VRM 1.0 and VRM animation (`.vrma`) files declare.
//!
//! All are stored on the nodes under their names in VRM 1.0. A broken entry is a warning and no error, since
//! the model is whole without it.

use std::collections::BTreeMap;
use std::sync::Arc;

use gambol_scene::{Diagnostic, MorphBind, Role};

use super::json::{Json, Result};
use super::nodes::Tree;

/// The names that VRM 1.0 changed. The thumb's segments moved one along, so the order matters.
const RENAMED_BONES: [(&str, &str); 2] = [("ThumbProximal", "ThumbMetacarpal"), ("ThumbIntermediate", "ThumbProximal")];
const RENAMED_EXPRESSIONS: [(&str, &str); 10] = [
    ("joy", "happy"),
    ("sorrow", "sad"),
    ("fun", "relaxed"),
    ("a", "aa"),
    ("i", "ih"),
    ("u", "ou"),
    ("e", "ee"),
    ("o", "oh"),
    ("blink_l", "blinkLeft"),
    ("blink_r", "blinkRight"),
];

/// Roles by the index of the node in the file.
#[derive(Default)]
struct Roles(BTreeMap<usize, Role>);

pub fn read(root: Json, tree: &mut Tree, warnings: &mut Vec<Diagnostic>) {
    let mut roles = Roles::default();
    if let Err(fault) = roles.read(root) {
        let message = format!("the VRM bones and expressions are only partly read: {}", fault.message());
        warnings.push(Diagnostic::warning(message).at("extensions"));
    }
    for (index, role) in roles.0 {
        if let Some(id) = tree.ids[index] {
            // An animation has no skin to say which of its nodes are joints.
            tree.graph[id].is_joint |= matches!(role, Role::Bone(_));
            tree.graph[id].role = Some(Arc::new(role));
        }
    }
}

impl Roles {
    fn read(&mut self, root: Json) -> Result<()> {
        if let Some(vrm) = root.extension("VRMC_vrm").or(root.extension("VRMC_vrm_animation")) {
            for (name, bone) in vrm.get("humanoid").iter().flat_map(|humanoid| humanoid.members("humanBones")) {
                self.bone(name.to_owned(), bone)?;
            }
            if let Some(expressions) = vrm.get("expressions") {
                for (name, expression) in expressions.members("preset").chain(expressions.members("custom")) {
                    self.expression(name, expression)?;
                }
            }
        } else if let Some(vrm) = root.extension("VRM") {
            if let Some(humanoid) = vrm.get("humanoid") {
                humanoid.list("humanBones")?.try_for_each(|bone| self.old_bone(bone))?;
            }
            if let Some(master) = vrm.get("blendShapeMaster") {
                master.list("blendShapeGroups")?.try_for_each(|group| self.old_expression(group))?;
            }
        }
        Ok(())
    }

    fn bone(&mut self, name: String, bone: Json) -> Result<()> {
        self.0.insert(bone.need("node")?.follow("nodes")?.0, Role::Bone(name));
        Ok(())
    }

    fn old_bone(&mut self, bone: Json) -> Result<()> {
        // Exporters write -1 for a bone that the avatar lacks.
        if bone.number_or("node", -1.0)? < 0.0 {
            return Ok(());
        }
        let mut name = bone.need("bone")?.text()?.to_owned();
        for (old, new) in RENAMED_BONES {
            name = name.replace(old, new);
        }
        self.bone(name, bone)
    }

    /// An animation gives an expression a node; an avatar binds it to morph targets.
    fn expression(&mut self, name: &str, expression: Json) -> Result<()> {
        if let Some(node) = expression.get("node") {
            self.0.insert(node.follow("nodes")?.0, Role::Expression(name.to_owned()));
        }
        for bind in expression.list("morphTargetBinds")? {
            let morph = bind.need("index")?.whole()?;
            let weight = bind.number_or("weight", 1.0)?;
            self.bind(bind.need("node")?.follow("nodes")?.0, MorphBind { expression: name.to_owned(), morph, weight });
        }
        Ok(())
    }

    /// VRM 0.x binds to a mesh and not to a node, and gives weights in percent.
    fn old_expression(&mut self, group: Json) -> Result<()> {
        let name = match group.text_or("presetName", "unknown")? {
            "unknown" | "" => group.text_or("name", "")?,
            preset => RENAMED_EXPRESSIONS.iter().find(|names| names.0 == preset).map_or(preset, |names| names.1),
        };
        for bind in group.list("binds")? {
            let mesh = bind.need("mesh")?.whole()?;
            let morph = bind.need("index")?.whole()?;
            let weight = bind.number_or("weight", 100.0)? / 100.0;
            let shows_it = |node: Json| node.get("mesh").is_some_and(|own| own.whole().ok() == Some(mesh));
            if let Some(node) = group.root().list("nodes")?.position(shows_it) {
                self.bind(node, MorphBind { expression: name.to_owned(), morph, weight });
            }
        }
        Ok(())
    }

    fn bind(&mut self, node: usize, bind: MorphBind) {
        if let Role::Face(binds) = self.0.entry(node).or_insert(Role::Face(Vec::new())) {
            binds.push(bind);
        }
    }
}
