"""Render a workload with a peer, as its users would: PNG frames at 1280x720 and 30 a second, from the file's camera.

Usage: frames.py f3d|workbench FILE.glb FRAMES FOLDER    Time the whole process from outside."""

import json
import math
import sys
from pathlib import Path

SIZE = 1280, 720
FPS = 30


def with_f3d(model: Path, frames: int, folder: Path) -> None:
    import f3d

    engine = f3d.Engine.create_osmesa()
    engine.options["render.effect.antialiasing.mode"] = "fxaa"
    engine.window.size = SIZE
    engine.scene.add(str(model))
    data = model.read_bytes()
    document = json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")])
    x, y, z = document["nodes"][-1]["translation"]
    turn = document["nodes"][-1]["rotation"]
    pitch = 2 * math.atan2(turn[0], turn[3])
    camera = engine.window.camera
    camera.position = x, y, z
    camera.focal_point = x, y + math.sin(pitch), z - math.cos(pitch)
    camera.view_up = 0, 1, 0
    camera.view_angle = math.degrees(document["cameras"][0]["perspective"]["yfov"])
    for frame in range(frames):
        engine.scene.animation.load_time(frame / FPS)
        engine.window.render_to_image().save(str(folder / f"{frame:04}.png"))


def with_workbench(model: Path, frames: int, folder: Path) -> None:
    import bpy

    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    scene.render.fps = FPS
    bpy.ops.import_scene.gltf(filepath=str(model))
    scene.camera = next(thing for thing in scene.objects if thing.type == "CAMERA")
    scene.render.resolution_x, scene.render.resolution_y = SIZE
    scene.render.engine = "BLENDER_WORKBENCH"
    scene.display.shading.color_type = "TEXTURE"
    scene.display.render_aa = "FXAA"
    scene.frame_start = 0
    scene.frame_end = frames - 1
    scene.render.filepath = f"{folder}/"
    bpy.ops.render.render(animation=True)


if __name__ == "__main__":
    output = Path(sys.argv[4]).resolve()
    output.mkdir(parents=True, exist_ok=True)
    {"f3d": with_f3d, "workbench": with_workbench}[sys.argv[1]](Path(sys.argv[2]), int(sys.argv[3]), output)
