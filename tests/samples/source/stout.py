"""Write a stout, skinned character and a slim performer's clip that claps, touches its face and hip, and kneels.

Usage: stout.py FOLDER. It needs only numpy. The files in examples/people are its output."""

import json
import struct
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Triple = tuple[float, float, float]
FPS = 30
#: Each joint's parent, and where it is in the performer's T-pose, in metres. `%` is a side.
JOINTS = {
    "Hips": ("", (0, 0.98, 0)),
    "Spine": ("Hips", (0, 1.1, 0)),
    "Chest": ("Spine", (0, 1.28, 0)),
    "Neck": ("Chest", (0, 1.5, 0)),
    "Head": ("Neck", (0, 1.6, 0)),
    "%Arm": ("Chest", (0.18, 1.44, 0)),
    "%ForeArm": ("%Arm", (0.46, 1.44, 0)),
    "%Hand": ("%ForeArm", (0.71, 1.44, 0)),
    "%UpLeg": ("Hips", (0.09, 0.92, 0)),
    "%Leg": ("%UpLeg", (0.09, 0.5, 0)),
    "%Foot": ("%Leg", (0.09, 0.08, 0)),
    "%ToeBase": ("%Foot", (0.09, 0.02, 0.13)),
}
#: The character is this much wider and lower than the performer.
STOUTNESS = (1.1, 0.85, 1.0)
#: The ellipsoid on each of its bones: the centre from the joint, and the radii.
FLESH = {
    "Hips": ((0, 0.03, 0.02), (0.27, 0.17, 0.23)),
    "Spine": ((0, 0.07, 0.04), (0.28, 0.2, 0.26)),
    "Chest": ((0, 0.05, 0.01), (0.2, 0.15, 0.18)),
    "Head": ((0, 0.08, 0.02), (0.14, 0.16, 0.15)),
    "%Arm": ((0.14, 0, 0), (0.2, 0.065, 0.065)),
    "%ForeArm": ((0.135, 0, 0), (0.18, 0.052, 0.052)),
    "%Hand": ((0.08, 0, 0), (0.1, 0.028, 0.06)),
    "%UpLeg": ((0, -0.17, 0), (0.095, 0.24, 0.11)),
    "%Leg": ((0, -0.17, 0), (0.075, 0.22, 0.08)),
    "%Foot": ((0, -0.023, 0.06), (0.065, 0.045, 0.15)),
}
#: Poses of the left side, as Y, X and Z angles in degrees, which the right side mirrors unless it has its own.
HANG = {"%Arm": (0, 0, -82), "%ForeArm": (-12, 0, 0)}
APART = {"%Arm": (-8, -15, -85), "%ForeArm": (-93, 0, 0), "%Hand": (-11, 0, 8)}
CLAP = {"%Arm": (-39, -13, -81), "%ForeArm": (-95, 0, 0), "%Hand": (-5, 9, 36)}
THINK = {"LeftArm": (-49, -33, -64), "LeftForeArm": (-139, 0, 0), "LeftHand": (-14, -30, 19)}
THINK |= {"RightArm": (52, 48, 91), "RightForeArm": (94, 0, 0), "RightHand": (7, -35, -36)}
SQUAT = {"Hips": (0, 50, 0), "%Arm": (0, -70, -85), "%UpLeg": (0, -105, 0), "%Leg": (0, 110, 0), "%Foot": (0, -55, 0)}
CRAWL = {"Hips": (0, 82, 0), "Head": (0, -45, 0), "%Arm": (0, -82, -88), "%Hand": (0, 85, 85)}
CRAWL |= {"%UpLeg": (0, -82, 0), "%Leg": (0, 105, 0), "%Foot": (0, -35, 0)}
STANDING = (0, 0.98, 0)
KNEELING = (0, 0.485, 0.45)
#: Seconds, the hips' place, and the pose.
KEYS: list[tuple[float, Triple, Any]] = [
    (0.0, STANDING, HANG),
    (0.6, STANDING, APART),
    *[(0.85 + 0.25 * k, STANDING, APART if k % 2 else CLAP) for k in range(6)],
    (2.8, STANDING, THINK),
    (3.6, STANDING, THINK),
    (4.2, STANDING, HANG),
    (4.9, (0, 0.6, 0.05), SQUAT),
    (5.6, KNEELING, CRAWL),
    (6.5, KNEELING, CRAWL),
]


def sided(table: dict[str, Any]) -> list[tuple[str, str, Array, Any]]:
    """Each entry on each of its sides: its name, the side, the factors that mirror a point to there, and its value."""
    sides = {"Left": np.array([1, 1, 1]), "Right": np.array([-1, 1, 1])}
    return [
        (name.replace("%", side), side, mirror, value)
        for name, value in table.items()
        for side, mirror in sides.items()
        if "%" in name or side == "Left"
    ]


PARENTS = {name: parent.replace("%", side) for name, side, _, (parent, _) in sided(JOINTS)}
PLACES = {name: mirror * place for name, _, mirror, (_, place) in sided(JOINTS)}


def children(parent: str) -> list[str]:
    return [name for name, own in PARENTS.items() if own == parent]


def offset(name: str) -> Array:
    return np.asarray(PLACES[name] - PLACES.get(PARENTS[name], 0))


