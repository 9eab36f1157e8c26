<!-- A small humanoid robot with 23 hinges. Z is up, it faces +X, and angles are in degrees. -->
<mujoco model="tin">
  <default>
    <joint axis="0 1 0"/>
    <geom material="shell"/>
    <default class="motor">
      <geom type="cylinder" size="0.04" material="motor"/>
    </default>
  </default>
  <asset>
    <material name="shell" rgba="0.8 0.82 0.85 1"/>
    <material name="motor" rgba="0.25 0.27 0.3 1"/>
    <material name="trim" rgba="0.95 0.5 0.15 1"/>
  </asset>
  <worldbody>
    <body name="pelvis" pos="0 0 0.71">
      <freejoint/>
      <geom type="box" size="0.055 0.1 0.04"/>
      <body name="left_hip" pos="0 0.085 -0.07">
        <joint name="left_hip_yaw" axis="0 0 1" range="-50 50"/>
        <joint name="left_hip_roll" axis="1 0 0" range="-25 70"/>
        <geom class="motor" type="sphere" size="0.05"/>
        <body name="left_thigh" pos="0 0 -0.03">
          <joint name="left_hip_pitch" range="-120 45"/>
          <geom type="capsule" size="0.042" fromto="0 0 -0.04 0 0 -0.22"/>
          <body name="left_shin" pos="0 0 -0.28">
            <joint name="left_knee" range="0 145"/>
            <geom class="motor" fromto="0 -0.04 0 0 0.04 0"/>
            <geom type="capsule" size="0.034" fromto="0 0 -0.05 0 0 -0.23"/>
            <body name="left_foot" pos="0 0 -0.33">
              <joint name="left_ankle_pitch" pos="0 0 0.05" range="-50 35"/>
              <joint name="left_ankle_roll" pos="0 0 0.04" axis="1 0 0" range="-20 20"/>
              <geom class="motor" type="sphere" size="0.03" pos="0 0 0.045"/>
              <geom type="box" size="0.09 0.04 0.012" pos="0.03 0 0.012" material="trim"/>
            </body>
          </body>
        </body>
      </body>
      <body name="right_hip" pos="0 -0.085 -0.07">
        <joint name="right_hip_yaw" axis="0 0 1" range="-50 50"/>
        <joint name="right_hip_roll" axis="1 0 0" range="-70 25"/>
        <geom class="motor" type="sphere" size="0.05"/>
        <body name="right_thigh" pos="0 0 -0.03">
          <joint name="right_hip_pitch" range="-120 45"/>
          <geom type="capsule" size="0.042" fromto="0 0 -0.04 0 0 -0.22"/>
          <body name="right_shin" pos="0 0 -0.28">
            <joint name="right_knee" range="0 145"/>
            <geom class="motor" fromto="0 -0.04 0 0 0.04 0"/>
            <geom type="capsule" size="0.034" fromto="0 0 -0.05 0 0 -0.23"/>
            <body name="right_foot" pos="0 0 -0.33">
              <joint name="right_ankle_pitch" pos="0 0 0.05" range="-50 35"/>
              <joint name="right_ankle_roll" pos="0 0 0.04" axis="1 0 0" range="-20 20"/>
              <geom class="motor" type="sphere" size="0.03" pos="0 0 0.045"/>
              <geom type="box" size="0.09 0.04 0.012" pos="0.03 0 0.012" material="trim"/>
            </body>
          </body>
        </body>
      </body>
      <body name="chest" pos="0 0 0.06">
        <joint name="waist_yaw" axis="0 0 1" range="-90 90"/>
        <joint name="waist_pitch" range="-20 50"/>
        <geom class="motor" fromto="0 0 -0.02 0 0 0.06"/>
        <geom type="box" size="0.07 0.125 0.12" pos="0 0 0.17"/>
        <body name="left_shoulder" pos="0 0.175 0.25">
          <joint name="left_shoulder_pitch" range="-175 70"/>
          <geom class="motor" type="sphere" size="0.045"/>
          <body name="left_upper_arm" pos="0 0.01 0">
            <joint name="left_shoulder_roll" axis="1 0 0" range="-15 150"/>
            <joint name="left_shoulder_yaw" axis="0 0 1" range="-110 110"/>
            <geom type="capsule" size="0.03" fromto="0 0 -0.05 0 0 -0.16"/>
            <body name="left_forearm" pos="0 0 -0.2">
              <joint name="left_elbow" range="-140 0"/>
              <geom class="motor" size="0.03" fromto="0 -0.03 0 0 0.03 0"/>
              <geom type="capsule" size="0.025" fromto="0 0 -0.04 0 0 -0.15"/>
              <body name="left_hand" pos="0 0 -0.2">
                <geom type="ellipsoid" size="0.035 0.02 0.045" material="trim"/>
              </body>
            </body>
          </body>
        </body>
        <body name="right_shoulder" pos="0 -0.175 0.25">
          <joint name="right_shoulder_pitch" range="-175 70"/>
          <geom class="motor" type="sphere" size="0.045"/>
          <body name="right_upper_arm" pos="0 -0.01 0">
            <joint name="right_shoulder_roll" axis="1 0 0" range="-150 15"/>
            <joint name="right_shoulder_yaw" axis="0 0 1" range="-110 110"/>
            <geom type="capsule" size="0.03" fromto="0 0 -0.05 0 0 -0.16"/>
            <body name="right_forearm" pos="0 0 -0.2">
              <joint name="right_elbow" range="-140 0"/>
              <geom class="motor" size="0.03" fromto="0 -0.03 0 0 0.03 0"/>
              <geom type="capsule" size="0.025" fromto="0 0 -0.04 0 0 -0.15"/>
              <body name="right_hand" pos="0 0 -0.2">
                <geom type="ellipsoid" size="0.035 0.02 0.045" material="trim"/>
              </body>
            </body>
          </body>
        </body>
        <body name="head" pos="0 0 0.32">
          <joint name="neck_yaw" axis="0 0 1" range="-80 80"/>
          <geom class="motor" size="0.025" fromto="0 0 -0.03 0 0 0.02"/>
          <geom type="box" size="0.06 0.07 0.055" pos="0 0 0.07"/>
          <geom type="box" size="0.005 0.055 0.015" pos="0.06 0 0.08" material="trim"/>
        </body>
      </body>
    </body>
  </worldbody>
</mujoco>
