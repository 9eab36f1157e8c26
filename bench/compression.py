"""The size of a character with six clips under --compress, against `gltfpack -cc`, and the error of each.

three.js decodes and poses all three files. The error is the furthest that any vertex gets from its place in the
uncompressed bake, so it counts the rounding of positions and weights as well as that of keys."""

import os
import shutil
import tempfile
from pathlib import Path

from harness import CORPUS, PEERS, QUICK, ROOT, SAMPLES, gambol, row, run

PACKAGES = ["gltfpack@1.3.0", "three@0.188.0"]
CAPTURES = ["cmu_02_01_walk.bvh", "cmu_12_01_walk.bvh", "cmu_05_06_dance.bvh"]


def six_clips(character: Path, motions: list[Path]) -> list[object]:
    """Each of three motions, as it is and mirrored."""
    plain = [f"{name}={motion}" for name, motion in zip("abc", motions, strict=True)]
    return [character, *plain, *(f"mirrored-{word}" for word in plain), "--mirror", "mirrored-a,mirrored-b,mirrored-c"]


def compare(title: str, inputs: list[object], tools: Path, folder: Path) -> None:
    plain, ours, theirs = (folder / f"{name}.glb" for name in ("plain", "ours", "theirs"))
    run([gambol(), "bake", *inputs, "-o", plain])
    run([gambol(), "bake", *inputs, "--compress", "-o", ours])
    run([tools / "node_modules/.bin/gltfpack", "-cc", "-i", plain, "-o", theirs])
    errors = run(["node", tools / "vertex_error.mjs", plain, ours, theirs]).json()
    sizes = [path.stat().st_size for path in (ours, theirs)]
    own, peer = (
        f"{size / 1000:.1f} kB, within {1000 * error:.2f} mm" for size, error in zip(sizes, errors, strict=True)
    )
    row(f"{title}, six clips, compressed", own, f"gltfpack -cc: {peer}", f"{sizes[0] / sizes[1]:.2f} of the size")


def main() -> None:
    tools = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "compression-peers"
    run(["npm", "install", "--silent", "--no-audit", "--no-fund", "--no-save", "--prefix", tools, *PACKAGES])
    # Modules are looked for beside the script that imports them.
    shutil.copy(PEERS / "vertex_error.mjs", tools)
    own = [SAMPLES / name for name in ("walk.bvh", "dance.bvh", "walk.bvh")]
    work = {"The sample hero": six_clips(SAMPLES / "hero.glb", own)}
    if CORPUS.exists() and not QUICK:
        work["The Knight, with CMU captures"] = six_clips(
            CORPUS / "gltf/Knight.glb", [CORPUS / "bvh" / name for name in CAPTURES]
        )
    with tempfile.TemporaryDirectory() as folder:
        for title, inputs in work.items():
            compare(title, inputs, tools, Path(folder))


if __name__ == "__main__":
    main()
