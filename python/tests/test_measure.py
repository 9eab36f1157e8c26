import csv
import dataclasses
import runpy
from pathlib import Path

import numpy as np
import pytest

import gambol

ROOT = Path(__file__).resolve().parents[2]
NUMPY = runpy.run_path(str(ROOT / "bench/peers/measure_with_numpy.py"))
DANCE = ROOT / "tests/samples/dance.bvh"


def test_every_measure_equals_numpy(tmp_path):
    truth = gambol.open(ROOT / "tests/samples/walk.bvh").joints("smpl22", fps=20)
    random = np.random.default_rng(1)
    time = np.arange(len(truth))[:, None, None] / 20
    drift = time * [0.4, 0, 0] + np.sin(3 * time) * [0, 0.05, 0]
    faulty = (truth * 1.03 + drift + random.normal(0, 0.004, truth.shape)).astype(np.float32)
    np.save(tmp_path / "faulty.npy", faulty)
    expected = NUMPY["alone"](faulty.astype(float)) | NUMPY["against"](faulty.astype(float), truth.astype(float))
    assert all(expected.values()), "each fault is there to be measured"

    rows = gambol.measure(faulty, tmp_path / "faulty.npy", against=truth, output=tmp_path / "table.csv")
    with open(tmp_path / "table.csv") as table:
        for row in [*map(dataclasses.asdict, rows), *csv.DictReader(table)]:
            assert {key: float(row[key]) for key in expected} == pytest.approx(expected, rel=1e-4)


def test_joints_warn_when_a_rig_resamples_them():
    scene = gambol.open(DANCE)
    with pytest.warns(gambol.InputWarning, match="resampled from .* to 20 frames"):
        slow = scene.joints("smpl22")
    assert len(scene.joints("smpl22", fps=40)) in (2 * len(slow) - 1, 2 * len(slow))


def test_joints_warn_when_a_rig_leaves_someone_out(tmp_path):
    walk = gambol.open(ROOT / "tests/samples/walk.bvh").joints("smpl22", fps=20)
    np.save(tmp_path / "pair.npy", np.stack([walk, walk + np.array([2, 0, 0])], axis=1))
    with pytest.warns(gambol.InputWarning, match="one body"):
        gambol.open(tmp_path / "pair.npy").joints("smpl22")
