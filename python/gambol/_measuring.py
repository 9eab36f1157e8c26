"""The measures of motion quality that papers report."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from . import _native
from ._messages import Error, report
from ._options import Keywords, Opening, PathLike, checked, lowered
from ._scene import PLAYING, Source, as_scene

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class Metrics:
    """One person in one clip, with the columns of `gambol measure`. A measure that does not apply is None."""

    file: Path | None
    clip: str
    sample: int | None
    person: int | None
    frames: int
    fps: float
    skating_ratio: float | None
    slide_mm: float | None
    floating_mm: float | None
    penetration_mm: float | None
    acceleration_m_s2: float | None
    jerk_m_s3: float | None
    mpjpe_mm: float | None
    root_mpjpe_mm: float | None
    pa_mpjpe_mm: float | None


def measure(
    *sources: Source, against: Source | None = None, output: PathLike | None = None, **options: Unpack[Opening]
) -> list[Metrics]:
    """Measure skating, floating, penetration, acceleration and jerk, for each person in each clip of each source.

    With `against`, the true motion, it gives the joints' errors too. In its path, "{name}" stands for each file's name.
    `output` is a .csv file for the table. It takes the keywords of `open`.
    """
    keywords = checked(options, Opening)
    references = [] if against is None else [against]
    if isinstance(against, str | os.PathLike) and "{name}" in os.fspath(against):
        names = [Path(source).stem for source in sources if isinstance(source, str | os.PathLike)]
        if len(names) < len(sources):
            raise Error("{name} stands for a file's name, but a source is no file")
        references = [os.fspath(against).replace("{name}", name) for name in names]
    rows, remarks = _native.measure(
        [_given(source, keywords) for source in sources],
        [_given(source, keywords) for source in references],
        None if output is None else Path(output),
        lowered(keywords),
    )
    report(remarks)
    return [Metrics(*row[:6], **cast("dict[str, Any]", dict(row[6]))) for row in rows]


def _given(source: Source, keywords: Keywords) -> _native.Scene | Path:
    """A file stays a path where it can, since its joints are then read without fitting a skeleton to them."""
    if isinstance(source, str | os.PathLike) and not any(key in keywords for key in PLAYING):
        return Path(source)
    return as_scene(source, keywords)._compiled
