"""Make the files of tests/samples with Blender and gltfpack, each with Blender's own answers beside it.

Usage: make.py [FOLDER]    Needs the `bpy` package, and `gltfpack` on the PATH."""

import json
import math
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import bpy
from humanoid import Build, add_armature, add_character
from mathutils import Matrix, Vector
from motions import DANCE, FPS, WALK, WAVE, Motion, add_action
from props import LAST_FRAME, add_props, add_wire

HERO = Build(leg=0.8, arm=0.54, trunk=0.5, girth=0.15, has_rigify_names=True)
OGRE = Build(leg=0.6, arm=0.66, trunk=0.62, girth=0.22, droop=0.7, detail=(10, 8))
ACTOR = Build(leg=0.86, arm=0.56, trunk=0.52, girth=0.15)

Y_UP_FROM_Z_UP = Matrix.Rotation(-math.pi / 2, 4, "X")
#: How far a coordinate may be off, as a share of the model's diagonal.
TOLERANCE = 1e-3


def start() -> None:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.scene.render.fps = FPS
    bpy.context.scene.frame_start = 0


def rounded(point: Vector) -> list[float]:
    return [round(value, 5) + 0.0 for value in point]


def sample(frame: int, file_from_world: Matrix) -> dict[str, Any]:
    """Where Blender has the bones, or else the objects, and the box of all deformed vertices."""
    bpy.context.scene.frame_set(frame)
    objects = [thing.evaluated_get(bpy.context.evaluated_depsgraph_get()) for thing in bpy.context.scene.objects]
    bones = {bone.name: rig.matrix_world @ bone.head for rig in objects if rig.pose for bone in rig.pose.bones}
    nodes = bones or {thing.name: thing.matrix_world.translation for thing in objects}
    answer = {"time": frame / FPS, "nodes": {name: rounded(file_from_world @ at) for name, at in nodes.items()}}
    meshes = [thing for thing in objects if thing.type == "MESH"]
    points = [file_from_world @ mesh.matrix_world @ vertex.co for mesh in meshes for vertex in mesh.data.vertices]
    if points:
        axes = list(zip(*points, strict=True))
        answer["bounds"] = {"min": rounded([min(axis) for axis in axes]), "max": rounded([max(axis) for axis in axes])}
    return answer


def clip(index: int, last_frame: int, file_from_world: Matrix = Y_UP_FROM_Z_UP) -> dict[str, Any]:
    frames = [round(share * last_frame) for share in (0.13, 0.47, 0.9)]
    return {"index": index, "duration": last_frame / FPS, "samples": [sample(at, file_from_world) for at in frames]}


def write_answers(files: list[Path], clips: list[dict[str, Any]], rest: dict[str, Any] | None = None) -> None:
    """`rest` is for files without clips."""
    first = rest or clips[0]["samples"][0]
    axes = list(zip(*(first.get("bounds") or first["nodes"]).values(), strict=True))
    size = round(math.dist(map(min, axes), map(max, axes)), 3)
    answers = {"oracle": f"Blender {bpy.app.version_string}", "size": size, "tolerance": round(TOLERANCE * size, 6)}
    answers |= {"clips": clips, "rest": rest} if rest else {"clips": clips}
    for file in files:
        Path(f"{file}.expected.json").write_text(json.dumps(answers) + "\n")


def export_gltf(stem: Path, **options: object) -> list[Path]:
    """One plain file, one through Draco's encoder and one through gltfpack."""
    plain, draco, meshopt = (Path(f"{stem}{ending}.glb") for ending in ("", "-draco", "-meshopt"))
    bpy.ops.export_scene.gltf(filepath=str(plain), **options)
    bpy.ops.export_scene.gltf(filepath=str(draco), export_draco_mesh_compression_enable=True, **options)
    # -cc compresses with filters, and -kn keeps the named nodes.
    subprocess.run(["gltfpack", "-cc", "-kn", "-i", plain, "-o", meshopt], check=True)
    return [plain, draco, meshopt]


def export_fbx(file: Path, **options: object) -> list[Path]:
    every_key = {"bake_anim_simplify_factor": 0, "bake_anim_use_nla_strips": False}
    # An FBX records the folder that it was written to, which should say nothing of anyone's machine.
    with tempfile.TemporaryDirectory() as folder:
        made = str(Path(folder, file.name))
        bpy.ops.export_scene.fbx(filepath=made, path_mode="COPY", embed_textures=True, **every_key, **options)
        shutil.move(made, file)
    return [file]


def character(name: str, build: Build) -> list[dict[str, Any]]:
    """Start a scene of one character with two clips, and return their answers."""
    start()
    rig = add_character(name, build)
    clips = []
    for index, motion in enumerate([WALK, WAVE]):
        add_action(rig, build, motion)
        clips.append(clip(index, motion.seconds * FPS))
    rig.animation_data.action = None
    for bone in rig.pose.bones:
        bone.matrix_basis.identity()
    return clips


def make_bvh(file: Path, motion: Motion, file_from_world: Matrix, scale: float, order: str) -> None:
    start()
    rig = add_armature("Actor", ACTOR)
    add_action(rig, ACTOR, motion)
    last = motion.seconds * FPS
    write_answers([file], [clip(0, last, Matrix.Scale(scale, 4) @ file_from_world)])
    # Keys are relative to the bones at rest, so turning those turns the whole motion.
    bpy.ops.object.mode_set(mode="EDIT")
    for bone in rig.data.edit_bones:
        bone.matrix = file_from_world @ bone.matrix
    bpy.ops.object.mode_set(mode="OBJECT")
    options = {"global_scale": scale, "rotate_mode": order, "root_transform_only": True}
    bpy.ops.export_anim.bvh(filepath=str(file), frame_start=0, frame_end=last, **options)


def make_props(folder: Path) -> None:
    start()
    bpy.context.scene.frame_end = LAST_FRAME
    add_props()
    one_take = {"bake_anim_use_all_actions": False}
    files = export_fbx(folder / "props.fbx", **one_take)
    files += export_fbx(folder / "props-z-up.fbx", axis_up="Z", axis_forward="Y", **one_take)
    write_answers(files, [clip(0, LAST_FRAME)])

    bpy.context.scene.frame_set(LAST_FRAME // 2)
    bpy.ops.wm.obj_export(filepath=str(folder / "props.obj"), export_materials=False)
    still = {"bounds": sample(LAST_FRAME // 2, Y_UP_FROM_Z_UP)["bounds"]}
    write_answers([folder / "props.obj"], [], still)

    add_wire()
    bpy.context.scene.frame_set(0)
    files = export_gltf(folder / "props", export_animation_mode="ACTIVE_ACTIONS", use_mesh_edges=True)
    write_answers(files, [clip(0, LAST_FRAME)])


def main(folder: Path) -> None:
    clips = character("Hero", HERO)
    write_answers(export_gltf(folder / "hero"), clips)
    clips = character("Ogre", OGRE)
    write_answers(export_fbx(folder / "ogre.fbx"), clips)
    make_bvh(folder / "walk.bvh", WALK, Y_UP_FROM_Z_UP, scale=100, order="ZXY")
    make_bvh(folder / "dance.bvh", DANCE, Matrix.Identity(4), scale=1, order="XYZ")
    make_props(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else Path(__file__).resolve().parent.parent)
