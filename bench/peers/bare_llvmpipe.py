"""The least that OpenGL on a CPU can do for a workload: one posed mesh in one draw call, with a texture, a Lambert
term and four samples a pixel, read back. Nothing is animated or written, so any real program on Mesa is slower.

Usage: bare_llvmpipe.py FILE.glb FRAMES OUT.png    Prints a frame's median milliseconds, and saves the picture."""

import io
import math
import statistics
import sys
import time
from pathlib import Path

import moderngl
import numpy as np
from PIL import Image

sys.path.append(str(Path(__file__).resolve().parents[2] / ".ci/checks"))
from gltf_reader import Array, Gltf, Json, parent_from_node

SIZE = 1280, 720
SAMPLES = 4
POSED_AT_SECONDS = 0.133
VERTEX_SHADER = """#version 330
uniform mat4 clip_from_world; in vec3 position, normal; in vec2 uv; out vec3 n; out vec2 st;
void main() { n = normal; st = uv; gl_Position = clip_from_world * vec4(position, 1); }"""
FRAGMENT_SHADER = """#version 330
uniform sampler2D skin; in vec3 n; in vec2 st; out vec4 color;
void main() { color = texture(skin, st) * (0.3 + 0.7 * max(dot(normalize(n), vec3(0.6, 0.8, 0)), 0)); }"""


def clip_from_world(document: Json) -> Array:
    lens = document["cameras"][0]["perspective"]
    focal = 1 / math.tan(lens["yfov"] / 2)
    near, far = lens["znear"], lens["zfar"]
    clip_from_view = np.diag([focal / lens["aspectRatio"], focal, (far + near) / (near - far), 0])
    clip_from_view[2, 3] = 2 * far * near / (near - far)
    clip_from_view[3, 2] = -1
    return np.asarray(clip_from_view @ np.linalg.inv(parent_from_node(document["nodes"][-1])))


def merged(model: Gltf) -> tuple[Array, Array]:
    """Interleaved positions, normals and texture coordinates of all meshes, and their indices."""
    vertices: list[Array] = []
    indices = []
    for mesh in model.pose(0, POSED_AT_SECONDS).meshes:
        normals, uvs = (model.accessor(mesh.primitive["attributes"][name]) for name in ("NORMAL", "TEXCOORD_0"))
        indices.append(model.indices(mesh) + sum(map(len, vertices)))
        vertices.append(np.c_[mesh.positions, normals, uvs])
    return np.concatenate(vertices).astype("f4"), np.concatenate(indices).astype("u4")


def first_image(model: Gltf) -> Image.Image:
    view = model.document["bufferViews"][model.document["images"][0]["bufferView"]]
    encoded = model.binary_chunk[view.get("byteOffset", 0) :][: view["byteLength"]]
    return Image.open(io.BytesIO(encoded)).convert("RGBA")


def main(model: Gltf, frames: int, picture: str) -> None:
    gl = moderngl.create_context(standalone=True, backend="egl")  # type: ignore[arg-type]
    program = gl.program(vertex_shader=VERTEX_SHADER, fragment_shader=FRAGMENT_SHADER)
    program["clip_from_world"] = tuple(clip_from_world(model.document).T.flat)
    image = first_image(model)
    texture = gl.texture(image.size, 4, image.tobytes())
    texture.build_mipmaps()
    texture.use()
    vertices, indices = merged(model)
    layout = [(gl.buffer(vertices), "3f 3f 2f", "position", "normal", "uv")]
    geometry = gl.vertex_array(program, layout, gl.buffer(indices))
    target = gl.simple_framebuffer(SIZE, samples=SAMPLES)
    resolved = gl.simple_framebuffer(SIZE)
    gl.enable(moderngl.DEPTH_TEST | moderngl.CULL_FACE)

    seconds = []
    for _ in range(frames):
        start = time.perf_counter()
        target.use()
        target.clear(0.2, 0.2, 0.2)
        geometry.render()
        gl.copy_framebuffer(resolved, target)
        pixels = resolved.read(components=4)
        seconds.append(time.perf_counter() - start)
    Image.frombytes("RGBA", SIZE, pixels).convert("RGB").transpose(Image.Transpose.FLIP_TOP_BOTTOM).save(picture)
    print(1000 * statistics.median(seconds))


if __name__ == "__main__":
    main(Gltf(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
