//! The viewer's behaviour, through the editor, on scene files in a temporary folder.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use gambol_render::View;
use gambol_scene::Camera;
use glam::{Affine3A, Quat, Vec2, Vec3};

use super::editor::Editor;
use super::gestures::Tool;
use super::gizmo::Space;
use super::rig::{Rig, Stride};
use super::session::Session;
use super::source::Source;
use crate::Scene;

const SIZE: Vec2 = Vec2::new(800.0, 600.0);
const CAMERA: &str = "camera z=10 fov=40\n";

struct Bench {
    editor: Editor,
    path: PathBuf,
    saves: u64,
    folder: tempfile::TempDir,
}

impl Bench {
    fn new(body: &str) -> Self {
        Self::of_text(&format!("gambol 1\n{body}"))
    }

    fn of_text(text: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("scene.kdl");
        std::fs::write(&path, text).unwrap();
        let mut session = Session::open(Source::new(vec![path.clone()])).unwrap();
        session.is_playing = false;
        Self { editor: Editor::new(session), path, saves: 0, folder }
    }

    fn settle(&mut self) {
        while !self.editor.is_settled() {
            self.editor.settle();
        }
    }

    fn go_to(&mut self, time: f64) {
        self.editor.session.go_to(time);
        self.settle();
    }

    fn node(&self, path: &str) -> usize {
        self.editor.session.find(path).unwrap()
    }

    fn world(&mut self, path: &str) -> Affine3A {
        self.settle();
        self.editor.session.player().pose.worlds[self.node(path)]
    }

    fn place(&mut self, path: &str) -> Vec3 {
        self.world(path).translation.into()
    }

    fn nudge(&mut self, path: &str, offset: Vec3, turn: Quat) {
        self.settle();
        self.editor.nudge(self.node(path), offset, turn);
    }

    /// Drags the pointer between where two points of the scene are seen.
    fn drag(&mut self, from: Vec3, to: Vec3) {
        self.settle();
        let lens = self.editor.projection(SIZE);
        assert!(self.editor.grab(&lens, lens.project(from).unwrap()));
        self.editor.drag(&lens, lens.project(to).unwrap());
    }

    fn saved(&mut self) -> String {
        self.editor.session.save();
        assert_eq!(self.editor.session.fault, None);
        std::fs::read_to_string(&self.path).unwrap().replacen("gambol 1\n", "", 1)
    }

    /// Saves the file as an editor would, long enough ago for it to have settled.
    fn edit(&mut self, body: &str) {
        self.saves += 1;
        std::fs::write(&self.path, format!("gambol 1\n{body}")).unwrap();
        let file = std::fs::File::options().write(true).open(&self.path).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(self.saves)).unwrap();
        self.editor.pass(0.0);
        self.settle();
    }
}

#[track_caller]
fn assert_near(found: Vec3, wanted: Vec3, tolerance: f32) {
    assert!(found.distance(wanted) < tolerance, "{found} is not {wanted}");
}

#[test]
fn a_move_changes_only_its_own_numbers() {
    let mut bench = Bench::new(
        "let h=2\n// the lid\nbox  name=lid   x=1 /* high */ y=h  // keep\ngroup g {\n\ttranslate 1 \"t - 1\" 3; sphere\n}\n",
    );
    bench.nudge("lid", Vec3::new(0.5, 0.25, -1.0), Quat::IDENTITY);
    bench.nudge("g", Vec3::new(0.0, 1.5, 1.0), Quat::IDENTITY);
    assert_eq!(
        bench.saved(),
        "let h=2\n// the lid\nbox  name=lid   x=1.5 /* high */ y=\"h + 0.25\" z=-1  // keep\ngroup g {\n\ttranslate 1 \"t + 0.5\" 4; sphere\n}\n"
    );
    assert!(!bench.editor.session.is_unsaved());
}

#[test]
fn a_turn_is_written_once_and_then_changed() {
    let mut bench = Bench::new("group g {\n    scale 1 2 3\n    box\n}\nbox name=b\n");
    for _ in 0..2 {
        bench.nudge("g", Vec3::ZERO, Quat::from_rotation_y(20_f32.to_radians()));
    }
    bench.nudge("b", Vec3::X, Quat::from_rotation_z(90_f32.to_radians()));
    assert_eq!(
        bench.saved(),
        "group g {\n    rotate y=40\n    scale 1 2 3\n    box\n}\nbox name=b x=1 { rotate z=90; }\n"
    );
}

