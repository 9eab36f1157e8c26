"""The animation runtime against three.js, which must be on NODE_PATH; and big crowds and cities against the clock."""

import math
import tempfile
from pathlib import Path

from harness import cargo_bench, gambol, row, run


def runtime() -> None:
    ours, peer = cargo_bench("gambol-motion", "crowd"), run(["node", "bench/crowd.mjs"]).json()
    if math.dist(ours["tip"], peer["tip"]) > 1e-3:
        raise SystemExit(f"the poses differ: a tip is at {ours['tip']}, and at {peer['tip']} in three.js")
    work = "Sample, blend and pose 1,000 characters of 60 joints, one thread"
    row(work, f"{ours['ns']:.1f} ns a joint", f"{peer['ns']:.0f} ns (three.js)", f"{peer['ns'] / ours['ns']:.0f}×")


def frame(folder: Path, example: str, *flags: object) -> tuple[float, float]:
    """Milliseconds to animate and draw a frame, in the best of three runs, and the megabytes used."""
    command = [gambol(), "render", f"examples/{example}.kdl", *flags, "--stats", "-o", folder / "%04d.png"]
    runs = [run(command) for _ in range(3)]
    times = [done.json()["ms_per_frame"] for done in runs]
    return min(each["animate"] + each["draw"] for each in times), runs[0].megabytes


def main() -> None:
    runtime()
    with tempfile.TemporaryDirectory() as scratch:
        for example, frames in [("robot-and-bunnies", "0..120"), ("stampede", "0..30"), ("city", "0..60")]:
            ms, megabytes = frame(Path(scratch), example, "--frames", frames)
            row(f"`{example}`: animate and draw, frames {frames}", f"{1000 / ms:.1f} a second, {megabytes:.0f} MB", "", "")


if __name__ == "__main__":
    main()
