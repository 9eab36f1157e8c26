"""Motion capture from a video, against MediaPipe with the same model. VIDEO may name real footage to use too."""

import os
import sys
import tempfile
from importlib import metadata
from pathlib import Path

from harness import PEERS, QUICK, ROOT, Run, gambol, least_in_turn, row, run

MODEL = str(metadata.distribution("mediapipe").locate_file("mediapipe"))
FRAMES = 30 if QUICK else 300


def film(video: Path, frames: int) -> Path:
    """The athlete's applause, over and over, from a still camera."""
    people = ROOT / "examples/people"
    scene = video.with_suffix(".kdl")
    scene.write_text(
        f'gambol 1\nimport "{people}/athlete.glb" {{ clip act file="{people}/applause.bvh"; play act; }}\n'
        "camera still x=1.5 y=1.3 z=3.5 { look-at 0 0.9 0; }\n"
    )
    run([gambol(), "render", scene, "--fps", 30, "--frames", f"0..{frames}", "-o", video])
    return video


def capture(video: Path, folder: Path) -> Run:
    return run([gambol(), "capture", video, "--model", MODEL, "-o", folder / "take.bvh"])


def compare(work: str, video: Path, folder: Path) -> None:
    def theirs() -> float:
        report = run([sys.executable, PEERS / "track_with_mediapipe.py", video]).json()
        assert report["found"], "MediaPipe found nobody"
        return float(report["seconds"])

    ours, peer = least_in_turn(lambda: capture(video, folder).seconds, theirs, rounds=3)
    row(work, f"{ours:.1f} s", f"MediaPipe {peer:.1f} s", f"{peer / ours:.2f}×")


def main() -> None:
    """Print the rows."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # Or else the user's own choice of a model would be replaced.
        os.environ["XDG_CONFIG_HOME"] = name
        video = film(folder / "short.mp4", FRAMES)
        compare(f"Capture {FRAMES} frames of 1280x720", video, folder)
        if "VIDEO" in os.environ:
            real = Path(os.environ["VIDEO"]).resolve()
            compare(f"Capture {real.name}", real, folder)
        looped = [folder / "long.mp4", folder / "longer.mp4"]
        for path, times in zip(looped, (2, 20), strict=True):
            run(["ffmpeg", "-v", "error", "-stream_loop", times - 1, "-i", video, "-c", "copy", path])
        short, long = (capture(path, folder) for path in looped)
    row(
        f"Capture {20 * FRAMES:,} frames",
        f"{long.seconds:.1f} s, {long.megabytes:.0f} MB",
        f"{short.seconds:.1f} s, {short.megabytes:.0f} MB ({2 * FRAMES})",
        f"{long.seconds / short.seconds:.1f}× the time, {long.megabytes / short.megabytes:.1f}× the memory",
    )


if __name__ == "__main__":
    main()
