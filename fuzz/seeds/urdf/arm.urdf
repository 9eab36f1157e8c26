<?xml version="1.0"?>
<robot name="arm">
  <material name="red"><color rgba="0.8 0.1 0.1 1"/></material>
  <link name="world"/>
  <link name="upper"><visual><origin xyz="0.2 0 0" rpy="0 1.5708 0"/><geometry><cylinder radius="0.03" length="0.4"/></geometry><material name="red"/></visual></link>
  <link name="lower"><collision><geometry><box size="0.1 0.05 0.05"/></geometry></collision></link>
  <link name="finger"><visual><geometry><sphere radius="0.02"/></geometry></visual></link>
  <link name="thumb"/>
  <joint name="elbow" type="revolute"><parent link="upper"/><child link="lower"/><origin xyz="0.4 0 0"/><axis xyz="0 0 1"/><limit lower="0.5" upper="2" effort="1" velocity="1"/></joint>
  <joint name="shoulder" type="continuous"><parent link="world"/><child link="upper"/><origin xyz="0 0 1" rpy="1.5707963268 0 1.5707963268"/><axis xyz="0 0 1"/></joint>
  <joint name="grip" type="prismatic"><parent link="lower"/><child link="finger"/><origin xyz="0.3 0 0"/><limit lower="0" upper="0.1" effort="1" velocity="1"/></joint>
  <joint name="oppose" type="prismatic"><parent link="lower"/><child link="thumb"/><limit lower="-0.1" upper="0" effort="1" velocity="1"/><mimic joint="grip" multiplier="-1"/></joint>
</robot>
