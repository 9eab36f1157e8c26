"""Scenes: opening them, editing them, and reading what they play."""

from __future__ import annotations

import dataclasses
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Union

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._messages import Error, report
from ._options import (
    Atlas,
    Baking,
    Cells,
    Keys,
    Keywords,
    Look,
    Opening,
    PathLike,
    by_clip,
    checked,
    frame_range,
    lowered,
    only,
)
from ._scripting import Script, Tick
from ._sources import Edit, Recipe, floats, numbers

if TYPE_CHECKING:
    from typing_extensions import Unpack

Source = Union[PathLike, "Scene", ArrayLike]
#: The options that act on a scene once it has been read.
PLAYING = ("clip", "replay", "skinning", "simulate")
Space = Literal["parent", "world"]


@dataclass(frozen=True, eq=False)
class Pose:
    """Every node at one moment, in the world: parents first, and then the members of flocks."""

    paths: list[str]
    names: list[str]
    #: Nodes x 3.
    positions: NDArray[np.float32]
    #: Nodes x 4: quaternions, as x, y, z and w.
    rotations: NDArray[np.float32]
    #: For the path of each IK effector, the metres and the degrees by which it misses its target.
    residuals: dict[str, tuple[float, float]]


class Scene:
    """A tree of nodes, with all that animates them. `open` and `parse` make one, and `Scene()` is empty.

    A node is named by its path, such as "car/wheel[2]", or by any ending of that which fits only one.
    A scene can be pickled. What is kept is where it came from and how it was edited, so its files must stay.
    Threads may share one: their edits take turns.
    """

    def __init__(self) -> None:
        # An edit replaces the pair in one step, so another thread or a forked child never sees half of one.
        self._state: tuple[Recipe, _native.Scene | None] = Recipe("gambol 1"), None
        self._locks: dict[int, threading.RLock] = {}

    @classmethod
    def _of(cls, recipe: Recipe, built: _native.Scene | None = None) -> Scene:
        scene = cls()
        scene._state = recipe.anchored(), built
        return scene

    def __reduce__(self) -> tuple[Any, ...]:
        return Scene._of, (self._recipe,)

    def __repr__(self) -> str:
        return f"<gambol.Scene of {len(self.paths)} nodes and {len(self.clips)} clips>"

    def _editing(self) -> threading.RLock:
        """Edits take turns. Each process has its own lock, since a fork may copy one that is held."""
        return self._locks.setdefault(os.getpid(), threading.RLock())

    def _current(self) -> tuple[Recipe, _native.Scene]:
        recipe, built = self._state
        if built is None:
            with self._editing():
                recipe, built = self._state
                built = built or recipe.build()
                self._state = recipe, built
        return recipe, built

    @property
    def _recipe(self) -> Recipe:
        return self._state[0]

    @property
    def _compiled(self) -> _native.Scene:
        return self._current()[1]

    def _edit(self, method: str, *arguments: Any) -> Any:
        # Other scenes are read before the lock is taken, or two that are added to each other could both wait.
        pairs = [each._current() if isinstance(each, Scene) else (each, each) for each in arguments]
        recorded, compiled = zip(*pairs, strict=True)
        with self._editing():
            recipe, built = self._current()
            built = built.copy()
            result = getattr(built, method)(*compiled)
            self._state = dataclasses.replace(recipe, edits=(*recipe.edits, Edit(method, recorded))), built
        return result

    @property
    def paths(self) -> list[str]:
        """The path of every node, parents first."""
        return self._compiled.paths()

    @property
    def clips(self) -> list[str]:
        """The names of its clips."""
        return self._compiled.clips()

    @property
    def duration(self) -> float:
        """The length in seconds of what plays; 0 for a still scene."""
        return self._compiled.timing()[0]

    @property
    def fps(self) -> float | None:
        """Frames a second, if the clip or the timeline has a rate of its own."""
        return self._compiled.timing()[1]

    @property
    def messages(self) -> list[str]:
        """The warnings from reading it, and notes of what was assumed, such as an array's rig and up axis."""
        return [text for _, text in self._compiled.messages()]

    def select_clip(self, clip: str | int) -> None:
        """Choose the clip that plays, by its name or its index."""
        self._edit("select_clip", str(clip))

    def set(self, variables: Mapping[str, object] | None = None, /, **more: object) -> None:
        """Give new values to a scene file's variables. It is read again, and the edits so far are made again."""
        with self._editing():
            known = self._compiled.messages()
            recipe = self._recipe.reread({"set": {**(variables or {}), **more}})
            built = recipe.build()
            self._state = recipe, built
        if any(edit.method == "paint_weights" for edit in recipe.edits):
            report([(False, "strokes are painted again at the same places in the world, even if the mesh has moved")])
        report(remark for remark in built.messages() if remark not in known)

    def add(self, name: str, content: Source | None = None, *, parent: str | None = None) -> str:
        """Add a node, with a copy of anything that can be opened below it, and return its path."""
        if content is None:
            return str(self._edit("add", name, parent, None))
        other = as_scene(content, {})
        known = {*self._compiled.messages(), *other._compiled.messages()}
        path = str(self._edit("add", name, parent, other))
        report(remark for remark in self._compiled.messages() if remark not in known)
        return path

    def remove(self, node: str) -> None:
        """Remove a node and all below it."""
        self._edit("remove", node)

    def reparent(self, node: str, parent: str | None) -> str:
        """Give a node another parent, or none, without moving it, and return its new path."""
        return str(self._edit("reparent", node, parent))

    def place(
        self,
        node: str,
        position: ArrayLike | None = None,
        rotation: ArrayLike | None = None,
        scale: ArrayLike | None = None,
        *,
        space: Space = "parent",
    ) -> None:
        """Set parts of a node's rest pose. `rotation` is a quaternion (x, y, z, w), and `scale` is always its own."""
        parts = numbers("position", position, 3), numbers("rotation", rotation, 4), numbers("scale", scale, 3)
        self._edit("place", node, *parts, space)

    def transform(self, node: str, *, space: Space = "parent") -> NDArray[np.float32]:
        """A node's rest pose, as a 4 x 4 matrix that acts on columns."""
        return np.array(self._compiled.transform(node, space), np.float32).T

    def reach(
        self, goals: Mapping[str, str], *, from_: str | None = None, pole: str | None = None, orient: bool = False
    ) -> None:
        """Bring each effector to its target node by inverse kinematics, at every moment, after the clip.

        `from_` is the highest node that may move, `pole` is one that the elbow or the knee points towards, and with
        `orient` the effectors take their targets' rotations too. `Pose.residuals` says how near they got.
        """
        self._edit("reach", list(goals.items()), from_, pole, orient)

    def paint_weights(
        self,
        mode: Literal["add", "subtract", "smooth"],
        *paths: ArrayLike,
        radius: float,
        joint: str | None = None,
        strength: float = 1.0,
        time: float = 0.0,
        mirror: bool = False,
        connected: bool = False,
    ) -> int:
        """Paint skin weights with one stroke of a spherical brush, and return how many vertices changed.

        A path is a point or points x 3, in the world, on the mesh as it is posed at `time`. The brush is lifted between
        paths. On them it adds `strength` to the weight of `joint` or subtracts it, fading to nothing at `radius`;
        "smooth" evens out all joints, and takes none. Each vertex's weights still add up to 1. `mirror` paints the
        other side too, for the joint's twin, and `connected` spares surfaces that are only near the one under the path.
        """
        points = [_points(path) for path in paths]
        switches = bool(mirror), bool(connected)
        return int(self._edit("paint_weights", mode, joint, points, radius, strength, time, switches))

    def skin_weights(self, joint: str, time: float = 0.0) -> NDArray[np.float32]:
        """A joint's weight at each of `vertices(time)`; 0 where it has none."""
        return np.frombuffer(self._compiled.skin_weights(joint, time), np.float32)

    def add_script(
        self, node: str, function: Callable[[Tick], object], *, state: Any = None, moves: str | Iterable[str] = ()
    ) -> None:
        """Call `function(tick)` before each tick. It may move its own node, and those in `moves`.

        `tick.state` starts as a copy of `state`, or as an empty dictionary, and seeking restores it. A tick may be run
        many times, so the function should change nothing else. If it raises, playing stops with an `Error` that gives
        the node, the time and the traceback.
        """
        script = Script.checked(function, self._compiled.path(node), state)
        self._edit("add_script", node, [moves] if isinstance(moves, str) else list(moves), script)

    def pose(self, time: float = 0.0) -> Pose:
        """Where every node is at a time in seconds."""
        paths, names, data, residuals = self._compiled.pose(time)
        rows = np.frombuffer(data, np.float32).reshape(-1, 7)
        missed = {effector: (distance, degrees) for effector, distance, degrees in residuals}
        return Pose(paths, names, rows[:, :3].copy(), rows[:, 3:].copy(), missed)

    def joints(self, rig: str | None = None, *, fps: float | None = None) -> NDArray[np.float32]:
        """The joints in the world, as frames x joints x 3: all of them, or those of a `rig` such as "smpl22".

        They are sampled `fps` times a second. By default that is the scene's own rate, or with a `rig` the rig's usual
        one, and a warning says so if that resamples the motion.
        """
        data, names, rate, people_left_out = self._compiled.joints(rig, fps)
        if people_left_out:
            report([(False, "a rig holds one body, so these are the first one's joints; person= opens another")])
        own = self.fps
        if own is not None and abs(rate / own - 1) > 1e-3:
            text = f"the joints are resampled from {own:.6g} to {rate:.6g} frames a second"
            report([(False, f"{text}; give fps= to choose the rate") if fps is None else (True, text)])
        return np.frombuffer(data, np.float32).reshape(-1, len(names), 3)

    def joint_names(self, rig: str | None = None) -> list[str]:
        """The names that go with `joints`."""
        return self._compiled.joints(rig, None)[1]

    def vertices(self, time: float = 0.0) -> NDArray[np.float32]:
        """Every vertex in the world, once skinned, morphed and deformed, as vertices x 3."""
        return np.frombuffer(self._compiled.vertices(time), np.float32).reshape(-1, 3)

    def triangles(self, time: float = 0.0) -> NDArray[np.uint32]:
        """Indices into `vertices`, as triangles x 3."""
        return np.frombuffer(self._compiled.triangles(time), np.uint32).reshape(-1, 3)

    def picture(self, time: float = 0.0, **look: Unpack[Look]) -> NDArray[np.uint8]:
        """One moment, as height x width x 4: sRGB and alpha. It takes the keywords of `render`."""
        return _picture(self._film(checked(look, Look)), time)

    def pictures(self, frames: range | None = None, **look: Unpack[Look]) -> Iterator[NDArray[np.uint8]]:
        """Each frame in turn, as `picture` gives it. Each is drawn when it is asked for."""
        keywords = checked(look, Look)
        film = self._film(keywords)
        frames = range(film.frame_count) if frames is None else frame_range(frames)
        return _pictures(Scene._of(*self._current()), keywords, {os.getpid(): film}, frames)

    def _film(self, keywords: Keywords, path: Path | None = None) -> _native.Film:
        film = _native.Film(self._compiled, lowered(keywords), path)
        report(film.messages)
        return film


