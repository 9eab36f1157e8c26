//! Reading samples from memory, and posing what was read.

use std::path::Path;

use gambol_formats::Files;
use gambol_scene::deform::{Deformation, extend_palette};
use gambol_scene::{Diagnostic, Hierarchy, Pose, Scene};
use glam::Vec3;

/// The scene and its warnings, as text.
pub fn parse(name: &str, bytes: impl AsRef<[u8]>) -> Result<(Scene, String), Diagnostic> {
    let mut files = Files::confined_to([]);
    let scene = gambol_formats::parse_model(&mut files, Path::new(name), bytes.as_ref())?;
    Ok((scene, files.take_messages().iter().map(ToString::to_string).collect()))
}

fn posed(scene: &Scene, time: f64) -> (Hierarchy, Pose) {
    let hierarchy = Hierarchy::new(&scene.graph);
    let mut pose = hierarchy.rest_pose(&scene.graph);
    scene.clips.iter().take(1).for_each(|clip| hierarchy.bind(clip).sample(time, &mut pose));
    hierarchy.update(&mut pose);
    (hierarchy, pose)
}

pub fn position(scene: &Scene, name: &str, time: f64) -> Vec3 {
    let (_, pose) = posed(scene, time);
    pose.worlds[scene.graph.iter().position(|(_, node)| node.name == name).unwrap()].translation.into()
}

/// Every vertex in the world, with the first clip at a time.
pub fn vertices(scene: &Scene, time: f64) -> Vec<Vec3> {
    let ((hierarchy, pose), mut all) = (posed(scene, time), Vec::new());
    for (index, (_, node)) in scene.graph.iter().enumerate() {
        let (Some(model), mut palette) = (&node.model, Vec::new()) else { continue };
        node.skin.iter().for_each(|skin| extend_palette(&mut palette, skin, &hierarchy, &pose));
        model.for_each_part(&pose.worlds[index], &mut |part, &world| {
            let weights = &pose.weights[hierarchy.weights(index)];
            all.extend(
                Deformation { palette: &palette, weights, ..Deformation::rigid(world) }.positions(&part.geometry),
            );
        });
    }
    all
}
