"""The faults that a valid file can still have."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ._messages import report
from ._options import Opening, checked
from ._scene import Source, as_scene

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class Fault:
    """One finding, with the fields of `gambol check --json`."""

    #: Such as "foot-slide" or "pop".
    kind: str
    text: str
    clip: str | None
    joint: str | None
    #: In seconds.
    start: float | None
    end: float | None
    amount: float


def check(source: Source, *, loop: bool = False, overlaps: bool = False, **options: Unpack[Opening]) -> list[Fault]:
    """Find sliding feet, pops, loop seams, bad weights and more. An empty list means that there are none.

    With `loop`, each clip must end as it starts. With `overlaps`, all meshes are tested for interpenetration.
    """
    faults, notes = as_scene(source, checked(options, Opening))._compiled.check(loop, overlaps)
    report(notes)
    spans = [span or (None, None) for *_, span, _ in faults]
    return [Fault(*fault[:4], start, end, fault[5]) for fault, (start, end) in zip(faults, spans, strict=True)]
