"""glTF posed with NumPy, straight from the specification, as a second opinion on gambol's reader and writer.

It is slow, and takes only well-formed files without compression."""

import base64
import json
import urllib.parse
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Json = dict[str, Any]

COMPONENT_TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
COMPONENT_COUNTS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


@dataclass(frozen=True)
class PosedMesh:
    """One primitive on one node, with its vertices in the world."""

    node: Json
    primitive: Json
    positions: Array

    @property
    def is_skinned(self) -> bool:
        return "skin" in self.node and "JOINTS_0" in self.primitive["attributes"]


@dataclass(frozen=True)
class Pose:
    #: World positions of the nodes whose names are unique.
    nodes: dict[str, Array]
    meshes: list[PosedMesh]


def bounds(points: Array) -> dict[str, Array]:
    return {"min": points.min(axis=0), "max": points.max(axis=0)}


def slerp(start: Array, end: Array, share: float) -> Array:
    start = start / np.linalg.norm(start)
    end = end / np.linalg.norm(end)
    if start @ end < 0:
        end = -end
    angle = np.arccos(min(1, start @ end))
    if angle < 1e-6:
        return np.asarray(start + share * (end - start))
    return np.asarray((np.sin((1 - share) * angle) * start + np.sin(share * angle) * end) / np.sin(angle))


def parent_from_node(node: Json) -> Array:
    if "matrix" in node:
        return np.reshape(node["matrix"], (4, 4)).T
    rotation = np.array(node.get("rotation", [0, 0, 0, 1]), float)
    x, y, z, w = rotation / np.linalg.norm(rotation)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    matrix = np.eye(4)
    # The Euler-Rodrigues formula, with each column then scaled.
    matrix[:3, :3] = (np.eye(3) + 2 * w * cross + 2 * cross @ cross) * node.get("scale", [1, 1, 1])
    matrix[:3, 3] = node.get("translation", [0, 0, 0])
    return matrix


