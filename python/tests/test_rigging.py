import pickle

import numpy as np
import pytest
from conftest import EXAMPLES, command

import gambol

CLAY = EXAMPLES / "people/clay.glb"


def test_a_rig_is_the_commands_and_leaves_its_source_bare(tmp_path):
    bare = gambol.open(CLAY)
    gambol.bake(gambol.rig(bare), tmp_path / "python.glb")
    assert command("rig", CLAY, "-o", tmp_path / "command.glb").returncode == 0
    assert (tmp_path / "python.glb").read_bytes() == (tmp_path / "command.glb").read_bytes()
    assert "Hips" not in bare.pose().names


def test_given_joints_outrank_found_ones_and_survive_pickling(tmp_path):
    (tmp_path / "given.kdl").write_text("gambol-joints 1\nLeftLeg 0.1 0.55 0.02\n")
    rigged = gambol.rig(CLAY, joints=tmp_path / "given.kdl", save_joints=tmp_path / "saved.kdl")
    (tmp_path / "saved.kdl").unlink()
    pose = pickle.loads(pickle.dumps(rigged)).pose()
    np.testing.assert_allclose(pose.positions[pose.names.index("LeftLeg")], [0.1, 0.55, 0.02], atol=1e-6)
    assert not (tmp_path / "saved.kdl").exists()


def test_a_bare_mesh_takes_a_motion_and_a_ball_does_not(joints):
    assert any("was rigged" in message for message in gambol.open(CLAY, joints).messages)
    with pytest.raises(gambol.Error, match="no two legs"):
        gambol.rig(gambol.parse("gambol 1\nsphere"))