def _picture(film: _native.Film, time: float) -> NDArray[np.uint8]:
    return np.frombuffer(film.picture(time), np.uint8).reshape(film.size[1], film.size[0], 4)


def _pictures(
    scene: Scene, look: Keywords, films: dict[int, _native.Film], frames: range
) -> Iterator[NDArray[np.uint8]]:
    for frame in frames:
        # A film's own threads do not survive a fork, so a child stages the scene again.
        if os.getpid() not in films:
            films[os.getpid()] = scene._film(look)
        film = films[os.getpid()]
        yield _picture(film, frame / film.fps)


def _points(path: ArrayLike) -> list[list[float]]:
    array = np.asarray(path, np.float64)
    if array.ndim not in (1, 2) or array.shape[-1] != 3:
        raise Error(f"a stroke's path is a point or points x 3, not an array of shape {array.shape}")
    return [[float(value) for value in point] for point in array.reshape(-1, 3)]


def recipe(source: Source, motions: tuple[Source, ...], options: Keywords) -> Recipe:
    """Reads no file. Only the first source takes the variables and the choice of clip."""
    shared = {key: value for key, value in options.items() if key not in ("set", *PLAYING)}
    named = tuple((_name(motion), recipe(motion, (), shared)) for motion in motions)
    if not isinstance(source, Scene):
        return Recipe(Path(source) if isinstance(source, str | os.PathLike) else floats(source), named, options)
    own = {key: options[key] for key in ("set", "seed") if key in options} if motions else only(options, Opening)
    own = {key: value for key, value in own.items() if key not in PLAYING}
    return Recipe(source._recipe.reread(own) if own else source._recipe, named, options)