class Gltf:
    """A .gltf or .glb file."""

    def __init__(self, path: str | Path) -> None:
        self.folder = Path(path).parent
        self.binary_chunk = b""
        self.accessors: dict[int, Array] = {}
        text = Path(path).read_bytes()
        if text[:4] == b"glTF":
            # A header of 12 bytes, then two chunks with headers of 8.
            length = int.from_bytes(text[12:16], "little")
            self.binary_chunk = text[28 + length :]
            text = text[20 : 20 + length]
        self.document: Json = json.loads(text)

    def buffer(self, index: int) -> bytes:
        uri = self.document["buffers"][index].get("uri")
        if uri is None:
            return self.binary_chunk
        if uri.startswith("data:"):
            return base64.b64decode(uri.split(",")[1])
        return (self.folder / urllib.parse.unquote(uri)).read_bytes()

    def elements(self, place: Json, component_type: int, shape: tuple[int, int]) -> Array:
        """The numbers at `place`, which has a buffer view and an offset in it."""
        view = self.document["bufferViews"][place["bufferView"]]
        dtype = np.dtype(COMPONENT_TYPES[component_type])
        offset = view.get("byteOffset", 0) + place.get("byteOffset", 0)
        strides = view.get("byteStride", shape[1] * dtype.itemsize), dtype.itemsize
        return np.ndarray(shape, dtype, self.buffer(view["buffer"]), offset, strides).astype(float)

    def accessor(self, index: int) -> Array:
        """Indexed [element, component]."""
        if index in self.accessors:
            return self.accessors[index]
        accessor = self.document["accessors"][index]
        component_type = accessor["componentType"]
        shape = accessor["count"], COMPONENT_COUNTS[accessor["type"]]
        values = self.elements(accessor, component_type, shape) if "bufferView" in accessor else np.zeros(shape)
        if sparse := accessor.get("sparse"):
            rows = self.elements(sparse["indices"], sparse["indices"]["componentType"], (sparse["count"], 1))
            values[rows[:, 0].astype(int)] = self.elements(sparse["values"], component_type, (len(rows), shape[1]))
        if accessor.get("normalized"):
            values = np.maximum(values / np.iinfo(COMPONENT_TYPES[component_type]).max, -1)
        self.accessors[index] = values
        return values

    def indices(self, mesh: PosedMesh) -> Array:
        if "indices" not in mesh.primitive:
            return np.arange(len(mesh.positions))
        return self.accessor(mesh.primitive["indices"])[:, 0].astype(int)

    def duration(self, clip: int) -> float:
        samplers = self.document["animations"][clip]["samplers"]
        return max(float(self.accessor(sampler["input"]).max()) for sampler in samplers)

    def sample(self, sampler: Json, time: float, is_rotation: bool) -> Array:
        times = self.accessor(sampler["input"])[:, 0]
        mode = sampler.get("interpolation", "LINEAR")
        # A cubic key is a tangent in, a value and a tangent out.
        keys = self.accessor(sampler["output"]).reshape(len(times), 3 if mode == "CUBICSPLINE" else 1, -1)
        values: list[Array] = list(keys[:, keys.shape[1] // 2])
        if time <= times[0]:
            return values[0]
        if time >= times[-1]:
            return values[-1]
        key = int(np.searchsorted(times, time, "right")) - 1
        span = float(times[key + 1] - times[key])
        u = float(time - times[key]) / span
        start, end = values[key : key + 2]
        if mode == "STEP":
            return start
        if mode == "CUBICSPLINE":
            hermite = [2 * u**3 - 3 * u**2 + 1, u**3 - 2 * u**2 + u, 3 * u**2 - 2 * u**3, u**3 - u**2]
            return np.asarray(np.dot(hermite, [start, span * keys[key, 2], end, span * keys[key + 1, 0]]))
        return slerp(start, end, u) if is_rotation else start + u * (end - start)

    def animated_nodes(self, clip: int | None, time: float) -> list[Json]:
        nodes = [dict(node) for node in self.document["nodes"]]
        if clip is not None:
            animation = self.document["animations"][clip]
            for channel in animation["channels"]:
                target = channel["target"]
                if "node" in target:
                    sampler = animation["samplers"][channel["sampler"]]
                    nodes[target["node"]][target["path"]] = self.sample(sampler, time, target["path"] == "rotation")
        return nodes

    def morphed(self, node: Json, primitive: Json) -> Array:
        positions = self.accessor(primitive["attributes"]["POSITION"]).copy()
        weights = node.get("weights", self.document["meshes"][node["mesh"]].get("weights", []))
        for weight, target in zip(weights, primitive.get("targets", []), strict=False):
            if "POSITION" in target:
                positions += weight * self.accessor(target["POSITION"])
        return positions

    def skinned(self, mesh: PosedMesh, worlds: dict[int, Array]) -> Array:
        """Linear blend skinning, with any number of sets of four influences."""
        skin = self.document["skins"][mesh.node["skin"]]
        matrices = np.array([worlds[joint] for joint in skin["joints"]])
        if "inverseBindMatrices" in skin:
            inverse_binds = self.accessor(skin["inverseBindMatrices"]).reshape(-1, 4, 4).transpose(0, 2, 1)
            matrices = matrices @ inverse_binds[: len(matrices)]
        points = np.c_[mesh.positions, np.ones(len(mesh.positions))]
        blended = np.zeros_like(points)
        attributes = mesh.primitive["attributes"]
        for name in attributes:
            if name.startswith("JOINTS_"):
                joints = self.accessor(attributes[name]).astype(int)
                weights = self.accessor(attributes[name.replace("JOINTS", "WEIGHTS")])
                blended += np.einsum("vk,vkab,vb->va", weights, matrices[joints], points)
        # In real files the weights need not sum to 1.
        return np.asarray(blended[:, :3] / blended[:, 3:])

    def pose(self, clip: int | None, time: float) -> Pose:
        """With no clip, the file as it is stored."""
        nodes = self.animated_nodes(clip, time)
        worlds: dict[int, Array] = {}

        def place(index: int, world_from_parent: Array) -> None:
            worlds[index] = world_from_parent @ parent_from_node(nodes[index])
            for child in nodes[index].get("children", []):
                place(child, worlds[index])

        for root in self.document["scenes"][self.document.get("scene", 0)]["nodes"]:
            place(root, np.eye(4))

        meshes = []
        for index, world in worlds.items():
            node = nodes[index]
            for primitive in self.document["meshes"][node["mesh"]]["primitives"] if "mesh" in node else []:
                local = PosedMesh(node, primitive, self.morphed(node, primitive))
                if local.is_skinned:
                    positions = self.skinned(local, worlds)
                else:
                    positions = local.positions @ world[:3, :3].T + world[:3, 3]
                meshes.append(PosedMesh(node, primitive, positions))
        names = [node.get("name", "") for node in nodes]
        places = {names[index]: world[:3, 3] for index, world in worlds.items()}
        return Pose({name: at for name, at in places.items() if name and names.count(name) == 1}, meshes)
