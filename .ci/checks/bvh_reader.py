"""BVH posed with NumPy, as a second opinion on gambol's reader and writer. It takes only well-formed files.

Position channels replace a joint's OFFSET, and rotations multiply in the order in which they are listed."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from gltf_reader import Array, Pose


@dataclass
class Joint:
    #: Empty for an End Site.
    name: str
    parent: int | None
    offset: list[float] = field(default_factory=list)
    channels: list[str] = field(default_factory=list)


def rotation(axis: int, degrees: float) -> Array:
    first, second = (axis + 1) % 3, (axis + 2) % 3
    matrix = np.eye(3)
    matrix[first, first] = matrix[second, second] = np.cos(np.radians(degrees))
    matrix[second, first] = np.sin(np.radians(degrees))
    matrix[first, second] = -matrix[second, first]
    return matrix


def read_hierarchy(text: str) -> list[Joint]:
    joints: list[Joint] = []
    open_joints: list[int] = []
    for line in text.splitlines():
        keyword, *words = line.split() or [""]
        if keyword in ("ROOT", "JOINT", "End"):
            joints.append(Joint("" if keyword == "End" else " ".join(words), open_joints[-1] if open_joints else None))
            open_joints.append(len(joints) - 1)
        elif keyword == "OFFSET":
            joints[open_joints[-1]].offset = [float(word) for word in words]
        elif keyword == "CHANNELS":
            joints[open_joints[-1]].channels = words[1:]
        elif keyword == "}":
            open_joints.pop()
    return joints


class Bvh:
    """A .bvh file."""

    def __init__(self, path: str | Path) -> None:
        hierarchy, motion = Path(path).read_text().split("MOTION")
        self.joints = read_hierarchy(hierarchy)
        header = re.search(r"Frame Time:\s*(\S+)", motion)
        if header is None:
            raise ValueError(f"{path} has no frame time")
        self.frame_time = float(header[1])
        channels = sum(len(joint.channels) for joint in self.joints)
        self.frames = np.array(motion[header.end() :].split(), float).reshape(-1, channels)

    def duration(self) -> float:
        return (len(self.frames) - 1) * self.frame_time

    def pose(self, time: float) -> Pose:
        """The frame nearest to `time`."""
        values = iter(self.frames[round(time / self.frame_time)])
        worlds: list[Array] = []
        for joint in self.joints:
            parent_from_joint = np.eye(4)
            parent_from_joint[:3, 3] = joint.offset
            for channel in joint.channels:
                axis = "XYZ".index(channel[0].upper())
                if channel.endswith("position"):
                    parent_from_joint[axis, 3] = next(values)
                else:
                    parent_from_joint[:3, :3] = parent_from_joint[:3, :3] @ rotation(axis, next(values))
            worlds.append(parent_from_joint if joint.parent is None else worlds[joint.parent] @ parent_from_joint)
        names = [joint.name for joint in self.joints]
        places = zip(names, worlds, strict=True)
        return Pose({name: world[:3, 3] for name, world in places if name and names.count(name) == 1}, [])
