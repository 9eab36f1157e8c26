"""A small animated set in Blender, with what a character lacks: a rigid hierarchy, several rotation orders, uneven
and negative scales, a normal map, a morph target and lines."""

from typing import Any

import bpy
from materials import rippled, striped

LAST_FRAME = 30


def named(name: str, material: Any, parent: Any = None) -> Any:
    """Finish the object that an operator has just added."""
    thing = bpy.context.active_object
    thing.name = name
    thing.parent = parent
    thing.data.materials.append(material)
    return thing


def animate(owner: Any, path: str, last: object) -> None:
    """Ease a property from its present value to `last`."""
    owner.keyframe_insert(path, frame=0)
    setattr(owner, path, last)
    owner.keyframe_insert(path, frame=LAST_FRAME)


def add_props() -> None:
    stripes = striped("Stripes")
    ripples = rippled("Ripples")

    bpy.ops.mesh.primitive_cylinder_add(vertices=8, radius=0.6, depth=0.2, location=(0, 0, 0.1))
    table = named("Table", stripes)
    table.rotation_mode = "ZXY"
    animate(table, "rotation_euler", (0.2, -0.1, 2.0))

    bpy.ops.mesh.primitive_cube_add(size=0.4, location=(0.5, 0, 0.5))
    block = named("Block", ripples, table)
    block.rotation_mode = "YZX"
    animate(block, "rotation_euler", (1.0, 0.6, -0.4))
    animate(block, "location", (0.9, 0.2, 1.0))

    bpy.ops.mesh.primitive_cone_add(vertices=5, radius1=0.3, depth=0.6, location=(0.1, 0, 0.6))
    mirrored = named("Mirrored", ripples, block)
    mirrored.scale = (-1, 1, 1)
    animate(mirrored, "scale", (-0.5, 1.4, 2.0))

    bpy.ops.mesh.primitive_cube_add(size=0.6, location=(-1.3, 0, 0.3))
    pillow = named("Pillow", stripes)
    pillow.shape_key_add(name="Basis")
    lean = pillow.shape_key_add(name="Lean")
    lean.value = 0.0
    for vertex in lean.data:
        if vertex.co.z > 0:
            vertex.co = (vertex.co.x - 0.5, 0.5 * vertex.co.y, 0.8)
    animate(lean, "value", 1.0)


def add_wire() -> None:
    mesh = bpy.data.meshes.new("Wire")
    mesh.from_pydata([(-1, 0, 1.2), (-0.5, 0.3, 1.6), (0, 0, 1.2)], [(0, 1), (1, 2)], [])
    bpy.context.collection.objects.link(bpy.data.objects.new("Wire", mesh))
