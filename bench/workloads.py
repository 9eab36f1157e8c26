"""The render workloads: a character alone and in a crowd, as GLB files that carry their own camera, so that every
program draws the same picture."""

import copy
import json
import math
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Workload:
    """A square of characters a metre apart, and a camera in front of it. Lengths are in metres."""

    name: str
    side: int
    camera_height: float
    camera_distance: float
    aim_height: float


WORKLOADS = [Workload("solo", 1, 1.0, 2.8, 0.75), Workload("crowd", 10, 5.0, 12.0, -0.2)]


def add_root(document: Json, node: Json) -> None:
    document["scenes"][0]["nodes"].append(len(document["nodes"]))
    document["nodes"].append(node)


def replicated(original: Json, side: int) -> Json:
    """A square of copies that share their meshes and play the first clip, each on a skeleton of its own."""
    channels: list[Json] = []
    clip = original["animations"][0] | {"channels": channels}
    document = original | {"nodes": [], "skins": [], "scenes": [{"nodes": []}], "animations": [clip]}
    for member in range(side * side):
        first_node = len(document["nodes"])
        first_skin = len(document["skins"])
        for node in copy.deepcopy(original["nodes"]):
            node["name"] = f"{node.get('name', 'node')}_{member}"
            if "children" in node:
                node["children"] = [first_node + child for child in node["children"]]
            if "skin" in node:
                node["skin"] += first_skin
            document["nodes"].append(node)
        for skin in copy.deepcopy(original["skins"]):
            skin["joints"] = [first_node + joint for joint in skin["joints"]]
            if "skeleton" in skin:
                skin["skeleton"] += first_node
            document["skins"].append(skin)
        for channel in copy.deepcopy(original["animations"][0]["channels"]):
            channel["target"]["node"] += first_node
            channels.append(channel)
        x, z = (place - (side - 1) / 2 for place in divmod(member, side))
        roots = [first_node + root for root in original["scenes"][0]["nodes"]]
        add_root(document, {"name": f"member_{member}", "translation": [x, 0, z], "children": roots})
    return document


def add_camera(document: Json, workload: Workload) -> None:
    """As the last node, where the peers' scripts look for it."""
    pitch = -math.atan2(workload.camera_height - workload.aim_height, workload.camera_distance)
    lens = {"yfov": 0.6, "aspectRatio": 16 / 9, "znear": 0.1, "zfar": 100}
    document["cameras"] = [{"type": "perspective", "perspective": lens}]
    place = [0, workload.camera_height, workload.camera_distance]
    turn = [math.sin(pitch / 2), 0, 0, math.cos(pitch / 2)]
    add_root(document, {"name": "camera", "camera": 0, "translation": place, "rotation": turn})


def write(workload: Workload, character: Path, path: Path) -> None:
    # A GLB has a header of 12 bytes, and 8 more before its JSON.
    data = character.read_bytes()
    json_end = 20 + int.from_bytes(data[12:16], "little")
    document = replicated(json.loads(data[20:json_end]), workload.side)
    add_camera(document, workload)
    text = json.dumps(document, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 4)
    chunks = text + data[json_end:]
    path.write_bytes(struct.pack("<4sIII4s", b"glTF", 2, 20 + len(chunks), len(text), b"JSON") + chunks)