#[test]
fn saved_edits_land_where_they_were_put_in_the_world() {
    let mut bench = Bench::new(
        "group a { rotate y=\"30 * t\" x=20; scale 2; box; rotate z=40; joint b y=1 { hinge x \"25 * t\"; box; }; }\n",
    );
    bench.go_to(1.5);
    let before = bench.world("b");
    let offset = Vec3::new(1.0, -2.0, 0.5);
    let turn = Quat::from_rotation_z(0.7);
    bench.nudge("b", offset, turn);
    assert!(bench.editor.session.version.temporary.is_empty());
    bench.saved();
    let scene = Scene::open(&bench.path).unwrap();
    let stage = scene.compile().unwrap();
    let mut player = stage.player().unwrap();
    player.seek(1.5).unwrap();
    let after = player.world_transform(scene.find("b").unwrap()).unwrap().glam();
    let wanted = Affine3A::from_translation(Vec3::from(before.translation) + offset) * Affine3A::from_quat(turn);
    assert!(after.abs_diff_eq(wanted * Affine3A::from_mat3(before.matrix3.into()), 2e-3), "{after}");
}

#[test]
fn one_pass_of_a_loop_is_edited_for_the_time_being() {
    let text = "repeat i count=3 { box name=\"b{i}\" x=i; }\n";
    let mut bench = Bench::new(text);
    bench.nudge("b1", Vec3::Y, Quat::IDENTITY);
    assert_eq!(bench.editor.session.version.temporary[0].reason, "its statement makes 3 nodes");
    assert_eq!([bench.place("b0"), bench.place("b1")], [Vec3::ZERO, Vec3::new(1.0, 1.0, 0.0)]);
    assert_eq!(bench.saved(), text);
    bench.edit(&text.replace("x=i", "z=i"));
    assert_eq!(bench.place("b1"), Vec3::new(0.0, 1.0, 1.0));
}

#[test]
fn a_new_parent_moves_nothing_and_can_be_undone() {
    let mut bench = Bench::new(
        "group p { translate x=t; rotate y=\"40 * t\"; scale 1 2 3; box; }\nbox name=still y=2\nbox name=moving { rotate z=\"50 * t\"; translate x=2; }\n",
    );
    bench.go_to(1.0);
    for name in ["still", "moving"] {
        let before = bench.world(name);
        bench.editor.reparent(bench.node(name), Some(bench.node("p")));
        assert!(bench.world(name).abs_diff_eq(before, 1e-4));
        assert!(bench.editor.session.stage().path(bench.editor.selected().unwrap()).starts_with("p/"));
    }
    bench.editor.reparent(bench.node("p"), Some(bench.node("still")));
    assert!(bench.editor.session.fault.is_some());
    bench.editor.session.undo();
    assert_eq!(bench.editor.session.stage().path(bench.node("moving")), "moving");
}

#[test]
fn sliders_show_at_once_and_save_with_the_files_own_line_ends() {
    let mut bench =
        Bench::of_text("\u{feff}gambol 1\r\nvar up=1 min=0 max=5 // é\r\nvar on=#false\r\nbox name=b y=up\r\n");
    bench.editor.session.tune("up", 2.5);
    bench.editor.session.tune("on", 1.0);
    assert_eq!(bench.place("b").y, 2.5);
    assert_eq!(bench.saved(), "\u{feff}gambol 1\r\nvar up=2.5 min=0 max=5 // é\r\nvar on=#true\r\nbox name=b y=up\r\n");
    assert!(bench.editor.session.player().log.is_empty());
}

#[test]
fn saving_leaves_a_file_that_another_program_has_changed() {
    let mut bench = Bench::new("box name=b\n");
    bench.nudge("b", Vec3::X, Quat::IDENTITY);
    bench.edit("bxo\n");
    bench.editor.session.save();
    assert!(bench.editor.session.fault.as_ref().unwrap().to_string().contains("another program"));
    assert_eq!(std::fs::read_to_string(&bench.path).unwrap(), "gambol 1\nbxo\n");
}

