"""The slow check of `rig`, which prints the figures of docs/rigging.md.

    check.py FOLDER --characters CHARACTER... --clips CLIP...

Each character is stripped to bare triangles in its bind pose, turned and scaled at random, and rigged again. Its
shoulders, elbows, wrists, hips, knees and ankles are then compared with its artist's. Each clip is put on both rigs,
and their vertices are compared at twelve moments, less the level offset between the two bodies: a longer leg takes
longer steps, which says nothing of the skin. Errors are means, as shares of the character's height.

A character whose meshes are compressed must first be baked to .fbx, since they are read here with NumPy alone.

FOLDER keeps the bare meshes, the rigs and the clips on them, to look at. It needs numpy and a release build. GAMBOL
names the command if it is not target/release/gambol.
"""

import argparse
import json
import os
import re
import struct
import subprocess
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / ".ci/checks"))

from gltf_reader import Gltf, Pose, parent_from_node  # noqa: E402

Array = NDArray[Any]

GAMBOL = os.environ.get("GAMBOL", str(ROOT / "target/release/gambol"))
#: The joints that are compared: their names in a bone map, and in a rig.
PARTS = {
    "upper-arm": "Arm",
    "lower-arm": "ForeArm",
    "hand": "Hand",
    "upper-leg": "UpLeg",
    "lower-leg": "Leg",
    "foot": "Foot",
}
LIMBS = {f"{side.lower()}-{bone}": side + joint for side in ("Left", "Right") for bone, joint in PARTS.items()}
JOINT_LIMIT = 0.03
SKIN_LIMIT = 0.02
MOMENTS = 12


@dataclass(frozen=True)
class Character:
    """An artist's character in its bind pose."""

    points: Array
    triangles: Array
    #: By their names in a bone map.
    joints: dict[str, Array]

    @property
    def height(self) -> float:
        return float(np.ptp(self.points[:, 1]))


def gambol(*words: object) -> None:
    done = subprocess.run([GAMBOL, *map(str, words)], capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(next((line for line in done.stderr.splitlines() if line.startswith("error")), done.stderr))


def bind(file: Gltf) -> None:
    """Moves the joints of the largest skin to where they were bound, in the space of its mesh."""
    nodes = file.document["nodes"]
    skin = max(file.document["skins"], key=lambda skin: len(skin["joints"]))
    binds = np.linalg.inv(file.accessor(skin["inverseBindMatrices"]).reshape(-1, 4, 4).transpose(0, 2, 1))
    parents = {child: index for index, node in enumerate(nodes) for child in node.get("children", [])}

    def ancestry(index: int) -> list[int]:
        return [*ancestry(parents[index]), index] if index in parents else [index]

    def world(index: int | None) -> Array:
        return np.eye(4) if index is None else np.asarray(world(parents.get(index)) @ parent_from_node(nodes[index]))

    joints = sorted(zip(skin["joints"], binds, strict=False), key=lambda pair: len(ancestry(pair[0])))
    for joint, mesh_from_joint in joints:
        local = np.linalg.inv(world(parents.get(joint))) @ mesh_from_joint
        nodes[joint]["matrix"] = local.T.flatten().tolist()


def points_of(pose: Pose) -> Array:
    return np.concatenate([mesh.positions for mesh in pose.meshes])


def nearest_axis(direction: Array) -> Array:
    return np.asarray(np.sign(direction) * np.eye(3)[np.argmax(np.abs(direction))])


def stance(bound: dict[str, Array], stored: dict[str, Array]) -> Array:
    """The quarter turns and the scale that stand a bind pose up, with the size and the heading of the stored pose."""

    def axes(joints: dict[str, Array], up: Array) -> Array:
        across = joints["left-upper-leg"] - joints["right-upper-leg"]
        left = nearest_axis(across - up * (across @ up))
        thigh = np.linalg.norm(joints["left-upper-leg"] - joints["left-lower-leg"])
        return np.asarray(np.column_stack([left, up, np.cross(left, up)]) * thigh)

    up = nearest_axis(bound["left-upper-arm"] - bound["left-foot"])
    return np.asarray(axes(stored, np.array([0, 1, 0])) @ np.linalg.inv(axes(bound, up)))


def read(path: Path, bone_map: Path) -> Character:
    file = Gltf(path)
    names = dict(re.findall(r'^ +([\w-]+) +"(.*?)"', bone_map.read_text().split("}")[0], re.MULTILINE))
    stored = file.pose(None, 0)
    if "skins" not in file.document or not all(names.get(bone) in stored.nodes for bone in LIMBS):
        raise RuntimeError("its own rig lacks a skin, or a joint that is compared")
    bind(file)
    pose = file.pose(None, 0)
    bound = {bone: pose.nodes[names[bone]] for bone in LIMBS}
    turn = stance(bound, {bone: stored.nodes[names[bone]] for bone in LIMBS})
    points = points_of(pose) @ turn.T
    floor = np.array([0, points[:, 1].min(), 0])
    starts = np.cumsum([0] + [len(mesh.positions) for mesh in pose.meshes])
    triangles = np.concatenate([file.indices(mesh) + start for mesh, start in zip(pose.meshes, starts, strict=False)])
    return Character(points - floor, triangles.reshape(-1, 3), {bone: turn @ at - floor for bone, at in bound.items()})


def write_mesh(path: Path, points: Array, triangles: Array) -> None:
    """A GLB with nothing but triangles."""
    points = points.astype("<f4")
    data = points.tobytes() + triangles.astype("<u4").tobytes()
    extent = {"min": points.min(axis=0).tolist(), "max": points.max(axis=0).tolist()}
    document = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": len(points), "type": "VEC3", **extent},
            {"bufferView": 1, "componentType": 5125, "count": triangles.size, "type": "SCALAR"},
        ],
        "bufferViews": [
            {"buffer": 0, "byteLength": points.nbytes},
            {"buffer": 0, "byteOffset": points.nbytes, "byteLength": len(data) - points.nbytes},
        ],
        "buffers": [{"byteLength": len(data)}],
    }
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(data), b"BIN\0") + data
    path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks)


