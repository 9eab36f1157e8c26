"""Every example against an earlier build, which GAMBOL_EARLIER names: the CPU time of playing it, and of drawing it.

Each build runs the earlier one's own copy of the example, so both do the same work."""

import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from harness import QUICK, gambol, row, tries

#: Seconds of CPU time under which a run is mostly the start of the process.
LEAST = 0.05


def cpu_seconds(command: Sequence[object]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([str(word) for word in command], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    earlier = os.environ.get("GAMBOL_EARLIER")
    if earlier is None:
        print("SKIPPED: the examples need GAMBOL_EARLIER, the command of an earlier release", file=sys.stderr)
        return
    listed = subprocess.run([earlier, "example"], check=True, capture_output=True, text=True).stdout
    names = [line.split()[0] for line in listed.splitlines() if line.strip()]
    with tempfile.TemporaryDirectory() as folder:
        for name in names[:2] if QUICK else names:
            scene = Path(folder) / name / f"{name}.kdl"
            subprocess.run([earlier, "example", name, "-o", scene.parent], check=True, capture_output=True)
            words = [
                "render",
                scene,
                "--sheet",
                "3x2",
                "--size",
                "960x360",
                "--threads",
                1,
                "-o",
                Path(folder) / "a.png",
            ]
            runs = [(cpu_seconds([gambol(), *words]), cpu_seconds([earlier, *words])) for _ in tries(3)]
            ours, theirs = (max(LEAST, min(times)) for times in zip(*runs, strict=True))
            row(
                f"`{name}`, a contact sheet",
                f"{ours:.2f} s",
                f"earlier {theirs:.2f} s",
                f"{ours / theirs:.2f}× the time",
            )


if __name__ == "__main__":
    main()
