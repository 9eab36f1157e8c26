//! A line that can have no effect is warned of, at its place.

use gambol::Scene;

use super::{compiled, parsed};

#[test]
fn what_cannot_float_is_warned_of() {
    let stage = Scene::parse("gambol 1\nplane 9 { waves; }\nplane y=1 { cloth; }").unwrap().compile().unwrap();
    let warning = &stage.messages()[0];
    assert!(warning.text().contains("does not float") && warning.position().unwrap().0 == 3);
}

#[test]
fn a_setting_that_can_do_nothing_is_warned_of_at_its_line() {
    for (line, words) in [
        ("box { body from=1 velocity=\"1 0 0\"; }", "do nothing"),
        ("plane y=1 { cloth gusts=1; }", "there is none"),
        ("box { body mode=dynamic from=1; }", "from does nothing"),
        ("box name=a { body mode=kinematic; }; on time=1 { impulse a \"0 1 0\"; }", "always kinematic"),
        ("box { body pull=3; }", "motor mode"),
        ("box x=t { body; }", "always dynamic"),
        ("marker h x=t; box y=1 { body; attach h; }", "only its place at time 0"),
        ("box y=1 { jelly; box 0.2 y=0.5 { solid; }; }", "drive that along"),
        ("repeat i count=3 { sphere radius=0.5 x=i y=1 { body restitution=1; }; }", "Newton's cradle"),
        ("group { scale \"1 + t\"; figure y=1 { box; }; }", "size changes"),
        ("import \"hero.glb\" { scale 1.3 0.9 1.3; simulate; }", "scaled unevenly"),
        ("marker h x=t; box y=1 { jelly; attach h; }", "cannot be attached"),
        ("plane 9 name=sea { waves; }; box { body; float sea; }", "float does nothing"),
        ("box y=1 { body; box 2 0.1 0.1 { rotate y=\"90 * t\"; }; }", "one rigid piece"),
        ("flock count=2 { scale 0.1; box; }", "does not resize"),
        ("box 9 0.2 9 name=step; import \"hero.glb\" { plant-feet on=step; simulate; }", "wade through"),
        ("marker m x=t; box y=1 { body; look-at m; }", "only its place at time 0"),
        ("flock count=2 { box; marker kind=microphone; }", "hears nothing"),
        (
            "box y=1 { body; box 0.1 name=hook { solid; }; }; box x=3 y=1 { body; connect rope to=hook; }",
            "not pulled back",
        ),
        ("marker h x=t; plane y=1 { cloth; attach h at=1; }", "only the pinned"),
        ("box name=a { solid; }; box x=t { solid { hit a { reset; }; }; }", "never fires"),
        ("box { scale \"1 + t\"; solid; }", "size changes"),
        ("sphere radius=\"1 + t\" { body; }", "size changes"),
        ("box { detach at=1; }", "never attached"),
        ("marker h; box y=1 { jelly; attach h at=1; }", "cannot be attached"),
        ("marker h; figure y=1 { box; attach h at=1; }", "cannot be attached"),
        ("sphere x=t y=1 { grain; }", "only its place at time 0"),
        ("figure x=t y=1 { box; }", "only its place at time 0"),
        ("box y=2 { jelly; deform y=\"3 * y\"; }", "drawn deformed"),
        ("figure y=2 { box { deform y=\"3 * y\"; }; }", "drawn deformed"),
        ("import \"hero.glb\" { deform x=\"x + 3\"; solid; }", "drawn deformed"),
        ("figure { box; link y=1 stiffness=9 { box; }; }", "no joint"),
        ("figure { box; link y=1 damping=9 { hinge z; box; }; }", "always dynamic"),
        ("figure velocity=\"0 0 1\" { root planar; box; }", "cannot move"),
        ("figure a { box; shove a at=1; }", "no force"),
        ("figure a { root fixed; box; shove a at=1 x=9; }", "fixed root"),
        ("box name=b y=3 { body; }; figure a y=1 { box; string a b; }", "does not pull"),
        ("marker a; flock count=2 gait=walk { follow a height=2; }", "do not fly"),
        ("marker a; marker b; flock count=2 { follow a; follow b; }", "never followed"),
        ("particles", "ever born"),
        ("particles rate=1 collide=#false { spawn bounce; }", "nothing for these"),
        ("particles rate=1 { box { solid; }; }", "no mass"),
        ("particles rate=1 { sprite glow exposure=1; }", "only a streak"),
        ("group { box; material color=red; }", "nothing uses"),
        ("box tile=\"2 2\"", "there is none"),
        ("box unlit=#true metallic=1", "no metal"),
        ("physics overshoot=cap", "only on grains"),
        ("box { solid; connect hinge axis=y; }", "holds nothing"),
    ] {
        let scene = parsed(&format!("plane 9 {{ solid; }}\n{line}"));
        let stage = scene.compile().unwrap();
        let warnings: Vec<_> = scene.messages().iter().chain(stage.messages()).collect();
        assert!(
            matches!(warnings[..], [only] if only.text().contains(words) && only.position().unwrap().0 == 3),
            "{line}: {warnings:?}"
        );
    }
}

#[test]
fn a_setting_that_an_event_brings_into_play_is_not() {
    for line in [
        "box name=a x=t { body mode=kinematic drag=1; }; on key=a { mode a dynamic; impulse a \"0 1 0\"; }",
        "box name=a x=t { body pull=3; }; on key=a { mode a motor; }",
        "box x=t { body; }; on key=r { reset; }",
        "box color=\"mix(red, blue, t)\" { body; }",
        "particles a { spawn bounce; }; on time=1 { burst a count=3; }",
    ] {
        assert!(compiled(&format!("plane 9 {{ solid; }}\n{line}")).messages().is_empty(), "{line}");
    }
}
