//! Ray queries against brute force in double precision.

use std::sync::Arc;

use gambol_scene::deform::Deformation;
use gambol_scene::expr::random;
use gambol_scene::rays::{Ray, RayCache};
use gambol_scene::{Instance, Material, Model, shapes};
use glam::{Affine3A, DMat3, Quat, Vec3};

fn scatter(seed: u32, index: u32) -> Vec3 {
    Vec3::from_array([0, 1, 2].map(|axis| 2.0 * random(seed, [index, axis]) - 1.0))
}

fn placement(seed: u32, index: u32) -> Affine3A {
    let turn = Quat::from_scaled_axis(scatter(seed, index) * 3.0);
    let scale = (scatter(seed + 1, index) * 0.4 + 1.0) * if index.is_multiple_of(3) { -1.0 } else { 1.0 };
    Affine3A::from_scale_rotation_translation(scale, turn, scatter(seed + 2, index) * 3.0)
}

#[test]
fn nested_mirrored_and_flattened_instances_match_brute_force() {
    let ring = Arc::new(Model::single(shapes::torus(0.6, 0.25, 8).unwrap(), Material::default()));
    let copies = (0..5).map(|k| Instance { parent_from_model: placement(10, k), model: ring.clone() });
    let cluster = Arc::new(Model::new("", ring.parts().to_vec(), copies.collect()));
    let mut worlds: Vec<Affine3A> = (0..7).map(|k| placement(20, k)).collect();
    worlds.push(Affine3A::from_scale(Vec3::new(1.0, 0.0, 1.0)));
    let scene =
        RayCache::default().scene(worlds.iter().enumerate().map(|(id, &at)| (id, &cluster, Deformation::rigid(at))));
    let mut triangles = Vec::new();
    for (id, world) in worlds.iter().enumerate().filter(|&(id, _)| id != 2) {
        cluster.for_each_part(world, &mut |part, world| {
            let corner = |k: u32| world.transform_point3(part.geometry.positions[k as usize]).as_dvec3();
            triangles.extend(part.geometry.triangles().iter().map(|triangle| (id, triangle.map(corner))));
        });
    }
    let mut hits = 0;
    for k in 0..500 {
        let ray = Ray { near: 0.1, ..Ray::new(scatter(30, k) * 6.0, scatter(31, k) * 2.0 - scatter(30, k) * 6.0) };
        let solved = triangles.iter().filter_map(|&(id, [a, b, c])| {
            let x = DMat3::from_cols(b - a, c - a, -ray.direction.as_dvec3()).inverse() * (ray.origin.as_dvec3() - a);
            (x.x >= 0.0 && x.y >= 0.0 && x.x + x.y <= 1.0 && x.z >= 0.1).then_some((x.z, id))
        });
        let expected = solved.min_by(|a, b| a.0.total_cmp(&b.0));
        let hit = scene.nearest(&ray, |hit| hit.id != 2);
        assert_eq!(hit.map(|hit| hit.id), expected.map(|(_, id)| id));
        assert_eq!(scene.any(&ray, |hit| hit.id != 2), expected.is_some());
        if let (Some(hit), Some((distance, _))) = (hit, expected) {
            let position = hit.world_from_mesh.transform_point3(hit.interpolate(&hit.part.geometry.positions));
            assert!(position.distance(ray.at(distance as f32)) < 1e-3 && (hit.distance - distance as f32).abs() < 1e-4);
            hits += 1;
        }
    }
    assert!((100..500).contains(&hits), "{hits}");
}

#[test]
fn no_ray_escapes_a_solid_through_a_vertex_or_an_edge() {
    for solid in [shapes::sphere(1.0, 32).unwrap(), shapes::cuboid(Vec3::ONE, 0.0).unwrap()] {
        let model = Arc::new(Model::single(solid.clone(), Material::default()));
        let scene = RayCache::default().scene([(0, &model, Deformation::rigid(Affine3A::IDENTITY))]);
        for triangle in solid.triangles() {
            let [a, b, c] = triangle.map(|corner| solid.positions[corner as usize]);
            for (target, origin) in
                [a, a.midpoint(b), a.midpoint(c)].into_iter().flat_map(|p| [(p, Vec3::ZERO), (p, c * 0.3)])
            {
                let hit = scene.nearest(&Ray::new(origin, target - origin), |_| true).expect("a leak");
                assert!((hit.distance - 1.0).abs() < 1e-5 && hit.face_normal().dot(target) > 0.0);
            }
        }
    }
}
