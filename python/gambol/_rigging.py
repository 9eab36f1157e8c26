"""Giving a bare humanoid mesh a skeleton and a skin."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING

from ._messages import report
from ._options import Opening, PathLike, checked
from ._scene import Scene, Source, as_scene
from ._sources import Edit

if TYPE_CHECKING:
    from typing_extensions import Unpack


def rig(
    source: Source, *, joints: PathLike | None = None, save_joints: PathLike | None = None, **options: Unpack[Opening]
) -> Scene:
    """Return a copy of a humanoid mesh, in a T- or an A-pose, with joints found and its skin bound to them.

    `save_joints` writes the joints to a file, even if the mesh is refused, and `joints` reads such a file, whose lines
    outrank what is found. It also takes the keywords of `open`. To write the result, pass it to `bake`.
    """
    recipe, built = as_scene(source, checked(options, Opening))._current()
    given = None if joints is None else Path(joints).absolute()
    rigged = built.copy()
    report(rigged.rig(given, None if save_joints is None else Path(save_joints)))
    # A copy that is unpickled rigs itself again, and must not write the file again.
    return Scene._of(dataclasses.replace(recipe, edits=(*recipe.edits, Edit("rig", (given, None)))), rigged)
