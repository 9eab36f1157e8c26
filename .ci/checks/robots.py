"""Put a BVH on a robot, replay the table in MuJoCo, and measure the result there.

Usage: robots.py GAMBOL ROBOT MOTION.bvh...
Lengths are in metres and angles in radians."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import mujoco
import numpy as np
from bvh_reader import Bvh

LIMITS = {
    "past a limit": 0.0,
    "planted sole off the floor": 0.01,
    "under the floor": 0.005,
    "planted slide per s": 0.05,
    "joint speed": 12.01,
    "pose error": 1e-5,
}
ANKLES = ["{S}Foot", "{S}Ankle", "{s}Foot", "foot.{s}", "Foot{s}", "Talus{s}", "Foot_{s}"]
#: A performer's ankle is planted if it is this low and this slow, in leg lengths and leg lengths a second.
LOW, SLOW = 0.04, 0.12


def model_of(robot: Path) -> mujoco.MjModel:
    """MuJoCo bolts down a URDF's base and drops its visual shapes, unless it is told otherwise."""
    spec = mujoco.MjSpec.from_file(str(robot))
    if robot.suffix == ".urdf":
        spec.compiler.fusestatic = False
        if not any(joint.type == mujoco.mjtJoint.mjJNT_FREE for joint in spec.joints):
            spec.worldbody.first_body().add_freejoint()
    return spec.compile()


def lowest_points(model: mujoco.MjModel, data: mujoco.MjData, geom: int) -> np.ndarray:
    """Points of a geom in the world, among which is its lowest."""
    kind, size, axes = model.geom_type[geom], model.geom_size[geom], data.geom_xmat[geom].reshape(3, 3)
    types, ends = mujoco.mjtGeom, np.array([[0, 0, -size[1]], [0, 0, size[1]]])
    down = -axes[2]
    if kind == types.mjGEOM_MESH:
        mesh = model.geom_dataid[geom]
        local = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
    elif kind == types.mjGEOM_BOX:
        local = (np.indices((2, 2, 2)).reshape(3, -1).T * 2 - 1) * size
    elif kind == types.mjGEOM_CAPSULE:
        local = ends + size[0] * down
    elif kind == types.mjGEOM_CYLINDER:
        local = ends + size[0] * down * [1, 1, 0] / max(np.hypot(*down[:2]), 1e-9)
    else:
        radii = size if kind == types.mjGEOM_ELLIPSOID else np.full(3, size[0])
        local = (radii**2 * down / np.linalg.norm(radii * down))[None]
    return np.asarray(data.geom_xpos[geom] + local @ axes.T)


def feet_of(model: mujoco.MjModel) -> list[list[int]]:
    """The geoms that move with the lowest one on the left, and with the lowest on the right."""
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    geoms = [geom for geom in range(model.ngeom) if model.body_weldid[model.geom_bodyid[geom]] > 0]
    middle = data.geom_xpos[geoms, 1].mean()
    feet = []
    for side in (1, -1):
        own = [geom for geom in geoms if side * (data.geom_xpos[geom, 1] - middle) > 0]
        lowest = min(own, key=lambda geom: lowest_points(model, data, geom)[:, 2].min())
        weld = model.body_weldid[model.geom_bodyid]
        feet.append([geom for geom in geoms if weld[geom] == weld[lowest]])
    return feet


def planted(motion: Path, times: np.ndarray) -> np.ndarray:
    """Whether each of the performer's feet is planted, indexed [frame, side]."""
    source = Bvh(motion)
    poses = [source.pose(time).nodes for time in times]
    known = {name.lower().rpartition(":")[2].removeprefix("character1_"): name for name in poses[0]}
    namings = ([naming.format(S=side, s=side[0]).lower() for side in ("left", "right")] for naming in ANKLES)
    names = next(pair for pair in namings if all(name in known for name in pair))
    ankles = np.array([[pose[known[name]] for name in names] for pose in poses])
    body = np.array([np.median(list(pose.values()), axis=0) for pose in poses])[:, None] - ankles
    up = 1 + int(body[..., 2].mean() > body[..., 1].mean())
    leg = np.quantile(body[..., up], 0.9)
    low = ankles[..., up] - np.quantile(ankles[..., up], 0.05, axis=0) < LOW * leg
    return np.asarray(low & (np.linalg.norm(np.gradient(ankles, times, axis=0), axis=-1) < SLOW * leg))


