"""Measure what a viewer would see go wrong, on the posed skin of a baked humanoid GLB in its first clip.

Usage: skin_contacts.py RESULT.glb
Lengths are shares of the character's height. Hands are found by name."""

import re
import sys

import numpy as np
from gltf_reader import Array, Gltf, PosedMesh

LIMITS = {"under the floor": 0.015, "hand inside": 0.015, "left behind": 0.15}
HAND = re.compile(r"hand|wrist|palm|手首", re.I)
NOT_HAND = re.compile(r"ik|slot|target|pole|thumb|index|middle|ring|pinky|little", re.I)
#: A point is inside above this winding number, which is 1 in a closed mesh and less in one with holes.
INSIDE_WINDING = 0.7
MOMENTS = 17


class Skin:
    """All skinned triangles of a model, with the node that most moves each vertex."""

    def __init__(self, model: Gltf) -> None:
        self.model = model
        nodes = model.document["nodes"]
        self.names = [node.get("name", "") for node in nodes]
        self.parents = {child: index for index, node in enumerate(nodes) for child in node.get("children", [])}
        owners: list[Array] = []
        triangles = []
        for mesh in self.meshes(None, 0):
            triangles.append(model.indices(mesh).reshape(-1, 3) + sum(map(len, owners)))
            joints, weights = (model.accessor(mesh.primitive["attributes"][key]) for key in ("JOINTS_0", "WEIGHTS_0"))
            strongest = joints[np.arange(len(joints)), weights.argmax(axis=1)].astype(int)
            owners.append(np.array(model.document["skins"][mesh.node["skin"]]["joints"])[strongest])
        self.owners = np.concatenate(owners)
        self.triangles = np.concatenate(triangles)
        self.height = np.ptp(self.vertices(None, 0)[:, 1])

    def meshes(self, clip: int | None, time: float) -> list[PosedMesh]:
        return [mesh for mesh in self.model.pose(clip, time).meshes if mesh.is_skinned]

    def vertices(self, clip: int | None, time: float) -> Array:
        return np.concatenate([mesh.positions for mesh in self.meshes(clip, time)])

    def lineage(self, node: int) -> list[int]:
        """The node and its ancestors, upwards."""
        return [node, *self.lineage(self.parents[node])] if node in self.parents else [node]

    def below(self, node: int) -> Array:
        """A mask of the vertices that the node or its descendants own."""
        return np.isin(self.owners, [owner for owner in np.unique(self.owners) if node in self.lineage(owner)])

    def hands_and_arms(self) -> list[tuple[Array, Array]]:
        """For each side, masks of the hand's vertices and of the whole arm's."""
        named = [node for node, name in enumerate(self.names) if HAND.search(name) and not NOT_HAND.search(name)]
        found = {node for node in named if self.below(node).any()}
        hands = [node for node in sorted(found) if found.isdisjoint(self.lineage(node)[1:])]
        if len(hands) != 2:
            raise SystemExit(f"cannot tell the two hands among {[self.names[node] for node in hands]}")
        trunk = set(self.lineage(hands[0])) & set(self.lineage(hands[1]))
        arms = [[node for node in self.lineage(hand) if node not in trunk][-1] for hand in hands]
        return [(self.below(hand), self.below(arm)) for hand, arm in zip(hands, arms, strict=True)]


def dot(a: Array, b: Array) -> Array:
    return np.asarray(np.einsum("...k,...k", a, b))


def length(vectors: Array) -> Array:
    return np.asarray(np.sqrt(dot(vectors, vectors)))


def depth_inside(points: Array, corners: Array) -> float:
    """How deep the deepest point lies within the triangles, by their generalised winding number."""
    a, b, c = (corners[None, :, corner] - points[:, None] for corner in range(3))
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    # Half of each triangle's solid angle, by Van Oosterom and Strackee's formula.
    la, lb, lc = length(a), length(b), length(c)
    angles = np.arctan2(dot(a, normals), la * lb * lc + dot(a, b) * lc + dot(b, c) * la + dot(c, a) * lb)
    inside = angles.sum(axis=1) / (2 * np.pi) > INSIDE_WINDING
    if not inside.any():
        return 0.0
    a, b, c = a[inside], b[inside], c[inside]
    edges = [(a, b), (b, c), (c, a)]
    is_over_face = np.all([dot(np.cross(p, q), normals) > 0 for p, q in edges], axis=0)
    distances = np.where(is_over_face, np.abs(dot(a, normals)) / (length(normals) + 1e-30), np.inf)
    for p, q in edges:
        along = np.clip(-dot(p, q - p) / (dot(q - p, q - p) + 1e-30), 0, 1)
        distances = np.minimum(distances, length(p + along[..., None] * (q - p)))
    return float(distances.min(axis=1).max())


def widest_gap(skin: Skin, vertices: Array) -> float:
    """The longest link of the minimum spanning tree, by Prim's method, over the centres of each bone's vertices."""
    centres = np.array([vertices[skin.owners == node].mean(axis=0) for node in np.unique(skin.owners)])
    distances = length(centres[:, None] - centres)
    from_tree = distances[0]
    is_joined = np.arange(len(centres)) == 0
    widest = 0.0
    while not is_joined.all():
        nearest = np.where(is_joined, np.inf, from_tree).argmin()
        widest = max(widest, from_tree[nearest])
        is_joined[nearest] = True
        from_tree = np.minimum(from_tree, distances[nearest])
    return widest


def thinned(mask: Array, most: int) -> Array:
    """At most so many of a mask's indices, evenly spaced."""
    indices = np.flatnonzero(mask)
    return indices[:: int(np.ceil(len(indices) / most))]


def measure(model: Gltf) -> dict[str, float]:
    """The worst of each figure over the clip; `off the floor` and `hands apart` are the least."""
    skin = Skin(model)
    sides = skin.hands_and_arms()
    gap_at_rest = widest_gap(skin, skin.vertices(None, 0))
    rows = []
    for time in np.linspace(0, model.duration(0), MOMENTS):
        vertices = skin.vertices(0, time)
        depths = []
        for hand, arm in sides:
            rest_of_body = skin.triangles[~arm[skin.triangles].any(axis=1)]
            depths.append(depth_inside(vertices[thinned(hand, 40)], vertices[rest_of_body]))
        left, right = (vertices[thinned(hand, 400)] for hand, _ in sides)
        between_hands = length(left[:, None] - right).min()
        rows.append([vertices[:, 1].min(), max(depths), widest_gap(skin, vertices) - gap_at_rest, between_hands])
    lowest, inside, strayed, apart = np.array(rows).T / skin.height
    return {
        "under the floor": max(0, -lowest.min()),
        "hand inside": inside.max(),
        "left behind": max(0, strayed.max()),
        "off the floor": max(0, lowest.min()),
        "hands apart": apart.min(),
    }


if __name__ == "__main__":
    figures = measure(Gltf(sys.argv[1]))
    limits = {name: f" (limit {limit})" for name, limit in LIMITS.items()}
    print(", ".join(f"{name} {value:.3f}{limits.get(name, '')}" for name, value in figures.items()))
    sys.exit(any(figures[name] > limit for name, limit in LIMITS.items()))
