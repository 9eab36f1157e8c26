"""The whole of `gambol rig` on a mesh of 20,000 vertices, against Blender's automatic weights alone.

RIG_MESH names a bare mesh to use in place of the project's clay figure."""

import json
import os
import resource
import sys
import tempfile
from pathlib import Path

from harness import PEERS, QUICK, SAMPLES, gambol, row, run, tries

#: The cells along the clay figure that give it 20,000 vertices.
DETAIL = 60 if QUICK else 157
TRIES = 5


def cpu_seconds() -> float:
    """Of all the children that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    """Print the rows. Blender is given the skeleton that gambol found, and its loading is not counted."""
    with tempfile.TemporaryDirectory() as folder:
        mesh = Path(os.environ.get("RIG_MESH", Path(folder) / "clay.glb")).resolve()
        rigged = Path(folder) / "rigged.glb"
        if "RIG_MESH" not in os.environ:
            run([gambol(), "bake", SAMPLES / "source/clay.kdl", "--set", f"detail={DETAIL}", "-o", mesh])
        vertices = json.loads(run([gambol(), "info", mesh, "--json"]).stdout)["vertices"]
        walls, cpus = [], []
        for _ in tries(TRIES):
            before = cpu_seconds()
            walls.append(run([gambol(), "rig", mesh, "-o", rigged]).seconds)
            cpus.append(cpu_seconds() - before)
        output = run([sys.executable, PEERS / "weights_with_blender.py", rigged, len(tries(TRIES))]).stdout
    # Blender prints lines of its own.
    peer = json.loads(next(line for line in output.splitlines() if line.startswith("{")))
    for clock, ours, theirs in [("wall", min(walls), peer["wall"]), ("CPU", min(cpus), peer["cpu"])]:
        row(
            f"Rig {mesh.stem}, {vertices:,} vertices: whole process, {clock} time",
            f"{ours:.2f} s",
            f"{theirs:.2f} s (Blender's weights alone, for {peer['weighted']:.0%} of them)",
            f"{theirs / ours:.1f}×",
        )


if __name__ == "__main__":
    main()
