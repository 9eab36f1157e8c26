"""A program that must keep running."""

from pathlib import Path

import gambol

here = Path(__file__).parent
joints = gambol.open(here / "walk.bvh").joints("smpl22", fps=20)
assert gambol.render(joints, "walk.mp4", size=(64, 36), rate=20).frames == len(joints) == 4
hero = gambol.open(here / "walk.bvh", joints, bone_map=None)
assert gambol.bake(hero, "hero.glb", exact=True).exists()
assert all(fault.kind and fault.text for fault in gambol.check("hero.glb"))
assert not gambol.render_each({"one": joints}, "each/{name}.gif", size=(64, 36)).failed

garden = gambol.open(here / "garden.kdl", set={"count": 3}, seed=1, replay=here / "run.input")
garden.set(height=2)
garden.place(garden.add("crown", gambol.parse("gambol 1\nbox 0.1"), parent="hand"), [0, 0.1, 0], scale=2)
pose = garden.pose(0.5)
assert abs(pose.positions[pose.names.index("hand")][1] - 0.75) < 1e-4
assert garden.picture(0.5, size=(64, 36)).shape == (36, 64, 4)
assert garden.triangles().max() < len(garden.vertices())