def pose_error(gambol: str, inputs: list[Path], model: mujoco.MjModel, row: np.ndarray) -> float:
    """The farthest that a body is from where gambol has it."""
    data = mujoco.MjData(model)
    data.qpos = row[1:]
    mujoco.mj_kinematics(model, data)
    command: list[Path | str] = [gambol, "pose", *inputs, "--time", str(row[0]), "--json"]
    nodes = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)["nodes"]
    ours = {node["name"]: node["position"] for node in nodes}
    names = [model.body(body).name for body in range(1, model.nbody)]
    theirs = {name: data.body(name).xpos[[0, 2, 1]] * [1, 1, -1] for name in names if name}
    return float(max(np.abs(ours[name] - place).max() for name, place in theirs.items()))


def measure(gambol: str, robot: Path, motion: Path, folder: Path) -> dict[str, float]:
    table, bare = folder / "table.csv", folder / "bare.csv"
    subprocess.run([gambol, "bake", robot, motion, "-o", table], check=True, capture_output=True)
    rows = np.loadtxt(table, delimiter=",", skiprows=1)
    model = model_of(robot)
    hinges = np.flatnonzero(model.jnt_type == mujoco.mjtJoint.mjJNT_HINGE)
    header = table.read_text().partition("\n")[0].split(",")
    assert [header[1 + model.jnt_qposadr[joint]] for joint in hinges] == [model.joint(joint).name for joint in hinges]
    angles, ranges = rows[:, 1 + model.jnt_qposadr[hinges]], model.jnt_range[hinges]
    past = np.maximum(ranges[:, 0] - angles, angles - ranges[:, 1]) * model.jnt_limited[hinges]

    # Thirty frames a second, after any calibration pose.
    sampled = rows[3 :: max(1, round(1 / 30 / (rows[1, 0] - rows[0, 0])))]
    data, feet, down = mujoco.MjData(model), feet_of(model), planted(motion, sampled[:, 0])
    heights, slides = np.zeros(down.shape), []
    before: dict[int, np.ndarray] = {}
    for frame, row in enumerate(sampled):
        data.qpos = row[1:]
        mujoco.mj_kinematics(model, data)
        for side, geoms in enumerate(feet):
            sole = np.concatenate([lowest_points(model, data, geom) for geom in geoms])
            heights[frame, side] = sole[:, 2].min()
            if frame and down[frame - 1 : frame + 1, side].all():
                moves = np.linalg.norm((sole - before[side])[sole[:, 2] < sole[:, 2].min() + 0.003, :2], axis=1)
                slides.append(moves.min() / (row[0] - sampled[frame - 1, 0]))
            before[side] = sole

    np.savetxt(bare, rows[:, 1:], delimiter=",")
    last = len(rows) - 1
    return {
        "past a limit": max(past.max(), 0.0),
        "planted sole off the floor": np.abs(heights[down]).max(initial=0.0),
        "under the floor": max(-heights.min(), 0.0),
        "planted slide per s": float(np.mean(slides or [0.0])),
        "joint speed": np.abs(np.diff(angles, axis=0) / np.diff(rows[:, :1], axis=0)).max(),
        "pose error": max(
            pose_error(gambol, [robot, motion], model, rows[last // 2]),
            pose_error(gambol, [robot, table], model, rows[last]),
            # Without times, a table has 30 frames a second.
            pose_error(gambol, [robot, bare], model, np.r_[(last // 3) / 30, rows[last // 3, 1:]]),
        ),
    }


def main() -> int:
    gambol, robot, *motions = sys.argv[1:]
    failed = False
    for motion in map(Path, motions):
        with tempfile.TemporaryDirectory() as folder:
            figures = measure(gambol, Path(robot), motion, Path(folder))
        over = [name for name, figure in figures.items() if not figure <= LIMITS[name]]
        listed = ", ".join(f"{name} {figure:.2g}" for name, figure in figures.items())
        print(f"{motion.name} on {Path(robot).name}: {listed}" + "".join(f"; FAILS {name}" for name in over))
        failed |= bool(over)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
