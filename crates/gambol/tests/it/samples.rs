//! Every example, and every snippet of the scene language in the documentation, compiles and plays.

use std::fs;

use gambol::{Player, Scene};

use crate::corpus::{files, repository};

/// The bits of every transform, and of the bounds, which take in what deforms.
fn bits(player: &Player<'_>) -> Vec<u32> {
    let transforms = player.nodes().flat_map(|node| node.transform().to_columns()).flatten();
    let corners = player.bounds().into_iter().flat_map(|bounds| [bounds.min(), bounds.max()]);
    transforms.chain(corners.flat_map(|corner| corner.to_array())).map(f32::to_bits).collect()
}

#[test]
fn seeking_equals_playing_in_every_example() {
    // Past the first checkpoint, and between two ticks.
    const TIME: f64 = 1.12;
    for path in files(repository().join("examples"), &["kdl"]) {
        let stage = Scene::open(&path).unwrap().compile().unwrap();
        let mut playing = stage.player().unwrap();
        let mut seeking = stage.player().unwrap();
        (0..=28).for_each(|frame| playing.seek(f64::from(frame) / 25.0).unwrap());
        [TIME + 0.1, 0.05, TIME].into_iter().for_each(|time| seeking.seek(time).unwrap());
        assert!(bits(&playing) == bits(&seeking), "{}", path.display());
    }
}

#[test]
fn every_snippet_compiles() {
    let mut faults = Vec::new();
    let mut snippets = 0;
    for page in [files(repository().join("docs"), &["md"]), files(repository(), &["md"])].concat() {
        for fenced in fs::read_to_string(&page).unwrap().split("```kdl").skip(1) {
            let body = fenced.split("```").next().unwrap();
            let version = if body.lines().any(|line| line.starts_with("gambol ")) { "" } else { "gambol 1" };
            let outcome =
                Scene::parse(&format!("{version}{body}")).and_then(|scene| scene.compile()?.player().map(drop));
            // A snippet may name a file that its reader is to supply. Any other fault counts.
            let names_a_file = |text: &str| text.strip_prefix("cannot find ").is_some_and(|name| body.contains(name));
            let messages = outcome.as_ref().err().map(|error| error.messages()).unwrap_or_default();
            let counted = messages.iter().filter(|message| !names_a_file(message.text()));
            faults.extend(counted.map(|message| format!("{}: {message}", page.display())));
            snippets += 1;
        }
    }
    assert!(snippets > 0 && faults.is_empty(), "{}", faults.join("\n\n"));
}
