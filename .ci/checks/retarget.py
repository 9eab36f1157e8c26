"""Measure the first clip of a retargeted GLB against the BVH, Y or Z up, that it came from.

Usage: retarget.py RESULT.glb SOURCE.bvh
Lengths are in leg lengths, so that rigs of any size compare. The result may face any way."""

import sys

import numpy as np
from bvh_reader import Bvh, rotation
from gltf_reader import Array, Gltf, Pose

LIMITS = {"arm degrees": 3, "leg degrees": 8, "stretch": 0.002, "added slide per s": 0.02, "off the floor": 0.03}
#: Joint names along a limb. {S} is Left or Right, and {s} is l or r.
ARMS = [
    "{S}Arm {S}ForeArm {S}Hand",
    "{S}Shoulder {S}Elbow {S}Wrist",
    "{s}Shldr {s}ForeArm {s}Hand",
    "upperarm.{s} lowerarm.{s} wrist.{s}",
    "upper_arm.{s} forearm.{s} hand.{s}",
]
LEGS = [
    "{S}UpLeg {S}Leg {S}Foot",
    "{S}Hip {S}Knee {S}Ankle",
    "{s}Thigh {s}Shin {s}Foot",
    "upperleg.{s} lowerleg.{s} foot.{s}",
    "thigh.{s} shin.{s} foot.{s}",
]
#: The first frames are often a calibration pose.
FIRST_FRAME = 3
#: An ankle is planted if it is slower than this, in leg lengths a second, and within this height of its usual lowest.
PLANTED_SPEED = 0.15
PLANTED_HEIGHT = 0.04


def limbs(poses: list[Pose], namings: list[str]) -> Array:
    """Positions, indexed [frame, side, joint, axis]."""
    known = {name.lower().removeprefix("character1_"): name for name in poses[0].nodes}
    for naming in namings:
        sides = [naming.format(S=side, s=side[0]).lower().split() for side in ("left", "right")]
        if all(name in known for side in sides for name in side):
            return np.array([[[pose.nodes[known[name]] for name in side] for side in sides] for pose in poses])
    raise SystemExit(f"no known limb names among {list(known)}")


class Body:
    """Arms and legs over time, with Y up. Arrays are indexed [frame, limb, joint or bone, axis], arms first."""

    def __init__(self, poses: list[Pose], may_be_z_up: bool = False) -> None:
        joints = np.concatenate([limbs(poses, ARMS), limbs(poses, LEGS)], axis=1)
        down = np.diff(joints[:, 2:], axis=2).mean(axis=(0, 1, 2))
        if may_be_z_up and abs(down[2]) > abs(down[1]):
            joints = joints @ rotation(0, -90).T
        bones = np.diff(joints, axis=2)
        self.lengths = np.linalg.norm(bones, axis=-1, keepdims=True)
        self.directions = bones / self.lengths
        self.leg_length = self.lengths[0, 2].sum()
        self.ankles = joints[:, 2:, 2] / self.leg_length

    def ankle_speeds(self, step: float) -> Array:
        """Along the floor."""
        return np.asarray(np.linalg.norm(np.diff(self.ankles, axis=0)[..., ::2], axis=-1) / step)


def degrees_apart(ours: Array, theirs: Array) -> Array:
    """Between directions, after the one turn about Y that fits them best by least squares."""
    sine = (ours[..., 0] * theirs[..., 2] - ours[..., 2] * theirs[..., 0]).sum()
    cosine = (ours * theirs)[..., ::2].sum()
    turned = theirs @ rotation(1, np.degrees(np.arctan2(sine, cosine))).T
    return np.asarray(np.degrees(np.arccos(np.clip((ours * turned).sum(axis=-1), -1, 1))))


def measure(result: Gltf, source: Bvh) -> dict[str, float]:
    stride = max(1, round(1 / 30 / source.frame_time))
    end = min(result.duration(0), source.duration())
    times = np.arange(FIRST_FRAME, int(end / source.frame_time), stride) * source.frame_time
    poses = [result.pose(0, time) for time in times]
    ours = Body(poses)
    theirs = Body([source.pose(time) for time in times], may_be_z_up=True)
    degrees = degrees_apart(ours.directions, theirs.directions)
    figures = {
        "arm degrees": degrees[:, :2].mean(),
        "leg degrees": degrees[:, 2:].mean(),
        "stretch": np.abs(ours.lengths / np.median(ours.lengths, axis=0) - 1).max(),
    }
    speeds, source_speeds = (body.ankle_speeds(stride * source.frame_time) for body in (ours, theirs))
    heights = theirs.ankles[1:, :, 1]
    planted = (source_speeds < PLANTED_SPEED) & (heights < np.percentile(heights, 10) + PLANTED_HEIGHT)
    # A run, or a clip made in place, has no still foot.
    if planted.any():
        soles = [min(mesh.positions[:, 1].min() for mesh in pose.meshes if mesh.is_skinned) for pose in poses[1:]]
        figures["added slide per s"] = speeds[planted].mean() - source_speeds[planted].mean()
        figures["off the floor"] = np.median(np.abs(soles)[planted.any(axis=1)]) / ours.leg_length
    return figures


if __name__ == "__main__":
    measured = measure(Gltf(sys.argv[1]), Bvh(sys.argv[2]))
    print(", ".join(f"{name} {value:.3f} (limit {LIMITS[name]})" for name, value in measured.items()))
    sys.exit(not all(value <= LIMITS[name] for name, value in measured.items()))
