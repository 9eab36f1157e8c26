//! Figures, through the scene language. The slow checks print their figures:
//! `cargo test --release -p gambol --test it figures -- --ignored --nocapture`.

mod faults;
mod gaits;
mod mechanics;
mod muscles;
mod performers;
mod spacetime;
mod training;

use gambol::figures::FigureState;
use gambol::{OpenOptions, Player, Point, Scene, Stage};

const FLOOR: &str = "plane 100 name=floor { solid; }";

fn example(name: &str, settings: &[(&str, f64)]) -> Scene {
    let options =
        settings.iter().fold(OpenOptions::new(), |options, (name, value)| options.set(*name, value.to_string()));
    options.open(format!("{}/../../examples/{name}.kdl", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn staged(name: &str, settings: &[(&str, f64)]) -> Stage {
    example(name, settings).compile().unwrap()
}

fn parsed(text: &str) -> gambol::Result<Scene> {
    Scene::parse(&format!("gambol 1\n{text}"))
}

fn position(player: &Player, name: &str) -> Point {
    player.nodes().find(|node| node.name() == name).unwrap().position()
}

/// The first figure at each tick, from 0 to `seconds`.
fn watch(stage: &Stage, seconds: f64) -> Vec<FigureState> {
    let mut player = stage.player().unwrap();
    let at = |tick: u32| {
        player.seek(f64::from(tick) / 60.0).unwrap();
        player.figures().remove(0)
    };
    (0..=(seconds * 60.0).round() as u32).map(at).collect()
}

/// How far the first figure's centre of mass goes.
fn travel(stage: &Stage, seconds: f64) -> gambol::Vector {
    let mut player = stage.player().unwrap();
    let start = player.figures()[0].center_of_mass();
    player.seek(seconds).unwrap();
    player.figures()[0].center_of_mass() - start
}

#[track_caller]
fn assert_near(found: impl Into<f64>, expected: f64, tolerance: f64) {
    let found = found.into();
    assert!((found - expected).abs() <= tolerance, "{found} is not within {tolerance} of {expected}");
}
