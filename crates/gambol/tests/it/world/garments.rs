//! Cloth that is part of a skinned character.

use gambol::{Bake, Scene};
use glam::Vec3;

use super::parsed;

/// A pillar that runs 3 m and stops, wearing a flared skirt on the same skin.
const WEARER: &str = "timeline seconds=2; skin { translate x=\"3 * smoothstep(0, 1, t)\"
        cylinder name=body radius=0.2 height=1.6 y=0.8 segments=24
        surface name=skirt u=\"0 tau\" columns=20 rows=5 { point \"(0.22 + 0.4 * v) * sin(u)\" \"1 - 0.4 * v\" \"(0.22 + 0.4 * v) * cos(u)\"; }
        joint hips y=0.9 { joint chest y=0.6; }
    }
    node skirt { cloth bend=0.01; }";

/// Each vertex of the skirt at the start and at the end, about the wearer's axis.
fn skirt(scene: &Scene) -> [Vec<Vec3>; 2] {
    let stage = scene.compile().unwrap();
    let mut player = stage.player().unwrap();
    let body = parsed("skin { cylinder radius=0.2 height=1.6 y=0.8 segments=24; joint y=0.9 { joint y=0.6; }; }");
    let body = body.compile().unwrap().player().unwrap().vertices().len();
    [(0.0, 0.0), (2.0, 3.0)].map(|(time, x)| {
        player.seek(time).unwrap();
        player.vertices()[body..].iter().map(|point| Vec3::from(point.to_array()) - Vec3::X * x).collect()
    })
}

#[test]
fn a_skinned_skirt_keeps_its_waist_and_hangs_outside_its_wearer() {
    let [start, end] = skirt(&parsed(WEARER));
    for (start, end) in start.iter().zip(&end) {
        assert!(start.y < 0.99 || start.distance(*end) < 1e-4, "the waist slipped to {end}");
        assert!(end.with_y(0.0).length() > 0.2, "{end} is in the body");
    }
    // Its slant is 0.57 m, and it started 0.4 m below the waist.
    let lowest = end.iter().map(|point| point.y).fold(f32::MAX, f32::min);
    assert!((0.42..0.5).contains(&lowest), "{lowest}");
}

#[test]
fn a_bake_keeps_the_wearers_skin_and_the_skirts_shape() {
    let scene = parsed(WEARER);
    let folder = tempfile::tempdir().unwrap();
    Bake::new().write(&scene, folder.path().join("out.glb")).unwrap();
    let baked = Scene::open(folder.path().join("out.glb")).unwrap();
    let ([_, ours], [_, theirs]) = (skirt(&scene), skirt(&baked));
    assert!(ours.iter().zip(&theirs).all(|(a, b)| a.distance(*b) < 0.01));
    assert_eq!(baked.summary().skins, 1);
}

#[test]
fn a_material_that_is_not_there_is_an_error_that_lists_those_that_are() {
    let text = "gambol 1; import \"hero.glb\" { cloth material=velvet; }";
    let error = gambol::OpenOptions::new().folder(crate::corpus::sample("")).parse(text).unwrap_err();
    assert!(
        error.messages()[0].text().contains("velvet")
            && error.messages()[0].help().unwrap().contains("the materials are")
    );
}

#[test]
fn a_rigid_cape_on_a_joint_hangs_by_its_top_and_goes_with_the_joint() {
    let cape = "material velvet color=red; joint x=t y=2 { plane 1 segments=6 material=velvet { rotate x=90; }; }";
    let stage = parsed(&format!("group {{ {cape}; cloth material=velvet; }}")).compile().unwrap();
    let mut player = stage.player().unwrap();
    player.seek(1.5).unwrap();
    let top = player.vertices().into_iter().filter(|point| point.y > 2.499).map(|point| point.x);
    assert!((top.fold(f32::MIN, f32::max) - 2.0).abs() < 1e-3);
}