def sphere(rings: int) -> tuple[Array, Array]:
    around, down = np.meshgrid(np.linspace(0, 2 * np.pi, rings + 1), np.linspace(0, np.pi, rings + 1))
    points = np.stack([np.sin(down) * np.cos(around), np.cos(down), np.sin(down) * np.sin(around)], -1)
    corners = (np.arange(rings)[:, None] * (rings + 1) + np.arange(rings)).reshape(-1, 1)
    return points.reshape(-1, 3), (corners + np.array([0, 1, rings + 2, 0, rings + 2, rings + 1])).ravel()


def character(
    rings: int, flesh: dict[str, Any] = FLESH, stoutness: Triple = STOUTNESS, colour: Triple = (0.8, 0.45, 0.2)
) -> bytes:
    """A GLB of ellipsoids, each with `(rings + 1) ** 2` vertices."""
    names = list(PARENTS)
    unit, corners = sphere(rings)
    parts = sided(flesh)
    centres = [PLACES[name] * stoutness + mirror * centre for name, _, mirror, (centre, _) in parts]
    positions = np.concatenate([centre + unit * part[3][1] for centre, part in zip(centres, parts, strict=True)])
    normals = np.concatenate([unit / part[3][1] for part in parts])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    joints = np.repeat([[names.index(part[0]), 0, 0, 0] for part in parts], len(unit), axis=0)
    inverse_binds = np.tile(np.eye(4), (len(names), 1, 1))
    inverse_binds[:, 3, :3] = [-PLACES[name] * stoutness for name in names]
    arrays = [
        (positions.astype("<f4"), "VEC3", 5126),
        (normals.astype("<f4"), "VEC3", 5126),
        (joints.astype("u1"), "VEC4", 5121),
        (np.tile([1, 0, 0, 0], (len(joints), 1)).astype("<f4"), "VEC4", 5126),
        (np.concatenate([corners + k * len(unit) for k in range(len(parts))]).astype("<u2"), "SCALAR", 5123),
        (inverse_binds.astype("<f4"), "MAT4", 5126),
    ]
    data = b""
    views = []
    accessors: list[dict[str, Any]] = []
    for index, (array, kind, component) in enumerate(arrays):
        views.append({"buffer": 0, "byteOffset": len(data), "byteLength": array.nbytes})
        accessors.append({"bufferView": index, "componentType": component, "count": len(array), "type": kind})
        data += array.tobytes()
    accessors[0] |= {"min": arrays[0][0].min(0).tolist(), "max": arrays[0][0].max(0).tolist()}
    nodes: list[dict[str, Any]] = []
    for name in names:
        below = [names.index(child) for child in children(name)]
        nodes.append({"name": name, "translation": (offset(name) * stoutness).tolist()})
        if below:
            nodes[-1]["children"] = below
    attributes = {"POSITION": 0, "NORMAL": 1, "JOINTS_0": 2, "WEIGHTS_0": 3}
    document = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0, len(names)]}],
        "nodes": [*nodes, {"name": "Body", "mesh": 0, "skin": 0}],
        "skins": [{"joints": list(range(len(names))), "inverseBindMatrices": 5}],
        "meshes": [{"primitives": [{"attributes": attributes, "indices": 4, "material": 0}]}],
        "materials": [{"pbrMetallicRoughness": {"baseColorFactor": [*colour, 1], "metallicFactor": 0}}],
        "buffers": [{"byteLength": len(data)}],
        "bufferViews": views,
        "accessors": accessors,
    }
    text = json.dumps(document, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(data), b"BIN\0") + data
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def bvh(frames: list[tuple[Array, dict[str, Array]]], fps: int) -> str:
    """In centimetres, from each frame's place of the hips and its joints' Y, X and Z degrees."""
    order = []

    def block(name: str) -> str:
        order.append(name)
        is_root = not PARENTS[name]
        place = " ".join(f"{100 * value + 0:.0f}" for value in offset(name) * (not is_root))
        channels = "6 Xposition Yposition Zposition" if is_root else "3"
        below = "".join(map(block, children(name))) or "End Site\n{\nOFFSET 0 0 0\n}\n"
        keyword = "ROOT" if is_root else "JOINT"
        return f"{keyword} {name}\n{{\nOFFSET {place}\nCHANNELS {channels} Yrotation Xrotation Zrotation\n{below}}}\n"

    hierarchy = block("Hips")
    channels = [np.concatenate([100 * hips, *(angles[name] for name in order)]) for hips, angles in frames]
    rows = [" ".join(f"{round(value, 1) + 0:g}" for value in row) for row in channels]
    return f"HIERARCHY\n{hierarchy}MOTION\nFrames: {len(rows)}\nFrame Time: {1 / fps:.7f}\n" + "\n".join(rows) + "\n"


def motion() -> str:
    """Eased from key to key."""
    keys = []
    for _, hips, pose in KEYS:
        # A mirror reverses turns about Y and Z.
        angles = {name: np.multiply(turn, mirror[[0, 1, 0]]) for name, _, mirror, turn in sided(pose)}
        keys.append(np.array([hips, *(angles.get(name, np.zeros(3)) for name in PARENTS)]))
    times = [key[0] for key in KEYS]
    frames = []
    for frame in range(round(times[-1] * FPS) + 1):
        place = float(np.interp(frame / FPS, times, range(len(times))))
        key = min(int(place), len(times) - 2)
        share = (place - key) ** 2 * (3 - 2 * (place - key))
        between = keys[key] + share * (keys[key + 1] - keys[key])
        frames.append((between[0], dict(zip(PARENTS, between[1:], strict=True))))
    return bvh(frames, FPS)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    (folder / "stout.glb").write_bytes(character(rings=10))
    (folder / "applause.bvh").write_text(motion())
