import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def walking(frames=40):
    """SMPL's 22 joints at 20 frames a second, on bones of fixed length that swing on sines."""
    time = np.arange(frames) / 20
    joints = np.zeros((frames, 22, 3))
    joints[:, 0] = np.stack([0 * time, 0.93 + 0 * time, 1.1 * time], axis=1)

    def hang(joint, parent, offset, pitch=0.0):
        x, y, z = offset
        cos, sin = np.cos(pitch + 0 * time), np.sin(pitch + 0 * time)
        joints[:, joint] = joints[:, parent] + np.stack([x + 0 * time, y * cos - z * sin, y * sin + z * cos], axis=1)

    for joint, parent, height in [(3, 0, 0.11), (6, 3, 0.13), (9, 6, 0.06), (12, 9, 0.21), (15, 12, 0.09)]:
        hang(joint, parent, (0, height, 0))
    for right, side in enumerate([1, -1]):
        swing = 0.4 * side * np.sin(2 * np.pi * time)
        bend = 0.4 - 0.3 * side * np.cos(2 * np.pi * time)
        hang(1 + right, 0, (0.08 * side, -0.08, 0))
        hang(4 + right, 1 + right, (0, -0.39, 0), swing - 0.1)
        hang(7 + right, 4 + right, (0, -0.4, 0), swing + bend)
        hang(10 + right, 7 + right, (0, -0.06, 0.12), swing + bend - 0.3)
        hang(13 + right, 9, (0.07 * side, 0.12, 0))
        hang(16 + right, 13 + right, (0.11 * side, 0.03, 0))
        hang(18 + right, 16 + right, (0.04 * side, -0.26, 0), -swing)
        hang(20 + right, 18 + right, (0.02 * side, -0.25, 0), -swing - 0.5)
    return joints


@pytest.fixture
def joints():
    return walking()


@pytest.fixture
def ctrl_c():
    """A shell starts a background job with SIGINT ignored, and Python then sets no handler for it."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, earlier)


def command(*words):
    return subprocess.run([sys.executable, "-m", "gambol", *map(str, words)], capture_output=True, text=True)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}
