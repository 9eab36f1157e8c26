"""Download the real files that manifest.csv lists, and check each against its hash."""

import argparse
import csv
import hashlib
import http.client
import os
import sys
import urllib.parse
import urllib.request
from pathlib import Path

HERE = Path(__file__).resolve().parent
#: Serves a repository's file as OWNER/NAME/COMMIT/PATH.
GITHUB = "https://raw.githubusercontent.com"
TIMEOUT_SECONDS = 60


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def download(entry: dict[str, str], origin: str, folder: Path) -> bool:
    """Return whether the file was missing. One that is there is never replaced."""
    file = folder / entry["path"]
    if file.exists():
        if sha256(file.read_bytes()) != entry["sha256"]:
            raise ValueError("the file that is there differs from the manifest's; remove it to download it again")
        return False
    address = f"{origin}/{entry['repository']}/{entry['commit']}/{urllib.parse.quote(entry['source'])}"
    with urllib.request.urlopen(address, timeout=TIMEOUT_SECONDS) as response:
        data = response.read()
    if sha256(data) != entry["sha256"]:
        raise ValueError(f"{address} does not have the manifest's hash")
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = Path(f"{file}.part")
    partial.write_bytes(data)
    partial.replace(file)
    return True


def main() -> int:
    shared = Path(os.environ.get("GAMBOL_SHARED", HERE.parents[2] / "shared"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--to", type=Path, default=shared / "corpus", help="where they go (default: %(default)s)")
    parser.add_argument("--mirror", type=Path, help="a folder laid out as OWNER/NAME/COMMIT/PATH, in place of GitHub")
    parser.add_argument("--manifest", type=Path, default=HERE / "manifest.csv", help="another list of files")
    options = parser.parse_args()
    origin = options.mirror.resolve().as_uri() if options.mirror else GITHUB
    with options.manifest.open(newline="", encoding="utf-8") as manifest:
        entries = list(csv.DictReader(manifest))
    failed = 0
    for entry in entries:
        try:
            if download(entry, origin, options.to):
                print(f"{entry['path']}: {entry['author']}; {entry['licence']}")
        except (OSError, ValueError, http.client.HTTPException) as fault:
            failed += 1
            print(f"error: {entry['path']}: {fault}", file=sys.stderr)
    print(f"{len(entries) - failed} of {len(entries)} files are in {options.to}")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
