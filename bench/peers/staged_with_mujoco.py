"""gambol's default job as a headless user would otherwise do it: a figure of capsules on a chequered floor, with a
shadow and four samples a pixel, drawn by MuJoCo on Mesa and piped to x264.

Usage: staged_with_mujoco.py JOINTS.npy OUT.mp4    The joints are frames x 22 x 3, with Y up."""

import os
import subprocess
import sys

# MuJoCo chooses its OpenGL when it is imported.
os.environ["MUJOCO_GL"] = "osmesa"
import mujoco
import numpy as np

WIDTH, HEIGHT = 1280, 720
PARENTS = [0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 9, 12, 13, 14, 16, 17, 18, 19]
BONE_COLOR = np.array([0.9, 0.6, 0.3, 1], np.float32)
STAGE = f"""<mujoco>
  <visual>
    <global offwidth="{WIDTH}" offheight="{HEIGHT}"/>
    <quality shadowsize="2048" offsamples="4" numslices="16" numstacks="8"/>
  </visual>
  <statistic extent="4"/>
  <asset>
    <texture name="squares" type="2d" builtin="checker" rgb1=".4 .45 .55" rgb2=".45 .5 .6" width="256" height="256"/>
    <material name="floor" texture="squares" texrepeat="1 1" texuniform="true"/>
  </asset>
  <worldbody>
    <light directional="true" pos="0 0 6" dir="0 0 -1"/>
    <geom type="plane" size="8 8 0.5" material="floor"/>
  </worldbody>
</mujoco>"""
ENCODER = (
    f"ffmpeg -v error -y -f rawvideo -pix_fmt rgb24 -s {WIDTH}x{HEIGHT} -r 20 -i - "
    "-preset veryfast -crf 18 -pix_fmt yuv420p"
)


def main(joints_path: str, video_path: str) -> int:
    model = mujoco.MjModel.from_xml_string(STAGE)
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    camera = mujoco.MjvCamera()
    camera.distance = 3.5
    camera.elevation = -15
    capsule = mujoco.mjtGeom.mjGEOM_CAPSULE
    z_up_frames = np.load(joints_path)[..., [0, 2, 1]].astype(float) * (1, -1, 1)
    with (
        mujoco.Renderer(model, HEIGHT, WIDTH) as renderer,
        subprocess.Popen([*ENCODER.split(), video_path], stdin=subprocess.PIPE) as encoder,
    ):
        assert encoder.stdin
        for joints in z_up_frames:
            camera.lookat = (*joints[0, :2], 0.9)
            renderer.update_scene(data, camera)
            for joint, parent in list(enumerate(PARENTS))[1:]:
                bone = renderer.scene.geoms[renderer.scene.ngeom]
                mujoco.mjv_initGeom(bone, capsule, np.ones(3), np.zeros(3), np.eye(3).ravel(), BONE_COLOR)
                mujoco.mjv_connector(bone, capsule, 0.06, joints[parent], joints[joint])
                renderer.scene.ngeom += 1
            encoder.stdin.write(renderer.render().tobytes())
    return encoder.returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2]))
