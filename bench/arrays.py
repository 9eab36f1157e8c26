"""A joint array to a video, from Python, against the matplotlib stick figure that motion papers use."""

import sys
import tempfile
from pathlib import Path
from typing import Any

from harness import ROOT, SHARED, best_seconds, row, run

FRAMES, SIZE, FPS = 200, (1280, 720), 20
CHAINS = [[0, 2, 5, 8, 11], [0, 1, 4, 7, 10], [0, 3, 6, 9, 12, 15], [9, 14, 17, 19, 21], [9, 13, 16, 18, 20]]


def stick_figure(joints: Any, output: Path) -> None:
    """At its quickest: the lines are made once, and then moved."""
    import matplotlib.pyplot as plt
    from matplotlib.animation import FFMpegWriter

    plt.switch_backend("Agg")
    figure = plt.figure(figsize=(SIZE[0] / 100, SIZE[1] / 100), dpi=100)
    axes = figure.add_subplot(projection="3d")
    axes.set(xlim=(-1, 1), ylim=(-1, 1), zlim=(0, 2))
    lines = [axes.plot([], [], [], linewidth=4)[0] for _ in CHAINS]
    writer = FFMpegWriter(fps=FPS)
    with writer.saving(figure, str(output), dpi=100):
        for pose in joints - joints[:, :1] * [1, 0, 1]:
            for line, chain in zip(lines, CHAINS, strict=True):
                line.set_data_3d(pose[chain, 0], pose[chain, 2], pose[chain, 1])
            writer.grab_frame()
    plt.close(figure)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run([sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", folder, ROOT])
        sys.path.insert(0, name)
        import gambol

        dance = gambol.open(SHARED / "corpus/bvh/cmu_05_06_dance.bvh")
        joints = dance.joints("smpl22", fps=FRAMES / dance.duration)[1 : FRAMES + 1]
        ours = best_seconds(lambda: gambol.render(joints, folder / "ours.mp4", size=SIZE), 3)
        peer = best_seconds(lambda: stick_figure(joints, folder / "peer.mp4"), 2)
    work = f"{len(joints)} frames of 22 joints to a 720p MP4, from Python"
    row(work, f"{ours:.2f} s", f"matplotlib {peer:.2f} s", f"{peer / ours:.1f}×")


if __name__ == "__main__":
    main()