def scramble(name: str) -> Array:
    """A rotation about any axis, times a scale from 0.01 to 100. It is the same for one name."""
    random = np.random.default_rng(zlib.crc32(name.encode()))
    turn = parent_from_node({"rotation": random.normal(size=4)})[:3, :3]
    return np.asarray(turn * 10 ** random.uniform(-2, 2))


def joint_errors(artist: Character, folder: Path, name: str) -> Array:
    """Indexed [side, part]."""
    turn = scramble(name)
    write_mesh(folder / f"{name}-turned.glb", artist.points @ turn.T, artist.triangles)
    gambol("rig", folder / f"{name}-turned.glb", "-o", folder / f"{name}-turned-rigged.glb")
    pose = Gltf(folder / f"{name}-turned-rigged.glb").pose(None, 0)
    # The vertices keep their order, so they show how the result lies against the original.
    ours = np.c_[points_of(pose), np.ones(len(artist.points))]
    back = np.linalg.lstsq(ours, artist.points, rcond=None)[0]
    gaps = [np.r_[pose.nodes[joint], 1] @ back - artist.joints[bone] for bone, joint in LIMBS.items()]
    return np.asarray(np.linalg.norm(gaps, axis=1).reshape(2, -1) / artist.height)


def skin_error(original: Path, rigged: Path, clip: Path, height: float) -> float:
    files = []
    for character in original, rigged:
        acted = character.with_name(f"{character.stem}-{clip.stem}.glb")
        gambol("bake", character, clip, "--contacts", "feet", "-o", acted)
        files.append(Gltf(acted))
    errors = []
    for time in np.linspace(0.05, 0.95, MOMENTS) * files[0].duration(0):
        gaps = points_of(files[0].pose(0, time)) - points_of(files[1].pose(0, time))
        gaps -= gaps.mean(axis=0) * [1, 0, 1]
        errors.append(np.linalg.norm(gaps, axis=1).mean())
    return float(np.mean(errors)) / height


def strip(path: Path, folder: Path) -> Character:
    """Writes the character as plain glTF, and its bare mesh."""
    bone_map = folder / f"{path.stem}-bones.kdl"
    gambol("bake", path, "--save-bone-map", bone_map, "-o", folder / f"{path.stem}-artist.glb")
    artist = read(folder / f"{path.stem}-artist.glb", bone_map)
    write_mesh(folder / f"{path.stem}-bare.glb", artist.points, artist.triangles)
    return artist


def check(path: Path, clips: list[Path], folder: Path) -> bool:
    artist = strip(path, folder)
    joints = joint_errors(artist, folder, path.stem)
    rigged = folder / f"{path.stem}-rigged.glb"
    gambol("rig", folder / f"{path.stem}-bare.glb", "-o", rigged)
    skins = [skin_error(folder / f"{path.stem}-artist.glb", rigged, clip, artist.height) for clip in clips]
    passes = bool(joints.mean() <= JOINT_LIMIT and all(skin <= SKIN_LIMIT for skin in skins))
    cells = [f"{100 * error:.1f}" for error in (*joints.mean(axis=0), joints.mean(), *skins)]
    print(f"| {path.stem} | {' | '.join(cells)} | {'yes' if passes else 'no'} |", flush=True)
    return passes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--characters", type=Path, nargs="+", required=True)
    parser.add_argument("--clips", type=Path, nargs="*", default=[])
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    titles = ["Character", "Shoulder", "Elbow", "Wrist", "Hip", "Knee", "Ankle", "Joints"]
    titles += [clip.stem for clip in arguments.clips] + ["Within both"]
    print(f"| {' | '.join(titles)} |\n{'|---' * len(titles)}|")
    passed = 0
    for path in arguments.characters:
        try:
            passed += check(path, arguments.clips, arguments.folder)
        except RuntimeError as refusal:
            print(f"| {path.stem} | {refusal} |", flush=True)
    print(f"\n{passed} of {len(arguments.characters)} are within {JOINT_LIMIT:.0%} and {SKIN_LIMIT:.0%} of the height.")


if __name__ == "__main__":
    main()
