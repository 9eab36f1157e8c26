"""A joint array to a video, from Python, against the matplotlib stick figure that motion papers use, and MuJoCo."""

import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import harness
import numpy as np
from harness import PEERS, QUICK, ROOT, best_seconds, real_or_sample, row, run

FRAMES = 20 if QUICK else 200
FPS = 20
CHAINS = [[0, 2, 5, 8, 11], [0, 1, 4, 7, 10], [0, 3, 6, 9, 12, 15], [9, 14, 17, 19, 21], [9, 13, 16, 18, 20]]


def stick_figure(joints: Any, output: Path, size: tuple[int, int], is_lean: bool) -> None:
    """Usually each frame clears the axes, and plots a floor and five lines. A lean one only moves its lines."""
    import matplotlib.pyplot as plt
    from matplotlib.animation import FuncAnimation
    from mpl_toolkits.mplot3d.art3d import Poly3DCollection

    plt.switch_backend("Agg")
    figure = plt.figure(figsize=(size[0] / 100, size[1] / 100), dpi=100)
    axes = figure.add_subplot(projection="3d")

    def draw(frame: int) -> list[Any]:
        pose = (joints[frame] - joints[frame, 0] * [1, 0, 1])[:, [0, 2, 1]]
        if is_lean and axes.lines:
            for line, chain in zip(axes.lines, CHAINS, strict=True):
                line.set_data_3d(*pose[chain].T)
            return []
        axes.clear()
        axes.set(xlim=(-1, 1), ylim=(-1, 1), zlim=(0, 2))
        axes.add_collection3d(Poly3DCollection([[(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]], alpha=0.5))
        if is_lean:
            axes.set_axis_off()
        return [axes.plot(*pose[chain].T, linewidth=4) for chain in CHAINS]

    FuncAnimation(figure, draw, frames=len(joints)).save(output, fps=FPS)
    plt.close(figure)


def staged(joints: Any, folder: Path) -> None:
    """Whole processes that draw a solid figure with its shadow."""
    array = folder / "joints.npy"
    np.save(array, joints)
    ours = best_seconds(partial(run, [harness.gambol(), "render", array, "-o", folder / "ours.mp4"]), 3)
    peer = run([sys.executable, PEERS / "staged_with_mujoco.py", array, folder / "peer.mp4"]).seconds
    row("The same at 1280x720, whole process", f"{ours:.2f} s", f"MuJoCo and x264 {peer:.1f} s", f"{peer / ours:.1f}×")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run([sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", folder, ROOT])
        sys.path.insert(0, name)
        import gambol

        motion = real_or_sample("bvh/cmu_05_06_dance.bvh", "dance.bvh")
        dance = gambol.open(motion)
        joints = dance.joints("smpl22", fps=FRAMES / dance.duration)[1 : FRAMES + 1]
        for size in [(1280, 720), (480, 480)]:
            ours = best_seconds(partial(gambol.render, joints, folder / "ours.mp4", size=size), 3)
            usual, lean = (
                best_seconds(partial(stick_figure, joints, folder / "peer.mp4", size, is_lean), 1)
                for is_lean in (False, True)
            )
            work = f"{len(joints)} frames of 22 joints ({motion.stem}) to a {size[0]}x{size[1]} MP4, from Python"
            peer = f"matplotlib {lean:.1f} s lean, {usual:.1f} s as usually written"
            row(work, f"{ours:.2f} s", peer, f"{lean / ours:.1f}×, {usual / ours:.1f}×")
        staged(joints, folder)


if __name__ == "__main__":
    main()