#[test]
fn a_reload_keeps_time_camera_and_input_and_survives_a_bad_edit() {
    let text = "var n=0\non key=k { set n=\"n + 1\"; }\nbox name=b x=t y=n\n";
    let mut bench = Bench::new(text);
    assert!(bench.editor.session.press("K") && !bench.editor.session.press("j"));
    bench.go_to(2.0);
    bench.editor.own_camera().orbit(Vec2::new(50.0, 20.0));
    let view = bench.editor.view();
    bench.edit(&text.replace("box", "bxo"));
    assert_eq!(bench.editor.session.fault.as_ref().unwrap().messages()[0].position(), Some((4, 1)));
    assert_eq!(bench.place("b"), Vec3::new(2.0, 1.0, 0.0));
    bench.edit(&text.replace("y=n", "z=n"));
    assert_eq!((bench.place("b"), bench.editor.view()), (Vec3::new(2.0, 0.0, 1.0), view));
    assert_eq!(bench.editor.session.fault, None);
}

#[test]
fn the_clock_loops_and_steps_by_whole_frames() {
    let mut bench = Bench::new("timeline seconds=2 fps=10\nbox x=t\n");
    bench.go_to(1.75);
    (bench.editor.session.is_playing, bench.editor.session.speed) = (true, 2.0);
    bench.editor.pass(0.25);
    assert_eq!(bench.editor.session.time(), 0.25);
    bench.editor.session.step(1);
    assert_eq!(bench.editor.session.time(), 0.3);
    bench.editor.session.step(-1);
    assert_eq!((bench.editor.session.time(), bench.editor.session.is_playing), (0.2, false));
}

#[test]
fn a_click_picks_the_nearest_surface_or_nothing() {
    let mut bench = Bench::new(&format!("{CAMERA}box 3 name=far z=-4\nsphere name=near x=0.5\n"));
    let lens = bench.editor.projection(SIZE);
    assert_near(
        lens.project(Vec3::Y).unwrap().extend(0.0),
        Vec3::new(400.0, 300.0 - 30.0 / 20_f32.to_radians().tan(), 0.0),
        0.01,
    );
    for (point, name) in [(Vec3::X * 0.5, Some("near")), (-Vec3::X * 0.5, Some("far")), (Vec3::Y * 3.0, None)] {
        bench.editor.click(&lens, lens.project(point).unwrap());
        assert_eq!(bench.editor.selected(), name.map(|name| bench.node(name)));
    }
}

#[test]
fn handles_follow_the_pointer_along_the_chosen_axes() {
    let mut bench = Bench::new(&format!("{CAMERA}box name=b {{ rotate z=30; }}\n"));
    let along = Quat::from_rotation_z(30_f32.to_radians()) * Vec3::X;
    bench.editor.select(Some(bench.node("b")));
    bench.editor.space = Space::Local;
    bench.drag(0.6 * along, 2.6 * along);
    bench.editor.release();
    assert_near(bench.place("b"), 2.0 * along, 1e-3);

    bench.editor.session.undo();
    (bench.editor.tool, bench.editor.space) = (Tool::Rotate, Space::View);
    let radius = 72.0 * bench.editor.projection(SIZE).length_of_point(Vec3::ZERO);
    bench.drag(Vec3::new(0.6, 0.8, 0.0) * radius, Vec3::new(-0.8, 0.6, 0.0) * radius);
    bench.editor.release();
    assert!(bench.saved().ends_with("box name=b { rotate z=120; }\n"));
}

#[test]
fn a_hand_follows_its_target_during_the_drag() {
    let arm = "joint a { joint b x=1 y=0.1 { joint hand x=1 y=-0.1 { box 0.1; }; }; }\nmarker goal x=1.5\nreach hand target=goal\n";
    let mut bench = Bench::new(&format!("{CAMERA}{arm}"));
    bench.drag(Vec3::X * 1.5, Vec3::new(0.5, 1.0, 0.0));
    assert_near(bench.place("hand"), Vec3::new(0.5, 1.0, 0.0), 0.01);
    bench.editor.release();
    assert!(bench.saved().contains("marker goal x=0.5 y=1\n"));
}

#[test]
fn a_control_point_is_dragged_in_its_shapes_space() {
    let mut bench = Bench::new(&format!("{CAMERA}polygon name=p {{ scale 2; point 0.5 0; point 1 0; point 1 1; }}\n"));
    bench.editor.select(Some(bench.node("p")));
    bench.drag(Vec3::new(2.0, 2.0, 0.0), Vec3::new(1.0, 3.0, 0.0));
    bench.editor.release();
    assert!(bench.saved().ends_with("point 0.5 0; point 1 0; point 0.5 1.5; }\n"));
}

