"""`gambol measure` on a thousand generated clips, beside a NumPy script that computes the same measures."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import QUICK, ROOT, SAMPLES, gambol, least_in_turn, row, run

CLIPS = 20 if QUICK else 1000
#: The longest clip of HumanML3D.
FRAMES = 196


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run([gambol(), "bake", SAMPLES / "walk.bvh", "--to-rig", "smpl22", "-o", folder / "walk.npy"])
        walk = np.load(folder / "walk.npy")
        there_and_back = np.resize(np.concatenate([walk, walk[::-1]]), (FRAMES, 22, 3))
        noise = np.random.default_rng(0)
        files = [folder / f"{index:06}.npy" for index in range(CLIPS)]
        for file in files:
            np.save(file, (there_and_back + noise.normal(0, 0.002, there_and_back.shape)).astype(np.float32))
        ours = [gambol(), "measure", "--json", *files]
        peer = [sys.executable, ROOT / "bench" / "peers" / "measure_with_numpy.py", *files]
        for got, expected in zip(run(ours).json()["rows"], run(peer).json(), strict=True):
            np.testing.assert_allclose([got[key] for key in expected], list(expected.values()), rtol=1e-4, atol=1e-6)
        own, theirs = least_in_turn(lambda: run(ours).seconds, lambda: run(peer).seconds)
        row(f"Measuring {CLIPS:,} clips", f"{own:.2f} s", f"NumPy: {theirs:.2f} s", f"{theirs / own:.1f}x")


if __name__ == "__main__":
    main()
