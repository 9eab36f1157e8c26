//! The controllers of the examples, against published figures and closed forms.

use super::*;

fn is_walking(states: &[FigureState]) -> bool {
    let (first, last) = (states[0].center_of_mass(), states[states.len() - 1].center_of_mass());
    let upright = |state: &FigureState| state.controller() == Some("walk") && state.center_of_mass().y > 0.85;
    states.iter().all(upright) && last.x - first.x > 0.5 * states.len() as f32 / 60.0
}

#[test]
fn the_walker_survives_a_shove_is_knocked_flat_and_walks_again() {
    for blow in [1100.0, -1100.0] {
        let stage = staged("walker", &[("blow", blow)]);
        let states = watch(&stage, stage.duration());
        assert_near(states[0].mass(), 90.0, 1e-9);
        assert!(is_walking(&states[..390]));
        assert!(states.iter().any(|state| state.center_of_mass().y < 0.2));
        assert!(is_walking(&states[states.len() - 120..]));
        assert!(
            states
                .iter()
                .flat_map(FigureState::torques)
                .all(|(name, torque)| !name.starts_with("pelvis") && torque.abs() <= 300.001)
        );
    }
}

/// At how many of ten phases, spread evenly over two steps, the walker survives a push of 0.1 s.
fn pushes_survived(force: f64) -> usize {
    let calm = watch(&staged("walker", &[("nudge", 0.0), ("blow", 0.0)]), 10.0);
    let landings: Vec<usize> =
        (240..600).filter(|&k| calm[k].state() == Some("lift") && calm[k - 1].state() != Some("lift")).collect();
    let stride = (landings[8] - landings[0]) as f64 / 4.0 / 60.0;
    let survives = |&phase: &u32| {
        let settings = [("nudge", force), ("nudge_at", 4.0 + stride * f64::from(phase) / 10.0), ("blow", 0.0)];
        let states = watch(&staged("walker", &settings), 14.0);
        states.iter().all(|state| state.controller() == Some("walk")) && is_walking(&states[720..])
    };
    (0..10).filter(survives).count()
}

#[test]
fn the_walker_survives_simbicons_pushes_at_every_phase() {
    assert_eq!([pushes_survived(600.0), pushes_survived(-500.0)], [10, 10]);
}

#[test]
#[ignore = "slow"]
fn the_walkers_limit_is_past_simbicons() {
    for (sign, published) in [(1.0, 600.0), (-1.0, 500.0)] {
        let forces = (0..30).map(|k| published + 50.0 * f64::from(k));
        let most = forces.take_while(|force| pushes_survived(sign * force) == 10).last().unwrap();
        println!("the walker survives {} N at ten phases out of ten", sign * most);
        assert!(most > published);
    }
}

/// Of some seeded blows that lay the walker flat: how many left it prone, and after how many it walked on.
fn knockdowns(count: usize) -> (usize, usize) {
    let mut seed = 7_u32;
    let mut random = || {
        seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        f64::from(seed >> 8) / f64::from(1 << 24)
    };
    let outcomes = std::iter::repeat_with(|| {
        let blow = (1200.0 + 1300.0 * random()) * (random() - 0.5).signum();
        let at = 1.0 + 2.0 * random();
        watch(&staged("walker", &[("nudge", 0.0), ("blow", blow), ("blow_at", at)]), at + 20.0)
    });
    let flattened = outcomes.filter(|states| states.iter().any(|state| state.center_of_mass().y < 0.25)).take(count);
    flattened.fold((0, 0), |(prone, recovered), states| {
        let was_prone = states.iter().any(|state| state.controller() == Some("prone"));
        (prone + usize::from(was_prone), recovered + usize::from(is_walking(&states[states.len() - 120..])))
    })
}

#[test]
#[ignore = "slow"]
fn the_walker_walks_on_after_most_of_a_hundred_knockdowns() {
    let (prone, recovered) = knockdowns(100);
    println!("of 100 knockdowns, {prone} left the walker prone, and it walked on after {recovered}");
    assert!(recovered >= 90 && (25..=75).contains(&prone));
}

#[test]
fn a_mass_on_a_spring_stands_for_the_closed_form_time() {
    let text = r#"timeline ticks=1000
        figure body y=1 mass=80 velocity="0 -2 0" rate=20000 {
            slide y; box 0.3
            link foot y=-0.95 mass=0.001 spring=20000 { slide y; sphere radius=0.05; }
        }"#;
    let stage = parsed(&format!("{text}\n{FLOOR}")).unwrap().compile().unwrap();
    let mut player = stage.player().unwrap();
    let stands = |&tick: &u32| player.seek(f64::from(tick) / 1000.0).is_ok() && player.figures()[0].load() > 0.0;
    assert_near((1..400).filter(stands).count() as f64 / 1000.0, 0.2367, 0.002);
}

fn takeoffs(states: &[FigureState]) -> Vec<&FigureState> {
    states.windows(2).filter(|pair| pair[0].load() > 0.0 && pair[1].load() == 0.0).map(|pair| &pair[1]).collect()
}

#[test]
fn the_hopper_holds_its_speed_for_a_hundred_hops() {
    let states = watch(&staged("hopper", &[]), 80.0);
    assert!(takeoffs(&states[300..]).len() >= 100);
    for span in states[300..].chunks_exact(300) {
        assert_near((span[299].center_of_mass().x - span[0].center_of_mass().x) / 5.0, 1.5, 0.15);
    }
}

#[test]
fn the_runner_flies_between_its_steps() {
    let states = watch(&staged("runner", &[]), 20.0);
    let airborne = states.iter().filter(|state| state.load() == 0.0).count();
    assert!(states.iter().all(|state| state.center_of_mass().y > 0.8) && states[1200].center_of_mass().x > 50.0);
    assert!(airborne > states.len() / 5 && takeoffs(&states).len() > 40);
}

#[test]
fn the_free_biped_walks_for_a_minute() {
    assert!(is_walking(&watch(&staged("walker-3d", &[]), 60.0)));
}

#[test]
fn the_blind_toy_keeps_walking() {
    let moved = travel(&staged("wind-up-toy", &[]), 8.0);
    assert!(moved.length() > 0.3 && moved.y.abs() < 0.01);
}
