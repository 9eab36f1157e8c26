"""Compare `gambol pose --json` with other programs' answers, for every model and motion in a folder.

Usage: poses.py GAMBOL FOLDER [--baked]

A file's answers are in FILE.expected.json, as tests/samples/README.md describes. Without that, plain glTF and BVH get
theirs from the NumPy readers, and other files are listed as skipped. With --baked each file is baked to GLB, and the
NumPy reader poses that, or gambol itself if the bake has kept its input's compression."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from bvh_reader import Bvh
from gltf_reader import Gltf, Json, Pose, bounds

EXTENSIONS = {".glb", ".gltf", ".fbx", ".bvh", ".obj"}
#: Where computed answers are taken, as shares of a clip, and how far a coordinate may be off, as a share of the model.
MOMENTS = [0.13, 0.47, 0.9]
TOLERANCE = 1e-3


def run(*command: object) -> str:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, timeout=60)
    if done.returncode:
        raise ValueError(f"exit {done.returncode}: {done.stderr.strip()[:160]}")
    return done.stdout


def as_answer(pose: Pose) -> Json:
    points = [mesh.positions for mesh in pose.meshes]
    return {"nodes": pose.nodes, "bounds": bounds(np.concatenate(points)) if points else None}


def is_compressed(scene: Gltf) -> bool:
    return any("compression" in name for name in scene.document.get("extensionsRequired", []))


def computed_answers(model: Path) -> Json | None:
    """What the NumPy readers make of a file, if they can read it."""
    if model.suffix == ".bvh":
        motion = Bvh(model)
        times = [round(share * (len(motion.frames) - 1)) * motion.frame_time for share in MOMENTS]
        clips = [[{"time": time} | as_answer(motion.pose(time)) for time in times]]
        rest = as_answer(motion.pose(0))
    elif model.suffix in (".glb", ".gltf"):
        scene = Gltf(model)
        if is_compressed(scene):
            return None
        clips = []
        for clip in range(min(3, len(scene.document.get("animations", [])))):
            times = [share * scene.duration(clip) for share in MOMENTS]
            clips.append([{"time": time} | as_answer(scene.pose(clip, time)) for time in times])
        stored = scene.pose(None, 0)
        drawn = np.concatenate([mesh.positions[scene.indices(mesh)] for mesh in stored.meshes])
        rest = as_answer(stored) | {"drawn_bounds": bounds(drawn)}
    else:
        return None
    size = float(np.linalg.norm(np.ptp(list((rest["bounds"] or rest["nodes"]).values()), axis=0)))
    listed = [{"index": index, "samples": samples} for index, samples in enumerate(clips)]
    return {"size": size, "tolerance": TOLERANCE * size, "clips": listed} | ({} if clips else {"rest": rest})


def cases(expected: Json) -> Iterator[tuple[int | None, float, Json]]:
    """Each clip, seconds from its start, and answer."""
    for clip in expected["clips"]:
        for sample in clip["samples"]:
            yield clip["index"], max(0.0, sample["time"] - clip.get("start", 0)), sample
    if "rest" in expected:
        yield None, 0.0, expected["rest"]


def worst_error(pose: Json, answer: Json) -> float:
    errors = [np.abs(np.subtract(pose["nodes"][name], at)).max() for name, at in answer.get("nodes", {}).items()]
    # Vertices that no face uses may count or not.
    boxes = [answer[key] for key in ("bounds", "drawn_bounds") if answer.get(key)]
    if boxes:
        errors.append(min(np.abs([np.subtract(pose["bounds"][end], box[end]) for end in box]).max() for box in boxes))
    return float(np.max(errors, initial=0.0))


def check(gambol: str, model: Path, expected: Json, baked: Path | None) -> None:
    if baked:
        run(gambol, "bake", model, "-o", baked)
    for clip, time, answer in cases(expected):
        if baked and not is_compressed(Gltf(baked)):
            pose = as_answer(Gltf(baked).pose(clip, time))
        else:
            choice = [] if clip is None else ["--clip", clip]
            pose = json.loads(run(gambol, "pose", baked or model, *choice, "--time", time, "--json"))
            pose["nodes"] = {node["name"]: node["position"] for node in pose["nodes"]}
        error = worst_error(pose, answer)
        # Key reduction may add as much again.
        if not error <= expected["tolerance"] * (2 if baked else 1):
            raise ValueError(f"clip {clip} at {time:.3f} s: off by {error / expected['size']:.2%} of the model's size")


def main(gambol: str, folder: Path, bake: bool) -> int:
    matched = failed = skipped = 0
    with tempfile.TemporaryDirectory() as scratch:
        for model in sorted(path for path in folder.rglob("*") if path.suffix in EXTENSIONS):
            stored = Path(f"{model}.expected.json")
            try:
                expected = json.loads(stored.read_text()) if stored.exists() else computed_answers(model)
                if expected is None:
                    skipped += 1
                    print(f"{model.relative_to(folder)}: skipped, as it has no answers")
                    continue
                check(gambol, model, expected, Path(scratch, "baked.glb") if bake else None)
                matched += 1
            except (ValueError, LookupError, TypeError, OSError, subprocess.TimeoutExpired) as fault:
                failed += 1
                print(f"{model.relative_to(folder)}: {fault!r}")
    print(f"{folder.name}{', baked' if bake else ''}: {matched} files match, {failed} do not, {skipped} skipped")
    return int(failed > 0 or matched == 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2]), "--baked" in sys.argv))
