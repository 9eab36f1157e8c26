"""The slow checks of `simulate`, which print the figures of docs/muscles.md. They need numpy and a release build.

    check.py follow CHARACTER... --clips CLIP...     each clip on each character, with --simulate
    check.py pushes CHARACTER WALK                   400 N for 0.2 s at the hips, from eight directions
    check.py knockdowns CHARACTER WALK               seeded blows that lay it flat
    check.py terrain CHARACTER WALK                  a slope and stairs

WALK is one cycle of a walk along +Z. GAMBOL names the command, and is otherwise target/release/gambol.
"""

import argparse
import json
import math
import os
import random
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

GAMBOL = os.environ.get("GAMBOL", str(Path(__file__).resolve().parents[2] / "target/release/gambol"))
FPS = 30
#: Errors are for a body that is scaled to legs of this many metres.
LEG = 0.85
#: SMPL's joints.
PELVIS, HIP, KNEE, ANKLE = 0, 1, 4, 7
FLOOR = "plane 200 { solid; }"


@dataclass(frozen=True)
class Take:
    #: Frames, joints and 3, in metres.
    joints: NDArray[np.float64]
    messages: str

    @property
    def leg(self) -> float:
        hip, knee, ankle = self.joints[0, [HIP, KNEE, ANKLE]]
        return float(np.linalg.norm(hip - knee) + np.linalg.norm(knee - ankle))

    @property
    def is_followed(self) -> bool:
        return "could not follow" not in self.messages and "knocked over" not in self.messages

    def jerk(self) -> float:
        return float(np.linalg.norm(np.diff(self.joints, 3, axis=0), axis=-1).mean() * FPS**3)


def bake(*words: object) -> Take:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "joints.npy")
        command = [GAMBOL, "bake", *words, "--threads", 1, "--to-rig", "smpl22", "--fps", FPS, "-o", output]
        done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return Take(np.load(output).astype(np.float64), done.stderr)


def walk(options: argparse.Namespace, seconds: float, body: str, world: str = FLOOR, seed: int = 0) -> Take:
    character, clip = (json.dumps(str(path.resolve())) for path in (options.character, options.walk))
    text = f"""gambol 1
        timeline seconds={seconds}
        import {character} name=hero {{ clip stride file={clip}; play stride; {body}; }}
        {world}"""
    with tempfile.TemporaryDirectory() as folder:
        scene = Path(folder, "scene.kdl")
        scene.write_text(text)
        return bake(scene, "--seed", seed)


def follow(options: argparse.Namespace, pool: ThreadPoolExecutor) -> None:
    def pair(character: Path, clip: Path) -> tuple[bool, float, float]:
        wanted = bake(character, clip)
        got = bake(character, clip, "--simulate")
        about_pelvis = [take.joints - take.joints[:, [PELVIS]] for take in (wanted, got)]
        error = float(np.linalg.norm(about_pelvis[0] - about_pelvis[1], axis=-1).mean()) * LEG / wanted.leg
        drift = np.linalg.norm(wanted.joints[-1, PELVIS] - got.joints[-1, PELVIS]) * LEG / wanted.leg
        jitter = got.jerk() / wanted.jerk()
        figures = f"error {100 * error:4.1f} cm  drift {drift:4.2f} m  jerk {jitter:4.2f} of {wanted.jerk():4.0f}"
        print(f"{character.stem:12} {clip.stem:24} {figures}  {'' if got.is_followed else 'LOST'}", flush=True)
        return got.is_followed, error, jitter

    pairs = [pool.submit(pair, character, clip) for character in options.characters for clip in options.clips]
    results = [future.result() for future in pairs]
    followed = np.array([result[1:] for result in results if result[0]])
    errors, jitters = followed.T
    print(f"{len(followed)} of {len(results)} are followed to the end, {(errors < 0.06).sum()} of them within 6 cm.")
    jitter = np.median(jitters)
    print(f"Their mean error is {100 * errors.mean():.1f} cm, and their median jerk {jitter:.2f} of the clip's;")
    print(f"{(jitters <= 1).sum()} have no more than it.")


