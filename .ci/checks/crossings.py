"""Count the edges that pass through triangles, among a baked GLB's meshes whose nodes are named "cloth…".

Usage: crossings.py BAKED.glb TIME...    Prints one count for each time."""

import sys

import numpy as np
from gltf_reader import Array, Gltf

#: Edges that are compared with all triangles at once, which bounds the memory.
EDGES_AT_ONCE = 1000


def cloth_at(model: Gltf, time: float) -> tuple[Array, Array]:
    """Points and triangles, welded so that the two sides of a seam are neighbours."""
    points = np.zeros((0, 3))
    triangles = []
    for mesh in model.pose(0, time).meshes:
        if mesh.node.get("name", "").startswith("cloth"):
            triangles.append(model.indices(mesh).reshape(-1, 3) + len(points))
            points = np.r_[points, mesh.positions]
    points, welded = np.unique(points, axis=0, return_inverse=True)
    return points, welded.reshape(-1)[np.concatenate(triangles)]


def volume(a: Array, b: Array, c: Array, d: Array) -> Array:
    """Six times the signed volume of each tetrahedron."""
    return np.asarray(np.einsum("...i,...i", np.cross(b - a, c - a), d - a))


def near_pairs(points: Array, edges: Array, triangles: Array) -> tuple[Array, Array]:
    """An edge and a triangle for each pair whose boxes overlap and that shares no vertex."""
    overlap = np.ones((len(edges), len(triangles)), bool)
    for along in points.T:
        overlap &= along[triangles].min(axis=1) <= along[edges].max(axis=1)[:, None]
        overlap &= along[triangles].max(axis=1) >= along[edges].min(axis=1)[:, None]
    edge, triangle = np.nonzero(overlap)
    apart = (edges[edge, :, None] != triangles[triangle, None, :]).all(axis=(1, 2))
    return edges[edge[apart]], triangles[triangle[apart]]


def count_crossings(points: Array, triangles: Array) -> int:
    edges = np.unique(np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)), axis=0)
    total = 0
    for first in range(0, len(edges), EDGES_AT_ONCE):
        near_edges, near_triangles = near_pairs(points, edges[first : first + EDGES_AT_ONCE], triangles)
        p, q = points[near_edges.T]
        a, b, c = points[near_triangles.T]
        # The line passes all three sides in the same sense, and the ends lie on either side of the plane.
        senses = np.array([volume(p, q, a, b), volume(p, q, b, c), volume(p, q, c, a)])
        is_within = (senses > 0).all(axis=0) | (senses < 0).all(axis=0)
        total += int((is_within & (volume(a, b, c, p) * volume(a, b, c, q) < 0)).sum())
    return total


if __name__ == "__main__":
    baked = Gltf(sys.argv[1])
    print(*(count_crossings(*cloth_at(baked, float(time))) for time in sys.argv[2:]))
