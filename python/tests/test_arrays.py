import json
import warnings

import numpy as np
import pytest
from conftest import command, walking
from PIL import Image

import gambol

SMALL = {"size": (96, 64)}


def test_an_array_renders_as_the_command_renders_its_file(joints, tmp_path):
    np.save(tmp_path / "walk.npy", joints)
    assert command("render", tmp_path / "walk.npy", "--size", "96x64", "-o", tmp_path / "theirs.mp4").returncode == 0
    video = gambol.render(joints, tmp_path / "ours.mp4", **SMALL)
    assert video.frames == len(joints)
    assert video.path.read_bytes() == (tmp_path / "theirs.mp4").read_bytes()


def test_joints_come_back_where_they_went_in(joints):
    scene = gambol.open(joints)
    assert (scene.fps, scene.duration) == (20, pytest.approx(39 / 20))
    assert np.linalg.norm(scene.joints() - joints, axis=2).mean() < 0.01
    assert scene.joint_names()[:2] == ["Hips", "LeftUpLeg"]


@pytest.mark.parametrize(
    "form",
    [
        lambda a: a.astype(np.float64),
        lambda a: a.astype(np.float16),
        lambda a: a.astype(np.longdouble),
        lambda a: a.astype(">f4"),
        np.asfortranarray,
        lambda a: a[::-1].copy()[::-1],
        lambda a: np.repeat(a, 2, axis=2)[:, :, ::2],
        lambda a: a.transpose(1, 2, 0),
        lambda a: a.tolist(),
    ],
)
def test_any_float_type_and_layout_gives_the_same_motion(joints, form):
    exact = joints.astype(np.float16).astype(np.float32)
    assert np.array_equal(gambol.open(form(exact)).joints(), gambol.open(exact).joints())


def spoiled(value):
    joints = walking()
    joints[17, 4, 1] = value
    return joints


@pytest.mark.parametrize(
    ("array", "named"),
    [
        (np.ones((40, 22, 2)), "frames × joints × 3"),
        (np.ones(7), "frames × joints × 3"),
        (np.float32(1), "frames × joints × 3"),
        (np.zeros((0, 22, 3)), "empty; frames × joints × 3"),
        (spoiled(np.nan), "frame 17"),
        (spoiled(1e300), "frame 17"),
        (np.ma.masked_greater(spoiled(1e9), 1e8), "frame 17"),
        (walking().astype(complex), "complex"),
        ([[1, 2], [3]], "differ in length"),
        (None, "NoneType"),
    ],
)
def test_a_bad_array_is_refused_by_its_shape_or_its_frame(array, named, tmp_path):
    with pytest.raises(gambol.Error, match=named):
        gambol.render(array, tmp_path / "walk.mp4")
    assert not list(tmp_path.iterdir())


def test_pictures_equal_the_png_frames(joints, tmp_path):
    scene = gambol.open(joints)
    gambol.render(scene, tmp_path / "%d.png", frames=range(3, 6), **SMALL)
    files = [np.asarray(Image.open(tmp_path / f"{frame}.png").convert("RGBA")) for frame in range(3, 6)]
    assert np.array_equal(list(scene.pictures(range(3, 6), **SMALL)), files)
    assert np.array_equal(scene.picture(4 / 20, **SMALL), files[1])
    assert not np.array_equal(files[0], files[2])


def test_a_result_with_no_file_plays_in_a_notebook_and_is_then_removed(joints):
    video = gambol.render(joints, **SMALL)
    path, html = video.path, video._repr_html_()
    assert html.startswith('<video src="data:video/mp4;base64,') and "autoplay" in html
    del video
    assert not path.parent.exists()


def test_an_array_is_retargeted_to_a_character_of_another_size(joints, tmp_path):
    child = gambol.bake(joints * 0.7, tmp_path / "child.glb")
    scene = gambol.open(child, joints)
    assert scene.clips == ["motion"]
    moved = scene.joints("smpl22")
    shin = np.linalg.norm(moved[:, 4] - moved[:, 7], axis=1)
    assert shin == pytest.approx(0.4 * 0.7, abs=0.003)
    assert np.linalg.norm(moved[-1, 0] - moved[0, 0]) == pytest.approx(0.7 * 1.1 * 39 / 20, rel=0.05)


def test_check_finds_what_the_command_finds(joints, tmp_path):
    joints[20:, :, 0] += 0.4
    np.save(tmp_path / "motion.npy", joints)
    faults = gambol.check(joints)
    assert any(fault.kind == "pop" and fault.start == pytest.approx(1, abs=0.06) for fault in faults)
    printed = json.loads(command("check", tmp_path / "motion.npy", "--json").stdout)["faults"]
    assert [vars(fault) | {"file": str(tmp_path / "motion.npy")} for fault in faults] == printed


def test_a_pickled_batch_is_gone_through_and_a_sample_or_a_person_is_picked(joints, tmp_path):
    results = {"motion": np.stack([joints, joints]).transpose(0, 2, 3, 1), "lengths": np.array([40, 25])}
    np.save(tmp_path / "results.npy", results)
    assert len(gambol.open(tmp_path / "results.npy", sample=1).joints()) == 25
    batch = gambol.bake_each([tmp_path / "results.npy"], tmp_path / "{name}.bvh")
    assert list(batch.written) == ["results-0", "results-1"]
    pair = np.stack([joints, np.add(joints, [2, 0, 0])], axis=1)
    assert gambol.open(pair, person=1).joints()[0, 0, 0] == pytest.approx(2)


def test_an_array_is_simulated_as_the_command_simulates_its_file(joints, tmp_path):
    np.save(tmp_path / "walk.npy", joints[:10])
    assert command("bake", tmp_path / "walk.npy", "--simulate", "-o", tmp_path / "theirs.npy").returncode == 0
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        ours = np.load(gambol.bake(joints[:10], tmp_path / "ours.npy", simulate=True))
    assert np.array_equal(ours, np.load(tmp_path / "theirs.npy"))
    assert not np.array_equal(ours, np.load(gambol.bake(joints[:10], tmp_path / "animated.npy")))
