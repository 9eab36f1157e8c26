//! Sound, against closed forms: pitch, delay, loudness and direction; cues; and the files that carry it.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};
use std::fs;
use std::ops::Range;
use std::path::Path;

use approx::assert_relative_eq;
use gambol::effects::{Action, InputLog, Trigger};
use gambol::{Bake, OpenOptions, Render, Scene, Sound, Space};

const RATE: f64 = 48_000.0;
const SPEED_OF_SOUND: f64 = 343.0;

/// The left and the right channel.
#[derive(PartialEq)]
struct Heard([Vec<f64>; 2]);

impl Heard {
    fn read(path: &Path) -> Self {
        let bytes = fs::read(path).unwrap();
        let values = bytes[44..].as_chunks::<2>().0;
        let value = |&pair: &[u8; 2]| f64::from(i16::from_le_bytes(pair)) / 32768.0;
        Self([0, 1].map(|ear| values.iter().skip(ear).step_by(2).map(value).collect()))
    }

    fn with(render: &Render, scene: &Scene) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("heard.wav");
        render.write(&scene.compile().unwrap(), &path).unwrap();
        Self::read(&path)
    }

    fn of(scene: &Scene) -> Self {
        Self::with(&Render::new(), scene)
    }

    /// Both ears, summed.
    fn during(&self, seconds: Range<f64>) -> Vec<f64> {
        let samples = (seconds.start * RATE) as usize..(seconds.end * RATE) as usize;
        samples.map(|index| self.0[0][index] + self.0[1][index]).collect()
    }

    /// In hertz, from the first and the last rising zero crossing.
    fn pitch(&self, seconds: Range<f64>) -> f64 {
        let samples = self.during(seconds);
        let rising = samples.windows(2).enumerate().filter(|(_, pair)| pair[0] < 0.0 && pair[1] >= 0.0);
        let crossings: Vec<f64> = rising.map(|(index, pair)| index as f64 + pair[0] / (pair[0] - pair[1])).collect();
        (crossings.len() - 1) as f64 * RATE / (crossings[crossings.len() - 1] - crossings[0])
    }

    /// That of a sine with the same power, in each ear.
    fn amplitudes(&self, seconds: Range<f64>) -> [f64; 2] {
        self.0.each_ref().map(|ear| {
            let samples = &ear[(seconds.start * RATE) as usize..(seconds.end * RATE) as usize];
            (2.0 * samples.iter().map(|value| value * value).sum::<f64>() / samples.len() as f64).sqrt()
        })
    }

    /// When each sound starts that follows 20 ms of silence.
    fn onsets(&self) -> Vec<f64> {
        let loud = (0..self.0[0].len()).filter(|&index| self.0.iter().any(|ear| ear[index] != 0.0));
        let mut last = f64::NEG_INFINITY;
        loud.map(|index| index as f64 / RATE).filter(|&time| time - std::mem::replace(&mut last, time) > 0.02).collect()
    }
}

fn parse(text: &str) -> Scene {
    Scene::parse(&format!("gambol 1\n{text}")).unwrap()
}

fn hear(text: &str) -> Heard {
    Heard::of(&parse(text))
}

#[track_caller]
fn assert_times(found: &[f64], expected: &[f64], tolerance: f64) {
    let agree = found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() <= tolerance);
    assert!(agree && found.len() == expected.len(), "{found:?} are not {expected:?}");
}

fn sine(hertz: f64, rate: u32, seconds: f64) -> Vec<f32> {
    let count = (seconds * f64::from(rate)) as u32;
    (0..count).map(|index| 0.5 * (TAU * hertz * f64::from(index) / f64::from(rate)).sin() as f32).collect()
}

#[test]
fn a_tone_passing_at_30_metres_a_second_has_the_doppler_pitch_throughout() {
    const SPEED: f64 = 30.0;
    const MISS: f64 = 5.0;
    let heard = hear(
        r#"timeline seconds=4
           marker kind=microphone
           group x="30 * (t - 2)" z=-5 { sound tone=440 near=4; }"#,
    );
    // For each moment of emission, the time at which it is heard and the speed away from the listener are explicit.
    for emitted in (1..35).map(|step| 0.1 * f64::from(step)) {
        let along = SPEED * (emitted - 2.0);
        let distance = along.hypot(MISS);
        let time = emitted + distance / SPEED_OF_SOUND;
        let expected = 440.0 / (1.0 + SPEED * along / distance / SPEED_OF_SOUND);
        assert_relative_eq!(heard.pitch(time - 0.01..time + 0.01), expected, max_relative = 0.001);
    }
}

