import pickle
import runpy

import numpy as np
import pytest
from conftest import EXAMPLES, command

import gambol

ARM = """gambol 1
group shoulder { group elbow x=0.6 { group hand x=0.5; }; }
"""
ORBIT = """gambol 1
let radius=2 lifted=#false
timeline seconds=2
group arm { rotate y="90 * t"; box 1 name=weight x=radius y="if(lifted, 1, 0)"; }
"""


def position(scene, name, time=0.0):
    pose = scene.pose(time)
    return pose.positions[pose.names.index(name)]


def test_poses_and_vertices_follow_the_closed_form():
    scene = gambol.parse(ORBIT)
    assert position(scene, "weight", 1) == pytest.approx([0, 0, -2], abs=1e-6)
    assert np.abs(scene.pose(1).rotations[0]) == pytest.approx([0, 0.5**0.5, 0, 0.5**0.5], abs=1e-6)
    corners = scene.vertices(1)[scene.triangles(1)]
    assert corners.min(axis=(0, 1)) == pytest.approx([-0.5, -0.5, -2.5], abs=1e-6)
    assert np.linalg.det(corners).sum() / 6 == pytest.approx(1, abs=1e-5)


def test_triangles_of_several_meshes_enclose_their_volumes():
    scene = gambol.parse("gambol 1\nbox 1 x=-3\ndefine two { box 2; box 1 y=4; }\nuse two x=3")
    assert np.linalg.det(scene.vertices()[scene.triangles()]).sum() / 6 == pytest.approx(10, abs=1e-4)


def test_variables_can_be_set_and_edits_survive_it_and_pickling():
    scene = gambol.parse(ORBIT, set={"radius": np.float32(3)})
    scene.place(scene.add("tip", parent="weight"), [1, 0, 0])
    scene.set(lifted=True)
    assert position(scene, "tip") == pytest.approx([4, 1, 0])
    with pytest.raises(gambol.Error, match="radius"):
        scene.set(radios=1)
    assert position(pickle.loads(pickle.dumps(scene)), "tip") == pytest.approx([4, 1, 0])


def test_the_graph_can_be_edited():
    scene = gambol.Scene()
    scene.place(scene.add("tray"), [1, 2, 3], rotation=[0, 1, 0, 0], scale=2)
    scene.add("limb", gambol.parse(ARM))
    assert scene.reparent("elbow", "tray") == "tray/elbow"
    assert scene.transform("hand", space="world")[:3, 3] == pytest.approx([1.1, 0, 0], abs=1e-6)
    with pytest.raises(gambol.Error):
        scene.reparent("tray", "hand")
    with pytest.raises(gambol.Error, match="3 numbers"):
        scene.place("tray", [1, 2])
    scene.remove("limb")
    assert scene.paths == ["tray", "tray/elbow", "tray/elbow/hand"]


def test_a_reach_meets_its_target_or_says_how_far_it_falls_short():
    scene = gambol.parse(ARM)
    scene.reach({"hand": scene.add("target")})
    scene.place("target", [0.3, 0.5, 0.4])
    assert position(scene, "hand") == pytest.approx([0.3, 0.5, 0.4], abs=1e-4)
    scene.place("target", [0, 3, 0])
    assert scene.pose().residuals["shoulder/elbow/hand"][0] == pytest.approx(3 - 1.1, abs=0.01)


def test_an_error_has_the_command_lines_words(tmp_path):
    file = tmp_path / "bad.kdl"
    file.write_text("gambol 1\nsphere radios=1\n")
    with pytest.raises(gambol.Error) as raised:
        gambol.open(file)
    printed = command("info", file)
    assert (printed.returncode, printed.stderr) == (1, f"error: {raised.value}\n")


def test_a_warning_points_at_the_callers_line(tmp_path):
    with pytest.warns(gambol.InputWarning, match="even size") as caught:
        gambol.render(gambol.parse(ORBIT), tmp_path / "odd.mp4", size=(65, 48), frames=range(2))
    assert caught[0].filename == __file__


@pytest.mark.parametrize("keywords", [{"sise": (64, 48)}, {"size": "64x48"}, {"frames": range(0, 9, 2)}])
def test_a_wrong_keyword_is_named(keywords):
    with pytest.raises(TypeError, match=next(iter(keywords))):
        gambol.render(gambol.parse(ORBIT), **keywords)


def test_the_stored_program_still_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(EXAMPLES.parent / "tests/compat/program.py"))
    assert {"walk.mp4", "hero.glb", "each"} <= {path.name for path in tmp_path.iterdir()}