#[test]
fn a_dragged_body_follows_and_the_log_replays_it_exactly() {
    let mut bench = Bench::new(&format!("{CAMERA}plane 16 {{ solid; }}\nbox name=\"a crate\" y=0.5 {{ body; }}\n"));
    bench.go_to(0.5);
    let contacts = bench.editor.session.player().contacts();
    assert!(contacts.len() == 4 && contacts.iter().all(|(point, _)| point.y.abs() < 0.01), "{contacts:?}");
    bench.editor.tool = Tool::Push;
    let held = Vec3::new(0.0, 0.5, 0.5);
    let goal = Vec3::new(1.0, 2.5, 0.5);
    bench.drag(held, goal);
    (0..20).for_each(|_| bench.editor.pass(0.1));
    let world = bench.world("a crate");
    assert_near(world.transform_point3(Vec3::Z * 0.5), goal, 0.15);

    let mut scene = Scene::open(&bench.path).unwrap();
    scene.replay(bench.editor.session.player().input_log().to_string().parse().unwrap());
    let stage = scene.compile().unwrap();
    let mut player = stage.player().unwrap();
    player.seek(bench.editor.session.time()).unwrap();
    assert_eq!(player.pose.worlds[bench.node("a crate")], world);
}

#[test]
fn a_shove_gives_a_figure_the_momentum_of_the_drag() {
    let mut bench = Bench::new(&format!("{CAMERA}figure f y=1 {{ box; }}\n"));
    bench.editor.tool = Tool::Push;
    bench.drag(Vec3::new(0.0, 1.0, 0.5), Vec3::new(2.0, 1.0, 0.5));
    bench.editor.release();
    let [before, after] = [0.3, 0.8].map(|time| (bench.go_to(time), bench.place("f").x).1);
    assert!(((after - before) / 0.5 - 2.0).abs() < 0.05, "{before} {after}");
    assert!(bench.editor.session.player().input_log().to_string().contains("1 shove "));
}

#[test]
fn a_dropped_file_replaces_the_scene_unless_it_is_bad() {
    let mut bench = Bench::new("box name=first\n");
    let other = bench.folder.path().join("other.kdl");
    bench.editor.take_dropped(vec![other.clone()]);
    assert!(bench.editor.session.fault.is_some() && bench.editor.session.find("first").is_some());
    std::fs::write(&other, "gambol 1\nbox name=second y=3\n").unwrap();
    bench.editor.take_dropped(vec![other]);
    assert_eq!(bench.place("second"), Vec3::Y * 3.0);
}

#[test]
fn a_dropped_motion_goes_on_the_character() {
    let samples = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../../tests/samples");
    let [character, motion] = ["hero.glb", "dance.bvh"].map(|file| samples.join(file));
    let mut editor = Editor::new(Session::open(Source::new(vec![character.clone()])).unwrap());
    editor.take_dropped(vec![motion.clone()]);
    assert_eq!(editor.session.stage().clip().unwrap().name, gambol_formats::files::stem(&motion));
    assert_eq!(editor.session.source.paths, [character, motion]);
}

#[test]
fn orbiting_keeps_the_target_and_a_jump_is_a_parabola() {
    let view = View {
        camera: Camera::perspective(1.0),
        world_from_view: Affine3A::from_translation(Vec3::new(0.0, 1.7, 5.0)),
    };
    let mut rig = Rig::new(&view, 5.0);
    rig.orbit(Vec2::new(120.0, 70.0));
    rig.zoom(2.0);
    assert_near(rig.target(), Vec3::Y * 1.7, 1e-4);
    assert!((rig.eye.distance(rig.target()) - 2.5).abs() < 1e-4);

    let mut rig = Rig::new(&view, 5.0);
    let heights = (0..100).map(|step| {
        rig.walk(Stride { forward: 1.0, jumps: step == 0, ..Stride::default() }, 0.01, |_| 0.0);
        rig.eye.y
    });
    let top = heights.fold(0.0, f32::max);
    assert!((top - 1.7 * (1.0 + 2.9 * 2.9 / 14.0)).abs() < 1e-3, "{top}");
    assert_near(rig.eye, Vec3::new(0.0, 1.7, 5.0 - 2.2 * 1.7), 1e-3);
}

