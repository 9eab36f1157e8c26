"""A seven-link creature on the ground against MuJoCo, and the time to solve the lamp. Needs `pip install mujoco`."""

import math
from dataclasses import dataclass

import harness
import mujoco
import mujoco.rollout
import numpy as np

SECONDS = 10


@dataclass(frozen=True)
class Result:
    """One simulator at one rate of steps a second."""

    rate: int
    speed: float
    travel: float | None


def model(rate: int) -> mujoco.MjModel:
    """The creature of benches/creature.rs. Its links collide only with the floor, as ours do."""
    link = """<inertial pos="0.1 0 0" mass="1" diaginertia="0.008 0.011 0.004"/>
        <geom type="capsule" fromto="0.1 0 -0.12 0.1 0 0.12" size="0.05"/>"""
    tail = "".join(f'<body pos="0.2 0 0"><joint name="j{k}" axis="0 0 1" range="-1.2 1.2"/>{link}' for k in range(6))
    motors = "".join(f'<position joint="j{k}" kp="60" kv="2" forcerange="-15 15"/>' for k in range(6))
    return mujoco.MjModel.from_xml_string(f"""<mujoco><compiler angle="radian"/>
        <option timestep="{1 / rate}" gravity="0 -9.81 0" integrator="implicitfast"/>
        <default><geom contype="1" conaffinity="0"/></default>
        <worldbody><geom type="plane" size="0 0 1" zaxis="0 1 0" contype="0" conaffinity="1"/>
        <body pos="0 0.05 0"><freejoint/>{link}{tail}{"</body>" * 7}
        </worldbody><actuator>{motors}</actuator></mujoco>""")


def peer(rate: int) -> Result:
    """MuJoCo, stepped from C so that Python costs it nothing."""
    creature = model(rate)
    data = mujoco.MjData(creature)
    time = np.arange(1, SECONDS * rate + 1)[:, None] / rate
    control = 0.6 * np.minimum(time, 1) * np.sin(5 * time + 1.8 * np.arange(6))
    start = np.concatenate([[0], data.qpos, data.qvel])
    states = np.empty((1, len(time), len(start)))
    seconds = harness.best_seconds(lambda: mujoco.rollout.rollout(creature, data, start, control, state=states), 9)
    return Result(rate, SECONDS / seconds, float(states[0, -1, 1]))


def coarsest_stable(results: list[Result]) -> Result:
    """The longest step at which, as at all shorter ones, it travels within 20% of what it does at the shortest."""
    chosen = results[-1]
    assert chosen.travel is not None
    reference = chosen.travel
    for result in reversed(results):
        if result.travel is None or not math.isclose(result.travel, reference, rel_tol=0.2):
            break
        chosen = result
    return chosen


def compare(work: str, ours: Result, theirs: Result) -> None:
    cells = [f"{result.speed:.0f} simulated s/s at {result.rate} Hz" for result in (ours, theirs)]
    harness.row(work, cells[0], f"MuJoCo {mujoco.__version__}: {cells[1]}", f"{ours.speed / theirs.speed:.2f}×")


def main() -> None:
    mujoco.set_mju_user_warning(lambda _: None)  # Steps that are too long show in how far it travels.
    ours = [Result(**result) for result in harness.cargo_bench("creature")]
    theirs = [peer(result.rate) for result in ours]
    compare("7-link creature, each at its longest stable step", coarsest_stable(ours), coarsest_stable(theirs))
    compare("7-link creature, at the same step", ours[-2], theirs[-2])
    command = [harness.gambol(), "pose", "examples/lamp.kdl"]
    harness.row("Solve the lamp's jump", f"{harness.best_seconds(lambda: harness.run(command), 3):.2f} s", "", "")


if __name__ == "__main__":
    main()
