"""Blender's automatic weights (bone heat) for a mesh and a skeleton that are already loaded.

Usage: weights_with_blender.py RIGGED.glb TRIES. It prints the least wall and CPU seconds of that one operator, and the
share of the vertices that it gave a weight."""

import json
import sys
import time

import bpy


def main() -> None:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    # Bones point at their children, as an artist would lay them, and seams are shut, as bone heat needs.
    bpy.ops.import_scene.gltf(filepath=sys.argv[1], bone_heuristic="TEMPERANCE", merge_vertices=True)
    armature = next(item for item in bpy.data.objects if item.type == "ARMATURE")
    meshes = [item for item in armature.children if item.type == "MESH"]
    walls, cpus = [], []
    for _ in range(int(sys.argv[2])):
        bpy.ops.object.select_all(action="DESELECT")
        for mesh in meshes:
            mesh.vertex_groups.clear()
            mesh.modifiers.clear()
            mesh.select_set(True)
        armature.select_set(True)
        bpy.context.view_layer.objects.active = armature
        wall, cpu = time.perf_counter(), time.process_time()
        bpy.ops.object.parent_set(type="ARMATURE_AUTO")
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
    weighted = [len(vertex.groups) > 0 for mesh in meshes for vertex in mesh.data.vertices]
    print(json.dumps({"wall": min(walls), "cpu": min(cpus), "weighted": sum(weighted) / len(weighted)}))


if __name__ == "__main__":
    main()
