<mujoco model="pendulum">
  <compiler eulerseq="zyx"/>
  <default><default class="rod"><geom type="capsule" size="0.02" rgba="0.2 0.4 0.9 1"/></default></default>
  <asset><mesh name="wedge" scale="0.1 0.1 -0.1" vertex="0 0 0 1 0 0 0 1 0 0 0 1" face="0 2 1 0 1 3 0 3 2 1 2 3"/></asset>
  <worldbody>
    <body name="cart" pos="0 0 1" euler="90 0 0" childclass="rod">
      <joint name="rail" type="slide" axis="1 0 0" range="-1 1"/>
      <joint name="swing" axis="0 1 0" pos="0 0 0.5" ref="30" range="-90 120"/>
      <geom fromto="0 0 0 0 0 0.5"/>
      <body name="bob" pos="0 0 -0.2">
        <joint name="wobble" type="ball" range="0 60"/>
        <geom type="mesh" mesh="wedge"/>
        <body name="tip" pos="0.1 0 0"/>
      </body>
    </body>
  </worldbody>
</mujoco>