/// A sheet of four corners: the lower two on one joint, and the upper two on another.
fn sheet(height: f32) -> String {
    let points = format!("for x 0 1 {{ point x 0 0 {{ weight post; }}; point x {height} 0 {{ weight top; }}; }}");
    format!(
        "{CAMERA}box name=b x=-3\nskin sign {{\n joint post {{ joint top y=1; }}\n mesh {{ {points}; face 0 2 3 1; }}\n}}\n"
    )
}

impl Bench {
    /// Presses the brush, with the upper joint, on the sheet beside its corner at the origin.
    fn start_stroke(&mut self) {
        self.editor.tool = Tool::Paint;
        self.editor.select(Some(self.node("top")));
        self.settle();
        let lens = self.editor.projection(SIZE);
        self.editor.press_brush(&lens, lens.project(Vec3::new(0.001, 0.001, 0.0)).unwrap());
        self.settle();
    }

    /// The upper joint's weights, added up over the vertices that are drawn.
    fn shown_weight(&mut self) -> f32 {
        self.settle();
        let parts = self.editor.frame.draws.iter().flat_map(|draw| draw.model.parts());
        let all = parts.filter_map(|part| part.geometry.influences.as_ref());
        all.flat_map(|it| it.joints.iter().zip(&it.weights)).filter(|it| *it.0 == 1).map(|it| it.1).sum()
    }
}

#[test]
fn a_stroke_shows_as_it_goes_outlasts_edits_and_reloads_and_is_one_step_to_undo() {
    let mut bench = Bench::new(&sheet(2.0));
    let painted = bench.shown_weight() + bench.editor.brush.brush.strength;
    bench.start_stroke();
    assert!((bench.shown_weight() - painted).abs() < 1e-3 && !bench.editor.session.is_unsaved());
    bench.editor.release();
    assert!(bench.editor.session.is_unsaved());
    bench.start_stroke();
    bench.editor.release();
    assert!(bench.shown_weight() > painted + 0.2);
    bench.editor.session.undo();
    bench.nudge("b", Vec3::Y, Quat::IDENTITY);
    assert!((bench.shown_weight() - painted).abs() < 1e-3);
    bench.edit(&format!("sphere x=3\n{}", sheet(2.0)));
    assert!((bench.shown_weight() - painted).abs() < 1e-3);
    assert!(bench.editor.session.find("sphere").is_some() && bench.editor.session.is_unsaved());
}

#[test]
fn a_reload_that_would_lose_unsaved_weights_waits_until_they_are_undone() {
    let mut bench = Bench::new(&sheet(2.0));
    let unpainted = bench.shown_weight();
    bench.start_stroke();
    bench.editor.release();
    bench.edit(&sheet(3.0));
    assert!(bench.editor.session.fault.as_ref().unwrap().to_string().contains("would lose the weights"));
    assert!(bench.shown_weight() > unpainted + 0.2);
    bench.editor.session.undo();
    bench.editor.session.reload();
    assert_eq!(bench.editor.session.fault, None);
    assert_eq!(bench.shown_weight(), unpainted);
    assert_eq!(bench.editor.session.player().bounds().unwrap().max().y, 3.0);
}

#[test]
fn a_joint_is_picked_on_the_mesh_and_its_unsaved_weights_outlast_a_dropped_motion() {
    let samples = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../../tests/samples");
    let mut editor = Editor::new(Session::open(Source::new(vec![samples.join("hero.glb")])).unwrap());
    editor.tool = Tool::Paint;
    editor.settle();
    let lens = editor.projection(SIZE);
    let [hip, knee, ankle] = ["thigh.L", "shin.L", "foot.L"].map(|joint| {
        lens.project(editor.session.player().pose.worlds[editor.session.find(joint).unwrap()].translation.into())
            .unwrap()
    });
    editor.click(&lens, knee.midpoint(ankle));
    assert_eq!(editor.selected(), editor.session.find("shin.L"));
    let weights = |editor: &Editor| {
        editor.session.player().skin_weights(editor.session.version.scene.find("shin.L").unwrap()).unwrap()
    };
    let unpainted = weights(&editor);
    editor.press_brush(&lens, hip.midpoint(knee));
    editor.release();
    let painted = weights(&editor);
    assert!(painted != unpainted);

    editor.take_dropped(vec![samples.join("props.glb")]);
    assert_eq!(editor.session.source.paths.len(), 1);
    editor.take_dropped(vec![samples.join("dance.bvh")]);
    assert_eq!(editor.session.source.paths.len(), 2);
    assert!(weights(&editor) == painted && editor.session.has_unsaved_weights());
}
