"""Flock members' clips against three.js, which must be on NODE_PATH; and big crowds and cities against the clock."""

import math
import tempfile
from pathlib import Path

import numpy as np
from harness import PEERS, QUICK, cargo_bench, gambol, least_in_turn, row, run, tries
from PIL import Image


def runtime() -> None:
    ours, peer = cargo_bench("crowd"), run(["node", PEERS / "crowd.mjs"]).json()
    if math.dist(ours["tip"], peer["tip"]) > 1e-3:
        raise SystemExit(f"the poses differ: a tip is at {ours['tip']}, and at {peer['tip']} in three.js")
    work = "Sample, blend and pose 1,000 flock members of 60 joints, one thread"
    row(work, f"{ours['ns']:.1f} ns a joint", f"{peer['ns']:.0f} ns (three.js)", f"{peer['ns'] / ours['ns']:.0f}×")


def frame(folder: Path, example: str, *flags: object, repeats: int = 3) -> tuple[float, float]:
    """Milliseconds to animate and draw a frame, in the best of some runs, and the megabytes used."""
    command = [gambol(), "render", f"examples/{example}.kdl", *flags, "--stats", "-o", folder / "%04d.png"]
    runs = [run(command) for _ in tries(repeats)]
    return min(done.frame_ms() for done in runs), runs[0].megabytes


def hidden_houses(folder: Path) -> None:
    pictures = {}

    def street(across: int) -> float:
        ms, _ = frame(folder, "city", "--frames", "0..10", "--set", f"across={across}", repeats=1)
        pictures[across] = np.asarray(Image.open(folder / "0000.png"), np.int16)
        return ms

    few, many = least_in_turn(lambda: street(9), lambda: street(91))
    # The road is wider too, which changes the rounding of a few pixels.
    if np.abs(pictures[9] - pictures[91]).mean() > 0.01:
        raise SystemExit("the added houses changed the picture, so they are not hidden")
    row(
        "`city` from the street, with ten times the houses",
        f"{many:.1f} ms",
        f"{few:.1f} ms",
        f"{many / few:.2f}× the time",
    )


def growth(folder: Path) -> None:
    """Whole processes at one size and at ten times it."""
    joint = 'joint y="8 * i / n - 4" { hinge z "9 * sin(t + i)"; }'
    chain = "skin { capsule height=9 radius=0.3; repeat i count=n { " + joint + "; }; }"
    jobs = {
        "frames": (150, 'timeline seconds="n / 30"\nbox { rotate y="50 * t"; }'),
        "joints": (100, f"timeline seconds=2\n{chain}"),
        "triangles": (100_000, 'timeline seconds=2\nsphere segments="round(sqrt(n))" { rotate y="50 * t"; }'),
        "nodes": (
            10_000,
            'timeline seconds=2\nrepeat i count=n { box 0.1 x="9 * random(i)" z="9 * random(i, 1)" y="sin(t + i)"; }',
        ),
    }
    for what, (full_size, text) in jobs.items():
        size = full_size // 10 if QUICK else full_size
        scene = folder / "growth.kdl"
        scene.write_text(f"gambol 1\nlet n=1\n{text}\n")
        command = [gambol(), "render", scene, "--size", "640x360", "-o", folder / "growth.mp4", "--set"]
        small, large = (run([*command, f"n={n}"]) for n in (size, 10 * size))
        ours, peer = (f"{done.seconds:.2f} s, {done.megabytes:.0f} MB" for done in (large, small))
        ratio = f"{large.seconds / small.seconds:.1f}× the time, {large.megabytes / small.megabytes:.1f}× the memory"
        row(f"A video with {10 * size:,} {what}", ours, f"{peer} ({size:,})", ratio)


def main() -> None:
    runtime()
    with tempfile.TemporaryDirectory() as scratch:
        hidden_houses(Path(scratch))
        growth(Path(scratch))
        for example, count in [("robot-and-bunnies", 120), ("stampede", 30), ("city", 60)]:
            frames = f"0..{2 if QUICK else count}"
            ms, megabytes = frame(Path(scratch), example, "--frames", frames)
            row(
                f"`{example}`: animate and draw, frames {frames}",
                f"{1000 / ms:.1f} a second, {megabytes:.0f} MB",
                "",
                "",
            )


if __name__ == "__main__":
    main()
