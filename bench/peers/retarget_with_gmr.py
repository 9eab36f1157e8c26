"""Time GMR on the G1, and print the seconds as JSON. It needs mink, daqp, scipy and rich.

Usage: retarget_with_gmr.py CHECKOUT TABLE.csv
GMR reads only LAFAN1's skeleton, so its performer is made from a table of the robot's own poses. Every target can then
be reached, which is its quickest case. Its imports and its loading of the robot are not timed."""

import importlib
import json
import sys
import time
import types
from typing import Any

import mujoco
import numpy as np


def main() -> None:
    checkout, table = sys.argv[1:]
    # The package's own __init__ imports PyTorch and a viewer, which retargeting does not use.
    package = types.ModuleType("general_motion_retargeting")
    package.__path__ = [f"{checkout}/general_motion_retargeting"]
    sys.modules[package.__name__] = package
    module = importlib.import_module(f"{package.__name__}.motion_retarget")
    gmr = module.GeneralMotionRetargeting("bvh", "unitree_g1")
    data = mujoco.MjData(gmr.model)

    def performer(qpos: Any) -> dict[str, Any]:
        """Undoes GMR's scaling and its offsets of rotation."""
        data.qpos = qpos
        mujoco.mj_kinematics(gmr.model, data)
        root, scales, bones = data.body(gmr.robot_root_name).xpos, gmr.human_scale_table, {}
        for link, (bone, *_, offset) in gmr.ik_match_table1.items():
            rotation = np.empty(4)
            mujoco.mju_mulQuat(rotation, data.body(link).xquat, np.multiply(offset, [1, -1, -1, -1]))
            bones[bone] = (root / scales[gmr.human_root_name] + (data.body(link).xpos - root) / scales[bone], rotation)
        return bones

    frames = [performer(row[1:]) for row in np.loadtxt(table, delimiter=",", skiprows=1)]
    start, processor = time.perf_counter(), time.process_time()
    for frame in frames:
        gmr.retarget(frame)
    print(json.dumps({"seconds": time.perf_counter() - start, "cpu_seconds": time.process_time() - processor}))


if __name__ == "__main__":
    main()
