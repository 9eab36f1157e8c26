"""The slow check of `capture`, which prints the figures of docs/capture.md.

    check.py FOLDER --model PATH --characters CHARACTER... --clips CLIP...

Each clip is rendered on two of the characters, by still cameras of several angles, heights and lenses. The videos are
then captured, and both that and MediaPipe's own landmarks are compared with the joints that were rendered. Videos and
landmarks that are in FOLDER already are kept.

It needs numpy, mediapipe==0.10.21 and a release build. GAMBOL names the command if it is not target/release/gambol.
"""

import argparse
import json
import math
import os
import subprocess
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

GAMBOL = os.environ.get("GAMBOL", str(Path(__file__).resolve().parents[2] / "target/release/gambol"))
FPS = 30
SECONDS = 4
#: Shoulders, elbows, wrists, hips, knees and ankles, left and then right: in SMPL's order, and in BlazePose's.
SMPL = [16, 17, 18, 19, 20, 21, 1, 2, 4, 5, 7, 8]
BLAZEPOSE = [11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28]
#: Degrees from the performer's front, metres above the floor, and degrees of view from top to bottom.
CAMERAS = [(30, 1.3, 40), (-80, 1.0, 34), (5, 1.6, 45), (125, 1.4, 38), (-45, 2.2, 50), (60, 0.8, 30), (-150, 1.5, 42)]
#: Metres under which a clip is not counted as travelling.
TRAVEL = 1.0

Joints = NDArray[np.float64]


def gambol(*words: object) -> str:
    done = subprocess.run([GAMBOL, *map(str, words)], capture_output=True, text=True, check=False)
    if done.returncode and words[0] != "check":
        raise RuntimeError(done.stderr)
    return done.stdout


def joints_of(motion: Path) -> Joints:
    gambol("bake", motion, "--to-rig", "smpl22", "--fps", FPS, "-o", motion.with_suffix(".npy"))
    return np.asarray(np.load(motion.with_suffix(".npy"))[: FPS * SECONDS, SMPL], dtype=np.float64)


def film(character: Path, clip: Path, camera: tuple[float, float, float], video: Path) -> None:
    """Renders from just far enough for every joint to stay well inside the picture."""
    acted = video.with_suffix(".glb")
    gambol("bake", character, clip, "-o", acted)
    joints = joints_of(acted)
    points = joints.reshape(-1, 3)
    across = (joints[:, 6] - joints[:, 7]).mean(axis=0)
    azimuth = math.atan2(-across[2], across[0]) + math.radians(camera[0])
    target = (points.min(axis=0) + points.max(axis=0)) / 2 + [0, 0.1, 0]
    around = np.concatenate([points + np.array([0, 0.4, 0]), points - np.array([0, 0.15, 0])])
    for distance in np.arange(2, 30, 0.1):
        eye = np.array([target[0] + distance * math.sin(azimuth), camera[1], target[2] + distance * math.cos(azimuth)])
        ahead = (target - eye) / np.linalg.norm(target - eye)
        right = np.array([math.cos(azimuth), 0, -math.sin(azimuth)])
        reach = (around - eye) @ ahead * math.tan(math.radians(camera[2] / 2))
        is_level = abs((around - eye) @ np.cross(right, ahead)) < 0.95 * reach
        if np.all(is_level & (abs((around - eye) @ right) < 0.8 * 16 / 9 * reach)):
            break
    place = "x={:.3f} y={:.3f} z={:.3f}".format
    video.with_suffix(".kdl").write_text(
        f'gambol 1\nimport "{acted.name}" {{ play; }}\nmarker aim {place(*target)}\n'
        f"camera still fov={camera[2]} {place(*eye)} {{ look-at aim; }}\n"
    )
    gambol("render", video.with_suffix(".kdl"), "--fps", FPS, "--frames", f"0..{len(joints)}", "-o", video)


def landmarks(video: Path) -> Joints:
    """MediaPipe's world landmarks, with its own tracking and smoothing. They are NaN where it finds nobody."""
    import cv2
    import mediapipe

    reader = cv2.VideoCapture(str(video))
    frames = []
    with mediapipe.solutions.pose.Pose(model_complexity=1) as pose:
        while (read := reader.read())[0]:
            found = pose.process(cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB)).pose_world_landmarks
            frames.append([[it.x, it.y, it.z] for it in found.landmark] if found else np.full((33, 3), np.nan))
    return np.array(frames, dtype=np.float64)[:, BLAZEPOSE]


def aligned_error(joints: Joints, truth: Joints) -> float:
    """PA-MPJPE: the mean distance once each frame has been moved, turned and scaled onto the truth."""
    ours = joints - joints.mean(axis=1, keepdims=True)
    theirs = truth - truth.mean(axis=1, keepdims=True)
    left, values, right = np.linalg.svd(ours.transpose(0, 2, 1) @ theirs)
    handedness = np.sign(np.linalg.det(left @ right))
    left[:, :, 2] *= handedness[:, None]
    values[:, 2] *= handedness
    scale = values.sum(axis=1) / (ours**2).sum(axis=(1, 2))
    return float(np.linalg.norm(scale[:, None, None] * ours @ left @ right - theirs, axis=2).mean())


def travel(joints: Joints) -> float:
    """The furthest that the hips get from where they start, along the floor."""
    hips = joints[:, 6:8].mean(axis=1)[:, [0, 2]]
    return float(np.linalg.norm(hips - hips[0], axis=1).max())


def stature(character: Path) -> float:
    bounds = json.loads(gambol("info", character, "--json"))["bounds"]
    return float(bounds["max"][1] - bounds["min"][1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--characters", type=Path, nargs="+", required=True)
    parser.add_argument("--clips", type=Path, nargs="+", required=True)
    args = parser.parse_args()
    errors = []
    for number in range(2 * len(args.clips)):
        clip = args.clips[number // 2]
        character = args.characters[(number + number // len(args.characters)) % len(args.characters)]
        video = args.folder / f"{number:02}-{clip.stem}-{character.stem}.mp4"
        theirs = video.with_suffix(".mediapipe.npy")
        if not theirs.exists():
            film(character, clip, CAMERAS[number % len(CAMERAS)], video)
            np.save(theirs, landmarks(video))
        take = video.with_suffix(".take.bvh")
        try:
            gambol("capture", video, "--model", args.model, "--height", stature(character), "-o", take)
        except RuntimeError as refusal:
            print(f"{video.stem:44} {str(refusal).splitlines()[0]}")
            continue
        truth = joints_of(video.with_suffix(".glb"))
        ours = joints_of(take)
        peer = np.load(theirs)
        found = np.isfinite(peer[:, 0, 0])
        errors.append([1000 * aligned_error(joints[found], truth[found]) for joints in (ours, peer)])
        faults = sorted({fault["kind"] for fault in json.loads(gambol("check", take, "--json"))["faults"]})
        moved = f"travel {travel(ours) / travel(truth) - 1:+4.0%}" if travel(truth) > TRAVEL else ""
        print(f"{video.stem:44} {errors[-1][0]:4.0f} mm, MediaPipe {errors[-1][1]:4.0f}  {moved:12} {' '.join(faults)}")
    mean = np.mean(errors, axis=0)
    print(f"mean of {len(errors)}: {mean[0]:.1f} mm, MediaPipe {mean[1]:.1f} mm, {1 - mean[0] / mean[1]:.0%} less")


if __name__ == "__main__":
    main()