def _name(motion: Source) -> str:
    return os.fspath(motion) if isinstance(motion, str | os.PathLike) else "motion"


def opened(plan: Recipe) -> Scene:
    built = plan.build()
    report(built.messages())
    return Scene._of(plan, built)


def as_scene(source: Source, options: Keywords) -> Scene:
    return source if isinstance(source, Scene) and not options else opened(recipe(source, (), options))


def open(source: Source, *motions: Source, **options: Unpack[Opening]) -> Scene:
    """Open a model, a motion, a scene file, or an array of joint positions such as frames x 22 x 3.

    Any `motions` are retargeted to it, and become its only clips. The keywords are:

    - `clip`: the one to play, by its name or its index
    - `set`, `seed`: a scene file's variables, as a dictionary, and its seed
    - `rig`, `rate`: an array's layout and frames a second, in place of what is inferred
    - `up`: the axis that is up in the source, or in the motions if there are any
    - `person`, `sample`: one of a capture's people, and one of a batch's motions, counting from 0
    - `body_model`: your own SMPL, SMPL-H or SMPL-X file, to show the motion on
    - `bone_map`: a file that corrects how the motions' bones are matched
    - `contacts`, `recentre`: "feet" to keep only planted feet, and False to leave motions in their own places
    - `replay`, `skinning`: an input log to play back, and "linear" or "dual-quaternion" for every skin
    - `simulate`: have a body perform the clip, or else every clip, by its own muscles on a level floor
    - `confine`: refuse to read anything outside the folder of the file that asks for it
    """
    return opened(recipe(source, motions, checked(options, Opening)))


