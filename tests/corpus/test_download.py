"""download.py against a local folder."""

import csv
import re
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
#: The SHA-256 of "abc", from the standard's own example.
ABC = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
NAMES = ["first.bvh", "with space #1.obj"]


@pytest.fixture
def mirror(tmp_path):
    folder = tmp_path / "mirror/owner/name/0123"
    folder.mkdir(parents=True)
    lines = [(HERE / "manifest.csv").read_text().splitlines()[0]]
    for name in NAMES:
        (folder / name).write_text("abc")
        lines.append(f"kind/{name},The project,MIT,owner/name,0123,{name},{ABC}")
    (tmp_path / "manifest.csv").write_text("\n".join(lines))
    return folder


def download(folder):
    flags = ["--mirror", "mirror", "--manifest", "manifest.csv", "--to", "corpus"]
    done = subprocess.run([sys.executable, HERE / "download.py", *flags], cwd=folder, capture_output=True, text=True)
    return done, {file.name: file.read_text() for file in folder.glob("corpus/kind/*")}


def test_files_arrive_with_their_credit_and_only_once(mirror, tmp_path):
    done, files = download(tmp_path)
    assert (done.returncode, files) == (0, dict.fromkeys(NAMES, "abc"))
    assert "first.bvh: The project; MIT" in done.stdout
    (mirror / NAMES[0]).unlink()
    assert download(tmp_path)[0].returncode == 0


@pytest.mark.parametrize("spoil", [Path.unlink, lambda file: file.write_text("abd")])
def test_a_missing_or_changed_source_is_named_and_the_rest_arrive(spoil, mirror, tmp_path):
    spoil(mirror / NAMES[0])
    done, files = download(tmp_path)
    assert (done.returncode, files) == (1, {NAMES[1]: "abc"})
    assert done.stderr.startswith("error: kind/first.bvh")


def test_a_file_that_differs_is_reported_and_kept(mirror, tmp_path):
    download(tmp_path)
    (tmp_path / "corpus/kind" / NAMES[0]).write_text("mine")
    done, files = download(tmp_path)
    assert (done.returncode, files[NAMES[0]]) == (1, "mine")


def test_every_entry_of_the_manifest_is_pinned_and_credited():
    entries = list(csv.DictReader((HERE / "manifest.csv").read_text(encoding="utf-8").splitlines()))
    assert len({entry["path"] for entry in entries}) == len(entries) > 0
    for entry in entries:
        assert all(entry.values()) and re.fullmatch("[0-9a-f]{40} [0-9a-f]{64}", f"{entry['commit']} {entry['sha256']}")
