"""Compares a glTF document with its bakes, field by field, and fails on any loss that no message names.

Usage: preservation.py GAMBOL MOTION FOLDER FILE...

Each file is baked alone, through an `import`, with --compress, and, if it is a humanoid, with MOTION and with and
without --keep-clips. An index of an accessor or a view is compared by the bytes that it leads to, since a bake may move
those two; every other index must be the same number. A file may grow only by its new clip, and the Khronos validator
may find no kind of error that the input lacks. The bakes are left in FOLDER."""

import base64
import hashlib
import json
import re
import struct
import subprocess
import sys
import urllib.parse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Place = tuple[str | int, ...]

COMPONENT_BYTES = {5120: 1, 5121: 1, 5122: 2, 5123: 2, 5125: 4, 5126: 4}
COMPONENT_COUNTS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT2": 4, "MAT3": 9, "MAT4": 16}
MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")
#: The members of an accessor that say how its numbers are stored, which --compress is asked to change.
STORAGE = {"bytes", "view", "bufferView", "byteOffset", "sparse", "componentType", "normalized", "count", "min", "max"}
#: What a bake may add besides a clip: padding, and the JSON of a node's transform in parts or of a picture's view.
SLACK_BYTES = 256
SLACK_SHARE = 0.01


class Document:
    def __init__(self, path: Path) -> None:
        self.folder = path.parent
        self.size = path.stat().st_size
        self.binary_chunk = b""
        text = path.read_bytes()
        if text[:4] == b"glTF":
            length = int.from_bytes(text[12:16], "little")
            self.binary_chunk = text[28 + length :]
            text = text[20 : 20 + length]
        self.json: Json = json.loads(text)
        self.buffers: dict[int, bytes] = {}

    def fetch(self, uri: str) -> bytes:
        if uri.startswith("data:"):
            return base64.b64decode(uri.split(",")[1])
        return (self.folder / urllib.parse.unquote(uri)).read_bytes()

    def span(self, owner: Json) -> bytes:
        index = owner["buffer"]
        if index not in self.buffers:
            uri = self.json["buffers"][index].get("uri")
            self.buffers[index] = self.fetch(uri) if uri else self.binary_chunk
        return self.buffers[index][owner.get("byteOffset", 0) :][: owner["byteLength"]]

    def view(self, index: int) -> Json:
        """A view with its bytes in place of their position."""
        view = dict(self.json["bufferViews"][index])
        for name in set(MESHOPT) & set(view.get("extensions", {})):
            packing = view["extensions"][name]
            return placeless(view) | {"extensions": {name: placeless(packing)}, "bytes": digest(self.span(packing))}
        return placeless(view) | {"bytes": digest(self.span(view))}

    def accessor(self, index: int) -> Json:
        accessor = dict(self.json["accessors"][index])
        if "bufferView" in accessor:
            view = self.json["bufferViews"][accessor["bufferView"]]
            if not set(MESHOPT) & set(view.get("extensions", {})):
                size = COMPONENT_BYTES[accessor["componentType"]] * COMPONENT_COUNTS[accessor["type"]]
                length = (accessor["count"] - 1) * view.get("byteStride", size) + size
                accessor["bytes"] = digest(self.span(view)[accessor.pop("byteOffset", 0) :][:length])
                accessor["view"] = {key: value for key, value in placeless(view).items() if key != "byteLength"}
                del accessor["bufferView"]
        return dict(self.resolved(accessor, ("accessors",)))

    def last_clip_size(self) -> int:
        """The bytes of its last animation: the keys, and the JSON that describes them."""
        clip = self.json["animations"][-1]
        indices = {sampler[side] for sampler in clip["samplers"] for side in ("input", "output")}
        accessors = [self.json["accessors"][index] for index in indices]
        views = [self.json["bufferViews"][index] for index in {accessor["bufferView"] for accessor in accessors}]
        keys = sum(
            it["count"] * COMPONENT_BYTES[it["componentType"]] * COMPONENT_COUNTS[it["type"]] for it in accessors
        )
        return int(keys) + len(json.dumps([clip, accessors, views], separators=(",", ":")))

    def resolved(self, value: Any, place: Place = ()) -> Any:
        """The value, with each index of an accessor or a view, and each image's URI, replaced by what it leads to."""
        if "extras" in place:
            return value
        if isinstance(value, list):
            return [self.resolved(item, (*place, index)) for index, item in enumerate(value)]
        if isinstance(value, dict):
            if place[:1] == ("images",) and len(place) == 2:
                stored = self.json["bufferViews"][value["bufferView"]] if "bufferView" in value else None
                content = self.span(stored) if stored else self.fetch(value["uri"])
                return {key: it for key, it in value.items() if key not in ("uri", "bufferView")} | {
                    "bytes": digest(content)
                }
            skipped = ("accessors", "bufferViews", "buffers") if not place else ()
            return {key: self.resolved(item, (*place, key)) for key, item in value.items() if key not in skipped}
        if not isinstance(value, int) or isinstance(value, bool):
            return value
        if is_accessor(place):
            return self.accessor(value)
        is_property_table = "propertyTables" in place and place[-1] in ("values", "arrayOffsets", "stringOffsets")
        return self.view(value) if place[-1] == "bufferView" or is_property_table else value


def is_accessor(place: Place) -> bool:
    if "KHR_draco_mesh_compression" in place:
        return False
    is_attribute = place[-2:-1] == ("attributes",) or place[-3:-2] == ("targets",)
    return is_attribute or place[-1] in ("indices", "input", "output", "inverseBindMatrices")


