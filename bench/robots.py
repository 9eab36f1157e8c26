"""Retargeting onto the Unitree G1, against GMR, a checkout of which the variable GMR must name."""

import os
import sys
import tempfile
from pathlib import Path

from harness import PEERS, ROOT, gambol, least_in_turn, real_or_sample, row, run


def main() -> None:
    """Print the rows."""
    motion = real_or_sample("bvh/cmu_05_06_dance.bvh", "dance.bvh")
    checkout = Path(os.environ["GMR"]).resolve() if "GMR" in os.environ else None
    robot = checkout / "assets/unitree_g1/g1_mocap_29dof.xml" if checkout else ROOT / "examples/robots/tin.xml"
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "table.csv"

        def ours() -> float:
            return run([gambol(), "bake", robot, motion, "-o", table]).seconds

        def theirs() -> float:
            return float(run([sys.executable, PEERS / "retarget_with_gmr.py", checkout, table]).json()["seconds"])

        seconds, *peer = least_in_turn(ours, *([theirs] if checkout else []), rounds=3)
        frames = len(table.read_text().splitlines()) - 1
    work = f"A dance of {frames} frames onto {'the Unitree G1' if checkout else 'the sample robot'}, the whole command"
    if peer:
        row(work, f"{seconds:.2f} s", f"{peer[0]:.2f} s (GMR, its solving alone)", f"{peer[0] / seconds:.1f}×")
    else:
        row(work, f"{seconds:.2f} s", "skipped: GMR is not set", "-")


if __name__ == "__main__":
    main()
