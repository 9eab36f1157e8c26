"""The planner's rollouts against MuJoCo's, on one core, and the time to simulate a walk. Needs `pip install mujoco`."""

import json
import tempfile
from pathlib import Path
from typing import Any

import harness
import mujoco
import mujoco.rollout
import numpy as np

ROLLOUTS = 4 if harness.QUICK else 40
SECONDS = 2 if harness.QUICK else 10
#: Radians by which MuJoCo's targets vary, as ours do in the legs.
DEVIATION = 0.05


def words(numbers: list[float]) -> str:
    return " ".join(map(str, numbers))


def geom(shape: dict[str, Any]) -> str:
    if "box" in shape:
        return f'<geom type="box" size="{words(shape["box"])}" pos="{words(shape["at"])}"/>'
    if len(shape["ends"]) == 1:
        return f'<geom type="sphere" size="{shape["radius"]}" pos="{words(shape["ends"][0])}"/>'
    return f'<geom type="capsule" size="{shape["radius"]}" fromto="{words(shape["ends"][0] + shape["ends"][1])}"/>'


def model(links: list[dict[str, Any]], step: float) -> mujoco.MjModel:
    """The body of benches/rollouts.rs. MuJoCo is spared its limits, its self-contact and the cost of a plan."""
    motors = []

    def body(index: int) -> str:
        link = links[index]
        x, y, z, w = link["rotation"]
        stiffness, damping, strength = link["servo"]
        kind = {6: "free", 3: "ball", 1: "hinge"}[link["dofs"]]
        # As the joint's own, the damping is implicit in MuJoCo's fastest integrator.
        joint = f'<joint name="j{index}" type="{kind}" axis="1 0 0" damping="{damping + step * stiffness}"/>'
        for gear in ("1 0 0", "0 1 0", "0 0 1")[: link["dofs"] % 6]:
            limit = f'forcerange="{-strength} {strength}"'
            motors.append(f'<position joint="j{index}" gear="{gear}" kp="{stiffness}" {limit}/>')
        inertial = (
            f'<inertial pos="{words(link["center"])}" mass="{link["mass"]}" diaginertia="{words(link["inertia"])}"/>'
        )
        children = "".join(body(child) for child, other in enumerate(links) if other["parent"] == index)
        inside = joint + inertial + "".join(map(geom, link["shapes"])) + children
        return f'<body pos="{words(link["position"])}" quat="{w} {x} {y} {z}">{inside}</body>'

    bodies = body(0)
    return mujoco.MjModel.from_xml_string(f"""<mujoco><option timestep="{step}" gravity="0 -9.81 0"/>
        <default><geom contype="1" conaffinity="0"/></default>
        <worldbody><geom type="plane" size="0 0 1" zaxis="0 1 0" contype="0" conaffinity="1"/>{bodies}</worldbody>
        <actuator>{"".join(motors)}</actuator></mujoco>""")


def peer(ours: dict[str, Any]) -> float:
    """MuJoCo's steps a second, stepped from C so that Python costs it nothing."""
    human = model(ours["links"], ours["step"])
    data = mujoco.MjData(human)
    steps = ours["steps"]
    knots = np.random.default_rng(0).normal(0, DEVIATION, (ROLLOUTS, steps // 12, human.nu))
    control = np.repeat(knots, 12, axis=1)
    start = np.concatenate([[0], data.qpos, data.qvel])
    states = np.empty((ROLLOUTS, steps, len(start)))
    seconds = harness.best_seconds(lambda: mujoco.rollout.rollout(human, data, start, control, state=states))
    heights = states[:, -1, 2] / data.qpos[1]
    assert np.all((heights > 0.5) & (heights < 1.1)), "MuJoCo's body did not stay on its feet"
    return float(ROLLOUTS * steps / seconds)


def main() -> None:
    ours = harness.cargo_bench("rollouts")
    theirs = peer(ours)
    harness.row(
        f"Rollouts of a humanoid of {sum(link['dofs'] for link in ours['links'])} degrees of freedom, one core",
        f"{ours['rate']:,.0f} steps a second",
        f"MuJoCo {mujoco.__version__}: {theirs:,.0f}",
        f"{ours['rate'] / theirs:.1f}×",
    )
    hero, walk = (json.dumps(str(harness.SAMPLES / name)) for name in ("hero.glb", "walk.bvh"))
    with tempfile.TemporaryDirectory() as folder:
        scene = Path(folder, "walk.kdl")
        performer = f"import {hero} {{ clip stride file={walk}; play stride; simulate; }}"
        scene.write_text(f"gambol 1\ntimeline seconds={SECONDS}\nplane 100 {{ solid; }}\n{performer}\n")
        seconds = harness.best_seconds(lambda: harness.run([harness.gambol(), "bake", scene, "-o", f"{scene}.glb"]), 3)
    harness.row("Simulate and bake a walk", f"{seconds:.1f} s", f"{SECONDS} s (the walk)", f"{SECONDS / seconds:.1f}×")


if __name__ == "__main__":
    main()
