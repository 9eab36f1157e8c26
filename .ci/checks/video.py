"""Usage: video.py GAMBOL MODEL. Fails if a video loses a frame, changes its length or strays in colour."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

WIDTH, HEIGHT, FPS = 320, 180, 25
# The mean error of a byte that each format may have.
TOLERANCES = {"apng": 0.0, "mp4": 2.0, "gif": 2.0, "mkv": 2.0}


def decode(path: Path) -> NDArray[np.float64]:
    command = ["ffmpeg", "-v", "error", "-i", str(path), "-fps_mode", "passthrough"]
    command += ["-sws_flags", "accurate_rnd+full_chroma_int", "-f", "rawvideo", "-pix_fmt", "rgb24", "-"]
    raw = subprocess.run(command, check=True, capture_output=True).stdout
    return np.frombuffer(raw, np.uint8).reshape(-1, HEIGHT, WIDTH, 3).astype(np.float64)


def probe(path: Path) -> tuple[int, float]:
    """The frames that ffprobe counts, and their rate."""
    command = ["ffprobe", "-v", "error", "-count_frames", "-show_streams", "-of", "json", str(path)]
    stream = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)["streams"][0]
    frames, seconds = stream["r_frame_rate"].split("/")
    return int(stream["nb_read_frames"]), int(frames) / int(seconds)


def main(gambol: str, model: str) -> int:
    failed = 0
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, "%04d.png"), *(Path(folder, f"video.{kind}") for kind in TOLERANCES)]
        for output in outputs:
            flags = ["--size", f"{WIDTH}x{HEIGHT}", "--fps", str(FPS), "-o", str(output)]
            subprocess.run([gambol, "render", model, *flags], check=True)
        frames = decode(outputs[0])
        # A wrong colour matrix shows most in the strongest colours.
        vivid = np.ptp(frames, axis=-1) > 120
        for output, (kind, tolerance) in zip(outputs[1:], TOLERANCES.items(), strict=True):
            count, rate = probe(output)
            error = decode(output) - frames
            mean, cast = np.abs(error).mean(), np.abs(error[vivid].mean(axis=0)).max()
            print(f"{kind}: {count} of {len(frames)} frames at {rate:g}/s, mean error {mean:.2f}, cast {cast:.2f}")
            failed += not (count == len(frames) and rate == FPS and mean <= tolerance and cast <= 2 * tolerance)
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2]))
