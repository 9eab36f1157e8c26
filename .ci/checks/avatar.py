"""Makes a VRM avatar of the sample hero, with every kind of thing in it that a bake could lose.

Usage: avatar.py HERO.glb VERSION OUT.vrm    where VERSION is 0 or 1"""

import json
import struct
import sys
from pathlib import Path
from typing import Any

LIMBS = {
    "Shoulder": "shoulder",
    "UpperArm": "upper_arm",
    "LowerArm": "forearm",
    "Hand": "hand",
    "UpperLeg": "thigh",
    "LowerLeg": "shin",
    "Foot": "foot",
}


def human_bones(nodes: list[dict[str, Any]]) -> dict[str, int]:
    index = {node["name"]: place for place, node in enumerate(nodes)}
    trunk = {name: index[name] for name in ("hips", "spine", "chest", "neck", "head")}
    sides = {"left": "L", "right": "R"}
    return trunk | {side + bone: index[f"{name}.{end}"] for bone, name in LIMBS.items() for side, end in sides.items()}


def main(hero: str, version: str, output: str) -> None:
    content = Path(hero).read_bytes()
    length = int.from_bytes(content[12:16], "little")
    document = json.loads(content[20 : 20 + length])
    bones = human_bones(document["nodes"])
    if version == "1":
        meta = {
            "name": "hero",
            "authors": ["gambol"],
            "licenseUrl": "https://vrm.dev/licenses/1.0/",
            "thumbnailImage": 0,
        }
        humanoid: dict[str, Any] = {"humanBones": {name: {"node": node} for name, node in bones.items()}}
        extensions = {"VRMC_vrm": {"specVersion": "1.0", "meta": meta, "humanoid": humanoid}}
    else:
        humanoid = {"humanBones": [{"bone": name, "node": node} for name, node in bones.items()]}
        extensions = {"VRM": {"specVersion": "0.0", "meta": {"title": "hero", "texture": 0}, "humanoid": humanoid}}
        # Avatars of this version face -Z.
        scene = document["scenes"][0]
        document["nodes"].append({"name": "turn", "rotation": [0, 1, 0, 0], "children": scene["nodes"]})
        scene["nodes"] = [len(document["nodes"]) - 1]
    document["extensions"] = extensions
    document["extensionsUsed"] = [*document.get("extensionsUsed", []), *extensions, "KHR_materials_sheen"]
    document["asset"] |= {"copyright": "The gambol project", "extras": {"revision": 7}}
    document["nodes"][bones["rightHand"]]["extras"] = {"socket": "weapon", "grip": [0.1, 0.30000000000000004]}
    document["materials"][0]["extensions"] = {"KHR_materials_sheen": {"sheenColorTexture": {"index": 0}}}
    document["animations"][0]["extras"] = {"events": [{"time": 0.5, "name": "step"}]}
    attributes = document["meshes"][0]["primitives"][0]["attributes"]
    attributes["_WIND"] = attributes["NORMAL"]
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text + content[20 + length :]
    Path(output).write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks)


if __name__ == "__main__":
    main(*sys.argv[1:])