def pushes(options: argparse.Namespace, pool: ThreadPoolExecutor) -> None:
    def survives(trial: int) -> bool:
        angle = math.tau * (trial % 8) / 8
        x, z = options.force * math.sin(angle), options.force * math.cos(angle)
        at = 1 + random.Random(trial).random()
        body = f"simulate mass={options.mass} {{ shove {options.hips} x={x:.1f} z={z:.1f} at={at:.3f} seconds=0.2; }}"
        return walk(options, at + 3, body, seed=trial).is_followed

    results = list(pool.map(survives, range(options.trials)))
    by_direction = [sum(results[direction::8]) for direction in range(8)]
    print(f"{sum(results)} of {len(results)} are survived. By direction, from behind and round: {by_direction}")


def knockdowns(options: argparse.Namespace, pool: ThreadPoolExecutor) -> None:
    def recovers(trial: int) -> tuple[bool, bool]:
        draw = random.Random(trial)
        angle = draw.uniform(0, math.tau)
        blow = options.mass * draw.uniform(4, 5)
        x, z = blow * math.sin(angle), blow * math.cos(angle)
        event = f'on time={draw.uniform(0.5, 1.5):.3f} {{ impulse {options.chest} "{x:.1f} 0 {z:.1f}"; }}'
        take = walk(options, 16, f"simulate mass={options.mass}", f"{FLOOR}\n{event}", trial)
        pelvis = take.joints[:, PELVIS] / take.leg
        is_walking = pelvis[-FPS:, 1].min() > 0.8 and np.linalg.norm(pelvis[-1] - pelvis[-FPS]) > 0.5
        if not is_walking:
            print(f"trial {trial} is not walking: {event}", flush=True)
        return bool(pelvis[:, 1].min() < 0.5), bool(is_walking)

    fallen = [is_walking for fell, is_walking in pool.map(recovers, range(options.trials)) if fell]
    print(f"{len(fallen)} of {options.trials} blows lay it flat, and after {sum(fallen)} it is walking again at 16 s.")


def terrain(options: argparse.Namespace, pool: ThreadPoolExecutor) -> None:
    def ground(pieces: str) -> str:
        return f"group ground {{ {pieces}; solid; }}"

    def slope(degrees: float) -> str:
        return ground(
            f"box 6 0.2 6 y=-0.1 z=-2; group {{ translate z=1; rotate x={-degrees}; box 6 0.2 20 y=-0.1 z=10; }}"
        )

    def stairs(rise: float) -> str:
        size = '6 2 "0.35 + 20 * floor(i / 7)"'
        place = f'y="{rise} * (i + 1) - 1" z="1.175 + 0.35 * i + 10 * floor(i / 7)"'
        treads = f"repeat i count=8 {{ box {size} {place}; }}"
        return ground(f"box 6 2 6 y=-1 z=-2; {treads}")

    worlds = {"10° up": slope(10), "10° down": slope(-10), "15 cm up": stairs(0.15), "15 cm down": stairs(-0.15)}
    for name, world in worlds.items():
        body = f"plant-feet on=ground; simulate mass={options.mass}"
        takes = list(pool.map(lambda seed, w=world, b=body: walk(options, 6, b, w, seed), range(options.trials)))
        heights = [round(float(take.joints[-1, PELVIS, 1] - take.joints[0, PELVIS, 1]), 2) for take in takes]
        print(f"{name}: {sum(take.is_followed for take in takes)} of {len(takes)} walk on, to heights of {heights} m")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    checks = parser.add_subparsers(required=True)
    following = checks.add_parser("follow")
    following.add_argument("characters", nargs="+", type=Path)
    following.add_argument("--clips", nargs="+", type=Path, required=True)
    following.set_defaults(check=follow)
    for check, trials, mass in ((pushes, 40, 45), (knockdowns, 100, 50), (terrain, 4, 70)):
        own = checks.add_parser(check.__name__)
        own.add_argument("character", type=Path)
        own.add_argument("walk", type=Path)
        own.add_argument("--trials", type=int, default=trials)
        own.add_argument("--mass", type=float, default=mass)
        own.add_argument("--force", type=float, default=400)
        own.add_argument("--hips", default="Hips", help="the name of its hips")
        own.add_argument("--chest", default="Chest", help="the name of its chest")
        own.set_defaults(check=check)
    options = parser.parse_args()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        options.check(options, pool)


if __name__ == "__main__":
    main()
