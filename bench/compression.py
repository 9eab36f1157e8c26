"""The size of a character with six clips under --compress, against `gltfpack -cc`, and the error of each; and what
those clips add to a file that is not compressed.

three.js decodes and poses all three files. The error is how far a vertex is from its place in the uncompressed bake, so
it counts the rounding of positions and weights as well as that of keys."""

import json
import os
import shutil
import tempfile
from pathlib import Path

from harness import CORPUS, PEERS, QUICK, ROOT, SAMPLES, gambol, row, run

PACKAGES = ["gltfpack@1.3.0", "three@0.188.0"]
CHARACTERS = ["CesiumMan", "Knight"]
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
        f"{size / 1000:.1f} kB, {1000 * error['worst']:.2f} mm at worst, {1000 * error['rms']:.2f} RMS"
        for size, error in zip(sizes, errors, strict=True)
    )
    row(f"{title}, compressed", own, f"gltfpack -cc: {peer}", f"{sizes[0] / sizes[1]:.2f} of the size")
    run([gambol(), "bake", *inputs, "--keep-clips", "-o", plain])
    growth = plain.stat().st_size - Path(str(inputs[0])).stat().st_size
    clips = last_clips_size(plain, 6)
    row(
        f"{title}, plain: growth",
        f"{growth / 1000:.1f} kB",
        f"the clips: {clips / 1000:.1f} kB",
        f"{growth / clips:.2f}",
    )


def last_clips_size(path: Path, count: int) -> int:
    """The bytes of a GLB file's last animations: their keys, and the JSON that describes them."""
    content = path.read_bytes()
    document = json.loads(content[20 : 20 + int.from_bytes(content[12:16], "little")])
    clips = document["animations"][-count:]
    indices = {sampler[side] for clip in clips for sampler in clip["samplers"] for side in ("input", "output")}
    accessors = [document["accessors"][index] for index in indices]
    views = [document["bufferViews"][accessor["bufferView"]] for accessor in accessors]
    keys: int = sum(view["byteLength"] for view in views)
    return keys + len(json.dumps([clips, accessors, views], separators=(",", ":")))


def main() -> None:
    tools = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "compression-peers"
    run(["npm", "install", "--silent", "--no-audit", "--no-fund", "--no-save", "--prefix", tools, *PACKAGES])
    # Modules are looked for beside the script that imports them.
    shutil.copy(PEERS / "vertex_error.mjs", tools)
    own = [SAMPLES / name for name in ("walk.bvh", "dance.bvh", "walk.bvh")]
    work = {"The sample hero": six_clips(SAMPLES / "hero.glb", own)}
    if CORPUS.exists() and not QUICK:
        captures = [CORPUS / "bvh" / name for name in CAPTURES]
        work |= {f"{name}, CMU captures": six_clips(CORPUS / f"gltf/{name}.glb", captures) for name in CHARACTERS}
    with tempfile.TemporaryDirectory() as folder:
        for title, inputs in work.items():
            compare(title, inputs, tools, Path(folder))


if __name__ == "__main__":
    main()
