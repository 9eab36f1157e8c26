"""What a scene is opened from, in a form that can be sent to another machine and opened again."""

import dataclasses
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._messages import Error, report
from ._options import Keywords, lowered

#: The files that are not arrays or markers.
MODELS = {suffix for suffix, is_capture in _native.suffixes() if not is_capture}


@dataclass(frozen=True)
class Edit:
    """A call of one of the compiled scene's methods. A recipe among its arguments stands for its scene."""

    method: str
    arguments: tuple[Any, ...]


@dataclass(frozen=True)
class Recipe:
    """A file, scene text or array; the motions to put on it; how to read them; and the edits since."""

    source: "Path | str | NDArray[np.float32] | Recipe"
    motions: "tuple[tuple[str, Recipe], ...]" = ()
    options: Keywords = dataclasses.field(default_factory=dict)
    edits: tuple[Edit, ...] = ()
    #: Where scene text finds the files that it names.
    folder: Path = Path()

    def build(self) -> _native.Scene:
        keywords = lowered(self.options)
        if isinstance(self.source, Recipe):
            scene = self.source.build()
        elif isinstance(self.source, Path):
            # They may be meant for another of the sources, so they are no fault here.
            hints = ["rig", "rate", "person", "sample"] if self.source.suffix.lower() in MODELS else []
            if hints and self.motions:
                hints.append("up")
            scene = _native.Scene.open(self.source, {key: keywords[key] for key in keywords if key not in hints})
        elif isinstance(self.source, str):
            scene = _native.Scene.parse(self.source, self.folder, keywords)
        else:
            scene = _native.Scene.fit(self.source.tobytes(), self.source.shape, keywords)
        if self.motions:
            scene = scene.retarget([(name, motion.build()) for name, motion in self.motions], keywords)
        if "clip" in self.options:
            scene.select_clip(str(self.options["clip"]))
        if "replay" in self.options or "skinning" in self.options:
            scene.prepare(keywords)
        if self.options.get("simulate"):
            scene, remarks = scene.simulated()
            report(remarks)
        for edit in self.edits:
            arguments = (each.build() if isinstance(each, Recipe) else each for each in edit.arguments)
            getattr(scene, edit.method)(*arguments)
        return scene

    def has_scripts(self) -> bool:
        """Whether any Python function takes part in it."""
        parts = [self.source, *(motion for _, motion in self.motions)]
        parts += [argument for edit in self.edits for argument in edit.arguments]
        is_own = any(edit.method == "add_script" for edit in self.edits)
        return is_own or any(isinstance(part, Recipe) and part.has_scripts() for part in parts)

    def anchored(self) -> "Recipe":
        """With paths that hold in any working folder."""
        source = self.source.absolute() if isinstance(self.source, Path) else self.source
        options = {
            key: os.path.abspath(value) if key in ("body_model", "bone_map", "replay") else value
            for key, value in self.options.items()
        }
        motions = tuple((name, motion.anchored()) for name, motion in self.motions)
        folder = self.folder.absolute() if isinstance(source, str) else self.folder
        return Recipe(source, motions, options, self.edits, folder)

    def reread(self, options: Keywords) -> "Recipe":
        """With other options for its first source. New variables join those that were set."""
        if isinstance(self.source, Recipe):
            return dataclasses.replace(self, source=self.source.reread(options))
        merged = self.options | options
        if "set" in options:
            merged["set"] = {**self.options.get("set", {}), **options["set"]}
        return dataclasses.replace(self, options=merged)


def floats(values: Any) -> NDArray[np.float32]:
    """A copy of any array, tensor or nested list of real numbers."""
    if hasattr(values, "detach"):
        values = values.detach().cpu().float()
    if np.ma.isMaskedArray(values):
        values = np.ma.filled(values.astype(np.float64), np.nan)
    expected = "expected a file's path, a Scene, or an array of numbers such as frames x 22 x 3"
    try:
        array = np.asarray(values)
    except ValueError as cause:
        raise Error(f"{expected}, but its rows differ in length") from cause
    if not np.can_cast(array.dtype, np.longdouble):
        raise Error(f"{expected}, not {type(values).__name__} of {array.dtype}")
    with np.errstate(over="ignore"):
        return array.astype(np.float32, order="C")


def numbers(name: str, values: ArrayLike | None, count: int) -> list[float] | None:
    """A position, a rotation or the like, as plain floats."""
    if values is None:
        return None
    array = np.asarray(values, np.float64)
    array = np.full(count, array) if name == "scale" and array.ndim == 0 else array
    if array.shape != (count,):
        raise Error(f"a {name} is {count} numbers, not an array of shape {array.shape}")
    return [float(value) for value in array]
