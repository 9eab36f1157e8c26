"""The renderer against F3D, Blender Workbench and bare OpenGL on llvmpipe, and against the clock."""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

import workloads
from harness import PEERS, QUICK, Run, gambol, least_in_turn, real_or_sample, row, run, tries

FRAMES = 2 if QUICK else 30


def best(*words: object, repeats: int = 5) -> Run:
    return min((run([gambol(), "render", *words]) for _ in tries(repeats)), key=lambda done: done.seconds)


def frame_ms(*words: object) -> float:
    return run([gambol(), "render", *words, "--stats"]).frame_ms()


def bare_ms(model: Path) -> float:
    return float(run([sys.executable, PEERS / "bare_llvmpipe.py", model, FRAMES, model.with_suffix(".png")]).json())


def race(workload: workloads.Workload, character: Path, folder: Path) -> None:
    name = f"{workload.name} ({character.stem})"
    model = folder / f"{workload.name}.glb"
    workloads.write(workload, character, model)
    flags = [model, "--plain", "--fps", 30, "--frames", f"0..{FRAMES}", "-o", folder / workload.name / "%04d.png"]
    ours = best(*flags)
    peers = {
        title: run([sys.executable, PEERS / "frames.py", peer, model, FRAMES, folder / peer]).seconds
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
        for workload in workloads.WORKLOADS:
            race(workload, real_or_sample("gltf/CesiumMan.glb", "hero.glb"), folder)
        model = real_or_sample("gltf/Fox.glb", "hero.glb")
        seconds = json.loads(run([gambol(), "info", model, "--json"]).stdout)["clips"][0]["duration"]
        video = best(model, "-o", folder / "staged.mp4").seconds
        row(f"{model.stem} to MP4, staged", f"{video:.2f} s", f"{seconds:.2f} s (the clip)", f"{seconds / video:.1f}×")
        picture = best(model, "-o", folder / "staged.png").seconds
        row(f"{model.stem}'s first picture, staged", f"{1000 * picture:.0f} ms", "", "")


if __name__ == "__main__":
    main()