#[test]
fn a_moving_listener_hears_another_shift_than_a_moving_source_gives() {
    let heard = hear(
        r#"timeline seconds=2
           camera z="200 - 80 * t"
           group { sound tone=1000 near=40; }"#,
    );
    assert_relative_eq!(heard.pitch(1.0..1.9), 1000.0 * (1.0 + 80.0 / SPEED_OF_SOUND), max_relative = 1e-4);
}

#[test]
fn sound_is_late_and_faint_by_its_distance_and_comes_from_its_side() {
    for (place, distance, shares) in
        [("z=-2", 2.0, [FRAC_1_SQRT_2; 2]), ("x=34.3", 34.3, [0.0, 1.0]), ("x=-8", 8.0, [1.0, 0.0])]
    {
        // The microphone is heard in place of the camera, and the first in place of the second.
        let heard = hear(&format!(
            "timeline seconds=1; camera x=90; marker kind=microphone; marker kind=microphone y=50
             group {place} {{ sound tone=500 from=0.25; }}"
        ));
        assert_times(&heard.onsets(), &[0.25 + distance / SPEED_OF_SOUND], 2e-4);
        for (found, share) in heard.amplitudes(0.5..1.0).into_iter().zip(shares) {
            assert_relative_eq!(found, share / distance, epsilon = 2e-5);
        }
    }
}

#[test]
fn a_microphone_that_looks_or_travels_has_the_ears_of_a_camera_that_does() {
    for aim in ["look-at 0 0 9;", "travel \"t / 99\" { point 0 0 0; point 0 0 9; };"] {
        let [microphone, camera] = ["marker kind=microphone", "camera"].map(|listener| {
            let scene = format!("timeline seconds=0.5; {listener} {{ {aim} }}; group x=-2 {{ sound tone=500; }}");
            hear(&scene).amplitudes(0.1..0.5)
        });
        assert!(microphone[1] > 0.49 && microphone[0] < 0.01, "{aim} {microphone:?}");
        assert_relative_eq!(microphone[1], camera[1], epsilon = 1e-4);
    }
}

#[test]
fn cuts_and_teleports_shift_no_pitch() {
    for text in [
        "camera z=2; camera far z=9; cut far at=0.5; group { sound tone=500; }",
        r#"camera; group z="if(t < 0.5, -9, -2)" { sound tone=500; }"#,
    ] {
        let heard = hear(&format!("timeline seconds=1; {text}"));
        // A sine of amplitude A and angular step w has second differences of A w². A sweep up has far larger ones.
        let curvature = |three: &[f64]| (three[0] - 2.0 * three[1] + three[2]).abs();
        let sharpest = heard.during(0.1..0.9).windows(3).map(curvature).fold(0.0, f64::max);
        assert!(sharpest < 4.0 * FRAC_1_SQRT_2 * (TAU * 500.0 / RATE).powi(2), "{text}: {sharpest}");
        assert_relative_eq!(heard.pitch(0.51..0.53), 500.0, max_relative = 1e-3);
    }
}

