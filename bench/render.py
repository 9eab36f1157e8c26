"""The renderer against F3D, Blender Workbench and bare OpenGL on llvmpipe, and against the clock."""

import re
import sys
import tempfile
from functools import partial
from pathlib import Path

from harness import SHARED, Run, gambol, least_in_turn, row, run

FRAMES = 30


def best(*words: object, repeats: int = 5) -> Run:
    return min((run([gambol(), "render", *words]) for _ in range(repeats)), key=lambda done: done.seconds)


def frame_ms(*words: object) -> float:
    return run([gambol(), "render", *words, "--stats"]).frame_ms()


def bare_ms(model: Path) -> float:
    said = run([sys.executable, SHARED / "bench/bare_llvmpipe.py", model, 4]).stdout
    return float(re.findall(r"([\d.]+) ms", said)[0])


def workload(name: str, folder: Path) -> None:
    model = folder / f"{name}.glb"
    flags = [model, "--plain", "--fps", 30, "--frames", f"0..{FRAMES}", "-o", folder / name / "%04d.png"]
    ours = best(*flags)
    peers = {
        title: run([sys.executable, SHARED / "bench/render_with_peer.py", peer, model, FRAMES, folder / peer]).seconds
        for title, peer in [("F3D", "f3d"), ("Blender Workbench", "workbench")]
    }
    row(
        f"{name}: whole process, {FRAMES} PNG frames",
        f"{ours.seconds:.2f} s, {ours.megabytes:.0f} MB",
        ", ".join(f"{seconds:.1f} s ({title})" for title, seconds in peers.items()),
        f"{min(peers.values()) / ours.seconds:.0f}× the faster",
    )
    threaded = (partial(frame_ms, *flags, "--threads", threads) for threads in (2, 1))
    bare, both, one = least_in_turn(partial(bare_ms, model), *threaded)
    row(f"{name}: animate and draw a frame", f"{both:.2f} ms", f"{bare:.1f} ms (bare llvmpipe)", f"{bare / both:.1f}×")
    row(f"{name}: two threads", f"{both:.2f} ms", f"{one:.2f} ms (one thread)", f"{one / both:.2f}×")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        run([sys.executable, SHARED / "bench/make_workloads.py", folder])
        workload("solo", folder)
        workload("crowd", folder)
        fox = SHARED / "corpus/gltf/Fox.glb"
        length = run([gambol(), "info", fox, "--json"]).stdout
        seconds = float(re.findall(r'"duration":\s*([\d.]+)', length)[0])
        video = best(fox, "-o", folder / "fox.mp4").seconds
        row("The Fox to MP4, staged", f"{video:.2f} s", f"{seconds:.2f} s (the clip)", f"{seconds / video:.1f}×")
        row("The Fox's first picture, staged", f"{1000 * best(fox, '-o', folder / 'fox.png').seconds:.0f} ms", "", "")


if __name__ == "__main__":
    main()
