"""A rigged, skinned and textured humanoid of any proportions, built in Blender. It faces -Y, with +Z up."""

import math
from dataclasses import dataclass
from typing import Any

import bpy
from materials import striped
from mathutils import Vector

SIDES = {"Left": 1, "Right": -1}
ANKLE_HEIGHT = 0.08
#: The length, in metres, over which a vertex passes from one bone to the next.
BLEND_LENGTH = 0.12
RIGIFY_NAMES = {
    "Shoulder": "shoulder",
    "Arm": "upper_arm",
    "ForeArm": "forearm",
    "Hand": "hand",
    "UpLeg": "thigh",
    "Leg": "shin",
    "Foot": "foot",
    "ToeBase": "toe",
}


@dataclass(frozen=True)
class Build:
    """Lengths are in metres."""

    leg: float
    arm: float
    trunk: float
    girth: float
    #: How far the arms hang below a T pose, in radians.
    droop: float = 0.0
    has_rigify_names: bool = False
    #: Rings along each part of the body, and vertices around each ring.
    detail: tuple[int, int] = (21, 14)

    @property
    def hip_spacing(self) -> float:
        """From the middle to either hip joint."""
        return 0.6 * self.girth

    def name(self, bone: str) -> str:
        """What the file calls the bone that MotionBuilder calls `bone`."""
        if not self.has_rigify_names:
            return bone
        for side in SIDES:
            if bone.startswith(side):
                return f"{RIGIFY_NAMES[bone.removeprefix(side)]}.{side[0]}"
        return bone.lower()


@dataclass(frozen=True)
class Bone:
    parent: str | None
    head: Vector
    tail: Vector


def skeleton(build: Build) -> dict[str, Bone]:
    """The bones at rest, parents first."""
    bones: dict[str, Bone] = {}

    def chain(parent: str | None, start: Vector, steps: dict[str, Vector]) -> None:
        for name, step in steps.items():
            bones[name] = Bone(parent, start, start + step)
            parent = name
            start = start + step

    up = Vector((0, 0, 1))
    hips = up * (ANKLE_HEIGHT + build.leg)
    third = up * build.trunk / 3
    chain(None, hips, {"Hips": third, "Spine": third, "Chest": third, "Neck": up * 0.08, "Head": up * 0.22})
    for side, sign in SIDES.items():
        out = Vector((sign, 0, 0))
        along = out * math.cos(build.droop) - up * math.sin(build.droop)
        arm = {
            "Shoulder": out * (build.girth + 0.01),
            "Arm": along * 0.52 * build.arm,
            "ForeArm": along * 0.48 * build.arm,
            "Hand": along * 0.15,
        }
        collar = hips + up * (build.trunk - 0.07) + out * 0.04
        chain("Chest", collar, {side + name: step for name, step in arm.items()})
        leg = {
            "UpLeg": -up * build.leg / 2,
            "Leg": -up * build.leg / 2,
            "Foot": Vector((0, -0.12, 0.02 - ANKLE_HEIGHT)),
            "ToeBase": Vector((0, -0.07, 0)),
        }
        chain("Hips", hips + out * build.hip_spacing, {side + name: step for name, step in leg.items()})
    return bones


def add_armature(name: str, build: Build) -> Any:
    rig = bpy.data.objects.new(name, bpy.data.armatures.new(name))
    bpy.context.collection.objects.link(rig)
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    for bone_name, bone in skeleton(build).items():
        made = rig.data.edit_bones.new(build.name(bone_name))
        made.head = bone.head
        made.tail = bone.tail
        if bone.parent:
            made.parent = rig.data.edit_bones[build.name(bone.parent)]
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