#[test]
fn a_supersonic_source_is_not_heard_until_its_cone_arrives() {
    let heard = hear(r#"timeline seconds=3; camera; group x="686 * (t - 2)" y=100 { sound tone=300 near=100; }"#);
    // At Mach 2 the cone's half-angle is 30°.
    let arrival = 2.0 + 100.0 / 30_f64.to_radians().tan() / 686.0;
    assert_times(&heard.onsets(), &[arrival], 0.005);
}

#[test]
fn events_keys_and_resets_start_and_stop_sounds() {
    let mut scene = parse(
        "timeline seconds=3; camera
         group beep { sound tone=900 seconds=0.05; }
         group hum { sound tone=200; }
         on time=0.5 every=1 { play beep; }
         on key=h { play hum; }
         on time=1.2 { stop hum; }",
    );
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("run.txt");
    fs::write(&log, "gambol-input 1\nticks 60\n59 press h\n65 press h\n119 press h\n132 reset\n").unwrap();
    scene.replay(InputLog::open(log).unwrap());
    let heard = Heard::of(&scene);
    assert_times(&heard.onsets(), &[0.5, 1.0, 1.5, 2.0, 2.5], 2e-4);
    // The second press finds the hum playing, and adds no voice to it.
    assert_relative_eq!(heard.amplitudes(1.1..1.2)[0], FRAC_1_SQRT_2, epsilon = 1e-3);
    assert_eq!([heard.amplitudes(1.21..1.49), heard.amplitudes(2.21..2.49)], [[0.0; 2]; 2]);
}

#[test]
fn a_hit_sounds_when_the_body_lands_and_as_loud_as_it_lands() {
    for height in [1.0_f64, 4.0] {
        let heard = hear(&format!(
            "timeline seconds=1.2 ticks=240; marker kind=microphone y=0.1; plane 9 {{ solid; }}
             sphere radius=0.1 y={} {{ sound tone=1000 seconds=0.1 impact=10; body {{ hit {{ play; }}; }}; }}",
            height + 0.1
        ));
        let landing = (2.0 * height / 9.81).sqrt();
        assert_times(&heard.onsets(), &[landing], 2.0 / 240.0);
        let loudness = heard.amplitudes(landing + 0.02..landing + 0.08)[0];
        assert_relative_eq!(loudness, FRAC_1_SQRT_2 * 9.81 * landing / 10.0, max_relative = 0.02);
    }
}

#[test]
fn volume_pitch_and_decay_follow_their_formulas() {
    let glide = hear(r#"timeline seconds=2; sound tone=400 pitch="1 + t" volume="t / 4""#);
    assert_relative_eq!(glide.pitch(0.9..1.1), 800.0, max_relative = 1e-3);
    assert_relative_eq!(glide.amplitudes(1.55..1.65)[1], 0.4, max_relative = 5e-3);
    let struck = hear("timeline seconds=1; sound tone=1000 decay=1.5");
    assert_relative_eq!(struck.amplitudes(0.6..0.7)[0] / struck.amplitudes(0.1..0.2)[0], 0.1, max_relative = 1e-3);
}

#[test]
fn recordings_are_resampled_and_looped_with_no_seam_and_no_alias() {
    let play = |sound: Sound| {
        let mut scene = parse("timeline seconds=1");
        scene.add_sound(None, &sound).unwrap();
        Heard::of(&scene)
    };
    for rate in [8_000, 44_100, 48_000, 96_000] {
        let heard = play(Sound::from_samples(rate, &sine(1000.0, rate, 0.1)).unwrap().looped(true).pitch(1.25));
        let errors = heard.0[0].iter().zip(sine(1250.0, 48_000, 1.0)).map(|(found, it)| (found - f64::from(it)).abs());
        assert!(errors.fold(0.0, f64::max) < 2e-4, "{rate}");
    }
    // 36 kHz would fold down to 12 kHz.
    let too_high = play(Sound::from_samples(48_000, &sine(18_000.0, 48_000, 2.0)).unwrap().pitch(2));
    assert!(too_high.amplitudes(0.1..0.9)[0] < 1e-4);
}

#[test]
fn what_would_clip_is_turned_down_and_stays_a_sine() {
    let heard = hear("timeline seconds=1; sound tone=440 volume=0.25; sound tone=440 volume=3 from=0.5");
    assert_relative_eq!(heard.amplitudes(0.1..0.4)[0], 0.25, epsilon = 1e-4);
    // A clipped wave of that height would have nearly the power of a square one.
    assert_relative_eq!(heard.amplitudes(0.6..0.9)[0], 1.0, epsilon = 2e-3);
}

#[test]
fn each_member_of_a_flock_is_a_speaker() {
    let scene = parse(
        r#"timeline seconds=1; camera
           flock bees count=2 z=-20 speed=0.01 {
               sphere radius=0.1
               sound tone=300 pitch="1 + member" volume="member" near=10
           }"#,
    );
    let stage = scene.compile().unwrap();
    let player = stage.player().unwrap();
    let distance = player.nodes().find(|node| node.name() == "bees-1").unwrap().position().distance([0.0; 3]);
    let heard = Heard::of(&scene);
    let [left, right] = heard.amplitudes(0.2..1.0);
    assert_relative_eq!(left.hypot(right), 10.0 / f64::from(distance), max_relative = 2e-3);
    assert_relative_eq!(heard.pitch(0.2..1.0), 600.0, max_relative = 1e-3);
}

#[test]
fn rust_builds_the_language_s_sound_and_an_import_keeps_it() -> gambol::Result<()> {
    let speaker = r#"timeline seconds=2; var loud=0.5
        group bell x=3 { sound tone=660 decay=0.5 volume=loud near=2; }
        on time=0.5 every=1 { play bell; }
        on time=1.2 { set loud=1; }"#;
    let written = hear(&format!("{speaker}; camera"));
    assert_times(&written.onsets(), &[0.5, 1.5].map(|time| time + 3.0 / SPEED_OF_SOUND), 2e-4);

    let mut built = parse("timeline seconds=2; var loud=0.5; on time=1.2 { set loud=1; }; camera");
    let bell = built.add(None, "bell")?;
    built.set_position(bell, Space::World, [3.0, 0.0, 0.0])?;
    built.add_sound(bell, &Sound::tone(660.0).decay(0.5).volume("loud").near(2.0))?;
    built.on(Trigger::at(0.5, Some(1.0)), [Action::play(bell)]);
    assert!(Heard::of(&built) == written);

    let mut outer = parse("timeline seconds=2; camera");
    let gone = outer.import(None, "gone", &parse("sound tone=100"))?;
    outer.import(None, "church", &parse(speaker))?;
    outer.remove(gone)?;
    assert!(Heard::of(&outer) == written);

    // A sound that nothing cues or varies does not bring its scene's length along.
    let mut short = Scene::new();
    short.import(None, "beep", &parse("sound tone=100 seconds=2; timeline seconds=9"))?;
    assert_eq!(short.compile()?.duration(), 2.0);
    Ok(())
}

const BUSY: &str = r#"timeline seconds=1.5 fps=29.97
    plane 9 { solid restitution=0.8; }
    sphere radius=0.2 y=0.6 { sound tone=700 decay=0.6 volume=9; body restitution=0.8 { hit { play; }; }; }
    box x="20 * t - 9" z=-3 { sound tone=300 pitch="1 + t" near=5; }"#;

#[test]
fn a_range_is_exactly_that_part_of_the_whole_on_any_number_of_threads() {
    let scene = parse(BUSY);
    let whole = Heard::with(&Render::new().threads(3), &scene);
    let parts = [0..7, 7..8, 8..45].map(|frames| Heard::with(&Render::new().threads(1).frames(frames), &scene));
    assert_eq!(whole.0[0].len(), (45.0 * RATE / 29.97).round() as usize);
    assert!(Heard([0, 1].map(|ear| parts.iter().flat_map(|part| part.0[ear].clone()).collect())) == whole);
}

#[test]
fn frames_carry_their_sound_to_a_join() -> gambol::Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str| folder.path().join(name);
    let stage = parse(BUSY).compile()?;
    let render = || Render::new().size(32, 32).fps(29.97);
    for frames in [20..45, 0..20] {
        render().frames(frames).write(&stage, file("%d.png"))?;
    }
    let frames: Vec<_> = (0..45).map(|frame| file(&format!("{frame}.png"))).collect();
    for kind in ["wav", "mp4"] {
        let [whole, joined] = ["whole", "joined"].map(|name| file(&format!("{name}.{kind}")));
        render().write(&stage, &whole)?;
        render().join(&frames, &joined)?;
        assert!(fs::read(whole).unwrap() == fs::read(joined).unwrap(), "{kind}");
    }
    let said = |render: Render, frames: &[_], name: &str| {
        let messages = render.join_in(gambol::FrameOrder::AsGiven, frames, file(name));
        messages.map_or_else(|error| error.to_string(), |messages| messages[0].to_string())
    };
    assert!(said(render(), &frames, "joined.gif").contains("cannot carry sound"));
    assert!(said(render().fps(24.0), &frames, "slow.mp4").contains("for 29.97 frames a second"));

    render().write(&stage, file("title.png"))?;
    assert!(said(render(), &[file("title.png"), file("9.png")], "titled.wav").contains("1 of the 2 frames"));
    assert_times(&Heard::read(&file("titled.wav")).onsets(), &[1.0 / 29.97], 1e-4);

    let mut damaged = fs::read(&frames[3]).unwrap();
    damaged[1000] ^= 1;
    fs::write(&frames[3], damaged).unwrap();
    assert!(said(render(), &frames, "joined.mp4").contains("the sound in this frame is damaged"));
    Ok(())
}

#[test]
fn an_output_that_cannot_carry_sound_says_so() -> gambol::Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let scene = parse("timeline seconds=0.1; box { sound tone=440; }");
    let render = Render::new().size(16, 16);
    for name in ["a.gif", "a.apng", "a.png"] {
        let rendered = render.write(&scene.compile()?, folder.path().join(name))?;
        assert!(rendered.messages().iter().any(|message| message.text().contains("sound")), "{name}");
    }
    assert!(Bake::new().write(&scene, folder.path().join("a.glb"))?[0].text().contains("cannot carry sound"));
    let mute = render.write(&parse("box").compile()?, folder.path().join("a.wav")).unwrap_err();
    assert!(mute.to_string().contains("no sound") && !folder.path().join("a.wav").exists());
    Ok(())
}

