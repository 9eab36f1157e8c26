//! Spacetime constraints on the examples.

use super::*;

/// The height of the lamp's centre of mass, and of its base, at each frame of its solution.
fn jump(settings: &[(&str, f64)]) -> Vec<[f32; 2]> {
    let stage = staged("lamp", settings);
    assert!(stage.messages()[0].text().contains("converged"), "{:?}", stage.messages());
    let mut player = stage.player().unwrap();
    let at = |frame: u32| {
        player.seek(f64::from(frame) / 40.0).unwrap();
        [player.figures()[0].center_of_mass().y, position(&player, "base").y]
    };
    (0..=80).map(at).collect()
}

#[test]
fn the_lamp_crouches_flies_and_follows_through_unkeyed() {
    let frames = jump(&[]);
    let lowest = |span: &[[f32; 2]]| span.iter().map(|frame| frame[0]).fold(f32::INFINITY, f32::min);
    assert!(lowest(&frames[..32]) < frames[0][0] - 0.03, "it crouches");
    assert!(lowest(&frames[50..]) < frames[50][0] - 0.02, "it gives on landing");
    for three in frames[32..=50].windows(3) {
        assert_near((three[0][0] - 2.0 * three[1][0] + three[2][0]) * 1600.0, -9.81, 0.01);
    }
}

#[test]
#[ignore = "slow"]
fn a_heavier_base_or_a_hurdle_changes_the_jump() {
    let plain = jump(&[]);
    let heavy = jump(&[("base_mass", 2.5)]);
    let hurdled = jump(&[("hurdle", 0.3)]);
    let highest = |frames: &[[f32; 2]]| frames.iter().map(|frame| frame[1]).fold(0.0, f32::max);
    println!(
        "the base rises to {}, {} when heavy, {} over a hurdle",
        highest(&plain),
        highest(&heavy),
        highest(&hurdled)
    );
    assert!(plain.iter().zip(&heavy).any(|(a, b)| (a[1] - b[1]).abs() > 0.02));
    assert!(highest(&hurdled) > highest(&plain).max(0.3) + 0.01);
}

#[test]
fn the_particle_passes_its_waypoints() {
    let stage = staged("waypoints", &[]);
    let mut player = stage.player().unwrap();
    for (time, point) in [(1.2, [1.0, 1.5, -0.6]), (2.8, [3.2, 1.7, 0.0]), (4.0, [4.2, 0.3, 0.0])] {
        player.seek(time).unwrap();
        assert!(position(&player, "particle").distance(point) < 1e-5);
    }
}
