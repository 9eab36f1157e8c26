"""Run every benchmark beside its peer and print the table of docs/performance.md. Keep the machine otherwise idle."""

import argparse
import os
import platform
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOPICS = sorted({path.stem for path in HERE.glob("*.py")} - {"all", "harness", "workloads"})


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    return next((line.split(":")[1].strip() for line in lines if line.startswith("model name")), platform.processor())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=f"any of {', '.join(TOPICS)} (default: all)")
    parser.add_argument("--quick", action="store_true", help="small sizes and single runs, to see that all still work")
    options = parser.parse_args()
    if unknown := set(options.topics) - set(TOPICS):
        parser.error(f"there is no topic {min(unknown)}")
    environment = os.environ | ({"GAMBOL_BENCH_QUICK": "1"} if options.quick else {})
    caveat = "; a quick run, whose figures are not to be quoted" if options.quick else ""
    print(f"{processor()}, {os.cpu_count()} cores{caveat}\n")
    print("| Work | gambol | Peer | Ratio |\n|---|---|---|---|", flush=True)
    failed = []
    for topic in options.topics or TOPICS:
        if subprocess.run([sys.executable, HERE / f"{topic}.py"], env=environment).returncode:
            failed.append(topic)
    if failed:
        print(f"error: these failed: {', '.join(failed)}", file=sys.stderr)
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
