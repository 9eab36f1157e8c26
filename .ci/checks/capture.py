"""Usage: capture.py GAMBOL WHEEL. Captures films of a known walk, and fails if the motion or a message is wrong."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests/capture"))
from check import SMPL, aligned_error, travel  # noqa: E402

SCENE = ROOT / "examples/footage.kdl"
#: Metres: the athlete's, and the mean error that is allowed on it. The network is less sure of mannequins.
HEIGHT = 1.765
ERROR = 0.1


def gambol(*words: object, status: int = 0, path: str = os.environ["PATH"]) -> str:
    """Its standard output and its messages."""
    environment = os.environ | {"XDG_CONFIG_HOME": os.getcwd(), "PATH": path}
    done = subprocess.run([sys.argv[1], *map(str, words)], capture_output=True, text=True, env=environment)
    assert done.returncode == status, f"{words}: {done.stdout}{done.stderr}"
    return done.stdout + done.stderr


def ffmpeg(line: str) -> None:
    subprocess.run(["ffmpeg", "-v", "error", *line.split()], check=True)


def joints(motion: object) -> NDArray[np.float64]:
    gambol("bake", motion, "--to-rig", "smpl22", "--fps", 30, "-o", "joints.npy")
    return np.asarray(np.load("joints.npy")[:90, SMPL], dtype=np.float64)


def refused(cause: str, *words: object, path: str = os.environ["PATH"]) -> None:
    said = gambol("capture", *words, "-o", "refused.bvh", status=1, path=path)
    assert cause in said and not Path("refused.bvh").exists(), said


def check_walk(video: str, truth: NDArray[np.float64], *flags: object) -> None:
    said = gambol("capture", video, "--height", HEIGHT, "-o", "take.bvh", *flags, path="")
    ours = joints("take.bvh")
    error, distance = aligned_error(ours, truth), travel(ours) / travel(truth)
    print(f"{video}: {1000 * error:.0f} mm, {distance:.2f} of the travel")
    assert error < ERROR and abs(distance - 1) < 0.15 and "warning" not in said, said
    gambol("check", "take.bvh")


def check_motion(wheel: str) -> None:
    gambol("bake", SCENE, "-o", "walk.glb")
    truth = joints("walk.glb")
    check_walk("walk.mp4", truth, "--model", wheel, "--overlay", "overlay.mp4")
    probe = "ffprobe -v error -count_frames -show_streams -of json overlay.mp4"
    assert json.loads(subprocess.check_output(probe.split()))["streams"][0]["nb_read_frames"] == "90"
    # The model is remembered from here on.
    gambol("capture", "walk.mp4", "--height", HEIGHT, "--threads", 1, "-o", "alone/take.bvh")
    assert Path("alone/take.bvh").read_bytes() == Path("take.bvh").read_bytes()

    # As a phone that is held upright saves it.
    ffmpeg("-i walk.mp4 -vf transpose=1 sideways.mp4")
    ffmpeg("-i sideways.mp4 -c copy -metadata:s:v rotate=90 phone.mov")
    check_walk("phone.mov", truth)

    ffmpeg("-i walk.mp4 -vf fade=in:0:12 fade.mp4")
    said = gambol("capture", "fade.mp4", "--height", HEIGHT, "-o", "fade.bvh")
    assert aligned_error(joints("fade.bvh")[15:], truth[15:]) < ERROR and "lost" not in said, said

    gambol("render", SCENE, "--set", "bystander=true", "-o", "two.mp4")
    check_walk("two.mp4", truth, "--person", 0)
    gambol("capture", "two.mp4", "--person", 1, "-o", "bystander.bvh")
    assert travel(joints("bystander.bvh")) < 0.5


def check_messages() -> None:
    refused("there is no person 1", "walk.mp4", "--person", 1)
    refused("holds no pose network", "walk.mp4", "--model", "walk.glb")
    ffmpeg("-f lavfi -i testsrc=duration=1 -pix_fmt yuv420p empty.mp4")
    refused("no person was found", "empty.mp4")
    ffmpeg("-i walk.mp4 -vf crop=1280:370:0:0 waist.mp4")
    refused("cut off at the waist", "waist.mp4")
    Path("cut.mp4").write_bytes(Path("walk.mp4").read_bytes()[:20000])
    refused("the video is damaged", "cut.mp4")
    ffmpeg("-i walk.mp4 -c:v mpeg4 old.mp4")
    refused('the codec "mp4v" needs ffmpeg', "old.mp4", path="")
    assert "sideways or upside down" in gambol("capture", "sideways.mp4", "-o", "sideways.bvh")
    gambol("render", SCENE, "--set", "pan=0.4", "-o", "pan.mp4")
    assert "the camera moves" in gambol("capture", "pan.mp4", "-o", "pan.bvh")


def main(wheel: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        gambol("render", SCENE, "-o", "walk.mp4")
        refused("pip download mediapipe==0.10.21", "walk.mp4")
        check_motion(wheel)
        check_messages()


if __name__ == "__main__":
    main(str(Path(sys.argv[2]).resolve()))