def placeless(owner: Json) -> Json:
    return {key: value for key, value in owner.items() if key not in ("buffer", "byteOffset")}


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def losses(before: Any, after: Any, place: Place = ()) -> Iterator[Place]:
    """The places of the fields that are gone or changed. A list may grow at its end, and an object gain members."""
    if isinstance(before, dict) and isinstance(after, dict):
        for key, value in before.items():
            yield from losses(value, after[key], (*place, key)) if key in after else [(*place, key)]
    elif isinstance(before, list) and isinstance(after, list):
        for index, value in enumerate(before):
            yield from losses(value, after[index], (*place, index)) if index < len(after) else [(*place, index)]
    elif before != after:
        yield place


def is_compression(place: Place, before: Json, after: Json, messages: str) -> bool:
    """Whether a change is what --compress is for: new keys, new storage, or one skin in place of several on a rig."""
    if place[0] == "animations":
        return place[2:3] in (("channels",), ("samplers",)) and "extras" not in place
    if place[0] == "nodes" and place[2:] == ("skin",):
        old, new = (side["skins"][side["nodes"][place[1]]["skin"]] for side in (before, after))
        return set(old["joints"]) <= set(new["joints"])
    # A transform may lose digits, so long as it is the same 32-bit floats.
    if place[0] == "nodes" and len(place) == 4 and place[2] in ("translation", "rotation", "scale", "matrix"):
        numbers = (side["nodes"][place[1]][place[2]][place[3]] for side in (before, after))
        return len({struct.pack("f", number) for number in numbers}) == 1
    if place[0] == "skins" and "share one skin" in messages:
        return "extras" not in place
    return is_storage(place)


def is_storage(place: Place) -> bool:
    return any(is_accessor(place[:length]) and place[length] in STORAGE for length in range(1, len(place)))


def is_accounted_for(place: Place, before: Json, after: Json, way: str, messages: str) -> bool:
    if way == "compressed" and is_compression(place, before, after, messages):
        return True
    if place[0] == "animations":
        return way in ("motion", "import") and "own clips were dropped" in messages
    if place[0] == "meshes" and any(str(key).startswith("WEIGHTS_") for key in place) and is_storage(place):
        return "were mended" in messages
    # The file's roots hang from the import's node.
    if way == "import" and place[0] == "scenes" and place[2:3] == ("nodes",):
        return True
    # glTF cannot animate a node that has a matrix, so one that a motion moves gets the same transform in parts.
    if place[0] == "nodes" and place[2:3] == ("matrix",) and way != "alone":
        return any(channel["target"].get("node") == place[1] for channel in after["animations"][-1]["channels"])
    # An empty list is not valid glTF, and says nothing.
    value: Any = before
    for key in place:
        value = value[key]
    return bool(value == [])


def bakes(gambol: str, motion: str, folder: Path, number: int, source: Path) -> Iterator[tuple[str, Path, str]]:
    """Each way of baking a file that works, with its output and its messages."""
    scene = folder / f"{number}.kdl"
    scene.write_text(f"gambol 1\nimport {json.dumps(str(source.resolve()), ensure_ascii=False)}\n")
    ways: dict[str, list[Path | str]] = {
        "alone": [source],
        "import": [scene],
        "compressed": [source, "--compress"],
        "motion": [source, motion],
        "kept": [source, motion, "--keep-clips"],
    }
    for way, words in ways.items():
        output = folder / f"{number}-{source.stem}-{way}{'.vrm' if source.suffix == '.vrm' else '.glb'}"
        done = subprocess.run([gambol, "bake", *map(str, words), "-o", output], capture_output=True, text=True)
        if done.returncode == 0:
            yield way, output, done.stderr
        elif way == "motion" and done.returncode == 1 and re.search("humanoid|has no skeleton", done.stderr):
            return
        else:
            raise SystemExit(f"{source} did not bake ({way}): {done.stderr}")


def validator_errors(files: list[Path]) -> dict[str, set[str]]:
    script = Path(__file__).with_name("validate.cjs")
    done = subprocess.run(["node", script, "--codes", *files], stdout=subprocess.PIPE, text=True, check=True)
    return {file: set(codes) for file, codes in json.loads(done.stdout).items()}


def main(gambol: str, motion: str, folder: str, *files: str) -> int:
    faults = []
    pairs = []
    counts: Counter[str] = Counter()
    for number, source in enumerate(map(Path, files)):
        original = Document(source)
        before = original.resolved(original.json)
        for way, output, messages in bakes(gambol, motion, Path(folder), number, source):
            pairs.append((source, output))
            counts[way] += 1
            baked = Document(output)
            after = baked.resolved(baked.json)
            lost = [
                place for place in losses(before, after) if not is_accounted_for(place, before, after, way, messages)
            ]
            faults += [f"{source.name} ({way}) lost {'/'.join(map(str, place))}" for place in lost[:5]]
            # The size of a file that refers to others is not that of its data, so its bake alone stands for it.
            parts = original.json.get("buffers", []) + original.json.get("images", [])
            if way == "alone" and any("uri" in part for part in parts):
                original.size = baked.size
            if way in ("alone", "motion", "kept"):
                clip_size = 0 if way == "alone" else baked.last_clip_size()
                if baked.size - clip_size > (1 + SLACK_SHARE) * original.size + SLACK_BYTES:
                    faults.append(f"{source.name} ({way}) grew from {original.size} to {baked.size - clip_size} bytes")
    errors = validator_errors(sorted({file for pair in pairs for file in pair}))
    for source, output in pairs:
        faults += [f"{output.name} has the new error {code}" for code in errors[str(output)] - errors[str(source)]]
    tally = ", ".join(f"{count} {way}" for way, count in counts.items())
    print(*faults, f"{len(pairs)} bakes of {len(files)} files ({tally}), with {len(faults)} faults", sep="\n")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
