import json

import pytest
from conftest import EXAMPLES

import gambol

SAMPLES = EXAMPLES.parent / "tests/samples"


def hips(path, clip, time):
    pose = gambol.open(path, clip=clip).pose(time)
    return pose.positions[pose.names.index("hips")]


def test_a_set_of_clips_is_named_and_edited(tmp_path):
    hero = gambol.open(SAMPLES / "hero.glb", SAMPLES / "walk.bvh", SAMPLES / "dance.bvh")
    path = gambol.bake(
        hero,
        tmp_path / "set.glb",
        names={"walk": "Go"},
        trim={"Go": (0.1, 0.9)},
        loop=["Go"],
        root_motion={"Go": "remove"},
        keep_clips=True,
        compress=True,
    )
    content = path.read_bytes()
    document = json.loads(content[20 : 20 + int.from_bytes(content[12:16], "little")])
    assert [clip["name"] for clip in document["animations"]] == ["Walk", "Wave", "Go", "dance"]
    assert hips(path, "Go", 0.8) == pytest.approx(hips(path, "Go", 0), abs=0.005)
    with pytest.raises(gambol.Error, match="keep, extract, remove"):
        gambol.bake(hero, tmp_path / "bad.glb", root_motion="drop")


def test_an_atlas_has_an_animation_for_each_direction(tmp_path):
    path = gambol.sprites(SAMPLES / "hero.glb", tmp_path / "wave.png", clip="Wave", directions=2, cell=(16, 24), fps=2)
    assert list(json.loads(path.with_suffix(".json").read_text())["animations"]) == ["Wave_000", "Wave_180"]
