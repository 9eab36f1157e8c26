"""Blender materials with small computed textures."""

import math
from collections.abc import Callable
from typing import Any

import bpy

TEXTURE_SIZE = 32
Color = tuple[float, float, float]


def add_texture(material: Any, name: str, color_at: Callable[[int, int], Color]) -> Any:
    """A node that reads a picture, which is packed so that exporters embed it."""
    image = bpy.data.images.new(name, TEXTURE_SIZE, TEXTURE_SIZE)
    image.pixels = [value for y in range(TEXTURE_SIZE) for x in range(TEXTURE_SIZE) for value in (*color_at(x, y), 1)]
    image.filepath_raw = f"/{name}.png"
    image.file_format = "PNG"
    image.pack()
    node = material.node_tree.nodes.new("ShaderNodeTexImage")
    node.image = image
    return node


def striped(name: str) -> Any:
    """Strong colours, in a pattern that any flip or shift of the texture coordinates changes."""
    colors = [(0.9, 0.15, 0.1), (0.95, 0.75, 0.1), (0.1, 0.35, 0.9)]
    material = bpy.data.materials.new(name)
    texture = add_texture(material, "stripes", lambda x, y: colors[(y // 8 + x // 16) % 3])
    shader = material.node_tree.nodes["Principled BSDF"]
    material.node_tree.links.new(texture.outputs["Color"], shader.inputs["Base Color"])
    return material


def rippled(name: str) -> Any:
    """One colour, with a normal map."""

    def encoded_normal(x: int, y: int) -> Color:
        across = 0.5 * math.sin(math.tau * x / 8)
        along = 0.3 * math.sin(math.tau * y / 16)
        return (0.5 + across / 2, 0.5 + along / 2, 0.5 + math.sqrt(1 - across**2 - along**2) / 2)

    material = bpy.data.materials.new(name)
    tree = material.node_tree
    shader = tree.nodes["Principled BSDF"]
    shader.inputs["Base Color"].default_value = (0.1, 0.6, 0.4, 1)
    texture = add_texture(material, "ripples", encoded_normal)
    texture.image.colorspace_settings.name = "Non-Color"
    normal_map = tree.nodes.new("ShaderNodeNormalMap")
    tree.links.new(texture.outputs["Color"], normal_map.inputs["Color"])
    tree.links.new(normal_map.outputs["Normal"], shader.inputs["Normal"])
    return material
