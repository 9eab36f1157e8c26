//! Training: that it learns, repeats itself, resumes, and writes the controller that it scored.

use gambol::figures::{Search, TrainOptions, Training};

use super::*;

const CREATURES: [(&str, f32); 3] = [("trotter", 0.7), ("inchworm", 0.9), ("bounder", 1.0)];

fn crawler(inside: &str) -> Scene {
    let text = format!(
        "figure head y=0.05 density=400 strength=6 stiffness=25 damping=1 rate=120 {{
            root planar; capsule radius=0.05 height=0.4 x=0.15 axis=x
            link tail {{ hinge z min=-10 max=110; capsule radius=0.05 height=0.3 x=-0.1 axis=x; }}
            {inside}
        }}
        {FLOOR}"
    );
    parsed(&text).unwrap()
}

fn finished(mut training: Training) -> Training {
    while !training.is_finished() {
        training.step();
    }
    training
}

#[test]
fn the_written_controller_plays_exactly_as_it_was_scored() {
    let tuned = "parameter bend 20 min=0 max=100; controller { pose tail=\"bend * sin(9 * t)\"; }";
    for (kind, declared, search) in
        [("poses", "", Search::Genetic), ("network", "", Search::Random), ("parameters", tuned, Search::CmaEs)]
    {
        let scene = crawler(&format!(
            "{declared}\ntrain {kind} goal=com.x seconds=2 {{ sensor tail.touch \"head.pitch < -9\"; }}"
        ));
        let training =
            finished(TrainOptions::new().search(search).population(12).generations(5).start(&scene).unwrap());
        let text = training.controller().unwrap().replacen("gambol 1", declared, 1);
        let end = watch(&crawler(&text).compile().unwrap(), 2.0).pop().unwrap();
        assert_eq!(end.center_of_mass().x, training.best_score().unwrap() as f32, "{text}");
    }
}

#[test]
fn scoring_elsewhere_and_resuming_change_nothing() {
    for search in [Search::Random, Search::Genetic, Search::CmaEs] {
        let scene = crawler("train goal=com.x seconds=1");
        let options = TrainOptions::new().search(search).population(8).generations(6);
        let whole = finished(options.start(&scene).unwrap());
        let worker = options.start(&scene).unwrap();
        let mut begun = options.start(&scene).unwrap();
        for _ in 0..3 {
            let scores: Vec<f64> = begun.ask().iter().map(|genome| worker.evaluate(genome).unwrap()).collect();
            begun.tell(&scores).unwrap();
        }
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("out.checkpoint"), begun.checkpoint()).unwrap();
        let mut reported = Vec::new();
        let step = |now: &mut gambol::figures::Training| {
            reported.push(now.generation());
            now.step();
            gambol::Result::Ok(())
        };
        options.start(&scene).unwrap().write_with(folder.path().join("out.kdl"), step).unwrap();
        assert_eq!(reported, [3, 4, 5]);
        assert_eq!(std::fs::read_to_string(folder.path().join("out.kdl")).ok(), whole.controller());
        assert_eq!(std::fs::read_to_string(folder.path().join("out.svg")).unwrap(), whole.curve());
    }
}

#[test]
fn a_checkpoint_of_something_else_is_refused() {
    let options = TrainOptions::new().population(8).generations(3);
    let start = |goal: &str| options.start(&crawler(&format!("train goal={goal} seconds=1"))).unwrap();
    let saved = finished(start("com.x")).checkpoint();
    let refusal = |goal: &str, text: &str| start(goal).resume(text).unwrap_err().to_string();
    assert!(refusal("com.y", &saved).contains("has changed"));
    assert!(refusal("com.x", &saved.replacen(" 1\n", " 2\n", 1)).contains("version 2"));
    assert!(refusal("com.x", &saved.replace("seed 0", "seed 1")).contains("seed 1"));
    assert!(refusal("com.x", &saved[..saved.len() - 60]).contains("line 6 is damaged"));
    start("com.y").resume(&saved.replace("written by gambol ", "written by gambol 9")).unwrap();
}

#[test]
fn a_rollout_that_diverges_scores_worst_and_training_goes_on() {
    let inside = "parameter p min=-1 max=1; controller { pose tail=\"50 * sqrt(p)\"; }; train parameters goal=tail.angle seconds=0.5 spread=0.5";
    let training = finished(TrainOptions::new().population(8).generations(8).start(&crawler(inside)).unwrap());
    assert_eq!(training.evaluate(&[0.1]).unwrap(), f64::NEG_INFINITY);
    assert!(training.checkpoint().contains("-inf") && training.best_score().unwrap() > 40.0);
    assert!(training.evaluate(&[0.1, 0.2]).is_err());
}

#[test]
fn each_creature_travels_five_lengths_and_keeps_most_of_that_at_half_the_step() {
    for (name, length) in CREATURES {
        let [trained, finer] = [240.0, 480.0].map(|rate| travel(&staged(name, &[("rate", rate)]), 10.0).x);
        println!("{name}: {trained:.2} m, and {finer:.2} m at half the step");
        assert!(trained > 5.0 * length && finer > 0.8 * trained);
    }
}

#[test]
#[ignore = "slow"]
fn training_reproduces_each_creatures_controller() {
    for (name, _) in CREATURES {
        let started = std::time::Instant::now();
        let training = finished(TrainOptions::new().start(&example(name, &[])).unwrap());
        println!("{name} trains in {:.0} s", started.elapsed().as_secs_f64());
        let shipped = format!("{}/../../examples/controllers/{name}.kdl", env!("CARGO_MANIFEST_DIR"));
        assert_eq!(training.controller(), std::fs::read_to_string(shipped).ok());
    }
}

#[test]
#[ignore = "slow"]
fn the_genetic_search_beats_as_many_random_candidates() {
    let wins = (0..10).filter(|&seed| {
        let path = format!("{}/../../examples/bounder.kdl", env!("CARGO_MANIFEST_DIR"));
        let scene = OpenOptions::new().seed(seed).open(path).unwrap();
        let best = |population, generations| {
            let options = TrainOptions::new().search(Search::Genetic).population(population).generations(generations);
            finished(options.start(&scene).unwrap()).best_score().unwrap()
        };
        // The first generation of any search is drawn at random.
        best(30, 20) > best(600, 1)
    });
    let wins = wins.count();
    println!("the genetic search wins on {wins} of 10 seeds");
    assert!(wins >= 8);
}
