//! Writes a skeleton and its motion as BVH, with rotations in the order Z, X, Y.

use std::collections::HashSet;
use std::fmt::Write;

use glam::{DVec3, EulerRot, Quat, Vec3};

/// One joint, which is not turned in the rest pose.
pub struct BvhJoint<'a> {
    pub name: &'a str,
    /// Joints come depth first, from one root.
    pub parent: Option<usize>,
    pub offset: Vec3,
    /// One for each frame.
    pub rotations: &'a [Quat],
    /// One for each frame, replacing the offset; or none.
    pub translations: &'a [Vec3],
}

/// The text, and the names that had to change to become distinct single words.
pub fn write<'a>(joints: &[BvhJoint<'a>], rate: f64) -> (String, Vec<&'a str>) {
    let mut text = "HIERARCHY\n".to_owned();
    let mut open = Vec::new();
    let mut moving = Vec::new();
    let mut taken = HashSet::new();
    let mut renamed = Vec::new();
    let line = |text: &mut String, depth: usize, line: &str| text.extend([&"\t".repeat(depth.min(32)), line, "\n"]);
    let offset = |offset: Vec3| format!("OFFSET {} {} {}", offset.x, offset.y, offset.z);
    for (index, joint) in joints.iter().enumerate() {
        let next_parent = joints.get(index + 1).and_then(|next| next.parent);
        let depth = open.len();
        let is_leaf = next_parent != Some(index);
        let end_site = |text: &mut String, depth: usize, at: Vec3| {
            [(0, "End Site"), (0, "{"), (1, &offset(at)), (0, "}")]
                .into_iter()
                .for_each(|(more, words)| line(text, depth + more, words));
        };
        let is_tip = joint.parent.is_some_and(|parent| joint.name.strip_prefix(joints[parent].name) == Some("_End"));
        if is_leaf && is_tip && joint.translations.is_empty() {
            end_site(&mut text, depth, joint.offset);
        } else {
            let mut name = joint.name.replace(|c: char| c.is_whitespace() || c.is_control() || "{}".contains(c), "_");
            while name.is_empty() || !taken.insert(name.clone()) {
                name = format!("{}_{index}", if name.is_empty() { "joint" } else { &name });
            }
            renamed.extend((name != joint.name).then_some(joint.name));
            let positions = if joint.translations.is_empty() { "3" } else { "6 Xposition Yposition Zposition" };
            line(&mut text, depth, &format!("{} {name}", if depth == 0 { "ROOT" } else { "JOINT" }));
            line(&mut text, depth, "{");
            // Some programs add the root's offset to its position and some do not; they agree on zero.
            line(&mut text, depth + 1, &offset(if depth == 0 { Vec3::ZERO } else { joint.offset }));
            line(&mut text, depth + 1, &format!("CHANNELS {positions} Zrotation Xrotation Yrotation"));
            if is_leaf {
                end_site(&mut text, depth + 1, tip(joints, joint));
            }
            open.push(index);
            moving.push((joint, DVec3::ZERO));
        }
        while open.last().is_some() && open.last().copied() != next_parent {
            open.pop();
            line(&mut text, open.len(), "}");
        }
    }
    let frames = joints[0].rotations.len();
    let _ = writeln!(text, "MOTION\nFrames: {frames}\nFrame Time: {:.9}", 1.0 / rate);
    for frame in 0..frames {
        for (joint, angles) in &mut moving {
            *angles = euler_near(joint.rotations[frame], *angles);
            let _ = joint.translations.get(frame).map(|at| write!(text, "{} {} {} ", at.x, at.y, at.z));
            let _ = write!(text, "{:.4} {:.4} {:.4} ", angles.x, angles.y, angles.z);
        }
        text.pop();
        text.push('\n');
    }
    (text, renamed)
}

/// Every branch must end in a site. It goes on a little way: level from a toe or an ankle, and upwards from a head.
fn tip(joints: &[BvhJoint], leaf: &BvhJoint) -> Vec3 {
    let above = leaf.parent.map_or(Vec3::ZERO, |parent| joints[parent].offset);
    let size = leaf.offset.length();
    let axis = leaf.offset.abs().max_position();
    let along = Vec3::AXES[axis] * leaf.offset[axis].signum();
    let mentions = |joint: &BvhJoint, words: &[&str]| words.iter().any(|word| joint.name.to_lowercase().contains(word));
    let is_foot = |joint: &BvhJoint| mentions(joint, &["foot", "ankle"]);
    if along == Vec3::NEG_Y && is_foot(leaf) {
        // The left ankle of a body that faces +Z lies at +X.
        let chain = std::iter::successors(Some(leaf), |joint| Some(&joints[joint.parent?]));
        let x: f32 = chain.filter(|joint| joint.parent.is_some()).map(|joint| joint.offset.x).sum();
        let name = leaf.name.to_lowercase();
        let is_left = name.starts_with('l') || name.contains("left") || name.ends_with('l');
        return Vec3::Z * 0.3 * size * if is_left == (x > 0.0) { 1.0 } else { -1.0 };
    }
    // Readers take a site for the next joint. The offset of a foot that hangs from the root says nothing of its toes, and
    // a shin with no foot is about as long as its thigh.
    if is_foot(leaf) && !leaf.parent.is_some_and(|parent| is_foot(&joints[parent])) {
        return Vec3::ZERO;
    } else if mentions(leaf, &["leg", "shin", "calf", "knee"]) {
        return along * size;
    }
    along
        * if size > above.length() * 0.6 && axis != 1 {
            0.35 * size
        } else {
            size.min(above.length()) * if axis == 1 { 1.0 } else { 0.4 }
        }
}

/// Degrees about Z, X and Y: of all the triples for a rotation, the nearest to the last frame's, so that
/// programs which interpolate angles see no jump.
fn euler_near(rotation: Quat, last: DVec3) -> DVec3 {
    let first = DVec3::from(rotation.as_dquat().normalize().to_euler(EulerRot::ZXY)).map(f64::to_degrees);
    let second = DVec3::new(first.x + 180.0, 180.0 - first.y, first.z + 180.0);
    let [first, second] = [first, second].map(|angles| angles + ((last - angles) / 360.0).round() * 360.0);
    if first.distance(last) <= second.distance(last) { first } else { second }
}
