"""Blender imports a baked file, and its posed vertices must match gambol's within 0.1% of the model's size.

Usage: blender_import.py GAMBOL FOLDER "INPUT..."...    with a Python that has `bpy`

Each group of inputs is baked to GLB and to FBX. gambol's vertices come from an exact bake, posed by gltf_reader.py,
and that reading is itself held to the bounds that `gambol pose` gives for the inputs."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import bpy  # type: ignore[import-not-found]
import numpy as np
from gltf_reader import Array, Gltf
from mathutils.kdtree import KDTree  # type: ignore[import-not-found]

LIMIT = 0.001
#: Where each clip is compared, as shares of its length.
MOMENTS = (0.0, 0.37, 0.81)
MOST_CLIPS = 3


def load(path: Path) -> None:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    if path.suffix == ".fbx":
        bpy.ops.import_scene.fbx(filepath=str(path), anim_offset=0)
        disconnect_bones()
    else:
        # Blender's default heuristic misplaces whatever hangs from the bones of a scaled armature, in any file.
        bpy.ops.import_scene.gltf(filepath=str(path), disable_bone_shape=True, bone_heuristic="TEMPERANCE")


def disconnect_bones() -> None:
    """Blender's FBX importer connects each bone to a parent that ends at it, in any file, and ignores its moves."""
    for armature in [thing for thing in bpy.data.objects if thing.type == "ARMATURE"]:
        bpy.context.view_layer.objects.active = armature
        bpy.ops.object.mode_set(mode="EDIT")
        for bone in armature.data.edit_bones:
            bone.use_connect = False
        bpy.ops.object.mode_set(mode="OBJECT")


def play(clip: str, is_fbx: bool) -> None:
    """Gives everything that the clip animates its action. The FBX importer makes one for each object and take."""
    for owner in [*bpy.data.objects, *bpy.data.shape_keys]:
        animation = owner.animation_data
        if animation is None:
            continue
        strips = [strip for track in animation.nla_tracks if track.name == clip for strip in track.strips]
        animation.use_nla = False
        if is_fbx:
            actions = [action for action in bpy.data.actions if f"{action.name}|".startswith(f"{owner.name}|{clip}|")]
            choices: list[Any] = [(action, action.slots[0]) for action in actions]
        else:
            choices = [(strip.action, strip.action_slot) for strip in strips]
        animation.action = None
        if choices:
            animation.action, animation.action_slot = choices[0]


def blenders_vertices(time: float) -> Array:
    scene = bpy.context.scene
    frame = time * scene.render.fps / scene.render.fps_base
    scene.frame_set(int(frame), subframe=frame % 1)
    graph = bpy.context.evaluated_depsgraph_get()
    points = []
    for thing in (thing.evaluated_get(graph) for thing in scene.objects if thing.type == "MESH"):
        local = np.empty(3 * len(thing.data.vertices), "f4")
        thing.data.vertices.foreach_get("co", local)
        corners = np.empty(len(thing.data.loops), "i4")
        thing.data.loops.foreach_get("vertex_index", corners)
        world = np.array(thing.matrix_world)
        points.append(local.reshape(-1, 3)[np.unique(corners)] @ world[:3, :3].T + world[:3, 3])
    # Blender has Z up.
    return np.asarray(np.concatenate(points)[:, [0, 2, 1]] * [1, 1, -1])


def furthest(points: Array, others: Array) -> float:
    """How far any of the points is from the nearest of the others."""
    tree = KDTree(len(others))
    for index, point in enumerate(others):
        tree.insert(point, index)
    tree.balance()
    return max(float(tree.find(point)[2]) for point in points)


def check(gambol: str, folder: Path, inputs: list[str]) -> bool:
    def run(*words: object) -> str:
        return subprocess.run([gambol, *map(str, words)], capture_output=True, text=True, check=True).stdout

    run("bake", *inputs, "--exact", "-o", folder / "exact.glb")
    exact = Gltf(folder / "exact.glb")
    clips = [clip.get("name", "") for clip in exact.document["animations"]][:MOST_CLIPS]
    expected = {}
    for index in range(len(clips)):
        for time in (share * exact.duration(index) for share in MOMENTS):
            meshes = exact.pose(index, time).meshes
            solid = [
                mesh.positions[np.unique(exact.indices(mesh))] for mesh in meshes if mesh.primitive.get("mode", 4) >= 4
            ]
            expected[index, time] = np.concatenate(solid)
    size = float(np.linalg.norm(np.ptp(expected[0, 0.0], axis=0)))
    time = MOMENTS[1] * exact.duration(0)
    own = json.loads(run("pose", *inputs, "--time", time, "--json"))["bounds"]
    everything = np.concatenate([mesh.positions for mesh in exact.pose(0, time).meshes])
    passes = bool(
        np.allclose([own["min"], own["max"]], [everything.min(axis=0), everything.max(axis=0)], atol=LIMIT * size)
    )
    for suffix in (".glb", ".fbx"):
        path = folder / f"baked{suffix}"
        run("bake", *inputs, "-o", path)
        worst = 0.0
        for index, clip in enumerate(clips):
            load(path)
            play(clip or (f"take{index}" if suffix == ".fbx" else f"Anim_{index}"), suffix == ".fbx")
            for time, ours in ((time, ours) for (which, time), ours in expected.items() if which == index):
                theirs = blenders_vertices(time)
                worst = max(worst, furthest(ours, theirs), furthest(theirs, ours))
        names = " ".join(Path(word).name for word in inputs)
        print(f"{names} as {suffix}: Blender is within {worst / size:.4%} of its size", file=sys.stderr)
        passes &= worst <= LIMIT * size
    return passes


if __name__ == "__main__":
    results = [check(sys.argv[1], Path(sys.argv[2]), group.split()) for group in sys.argv[3:]]
    sys.exit(not all(results))
