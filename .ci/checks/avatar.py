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


def add_hair(nodes: list[dict[str, Any]], head: int) -> list[int]:
    """A strand of joints that sticks out behind the head, and so droops."""
    strand = list(range(len(nodes), len(nodes) + 5))
    for place, parent in enumerate([head, *strand[:-1]]):
        nodes[parent].setdefault("children", []).append(len(nodes))
        nodes.append({"name": f"hair{place}", "translation": [0.01, -0.02 if place else 0.15, -0.07]})
    return strand


def springs(version: str, strand: list[int], head: int) -> dict[str, Any]:
    """The strand's springs, with a collider that it lies against."""
    numbers = {"gravityPower": 0.6, "dragForce": 0.3, "hitRadius": 0.02}
    if version == "1":
        capsule = {"offset": [0, 0.05, -0.06], "tail": [0, -0.2, -0.08], "radius": 0.09}
        joints = [{"node": node, "stiffness": 0.5, **numbers} for node in strand]
        return {
            "specVersion": "1.0",
            "colliders": [{"node": head, "shape": {"capsule": capsule}}],
            "colliderGroups": [{"colliders": [0]}],
            "springs": [{"joints": joints, "colliderGroups": [0]}],
        }
    down = {"x": 0, "y": -1, "z": 0}
    group = {"bones": strand[:1], "stiffiness": 0.5, "gravityDir": down, "center": -1, "colliderGroups": [0], **numbers}
    sphere = {"offset": {"x": 0, "y": 0, "z": 0.1}, "radius": 0.09}
    return {"boneGroups": [group], "colliderGroups": [{"node": head, "colliders": [sphere]}]}


def main(hero: str, version: str, output: str) -> None:
    content = Path(hero).read_bytes()
    length = int.from_bytes(content[12:16], "little")
    document = json.loads(content[20 : 20 + length])
    bones = human_bones(document["nodes"])
    hair = springs(version, add_hair(document["nodes"], bones["head"]), bones["head"])
    if version == "1":
        meta = {
            "name": "hero",
            "authors": ["gambol"],
            "licenseUrl": "https://vrm.dev/licenses/1.0/",
            "thumbnailImage": 0,
        }
        humanoid: dict[str, Any] = {"humanBones": {name: {"node": node} for name, node in bones.items()}}
        extensions = {"VRMC_vrm": {"specVersion": "1.0", "meta": meta, "humanoid": humanoid}}
        extensions["VRMC_springBone"] = hair
    else:
        humanoid = {"humanBones": [{"bone": name, "node": node} for name, node in bones.items()]}
        extensions = {"VRM": {"specVersion": "0.0", "meta": {"title": "hero", "texture": 0}, "humanoid": humanoid}}
        extensions["VRM"]["secondaryAnimation"] = hair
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
