"""Render, retarget, check and bake 3D animation, with no GPU and no display.

    import gambol
    gambol.render(joints, "walk.mp4")      # joints: frames x 22 x 3

Space is right-handed with Y up, in metres and seconds. Long calls release the GIL and stop on Ctrl-C.
"""

from . import _native
from ._batch import Batch, bake_each, render_each
from ._capturing import capture
from ._checking import Fault, check
from ._measuring import Metrics, measure
from ._messages import Error, InputWarning
from ._rendering import Video, join, render
from ._rigging import rig
from ._scene import Pose, Scene, bake, open, parse, sprites
from ._scripting import Tick
from ._training import train

__version__: str = _native.VERSION
__all__ = [
    "Batch",
    "Error",
    "Fault",
    "InputWarning",
    "Metrics",
    "Pose",
    "Scene",
    "Tick",
    "Video",
    "bake",
    "bake_each",
    "capture",
    "check",
    "join",
    "measure",
    "open",
    "parse",
    "render",
    "render_each",
    "rig",
    "sprites",
    "train",
]
