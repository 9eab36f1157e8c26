"""Scripts: functions on nodes, which run before each tick."""

from __future__ import annotations

import copy
import inspect
import math
import os
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._messages import Error
from ._sources import numbers

Space = Literal["local", "parent", "world"]
#: How many of the innermost calls an error shows.
SHOWN_CALLS = 8


class Tick:
    """The scene, as a script sees it before a tick. It can be used only during that call.

    Nodes are read where they stood at the end of the tick before, with any moves that scripts have made since. All
    that the script does takes effect in the coming tick. Of several nodes with one name, the nearest is meant.
    """

    def __init__(self, native: _native.Tick, node: str, state: Any) -> None:
        self._native = native
        #: The path of the node that the script is on.
        self.node = node
        #: The script's own, to change or to replace. Seeking restores it.
        self.state = state
        #: When the coming tick ends, and its length.
        self.time, self.seconds = native.timing()

    def _path(self, node: str) -> str | None:
        return None if node == self.node else node

    def position(self, node: str, *, space: Space = "world") -> NDArray[np.float64]:
        """Where a node's origin is."""
        return np.array(self._native.position(self._path(node), space))

    def rotation(self, node: str, *, space: Space = "world") -> NDArray[np.float64]:
        """Which way a node is turned, as a quaternion (x, y, z, w)."""
        return np.array(self._native.rotation(self._path(node), space))

    def transform(self, node: str, *, space: Space = "world") -> NDArray[np.float64]:
        """A node's place, as a 4 x 4 matrix that acts on columns."""
        return np.array(self._native.transform(self._path(node), space)).T

    def velocity(self, node: str) -> NDArray[np.float64]:
        """The mean velocity of a node's origin in the world over the tick before; 0 in the first call."""
        return np.array(self._native.velocity(self._path(node)))

    def members(self, flock: str) -> NDArray[np.float64]:
        """Where in the world each member of a flock is, as members x 3."""
        return np.array(self._native.members(self._path(flock))).reshape(-1, 3)

    def variable(self, name: str) -> float:
        """The value of a `var`, as events and earlier scripts have left it for the coming tick."""
        return self._native.variable(name)

    def set(self, **variables: float) -> None:
        """Set variables, which hold their values until they are set again."""
        for name, value in variables.items():
            self._native.set_variable(name, float(value))

    def press(self, key: str) -> None:
        """Fire the scene's events for a key, and so any action, such as playing a sound."""
        self._native.press(key)

    def impulse(self, body: str, impulse: ArrayLike, point: ArrayLike | None = None) -> None:
        """Strike a body with newton seconds along world axes, at a point in its own space or its centre of mass."""
        self._native.impulse(self._path(body), numbers("vector", impulse, 3), numbers("point", point, 3))

    def place(
        self,
        node: str,
        position: ArrayLike | None = None,
        rotation: ArrayLike | None = None,
        scale: ArrayLike | None = None,
        *,
        space: Space = "world",
    ) -> None:
        """Set parts of a node's place, which then stay as they are in its parent's space, in place of its animation."""
        parts = numbers("position", position, 3), numbers("rotation", rotation, 4), numbers("scale", scale, 3)
        self._native.place(self._path(node), *parts, space)

    def translate(self, node: str, offset: ArrayLike, *, space: Space = "world") -> None:
        """Move a node from where scripts last put it, or else from where it is."""
        self._native.translate(self._path(node), numbers("vector", offset, 3), space)

    def rotate(self, node: str, axis: ArrayLike, degrees: float, *, space: Space = "world") -> None:
        """Turn a node about an axis through its own origin."""
        direction = numbers("vector", axis, 3) or []
        length, half = math.hypot(*direction), math.radians(degrees) / 2
        if not length:
            raise Error("an axis is a vector that is not zero")
        turn = [part / length * math.sin(half) for part in direction] + [math.cos(half)]
        self._native.rotate(self._path(node), turn, space)


@dataclass
class Script:
    """A function with its state. The compiled scene runs only copies of the one that it is given."""

    function: Callable[[Tick], object]
    node: str
    state: Any

    @classmethod
    def checked(cls, function: Callable[[Tick], object], node: str, state: Any) -> Script:
        """With its own copy of the state, which also shows at once if that cannot be copied."""
        if not callable(function):
            raise TypeError(f"a script is a function of one argument, not {type(function).__name__}")
        if inspect.isgeneratorfunction(function) or inspect.iscoroutinefunction(function):
            raise TypeError("a script cannot be a generator or a coroutine, since seeking could not restore one")
        return cls(function, node, {} if state is None else state).copy()

    def copy(self) -> Script:
        try:
            return Script(self.function, self.node, copy.deepcopy(self.state))
        except Exception as cause:
            raise Error(f"a script's state must be something that copy.deepcopy can copy: {cause}") from cause

    def run(self, native: _native.Tick) -> str | None:
        """The text of its failure, if it fails."""
        tick = Tick(native, self.node, self.state)
        try:
            self.function(tick)
        # Even SystemExit must come back as an error, since this is not the caller's thread.
        except BaseException as cause:
            return _describe(cause)
        self.state = tick.state
        return None


def _describe(cause: BaseException) -> str:
    """The exception, and then the user's own part of the traceback."""
    calls = traceback.extract_tb(cause.__traceback__)
    own = [call for call in calls if os.path.dirname(call.filename) != os.path.dirname(__file__)]
    if isinstance(cause, Error):
        text = str(cause).replace("\n  = help: ", "; ")
    else:
        text = f"{type(cause).__name__}: {cause}".removesuffix(": ")
    return "".join([text, "\n", *traceback.format_list(own[-SHOWN_CALLS:])])
