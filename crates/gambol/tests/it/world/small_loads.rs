//! Things that are smaller than the edges of the cloth that they lie on.

use super::{place, played};

#[test]
fn small_things_come_to_rest_on_a_coarse_net() {
    let net = "plane 2 segments=16 y=1 { cloth { pin \"abs(x) > 0.99 or abs(z) > 0.99\"; }; }";
    for thing in [
        "box 0.04 name=it z=-0.4 y=1.05 { body; }",
        "sphere radius=0.02 name=it z=-0.4 y=1.05 { body; }",
        "sphere radius=0.02 name=it z=-0.4 y=1.05 { grain; }",
        "figure it z=-0.4 y=1.05 { box 0.04; }",
        "figure it z=-0.4 y=1.05 { box 0.04; }; box 0.04 z=0.4 y=1.05 { body; }",
    ] {
        let times: [f64; 30] = std::array::from_fn(|tick| 5.0 + tick as f64 / 60.0);
        let path = played(&format!("{net}; {thing}"), times).map(|nodes| place(&nodes, "it"));
        let fastest = path.windows(2).map(|pair| 60.0 * pair[0].distance(pair[1])).fold(0.0, f32::max);
        assert!(fastest < 0.02 && (0.9..1.05).contains(&path[0].y), "{thing}: {fastest} m/s at {}", path[0]);
    }
}
