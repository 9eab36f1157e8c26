"""Motions of the humanoid as formulas of time, keyed in every frame. A foot on the ground stays exactly still."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import bpy
from humanoid import ANKLE_HEIGHT, SIDES, Build, skeleton
from mathutils import Matrix, Quaternion, Vector

FPS = 30
#: The share of a stride, which takes a second, for which a foot is on the ground.
STANCE = 0.6
X, Y, Z = Vector((1, 0, 0)), Vector((0, 1, 0)), Vector((0, 0, 1))


@dataclass(frozen=True)
class Motion:
    name: str
    seconds: int
    #: From seconds to the place on the ground, in leg lengths, and the heading in radians.
    path: Callable[[float], tuple[Vector, float]]
    #: From seconds and the side's sign to how far the arm is lowered and swung back, and its elbow bent, in radians.
    arm: Callable[[float, int], tuple[float, float, float]]
    #: How high a foot is lifted, and how far the hips dip, in leg lengths.
    lift: float = 0.1
    dip: float = 0.015


WALK = Motion(
    "Walk",
    seconds=2,
    path=lambda time: (-0.9 * time * Y, 0.0),
    arm=lambda time, sign: (1.25, 0.4 * sign * math.cos(math.tau * time), 0.4),
)
WAVE = Motion(
    "Wave",
    seconds=1,
    path=lambda time: (0 * Y, 0.0),
    arm=lambda time, sign: (1.25, 0.0, 0.3) if sign > 0 else (-0.7, -0.3, 0.8 + 0.5 * math.sin(math.tau * time)),
    lift=0.0,
)
DANCE = Motion(
    "Dance",
    seconds=4,
    path=lambda time: (0.6 * Vector((1 - math.cos(0.8 * time), -math.sin(0.8 * time), 0)), 0.8 * time),
    arm=lambda time, sign: (0.2 + 0.8 * sign * math.sin(math.pi * time), -0.3, 0.9 + 0.5 * math.cos(math.tau * time)),
    lift=0.2,
    dip=0.06,
)


def footfall(motion: Motion, build: Build, time: float, sign: int) -> tuple[Vector, Quaternion]:
    """Where an ankle is, and which way its foot points."""
    delay = 0.0 if sign > 0 else 0.5
    stride, phase = divmod(time - delay, 1)
    swing = max(0.0, (phase - STANCE) / (1 - STANCE))
    # The foot stands where the hips are in the middle of its stance, and eases on to the next such place.
    place, heading = motion.path(delay + stride + STANCE / 2 + swing * swing * (3 - 2 * swing))
    facing = Quaternion(Z, heading)
    height = ANKLE_HEIGHT + motion.lift * build.leg * math.sin(math.pi * swing) ** 2
    return place * build.leg + facing @ X * sign * build.hip_spacing + height * Z, facing


def leg_turns(hip: Vector, ankle: Vector, facing: Quaternion, length: float) -> tuple[Quaternion, Quaternion]:
    """Two-bone IK for a thigh and a shin of equal length, which with the line from hip to ankle are isosceles."""
    up = (hip - ankle).normalized()
    knee_axis = (facing @ Y).cross(up).normalized()
    straight = Matrix((knee_axis, up.cross(knee_axis), up)).transposed().to_quaternion()
    bend = math.acos((hip - ankle).length / length)
    return straight @ Quaternion(X, -bend), straight @ Quaternion(X, bend)


def pose(motion: Motion, build: Build, time: float) -> tuple[Vector, dict[str, Quaternion]]:
    """Where the hips are, and how far each bone has turned from rest, in the world's axes."""
    place, heading = motion.path(time)
    height = 0.94 - motion.dip * (1 + math.cos(2 * math.tau * time))
    hips = (place + height * Z) * build.leg + ANKLE_HEIGHT * Z
    sway = math.sin(math.tau * time)
    turns = {"Hips": Quaternion(Z, heading)}
    turns["Spine"] = turns["Hips"] @ Quaternion(X, 0.05) @ Quaternion(Z, 0.08 * sway)
    turns["Chest"] = turns["Spine"] @ Quaternion(Y, 2 * motion.dip * sway)
    turns["Neck"] = turns["Chest"]
    turns["Head"] = turns["Hips"]
    for side, sign in SIDES.items():
        lowered, swung, bent = motion.arm(time, sign)
        level_arm = turns["Chest"] @ Quaternion(X, swung) @ Quaternion(Y, sign * lowered)
        level_from_rest = Quaternion(Y, -sign * build.droop)
        turns[side + "Shoulder"] = turns["Chest"]
        turns[side + "Arm"] = level_arm @ level_from_rest
        turns[side + "ForeArm"] = level_arm @ Quaternion(Z, -sign * bent) @ level_from_rest
        turns[side + "Hand"] = turns[side + "ForeArm"]
        ankle, facing = footfall(motion, build, time, sign)
        hip = hips + turns["Hips"] @ X * sign * build.hip_spacing
        turns[side + "UpLeg"], turns[side + "Leg"] = leg_turns(hip, ankle, facing, build.leg)
        turns[side + "Foot"] = facing
        turns[side + "ToeBase"] = facing
    return hips, turns


def add_action(rig: Any, build: Build, motion: Motion) -> Any:
    """Key a motion as a new action, which is left playing."""
    action = bpy.data.actions.new(motion.name)
    action.use_fake_user = True
    rig.animation_data_create().action = action
    rest = skeleton(build)
    for frame in range(motion.seconds * FPS + 1):
        hips, turns = pose(motion, build, frame / FPS)
        for name, bone in rest.items():
            posed = rig.pose.bones[build.name(name)]
            world_from_bone = posed.bone.matrix_local.to_quaternion()
            turn = turns[bone.parent].inverted() @ turns[name] if bone.parent else turns[name]
            posed.rotation_quaternion = world_from_bone.inverted() @ turn @ world_from_bone
            posed.keyframe_insert("rotation_quaternion", frame=frame)
            if not bone.parent:
                posed.location = world_from_bone.inverted() @ (hips - bone.head)
                posed.keyframe_insert("location", frame=frame)
    return action
