"""The keyword arguments that several calls share. Each is named after its flag on the command line."""

import os
from collections.abc import Collection, Mapping
from typing import Any, Literal, TypedDict

PathLike = str | os.PathLike[str]
Keywords = dict[str, Any]
RootMotion = Literal["keep", "extract", "remove"]


class Opening(TypedDict, total=False):
    """How files, scene text and arrays are read."""

    clip: str | int | None
    set: Mapping[str, object] | None
    seed: int | None
    rig: str | None
    rate: float | None
    up: str | None
    person: int | None
    sample: int | None
    body_model: PathLike | None
    bone_map: PathLike | None
    contacts: Literal["skin", "feet"] | None
    recentre: bool | None
    replay: PathLike | None
    skinning: Literal["linear", "dual-quaternion"] | None
    simulate: bool
    confine: bool


class Look(TypedDict, total=False):
    """What a picture looks like."""

    size: tuple[int, int]
    fps: float | None
    camera: str | None
    background: str | None
    skeleton: bool
    plain: bool
    quality: Literal["standard", "high"]
    threads: int | None


class Moments(TypedDict, total=False):
    """Which moments go into a file."""

    frames: range | None
    time: float | None
    sheet: tuple[int, int] | None


class Keys(TypedDict, total=False):
    """How motion becomes keys."""

    fps: float | None
    exact: bool
    tolerance: float | None
    max_particles: int | None
    to_rig: str | None
    compress: bool
    keep_clips: bool
    names: Mapping[str, str] | None
    trim: tuple[float, float] | Mapping[str, tuple[float, float]] | None
    mirror: bool | str | Collection[str] | None
    loop: bool | str | Collection[str] | None
    root_motion: RootMotion | Mapping[str, RootMotion] | None


class Cells(TypedDict, total=False):
    """How a sprite atlas is laid out."""

    directions: int
    cell: tuple[int, int]
    fps: float
    elevation: float
    scale: float | None


class Search(TypedDict, total=False):
    """How a controller is looked for."""

    figure: str | None
    search: Literal["random", "genetic", "cma-es"] | None
    population: int | None
    generations: int | None


class Rendering(Opening, Look, Moments, total=False):
    """All that `render` takes."""


class Baking(Opening, Keys, total=False):
    """All that `bake` takes."""


class Atlas(Opening, Cells, total=False):
    """All that `sprites` takes."""


class Training(Opening, Search, total=False):
    """All that `train` takes."""


def checked(keywords: Mapping[str, Any], kind: type) -> Keywords:
    """The keywords that are given a value, if `kind` has them all."""
    for key in keywords:
        if key not in kind.__annotations__:
            raise TypeError(f"unexpected keyword argument {key!r}; there are {', '.join(kind.__annotations__)}")
    return {key: value for key, value in keywords.items() if value is not None}


def only(keywords: Keywords, kind: type) -> Keywords:
    return {key: value for key, value in keywords.items() if key in kind.__annotations__}


def lowered(keywords: Keywords) -> Keywords:
    """In the plain types that the compiled module takes."""
    result = dict(keywords)
    if "set" in result:
        result["set"] = [(name, _spelled(value)) for name, value in result["set"].items()]
    if "frames" in result:
        frames = frame_range(result["frames"])
        result["frames"] = (frames.start, frames.stop)
    return result


def by_clip(keywords: Keywords) -> Keywords:
    """With each choice about clips as a list of pairs of a clip and a value, in which None is every clip."""
    result = dict(keywords)
    for key in {"names", "trim", "mirror", "loop", "root_motion"} & set(result):
        choice = result[key]
        if isinstance(choice, Mapping):
            result[key] = list(choice.items())
        elif key in ("mirror", "loop") and not isinstance(choice, bool):
            result[key] = [(clip, True) for clip in ([choice] if isinstance(choice, str) else choice)]
        else:
            result[key] = [(None, choice)]
    return result


def frame_range(frames: object) -> range:
    if not isinstance(frames, range) or frames.step != 1 or frames.start < 0:
        raise TypeError(f"frames is a range from 0 or more in steps of 1, such as range(0, 30), not {frames!r}")
    return frames


def _spelled(value: Any) -> str:
    value = value.tolist() if hasattr(value, "tolist") else value
    return str(value).lower() if isinstance(value, bool) else str(value)
