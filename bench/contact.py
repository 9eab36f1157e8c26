"""Cloth and boxes against bare Rapier, the size and error of a compressed cloth bake, and the broad phases."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import ROOT, cargo_bench, gambol, row, run

sys.path.append(str(ROOT / ".ci/checks"))
from gltf_reader import Array, Gltf


def cloth_frames(file: Path) -> Array:
    """The cloth's vertices in every frame, by an independent reader."""
    model = Gltf(file)
    meshes = (mesh for frame in range(151) for mesh in model.pose(0, frame / 30).meshes)
    return np.array([mesh.positions for mesh in meshes if mesh.node.get("name") == "cloth"])


def bake(binary: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        exact, small = Path(folder) / "exact.glb", Path(folder) / "small.glb"
        run([binary, "bake", ROOT / "examples/cloth-drape.kdl", "--exact", "-o", exact])
        run([binary, "bake", ROOT / "examples/cloth-drape.kdl", "-o", small])
        truth = cloth_frames(exact)
        error = np.linalg.norm(cloth_frames(small) - truth, axis=2).max() / np.ptp(truth[0], axis=0).max()
        ours, full = small.stat().st_size / 1e6, exact.stat().st_size / 1e6
        work = f"Bake `cloth-drape`, within {error:.2%} of its width"
        row(work, f"{ours:.1f} MB", f"`--exact` {full:.1f} MB", f"{full / ours:.1f}× smaller")


def main() -> None:
    results = cargo_bench("contact")
    for name, work in [("drape", "48×48 drape with self-contact, a step"), ("boxes", "5,000 boxes, a step")]:
        ours, peer = results[name]["gambol"], results[name]["rapier"]
        row(work, f"{ours:.1f} ms", f"Rapier {peer:.1f} ms", f"{peer / ours:.2f}× as fast")
    bake(gambol())
    for scene in ["sparse", "dense"]:
        grid = results[scene]["grid"]["ms"]
        for method, found in results[scene].items():
            work = f"Broad phase `{method}`, 1,000 {scene} spheres ({found['tests']:,} tests a step)"
            row(work, f"{found['ms']:.3f} ms", f"grid {grid:.3f} ms", f"{grid / found['ms']:.2f}× as fast")


if __name__ == "__main__":
    main()
