//! Bad figures are refused at the line that is at fault.

use super::*;

/// A figure with a motor at `knee`, a limp `tail`, and then `inside`, which starts on line 6.
fn fault(inside: &str) -> gambol::Message {
    let text = format!(
        "figure body y=1 {{
            root planar; box 0.3
            link knee y=-0.3 strength=9 {{ hinge z min=-90 max=90; box 0.2; }}
            link tail x=-0.3 {{ hinge z; box 0.2; }}
            {inside}
        }}"
    );
    let played = parsed(&text).and_then(|scene| scene.compile()).and_then(|stage| stage.player()?.seek(0.5));
    played.expect_err(inside).messages()[0].clone()
}

#[test]
fn each_fault_names_its_cause_and_its_line() {
    let cases = [
        ("controller { pose kne=5; }", 6, "did you mean \"knee\""),
        ("controller { pose tail=5; }", 6, "has no motor"),
        ("controller { torque body.x=5; }", 6, "cannot push a figure's root"),
        ("controller { pose knee=tail.angel; }", 6, "did you mean \"tail.angle\""),
        ("controller { state a; \n state b; }", 7, "nothing leads to the state \"b\""),
        ("controller { state a { go b when=#false; }\n state b; }", 7, "nothing leads"),
        ("controller { state lift { go lfit after=1; }; }", 6, "did you mean \"lift\""),
        ("controller { state a { go a; }; }", 6, "go needs after="),
        ("controller one\ncontroller two", 7, "nothing leads to the controller \"two\""),
        ("network { sensor s=knee.touch; drive knee r=1; }", 6, "no sensor or neuron \"r\""),
        ("parameter p 2 min=1 max=3; decoration { group g x=p; }", 6, "cannot read a figure's sensor"),
        ("muscle knee knee stiffness=5", 6, "both ends"),
        ("pin knee tail", 6, "outside the figure"),
        ("shove nose x=5 at=1", 6, "no link \"nose\""),
        ("link ghost { hinge x; }", 6, "no solid shape"),
        ("link light mass=0 { box 0.1; }", 6, "more than 0"),
        ("link odd { hinge x; hinge x; box 0.1; }", 6, "cannot simulate this joint"),
        ("spacetime seconds=1 { pose 1 knee=120; }", 6, "outside the limits"),
        ("spacetime seconds=1 { pose 1 knee=10\npose 1 knee=20; }", 7, "contradicts"),
        ("spacetime seconds=1 { pose 2 knee=10; }", 6, "from 0 to 1"),
        ("spacetime seconds=1 rate=1e9", 6, "5000 frames"),
        ("controller { pose knee=\"sqrt(0.1 - t)\"; }", 2, "diverged at 0.1"),
    ];
    for (inside, line, words) in cases {
        let message = fault(inside);
        assert!(message.to_string().contains(words), "{inside}\n{message}");
        assert_eq!(message.position().map(|(line, _)| line), Some(line), "{inside}\n{message}");
    }
}

#[test]
fn hovering_on_nothing_is_infeasible() {
    let message = fault("spacetime seconds=1 rate=10 { place 1 body y=1; }");
    assert!(message.text().contains("infeasible") && message.help().unwrap().contains("residual"), "{message}");
}

#[test]
fn a_link_outside_a_figure_is_refused() {
    assert!(parsed("link arm { box 1; }").unwrap().compile().unwrap_err().to_string().contains("inside a figure"));
}
