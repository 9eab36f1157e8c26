//! What the glTF writer has to work around, checked by reading its output back.

use std::collections::BTreeMap;
use std::sync::Arc;

use gambol_formats::gltf::{Container, encode};
use gambol_scene::{Aabb, Fog, Instance, Local, Material, Model, Node, Scene, Shading, shapes};
use glam::{Affine3A, Vec3};

use crate::samples::{parse, vertices};

fn brick(material: Material) -> Arc<Model> {
    Arc::new(Model::single(shapes::cuboid(Vec3::ONE, 0.0).unwrap(), material))
}

fn row(model: &Arc<Model>, count: usize, step: Vec3) -> Arc<Model> {
    let place = |k| Instance { parent_from_model: Affine3A::from_translation(step * k as f32), model: model.clone() };
    Arc::new(Model::new("row", Vec::new(), (0..count).map(place).collect()))
}

fn alone(model: Arc<Model>, local: Local) -> Scene {
    let mut scene = Scene::default();
    scene.graph.add(None, Node { local, model: Some(model), ..Node::named("thing") });
    scene
}

/// The scene read back, the file's size, and the writer's warnings.
fn round_trip(scene: &Scene, container: Container) -> (Scene, usize, String) {
    let baked = encode(scene, &BTreeMap::new(), container).unwrap();
    let warnings = baked.warnings.iter().map(ToString::to_string).collect();
    (parse("baked", &baked.bytes).unwrap().0, baked.bytes.len(), warnings)
}

#[test]
fn shear_is_kept_exactly() {
    let sheared = Affine3A::from_scale(Vec3::new(3.0, 1.0, -1.0)) * Affine3A::from_rotation_z(0.7);
    let scene = alone(brick(Material::default()), Local::Matrix(sheared));
    let (read, _, warnings) = round_trip(&scene, Container::Text);
    assert!(vertices(&scene, 0.0).iter().zip(vertices(&read, 0.0)).all(|(a, b)| a.abs_diff_eq(b, 1e-5)));
    assert_eq!(warnings, "");
}

#[test]
fn very_many_bricks_take_little_space_whether_nested_or_flat() {
    let brick = brick(Material::default());
    let nested = row(&row(&row(&brick, 100, Vec3::X), 100, Vec3::Y), 100, Vec3::Z);
    for (model, corner, most) in [
        (nested, Vec3::splat(99.5), 2_000_000),
        (row(&brick, 60_000, Vec3::X), Vec3::new(59_999.5, 0.5, 0.5), 40 * 60_000),
    ] {
        let (read, size, _) = round_trip(&alone(model.clone(), Local::default()), Container::Glb);
        let placed = read.graph.iter().filter_map(|(id, node)| Some((read.graph.world(id), node.model.as_ref()?)));
        let (bounds, triangles) = placed.fold((Aabb::EMPTY, 0), |sum, (world, model)| {
            (sum.0.union(model.bounds().transformed(&world)), sum.1 + model.primitive_count())
        });
        assert_eq!((bounds.min, bounds.max, triangles), (Vec3::splat(-0.5), corner, model.primitive_count()));
        assert!(size < most, "{size} bytes");
    }
}

#[test]
fn what_gltf_cannot_hold_is_reported() {
    let phong = Material { shading: Shading::Phong { specular: Vec3::ONE, shininess: 30.0 }, ..Material::default() };
    let mut scene = alone(brick(phong), Local::default());
    scene.environment.fog = Some(Fog { color: Vec3::ONE, density: 0.1, start: 0.0 });
    let (read, _, warnings) = round_trip(&scene, Container::Glb);
    assert!(warnings.contains("Phong") && warnings.contains("fog"), "{warnings}");
    let material = &read.graph.iter().next().unwrap().1.model.as_ref().unwrap().parts()[0].material;
    assert_eq!(material.shading, Shading::MetallicRoughness { metallic: 0.0, roughness: 0.5 });
}
