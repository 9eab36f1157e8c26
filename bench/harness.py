"""What the benchmark scripts share: paths, building, timing, and rows of the results table."""

import functools
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
SAMPLES = ROOT / "tests/samples"
PEERS = ROOT / "bench/peers"
CORPUS = Path(os.environ.get("GAMBOL_SHARED", ROOT.parent / "shared")).resolve() / "corpus"
#: Set by `all.py --quick`: small sizes and single runs, which show only that a benchmark works.
QUICK = "GAMBOL_BENCH_QUICK" in os.environ
#: With the same packages, and a benchmark among its targets, cargo builds each crate once for the command and the
#: benchmarks alike. Without the viewer's features, most of a plain release build serves too.
PACKAGES = ["--workspace", "--exclude", "gambol-view"]


@dataclass(frozen=True)
class Run:
    """One whole process, measured from outside."""

    seconds: float
    megabytes: float
    stdout: str

    def json(self) -> Any:
        """The last line of its standard output."""
        return json.loads(self.stdout.strip().splitlines()[-1])

    def frame_ms(self) -> float:
        """Animating and drawing one frame, from a render with --stats."""
        times = self.json()["ms_per_frame"]
        return float(times["animate"] + times["draw"])


def real_or_sample(real: str, sample: str) -> Path:
    """The real file that the published figures use, if it has been downloaded, or else the project's own."""
    return CORPUS / real if (CORPUS / real).exists() else SAMPLES / sample


def tries(count: int) -> range:
    return range(1 if QUICK else count)


def run(command: Sequence[object]) -> Run:
    """Run a command from the repository's root, and raise if it fails."""
    words = [str(word) for word in command]
    with tempfile.NamedTemporaryFile("r") as peak:
        # A child of Python starts with Python's own peak of memory, so GNU time stands between them.
        timed = ["time", "--format=%M", f"--output={peak.name}", *words]
        start = time.perf_counter()
        done = subprocess.run(timed, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True)
        return Run(time.perf_counter() - start, int(peak.read()) / 1024, done.stdout)


@functools.cache
def gambol() -> Path:
    """The release build of the command, built if need be; or the one that GAMBOL names."""
    if "GAMBOL" in os.environ:
        return Path(os.environ["GAMBOL"]).resolve()
    run(["cargo", "build", "--release", "--quiet", *PACKAGES, "--bench", "editing", "--bin", "gambol"])
    return Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "release" / "gambol"


def cargo_bench(bench: str, *arguments: object) -> Any:
    """The JSON on the last line that one of the Rust benchmarks prints."""
    return run(["cargo", "bench", "--quiet", *PACKAGES, "--bench", bench, "--", *arguments]).json()


def best_seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The shortest of several wall times."""
    times = []
    for _ in tries(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def least_in_turn(*measures: Callable[[], float], rounds: int = 7) -> list[float]:
    """The least that each measure gives. They take turns, so that a slow spell of the machine falls on all alike."""
    results = [[measure() for measure in measures] for _ in tries(rounds)]
    return [min(column) for column in zip(*results, strict=True)]


def row(work: str, ours: str, peer: str, ratio: str) -> None:
    """Print one row of the table."""
    print(f"| {work} | {ours} | {peer} | {ratio} |", flush=True)
