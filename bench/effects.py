"""Flocks against SciPy's neighbour search, and particles against a plain copy of their state."""

import tempfile
from pathlib import Path

import numpy as np
from harness import best_seconds, cargo_bench, row
from scipy.spatial import cKDTree  # type: ignore[import-untyped]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "boids.f32"
        ms = cargo_bench("effects", path)
        points = np.fromfile(path, dtype="<f4").reshape(-1, 3).astype(np.float64)
    tree = cKDTree(points)
    neighbours = 2 * len(tree.query_pairs(1.0, output_type="ndarray")) / len(points)
    peer = 1000 * best_seconds(lambda: tree.query_pairs(1.0, output_type="ndarray"))
    small, large = ms["boids_100k"], ms["boids_1m"]
    row(
        f"A whole step of 100,000 boids, {neighbours:.1f} neighbours each",
        f"{small:.1f} ms",
        f"{peer:.0f} ms (SciPy `query_pairs` alone)",
        f"{peer / small:.1f}× as fast",
    )
    row("The same with a million", f"{large:.0f} ms", f"{small:.1f} ms (100,000)", f"{large / small:.1f}× the time")
    row(
        "A step of a million particles",
        f"{ms['particles']:.2f} ms",
        f"{ms['copy']:.2f} ms (a copy of their state)",
        f"{ms['particles'] / ms['copy']:.1f}× the time",
    )


if __name__ == "__main__":
    main()