@dataclass(frozen=True)
class Tube:
    """A straight part of the body with rounded ends, and the bones that lie along it."""

    start: Vector
    end: Vector
    radius: float
    bones: list[str]

    def point(self, along: float, around: float) -> Vector:
        """Both arguments run from 0 to 1."""
        angle = math.tau * around
        # A superellipse: nearly a cylinder, and closed at both ends.
        radius = self.radius * math.sqrt(1 - (2 * along - 1) ** 4)
        turn = (self.end - self.start).to_track_quat("Z", "Y")
        return self.start.lerp(self.end, along) + turn @ Vector((math.cos(angle), math.sin(angle), 0)) * radius

    def weights(self, point: Vector, rest: dict[str, Bone]) -> dict[str, float]:
        axis = (self.end - self.start).normalized()
        past = [(point - rest[bone].head).dot(axis) / BLEND_LENGTH + 0.5 for bone in self.bones[1:]]
        reached = [1.0, *(min(1.0, max(0.0, share)) for share in past), 0.0]
        return {bone: reached[k] - reached[k + 1] for k, bone in enumerate(self.bones) if reached[k] > reached[k + 1]}


def body_parts(build: Build) -> dict[str, list[Tube]]:
    rest = skeleton(build)
    seat = rest["Hips"].head - Vector((0, 0, 0.1))
    parts = {
        "Trunk": [Tube(seat, rest["Neck"].tail, build.girth, ["Hips", "Spine", "Chest", "Neck"])],
        "Skull": [Tube(rest["Neck"].head.lerp(rest["Neck"].tail, 0.5), rest["Head"].tail, 0.1, ["Head"])],
    }
    for side, sign in SIDES.items():
        arm = [side + bone for bone in ("Arm", "ForeArm", "Hand")]
        socket = rest[arm[0]].head.lerp(rest[arm[0]].tail, -0.3)
        parts[f"Sleeve{side}"] = [Tube(socket, rest[arm[-1]].tail, 0.3 * build.girth, arm)]
        leg = [side + bone for bone in ("UpLeg", "Leg")]
        x = sign * build.hip_spacing
        parts[f"Trouser{side}"] = [
            Tube(rest[leg[0]].head + Vector((0, 0, 0.05)), Vector((x, 0, 0.04)), 0.5 * build.girth, leg),
            Tube(Vector((x, 0.07, 0.045)), Vector((x, -0.19, 0.045)), 0.045, [side + "Foot", side + "ToeBase"]),
        ]
    return parts


def add_part(name: str, tubes: list[Tube], build: Build) -> Any:
    rings, around = build.detail
    rest = skeleton(build)
    points: list[Vector] = []
    weights: list[dict[str, float]] = []
    faces: list[list[int]] = []
    uvs: list[float] = []
    for tube in tubes:
        vertex_at: dict[tuple[int, int], int] = {}
        for ring in range(rings):
            for step in range(around):
                face: list[int] = []
                for row, column in [(ring, step), (ring, step + 1), (ring + 1, step + 1), (ring + 1, step)]:
                    # Each end is one vertex, so the faces that meet there are triangles.
                    key = (row, column % around if 0 < row < rings else 0)
                    if key not in vertex_at:
                        vertex_at[key] = len(points)
                        points.append(tube.point(row / rings, column / around))
                        weights.append(tube.weights(points[-1], rest))
                    if vertex_at[key] not in face:
                        face.append(vertex_at[key])
                        uvs += [column / around, row / rings]
                faces.append(face)
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(points, [], faces)
    mesh.uv_layers.new().data.foreach_set("uv", uvs)
    mesh.shade_smooth()
    part = bpy.data.objects.new(name, mesh)
    bpy.context.collection.objects.link(part)
    groups = {bone: part.vertex_groups.new(name=build.name(bone)) for tube in tubes for bone in tube.bones}
    for vertex, shares in enumerate(weights):
        for bone, share in shares.items():
            groups[bone].add([vertex], share, "REPLACE")
    return part


def add_character(name: str, build: Build) -> Any:
    """Six meshes on one armature, which it returns."""
    rig = add_armature(name, build)
    material = striped("Cloth")
    for part_name, tubes in body_parts(build).items():
        part = add_part(part_name, tubes, build)
        part.data.materials.append(material)
        part.parent = rig
        part.modifiers.new("Skin", "ARMATURE").object = rig
    return rig