def parse(text: str, **options: Unpack[Opening]) -> Scene:
    """Read text in the scene language. Files that it names are found from what is now the working folder."""
    return opened(Recipe(text, (), checked(options, Opening)))


def bake(source: Source, output: PathLike, **options: Unpack[Baking]) -> Path:
    """Write .glb, .gltf, .vrm or .fbx, a skeleton as .vrma, .bvh or .npy, or SMPL's .npz, and return the path.

    It takes the keywords of `open`, and `fps`, `exact`, `tolerance`, `compress`, `keep_clips`, `max_particles` and
    `to_rig` as the command does. `names` maps clips to new names. `trim`, `mirror`, `loop` and `root_motion` each take
    one choice for all clips, or a choice by clip: `trim={"Walk": (0.5, 1.6)}, loop=["Walk"], root_motion="extract"`.
    """
    keywords = checked(options, Baking)
    report(as_scene(source, only(keywords, Opening))._compiled.bake(Path(output), by_clip(only(keywords, Keys))))
    return Path(output)


def sprites(source: Source, output: PathLike, **options: Unpack[Atlas]) -> Path:
    """Draw a clip from several directions on one transparent .png, with a .json index beside it, and return the path.

    It takes the keywords of `open`, and `directions`, `cell`, `fps`, `elevation` and `scale` as the command does.
    """
    keywords = checked(options, Atlas)
    report(as_scene(source, only(keywords, Opening))._compiled.sprites(Path(output), only(keywords, Cells)))
    return Path(output)
