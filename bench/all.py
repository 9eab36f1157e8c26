"""Run every benchmark beside its peer and print the table of docs/performance.md.

Usage: all.py [TOPIC...]    Keep the machine otherwise idle."""

import os
import platform
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    return next((line.split(":")[1].strip() for line in lines if line.startswith("model name")), platform.processor())


def main(topics: list[str]) -> int:
    scripts = [HERE / f"{topic}.py" for topic in topics] or sorted(HERE.glob("*.py"))
    print(f"{processor()}, {os.cpu_count()} cores\n\n| Work | gambol | Peer | Ratio |\n|---|---|---|---|", flush=True)
    runs = [subprocess.run([sys.executable, path]) for path in scripts if path.stem not in ("all", "harness")]
    return int(any(done.returncode for done in runs))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