#[test]
fn a_bad_sound_is_an_error_at_its_line() {
    let folder = tempfile::tempdir().unwrap();
    let whole = folder.path().join("whole.wav");
    Render::new().write(&parse("sound tone=440 seconds=0.1").compile().unwrap(), &whole).unwrap();
    fs::write(folder.path().join("cut.wav"), &fs::read(&whole).unwrap()[..900]).unwrap();
    fs::write(folder.path().join("page.wav"), "<html>Not found</html>").unwrap();
    for (line, cause) in [
        (r#"box { sound file="none.wav"; }"#, "cannot find"),
        (r#"box { sound file="cut.wav"; }"#, "cut short"),
        (r#"box { sound file="page.wav"; }"#, "no known format"),
        (r#"box { sound file="whole.wav" tone=440; }"#, "either file= or tone="),
        ("box { sound tone=90000; }", "tone must be from"),
        ("box { sound tone=440 volume=-1; }", "volume must be from"),
        ("box { sound tone=440 loop=#true; }", "only a recording can loop"),
        (r#"box { sound tone=440 pitch="sqrt(1 - t)"; }"#, "NaN at 1.008 s"),
        ("sound tone=440 near=2", "has no place"),
        ("box name=mute; on time=1 { play mute; }", "has no sound"),
        ("particles rate=5 { sphere; sound tone=440; }", "a particle cannot have a sound"),
    ] {
        let scene = OpenOptions::new().folder(folder.path()).parse(&format!("gambol 1\ncamera z=3\n{line}"));
        let written = scene.and_then(|scene| Render::new().write(&scene.compile()?, folder.path().join("out.wav")));
        let error = written.expect_err(line);
        let message = &error.messages()[0];
        assert!(message.text().contains(cause) && message.position().unwrap().0 == 3, "{error}");
    }
}

#[test]
fn a_scene_with_no_timeline_lasts_until_a_far_sound_has_been_heard() {
    let heard = hear("marker kind=microphone; group x=686 { sound tone=440 seconds=0.5 near=300; }");
    assert_times(&heard.onsets(), &[686.0 / SPEED_OF_SOUND], 0.01);
    assert!(heard.0[0].len() as f64 > 2.5 * RATE);
}

#[test]
fn a_sound_on_a_character_goes_with_its_joints() {
    let heard =
        hear("timeline seconds=2; marker kind=microphone; group { sound tone=440; joint hips z=\"-5 - 20 * t\"; }");
    let receding = 440.0 * SPEED_OF_SOUND / (SPEED_OF_SOUND + 20.0);
    assert!((heard.pitch(0.5..1.5) / receding - 1.0).abs() < 0.005);
}
