"""Retargeting with contacts onto a character of 20,000 vertices, against the time that the clip takes to play."""

import runpy
import tempfile
from pathlib import Path

from harness import QUICK, ROOT, SAMPLES, gambol, real_or_sample, row, run, tries

RINGS = 10 if QUICK else 35


def main() -> None:
    """Print the rows. Each time is of the whole process, with its reading, on one thread."""
    clips = {
        "claps, touches and kneeling": ROOT / "examples/people/applause.bvh",
        "a dance": real_or_sample("bvh/cmu_05_06_dance.bvh", "dance.bvh"),
    }
    with tempfile.TemporaryDirectory() as folder:
        character = Path(folder) / "stout.glb"
        character.write_bytes(runpy.run_path(str(SAMPLES / "source/stout.py"))["character"](RINGS))
        for name, clip in clips.items():
            command = ["env", "RAYON_NUM_THREADS=1", gambol(), "info", character, clip]
            words = clip.read_text().split()
            length = (int(words[words.index("Frames:") + 1]) - 1) * float(words[words.index("Time:") + 1])
            seconds = min(run(command).seconds for _ in tries(5))
            work = f"Retarget {name} with contacts, {16 * (RINGS + 1) ** 2:,} vertices"
            row(work, f"{seconds:.3f} s", f"the clip plays for {length:.1f} s", f"{length / seconds:.0f}× as fast")


if __name__ == "__main__":
    main()
